//! Inserts, updates, key changes and deletes, with syncs that are killed or never stop.

use std::thread;

use fastrand::Rng;
use rustix::process::Signal;
use serde_json::json;

use super::Replica;
use crate::databases::Kind;
use crate::incremental::fixture::{Transaction, harass, pause};
use crate::support::eventually;

const SEED: u64 = 20_270_102;
const WRITERS: u32 = 2;
const ROWS_EACH: u32 = 60;

/// `doc` is stored out of line, so updates of `v` do not log it.
const TABLE: &str = "CREATE TABLE t (id INT PRIMARY KEY, v INT, doc TEXT NOT NULL);
    ALTER TABLE t ALTER doc SET STORAGE EXTERNAL;";
const COLUMNS: &str = "id, v, md5(doc)";

fn insert(first: u32, last: u32) -> String {
    format!(
        "INSERT INTO t SELECT n, 0, repeat(md5(random()::text), 100) \
         FROM generate_series({first}, {last}) n;"
    )
}

/// Each writer has ids of its own, so none waits for another.
fn script(writer: u32, rng: &mut Rng) -> String {
    let (id, mut script, mut count) = (|row| row * WRITERS + writer, String::new(), ROWS_EACH);
    for _ in 0..30 {
        script += "BEGIN;";
        for _ in 0..rng.u32(1..25) {
            let (old, new) = (id(rng.u32(..count)), id(count));
            count += 1;
            script += &match rng.u8(..7) {
                0 => format!("DELETE FROM t WHERE id = {old};"),
                1 => format!("UPDATE t SET id = {new} WHERE id = {old};"),
                2 => format!("DELETE FROM t WHERE id = {old}; {}", insert(old, old)),
                3 => format!("SAVEPOINT s; {} ROLLBACK TO s;", insert(new, new)),
                4 => insert(new, new),
                5 => format!("UPDATE t SET doc = doc || 'x' WHERE id = {old};"),
                _ => format!("UPDATE t SET v = v + 1 WHERE id = {old};"),
            };
        }
        let end = if rng.u8(..5) == 0 { "ROLLBACK" } else { "COMMIT" };
        script += &format!("{} {end};\n", pause(Kind::PostgreSql, rng.f64() * 0.4));
    }
    script
}

#[test]
fn no_change_is_missed() {
    let (replica, mut rng) = (Replica::new(TABLE, TABLE), Rng::with_seed(SEED));
    let source = &replica.source;
    source.sql(&insert(0, ROWS_EACH * WRITERS - 1));
    let scripts: Vec<_> = (0..WRITERS).map(|writer| script(writer, &mut rng)).collect();
    thread::scope(|scope| {
        let writers: Vec<_> = scripts.iter().map(|it| scope.spawn(|| source.sql(it))).collect();
        harass(&replica.job, rng, || writers.iter().all(|writer| writer.is_finished()));
    });
    replica.follows("", COLUMNS);

    // However late the first load came, these are read from the log.
    let changes = "UPDATE t SET v = v + 1; DELETE FROM t WHERE id < 30;
        UPDATE t SET id = -id WHERE id < 90; UPDATE t SET id = id - 1000 WHERE id < -60";
    assert!(replica.follows(changes, COLUMNS) > 0);
    replica.follows(
        &format!("BEGIN; {} TRUNCATE t; {} COMMIT", insert(7000, 7001), insert(1, 3)),
        COLUMNS,
    );
    assert_eq!(
        replica.follows("ALTER TABLE t REPLICA IDENTITY FULL; UPDATE t SET v = 5", COLUMNS),
        3
    );
    assert_eq!(replica.job.sync(), 0);
}

#[test]
fn a_first_load_waits_for_a_writer_that_began_before_it() {
    let replica = Replica::new(&format!("{TABLE} {}", insert(1, 3)), TABLE);
    let transaction = Transaction::begin(&replica.source, "DELETE FROM t WHERE id = 2;");
    let run = replica.job.start();
    let is_published = || replica.source.sql("SELECT count(*) FROM pg_publication_rel") == "1";
    eventually("the publication", || is_published().then_some(()));
    transaction.commit();
    run.wait().exits(0);
    assert_eq!(replica.target.sql("SELECT id FROM t ORDER BY 1"), "1\n3");
}

