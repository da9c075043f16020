//! A plugin's view of the running job.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use arrow_schema::SchemaRef;
use dagferry_base::{IntoMessage, Message, message};
use strum::{EnumCount, EnumIter, IntoEnumIterator};
use tokio_util::sync::CancellationToken;

use super::RunOptions;
use super::ledger::{JobCounters, TaskCounters};
use crate::gates::Gates;
use crate::job::{Settings, mask};
use crate::value::Formats;
use crate::{
    Error, Level, Observer, Position, Progress, Repeat, Result, SessionLog, Side, Transform,
};

const MAX_REPORTED_WARNINGS: usize = 100;

/// A change to values that the job asked for. It is counted, and the rows are not dirty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, EnumIter)]
pub enum Notice {
    ZeroDate,
    RoundedFloat,
    RoundedTime,
    NullSpelling,
    Replaced,
}

impl Notice {
    fn counted(self, count: u64) -> Message {
        match self {
            Self::ZeroDate => message!("sync-zero-dates", count),
            Self::RoundedFloat => message!("sync-rounded-floats", count),
            Self::RoundedTime => message!("sync-rounded-times", count),
            Self::NullSpelling => message!("sync-null-spellings", count),
            Self::Replaced => message!("sync-replaced-delimiters", count),
        }
    }
}

pub(super) struct Shared {
    pub(super) observer: Arc<dyn Observer>,
    pub(super) settings: Settings,
    pub(super) transformers: Box<dyn Transform>,
    pub(super) secrets: Vec<String>,
    pub(super) ledger: JobCounters,
    /// Set by a load that has gates, once its columns are known.
    pub(super) gates: OnceLock<Gates>,
    /// Whether a load has gates, which it must pass before it changes anything.
    pub(super) is_gated: AtomicBool,
    warnings: Mutex<Vec<Message>>,
    /// The last that were reported.
    pub(super) positions: Mutex<Vec<Position>>,
    announced_commit: Mutex<Option<Repeat>>,
    committed_early: AtomicBool,
    /// The reader's columns, in a dry run.
    noted_schema: OnceLock<SchemaRef>,
}

impl Shared {
    pub(super) fn new(
        settings: Settings,
        transformers: Box<dyn Transform>,
        secrets: Vec<String>,
        options: &RunOptions,
    ) -> Self {
        Self {
            observer: Arc::clone(&options.observer),
            settings,
            transformers,
            secrets,
            ledger: JobCounters::new(options.dirty_file.clone()),
            gates: OnceLock::new(),
            is_gated: AtomicBool::new(false),
            warnings: Mutex::default(),
            positions: Mutex::default(),
            announced_commit: Mutex::default(),
            committed_early: AtomicBool::new(false),
            noted_schema: OnceLock::new(),
        }
    }

    pub(super) fn progress(&self) -> Progress {
        self.ledger.progress(!self.transformers.is_empty())
    }

    pub(super) fn warnings(&self) -> Vec<Message> {
        lock(&self.warnings).clone()
    }
}

#[derive(Clone)]
pub struct Context {
    shared: Arc<Shared>,
    tally: Arc<TaskCounters>,
    cancellation: CancellationToken,
    pub(super) side: Side,
    task: usize,
    pub(super) may_split_freely: bool,
    /// Dirty rows are dropped without a report, since the rows are only tried out.
    pub(super) is_trial: bool,
}

impl Context {
    /// The index of the task, from 0.
    pub fn task(&self) -> usize {
        self.task
    }

    /// How many tasks the job lets run at once.
    pub fn channels(&self) -> usize {
        self.shared.settings.channels
    }

    /// Whether `Reader::split` may make more tasks than the job names, such as several for one
    /// file. See [`Writer::needs_row_order`](crate::Writer::needs_row_order).
    pub fn may_split_freely(&self) -> bool {
        self.may_split_freely
    }

    /// The job's `common.column`.
    pub fn formats(&self) -> &Formats {
        &self.shared.settings.formats
    }

    /// Whether `Writer::replaced_rows` may be called, for a writer that has to count in `prepare`.
    pub fn needs_replaced_rows(&self) -> bool {
        self.shared.settings.expect.may_need_replaced_rows()
    }

    pub fn debug(&self, message: impl IntoMessage) {
        self.log(Level::Debug, message);
    }

    pub fn info(&self, message: impl IntoMessage) {
        self.log(Level::Info, message);
    }

    /// Is also listed in the report.
    pub fn warn(&self, message: impl IntoMessage) {
        let message = self.log(Level::Warn, message);
        let mut warnings = lock(&self.shared.warnings);
        if warnings.len() < MAX_REPORTED_WARNINGS && !warnings.contains(&message) {
            warnings.push(message);
        }
    }

    pub fn notice(&self, notice: Notice, count: u64) {
        self.tally.add_notice(notice, count);
    }

    /// Says how far an incremental job is. If the job fails, its report has the last of these.
    pub fn report_positions(&self, mut positions: Vec<Position>) {
        let masked = |error: Message| error.map_text(|text| mask(text, &self.shared.secrets));
        positions.iter_mut().for_each(|it| it.error = it.error.take().map(masked));
        self.shared.observer.positions(&positions);
        *lock(&self.shared.positions) = positions;
    }

