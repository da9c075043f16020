//! DDL that gives old rows other values, or changes which rows `where` lets through.

use serde_json::{Value, json};

use super::lists::as_changes;
use super::{assert_mirrored, by_log, catalog, mirror};
use crate::databases::{Database, Kind};

pub(super) fn by_cursor() -> Value {
    json!({"cursor": "id", "margin": 0, "lookback": 0, "openTransactions": false, "compensate": false})
}

/// A case is a column `v`, its values in the rows 0 and 2, and the clauses of some ALTERs.
fn follows(kind: Kind, incremental: Value, cases: &[(&str, [&str; 2], &str)]) {
    let (mut create, mut alter) = (String::new(), String::new());
    for (at, (column, [first, second], clauses)) in cases.iter().enumerate() {
        create += &format!(
            "CREATE TABLE t{at} (id INT PRIMARY KEY, v {column});
             INSERT INTO t{at} VALUES (0, {first}), (2, {second});"
        );
        alter.extend(clauses.split("; ").map(|clause| format!("ALTER TABLE t{at} {clause};")));
    }
    let (source, target) = (Database::with(kind, &create), Database::new(Kind::PostgreSql));
    let job = mirror(&source, &target, incremental.clone());
    if incremental["cursor"].is_null() {
        _ = job.sync()
    } else {
        job.settle(0)
    }
    let lenient = if kind == Kind::PostgreSql { "" } else { "SET sql_mode = '';" };
    source.sql(&format!("{lenient} {alter}"));
    job.sync();
    (0..cases.len()).for_each(|at| assert_mirrored(&source, &target, &format!("t{at}")));
    job.run().exits(0).never_reports("evolve-copying-again");
    job.checkpoint("reset", &[]).exits(0);
}

#[test]
fn values_that_an_alter_replaces_arrive_by_binlog() {
    let cases = [
        ("INT", ["NULL", "5"], "MODIFY v INT NOT NULL"),
        ("INT", ["NULL", "5"], "MODIFY v INT NOT NULL; MODIFY v INT"),
        ("INT NOT NULL", ["0", "5"], "MODIFY v INT NOT NULL AUTO_INCREMENT UNIQUE"),
        ("INT", ["1", "2"], "MODIFY id INT AUTO_INCREMENT"),
        ("ENUM('a', 'b')", ["'a'", "'b'"], "MODIFY v ENUM('A', 'b')"),
    ];
    for kind in [Kind::MariaDb, Kind::MySql] {
        follows(kind, json!({"log": "binlog"}), &cases);
    }
}

#[test]
fn a_key_that_changes_only_its_spelling_leaves_no_old_row() {
    let create =
        "CREATE TABLE t0 (id ENUM('a', 'b') PRIMARY KEY); INSERT INTO t0 VALUES ('a'), ('b');
        CREATE TABLE t1 (id VARCHAR(9) PRIMARY KEY); INSERT INTO t1 VALUES ('a  '), ('北京')";
    for kind in [Kind::MariaDb, Kind::MySql] {
        let (source, target) = (Database::with(kind, create), Database::new(Kind::PostgreSql));
        let job = mirror(&source, &target, json!({"log": "binlog"}));
        job.sync();
        source.sql("ALTER TABLE t0 MODIFY id ENUM('A', 'b'); ALTER TABLE t1 MODIFY id CHAR(9)");
        job.sync();
        ["t0", "t1"].into_iter().for_each(|table| assert_mirrored(&source, &target, table));
    }
}

