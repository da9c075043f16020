//! One pass over the rows of a query.

use std::collections::HashSet;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_select::filter::filter_record_batch;
use async_trait::async_trait;
use dagferry_base::message;
use dagferry_shards::Upsert;
use dagferry_sql::{ReadOptions, Session, SharedSession, Sink};
use dagferry_sync_core::pipeline::DirectChannel;
use dagferry_sync_core::{Notice, Result, Side};

use super::fingerprint::{Fingerprint, Fingerprinter};
use super::ranges::{Ranges, checksum};

pub(super) type Keys = HashSet<Box<[u8]>>;

pub(super) enum Action<'a> {
    Sum(&'a mut Ranges),
    /// Also sums up what is written. With `is_alone`, no other shard fills the table.
    Write {
        change: Change<'a>,
        written: &'a mut Ranges,
        is_alone: bool,
    },
    Remove(Change<'a>),
}

/// Is done to the rows with these keys.
pub(super) struct Change<'a> {
    pub(super) keys: &'a Keys,
    pub(super) upsert: &'a mut Upsert,
    pub(super) connection: &'a SharedSession,
}

pub(super) struct Scan<'a> {
    fingerprinter: &'a Fingerprinter,
    channel: &'a mut DirectChannel,
    /// Whose rows they are. The reader's go through the transformers.
    side: Side,
    action: Action<'a>,
    /// The rows written or removed.
    pub(super) changed: u64,
}

impl<'a> Scan<'a> {
    pub(super) fn new(
        fingerprinter: &'a Fingerprinter,
        channel: &'a mut DirectChannel,
        side: Side,
        action: Action<'a>,
    ) -> Self {
        Self { fingerprinter, channel, side, action, changed: 0 }
    }

    pub(super) async fn read(
        &mut self,
        sql: &str,
        options: &ReadOptions,
        session: &mut Session,
    ) -> Result<()> {
        self.channel.context().debug(message!("verify-reading", sql));
        session.read(sql, options, self).await
    }

    pub(super) async fn take(&mut self, batch: RecordBatch) -> Result<()> {
        let (fingerprinter, side) = (self.fingerprinter, self.side);
        let batch = match side {
            Side::Reader => self.channel.pass(batch).await?,
            _ => Some(batch),
        };
        let Some(batch) = batch else { return Ok(()) };
        match &mut self.action {
            Action::Sum(ranges) => {
                fingerprinter
                    .take(&batch, side, |print| ranges.add(&print.key, checksum(&print.row)))?;
            }
            Action::Write { change: Change { keys, upsert, connection }, written, is_alone } => {
                let (keys, is_alone) = (*keys, *is_alone);
                let note = |print: &Fingerprint| written.add(&print.key, checksum(&print.row));
                if let Some(rows) = pick(fingerprinter, &batch, side, keys, note)? {
                    self.changed += rows.num_rows() as u64;
                    // Only a row that this repair writes anew may give up a unique value.
                    let is_own = |row: &RecordBatch| {
                        Ok(is_alone && keys.contains(&fingerprinter.key_of(row)?[..]))
                    };
                    upsert.write(rows, &is_own, connection).await?;
                }
            }
            Action::Remove(Change { keys, upsert, connection }) => {
                if let Some(rows) = pick(fingerprinter, &batch, side, keys, |_| Ok(()))? {
                    self.changed += upsert.remove_arranged(&rows, connection).await?;
                }
            }
        }
        Ok(())
    }
}

/// The rows that have one of the keys, without the server's texts.
fn pick(
    fingerprinter: &Fingerprinter,
    batch: &RecordBatch,
    side: Side,
    keys: &Keys,
    mut note: impl FnMut(&Fingerprint) -> Result<()>,
) -> Result<Option<RecordBatch>> {
    let mut is_wanted = Vec::new();
    fingerprinter.take(batch, side, |print| {
        let is_picked = keys.contains(&print.key[..]);
        is_wanted.push(is_picked);
        if is_picked { note(print) } else { Ok(()) }
    })?;
    let rows =
        filter_record_batch(&fingerprinter.without_texts(batch)?, &BooleanArray::from(is_wanted))?;
    Ok((rows.num_rows() > 0).then_some(rows))
}

#[async_trait]
impl Sink for Scan<'_> {
    fn is_full(&self, rows: usize, bytes: usize) -> bool {
        self.channel.is_full(rows, bytes)
    }

    async fn send(&mut self, batch: RecordBatch) -> Result<()> {
        self.take(batch).await
    }

    /// What reading does to a value, it has done when the job ran.
    fn notice(&self, _what: Notice, _count: u64) {}
}
