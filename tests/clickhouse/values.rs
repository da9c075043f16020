//! Every type, in and out, and the values that the server would change without a word.

use serde_json::json;

use super::server::Database;
use crate::databases::job::Job;
use crate::support::assert_reports;

/// A type, a value as a job gives and gets it, and the same as an expression of the server.
const VALUES: &[(&str, &str, &str)] = &[
    ("Int8", "-128", "-128"),
    ("UInt8", "255", "255"),
    ("Int16", "-32768", "-32768"),
    ("UInt32", "4294967295", "4294967295"),
    ("Int64", "-9223372036854775808", "-9223372036854775808"),
    ("UInt64", "18446744073709551615", "18446744073709551615"),
    ("Int128", "-170141183460469231731687303715884105728", "bitShiftLeft(toInt128(1), 127)"),
    (
        "UInt256",
        "115792089237316195423570985008687907853269984665640564039457584007913129639935",
        "bitNot(toUInt256(0))",
    ),
    ("Bool", "true", "true"),
    ("Float32", "0.1", "0.1"),
    ("Float64", "-1e300", "-1e300"),
    ("Decimal(9, 2)", "-9999999.99", "'-9999999.99'"),
    ("Decimal(18, 18)", "0.000000000000000001", "'0.000000000000000001'"),
    (
        "Decimal(38, 1)",
        "9999999999999999999999999999999999999.9",
        "'9999999999999999999999999999999999999.9'",
    ),
    ("Decimal(50, 3)", "-0.010", "'-0.01'"),
    ("String", r"北京 'a' \n", r"'北京 \'a\' \\n'"),
    ("LowCardinality(Nullable(String))", r"\N", "NULL"),
    ("LowCardinality(String)", "x", "'x'"),
    ("FixedString(3)", "京", "'京'"),
    ("Date", "2149-06-06", "'2149-06-06'"),
    ("Date32", "1900-01-01", "'1900-01-01'"),
    ("DateTime", "2106-02-07 06:28:15", "4294967295"),
    ("DateTime('Asia/Tokyo')", "2024-03-05 09:00:00", "1709596800"),
    ("DateTime64(3, 'America/New_York')", "1950-07-01 12:00:00.125", "'1950-07-01 12:00:00.125'"),
    ("DateTime64(9)", "2024-03-05 20:07:08.123456789", "'2024-03-05 20:07:08.123456789'"),
    ("UUID", "61f0c404-5cb3-11e7-907b-a6006ad3dba0", "'61f0c404-5cb3-11e7-907b-a6006ad3dba0'"),
    ("IPv4", "192.0.2.1", "'192.0.2.1'"),
    ("IPv6", "2001:db8::1", "'2001:db8::1'"),
    (r"Enum8('a' = -1, 'it\'s, (b)' = 5)", "it's, (b)", "5"),
    ("Nullable(Enum16('a' = 300))", r"\N", "NULL"),
    ("SimpleAggregateFunction(sum, UInt64)", "7", "7"),
    ("Array(Array(Nullable(Int8)))", "[[1,null],[]]", "[[1, NULL], []]"),
    ("Array(LowCardinality(String))", r#"["a\"b","\u000a"]"#, r#"['a"b', '\n']"#),
    ("Array(DateTime('Asia/Tokyo'))", r#"["2024-03-05 09:00:00+09:00"]"#, "[1709596800]"),
    (
        "Map(UInt8, Decimal(20, 2))",
        r#"{"2":123456789012345678.91,"2":0.00}"#,
        "map(2, '123456789012345678.91', 2, '0')",
    ),
    ("Tuple(Date, Float64)", r#"["2024-03-05","Infinity"]"#, "('2024-03-05', inf)"),
    ("Tuple(n Int8, `a b` Array(String))", r#"{"n":1,"a b":["x"]}"#, "(1, ['x'])"),
    ("Point", "[1.5,2]", "(1.5, 2)"),
    ("JSON", r#"{"a":{"b":1}}"#, r#"'{"a":{"b":1}}'"#),
];

fn table_of<'a>(name: &str, types: impl Iterator<Item = &'a str>) -> String {
    let columns: Vec<_> = types.enumerate().map(|(at, name)| format!("c{at} {name}")).collect();
    format!("CREATE TABLE {name} ({}) ENGINE = MergeTree ORDER BY tuple();\n", columns.join(", "))
}

#[test]
fn every_type_goes_in_and_comes_back() {
    let table = |name| table_of(name, VALUES.iter().map(|(sql_type, ..)| *sql_type));
    let database = Database::new(&["t", "wanted", "copy"].map(table).concat());
    let expressions = Vec::from_iter(VALUES.iter().map(|(.., sql)| *sql));
    database.sql(&format!("INSERT INTO wanted SELECT {}", expressions.join(", ")));
    let wanted = database.sql("SELECT * FROM wanted FORMAT Vertical");

    let line = Vec::from_iter(VALUES.iter().map(|(_, text, _)| *text)).join("|");
    Job::of_text(&line, database.writer("t", json!({}))).run().exits(0);
    assert_eq!(database.sql("SELECT * FROM t FORMAT Vertical"), wanted);
    Job::new(database.reader("wanted", json!({})), database.writer("copy", json!({})))
        .run()
        .exits(0);
    assert_eq!(database.sql("SELECT * FROM copy FORMAT Vertical"), wanted);

    let parameter = json!({"print": true, "fieldDelimiter": "|"});
    let printer = json!({"name": "streamwriter", "parameter": parameter});
    let printed = Job::new(database.reader("wanted", json!({})), printer).run().exits(0).stdout;
    let read = printed.lines().find(|line| line.starts_with("-128|")).expect(&printed);
    assert_eq!(read, line.replace(r"\N", "null"));
}

#[test]
fn a_string_keeps_any_bytes() {
    let table = |name| table_of(name, ["String", "FixedString(2)"].into_iter());
    let database = Database::new(&["s", "d"].map(table).concat());
    database.sql("INSERT INTO s VALUES ('text', 'a'), (unhex('ff00'), unhex('fe'))");
    Job::new(database.reader("s", json!({})), database.writer("d", json!({}))).run().exits(0);
    assert_eq!(
        database.sql("SELECT hex(c0), hex(c1) FROM d ORDER BY c0"),
        "74657874\t6100\nFF00\tFE00"
    );
}

/// DataX narrows integers unchecked, and the server wraps, cuts, clamps or fills in the rest.
#[test]
fn a_value_that_would_change_is_dirty() {
    let (unfit, number) = ("clickhouse-value-unfit", "clickhouse-json-number");
    let cases = [
        ("UInt8", "1", "300", unfit),
        ("UInt16", "1", "-1", unfit),
        ("Int32", "1", "4294967297", unfit),
        ("Int32", "1", r"\N", "sqlvalue-null"),
        ("Decimal(10, 2)", "1", "1.999", "value-out-of-range"),
        ("Decimal(40, 2)", "1", "1.999", unfit),
        ("UInt128", "1", "-1", unfit),
        ("Int256", "1", "1e999999999", unfit),
        ("Date", "2024-03-05", "1950-01-01", unfit),
        ("Date32", "2024-03-05", "9999-12-31", unfit),
        ("DateTime", "2024-03-05", "1969-12-31 23:59:59", unfit),
        ("DateTime64(3)", "2024-03-05", "1000-01-01 00:00:00", unfit),
        ("FixedString(2)", "a", "京", "clickhouse-too-many-bytes"),
        ("UUID", "61f0c404-5cb3-11e7-907b-a6006ad3dba0", "61f0c404", unfit),
        ("IPv4", "192.0.2.1", "192.0.2.256", unfit),
        ("Enum8('a' = 1)", "a", "b", unfit),
        ("Array(UInt8)", "[1]", "[1,300]", unfit),
        ("Array(UInt8)", "[1]", "[null]", "sqlvalue-null"),
        ("Tuple(Int8, Int8)", "[1,2]", "[1]", "clickhouse-not-json"),
        ("Map(String, Date)", "{}", r#"{"a":"1950-01-01"}"#, unfit),
        ("JSON", r#"{"m":0.30000000000000004}"#, r#"{"m":12345678901234567.89}"#, number),
        ("JSON", r#"{"m":18446744073709551615}"#, r#"{"m":18446744073709551616}"#, number),
        ("JSON", r#"{"m":[9007199254740993,1]}"#, r#"{"m":[[9007199254740993],[0.5]]}"#, number),
        ("Array(JSON)", r#"[{"m":"1e-400","n":1.50e3}]"#, r#"[{"m":[{"n":1e-400}]}]"#, number),
        ("JSON(a.b Decimal(5, 2))", r#"{"a":{"b":1.25}}"#, r#"{"a":{"b":1.239}}"#, number),
    ];
    let database = Database::new(&table_of("t", cases.iter().map(|case| case.0)));
    let line = |bad: usize| {
        let values =
            cases.iter().enumerate().map(|(at, case)| if at == bad { case.2 } else { case.1 });
        Vec::from_iter(values).join("|") + "\n"
    };
    let job = Job::of_text(
        &(0..=cases.len()).map(line).collect::<String>(),
        database.writer("t", json!({})),
    );
    job.run().exits(1);
    assert_eq!(database.sql("SELECT count() FROM t"), "0");

    let job = job.tolerant();
    job.save();
    job.sandbox.run(&["sync", "job.json", "--dirty-file", "dirty.jsonl"]).exits(0);
    assert_eq!(database.sql("SELECT count() FROM t"), "1");
    let dirty = job.sandbox.read("dirty.jsonl");
    assert_eq!(dirty.lines().count(), cases.len());
    for (line, (.., code)) in dirty.lines().zip(cases) {
        assert_reports(line, code);
    }
}
