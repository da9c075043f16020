//! The warehouse's plugins and `scaffold` on local folders, which needs no Hadoop.

mod columnar;
mod files;
mod judged;
mod publishing;
mod reports;
mod scaffold_updates;
mod scaffolding;
mod verify;

use std::fs;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::databases::Database;
use crate::support::{Finished, Running, Sandbox};

pub(crate) const SHOP: &str = include_str!("../../examples/hive-ods/shop.sql");

/// `base`, with the keys of `more` set in it.
pub(crate) fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// `hdfswriter`'s `column`, from `"id int, amount decimal(9,2)"`.
pub(crate) fn columns(list: &str) -> Value {
    let columns = list.split(", ").map(|column| column.split_once(' ').unwrap());
    columns.map(|(name, kind)| json!({"name": name, "type": kind})).collect()
}

pub(crate) fn hdfs_writer(more: Value) -> Value {
    let usual = json!({
        "defaultFS": "file:///", "fileType": "text", "fileName": "part", "writeMode": "truncate",
        "fieldDelimiter": "\t",
    });
    json!({"name": "hdfswriter", "parameter": with(usual, more)})
}

pub(crate) fn hdfs_reader(more: Value) -> Value {
    let usual = json!({"defaultFS": "file:///", "fileType": "text", "column": ["*"], "fieldDelimiter": "\t"});
    json!({"name": "hdfsreader", "parameter": with(usual, more)})
}

/// A reader of one task, with one column of text.
pub(crate) fn constant_rows(value: &str, count: u64) -> Value {
    let parameter =
        json!({"sliceRecordCount": count, "column": [{"type": "string", "value": value}]});
    json!({"name": "streamreader", "parameter": parameter})
}

/// The command that runs this job: on two channels if its reader can be split, else on one.
pub(crate) fn job_command(sandbox: &Sandbox, reader: Value, writer: Value) -> Command {
    let channels = if reader["parameter"].get("splitPk").is_some() { 2 } else { 1 };
    let content = json!([{"reader": reader, "writer": writer}]);
    let job = json!({"job": {"setting": {"speed": {"channel": channels}}, "content": content}});
    let file = format!("job-{:08x}.json", fastrand::u32(..));
    // Hive's `${system:...}` is not one of the job's variables.
    sandbox.write(&file, format!("{job:#}").replace("${system", "\\u0024{system"));
    sandbox.command(&["sync", &file])
}

pub(crate) fn sync(sandbox: &Sandbox, reader: Value, writer: Value) -> Finished {
    Running::start(&mut job_command(sandbox, reader, writer)).wait()
}

/// Scaffolds `source` into the folder `project`.
pub(crate) fn scaffold(sandbox: &Sandbox, source: &Database, options: &[&str]) -> Finished {
    let url = source.url();
    let login =
        ["scaffold", "project", "--source", &url, "--user", source.user(), "--password-stdin"];
    let mut input = tempfile::tempfile().unwrap();
    writeln!(input, "{}", source.password()).and_then(|()| input.rewind()).unwrap();
    Running::start_with_stdin(sandbox.command(&login).args(options), input).wait()
}

/// Defines a data source for one command.
pub(crate) fn define(command: &mut Command, name: &str, [url, user, password]: [&str; 3]) {
    for (part, value) in [("URL", url), ("USER", user), ("PASSWORD", password)] {
        command.env(format!("DAGFERRY_DATASOURCE_{}_{part}", name.to_uppercase()), value);
    }
}

/// The binary, with these data sources.
pub(crate) fn command_with(
    sandbox: &Sandbox,
    sources: &[(&str, &Database)],
    line: &str,
) -> Command {
    let mut command = sandbox.command(&line.split(' ').collect::<Vec<_>>());
    for (name, database) in sources {
        define(&mut command, name, [&database.url(), database.user(), &database.password()]);
    }
    command
}

fn run_with(sandbox: &Sandbox, sources: &[(&str, &Database)], line: &str) -> Finished {
    Running::start(&mut command_with(sandbox, sources, line)).wait()
}

/// The relative paths of the files and empty folders below `folder`, in order.
pub(crate) fn files_below(folder: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let below = if entry.path().is_dir() { files_below(&entry.path()) } else { Vec::new() };
        found.extend(below.iter().map(|path| format!("{name}/{path}")));
        found.extend(below.is_empty().then_some(name));
    }
    found.sort();
    found
}

/// What the files of a folder hold, one after the other.
fn text_in(sandbox: &Sandbox, folder: &str) -> String {
    let files = files_below(&sandbox.path(folder));
    files.iter().map(|name| sandbox.read(format!("{folder}/{name}"))).collect()
}

pub(crate) fn printer() -> Value {
    json!({"name": "streamwriter", "parameter": {}})
}
