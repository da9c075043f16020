//! Keys, identity columns, encryption, scripts, cursors and generated projects.

use std::env;

use serde_json::json;

use super::server::{Database, address, setting};
use crate::databases::job::Job;
use crate::databases::relay::{Fault, Moment, Relay};
use crate::databases::{self, Kind};
use crate::support::{Running, Sandbox};

const PEOPLE: &str =
    "CREATE TABLE people (id int IDENTITY PRIMARY KEY, name nvarchar(9), age int CHECK (age >= 0))";
const ALL: &str = "SELECT * FROM people ORDER BY id";

/// DataX needs `SET IDENTITY_INSERT` in `session`, and takes no `writeMode`.
#[test]
fn identities_are_kept_and_rows_are_updated_by_their_key() {
    let database = Database::new(PEOPLE);
    let job = |text, more| Job::of_text(text, database.writer("dbo.people", more)).tolerant();
    job("1|a|1\n", json!({})).setting("dryRun", json!(true)).run().exits(0);
    let loaded = job("7|a|1\n9|b|-1\n7|c|3\n8|d|4\n", json!({})).run().exits(0);
    loaded.says("error 547").says("error 2627");
    assert_eq!(database.sql(ALL), "7|a|1\n8|d|4");

    let session = json!(["SET IDENTITY_INSERT people ON"]);
    job("7|e|5\n20|f|6\n20|g|7\n", json!({"writeMode": "update", "session": session}))
        .run()
        .exits(0);
    job("8|h|8\n21|i|9\n21|j|9\n", json!({"writeMode": "insert ignore"})).run().exits(0);
    assert_eq!(database.sql(ALL), "7|e|5\n8|d|4\n20|g|7\n21|i|9");
}

#[test]
fn keys_that_differ_only_in_case_do_not_merge() {
    let database = Database::new("CREATE TABLE t (k varchar(9) PRIMARY KEY, v int)");
    let job = Job::of_text("a|1\nA|2\n", database.writer("t", json!({"writeMode": "update"})));
    job.run().exits(1).reports("sqlvalue-keys-merge");
    assert_eq!(database.sql("SELECT COUNT(*) FROM t"), "0");
}

#[test]
fn a_cut_connection_leaves_the_table_as_it_was() {
    let database = Database::new(PEOPLE);
    Job::of_text("1|old|1\n", database.writer("people", json!({}))).run().exits(0);
    let url = format!("{};encrypt=false", database.url());
    // The relay sees the statement in UTF-16.
    let relay = Relay::to_address(address(), &url, Moment::After("B\0U\0L\0K\0"), Fault::Cut);
    let more = json!({"preSql": ["TRUNCATE TABLE people"], "connection": [{"jdbcUrl": relay.url, "table": ["people"]}]});
    let (finished, report) =
        Job::of_text("2|new|2\n", database.writer("people", more)).run_with_report();
    finished.exits(1).reports("sqlserver-connection-failed");
    assert_eq!((relay.is_sprung(), &report["target"]), (true, &json!("untouched")));
    assert_eq!(database.sql(ALL), "1|old|1");
}

#[test]
fn a_certificate_is_checked_when_the_url_asks_for_encryption() {
    // Only the emulator's is known.
    let Ok(authority) = env::var("DAGFERRY_TEST_SQLSERVER_CA") else { return };
    let database = Database::new(PEOPLE);
    let read = |properties: &str| {
        let connection =
            json!([{"jdbcUrl": [format!("{};{properties}", database.url())], "table": ["people"]}]);
        Job::to_text(database.reader("people", json!({"connection": connection}))).run()
    };
    let refused = read("encrypt=true");
    let text = format!("{}{}", refused.stdout, refused.stderr);
    assert!(text.contains("trustServerCertificate=true") && !text.contains("Config::"), "{text}");
    refused.exits(1).reports("sqlserver-certificate-untrusted");
    read(&format!("encrypt=true;serverCertificate={authority}")).exits(0);
    read("encrypt=true;trustServerCertificate=true").exits(0);
    read("encrypt=none").exits(0);
}

