//! `dagferry checkpoint`, and what is stored.

use serde_json::json;

use super::fixture::{Job, file_writer, insert, rows, with_table};
use crate::databases::{Database, Kind};

fn two_days(target: Kind) -> (Database, Database, Job) {
    let (source, target) = (with_table(Kind::Sqlite), with_table(target));
    source.sql(
        &(insert("t", [1], "'2024-03-05 08:00:00'") + &insert("t", [2], "'2024-03-06 08:00:00'")),
    );
    let job = Job::between(&source, &target, json!({"cursor": "at", "margin": 0}));
    (source, target, job)
}

#[test]
fn shows_sets_and_resets() {
    let (source, target, job) = two_days(Kind::MariaDb);
    job.checkpoint("show", &[]).exits(0).reports("sync-lag-first-load");
    assert_eq!(target.sql("SHOW TABLES"), "t", "showing changes nothing");

    job.checkpoint("set", &["yesterday"]).exits(2).reports("cursor-unreadable-value");
    job.checkpoint("set", &["2999-01-01 00:00:00"]).exits(2).reports("cursor-not-in-the-past");
    job.checkpoint("set", &["2024-03-05 08:00:00", "--table", "u"])
        .exits(2)
        .reports("incremental-nothing-to-set");
    let set = job.checkpoint("set", &["2024-03-05 08:00:00", "--json"]).exits(0).json();
    assert_eq!(set["positions"][0]["newest"], "2024-03-06 08:00:00");
    assert!(set["positions"][0]["lag_seconds"].as_f64().unwrap() > 86_400.0);
    job.settle(0);
    assert_eq!(target.sql("SELECT id FROM t"), "2");
    job.checkpoint("show", &[]).exits(0).says("2024-03-06 08:00:00").reports("sync-lag-none");

    job.checkpoint("reset", &[]).exits(0).reports("sync-lag-first-load");
    assert_eq!(job.sync(), 2);
    assert_eq!(rows(&target), rows(&source));

    job.set("reader", "incremental", json!(null));
    job.checkpoint("show", &[]).exits(2).reports("syncjob-not-incremental");
}

#[test]
fn the_position_belongs_to_source_and_target_and_a_changed_job_is_explained() {
    let (source, target, job) = two_days(Kind::PostgreSql);
    job.settle(0);
    let job = Job::between(&source, &target, json!({"cursor": "at"}));
    assert_eq!(job.sync(), 0);

    job.set("reader", "where", json!("v = 0"));
    job.run()
        .exits(1)
        .reports("incremental-key-changed $key=where $new=v = 0")
        .reports("incremental-absent")
        .says("checkpoint reset");
    job.checkpoint("set", &[]).exits(0);
    assert_eq!(job.sync(), 0);

    source.sql("ALTER TABLE t ADD note TEXT");
    job.run().exits(1).reports("evolve-not-allowed").says("ALTER TABLE t ADD COLUMN");
    job.set("reader", "incremental", json!({"cursor": "id"}));
    job.checkpoint("set", &[]).exits(2).reports("cursor-position-of-other-cursor");
}

#[test]
fn a_changed_transformer_or_format_is_noticed() {
    let (_source, _target, job) = two_days(Kind::Sqlite);
    let pad = |with: &str| {
        let parameter = json!({"columnIndex": 1, "paras": ["l", "3", with]});
        let list = json!([{"name": "dx_pad", "parameter": parameter}]);
        job.edit(|job| job["content"][0]["transformer"] = list);
    };
    job.settle(0);
    for with in ["0", "9"] {
        pad(with);
        job.run().exits(1).reports("incremental-key-changed $key=transformer").says("dx_pad");
        job.checkpoint("set", &[]).exits(0);
        assert_eq!(job.sync(), 0);
    }
    let mut file: serde_json::Value = serde_json::from_str(&job.0.read("job.json")).unwrap();
    file["common"] = json!({"column": {"timeZone": "UTC"}});
    job.0.write("job.json", file.to_string());
    job.run().exits(1).says("common.column.timeZone");
}

/// Never change this text: it is what the first release wrote.
const VERSION_1: &str = r#"{"version":1,"revision":7,"source":"sqlite:FILE","table":"t","target":"t",
    "definition":{"column":"id, v, at","cursor":"at","key":"id"WRITTEN},"keys":[["1","2"]],
    "state":{"position":[{"text":"2024-03-05 08:00:00"},{"number":"1"}],"compensated_at":1709625600000000,
    "sightings":[{"value":{"text":"2024-03-06 08:00:00"},"at":1709712000000000}],"warned":true,
    "nulls":{"count":0,"last_key":[]}}}"#;

#[test]
fn a_checkpoint_of_version_1_is_found_and_read_and_a_later_one_is_refused() {
    let (source, target, to_table) = two_days(Kind::Sqlite);
    let file = source.sql("SELECT file FROM pragma_database_list WHERE name = 'main'");
    let saved = VERSION_1.replace("FILE", &file);
    let id = |name: &str| hex::encode(&<sha2::Sha256 as sha2::Digest>::digest(name)[..16]);
    target.sql(&format!(
        "CREATE TABLE dagferry_checkpoints (target_id, source_id, revision, checkpoint);
         INSERT INTO dagferry_checkpoints VALUES ('{}', '{}', 7, '{}')",
        id("t"),
        id(&format!("t of sqlite:{file}")),
        saved.replace("WRITTEN", r#","writer.column":"*""#),
    ));
    to_table.set("reader", "column", json!(["id", "v", "at"]));
    assert_eq!(to_table.sync(), 1);
    assert_eq!(target.sql("SELECT id FROM t"), "2");

    let reader = json!({"column": ["id", "v", "at"], "incremental": {"cursor": "at"}});
    let to_files = Job::new(source.reader("t", reader), file_writer());
    to_files.0.write("out/.checkpoint-t-0a1b.json", format!("[{}]", saved.replace("WRITTEN", "")));
    to_files.sync();
    assert_eq!(to_files.lines(), ["2\t0\t2024-03-06 08:00:00"]);

    target.sql(r#"UPDATE dagferry_checkpoints SET checkpoint = '{"version": 2}'"#);
    to_table
        .run()
        .exits(1)
        .reports("incremental-checkpoint-too-new $version=2")
        .reports("incremental-checkpoint-too-new.remedy");
    target.sql("UPDATE dagferry_checkpoints SET checkpoint = '{'");
    to_table.run().exits(1).reports("incremental-checkpoint-damaged");
}
