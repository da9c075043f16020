//! The job's counts and dirty rows, kept per attempt so that a retry can take them back.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use dagferry_base::message;
use strum::EnumCount;

use super::context::lock;
use crate::{Error, Notice, Progress, Result, TransformerTotals};

/// Times are in nanoseconds.
#[derive(Clone, Copy, EnumCount)]
pub(super) enum Count {
    Passed,
    PassedBytes,
    /// Good rows that were read just before the dirty row that failed the job.
    Unsent,
    Handed,
    ReaderDirty,
    TransformerDirty,
    WriterDirty,
    DirtyBytes,
    Transformed,
    Filtered,
    Transforming,
    WaitedForWriter,
    WaitedForReader,
    Throttled,
    /// How much of the task is done, out of `WHOLE`. It must come last, because it is not summed like the others.
    Done,
}

const WHOLE: u64 = 1_000_000;
const DIRTY: [Count; 3] = [Count::ReaderDirty, Count::TransformerDirty, Count::WriterDirty];

#[derive(Default)]
pub(super) struct TaskCounters {
    counts: [AtomicU64; Count::COUNT],
    notices: [AtomicU64; Notice::COUNT],
    /// Dirty rows that are not yet in the job's file.
    rejects: Mutex<Option<BufWriter<File>>>,
}

impl TaskCounters {
    pub(super) fn get(&self, count: Count) -> u64 {
        self.counts[count as usize].load(Relaxed)
    }

    pub(super) fn add(&self, count: Count, amount: u64) {
        self.counts[count as usize].fetch_add(amount, Relaxed);
    }

    pub(super) fn add_time(&self, count: Count, since: Instant) {
        self.add(count, since.elapsed().as_nanos() as u64);
    }

    pub(super) fn add_notice(&self, notice: Notice, amount: u64) {
        self.notices[notice as usize].fetch_add(amount, Relaxed);
    }

    pub(super) fn set_fraction(&self, done: f64) {
        self.set_done(((done * WHOLE as f64) as u64).min(WHOLE - 1));
    }

    pub(super) fn set_finished(&self) {
        self.set_done(WHOLE);
    }

    fn set_done(&self, done: u64) {
        self.counts[Count::Done as usize].store(done, Relaxed);
    }
}

pub(super) struct JobCounters {
    started: Instant,
    tasks: AtomicU64,
    /// The sum over all tallies, which is needed for every dirty row.
    dirty: AtomicU64,
    tallies: Mutex<Vec<Arc<TaskCounters>>>,
    dirty_path: PathBuf,
    dirty_file: Mutex<Option<File>>,
}

impl JobCounters {
    pub(super) fn new(dirty_path: PathBuf) -> Self {
        Self {
            started: Instant::now(),
            tasks: AtomicU64::new(0),
            dirty: AtomicU64::new(0),
            tallies: Mutex::default(),
            dirty_path,
            dirty_file: Mutex::default(),
        }
    }

    pub(super) fn open_tally(&self) -> Arc<TaskCounters> {
        let tally = Arc::<TaskCounters>::default();
        lock(&self.tallies).push(Arc::clone(&tally));
        tally
    }

    pub(super) fn start_pass(&self, tasks: usize) {
        self.tasks.store(tasks as u64, Relaxed);
        lock(&self.tallies).iter().for_each(|tally| tally.set_done(0));
    }

    /// The attempt has succeeded.
    pub(super) fn accept(&self, tally: &TaskCounters) -> Result<()> {
        tally.set_finished();
        self.save(tally).map_err(|error| self.failed(&error))
    }

    /// The attempt will be made again.
    pub(super) fn take_back(&self, tally: &TaskCounters) {
        lock(&self.tallies).retain(|other| !std::ptr::eq(&**other, tally));
        self.dirty.fetch_sub(DIRTY.iter().map(|&count| tally.get(count)).sum(), Relaxed);
    }

    /// A page is about to be committed: its counts become the job's, and its dirty rows durable.
    /// They stay even if that commit fails, since it may have taken effect all the same.
    pub(super) fn carry_over(&self, page: &TaskCounters, job: &TaskCounters) -> Result<()> {
        let while_no_sum_is_taken = lock(&self.tallies);
        let counts = page.counts.iter().zip(&job.counts).take(Count::Done as usize);
        for (from, to) in counts.chain(page.notices.iter().zip(&job.notices)) {
            to.fetch_add(from.swap(0, Relaxed), Relaxed);
        }
        drop(while_no_sum_is_taken);
        self.save_durably([page, job]).map(drop)
    }

