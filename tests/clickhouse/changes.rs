//! Following MariaDB's log, with deletes.

use serde_json::{Value, json};

use super::server::{Database, Server};
use crate::databases::job::Job;
use crate::databases::relay::{Fault, Moment, Relay};
use crate::databases::{self, Kind};

fn source() -> databases::Database {
    databases::Database::with(
        Kind::MariaDb,
        "CREATE TABLE orders (id int, shop varchar(9), amount decimal(20,2), at datetime, PRIMARY KEY (id, shop));
         INSERT INTO orders SELECT seq, 'it''s', seq / 4, '2024-03-10 02:30:00' FROM seq_1_to_9",
    )
}

fn follow(source: &databases::Database, writer: Value) -> Job {
    Job::new(source.reader("orders", json!({"incremental": {"log": "binlog"}})), writer)
}

#[track_caller]
fn assert_same(source: &databases::Database, target: &Database) {
    let columns = "id, hex(shop), toDecimalString(amount, 2), toDateTime(at)";
    let copied = target.sql(&format!("SELECT {columns} FROM orders FINAL ORDER BY id, shop"));
    assert_eq!(
        copied,
        source.sql("SELECT id, hex(shop), amount, at FROM orders ORDER BY id, shop")
    );
}

const CHANGES: &str = "DELETE FROM orders WHERE id IN (1, 2); INSERT INTO orders VALUES (2, 'it''s', 7, '2000-01-01');
    UPDATE orders SET amount = 123456789012345678.91 WHERE id = 3; UPDATE orders SET shop = 'a\\\\' WHERE id = 4;
    UPDATE orders SET amount = 0 WHERE id = 5; DELETE FROM orders WHERE id = 5";

#[test]
fn a_created_table_follows_even_if_a_position_is_lost() {
    let (source, target) = (source(), Database::new(""));
    let job = follow(&source, target.writer("@table", json!({})));
    job.run().exits(0);
    assert_same(&source, &target);

    source.sql(CHANGES);
    let moment = Moment::Before("INSERT INTO dagferry_checkpoints");
    let relay = Relay::to_address(Server::Current.address(), &target.url(), moment, Fault::Cut);
    let connection = json!({"connection": [{"jdbcUrl": relay.url, "table": ["@table"]}]});
    follow(&source, target.writer("@table", connection)).run();
    assert!(relay.is_sprung());
    source.sql(
        "INSERT INTO orders VALUES (1, 'it''s', 1, '2001-01-01'); DELETE FROM orders WHERE id = 3",
    );
    job.run().exits(0);
    assert_same(&source, &target);
    assert_eq!(
        target.sql("SELECT count() FROM system.mutations WHERE database = currentDatabase()"),
        "0"
    );

    target.sql("OPTIMIZE TABLE orders FINAL");
    assert_same(&source, &target);
    target.sql("INSERT INTO orders VALUES (6, 'it''s', 0, NULL), (99, '', 0, NULL)");
    job.sandbox.run(&["verify", "job.json"]).exits(1);
    job.sandbox.run(&["verify", "job.json", "--delete"]).exits(0);
    assert_same(&source, &target);
}

#[test]
fn a_table_without_a_deletion_mark_follows_too() {
    let columns = "id Int32, shop String, amount Decimal(20, 2), at DateTime";
    let target = Database::new(&format!(
        "CREATE TABLE orders ({columns}) ENGINE = ReplacingMergeTree ORDER BY (shop, id)"
    ));
    let source = source();
    let job = follow(&source, target.writer("orders", json!({})));
    job.run().exits(0);
    source.sql(CHANGES);
    job.run().exits(0);
    assert_same(&source, &target);

    // Changes that are applied again would be there twice.
    let as_changes =
        source.reader("orders", json!({"incremental": {"log": "binlog", "as": "changes"}}));
    let appending = Job::new(as_changes, target.writer("@table_log", json!({})));
    appending.run().exits(1).reports("sqlwriter-no-transaction-for-position");

    let old = Database::on(Server::Old, "");
    follow(&source, old.writer("@table", json!({}))).run().exits(1).reports("clickhouse-too-old");
}

#[test]
fn a_key_of_one_column_is_found() {
    let source = databases::Database::with(
        Kind::MariaDb,
        "CREATE TABLE orders (id int PRIMARY KEY, v int); INSERT INTO orders VALUES (1, 1), (2, 2)",
    );
    let target = Database::new(
        "CREATE TABLE own (id Int32, v Int32) ENGINE = ReplacingMergeTree ORDER BY (id)",
    );
    let jobs = ["@table", "own"].map(|table| follow(&source, target.writer(table, json!({}))));
    jobs.iter().for_each(|job| drop(job.run().exits(0)));
    source.sql("DELETE FROM orders WHERE id = 1; UPDATE orders SET v = 7");
    for (job, table) in jobs.iter().zip(["orders", "own"]) {
        job.run().exits(0);
        assert_eq!(target.sql(&format!("SELECT id, v FROM {table} FINAL")), "2\t7");
        job.sandbox.run(&["verify", "job.json"]).exits(0);
    }
}

#[test]
fn schema_changes_and_a_truncate_are_followed() {
    let (source, target) = (source(), Database::new(""));
    let job = follow(&source, target.writer("@table", json!({})));
    job.run().exits(0);
    source.sql(
        "ALTER TABLE orders ADD state int NOT NULL DEFAULT 7, MODIFY amount decimal(22,4), RENAME COLUMN at TO made;
         DELETE FROM orders WHERE id > 2; UPDATE orders SET amount = 0.0001, state = 8 WHERE id = 2",
    );
    job.run().exits(0);
    let rows = "SELECT id, amount, state, toYear(made) FROM orders FINAL ORDER BY id";
    assert_eq!(target.sql(rows), "1\t0.25\t7\t2024\n2\t0.0001\t8\t2024");

    source.sql("TRUNCATE orders; INSERT INTO orders VALUES (2, '', 1, '2000-01-01', 9)");
    job.run().exits(0);
    assert_eq!(target.sql(rows), "2\t1\t9\t2000");
}
