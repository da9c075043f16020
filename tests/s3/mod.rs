//! S3 and OSS on MinIO, judged by MinIO's own client.

pub(crate) mod conformance;
pub(crate) mod flows;
mod logins;
mod reading;
mod writing;

use std::env;
use std::process::Command;

use serde_json::{Value, json};

use crate::databases::relay::{Fault, Moment, Relay};
use crate::ods::with;
use crate::support::{Finished, Running, Sandbox};

fn setting(name: &str) -> String {
    env::var(format!("DAGFERRY_TEST_MINIO_{name}")).expect("use tests/run")
}

fn address() -> String {
    format!("127.0.0.1:{}", setting("PORT"))
}

#[track_caller]
fn mc(args: &[&str]) -> String {
    Running::start(Command::new(setting("CLIENT")).args(args)).wait().exits(0).stdout
}

fn relay(server: String, moment: Moment, fault: Fault) -> Relay {
    Relay::to_address(server.clone(), &format!("http://{server}"), moment, fault)
}

/// The command that runs a job, and tries a failed task again at once.
pub(crate) fn job(sandbox: &Sandbox, reader: Value, writer: Value, setting: Value) -> Command {
    let setting = with(json!({"speed": {"channel": 1}}), setting);
    let job = json!({
        "job": {"setting": setting, "content": [{"reader": reader, "writer": writer}]},
        "core": {"container": {"task": {"failOver": {"retryIntervalInMsec": 10}}}},
    });
    let file = format!("job-{:08x}.json", fastrand::u32(..));
    sandbox.write(&file, format!("{job:#}"));
    sandbox.command(&["sync", &file, "--report", "report.json"])
}

pub(crate) fn run(sandbox: &Sandbox, reader: Value, writer: Value, channels: u32) -> Finished {
    Running::start(&mut job(sandbox, reader, writer, json!({"speed": {"channel": channels}})))
        .wait()
}

/// Runs a job into local CSV files, and gives their text.
#[track_caller]
pub(crate) fn download(sandbox: &Sandbox, reader: Value, channels: u32) -> (String, Finished) {
    let keys =
        json!({"path": "out", "fileName": "a", "writeMode": "truncate", "fileFormat": "csv"});
    let writer = json!({"name": "txtfilewriter", "parameter": keys});
    let finished = run(sandbox, reader, writer, channels).exits(0);
    let files = crate::ods::files_below(&sandbox.path("out"));
    (files.iter().map(|name| sandbox.read(format!("out/{name}"))).collect(), finished)
}

pub(crate) fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

/// A row with each of DataX's types, and the `column` that reads it.
pub(crate) fn every_type() -> (&'static str, Value) {
    let types = ["long", "double", "boolean", "date", "string", "bytes"].into_iter().zip(0..);
    (
        "-9223372036854775808,0.10000000000000000001,true,2024-03-05 20:07:08.123456,\"北京,\r\n😀\",AP8NCg==\n",
        types.map(|(kind, index)| json!({"index": index, "type": kind})).collect(),
    )
}

/// A new bucket.
pub(crate) struct Bucket {
    pub(crate) name: String,
    sandbox: Sandbox,
}

impl Bucket {
    pub(crate) fn new() -> Self {
        let bucket = Self { name: format!("b{:016x}", fastrand::u64(..)), sandbox: Sandbox::new() };
        bucket.mc(&["mb"], "");
        bucket
    }

    fn object(&self, key: &str) -> String {
        format!("minio/{}/{key}", self.name)
    }

    /// Runs the client with an object as its last argument.
    #[track_caller]
    fn mc(&self, args: &[&str], key: &str) -> String {
        mc(&[args, &[&self.object(key)]].concat())
    }

    fn put(&self, objects: &[(&str, &str)]) {
        let folder = Sandbox::new();
        objects.iter().for_each(|(key, text)| drop(folder.write(key, text)));
        self.mc(&["cp", "--recursive", &format!("{}/", folder.root().display())], "");
    }

    /// Makes a folder hold the same as the bucket.
    pub(crate) fn copy_to(&self, folder: &std::path::Path) {
        mc(&["mirror", "--overwrite", "--remove", &self.object(""), &folder.to_string_lossy()]);
    }

    fn listed(&self, options: &[&str]) -> Vec<String> {
        let listing = self.mc(&[&["ls", "--recursive", "--json"], options].concat(), "");
        let objects = listing.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        objects.map(|object| object["key"].as_str().unwrap().to_owned()).collect()
    }

    pub(crate) fn keys(&self) -> Vec<String> {
        self.listed(&[])
    }

    /// MinIO lists a bucket's uploads from a cache, which sometimes keeps one that has ended. For one key it reads its disk.
    fn unfinished_uploads(&self) -> Vec<String> {
        let exists = |key: &String| {
            !self.mc(&["ls", "--recursive", "--json", "--incomplete"], key).trim().is_empty()
        };
        self.listed(&["--incomplete"]).into_iter().filter(exists).collect()
    }

    /// The text of the objects whose keys begin so.
    fn text(&self, prefix: &str) -> String {
        let keys = self.keys().into_iter().filter(|key| key.starts_with(prefix));
        keys.map(|key| self.mc(&["cat"], &key)).collect()
    }

    pub(crate) fn login(&self) -> Value {
        let (endpoint, key) = (format!("http://{}", address()), setting("PASSWORD"));
        json!({"endpoint": endpoint, "accessId": "dagferry", "accessKey": key, "bucket": self.name})
    }

    fn reader(&self, more: Value) -> Value {
        json!({"name": "ossreader", "parameter": with(self.login(), more)})
    }

    fn writer(&self, more: Value) -> Value {
        let usual = with(self.login(), json!({"object": "t/part", "writeMode": "truncate"}));
        json!({"name": "osswriter", "parameter": with(usual, more)})
    }

    fn run(&self, reader: Value, writer: Value, channels: u32) -> Finished {
        run(&self.sandbox, reader, writer, channels)
    }
}
