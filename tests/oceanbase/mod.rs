//! The OceanBase plugins, against seekdb: OceanBase's own engine, without tenants.

mod conformance;
mod reading;
mod writing;

use std::env;
use std::process::Command;

use serde_json::{Value, json};

use crate::ods::with;
use crate::support::{Finished, Running};

/// A database of a test's own, dropped with this value.
struct Database(String);

fn setting(name: &str) -> String {
    let variable = format!("DAGFERRY_TEST_SEEKDB_{name}");
    env::var(&variable).unwrap_or_else(|_| panic!("{variable} is not set: use tests/run"))
}

fn run(script: &str) -> Finished {
    let mut client = Command::new("mariadb");
    client.args(["--no-defaults", "-BN", "--default-character-set=utf8mb4", "-udagferry"]);
    client.args(["-h127.0.0.1", "-P", &setting("PORT"), "-e"]);
    client.arg(format!("SET ob_query_timeout = 300000000; {script}"));
    Running::start(client.env("MYSQL_PWD", setting("PASSWORD"))).wait()
}

impl Database {
    #[track_caller]
    fn with(script: &str) -> Self {
        let name = format!("test_{:016x}", fastrand::u64(..));
        run(&format!("CREATE DATABASE {name}; USE {name}; {script}")).exits(0);
        Self(name)
    }

    /// Gives a line for each row, with tabs between the values.
    #[track_caller]
    fn sql(&self, script: &str) -> String {
        run(&format!("USE {}; {script}", self.0)).exits(0).stdout.trim_end_matches('\n').to_owned()
    }

    /// A job's `reader` or `writer`.
    fn plugin(&self, side: &str, table: &str, more: Value) -> Value {
        let url = format!("jdbc:oceanbase://127.0.0.1:{}/{}", setting("PORT"), self.0);
        let url = if side == "reader" { json!([url]) } else { json!(url) };
        let usual = json!({
            "username": "dagferry@sys", "password": setting("PASSWORD"), "column": ["*"],
            "connection": [{"jdbcUrl": url, "table": [table]}],
        });
        json!({"name": format!("oceanbasev10{side}"), "parameter": with(usual, more)})
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        run(&format!("DROP DATABASE {}", self.0));
    }
}
