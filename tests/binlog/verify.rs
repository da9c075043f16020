//! `dagferry verify`, by itself and in a flow.

use serde_json::json;

use crate::databases::{Database, Kind};
use crate::incremental::fixture::{Job, file_writer, insert, rows, with_table};
use crate::support::Finished;

fn plain(source: &Database, target: &Database) -> Job {
    Job::new(source.reader("t", json!({})), target.writer("t", json!({})))
}

fn verify(job: &Job, flags: &[&str]) -> Finished {
    job.0.run(&[&["verify", "job.json"], flags].concat())
}

#[test]
fn one_changed_cell_is_found_among_many_rows() {
    let wide = "CREATE TABLE t (id VARCHAR(200) PRIMARY KEY, v BIGINT);";
    // The keys are long enough for their ranges to spill into the file.
    let fill = "INSERT INTO t SELECT LPAD(seq, 200, '0'), seq FROM seq_1_to_50000";
    let source = Database::with(Kind::MariaDb, &format!("{wide} {fill}"));
    let target = Database::with(Kind::PostgreSql, wide);
    let job = plain(&source, &target);
    job.sync();
    verify(&job, &[]).exits(0).reports("sync-compared $source_rows=50000 $target_rows=50000");
    target.sql("UPDATE t SET v = v + 1 WHERE v = 31337");
    let found = verify(&job, &["--json"]).exits(1).json();
    let key = format!("id={:0200}", 31337);
    assert_eq!(found["rows"], json!([{"table": "t", "kind": "different", "key": key}]));
}

#[test]
fn differences_are_listed_repaired_and_deleted() {
    for (from, to) in Kind::ALL.into_iter().zip(Kind::ALL.into_iter().cycle().skip(1)) {
        let (source, target) = (with_table(from), with_table(to));
        source.sql(&insert("t", 1..9, "'2024-03-05 08:00:00'"));
        let job = plain(&source, &target);
        job.sync();
        target.sql("UPDATE t SET id = 20 WHERE id = 1; UPDATE t SET v = NULL WHERE id = 2;");
        let before = rows(&target);
        let found =
            verify(&job, &[]).exits(1).reports("sync-compared $missing=1 $extra=1 $different=1");
        found
            .reports("sync-row-missing $table=t $key=id=1")
            .reports("sync-row-extra $table=t $key=id=20")
            .reports("sync-row-different $table=t $key=id=2");
        assert_eq!(rows(&target), before);

        verify(&job, &["--repair"])
            .exits(1)
            .reports("sync-compared-and-repaired $repaired=2 $deleted=0");
        verify(&job, &["--delete"])
            .exits(0)
            .reports("sync-compared $missing=0 $extra=1 $different=0");
        assert_eq!(rows(&target), rows(&source));
        verify(&job, &[]).exits(0);
    }
}

#[test]
fn a_fresh_copy_is_equal_in_any_kind_of_database() {
    let source = Database::with(
        Kind::MariaDb,
        r#"CREATE TABLE t (k VARCHAR(9) PRIMARY KEY, n DECIMAL(10, 2), f FLOAT, b BOOLEAN, c CHAR(5),
                           d DATETIME(6), h TIME(3), j JSON, x VARBINARY(3));
           INSERT INTO t VALUES ('a', 1.50, 0.1, 1, 'x', '2024-03-05 08:00:00.25', '01:02:03.5',
                                 '{"b":1.0,"a":[12345678901234567890]}', x'00FF'),
                                ('B', 100, 1e20, 0, '', NULL, '00:00:00', '"é"', ''),
                                ('_é', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"#,
    );
    for (kind, types) in [
        (
            Kind::MySql,
            "DECIMAL(60, 9), DOUBLE, BIT(1), VARCHAR(5), DATETIME, TIME(6), JSON, BINARY(3)",
        ),
        (Kind::PostgreSql, "NUMERIC, REAL, BOOLEAN, CHAR(5), TIMESTAMPTZ, TIME, JSONB, BYTEA"),
        (Kind::Sqlite, "NUMERIC, REAL, BOOLEAN, TEXT, DATETIME, TIME, TEXT, BLOB"),
    ] {
        let types = types.replace("60, 9", "60,9");
        let columns = types.split(", ").enumerate().map(|(n, it)| format!(", c{n} {it}"));
        let create =
            format!("CREATE TABLE t (k VARCHAR(9) PRIMARY KEY{})", columns.collect::<String>());
        let target = Database::with(kind, &create);
        let job = plain(&source, &target);
        job.sync();
        verify(&job, &[]).exits(0);
        target.sql(
            r#"UPDATE t SET c6 = '{"b":1.0,"a":[12345678901234567891]}' WHERE k = 'a';
               UPDATE t SET c3 = NULL WHERE k = 'B';"#,
        );
        verify(&job, &["--repair"])
            .exits(0)
            .reports("sync-compared $missing=0 $extra=0 $different=2");
        verify(&job, &[]).exits(0);
    }
}

