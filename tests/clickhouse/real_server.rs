//! What only a real HTTP interface shows: streams, sessions, rights, and exceptions among the rows.

use rustix::process::Signal;
use serde_json::json;

use super::server::{Database, Server};
use crate::databases::job::Job;
use crate::databases::relay::{Fault, Moment, Relay};
use crate::support::{Sandbox, eventually};

const ROWS: &str = "CREATE TABLE s (id UInt64, note Nullable(String), at DateTime, tags Array(Int16))
        ENGINE = MergeTree() ORDER BY id;
    CREATE TABLE d AS s;
    INSERT INTO s SELECT number, nullIf(toString(number % 9), '0'), number * 999, range(number % 3) FROM numbers(30000)";

fn digest(database: &Database, table: &str) -> String {
    database.sql(&format!(
        "SELECT count(), sum(cityHash64(id, ifNull(note, '-'), at, tags)) FROM {table}"
    ))
}

/// DataX crashes on a `splitPk` without a `fetchSize`, and ignores `session`.
#[test]
fn a_read_only_user_s_rows_are_streamed_into_few_parts() {
    let database = Database::on(Server::Old, ROWS);
    let reader = database.reader("s", json!({"username": "reader"}));
    Job::new(reader, database.writer("d", json!({}))).run().exits(0);
    assert_eq!(digest(&database, "d"), digest(&database, "s"));
    // There are four batches. A very busy machine may need a second request.
    assert_eq!(database.sql("SELECT uniqExact(_part) < 3 FROM d"), "1");

    let reader = database.reader("s", json!({"splitPk": "id", "snapshot": false}));
    let writer = database
        .writer("d", json!({"preSql": ["TRUNCATE TABLE d"], "session": ["SET max_threads = 1"]}));
    Job::new(reader, writer).channels(2).run().exits(0);
    assert_eq!(digest(&database, "d"), digest(&database, "s"));

    let setting = "SELECT value FROM system.settings WHERE name = 'max_block_size'";
    let reader = database.querying(setting, json!({"session": ["SET max_block_size = 77"]}));
    assert_eq!(Job::to_text(reader).lines(), ["77"]);
}

#[test]
fn a_snippet_sees_a_column_in_another_zone_only_if_the_job_names_one() {
    let database = Database::on(Server::Old, "CREATE TABLE t (n Int8) ENGINE = Log");
    let code = "record.setColumn(0, new StringColumn(record.getColumn(0).asDate().format('HH:mm'))); record";
    let job = |zone| {
        let reader =
            database.querying(&format!("SELECT toDateTime(1709596800, '{zone}')"), json!({}));
        Job::to_text(reader).transformer(json!({"name": "dx_groovy", "parameter": {"code": code}}))
    };
    assert_eq!(job("Asia/Shanghai").lines(), ["08:00"]);
    job("Asia/Tokyo").run().exits(1).reports("groovy-two-zones $column=+09:00 $job=+08:00");
    assert_eq!(job("Asia/Tokyo").job_zone("Asia/Tokyo").lines(), ["09:00"]);
}

#[test]
fn refusals_have_a_code_and_no_password() {
    let database = Database::on(Server::Old, ROWS);
    for (more, code) in [
        (json!({"password": "wr0ng-s3cret"}), "clickhouse-login-refused.remedy"),
        (json!({"username": "reader"}), "clickhouse-permission-denied.remedy"),
    ] {
        let finished = Job::new(database.reader("s", json!({})), database.writer("d", more)).run();
        finished.exits(1).reports(code).never_says("wr0ng-s3cret").never_says(&database.password());
    }
}

