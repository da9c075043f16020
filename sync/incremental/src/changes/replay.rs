//! Applying one server's log to the tables that are followed there.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use dagferry_base::{Message, message};
use dagferry_sql::{Change, ChangeLog, LogPosition, RawRow, RowDecoder};
use dagferry_sync_core::{Context, Error, Position, Result};

use super::buffer::ChangeBuffer;
use super::table::{self, Table};
use crate::channel::Channel;

pub(super) struct Replay {
    log: Box<dyn ChangeLog>,
    tables: Vec<Table>,
    page_rows: usize,
    /// The end of the last whole transaction. `None` until there is something to read.
    reached: Option<LogPosition>,
    /// A part of a source transaction has been applied, so the target must not commit.
    is_in_transaction: bool,
    page: Page,
}

/// The changes since the target's last commit.
#[derive(Default)]
struct Page {
    /// By the table's number.
    buffers: BTreeMap<usize, ChangeBuffer>,
    rows: usize,
    last_changed: Option<usize>,
}

impl Replay {
    pub(super) fn new(
        log: Box<dyn ChangeLog>,
        tables: Vec<Table>,
        page_rows: usize,
    ) -> Result<Self> {
        tables.iter().try_for_each(|table| table.check(&*log))?;
        let page = Page::default();
        Ok(Self { log, tables, page_rows, reached: None, is_in_transaction: false, page })
    }

    pub(super) async fn copy_new_tables(
        &mut self,
        channel: &mut Channel,
        job: &Context,
    ) -> Result<()> {
        // One position for all, so that the log shows any DDL on a table that waits for its copy.
        if self.tables.iter().any(|table| table.position.is_none()) {
            let start = self.log.snapshot_position().await?;
            let position = self.log.format_position(&start);
            for table in self.tables.iter_mut().filter(|table| table.position.is_none()) {
                let (name, source) = (&table.shard.table, &table.shard.address);
                job.info(message!("changes-copying", table = name, source, position));
                table.move_to(&start, true, &*self.log)?;
            }
        }
        for table in &mut self.tables {
            let copied = table.copy(self.page_rows, channel, self.log.session()).await;
            copied.map_err(|error| table.place(error))?;
        }
        Ok(())
    }

    /// Goes to where the log now ends. Unless `saves_all`, tables without changes keep their positions.
    pub(super) async fn catch_up(&mut self, saves_all: bool, channel: &mut Channel) -> Result<()> {
        let end = self.log.end().await?;
        if self.reached.is_none() {
            let Some(from) = self.oldest_position().filter(|from| *from < end) else {
                return Ok(());
            };
            let positions = self.tables.iter().map(|table| table.position.clone());
            self.log.subscribe(positions.collect()).await?;
            self.reached = Some(from);
        }
        while self.reached.as_ref().is_some_and(|reached| *reached < end) {
            self.apply_next(channel).await?;
        }
        self.commit(saves_all, channel).await
    }

    pub(super) async fn close(mut self) -> Result<Vec<Position>> {
        let positions = table::report(&self.tables, &mut *self.log).await?;
        self.log.close().await;
        Ok(positions)
    }

    fn oldest_position(&self) -> Option<LogPosition> {
        self.tables.iter().filter_map(|table| table.position.as_ref()).min().cloned()
    }

    async fn apply_next(&mut self, channel: &mut Channel) -> Result<()> {
        let (table, rows, decoder) = match self.log.next().await? {
            Change::Upsert { table, old, new, decoder } => (table, [old, Some(new)], decoder),
            Change::Delete { table, old, decoder } => (table, [Some(old), None], decoder),
            Change::Begin { .. } => {
                self.is_in_transaction = true;
                return Ok(());
            }
            Change::Commit(position) => {
                (self.reached, self.is_in_transaction) = (Some(position.clone()), false);
                if self.page.rows >= self.page_rows {
                    self.commit(false, channel).await?;
                }
                return Ok(());
            }
            Change::SchemaChange { table }
            | Change::Truncate { table }
            | Change::NewLayout { table } => {
                let cause = message!("changes-schema-changed", statement = "DDL");
                let end = self.log.end().await?;
                return self.stop(table, cause, &end, channel).await;
            }
            Change::Gap { table, cause, end } => {
                return self.stop(table, cause, &end, channel).await;
            }
        };
        self.page.add(table, rows, decoder, &self.tables, channel).await
    }

    /// Commits the whole transactions so far, if it can, and fails.
    async fn stop(
        &mut self,
        table: usize,
        cause: Message,
        end: &LogPosition,
        channel: &mut Channel,
    ) -> Result<()> {
        if !self.is_in_transaction {
            self.commit(true, channel).await?;
        }
        let (table, position) = (&self.tables[table], self.log.format_position(end));
        let remedy = message!("changes-copy-again-or-skip", position, table = table.shard.table);
        Err(table.place(Error::fatal(cause).at(message!("changes-at", position)).remedy(remedy)))
    }

    async fn commit(&mut self, saves_all: bool, channel: &mut Channel) -> Result<()> {
        let Some(reached) = &self.reached else { return Ok(()) };
        let mut buffers = std::mem::take(&mut self.page).buffers;
        let (mut moved, mut checkpoints) = (Vec::new(), Vec::new());
        for (index, table) in self.tables.iter_mut().enumerate() {
            match buffers.remove(&index) {
                Some(mut it) => it.flush(table, channel).await.map_err(|it| table.place(it))?,
                None if saves_all => {}
                None => continue,
            }
            if table.position.as_ref().is_some_and(|position| position < reached) {
                table.move_to(reached, false, &*self.log)?;
                checkpoints.push(table.checkpoint.clone());
                moved.push(table);
            }
        }
        if checkpoints.is_empty() {
            return Ok(());
        }
        channel.commit(&mut checkpoints).await?;
        moved.into_iter().zip(checkpoints).for_each(|(table, saved)| table.checkpoint = saved);
        match self.oldest_position() {
            Some(oldest) => self.log.acknowledge(&oldest).await,
            None => Ok(()),
        }
    }
}

impl Page {
    async fn add(
        &mut self,
        index: usize,
        rows: [Option<RawRow<'_>>; 2],
        decoder: &mut dyn RowDecoder,
        tables: &[Table],
        channel: &mut Channel,
    ) -> Result<()> {
        let table = &tables[index];
        // Shards of one target keep their order, since a row may move from one to another.
        if self.last_changed.replace(index) != Some(index) {
            for (&other, buffer) in &mut self.buffers {
                if other != index && tables[other].checkpoint.target == table.checkpoint.target {
                    buffer.flush(&tables[other], channel).await?;
                }
            }
        }
        let buffer = match self.buffers.entry(index) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(ChangeBuffer::open(table, decoder, channel).await?),
        };
        self.rows += 1;
        buffer.add(rows, decoder, table, channel).await.map_err(|error| table.place(error))
    }
}
