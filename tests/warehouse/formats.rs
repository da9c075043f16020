//! Our files in the hands of pyarrow, Hive and Spark, and theirs in ours.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;

use serde_json::{Value, json};

use super::testbed::{Engine, Hadoop, in_micros, setting, without_last_zeros};
use crate::databases::{Database, Kind};
use crate::ods::{columns, hdfs_reader, hdfs_writer, printer, with};
use crate::support::Running;

const HIVE_COLUMNS: &str = "id bigint, yes boolean, tiny tinyint, small smallint, medium int, \
    big bigint, single float, wide double, huge decimal(38,10), money decimal(12,2), note string, \
    code varchar(4), raw binary, day date, moment timestamp";

/// Extremes, China's summer time, times before 1970, NULLs, and then runs and noise.
const SOURCE: &str = "
    CREATE TABLE s (id BIGINT PRIMARY KEY, yes BOOL, tiny TINYINT, small SMALLINT, medium INT,
        big BIGINT, single FLOAT, wide DOUBLE, huge DECIMAL(38,10), money DECIMAL(12,2), note TEXT,
        code VARCHAR(4), raw BLOB, day DATE, moment DATETIME(6)) CHARSET utf8mb4;
    CREATE TABLE d LIKE s;
    INSERT INTO s VALUES
        (1, 1, 127, 32767, 2147483647, 9223372036854775807, 1.5, 1234567.0625,
         9999999999999999999999999999.9999999999, 9999999999.99, '订单 😀', '乌鲁木齐', x'00FF10',
         '9999-12-31', '2262-04-11 23:47:16.854775'),
        (2, 0, -128, -32768, -2147483648, -9223372036854775808, -0.25, -0.5,
         -9999999999999999999999999999.9999999999, -0.01, '', '', x'', '1988-07-01',
         '1988-07-01 12:00:00.000001'),
        (3, 0, 0, 0, 0, 0, 0, 0, 1, 0, REPEAT('长', 2000), 'a', x'0A', '1582-10-15',
         '1969-12-31 23:59:58.5');
    INSERT INTO s (id) VALUES (4);
    INSERT INTO s SELECT seq, seq % 3 = 0, seq DIV 500, seq % 7, seq * seq, IF(seq % 11, seq * 7919, NULL),
        seq / 4, seq / 16, seq / 8, seq / 100, CONCAT('n', seq % 50), NULLIF(seq % 9, 0), UNHEX(HEX(seq)),
        DATE '2024-01-01' + INTERVAL seq DIV 100 DAY,
        TIMESTAMP '2024-03-10 00:00:00' + INTERVAL seq * 1000100 MICROSECOND FROM seq_5_to_12000;";

const MARIADB_ROWS: &str =
    "SELECT id, yes, tiny, small, medium, big, CAST(single AS DECIMAL(20,4)),
    CAST(wide AS DECIMAL(20,4)), huge, money, note, code, HEX(raw), day, moment FROM";

fn hive_rows(table: &str) -> String {
    format!(
        "SELECT id, CAST(yes AS int), tiny, small, medium, big, CAST(single AS decimal(20,4)),
             CAST(wide AS decimal(20,4)), huge, money, note, code, hex(raw), CAST(day AS string), {}
         FROM {table}",
        in_micros("moment")
    )
}

const WITH_HIVE: &str = "SET spark.sql.hive.convertMetastoreOrc=false;
    SET spark.sql.hive.convertMetastoreParquet=false;\n";
const WITH_SPARK: &str = "SET spark.sql.parquet.int96TimestampConversion=true;\n";

fn source() -> (Database, String) {
    let database = Database::with(Kind::MariaDb, SOURCE);
    let rows = database.sql(&format!("{MARIADB_ROWS} s ORDER BY id"));
    (database, rows)
}

#[track_caller]
fn assert_same_rows(actual: &str, expected: &str, judge: &str) {
    let (actual, expected) = (without_last_zeros(actual), without_last_zeros(expected));
    actual
        .lines()
        .zip(expected.lines())
        .for_each(|(got, wanted)| assert_eq!(got, wanted, "{judge}"));
    assert_eq!(actual.lines().count(), expected.lines().count(), "{judge}");
}

