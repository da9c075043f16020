//! The driver for PostgreSQL.

mod arrays;
mod binary;
mod capabilities;
mod checks;
mod concurrency;
mod connection;
mod errors;
mod partitions;
mod read;
mod repeated_keys;
mod row_by_row;
mod server;
mod suspects;
mod text_checks;
mod time_zone;
mod tls;
mod transport;
mod upserts;
mod wal;
mod write;

use dagferry_sql::{Backslash, Dialect, Driver, Syntax};
use dagferry_sync_core::Plugins;
use server::locate;
#[cfg(feature = "fuzzing")]
pub use wal::decode_log;

pub(crate) const POSTGRES: Dialect = Dialect {
    name: "PostgreSQL",
    syntax: Syntax {
        nested_comments: true,
        dollar_quotes: true,
        backslash: Backslash::InEString,
        ..Syntax::STANDARD
    },
    identity_override: " OVERRIDING SYSTEM VALUE",
    transactional_ddl: true,
    ..Dialect::STANDARD
};

dagferry_base::catalog!("postgres");

pub fn register(registry: &mut Plugins) {
    registry.add(Driver { prefixes: &["jdbc:postgresql:"], locate });
    dagferry_sql::register(registry, "postgresqlreader", "postgresqlwriter");
}

/// The first byte is the scale of a decimal.
#[cfg(feature = "fuzzing")]
pub fn decode_value(bytes: &[u8]) {
    use binary::Wire::*;
    let Some((scale, value)) = bytes.split_first() else { return };
    for wire in [Decimal(38, (scale % 39).cast_signed()), Jsonb, Date, Time, Timestamp, Int32] {
        wire.decode(value);
    }
}
