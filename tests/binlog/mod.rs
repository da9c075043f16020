//! Following the row log, and verifying.

mod failover;
mod following;
mod obstacles;
mod planted;
mod tables;
mod values;
mod verify;

use serde_json::{Value, json};

use crate::databases::Kind;

const LOGGING: [Kind; 2] = [Kind::MariaDb, Kind::MySql];

fn by_log(page_rows: u32) -> Value {
    json!({"log": "binlog", "pageRows": page_rows})
}
