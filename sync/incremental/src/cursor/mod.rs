//! Following tables by a column that grows with each change: a time, or an id.

mod advance;
mod checks;
mod clock;
mod evolve;
mod kind;
mod manage;
mod options;
mod plan;
mod reread;
mod rewrites;
mod state;
mod survey;
mod swaps;
mod table;
mod watermark;

use std::sync::{Arc, Mutex};

use dagferry_base::message;
use dagferry_shards::ShardGroup;
use dagferry_sql::{Database, Session, Tables};
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::{Context, Error, Position, Result};
use futures_util::future::try_join_all;
use tokio::task::JoinSet;

pub(super) use self::manage::manage;
pub(super) use self::options::Options;
use self::table::CursorTable;
use super::Incremental;
use super::channel::Channel;
use super::checkpoint::Checkpoint;
use super::evolve::{Evolver, orphans};
use super::run::Pass;
use super::start::Start;
use super::stop::Stop;

dagferry_base::catalog!("cursor");

/// The tables of one entry of `connection`.
struct ServerTables {
    session: Session,
    tables: Vec<CursorTable>,
}

/// What the channels share.
struct WorkQueue {
    tables: Tables,
    /// The servers that were inspected. Another of an entry's URLs could be behind.
    databases: Vec<Database>,
    idle: Mutex<Vec<(usize, Session)>>,
    /// The largest comes last.
    queue: Mutex<Vec<CursorTable>>,
    done: Mutex<Vec<CursorTable>>,
    stops: Mutex<Vec<Stop>>,
    job: Context,
}

pub(super) async fn catch_up(
    incremental: &Incremental,
    options: &Arc<Options>,
    Start { found, mut target, saved, sharing, mut stops, .. }: Start,
    mut evolver: Evolver<'_>,
    job: &Context,
) -> Result<Pass> {
    let orphans = orphans(&saved, &found, &stops);
    let mut servers = open(incremental, options, found, &saved, &mut stops).await?;
    for ServerTables { session, tables } in &mut servers {
        for table in tables {
            if let Some(rename) = table.find_rename(&orphans, session).await?
                && evolver.carry_rename(rename, (&saved, &sharing), &mut *target).await?
            {
                evolver.close().await;
                target.close().await;
                return Ok(Pass::Outdated);
            }
        }
    }
    if options.is_append_only {
        servers
            .iter()
            .flat_map(|it| &it.tables)
            .try_for_each(|it| check_move(it, &servers, &saved))?;
    }
    for ServerTables { session, tables } in &mut servers {
        let mut versions = rewrites::versions(tables, session).await?.into_iter();
        for mut table in std::mem::take(tables) {
            let is_alone = !sharing.targets.contains(&table.checkpoint.target);
            match table
                .evolve(&mut evolver, (is_alone, versions.next().flatten()), session, job)
                .await
            {
                Ok(()) => tables.push(table),
                Err(error) => stops.push(table.stop(error)?),
            }
        }
    }
    evolver.close().await;
    let plans =
        servers.iter_mut().map(|it| plan::plan(&mut it.tables, options, &mut it.session, job));
    stops.extend(try_join_all(plans.collect::<Vec<_>>()).await?.into_iter().flatten());

    let work = Arc::new(WorkQueue::new(servers, incremental, job)?);
    let (queued, done) = (lock(&work.queue).len(), lock(&work.done).len());
    job.info(message!("cursor-tables-to-read", count = queued, total = queued + done));
    let mut running = JoinSet::new();
    for mut channel in Channel::open(incremental, queued, target, (&saved, &sharing), job).await? {
        let work = Arc::clone(&work);
        running.spawn(async move { (work.drain(&mut channel).await, channel) });
    }
    // The first holds the lock, so it is closed last. After a failure the others are dropped, as in
    // a kill: their revisions keep them from committing over a later run.
    let (mut outcome, mut channels) = (Ok(()), Vec::new());
    while let (Ok(()), Some(ended)) = (&outcome, running.join_next().await) {
        let (drained, channel) = ended.map_err(Error::internal)?;
        channels.push(channel);
        if drained.is_err() {
            running.shutdown().await;
        }
        outcome = drained;
    }
    for channel in channels {
        channel.close().await;
    }
    outcome?;
    stops.append(&mut lock(&work.stops));
    Ok(Pass::Done(work.report().await?, stops))
}

