//! The servers of `tests/services/kerberos`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use crate::api::client::http;
use crate::ods::job_command;
use crate::support::{Finished, Running, Sandbox};

/// A keytab, a key store or a log of the service.
pub(super) fn file(name: &str) -> PathBuf {
    let folder = env::var("DAGFERRY_TEST_KERBEROS_FOLDER").expect("use tests/run");
    Path::new(&folder).join(name)
}

/// Hive and ZooKeeper run beside Hadoop 2.
#[derive(Clone, Copy)]
pub(super) enum Hadoop {
    Two,
    Three,
}

impl Hadoop {
    pub(super) fn port(self, name: &str) -> String {
        let ports = file(["two/ports", "three/ports"][self as usize]);
        let ports = fs::read_to_string(ports).unwrap();
        ports.lines().find_map(|line| line.strip_prefix(&format!("{name} "))).unwrap().to_owned()
    }

    /// Puts a question to a judge in `tests/services/kerberos-java`.
    #[track_caller]
    pub(super) fn ask(self, topic: &str, question: String) -> String {
        let url = format!("http://127.0.0.1:{}/{topic}", self.port("judge"));
        let answer = http().post(url).body(question).send().unwrap();
        let (status, text) = (answer.status(), answer.text().unwrap());
        assert!(status.is_success(), "{text}");
        text
    }
}

/// The keys with which a plugin logs in as one of the service's users.
pub(super) fn keytab(user: &str) -> Value {
    json!({
        "haveKerberos": true,
        "kerberosPrincipal": format!("{user}@DAGFERRY.TEST"),
        "kerberosKeytabFilePath": file(&format!("{user}.keytab")),
    })
}

/// A user's shell: the realm's configuration, and no tickets.
pub(super) struct Shell {
    pub(super) sandbox: Sandbox,
    tickets: PathBuf,
}

impl Shell {
    pub(super) fn new() -> Self {
        let sandbox = Sandbox::new();
        Self { tickets: sandbox.path("no.tickets"), sandbox }
    }

    /// After `kinit etl`.
    pub(super) fn with_tickets() -> Self {
        let shell = Self::new();
        fs::copy(file("etl.tickets"), &shell.tickets).unwrap();
        shell
    }

    pub(super) fn start(&self, mut command: Command) -> Running {
        command.env("KRB5_CONFIG", file("krb5.conf")).env("KRB5CCNAME", &self.tickets);
        Running::start(command.env_remove("HADOOP_CONF_DIR").env_remove("HADOOP_HOME"))
    }

    pub(super) fn sync(&self, reader: Value, writer: Value) -> Finished {
        self.start(job_command(&self.sandbox, reader, writer)).wait()
    }

    /// Prints the reader's rows.
    pub(super) fn print(&self, reader: Value) -> Finished {
        self.sync(reader, json!({"name": "streamwriter", "parameter": {"print": true}}))
    }
}

/// So many rows of one text.
pub(super) fn rows_of(text: &str, count: usize) -> Value {
    let parameter =
        json!({"sliceRecordCount": count, "column": [{"type": "string", "value": text}]});
    json!({"name": "streamreader", "parameter": parameter})
}

pub(super) fn new_name() -> String {
    format!("test_{:016x}", fastrand::u64(..))
}
