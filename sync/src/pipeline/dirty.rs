//! Dirty rows, and the limit on them.

use std::fmt::Display;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, SchemaRef};
use serde_json::json;

use super::ledger::Count;
use crate::batch::{field_for, with_fields, without};
use crate::job::ErrorLimit;
use crate::value::{self, Cast, Formats, Rejected, TextFormatter};
use crate::{Context, Error, Level, Notice, Result, Side};

const LONGEST_LOGGED_ROW: usize = 2000;

/// Every method that reports a dirty row fails once the job's limit is passed.
impl Context {
    pub fn dirty_row(&self, batch: &RecordBatch, row: usize, reason: impl Display) -> Result<()> {
        let describe = |column| TextFormatter::new(column, self.formats()).describe(row);
        self.dirty_fields(batch.columns().iter().map(|c| describe(c.as_ref())).collect(), reason)
    }

    /// Reports a row that is in no batch.
    pub fn dirty_fields(&self, fields: Vec<Option<String>>, reason: impl Display) -> Result<()> {
        let shared = self.shared();
        let count = match self.side {
            Side::Reader => Count::ReaderDirty,
            Side::Transformer => Count::TransformerDirty,
            Side::Writer => Count::WriterDirty,
        };
        let bytes: usize = fields.iter().flatten().map(String::len).sum();
        self.tally().add(Count::DirtyBytes, bytes as u64);
        let line =
            json!({"type": self.side, "message": reason.to_string(), "record": fields}).to_string();
        let dirty = shared.ledger.add_dirty_row(self.tally(), count, &line)?;
        if dirty <= shared.settings.logged_dirty_rows {
            let shown = &line[..line.floor_char_boundary(LONGEST_LOGGED_ROW)];
            self.log(Level::Warn, format_args!("脏数据: {shown}"));
        }
        match shared.settings.error_limit {
            limit if dirty <= limit.ceiling() => Ok(()),
            ErrorLimit::Unset => Err(over_limit(format_args!("a row is dirty: {reason}")).remedy(
                "With no `errorLimit`, one dirty row fails the job. To leave such rows out and \
                 keep them in a file, set `job.setting.errorLimit.record`",
            )),
            limit => Err(over_limit(format_args!(
                "more rows are dirty than the {} that `errorLimit` allows; the last: {reason}",
                limit.ceiling()
            ))),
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

    /// Converts a batch to a target's columns, by position. Rows that do not fit are dirty.
    pub fn cast_batch(
        &self,
        batch: &RecordBatch,
        to: &SchemaRef,
        formats: &Formats,
    ) -> Result<RecordBatch> {
        let (given, wanted) = (batch.num_columns(), to.fields().len());
        if given != wanted {
            let cause = format!("the reader gives {given} columns, and the writer has {wanted}");
            return Err(Error::bad_job(cause)
                .remedy("Columns pair up by position: list as many on each side"));
        }
        let (mut fields, mut columns, mut rejected) = (Vec::new(), Vec::new(), Vec::new());
        for (column, field) in batch.columns().iter().zip(to.fields()) {
            let mut cast = value::cast(column, field.data_type(), formats);
            if !field.is_nullable() && cast.array.null_count() > 0 {
                let nulls = (0..cast.array.len()).filter(|&row| cast.array.is_null(row));
                cast.rejected
                    .extend(nulls.map(|row| Rejected { row, reason: "cannot be NULL".into() }));
            }
            let column = self.take_cast(cast, field.name(), &mut rejected);
            fields.push(field_for(field.name(), &column));
            columns.push(column);
        }
        let dirty = self.report_rejected(batch, rejected)?;
        let kept = without(&with_fields(fields, batch.num_rows(), columns)?, &dirty)?;
        Ok(RecordBatch::try_new(Arc::clone(to), kept.columns().to_vec())?)
    }

    /// Counts what a cast rounded, and collects what it rejected under the column's name.
    pub(crate) fn take_cast(
        &self,
        cast: Cast,
        column: impl Display,
        rejected: &mut Vec<Rejected>,
    ) -> ArrayRef {
        let is_float = matches!(cast.array.data_type(), DataType::Float32 | DataType::Float64);
        self.notice(
            if is_float { Notice::RoundedFloat } else { Notice::RoundedTime },
            cast.rounded,
        );
        rejected.extend(cast.rejected.into_iter().map(|it| it.in_column(&column)));
        cast.array
    }

    /// Reports each row once, with its first reason, and gives those rows.
    pub(crate) fn report_rejected(
        &self,
        batch: &RecordBatch,
        mut rejected: Vec<Rejected>,
    ) -> Result<Vec<usize>> {
        rejected.sort_by_key(|rejected| rejected.row);
        rejected.dedup_by_key(|rejected| rejected.row);
        let report = |Rejected { row, reason }| self.dirty_row(batch, row, reason).map(|()| row);
        rejected.into_iter().map(report).collect()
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
        Err(over_limit(format_args!(
            "{dirty} of {read} rows are dirty, more than `errorLimit` allows"
        )))
    }
}

fn over_limit(cause: impl Display) -> Error {
    Error::fatal(cause).code("Framework-14")
}
