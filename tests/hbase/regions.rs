//! Regions that split or move, and connections that are cut, in the middle of a job.

use rustix::process::Signal;
use serde_json::json;

use super::testbed::{Job, Table, written_columns};
use crate::ods::columns;
use crate::support::eventually;

const ROWS: usize = 3000;
/// Each of these is dirty, so the log tells how far the job has come.
const MARKS: [usize; 3] = [1, 700, 1400];

/// Together they are several times what a reader can have fetched ahead.
fn note(row: usize) -> String {
    format!("{row:04}").repeat(1500)
}

/// Holds the job at each mark, and changes the cluster under it.
fn run_disturbed(job: Job, table: &Table) -> Job {
    let job = job.setting("speed", json!({"channel": 1, "record": 1000}));
    let mut running = job.start();
    let troubles = [("cut", json!(null)), ("split", json!("string:2000")), ("move", json!(null))];
    for (passed, (verb, argument)) in troubles.into_iter().enumerate() {
        eventually("the job to reach a mark", || {
            assert!(!running.has_ended(), "the job has ended");
            (running.output().matches("脏数据:").count() > passed).then_some(())
        });
        running.signal(Signal::STOP);
        table.ask(verb, argument);
        running.signal(Signal::CONT);
    }
    running.wait().exits(0).reports("hbase-connection-failed").reports("hbase-not-ready");
    assert_eq!(job.report()["totals"]["records_written"], ROWS - MARKS.len());
    assert_eq!(table.ask("regions", json!(null)), 2);
    job
}

#[test]
fn a_read_gives_each_row_once() {
    let table = Table::new(&[]);
    let cells = (0..ROWS).map(|row| match MARKS.contains(&row) {
        true => json!([format!("string:{row:04}"), "f:a", r"bytes:\xFF"]),
        false => json!([format!("string:{row:04}"), "f:a", format!("string:{}", note(row))]),
    });
    table.ask("put", cells.collect());
    let job = Job::export(table.reader(json!({"column": columns("f:a string")})));
    let good = (0..ROWS).filter(|row| !MARKS.contains(row));
    assert!(run_disturbed(job, &table).lines().into_iter().eq(good.map(note)));
}

#[test]
fn a_load_loses_no_row() {
    let table = Table::new(&[]);
    let line = |row| format!("{row:04}|{}\n", if MARKS.contains(&row) { r"\N" } else { "x" });
    let mut writer = table.writer(written_columns("rowkey string, f:a string"));
    writer["parameter"]["hbaseConfig"]["zookeeper.session.timeout"] = json!(300_000);
    run_disturbed(
        Job::load(&String::from_iter((0..ROWS).map(line)), "string string", writer),
        &table,
    );
    let keys = table.cells(json!({})).into_iter().map(|[key, ..]| key.parse::<usize>().unwrap());
    assert!(keys.eq((0..ROWS).filter(|row| !MARKS.contains(row))));
}
