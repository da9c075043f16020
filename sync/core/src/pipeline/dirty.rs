//! Dirty rows, and the limit on them.

use arrow_array::RecordBatch;
use dagferry_base::{IntoMessage, Message, message};
use serde_json::json;

use super::ledger::Count;
use crate::batch::without;
use crate::job::{ErrorLimit, mask};
use crate::value::{Rejected, TextFormatter};
use crate::{Context, DirtyRow, Error, Level, Result, Side};

const MAX_LOGGED_ROW_BYTES: usize = 2000;

/// Every method that reports a dirty row fails once the job's limit is exceeded.
impl Context {
    pub fn dirty_row(
        &self,
        batch: &RecordBatch,
        row: usize,
        reason: impl IntoMessage,
    ) -> Result<()> {
        let describe = |column| TextFormatter::new(column, self.formats()).describe(row);
        self.dirty_fields(batch.columns().iter().map(|c| describe(c.as_ref())).collect(), reason)
    }

    /// Reports a row that is in no batch.
    pub fn dirty_fields(
        &self,
        fields: Vec<Option<String>>,
        reason: impl IntoMessage,
    ) -> Result<()> {
        if self.is_trial {
            return Ok(());
        }
        let shared = self.shared();
        let count = match self.side {
            Side::Reader => Count::ReaderDirty,
            Side::Transformer => Count::TransformerDirty,
            Side::Writer => Count::WriterDirty,
        };
        let bytes: usize = fields.iter().flatten().map(String::len).sum();
        self.tally().add(Count::DirtyBytes, bytes as u64);
        // Masking comes first, since it would miss a password that is escaped or cut.
        let masked = |text: &str| mask(text, &shared.secrets);
        let reason = reason.into_message().map_text(masked);
        let row = DirtyRow { side: self.side, reason, record: fields };
        let line = serde_json::to_string(&row).map_err(Error::internal)?;
        let dirty = shared.ledger.add_dirty_row(self.tally(), count, &line)?;
        shared.observer.dirty_row(&line);
        let DirtyRow { side, reason, record } = row;
        if dirty <= shared.settings.logged_dirty_rows {
            // Scripts for DataX parse this line, so it has only DataX's fields.
            let record: Vec<_> = record.iter().map(|it| it.as_deref().map(masked)).collect();
            let message = reason.local().to_string();
            let shown = json!({"type": side, "message": message, "record": record}).to_string();
            let shown = &shown[..shown.floor_char_boundary(MAX_LOGGED_ROW_BYTES)];
            self.log(Level::Warn, format_args!("脏数据: {shown}"));
        }
        match shared.settings.error_limit {
            limit if dirty <= limit.ceiling() => Ok(()),
            ErrorLimit::Unset => Err(over_limit(message!("sync-dirty-row", reason))),
            limit => {
                let limit = limit.ceiling();
                Err(over_limit(message!("sync-too-many-dirty-rows", limit, reason)))
            }
        }
    }

    /// Reports each rejected row once, and gives the others.
    pub fn drop_rejected(
        &self,
        batch: &RecordBatch,
        rejected: Vec<Rejected>,
    ) -> Result<RecordBatch> {
        without(batch, &self.report_rejected(batch, rejected)?)
    }

    /// Reports each row once, with its first reason, and gives those rows.
    pub fn report_rejected(
        &self,
        batch: &RecordBatch,
        mut rejected: Vec<Rejected>,
    ) -> Result<Vec<usize>> {
        rejected.sort_by_key(|rejected| rejected.row);
        rejected.dedup_by_key(|rejected| rejected.row);
        let report = |(dirty_before, Rejected { row, reason })| {
            let reported = self.dirty_row(batch, row, reason);
            reported.inspect_err(|_| self.count_unsent(row - dirty_before)).map(|()| row)
        };
        rejected.into_iter().enumerate().map(report).collect()
    }

    /// Whether so many more dirty rows would stay within the job's limit.
    pub fn tolerates(&self, more: usize) -> bool {
        let shared = self.shared();
        shared.progress().records_dirty + more as u64 <= shared.settings.error_limit.ceiling()
    }

    /// Counts the good rows of a batch that a dirty row has kept from being sent.
    pub fn count_unsent(&self, rows: usize) {
        // What a writer has was counted when it was sent.
        if self.side != Side::Writer {
            self.tally().add(Count::Unsent, rows as u64);
        }
    }

    /// Whether the job can succeed although a row is dirty.
    pub fn tolerates_dirty_rows(&self) -> bool {
        self.shared().settings.error_limit.ceiling() > 0
    }

    pub(super) fn check_error_limit(&self) -> Result<()> {
        let totals = self.shared().progress();
        let (dirty, read) = (totals.records_dirty, totals.records_read);
        let allowed = match self.shared().settings.error_limit {
            ErrorLimit::Fraction(fraction) => dirty == 0 || dirty as f64 / read as f64 <= fraction,
            limit => dirty <= limit.ceiling(),
        };
        if allowed {
            return Ok(());
        }
        Err(over_limit(message!("sync-dirty-share-exceeded", dirty, read)))
    }
}

fn over_limit(cause: Message) -> Error {
    Error::permanent(cause).code("Framework-14")
}
