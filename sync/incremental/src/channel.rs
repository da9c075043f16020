//! Carries a page: from a query or a log, through the transformers, into the target, and committed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow_array::{RecordBatch, StringArray, new_null_array};
use async_trait::async_trait;
use dagferry_base::message;
use dagferry_shards::{KeyRanges, KeyedTable, Shard};
use dagferry_sql::{Dialect, ReadOptions, Session, Sink};
use dagferry_sync_core::batch::retyped;
use dagferry_sync_core::pipeline::DirectChannel;
use dagferry_sync_core::value::calendar::Moment;
use dagferry_sync_core::{Context, Error, Notice, Result, Side};
use jiff::civil::Date;

use super::Incremental;
use super::checkpoint::Checkpoint;
use super::stamp::{self, Operation, Sequence, Stamp};
use super::start::Sharing;
use super::targets::{IdleTarget, ShardLoad, Target, WriteBehind};

pub(super) struct Channel {
    direct: DirectChannel,
    target: WriteBehind,
    options: ReadOptions,
    /// `None` where no shard can overwrite another.
    key_ranges: Option<Arc<KeyRanges>>,
    sharing: Sharing,
    /// No other shard or job is known to write the current shard's target.
    is_alone: bool,
    /// The target's.
    dialect: &'static Dialect,
    /// `None` where rows are only appended.
    route: Option<Arc<Route>>,
    /// `None` unless the job writes changes.
    pub(super) sequence: Option<Sequence>,
    /// What `*` stood for in the current shard when the run began.
    star: Option<Vec<String>>,
    /// A table has failed, and what was written since the last commit must go.
    is_spoiled: bool,
    /// The time spent waiting for the target.
    writing: Duration,
}

/// Where the rows come from, and the table that they go into.
struct Route {
    target: String,
    shard: String,
    table: Arc<KeyedTable>,
    is_alone: bool,
    sees_updates: bool,
}

/// What a mode reads of a shard.
#[derive(Clone, Copy)]
pub(super) struct ReadKind {
    /// A row that changes in the source is read again.
    pub(super) sees_updates: bool,
    pub(super) is_first_load: bool,
}

impl ReadKind {
    pub(super) const LOGGED: Self = Self { sees_updates: true, is_first_load: false };
}

impl Channel {
    /// At most `wanted`, and at least one. The first takes over `target`, with its lock.
    pub(super) async fn open(
        incremental: &Incremental,
        wanted: usize,
        mut target: Box<dyn Target>,
        (saved, sharing): (&[Checkpoint], &Sharing),
        job: &Context,
    ) -> Result<Vec<Self>> {
        let key_ranges = sharing.may_collide.then(|| {
            let key_ranges = KeyRanges::default();
            saved.iter().for_each(|it| key_ranges.restore(&it.target, it.name(), it.keys.clone()));
            Arc::new(key_ranges)
        });
        let last = saved.iter().filter_map(|it| it.last_change).max().unwrap_or(0);
        let sequence = incremental.writes_changes.then(|| Sequence::after(last));
        let mut targets = Vec::new();
        for _ in 1..wanted.min(job.channels()) {
            targets.extend(target.fork().await?);
        }
        targets.insert(0, target);
        let tables = incremental.target.targets();
        let channel = |(direct, target)| Self {
            direct,
            target: WriteBehind::new(target),
            options: *incremental.shards.tables.options(),
            key_ranges: key_ranges.clone(),
            sharing: sharing.clone(),
            is_alone: true,
            dialect: tables.map_or(&Dialect::STANDARD, |it| it.config.database().dialect()),
            route: None,
            sequence: sequence.clone(),
            star: None,
            is_spoiled: false,
            writing: Duration::ZERO,
        };
        Ok(DirectChannel::open(targets.len(), job).into_iter().zip(targets).map(channel).collect())
    }

    pub(super) fn context(&self) -> &Context {
        self.direct.context()
    }

    /// Waits for the rows that were last given to be written. Until then their failure may show in
    /// any other call.
    pub(super) async fn finish_writing(&mut self) -> Result<()> {
        let start = Instant::now();
        self.target.finish().await?;
        self.count_writing(start);
        Ok(())
    }

    pub(super) async fn target(&mut self) -> Result<IdleTarget> {
        self.finish_writing().await?;
        self.target.idle().await
    }

