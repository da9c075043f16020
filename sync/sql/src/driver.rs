//! What a kind of database has to provide.

use std::any::Any;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use async_trait::async_trait;
use bytes::Bytes;
use dagferry_base::{IntoMessage, Message, message};
use dagferry_sync_core::value::{Rejected, SessionZone};
use dagferry_sync_core::{Error, Notice, Output, Result};
use encoding_rs::Encoding;
use futures_util::future::BoxFuture;

use super::key_syntax::StandardKeys;
use super::{
    Catalog, ChangeSource, Checks, Dialect, KeySyntax, Naming, Snapshots, SourceClock, StagedLoads,
    Storage, TableLocks, TimePartition, UpsertTarget, ValuePrinter,
};

/// A database that can be connected to. It displays as its address, without a password.
#[async_trait]
pub trait Server: Display + Send + Sync {
    fn dialect(&self) -> &'static Dialect;

    /// On a new connection every statement commits itself, until [`Step::Begin`].
    async fn connect(&self, purpose: Purpose) -> Result<Box<dyn Connection>>;

    /// How its tables are named in lineage. The default suits `scheme://host:port/database`.
    fn naming(&self) -> Naming {
        Naming::of_address(&self.to_string())
    }

    /// How long the server may be silent while we wait for it.
    fn socket_timeout(&self) -> Option<Duration> {
        None
    }

    /// The setting in the URL, if any, under which a killed transaction is not rolled back.
    fn unsafe_setting(&self) -> Option<&str> {
        None
    }

    /// `None` if [`Step::Begin`] locks the whole database, or if it cannot be written.
    fn table_locks(&self) -> Option<&'static dyn TableLocks> {
        None
    }

    /// Without it, a database that has no transactions is written only with `"commit": "batch"`.
    fn staged_loads(&self) -> Option<&'static dyn StagedLoads> {
        None
    }

    fn snapshots(&self) -> Option<&'static dyn Snapshots> {
        None
    }

    /// For the source and the target of shards, incremental jobs and `verify`.
    fn catalog(&self) -> Option<&'static dyn Catalog> {
        None
    }

    /// For the source of a cursor.
    fn source_clock(&self) -> Option<&'static dyn SourceClock> {
        None
    }

    /// For the target of shards, incremental jobs and `verify`.
    fn upsert_target(&self) -> Option<&'static dyn UpsertTarget> {
        None
    }

    fn value_printer(&self) -> Option<&'static dyn ValuePrinter> {
        None
    }

    fn key_syntax(&self) -> &'static dyn KeySyntax {
        &StandardKeys
    }

    fn change_source(&self) -> Option<&dyn ChangeSource> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Read,
    Load,
    Script,
}

/// Stops the statement that a connection is running, from another task.
pub type Interrupter = Box<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>;

/// Takes the replies to a group of requests, in their order.
pub type Replies<'a, T> = &'a mut (dyn FnMut(T) + Send);

/// One session on a server.
///
/// A lost connection, a deadlock and a lock timeout are transient errors. The caller adds the place.
#[async_trait]
pub trait Connection: Any + Send {
    fn interrupter(&self) -> Interrupter;

    /// Runs any one statement to its end, and keeps the first `keep` of its rows.
    async fn query(&mut self, sql: &str, keep: usize) -> Result<Answer>;

    /// The columns that a query would give, without running it.
    async fn describe(&mut self, sql: &str) -> Result<Schema>;

    /// Sends queries without waiting for each answer. It may stop after any of them, and the caller
    /// then asks for the rest.
    async fn query_ahead(&mut self, _queries: &[String], _: Replies<'_, Answer>) -> Result<()> {
        Ok(())
    }

    /// The same for [`Self::describe`]. Each query is one `SELECT` that has no `LIMIT`.
    async fn describe_ahead(&mut self, _queries: &[String], _: Replies<'_, Schema>) -> Result<()> {
        Ok(())
    }

    /// Streams a query's rows. After an error the connection is not used again.
    async fn read(&mut self, sql: &str, options: &ReadOptions, sink: &mut dyn Sink) -> Result<()>;

    /// Called after the job's `session` statements, to make the settings that the driver relies on.
    async fn finish_setup(&mut self) -> Result<()> {
        Ok(())
    }

    /// The zone in which this session shows instants and reads `now()`. `None` if it has none.
    async fn time_zone(&mut self) -> Result<Option<SessionZone>> {
        Ok(None)
    }

