//! DataX's log lines on standard output and, on a terminal, a progress bar under them.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::time::Duration;

use dagferry_base::{Message, ToMessage, message};
use dagferry_sync::{Level, Observer, Progress, Report};
use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressStyle};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::log_file;
use crate::error::Result;
use crate::printing::{text, text_with_code};

const BAR_STEPS: u64 = 1000;

pub(super) struct Console {
    job_id: i64,
    min_level: Level,
    zone: TimeZone,
    bar: Option<ProgressBar>,
    copy: OnceLock<File>,
}

pub(super) fn level(name: &str) -> Result<Level, String> {
    match name.to_ascii_lowercase().as_str() {
        "all" | "trace" | "debug" => Ok(Level::Debug),
        "info" => Ok(Level::Info),
        "warn" => Ok(Level::Warn),
        "error" | "off" => Ok(Level::Error),
        _ => Err(text_with_code(&message!("cli-bad-log-level"))),
    }
}

impl Console {
    pub(super) fn new(job_id: i64, min_level: Level) -> Self {
        let bar = (io::stdout().is_terminal() && io::stderr().is_terminal()).then(|| {
            let style = ProgressStyle::with_template("{bar:30.cyan/dim} {percent:>3}% {wide_msg}");
            ProgressBar::new(BAR_STEPS)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        });
        Self { job_id, min_level, zone: TimeZone::system(), bar, copy: OnceLock::new() }
    }

    /// Under the shim, the lines from here on also go to a file that is named after the job.
    pub(super) fn copy_to_file(&self, location: &str) {
        match log_file::create(location, self.zone.to_datetime(Timestamp::now())) {
            Ok(file) => file.into_iter().for_each(|file| _ = self.copy.set(file)),
            Err(warning) => self.warn(&warning),
        }
    }

    pub(super) fn progress_every(&self) -> Duration {
        Duration::from_millis(if self.bar.is_some() { 200 } else { 10_000 })
    }

    fn log_line(&self, level: Level, message: &str) {
        if level >= self.min_level {
            self.print(level, message);
        }
    }

    pub(super) fn warn(&self, warning: &Message) {
        self.log_line(Level::Warn, &text_with_code(warning));
    }

    /// Prints at any log level.
    pub(super) fn print(&self, level: Level, message: &str) {
        self.line(level, "JobContainer", message);
    }

    pub(super) fn finish(&self, report: &Report) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
            if report.totals.tasks > 0 {
                self.progress_line(&report.totals);
            }
        }
        if let Some(error) = &report.error {
            let code = error.datax_code().unwrap_or("Framework-13");
            let mut lines = vec![
                "经DataX智能分析,该任务最可能的错误原因是:".to_owned(),
                format!("Code:[{code}], {error}"),
                text(report.target.to_message()),
            ];
            lines.extend(
                report
                    .dirty_file
                    .iter()
                    .map(|file| text(message!("cli-dirty-rows-file", path = file.display()))),
            );
            // Scripts parse the line with DataX's code, so ours has a line of its own.
            let code = error.message().code();
            lines.push(format!("error[{code}]: {}", text(message!("cli-see-explain", code))));
            return self.line(Level::Error, "Engine", &lines.join("\n"));
        }
        if report.dry_run {
            return self.log_line(Level::Info, "PreCheck通过");
        }
        self.log_line(
            Level::Info,
            &format!("DataX jobId [{}] completed successfully.", self.job_id),
        );
        self.log_line(Level::Info, &format!("\n{}", report.datax_summary(&self.zone)));
        if let Some(side) = report.bottleneck {
            let (rows, seconds) = (report.totals.records_written, report.totals.seconds);
            let seconds = format!("{seconds:.2}");
            self.log_line(Level::Info, &text(message!("cli-sync-wrote", rows, seconds, side)));
        }
    }

    fn progress_line(&self, progress: &Progress) {
        if Level::Info >= self.min_level {
            self.line(Level::Info, "StandAloneJobContainerCommunicator", &progress.datax_line());
        }
    }

    fn line(&self, level: Level, logger: &str, message: &str) {
        let now = self.zone.to_datetime(Timestamp::now()).strftime("%Y-%m-%d %H:%M:%S%.3f");
        let line = format!("{now} [job-{}] {level:<5} {logger} - {message}\n", self.job_id);
        // A log that nobody reads any more is no reason to stop a load.
        if let Some(mut file) = self.copy.get() {
            _ = file.write_all(line.as_bytes());
        }
        let print = || _ = io::stdout().write_all(line.as_bytes());
        match &self.bar {
            Some(bar) if !bar.is_finished() && bar.position() > 0 => bar.suspend(print),
            _ => print(),
        }
    }
}

impl Observer for Console {
    fn log(&self, level: Level, message: &str) {
        self.log_line(level, message);
    }

    fn progress(&self, progress: &Progress) {
        let Some(bar) = &self.bar else { return self.progress_line(progress) };
        bar.set_position(((progress.fraction * BAR_STEPS as f64) as u64).max(1));
        bar.set_message(text(message!(
            "cli-sync-progress",
            rows = HumanCount(progress.records_read),
            speed = HumanCount(progress.records_per_second()),
            bytes = HumanBytes(progress.bytes_per_second()),
            dirty = HumanCount(progress.records_dirty),
            done = progress.tasks_done,
            tasks = progress.tasks,
        )));
    }
}
