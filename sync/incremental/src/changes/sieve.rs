//! One table's changes, where `where` or a transformer may leave a row out, or each change is kept.
//!
//! What a change means to the target depends on which of its two rows get through: an update that
//! only the old row survives is a delete.

use std::collections::HashSet;
use std::ops::Range;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_select::filter::filter_record_batch;
use dagferry_sql::{Batcher, RawRow, RowDecoder, Session};
use dagferry_sync_core::Result;

use super::condition;
use super::table::Table;
use crate::channel::{Channel, ReadKind};
use crate::stamp::{Operation, Stamp};

pub(super) struct Sieve {
    /// Where the key's columns are in a raw row.
    key: Vec<usize>,
    is_key_transformed: bool,
    has_old_rows: bool,
    /// The old and the new rows, in the order of the log.
    batcher: Batcher,
    /// One for each of those rows.
    images: Vec<Image>,
}

struct Image {
    is_new: bool,
    /// It is one of the two rows of an update that keeps the key, and they are next to each other.
    is_paired: bool,
    /// A table target has its key, and a list of changes its stamp.
    key: Vec<u8>,
    stamp: Option<Stamp>,
    meets_filter: bool,
    /// It also gets through the transformers.
    is_kept: bool,
}

impl Sieve {
    pub(super) async fn open(
        table: &Table,
        decoder: &dyn RowDecoder,
        channel: &mut Channel,
    ) -> Result<Self> {
        channel.switch_to(&table.shard, &table.checkpoint, ReadKind::LOGGED).await?;
        let (key, transformers) = (table.key_positions(channel), channel.context().transformers());
        let is_key_transformed = key.iter().any(|&at| transformers.may_change(at));
        Ok(Self {
            is_key_transformed,
            key: key.into_iter().filter_map(|at| decoder.raw_index(at)).collect(),
            has_old_rows: table.has_old_rows || is_key_transformed,
            batcher: decoder.batcher(),
            images: Vec::new(),
        })
    }

