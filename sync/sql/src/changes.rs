//! A database's log of changed rows, such as MySQL's binlog.
//!
//! A driver only reads its log. Copying a table first, batching the changes, and saving positions
//! are done once for all drivers, by the jobs that follow a log.

use std::cmp::Ordering;

use arrow_schema::Schema;
use async_trait::async_trait;
use dagferry_base::Message;
use dagferry_sync_core::{Context, Result};

use super::{Batcher, Session, Sink, Tables};

/// Offered by a [`Server`](super::Server) whose log can be followed.
#[async_trait]
pub trait ChangeSource: Sync {
    /// What a job calls it, as in `"log": "binlog"`. Checkpoints store this.
    fn name(&self) -> &'static str;

    /// Fails unless the server's settings let its log be followed. `tables` opens more sessions.
    /// `subscriber` is 32 hexadecimal digits that stand for the job.
    async fn open(
        &self,
        session: Session,
        tables: &Tables,
        subscriber: &str,
        job: &Context,
    ) -> Result<Box<dyn ChangeLog>>;
}

/// One server's log, and the tables that are followed in it.
///
/// Tables are numbered from 0, in the order in which they were added. One that could not be added
/// has no number. Rows always come in the columns that their table had when it was added, however
/// old they are: see [`Self::trace`].
#[async_trait]
pub trait ChangeLog: Send {
    /// The session that the log was opened with, for copying the tables.
    fn session(&mut self) -> &mut Session;

    /// Fails unless the log shows all changes of the table, and has all of the job's columns.
    async fn add_table(&mut self, table: FollowedTable<'_>) -> Result<()>;

    /// Fails unless updates and deletes come with the old values of these columns of the job.
    /// If that is all of them, every update must have its old row.
    fn require_old_values(&self, _table: usize, _columns: &[usize]) -> Result<()> {
        Ok(())
    }

    /// A position before which every change is visible to queries. A copy that begins now, and
    /// the log from there, together miss nothing.
    async fn snapshot_position(&mut self) -> Result<LogPosition>;

    /// A position as a user wrote it. Fails unless it is in the log.
    async fn parse_position(&mut self, text: &str) -> Result<LogPosition>;

    fn format_position(&self, position: &LogPosition) -> String;

    /// What a later run needs to go on from `position`.
    fn save(&self, table: usize, position: &LogPosition) -> Result<ResumeState>;

    /// The position in what was saved, whether or not the log still has it.
    async fn restore(&mut self, saved: &ResumeState) -> Result<LogPosition>;

    /// Fails unless the table's changes can be read from a restored position.
    fn check_resumable(&self, table: usize, saved: &ResumeState) -> Result<()>;

    /// Comes before a page of a copy is committed. A log that does not show renames must fail here
    /// if another table has taken the name, since the page may then have that one's rows.
    async fn confirm_page(&mut self, _table: usize) -> Result<()> {
        Ok(())
    }

    /// Whether this is the table that was followed under another name when `saved` was saved. If
    /// so, it can go on from there.
    async fn was_renamed(&mut self, _table: usize, _saved: &ResumeState) -> Result<bool> {
        Ok(false)
    }

    /// Finds out how the table has changed since a position that passed [`Self::check_resumable`].
    /// `is_altered` says that a [`Change::SchemaChange`] is known to come after that position.
    async fn trace(
        &mut self,
        _table: usize,
        _saved: &ResumeState,
        _is_altered: bool,
    ) -> Result<History> {
        Ok(History::default())
    }

    /// Where the log ends now.
    async fn end(&mut self) -> Result<LogPosition>;

    /// The end of each segment that the server still has, in order.
    async fn segment_ends(&mut self) -> Result<Vec<LogPosition>>;

    /// Begins to read. Each table yields only the changes after its position, or none without one.
    async fn subscribe(&mut self, positions: Vec<Option<LogPosition>>) -> Result<()>;

    /// Call it only while the last [`Change::Commit`] is before [`Self::end`]: a long silence of
    /// the server is an error.
    async fn next(&mut self) -> Result<Change<'_>>;

    /// Says that the target has committed every change before `position`, so that the server
    /// need keep them no longer.
    async fn acknowledge(&mut self, _position: &LogPosition) -> Result<()> {
        Ok(())
    }

    /// How much of the log the server keeps for this job alone.
    async fn retained_bytes(&mut self) -> Result<Option<u64>> {
        Ok(None)
    }

    /// The job has forgotten these positions. With `is_last`, it has no other in this log.
    async fn release(&mut self, _forgotten: &[ResumeState], _is_last: bool) -> Result<()> {
        Ok(())
    }

    async fn close(self: Box<Self>);
}

/// What a job reads of a table.
pub struct FollowedTable<'a> {
    /// As SQL spells it.
    pub name: &'a str,
    /// Each is a name, quoted or not, or `*`, or `@shard`.
    pub columns: Vec<&'a str>,
    /// The value of `@shard`.
    pub shard_name: Option<&'a str>,
    /// What a query of these columns gives. The log's rows must come out the same.
    pub schema: &'a Schema,
    /// The job accepts that the log may lack the rows which foreign keys change.
    pub allows_cascades: bool,
}

