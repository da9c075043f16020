//! A database of a test's own, reached by a plain HTTP client.

use std::env;

use serde_json::{Value, json};

use crate::ods::with;

#[derive(Clone, Copy)]
pub(super) enum Server {
    Current,
    /// Its zone is Asia/Shanghai.
    Old,
}

impl Server {
    pub(super) fn setting(self, name: &str) -> String {
        let version = if matches!(self, Self::Old) { "_18" } else { "" };
        env::var(format!("DAGFERRY_TEST_CLICKHOUSE{version}_{name}")).expect("see tests/services")
    }

    pub(super) fn address(self) -> String {
        format!("127.0.0.1:{}", self.setting("PORT"))
    }

    fn post(self, database: &str, sql: &str) -> Result<String, String> {
        let url = format!("http://{}/?database={database}", self.address());
        let request =
            reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).timeout(None);
        let request = request.build().unwrap().post(url).body(sql.to_owned());
        let reply = request.basic_auth("default", Some(self.setting("PASSWORD"))).send().unwrap();
        let is_success = reply.status().is_success();
        let text = reply.text().unwrap().trim_end_matches('\n').to_owned();
        if is_success { Ok(text) } else { Err(text) }
    }
}

pub(super) struct Database {
    server: Server,
    name: String,
}

impl Database {
    /// The statements of `script` end with a semicolon and a line break.
    pub(super) fn on(server: Server, script: &str) -> Self {
        let name = format!("test_{:016x}", fastrand::u64(..));
        server.post("default", &format!("CREATE DATABASE {name}")).unwrap();
        let database = Self { server, name };
        let statements = script.split(";\n").filter(|sql| !sql.trim().is_empty());
        statements.for_each(|sql| drop(database.sql(&sql.replace("@db", &database.name))));
        database
    }

    pub(super) fn new(script: &str) -> Self {
        Self::on(Server::Current, script)
    }

    /// Gives tab-separated rows.
    #[track_caller]
    pub(super) fn sql(&self, sql: &str) -> String {
        self.server.post(&self.name, sql).unwrap_or_else(|error| panic!("{sql}: {error}"))
    }

    /// The one column of a query, with blanks between its values.
    #[track_caller]
    pub(super) fn list(&self, sql: &str) -> String {
        self.sql(sql).replace('\n', " ")
    }

    pub(super) fn staging_tables(&self) -> Vec<String> {
        let names = self.sql("SHOW TABLES");
        names.lines().filter(|name| name.starts_with("_dagferry_")).map(str::to_owned).collect()
    }

    pub(super) fn url(&self) -> String {
        format!("jdbc:clickhouse://{}/{}", self.server.address(), self.name)
    }

    pub(super) fn password(&self) -> String {
        self.server.setting("PASSWORD")
    }

    pub(super) fn reader(&self, table: &str, more: Value) -> Value {
        self.plugin("clickhousereader", json!({"jdbcUrl": [self.url()], "table": [table]}), more)
    }

    pub(super) fn querying(&self, sql: &str, more: Value) -> Value {
        let connection = json!({"jdbcUrl": [self.url()], "querySql": [sql]});
        self.plugin("clickhousereader", connection, with(json!({"column": null}), more))
    }

    pub(super) fn writer(&self, table: &str, more: Value) -> Value {
        self.plugin("clickhousewriter", json!({"jdbcUrl": self.url(), "table": [table]}), more)
    }

    fn plugin(&self, name: &str, connection: Value, more: Value) -> Value {
        let keys = json!({
            "username": "default", "password": self.password(), "column": ["*"], "connection": [connection],
        });
        json!({"name": name, "parameter": with(keys, more)})
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let _ = self.server.post("default", &format!("DROP DATABASE {}", self.name));
    }
}
