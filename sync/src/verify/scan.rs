//! One pass over the rows of a query.

use std::collections::HashSet;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_select::filter::filter_record_batch;
use async_trait::async_trait;

use super::fingerprint::Fingerprinter;
use super::ranges::{Ranges, checksum};
use crate::database::{Link, ReadOptions, Session, Sink};
use crate::pipeline::Lane;
use crate::shards::Remover;
use crate::{Notice, Result, Side, WriteTask};

pub(super) type Keys = HashSet<Box<[u8]>>;

pub(super) enum Aim<'a> {
    Sum(&'a mut Ranges),
    Write(&'a Keys, &'a mut (dyn WriteTask + 'static)),
    Remove(&'a Keys, &'a Remover, &'a Link),
}

pub(super) struct Scan<'a> {
    prints: &'a Fingerprinter,
    lane: &'a mut Lane,
    /// Whose rows they are. The reader's go through the transformers.
    side: Side,
    aim: Aim<'a>,
    /// The rows written or removed.
    pub(super) mended: u64,
}

impl<'a> Scan<'a> {
    pub(super) fn new(
        prints: &'a Fingerprinter,
        lane: &'a mut Lane,
        side: Side,
        aim: Aim<'a>,
    ) -> Self {
        Self { prints, lane, side, aim, mended: 0 }
    }

    pub(super) async fn read(
        &mut self,
        sql: &str,
        options: &ReadOptions,
        session: &mut Session,
    ) -> Result<()> {
        self.lane.context().debug(format_args!("Reading {sql}"));
        session.read(sql, options, self).await
    }

    async fn take(&mut self, batch: RecordBatch) -> Result<()> {
        let batch = match self.side {
            Side::Reader => self.lane.pass(batch).await?,
            _ => Some(batch),
        };
        let Some(batch) = batch else { return Ok(()) };
        match &mut self.aim {
            Aim::Sum(ranges) => {
                self.prints.take(&batch, |print| ranges.add(&print.key, checksum(&print.row)))?;
            }
            Aim::Write(keys, task) => {
                if let Some(rows) = pick(self.prints, &batch, keys)? {
                    self.mended += rows.num_rows() as u64;
                    task.write(rows).await?;
                }
            }
            Aim::Remove(keys, remover, link) => {
                if let Some(rows) = pick(self.prints, &batch, keys)? {
                    self.mended += remover.remove(&rows, link, self.lane.context()).await?;
                }
            }
        }
        Ok(())
    }
}

fn pick(prints: &Fingerprinter, batch: &RecordBatch, keys: &Keys) -> Result<Option<RecordBatch>> {
    let mut is_wanted = Vec::new();
    prints.take(batch, |print| {
        is_wanted.push(keys.contains(&print.key[..]));
        Ok(())
    })?;
    let rows = filter_record_batch(batch, &BooleanArray::from(is_wanted))?;
    Ok((rows.num_rows() > 0).then_some(rows))
}

#[async_trait]
impl Sink for Scan<'_> {
    fn is_full(&self, rows: usize, bytes: usize) -> bool {
        self.lane.is_full(rows, bytes)
    }

    async fn send(&mut self, batch: RecordBatch) -> Result<()> {
        self.take(batch).await
    }

    /// What reading does to a value, it has done when the job ran.
    fn notice(&self, _what: Notice, _count: u64) {}
}
