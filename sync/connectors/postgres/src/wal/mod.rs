//! Logical replication with the built-in `pgoutput`, as a change source.

mod bulk;
mod connect;
mod decoder;
mod pgoutput;
mod reader;
mod shape;
mod slot;
mod socket;
mod stream;
mod table;
mod toast;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use dagferry_base::message;
use dagferry_sql::{
    Change, ChangeLog, ChangeSource, FollowedTable, History, LogPosition, ResumeState, RowDecoder,
    Session, Tables,
};
use dagferry_sync_core::{Context, Error, Result};
use serde::{Deserialize, Serialize};
use tokio_postgres::types::PgLsn;

use self::decoder::TableDecoder;
#[cfg(feature = "fuzzing")]
pub use self::pgoutput::decode_log;
use self::reader::ChangeReader;
use self::shape::{Backlog, Description, Shape};
use self::slot::{Slot, wait_for_writers};
use self::socket::unreadable;
use self::table::{Table, read_description};
use crate::POSTGRES;

dagferry_base::catalog!("wal");

const FACTS: &str = "SELECT current_setting('wal_level'), pg_is_in_recovery(), \
    current_setting('server_version_num'), current_setting('server_encoding'), \
    scale(0::money::numeric), oid, set_config('bytea_output', 'hex', false) \
    FROM pg_database WHERE datname = current_database()";
/// Writes to the log, and flushes it up to there. Only what is flushed is sent.
const MARK_END: &str = "SELECT pg_logical_emit_message(true, 'dagferry', '') - '0/0', \
    set_config('synchronous_commit', 'local', true)";
/// Every page size of the log is a multiple of this.
const PAGE_BYTES: u64 = 1024;
/// The first release that logs TRUNCATE.
const OLDEST_VERSION: i64 = 110_000;
const COMPARE_SHAPES_EVERY: Duration = Duration::from_secs(10);

pub(crate) struct WalSource;

#[async_trait]
impl ChangeSource for WalSource {
    fn name(&self) -> &'static str {
        "wal"
    }

    async fn open(
        &self,
        mut session: Session,
        tables: &Tables,
        subscriber: &str,
        job: &Context,
    ) -> Result<Box<dyn ChangeLog>> {
        let facts = session.query(FACTS).await?;
        let fact = |column| facts.value(column).unwrap_or_default();
        let version = facts.integer(2).unwrap_or_default();
        let obstacle = if version < OLDEST_VERSION {
            Some(message!("wal-old-server"))
        } else if fact(0) != "logical" {
            Some(message!("wal-wrong-level", level = fact(0)))
        } else if fact(1) == "t" {
            Some(message!("wal-standby"))
        } else {
            let is_raw = matches!(fact(3), "SQL_ASCII" | "LATIN1");
            (is_raw && tables.options().encoding.is_some()).then(|| message!("wal-encoding"))
        };
        if let Some(obstacle) = obstacle {
            return Err(Error::fatal(obstacle).at(session.database()));
        }
        // The names of slots are shared by all databases of a server.
        let slot =
            Slot::find(format!("dagferry_{subscriber:.16}_{}", fact(5)), &mut session).await?;
        Ok(Box::new(Wal {
            session,
            source: tables.clone(),
            job: job.clone(),
            version,
            money_scale: fact(4).parse().unwrap_or_default(),
            slot,
            is_slot_in_use: false,
            newest: 0,
            tables: Vec::new(),
            decoders: Vec::new(),
            reader: None,
            compared: Instant::now(),
            end: 0,
        }))
    }
}

struct Wal {
    session: Session,
    source: Tables,
    job: Context,
    version: i64,
    money_scale: usize,
    slot: Slot,
    /// A table's position is in this slot, so no other can be adopted.
    is_slot_in_use: bool,
    /// Of the saved positions.
    newest: u64,
    tables: Vec<Table>,
    decoders: Vec<TableDecoder>,
    reader: Option<ChangeReader>,
    /// When the tables were last compared with the catalog.
    compared: Instant,
    /// Where the log ended when that was last asked.
    end: u64,
}

