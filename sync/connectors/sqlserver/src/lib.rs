//! Microsoft SQL Server, from version 2012 on.

mod bulk;
mod capabilities;
mod columns;
mod connection;
mod errors;
mod read;
mod server;
mod times;
mod url;
mod values;
mod write;

use dagferry_base::message;
use dagferry_sql::{Dialect, Driver, Paging, Syntax};
use dagferry_sync_core::Plugins;

dagferry_base::catalog!("sqlserver");

const T_SQL: Dialect = Dialect {
    name: "SQL Server",
    current_schema: "SCHEMA_NAME()",
    identifier_quotes: &[(b'[', b']'), (b'"', b'"')],
    syntax: Syntax {
        nested_comments: true,
        national_literals: true,
        go_batches: true,
        ..Syntax::STANDARD
    },
    transactional_ddl: true,
    // By default a query waits for the rows that an open transaction has written.
    single_writer: true,
    paging: Paging::SortedOffsetFetch,
    widen_column: |table, column, sql_type| {
        let sql = format!("ALTER TABLE {table} ALTER COLUMN {column} {sql_type}");
        message!("sqlserver-widen-column", sql)
    },
    ..Dialect::STANDARD
};

pub fn register(registry: &mut Plugins) {
    registry.add(Driver { prefixes: &["jdbc:sqlserver:"], locate: server::locate });
    dagferry_sql::register(registry, "sqlserverreader", "sqlserverwriter");
}

/// A string that is Unicode whatever it holds, as system procedures require.
fn unicode(text: &str) -> String {
    format!("N'{}'", text.replace('\'', "''"))
}
