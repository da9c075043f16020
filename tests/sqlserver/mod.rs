//! SQL Server: an emulator, unless `tests/services/sqlserver` is given a real one. FreeTDS is the judge.

pub(crate) mod conformance;
mod jobs;
mod server;
mod values;
