//! One task of a load: it converts each batch for the table, and has it checked and written.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow_select::filter::filter_record_batch;
use async_trait::async_trait;
use dagferry_base::{Message, message};
use dagferry_sync_core::value::{Cast, Rejected};
use dagferry_sync_core::{Context, Error, Repeat, Result, WriteTask, batch_of};

use super::config::{Commit, Config, Destination};
use super::control::Control;
use super::deferred_indexes::DeferredIndexes;
use super::gathered::Gathered;
use super::parallel::ParallelLoad;
use super::{narrow_decimal, source_zone};
use crate::{Session, Step, Table, in_table};

pub(super) enum Route {
    /// Into the load's one transaction.
    Shared(Arc<Control>),
    /// A transaction for each batch, on a connection that is made for the first.
    Own(Arc<Destination>, Option<Session>),
}

pub(super) struct Task {
    pub(super) route: Route,
    pub(super) name: String,
    pub(super) table: Arc<Table>,
    pub(super) config: Arc<Config>,
    pub(super) context: Context,
    pub(super) is_idempotent: bool,
    pub(super) has_written: bool,
    /// For so many more batches, the server is expected to refuse some rows.
    pub(super) suspect_batches: u8,
    pub(super) gathered: Gathered,
    /// Otherwise the owner of the shared session expects rows to be stored when `write` returns.
    pub(super) may_hold_rows: bool,
    /// Sent since the server last refused a row.
    pub(super) clean_bytes: usize,
    /// The columns in which two values must not become one, since a row would overwrite another.
    pub(super) exact: Vec<usize>,
    pub(super) deferred_indexes: Option<Arc<DeferredIndexes>>,
    pub(super) parallel: Option<Arc<ParallelLoad>>,
}

pub(crate) fn check_width(read: usize, written: usize) -> Result<()> {
    if read == written {
        return Ok(());
    }
    Err(Error::bad_job(message!("sqlwriter-column-count", read, written)))
}

#[async_trait]
impl WriteTask for Task {
    async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let written = self.write_batch(batch).await;
        written.map_err(|error| error.at(in_table(&self.name)))
    }

    async fn finish(&mut self) -> Result<()> {
        self.store_gathered().await.map_err(|error| error.at(in_table(&self.name)))?;
        if let Route::Own(_, session) = &mut self.route
            && let Some(mut session) = session.take()
        {
            if !session.database().dialect().has_transactions {
                let stored = session.step(Step::Commit).await;
                stored.map_err(|error| error.at(in_table(&self.name)))?;
            }
            session.close().await;
        }
        Ok(())
    }

    async fn abandon(&mut self) -> Repeat {
        self.gathered = Gathered::default();
        // An insert that is still on its way could overtake those of the next attempt.
        let is_settled = self.finish().await.is_ok();
        let can_go_on = match &self.route {
            Route::Shared(control) => control.is_open().await,
            Route::Own(..) => is_settled,
        };
        if can_go_on && (self.is_idempotent || !self.has_written) {
            Repeat::Harmless
        } else {
            Repeat::Doubles
        }
    }
}

impl Task {
    async fn write_batch(&mut self, batch: RecordBatch) -> Result<()> {
        let has_generated = self.table.is_given_generated(batch.num_columns());
        let (originals, values) =
            self.convert(&self.table.arrange(batch, &self.config.columns)?)?;
        let (originals, values) = self.check(originals, values, has_generated).await?;
        let wanted = self.bytes_to_gather();
        if wanted > 0 {
            return self.gather([originals, values], wanted).await;
        }
        self.store_gathered().await?;
        self.clean_bytes = self.clean_bytes.saturating_add(originals.get_array_memory_size());
        let max_rows = match self.config.commit {
            _ if !self.table.checks.dialect.has_transactions => usize::MAX,
            // What was written before a bad row could not be taken back.
            _ if !self.table.transactional => 1,
            Commit::Batch => self.config.batch_rows,
            _ => usize::MAX,
        };
        let rows = values.num_rows();
        for start in (0..rows).step_by(max_rows) {
            let length = max_rows.min(rows - start);
            self.store(&originals.slice(start, length), &values.slice(start, length)).await?;
        }
        Ok(())
    }

