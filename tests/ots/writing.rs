//! The write modes, and what the status of each row leads to.

use serde_json::{Value, json};

use super::{instance, writer};
use crate::databases::job::Job;
use crate::odps::judge::Judge;

fn load(instance: &Judge, text: &str, more: Value) -> Job {
    Job::of_text(text, writer(instance, "d", "id string", "n int", more))
}

/// DataX drops a PutRow whose attributes are all NULL, and cannot take a real timestamp.
#[test]
fn put_replaces_update_merges_and_delete_removes() {
    let instance = instance(
        "
        create('d', ('id', 'STRING'))
        insert('d', [([id], [('n', 0, 1), ('kept', 0, 1)]) for id in 'abcde'])",
    );
    for (mode, text) in
        [("PutRow", "a|1\nb|\\N\nf|\\N"), ("UpdateRow", "c|1\nd|\\N"), ("DeleteRow", "e|1\nz|1")]
    {
        let keys = json!({"writeMode": mode, "newVersion": true, "defaultTimestampInMillisecond": 1_709_640_428_123_i64});
        load(&instance, text, keys).run().exits(0);
    }
    instance.run(
        "
        new, kept = ('n', 1, 1709640428123), ('kept', 0, 1)
        same(cells('d'), [(['a'], [new]), (['b'], []), (['c'], [kept, new]), (['d'], [kept]), (['f'], [])])",
    );
}

/// In DataX, concurrent batches overtake each other.
#[test]
fn the_last_write_of_a_key_wins_even_if_an_earlier_one_is_retried() {
    let instance = instance(
        "
        create('d', ('id', 'STRING'))
        mock.faults = {b'k0': ['OTSRowOperationConflict'] * 2, b'k5': [None, 'OTSTimeout'], 'BatchWriteRow': [None, 'mute']}",
    );
    let text: String = (0..300).map(|n| format!("k{}|{n}\n", n % 100)).collect();
    load(&instance, &text, json!({"batchWriteCount": 7, "maxRetryTime": 5})).run().exits(0);
    instance.run("same(rows('d'), sorted(([f'k{n - 200}'], {'n': n}) for n in range(200, 300))); assert not any(mock.faults.values())");
}

/// DataX turns an outage or a refusal into dirty rows.
#[test]
fn only_a_row_s_own_fault_makes_it_dirty() {
    let instance = instance("create('d', ('id', 'STRING'))");
    for (faults, code) in [
        ("{'BatchWriteRow': ['OTSServerUnavailable'] * 99}", "ots-server-fault"),
        ("{'BatchWriteRow': ['OTSAuthFailed']}", "ots-login-refused"),
        ("{b'a': ['OTSNotEnoughCapacityUnit'] * 99}", "ots-busy"),
    ] {
        instance.run(&format!("mock.faults = {faults}"));
        let (finished, report) =
            load(&instance, "a|1", json!({"maxRetryTime": 0})).tolerant().run_with_report();
        finished.exits(1).reports(code);
        assert_eq!(report["totals"]["records_dirty"], 0);
    }
    instance.run("mock.faults = {b'b': ['OTSOutOfRowSizeLimit']}");
    let text = format!("a|1\nb|2\n{}|3\n\\N|4\ne|x\nf|6\n", "c".repeat(1025));
    let (finished, report) =
        load(&instance, &text, json!({"concurrencyWrite": 1})).tolerant().run_with_report();
    finished.exits(0).reports("ots-invalid").reports("ots-null");
    assert_eq!(report["totals"]["records_dirty"], 4);
    instance.run("same(rows('d'), [(['a'], {'n': 1}), (['f'], {'n': 6})])");
}

#[test]
fn cells_lose_their_prefix_and_null_deletes_one_version() {
    let instance = instance(
        "
        create('d', ('id', 'STRING'), versions=5)
        insert('d', [(['a'], [('n', 'one', 1), ('n', 'two', 2)])])",
    );
    let keys =
        json!({"mode": "multiVersion", "primaryKey": ["id"], "columnNamePrefixFilter": "cf:"});
    let text = "a|cf:n|1|\\N\na|cf:n|-1|refused\na|other:n|3|x\na|cf:m|3|three\n";
    let (finished, report) = Job::of_text(text, writer(&instance, "d", "id string", "n int", keys))
        .tolerant()
        .run_with_report();
    finished.exits(0).reports("ots-lacks-prefix");
    assert_eq!(report["totals"]["records_dirty"], 2);
    instance.run("same(cells('d'), [(['a'], [('m', 'three', 3), ('n', 'two', 2)])])");
}

#[test]
fn generated_keys_need_consent_and_are_never_sent_twice() {
    let instance = instance(
        "create('d', ('id', 'STRING'), ('serial', 'INTEGER', AUTO_INCREMENT), allow_update=False)",
    );
    load(&instance, "a|1", json!({})).run().exits(1).reports("ots-key-misfit");
    load(&instance, "a|1", json!({"writeMode": "UpdateRow"}))
        .run()
        .exits(1)
        .reports("ots-updates-forbidden");
    load(&instance, "a|1", json!({"enableAutoIncrement": true}))
        .run()
        .exits(1)
        .reports("ots-generated-keys");

    let job = load(&instance, "a|1\na|2", json!({"enableAutoIncrement": true, "commit": "batch"}));
    instance.run("mock.faults = {'BatchWriteRow': ['OTSServerBusy', None, 'mute']}");
    assert_eq!(job.run_with_report().1["guarantee"], "at_least_once");
    job.run().exits(1);
    instance.run("same([row['n'] for _, row in rows('d')], [1, 2, 1, 2])");
}
