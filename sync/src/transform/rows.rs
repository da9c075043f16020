//! The loop and the limits of the transformers that run a user's code on each row.

use std::sync::OnceLock;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, SchemaRef};
use dagferry_base::{Message, message};
use dagferry_sync_core::batch::{with_fields, without};
use dagferry_sync_core::value::Rejected;
use dagferry_sync_core::{Context, Error, Result};

use super::Transformer;

pub(super) const MAX_OPERATIONS_PER_ROW: u64 = 1_000_000;
pub(super) const MAX_TEXT_BYTES: usize = 16 << 20;
/// Rhai counts a blob's bytes as items.
pub(super) const MAX_ITEMS: usize = 2 << 20;
pub(super) const MAX_MAP_ENTRIES: usize = 10_000;
pub(super) const MAX_CALL_DEPTH: usize = 16;

/// The number of columns that the code leaves in the row, or `None` if it drops the row.
pub(super) type Ran = Result<Option<usize>, Failure>;
/// The values of a row that are not the input's at the same position, with their positions.
pub(super) type Changes<T> = Vec<(usize, T)>;

pub(super) enum Failure {
    /// The row is dirty.
    Row(Message),
    Job(Error),
}

pub(super) trait Interpreter: Send + Sync {
    const NAME: &str;
    type Value;

    /// Gives a function that runs the code on a row of this batch.
    fn runner<'a>(
        &'a self,
        batch: &'a RecordBatch,
        context: &'a Context,
    ) -> impl FnMut(usize, &mut Changes<Self::Value>) -> Ran;

    /// One column of the result. `changes` has the new value for each row of `kept`, up to the last
    /// row that has one.
    fn column(
        &self,
        index: usize,
        changes: &[Option<Self::Value>],
        kept: &RecordBatch,
        context: &Context,
    ) -> Result<(Field, ArrayRef)>;
}

pub(super) struct RowByRow<I> {
    interpreter: I,
    /// The number of columns in the first row that the code gave.
    width: OnceLock<usize>,
}

impl<I> RowByRow<I> {
    pub(super) fn new(interpreter: I) -> Self {
        Self { interpreter, width: OnceLock::new() }
    }
}

impl<I: Interpreter> Transformer for RowByRow<I> {
    fn apply(&self, batch: RecordBatch, context: &Context) -> Result<RecordBatch> {
        let mut run = self.interpreter.runner(&batch, context);
        let (mut changes, mut dropped, mut rejected) = (Vec::new(), Vec::new(), Vec::new());
        let mut columns: Vec<Vec<_>> = Vec::new();
        for row in 0..batch.num_rows() {
            context.check_cancelled()?;
            changes.clear();
            let reason = match run(row, &mut changes) {
                Ok(None) => {
                    dropped.push(row);
                    continue;
                }
                Ok(Some(width)) if *self.width.get_or_init(|| width) == width => {
                    columns.resize_with(width, Vec::new);
                    for (index, value) in changes.drain(..) {
                        columns[index].resize_with(row - dropped.len() - rejected.len(), || None);
                        columns[index].push(Some(value));
                    }
                    continue;
                }
                Ok(Some(_)) => message!("transform-script-width-changed"),
                Err(Failure::Row(reason)) => reason,
                Err(Failure::Job(error)) => return Err(error),
            };
            rejected.push(Rejected { row, reason: reason.at(I::NAME) });
        }
        dropped.extend(context.report_rejected(&batch, rejected)?);

        let kept = without(&batch, &dropped)?;
        if kept.num_rows() == 0 {
            return Ok(kept);
        }
        let columns = (columns.iter().enumerate())
            .map(|(index, changes)| self.interpreter.column(index, changes, &kept, context));
        let (fields, columns) = columns.collect::<Result<(Vec<_>, Vec<_>)>>()?;
        with_fields(fields, kept.num_rows(), columns)
    }

    fn schema_after(&self, _: SchemaRef) -> Option<SchemaRef> {
        None
    }
}
