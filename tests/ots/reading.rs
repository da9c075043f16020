//! Types, ranges, versions and faults.

use serde_json::{Value, json};

use super::{instance, reader, writer};
use crate::databases::job::Job;

#[test]
fn every_type_is_copied_and_a_row_without_the_listed_attributes_is_not_lost() {
    let instance = instance(
        r"
        for table in 'sd':
            create(table, ('a', 'STRING'), ('b', 'INTEGER'), ('c', 'BINARY'))
        full = [('s', '北京😀'), ('i', -2**63), ('f', 0.1), ('t', True), ('x', bytearray(b'\xff\0'))]
        insert('s', [(['', 2**63 - 1, bytearray(b'\xfe')], full), (['é', 0, bytearray()], [])])",
    );
    let keys = "c binary, a string, b int";
    let target =
        writer(&instance, "d", keys, "s string, i int, f double, t bool, x binary", json!({}));
    Job::new(reader(&instance, "s", "c a b s i f t x", json!({})), target).run().exits(0);
    instance.run("same(rows('d'), rows('s')); same(len(rows('d')), 2)");

    let constants = json!([{"name": "i"}, {"type": "STRING", "value": "k"}, {"type": "BINARY", "value": "b2s="}, {"type": "BOOL", "value": "true"}]);
    let lines = Job::to_text(reader(&instance, "s", "", json!({"column": constants}))).lines();
    assert_eq!(lines, ["-9223372036854775808|k|ok|true", "null|k|ok|true"]);
}

#[test]
fn ranges_run_forwards_and_backwards_and_any_split_gives_each_row_once() {
    let instance = instance(
        "
        create('s', ('a', 'INTEGER'), ('b', 'STRING'))
        insert('s', [([a, b], []) for a in range(100) for b in 'xyz'])",
    );
    let int = |value: i64| json!({"type": "INT", "value": value.to_string()});
    let (text, min, max) = (
        json!({"type": "STRING", "value": "y"}),
        json!({"type": "INF_MIN"}),
        json!({"type": "INF_MAX", "value": ""}),
    );
    let job = |range: Value| Job::to_text(reader(&instance, "s", "a b", json!({"range": range})));
    for (range, right) in [
        (json!({"begin": [int(1), text], "end": [int(2), text]}), "1|y 1|z 2|x"),
        (json!({"begin": [int(2), text], "end": [int(1), text]}), "2|y 2|x 1|z"),
        (json!({"begin": [int(7)], "end": [int(7)]}), "7|x 7|y 7|z"),
        (json!({"begin": [int(99), text]}), "99|y 99|z"),
    ] {
        assert_eq!(job(range).lines().join(" "), right);
    }
    for (range, tasks) in [
        (json!({}), 6),
        (json!({"begin": [max], "end": [min]}), 6),
        (json!({"split": [min, int(70), int(5), int(5), max]}), 4),
        (json!({"begin": [max, max], "end": [min, min], "split": [int(70), int(5)]}), 3),
    ] {
        let job = job(range).channels(3);
        assert_eq!(job.run_with_report().1["totals"]["tasks"], tasks);
        let mut lines = job.written_lines();
        assert_eq!(lines.len(), 300);
        lines.sort();
        lines.dedup();
        assert_eq!(lines.len(), 300);
    }
    job(json!({"begin": [text]})).run().exits(1).reports("ots-range-misfit");
    job(json!({"begin": [int(1), text], "end": [int(1), text]}))
        .run()
        .exits(1)
        .reports("ots-range-empty");

    instance.run("mock.faults = {'GetRange': [None, 'flip', 'mute', None, 'OTSServerBusy'], 'ComputeSplitPointsBySize': ['OTSAuthFailed']}");
    assert_eq!(job(json!({})).channels(2).lines().len(), 300);
    instance.run("assert not any(mock.faults.values())");
}

#[test]
fn versions_are_copied_with_their_timestamps_and_types() {
    let instance = instance(
        r"
        for table in 'sd':
            create(table, ('id', 'INTEGER'), versions=5)
        versions = [('a', 1, 1000), ('a', '1', 2000), ('a', 1.5, 3000), ('b', False, 2000), ('c', bytearray(b'x'), 2**41)]
        insert('s', [([id], versions) for id in range(50)])",
    );
    let multi = json!({"mode": "multiVersion", "newVersion": "true"});
    let target = writer(&instance, "d", "id int", "ignored int", multi.clone());
    Job::new(reader(&instance, "s", "", multi), target).run().exits(0);
    instance.run(
        "same(repr(cells('d')), repr(cells('s'))); assert mock.calls.count('BatchWriteRow') <= 6",
    );

    let some =
        json!({"mode": "multiVersion", "timeRange": {"begin": 1000, "end": 3000}, "maxVersion": 1});
    let lines = Job::to_text(reader(&instance, "s", "a c", some)).lines();
    assert_eq!(lines[..2], ["0|a|2000|1", "1|a|2000|1"]);
}

#[test]
fn meta_mode_lists_tables_or_their_keys() {
    let instance =
        instance("create('s', ('a', 'INTEGER'), ('b', 'BINARY')); create('t', ('c', 'STRING'))");
    let job = |mode, names| Job::to_text(reader(&instance, "s", names, json!({"metaMode": mode})));
    assert_eq!(job("table", "table reservedThroughputRead").lines(), ["s|0", "t|0"]);
    let keys = job("column", "table primaryKey.name primaryKey.type").lines();
    assert_eq!(keys, ["s|a|INTEGER", "s|b|BINARY", "t|c|STRING"]);
    job("table", "tabel").run().exits(1).says("instanceName");
}

#[test]
fn a_wrong_key_and_what_is_not_supported_are_refused() {
    let instance = instance("create('s', ('id', 'INTEGER'))");
    for (keys, code) in [
        (json!({"accessKey": "wr0ng-s3cret"}), "ots-login-refused"),
        (json!({"isTimeseriesTable": "true", "measurementName": "cpu"}), "ots-unsupported"),
    ] {
        let writing = Job::of_text("1|1", writer(&instance, "s", "id int", "n int", keys.clone()));
        for job in [Job::to_text(reader(&instance, "s", "id", keys)), writing] {
            job.run()
                .exits(1)
                .reports(code)
                .never_says("wr0ng-s3cret")
                .never_reports("jobfile-unknown-key");
        }
    }
}

#[test]
fn a_data_source_gives_the_endpoint_the_instance_and_the_key() {
    let instance = instance("create('s', ('id', 'INTEGER')); insert('s', [([1], [])])");
    let [endpoint, name] =
        ["endpoint", "instanceName"].map(|key| instance.keys[key].as_str().unwrap());
    let url = format!("ots:{endpoint}?instanceName={name}");
    assert_eq!(
        instance.read_through_data_source(&url, json!({"table": "s", "column": ["id"]})),
        ["1"]
    );
}
