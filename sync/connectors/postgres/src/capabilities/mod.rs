//! What shards, incremental jobs, `verify` and `scaffold` need of PostgreSQL.

mod catalog;
mod clock;
mod keys;
mod printer;
mod rebuilding;
mod replacing;
mod upsert;

pub(crate) struct Capabilities;
