//! A MariaDB or MySQL whose logs and settings no other test needs.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Finished, Running, Sandbox};

pub(crate) struct OwnServer {
    pub(crate) folder: Sandbox,
    service: &'static str,
    exports: String,
}

impl OwnServer {
    pub(crate) fn start() -> Self {
        Self::start_in(Sandbox::new())
    }

    /// With more options, one a line.
    pub(crate) fn with(options: &str) -> Self {
        let folder = Sandbox::new();
        folder.write("options", options);
        Self::start_in(folder)
    }

    /// The folder may hold a `port`, `options`, and files for `data`.
    pub(crate) fn start_in(folder: Sandbox) -> Self {
        Self::of("mariadb", folder)
    }

    pub(crate) fn of(service: &'static str, folder: Sandbox) -> Self {
        let mut server = Self { folder, service, exports: String::new() };
        server.exports = server.service("start").exits(0).stdout;
        server
    }

    fn service(&self, verb: &str) -> Finished {
        let script =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/services").join(self.service);
        Running::start(Command::new(script).arg(verb).arg(self.folder.root())).wait()
    }

    pub(crate) fn setting(&self, name: &str) -> &str {
        self.exports.split(&format!("_{name}=")).nth(1).unwrap().lines().next().unwrap()
    }

    /// Gives the rows as [`crate::databases::Database::sql`] does.
    #[track_caller]
    pub(crate) fn sql(&self, script: &str) -> String {
        let mut client = Command::new(self.setting("CLIENT"));
        client.args(["--no-defaults", "-BN", "-udagferry", "-h127.0.0.1"]);
        client.args(["-P", self.setting("PORT"), "-e", script]);
        client.env("MYSQL_PWD", self.setting("PASSWORD"));
        Running::start(&mut client).wait().exits(0).stdout.trim_end_matches('\n').to_owned()
    }

    /// For a table in the database `shop`. The keys of `more` are set in its `parameter`.
    pub(crate) fn reader(&self, table: &str, more: Value) -> Value {
        let url = format!("jdbc:mysql://127.0.0.1:{}/shop", self.setting("PORT"));
        let mut parameter = json!({
            "username": "dagferry", "password": self.setting("PASSWORD"), "column": ["*"],
            "connection": [{"jdbcUrl": [url], "table": [table]}],
        });
        parameter.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        json!({"name": "mysqlreader", "parameter": parameter})
    }
}

impl Drop for OwnServer {
    fn drop(&mut self) {
        self.service("stop");
    }
}
