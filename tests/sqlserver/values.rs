//! Every type, in and out, and the values that a column cannot hold.

use serde_json::{Value, json};

use super::server::Database;
use crate::databases::job::Job;
use crate::databases::{self, Kind};
use crate::support::assert_reports;

/// A type, a value as a job gives and gets it, and the same as Python prints it, if that differs.
type Case = (&'static str, &'static str, &'static str);

/// DataX fails on `datetimeoffset`, keeps only milliseconds, and reads a NULL `bit` as false.
const DIRECT: &[Case] = &[
    ("bigint", "-9223372036854775808", ""),
    ("int", "2147483647", ""),
    ("smallint", "-32768", ""),
    ("tinyint", "255", ""),
    ("bit", "true", "True"),
    ("bit", r"\N", "NULL"),
    ("real", "0.5", ""),
    ("float", "0.1", ""),
    ("decimal(38,10)", "-9999999999999999999999999999.9999999999", ""),
    ("money", "-922337203685477.5807", ""),
    ("smallmoney", "214748.3647", ""),
    ("date", "0001-01-01", ""),
    ("time(7)", "23:59:59.999999900", "23:59:59.999999"),
    ("datetime", "1753-01-01 00:00:00.997", "1753-01-01 00:00:00.997000"),
    ("datetime2(0)", "2024-03-05 20:07:08", ""),
    ("datetime2(7)", "2024-03-05 20:07:08.123456700", "2024-03-05 20:07:08.123456"),
    ("datetime2(7)", "9999-12-31 23:59:59.999999900", "9999-12-31 23:59:59.999999"),
    ("datetimeoffset(7)", "2024-03-05 20:07:08.123456700", "2024-03-05 12:07:08.123456+00:00"),
    (
        "uniqueidentifier",
        "61F0C404-5CB3-11E7-907B-A6006AD3DBA0",
        "61f0c404-5cb3-11e7-907b-a6006ad3dba0",
    ),
    ("varchar(4)", "北京", ""),
    ("nchar(2)", "😀", ""),
    ("nvarchar(max)", "it's é", ""),
    ("varbinary(max)", "ab", "6162"),
];

/// Each of these sends the rows through a temporary table.
const STAGED: &[Case] = &[
    ("time(3)", "01:02:03.004", "01:02:03.004000"),
    ("datetimeoffset(0)", "2024-03-05 20:07:08", "2024-03-05 12:07:08+00:00"),
    ("smalldatetime", "2079-06-06 23:59:00", ""),
    ("nvarchar(4000)", "北京", ""),
    ("varchar(2) COLLATE Latin1_General_CI_AS", "ñø", ""),
];

fn table_of<'a>(name: &str, types: impl Iterator<Item = &'a str>) -> String {
    let columns: Vec<_> = types.enumerate().map(|(at, name)| format!("c{at} {name}")).collect();
    format!("CREATE TABLE {name} ({});", columns.join(", "))
}

fn printed(reader: Value) -> String {
    let printer =
        json!({"name": "streamwriter", "parameter": {"print": true, "fieldDelimiter": "|"}});
    let output = Job::new(reader, printer).run().exits(0).stdout;
    output
        .lines()
        .find(|line| line.starts_with('-') && line.contains('|'))
        .expect(&output)
        .to_owned()
}

#[test]
fn every_type_goes_in_and_comes_back() {
    for cases in [DIRECT.to_vec(), [DIRECT, STAGED].concat()] {
        let database = Database::new(
            &["t", "d"].map(|name| table_of(name, cases.iter().map(|it| it.0))).concat(),
        );
        let line = Vec::from_iter(cases.iter().map(|case| case.1)).join("|");
        let judged =
            cases.iter().map(|&(_, given, shown)| if shown.is_empty() { given } else { shown });
        let nulls = vec![r"\N"; cases.len()].join("|");
        Job::of_text(&format!("{nulls}\n{line}\n"), database.writer("t", json!({}))).run().exits(0);
        let judged = [nulls.replace(r"\N", "NULL"), Vec::from_iter(judged).join("|")].join("\n");
        assert_eq!(database.sql("SELECT * FROM t ORDER BY c0"), judged);

        Job::new(database.reader("t", json!({})), database.writer("d", json!({}))).run().exits(0);
        assert_eq!(database.sql("SELECT * FROM d ORDER BY c0"), judged);
        assert_eq!(
            printed(database.querying("SELECT * FROM d ORDER BY c0")),
            line.replace(r"\N", "null")
        );
    }
}

