//! What shards, incremental jobs, `verify` and `scaffold` need of MySQL and MariaDB.

mod alter;
mod catalog;
mod clock;
mod keys;
mod printer;
mod upsert;

pub(crate) struct Capabilities;
