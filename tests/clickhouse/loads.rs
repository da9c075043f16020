//! What a load publishes, and what one that breaks leaves.

use serde_json::{Value, json};

use super::server::{Database, Server};
use crate::databases::job::Job;
use crate::databases::relay::{Fault, Moment, Relay};
use crate::ods::with;

const DAYS: &str =
    "CREATE TABLE t (day Date, note String) ENGINE = MergeTree() PARTITION BY day ORDER BY note;
    INSERT INTO t VALUES ('2024-03-01', 'old1'), ('2024-03-02', 'old2'), ('2024-03-03', 'old3');\n";
const NEW: &str = "2024-03-02|new2\n2024-03-03|new3\n2024-03-04|new4\n";

fn notes(database: &Database, table: &str) -> String {
    database.list(&format!("SELECT note FROM {table} ORDER BY note"))
}

/// Gives the guarantee.
fn load(database: &Database, table: &str, more: Value) -> String {
    let (finished, report) = Job::of_text(NEW, database.writer(table, more)).run_with_report();
    finished.exits(0);
    assert!(database.staging_tables().is_empty());
    report["guarantee"].as_str().unwrap().to_owned()
}

fn through(relay: &Relay, database: &Database, more: Value) -> Value {
    database
        .writer("t", with(more, json!({"connection": [{"jdbcUrl": relay.url, "table": ["t"]}]})))
}

fn relay(database: &Database, moment: Moment, fault: Fault) -> Relay {
    Relay::to_address(Server::Current.address(), &database.url(), moment, fault)
}

#[test]
fn pre_sql_takes_effect_with_the_new_rows() {
    let drop = "ALTER TABLE t DROP PARTITION";
    let two = format!("{drop} '2024-03-01'; {drop} ID '20240302'; {drop} '2024-03-04'");
    for server in [Server::Current, Server::Old] {
        for (pre_sql, left, guarantee) in [
            ("", "new2 new3 new4 old1 old2 old3", "atomic"),
            ("TRUNCATE TABLE @table", "new2 new3 new4", "atomic"),
            ("ALTER TABLE t DELETE WHERE 1 = 1", "new2 new3 new4", "atomic"),
            (&two, "new2 new3 new4 old3", "atomic"),
        ] {
            let database = Database::on(server, DAYS);
            let pre_sql = Vec::from_iter(Some(pre_sql).filter(|sql| !sql.is_empty()));
            assert_eq!(load(&database, "t", json!({"preSql": pre_sql})), guarantee);
            assert_eq!(notes(&database, "t"), left, "{pre_sql:?}");
        }
    }
    let database = Database::new(DAYS);
    let delete = json!({"preSql": ["ALTER TABLE t DELETE WHERE day > '2024-03-01'"]});
    Job::of_text("2024-03-02|a\nnever|b\n", database.writer("t", delete.clone())).run().exits(1);
    assert_eq!(notes(&database, "t"), "old1 old2 old3");
    assert_eq!(load(&database, "t", delete), "idempotent");
    assert_eq!(notes(&database, "t"), "new2 new3 new4 old1");

    let irreversible = database.writer("t", json!({"preSql": ["ALTER TABLE t DROP COLUMN note"]}));
    Job::of_text(NEW, irreversible).run().exits(1).reports("sqlwriter-cannot-undo");
}

#[test]
fn a_whole_table_changes_at_one_moment() {
    let database = Database::new(DAYS);
    let relay = relay(&database, Moment::Before("EXCHANGE TABLES"), Fault::Pause);
    let job = Job::of_text(NEW, through(&relay, &database, json!({"preSql": ["TRUNCATE t"]})));
    let running = job.run_until(|| relay.is_sprung());
    assert_eq!(notes(&database, "t"), "old1 old2 old3");
    relay.resume();
    running.wait().exits(0);
    assert_eq!(notes(&database, "t"), "new2 new3 new4");
}

#[test]
fn views_and_other_engines_get_their_rows() {
    let database = Database::new(&format!(
        "{DAYS} CREATE TABLE log (day Date, note String, size UInt8 DEFAULT length(note)) ENGINE = Log;
         CREATE MATERIALIZED VIEW v TO log AS SELECT day, note FROM t"
    ));
    Job::of_text(NEW, database.writer("t", json!({})))
        .run()
        .exits(1)
        .reports("sqlwriter-publishes-in-steps");
    assert!(database.staging_tables().is_empty());
    assert_eq!(load(&database, "t", json!({"preSql": ["TRUNCATE t"]})), "idempotent");
    assert_eq!([notes(&database, "t"), notes(&database, "log")], ["new2 new3 new4"; 2]);

    let some_columns = json!({"column": ["day", "note"]});
    load(&database, "log", with(some_columns.clone(), json!({"preSql": ["TRUNCATE log"]})));
    assert_eq!(
        load(&database, "log", with(some_columns, json!({"commit": "batch"}))),
        "at_least_once"
    );
    assert_eq!(database.sql("SELECT count(), sum(size) FROM log"), "6\t24");
}

