//! A database of a test's own, reached through FreeTDS.

use std::env;
use std::fs::File;
use std::process::Command;

use serde_json::{Value, json};

use crate::ods::with;
use crate::support::{Finished, Running, Sandbox};

pub(super) fn setting(name: &str) -> String {
    env::var(format!("DAGFERRY_TEST_SQLSERVER_{name}")).expect("see tests/services")
}

pub(super) fn address() -> String {
    setting("URL").split(['/', ';']).nth(2).unwrap().to_owned()
}

fn client(database: &str, script: &str) -> Finished {
    let sandbox = Sandbox::new();
    let mut command = Command::new(setting("PYTHON"));
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/services/sqlserver-files/client.py"));
    let script = File::open(sandbox.write("script.sql", script)).unwrap();
    Running::start_with_stdin(command.args([&address(), database]), script).wait()
}

pub(super) struct Database(String);

impl Database {
    pub(super) fn new(script: &str) -> Self {
        let database = Self(format!("dagferry_test_{:016x}", fastrand::u64(..)));
        client("master", &format!("CREATE DATABASE {} COLLATE Chinese_PRC_CI_AS", database.0))
            .exits(0);
        database.rows(script);
        database
    }

    #[track_caller]
    pub(super) fn rows(&self, script: &str) -> Vec<Vec<Option<String>>> {
        serde_json::from_value(client(&self.0, script).exits(0).json()).unwrap()
    }

    /// Gives the rows as lines, with `|` between the values.
    #[track_caller]
    pub(super) fn sql(&self, script: &str) -> String {
        let line = |row: &Vec<Option<String>>| {
            Vec::from_iter(row.iter().map(|value| value.as_deref().unwrap_or("NULL"))).join("|")
        };
        Vec::from_iter(self.rows(script).iter().map(line)).join("\n")
    }

    pub(super) fn url(&self) -> String {
        format!("{};DatabaseName={}", setting("URL"), self.0)
    }

    pub(super) fn reader(&self, table: &str, more: Value) -> Value {
        plugin("sqlserverreader", json!({"jdbcUrl": [self.url()], "table": [table]}), more)
    }

    pub(super) fn querying(&self, sql: &str) -> Value {
        plugin(
            "sqlserverreader",
            json!({"jdbcUrl": [self.url()], "querySql": [sql]}),
            json!({"column": null}),
        )
    }

    pub(super) fn writer(&self, table: &str, more: Value) -> Value {
        plugin("sqlserverwriter", json!({"jdbcUrl": self.url(), "table": [table]}), more)
    }
}

fn plugin(name: &str, connection: Value, more: Value) -> Value {
    let keys = json!({"username": "sa", "password": setting("PASSWORD"), "column": ["*"], "connection": [connection]});
    json!({"name": name, "parameter": with(keys, more)})
}

impl Drop for Database {
    fn drop(&mut self) {
        client("master", &format!("DROP DATABASE {}", self.0));
    }
}