/// What a checkpoint stores.
#[derive(Serialize, Deserialize)]
struct Saved {
    slot: String,
    lsn: String,
    table: Shape,
    /// Set while the position is before the look at the catalog that gave `table`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    backlog: Option<Backlog>,
}

impl Saved {
    fn read(state: &ResumeState) -> Result<(Self, u64)> {
        let damaged = |error: String| Error::fatal(message!("wal-checkpoint-damaged", error));
        let saved = Self::deserialize(state).map_err(|error| damaged(error.to_string()))?;
        let lsn = parse(&saved.lsn).ok_or_else(|| damaged(saved.lsn.clone()))?;
        Ok((saved, lsn))
    }
}

fn position(offset: u64) -> LogPosition {
    LogPosition { segment: String::new(), offset }
}

fn parse(text: &str) -> Option<u64> {
    text.trim().parse::<PgLsn>().ok().map(u64::from)
}

fn format(lsn: u64) -> String {
    PgLsn::from(lsn).to_string()
}

impl Wal {
    async fn query_position(&mut self, sql: &str) -> Result<LogPosition> {
        let lsn = self.session.query(sql).await?.integer(0);
        Ok(position(lsn.ok_or_else(unreadable)?.unsigned_abs()))
    }

    async fn flushed(&mut self) -> Result<LogPosition> {
        self.query_position("SELECT pg_current_wal_flush_lsn() - '0/0'").await
    }

    /// The shapes of the tables now. `None` for one that is gone.
    async fn shapes(&mut self) -> Result<Vec<Option<Shape>>> {
        let sql = |table: &Table| Description::sql(&table.description.name, &self.slot.name);
        let queries: Vec<_> = self.tables.iter().map(sql).collect();
        let answers = self.session.query_each(&queries).await?;
        answers.iter().map(|answer| Ok(read_description(answer)?.map(|it| it.shape))).collect()
    }

    async fn note_publication(&mut self) -> Result<()> {
        for (now, table) in self.shapes().await?.into_iter().zip(&mut self.tables) {
            let shape = &mut table.description.shape;
            shape.published = now.filter(|now| now.oid == shape.oid).and_then(|now| now.published);
        }
        Ok(())
    }

    /// A partition's rows are sent only as those of a parent that is published too.
    async fn refuse_hidden_partitions(&mut self) -> Result<()> {
        let sql = format!(
            "SELECT prrelid::regclass FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid \
             WHERE pubname = {name} EXCEPT SELECT to_regclass(format('%I.%I', schemaname, tablename)) \
             FROM pg_publication_tables WHERE pubname = {name}",
            name = POSTGRES.literal(&self.slot.name)
        );
        match self.session.query(&sql).await?.value(0) {
            Some(table) => Err(Error::bad_job(message!("wal-partition-and-parent", table))),
            None => Ok(()),
        }
    }

    /// A table that is no longer as it was described.
    async fn find_altered(&mut self) -> Result<Option<usize>> {
        if self.reader.is_none() || self.compared.elapsed() < COMPARE_SHAPES_EVERY {
            return Ok(None);
        }
        let shapes = self.shapes().await?;
        self.compared = Instant::now();
        Ok((0..shapes.len()).find(|&table| {
            self.reader.as_ref().is_some_and(|reader| reader.follows(table))
                && shapes[table].as_ref() != Some(&self.tables[table].description.shape)
        }))
    }

    async fn unsubscribe(&mut self) {
        if let Some(reader) = self.reader.take() {
            reader.stream.close().await;
        }
    }
}

#[async_trait]
impl ChangeLog for Wal {
    fn session(&mut self) -> &mut Session {
        &mut self.session
    }

