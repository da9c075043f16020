//! A sync job, put together and run.

use std::process::Command;

use serde_json::{Value, json};

use super::{Database, Kind};
use crate::support::{Finished, Running, Sandbox, eventually};

pub(crate) struct Job {
    pub(crate) sandbox: Sandbox,
    file: Value,
    host_zone: &'static str,
    locale: Option<&'static str>,
}

impl Job {
    pub(crate) fn new(reader: Value, writer: Value) -> Self {
        let file = json!({
            "job": {"setting": {"speed": {"channel": 1}}, "content": [{"reader": reader, "writer": writer}]},
            "core": {"container": {"task": {"failOver": {"retryIntervalInMsec": 10}}}},
        });
        Self { sandbox: Sandbox::new(), file, host_zone: "Asia/Shanghai", locale: None }
    }

    /// Copies the table `s` to the table `d`. The keys of `more` go to the writer.
    pub(crate) fn within(database: &Database, more: Value) -> Self {
        Self::new(database.reader("s", json!({})), database.writer("d", more))
    }

    /// Writes text files, for [`Self::lines`].
    pub(crate) fn to_text(reader: Value) -> Self {
        let parameter = json!({"path": "out", "fileName": "part", "writeMode": "truncate", "fieldDelimiter": "|"});
        Self::new(reader, json!({"name": "txtfilewriter", "parameter": parameter}))
    }

    /// Reads lines of text, with `|` between the fields and `\N` for NULL.
    pub(crate) fn of_text(text: &str, writer: Value) -> Self {
        let parameter =
            json!({"path": "in.txt", "column": ["*"], "fieldDelimiter": "|", "nullFormat": "\\N"});
        let job = Self::new(json!({"name": "txtfilereader", "parameter": parameter}), writer);
        job.sandbox.write("in.txt", text);
        job
    }

    pub(crate) fn reader(mut self, reader: Value) -> Self {
        self.file["job"]["content"][0]["reader"] = reader;
        self
    }

    pub(crate) fn channels(self, count: usize) -> Self {
        self.setting("speed", json!({"channel": count}))
    }

    pub(crate) fn tolerant(self) -> Self {
        self.setting("errorLimit", json!({"record": 1000}))
    }

    pub(crate) fn setting(mut self, key: &str, value: Value) -> Self {
        self.file["job"]["setting"][key] = value;
        self
    }

    pub(crate) fn host_zone(self, host_zone: &'static str) -> Self {
        Self { host_zone, ..self }
    }

    pub(crate) fn job_zone(mut self, zone: &str) -> Self {
        self.file["common"] = json!({"column": {"timeZone": zone}});
        self
    }

    pub(crate) fn transformer(mut self, transformer: Value) -> Self {
        self.file["job"]["content"][0]["transformer"] = json!([transformer]);
        self
    }

    pub(crate) fn in_chinese(self) -> Self {
        Self { locale: Some("zh_CN.UTF-8"), ..self }
    }

    pub(crate) fn save(&self) {
        self.sandbox.write("job.json", format!("{:#}", self.file));
    }

    fn command(&self) -> Command {
        self.save();
        let mut command = self.sandbox.command(&["sync", "job.json"]);
        command.env("TZ", self.host_zone).envs(self.locale.map(|locale| ("LC_ALL", locale)));
        command
    }

    /// Starts the job, and returns while it runs, as soon as `is_reached`.
    #[track_caller]
    pub(crate) fn run_until(&self, is_reached: impl Fn() -> bool) -> Running {
        let mut running = Running::start(&mut self.command());
        eventually("the job to get there", || {
            assert!(!running.has_ended(), "the job has ended");
            is_reached().then_some(())
        });
        running
    }

    pub(crate) fn run(&self) -> Finished {
        Running::start(&mut self.command()).wait()
    }

    /// Runs the job, and gives its report too.
    pub(crate) fn run_with_report(&self) -> (Finished, Value) {
        let finished = Running::start(self.command().args(["--report", "report.json"])).wait();
        (finished, serde_json::from_str(&self.sandbox.read("report.json")).unwrap())
    }

    pub(crate) fn run_accepting(&self, gates: &str) -> Finished {
        Running::start(self.command().args(["--accept", gates])).wait()
    }

    /// Runs a job made by [`Self::to_text`], and gives the lines of all its files.
    #[track_caller]
    pub(crate) fn lines(&self) -> Vec<String> {
        self.run().exits(0);
        self.written_lines()
    }

    pub(crate) fn written_lines(&self) -> Vec<String> {
        let files = self.sandbox.path("out").read_dir().unwrap();
        let text: String = files.map(|file| self.sandbox.read(file.unwrap().path())).collect();
        text.lines().map(str::to_owned).collect()
    }
}

/// Points a reader or a writer at another URL.
pub(super) fn at_url(mut plugin: Value, url: &str) -> Value {
    let urls = &mut plugin["parameter"]["connection"][0]["jdbcUrl"];
    *urls = if urls.is_array() { json!([url]) } else { json!(url) };
    plugin
}

pub(super) fn querying(database: &Database, sql: &str) -> Value {
    database.reader(
        "",
        json!({"column": null, "connection": [{"jdbcUrl": [database.url()], "querySql": [sql]}]}),
    )
}

/// The statement that empties a table in the way that jobs for this database do it.
pub(super) fn emptying(kind: Kind) -> &'static str {
    if kind == Kind::Sqlite { "delete from @table" } else { "truncate table @table" }
}

/// Makes the table `name (id, note)` with the ids from 1 to `rows`, and notes such as `row-7;`.
pub(super) fn numbered(kind: Kind, name: &str, rows: u32) -> String {
    let note = if matches!(kind, Kind::MariaDb | Kind::MySql) {
        "concat('row-', n, ';')"
    } else {
        "'row-' || n || ';'"
    };
    format!(
        "create table {name} (id int primary key, note varchar(40));
         insert into {name} with recursive digits (d) as (select 0 union all select d + 1 from digits where d < 249)
         select n, {note} from (select a.d * 250 + b.d + 1 as n from digits a, digits b) numbers where n <= {rows};"
    )
}

/// The names of the tables, in order, with commas between them.
pub(super) fn tables(database: &Database) -> String {
    let query = match database.kind {
        Kind::MariaDb | Kind::MySql => "show tables",
        Kind::PostgreSql => {
            "select tablename from pg_tables where schemaname = 'public' order by 1"
        }
        Kind::Sqlite => "select name from sqlite_master where type = 'table' order by 1",
    };
    database.sql(query).replace('\n', ",")
}
