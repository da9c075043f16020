//! A value from the log is the value that a query gives.

use super::Replica;

/// A type, and values of it.
const VALUES: &[(&str, &[&str])] = &[
    ("bool", &["t", "f"]),
    ("bit(1)", &["1", "0"]),
    ("varbit", &["101", ""]),
    ("int2", &["-32768"]),
    ("int8", &["-9223372036854775808", "9223372036854775807"]),
    ("oid", &["4294967295"]),
    ("float4", &["0.1", "NaN", "-Infinity", "1e-45"]),
    ("float8", &["0.30000000000000004", "-0", "Infinity", "1.7976931348623157e308"]),
    ("numeric(12,3)", &["-0.001", "999999999.999", "NaN"]),
    ("numeric", &["1e-50", "1.500", "123456789012345678901234567890123456789012"]),
    ("money", &["-1234567.89", "0.05"]),
    ("char(5)", &["ab", ""]),
    ("text", &["北京\t\\n\"😀", "", "NULL"]),
    ("bytea", &["\\x00ff5c", ""]),
    ("date", &["infinity", "2024-02-29"]),
    ("time", &["24:00:00", "23:59:59.999999", "00:00:00.05"]),
    ("timetz", &["01:02:03+05:30"]),
    ("timestamp", &["-infinity", "1969-12-31 23:59:59.000001"]),
    ("timestamptz", &["1890-01-01 00:00:00+00", "2024-11-03 04:30+00"]),
    ("interval", &["1 year -2 days 00:00:00.000003"]),
    ("uuid", &["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]),
    ("inet", &["192.0.2.1", "192.0.2.0/24"]),
    ("json", &["{\"b\": 1,  \"a\": 1.0}"]),
    ("jsonb", &["{\"b\": [1e2]}"]),
    ("timestamptz[]", &["{2024-01-01 00:00+00,NULL}"]),
    ("int4range", &["[1,5)", "empty"]),
    ("mood", &["快乐"]),
    ("amount", &["1.50"]),
];

#[test]
fn every_type_arrives_exactly_whatever_the_database_prints_by_default() {
    let columns = VALUES.iter().enumerate().map(|(at, (kind, _))| format!(", c{at} {kind}"));
    let table = format!(
        "CREATE TYPE mood AS ENUM ('快乐'); CREATE DOMAIN amount AS numeric(5,2);
         CREATE TABLE t (id INT PRIMARY KEY {})",
        columns.collect::<String>()
    );
    let replica = Replica::new(&table, &table);
    for database in [&replica.source, &replica.target] {
        let settings =
            ["DateStyle = 'SQL, DMY'", "TimeZone = 'America/St_Johns'", "bytea_output = 'escape'"];
        let alter = |setting| format!("ALTER DATABASE {} SET {setting};", database.name);
        database.sql(&settings.map(alter).concat());
    }
    replica.job.sync();
    let row = |id: usize| {
        let literal =
            |value: Option<&&str>| value.map_or(", NULL".into(), |it| format!(", '{it}'"));
        let values: String = VALUES.iter().map(|(_, values)| literal(values.get(id))).collect();
        format!("INSERT INTO t VALUES ({id} {values});")
    };
    assert_eq!(replica.follows(&(0..5).map(row).collect::<String>(), "*"), 5);
    assert_eq!(replica.follows("UPDATE t SET c0 = NOT c0", "*"), 5);
}

#[test]
fn years_before_1_and_after_9999_arrive() {
    let table = "CREATE TABLE t (id INT PRIMARY KEY, d DATE, w TIMESTAMP, i TIMESTAMPTZ)";
    let replica = Replica::new(table, table);
    replica.job.sync();
    let rows = "INSERT INTO t SELECT id, at::date, at::timestamp, at::timestamptz
        FROM (VALUES (1, '0044-03-15 23:59:59.5 BC'), (2, '12345-01-01')) AS v (id, at)";
    assert_eq!(replica.follows(rows, "*"), 2);
}