#[test]
fn the_slot_moves_only_with_the_target_and_goes_with_a_reset() {
    let replica =
        Replica::new(TABLE, &format!("{TABLE} ALTER TABLE t ADD CONSTRAINT small CHECK (v < 9)"));
    let Replica { source, target, job } = &replica;
    job.sync();
    let before = source.sql(&format!("{} SELECT pg_current_wal_insert_lsn()", insert(1, 2)));
    source.sql("UPDATE t SET v = 9");
    let has_passed = || replica.slots(&format!("confirmed_flush_lsn > '{before}'::pg_lsn + 100"));
    job.run().exits(1).reports("sync-dirty-row");
    assert_eq!(has_passed(), "f");
    target.sql("ALTER TABLE t DROP CONSTRAINT small");
    replica.follows("", COLUMNS);
    assert_eq!(has_passed(), "t");

    let shown = job.checkpoint("show", &["--json"]).exits(0).json();
    assert!(shown["positions"][0]["retained_bytes"].as_u64().unwrap() > 0);
    job.checkpoint("set", &[&before]).exits(1).reports("wal-slot-ahead");
    job.checkpoint("set", &["binlog.01:4"]).exits(2).reports("wal-bad-position");
    job.checkpoint("reset", &[]).exits(0);
    assert_eq!(replica.slots("count(*)"), "0");
    assert_eq!(source.sql("SELECT count(*) FROM pg_publication"), "0");
}

#[test]
fn a_follower_over_tls_outlasts_its_connection_and_a_new_list_of_tables() {
    let second =
        "CREATE TABLE u (id INT PRIMARY KEY, v INT, doc TEXT); INSERT INTO u VALUES (50, 0, '')";
    let replica = Replica::new(&format!("{TABLE} {second}"), TABLE);
    let Replica { source, target, job } = &replica;
    let url = format!("{}?sslmode=require", source.url());
    job.set("reader", "connection", json!([{"jdbcUrl": [url], "table": ["t"]}]));
    let mut follower = job.0.spawn(&["sync", "job.json", "--follow"]);
    let mut expect = |script: &str, wanted: &str| {
        source.sql(script);
        eventually(wanted, || {
            assert!(!follower.has_ended(), "{}", follower.output());
            (target.sql("SELECT id FROM t ORDER BY 1") == wanted).then_some(())
        });
    };
    expect(&insert(1, 2), "1\n2");
    expect("UPDATE t SET id = 3 WHERE id = 1", "2\n3");
    replica.slots("pg_terminate_backend(active_pid)");
    expect("DELETE FROM t WHERE id = 2", "3");
    follower.signal(Signal::TERM);
    follower.wait().exits(143);

    job.set("reader", "connection", json!([{"jdbcUrl": [url], "table": ["t", "u"]}]));
    job.sync();
    source.sql("DELETE FROM t; UPDATE u SET v = 1");
    job.sync();
    assert_eq!(target.sql("SELECT id, v FROM t"), "50\t1");
    assert_eq!(replica.slots("count(*)"), "1");
}

#[test]
fn new_keys_are_copied_in_bulk_even_beside_another_writer() {
    let replica = Replica::new(TABLE, TABLE);
    let Replica { source, target, job } = &replica;
    job.set("reader", "incremental", json!({"log": "wal"}));
    job.sync();
    let rows = |first: u32| {
        format!(
            "BEGIN; INSERT INTO t SELECT n, 0, '' FROM generate_series({first}, {first} + 599) n;
             UPDATE t SET v = v + 1 WHERE id % 7 = 0; COMMIT"
        )
    };
    replica.follows(&rows(1), COLUMNS);

    let _follower = job.0.spawn(&["sync", "job.json", "--follow"]);
    let query = format!("SELECT {COLUMNS} FROM t ORDER BY id");
    let follows = |script: &str| {
        source.sql(script);
        eventually(script, || (target.sql(&query) == source.sql(&query)).then_some(()));
    };
    follows(&rows(1000));
    // The job has asked for the greatest key before this one is there.
    target.sql("INSERT INTO t VALUES (2100, 9, 'other')");
    follows(&rows(2000));
}

#[test]
fn a_long_stretch_of_log_is_read_by_one_query() {
    let replica = Replica::new(&format!("{TABLE} {}", insert(1, 40)), TABLE);
    let Replica { source, job, .. } = &replica;
    job.sync();
    let changes = "UPDATE t SET v = v + 1; DELETE FROM t WHERE id = (SELECT min(id) FROM t);
        SELECT pg_logical_emit_message(false, 'other', repeat('x', 17 << 20));
        BEGIN; UPDATE t SET id = id + 100, doc = '北京' WHERE id % 2 = 0; COMMIT;";
    let before = source.sql(&format!("{changes} SELECT pg_current_wal_insert_lsn()"));
    // It begins before the end of the query, and is committed after it.
    let open = Transaction::begin(source, &insert(500, 500));
    job.run().exits(0).reports("wal-reading-in-bulk").never_reports("wal-bulk-read-failed");
    let before = before.lines().last().unwrap();
    assert_eq!(replica.slots(&format!("confirmed_flush_lsn >= '{before}'")), "t");
    open.commit();
    assert_eq!(replica.follows("", COLUMNS), 1);

    source.sql(&format!("{changes} UPDATE t SET doc = repeat(doc, 150)"));
    source.sql(&format!("ALTER DATABASE {} SET temp_file_limit = 0", source.name));
    job.run().exits(0).reports("wal-bulk-read-failed");
    assert_eq!(replica.follows("", COLUMNS), 0);
}