#[test]
fn only_rows_within_the_job_s_where_are_deleted() {
    let source = Database::with(
        Kind::MariaDb,
        "CREATE TABLE t (id INT PRIMARY KEY, Region INT, age INT); INSERT INTO t VALUES (1, 1, 0), (2, 2, 0)",
    );
    let target = Database::with(
        Kind::PostgreSql,
        "CREATE TABLE t (id INT PRIMARY KEY, area INT); INSERT INTO t VALUES (3, 1), (4, 2)",
    );
    let job = plain(&source, &target);
    job.set("reader", "column", json!(["id", "Region"]));
    job.set("reader", "where", json!("Region = 1 AND age = 0"));
    verify(&job, &["--delete"]).exits(2).reports("verify-give-target-filter");
    verify(&job, &["--target-where", "area = 1"])
        .exits(1)
        .reports("sync-compared $missing=1 $extra=1");

    job.set("reader", "where", json!("t.Region = 1"));
    verify(&job, &["--delete"]).exits(0);
    assert_eq!(rows(&target), "1\t1\n4\t2");

    let query = json!([{"jdbcUrl": [source.url()], "querySql": ["SELECT id, Region FROM t"]}]);
    job.set("reader", "connection", query);
    verify(&job, &["--delete"]).exits(2).reports("verify-give-target-filter");
}

#[test]
fn rows_that_may_be_another_job_s_are_not_deleted() {
    let target = with_table(Kind::Sqlite);
    let [east, west] = [1, 2].map(|id| {
        let source = with_table(Kind::Sqlite);
        source.sql(&insert("t", [id], "NULL"));
        let job = Job::between(&source, &target, json!({"cursor": "id"}));
        job.sync();
        (source, job)
    });
    verify(&east.1, &["--delete"]).exits(2).reports("verify-target-is-shared").says(&west.0.name);
    verify(&east.1, &["--delete", "--target-where", "id < 2"]).exits(0);
    assert_eq!(target.sql("SELECT COUNT(*) FROM t"), "2");

    let table = |collation| {
        format!("CREATE TABLE t (id INT PRIMARY KEY, region VARCHAR(9) COLLATE {collation});")
    };
    let source = Database::with(Kind::MariaDb, &table("utf8mb4_bin"));
    let target = Database::with(
        Kind::MariaDb,
        &(table("utf8mb4_general_ci") + "INSERT INTO t VALUES (1, 'A')"),
    );
    let job = plain(&source, &target);
    job.set("reader", "where", json!("region = 'a'"));
    verify(&job, &["--delete"]).exits(2).reports("verify-filter-compares-text");
    let digest = json!({"name": "dx_digest", "parameter": {"columnIndex": 1, "paras": ["md5", "toLowerCase"]}});
    job.edit(|job| job["content"][0]["transformer"] = json!([digest]));
    verify(&job, &["--delete"]).exits(2).reports("verify-filter-is-transformed");
    assert_eq!(rows(&target), "1\tA");
}

#[test]
fn rows_are_compared_as_the_transformers_leave_them() {
    let create = "CREATE TABLE t (id INT PRIMARY KEY, phone TEXT);";
    let source =
        Database::with(Kind::Sqlite, &format!("{create} INSERT INTO t VALUES (1, '13800');"));
    let target = Database::with(Kind::Sqlite, create);
    let job = plain(&source, &target);
    let mask =
        json!({"name": "dx_replace", "parameter": {"columnIndex": 1, "paras": ["1", "3", "***"]}});
    job.edit(|job| job["content"][0]["transformer"] = json!([mask]));
    verify(&job, &["--repair"]).exits(0);
    assert_eq!(rows(&target), "1\t1***0");
    verify(&job, &[]).exits(0);
}

#[test]
fn a_repair_that_fails_changes_nothing() {
    let source = with_table(Kind::Sqlite);
    source.sql("INSERT INTO t VALUES (1, 1, NULL), (2, 9, NULL);");
    let target = Database::with(
        Kind::MariaDb,
        "CREATE TABLE t (id INT PRIMARY KEY, v INT CHECK (v < 9), at DATE); INSERT INTO t VALUES (3, 3, NULL)",
    );
    let job = plain(&source, &target);
    verify(&job, &["--delete"]).exits(1).reports("sync-dirty-row");
    assert_eq!(rows(&target), "3\t3\tNULL");

    job.edit(|job| job["setting"] = json!({"errorLimit": {"record": 1}}));
    verify(&job, &["--delete"])
        .exits(1)
        .reports("sync-compared-and-repaired $repaired=1 $deleted=1");
}

