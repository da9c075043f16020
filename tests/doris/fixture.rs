//! A database behind the stand-in. MariaDB's own client looks into it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::databases::job::Job;
use crate::databases::{Database, Kind};
use crate::ods::with;

pub(super) const PRODUCTS: [&str; 2] = ["doris", "starrocks"];

pub(super) fn python(code: &str) -> Command {
    let program =
        std::env::var("DAGFERRY_TEST_DORIS_PYTHON").expect("run the tests with tests/run");
    let mut command = Command::new(program);
    command.args(["-c", code]).env("no_proxy", "*");
    command
}

/// The addresses for SQL and for loads. One stand-in serves all tests, and ends when they do.
fn addresses(product: &str) -> &'static [String] {
    static STAND_INS: [OnceLock<(Child, Vec<String>)>; 2] = [const { OnceLock::new() }; 2];
    let start = || {
        let mut command = python(include_str!("stand_in.py"));
        let mut child =
            command.arg(product).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let ports = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        (child, ports.split(' ').map(|port| format!("127.0.0.1:{port}")).collect())
    };
    &STAND_INS[usize::from(product == PRODUCTS[1])].get_or_init(start).1
}

pub(super) struct Cluster {
    pub(super) product: &'static str,
    pub(super) database: Database,
    pub(super) query_address: &'static str,
    pub(super) load_address: &'static str,
}

impl Cluster {
    pub(super) fn with(product: &'static str, script: &str) -> Self {
        let [query_address, load_address] = addresses(product) else { unreachable!() };
        Self {
            product,
            database: Database::with(Kind::MariaDb, script),
            query_address,
            load_address,
        }
    }

    /// The stand-in must read the statements, so there is no TLS.
    pub(super) fn url(&self, scheme: &str) -> String {
        format!("jdbc:{scheme}://{}/{}?useSSL=false", self.query_address, self.database.name)
    }

    pub(super) fn login(&self) -> Value {
        json!({"username": self.database.user(), "password": self.database.password(), "column": ["*"]})
    }

    pub(super) fn writing(&self, table: &str, more: Value) -> Value {
        let connection = json!({"jdbcUrl": self.url("mysql"), "selectedDatabase": self.database.name, "table": [table]});
        with(
            with(self.login(), json!({"loadUrl": [self.load_address], "connection": [connection]})),
            more,
        )
    }

    pub(super) fn writer(&self, more: Value) -> Value {
        json!({"name": format!("{}writer", self.product), "parameter": self.writing("t", more)})
    }

    pub(super) fn load(&self, rows: &str, more: Value) -> Job {
        Job::of_text(rows, self.writer(more))
    }

    /// Says what goes wrong with the next loads, and gives the labels of those before.
    pub(super) fn plan_faults(&self, faults: Value) -> Vec<String> {
        let url = format!("http://{}/faults/{}", self.load_address, self.database.name);
        crate::api::client::http().post(url).json(&faults).send().unwrap().json().unwrap()
    }

    /// The rows of `t`, and the names of any other tables.
    pub(super) fn contents(&self) -> String {
        let found = self.database.sql("SELECT * FROM t ORDER BY 1; SHOW TABLES LIKE '__%'");
        found.replace('\t', "=").replace('\n', " ")
    }
}