    /// Gives up the page. If nothing more is written, its dirty rows stay for the user to see.
    pub(super) async fn spoil(&mut self) {
        self.is_spoiled = true;
        self.target.give_up().await.roll_back().await;
    }

    /// Comes before any other use after [`Self::spoil`]. Its failure is no one table's.
    pub(super) async fn recover(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_spoiled) {
            self.direct.discard_page();
            self.target().await?.reopen().await?;
        }
        Ok(())
    }

    /// The rows that follow are this shard's.
    pub(super) async fn switch_to(
        &mut self,
        shard: &Shard,
        checkpoint: &Checkpoint,
        ReadKind { sees_updates, is_first_load }: ReadKind,
    ) -> Result<()> {
        let is_alone = !self.sharing.targets.contains(&checkpoint.target);
        self.is_alone = is_alone;
        let load = ShardLoad { is_alone, is_first_load };
        let table = self.target().await?.switch_to(shard, load, self.direct.context()).await?;
        self.star = shard.listed.iter().any(|it| it.trim() == "*").then(|| shard.column_names());
        let (target, shard) = (checkpoint.target.clone(), checkpoint.name());
        self.route =
            table.map(|table| Arc::new(Route { target, shard, table, is_alone, sees_updates }));
        Ok(())
    }

    /// The date of an instant, in the job's zone.
    pub(super) fn date_of(&self, micros: i64) -> Date {
        let instant = Moment { seconds: micros.div_euclid(1_000_000), nanos: 0 };
        let wall = self.context().formats().zone.wall_clock(instant);
        let wall = jiff::Timestamp::from_second(wall.seconds).unwrap_or_default();
        jiff::tz::Offset::UTC.to_datetime(wall).date()
    }

    pub(super) async fn copy(&mut self, sql: &str, source: &mut Session) -> Result<()> {
        self.direct.context().debug(message!("incremental-reading", sql));
        self.target().await?.set_date(self.date_of(stamp::now()));
        let (options, start, writing) = (self.options, Instant::now(), self.writing);
        source.read(sql, &options, self).await?;
        self.direct.add_time(Side::Reader, start.elapsed().saturating_sub(self.writing - writing));
        self.finish_writing().await
    }

    /// The current shard's target.
    pub(super) fn table(&self) -> Option<&KeyedTable> {
        self.route.as_ref().map(|route| &*route.table)
    }

    /// The condition that picks the current shard's rows in its target. Fails if there is none.
    pub(super) fn own_rows(&self, shard: &Shard) -> Result<String> {
        let dialect = self.dialect;
        let by_name = |table: &KeyedTable| {
            let column = shard.name_column()?;
            let at = table.origins(shard).iter().position(|&origin| origin == Some(column))?;
            let name = dialect.literal(shard.name_in_rows.as_ref()?);
            let is_as_read = !self.context().transformers().may_change(column);
            is_as_read.then(|| format!("{} = {name}", dialect.identifier(&table.names()[at])))
        };
        let condition =
            if self.is_alone { Some("1 = 1".to_owned()) } else { self.table().and_then(by_name) };
        condition.ok_or_else(|| Error::permanent(message!("changes-rows-not-told-apart")))
    }

    pub(super) async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let Some(mut batch) = self.direct.pass(batch).await? else { return Ok(()) };
        if let Some(sequence) = &self.sequence {
            let now = stamp::now();
            let stamps = (0..batch.num_rows()).map(|_| sequence.stamp(Operation::Read, now));
            batch = stamp::put_on(&batch, &stamps.collect::<Vec<_>>())?;
        }
        self.store(batch).await
    }

    /// Writes changes that the transformers are known to let through.
    pub(super) async fn append(&mut self, batch: RecordBatch, stamps: &[Stamp]) -> Result<()> {
        match self.direct.pass(batch).await?.filter(|it| it.num_rows() == stamps.len()) {
            Some(batch) => self.store(stamp::put_on(&batch, stamps)?).await,
            None => Err(Error::bad_job(message!("changes-transformer-unsteady"))),
        }
    }

    /// Counts rows that the transformers are known to filter, or to find dirty.
    pub(super) async fn reject(&mut self, batch: RecordBatch) -> Result<()> {
        match self.direct.pass(batch).await? {
            Some(_) => Err(Error::bad_job(message!("changes-transformer-unsteady"))),
            None => Ok(()),
        }
    }

    pub(super) fn try_out(&self, batch: RecordBatch) -> Result<RecordBatch> {
        self.direct.try_out(batch)
    }

    async fn store(&mut self, batch: RecordBatch) -> Result<()> {
        self.reserve_keys(&batch)?;
        let (route, key_ranges, start) =
            (self.route.clone(), self.key_ranges.clone(), Instant::now());
        let is_own = move |rows: &RecordBatch| {
            Ok(route.as_ref().is_some_and(|route| route.owns(rows, key_ranges.as_deref())))
        };
        self.target.write(batch, is_own, self.direct.context().clone()).await?;
        self.count_writing(start);
        Ok(())
    }

    /// Deletes the target's rows that have the keys of these. They do not pass the transformers.
    pub(super) async fn remove(&mut self, batch: RecordBatch) -> Result<()> {
        self.direct.count(&batch);
        self.reserve_keys(&batch)?;
        let start = Instant::now();
        self.target.idle().await?.remove(batch).await?;
        self.count_writing(start);
        Ok(())
    }

    /// Deletes all of the current shard's rows, or writes the change that says so.
    pub(super) async fn truncate(&mut self, shard: &Shard, time: i64) -> Result<()> {
        let Some(sequence) = &self.sequence else {
            return self.target().await?.clear(&self.own_rows(shard)?).await;
        };
        let fields = shard.schema.fields().iter();
        let mut row: Vec<_> = fields.map(|it| new_null_array(it.data_type(), 1)).collect();
        match shard.name_column().zip(shard.name_in_rows.as_deref()) {
            Some((column, name)) => row[column] = Arc::new(StringArray::from(vec![name])),
            None if !self.is_alone => {
                return Err(Error::permanent(message!("changes-rows-not-told-apart")));
            }
            None => {}
        }
        let stamps = [sequence.stamp(Operation::Truncate, time)];
        let row = retyped(&shard.schema, 1, row)?;
        self.direct.count(&row);
        self.store(stamp::put_on(&row, &stamps)?).await
    }

    fn count_writing(&mut self, start: Instant) {
        let time = start.elapsed();
        self.writing += time;
        self.direct.add_time(Side::Writer, time);
    }

    fn reserve_keys(&self, batch: &RecordBatch) -> Result<()> {
        if let (Some(key_ranges), Some(Route { target, shard, table, .. })) =
            (&self.key_ranges, self.route.as_deref())
        {
            key_ranges.reserve(target, shard, &table.key, &table.arrange(batch)?)?;
        }
        Ok(())
    }

    /// Commits the rows written since the last commit, and the checkpoints with them.
    pub(super) async fn commit(&mut self, checkpoints: &mut [Checkpoint]) -> Result<()> {
        for checkpoint in &mut *checkpoints {
            if let Some(key_ranges) = &self.key_ranges {
                checkpoint.keys = key_ranges.of(&checkpoint.target, &checkpoint.name());
            }
            checkpoint.last_change = self.sequence.as_ref().map(Sequence::last);
            checkpoint.is_upgraded = false;
        }
        let start = Instant::now();
        let mut target = self.target.idle().await?;
        target.flush().await?;
        self.direct.approve_page()?;
        target.commit(checkpoints).await?;
        self.count_writing(start);
        Ok(())
    }

    /// Drops what is not committed.
    pub(super) async fn close(mut self) {
        self.target.give_up().await.close().await;
        self.direct.finish();
    }
}

impl Route {
    /// Whether these rows of the target came from the shard, and will come again when they change.
    fn owns(&self, rows: &RecordBatch, key_ranges: Option<&KeyRanges>) -> bool {
        let is_claimed =
            |it: &KeyRanges| it.covers(&self.target, &self.shard, &self.table.key, rows);
        self.sees_updates && (self.is_alone || key_ranges.is_some_and(is_claimed))
    }
}

#[async_trait]
impl Sink for Channel {
    fn is_full(&self, rows: usize, bytes: usize) -> bool {
        self.direct.is_full(rows, bytes)
    }

    async fn send(&mut self, batch: RecordBatch) -> Result<()> {
        let names = batch.schema_ref().fields().iter().map(|field| field.name());
        if self.star.as_ref().is_some_and(|star| !names.eq(star)) {
            return Err(Error::fatal(message!("incremental-columns-changed-meanwhile")));
        }
        self.write(batch).await
    }

    fn notice(&self, what: Notice, count: u64) {
        self.direct.context().notice(what, count);
    }
}
