//! The changes of one log since the target's last commit.

use std::collections::BTreeMap;

use dagferry_sql::{Database, RawRow, RowDecoder, Session};
use dagferry_sync_core::Result;

use super::buffer::ChangeBuffer;
use super::sieve::Sieve;
use super::table::Table;
use super::{Halt, Shared};
use crate::channel::{Channel, ReadKind};

pub(super) struct Page {
    /// By the table's number. `None` for a table that has changed, and has no rows waiting.
    buffers: BTreeMap<usize, Option<Buffer>>,
    pub(super) rows: usize,
    last_changed: Option<usize>,
    source: Database,
    /// Evaluates `where`, while the log's own session is busy.
    session: Option<Session>,
}

enum Buffer {
    Plain(ChangeBuffer),
    Sifted(Sieve),
}

impl Page {
    pub(super) fn new(source: Database) -> Self {
        Self { buffers: BTreeMap::new(), rows: 0, last_changed: None, source, session: None }
    }

    /// Forgets the changes, and gives the numbers of their tables.
    pub(super) fn clear(&mut self) -> Vec<usize> {
        (self.rows, self.last_changed) = (0, None);
        std::mem::take(&mut self.buffers).into_keys().collect()
    }

    /// A session that stays idle for long may be closed by its server.
    pub(super) async fn close_session(&mut self) {
        if let Some(session) = self.session.take() {
            session.close().await;
        }
    }

    pub(super) async fn add(
        &mut self,
        (index, time): (usize, i64),
        rows: [Option<RawRow<'_>>; 2],
        decoder: &mut dyn RowDecoder,
        tables: &[Table],
        Shared { run, channel, .. }: &mut Shared<'_>,
    ) -> Result<(), Halt> {
        let table = &tables[index];
        self.turn_to(index, tables, channel).await?;
        if table.shard.filter.is_some() && self.session.is_none() {
            let tables = &run.incremental.shards.tables;
            self.session = Some(tables.connect(&self.source, run.job).await?);
        }
        self.rows += 1;
        let added = async {
            let buffer = match self.buffers.entry(index).or_default() {
                Some(buffer) => buffer,
                none => none.insert(Buffer::open(table, decoder, channel).await?),
            };
            match buffer {
                Buffer::Plain(buffer) => buffer.add(rows, decoder, table, channel).await,
                Buffer::Sifted(sieve) => match sieve.add(rows, time, decoder, channel)? {
                    true => sieve.flush(table, channel, self.session.as_mut()).await,
                    false => Ok(()),
                },
            }
        };
        added.await.map_err(|error| Halt::Table(index, error))
    }

    pub(super) async fn truncate(
        &mut self,
        (index, time): (usize, i64),
        tables: &[Table],
        channel: &mut Channel,
    ) -> Result<(), Halt> {
        self.turn_to(index, tables, channel).await?;
        self.end_buffer(index, tables, channel).await?;
        self.buffers.insert(index, None);
        let Table { shard, checkpoint, .. } = &tables[index];
        let truncated = async {
            channel.switch_to(shard, checkpoint, ReadKind::LOGGED).await?;
            channel.truncate(shard, time).await
        };
        truncated.await.map_err(|error| Halt::Table(index, error))
    }

    /// Only the table that changed last can have a batch on its way, so a failure is that table's.
    pub(super) async fn finish_writing(&self, channel: &mut Channel) -> Result<(), Halt> {
        let Some(index) = self.last_changed else { return Ok(()) };
        channel.finish_writing().await.map_err(|error| Halt::Table(index, error))
    }

    /// Shards of one target keep their order, since a row may move from one to another.
    async fn turn_to(
        &mut self,
        index: usize,
        tables: &[Table],
        channel: &mut Channel,
    ) -> Result<(), Halt> {
        if self.last_changed == Some(index) {
            return Ok(());
        }
        self.finish_writing(channel).await?;
        self.last_changed = Some(index);
        if !tables[index].is_alone {
            let target = &tables[index].checkpoint.target;
            let is_sibling =
                |other: usize| other != index && tables[other].checkpoint.target == *target;
            self.flush(is_sibling, tables, channel).await?;
        }
        Ok(())
    }

    /// Writes the table's rows. Its next ones get a new buffer.
    pub(super) async fn end_buffer(
        &mut self,
        index: usize,
        tables: &[Table],
        channel: &mut Channel,
    ) -> Result<(), Halt> {
        self.flush(|other| other == index, tables, channel).await?;
        self.buffers.entry(index).and_modify(|buffer| *buffer = None);
        Ok(())
    }

    pub(super) async fn flush(
        &mut self,
        is_wanted: impl Fn(usize) -> bool,
        tables: &[Table],
        channel: &mut Channel,
    ) -> Result<(), Halt> {
        self.finish_writing(channel).await?;
        for (&index, buffer) in self.buffers.iter_mut().filter(|(index, _)| is_wanted(**index)) {
            let flushed = match buffer {
                Some(Buffer::Plain(buffer)) => buffer.flush(&tables[index], channel).await,
                Some(Buffer::Sifted(it)) => {
                    it.flush(&tables[index], channel, self.session.as_mut()).await
                }
                None => Ok(()),
            };
            let written = flushed.and(channel.finish_writing().await);
            written.map_err(|error| Halt::Table(index, error))?;
        }
        Ok(())
    }
}

impl Buffer {
    async fn open(table: &Table, decoder: &dyn RowDecoder, channel: &mut Channel) -> Result<Self> {
        let is_plain = table.shard.filter.is_none()
            && channel.context().transformers().is_empty()
            && channel.sequence.is_none();
        Ok(match is_plain {
            true => Self::Plain(ChangeBuffer::open(table, decoder, channel).await?),
            false => Self::Sifted(Sieve::open(table, decoder, channel).await?),
        })
    }
}
