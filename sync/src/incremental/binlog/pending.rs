//! One table's changes, gathered into batches.
//!
//! The removals of a batch are applied before its writes. That changes nothing unless a key is
//! written and then removed, so a batch ends there.

use std::collections::HashSet;

use mysql_async::Value;

use super::feed::Feed;
use super::image::{Image, Wire};
use super::layout::{Meaning, Output};
use super::stream::damaged;
use super::zone::Zone;
use crate::connectors::mysql::Decoder;
use crate::database::{Batcher, Cell, Session, Sink};
use crate::incremental::channel::Channel;
use crate::{Notice, Result};

pub(super) struct Pending {
    /// The table's columns that make up the target's key.
    key: Vec<usize>,
    decoders: Vec<Decoder>,
    removals: Batcher,
    writes: Batcher,
    written: HashSet<Vec<Option<Vec<u8>>>>,
}

/// What reading an image takes.
pub(super) struct Reading<'a> {
    pub(super) feed: &'a Feed,
    pub(super) wires: &'a [Wire],
    pub(super) zone: &'a mut Zone,
    pub(super) session: &'a mut Session,
}

impl Pending {
    pub(super) async fn open(feed: &Feed, channel: &mut Channel) -> Result<Self> {
        channel.turn_to(&feed.shard, &feed.checkpoint).await?;
        let (schema, outputs) = (&feed.shard.schema, &feed.layout.outputs);
        let column = |&position: &usize| match outputs.get(position)? {
            Output::Column { index, .. } => Some(*index),
            Output::ShardName(_) => None,
        };
        let key = channel.key().iter().flat_map(|key| &key.positions).filter_map(column).collect();
        let [mut removals, mut writes] = [(); 2].map(|()| Batcher::new(schema.clone()));
        let mut decoders = Vec::new();
        for (position, (field, output)) in schema.fields().iter().zip(outputs).enumerate() {
            let (meaning, digits) = match output {
                Output::Column { meaning, fraction_digits, .. } => (meaning, *fraction_digits),
                Output::ShardName(_) => (&Meaning::Plain, 0),
            };
            if let Meaning::Text(encoding) = *meaning {
                removals.decode(position, encoding);
                writes.decode(position, encoding);
            }
            let bits = if let Meaning::Bits(width) = *meaning { Some(width) } else { None };
            decoders.push(Decoder::of(field.data_type().clone(), bits, digits));
        }
        Ok(Self { key, decoders, removals, writes, written: HashSet::new() })
    }

    /// An insert has no image before it, and a delete none after.
    pub(super) async fn add(
        &mut self,
        [before, after]: [Option<Image<'_>>; 2],
        reading: &mut Reading<'_>,
        channel: &mut Channel,
    ) -> Result<()> {
        let key_of = |image: &Image<'_>| -> Vec<_> {
            self.key.iter().map(|&index| image[index].map(<[u8]>::to_vec)).collect()
        };
        let (old_key, new_key) = (before.as_ref().map(key_of), after.as_ref().map(key_of));
        if let Some((image, key)) = before.zip(old_key)
            && new_key.as_ref() != Some(&key)
        {
            if self.written.contains(&key) {
                self.flush(reading.feed, channel).await?;
            }
            reading.push(&image, &mut self.decoders, &mut self.removals).await?;
        }
        if let Some((image, key)) = after.zip(new_key) {
            reading.push(&image, &mut self.decoders, &mut self.writes).await?;
            self.written.insert(key);
        }
        if self.removals.is_full(channel) || self.writes.is_full(channel) {
            self.flush(reading.feed, channel).await?;
        }
        Ok(())
    }

    pub(super) async fn flush(&mut self, feed: &Feed, channel: &mut Channel) -> Result<()> {
        let (removals, writes) = (self.removals.finish()?, self.writes.finish()?);
        if removals.is_empty() && writes.is_empty() {
            return Ok(());
        }
        self.written.clear();
        let zero_dates = self.decoders.iter_mut().map(|it| std::mem::take(&mut it.zero_dates));
        channel.notice(Notice::ZeroDate, zero_dates.sum());
        channel.turn_to(&feed.shard, &feed.checkpoint).await?;
        for batch in removals {
            channel.remove(batch).await?;
        }
        for batch in writes {
            channel.write(batch).await?;
        }
        Ok(())
    }
}

impl Reading<'_> {
    async fn push(
        &mut self,
        image: &Image<'_>,
        decoders: &mut [Decoder],
        batcher: &mut Batcher,
    ) -> Result<()> {
        for (output, decoder) in self.feed.layout.outputs.iter().zip(decoders) {
            match output {
                Output::ShardName(name) => batcher.push(Cell::Text(name.as_bytes())),
                Output::Column { index, meaning, .. } => {
                    let value = self.value(*index, image[*index], meaning).await?;
                    decoder.push(&value, batcher)?;
                }
            }
        }
        batcher.end_row();
        Ok(())
    }

    async fn value(
        &mut self,
        index: usize,
        bytes: Option<&[u8]>,
        meaning: &Meaning,
    ) -> Result<Value> {
        let (wire, Some(bytes)) = (self.wires[index], bytes) else { return Ok(Value::NULL) };
        let offset = match wire.instant(bytes) {
            Some(instant) => self.zone.offset(instant, self.session).await?,
            None => 0,
        };
        wire.value(bytes, meaning, offset).ok_or_else(|| {
            damaged(format_args!("a value does not fit {}", self.feed.layout.declared[index]))
        })
    }
}
