//! What readers and writers implement.
//!
//! Plugins run on a multi-thread tokio runtime, so they may wrap blocking work in
//! `tokio::task::block_in_place`. When the context's token is cancelled they have ten seconds to
//! stop their queries and return; then their futures are dropped. A future that blocks cannot be
//! dropped, so outside a task's own reading and writing, wait for a server in `spawn_blocking`.

use std::any::Any;
use std::io;

use arrow_array::RecordBatch;
use arrow_schema::{Field, SchemaRef};
use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::{Message, ToMessage, message};
use serde::{Deserialize, Serialize};

use crate::delimited::Encoder;
use crate::{Context, Error, Output, Result, TargetColumns};

#[async_trait]
pub trait Reader: Any + Send + Sync {
    /// Divides the source into tasks, for `job.channels()` of them to run at once.
    async fn split(&mut self, job: &Context) -> Result<Split>;

    /// Tests what can be tested without moving a row.
    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        job.note_schema(self.split(job).await?.schema);
        Ok(())
    }

    /// For the gate `allColumnsExcept`: the source's columns that the job does not read. `None` if
    /// the reader cannot tell. Called before `split`.
    async fn unread_columns(&self, _job: &Context) -> Result<Option<Vec<String>>> {
        Ok(None)
    }

    /// Called once reading has ended or failed, and before the writer's `flush`.
    async fn close(&mut self, _job: &Context) {}

    /// Work after the writer's `finish`. An error fails the job, which is still reported as committed.
    async fn finish(&mut self, _job: &Context) -> Result<()> {
        Ok(())
    }

    /// Whether it may take a lock that `Writer::lock` would wait for, or the other way round.
    fn may_block_writer(&self) -> bool {
        false
    }

    /// What it reads, without connecting. With `None`, that is guessed from its name and parameters.
    fn lineage(&self) -> Option<Lineage> {
        None
    }
}

#[derive(Default)]
pub struct Split {
    pub tasks: Vec<Box<dyn ReadTask>>,
    /// The names and types of the columns, if they are known before any row is read.
    pub schema: Option<SchemaRef>,
    /// What is read, for `Writer::conflicts_with`: `sqlite:/data/shop.db`.
    pub origins: Vec<String>,
}

impl Split {
    pub fn new(tasks: Vec<Box<dyn ReadTask>>) -> Self {
        Self { tasks, ..Self::default() }
    }
}

#[async_trait]
pub trait ReadTask: Send + Sync {
    /// Names this part of the source in messages.
    fn label(&self) -> String;

    /// The label as a message. Override it if the label has words to translate.
    fn place(&self) -> Message {
        Message::verbatim(self.label())
    }

    /// Sends all of the task's rows. A retry calls it again, and it starts from the first row.
    async fn read(&self, output: &mut Output) -> Result<()>;
}

/// What a writer is told about the rows to come.
#[derive(Clone, Debug)]
pub struct Source {
    pub tasks: usize,
    /// How many tasks run at once.
    pub channels: usize,
    pub schema: Option<SchemaRef>,
    pub origins: Vec<String>,
}

/// A writer's target, as something to read.
pub struct Written {
    /// For messages.
    pub name: String,
    /// In the order of the source's, with the types that the target stores.
    pub columns: Vec<Field>,
    /// It gives those columns.
    pub reader: Box<dyn Reader>,
}

/// What doing the same work a second time would do to the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeat {
    Harmless,
    Doubles,
}

/// What a failure or a kill can leave in the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guarantee {
    Atomic,
    Idempotent,
    AtLeastOnce,
}

impl ToMessage for Guarantee {
    fn to_message(&self) -> Message {
        match self {
            Self::Atomic => message!("sync-guarantee-atomic"),
            Self::Idempotent => message!("sync-guarantee-idempotent"),
            Self::AtLeastOnce => message!("sync-guarantee-at-least-once"),
        }
    }
}

/// The methods stand in the order in which they are called.
#[async_trait]
pub trait Writer: Any + Send + Sync {
    /// What it loads, without connecting. With `None`, that is guessed from its name and parameters.
    fn lineage(&self) -> Option<Lineage> {
        None
    }

    /// Tests what can be tested without changing anything. No other method is called then.
    async fn dry_run(&mut self, _job: &Context) -> Result<()> {
        Ok(())
    }

