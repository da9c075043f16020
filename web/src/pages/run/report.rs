//! A sync job's figures and dirty rows, as its attempt reports them.

use std::time::Duration;

use dagferry_base::Message;
use dagferry_engine::executor::AttemptKey;
use dagferry_engine::{Engine, Result};
use dagferry_sync_core::{Position, Progress, Report, ReportLine, Side};

use super::dirty::DirtyRows;
use crate::pages::Page;
use crate::pages::format::size;
use crate::reports::{newest_line, totals};

pub(super) struct Transfer {
    line: ReportLine,
    pub(super) dirty: DirtyRows,
}

impl Transfer {
    /// `None` for a job that writes no report.
    pub(super) async fn read(engine: &Engine, attempt: &AttemptKey) -> Result<Option<Self>> {
        let Some(line) = newest_line(engine, attempt).await? else { return Ok(None) };
        Ok(Some(Self { line, dirty: DirtyRows::read(engine, attempt).await? }))
    }

    /// `None` until the job has ended.
    pub(super) fn report(&self) -> Option<&Report> {
        match &self.line {
            ReportLine::Progress(_) => None,
            ReportLine::Report(report) => Some(report),
        }
    }

    pub(super) fn totals(&self) -> &Progress {
        totals(&self.line)
    }

    pub(super) fn bottleneck(&self) -> Option<Side> {
        self.report().map_or_else(|| self.totals().slower_side(), |report| report.bottleneck)
    }

    pub(super) fn positions(&self) -> &[Position] {
        self.report().map_or(&self.totals().positions, |report| &report.positions)
    }

    pub(super) fn warnings(&self) -> &[Message] {
        self.report().map_or(&[], |report| &report.warnings)
    }

    pub(super) fn has_more_dirty_rows(&self) -> bool {
        self.totals().records_dirty > self.dirty.first.len() as u64
    }

    pub(super) fn rows_written(&self, has_ended: bool) -> Option<u64> {
        rows_written(&self.line, has_ended)
    }
}

/// `None` for a load that died without a report: its rows may never have been committed.
pub(super) fn rows_written(line: &ReportLine, has_ended: bool) -> Option<u64> {
    (matches!(line, ReportLine::Report(_)) || !has_ended).then_some(totals(line).records_written)
}

impl Page {
    /// In hours and MiB, which read better than the seconds and bytes of [`Position::lag`].
    pub(super) fn lag(&self, position: &Position) -> String {
        let time = position.lag_seconds.and_then(|it| Duration::try_from_secs_f64(it).ok());
        match (time, position.lag_ids, position.lag_bytes) {
            (Some(time), ..) => self.duration(time),
            (_, Some(ids), _) => self.t("lag-ids").count(ids).to_string(),
            (.., Some(bytes)) => self.t("lag-log").with("size", size(bytes)).to_string(),
            _ => String::new(),
        }
    }
}
