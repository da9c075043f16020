//! What a running job tells its caller, and what it leaves when it ends.

mod comparison;
mod datax;
mod position;
mod stored;

use std::io;
use std::path::{Path, PathBuf};

use dagferry_base::{Message, ToMessage, display_as_message, message};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::comparison::{Comparison, Difference, Mismatch};
pub use self::position::Position;
pub use self::stored::{DirtyRow, ReportLine};
use crate::{Error, Guarantee, Repeat, SessionLog};

pub trait Observer: Send + Sync {
    /// The text is in the language of the process, and the job's passwords are masked.
    fn log(&self, level: Level, message: &str);

    /// Shows the rows that `streamwriter` prints, as whole lines.
    fn print(&self, lines: &[u8]) -> io::Result<()> {
        io::Write::write_all(&mut io::stdout().lock(), lines)
    }

    /// Is given each dirty row as it is found: its line of the dirty file, without the line's end.
    /// A task that is retried gives its rows again.
    fn dirty_row(&self, _line: &str) {}

    /// Where to tell the user that the dirty rows in this file are kept.
    fn dirty_rows_place(&self, file: &Path) -> String {
        file.display().to_string()
    }

    /// Called at intervals, and once at the end.
    fn progress(&self, _progress: &Progress) {}

    /// A job that follows a log calls this about once a second, with all of its tables.
    fn positions(&self, _positions: &[Position]) {}

    /// Where to record the sessions that write, if this job may be retried after a kill.
    fn session_log(&self) -> Option<&SessionLog> {
        None
    }

    /// Called at most once, before the first change that cannot be undone. An error aborts the
    /// load instead.
    fn committing(&self, _repeat: Repeat) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Reader,
    Transformer,
    Writer,
}

impl ToMessage for Side {
    fn to_message(&self) -> Message {
        match self {
            Self::Reader => message!("sync-side-reader"),
            Self::Transformer => message!("sync-side-transformer"),
            Self::Writer => message!("sync-side-writer"),
        }
    }
}

display_as_message!(Side);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// Dirty rows count as read; filtered rows do not.
    pub records_read: u64,
    /// Taken by the writer. They are visible only after the commit.
    pub records_written: u64,
    pub records_dirty: u64,
    pub bytes_read: u64,
    pub bytes_dirty: u64,
    pub tasks: usize,
    pub tasks_done: usize,
    /// From 0 to 1.
    pub fraction: f64,
    pub seconds: f64,
    /// Time that readers spent waiting, summed over the tasks.
    pub wait_writer_seconds: f64,
    /// Time that writers spent waiting, summed over the tasks.
    pub wait_reader_seconds: f64,
    /// The job's speed limit has held it back.
    pub throttled: bool,
    pub transformer: Option<TransformerTotals>,
    /// Empty unless an observer adds those that it was last given.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub positions: Vec<Position>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TransformerTotals {
    /// Includes the filtered rows, as in DataX.
    pub succeeded: u64,
    pub failed: u64,
    pub filtered: u64,
    pub seconds: f64,
}

impl Progress {
    /// The side that the other one has waited for. `None` until a row is read.
    pub fn slower_side(&self) -> Option<Side> {
        let is_writer = self.wait_writer_seconds > self.wait_reader_seconds;
        (self.records_read > 0).then_some(if is_writer { Side::Writer } else { Side::Reader })
    }

    pub fn records_per_second(&self) -> u64 {
        self.per_second(self.records_read)
    }

    pub fn bytes_per_second(&self) -> u64 {
        self.per_second(self.bytes_read)
    }

    fn per_second(&self, count: u64) -> u64 {
        (count as f64 / self.seconds.max(0.001)) as u64
    }
}

/// What became of the table or folder that the job writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Untouched,
    Committed,
    /// The job commits batch by batch, and failed on the way.
    PartlyChanged,
    /// The commit may or may not have taken effect.
    Unknown,
}

impl ToMessage for Target {
    fn to_message(&self) -> Message {
        match self {
            Self::Untouched => message!("sync-target-untouched"),
            Self::Committed => message!("sync-target-committed"),
            Self::PartlyChanged => message!("sync-target-partly-changed"),
            Self::Unknown => message!("sync-target-unknown"),
        }
    }
}

display_as_message!(Target);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// `None` if the job succeeded.
    pub error: Option<Error>,
    pub target: Target,
    pub repeat: Repeat,
    /// `None` if the job ended before it could write.
    #[serde(default)]
    pub guarantee: Option<Guarantee>,
    pub totals: Progress,
    pub started: Timestamp,
    pub ended: Timestamp,
    /// The side that the other one waited for.
    pub bottleneck: Option<Side>,
    pub dirty_file: Option<PathBuf>,
    #[serde(flatten, with = "stored::warnings")]
    pub warnings: Vec<Message>,
    pub dry_run: bool,
    /// How far an incremental job has come, for each of its tables.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub positions: Vec<Position>,
    /// What was found, if the job was verified and not run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
}

impl Report {
    /// The report of a job that could not be started.
    pub fn refused(error: Error) -> Self {
        let now = Timestamp::now();
        Self {
            error: Some(error),
            target: Target::Untouched,
            repeat: Repeat::Doubles,
            guarantee: None,
            totals: Progress::default(),
            started: now,
            ended: now,
            bottleneck: None,
            dirty_file: None,
            warnings: Vec::new(),
            dry_run: false,
            positions: Vec::new(),
            comparison: None,
        }
    }

    /// Whether the job can be run again with no risk of doubling rows.
    pub fn may_retry(&self) -> bool {
        self.target == Target::Untouched || self.repeat == Repeat::Harmless
    }
}
