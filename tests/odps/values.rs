//! Every type, in both directions, and the values that DataX changes.

use serde_json::json;

use super::{project, reader, writer};
use crate::databases::job::Job;

const EVERY_TYPE: &str = r#"
    columns = '''b boolean, i1 tinyint, i2 smallint, i4 int, i8 bigint, f float, d double, n decimal(38,18), old decimal,
        s string, v varchar(3), c char(2), j json, bin binary, day date, dt datetime, ts timestamp, ntz timestamp_ntz,
        a array<decimal(30,2)>, m map<bigint,array<double>>, st struct<x:int,y:binary,z:datetime,w:map<string,boolean>>'''
    sql(f'create table s ({columns})', f'create table d ({columns})')
    full = [True, -128, 32767, -2**31, 2**63 - 1, 0.5, 0.1, Decimal('12345678901234567890.123456789012345678'),
        Decimal('123456789012345678901234567890123456.000000000000000001'), '北京😀', '一二三', 'ab', {'k': [1]}, b'ok',
        date(1, 1, 1), datetime(1969, 12, 31, 23, 59, 59, 123000), Timestamp('2024-03-05 12:07:08.123456789'),
        Timestamp('2024-03-10 02:30:00.000000001'), [Decimal('9007199254740993.01'), None], {9007199254740993: [1.5, None], 2: []},
        {'x': 7, 'y': b'\xff\0', 'z': datetime(2024, 3, 5, 12), 'w': {'"': False, '': None}}]
    insert('s', [full, [None] * len(full), [None] * (len(full) - 1) + [dict.fromkeys('xyzw')]])
"#;

/// DataX fails on CHAR, and quotes the numbers in maps and structs.
#[test]
fn every_type_is_read_as_text_and_written_back() {
    let project = project(EVERY_TYPE);
    let lines = Job::to_text(reader(&project, "s", json!({}))).lines();
    let full = [
        "true|-128|32767|-2147483648|9223372036854775807|0.5|0.1|12345678901234567890.123456789012345678",
        r#"123456789012345678901234567890123456.000000000000000001|北京😀|一二三|ab|{"k": [1]}|ok|0001-01-01"#,
        "1970-01-01 07:59:59.123|2024-03-05 20:07:08.123456789|2024-03-10 02:30:00.000000001",
        r#"[9007199254740993.01,null]|{"9007199254740993":[1.5,null],"2":[]}"#,
        r#"{"x":7,"y":"/wA=","z":"2024-03-05 20:00:00","w":{"\"":false,"":null}}"#,
    ];
    let expected = full.join("|");
    assert_eq!(lines[0], expected);

    Job::of_text(&expected, writer(&project, "d", json!({}))).run().exits(0);
    project.run("same(rows('d'), rows('s')[:1])");
    let compressed = json!({"isCompress": true});
    project.run("mock.sign_extends = True");
    Job::new(reader(&project, "s", compressed.clone()), writer(&project, "d", compressed))
        .run()
        .exits(0);
    project.run("mock.sign_extends = False; same(rows('d'), rows('s'))");
}

#[test]
fn bytes_in_a_string_and_nanoseconds_of_the_year_9999_are_kept() {
    let project = project(
        r"
        sql('create table s (s string)', 'create table d (s binary)', 'create table t (at timestamp)', 'create table u (at timestamp)')
        insert('s', [['ok']])
        mock.tables['s'].partitions[''].append({0: (b'\2\xff\xfe', b'\xff\xfe')})",
    );
    Job::new(reader(&project, "s", json!({})), writer(&project, "d", json!({}))).run().exits(0);
    project.run(r"same(rows('d'), [[b'ok'], [b'\xff\xfe']])");

    let times = "9999-12-31 23:59:59.999999999\n0001-01-02 00:00:00.000000001\n";
    Job::of_text(times, writer(&project, "t", json!({}))).run().exits(0);
    Job::new(reader(&project, "t", json!({})), writer(&project, "u", json!({}))).run().exits(0);
    project.run(
        "
        import struct
        stored = [struct.unpack('<qi', row[0][1]) for row in mock.tables['u'].partitions['']]
        same(stored, [(253402300799 - 8 * 3600, 999999999), (-62135510400 - 8 * 3600, 1)])",
    );
}