    /// An insert has no old row, and a delete no new one. Gives whether it is time to flush.
    pub(super) fn add(
        &mut self,
        [old, new]: [Option<RawRow<'_>>; 2],
        time: i64,
        decoder: &mut dyn RowDecoder,
        channel: &Channel,
    ) -> Result<bool> {
        let rows = old.as_ref().zip(new.as_ref());
        let keeps_key =
            rows.is_some_and(|(old, new)| self.key.iter().all(|&at| old[at] == new[at]));
        let old = old.filter(|_| self.has_old_rows || !keeps_key);
        let is_paired = keeps_key && old.is_some();
        for (row, is_new) in [(old, false), (new, true)] {
            let Some(row) = row else { continue };
            decoder.push(&row, &mut self.batcher, channel)?;
            let stamp = channel.sequence.as_ref().map(|it| it.stamp(Operation::Read, time));
            let mut key = Vec::new();
            for part in self.key.iter().filter(|_| stamp.is_none()).filter_map(|&at| row[at]) {
                key.extend(part.len().to_le_bytes().iter().chain(part));
            }
            self.images.push(Image {
                is_new,
                is_paired,
                key,
                stamp,
                meets_filter: true,
                is_kept: true,
            });
        }
        Ok(self.batcher.is_full(channel))
    }

    pub(super) async fn flush(
        &mut self,
        table: &Table,
        channel: &mut Channel,
        mut source: Option<&mut Session>,
    ) -> Result<()> {
        let (shard, mut images) = (&table.shard, std::mem::take(&mut self.images));
        let (mut parts, mut start) = (Vec::new(), 0);
        for batch in self.batcher.finish()? {
            let range = start..start + batch.num_rows();
            start = range.end;
            if let Some((filter, source)) = shard.filter.as_ref().zip(source.as_deref_mut()) {
                let alias = source.database().dialect().identifier(&shard.bare_name);
                let rows = batch.project(&table.filter_columns)?;
                let answers =
                    condition::evaluate(&rows, [&shard.from, &alias], filter, source).await?;
                for (image, answer) in images[range.clone()].iter_mut().zip(answers) {
                    (image.meets_filter, image.is_kept) = (answer, answer);
                }
            }
            let batch = batch.project(&Vec::from_iter(0..shard.schema.fields().len()))?;
            if !channel.context().transformers().is_empty() {
                find_dropped(&batch, &mut images[range.clone()], channel)?;
            }
            parts.push((batch, range));
        }
        if parts.is_empty() {
            return Ok(());
        }
        channel.switch_to(shard, &table.checkpoint, ReadKind::LOGGED).await?;
        let operations: Vec<_> = (0..images.len()).map(|at| self.operation(&images, at)).collect();
        let is_rejected =
            |at: usize| images[at].is_new && images[at].meets_filter && !images[at].is_kept;
        for (rows, _) in select(&parts, is_rejected)? {
            channel.reject(rows).await?;
        }
        if channel.sequence.is_none() {
            return self.apply(&parts, &images, operations, channel).await;
        }
        for (rows, places) in select(&parts, |at| operations[at].is_some())? {
            let stamp = |at: usize| Some(Stamp { operation: operations[at]?, ..images[at].stamp? });
            channel.append(rows, &places.into_iter().filter_map(stamp).collect::<Vec<_>>()).await?;
        }
        Ok(())
    }

    /// What one of the rows means to the target.
    fn operation(&self, images: &[Image], at: usize) -> Option<Operation> {
        let Image { is_new, is_paired, is_kept, .. } = images[at];
        let is_other_kept = is_paired && images[if is_new { at - 1 } else { at + 1 }].is_kept;
        match (is_new, is_kept) {
            (true, true) if is_other_kept => Some(Operation::Update),
            (true, true) => Some(Operation::Insert),
            // Without the whole old row, nobody knows whether the target has the key.
            _ if !self.has_old_rows => Some(Operation::Delete),
            (false, true) if !is_other_kept => Some(Operation::Delete),
            _ => None,
        }
    }

    /// The deletes go first, so a row that is deleted later is not written at all.
    async fn apply(
        &self,
        parts: &[(RecordBatch, Range<usize>)],
        images: &[Image],
        mut operations: Vec<Option<Operation>>,
        channel: &mut Channel,
    ) -> Result<()> {
        let mut deleted = HashSet::new();
        for (image, operation) in images.iter().zip(&mut operations).rev() {
            if *operation == Some(Operation::Delete) {
                deleted.insert(&image.key);
            } else if deleted.contains(&image.key) {
                *operation = None;
            }
        }
        for (rows, _) in select(parts, |at| operations[at] == Some(Operation::Delete))? {
            let rows = if self.is_key_transformed { channel.try_out(rows)? } else { rows };
            channel.remove(rows).await?;
        }
        for (rows, _) in
            select(parts, |at| operations[at].is_some_and(|it| it != Operation::Delete))?
        {
            channel.write(rows).await?;
        }
        Ok(())
    }
}

/// Transformers do not say which rows they drop, so the batch is halved until that is known.
fn find_dropped(rows: &RecordBatch, images: &mut [Image], channel: &Channel) -> Result<()> {
    let count = images.len();
    match channel.try_out(rows.clone())?.num_rows() {
        0 => images.iter_mut().for_each(|image| image.is_kept = false),
        kept if kept >= count => {}
        _ => {
            let (left, right) = images.split_at_mut(count / 2);
            find_dropped(&rows.slice(0, left.len()), left, channel)?;
            find_dropped(&rows.slice(left.len(), right.len()), right, channel)?;
        }
    }
    Ok(())
}

/// Of each batch that has any, the wanted rows and their places among all.
fn select(
    parts: &[(RecordBatch, Range<usize>)],
    is_wanted: impl Fn(usize) -> bool,
) -> Result<Vec<(RecordBatch, Vec<usize>)>> {
    let mut selected = Vec::new();
    for (batch, range) in parts {
        let places: Vec<_> = range.clone().filter(|&at| is_wanted(at)).collect();
        if !places.is_empty() {
            let mask: BooleanArray = range.clone().map(|at| Some(is_wanted(at))).collect();
            selected.push((filter_record_batch(batch, &mask)?, places));
        }
    }
    Ok(selected)
}
