//! The log has no DDL, so the catalog must tell how old rows fit the table.

use super::Replica;

const TABLE: &str = "CREATE TABLE t (id INT PRIMARY KEY, a INT, b VARCHAR(5), c INT);
    INSERT INTO t SELECT n, n, 'b', -n FROM generate_series(1, 50) n;";

#[test]
fn rows_of_several_shapes_between_two_runs_need_no_new_copy() {
    let replica = Replica::new(TABLE, "");
    replica.job.sync();
    let added_and_renamed = "UPDATE t SET a = 0 WHERE id = 1;
        ALTER TABLE t ADD d TEXT NOT NULL DEFAULT 'old', ADD e BOOL DEFAULT true;
        UPDATE t SET d = 'new' WHERE id = 2;
        ALTER TABLE t RENAME a TO x; UPDATE t SET x = 0 WHERE id = 3; ALTER TABLE t RENAME x TO y;
        ALTER TABLE t ALTER b TYPE VARCHAR(9); UPDATE t SET b = '123456789' WHERE id = 4";
    assert_eq!(replica.follows(added_and_renamed, "id, y, b, c, d, e"), 4);
    let dropped = "UPDATE t SET c = 1 WHERE id = 1; ALTER TABLE t DROP b;
        UPDATE t SET c = 2 WHERE id = 2; ALTER TABLE t ADD f INT; UPDATE t SET f = 3 WHERE id = 3";
    assert_eq!(replica.follows(dropped, "id, y, c, d, e, f"), 3);

    // The target still has `b`.
    replica.target.sql("UPDATE t SET f = 0 WHERE id = 9");
    replica.job.0.run(&["verify", "job.json"]).exits(1).reports("sync-row-different $key=id=9");
    replica.job.0.run(&["verify", "job.json", "--repair"]).exits(0);
}

#[test]
fn what_the_log_does_not_show_is_copied_again() {
    let replica = Replica::new(TABLE, "");
    replica.job.sync();
    replica.follows("ALTER TABLE t ALTER a TYPE INT USING a * 100", "*");
    replica.follows(
        "UPDATE t SET c = 1 WHERE id = 1; ALTER TABLE t DROP c; ALTER TABLE t ADD c INT",
        "id, a, b, c",
    );
    let unknown_name = "ALTER TABLE t ADD x INT; UPDATE t SET x = 1, a = 1 WHERE id = 1;
        ALTER TABLE t DROP x; DELETE FROM t WHERE id = 2";
    replica.follows(unknown_name, "id, a, b, c");
    replica.follows(&format!("DROP TABLE t; {TABLE} DELETE FROM t WHERE id > 5"), "id, a, b, c");
    replica.follows("UPDATE t SET a = 7", "id, a, b, c");
}

#[test]
fn partitions_are_followed_as_their_parent() {
    let replica = Replica::new(
        "CREATE TABLE t (id INT PRIMARY KEY, v INT) PARTITION BY RANGE (id);
         CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
         INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)",
        "",
    );
    replica.job.sync();
    let moved = "CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20);
        UPDATE t SET id = 11 WHERE id = 1";
    assert_eq!(replica.follows(moved, "*"), 2);
    let attached = "CREATE TABLE top (v INT, id INT PRIMARY KEY); INSERT INTO top VALUES (5, 25);
        ALTER TABLE t ATTACH PARTITION top FOR VALUES FROM (20) TO (30)";
    replica.follows(attached, "*");
    replica.follows("UPDATE t SET v = v + 1", "*");
    replica.follows("DROP TABLE low", "*");
}
