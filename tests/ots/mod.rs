//! Tablestore, against a mock. Alibaba's SDK makes the sources and reads the targets.

pub(crate) mod conformance;
mod reading;
mod writing;

use serde_json::{Value, json};

use crate::odps::judge::Judge;
use crate::ods::{columns, with};

#[track_caller]
fn instance(setup: &str) -> Judge {
    Judge::new("ots", setup)
}

/// `names` has spaces between the columns.
fn reader(instance: &Judge, table: &str, names: &str, more: Value) -> Value {
    let column = Value::from_iter(names.split_whitespace().map(|name| json!({"name": name})));
    instance.plugin("reader", table, with(json!({"column": column}), more))
}

/// `keys` and `attributes` are such as `id int, note string`.
fn writer(instance: &Judge, table: &str, keys: &str, attributes: &str, more: Value) -> Value {
    let usual =
        json!({"primaryKey": columns(keys), "column": columns(attributes), "writeMode": "PutRow"});
    instance.plugin("writer", table, with(usual, more))
}
