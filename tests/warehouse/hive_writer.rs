use serde_json::json;

use super::testbed::{Engine, Hadoop, in_micros, on_both_engines};
use crate::databases::{Database, Kind};
use crate::incremental::fixture::Job;
use crate::ods::{constant_rows, hdfs_reader, printer};
use crate::support::Running;

const ORDERS: &str = r"
    CREATE TABLE orders (Note TEXT, id INT, amount DECIMAL(18,2), at DATETIME(6)) CHARSET utf8mb4;
    INSERT INTO orders VALUES ('up\ndown\tand\\n,北京', 1, 1234567890123456.78, '2023-03-04 05:06:07.891234'),
        (NULL, 2, NULL, NULL), ('', 3, -0.01, '1988-07-01')";

fn select() -> String {
    format!("SELECT id, hex(note), amount, {} FROM", in_micros("at"))
}

fn orders() -> (Database, String) {
    let source = Database::with(Kind::MariaDb, ORDERS);
    let rows = source.sql("SELECT id, HEX(note), amount, at FROM orders ORDER BY id");
    (source, rows)
}

fn it_learns_a_text_table_s_spelling_and_matches_columns_by_name(engine: Engine) {
    let (hadoop, (source, rows)) = (Hadoop::with(engine), orders());
    let select = select();
    hadoop.hive(
        r"CREATE TABLE t (id int, later string, at timestamp, note string, amount decimal(18,2))
          PARTITIONED BY (dt string, slot string)
          ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' ESCAPED BY '\\'
          TBLPROPERTIES ('serialization.null.format'='nothing')",
    );
    let writer = hadoop.hive_writer(
        "t",
        json!({"partition": {"SLOT": "it's 10:00/北 ${system:user.name};\\", "dt": "2024-03-05"}}),
    );
    // The second load finds the partition, and replaces it.
    for _ in 0..2 {
        hadoop
            .sync(source.reader("orders", json!({})), writer.clone())
            .exits(0)
            .reports("hive-column-not-in-source $name=later");
    }
    let selected = format!(
        r"{select} t WHERE concat(slot) = 'it\'s 10:00/北 \044{{system:user.name}};\\' AND later IS NULL ORDER BY id"
    );
    assert_eq!(hadoop.hive(&selected), rows);
    let files = hadoop.tree("t");
    assert!(
        files.len() == 1
            && files[0].0.starts_with(
                "t/dt=2024-03-05/slot=it%27s 10%3A00%2F北 $%7Bsystem%3Auser.name};%5C/"
            ),
        "{files:?}"
    );
}

#[test]
fn a_partition_is_verified_as_a_target_and_as_a_source() {
    let (hadoop, (source, _)) = (Hadoop::with(Engine::Spark), orders());
    source.sql("ALTER TABLE orders ADD PRIMARY KEY (id)");
    let verify = |reader, writer| {
        let job = Job::new(reader, writer);
        Running::start(&mut hadoop.configured(job.0.command(&["verify", "job.json"]))).wait()
    };
    let reader = source.reader("orders", json!({}));
    let writer =
        |day: &str| hadoop.hive_writer("t", json!({"createTable": true, "partition": day}));
    hadoop.sync(reader.clone(), writer("dt=1")).exits(0);
    verify(reader.clone(), writer("dt=1")).exits(0);
    verify(reader.clone(), writer("dt=2")).exits(1).reports("sync-compared $missing=3");

    let query = json!([{"jdbcUrl": [hadoop.hive_url()], "querySql": ["SELECT note, id, amount, at FROM t"]}]);
    let from_hive =
        json!({"name": "rdbmsreader", "parameter": {"username": "etl", "connection": query}});
    verify(from_hive.clone(), source.writer("orders", json!({}))).exits(0);
    source.sql("UPDATE orders SET note = NULL WHERE id = 3");
    verify(reader, writer("dt=1")).exits(1).reports("sync-row-different $key=id=3");
    verify(from_hive, source.writer("orders", json!({})))
        .exits(1)
        .reports("sync-row-different $key=id=3");
}

fn it_creates_the_table_from_the_source(engine: Engine) {
    let (hadoop, (source, rows)) = (Hadoop::with(engine), orders());
    let select = select();
    for format in ["text", "orc", "parquet"] {
        let keys = json!({"createTable": true, "fileType": format, "partition": "dt=1"});
        hadoop
            .sync(
                source.reader("orders", json!({})),
                hadoop.hive_writer(&format!("t_{format}"), keys),
            )
            .exits(0);
        assert_eq!(
            hadoop.hive(&format!("{select} t_{format} WHERE dt = '1' ORDER BY id")),
            rows,
            "{format}"
        );
    }
    assert!(hadoop.hive("DESCRIBE t_orc").contains("amount\tdecimal(18,2)"));
}