#[test]
fn an_old_server_replaces_a_partition_that_was_replaced_before() {
    let database = Database::on(Server::Old, DAYS);
    for pre_sql in ["TRUNCATE TABLE t", "ALTER TABLE t DROP PARTITION '2024-03-02'"] {
        database.sql("INSERT INTO t VALUES ('2024-03-01', 'other'), ('2024-03-02', 'gone')");
        load(&database, "t", json!({"preSql": [pre_sql]}));
    }
    assert_eq!(notes(&database, "t"), "new2 new3 new3 new4 new4 other");
}

#[test]
fn rows_that_others_add_meanwhile_are_not_discarded() {
    let database = Database::new(DAYS);
    let replace = json!({"preSql": ["ALTER TABLE t DROP PARTITION '2024-03-02'"]});
    for (day, code, left) in
        [("02", 1, "old1 old2 old3 other"), ("01", 0, "new2 new3 new4 old1 old3 other")]
    {
        let relay = relay(&database, Moment::Before("FORMAT Native"), Fault::Pause);
        let job = Job::of_text(NEW, through(&relay, &database, replace.clone()));
        let running = job.run_until(|| relay.is_sprung());
        database.sql(&format!("INSERT INTO t VALUES ('2024-03-{day}', 'other')"));
        relay.resume();
        let finished = running.wait().exits(code);
        if code == 1 {
            finished.reports("clickhouse-target-written");
        }
        assert_eq!(notes(&database, "t"), left);
    }
}

/// DataX sends the rows of a batch again, one by one, after a part of it has been stored.
#[test]
fn no_block_is_stored_twice_when_its_answer_is_lost() {
    let database = Database::new(DAYS);
    for (moment, more, target, left) in [
        ("FORMAT Native", json!({}), "untouched", "0"),
        ("ATTACH PARTITION", json!({}), "unknown", "3"),
        ("FORMAT Native", json!({"commit": "batch"}), "partly_changed", "6"),
    ] {
        let relay = relay(&database, Moment::After(moment), Fault::Cut);
        // The relay would take the rest of a streamed body for the answer.
        database.sql("ALTER TABLE t ADD CONSTRAINT IF NOT EXISTS whole_requests CHECK 1");
        let (finished, report) =
            Job::of_text(NEW, through(&relay, &database, more)).run_with_report();
        finished.exits(1);
        assert_eq!(report["target"], target, "{report}");
        assert_eq!(database.sql("SELECT count() FROM t WHERE note LIKE 'new%'"), left);
        assert!(database.staging_tables().is_empty());
        database.sql("TRUNCATE dagferry_locks");
    }
}

#[test]
fn an_update_must_be_what_the_engine_does() {
    let database = Database::new(&format!(
        "{DAYS} CREATE TABLE moving (day Date, note String) ENGINE = ReplacingMergeTree PARTITION BY day ORDER BY note;
         CREATE TABLE wider (day Date, note String, more String) ENGINE = ReplacingMergeTree ORDER BY day"
    ));
    for (table, mode, code) in [
        ("t", "update", "clickhouse-cannot-upsert"),
        ("wider", "update (note)", "clickhouse-cannot-upsert"),
        ("moving", "replace", "clickhouse-partition-outside-key"),
        ("wider", "update", "clickhouse-update-resets-column"),
    ] {
        let writer = database.writer(table, json!({"column": ["day", "note"], "writeMode": mode}));
        Job::of_text(NEW, writer).run().exits(1).reports(code);
    }
}

#[test]
fn verify_finds_a_doubled_row_where_keys_repeat() {
    let table = |name| {
        format!("CREATE TABLE {name} (k Int8, tags Array(String)) ENGINE = MergeTree ORDER BY k;\n")
    };
    let database = Database::new(&["s", "d"].map(table).concat());
    database.sql("INSERT INTO s VALUES (1, ['a']), (1, ['b']), (2, [])");
    let job = Job::new(database.reader("s", json!({})), database.writer("d", json!({})));
    job.run().exits(0);
    job.sandbox.run(&["verify", "job.json"]).exits(0);
    database.sql("INSERT INTO d VALUES (1, ['b'])");
    let found = job.sandbox.run(&["verify", "job.json", "--json"]).exits(1).json();
    assert_eq!(["missing", "extra", "different"].map(|kind| &found[kind]), [0, 1, 0], "{found}");
}
