//! What cannot be followed is refused, and leaves the source as it was.

use serde_json::json;

use super::Replica;

const TABLE: &str = "CREATE TABLE t (id INT PRIMARY KEY, v INT NOT NULL);";

#[test]
fn a_table_that_the_log_would_not_show_is_not_published() {
    for (script, code) in [
        ("CREATE UNLOGGED TABLE t (id INT PRIMARY KEY, v INT)", "wal-not-logged"),
        (&*format!("{TABLE} CREATE TABLE child () INHERITS (t)"), "wal-not-logged"),
        ("CREATE TABLE t (id INT PRIMARY KEY DEFERRABLE, v INT)", "wal-no-identity"),
        ("CREATE TABLE t (id INT NOT NULL UNIQUE, v INT)", "wal-no-identity"),
        (
            "CREATE TABLE t (id INT PRIMARY KEY, v INT GENERATED ALWAYS AS (id) STORED)",
            "wal-generated-column",
        ),
    ] {
        let replica = Replica::new(script, TABLE);
        assert_ne!(replica.job.run().reports(code).code, Some(0));
        assert_eq!(replica.source.sql("SELECT count(*) FROM pg_publication"), "0");
    }
}

#[test]
fn a_target_with_another_key_needs_whole_old_rows() {
    let replica = Replica::new("CREATE TABLE t (id INT NOT NULL UNIQUE, v INT PRIMARY KEY)", TABLE);
    replica.job.run().reports("wal-no-old-values $column=id");
    replica.follows("ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 1)", "*");
    replica.follows("UPDATE t SET id = 2", "*");
}

#[test]
fn a_slot_that_others_have_moved_or_dropped_stops_the_job() {
    let replica = Replica::new(TABLE, TABLE);
    replica.job.sync();
    replica.source.sql("SET synchronous_commit = on; INSERT INTO t VALUES (1, 1)");
    replica.slots("pg_replication_slot_advance(slot_name, pg_current_wal_flush_lsn())");
    replica.job.run().exits(1).reports("wal-slot-ahead");
    replica.slots("pg_drop_replication_slot(slot_name)");
    replica.job.run().exits(1).reports("wal-slot-missing");
    replica.job.checkpoint("reset", &[]).exits(0);
    assert_eq!(replica.follows("", "*"), 1);
}

#[test]
fn a_user_who_may_only_read_is_told_what_to_ask_for() {
    let replica = Replica::new(TABLE, TABLE);
    let Replica { source, job, .. } = &replica;
    let user = &source.name;
    source.sql(&format!("CREATE USER {user} PASSWORD 'secret'; GRANT SELECT ON t TO {user}"));
    job.set("reader", "username", json!(user));
    job.set("reader", "password", json!("secret"));
    let output = job.run().exits(1).reports("wal-ask-owner").output();
    let statement = &output[output.find("CREATE PUBLICATION").unwrap()..];
    source.sql(statement.split_inclusive(')').next().unwrap());
    job.run().exits(1).reports("wal-grant-replication");
    source.sql(&format!("ALTER USER {user} REPLICATION"));
    job.sync();
    assert_eq!(replica.follows("INSERT INTO t VALUES (1, 1)", "*"), 1);

    source.sql("ALTER TABLE t ENABLE ROW LEVEL SECURITY");
    job.run().reports("wal-row-security");
    source.sql(&format!("DROP OWNED BY {user}; DROP USER {user}"));
}