/// What has happened to a table since a saved position.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// The columns that it has now. For one that is left out, the catalog's id or else its name
    /// counts, and if it is new its filling is unknown.
    pub columns: Vec<ColumnHistory>,
    /// The log does not tell what became of the rows, as when another table has taken the name.
    pub is_broken: bool,
    /// The log can be read, but rows have also come or gone without it, as with a dropped partition.
    pub is_incomplete: bool,
}

#[derive(Clone, Debug)]
pub struct ColumnHistory {
    pub name: String,
    /// Stays through renames and from run to run, and is never given to another column.
    pub id: u32,
    /// What the rows got when it was added. Older rows of the log come with that value.
    pub filling: Filling,
    /// Its type has changed in a way that may have changed values, or allowed more than it does now.
    pub is_rewritten: bool,
}

/// What a new column holds in the rows that were there before it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Filling {
    Null,
    /// A number in digits, 1 or 0 for a Boolean, or a text.
    Constant(String),
    /// The table has to be copied again. Older rows of the log come with NULL.
    #[default]
    Unknown,
}

/// A place between two events of a log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogPosition {
    /// The name of a numbered file. Empty if offsets count through the whole log.
    pub segment: String,
    /// In bytes.
    pub offset: u64,
}

impl Ord for LogPosition {
    /// The number in a segment's name gains a digit when it outgrows its padding.
    fn cmp(&self, other: &Self) -> Ordering {
        (self.segment.len(), &self.segment, self.offset).cmp(&(
            other.segment.len(),
            &other.segment,
            other.offset,
        ))
    }
}

impl PartialOrd for LogPosition {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A source's part of a checkpoint: a JSON object, whose key `copied` is reserved. Later releases
/// must be able to read it.
pub type ResumeState = serde_json::Value;

pub enum Change<'a> {
    /// Comes before the first row that a transaction changed in a followed table.
    /// `time` is when it was committed, in microseconds since 1970.
    Begin {
        time: i64,
    },
    /// An insert or an update. `old` is needed only where the key may have changed.
    Upsert {
        table: usize,
        old: Option<RawRow<'a>>,
        new: RawRow<'a>,
        decoder: &'a mut dyn RowDecoder,
    },
    Delete {
        table: usize,
        old: RawRow<'a>,
        decoder: &'a mut dyn RowDecoder,
    },
    /// All of the table's rows were deleted. It comes after a [`Self::Begin`].
    Truncate {
        table: usize,
    },
    /// The table's next rows have a decoder with other raw indexes or another batcher.
    NewLayout {
        table: usize,
    },
    /// The table was altered, renamed or dropped in a way that [`ChangeLog::trace`] did not cover.
    /// The job closes the log, and starts again from the saved positions.
    SchemaChange {
        table: usize,
    },
    /// The log does not say what happened to the table's rows, just before `end`.
    Gap {
        table: usize,
        cause: Message,
        end: LogPosition,
    },
    /// All before this position is whole transactions. It also comes without a [`Self::Begin`],
    /// when the log has moved on with nothing for the followed tables.
    Commit(&'a LogPosition),
}

/// The bytes of each of the log's columns, unless it is NULL. Equal values have equal bytes.
pub type RawRow<'a> = Vec<Option<&'a [u8]>>;

/// Turns one table's raw rows into the job's columns.
pub trait RowDecoder: Send {
    /// An empty one, for [`Self::push`].
    fn batcher(&self) -> Batcher;

    /// Where a column of the job is in a raw row. `None` if it is the same for all rows.
    fn raw_index(&self, column: usize) -> Option<usize>;

    /// Adds one row. `sink` is only given the notices.
    fn push(&mut self, row: &RawRow<'_>, batcher: &mut Batcher, sink: &dyn Sink) -> Result<()>;
}
