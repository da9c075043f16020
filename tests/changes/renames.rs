//! Tables that get another name, and columns that take each other's.

use serde_json::json;

use super::lists::as_changes;
use super::rewrites::by_cursor;
use super::{all_tables, assert_mirrored, by_log, catalog, mirror};
use crate::databases::relay::{Fault, Moment, Relay};
use crate::databases::{Database, Kind};
use crate::incremental::fixture::{Job, rows};
use crate::support::eventually;

fn create(table: &str, id: u8) -> String {
    format!(
        "CREATE TABLE {table} (id INT PRIMARY KEY, v INT); INSERT INTO {table} VALUES ({id}, 0);"
    )
}

#[test]
fn a_renamed_table_takes_its_target_and_its_position_along() {
    for (kind, target, is_by_log) in [
        (Kind::MariaDb, Kind::PostgreSql, true),
        (Kind::PostgreSql, Kind::MySql, true),
        (Kind::MySql, Kind::PostgreSql, false),
        (Kind::PostgreSql, Kind::MariaDb, false),
    ] {
        let source = Database::with(kind, &(create("t1", 1) + &create("t2", 1)));
        let target = Database::new(target);
        let job = mirror(&source, &target, if is_by_log { by_log(&source) } else { by_cursor() });
        let sync = || if is_by_log { _ = job.sync() } else { job.settle(0) };
        sync();
        source.sql(&format!(
            "INSERT INTO t1 VALUES (2, 0); ALTER TABLE t1 RENAME TO away; INSERT INTO away VALUES (3, 0);
             ALTER TABLE away RENAME TO t3; INSERT INTO t3 VALUES (4, 0); DROP TABLE t2; {}",
            create("t4", 5)
        ));
        assert_eq!(job.sync(), 4);
        sync();
        assert_mirrored(&source, &target, "t3");
        assert_eq!(catalog(&target, "t1", "column_name"), "");
        assert_eq!(target.sql("SELECT id FROM t2"), "1");
        assert_mirrored(&source, &target, "t4");

        // As a kill leaves it, with the target renamed and the checkpoint not.
        target.sql("ALTER TABLE t3 RENAME TO t5");
        source.sql("ALTER TABLE t3 RENAME TO t5; ALTER TABLE t5 ADD m INT; INSERT INTO t5 VALUES (6, 6, 6)");
        job.run().exits(0).reports("evolve-table-renamed $old=t3 $new=t5");
        sync();
        assert_mirrored(&source, &target, "t5");
        job.checkpoint("reset", &[]).exits(0);
    }
}

#[test]
fn a_table_that_gives_way_may_be_followed_under_its_new_name() {
    for aside in ["t0", "t9"] {
        let source = Database::with(
            Kind::PostgreSql,
            &(create("t1", 1)
                + &create("t2", 2)
                + "ALTER TABLE t1 REPLICA IDENTITY FULL; ALTER TABLE t2 REPLICA IDENTITY FULL"),
        );
        let target = Database::new(Kind::PostgreSql);
        let list = Job::new(
            all_tables(&source, as_changes(&source)),
            target.writer("@table_log", json!({})),
        );
        let jobs = [mirror(&source, &target, by_log(&source)), list];
        jobs.iter().for_each(|job| _ = job.sync());
        source.sql(&format!(
            "INSERT INTO t1 VALUES (3, 0); ALTER TABLE t1 RENAME TO {aside}; ALTER TABLE t2 RENAME TO t1"
        ));
        for id in [4, 5] {
            source.sql(&format!("INSERT INTO t1 VALUES ({id}, 1)"));
            jobs.iter().for_each(|job| _ = job.sync());
            ["t1", aside].into_iter().for_each(|table| assert_mirrored(&source, &target, table));
        }
        assert_eq!(target.sql("SELECT id FROM t1_log WHERE _op = 'insert' ORDER BY _pos"), "3\n5");

        // The slot has passed the position that the first name still has.
        source.sql(&format!("ALTER TABLE t1 RENAME TO t2; ALTER TABLE {aside} RENAME TO t1"));
        jobs.iter().for_each(|job| _ = job.sync());
        ["t1", "t2"].into_iter().for_each(|table| assert_mirrored(&source, &target, table));
        jobs.iter().for_each(|job| _ = job.checkpoint("reset", &[]).exits(0));
    }
}

