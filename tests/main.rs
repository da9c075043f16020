//! End-to-end tests of the built binary, against the servers that `tests/run` starts.

// A helper that panics fails its test, which is what it is for.
#![allow(clippy::unwrap_used)]

mod api;
mod binlog;
mod changes;
mod clickhouse;
mod confinement;
mod conformance;
mod data_sources;
mod databases;
mod docs;
mod doris;
mod elasticsearch;
mod flows;
mod followers;
mod ftp;
mod groovy;
mod hbase;
mod incremental;
mod kerberos;
mod kubernetes;
mod lineage;
mod loads;
mod messages;
mod mongodb;
mod oceanbase;
mod odps;
mod ods;
mod ots;
mod releases;
mod s3;
mod schedules;
mod sqlserver;
mod support;
mod sync;
mod wal;
mod warehouse;
mod web;
