//! Following a database's log of changes, whichever change source reads it.
//!
//! A table is first copied in pages, after its position in the log has been noted. The log is then
//! replayed from there. Every row in it is whole, so a change that a page already had does no harm.

mod buffer;
mod manage;
mod options;
mod replay;
mod table;

use std::time::{Duration, Instant};

use dagferry_base::message;
use dagferry_shards::ShardGroup;
use dagferry_sql::ChangeLog;
use dagferry_sync_core::{Context, Error, Position, Result};

pub(super) use self::manage::manage;
pub(super) use self::options::Options;
use self::replay::Replay;
use self::table::Table;
use crate::channel::Channel;
use crate::checkpoint::Checkpoint;
use crate::{Incremental, Start};

dagferry_base::catalog!("changes");

const POLL_EVERY: Duration = Duration::from_millis(200);
/// How often a follower saves the positions of tables that have not changed, and looks for new shards.
const REFRESH_EVERY: Duration = Duration::from_secs(10);

/// With `follows`, it does not stop at the log's end.
pub(super) async fn catch_up(
    incremental: &Incremental,
    options: &Options,
    follows: bool,
    mut start: Start,
    job: &Context,
) -> Result<Vec<Position>> {
    loop {
        let Start { found, target, saved } = start;
        let (names, subscriber) = (shard_names(&found), incremental.subscriber(&found));
        let (mut replays, mut current) = (Vec::new(), Vec::new());
        for found in found {
            let (log, tables) = open(incremental, options, found, &saved, &subscriber, job).await?;
            current.extend(tables.iter().map(|table| table.checkpoint.clone()));
            replays.push(Replay::new(log, tables, options.page_rows)?);
        }
        let mut channels = Channel::open(incremental, 1, &current, target, &saved, job).await?;
        let mut channel = channels.pop().expect("at least one channel is opened");
        let outcome = run(incremental, follows, &mut replays, &names, &mut channel, job).await;
        channel.close().await;
        outcome?;
        let mut positions = Vec::new();
        for replay in replays {
            positions.extend(replay.close().await?);
        }
        if !follows {
            return Ok(positions);
        }
        start = incremental.start(true, job).await?;
    }
}

/// A follower returns only when a shard has been added or dropped.
async fn run(
    incremental: &Incremental,
    follows: bool,
    replays: &mut [Replay],
    shards: &[String],
    channel: &mut Channel,
    job: &Context,
) -> Result<()> {
    for replay in &mut *replays {
        replay.copy_new_tables(channel, job).await?;
    }
    let mut refreshed: Option<Instant> = None;
    loop {
        let is_refresh = refreshed.is_none_or(|last| last.elapsed() >= REFRESH_EVERY);
        for replay in &mut *replays {
            replay.catch_up(is_refresh, channel).await?;
        }
        if !follows {
            return Ok(());
        }
        channel.target.pause().await;
        if is_refresh && refreshed.replace(Instant::now()).is_none() {
            job.info(message!("changes-following"));
        } else if is_refresh
            && incremental.shards.has_pattern()
            && shard_names(&incremental.shards.find(None, job).await?) != shards
        {
            return Ok(());
        }
        job.cancellation().run_until_cancelled(tokio::time::sleep(POLL_EVERY)).await;
    }
}

fn shard_names(found: &[ShardGroup]) -> Vec<String> {
    found.iter().flat_map(|found| &found.shards).map(ToString::to_string).collect()
}

/// One server's log, and its tables in the order in which the log numbers them.
async fn open(
    incremental: &Incremental,
    options: &Options,
    ShardGroup { session, shards }: ShardGroup,
    saved: &[Checkpoint],
    subscriber: &str,
    job: &Context,
) -> Result<(Box<dyn ChangeLog>, Vec<Table>)> {
    let database = session.database().clone();
    let source = database.change_source().ok_or_else(|| {
        Error::bad_job(message!("changes-no-source", database = database.dialect().name))
    })?;
    let mut log = source.open(session, &incremental.shards.tables, subscriber, job).await?;
    let mut tables = Vec::new();
    for (index, shard) in shards.into_iter().enumerate() {
        let mut table = Table::new(index, shard, source.name(), incremental, saved)?;
        let added = table.add_to(&mut *log, options).await;
        added.map_err(|error| table.place(error))?;
        tables.push(table);
    }
    Ok((log, tables))
}
