//! `dagferry sync` on files and streams, and the `datax.py` shim.

mod command;
mod files;
mod kills;
mod messages;
mod shim;
mod verbatim;

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Finished, Running, Sandbox};

fn job(reader: Value, writer: Value) -> Value {
    json!({"job": {"content": [{"reader": reader, "writer": writer}]}})
}

fn plugin(name: &str, parameter: Value) -> Value {
    json!({"name": name, "parameter": parameter})
}

fn constants(rows: usize, columns: Value) -> Value {
    plugin("streamreader", json!({"sliceRecordCount": rows, "column": columns}))
}

fn printer() -> Value {
    plugin("streamwriter", json!({}))
}

/// A txtfilewriter that replaces the files in `out`.
fn into_out(mut parameter: Value) -> Value {
    for (key, value) in [("path", "out"), ("fileName", "t"), ("writeMode", "truncate")] {
        parameter[key] = json!(value);
    }
    plugin("txtfilewriter", parameter)
}

fn run(sandbox: &Sandbox, job: &Value, flags: &[&str]) -> Finished {
    sandbox.write("job.json", job.to_string());
    sandbox.run(&[&["sync", "job.json"], flags].concat())
}

/// What streamwriter printed: the lines before the summary that are not the log's.
fn printed(finished: &Finished) -> Vec<&str> {
    let lines = finished.stdout.lines().take_while(|line| !line.contains("completed successfully"));
    lines.filter(|line| !line.contains(" [job-")).collect()
}

/// The names in a folder, hidden ones too, sorted.
fn names(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path(folder)).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn python(sandbox: &Sandbox, args: &[&str]) -> Finished {
    Running::start(Command::new("python3").args(args).current_dir(sandbox.root())).wait()
}
