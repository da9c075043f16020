//! Folders of ORC and Parquet files that differ, are damaged, or belong to another table format.

use super::*;
use crate::databases::Kind;
use crate::support::Reports;

const FORMATS: [&str; 2] = ["orc", "parquet"];

/// Writes one row of text columns to `path`. Gives the file.
fn write(
    sandbox: &Sandbox,
    format: &str,
    path: &str,
    names: &str,
    row: &str,
) -> std::path::PathBuf {
    let types =
        names.split(' ').map(|name| format!("{name} string")).collect::<Vec<_>>().join(", ");
    let source = hdfs_reader(json!({"path": sandbox.write("source", row), "fieldDelimiter": " "}));
    let (folder, name) = path.rsplit_once('/').unwrap();
    let folder = sandbox.path(folder);
    let keys =
        json!({"path": folder, "fileName": name, "fileType": format, "column": columns(&types)});
    sync(sandbox, source, hdfs_writer(keys)).exits(0);
    folder.join(files_below(&folder).iter().find(|file| file.starts_with(name)).unwrap())
}

fn read(sandbox: &Sandbox, format: &str, keys: Value) -> Finished {
    let keys = with(json!({"path": sandbox.path("t"), "fileType": format}), keys);
    sync(sandbox, hdfs_reader(keys), printer())
}

/// Four files: in the usual order, in another, without a column, and as old Hive names them.
fn mixed_folder(format: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    write(&sandbox, format, "t/a", "id card city", "1 card1 city1");
    write(&sandbox, format, "t/b", "CITY id card", "city2 2 card2");
    write(&sandbox, format, "t/c", "id city", "3 city3");
    write(&sandbox, format, "t/d", "_col0 _col1", "4 card4");
    sandbox
}

fn says_rows(printed: Finished, rows: &[&str]) {
    let lines = rows.iter().map(|row| format!("\n{}\n", row.replace(' ', "\t")));
    lines.fold(printed.exits(0), |printed, line| printed.says(&line));
}

#[test]
fn the_columns_of_a_folder_s_files_are_matched_by_name() {
    for format in FORMATS {
        let sandbox = mixed_folder(format);
        let all = ["1 card1 city1", "2 card2 city2", "3 null city3", "4 card4 null"];
        says_rows(read(&sandbox, format, json!({})), &all);
        let listed = json!([{"index": 2, "type": "string"}, {"index": 0, "type": "long"}]);
        let picked = ["city1 1", "city2 2", "city3 3", "null 4"];
        says_rows(read(&sandbox, format, json!({"column": listed})), &picked);

        // A list of indexes cannot tell a renamed column from a new one, and `*` keeps it apart.
        write(&sandbox, format, "t/e", "id card town", "5 card5 town5");
        read(&sandbox, format, json!({"column": listed}))
            .exits(1)
            .reports("columnar-column-renamed $name=city $other=town");
        says_rows(read(&sandbox, format, json!({})), &["1 card1 city1 null", "5 card5 null town5"]);
    }
}

#[test]
fn a_table_takes_the_columns_of_files_by_name() {
    for format in FORMATS {
        let target = Database::with(Kind::MariaDb, "CREATE TABLE d (city TEXT, id INT, card TEXT)");
        let sandbox = mixed_folder(format);
        let reader = hdfs_reader(json!({"path": sandbox.path("t"), "fileType": format}));
        sync(&sandbox, reader, target.writer("d", json!({}))).exits(0);
        assert_eq!(
            target.sql("SELECT id, card, city FROM d ORDER BY id"),
            "1\tcard1\tcity1\n2\tcard2\tcity2\n3\tNULL\tcity3\n4\tcard4\tNULL"
        );
    }
}

#[test]
fn datax_s_keys_pick_columns_by_name_leave_some_out_and_add_partitions() {
    for format in FORMATS {
        let sandbox = Sandbox::new();
        write(&sandbox, format, "t/at=10%3A00/n=1/a", "id city", "1 city1");
        write(
            &sandbox,
            format,
            "t/at=__HIVE_DEFAULT_PARTITION__/n=2/a",
            "city card id",
            "city2 card2 2",
        );
        let entries = (0..).zip(["id", "card", "city"]);
        let named: Value = entries
            .map(|(index, name)| json!({"index": index, "name": name, "type": "string"}))
            .collect();
        let keys = json!({"supportAddMiddleColumn": true, "column": named});
        says_rows(read(&sandbox, format, keys.clone()), &["1 null city1", "2 card2 city2"]);

        let partitions = json!([{"type": "string", "value": "at"}, {"type": "long", "value": "n"}]);
        let keys = with(keys, json!({"ignoreIndex": [2], "hivePartitionColumn": partitions}));
        says_rows(read(&sandbox, format, keys), &["1 null null 10:00 1", "2 card2 null null 2"]);

        let absent = json!({"hivePartitionColumn": [{"type": "string", "value": "dt"}]});
        read(&sandbox, format, absent)
            .exits(1)
            .reports("columnar-partition-folders $count=0 $name=dt");
        let unnamed =
            json!({"supportAddMiddleColumn": true, "column": [{"index": 0, "type": "long"}]});
        read(&sandbox, format, unnamed).exits(1).reports("columnar-column-needs-name.remedy");
    }
}

