//! The clickhouse suite.