#[test]
fn a_target_without_keys_is_refused() {
    let source = with_table(Kind::Sqlite);
    let target = Database::with(Kind::Sqlite, "CREATE TABLE t (id, v, at)");
    verify(&plain(&source, &target), &[]).exits(2).reports("verify-no-key");
    let to_files = Job::new(source.reader("t", json!({})), file_writer());
    verify(&to_files, &[]).exits(2).reports("syncjob-not-verifiable");
}

#[test]
fn it_is_a_job_in_a_flow() {
    let (source, target) = (with_table(Kind::Sqlite), with_table(Kind::Sqlite));
    source.sql(&insert("t", [1], "NULL"));
    target.sql(&insert("t", [2], "NULL"));
    let job = plain(&source, &target);
    job.0.write("flow/job.json", job.0.read("job.json"));
    let run = |verb: &str, mode: &str| {
        job.0.write(
            "flow/proof.job",
            format!("type=datax\ndatax.job=job.json\ndatax.verify={mode}"),
        );
        job.0.run(&[verb, "flow"])
    };
    run("check", "mend").reports("job-bad-verify-mode");
    run("run", "check").exits(1).reports("job-rows-differ $count=2");
    run("run", "delete").exits(0);
    assert_eq!(rows(&target), rows(&source));
}

#[test]
fn a_repair_does_not_write_one_shard_over_another() {
    let source = Database::with(
        Kind::Sqlite,
        "CREATE TABLE s_1 (id INT PRIMARY KEY, v INT); INSERT INTO s_1 VALUES (1, 1);
         CREATE TABLE s_2 (id INT PRIMARY KEY, v INT); INSERT INTO s_2 VALUES (1, 2);",
    );
    let target = Database::with(
        Kind::Sqlite,
        "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1);",
    );
    let job = plain(&source, &target);
    job.set("reader", "connection", json!([{"jdbcUrl": [source.url()], "tablePattern": "s_%"}]));
    verify(&job, &[]).exits(1).reports("sync-compared $missing=1");
    verify(&job, &["--repair"]).exits(2).reports("verify-duplicate-key $key=id=1");
    assert_eq!(rows(&target), "1\t1");
}

#[test]
fn a_repair_pushes_out_no_other_row() {
    let source = Database::with(
        Kind::Sqlite,
        "CREATE TABLE t (id TEXT PRIMARY KEY, v INT); INSERT INTO t VALUES ('a', 1), ('A', 2);",
    );
    let target = Database::with(
        Kind::MariaDb,
        "CREATE TABLE t (id VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, v INT);
         INSERT INTO t VALUES ('a', 1)",
    );
    verify(&plain(&source, &target), &["--repair"]).exits(1).reports("upsert-row-collides");
    assert_eq!(rows(&target), "a\t1");
}

#[test]
fn names_pair_up_whatever_their_case_and_underscores() {
    let source = Database::with(
        Kind::MariaDb,
        "CREATE TABLE t (id INT PRIMARY KEY, id_card TEXT, city_name TEXT);
         INSERT INTO t VALUES (1, '1101', 'bj')",
    );
    let target = Database::with(
        Kind::MariaDb,
        "CREATE TABLE t (id INT PRIMARY KEY, cityName TEXT, idCard TEXT)",
    );
    let job = plain(&source, &target);
    job.sync();
    assert_eq!(target.sql("SELECT idCard, cityName FROM t"), "1101\tbj");
    verify(&job, &[]).exits(0);
}

#[test]
fn a_value_is_not_taken_for_that_of_another_column() {
    let columns: String = (0..90).map(|at| format!(", c{at} INT")).collect();
    let create = format!("CREATE TABLE t (id INT PRIMARY KEY{columns});");
    let fill = "INSERT INTO t (id, c0, c1, c39, c89) VALUES (1, 1, NULL, 1, 1), (2, 1, 23, 1, 1),
        (3, 1, 1, 1, 1), (4, 1, 1, 1, 0), (5, 1, 1, 1, 1)";
    for (from, to) in [(Kind::MySql, Kind::PostgreSql), (Kind::PostgreSql, Kind::MariaDb)] {
        let source = Database::with(from, &format!("{create} {fill}"));
        let target = Database::with(to, &create);
        let job = plain(&source, &target);
        job.sync();
        target.sql(
            "UPDATE t SET c0 = NULL, c1 = 1 WHERE id = 1; UPDATE t SET c0 = 12, c1 = 3 WHERE id = 2;
             UPDATE t SET c39 = NULL, c40 = 1 WHERE id = 3; UPDATE t SET c89 = NULL WHERE id = 4",
        );
        verify(&job, &["--repair"])
            .exits(0)
            .reports("sync-compared $missing=0 $extra=0 $different=4");
        assert_eq!(rows(&target), rows(&source));
    }
}
