//! What overlapping loads, shards, incremental jobs, `verify` and `scaffold` need of ClickHouse.

mod catalog;
mod locks;
mod upsert;
mod values;

pub(crate) struct Capabilities;