    async fn add_table(&mut self, table: FollowedTable<'_>) -> Result<()> {
        let (table, decoder) =
            Table::read(&table, &self.slot.name, self.money_scale, &mut self.session).await?;
        if self.tables.iter().any(|it| it.description.shape.oid == table.description.shape.oid) {
            return Err(Error::bad_job(message!("wal-table-twice")));
        }
        self.tables.push(table);
        self.decoders.push(decoder);
        Ok(())
    }

    fn require_old_values(&self, table: usize, columns: &[usize]) -> Result<()> {
        let places = columns.iter().filter_map(|&column| self.decoders[table].raw_index(column));
        self.tables[table].require_old(places)
    }

    /// Writers that began before a table was published may log none of their rows. So they must
    /// have ended before the position, and all that end before it must be visible.
    async fn snapshot_position(&mut self) -> Result<LogPosition> {
        let tables = self.tables.iter().map(|table| &table.description);
        let unpublished = tables.filter(|it| it.shape.published.is_none());
        let unpublished: Vec<_> = unpublished.map(|it| it.name.as_str()).collect();
        if !unpublished.is_empty() {
            self.slot.publish(&unpublished, self.version, &mut self.session).await?;
            self.note_publication().await?;
        }
        self.refuse_hidden_partitions().await?;
        wait_for_writers(&mut self.session, &self.job).await?;
        self.slot.create(&mut self.session).await?;
        self.is_slot_in_use = true;
        let position = self.query_position(MARK_END).await?;
        wait_for_writers(&mut self.session, &self.job).await.map(|()| position)
    }

    async fn parse_position(&mut self, text: &str) -> Result<LogPosition> {
        let end = self.flushed().await?.offset;
        let lsn = parse(text).filter(|&lsn| lsn <= end);
        let lsn = lsn.ok_or_else(|| Error::bad_job(message!("wal-bad-position", text)))?;
        self.slot.check(lsn).map(|()| position(lsn))
    }

    fn format_position(&self, position: &LogPosition) -> String {
        format(position.offset)
    }

    fn save(&self, table: usize, position: &LogPosition) -> Result<ResumeState> {
        let table @ Table { description, backlog, .. } = &self.tables[table];
        let saved = Saved {
            slot: self.slot.name.clone(),
            lsn: format(position.offset),
            table: table.logged_shape().clone(),
            backlog: (position.offset < description.position).then(|| backlog.clone()),
        };
        serde_json::to_value(saved).map_err(Error::internal)
    }

    /// A job keeps its slot when its list of tables changes, and with it the name that it would get.
    async fn restore(&mut self, saved: &ResumeState) -> Result<LogPosition> {
        let (saved, lsn) = Saved::read(saved)?;
        if !std::mem::replace(&mut self.is_slot_in_use, true) && saved.slot != self.slot.name {
            self.slot = Slot::find(saved.slot, &mut self.session).await?;
            self.note_publication().await?;
        }
        self.newest = self.newest.max(lsn);
        Ok(position(lsn))
    }

    fn check_resumable(&self, table: usize, saved: &ResumeState) -> Result<()> {
        let (Saved { slot, table: earlier, .. }, lsn) = Saved::read(saved)?;
        if slot != self.slot.name {
            return Err(Error::fatal(message!("wal-other-slot", slot, current = self.slot.name)));
        }
        // The slot moves on with the other tables while one is gone. What then has its name is copied.
        let is_replaced = earlier.oid != self.tables[table].description.shape.oid;
        self.slot.check(if is_replaced { u64::MAX } else { lsn.max(self.newest) })
    }

    async fn confirm_page(&mut self, table: usize) -> Result<()> {
        let Description { name, shape, .. } = &self.tables[table].description;
        let sql = format!("SELECT to_regclass({})::oid", POSTGRES.literal(name));
        match self.session.query(&sql).await?.integer(0) == Some(shape.oid.into()) {
            true => Ok(()),
            false => Err(Error::transient(message!("wal-replaced-meanwhile"))),
        }
    }

    async fn was_renamed(&mut self, table: usize, saved: &ResumeState) -> Result<bool> {
        let (saved, lsn) = Saved::read(saved)?;
        Ok(saved.slot == self.slot.name
            && saved.table.oid == self.tables[table].description.shape.oid
            && self.slot.check(lsn).is_ok())
    }

