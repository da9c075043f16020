//! The driver for MySQL, MariaDB and OceanBase's MySQL mode.

mod binlog;
mod bits;
mod capabilities;
mod catalog;
mod character_sets;
mod checks;
mod client;
pub mod compatible;
mod concurrency;
mod connection;
mod decoder;
mod errors;
mod insert;
mod oceanbase;
mod pipelining;
mod read;
mod row_by_row;
mod server;
mod staging;
mod swap;
mod text_checks;
mod time_zone;
mod warnings;
mod write;

#[cfg(feature = "fuzzing")]
pub use binlog::decode_value;
use dagferry_base::message;
use dagferry_sql::{Backslash, Dialect, Driver, Syntax};
use dagferry_sync_core::Plugins;
use server::locate;

pub const MYSQL: Dialect = Dialect {
    name: "MySQL",
    current_schema: "DATABASE()",
    identifier_quotes: &[(b'`', b'`')],
    backslash_escapes: true,
    syntax: Syntax {
        hash_comments: true,
        executable_comments: true,
        delimiter_command: true,
        may_ignore_offsets: true,
        backslash: Backslash::InHex,
        ..Syntax::STANDARD
    },
    locks_outlast_ddl: true,
    widen_column: |table, column, sql_type| {
        let sql = format!("ALTER TABLE {table} MODIFY {column} {sql_type}");
        message!("mysql-widen-column", sql)
    },
    ..Dialect::STANDARD
};

dagferry_base::catalog!("mysql");

pub fn register(registry: &mut Plugins) {
    registry.add(Driver {
        prefixes: &["jdbc:mysql:", "jdbc:mariadb:", "jdbc:oceanbase:", server::OCEANBASE_MARK],
        locate,
    });
    dagferry_sql::register(registry, "mysqlreader", "mysqlwriter");
    oceanbase::register(registry);
}

/// Takes the bytes for an error, for a row as text, and for a binary row with one column of each format.
#[cfg(feature = "fuzzing")]
pub fn decode_packet(mut packet: &[u8]) {
    use client::Format::*;
    client::Error::from_packet(packet);
    let formats = [Bytes, Date, Time, I8, U8, I16, U16, I32, U32, I64, U64, Float, Double];
    client::BinaryRow::new(packet, formats.len()).and_then(|row| row.last(0, &formats));
    while client::text_value(&mut packet).is_some() {}
}
