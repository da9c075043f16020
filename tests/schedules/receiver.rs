//! A real SMTP server (aiosmtpd), or an HTTP server that answers as the chat services are documented to.

use std::net::TcpStream;
use std::process::Command;

use rustix::process::Signal;
use serde_json::Value;

use crate::support::{Running, eventually};

pub(crate) struct Receiver {
    process: Running,
    port: u64,
}

fn setting(name: &str) -> String {
    let name = format!("DAGFERRY_TEST_MAIL_{name}");
    std::env::var(&name)
        .unwrap_or_else(|_| panic!("{name} is not set; run the tests with tests/run"))
}

impl Receiver {
    /// Takes a port, and refuses connections until [`Self::open`].
    pub(crate) fn closed(kind: &str) -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/schedules/receivers.py");
        let process = Running::start(Command::new(setting("PYTHON")).args([
            script,
            kind,
            &setting("CERTIFICATES"),
        ]));
        let port = eventually("the receiver's port", || lines(&process).first()?["port"].as_u64());
        Self { process, port }
    }

    pub(crate) fn start(kind: &str) -> Self {
        let receiver = Self::closed(kind);
        receiver.open();
        receiver
    }

    pub(crate) fn open(&self) {
        self.process.signal(Signal::USR1);
        eventually("the receiver", || TcpStream::connect(format!("127.0.0.1:{}", self.port)).ok());
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// An `[alerts.mail]` section for this server, but without its certificate authority.
    pub(crate) fn mail_settings(&self) -> String {
        format!(
            "[alerts.mail]\nhost = '127.0.0.1'\nport = {}\nfrom = 'Loads <etl@example.com>'\npassword = 'mail-password'\n",
            self.port
        )
    }

    pub(crate) fn trusted_mail_settings(&self) -> String {
        format!("{}ca_file = '{}/ca.pem'\n", self.mail_settings(), setting("CERTIFICATES"))
    }

    pub(crate) fn received(&self) -> Vec<Value> {
        lines(&self.process).split_off(1)
    }

    #[track_caller]
    pub(crate) fn receives(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually("a message", || self.received().into_iter().find(&wanted))
    }

    /// The request that was accepted at this path.
    #[track_caller]
    pub(crate) fn accepts(&self, path: &str) -> Value {
        self.receives(|request| request["path"] == path && request["accepted"] == true)
    }
}

fn lines(process: &Running) -> Vec<Value> {
    let output = process.output();
    output
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .filter(Value::is_object)
        .collect()
}