#[test]
fn a_script_runs_batch_by_batch_and_its_data_stays_text() {
    let (database, sandbox) = (Database::new("CREATE TABLE t (note nvarchar(99))"), Sandbox::new());
    let login =
        format!("sql.url={}\nsql.user=sa\nsql.password={}", database.url(), setting("PASSWORD"));
    sandbox.write(
        "project/a.job",
        format!("type=sql\n{login}\nsql.script=a.sql\nsql.expect=n == 2\n"),
    );
    sandbox.write(
        "project/a.sql",
        "INSERT INTO t VALUES (N'${note}')\ngo\nEXEC sp_executesql N'INSERT INTO t VALUES (N''${note}'')'\n\
         GO -- the last\nSELECT COUNT(*) AS n FROM t\nGO\n",
    );
    let note = "京'); DROP TABLE t; --\nGO\n'";
    sandbox.run(&["run", "project", "a", "-p", &format!("note={note}")]).exits(0);
    assert_eq!(database.sql("SELECT note FROM t"), [note; 2].join("\n"));

    sandbox.write("project/a.sql", "BEGIN TRAN\nGO\nDELETE FROM t\n");
    sandbox.run(&["run", "project", "a"]).exits(1).reports("sql-open-transaction");
    assert_eq!(database.sql("SELECT COUNT(*) FROM t"), "2");
}

#[test]
fn a_cursor_pages_through_equal_times() {
    for sql_type in ["datetime", "datetime2(7)", "datetimeoffset(7)"] {
        let offset = if sql_type.contains("offset") { "+00:00" } else { "" };
        let insert = |id, fraction| {
            format!("INSERT INTO t VALUES ({id}, '2024-03-05 20:07:08.{fraction}{offset}');")
        };
        let rows = [(1, "003"), (2, "003"), (3, "003"), (4, "007")]
            .map(|(id, it)| insert(id, it))
            .concat();
        let source = Database::new(&format!(
            "CREATE TABLE t (id int PRIMARY KEY, changed {sql_type} NOT NULL); {rows}"
        ));
        let target = databases::Database::new(Kind::Sqlite);
        let incremental =
            json!({"incremental": {"cursor": "changed", "pageRows": 2, "margin": "1s"}});
        let job = Job::new(source.reader("t", incremental), target.writer("@table", json!({})));
        job.run().exits(0);
        source.rows(&format!("INSERT INTO t VALUES (5, '2025-01-01 00:00:00{offset}')"));
        job.run().exits(0);
        assert_eq!(
            target.sql("SELECT group_concat(id) FROM (SELECT id FROM t ORDER BY id)"),
            "1,2,3,4,5"
        );
    }
}

#[test]
fn a_generated_project_loads_one_day() {
    let source = Database::new(
        "CREATE TABLE orders (id int PRIMARY KEY, amount money, made datetime);
         INSERT INTO orders VALUES (1, '1.5000', '2024-03-05 23:59:59.997'), (2, '2.0000', '2024-03-06 00:00:00')",
    );
    let (target, sandbox) = (Database::new("SELECT 1"), Sandbox::new());
    let run = |args: &[&str]| {
        let mut command = sandbox.command(args);
        for (name, database) in [("SHOP", &source), ("ODS", &target)] {
            let values =
                [("URL", database.url()), ("USER", "sa".into()), ("PASSWORD", setting("PASSWORD"))];
            command.envs(
                values.map(|(key, value)| (format!("DAGFERRY_DATASOURCE_{name}_{key}"), value)),
            );
        }
        Running::start(&mut command).wait().exits(0)
    };
    run(&["scaffold", "project", "--source", "shop", "--to", "ods", "--date-column", "made"]);
    run(&["run", "project", "--date", "2024-03-05"]);
    assert_eq!(target.sql("SELECT * FROM ods_orders"), "1|1.5000|2024-03-05 23:59:59.997000");
}
