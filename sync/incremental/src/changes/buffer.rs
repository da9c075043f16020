//! One table's changes, gathered into batches.
//!
//! The deletes of a batch are applied before its upserts. That changes nothing unless a key is
//! written and then deleted, so a batch ends there.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash, Hasher};

use dagferry_sql::{Batcher, RawRow, RowDecoder};
use dagferry_sync_core::Result;

use super::table::Table;
use crate::channel::{Channel, ReadKind};

pub(super) struct ChangeBuffer {
    /// Where the columns of the target's key are in a raw row.
    key: Vec<usize>,
    deletes: Batcher,
    upserts: Batcher,
    /// Their hashes.
    upserted_keys: HashSet<u64>,
}

impl ChangeBuffer {
    pub(super) async fn open(
        table: &Table,
        decoder: &dyn RowDecoder,
        channel: &mut Channel,
    ) -> Result<Self> {
        channel.switch_to(&table.shard, &table.checkpoint, ReadKind::LOGGED).await?;
        let origins = channel.table().map(|it| it.origins(&table.shard)).unwrap_or_default();
        let key = channel.table().into_iter().flat_map(|target| &target.key.positions);
        Ok(Self {
            key: key
                .filter_map(|&position| decoder.raw_index((*origins.get(position)?)?))
                .collect(),
            deletes: decoder.batcher(),
            upserts: decoder.batcher(),
            upserted_keys: HashSet::new(),
        })
    }

    /// An insert has no old row, and a delete no new one.
    pub(super) async fn add(
        &mut self,
        [old, new]: [Option<RawRow<'_>>; 2],
        decoder: &mut dyn RowDecoder,
        table: &Table,
        channel: &mut Channel,
    ) -> Result<()> {
        if let Some(old) = old
            && new.as_ref().is_none_or(|new| self.key.iter().any(|&at| old[at] != new[at]))
        {
            if self.upserted_keys.contains(&self.key_of(&old)) {
                self.flush(table, channel).await?;
            }
            decoder.push(&old, &mut self.deletes, channel)?;
        }
        if let Some(new) = new {
            decoder.push(&new, &mut self.upserts, channel)?;
            self.upserted_keys.insert(self.key_of(&new));
        }
        if self.deletes.is_full(channel) || self.upserts.is_full(channel) {
            self.flush(table, channel).await?;
        }
        Ok(())
    }

    /// Two keys may give the same hash, which only ends a batch early.
    fn key_of(&self, row: &RawRow<'_>) -> u64 {
        let mut hasher = self.upserted_keys.hasher().build_hasher();
        self.key.iter().for_each(|&at| row[at].hash(&mut hasher));
        hasher.finish()
    }

    pub(super) async fn flush(&mut self, table: &Table, channel: &mut Channel) -> Result<()> {
        let (deletes, upserts) = (self.deletes.finish()?, self.upserts.finish()?);
        if deletes.is_empty() && upserts.is_empty() {
            return Ok(());
        }
        self.upserted_keys.clear();
        channel.switch_to(&table.shard, &table.checkpoint, ReadKind::LOGGED).await?;
        for batch in deletes {
            channel.remove(batch).await?;
        }
        for batch in upserts {
            channel.write(batch).await?;
        }
        Ok(())
    }
}
