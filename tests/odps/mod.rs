//! MaxCompute, against a mock. Alibaba's pyodps makes the sources and reads the targets.

pub(crate) mod conformance;
pub(crate) mod judge;
mod reading;
mod values;
mod writing;

use serde_json::{Value, json};

use self::judge::Judge;
use crate::ods::with;

#[track_caller]
fn project(setup: &str) -> Judge {
    Judge::new("odps", setup)
}

fn reader(project: &Judge, table: &str, more: Value) -> Value {
    project.plugin("reader", table, with(json!({"column": ["*"]}), more))
}

fn writer(project: &Judge, table: &str, more: Value) -> Value {
    project.plugin("writer", table, with(json!({"column": ["*"], "truncate": true}), more))
}