    /// For `verify`: a reader of what the last load wrote. `None` if there is none, or if it cannot
    /// apply `filter`, a condition in the target's own language. No other method is called then.
    async fn read_back(
        &self,
        _source: &Source,
        _filter: Option<&str>,
        _job: &Context,
    ) -> Result<Option<Written>> {
        Ok(None)
    }

    /// Waits until no other load of the target runs, and keeps others waiting until this writer has
    /// committed, aborted or been dropped. Called before the reader starts, which may read the
    /// target. Where it is left out, `prepare` has to do this.
    async fn lock(&mut self, _job: &Context) -> Result<()> {
        Ok(())
    }

    /// Whether the result depends on the order of a task's rows, or on the number of tasks. If not,
    /// the reader may divide a file or a table between channels. Asked only if there are several.
    async fn needs_row_order(&self, _job: &Context) -> bool {
        true
    }

    /// Whether writing would block or disturb the reader. If so, every row is first read into a
    /// temporary file, and the reader is closed before `prepare`.
    async fn conflicts_with(&self, _source: &Source, _job: &Context) -> Result<bool> {
        Ok(false)
    }

    /// Whether it will call `Context::committing_early`. If so, a job with gates reads and checks
    /// every row before `prepare`.
    fn commits_early(&self) -> bool {
        false
    }

    /// Nothing that is done from here until `commit` may be visible, or survive `abort`, unless
    /// `Context::committing_early` was called first. An empty table that the job asked to have
    /// created may stay.
    async fn prepare(&mut self, source: &Source, job: &Context) -> Result<()>;

    /// A writer that commits early, or in several steps, must say so here.
    fn guarantee(&self) -> Guarantee {
        Guarantee::Atomic
    }

    /// For the gates that name columns. Where rows are read before `prepare`, so is this called.
    fn columns(&self) -> TargetColumns {
        TargetColumns::Unnamed
    }

    /// Called for each attempt of each task, concurrently.
    async fn open(&self, task: &Context) -> Result<Box<dyn WriteTask>>;

    /// For the gates: how many of the target's rows the commit removes, or `None` if the writer
    /// cannot tell. Called only if `Context::needs_replaced_rows`, when all rows have been read.
    async fn replaced_rows(&self, _job: &Context) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Called when all tasks have finished. The error limit is checked afterwards.
    async fn flush(&mut self, _job: &Context) -> Result<()> {
        Ok(())
    }

    /// What running the whole job again, after its commit, would do.
    fn repeat(&self) -> Repeat;

    /// Is never cancelled. Any error but `OutcomeUnknown` promises that nothing was committed.
    async fn commit(&mut self, job: &Context) -> Result<()>;

    /// Work after the commit. An error fails the job, which is still reported as committed.
    async fn finish(&mut self, _job: &Context) -> Result<()> {
        Ok(())
    }

    /// Called after any failure from `prepare` to `commit`, with the token cancelled already.
    async fn abort(&mut self, job: &Context) -> Result<()>;
}

#[async_trait]
pub trait WriteTask: Send {
    /// A batch is never empty. Its types, and its width, may differ from the last one's.
    async fn write(&mut self, batch: RecordBatch) -> Result<()>;

    /// For a task that only prints its batches with this encoder. A reader of text may then hand
    /// it lines that are in that form already, through `write_lines`.
    fn line_encoder(&self) -> Option<&Encoder> {
        None
    }

    /// Called between `write`s, and only if there is a `line_encoder`.
    async fn write_lines(&mut self, _text: &[u8]) -> Result<()> {
        Err(Error::fatal(io::Error::from(io::ErrorKind::Unsupported)))
    }

    async fn finish(&mut self) -> Result<()>;

    /// Cleans up after a failed attempt, and says what writing its rows again would do.
    async fn abandon(&mut self) -> Repeat {
        Repeat::Doubles
    }
}

/// A job's transformers, taken together.
pub trait Transform: Send + Sync {
    /// Rows that are missing from the result were filtered, unless they were reported dirty.
    fn apply(&self, batch: RecordBatch, context: &Context) -> Result<RecordBatch>;

    /// `None` if only the rows can tell.
    fn schema_after(&self, schema: SchemaRef) -> Option<SchemaRef>;

    fn is_empty(&self) -> bool;

    /// A script may change any column, and the number of columns.
    fn has_script(&self) -> bool;

    fn may_change(&self, column: usize) -> bool;
}