#[test]
fn a_copy_takes_no_rows_of_a_table_that_has_the_name_only_meanwhile() {
    let source = Database::with(Kind::PostgreSql, &(create("t1", 1) + &create("other", 2)));
    let target = Database::new(Kind::PostgreSql);
    let relay = Relay::to(&source, Moment::Before("TO STDOUT"), Fault::Pause);
    let job = mirror(&source, &target, by_log(&source));
    job.set("reader", "connection", json!([{"jdbcUrl": [relay.url], "tablePattern": "t%"}]));
    let swap =
        "ALTER TABLE t1 RENAME TO x; ALTER TABLE other RENAME TO t1; ALTER TABLE x RENAME TO other";
    let running = job.start();
    eventually("the copy to begin", || relay.is_sprung().then_some(()));
    source.sql(swap);
    relay.resume();
    running.wait().reports("wal-replaced-meanwhile");
    source.sql(swap);
    job.sync();
    assert_mirrored(&source, &target, "t1");
    job.checkpoint("reset", &[]).exits(0);
}

#[test]
fn a_renamed_shard_keeps_its_rows_and_its_list_of_changes() {
    let source = Database::with(Kind::MariaDb, &(create("t1", 1) + &create("t2", 2)));
    let target = Database::with(Kind::Sqlite, "CREATE TABLE t (id INT PRIMARY KEY, v INT)");
    let jobs = [(by_log(&source), "t"), (as_changes(&source), "@table_log")]
        .map(|(log, table)| Job::new(all_tables(&source, log), target.writer(table, json!({}))));
    jobs.iter().for_each(|job| _ = job.sync());
    source.sql(
        "DELETE FROM t1; UPDATE t2 SET v = 1; RENAME TABLE t1 TO t3, t2 TO t4; INSERT INTO t3 VALUES (0, 3)",
    );
    jobs.iter().for_each(|job| assert_eq!(job.sync(), 3));
    assert_eq!(rows(&target), "0\t3\n2\t1");
    assert_eq!(
        target.sql("SELECT _op, id FROM t3_log ORDER BY _pos"),
        "read\t1\ndelete\t1\ninsert\t0"
    );
}

#[test]
fn a_cursor_sees_columns_swap_their_names() {
    // Only one row in the middle of `t1` tells its columns apart.
    let values: Vec<_> = (1..20).map(|id| format!("({id}, 0, {})", u8::from(id == 10))).collect();
    let create = format!(
        "CREATE TABLE t1 (id INT PRIMARY KEY, a INT, b INT); INSERT INTO t1 VALUES {};
         CREATE TABLE t2 LIKE t1; INSERT INTO t2 VALUES (1, 1, 2), (2, 3, 4);
         CREATE TABLE t3 LIKE t1; INSERT INTO t3 SELECT * FROM t2",
        values.join(", ")
    );
    for kind in [Kind::MariaDb, Kind::MySql] {
        let (source, target) = (Database::with(kind, &create), Database::new(Kind::PostgreSql));
        let job = mirror(&source, &target, by_cursor());
        job.settle(0);
        source.sql(
            "ALTER TABLE t1 CHANGE a b INT, CHANGE b a INT;
             ALTER TABLE t2 CHANGE b a INT AFTER id, CHANGE a b INT;
             ALTER TABLE t3 CHANGE b old INT, CHANGE a b INT",
        );
        job.sync();
        ["t1", "t2", "t3"].into_iter().for_each(|table| assert_mirrored(&source, &target, table));
        job.run().exits(0).never_reports("evolve-copying-again");
    }
}
