//! Writes a sync job's events into its attempt's log, report and file of dirty rows.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use dagferry_base::message;
use dagferry_engine::{Mask, failpoint};
use dagferry_sync::{
    DirtyRow, Error, Level, Observer, Position, Progress, Repeat, Report, ReportLine, SessionLog,
};

use super::{Context, SyncFiles};
use crate::full_disk::retry_while_full;

pub(super) const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
/// DataX logs its progress line every ten seconds.
const PROGRESS_PER_LOG_LINE: u32 = 10;
/// A follower runs for months, so it logs that line seldom, and keeps only its newest figures.
const FOLLOWER_PROGRESS_PER_LOG_LINE: u32 = 600;
const FOLLOWER_REPORT_BYTES: u64 = 64 << 10;
/// A follower that has not reported its positions for this long is stuck.
const POSITIONS_STALE_AFTER: Duration = Duration::from_secs(5);
/// How many dirty rows are shown while the load still runs.
const EARLY_DIRTY_ROWS: u64 = 100;

pub(super) struct SyncReporter {
    context: Context,
    files: Arc<SyncFiles>,
    sessions: SessionLog,
    /// Where the dirty rows of the attempt's earlier loads end.
    dirty_rows_start: u64,
    dirty_rows_seen: AtomicU64,
    ticks: AtomicU32,
    follows: bool,
    /// The last that were reported, and when.
    positions: Mutex<(Vec<Position>, Instant)>,
}

impl SyncReporter {
    pub(super) fn new(context: &Context, follows: bool) -> io::Result<Self> {
        let files = context.sync_files().expect("the spec of `datax` has `reports_syncs`");
        Ok(Self {
            context: Arc::clone(context),
            dirty_rows_start: files.dirty_rows.metadata()?.len(),
            files,
            sessions: context.session_log()?,
            dirty_rows_seen: AtomicU64::new(0),
            ticks: AtomicU32::new(0),
            follows,
            positions: Mutex::new((Vec::new(), Instant::now())),
        })
    }

    pub(super) async fn finish(&self, report: &Report) {
        let all = report.dirty_file.as_deref();
        if let Err(error) = retry_while_full(|| self.replace_dirty_rows(all)).await
            && let Some(path) = all
        {
            self.context.log(
                Level::Warn,
                message!("job-dirty-rows-not-copied", path = path.display(), error),
            );
        }
        self.write_report_line(&ReportLine::Report(Box::new(masked_report(
            report.clone(),
            self.context.mask(),
        ))));
    }

    fn replace_dirty_rows(&self, all: Option<&Path>) -> io::Result<()> {
        let kept = &self.files.dirty_rows;
        kept.set_len(self.dirty_rows_start)?;
        let Some(all) = all else { return Ok(()) };
        let mut masked = BufWriter::new(kept);
        for line in BufReader::new(File::open(all)?).lines() {
            writeln!(masked, "{}", self.masked_row(&line?))?;
        }
        masked.flush()?;
        kept.sync_data()?;
        fs::remove_file(all)
    }

    fn masked_row<'a>(&self, line: &'a str) -> Cow<'a, str> {
        let mask = self.context.mask();
        if matches!(mask.bytes(line.as_bytes()), Cow::Borrowed(_)) {
            return line.into();
        }
        let masked = serde_json::from_str(line).and_then(|DirtyRow { side, reason, record }| {
            let record = record.into_iter().map(|field| field.map(|it| mask.text(&it))).collect();
            serde_json::to_string(&DirtyRow { side, reason: mask.message(reason), record })
        });
        masked.unwrap_or_else(|_| mask.text(line)).into()
    }

    /// While the job is stuck, their lag grows.
    fn current_positions(&self) -> Vec<Position> {
        let (mut positions, reported) =
            self.positions.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let age = reported.elapsed();
        if age > POSITIONS_STALE_AFTER {
            for position in &mut positions {
                *position.lag_seconds.get_or_insert_default() += age.as_secs_f64();
            }
        }
        positions
    }

    fn write_report_line(&self, line: &ReportLine) {
        let Ok(line) = serde_json::to_string(line) else { return };
        let mut file = &self.files.report;
        // A report that cannot be written must not fail the load.
        if self.follows && file.metadata().is_ok_and(|it| it.len() > FOLLOWER_REPORT_BYTES) {
            let _ = file.set_len(0);
        }
        let _ = file.write_all(format!("{line}\n").as_bytes());
    }
}

/// A server's error may quote a statement, and the job's variables with it.
/// Only texts are masked: a secret such as `writer` must not garble codes, names of variants or times.
fn masked_report(mut report: Report, mask: &Mask) -> Report {
    report.error = report.error.map(|error| {
        let masked = Error::new(error.kind(), mask.message(error.message().clone()));
        error.datax_code().into_iter().fold(masked, Error::code)
    });
    report.warnings = report.warnings.into_iter().map(|it| mask.message(it)).collect();
    mask_positions(&mut report.positions, mask);
    let differences = report.comparison.iter_mut().flat_map(|it| &mut it.rows);
    let differences = differences.flat_map(|it| [&mut it.table, &mut it.key]);
    differences.for_each(|text| *text = mask.text(text));
    report
}

fn mask_positions(positions: &mut [Position], mask: &Mask) {
    for Position { source, table, target, position, newest, error, .. } in positions {
        let texts = [source, table, target].into_iter().chain(position).chain(newest);
        texts.for_each(|text| *text = mask.text(text));
        *error = error.take().map(|it| mask.message(it));
    }
}

impl Observer for SyncReporter {
    fn log(&self, level: Level, message: &str) {
        if level > Level::Debug {
            self.context.log_text(level, message);
        }
    }

    fn print(&self, lines: &[u8]) -> io::Result<()> {
        String::from_utf8_lossy(lines)
            .lines()
            .for_each(|row| self.context.log_text(Level::Info, row));
        Ok(())
    }

    fn progress(&self, progress: &Progress) {
        let positions = self.current_positions();
        self.write_report_line(&ReportLine::Progress(Progress { positions, ..progress.clone() }));
        let tick = self.ticks.fetch_add(1, Ordering::Relaxed) + 1;
        let is_logged = match self.follows {
            true => tick.is_multiple_of(FOLLOWER_PROGRESS_PER_LOG_LINE),
            false => {
                tick.is_multiple_of(PROGRESS_PER_LOG_LINE) || progress.tasks_done == progress.tasks
            }
        };
        if is_logged {
            self.context.log_text(Level::Info, &progress.datax_line());
        }
    }

    fn positions(&self, positions: &[Position]) {
        let mut masked = positions.to_vec();
        mask_positions(&mut masked, self.context.mask());
        *self.positions.lock().unwrap_or_else(PoisonError::into_inner) = (masked, Instant::now());
    }

    fn dirty_row(&self, line: &str) {
        if self.dirty_rows_seen.fetch_add(1, Ordering::Relaxed) < EARLY_DIRTY_ROWS {
            // They are all written again at the end.
            let line = format!("{}\n", self.masked_row(line));
            let _ = (&self.files.dirty_rows).write_all(line.as_bytes());
        }
    }

    fn dirty_rows_place(&self, _scratch: &Path) -> String {
        self.files.dirty_rows_path.display().to_string()
    }

    fn session_log(&self) -> Option<&SessionLog> {
        Some(&self.sessions)
    }

    fn committing(&self, repeat: Repeat) -> io::Result<()> {
        failpoint::pass("keeper-before-committing");
        self.context.record_commit(repeat)?;
        failpoint::pass("keeper-committing");
        Ok(())
    }
}
