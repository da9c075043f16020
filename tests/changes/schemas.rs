//! Schema changes reach the target, by log and by cursor.

use serde_json::json;

use super::{assert_mirrored, by_log, catalog, mirror};
use crate::databases::{Database, Kind};
use crate::incremental::fixture::{Job, rows};

const CREATE: &str = "CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL, name VARCHAR(5) NOT NULL,
        note VARCHAR(9), price DECIMAL(5,2));
    INSERT INTO t VALUES (1, 1, 'a', 'one', 1.5), (2, 2, 'b', 'two', 2.5), (3, 3, 'c', NULL, NULL);";

#[test]
fn many_changes_between_two_runs_arrive_by_log_without_a_copy() {
    for (kind, target) in [(Kind::MariaDb, Kind::PostgreSql), (Kind::MySql, Kind::MariaDb)] {
        let (source, target) = (Database::with(kind, CREATE), Database::new(target));
        source.sql("ALTER TABLE t MODIFY note VARCHAR(9) COMMENT '备注 it''s'");
        let job = mirror(&source, &target, by_log(&source));
        job.sync();
        let facts = "column_name, is_nullable, character_maximum_length";
        assert_eq!(catalog(&target, "t", facts), catalog(&source, "t", facts));
        let comment = match target.kind {
            Kind::PostgreSql => target.sql("SELECT col_description('t'::regclass, 4)"),
            _ => catalog(&target, "t", "column_comment"),
        };
        assert_eq!(comment.trim(), "备注 it's");

        source.sql(
            "ALTER TABLE t COMMENT 'x', AUTO_INCREMENT = 9, ADD INDEX (n), ALTER n SET DEFAULT 4;
             INSERT INTO t VALUES (4, 4, 'd', 'four', 4.5);
             ALTER TABLE t ADD state VARCHAR(4) NOT NULL DEFAULT 'new' AFTER id, ADD m INT DEFAULT 7;
             ALTER TABLE t ALTER m SET DEFAULT 8, CHANGE note remark VARCHAR(9);
             UPDATE t SET state = 'paid' WHERE id = 2;
             ALTER TABLE t DROP name, MODIFY remark VARCHAR(30) FIRST, MODIFY price DECIMAL(9,3);
             ALTER TABLE t MODIFY n BIGINT NULL, ADD e ENUM('x', 'y');
             INSERT INTO t (id, n, remark, price, e) VALUES (5, NULL, 'longer than it was', 123456.789, 'y');
             CREATE TABLE t_new LIKE t; INSERT INTO t_new SELECT * FROM t WHERE id = 5",
        );
        job.run().exits(0).never_reports("evolve-copying-again").never_reports("changes-replaced");
        assert_eq!(job.report()["totals"]["records_read"], 4);
        assert_mirrored(&source, &target, "t");
        assert_mirrored(&source, &target, "t_new");
        assert_eq!(target.sql("SELECT name FROM t ORDER BY id"), "a\nb\nc\nNULL\nNULL");
        assert!(!catalog(&target, "t", "column_name").contains("note"));

        source.sql("ALTER TABLE t ADD name INT DEFAULT 3");
        assert_eq!(job.sync(), 0);
        assert_mirrored(&source, &target, "t");
        let names = catalog(&target, "t", "column_name");
        let aside = names.lines().find(|name| name.starts_with("name_dropped_")).unwrap();
        assert_eq!(target.sql(&format!("SELECT {aside} FROM t WHERE id = 1")), "a");

        source.sql("DROP TABLE t_new; TRUNCATE t; INSERT INTO t (id, n) VALUES (6, 6)");
        job.sync();
        assert_mirrored(&source, &target, "t");
        assert_eq!(target.sql("SELECT id FROM t_new"), "5");
    }
}

#[test]
fn what_the_log_cannot_show_copies_just_that_table_again() {
    let source =
        Database::with(Kind::MariaDb, &(CREATE.to_owned() + &CREATE.replace(" t ", " t2 ")));
    let target = Database::new(Kind::PostgreSql);
    let job = mirror(&source, &target, by_log(&source));
    job.sync();
    for (script, message, read) in [
        (
            "DELETE FROM t WHERE id = 1; ALTER TABLE t DROP name, ADD twice INT AS (n * 2) STORED",
            "evolve-copying-again $table=t",
            3,
        ),
        ("ALTER TABLE t MODIFY price DECIMAL(5,0)", "evolve-copying-again $table=t", 2),
        (
            "CREATE TABLE ghost (id INT PRIMARY KEY, n INT, added TEXT);
             INSERT INTO ghost VALUES (3, 30, 'x'), (4, 40, 'y'); RENAME TABLE t TO old, ghost TO t",
            "changes-replaced $table=t",
            2,
        ),
    ] {
        source.sql(script);
        job.run().exits(0).reports(message);
        assert_eq!(job.report()["totals"]["records_read"], read, "{script}");
        let prices = "SELECT id, n, CAST(price AS INT) FROM t ORDER BY id";
        match script.contains("ghost") {
            true => assert_mirrored(&source, &target, "t"),
            false => assert_eq!(target.sql(prices), source.sql(prices)),
        }
    }
    assert_eq!(target.sql("SELECT name, twice FROM t ORDER BY id"), "c\t6\nNULL\tNULL");

    source.sql("ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id, n); DELETE FROM t2");
    job.run().exits(1).reports("evolve-key-changed");
    assert_mirrored(&source, &target, "t2");
}

