//! A row from the log must equal the same row from a query.

use serde_json::json;

use super::by_log;
use crate::databases::{Database, Kind};
use crate::incremental::fixture::{Job, rows};

/// A type, and values of it.
type Case = (&'static str, &'static [&'static str]);

const CASES: &[Case] = &[
    ("TINYINT", &["-128", "127"]),
    ("TINYINT UNSIGNED", &["255"]),
    ("SMALLINT UNSIGNED", &["65535"]),
    ("MEDIUMINT", &["-8388608", "-1", "8388607"]),
    ("MEDIUMINT UNSIGNED", &["16777215"]),
    ("YEAR", &["0", "1901", "2155"]),
    ("INT UNSIGNED", &["4294967295"]),
    ("BIGINT", &["-9223372036854775808"]),
    ("BIGINT UNSIGNED", &["18446744073709551615"]),
    ("FLOAT", &["0.1", "-3.4e38"]),
    ("DOUBLE", &["0.1", "1.7976931348623157e308"]),
    ("DECIMAL(10, 2) UNSIGNED", &["0", "99999999.99", "0.05"]),
    ("DECIMAL(9, 9)", &["-0.000000001", "0.999999999"]),
    ("DECIMAL(18, 0)", &["-999999999999999999", "1000000000"]),
    (
        "DECIMAL(65, 30)",
        &["-12345678901234567890123456789012345.000000001000000002000000003004", "0"],
    ),
    ("BIT(1)", &["0", "1"]),
    ("BIT(10)", &["1023", "49"]),
    ("BIT(64)", &["18446744073709551615", "1"]),
    ("DATE", &["'1000-01-01'", "'9999-12-31'", "'0000-00-00'", "'2024-02-00'"]),
    ("DATETIME", &["'2024-02-29 23:59:59'", "'0000-00-00 00:00:00'"]),
    ("DATETIME(3)", &["'9999-12-31 23:59:59.999'"]),
    ("DATETIME(6)", &["'1000-01-01 00:00:00.000001'"]),
    ("TIMESTAMP NULL", &["'2038-01-19 03:14:07'", "'1970-01-01 00:00:01'", "0"]),
    ("TIMESTAMP(2) NULL", &["'2024-03-05 20:00:00.99'"]),
    ("TIME", &["'838:59:59'", "'-838:59:59'", "0"]),
    ("TIME(1)", &["'-00:00:00.1'", "'-01:02:03.9'", "'25:00:00.5'"]),
    ("TIME(4)", &["'-00:00:01.0001'"]),
    ("TIME(6)", &["'-100:00:00.000001'", "'00:00:00.999999'"]),
    ("CHAR(3)", &["'a '", "''", "'中文😀'"]),
    ("CHAR(255)", &["REPEAT('é', 255)"]),
    ("VARCHAR(10)", &["' a '", "''"]),
    ("VARCHAR(300)", &["REPEAT('中', 300)"]),
    ("VARCHAR(10) CHARACTER SET latin1", &["'€ñ'"]),
    ("VARCHAR(10) CHARACTER SET gbk", &["'订单'"]),
    ("MEDIUMTEXT", &["REPEAT('x', 70000)"]),
    ("BINARY(4)", &["x'FF00'", "''"]),
    ("VARBINARY(4)", &["x'00FF00'"]),
    ("LONGBLOB", &["x'80'", "''"]),
    ("POINT", &["POINT(1, 2)"]),
    (r"ENUM('a', 'it''s', 'b\\c,d', '中')", &["1", "2", "3", "4", "'none'"]),
    ("SET('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i')", &["''", "'a,i'"]),
    (
        "JSON",
        &[
            r#"'{"b": [1, -70000, 5000000000, 18446744073709551615, true, null, {}], "aa": "é\\n\\"\\u0001"}'"#,
            "'[1.0, 1.5, 1e14, 1e15, 1e20, 1.5e-7, 1e-15, 1e-16, -0.0, 1234567890123456.5]'",
            "JSON_ARRAY(1.50, DATE '2024-03-05', TIMESTAMP '2024-03-05 01:02:03.5', TIME '-25:00:01', x'41')",
            "JSON_OBJECT('long', REPEAT('x', 70000), 'n', -70000)",
            "'\"text\"'",
        ],
    ),
];

fn values_equal_a_query_s(kind: Kind, more: &[Case]) {
    let cases: Vec<_> = CASES.iter().chain(more).collect();
    let columns = |declare: &dyn Fn(&str) -> &str| {
        let each = cases.iter().enumerate().map(|(n, case)| format!(", c{n} {}", declare(case.0)));
        format!("CREATE TABLE t (id INT PRIMARY KEY{})", each.collect::<String>())
    };
    let source = Database::with(kind, &columns(&|declared| declared));
    // Columns without a type keep what they are given.
    let [logged, queried] = [(); 2].map(|()| {
        Database::with(
            Kind::Sqlite,
            &columns(&|declared| {
                if declared.contains("UNSIGNED") || declared == "BIT(64)" { "TEXT" } else { "" }
            }),
        )
    });
    let in_zone = |mut more: serde_json::Value| {
        more["session"] = json!(["SET time_zone = '+05:45'"]);
        source.reader("t", more)
    };
    let by_log =
        Job::new(in_zone(json!({"incremental": by_log(10)})), logged.writer("t", json!({})));
    assert_eq!(by_log.sync(), 0);

    let row = |row: usize| {
        let cells = cases.iter().map(|case| *case.1.get(row).unwrap_or(&"NULL"));
        format!("INSERT INTO t VALUES ({row}, {});", cells.collect::<Vec<_>>().join(", "))
    };
    source.sql(&format!("SET sql_mode = ''; {}", (0..6).map(row).collect::<String>()));
    assert_eq!(by_log.sync(), 6);
    Job::new(in_zone(json!({})), queried.writer("t", json!({}))).sync();

    for (n, case) in cases.iter().enumerate() {
        let query = format!("SELECT quote(c{n}) FROM t ORDER BY id");
        assert_eq!(logged.sql(&query), queried.sql(&query), "{}", case.0);
    }
    by_log.0.run(&["verify", "job.json"]).exits(0);
}

#[test]
fn mariadb_s_values_equal_a_query_s() {
    let uuids =
        &["'123e4567-e89b-12d3-a456-426655440000'", "'f81d4fae-7dec-41d0-a765-00a0c91e6bf6'"];
    values_equal_a_query_s(Kind::MariaDb, &[("UUID", uuids)]);
}

#[test]
fn mysql_s_values_equal_a_query_s() {
    values_equal_a_query_s(Kind::MySql, &[("TINYTEXT CHARACTER SET gb18030", &["'订单😀'"])]);
}

#[test]
fn rows_are_deleted_by_keys_of_several_types() {
    for kind in [Kind::MariaDb, Kind::PostgreSql, Kind::Sqlite] {
        let table = |bytes: &str, time: &str| {
            format!(
                "CREATE TABLE t (a VARCHAR(9), b {bytes}, c DECIMAL(20, 0), d {time}, v INT, \
                 PRIMARY KEY (a, b, c, d))"
            )
        };
        let source = Database::with(Kind::MySql, &table("VARBINARY(4)", "DATETIME(3)"));
        let target = Database::with(
            kind,
            &match kind {
                Kind::PostgreSql => table("BYTEA", "TIMESTAMP"),
                Kind::Sqlite => table("BLOB", "DATETIME"),
                _ => table("VARBINARY(4)", "DATETIME(3)") + " COLLATE utf8mb4_nopad_bin",
            },
        );
        source.sql(
            r"INSERT INTO t VALUES ('it''s\\', x'00FF', 9007199254740992, '2024-03-05 01:02:03.5', 1),
                                   ('it''s\\', x'00FF', 9007199254740993, '2024-03-05 01:02:03.5', 2)",
        );
        let job = Job::between(&source, &target, by_log(10));
        job.sync();
        source.sql("DELETE FROM t WHERE v = 2");
        job.sync();
        assert_eq!(target.sql("SELECT v FROM t"), "1", "{kind:?}");
    }
}

#[test]
fn generated_and_invisible_columns_keep_their_places() {
    for kind in super::LOGGING {
        let source = Database::with(
            kind,
            "CREATE TABLE t (hidden INT INVISIBLE, id INT PRIMARY KEY, twice INT AS (v * 2), v INT)",
        );
        let target = Database::with(kind, "CREATE TABLE t (id INT PRIMARY KEY, twice INT, v INT)");
        let job = Job::between(&source, &target, by_log(10));
        job.sync();
        source.sql("INSERT INTO t (id, v) VALUES (1, 1), (2, 2); UPDATE t SET v = 5 WHERE id = 2");
        job.sync();
        assert_eq!(rows(&target), "1\t2\t1\n2\t10\t5");
    }
}
