//! Targets that compare keys more loosely than the source.

use serde_json::json;

use super::fixture::{Job, by};
use crate::databases::{Database, Kind};

fn keyed_by(kind: Kind, key: &str) -> Database {
    Database::with(kind, &format!("CREATE TABLE t (k {key} PRIMARY KEY, n BIGINT);"))
}

fn source() -> Database {
    let source = keyed_by(Kind::PostgreSql, "TEXT");
    source.sql("INSERT INTO t VALUES ('a', 1), ('A', 2), ('b', 3), ('b ', 4)");
    source
}

fn count(database: &Database) -> String {
    database.sql("SELECT COUNT(*) FROM t")
}

#[test]
fn a_loose_key_is_refused_until_it_is_altered() {
    let source = source();
    for (kind, loose, exact) in [
        (Kind::MariaDb, "utf8mb4_general_ci", "utf8mb4_nopad_bin"),
        (Kind::MySql, "utf8mb4_bin", "utf8mb4_0900_bin"),
    ] {
        let target = keyed_by(kind, &format!("VARCHAR(9) COLLATE {loose}"));
        let job = Job::between(&source, &target, by("n", 9));
        let cure = format!("ALTER TABLE t MODIFY `k` VARCHAR(255) COLLATE {exact} NOT NULL");
        job.run().exits(1).says(loose).says(&cure).says("allowLooseKeys");
        assert_eq!(count(&target), "0");
        target.sql(&cure);
        job.sync();
        assert_eq!(count(&target), "4");
    }
}

#[test]
fn a_job_may_vouch_for_its_keys() {
    let (source, target) = (source(), keyed_by(Kind::Sqlite, "TEXT COLLATE NOCASE"));
    let job = Job::between(&source, &target, by("n", 9));
    job.run().exits(1).says("column k of table t is compared by NOCASE");
    job.set("reader", "incremental", json!({"cursor": "n", "allowLooseKeys": true}));
    job.sync();
    assert_eq!(count(&target), "3");
}

#[test]
fn a_nondeterministic_collation_is_refused() {
    let target = Database::with(
        Kind::PostgreSql,
        "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
         CREATE TABLE t (k TEXT COLLATE loose PRIMARY KEY, n BIGINT);",
    );
    let source = source();
    Job::between(&source, &target, by("n", 9)).run().exits(1).says("compared by loose");
}

#[test]
fn a_uuid_fits_any_collation() {
    let (source, target) = (keyed_by(Kind::PostgreSql, "UUID"), keyed_by(Kind::MySql, "CHAR(36)"));
    source.sql("INSERT INTO t VALUES (gen_random_uuid(), 1)");
    assert_eq!(Job::between(&source, &target, by("n", 9)).sync(), 1);
}

#[test]
fn a_target_is_no_looser_than_its_source() {
    let collated = |name| format!("VARCHAR(9) COLLATE {name}");
    let source = keyed_by(Kind::MariaDb, &collated("utf8mb3_general_ci"));
    source.sql("INSERT INTO t VALUES ('ss', 1), ('ß', 2)");
    let sync = |target: &Database| Job::between(&source, target, by("n", 9)).run();
    sync(&keyed_by(Kind::MySql, &collated("utf8mb4_0900_ai_ci"))).exits(1).says("0900_ai_ci");
    for target in [
        keyed_by(Kind::MySql, &collated("utf8mb4_general_ci")),
        keyed_by(Kind::MySql, &collated("utf8mb4_bin")),
        keyed_by(Kind::PostgreSql, "CHAR(9)"),
    ] {
        sync(&target).exits(0);
        assert_eq!(count(&target), "2");
    }
}

#[test]
fn padded_types_and_loose_indexes_are_refused() {
    let by_index = Database::with(
        Kind::PostgreSql,
        "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
         CREATE TABLE t (k TEXT NOT NULL, n BIGINT); CREATE UNIQUE INDEX ON t (k COLLATE loose);",
    );
    let source = source();
    for (target, cause) in [
        (by_index, "by loose"),
        (keyed_by(Kind::PostgreSql, "CHAR(9)"), "by CHAR"),
        (keyed_by(Kind::MySql, "CHAR(9) COLLATE utf8mb4_0900_bin"), "by CHAR"),
    ] {
        Job::between(&source, &target, by("n", 9)).run().exits(1).says(cause);
    }
}

#[test]
fn mysqls_other_unique_indexes_are_no_looser_than_the_sources() {
    let source = Database::with(
        Kind::PostgreSql,
        "CREATE TABLE t (n BIGINT PRIMARY KEY, mail TEXT UNIQUE, v INT);
         INSERT INTO t VALUES (1, 'a@x', 7), (2, 'A@x', 7);",
    );
    let sync = |mail: &str, more: &str| {
        let table =
            format!("CREATE TABLE t (n BIGINT PRIMARY KEY, mail VARCHAR(9) {mail}, v INT, {more})");
        let target = Database::with(Kind::MariaDb, &table);
        (Job::between(&source, &target, by("n", 9)).run(), count(&target))
    };
    let exact = "COLLATE utf8mb4_nopad_bin";
    sync("", "UNIQUE (mail)").0.exits(1).says("column mail of table t is compared by");
    sync(exact, "UNIQUE (mail(2))").0.exits(1).says("on the start of mail");
    sync(exact, "UNIQUE (v)").0.exits(1).says("unique index on v");
    assert_eq!(sync(exact, "UNIQUE (mail), UNIQUE (v, n)").1, "2");
}

#[test]
fn a_key_that_the_target_would_change_is_dirty() {
    for (from, to, keys) in [
        ("TIMESTAMP", "DATETIME", "('2024-01-01 00:00:00', 1), ('2024-01-01 00:00:00.2', 2)"),
        ("TEXT", "INT", "('7', 1), ('007', 2)"),
    ] {
        let (source, target) = (keyed_by(Kind::PostgreSql, from), keyed_by(Kind::MariaDb, to));
        source.sql(&format!("INSERT INTO t VALUES {keys}"));
        let job = Job::between(&source, &target, by("n", 9));
        job.edit(|job| job["setting"] = json!({"errorLimit": {"record": 1}}));
        job.run().exits(0).says("would change this key");
        assert_eq!(target.sql("SELECT n FROM t"), "1");
    }
}
