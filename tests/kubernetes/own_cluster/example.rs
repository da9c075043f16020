//! The example from MariaDB, watched in Chromium.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::kubernetes::cluster::{Cluster, in_project, slowly};
use crate::kubernetes::site::Site;
use crate::support::{Running, Sandbox};
use crate::web::browser::Browser;

const SHOP: &str = "
    CREATE DATABASE shop; USE shop;
    CREATE TABLE orders (id INT PRIMARY KEY, user_id INT, city TEXT, amount DECIMAL(12,2), coupon TEXT, created_at DATETIME)
        SELECT seq id, seq % 7 user_id, '北京' city, 1.25 amount, NULL coupon, '2024-03-05 12:00' created_at FROM seq_1_to_400;
    CREATE TABLE user_events (id INT PRIMARY KEY, user_id INT, event TEXT, created_at DATETIME)
        SELECT seq id, seq % 7 user_id, 'view' event, '2024-03-05 12:00' created_at FROM seq_1_to_3000;";

/// A MariaDB that pods can reach.
struct MariaDb {
    folder: Sandbox,
    host: String,
    password: String,
}

impl MariaDb {
    fn start(cluster: &Cluster) -> Self {
        let mut this =
            Self { folder: Sandbox::new(), host: cluster.host.clone(), password: String::new() };
        this.folder.write("port", "3306");
        this.folder.write("options", format!("--bind-address={}\n", this.host));
        let variables = this.service("start").wait().exits(0).stdout;
        this.password = variables.split_once("PASSWORD=").unwrap().1.lines().next().unwrap().into();
        this
    }

    fn service(&self, verb: &str) -> Running {
        Running::start(
            Command::new(in_project("tests/services/mariadb")).arg(verb).arg(self.folder.root()),
        )
    }

    fn sql(&self, script: &str) -> String {
        let mut client = Command::new("mariadb");
        client.args(["--no-defaults", "--default-character-set=utf8mb4", "-N", "-u", "dagferry"]);
        client.args(["-h", &self.host, "-e", script]).env("MYSQL_PWD", &self.password);
        Running::start(&mut client).wait().exits(0).stdout
    }
}

impl Drop for MariaDb {
    fn drop(&mut self) {
        self.service("stop").wait();
    }
}

