//! Opening one server's log, and bringing each table's target in line with it.

use dagferry_base::message;
use dagferry_shards::ShardGroup;
use dagferry_sql::{ChangeLog, History, LogPosition};
use dagferry_sync_core::{Error, Result};

use super::table::{Table, resume_state};
use super::{Altered, LogRun};
use crate::checkpoint::{Checkpoint, Recopy, digest};
use crate::evolve::{Evolver, Evolving, Rename};
use crate::start::Sharing;
use crate::stop::Stop;

/// A source that reports the same schema change so often cannot get past it.
const MAX_RESTARTS: usize = 3;

/// The new tables that the log knows under another name.
pub(super) async fn find_renames<'a>(
    log: &mut dyn ChangeLog,
    tables: &'a [Table],
    orphans: &[&'a Checkpoint],
) -> Result<Vec<Rename<'a>>> {
    let is_new = |table: &Table| table.checkpoint.revision == 0;
    // A table that was gone before the last run is not worth a search of the log since then.
    let last_run = tables.iter().filter(|it| !is_new(it)).map(|it| it.checkpoint.applied_at).min();
    let mut renames = Vec::new();
    for (index, table) in tables.iter().enumerate().filter(|(_, table)| is_new(table)) {
        let Table { shard, definition, .. } = table;
        for &old in orphans.iter().filter(|it| it.source == shard.address) {
            if Some(old.applied_at) >= last_run
                && let Some(state) = resume_state(old)
                && log.was_renamed(index, &state).await?
            {
                renames.push(Rename { shard, definition, old });
            }
        }
    }
    Ok(renames)
}

impl LogRun<'_> {
    /// The tables are in the order in which the log numbers them. Those that it refuses are left out.
    pub(super) async fn open(
        &self,
        ShardGroup { session, shards }: ShardGroup,
        (saved, sharing, subscriber): (&[Checkpoint], &Sharing, &str),
        stops: &mut Vec<Stop>,
    ) -> Result<(Box<dyn ChangeLog>, Vec<Table>)> {
        let database = session.database().clone();
        let source = database.change_source().ok_or_else(|| {
            Error::bad_job(message!("changes-no-source", database = database.dialect().name))
        })?;
        let subscriber =
            digest(&format!("{subscriber} {}", shards.first().map_or(0, |it| it.entry)));
        let mut log =
            source.open(session, &self.incremental.shards.tables, &subscriber, self.job).await?;
        let mut tables = Vec::new();
        for shard in shards {
            let mut table = Table::new(tables.len(), shard, source.name(), self, (saved, sharing))?;
            if let Err(error) = table.add_to(&mut *log, self.options).await {
                stops.push(Stop::of(&table.shard, table.place(error))?);
                continue;
            }
            let restored = table.restore(&mut *log).await;
            table.stop_on(restored)?;
            tables.push(table);
        }
        Ok((log, tables))
    }

    /// Gives each table a position, and a target that fits the columns that it has now.
    pub(super) async fn resume(
        &self,
        log: &mut dyn ChangeLog,
        tables: &mut [Table],
        evolver: &mut Evolver<'_>,
        altered: &Altered,
    ) -> Result<()> {
        // One position for all, so that the log shows any DDL on a table that waits for its copy.
        let mut snapshot = None;
        for table in tables.iter_mut().filter(|table| table.error.is_none()) {
            let earlier = altered.get(&table.checkpoint.name());
            let restarts = earlier.filter(|(at, _)| *at == table.position).map_or(0, |it| it.1);
            let resumed = async {
                let history = self.trace(table, restarts, &mut snapshot, log).await?;
                let (shard, checkpoint) = (&mut table.shard, &mut table.checkpoint);
                let (diff, is_alone) = (checkpoint.diff(shard, &history), table.is_alone);
                let (definition, dialect) = (&table.definition, log.session().database().dialect());
                let evolving = Evolving { shard, checkpoint, definition, dialect, is_alone };
                let recopy = evolver.evolve(evolving, diff, &history).await?;
                if recopy.is_some() && !history.is_broken {
                    // A copy from scratch that has not begun waits for the log too.
                    let due = table.checkpoint.recopy.max(recopy);
                    let removes_rows = due >= Some(Recopy::FromScratch);
                    table.checkpoint.recopy =
                        if removes_rows { Some(Recopy::FromScratchAfterLog) } else { due };
                }
                Ok(())
            };
            let resumed = resumed.await;
            table.stop_on(resumed)?;
        }
        Ok(())
    }

    async fn trace(
        &self,
        table: &mut Table,
        restarts: usize,
        snapshot: &mut Option<LogPosition>,
        log: &mut dyn ChangeLog,
    ) -> Result<History> {
        table.check(log)?;
        let mut history = table.trace(restarts > 0, log).await?;
        history.is_broken |= restarts >= MAX_RESTARTS;
        let is_new = table.position.is_none();
        if !is_new && !history.is_broken {
            return Ok(history);
        }
        let start = match snapshot {
            Some(start) => start,
            none => none.insert(log.snapshot_position().await?),
        };
        table.move_to(start, true, log)?;
        history.columns = table.trace(false, log).await?.columns;
        let (name, source) = (&table.shard.table, &table.shard.address);
        if is_new {
            let position = log.format_position(start);
            self.job.info(message!("changes-copying", table = name, source, position));
        } else {
            self.job.warn(message!("changes-replaced", table = name));
            table.checkpoint.recopy = Some(Recopy::FromScratch);
        }
        Ok(history)
    }
}