#[test]
fn a_key_that_gets_other_padding_or_becomes_a_number_leaves_no_old_row() {
    let by_wal = [
        ("CHAR(3)", "ALTER id TYPE CHAR(6)"),
        ("VARCHAR(5)", "ALTER id TYPE CHAR(6)"),
        ("TEXT", "ALTER id TYPE INT USING id::int"),
    ];
    let by_binlog = [("VARCHAR(5)", "MODIFY id INT NOT NULL")];
    for (kind, target, cases) in [
        (Kind::PostgreSql, Kind::PostgreSql, &by_wal[..]),
        (Kind::MariaDb, Kind::PostgreSql, &by_binlog),
        (Kind::MariaDb, Kind::MySql, &by_binlog),
    ] {
        let (mut create, mut alter) = (String::new(), String::new());
        for (at, (key, clause)) in cases.iter().enumerate() {
            create += &format!(
                "CREATE TABLE t{at} (id {key} PRIMARY KEY, v INT); INSERT INTO t{at} VALUES ('007', 1), ('8', 2);"
            );
            alter += &format!("UPDATE t{at} SET v = 3 WHERE v = 1; ALTER TABLE t{at} {clause};");
        }
        let (source, target) = (Database::with(kind, &create), Database::new(target));
        let job = mirror(&source, &target, by_log(&source));
        job.sync();
        source.sql(&alter);
        job.sync();
        (0..cases.len()).for_each(|at| assert_mirrored(&source, &target, &format!("t{at}")));
        job.checkpoint("reset", &[]).exits(0);
    }
}

#[test]
fn values_that_an_alter_replaces_arrive_by_cursor() {
    let cases = [
        ("INT", ["NULL", "5"], "MODIFY v INT NOT NULL"),
        ("INT", ["7", "5"], "DROP v; ADD v INT DEFAULT 7"),
        ("INT", ["NULL", "5"], "DROP v; ADD v INT"),
        ("DECIMAL(10,2)", ["1.25", "2"], "MODIFY v DECIMAL(10,0); MODIFY v DECIMAL(10,2)"),
    ];
    for kind in [Kind::MariaDb, Kind::MySql] {
        follows(kind, by_cursor(), &cases);
    }
    let cases = [("INT", ["1", "2"], "ALTER v TYPE INT USING v * 100")];
    follows(Kind::PostgreSql, by_cursor(), &cases);
}

#[test]
fn a_cursor_copies_nothing_again_if_no_value_has_changed() {
    for (kind, script) in [
        (Kind::MariaDb, "ALTER TABLE t COMMENT 'x', ADD INDEX (v)"),
        (Kind::PostgreSql, "VACUUM FULL t; ALTER TABLE t ADD m INT"),
    ] {
        let create =
            "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1), (2, 1)";
        let (source, target) = (Database::with(kind, create), Database::new(Kind::PostgreSql));
        let job = mirror(&source, &target, by_cursor());
        job.settle(0);
        script.split("; ").for_each(|statement| _ = source.sql(statement));
        job.run().exits(0).never_reports("evolve-copying-again");
    }
}

#[test]
fn a_cursor_follows_a_renamed_key() {
    let create = "CREATE TABLE t (k INT PRIMARY KEY, id INT); INSERT INTO t VALUES (5, 1), (6, 2)";
    let (source, target) = (Database::with(Kind::MariaDb, create), Database::new(Kind::PostgreSql));
    let job = mirror(&source, &target, by_cursor());
    job.settle(0);
    source.sql("ALTER TABLE t RENAME COLUMN k TO code; INSERT INTO t VALUES (7, 3)");
    job.sync();
    assert_mirrored(&source, &target, "t");
}

#[test]
fn another_column_takes_a_name_in_where() {
    let create = "CREATE TABLE t (id INT PRIMARY KEY, st VARCHAR(9), b VARCHAR(9));
        INSERT INTO t VALUES (1, 'ok', 'no'), (2, 'no', 'ok'), (3, 'no', 'no')";
    for (kind, column) in [(Kind::MariaDb, "*"), (Kind::MariaDb, "id"), (Kind::PostgreSql, "*")] {
        let (source, target) = (Database::with(kind, create), Database::new(Kind::PostgreSql));
        let job = mirror(&source, &target, by_log(&source));
        job.set("reader", "where", json!("st = 'ok'"));
        job.set("reader", "column", json!([column]));
        job.sync();
        for clauses in [
            "RENAME COLUMN st TO x; RENAME COLUMN b TO st; RENAME COLUMN x TO b",
            "RENAME COLUMN st TO old; ADD st VARCHAR(9) DEFAULT 'ok'",
            "DROP st; ADD st VARCHAR(9) DEFAULT 'no'",
        ] {
            source.sql(&format!("ALTER TABLE t {}", clauses.replace(';', "; ALTER TABLE t")));
            job.sync();
            let expected = source.sql("SELECT id FROM t WHERE st = 'ok' ORDER BY id");
            assert_eq!(target.sql("SELECT id FROM t ORDER BY id"), expected, "{clauses}");
        }
        job.checkpoint("reset", &[]).exits(0);
    }
}

