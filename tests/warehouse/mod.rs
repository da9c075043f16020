//! End-to-end tests against HDFS, Hive and the Oracle emulator.

mod changes;
pub(crate) mod conformance;
mod failover;
mod flows;
mod formats;
mod hdfs;
mod hive_bucket;
mod hive_client;
mod hive_reloads;
mod hive_retry;
mod hive_writer;
mod oracle;
mod oracle_cursors;
mod sql_data;
mod testbed;
mod tutorial;