#[test]
fn an_exception_among_the_rows_is_no_row() {
    let database =
        Database::on(Server::Old, "CREATE TABLE d (n UInt64) ENGINE = MergeTree() ORDER BY n");
    // Any eight bytes would do for a row. The status is sent after the first megabyte.
    let failing = database
        .querying("SELECT 7 + toUInt64(throwIf(number = 400000)) FROM system.numbers", json!({}));
    let job = Job::new(failing, database.writer("d", json!({"commit": "batch"})));
    job.run().exits(1).says("Code: 395");
    assert_eq!(database.sql("SELECT count() FROM d WHERE n != 7"), "0");

    let quoting = "SELECT 'Code: 60. DB::Exception: no table (version 1)'";
    assert_eq!(Job::to_text(database.querying(quoting, json!({}))).lines().len(), 1);
}

#[test]
fn a_script_has_a_session_and_its_data_stays_text() {
    let (database, sandbox) =
        (Database::on(Server::Old, "CREATE TABLE t (note String) ENGINE = Log"), Sandbox::new());
    let job = |sql: &str| {
        let login = format!(
            "sql.url={}\nsql.user=default\nsql.password={}",
            database.url(),
            database.password()
        );
        sandbox.write("project/a.job", format!("type=sql\n{login}\nsql.script=a.sql\n"));
        sandbox.write("project/a.sql", sql);
    };
    job("CREATE TEMPORARY TABLE kept (note String); -- it's one session\n\
         INSERT INTO kept VALUES ('${note}'); INSERT INTO t SELECT * FROM kept");
    let note = r"a\'); DROP TABLE t; --\";
    sandbox.run(&["run", "project", "a", "-p", &format!("note={note}")]).exits(0);
    assert_eq!(database.sql("SELECT hex(note) FROM t"), hex::encode_upper(note));

    job("SELECT max(sleep(0.1)) AS never_ends FROM system.numbers");
    let running = sandbox.spawn(&["run", "project", "a"]);
    let is_running = || {
        database
            .sql("SELECT count() FROM system.processes WHERE query LIKE 'SELECT max(%never_ends%'")
            != "0"
    };
    eventually("the query to start", || is_running().then_some(()));
    running.signal(Signal::INT);
    running.wait();
    eventually("the query to be killed", || (!is_running()).then_some(()));
}

#[test]
fn a_stream_that_is_cut_leaves_the_table_as_it_was() {
    let database = Database::on(Server::Old, ROWS);
    database.sql("INSERT INTO s (id, note) VALUES (99999, 'in the last batch')");
    database.sql("OPTIMIZE TABLE s FINAL");
    let moment = Moment::Before("in the last batch");
    let relay = Relay::to_address(Server::Old.address(), &database.url(), moment, Fault::Cut);
    let writer =
        database.writer("d", json!({"connection": [{"jdbcUrl": relay.url, "table": ["d"]}]}));
    let job = Job::new(database.querying("SELECT * FROM s ORDER BY id", json!({})), writer);
    job.run().exits(1);
    assert_eq!(
        (database.sql("SELECT count() FROM d"), database.staging_tables()),
        ("0".into(), vec![])
    );
    job.run().exits(0);
    assert_eq!(digest(&database, "d"), digest(&database, "s"));
}

#[test]
fn a_distributed_table_is_reloaded_over_https() {
    let script =
        format!("{ROWS};\nCREATE TABLE everywhere AS d ENGINE = Distributed(itself, @db, d, id)");
    let database = Database::on(Server::Old, &script);
    let secure = format!("127.0.0.1:{}", Server::Old.setting("SECURE_PORT"));
    let load = |parameters: &str| {
        let url = database.url().replace(&Server::Old.address(), &secure) + parameters;
        let more = json!({"preSql": ["TRUNCATE TABLE d"], "connection": [{"jdbcUrl": url, "table": ["everywhere"]}]});
        Job::new(database.reader("s", json!({})), database.writer("", more)).run()
    };
    load("?ssl=true").exits(1).says("certificate");
    for _ in 0..2 {
        load(&format!("?ssl=true&sslrootcert={}", Server::Old.setting("CA"))).exits(0);
        assert_eq!(digest(&database, "d"), digest(&database, "s"));
    }
}
