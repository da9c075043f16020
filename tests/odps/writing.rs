//! Blocks, commits and partitions.

use serde_json::{Value, json};

use super::{project, reader, writer};
use crate::databases::job::Job;
use crate::ods::with;

const PARTITIONED: &str = "
    sql('create table d (id int, note string) partitioned by (ds string)')
    insert('d', [[0, 'old']], 'ds=1')
    insert('d', [[0, 'old']], 'ds=9')
    old = partitions('d')";

/// Rows of 10 kB, so that a few hundred fill several blocks of 1 MB.
fn wide_rows(count: usize, ending: impl Fn(usize) -> String) -> String {
    (0..count).map(|id| format!("{id}|{}{}\n", "x".repeat(10_000), ending(id))).collect()
}

/// DataX empties the partition before it reads, and commits each task by itself.
#[test]
fn all_tasks_commit_once_and_a_failure_after_some_blocks_changes_nothing() {
    let project = project(PARTITIONED);
    let keys = json!({"partition": "ds=1", "blockSizeInMB": 1});
    let rows = wide_rows(500, |_| String::new());
    project.run("mock.steps.clear()");
    Job::of_text(&format!("{rows}bad|x\n"), writer(&project, "d", keys.clone())).run().exits(1);
    project.run("assert 'block' in mock.steps; same(partitions('d'), old); mock.faults = {'block': ['mute', 'busy']}");

    Job::of_text(&rows, writer(&project, "d", keys)).run().exits(0);
    project.run("mock.steps.clear()");
    let copy = Job::new(
        reader(&project, "d", json!({"partition": "ds=1"})),
        writer(&project, "d", json!({"partition": "ds=new"})),
    );
    assert_eq!(copy.channels(4).run_with_report().1["totals"]["tasks"], 4);
    project.run(
        "
        same([mock.steps.count(step) for step in ('block', 'commit')], [1, 1])
        loaded = [[id, 'x' * 10_000] for id in range(500)]
        same(partitions('d'), {'ds=1': loaded, 'ds=9': [[0, 'old']], 'ds=new': loaded})",
    );
}

#[test]
fn a_commit_is_made_once_or_reported_as_unknown() {
    let project = project("sql('create table d (id int)')");
    for (faults, target, rows) in [
        ("{'commit': ['mute']}", "committed", 1),
        ("{'commit': ['busy']}", "committed", 2),
        ("{'commit': ['mute'], 'status': [None, 'busy']}", "committed", 3),
        ("{'commit': ['refuse']}", "untouched", 3),
        ("{'block': ['forget']}", "untouched", 3),
        ("{'commit': ['mute'], 'status': [None] + ['busy'] * 9}", "unknown", 4),
    ] {
        project.run(&format!("mock.faults = {faults}"));
        let (_, report) = Job::of_text("1\n", writer(&project, "d", json!({"truncate": false})))
            .run_with_report();
        assert_eq!(report["target"], target, "{faults}: {report}");
        project.run(&format!("mock.faults = {{}}; same(len(rows('d')), {rows})"));
    }
    let emptying = Job::of_text("", writer(&project, "d", json!({})));
    let gated = Job::of_text("", writer(&project, "d", json!({})))
        .setting("expect", json!({"notEmptied": true}));
    gated.run().exits(1);
    project.run("same(len(rows('d')), 4)");
    emptying.run().exits(0);
    project.run("same(rows('d'), [])");
}

#[test]
fn a_task_that_is_retried_doubles_no_rows() {
    let project = project(
        "
        sql('create table s (id int)', 'create table d (id int)')
        insert('s', [[id] for id in range(40_000)])
        mock.faults = {'data': ['cut']}",
    );
    let job = Job::new(
        reader(&project, "s", json!({"maxRetryTime": 0})),
        writer(&project, "d", json!({})),
    );
    job.run().exits(0).reports("sync-retrying");
    project.run("same(rows('d'), [[id] for id in range(40_000)])");
}

/// DataX forgets the rows that it flushes early, and ignores `tunnelServer` in this mode.
#[test]
fn dynamic_partitions_get_all_their_rows_through_the_named_tunnel() {
    let project = project(PARTITIONED);
    let tunnel = project.keys["odpsServer"].as_str().unwrap().replace("/api", "");
    let keys = json!({"column": ["id", "note", "DS"], "tunnelServer": tunnel, "blockSizeInMB": 1});
    let rows = wide_rows(600, |id| format!("|{}", id % 2 + 1)) + "7|x|\\N\n7|x|a/b\n7|x|1')\n";
    project.run("mock.names_tunnel = False; mock.steps.clear()");
    let (finished, report) =
        Job::of_text(&rows, writer(&project, "d", keys)).tolerant().run_with_report();
    finished.exits(0).reports("odps-null-partition").reports("odps-bad-partition-value");
    assert_eq!(report["guarantee"], "idempotent");
    project.run(
        "
        assert mock.steps.count('block') >= 4 and mock.steps.count('commit') == 2
        mock.names_tunnel = True
        even, odd = ([[id, 'x' * 10_000] for id in range(first, 600, 2)] for first in (0, 1))
        same(partitions('d'), {'ds=1': even, 'ds=2': odd, 'ds=9': [[0, 'old']]})",
    );
}

#[test]
fn what_cannot_be_undone_needs_the_job_s_consent() {
    let project = project(PARTITIONED);
    let run = |text: &str, keys: &Value, more: Value| {
        Job::of_text(text, writer(&project, "d", with(keys.clone(), more))).run_with_report()
    };
    let mapping =
        json!([{"name": "ds", "srcDateFormat": "dd.MM.yyyy HH:mm", "dateFormat": "yyyyMMdd"}]);
    let appending =
        json!({"column": ["ds", "id"], "truncate": false, "partitionColumnMapping": mapping});
    let dropping =
        json!({"partition": "ds=1", "preSql": ["alter table d drop if exists partition (ds='9')"]});
    run("05.03.2024 23:59|1", &appending, json!({})).0.exits(1).reports("odps-appends-in-steps");
    run("1|x", &dropping, json!({})).0.exits(1).reports("odps-cannot-undo");
    run("bad|x", &json!({"partition": "ds=5"}), json!({})).0.exits(1);
    project.run("same(partitions('d'), old)");

    let consent = json!({"commit": "batch"});
    assert_eq!(
        run("05.03.2024 23:59|1", &appending, consent.clone()).1["guarantee"],
        "at_least_once"
    );
    assert_eq!(run("1|x", &dropping, consent).1["guarantee"], "idempotent");
    let custom = json!({
        "supportDynamicPartition": true, "partitionFormatType": "custom",
        "customPartitionColumns": [{"name": "ds", "valueMode": "7", "category": "constant"}],
        "preSql": ["create table if not exists log (id int)"], "postSql": ["select 1"],
    });
    assert_eq!(run("2|y", &custom, json!({})).1["guarantee"], "atomic");
    project.run(
        "
        same(partitions('d'), {'ds=1': [[1, 'x']], 'ds=20240305': [[1, None]], 'ds=7': [[2, 'y']]})
        assert 'log' in mock.tables and mock.statements[-1] == 'select 1'",
    );
}
