//! Verifying with a folder of ORC or Parquet files at one end.

use std::fs;

use serde_json::{Value, json};

use crate::databases::{Database, Kind};
use crate::incremental::fixture::Job;

const TABLE: &str =
    "CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9), code CHAR(4), amount DECIMAL(9,2),
    ratio FLOAT, day DATE, wall DATETIME(6), instant TIMESTAMP NULL, data BLOB) CHARSET utf8mb4;";
const ROWS: &str = "INSERT INTO t VALUES
    (1, '北京', 'ab', 1.5, 0.1, '2024-02-29', '1988-07-01 01:02:03.456789', '2024-03-05 08:00:00', x'00ff'),
    (2, '', '', -0.01, -1e30, '1000-01-01', '9999-12-31 23:59:59', NULL, ''),
    (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)";
const COLUMNS: &str = "id int, name string, code char(4), amount decimal(12,4), ratio float, day date, \
    wall timestamp, instant timestamp, data binary";

/// The kind and key of each difference.
#[track_caller]
fn differences(job: &Job) -> Vec<String> {
    let found = job.0.run(&["verify", "job.json", "--json"]);
    let rows =
        found.json()["rows"].as_array().unwrap_or_else(|| panic!("{}", found.output())).clone();
    found.exits(i32::from(!rows.is_empty()));
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    rows.iter().map(|row| format!("{} {}", text(&row["kind"]), text(&row["key"]))).collect()
}

#[test]
fn a_folder_is_compared_as_a_target_and_as_a_source() {
    for format in ["orc", "parquet"] {
        let source = Database::with(Kind::MariaDb, &format!("{TABLE} {ROWS}"));
        let job = Job::new(source.reader("t", json!({})), json!({"name": "hdfswriter"}));
        let folder = job.0.path("out");
        let column =
            |it: &str| it.split_once(' ').map(|(name, kind)| json!({"name": name, "type": kind}));
        let files = json!({
            "defaultFS": "file:///", "path": folder, "fileType": format, "fileName": "t", "writeMode": "truncate",
            "column": COLUMNS.split(", ").map(column).collect::<Vec<_>>(),
        });
        job.edit(|job| job["content"][0]["writer"]["parameter"] = files);
        assert_eq!(differences(&job).len(), 3, "nothing is loaded yet");
        job.sync();
        assert_eq!(differences(&job), [""; 0]);

        let target = Database::with(Kind::MariaDb, TABLE);
        let files =
            json!({"defaultFS": "file:///", "path": folder, "fileType": format, "column": ["*"]});
        let back = Job::new(
            json!({"name": "hdfsreader", "parameter": files}),
            target.writer("t", json!({})),
        );
        back.sync();
        assert_eq!(differences(&back), [""; 0]);
        target.sql("UPDATE t SET name = NULL WHERE id = 2");
        assert_eq!(differences(&back), ["different id=2"]);
        back.set("reader", "preSql", json!(["DELETE FROM t"]));
        back.0.run(&["verify", "job.json"]).exits(2).reports("syncjob-verify-pre-sql");

        source.sql("UPDATE t SET wall = wall + INTERVAL 1 MICROSECOND WHERE id = 1; UPDATE t SET id = 4 WHERE id = 3");
        assert_eq!(differences(&job), ["missing id=4", "extra id=3", "different id=1"]);
        job.0.run(&["verify", "job.json", "--repair"]).exits(2).reports("verify-cannot-repair");
        job.sync();
        let files = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path());
        let file = files.filter(|file| file.is_file()).max().unwrap();
        fs::copy(file, folder.join("again")).unwrap();
        assert_eq!(differences(&job), ["extra id=1", "extra id=2", "extra id=4"]);

        // Without the key, a row is known by all its values.
        source.sql("ALTER TABLE t DROP PRIMARY KEY; INSERT INTO t SELECT * FROM t WHERE id < 4");
        assert!(
            matches!(&differences(&job)[..], [only] if only.starts_with("extra id=4, name=NULL"))
        );
    }
}