fn pyarrow(hadoop: &Hadoop, args: &[&str]) -> String {
    let mut python = Command::new(setting("HADOOP_PYTHON"));
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/warehouse/pyarrow_files.py")).args(args);
    python.current_dir(hadoop.sandbox.root()).env("TZ", "Asia/Kolkata").env("PYTHONUTF8", "1");
    Running::start(&mut python).wait().exits(0).stdout
}

fn write(hadoop: &Hadoop, source: &Database, folder: &str, more: Value) {
    let keys = hadoop.at(folder, with(json!({"column": columns(HIVE_COLUMNS)}), more));
    hadoop.sync(source.reader("s", json!({})), hdfs_writer(keys)).exits(0);
}

fn judge_our_files(format: &str, codecs: &[(&str, &str)]) {
    let (hadoop, (source, rows)) = (Hadoop::with(Engine::Spark), source());
    for (codec, pyarrow_name) in codecs {
        write(&hadoop, &source, codec, json!({"fileType": format, "compress": codec}));
        hadoop.sandbox.write(format, hadoop.only_file(codec));
        let judged = pyarrow(&hadoop, &["rows", format]);
        assert_same_rows(&judged, &format!("{pyarrow_name}\n{rows}"), codec);
    }
    // The JVM has the first two codecs built in.
    for (codec, _) in &codecs[..2] {
        let location = hadoop.path(codec);
        hadoop.hive(&format!(
            "CREATE TABLE {codec} ({HIVE_COLUMNS}) STORED AS {format} LOCATION '{location}'"
        ));
        assert_same_rows(&hadoop.ask(Engine::Hive, &hive_rows(codec)), &rows, "Hive");
        let judged = hadoop.hive(&format!("{WITH_SPARK}{} ORDER BY id", hive_rows(codec)));
        assert_same_rows(&judged, &rows, "Spark");
    }
    // A reader that trusts the statistics must find the rows at their very edges.
    let edges = [
        "big = 9223372036854775807",
        "tiny = -128",
        "money = -0.01",
        "single = -0.25",
        "note = ''",
        "note > '长'",
        "day = DATE '1582-10-15'",
        "yes IS NULL",
        "moment = TIMESTAMP '1969-12-31 23:59:58.5'",
        "moment >= TIMESTAMP '2262-04-11 23:47:16.854775'",
    ];
    let queries =
        edges.map(|edge| format!("SELECT id FROM snappy WHERE {edge}")).join(" UNION ALL ");
    let found = hadoop.hive(&format!("{WITH_SPARK}{queries}"));
    assert_eq!(found.replace('\n', " "), "1 2 2 2 2 3 3 4 3 1");
    let queries = edges.map(|edge| format!("SELECT id FROM snappy WHERE {edge}")).join(";\n");
    let found =
        hadoop.ask(Engine::Hive, &format!("SET hive.optimize.index.filter=true;\n{queries}"));
    assert_eq!(found.replace('\n', " "), "1 2 2 2 2 3 3 4 3 1");
}

#[test]
fn our_orc_is_read_exactly_by_pyarrow_hive_and_spark() {
    let codecs = [("snappy", "SNAPPY"), ("zlib", "ZLIB"), ("none", "UNCOMPRESSED")];
    judge_our_files("orc", &[&codecs[..], &[("lz4", "LZ4"), ("zstd", "ZSTD")]].concat());
}