/// The example's files, with the data source in place of its SQLite file, and a speed limit.
fn example() -> Vec<(&'static str, String)> {
    let names =
        ["daily.flow", "shop.project", "summarize.sh", "sync/orders.json", "sync/user_events.json"];
    let read = |name| {
        let text = fs::read_to_string(in_project("examples/shop").join(name)).unwrap();
        let text = text.replace(r#""jdbcUrl": ["${shop.url}"], "#, "");
        let text = text.replace(r#""connection":"#, r#""datasource": "shop", "connection":"#);
        (name, text.replace(r#""channel":"#, r#""record": ${rate}, "channel":"#))
    };
    names.map(read).into()
}

#[test]
fn the_example_loads_from_mariadb_on_both_nodes() {
    let cluster = Cluster::enter();
    let (data, shop) = (cluster.add_claim("data"), MariaDb::start(&cluster));
    let site =
        Site::start(&cluster, "default = true\ndata_claim = 'data'\nunreachable_after = '5s'");
    let (api, browser) = (&site.api, Browser::start());
    shop.sql(SHOP);
    let url = format!("jdbc:mysql://{}:3306/shop", shop.host);
    api.put(
        "/datasources/shop",
        json!({ "url": url, "user": "dagferry", "password": shop.password }),
    );
    api.deploy("p", &example());
    api.put("/datasources/shop/projects/p", Value::Null);
    let submit = |rate: &str| {
        let options = json!({ "disabled": ["make_shop"], "parameters": { "rate": rate } });
        api.submit("p", "daily", json!({ "date": "2024-03-05", "options": options }))
    };
    let open =
        |run: i64, job: &str| browser.open(&site.server.url(&format!("/runs/{run}/jobs/{job}")));
    browser.log_in(&site.server, "admin");

    let (slow, mut nodes) = (submit("1"), Vec::new());
    for job in ["load_orders", "load_user_events"] {
        open(slow, job);
        browser.find("#transfer progress");
        browser.sees("#status", "Running");
        browser.sees_report("#log", "kubernetes-running-in");
        browser.sees("#pod", "dagferry-1-");
        nodes
            .push(browser.script("return document.querySelector('#pod-node').textContent", vec![]));
    }
    nodes.sort_by_key(Value::to_string);
    assert_eq!(nodes, ["node1", "node2"]);
    browser.photograph("kubernetes-load");
    api.post(&format!("/runs/{slow}/cancel"), Value::Null);
    assert_eq!(api.ended(slow)["status"], "KILLED");

    let run = submit("1000000");
    open(run, "load_orders");
    browser.sees_report("#transfer", "sync-target-committed");
    browser.sees_report("#log", "attempt-succeeded");
    assert_eq!(api.ended(run)["status"], "SUCCEEDED");
    let summary =
        fs::read_to_string(data.join("1/warehouse/ads/daily_summary/dt=2024-03-05/summary"));
    assert_eq!(summary.unwrap(), "2024-03-05\t400\t500.00\t3000\t7\n");
    assert_eq!(api.job(run, "summarize")["outputs"]["revenue"], "500.00");

    a_node_dies_under_a_statement_and_after_a_commit(&cluster, &site, &shop, &browser);
}

/// A job file that appends `rows` rows to `copies`, at one a second.
fn append(rows: u32) -> String {
    let column = [json!({ "type": "long", "value": 1 })];
    let target =
        json!({ "datasource": "shop", "column": ["n"], "connection": [{ "table": ["copies"] }] });
    let content = json!([{
        "reader": { "name": "streamreader", "parameter": { "sliceRecordCount": rows, "column": column } },
        "writer": { "name": "mysqlwriter", "parameter": target },
    }]);
    json!({ "job": { "setting": { "speed": { "channel": 1, "record": 1 } }, "content": content } })
        .to_string()
}

fn a_node_dies_under_a_statement_and_after_a_commit(
    cluster: &Cluster,
    site: &Site,
    shop: &MariaDb,
    browser: &Browser,
) {
    shop.sql("CREATE TABLE shop.copies (n INT)");
    cluster.kubectl(&["cordon", "node1"]);
    let statement = "DO SLEEP(600 - 600 * ${azkaban.job.attempt})";
    let sql = json!({ "sql.datasource": "shop", "sql.query": statement, "idempotent": true });
    let loads = json!({ "datax.scripts": "short.json,long.json", "retries": 1 });
    let nodes = json!([
        { "name": "slow", "type": "sql", "config": sql },
        { "name": "append", "type": "datax", "config": loads },
    ]);
    let run = site.run(nodes, &[("short.json", append(1)), ("long.json", append(600))]);
    let sleeping = "information_schema.processlist WHERE info LIKE 'DO SLEEP%'";
    let counts =
        || shop.sql(&format!("SELECT count(*) FROM {sleeping}; SELECT count(*) FROM shop.copies"));
    slowly("the statement and the first load", || (counts() == "1\n1\n").then_some(()));
    cluster.operate("node", &["2", "off"]);
    cluster.kubectl(&["cordon", "node2"]);
    cluster.kubectl(&["uncordon", "node1"]);

    browser.open(&site.server.url(&format!("/runs/{run}/jobs/slow")));
    browser.sees("form.unreachable", "node2");
    browser.photograph("kubernetes-unreachable");
    // The database goes on with the statement, until the retry ends its session.
    assert_eq!((browser.barriers(), counts()), (vec![], "1\n1\n".into()));
    browser.go("button[value=declare-ended]");
    site.waits(run, "append", "kubernetes-unreachable");
    browser.sees("form.unreachable", "append");
    site.api.post(&format!("/runs/{run}/jobs/append/ended"), Value::Null);
    site.api.ended(run);
    assert_eq!(site.attempts(run, "slow"), ["kubernetes-declared-ended", "SUCCEEDED"]);
    assert_eq!(site.attempts(run, "append"), ["kubernetes-lost-in-commit"]);
    assert_eq!(counts(), "0\n1\n");
    assert_eq!(browser.console_errors(), [""; 0]);

    cluster.kubectl(&["uncordon", "node2"]);
    cluster.operate("node", &["2", "on"]);
    cluster.becomes_empty();
}