    /// A page has been rolled back, and its channel goes on.
    pub(super) fn clear(&self, page: &TaskCounters) {
        self.dirty.fetch_sub(DIRTY.iter().map(|&count| page.get(count)).sum(), Relaxed);
        page.counts.iter().chain(&page.notices).for_each(|count| count.store(0, Relaxed));
        *lock(&page.rejects) = None;
    }

    /// The pages that were not carried over will be read again.
    pub(super) fn take_back_pages(&self, job: &TaskCounters) {
        let tallies = lock(&self.tallies).clone();
        let pages = tallies.iter().filter(|tally| !std::ptr::eq(tally.as_ref(), job));
        pages.for_each(|page| self.take_back(page));
    }

    /// Gives the number of dirty rows so far.
    pub(super) fn add_dirty_row(
        &self,
        tally: &TaskCounters,
        count: Count,
        line: &str,
    ) -> Result<u64> {
        let append = || {
            let mut rejects = lock(&tally.rejects);
            let file = match &mut *rejects {
                Some(file) => file,
                none => none.insert(BufWriter::new(tempfile::tempfile()?)),
            };
            writeln!(file, "{line}")
        };
        append().map_err(|error| Error::io(message!("sync-cannot-buffer-dirty-rows"), &error))?;
        tally.add(count, 1);
        Ok(self.dirty.fetch_add(1, Relaxed) + 1)
    }

    /// Makes every dirty row durable, and gives the file if there is one.
    pub(super) fn save_dirty_rows(&self) -> Result<Option<PathBuf>> {
        let tallies = lock(&self.tallies).clone();
        self.save_durably(tallies.iter().map(Arc::as_ref))
    }

    fn save_durably<'a>(
        &self,
        tallies: impl IntoIterator<Item = &'a TaskCounters>,
    ) -> Result<Option<PathBuf>> {
        let saved = tallies.into_iter().try_for_each(|tally| self.save(tally));
        let synced =
            saved.and_then(|()| lock(&self.dirty_file).as_ref().map(File::sync_all).transpose());
        Ok(synced.map_err(|error| self.failed(&error))?.map(|()| self.dirty_path.clone()))
    }

    fn save(&self, tally: &TaskCounters) -> io::Result<()> {
        let Some(rejects) = lock(&tally.rejects).take() else { return Ok(()) };
        let mut rejects = rejects.into_inner()?;
        rejects.rewind()?;
        let mut dirty_file = lock(&self.dirty_file);
        let file = match &mut *dirty_file {
            Some(file) => file,
            none => {
                self.dirty_path.parent().map(fs::create_dir_all).transpose()?;
                let mut private = File::options();
                private.write(true).create(true).truncate(true).mode(0o600);
                none.insert(private.open(&self.dirty_path)?)
            }
        };
        io::copy(&mut rejects, file).map(drop)
    }

    fn failed(&self, error: &io::Error) -> Error {
        Error::io(message!("sync-cannot-write-dirty-rows", path = self.dirty_path.display()), error)
    }

    pub(super) fn total(&self, count: Count) -> u64 {
        lock(&self.tallies).iter().map(|tally| tally.get(count)).sum()
    }

    pub(super) fn noticed(&self, notice: Notice) -> u64 {
        lock(&self.tallies).iter().map(|tally| tally.notices[notice as usize].load(Relaxed)).sum()
    }

    pub(super) fn progress(&self, has_transformers: bool) -> Progress {
        use Count::*;
        let total = |count| self.total(count);
        let seconds = |count| total(count) as f64 / 1e9;
        let tasks = self.tasks.load(Relaxed);
        let tasks_done =
            lock(&self.tallies).iter().filter(|tally| tally.get(Done) == WHOLE).count();
        Progress {
            records_read: total(Passed)
                + total(Unsent)
                + total(ReaderDirty)
                + total(TransformerDirty),
            records_written: total(Handed).saturating_sub(total(WriterDirty)),
            records_dirty: self.dirty.load(Relaxed),
            bytes_read: total(PassedBytes),
            bytes_dirty: total(DirtyBytes),
            tasks: tasks as usize,
            tasks_done,
            fraction: total(Done) as f64 / (tasks.max(1) * WHOLE) as f64,
            seconds: self.started.elapsed().as_secs_f64(),
            wait_writer_seconds: seconds(WaitedForWriter),
            wait_reader_seconds: seconds(WaitedForReader),
            positions: Vec::new(),
            throttled: total(Throttled) > 0,
            transformer: has_transformers.then(|| TransformerTotals {
                succeeded: total(Transformed),
                failed: total(TransformerDirty),
                filtered: total(Filtered),
                seconds: seconds(Transforming),
            }),
        }
    }
}
