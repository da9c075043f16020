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

    // A node dies under a statement, which the database goes on with.
    cluster.kubectl(&["cordon", "node1"]);
    let statement = "DO SLEEP(600 - 600 * ${azkaban.job.attempt})";
    let config = json!({ "sql.datasource": "shop", "sql.query": statement, "idempotent": true });
    let run = site.run(json!([{ "name": "slow", "type": "sql", "config": config }]), &[]);
    let sleeping = || {
        shop.sql("SELECT count(*) FROM information_schema.processlist WHERE info LIKE 'DO SLEEP%'")
    };
    slowly("the statement", || (sleeping() == "1\n").then_some(()));
    cluster.operate("node", &["2", "off"]);
    cluster.kubectl(&["cordon", "node2"]);
    cluster.kubectl(&["uncordon", "node1"]);
    open(run, "slow");
    browser.sees("form.unreachable", "node2");
    browser.photograph("kubernetes-unreachable");
    assert_eq!((browser.barriers(), sleeping()), (vec![], "1\n".into()));
    browser.go("button[value=declare-ended]");
    browser.sees("#status", "Succeeded");
    assert_eq!(site.attempts(run, "slow"), ["kubernetes-declared-ended", "SUCCEEDED"]);
    assert_eq!(sleeping(), "0\n");
    assert_eq!(browser.console_errors(), [""; 0]);

    cluster.kubectl(&["uncordon", "node2"]);
    cluster.operate("node", &["2", "on"]);
    cluster.becomes_empty();
}