#[test]
fn changes_arrive_by_cursor() {
    for kind in [Kind::MariaDb, Kind::PostgreSql] {
        let (source, target) = (Database::with(kind, CREATE), Database::new(Kind::MySql));
        let job = mirror(
            &source,
            &target,
            json!({"cursor": "n", "margin": 0, "lookback": 0, "openTransactions": false, "compensate": false}),
        );
        job.settle(0);
        let widen = if kind == Kind::PostgreSql { "ALTER note TYPE" } else { "MODIFY note" };
        source.sql(&format!(
            "ALTER TABLE t ADD state VARCHAR(4) DEFAULT 'new', ADD m INT, {widen} VARCHAR(30);
             ALTER TABLE t ALTER state DROP DEFAULT; ALTER TABLE t DROP name;
             INSERT INTO t VALUES (4, 4, 'longer than it was', 1, 'paid', 4)"
        ));
        assert_eq!(job.sync(), 1);
        assert_mirrored(&source, &target, "t");

        job.settle(0);
        source.sql("ALTER TABLE t RENAME COLUMN note TO remark");
        job.settle(0);
        assert_mirrored(&source, &target, "t");
        source.sql(
            "ALTER TABLE t DROP price; ALTER TABLE t ADD cost DECIMAL(5,2); UPDATE t SET cost = id",
        );
        job.sync();
        assert_mirrored(&source, &target, "t");
        assert_eq!(
            catalog(&target, "t", "column_name"),
            "id\nn\nname\nremark\nprice\nstate\nm\ncost"
        );
        assert_eq!(target.sql("SELECT name, price FROM t WHERE id = 2"), "b\t2.50");
    }
}

#[test]
fn a_table_of_the_user_s_is_altered_only_when_the_job_says_so() {
    let source = Database::with(Kind::MariaDb, CREATE);
    let target = Database::with(Kind::PostgreSql, CREATE.split(';').next().unwrap());
    let job = Job::between(&source, &target, by_log(&source));
    job.sync();
    source.sql("ALTER TABLE t ADD m INT DEFAULT 7; UPDATE t SET m = 1 WHERE id = 1");
    let before = rows(&target);
    let said = job.run().exits(1).reports("evolve-not-allowed").output();
    assert_eq!(rows(&target), before);
    target.sql(said.split("or run: ").nth(1).unwrap().split(['[', '\n']).next().unwrap());
    job.sync();
    assert_mirrored(&source, &target, "t");

    source.sql(
        "ALTER TABLE t MODIFY n BIGINT, DROP name; INSERT INTO t (id, n) VALUES (4, 9000000000)",
    );
    job.run().exits(1).reports("evolve-not-allowed");
    job.set("writer", "schemaChanges", json!("evolve"));
    job.sync();
    assert_mirrored(&source, &target, "t");

    source.sql("ALTER TABLE t MODIFY m DOUBLE");
    job.run().exits(1).reports("evolve-types-conflict $column=m").says("ALTER TABLE t");
}

#[test]
fn the_shards_of_one_table_may_be_altered_one_after_the_other() {
    let create =
        |name| format!("CREATE TABLE {name} (id INT PRIMARY KEY); INSERT INTO {name} VALUES (1);");
    let source = Database::with(Kind::MariaDb, &["t1", "t2", "t3"].map(create).concat());
    let target = Database::with(
        Kind::Sqlite,
        "CREATE TABLE t (shard_name TEXT, id INT, PRIMARY KEY (shard_name, id))",
    );
    let job = mirror(&source, &target, by_log(&source));
    job.set("reader", "column", json!(["*", "@shard"]));
    job.edit(|job| {
        job["content"][0]["writer"] = target.writer("t", json!({"schemaChanges": "evolve"}))
    });
    job.sync();
    source.sql("ALTER TABLE t1 ADD m INT DEFAULT 7; INSERT INTO t2 VALUES (2); TRUNCATE t3");
    job.sync();
    source.sql("ALTER TABLE t2 ADD m INT DEFAULT 8; DROP TABLE t1");
    job.sync();
    assert_eq!(rows(&target), "t1\t1\t7\nt2\t1\t8\nt2\t2\t8");
}

#[test]
fn a_checkpoint_of_release_0_1_goes_on_through_a_change() {
    let (source, target) = (Database::with(Kind::MariaDb, CREATE), Database::new(Kind::PostgreSql));
    let job = mirror(&source, &target, by_log(&source));
    job.set("writer", "schemaChanges", json!("evolve"));
    job.sync();
    let columns =
        catalog(&source, "t", "concat_ws(' ', column_name, column_type, character_set_name)");
    target.sql(&format!(
        "UPDATE dagferry_checkpoints SET checkpoint = jsonb_set(
           checkpoint::jsonb - 'columns' - 'key' - 'written' #- '{{state,last_column_id}}', '{{state,columns}}', '{}')",
        json!(columns.lines().collect::<Vec<_>>())
    ));
    source.sql("DELETE FROM t WHERE id = 1; ALTER TABLE t ADD m INT DEFAULT 7 FIRST; UPDATE t SET m = 1 LIMIT 1");
    assert_eq!(job.sync(), 2);
    assert_mirrored(&source, &target, "t");
}

#[test]
fn the_checkpoint_of_a_very_wide_table_fits() {
    let columns: String = (0..600).map(|at| format!(", a_rather_long_name_{at} INT")).collect();
    let script =
        format!("CREATE TABLE t (id INT PRIMARY KEY{columns}); INSERT INTO t (id) VALUES (1)");
    let (source, target) = (Database::with(Kind::MariaDb, &script), Database::new(Kind::MariaDb));
    assert_eq!(mirror(&source, &target, by_log(&source)).sync(), 1);
}