    /// Empty unless the table is divided by ranges of instants.
    async fn time_partitions(&mut self, _table: &str) -> Result<Vec<TimePartition>> {
        Ok(Vec::new())
    }

    /// The seconds by which this server is behind each that it replicates; `None` if that stopped.
    async fn replica_lags(&mut self) -> Result<Vec<Option<i64>>> {
        Err(Error::bad_job(message!("sqlreader-no-replica-status")))
    }

    /// Called before writing while another of the job's sessions may be reading this database.
    async fn allow_concurrent_reader(&mut self) -> Result<()> {
        Ok(())
    }

    /// From here on, queries see only the latest version of each row, where a table keeps several.
    async fn hide_replaced_rows(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether the last statement left a transaction open, which closing would roll back.
    async fn is_in_transaction(&mut self) -> Result<bool> {
        Ok(false)
    }

    async fn close(self: Box<Self>) {}

    /// A text that is the same for all connections to this database, however its address is spelt.
    async fn identity(&mut self) -> Result<Option<String>> {
        Ok(None)
    }

    /// A text by which another connection can end this session. `None` if it ends with this process.
    async fn session_id(&mut self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Asks the server to end another session, and says whether that is gone.
    async fn end_session(&mut self, _id: &str) -> Result<bool> {
        Ok(true)
    }

    /// Whether the table is known to be one whose changes cannot be rolled back.
    async fn lacks_transactions(&mut self, _table: &str) -> Result<bool> {
        Ok(false)
    }

    /// Works out how to write `columns` of `table`, both spelt as in the job.
    async fn inspect(
        &mut self,
        _table: &str,
        _columns: &[String],
        _mode: &WriteMode,
    ) -> Result<Table> {
        Err(read_only())
    }

    /// Writes what the table's [`Encoder`] made. After a refusal the caller undoes whatever was written.
    ///
    /// Where there are no transactions, a refusal must have written nothing. The rows may still be
    /// on their way afterwards, until the next query or [`Step::Commit`].
    async fn insert(&mut self, _rows: Rows) -> Result<Result<(), Refusal>> {
        Err(read_only())
    }

    /// The same inside a transaction, which a refusal leaves as it was.
    async fn insert_or_undo(&mut self, rows: Rows) -> Result<Result<(), Refusal>> {
        self.step(Step::Savepoint).await?;
        let verdict = self.insert(rows).await?;
        if verdict.is_err() {
            self.step(Step::RollbackToSavepoint).await?;
        }
        self.step(Step::ReleaseSavepoint).await?;
        Ok(verdict)
    }

    /// Writes rows with the result of writing them one by one, and gives the refused ones in order.
    /// It comes right after [`Step::Savepoint`], and may go back there. After `None` or a fatal error
    /// the caller undoes what was written, and finds those rows more slowly, by halving the batch.
    async fn insert_each(
        &mut self,
        _encoder: &dyn Encoder,
        _batch: &RecordBatch,
    ) -> Result<Option<Vec<Rejected>>> {
        Ok(None)
    }

    async fn step(&mut self, step: Step) -> Result<()> {
        self.query(step.sql(), 0).await.map(drop)
    }

    /// Where TRUNCATE would commit: deletes every row inside the transaction.
    /// Fails if that does more than TRUNCATE would, by a trigger or a cascade.
    async fn empty(&mut self, _table: &str) -> Result<()> {
        Err(read_only())
    }

    /// Makes an empty copy of `table`, if one can take its place with nothing lost.
    /// The caller has the table's lock, and an empty transaction, which is open again after `None`.
    async fn stage(&mut self, _table: &str) -> Result<Option<Staging>> {
        Ok(None)
    }

    /// Puts the copy in the target's place, in one step.
    async fn swap(&mut self, _staging: &Staging) -> Result<()> {
        Err(read_only())
    }
}

fn read_only() -> Error {
    Error::bad_job(message!("sql-read-only"))
}

/// What a statement gave back, as text.
#[derive(Debug, Default)]
pub struct Answer {
    /// Empty if the statement is not a query.
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Option<String>>>,
    /// The number of rows that it changed.
    pub changed: u64,
}

impl Answer {
    /// A value of the first row, unless it is NULL or missing.
    pub fn value(&self, column: usize) -> Option<&str> {
        self.rows.first()?.get(column)?.as_deref()
    }

    /// The values in one column, without the NULLs.
    pub fn values(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().filter_map(move |row| row.get(column)?.as_deref())
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// Rows to ask for at a time, for drivers that do not stream.
    pub fetch_size: Option<usize>,
    /// What the bytes of text columns really are, whatever the columns declare.
    pub encoding: Option<&'static Encoding>,
}

/// Where a query's rows go.
#[async_trait]
pub trait Sink: Send {
    /// Whether a batch of this size should be sent now.
    fn is_full(&self, rows: usize, bytes: usize) -> bool;

    async fn send(&mut self, batch: RecordBatch) -> Result<()>;

    fn notice(&self, what: Notice, count: u64);
}

#[async_trait]
impl Sink for Output {
    fn is_full(&self, rows: usize, bytes: usize) -> bool {
        Output::is_full(self, rows, bytes)
    }

    async fn send(&mut self, batch: RecordBatch) -> Result<()> {
        Output::send(self, batch).await
    }

    fn notice(&self, what: Notice, count: u64) {
        self.context().notice(what, count);
    }
}

/// What becomes of a row whose key is taken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WriteMode {
    /// It is dirty.
    Insert,
    /// It is left out.
    Ignore,
    /// It takes the old row's place.
    Replace,
    /// It is written over the old row's `columns`, or over all the job's columns if there are none.
    /// With no `key`, the table's own is meant.
    Update { key: Vec<String>, columns: Vec<String> },
}

/// The columns that a job writes, and the way to write them.
pub struct Table {
    pub columns: Vec<TableColumn>,
    pub transactional: bool,
    /// The columns include a key, so that an upsert is idempotent.
    pub has_unique_key: bool,
    pub checks: Checks,
    pub encoder: Box<dyn Encoder>,
}

#[derive(Clone)]
pub struct TableColumn {
    pub name: String,
    pub storage: Storage,
}

/// Prepares rows for sending. It needs no connection, so tasks that share one encode side by side.
pub trait Encoder: Any + Send + Sync {
    /// `batch` has the columns that are not generated, each converted for its [`Storage`].
    fn encode(&self, batch: &RecordBatch) -> Result<Rows, Refusal>;

    /// For a server on which each insert is costly: how many bytes of rows a task gathers for one.
    fn gathered_bytes(&self, _channels: usize) -> usize {
        0
    }
}

impl dyn Encoder {
    /// Gives a driver its own encoder back.
    pub fn downcast<E: Encoder>(&self) -> Option<&E> {
        (self as &dyn Any).downcast_ref()
    }
}

pub enum Rows {
    /// The values are in the statement.
    Statement(String),
    /// The statement asks the client for the data.
    Stream { statement: String, data: Bytes },
    /// The statement has a parameter for each column.
    Bound { statement: Arc<str>, batch: RecordBatch },
    /// For the time of the statement, each of the session's variables is set to some SQL.
    /// So many warnings are to be expected.
    WithSettings { rows: Box<Rows>, settings: Vec<(&'static str, String)>, warnings: usize },
    /// In a form that only the driver knows.
    Custom(Box<dyn Any + Send>),
}

impl Rows {
    /// Gives a driver its own rows back.
    pub fn downcast<T: Any>(self) -> Result<Box<T>> {
        let own = if let Self::Custom(rows) = self { rows.downcast().ok() } else { None };
        own.ok_or_else(|| Error::fatal(message!("sqlwriter-foreign-rows")))
    }
}

/// Why some row, among those given, cannot be stored as it is.
#[derive(Debug)]
pub struct Refusal(pub Message);

impl Refusal {
    pub fn new(reason: impl IntoMessage) -> Self {
        Self(reason.into_message())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Begin,
    /// Sets the savepoint.
    Savepoint,
    /// Keeps what was done since the savepoint, and forgets the savepoint.
    ReleaseSavepoint,
    /// Goes back to the savepoint, which stays set.
    RollbackToSavepoint,
    Commit,
    Rollback,
}

impl Step {
    pub fn sql(self) -> &'static str {
        match self {
            Self::Begin => "BEGIN",
            Self::Savepoint => "SAVEPOINT dagferry",
            Self::ReleaseSavepoint => "RELEASE SAVEPOINT dagferry",
            Self::RollbackToSavepoint => "ROLLBACK TO SAVEPOINT dagferry",
            Self::Commit => "COMMIT",
            Self::Rollback => "ROLLBACK",
        }
    }
}

/// A table that is filled out of sight, then swapped with the target.
pub struct Staging {
    pub table: String,
    pub target: String,
    /// The name that the target has after the swap.
    pub old: String,
    /// Makes the target's other writers wait. The session can use no other table afterwards.
    pub lock: String,
    /// Lets them go on, and drops whichever table is left over, before or after the swap.
    pub clean_up: String,
}
