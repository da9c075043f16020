//! Stream Load's protocol, and what each kind of load leaves.

use serde_json::{Value, json};

use super::fixture::{Cluster, PRODUCTS, python};
use crate::api::client::Api;
use crate::databases::job::Job;
use crate::databases::{Database, Kind};
use crate::support::Running;
use crate::web::server::Server;

/// It has no key, so a row that is loaded twice shows twice. The check stands for a missing partition.
const TABLE: &str = "CREATE TABLE t (k INT NOT NULL CHECK (k < 100), v VARCHAR(6)); INSERT INTO t VALUES (0, 'old')";

#[test]
fn the_vendor_s_own_client_passes_against_the_stand_in() {
    let cluster = Cluster::with("doris", TABLE);
    let code = r#"
import os, sys
from pydoris.doris_client import DorisClient
address, database = sys.argv[1:]
client = DorisClient(*address.split(":"), "dagferry", os.environ["DAGFERRY_TEST_MARIADB_PASSWORD"])
write = lambda rows: client.write(database, "t", rows)
assert write("1,a\n2,b") and not write("3,c\n100,d")
client.options.set_json_format().set_auto_uuid_label()
assert write('{"k": 4, "v": "e"}') and not write('{"k": 4, "v": "again"}')"#;
    Running::start(python(code).args([cluster.load_address, &cluster.database.name]))
        .wait()
        .exits(0);
    assert_eq!(cluster.contents(), "0=old 1=a 2=b 4=e");
}

#[test]
fn a_retry_keeps_its_label_and_doubles_nothing() {
    let busy = json!({"Status": "Fail", "Message": "too many versions"});
    for (product, faults, requests) in [
        ("doris", json!([busy, "lose answer"]), 3),
        ("starrocks", json!(["lose answer"]), 2),
        ("starrocks", json!(["publish late"]), 1),
    ] {
        let cluster = Cluster::with(product, TABLE);
        cluster.plan_faults(faults);
        cluster.load("1|a\n", json!({"labelPrefix": "mine_"})).run().exits(0);
        assert_eq!(cluster.contents(), "0=old 1=a");
        let labels = cluster.plan_faults(json!([]));
        assert_eq!(labels, vec![labels[0].clone(); requests]);
        assert!(labels[0].starts_with("mine_"));
    }
}

#[test]
fn only_a_reply_that_counts_every_row_is_a_success() {
    let cluster = Cluster::with("doris", TABLE);
    for (reply, code) in [
        (json!({"Status": "Perhaps"}), "doris-unknown-reply"),
        (
            json!({"Status": "Success", "NumberLoadedRows": 1, "NumberFilteredRows": 1}),
            "doris-rows-missing",
        ),
    ] {
        cluster.plan_faults(json!([reply]));
        cluster
            .load("1|a\n2|b\n", json!({"preSql": ["truncate table t"]}))
            .run()
            .exits(1)
            .reports(code);
        assert_eq!(cluster.contents(), "0=old");
    }
}

