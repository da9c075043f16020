//! What the log cannot show stops the job, every time, until somebody deals with it.

use serde_json::json;

use super::{LOGGING, by_log};
use crate::databases::{Database, Kind};
use crate::incremental::fixture::{Job, insert, rows, table, with_table};
use crate::incremental::own_server::OwnServer;
use crate::support::eventually;

fn followed(kind: Kind) -> (Database, Database, Job) {
    let (source, target) = (with_table(kind), with_table(Kind::Sqlite));
    source.sql(&insert("t", 1..4, "NULL"));
    let job = Job::between(&source, &target, by_log(10));
    job.sync();
    (source, target, job)
}

#[test]
fn a_change_without_whole_rows_stops_the_job() {
    for kind in LOGGING {
        for (script, cause) in [
            (
                "SET binlog_format = STATEMENT; UPDATE t SET v = 1",
                "base-text $text=UPDATE t SET v = 1",
            ),
            ("SET binlog_row_image = MINIMAL; UPDATE t SET v = 1", "binlog-partial-row"),
            (
                "XA START 'ID'; DELETE FROM t; XA END 'ID'; XA PREPARE 'ID'; XA ROLLBACK 'ID'",
                "binlog-xa-prepared",
            ),
        ] {
            let (source, target, job) = followed(kind);
            let before = rows(&target);
            source.sql(&script.replace("'ID'", &format!("'{}'", source.name)));
            for _ in 0..2 {
                job.run().exits(1).reports(cause).says("checkpoint reset");
            }
            assert_eq!(rows(&target), before);
        }
    }
}

#[test]
fn the_job_goes_on_after_a_gap_once_it_is_told_to() {
    for kind in LOGGING {
        let (source, target, job) = followed(kind);
        source.sql(
            "ALTER TABLE t ADD INDEX by_v (v); CREATE TABLE u LIKE t; DROP TABLE u;
             DELETE FROM t WHERE id = 1; SET binlog_format = STATEMENT; DELETE FROM t WHERE id > 0;
             SET binlog_format = ROW; INSERT INTO t VALUES (9, 9, NULL)",
        );
        let stopped = job.run().exits(1).says("DELETE FROM t WHERE id > 0").output();
        assert_eq!(target.sql("SELECT id FROM t ORDER BY 1"), "2\n3");

        let position = stopped.split("checkpoint set JOB ").nth(1).unwrap().split(' ').next();
        target.sql("DELETE FROM t");
        job.checkpoint("set", &["nowhere:4"])
            .exits(2)
            .reports("binlog-bad-position $text=nowhere:4");
        job.checkpoint("set", &[position.unwrap(), "--table", "t"])
            .exits(0)
            .reports("sync-lag-bytes");
        job.sync();
        assert_eq!(rows(&target), "9\t9\tNULL");
    }
}

#[test]
fn a_job_that_the_log_cannot_serve_is_refused() {
    let (source, target) = (with_table(Kind::MariaDb), with_table(Kind::PostgreSql));
    for (key, value, cause) in [
        (
            "connection",
            json!([{"jdbcUrl": [source.url()], "querySql": ["SELECT 1"]}]),
            "changes-has-query",
        ),
        ("column", json!(["id", "v + 1", "at"]), "changes-not-a-column $column=v + 1"),
        ("incremental", json!({"log": "wal"}), "jobfile-not-a-choice $choices=…binlog"),
    ] {
        let job = Job::between(&source, &target, by_log(10));
        job.set("reader", key, value);
        job.run().exits(1).reports(cause);
    }
    Job::between(&with_table(Kind::Sqlite), &source, by_log(10))
        .run()
        .exits(1)
        .reports("changes-no-source $database=SQLite");
    Job::to_files(&source, by_log(10)).run().exits(1).reports("changes-target-is-files");
    let by_cursor = Job::between(&source, &target, json!({"cursor": "at"}));
    by_cursor.0.run(&["sync", "job.json", "--follow"]).exits(1).reports("syncjob-no-log");

    source.sql(
        "CREATE TABLE u (id BIGINT PRIMARY KEY);
         ALTER TABLE t ADD FOREIGN KEY (v) REFERENCES u (id) ON DELETE CASCADE",
    );
    Job::between(&source, &target, by_log(10)).run().exits(1).reports("binlog-cascade.remedy");
    Job::between(&source, &target, json!({"log": "binlog", "allowCascades": true})).sync();
}