#[test]
fn a_query_that_cannot_be_described_is_exact_or_fails() {
    let database = Database::new(
        "CREATE TABLE t (n decimal(20,3), m money);
         INSERT INTO t VALUES ('-12345678901234567.891', '99999999999.9999'), ('1', '922337203685477.5807')",
    );
    // Only the emulator is sure to find this too dynamic.
    let dynamic = |filter: &str| {
        database.querying(&format!("EXEC sp_executesql N'SELECT * FROM t WHERE {filter}'"))
    };
    assert_eq!(printed(dynamic("n < 0")), "-12345678901234567.891|99999999999.9999");
    let job = Job::to_text(dynamic("n > 0"));
    match job.run() {
        read if read.code == Some(0) => {
            assert_eq!(job.written_lines(), ["1.000|922337203685477.5807"])
        }
        failed => drop(failed.reports("sqlserver-money-too-large")),
    }
}

#[test]
fn long_values_arrive_whole() {
    let database = Database::new("CREATE TABLE t (id int, a nvarchar(max), b varbinary(max))");
    let (text, bytes) = ("长".repeat(40_000), "x".repeat(70_000));
    Job::of_text(&format!("1|a|b\n2|{text}|{bytes}\n"), database.writer("t", json!({})))
        .run()
        .exits(0);
    assert!(
        database.sql("SELECT * FROM t ORDER BY id")
            == format!("1|a|62\n2|{text}|{}", hex::encode(bytes))
    );
}

#[test]
fn a_value_that_would_change_is_dirty() {
    let cases = [
        ("tinyint", "1", "-1"),
        ("int", "1", "4294967297"),
        ("float", "1", "NaN"),
        ("money", "1", "922337203685477.5808"),
        ("datetime", "2024-03-05", "1752-12-31"),
        ("smalldatetime", "2024-03-05", "2079-06-07"),
        ("uniqueidentifier", "", "61f0c404"),
        ("varchar(3)", "京", "北京"),
        ("varchar(9)", "a", "😀"),
        ("varchar(9) COLLATE Latin1_General_CI_AS", "é", "京"),
        ("nvarchar(1)", "京", "😀"),
        ("varbinary(1)", "a", "ab"),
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
    )
    .tolerant();
    job.save();
    job.sandbox.run(&["sync", "job.json", "--dirty-file", "dirty.jsonl"]).exits(0);
    assert_eq!(database.sql("SELECT COUNT(*) FROM t"), "1");
    let dirty = job.sandbox.read("dirty.jsonl");
    assert_eq!(dirty.lines().count(), cases.len());
    dirty.lines().for_each(|line| assert_reports(line, "sqlserver-value-unfit"));
}

#[test]
fn a_real_has_four_bytes() {
    let database = Database::new("CREATE TABLE t (v real); INSERT INTO t VALUES (16777217)");
    let job = Job::of_text("1e39\n-3.5e38\n33554433\n", database.writer("t", json!({}))).tolerant();
    job.save();
    job.sandbox.run(&["sync", "job.json", "--dirty-file", "dirty.jsonl"]).exits(0);
    assert_eq!(job.sandbox.read("dirty.jsonl").lines().count(), 2);
    assert_eq!(database.sql("SELECT v FROM t ORDER BY v"), "16777216.0\n33554432.0");
}

#[test]
fn a_rounded_time_stays_on_its_day_and_is_verified() {
    let source = databases::Database::with(
        Kind::Sqlite,
        "CREATE TABLE s (id int PRIMARY KEY, a datetime, b datetime);
         INSERT INTO s VALUES (1, '2024-03-05 23:59:59.999', '2024-03-05 23:59:59')",
    );
    let target = Database::new("CREATE TABLE d (id int PRIMARY KEY, a datetime, b smalldatetime)");
    let job = Job::new(source.reader("s", json!({})), target.writer("d", json!({})));
    job.run().exits(0);
    assert_eq!(target.sql("SELECT a, b FROM d"), "2024-03-05 23:59:59.997000|2024-03-05 23:59:00");
    job.sandbox.run(&["verify", "job.json"]).exits(0);
}
