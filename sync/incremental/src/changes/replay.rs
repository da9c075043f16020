//! Applying one server's log to the tables that are followed there.

use std::time::{Duration, Instant};

use dagferry_base::message;
use dagferry_sql::{Change, ChangeLog, LogPosition};
use dagferry_sync_core::{Error, Position, Result};

use super::page::Page;
use super::table::{self, Table};
use super::{Halt, REPORT_EVERY, Shared};
use crate::checkpoint::Recopy;
use crate::stamp;
use crate::stop::Stop;

const VISIBILITY_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Replay {
    /// Of its entry in `connection`.
    number: usize,
    log: Box<dyn ChangeLog>,
    tables: Vec<Table>,
    /// No table was left out, which might still need the log.
    has_all_tables: bool,
    /// The end of the last whole transaction. `None` until there is something to read.
    reached: Option<LogPosition>,
    /// A part of a source transaction has been applied, so the target must not commit.
    is_in_transaction: bool,
    /// The source's time up to which the log has been read, in microseconds since 1970.
    time: Option<i64>,
    /// Nothing was left to read when that was last asked.
    is_at_end: bool,
    reported: Option<Instant>,
    page: Page,
}

impl Replay {
    pub(super) fn new(
        number: usize,
        mut log: Box<dyn ChangeLog>,
        tables: Vec<Table>,
        has_all_tables: bool,
    ) -> Self {
        Self {
            number,
            page: Page::new(log.session().database().clone()),
            log,
            tables,
            has_all_tables,
            reached: None,
            is_in_transaction: false,
            time: None,
            is_at_end: false,
            reported: None,
        }
    }

    pub(super) fn is_live(&self) -> bool {
        self.tables.iter().any(|table| table.error.is_none())
    }

    pub(super) fn errors(&self) -> impl Iterator<Item = &Error> {
        self.tables.iter().filter_map(|table| table.error.as_ref())
    }

    /// The log is next read from the tables' saved positions.
    pub(super) fn unsubscribe(&mut self) {
        (self.reached, self.is_in_transaction) = (None, false);
        self.page.clear();
    }

    /// Does what is left of the tables' copies. A follower keeps the others up to date meanwhile.
    pub(super) async fn copy_tables(&mut self, shared: &mut Shared<'_>) -> Result<(), Halt> {
        if !self.tables.iter().any(Table::is_copying) {
            return Ok(());
        }
        self.tables.iter_mut().for_each(|table| table.is_paused = table.is_copying());
        while let Some(index) = self.tables.iter().position(Table::is_copying) {
            shared.channel.recover().await?;
            let copied =
                self.tables[index].copy_page(shared.run, &mut shared.channel, &mut *self.log);
            if let Err(error) = copied.await {
                self.stop(index, error, shared).await?;
            }
            self.unsubscribe();
            if shared.run.follows && self.reported.is_none_or(|at| at.elapsed() >= REPORT_EVERY) {
                self.catch_up(true, shared).await?;
            }
        }
        self.tables.iter_mut().for_each(|table| table.is_paused = false);
        self.unsubscribe();
        Ok(())
    }

    /// Copies the tables whose old rows a schema change has left without their values.
    pub(super) async fn copy_again(&mut self, shared: &mut Shared<'_>) -> Result<(), Halt> {
        let is_due = |it: &Table| {
            it.error.is_none()
                && it.checkpoint.recopy.is_some_and(|recopy| recopy != Recopy::FromScratch)
        };
        let due = self.tables.iter().filter(|it| is_due(it));
        let Some(latest) = due.filter_map(|it| it.position.clone()).max() else { return Ok(()) };
        // A page must not be older than the changes that have been applied.
        while self.log.snapshot_position().await? < latest {
            tokio::time::sleep(VISIBILITY_PAUSE).await;
        }
        for table in self.tables.iter_mut().filter(|it| is_due(it)) {
            shared.run.job.info(message!("evolve-copying-again", table = table.shard.table));
            table.begin_copy();
        }
        self.copy_tables(shared).await?;
        self.catch_up(true, shared).await
    }

    /// Goes to where the log now ends. Unless `saves_all`, tables without changes keep their positions.
    pub(super) async fn catch_up(
        &mut self,
        saves_all: bool,
        shared: &mut Shared<'_>,
    ) -> Result<(), Halt> {
        let (now, end) = (stamp::now(), self.log.end().await?);
        loop {
            match self.replay_to(&end, (saves_all, now), shared).await {
                Err(Halt::Table(index, error)) => self.stop(index, error, shared).await?,
                outcome => break outcome?,
            }
        }
        if saves_all {
            self.page.close_session().await;
        }
        Ok(self.report(shared).await?)
    }

    /// The others go on from their last commit, since the page may hold a part of this table's changes.
    async fn stop(&mut self, index: usize, error: Error, shared: &mut Shared<'_>) -> Result<()> {
        self.tables[index].stop_on(Err(error))?;
        if let Some(error) = self.tables[index].error.as_ref().filter(|_| shared.run.follows) {
            shared.run.job.warn(message!("incremental-table-stopped", error));
        }
        self.unsubscribe();
        self.reported = None;
        shared.channel.spoil().await;
        Ok(())
    }

    async fn replay_to(
        &mut self,
        end: &LogPosition,
        (saves_all, now): (bool, i64),
        shared: &mut Shared<'_>,
    ) -> Result<(), Halt> {
        let Some(oldest) = self.tables.iter().filter_map(Table::live_position).min().cloned()
        else {
            return Ok(());
        };
        shared.channel.recover().await?;
        if self.reached.is_none() && oldest < *end {
            let positions = self.tables.iter().map(|table| table.live_position().cloned());
            self.log.subscribe(positions.collect()).await?;
            self.reached = Some(oldest);
        }
        while self.reached.as_ref().is_some_and(|reached| reached < end) {
            self.apply_next(shared).await?;
        }
        (self.time, self.is_at_end) = (Some(now), true);
        self.commit(saves_all, shared).await
    }