/// A row of a group that should have been skipped gets a malformed pattern, which fails the query.
/// With `assert_true` in the condition, Hive would not use the index.
#[test]
fn hive_skips_to_a_row_group_of_our_orc() {
    let (hadoop, (source, _)) = (Hadoop::new(), source());
    source.sql(
        "INSERT INTO s SELECT id + seq * 12000, IF(id % 9, yes, NULL), tiny, small, medium, big, single,
             wide, huge, money, CONCAT(note, IF(seq = 2, id, '')), code, raw, day, moment
         FROM s, seq_1_to_3 WHERE id > 3;
         UPDATE s SET code = NULL, money = NULL, day = NULL WHERE id BETWEEN 9000 AND 21000",
    );
    for codec in ["zlib", "none"] {
        write(&hadoop, &source, codec, json!({"fileType": "orc", "compress": codec}));
        let (table, location) = (format!("t_{codec}"), hadoop.path(codec));
        hadoop.hive(&format!(
            "CREATE TABLE {table} ({HIVE_COLUMNS}) STORED AS ORC LOCATION '{location}'"
        ));
        let wanted = "(id BETWEEN 10010 AND 10900 OR id BETWEEN 39000 AND 41000)";
        let pattern = "IF(id > 10000 AND (id < 20010 OR id > 30000), 'a', '(')";
        let query = |uses_index: bool| {
            hadoop.hive(&format!(
                "SET hive.cbo.enable=false;\nSET hive.optimize.index.filter={uses_index};\n\
                 {} WHERE regexp_extract('a', {pattern}, 0) = 'a' AND {wanted}",
                hive_rows(&table)
            ))
        };
        assert!(catch_unwind(AssertUnwindSafe(|| query(false))).is_err());
        let rows = source.sql(&format!("{MARIADB_ROWS} s WHERE {wanted} ORDER BY id"));
        assert_same_rows(&query(true), &rows, codec);
    }
}

#[test]
fn our_parquet_is_read_exactly_by_pyarrow_hive_and_spark() {
    let codecs = [("snappy", "SNAPPY"), ("gzip", "GZIP"), ("none", "UNCOMPRESSED")];
    judge_our_files("parquet", &[&codecs[..], &[("zstd", "ZSTD")]].concat());
}

#[test]
fn our_text_is_read_exactly_by_hive() {
    let (hadoop, (source, rows)) = (Hadoop::with(Engine::Spark), source());
    for codec in ["gzip", "bzip2"] {
        let keys = json!({"fieldDelimiter": "\u{1}", "nullFormat": "\\N", "compress": codec});
        write(&hadoop, &source, codec, keys);
        let location = hadoop.path(codec);
        let judged = hadoop.ask(Engine::Hive, &format!(
            "CREATE TABLE {codec} ({HIVE_COLUMNS}) STORED AS TEXTFILE LOCATION '{location}';\n{}",
            hive_rows(codec)
        ));
        assert_same_rows(&judged, &rows, codec);
    }
}

#[test]
fn spark_takes_int96_for_utc_unless_it_is_told_or_the_job_names_its_zone() {
    let hadoop = Hadoop::with(Engine::Spark);
    let source = Database::with(
        Kind::MariaDb,
        "CREATE TABLE s (at DATETIME(6));
         INSERT INTO s VALUES ('2023-06-01 20:00:00.5'), ('9999-12-31 10:59:59.999999')",
    );
    let keys = json!({"fileType": "parquet", "column": columns("at timestamp")});
    let zoned = with(keys.clone(), json!({"parquetTimeZone": "Asia/Shanghai"}));
    for (table, keys) in [("wall", keys), ("zoned", zoned)] {
        hadoop.sync(source.reader("s", json!({})), hdfs_writer(hadoop.at(table, keys))).exits(0);
        let location = hadoop.path(table);
        hadoop.hive(&format!(
            "CREATE TABLE {table} (at timestamp) STORED AS PARQUET LOCATION '{location}'"
        ));
    }
    let times = |reader: &str, table: &str| {
        hadoop.hive(&format!("{reader}SELECT CAST(at AS string) FROM {table}"))
    };
    let exact = "2023-06-01 20:00:00.5\n9999-12-31 10:59:59.999999";
    assert_eq!(times("", "wall"), "2023-06-02 04:00:00.5\n9999-12-31 18:59:59.999999");
    assert_eq!(times(WITH_SPARK, "wall"), exact);
    assert_eq!(times("", "zoned"), exact);
    assert_eq!(times(WITH_SPARK, "zoned"), exact);
    for table in ["wall", "zoned"] {
        assert_eq!(
            hadoop.ask(Engine::Hive, &format!("SELECT CAST(at AS string) FROM {table}")),
            exact
        );
    }
    // The file names its zone, so we need not be told.
    let reader = hdfs_reader(hadoop.at("zoned", json!({"fileType": "parquet"})));
    hadoop.sync(reader, printer()).exits(0).says("2023-06-01 20:00:00.5");
}