    /// The changes of a table that was replaced are read first, so that a list of changes has them.
    /// They end in a schema change, and only then does the history count as broken.
    async fn trace(
        &mut self,
        table: usize,
        saved: &ResumeState,
        is_altered: bool,
    ) -> Result<History> {
        let ((saved, lsn), table) = (Saved::read(saved)?, &mut self.tables[table]);
        table.backlog = saved.backlog.unwrap_or_else(|| Backlog::since(&saved.table));
        let mut history = table.description.trace(&saved.table, &mut table.backlog);
        let is_in_slot = self.slot.check(lsn).is_ok();
        history.is_broken |= !is_in_slot;
        let has_last_changes = history.is_broken && !is_altered && is_in_slot;
        table.replaced = has_last_changes.then_some(saved.table);
        Ok(table.replaced.as_ref().map_or(history, |it| table.description.continue_by_name(it)))
    }

    /// The first answer covers commits that are not flushed yet. A follower gets those a moment
    /// later. No commit ends where a mark does, so a schema change that is due there is not missed.
    async fn end(&mut self) -> Result<LogPosition> {
        let altered = self.find_altered().await?;
        let is_steady = altered.is_none() && self.tables.iter().all(|it| it.replaced.is_none());
        let flushed = match self.reader.is_some() && is_steady {
            true => Some(self.flushed().await?),
            false => None,
        };
        // A flush of whole pages may end inside a record, where no reader could arrive.
        let end = match flushed.filter(|it| !it.offset.is_multiple_of(PAGE_BYTES)) {
            Some(flushed) => flushed,
            None => self.query_position(MARK_END).await?,
        };
        self.end = end.offset;
        if let Some((reader, table)) = self.reader.as_mut().zip(altered) {
            reader.altered.get_or_insert((table, end.offset));
        }
        Ok(end)
    }

    async fn segment_ends(&mut self) -> Result<Vec<LogPosition>> {
        Ok(vec![self.flushed().await?])
    }

    async fn subscribe(&mut self, positions: Vec<Option<LogPosition>>) -> Result<()> {
        self.unsubscribe().await;
        let Some(from) = positions.iter().flatten().map(|it| it.offset).min() else {
            return Ok(());
        };
        self.slot.wait_until_free(&mut self.session).await?;
        let stream = self.open_stream(from).await?;
        // From a position that the slot has passed, the server would start later without a word.
        self.slot.refresh(&mut self.session).await?;
        self.slot.check(from)?;
        self.reader = Some(ChangeReader::new(stream, (from, self.end), &positions, &self.tables));
        Ok(())
    }

    async fn next(&mut self) -> Result<Change<'_>> {
        let reader = self.reader.as_mut().expect("`subscribe` comes before `next`");
        reader.next(&self.tables, &mut self.decoders, &mut self.session, &self.job).await
    }

    async fn acknowledge(&mut self, position: &LogPosition) -> Result<()> {
        self.reader.iter().for_each(|reader| reader.stream.acknowledge(position.offset));
        Ok(())
    }

    async fn retained_bytes(&mut self) -> Result<Option<u64>> {
        self.slot.refresh(&mut self.session).await?;
        Ok(self.slot.state.map(|state| state.retained_bytes))
    }

    async fn release(&mut self, forgotten: &[ResumeState], is_last: bool) -> Result<()> {
        if !is_last {
            return Ok(());
        }
        let slots = forgotten.iter().filter_map(|state| Some(Saved::read(state).ok()?.0.slot));
        for name in slots.chain([self.slot.name.clone()]).collect::<BTreeSet<_>>() {
            Slot { name, state: None }.remove(&mut self.session).await?;
        }
        self.slot.refresh(&mut self.session).await
    }

    async fn close(mut self: Box<Self>) {
        self.unsubscribe().await;
        self.session.close().await;
    }
}