#[test]
fn a_damaged_orc_file_prints_no_panic() {
    let sandbox = Sandbox::new();
    let path = write(&sandbox, "orc", "t/a", "id city", "1 city1");
    let whole = fs::read(&path).unwrap();
    let mut caught = 0;
    // The bytes before the text are the headers of compressed streams, on which the library panics.
    let text = whole.windows(8).position(|bytes| bytes == b"\x0b\0\0city1").unwrap() + 3;
    for at in text - 12..text {
        let mut damaged = whole.clone();
        damaged[at] ^= 0xfe;
        fs::write(&path, damaged).unwrap();
        let output = read(&sandbox, "orc", json!({})).never_says("panicked").output();
        caught += usize::from(output.reports("columnar-file-damaged"));
    }
    assert!(caught > 0);
    fs::write(&path, &whole[..whole.len() - 9]).unwrap();
    let output = read(&sandbox, "orc", json!({})).exits(1).output();
    assert!(output.reports("columnar-file-undecodable") || output.reports("columnar-file-damaged"));
}

#[test]
fn orc_files_have_a_writer_version_that_hive_2_0_knows() {
    let sandbox = Sandbox::new();
    let file = fs::read(write(&sandbox, "orc", "t/a", "id", "1")).unwrap();
    // The postscript ends with field 6, the version; field 8000, the magic; and its own length.
    let [.., 0x30, version, 0x82, 0xf4, 0x03, 3, b'O', b'R', b'C', _] = file[..] else {
        panic!("no version in {file:?}");
    };
    assert!(version <= 3, "Hive 2.0's reader has an array of the versions 0 to 3, not {version}");
}

#[test]
fn the_files_of_tables_that_keep_dead_rows_are_not_read() {
    for (data, metadata, format) in [
        ("dt=1/delta_0000001_0000001_0000", "_orc_acid_version", "transactional"),
        ("base_0000002_v0000009", "_orc_acid_version", "transactional"),
        ("dt=1", ".hoodie/hoodie.properties", "Hudi"),
        ("dt=1", "_delta_log/0.json", "Delta Lake"),
        ("data/dt=1", "metadata/v1.metadata.json", "Iceberg"),
        ("dt=1/bucket-0", "schema/schema-0", "Paimon"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(format!("t/{data}/000000_0"), "dead\n");
        sandbox.write(format!("t/{metadata}"), "");
        let keys = json!({"path": sandbox.path(format!("t/{data}"))});
        read(&sandbox, "text", keys)
            .exits(1)
            .reports(&format!("files-table-format $format={format}"));
    }
    let sandbox = Sandbox::new();
    sandbox.write("t/base_20240305/a", "plain\n");
    sandbox.write("t/delta_20240305_20240306/a", "plain\n");
    read(&sandbox, "text", json!({})).exits(0).says("plain\nplain\n");
}

#[test]
fn a_scaffolded_folder_of_parquet_asks_for_the_zone_of_its_readers() {
    let sandbox = Sandbox::new();
    let source = Database::with(
        Kind::MariaDb,
        "CREATE TABLE s (at DATETIME); INSERT INTO s VALUES ('2024-03-05 00:11:25')",
    );
    scaffold(&sandbox, &source, &["--to", "t", "--format", "parquet"])
        .exits(0)
        .says("-p warehouse.timezone=");
    let run = "run project -p warehouse.timezone=Asia/Shanghai";
    run_with(&sandbox, &[("source", &source)], run).exits(0);
    read(&sandbox, "parquet", json!({})).exits(0).says("2024-03-05 00:11:25");
    read(&sandbox, "parquet", json!({"parquetTimeZone": "UTC"}))
        .exits(0)
        .says("2024-03-04 16:11:25");
}

#[test]
fn a_mysql_timestamp_is_stored_as_its_session_shows_it() {
    let source = Database::with(
        Kind::MariaDb,
        "CREATE TABLE s (at TIMESTAMP NULL);
         SET time_zone = '+00:00'; INSERT INTO s VALUES ('2024-03-05 00:11:25')",
    );
    for format in FORMATS {
        let sandbox = Sandbox::new();
        let reader = source.reader("s", json!({"session": ["SET time_zone = '-03:00'"]}));
        let keys = json!({"path": sandbox.path("t"), "fileType": format, "column": columns("at timestamp")});
        sync(&sandbox, reader, hdfs_writer(keys)).exits(0);
        read(&sandbox, format, json!({})).exits(0).says("2024-03-04 21:11:25");
    }
}