#[test]
fn we_read_the_files_of_pyarrow_hive_and_spark_exactly() {
    let (hadoop, (database, _)) = (Hadoop::with(Engine::Spark), source());
    // Java's calendar is Julian back here.
    database.sql("UPDATE s SET day = '0001-01-01', moment = '1969-12-31 23:59:58' WHERE id = 3");
    let rows = database.sql(&format!("{MARIADB_ROWS} s ORDER BY id"));
    let check = |keys: Value, zone: &str| {
        let writer = database.writer("d", json!({"preSql": ["DELETE FROM d"]}));
        Running::start(hadoop.job(hdfs_reader(keys.clone()), writer).env("TZ", zone))
            .wait()
            .exits(0);
        let copied = database.sql(&format!("{MARIADB_ROWS} d ORDER BY id"));
        assert_same_rows(&copied, &rows, &keys.to_string());
    };
    write(&hadoop, &database, "ours", json!({"fileType": "orc"}));
    hadoop.sandbox.write("ours.orc", hadoop.only_file("ours"));
    hadoop.hive(&format!(
        "CREATE TABLE ours ({HIVE_COLUMNS}) STORED AS ORC LOCATION '{}'",
        hadoop.path("ours")
    ));

    let legacy = "SET spark.sql.legacy.parquet.datetimeRebaseModeInWrite=LEGACY;\n";
    for format in ["orc", "parquet"] {
        let file = hadoop.sandbox.path(format!("pyarrow.{format}"));
        pyarrow(&hadoop, &["rewrite", "ours.orc", file.to_str().unwrap()]);
        check(
            json!({"defaultFS": "file:///", "path": file, "fileType": format}),
            "America/New_York",
        );
        hadoop.hive(&format!(
            "{legacy}CREATE TABLE spark_{format} USING {format} AS SELECT * FROM ours;
             CREATE TABLE hive_{format} ({HIVE_COLUMNS}) STORED AS {format};
             {WITH_HIVE}INSERT INTO hive_{format} SELECT * FROM spark_{format}"
        ));
    }
    for table in ["spark_orc", "hive_orc"] {
        check(hadoop.at(table, json!({"fileType": "orc"})), "America/New_York");
    }
    // Their INT96 is an instant in a zone that the file does not name. The host's and the job's
    // must agree on it.
    for table in ["hive_parquet", "spark_parquet"] {
        let reader = hdfs_reader(hadoop.at(table, json!({"fileType": "parquet"})));
        let refused = hadoop.sync(reader, printer()).exits(1);
        refused.says("America/New_York").says("GMT+08").reports("columnar-zone-unclear.remedy");
    }
    check(hadoop.at("hive_parquet", json!({"fileType": "parquet"})), "Asia/Shanghai");
    let zoned = json!({"fileType": "parquet", "parquetTimeZone": "Asia/Shanghai"});
    check(hadoop.at("spark_parquet", zoned), "America/New_York");
}

#[test]
fn nested_columns_of_spark_s_files_arrive_as_json() {
    let hadoop = Hadoop::with(Engine::Spark);
    for format in ["orc", "parquet"] {
        hadoop.hive(&format!(
            "CREATE TABLE t_{format} USING {format} AS
             SELECT array(1, NULL) a, map('k', 'v\"') m, named_struct('x', 1.50) s, 7 last"
        ));
        let picked = json!([{"index": 3, "type": "long"}, {"index": 0, "type": "string"},
            {"index": 1, "type": "string"}, {"index": 2, "type": "string"}]);
        let keys = hadoop.at(&format!("t_{format}"), json!({"fileType": format, "column": picked}));
        let printed = hadoop.sync(hdfs_reader(keys), printer());
        printed.exits(0).says("7\t[1,null]\t{\"k\":\"v\\\"\"}\t{\"x\":1.50}\n");
    }
}