#[test]
fn filtered_rows_are_dirty() {
    let cluster = Cluster::with("starrocks", TABLE);
    let rows = "1|a\n100|filter\n2|北京\n3|北京市\n\\N|null\n4|d\n";
    let job = cluster
        .load(rows, json!({"loadProps": {"max_filter_ratio": 1, "column_separator": "\\x01"}}));
    let (finished, report) = job.tolerant().run_with_report();
    let finished = finished
        .exits(0)
        .reports("doris-row-filtered $reason=…CONSTRAINT…")
        .says(r#"["100","filter"]"#);
    finished.reports("doris-text-too-long").reports("doris-filter-ratio");
    assert_eq!(
        (cluster.contents().as_str(), &report["totals"]["records_dirty"]),
        ("0=old 1=a 2=北京 4=d", &json!(3))
    );
}

#[test]
fn old_rows_go_only_when_the_new_are_complete_and_many_batches_make_one_load() {
    let cluster = Cluster::with(
        "doris",
        &format!("{TABLE}, (5, 'stays'); CREATE TABLE dagferry_staging_1_0 (a INT)"),
    );
    let keys = json!({"preSql": ["DELETE FROM @table WHERE k < 5"]});
    cluster.load("1|a\n100|b\n", keys.clone()).run().exits(1);
    assert_eq!(cluster.contents(), "0=old 5=stays");
    cluster.plan_faults(json!([]));
    let slow =
        cluster.load("1|a\n2|b\n3|c\n", keys).setting("speed", json!({"channel": 1, "record": 20}));
    assert_eq!(slow.run_with_report().1["guarantee"], "idempotent");
    assert_eq!(
        (cluster.contents().as_str(), cluster.plan_faults(json!([])).len()),
        ("1=a 2=b 3=c 5=stays", 1)
    );
}

#[test]
fn bytes_stay_bytes_and_a_job_s_own_expressions_need_a_direct_load() {
    let cluster = Cluster::with("starrocks", "CREATE TABLE t (k INT, v VARBINARY(12))");
    let source = Database::with(
        Kind::Sqlite,
        "CREATE TABLE s (k, v); INSERT INTO s VALUES (1, x'00ff0102030405060708')",
    );
    let mut flat = cluster.writing(
        "t",
        json!({"jdbcUrl": cluster.url("mysql"), "table": "t", "database": cluster.database.name}),
    );
    flat["connection"] = Value::Null;
    Job::new(source.reader("s", json!({})), json!({"name": "starrockswriter", "parameter": flat}))
        .run()
        .exits(0);

    let keys = json!({"column": ["a", "b"], "loadProps": {"columns": "n, v, k=n + 1"}});
    cluster.load("1|A\n", keys.clone()).run().exits(1).reports("doris-property-needs-batch");
    let direct = cluster.load("1|A\n", crate::ods::with(keys, json!({"commit": "batch"})));
    assert_eq!(direct.run_with_report().1["guarantee"], "at_least_once");
    assert_eq!(
        cluster.database.sql("SELECT k, hex(v) FROM t ORDER BY k"),
        "1\t00FF0102030405060708\n2\t41"
    );
}

#[test]
fn a_log_s_updates_and_deletes_arrive() {
    const KEYED: &str =
        "CREATE TABLE t (k INT PRIMARY KEY, v VARCHAR(9)) COLLATE utf8mb4_nopad_bin";
    for product in PRODUCTS {
        let source = Database::with(
            Kind::MariaDb,
            &format!("{KEYED}; INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')"),
        );
        let cluster = Cluster::with(product, KEYED);
        let job = Job::new(
            source.reader("t", json!({"incremental": {"log": "binlog"}})),
            cluster.writer(json!({})),
        );
        job.run().exits(0);
        source.sql("DELETE FROM t WHERE k = 1; UPDATE t SET v = 'B' WHERE k = 2; UPDATE t SET k = 4 WHERE k = 3");
        // The rows are stored, and their position is not.
        cluster.plan_faults(json!(["lose answer", {"Status": "Perhaps"}]));
        job.run();
        cluster.plan_faults(json!([]));
        job.run().exits(0);
        assert_eq!(cluster.contents(), "2=B 4=c dagferry_checkpoints");
    }
}

#[test]
fn a_flow_uses_a_data_source_for_sql_and_loads() {
    let (cluster, server) = (Cluster::with("doris", TABLE), Server::start());
    let api = Api::admin(&server);
    let copy = |more| {
        let reader = json!({"datasource": "dw", "connection": [{"querySql": ["SELECT k + 1, '${text}' FROM t"]}]});
        let writer =
            json!({"datasource": "dw", "column": ["k", "v"], "connection": [{"table": ["t"]}]});
        let content = json!({
            "reader": {"name": "dorisreader", "parameter": reader},
            "writer": {"name": "doriswriter", "parameter": crate::ods::with(writer, more)},
        });
        json!({"job": {"content": [content]}}).to_string()
    };
    api.deploy("p", &[
        ("copy.job", "type=datax\ndatax.job=copy.json"),
        ("copy.json", &copy(json!({}))),
        ("ask.job", "type=sql\nsql.datasource=dw\nsql.query=SELECT v FROM t WHERE k = 1\ndependencies=copy"),
    ]);
    let url = format!("{}&loadUrl={}", cluster.url("doris"), cluster.load_address);
    let password = cluster.database.password();
    api.put(
        "/datasources/dw",
        json!({"url": url, "user": "dagferry", "password": password, "projects": ["p"]}),
    );
    assert_eq!(api.post("/datasources/dw/test", Value::Null)["connected"], true);
    let run = api.submit("p", "ask", json!({"options": {"parameters": {"text": r"\'a"}}}));
    let ended = api.ended(run);
    assert_eq!(api.job(run, "ask")["outputs"]["v"], r"\'a", "{ended:#}");
    let address = cluster.query_address.replace("127.0.0.1", "doris://localhost");
    assert_eq!(api.list("/tables")[0]["address"], format!("{address}/{}.t", cluster.database.name));

    server.sandbox.write("job.json", copy(json!({"loadUrl": [cluster.load_address]})));
    server.sandbox.run(&["sync", "job.json"]).exits(1).reports("datasource-conflict $key=loadUrl");
}

#[test]
fn mysql_s_writer_does_not_take_it_for_innodb() {
    let cluster = Cluster::with("doris", TABLE);
    let job = Job::of_text(
        "1|a\n",
        json!({"name": "mysqlwriter", "parameter": cluster.writing("t", json!({}))}),
    );
    job.run().exits(1).reports("mysql-maybe-another-database");
    assert_eq!(cluster.contents(), "0=old");
}
