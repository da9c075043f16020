//! The ranges of a split table are read as they were at one moment.

use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use serde_json::{Value, json};

use super::pause_before;
use crate::databases::job::{Job, at_url, numbered};
use crate::databases::{Database, Kind, for_each};
use crate::support::{Reports, eventually};

const ONE_CONNECTION: &str = "sqlreader-one-connection";
const TOTAL: i64 = 2_000_000;
/// Keeps the total, and moves money from the first ranges to the last.
const TRANSFER: &str = "update s set amount = amount + case when id <= 1000 then -1 else 1 end;";

fn accounts(kind: Kind) -> Database {
    let script = "alter table s add column amount int; update s set amount = 1000;";
    Database::with(kind, &format!("{} {script}", numbered(kind, "s", 2000)))
}

fn reading(database: &Database, url: &str, mut more: Value) -> Job {
    more["column"] = json!(["amount"]);
    more["splitPk"] = json!("id");
    Job::to_text(at_url(database.reader("s", more), url)).channels(3)
}

fn total(job: &Job) -> i64 {
    job.written_lines().iter().map(|line| line.parse::<i64>().unwrap()).sum()
}

/// Holds the job up before it sends `text`, while a transfer commits. Gives its log.
fn read_during_transfer(database: &Database, text: &'static str, more: Value) -> String {
    let relay = pause_before(text, database);
    let job = reading(database, &relay.url, more);
    let running = job.run_until(|| relay.is_sprung());
    database.sql(TRANSFER);
    relay.resume();
    let log = running.wait().exits(0).output();
    assert_eq!(total(&job), TOTAL, "{log}");
    log
}

for_each!(a_sum_stays_while_transfers_run);
fn a_sum_stays_while_transfers_run(kind: Kind) {
    let (database, is_done) = (accounts(kind), AtomicBool::new(false));
    if kind == Kind::Sqlite {
        database.sql("pragma journal_mode = wal;");
    }
    let mut client = database.client().stdin(Stdio::piped()).spawn().unwrap();
    let totals = thread::scope(|scope| {
        let (mut input, is_done) = (client.stdin.take().unwrap(), &is_done);
        scope.spawn(move || {
            let transfer = "update s set amount = amount + 1001 - id where id in (2, 2000);";
            while !is_done.load(SeqCst) && writeln!(input, "{transfer}").is_ok() {}
        });
        let job = reading(&database, &database.url(), json!({}));
        let totals = [(); 3].map(|()| (job.run().code == Some(0)).then(|| total(&job)));
        is_done.store(true, SeqCst);
        client.kill().unwrap();
        totals
    });
    client.wait().unwrap();
    assert_eq!(totals, [Some(TOTAL); 3]);
    assert_ne!(database.sql("select amount from s where id = 2;"), "1000");
}

for_each!(mysql_connections_share_a_snapshot, mysql);
fn mysql_connections_share_a_snapshot(kind: Kind) {
    let database = accounts(kind);
    // On a machine that is too busy, the lock runs out and the job uses one connection.
    eventually("a shared snapshot", || {
        let log = read_during_transfer(&database, "id >= 1065 AND", json!({}));
        (!log.reports(ONE_CONNECTION)).then_some(())
    });
}

for_each!(a_user_who_may_only_select_reads_on_one_connection, mysql);
fn a_user_who_may_only_select_reads_on_one_connection(kind: Kind) {
    let database = accounts(kind);
    let name = &database.name;
    database.sql(&format!(
        "create user {name} identified by 'reader'; grant select on {name}.* to {name};"
    ));
    let login = json!({"username": name, "password": "reader"});
    let log = read_during_transfer(&database, "id >= 1065 AND", login);
    database.sql(&format!("drop user {name};"));
    assert!(log.reports(ONE_CONNECTION) && log.reports("mysql-grant-lock-tables"), "{log}");
}

for_each!(a_job_that_hangs_with_the_lock_does_not_hold_writers_up, mysql);
fn a_job_that_hangs_with_the_lock_does_not_hold_writers_up(kind: Kind) {
    let log = read_during_transfer(&accounts(kind), "CONSISTENT SNAPSHOT", json!({}));
    assert!(log.reports(ONE_CONNECTION), "{log}");
}

#[test]
fn a_table_without_transactions_is_read_whole_unless_the_job_wants_no_snapshot() {
    let database = accounts(Kind::MariaDb);
    database.sql("alter table s engine = MyISAM;");
    let run = |more| reading(&database, &database.url(), more).run().exits(0);
    run(json!({})).reports("sync-running-tasks $tasks=1");
    run(json!({"snapshot": false})).reports("sync-running-tasks $tasks=16");
}

#[test]
fn a_postgresql_table_that_is_truncated_or_replaced_after_the_snapshot_is_not_taken_for_empty() {
    let (kind, swap) = (Kind::PostgreSql, "drop table b; alter table c rename to b;");
    let (create, fill) = ("create table c (like a);", "insert into c select * from a;");
    for (before, after) in [
        ("", "truncate b; insert into b select * from a;"),
        ("", &format!("{create} {fill} {swap}")),
        (create, &format!("{fill} {swap}")),
    ] {
        let script = numbered(kind, "a", 3) + &numbered(kind, "b", 3) + before;
        let database = Database::with(kind, &script);
        let relay = pause_before("FROM b", &database);
        let reader = database.reader("a,b", json!({"column": ["id"]}));
        let job = Job::to_text(at_url(reader, &relay.url));
        let running = job.run_until(|| relay.is_sprung());
        database.sql(&format!("begin; {after} commit;"));
        relay.resume();
        running.wait().exits(1).reports("postgres-snapshot-truncated $table=b");
    }
}

#[test]
fn a_postgresql_table_that_is_reloaded_as_its_read_begins_is_not_taken_for_empty() {
    let database = Database::with(Kind::PostgreSql, &numbered(Kind::PostgreSql, "a", 3));
    let relay = pause_before("TO STDOUT", &database);
    let job = Job::to_text(at_url(database.reader("a", json!({"column": ["id"]})), &relay.url));
    let running = job.run_until(|| relay.is_sprung());
    let mut client = database.client().stdin(Stdio::piped()).spawn().unwrap();
    let mut input = client.stdin.take().unwrap();
    writeln!(input, "begin; truncate a; insert into a values (1), (2), (3);").unwrap();
    let locks = |condition: &str| {
        let sql = format!(
            "select count(*) from pg_locks where relation = 'a'::regclass and {condition};"
        );
        database.sql(&sql) != "0"
    };
    eventually("the reload", || locks("mode = 'AccessExclusiveLock'").then_some(()));
    relay.resume();
    // Either waits for the other, or the read is over.
    let has_read = || running.output().contains("Wrote ");
    eventually("the read", || {
        (locks("mode = 'AccessShareLock' and not granted") || has_read()).then_some(())
    });
    writeln!(input, "commit;").unwrap();
    drop(input);
    client.wait().unwrap();
    running.wait().exits(0);
    assert_eq!(job.written_lines(), ["1", "2", "3"]);
}
