//! Incremental jobs into Hive, and the tutorial that has one.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::testbed::{Engine, Hadoop, on_both_engines, setting};
use super::tutorial::commands;
use crate::databases::{Database, Kind};
use crate::incremental::fixture::sorted;
use crate::support::Running;

const ENGLISH: &str = include_str!("../../docs/tutorial-replica.md");
const CHINESE: &str = include_str!("../../docs/tutorial-replica.zh-CN.md");

/// Stands in for the first block, which starts the servers.
const SETUP: &str = r#"set -e
shop() { mariadb -h 127.0.0.1 -P "$DAGFERRY_TEST_MARIADB_PORT" -u dagferry "${SHOP##*/}" -e "$1"; }
replica() { "$DAGFERRY_TEST_POSTGRESQL_CLIENT" -h 127.0.0.1 -p "$DAGFERRY_TEST_POSTGRESQL_PORT" -U dagferry "${REPLICA##*/}" -c "$1"; }
"#;

#[test]
fn the_replica_tutorial_runs_through_an_alter_table() {
    assert_eq!(commands(ENGLISH), commands(CHINESE));
    let (hadoop, shop) = (Hadoop::new(), Database::with(Kind::MariaDb, crate::ods::SHOP));
    let (replica, blocks) = (Database::new(Kind::PostgreSql), commands(ENGLISH));
    let [_start, steps @ .., _stop] = &blocks[..] else { panic!("the page has too few blocks") };
    hadoop.sandbox.write("tutorial.sh", SETUP.to_owned() + &steps.concat());

    let binaries = Path::new(env!("CARGO_BIN_EXE_dagferry")).parent().unwrap().display();
    let mut bash = Command::new("bash");
    bash.arg("tutorial.sh").current_dir(hadoop.sandbox.root()).envs([
        ("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap())),
        ("HADOOP_CONF_DIR", setting("HADOOP_CONF_DIR")),
        ("MYSQL_PWD", shop.password()),
        ("PGPASSWORD", replica.password()),
        ("SHOP", shop.url()),
        ("REPLICA", replica.url()),
        ("HIVE", hadoop.hive_url()),
    ]);
    Running::start(&mut bash).wait().exits(0).says("insert\t301\t25.00\tSPRING");

    for select in
        ["SELECT id, name, town, level FROM users", "SELECT id, amount, coupon FROM orders"]
    {
        let select = format!("{select} ORDER BY id");
        assert_eq!(replica.sql(&select), shop.sql(&select));
    }
    let logged = "SELECT `_op`, id, coupon FROM orders_changes WHERE id IN (1, 2, 301)";
    assert_eq!(
        sorted(&hadoop.hive(logged)).join(", ").replace('\t', " "),
        "delete 2 NULL, insert 301 SPRING, read 1 NULL, read 2 NULL, update 1 NULL"
    );
    let users =
        hadoop.hive("SELECT town, level FROM users_changes WHERE id = 7 AND town IS NOT NULL");
    assert_eq!(users, shop.sql("SELECT town, level FROM users WHERE id = 7"));
}

fn a_cursor_job_appends_to_the_partition_of_each_run(engine: Engine) {
    let source = Database::with(Kind::Sqlite, "CREATE TABLE t (id INT PRIMARY KEY)");
    let hadoop = Hadoop::with(engine);
    hadoop.hive("CREATE TABLE t (id int) PARTITIONED BY (dt string) STORED AS ORC");
    for (day, script) in [
        ("a", "INSERT INTO t VALUES (1)"),
        ("a", "ALTER TABLE t ADD v TEXT; INSERT INTO t VALUES (2, 'x')"),
        ("b", "INSERT INTO t VALUES (3, 'y')"),
    ] {
        source.sql(script);
        let reader = source.reader("t", json!({"incremental": {"cursor": "id", "margin": 0}}));
        let writer = json!({"partition": {"dt": day}, "schemaChanges": "evolve"});
        hadoop.sync(reader, hadoop.hive_writer("t", writer)).exits(0);
    }
    let rows = sorted(&hadoop.hive("SELECT id, v, dt FROM t"));
    assert_eq!(rows, ["1\tNULL\ta", "2\tx\ta", "3\ty\tb"]);
}

fn types_are_widened_where_old_files_stay_readable(engine: Engine) {
    let source = Database::with(
        Kind::MariaDb,
        "CREATE TABLE t (id INT PRIMARY KEY, n INT, d DECIMAL(4,1)); INSERT INTO t VALUES (1, 1, 1.5)",
    );
    let hadoop = Hadoop::with(engine);
    hadoop.hive(
        "CREATE TABLE t (id int, n int, d decimal(4,1)) PARTITIONED BY (dt string) STORED AS ORC",
    );
    let run = |day: &str| {
        let reader = source.reader("t", json!({"incremental": {"log": "binlog", "as": "changes"}}));
        let writer = json!({"partition": {"dt": day}, "schemaChanges": "evolve"});
        hadoop.sync(reader, hadoop.hive_writer("t", writer))
    };
    run("a").exits(0);
    source.sql(
        "ALTER TABLE t MODIFY n BIGINT, MODIFY d DECIMAL(9,3); INSERT INTO t VALUES (2, 9000000000, 12345.678)",
    );
    if engine == Engine::Spark {
        run("a").exits(1).reports("hive-cannot-widen").says("CHANGE COLUMN `n` `n` bigint");
        return;
    }
    run("b").exits(0);
    source.sql("INSERT INTO t VALUES (3, -9000000000, 0.001)");
    run("a").exits(0);
    let rows = sorted(&hadoop.hive("SELECT id, n, CAST(d * 1000 AS int), dt FROM t"));
    assert_eq!(rows, ["1\t1\t1500\ta", "2\t9000000000\t12345678\tb", "3\t-9000000000\t1\ta"]);
}

#[test]
fn a_table_that_the_job_creates_keeps_the_comments() {
    let create = "CREATE TABLE t (id INT PRIMARY KEY COMMENT 'it''s') COMMENT 'orders'; INSERT INTO t VALUES (1)";
    let (source, hadoop) = (Database::with(Kind::MariaDb, create), Hadoop::new());
    let reader = source.reader("t", json!({"incremental": {"log": "binlog", "as": "changes"}}));
    hadoop.sync(reader, hadoop.hive_writer("t", json!({"createTable": true}))).exits(0);
    let described = hadoop.hive("DESCRIBE FORMATTED t");
    assert!(described.contains("it's") && described.contains("orders"), "{described}");
}

on_both_engines!(
    a_cursor_job_appends_to_the_partition_of_each_run,
    types_are_widened_where_old_files_stay_readable,
);
