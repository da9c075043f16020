//! SQL databases: finding one by its JDBC URL, running scripts on it, and reading and writing its tables.
//!
//! A driver implements [`Server`] and [`Connection`]. All that does not depend on the kind of
//! database is here: splitting, transactions, cancelling, and finding the rows that a server refuses.

mod batcher;
pub mod blocking;
mod capabilities;
pub mod catalog;
mod changes;
mod connections;
mod driver;
mod earlier_sessions;
mod job_zone;
mod key_syntax;
mod lineage;
mod locate;
mod pipelining;
mod reader;
mod script;
mod server_fault;
mod server_url;
mod session;
pub mod source_clock;
mod sql;
mod staged_loads;
mod stall;
mod table_list;
mod tls;
pub mod upsert_target;
mod value_printer;
mod writer;

pub use batcher::{Batcher, Cell, ColumnBuilder};
pub use capabilities::{Lock, Snapshots, TableLocks};
pub use catalog::{Catalog, Index, OWN_TABLES, TableName};
pub use changes::{
    Change, ChangeLog, ChangeSource, ColumnHistory, Filling, FollowedTable, History, LogPosition,
    RawRow, ResumeState, RowDecoder,
};
pub use connections::Connections;
use dagferry_base::{Message, message};
use dagferry_sync_core::{Plugin, Plugins, SessionLog};
pub use driver::{
    Answer, Connection, Encoder, Interrupter, Purpose, ReadOptions, Refusal, Replies, Rows, Server,
    Sink, Staging, Step, Table, TableColumn, WriteMode,
};
pub use key_syntax::{KeySyntax, KeyValue};
pub use lineage::{DEFAULT_FILE_SYSTEM, Naming};
pub use locate::{Database, Driver, Login};
pub use pipelining::FailedQuery;
pub use reader::{
    READER_TEMPLATE, ReaderExtras, Selection, TableSource, Tables, ranges_between, table_reader,
    table_reader_with, where_clause,
};
pub use server_fault::ServerFault;
pub use server_url::{Address, Failure, ServerUrl, Tls};
pub use session::Session;
pub use source_clock::SourceClock;
pub use sql::{
    Backslash, Definition, Dialect, EscapedSql, Insertion, Paging, Syntax, Token, TokenKind,
    pieces, tab_separated, values_list,
};
pub use staged_loads::{StagedLoad, StagedLoads};
pub use tls::tls_config;
pub use upsert_target::UpsertTarget;
pub use value_printer::{Normalization, ValueKind, ValuePrinter};
pub use writer::{
    Checked, Checks, Conversion, ExpressionSql, GeneratedColumns, KeyPart, Keys, SharedSession,
    Storage, TableTarget, TextCheck, TimePartition, WRITER_TEMPLATE, canonical_formats,
    check_scale, decimal_type, float_loses_digits, json, table_writer, table_writer_at,
    table_writer_with,
};

dagferry_base::catalog!("database");
dagferry_base::catalog!("sql");
dagferry_base::catalog!("sqlreader");
dagferry_base::catalog!("sqlwriter");
dagferry_base::catalog!("sqlvalue");

/// Adds the table reader and writer under a pair of names. Whatever the name, the URL chooses the driver.
pub fn register(registry: &mut Plugins, reader: &'static str, writer: &'static str) {
    registry.add_reader(Plugin {
        name: reader,
        template: READER_TEMPLATE,
        configure: table_reader,
    });
    registry.add_writer(Plugin {
        name: writer,
        template: WRITER_TEMPLATE,
        configure: table_writer,
    });
}

/// A table, as the place of an error.
pub fn in_table(table: &str) -> Message {
    message!("sql-table", table)
}