    pub fn print(&self, lines: &[u8]) -> Result<()> {
        let printed = self.shared.observer.print(lines);
        printed.map_err(|error| Error::fatal(message!("sync-cannot-print", error)))
    }

    pub fn transformers(&self) -> &dyn Transform {
        &*self.shared.transformers
    }

    pub fn set_fraction(&self, done: f64) {
        self.tally.set_fraction(done);
    }

    /// Cancelled when the user stops the job, and when another part of it fails.
    pub fn cancellation(&self) -> &CancellationToken {
        &self.cancellation
    }

    pub fn check_cancelled(&self) -> Result<()> {
        if self.cancellation.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }

    pub async fn until_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.cancellation.run_until_cancelled(work).await.unwrap_or_else(|| Err(Error::cancelled()))
    }

    /// For a writer that commits as it goes: to be called before the first change that `abort`
    /// cannot undo. Further calls do nothing.
    pub fn committing_early(&self, repeat: Repeat) -> Result<()> {
        self.announce_commit(repeat)?;
        self.note_committed_change();
        Ok(())
    }

    /// The second half of [`Self::committing_early`], for a writer that may yet change nothing.
    pub fn note_committed_change(&self) {
        self.shared.committed_early.store(true, SeqCst);
    }

    pub fn session_log(&self) -> Option<&SessionLog> {
        self.shared.observer.session_log()
    }

    pub fn announce_commit(&self, repeat: Repeat) -> Result<()> {
        let Shared { is_gated, gates, .. } = &*self.shared;
        if is_gated.load(SeqCst) && !gates.get().is_some_and(Gates::have_passed) {
            return Err(Error::bad_job(message!("gate-writer-commits-early")));
        }
        let mut announced = lock(&self.shared.announced_commit);
        if announced.is_none() {
            self.record_commit(repeat)?;
            *announced = Some(repeat);
        }
        Ok(())
    }

    /// For `Reader::finish`, before it changes the source: from now on the job is never retried.
    pub fn forbid_repeat(&self) -> Result<()> {
        self.record_commit(Repeat::Doubles)?;
        *lock(&self.shared.announced_commit) = Some(Repeat::Doubles);
        Ok(())
    }

    fn record_commit(&self, repeat: Repeat) -> Result<()> {
        let recorded = self.shared.observer.committing(repeat);
        recorded.map_err(|error| Error::fatal(message!("sync-cannot-record-commit", error)))
    }

    /// For a reader's dry run: tells the writer's which columns would come. Only the first counts.
    pub fn note_schema(&self, schema: Option<SchemaRef>) {
        if let Some(schema) = schema {
            self.shared.noted_schema.get_or_init(|| schema);
        }
    }

    /// For a writer's dry run: the columns after the transformers, if they are known.
    pub fn noted_schema(&self) -> Option<SchemaRef> {
        self.shared.transformers.schema_after(self.shared.noted_schema.get()?.clone())
    }

    pub(super) fn announced_commit(&self) -> Option<Repeat> {
        *lock(&self.shared.announced_commit)
    }

    pub(super) fn has_committed_early(&self) -> bool {
        self.shared.committed_early.load(SeqCst)
    }

    pub(super) fn for_job(shared: &Arc<Shared>, cancellation: CancellationToken) -> Self {
        let tally = shared.ledger.open_tally();
        Self {
            shared: Arc::clone(shared),
            tally,
            cancellation,
            side: Side::Reader,
            task: 0,
            may_split_freely: false,
            is_trial: false,
        }
    }

    pub(super) fn for_attempt(&self, task: usize) -> Self {
        Self {
            side: self.side,
            task,
            ..Self::for_job(&self.shared, self.cancellation.child_token())
        }
    }

    pub(super) fn on(&self, side: Side) -> Self {
        Self { side, ..self.clone() }
    }

    pub(super) fn shared(&self) -> &Shared {
        &self.shared
    }

    pub(super) fn tally(&self) -> &TaskCounters {
        &self.tally
    }

    pub(super) fn log(&self, level: Level, message: impl IntoMessage) -> Message {
        let message = message.into_message().map_text(|text| mask(text, &self.shared.secrets));
        // The code lets a user look a warning up. Plain text, such as DataX's dirty row line, has none.
        let line = match message.code() {
            code if level == Level::Warn && code != "base-text" => {
                format!("{} [{code}]", message.local())
            }
            _ => message.local().to_string(),
        };
        self.shared.observer.log(level, &line);
        message
    }

    /// Says in what ways the rows that arrived differ from the source.
    pub(super) fn warn_of_changes(&self, dirty: u64, dirty_file: Option<&Path>) {
        for notice in Notice::iter() {
            if let count @ 1.. = self.shared.ledger.noticed(notice) {
                self.warn(notice.counted(count));
            }
        }
        if let Some(file) = dirty_file {
            let file = self.shared().observer.dirty_rows_place(file);
            self.warn(message!("sync-dirty-rows-kept", count = dirty, file));
        }
    }
}

/// Locks even after a panic elsewhere: that fails the job, which must still be cleaned up.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
