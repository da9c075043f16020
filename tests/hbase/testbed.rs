//! The cluster of `tests/services/hbase`, seen through HBase's own client.

use std::env;

use serde_json::{Value, json};

use crate::api::client::http;
use crate::ods::with;
use crate::support::{Finished, Running, Sandbox};

/// What `${secret:AWKWARD}` stands for in a [`Job`].
const AWKWARD_SECRET: &str = r"hidden\' OR 'a' = 'a";

pub(super) fn setting(name: &str) -> String {
    let variable = format!("DAGFERRY_TEST_HBASE_{name}");
    env::var(&variable).unwrap_or_else(|_| panic!("{variable} is not set: use tests/run"))
}

/// Puts a question to one of the judges in `tests/services/hbase-java`.
#[track_caller]
pub(super) fn ask(judge: &str, question: &Value) -> Value {
    let url = format!("http://{}/{judge}", setting("JUDGE"));
    let answer = http().post(url).json(question).send().unwrap();
    let (status, text) = (answer.status(), answer.text().unwrap());
    assert!(status.is_success(), "{text}");
    serde_json::from_str(&text).unwrap()
}

/// A table with the families `f` and `g`. Values are spelt with their type, as in `long:5`.
pub(super) struct Table {
    pub(super) name: String,
}

impl Table {
    /// Each of these keys begins a region.
    pub(super) fn new(region_starts: &[&str]) -> Self {
        Self::named(format!("t_{:016x}", fastrand::u64(..)), region_starts)
    }

    pub(super) fn named(name: String, region_starts: &[&str]) -> Self {
        let table = Self { name };
        table.ask("create", json!(region_starts));
        table
    }

    #[track_caller]
    pub(super) fn ask(&self, verb: &str, arguments: Value) -> Value {
        ask("hbase", &json!([verb, self.name, arguments]))
    }

    /// Each cell as `[key, column, value]`. `types` has those that are not `string`.
    pub(super) fn cells(&self, types: Value) -> Vec<[String; 3]> {
        let cells: Vec<(_, _, _, i64)> = serde_json::from_value(self.ask("cells", types)).unwrap();
        cells.into_iter().map(|(key, column, value, _)| [key, column, value]).collect()
    }

    pub(super) fn parameter(&self, more: Value) -> Value {
        let config = json!({
            "hbase.zookeeper.quorum": setting("ZOOKEEPER"),
            // The lock of a killed load lasts this long.
            "zookeeper.session.timeout": 8000,
        });
        with(json!({"hbaseConfig": config, "table": self.name, "mode": "normal"}), more)
    }

    pub(super) fn reader(&self, more: Value) -> Value {
        json!({"name": "hbase11xreader", "parameter": self.parameter(more)})
    }

    pub(super) fn writer(&self, more: Value) -> Value {
        json!({"name": "hbase11xwriter", "parameter": self.parameter(more)})
    }
}

/// A job with a text file at one end, in which `\N` is NULL and `|` parts the fields.
pub(super) struct Job {
    pub(super) sandbox: Sandbox,
    pub(super) file: Value,
}

impl Job {
    pub(super) fn new(reader: Value, writer: Value) -> Self {
        let job = json!({
            "setting": {"speed": {"channel": 1}, "errorLimit": {"record": 100}},
            "content": [{"reader": reader, "writer": writer}],
        });
        let common = json!({"column": {"timeZone": "Asia/Shanghai"}});
        Self { sandbox: Sandbox::new(), file: json!({"job": job, "common": common}) }
    }

    pub(super) fn export(reader: Value) -> Self {
        let parameter = json!({
            "path": "out", "fileName": "rows", "writeMode": "truncate", "fileFormat": "text",
            "fieldDelimiter": "|", "nullFormat": "\\N", "byteEncoding": "hex",
        });
        Self::new(reader, json!({"name": "txtfilewriter", "parameter": parameter}))
    }

    /// `types` are those of the fields, with spaces between them.
    pub(super) fn load(lines: &str, types: &str, writer: Value) -> Self {
        let columns =
            types.split(' ').enumerate().map(|(index, it)| json!({"index": index, "type": it}));
        let parameter = json!({
            "path": "in.txt", "fileFormat": "text", "fieldDelimiter": "|", "nullFormat": "\\N",
            "byteEncoding": "hex", "column": Value::from_iter(columns),
        });
        let job = Self::new(json!({"name": "txtfilereader", "parameter": parameter}), writer);
        job.sandbox.write("in.txt", lines);
        job
    }

    pub(super) fn setting(mut self, key: &str, value: Value) -> Self {
        self.file["job"]["setting"][key] = value;
        self
    }

    pub(super) fn start(&self) -> Running {
        self.sandbox.write("job.json", self.file.to_string());
        let files = ["--report", "report.json", "--dirty-file", "dirty.jsonl"];
        let mut command = self.sandbox.command(&["sync", "job.json"]);
        Running::start(command.args(files).env("DAGFERRY_SECRET_AWKWARD", AWKWARD_SECRET))
    }

    pub(super) fn run(&self) -> Finished {
        self.start().wait()
    }

    pub(super) fn report(&self) -> Value {
        serde_json::from_str(&self.sandbox.read("report.json")).unwrap()
    }

    /// What an export has written, sorted.
    pub(super) fn lines(&self) -> Vec<String> {
        let files = self.sandbox.path("out").read_dir().unwrap().map(|file| file.unwrap().path());
        let text =
            String::from_iter(files.filter(|it| it.is_file()).map(|it| self.sandbox.read(it)));
        let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
        lines.sort();
        lines
    }

    /// Each dirty row's first field and code, sorted.
    pub(super) fn dirty(&self) -> Vec<String> {
        let lines = self.sandbox.read("dirty.jsonl");
        let rows = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let text = |value: &Value| value.as_str().unwrap_or("NULL").to_owned();
        let mut rows =
            Vec::from_iter(rows.map(|it| text(&it["record"][0]) + " " + &text(&it["code"])));
        rows.sort();
        rows
    }
}

/// The writer's keys, from `"rowkey string, f:a long"`. Each entry takes the reader's next column.
pub(super) fn written_columns(list: &str) -> Value {
    let mut keys = json!({"rowkeyColumn": [], "column": []});
    for (index, entry) in list.split(", ").enumerate() {
        let (key, entry) = match entry.split_once(' ').unwrap() {
            ("rowkey", kind) => ("rowkeyColumn", json!({"index": index, "type": kind})),
            (name, kind) => ("column", json!({"index": index, "name": name, "type": kind})),
        };
        keys[key].as_array_mut().unwrap().push(entry);
    }
    keys
}