#[test]
fn check_refuses_what_the_run_would() {
    let (source, target) = (Database::new(Kind::MariaDb), with_table(Kind::Sqlite));
    let job = Job::between(&source, &target, by_log(10));
    job.set("reader", "column", json!(["v + 1"]));
    job.0.write("flow/job.json", job.0.read("job.json"));
    job.0.write("flow/load.job", "type=datax\ndatax.job=job.json");
    let checked = job.0.run(&["check", "flow"]).reports("changes-not-a-column $column=v + 1");
    assert_ne!(checked.code, Some(0));
}

#[test]
fn the_documented_grants_are_enough_and_are_named() {
    for kind in LOGGING {
        let (source, target) = (with_table(kind), with_table(Kind::Sqlite));
        let (user, password) = (&source.name, source.password());
        source.sql(&format!(
            "CREATE USER {user} IDENTIFIED BY '{password}'; GRANT SELECT ON t TO {user}"
        ));
        let job = Job::between(&source, &target, by_log(10));
        job.set("reader", "username", json!(user));
        job.run().exits(1).says("REPLICATION CLIENT");

        let more = if kind == Kind::MySql { ", PROCESS" } else { "" };
        source.sql(&format!("GRANT REPLICATION SLAVE, REPLICATION CLIENT{more} ON *.* TO {user}"));
        job.sync();
        source.sql(&insert("t", [1], "NULL"));
        assert_eq!(job.sync(), 1);
        source.sql(&format!("DROP USER {user}"));
    }
}

#[test]
fn a_reset_log_or_a_replica_that_does_not_log_stops_the_job() {
    let (server, target) = (OwnServer::start(), with_table(Kind::Sqlite));
    let create = table(Kind::MariaDb, "t");
    server.sql(&format!(
        "CREATE DATABASE shop; USE shop; {create} RESET MASTER; {}",
        insert("t", [1], "NULL")
    ));
    let reader = server.reader("t", json!({"incremental": by_log(10)}));
    let job = Job::new(reader, target.writer("t", json!({})));
    job.sync();

    // The new log has an event that ends at the old position. Files are dated to the second.
    let [second, third] = [2, 3].map(|id| insert("t", [id], "NULL"));
    let idle = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE COMMAND = 'Binlog Dump'";
    eventually("the job's sessions to end", || (server.sql(idle) == "0").then_some(()));
    server.sql(&format!("USE shop; DO SLEEP(1); RESET MASTER; {second} {third}"));
    job.run().exits(1).reports("binlog-reset").says("checkpoint reset");
    job.checkpoint("reset", &[]).exits(0);
    assert_eq!(job.sync(), 3);

    // Only the thread that applies changes is started, so nothing is connected to.
    let port = server.setting("PORT");
    server.sql(&format!(
        "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {port}; START SLAVE SQL_THREAD"
    ));
    job.run().exits(1).reports("binlog-replica-not-logging.remedy");
}

#[test]
fn a_wrong_setting_or_a_purged_log_stops_the_job() {
    let (server, target) = (OwnServer::start(), with_table(Kind::Sqlite));
    let (create, fill) = (table(Kind::MariaDb, "t"), insert("t", 1..4, "NULL"));
    server.sql(&format!("CREATE DATABASE shop; USE shop; {create} {fill}"));
    let reader = server.reader("t", json!({"incremental": by_log(10)}));
    let job = Job::new(reader, target.writer("t", json!({})));
    job.sync();

    for (name, wrong, right, cause) in [
        ("binlog_format", "MIXED", "ROW", "binlog-wrong-setting $name=binlog_format $value=MIXED"),
        (
            "binlog_row_image",
            "MINIMAL",
            "FULL",
            "binlog-wrong-setting $name=binlog_row_image $value=MINIMAL",
        ),
    ] {
        server.sql(&format!("SET GLOBAL {name} = {wrong}"));
        job.run().exits(1).reports(cause);
        server.sql(&format!("SET GLOBAL {name} = {right}"));
    }
    job.sync();

    server.sql("DELETE FROM shop.t WHERE id = 1; FLUSH BINARY LOGS");
    let status = server.sql("SHOW MASTER STATUS");
    let purge =
        format!("PURGE BINARY LOGS TO '{}'; SHOW BINARY LOGS", status.split('\t').next().unwrap());
    eventually("the log to be purged", || (server.sql(&purge).lines().count() == 1).then_some(()));
    job.run().exits(1).reports("binlog-position-purged").says("checkpoint reset");

    job.checkpoint("reset", &[]).exits(0);
    job.sync();
    job.0
        .run(&["verify", "job.json", "--delete"])
        .exits(0)
        .reports("sync-compared-and-repaired $deleted=1");
    assert_eq!(target.sql("SELECT id FROM t ORDER BY 1"), "2\n3");
}