/// DataX wraps INT and SMALLINT around.
#[test]
fn a_value_that_does_not_fit_is_dirty() {
    let cases = [
        ("int", "2147483647", &["2147483648"][..]),
        ("smallint", "1", &["32768", "1.5"]),
        ("bigint", "1", &["-9223372036854775808"]),
        ("decimal(4,2)", "1", &["100", "0.001"]),
        ("decimal", "1e3", &["1e36", "1e-19", "1e999999999999", "NaN"]),
        ("varchar(2)", "北京", &["北京市"]),
        ("string not null", "x", &["\\N", "more than twenty-four bytes"]),
        ("json", "1", &["{"]),
        ("array<tinyint>", "[]", &["[128]", "{}"]),
        (
            "map<int,int>",
            "{}",
            &[r#"{"1":1,"1":2}"#, r#"{"1":1,"01":2}"#, r#"{"x":1}"#, r#"{"":1}"#],
        ),
        ("struct<a:int>", "{}", &[r#"{"b":1}"#]),
    ];
    let columns =
        Vec::from_iter(cases.iter().enumerate().map(|(index, it)| format!("c{index} {}", it.0)));
    let project = project(&format!("sql('create table d ({})')", columns.join(", ")));
    let good = cases.map(|(_, good, _)| good);
    let mut lines = vec![good.join("|")];
    for (index, (.., bad)) in cases.iter().enumerate() {
        lines.extend(
            bad.iter()
                .map(|value| [&good[..index], &[value], &good[index + 1..]].concat().join("|")),
        );
    }
    let job =
        Job::of_text(&lines.join("\n"), writer(&project, "d", json!({"maxOdpsFieldLength": 24})));
    let (finished, report) = job.tolerant().run_with_report();
    finished.exits(0);
    assert_eq!(report["totals"]["records_dirty"], lines.len() - 1);
    project
        .run("same(rows('d'), [[2**31 - 1, 1, 1, 1, 1000, '北京', 'x', 1, [], {}, {'a': None}]])");
}

/// DataX writes NULL for both.
#[test]
fn short_rows_and_unknown_types_fail_the_job() {
    let project = project(
        "sql('create table d (a int, b int)', 'create table v (a int, b vector(float,2))')",
    );
    Job::of_text("1\n", writer(&project, "d", json!({})))
        .run()
        .exits(1)
        .reports("odps-column-counts-differ");
    Job::of_text("1|2\n", writer(&project, "v", json!({})))
        .run()
        .exits(1)
        .reports("odps-unsupported-type $column=b");
    Job::of_text("1\n", writer(&project, "d", json!({"column": ["B"]}))).run().exits(0);
    project.run("same(rows('d'), [[None, 1]])");
}

#[test]
fn empty_and_long_texts_change_only_as_the_job_says() {
    let project = project(
        "sql('create table s (s string)', 'create table d (s string)'); insert('s', [[''], ['北京市']])",
    );
    for (keys, right) in [
        (
            json!({"overLengthRule": "truncate", "maxOdpsFieldLength": 8, "maxFieldLength": 5}),
            "[[''], ['北']]",
        ),
        (
            json!({"overLengthRule": "setNull", "maxOdpsFieldLength": 8, "emptyAsNull": true}),
            "[[None], [None]]",
        ),
    ] {
        let job = Job::new(reader(&project, "s", json!({})), writer(&project, "d", keys));
        job.run().exits(0).reports("odps-long-value-changed");
        project.run(&format!("same(rows('d'), {right})"));
    }
}