fn it_replaces_what_hive_wrote_wherever_the_partition_lies_and_nothing_else(engine: Engine) {
    let hadoop = Hadoop::with(engine);
    hadoop.hive(&format!(
        "CREATE TABLE t (v string) PARTITIONED BY (dt string) STORED AS ORC;
         ALTER TABLE t ADD PARTITION (dt='1') LOCATION '{}';
         INSERT INTO t PARTITION (dt) VALUES ('old', '1'), ('other', '2');
         CREATE TABLE whole STORED AS TEXTFILE AS SELECT 'old' v",
        hadoop.path("elsewhere")
    ));
    let writer =
        |day: &str| hadoop.hive_writer("t", json!({"column": ["v"], "partition": {"dt": day}}));
    hadoop.sync(constant_rows("new", 1), writer("1")).exits(0);
    hadoop
        .sync(constant_rows("new", 1), hadoop.hive_writer("whole", json!({"column": ["v"]})))
        .exits(0);
    assert_eq!(
        hadoop.hive("SELECT * FROM t ORDER BY dt;\nSELECT * FROM whole"),
        "new\t1\nother\t2\nnew"
    );

    // A day without rows is an empty partition, whether or not it was there.
    let source = Database::with(Kind::MariaDb, "CREATE TABLE s (v TEXT)");
    for day in ["2", "3"] {
        hadoop.sync(source.reader("s", json!({})), writer(day)).exits(0);
    }
    assert_eq!(hadoop.hive("SHOW PARTITIONS t;\nSELECT * FROM t"), "dt=1\ndt=2\ndt=3\nnew\t1");
}

fn a_column_that_the_table_lacks_gives_the_statement_that_adds_it(engine: Engine) {
    let (hadoop, (source, rows)) = (Hadoop::with(engine), orders());
    let select = select();
    hadoop.hive("CREATE TABLE t (id int, note string) PARTITIONED BY (dt string) STORED AS ORC");
    let load = || {
        hadoop.sync(
            source.reader("orders", json!({})),
            hadoop.hive_writer("t", json!({"partition": "dt=1"})),
        )
    };
    let statement = "ALTER TABLE `t` ADD COLUMNS (`amount` decimal(18,2), `at` timestamp)";
    load().exits(1).says(statement);
    assert_eq!(hadoop.tree("t"), []);
    hadoop.hive(statement);
    load().exits(0);
    assert_eq!(hadoop.hive(&format!("{select} t ORDER BY id")), rows);
}

fn a_load_that_fails_or_is_refused_registers_nothing(engine: Engine) {
    let hadoop = Hadoop::with(engine);
    hadoop.hive(
        "CREATE TABLE t (v int) PARTITIONED BY (dt string) STORED AS ORC;
         INSERT INTO t PARTITION (dt) VALUES (7, '1');
         CREATE TABLE buckets (v int) CLUSTERED BY (v) INTO 2 BUCKETS STORED AS ORC;
         CREATE VIEW seen AS SELECT v FROM t",
    );
    let before = hadoop.tree("");
    for (table, partition, cause) in [
        ("t", "dt=1", "columnar-number-out-of-range"),
        ("t", "dt=2", "columnar-number-out-of-range"),
        ("t", "day=2", "hive-partition-keys $keys=dt"),
        ("t", "", "hive-partition-keys $keys=dt"),
        ("buckets", "", "hive-table-bucketed"),
        ("seen", "", "hive-table-is-view"),
        ("absent", "", "base-text $text=not found"),
    ] {
        let writer = hadoop.hive_writer(table, json!({"column": ["v"], "partition": partition}));
        hadoop.sync(constant_rows("3000000000", 1), writer).exits(1).reports(cause);
    }
    assert_eq!(hadoop.hive("SHOW PARTITIONS t;\nSELECT v FROM t"), "dt=1\n7");
    assert_eq!(hadoop.tree(""), before);
}

fn a_partition_value_that_hive_would_show_as_null_is_refused(engine: Engine) {
    let hadoop = Hadoop::with(engine);
    hadoop.hive("CREATE TABLE t (v string) PARTITIONED BY (dt date, h int) STORED AS ORC");
    let load = |partition: &str| {
        let writer = hadoop.hive_writer("t", json!({"column": ["v"], "partition": partition}));
        hadoop.sync(constant_rows("a", 1), writer)
    };
    load("dt=20240305/h=1").exits(1).reports("hive-partition-value-invalid $value=20240305");
    load("dt=2024-03-05/h=1am").exits(1).reports("hive-partition-value-invalid $value=1am");
    // Both spellings are one partition.
    load("dt=2024-03-05/h=01").exits(0);
    load("dt=2024-03-05/h=1").exits(0);
    assert_eq!(hadoop.hive("SELECT * FROM t"), "a\t2024-03-05\t1");
}

fn a_location_that_holds_other_tables_or_partitions_is_not_replaced(engine: Engine) {
    let hadoop = Hadoop::with(engine);
    hadoop.hive(&format!(
        "CREATE TABLE t (v string) PARTITIONED BY (dt string) STORED AS ORC;
         INSERT INTO t PARTITION (dt) VALUES ('kept', '2');
         ALTER TABLE t ADD PARTITION (dt='1') LOCATION '{}'",
        hadoop.path("t")
    ));
    let database = format!("hdfs://testbed/{}", hadoop.name);
    for (table, keys, held) in [
        ("t", json!({"column": ["v"], "partition": "dt=1"}), "`dt=2`"),
        ("fresh", json!({"column": ["v"], "createTable": true, "location": database}), "`t`"),
    ] {
        let load = hadoop.sync(constant_rows("new", 1), hadoop.hive_writer(table, keys));
        load.exits(1).reports(&format!("hive-location-shared $name={held}"));
    }
    assert_eq!(hadoop.hive("SELECT v FROM t WHERE dt = '2'"), "kept");
}