async fn open(
    incremental: &Incremental,
    options: &Arc<Options>,
    found: Vec<ShardGroup>,
    saved: &[Checkpoint],
    stops: &mut Vec<Stop>,
) -> Result<Vec<ServerTables>> {
    let mut servers = Vec::new();
    for ShardGroup { mut session, shards } in found {
        let tables =
            CursorTable::open_all(shards, options, incremental, saved, stops, &mut session).await?;
        servers.push(ServerTables { session, tables });
    }
    Ok(servers)
}

/// A source that has only changed its address would be copied into the files a second time.
fn check_move(table: &CursorTable, servers: &[ServerTables], saved: &[Checkpoint]) -> Result<()> {
    let is_unread = |old: &&Checkpoint| {
        table.checkpoint.revision == 0
            && old.table == table.shard.table
            && !servers
                .iter()
                .flat_map(|server| &server.tables)
                .any(|table| old.is_of(&table.shard))
    };
    let Some(old) = saved.iter().find(is_unread) else { return Ok(()) };
    let state = old.state::<state::State>()?.unwrap_or_default();
    let position = state.position.first().map(ToString::to_string).unwrap_or_default();
    Err(Error::bad_job(message!(
        "cursor-source-moved",
        old = old.name(),
        new = table.shard,
        position,
        table = old.table
    )))
}

impl WorkQueue {
    fn new(servers: Vec<ServerTables>, incremental: &Incremental, job: &Context) -> Result<Self> {
        let databases = servers.iter().map(|server| server.session.database().clone()).collect();
        let (mut idle, mut queue, mut done) = (Vec::new(), Vec::new(), Vec::new());
        for (entry, ServerTables { session, tables }) in servers.into_iter().enumerate() {
            idle.push((entry, session));
            for table in tables.into_iter().rev() {
                if table.has_work()? { &mut queue } else { &mut done }.push(table);
            }
        }
        queue.sort_by_key(|table| table.shard.size);
        Ok(Self {
            tables: incremental.shards.tables.clone(),
            databases,
            idle: Mutex::new(idle),
            queue: Mutex::new(queue),
            done: Mutex::new(done),
            stops: Mutex::default(),
            job: job.clone(),
        })
    }

    async fn session(&self, entry: usize) -> Result<Session> {
        let idle = lock(&self.idle).extract_if(.., |(of, _)| *of == entry).next();
        match idle {
            Some((_, session)) => Ok(session),
            None => self.tables.connect(&self.databases[entry], &self.job).await,
        }
    }

    async fn drain(&self, channel: &mut Channel) -> Result<()> {
        let next = || lock(&self.queue).pop();
        while let Some(mut table) = next() {
            let mut session = self.session(table.shard.entry).await?;
            channel.recover().await?;
            if let Err(error) = table.advance(channel, &mut session).await {
                let stop = table.stop(error)?;
                lock(&self.stops).push(stop);
                channel.spoil().await;
                continue;
            }
            lock(&self.idle).push((table.shard.entry, session));
            lock(&self.done).push(table);
        }
        Ok(())
    }

    async fn report(&self) -> Result<Vec<Position>> {
        let mut tables = std::mem::take(&mut *lock(&self.done));
        tables.sort_by_cached_key(|table| (table.shard.entry, table.shard.table.clone()));
        let mut positions = Vec::new();
        for table in tables {
            let mut session = self.session(table.shard.entry).await?;
            let position = table.report(&mut session).await.map_err(|error| table.place(error))?;
            lock(&self.idle).push((table.shard.entry, session));
            if table.is_beyond(table.newest.as_ref())? {
                let table = &position.table;
                self.job.info(match &position.position {
                    Some(position) => message!("cursor-position-held", table, position),
                    None => message!("cursor-position-held-at-start", table),
                });
            }
            positions.push(position);
        }
        let idle = std::mem::take(&mut *lock(&self.idle));
        for (_, session) in idle {
            session.close().await;
        }
        Ok(positions)
    }
}
