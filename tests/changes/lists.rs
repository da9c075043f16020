//! `"as": "changes"`, into a SQL table and into folders.

use std::fs;

use serde_json::{Value, json};
use walkdir::WalkDir;

use super::{all_tables, by_log};
use crate::databases::{Database, Kind};
use crate::incremental::fixture::{Job, file_writer};

const CREATE: &str =
    "CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL); INSERT INTO t VALUES (1, 1);";

pub(super) fn as_changes(source: &Database) -> Value {
    let mut incremental = by_log(source);
    incremental["as"] = json!("changes");
    incremental
}

pub(super) fn to_dated_files(source: &Database) -> Job {
    let job = Job::new(all_tables(source, as_changes(source)), file_writer());
    job.set("writer", "path", json!("out/@table/dt=@date"));
    job.set("writer", "schemaChanges", json!("evolve"));
    job
}

/// The fields of a table's lines in the order of `_pos`, each line with the name of its folder.
pub(super) fn read_changes(job: &Job, table: &str) -> Vec<(String, Vec<String>)> {
    let files = WalkDir::new(job.0.path("out").join(table)).into_iter();
    let files = files.filter_entry(|it| !it.file_name().to_string_lossy().starts_with('.'));
    let mut lines = Vec::new();
    for file in files.map(Result::unwrap).filter(|it| it.file_type().is_file()) {
        let folder = file.path().parent().unwrap().file_name().unwrap().to_string_lossy();
        for line in fs::read_to_string(file.path()).unwrap().lines() {
            lines.push((
                folder.to_string(),
                line.split('\t').map(str::to_owned).collect::<Vec<_>>(),
            ));
        }
    }
    lines.sort_by_cached_key(|(_, fields)| fields.last().unwrap().parse::<i64>().unwrap());
    lines
}

#[test]
fn each_change_is_appended_to_a_table() {
    let (source, target) = (Database::with(Kind::MySql, CREATE), Database::new(Kind::PostgreSql));
    let job =
        Job::new(all_tables(&source, as_changes(&source)), target.writer("@table_log", json!({})));
    job.set("reader", "where", json!("n < 9"));
    job.sync();
    source.sql(
        "INSERT INTO t VALUES (2, 2), (3, 9); UPDATE t SET n = 4 WHERE id = 2; UPDATE t SET id = 5 WHERE id = 1;
         UPDATE t SET n = 9 WHERE id = 2; UPDATE t SET n = 6 WHERE id = 3; ALTER TABLE t ADD m INT DEFAULT 7;
         DELETE FROM t WHERE id = 3; TRUNCATE t",
    );
    job.sync();
    assert_eq!(job.sync(), 0);
    assert_eq!(
        target
            .sql("SELECT concat_ws(' ', _op, id, n, m) FROM t_log ORDER BY _pos")
            .replace('\n', ", "),
        "read 1 1 7, insert 2 2 7, update 2 4 7, delete 1 1 7, insert 5 1 7, delete 2 4 7, \
         insert 3 6 7, delete 3 6 7, truncate"
    );
    target.sql("DELETE FROM t_log WHERE _op <> 'truncate'");
    source.sql(
        "INSERT INTO t VALUES (7, 7, 7); CREATE TABLE ghost (id INT PRIMARY KEY, o INT, n INT);
         INSERT INTO ghost VALUES (8, 1, 8); RENAME TABLE t TO old, ghost TO t",
    );
    job.sync();
    assert_eq!(
        target.sql("SELECT concat_ws(' ', _op, id, n, o) FROM t_log ORDER BY _pos"),
        "truncate\ninsert 7 7\ntruncate\nread 8 8 1"
    );
    assert_eq!(
        target.sql("SELECT bool_and(_ts > now() - INTERVAL '1 hour' AND _ts <= now()) FROM t_log"),
        "t"
    );
}

#[test]
fn changes_go_to_the_folder_of_their_own_date() {
    let source = Database::with(Kind::MariaDb, CREATE);
    let job = to_dated_files(&source);
    job.edit(|job| {
        job["content"][0]["reader"]["parameter"]["session"] = json!(["SET time_zone = '+08:00'"])
    });
    job.sync();
    // The last second of 5 March 2024 in Beijing, and the next.
    source.sql(
        "SET timestamp = 1709654399; INSERT INTO t VALUES (2, 2);
         SET timestamp = 1709654400; UPDATE t SET n = 3 WHERE id = 2; DELETE FROM t WHERE id = 1",
    );
    assert_eq!((job.sync(), job.sync()), (3, 0));
    let lines = read_changes(&job, "t");
    let shown = lines.iter().map(|(folder, fields)| format!("{folder} {}", fields[..4].join(" ")));
    assert_eq!(lines[0].1[..3], ["1", "1", "read"]);
    assert_eq!(
        shown.skip(1).collect::<Vec<_>>(),
        [
            "dt=2024-03-05 2 2 insert 2024-03-05 23:59:59",
            "dt=2024-03-06 2 3 update 2024-03-06 00:00:00",
            "dt=2024-03-06 1 1 delete 2024-03-06 00:00:00",
        ]
    );

    job.set("writer", "schemaChanges", json!("stop"));
    source.sql("ALTER TABLE t ADD m INT");
    job.run().exits(1).reports("incremental-job-changed");
}

/// As a kill leaves it, between saving the checkpoint and confirming it.
#[test]
fn an_unconfirmed_commit_counts_only_if_its_files_are_there() {
    for is_published in [true, false] {
        let source = Database::with(Kind::MariaDb, CREATE);
        let job = to_dated_files(&source);
        let only_file = |folder: &str| {
            let files = fs::read_dir(job.0.path(folder)).unwrap().map(|it| it.unwrap().path());
            files.into_iter().find(|path| path.is_file()).unwrap()
        };
        let positions = || only_file("out/t/.dagferry-positions");
        let saved = || serde_json::from_slice::<Value>(&fs::read(positions()).unwrap()).unwrap();
        job.sync();
        let before = saved();
        source.sql("SET timestamp = 1709640000; INSERT INTO t VALUES (2, 2)");
        job.sync();

        let (mut after, file) = (saved(), only_file("out/t/dt=2024-03-05"));
        let files = [file.file_name().unwrap().to_str()];
        after[0]["unconfirmed"] =
            json!({"partition": "2024-03-05", "files": files, "before": before[0]});
        fs::write(positions(), after.to_string()).unwrap();
        if !is_published {
            fs::remove_file(&file).unwrap();
        }
        assert_eq!(job.sync(), u64::from(!is_published));
        assert_eq!(read_changes(&job, "t").len(), 2);
    }
}