fn the_named_server_reads_the_source_s_times_with_its_default_settings(engine: Engine) {
    let hadoop = Hadoop::with(engine);
    let source = Database::with(
        Kind::MariaDb,
        "CREATE TABLE s (id INT, day DATE, at DATETIME(6));
         INSERT INTO s VALUES (1, '2024-03-05', '2024-03-05 00:11:25'),
             (2, '0001-01-01', '0001-01-01 00:00:00'), (3, '1000-01-01', '1899-12-30 00:00:00'),
             (4, '9999-12-31', '1988-07-01 12:00:00.000001')",
    );
    let rows = source.sql("SELECT * FROM s");
    for format in ["parquet", "orc"] {
        let (table, keys) =
            (format!("t_{format}"), json!({"createTable": true, "fileType": format}));
        hadoop.sync(source.reader("s", json!({})), hadoop.hive_writer(&table, keys)).exits(0);
        let query = format!("SELECT id, CAST(day AS string), {} FROM {table}", in_micros("at"));
        assert_eq!(hadoop.hive(&query), rows, "{format}");
        // What is written for Spark suits a Hive in the same zone too.
        assert_eq!(hadoop.ask(Engine::Hive, &query), rows, "{format}");
        let reader = hdfs_reader(hadoop.at(&table, json!({"fileType": format})));
        let printed = hadoop.sync(reader, printer()).exits(0);
        printed.says("0001-01-01\t0001-01-01 00:00:00\n").says("1000-01-01\t1899-12-30 00:00:00\n");
    }
}

fn the_files_of_another_table_format_are_not_replaced(engine: Engine) {
    let hadoop = Hadoop::with(engine);
    // Any InputFormat but Parquet's own stands for Hudi's, which the server lacks.
    hadoop.ask(
        Engine::Hive,
        &format!(
            "CREATE TABLE other (v string) STORED AS PARQUET;
             CREATE TABLE lake (v string) PARTITIONED BY (dt string) STORED AS PARQUET;
             dfs -mkdir {0}/lake/.hoodie {0}/lake/dt=1;
             dfs -touchz {0}/other/data.parquet {0}/lake/dt=1/data.parquet;
             ALTER TABLE other SET FILEFORMAT
                 INPUTFORMAT 'org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat'
                 OUTPUTFORMAT 'org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat'
                 SERDE 'org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe'",
            format_args!("/{}", hadoop.name)
        ),
    );
    let before = hadoop.tree("");
    for (table, partition, cause) in
        [("other", "", "SymlinkTextInputFormat"), ("lake", "dt=1", "Hudi")]
    {
        let writer = hadoop.hive_writer(table, json!({"column": ["v"], "partition": partition}));
        hadoop.sync(constant_rows("new", 1), writer).exits(1).says(cause);
    }
    assert_eq!(hadoop.tree(""), before);
}

on_both_engines!(
    it_learns_a_text_table_s_spelling_and_matches_columns_by_name,
    it_creates_the_table_from_the_source,
    it_replaces_what_hive_wrote_wherever_the_partition_lies_and_nothing_else,
    a_column_that_the_table_lacks_gives_the_statement_that_adds_it,
    a_load_that_fails_or_is_refused_registers_nothing,
    a_partition_value_that_hive_would_show_as_null_is_refused,
    a_location_that_holds_other_tables_or_partitions_is_not_replaced,
    the_named_server_reads_the_source_s_times_with_its_default_settings,
    the_files_of_another_table_format_are_not_replaced,
);

#[test]
fn a_table_is_created_external_where_managed_tables_must_be_transactional() {
    let hadoop = Hadoop::new();
    // Hive 2.3 does not enforce this setting of Hive 3, but it reports it.
    let url = format!("{}?hive.strict.managed.tables=true", hadoop.hive_url());
    let keys = json!({"jdbcUrl": url, "column": ["v"], "createTable": true});
    hadoop.sync(constant_rows("a", 1), hadoop.hive_writer("t", keys)).exits(0);
    let described = hadoop.hive("DESCRIBE FORMATTED t;\nSELECT * FROM t");
    let words = described.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        words.contains("EXTERNAL_TABLE") && words.contains("external.table.purge true"),
        "{words}"
    );
    assert!(described.ends_with("\na"));
}

#[test]
fn a_column_name_is_never_taken_for_a_variable() {
    let hadoop = Hadoop::new();
    let keys = json!({"column": ["a${system:user.name}"], "createTable": true});
    hadoop
        .sync(constant_rows("a", 1), hadoop.hive_writer("t", keys))
        .exits(1)
        .reports("columnar-name-is-variable");
    assert_eq!(hadoop.hive("SHOW TABLES"), "");
}