    async fn apply_next(&mut self, shared: &mut Shared<'_>) -> Result<(), Halt> {
        let (time, channel) = (self.time.unwrap_or_default(), &mut shared.channel);
        let (table, rows, decoder) = match self.log.next().await? {
            Change::Upsert { table, old, new, decoder } => (table, [old, Some(new)], decoder),
            Change::Delete { table, old, decoder } => (table, [Some(old), None], decoder),
            Change::Begin { time } => return self.begin(time, shared).await,
            Change::Commit(position) => {
                (self.reached, self.is_in_transaction) = (Some(position.clone()), false);
                if self.page.rows >= shared.run.options.page_rows {
                    self.commit(false, shared).await?;
                    self.report(shared).await?;
                }
                return Ok(());
            }
            Change::Truncate { table } => {
                return self.page.truncate((table, time), &self.tables, channel).await;
            }
            Change::NewLayout { table } => {
                return self.page.end_buffer(table, &self.tables, channel).await;
            }
            Change::SchemaChange { table } => {
                self.commit_if_whole(shared).await?;
                let Table { checkpoint, position, .. } = &self.tables[table];
                return Err(Halt::Altered(checkpoint.name(), position.clone()));
            }
            Change::Gap { table, cause, end } => {
                self.commit_if_whole(shared).await?;
                let (name, position) =
                    (&self.tables[table].shard.table, self.log.format_position(&end));
                let remedy = message!("changes-copy-again-or-skip", position, table = name);
                let error = Error::fatal(cause).at(message!("changes-at", position));
                return Err(Halt::Table(table, error.remedy(remedy)));
            }
        };
        self.page.add((table, time), rows, decoder, &self.tables, shared).await
    }

    /// A page goes into the partitions of one date.
    async fn begin(&mut self, time: i64, shared: &mut Shared<'_>) -> Result<(), Halt> {
        if shared.channel.sequence.is_some() {
            let date = shared.channel.date_of(time);
            self.page.finish_writing(&mut shared.channel).await?;
            if !shared.channel.target().await?.takes_date(date) {
                self.commit(false, shared).await?;
                shared.channel.target().await?.set_date(date);
            }
        }
        (self.time, self.is_in_transaction, self.is_at_end) = (Some(time), true, false);
        Ok(())
    }

    async fn commit_if_whole(&mut self, shared: &mut Shared<'_>) -> Result<(), Halt> {
        if self.is_in_transaction { Ok(()) } else { self.commit(true, shared).await }
    }

    async fn commit(&mut self, saves_all: bool, shared: &mut Shared<'_>) -> Result<(), Halt> {
        self.page.flush(|_| true, &self.tables, &mut shared.channel).await?;
        let (changed, mut saved, mut checkpoints) = (self.page.clear(), Vec::new(), Vec::new());
        for (index, table) in self.tables.iter_mut().enumerate() {
            let Some(position) = table.live_position() else { continue };
            let is_wanted = saves_all || changed.binary_search(&index).is_ok();
            match self.reached.as_ref().filter(|reached| is_wanted && position < *reached) {
                Some(reached) => table.move_to(reached, false, &*self.log)?,
                None if table.checkpoint.is_upgraded => {}
                None => continue,
            }
            table.checkpoint.applied_at = self.time.or(table.checkpoint.applied_at);
            checkpoints.push(table.checkpoint.clone());
            saved.push(table);
        }
        if checkpoints.is_empty() {
            return Ok(());
        }
        shared.channel.commit(&mut checkpoints).await?;
        saved.into_iter().zip(checkpoints).for_each(|(table, saved)| table.checkpoint = saved);
        // The position of a table that has stopped may be one that was never saved.
        let is_whole = self.has_all_tables && self.tables.iter().all(|it| it.error.is_none());
        let oldest = self.tables.iter().filter_map(|table| table.position.as_ref()).min();
        match oldest.filter(|_| is_whole && self.tables.iter().all(|it| !it.is_copying())) {
            Some(oldest) => Ok(self.log.acknowledge(oldest).await?),
            None => Ok(()),
        }
    }

    async fn positions(&mut self) -> Result<Vec<Position>> {
        let mut positions = table::report(&self.tables, &mut *self.log).await?;
        for (position, table) in positions.iter_mut().zip(&self.tables) {
            let is_live = table.live_position().is_some();
            let time = self.time.filter(|_| is_live).or(table.checkpoint.applied_at);
            let age = time.map(|time| (stamp::now() - time).max(0) as f64 / 1e6);
            position.lag_seconds = if is_live && self.is_at_end { Some(0.0) } else { age };
        }
        Ok(positions)
    }

    async fn report(&mut self, shared: &mut Shared<'_>) -> Result<()> {
        if shared.run.follows && self.reported.is_none_or(|at| at.elapsed() >= REPORT_EVERY) {
            shared.reported[self.number] = self.positions().await?;
            shared.run.job.report_positions(shared.reported.concat());
            self.reported = Some(Instant::now());
        }
        Ok(())
    }

    /// Adds each table to one of the lists.
    pub(super) async fn conclude(
        &mut self,
        reached: &mut Vec<Position>,
        stops: &mut Vec<Stop>,
    ) -> Result<()> {
        for (position, table) in self.positions().await?.into_iter().zip(&self.tables) {
            match &table.error {
                Some(error) => stops.push(Stop::new(position, error.clone())?),
                None => reached.push(position),
            }
        }
        Ok(())
    }

    pub(super) async fn close(mut self) {
        self.page.close_session().await;
        self.log.close().await;
    }
}
