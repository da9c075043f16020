//! ClickHouse, over HTTP.

mod capabilities;
mod client;
mod connection;
mod errors;
mod lease;
mod native;
mod removals;
mod row_binary;
mod rows;
mod server;
mod staging;
mod table;
mod text;
mod types;
mod upload;
mod write;

use dagferry_base::message;
use dagferry_sql::{Dialect, Driver, Syntax};
use dagferry_sync_core::Plugins;
#[cfg(feature = "fuzzing")]
pub use rows::decode_reply;

dagferry_base::catalog!("clickhouse");

const CLICKHOUSE: Dialect = Dialect {
    name: "ClickHouse",
    current_schema: "currentDatabase()",
    identifier_quotes: &[(b'`', b'`'), (b'"', b'"')],
    backslash_escapes: true,
    syntax: Syntax {
        nested_comments: true,
        line_comments: &["//", "# ", "#!"],
        escapes_in_names: true,
        dollar_quotes: true,
        ..Syntax::STANDARD
    },
    has_transactions: false,
    locks_outlast_ddl: true,
    describes_writes: false,
    widen_column: |table, column, sql_type| {
        let sql = format!("ALTER TABLE {table} MODIFY COLUMN {column} {sql_type}");
        message!("clickhouse-widen-column", sql)
    },
    ..Dialect::STANDARD
};

pub fn register(registry: &mut Plugins) {
    registry.add(Driver { prefixes: &["jdbc:clickhouse:", "jdbc:ch:"], locate: server::locate });
    dagferry_sql::register(registry, "clickhousereader", "clickhousewriter");
}
