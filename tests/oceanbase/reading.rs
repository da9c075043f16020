//! Partitions, weak reads, time limits and types.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::Database;
use crate::databases::job::Job;
use crate::ods::with;
use crate::support::eventually;

const PARTITIONED: &str = "
    CREATE TABLE t (id INT PRIMARY KEY, `order` INT) PARTITION BY RANGE (id) SUBPARTITION BY HASH (id) SUBPARTITIONS 2
    (PARTITION low VALUES LESS THAN (3), PARTITION `order` VALUES LESS THAN (5), PARTITION high VALUES LESS THAN MAXVALUE);
    INSERT INTO t VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 6);";

/// The sorted lines, and the number of tasks.
#[track_caller]
fn read(database: &Database, table: &str, keys: Value) -> (String, u64) {
    let job = Job::to_text(database.plugin("reader", table, keys)).channels(2);
    let (finished, report) = job.run_with_report();
    finished.exits(0);
    let mut lines = job.written_lines();
    lines.sort();
    (lines.join(" "), report["totals"]["tasks"].as_u64().unwrap())
}

#[test]
fn partitions_are_read_by_name_or_each_by_a_task() {
    let database = Database::with(&format!("{PARTITIONED} CREATE VIEW v AS SELECT * FROM t"));
    let all = "1|1 2|2 3|3 4|4 5|5 6|6";
    for (table, keys, lines, tasks) in [
        (
            "t",
            json!({"partitionName": "low, order", "column": ["order"], "where": "id > 1"}),
            "2 3 4",
            1,
        ),
        (
            "t",
            json!({"partitionName": "high", "splitPk": "id", "splitFactor": 1, "column": ["id"]}),
            "5 6",
            3,
        ),
        ("t", json!({"readByPartition": true}), all, 6),
        (
            "t",
            json!({"readByPartition": "true", "snapshot": false, "where": "id = 1 OR id = 6"}),
            "1|1 6|6",
            6,
        ),
        ("t", json!({"savePoint": "id=3", "where": "id = 3 OR id = 4 OR id = 6"}), "4|4 6|6", 1),
        ("v", json!({"readByPartition": true}), all, 1),
    ] {
        assert_eq!(read(&database, table, keys.clone()), (lines.to_owned(), tasks), "{keys}");
    }
    for (keys, code) in [
        (
            json!({"partitionName": "low", "readByPartition": true}),
            "mysql-all-and-named-partitions",
        ),
        (json!({"partitionName": "low) WHERE (1"}), "mysql-server-error $number=1735"),
        (json!({"savePoint": "id=3 OR true"}), "mysql-bad-save-point"),
    ] {
        Job::to_text(database.plugin("reader", "t", keys)).run().exits(1).reports(code);
    }
}

/// DataX reads weakly by default, and each of its tasks has a snapshot of its own.
#[test]
fn reads_are_weak_only_if_the_job_asks_and_all_partitions_are_of_one_moment() {
    let database = Database::with(PARTITIONED);
    for (mark, keys, is_weak) in [
        ("plain", json!({}), false),
        ("asked", json!({"weakRead": true}), true),
        ("apart", json!({"weakRead": true, "readByPartition": true, "snapshot": false}), true),
        ("shared", json!({"weakRead": true, "readByPartition": true}), false),
    ] {
        let alias = format!("{}_{mark}", database.0);
        let keys = with(keys, json!({"column": [format!("id AS {alias}")]}));
        // The server does not keep every plan.
        let plans = eventually("the query's plan", || {
            assert_eq!(read(&database, "t", keys.clone()).0, "1 2 3 4 5 6");
            let plans = database.sql(&format!(
            "SELECT query_sql FROM oceanbase.V$OB_PLAN_CACHE_PLAN_STAT WHERE query_sql LIKE CONCAT('%id', ' AS {alias}%')"
        ));
            (!plans.is_empty()).then_some(plans)
        });
        assert_eq!(plans.contains("(WEAK)"), is_weak, "{mark}: {plans}");
    }

    // The job is held after its first task, and meanwhile every row changes.
    let keys = json!({"readByPartition": true, "column": ["order"]});
    let reader = database.plugin("reader", "t", keys);
    let job = Job::new(reader, json!({"name": "streamwriter", "parameter": {"print": true}}));
    let job = job.setting("speed", json!({"channel": 1, "record": 2}));
    let running = job.run_until(|| true);
    let rows =
        |output: String| Vec::from_iter(output.lines().filter_map(|it| it.parse::<i32>().ok()));
    eventually("the first row", || rows(running.output()).pop());
    running.signal(Signal::STOP);
    database.sql("UPDATE t SET `order` = -1");
    running.signal(Signal::CONT);
    assert_eq!(rows(running.wait().exits(0).stdout).iter().sum::<i32>(), 21);
}

#[test]
fn the_server_s_short_time_limit_is_lifted_unless_the_job_sets_one() {
    let database = Database::with("CREATE TABLE t (id INT); INSERT INTO t VALUES (1)");
    let limits =
        json!({"column": ["@@ob_query_timeout", "@@ob_trx_timeout", "@@global.ob_query_timeout"]});
    assert_eq!(read(&database, "t", limits).0, "172800000000|172800000000|10000000");
    let slow = json!({"column": ["SLEEP(id * 60)"], "memstoreCheckIntervalSecond": 1});
    Job::to_text(database.plugin("reader", "t", slow)).run().exits(1).says("Timeout");
}

/// DataX makes a row with a NULL in a BINARY column dirty, and repeats rows of a timestamp key.
#[test]
fn every_type_is_copied_and_upserted() {
    let columns = "(at TIMESTAMP(6) PRIMARY KEY, b BINARY(2), u BIGINT UNSIGNED, t TINYINT(1), bits BIT(9), f FLOAT, d DOUBLE,
        n DECIMAL(65,30), day DATE, dt DATETIME(6), tm TIME(6), y YEAR, s VARCHAR(9), j JSON, e ENUM('a','b'), st SET('a','b'), l LONGBLOB)";
    let database = Database::with(&format!(
        r#"CREATE TABLE s {columns}; CREATE TABLE d {columns};
        INSERT INTO s VALUES ('2024-03-05 20:07:08.000001', x'ff00', 18446744073709551615, -128, 257, 0.1, 0.1,
            12345678901234567890123456789012345.000000000000000000000000000001, '1000-01-01', '9999-12-31 23:59:59.999999',
            '-838:59:58.000001', 2155, '北京😀', '{{"k": [1]}}', 'b', 'a,b', x'005c0a');
        INSERT INTO s (at) VALUES ('2024-03-05 20:07:08.000002');
        INSERT INTO d (at, s) VALUES ('2024-03-05 20:07:08.000002', 'old')"#
    ));
    Job::new(database.plugin("reader", "s", json!({})), database.plugin("writer", "d", json!({})))
        .run()
        .exits(0);
    let [source, target] = ["s", "d"]
        .map(|table| database.sql(&format!("SELECT *, hex(b), bits + 0 FROM {table} ORDER BY at")));
    assert_eq!((target.lines().count(), &target), (2, &source));
}
