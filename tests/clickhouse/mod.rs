//! ClickHouse: its current engine behind an HTTP front, and the real server of version 18.16.

mod changes;
pub(crate) mod conformance;
mod loads;
mod real_server;
mod server;
mod values;