    fn bytes_to_gather(&self) -> usize {
        let most = self.table.encoder.gathered_bytes(self.context.channels());
        match self.route {
            Route::Own(..) if !self.table.checks.dialect.has_transactions => most,
            // A refused row undoes all that was sent with it, so the size grows with success.
            Route::Shared(_) if self.may_hold_rows => most.min(self.clean_bytes),
            _ => 0,
        }
    }

    async fn gather(&mut self, rows: [RecordBatch; 2], wanted: usize) -> Result<()> {
        if !self.gathered.takes(&rows) {
            self.store_gathered().await?;
        }
        self.gathered.push(rows);
        if self.gathered.bytes < wanted {
            return Ok(());
        }
        if let (Some(parallel), Route::Shared(control)) = (&self.parallel, &self.route)
            && parallel.is_undecided().await
        {
            if let Some(indexes) = &self.deferred_indexes {
                indexes.drop_now(control, &self.context).await?;
            }
            parallel.start(&self.table, &self.context).await?;
        }
        self.store_gathered().await
    }

    async fn store_gathered(&mut self) -> Result<()> {
        self.clean_bytes = self.clean_bytes.saturating_add(self.gathered.bytes);
        match self.gathered.take()?.filter(|[_, values]| values.num_rows() > 0) {
            Some([originals, values]) => self.store(&originals, &values).await,
            None => Ok(()),
        }
    }

    /// Gives the rows whose values all fit their columns: as they came, and converted.
    fn convert(&self, batch: &RecordBatch) -> Result<(RecordBatch, RecordBatch)> {
        let (mut arrays, mut rejected, mut remedies) = (Vec::new(), Vec::new(), Vec::new());
        let columns = self.table.columns.iter().zip(batch.columns());
        for (position, (column, array)) in columns.enumerate() {
            let (field, formats) = (batch.schema_ref().field(position), self.context.formats());
            source_zone::require_one_reading(array, &column.storage, formats)
                .map_err(|error| error.at(message!("sqlwriter-column", column = column.name)))?;
            let convert = |array: &ArrayRef| {
                column.storage.convert_field(field, array, formats, self.config.empty_as_null)
            };
            let mut converted = convert(array);
            let target = (self.table.checks.dialect, self.name.as_str(), column);
            remedies.extend(narrow_decimal::explain(
                (field, array),
                target,
                &mut converted.rejected,
            ));
            if self.exact.contains(&position) {
                let changed = changed_keys(array, &converted, convert);
                converted.rejected.extend(
                    changed
                        .into_iter()
                        .map(|row| Rejected { row, reason: message!("sqlvalue-key-would-change") }),
                );
            }
            if converted.rounded > 0 {
                self.context.notice(column.storage.rounding(), converted.rounded);
            }
            let named = |rejected: Rejected| rejected.in_column(&column.name);
            rejected.extend(converted.rejected.into_iter().map(named));
            arrays.push(converted.array);
        }
        let values = batch_of(arrays)?;
        if rejected.is_empty() {
            return Ok((batch.clone(), values));
        }
        let mut fits = vec![true; batch.num_rows()];
        rejected.iter().for_each(|rejection| fits[rejection.row] = false);
        let values =
            filter_record_batch(&values, &BooleanArray::from(fits)).map_err(Error::fatal)?;
        let kept = self.context.drop_rejected(batch, rejected);
        let with_remedy = |error: Error| match remedies.is_empty() {
            true => error,
            false => error.remedy(Message::list(remedies)),
        };
        Ok((kept.map_err(with_remedy)?, values))
    }
}

/// The rows that are rounded, or whose text is not how the integer that it becomes is spelt.
fn changed_keys(given: &ArrayRef, cast: &Cast, convert: impl Fn(&ArrayRef) -> Cast) -> Vec<usize> {
    let texts = given.as_string_opt::<i32>().filter(|_| cast.array.data_type().is_integer());
    let is_plain = |text: &str| text.parse::<i128>().is_ok_and(|it| it.to_string() == text);
    let is_changed = |&row: &usize| {
        (cast.rounded > 0 && convert(&given.slice(row, 1)).rounded > 0)
            || texts.is_some_and(|texts| cast.array.is_valid(row) && !is_plain(texts.value(row)))
    };
    (0..given.len()).filter(is_changed).collect()
}
