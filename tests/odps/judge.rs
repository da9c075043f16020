//! A project or an instance of a test's own in a mock, seen through Alibaba's SDK.
//!
//! The scripts are Python. What they can call is in `tests/services/alibaba/*_judge.py`.

use std::env;
use std::fs::File;
use std::io::{BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};

use crate::databases::job::Job;
use crate::ods::with;
use crate::support::Running;

pub(crate) struct Judge {
    /// `odps` or `ots`.
    system: &'static str,
    scope: String,
    /// The address and the login, as a job gives them.
    pub(crate) keys: Value,
}

impl Judge {
    #[track_caller]
    pub(crate) fn new(system: &'static str, setup: &str) -> Self {
        let scope = format!("t{:012x}", fastrand::u64(..1 << 48));
        let mut judge = Self { system, scope, keys: Value::Null };
        judge.keys = judge.run("result = keys");
        judge.run(setup);
        judge
    }

    /// Gives the script's variable `result`. Its other variables stay for the next script.
    #[track_caller]
    pub(crate) fn run(&self, script: &str) -> Value {
        let variable = format!("DAGFERRY_TEST_{}_JUDGE", self.system.to_uppercase());
        let path =
            env::var(&variable).unwrap_or_else(|_| panic!("{variable} is not set: use tests/run"));
        let mut socket = UnixStream::connect(path).unwrap();
        write!(socket, "{}\n{script}", self.scope).unwrap();
        socket.shutdown(Shutdown::Write).unwrap();
        let mut answer: Value = serde_json::from_reader(BufReader::new(socket)).unwrap();
        assert!(answer["error"].is_null(), "{}", answer["error"].as_str().unwrap());
        answer["result"].take()
    }

    /// Runs a script in which `given` is this value.
    #[track_caller]
    pub(crate) fn run_with(&self, given: &Value, script: &str) -> Value {
        self.run(&format!(
            "import json\ngiven = json.loads({})\n{script}",
            json!(given.to_string())
        ))
    }

    /// Stores `url` as a data source, tests it, and reads through it. `keys` are the reader's others.
    #[track_caller]
    pub(crate) fn read_through_data_source(&self, url: &str, keys: Value) -> Vec<String> {
        let parameter = with(keys, json!({"datasource": "cloud"}));
        let job =
            Job::to_text(json!({"name": format!("{}reader", self.system), "parameter": parameter}));
        job.save();
        let [user, key] = ["accessId", "accessKey"].map(|name| self.keys[name].as_str().unwrap());
        let key = job.sandbox.write("key", key);
        let set = ["datasource", "set", "cloud", "--url", url, "--user", user, "--password-stdin"];
        for args in [&set[..], &["datasource", "test", "cloud"], &["sync", "job.json"]] {
            let mut command = job.sandbox.command(args);
            command.env("DAGFERRY_HOME", "home").env("HOME", job.sandbox.root());
            Running::start_with_stdin(&mut command, File::open(&key).unwrap()).wait().exits(0);
        }
        job.written_lines()
    }

    /// A plugin's `parameter`.
    pub(crate) fn parameter(&self, table: &str, more: Value) -> Value {
        with(with(self.keys.clone(), json!({"table": table, "maxRetryTime": 2})), more)
    }

    /// A job's `reader` or `writer`.
    pub(crate) fn plugin(&self, side: &str, table: &str, more: Value) -> Value {
        json!({"name": format!("{}{side}", self.system), "parameter": self.parameter(table, more)})
    }
}