#[test]
fn the_wal_s_changes_are_listed_before_any_new_copy() {
    let source = Database::with(
        Kind::PostgreSql,
        "CREATE TABLE t (id INT PRIMARY KEY, v INT) PARTITION BY RANGE (id);
         CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (2);
         CREATE TABLE high PARTITION OF t FOR VALUES FROM (2) TO (9);
         ALTER TABLE t REPLICA IDENTITY FULL; ALTER TABLE low REPLICA IDENTITY FULL;
         ALTER TABLE high REPLICA IDENTITY FULL; INSERT INTO t VALUES (2, 2)",
    );
    let target = Database::new(Kind::PostgreSql);
    let job = mirror(&source, &target, as_changes(&source));
    job.sync();
    for (script, expected) in [
        (
            "INSERT INTO t VALUES (3, 3); DELETE FROM t WHERE id = 2; ALTER TABLE t ADD x INT;
             INSERT INTO t VALUES (1, 1, 9); ALTER TABLE t DROP x",
            "insert 3 3, delete 2 2, insert 1 1",
        ),
        (
            "UPDATE t SET v = 5 WHERE id = 1; DROP TABLE low; UPDATE t SET v = 6",
            "update 1 5, update 3 6, truncate, read 3 6",
        ),
        (
            "UPDATE t SET v = 7; ALTER TABLE t DROP v; ALTER TABLE t ADD v INT DEFAULT 8",
            "update 3, read 3 8",
        ),
        (
            "UPDATE t SET v = 9; CREATE TABLE ghost (v INT, o INT, id INT PRIMARY KEY);
             ALTER TABLE ghost REPLICA IDENTITY FULL; INSERT INTO ghost VALUES (4, 0, 5);
             DELETE FROM t; ALTER TABLE t RENAME TO old; ALTER TABLE ghost RENAME TO t",
            "update 3 9, delete 3 9, truncate, read 5 4",
        ),
        (
            "UPDATE t SET v = 1; DROP TABLE t; CREATE TABLE t (id INT PRIMARY KEY, v INT);
             ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (6, 6)",
            "update 5 1, truncate, read 6 6",
        ),
    ] {
        let last = target.sql("SELECT max(_pos) FROM t");
        source.sql(script);
        job.sync();
        assert_eq!(job.sync(), 0);
        let listed =
            format!("SELECT concat_ws(' ', _op, id, v) FROM t WHERE _pos > {last} ORDER BY _pos");
        assert_eq!(target.sql(&listed).replace('\n', ", "), expected);
    }
    job.checkpoint("reset", &[]).exits(0);
}

#[test]
fn the_wal_follows_a_table_that_comes_back_and_a_time_that_gets_a_zone() {
    let create = "CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP); INSERT INTO t VALUES";
    let script = format!("CREATE TABLE t2 (id INT PRIMARY KEY); {create} (1, '2024-03-05')");
    let (source, target) =
        (Database::with(Kind::PostgreSql, &script), Database::new(Kind::PostgreSql));
    let job = mirror(&source, &target, by_log(&source));
    job.sync();
    source.sql("DROP TABLE t; INSERT INTO t2 VALUES (1)");
    job.sync();
    source.sql(&format!("{create} (5, '2024-03-06')"));
    assert_eq!(job.sync(), 1);
    assert_mirrored(&source, &target, "t");

    source.sql("ALTER TABLE t ALTER at TYPE TIMESTAMPTZ USING at AT TIME ZONE 'Asia/Shanghai'");
    job.sync();
    assert_eq!(catalog(&target, "t", "data_type"), "bigint\ntimestamp with time zone");
    assert_mirrored(&source, &target, "t");

    source.sql("ALTER TABLE t ALTER at TYPE TIMESTAMP USING at AT TIME ZONE 'Asia/Tokyo'");
    job.sync();
    assert_eq!(catalog(&target, "t", "data_type"), "bigint\ntimestamp without time zone");
    assert_mirrored(&source, &target, "t");
    job.checkpoint("reset", &[]).exits(0);
}
