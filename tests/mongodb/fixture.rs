//! A database of its own for each test.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use serde_json::{Value, json};

use crate::ods::with;

pub(super) fn setting(name: &str) -> String {
    std::env::var(format!("DAGFERRY_TEST_MONGODB_{name}")).expect("run the tests with tests/run")
}

pub(super) fn address() -> String {
    format!("127.0.0.1:{}", setting("PORT"))
}

/// One for all tests, since PyMongo is slow to start. It ends when its input does.
static JUDGE: LazyLock<Mutex<(Child, BufReader<ChildStdout>)>> = LazyLock::new(|| {
    let mut command = Command::new(setting("PYTHON"));
    command.args(["-c", include_str!("judge.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let answers = BufReader::new(child.stdout.take().unwrap());
    Mutex::new((child, answers))
});

pub(super) struct Mongo {
    pub(super) name: String,
}

impl Mongo {
    pub(super) fn new() -> Self {
        Self { name: format!("test_{:x}", fastrand::u64(..)) }
    }

    #[track_caller]
    pub(super) fn with(code: &str) -> Self {
        let mongo = Self::new();
        mongo.python(code);
        mongo
    }

    /// Runs code in which `db` is this database, and gives its last expression.
    #[track_caller]
    pub(super) fn python(&self, code: &str) -> Value {
        let (child, answers) = &mut *JUDGE.lock().unwrap_or_else(PoisonError::into_inner);
        writeln!(child.stdin.as_mut().unwrap(), "{}", json!([self.name, code])).unwrap();
        let mut line = String::new();
        answers.read_line(&mut line).unwrap();
        let mut answer: Value = serde_json::from_str(&line).unwrap();
        assert!(answer["error"].is_null(), "{}", answer["error"].as_str().unwrap());
        answer["value"].take()
    }

    /// The fields `k` and `v` of the collection `t`, as sorted texts such as `1a`.
    #[track_caller]
    pub(super) fn pairs(&self) -> String {
        let code = "' '.join(sorted(str(d.get('k')) + str(d.get('v')) for d in db.t.find()))";
        self.python(code).as_str().unwrap().to_owned()
    }

    pub(super) fn collections(&self) -> Value {
        self.python("sorted(db.list_collection_names())")
    }

    /// `columns` is a list such as `id long, note string`.
    pub(super) fn parameter(&self, columns: &str, more: Value) -> Value {
        let keys = json!({
            "address": [address()], "userName": "dagferry", "password": setting("PASSWORD"), "authDb": "admin",
            "dbName": self.name, "collectionName": "t", "column": crate::ods::columns(columns),
        });
        with(keys, more)
    }

    pub(super) fn reader(&self, columns: &str, more: Value) -> Value {
        json!({"name": "mongodbreader", "parameter": self.parameter(columns, more)})
    }

    pub(super) fn writer(&self, columns: &str, more: Value) -> Value {
        json!({"name": "mongodbwriter", "parameter": self.parameter(columns, more)})
    }
}

impl Drop for Mongo {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.python("db.client.drop_database(db)");
        }
    }
}
