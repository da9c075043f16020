//! Following a database's log of changes, whichever change source reads it.
//!
//! A table is first copied in pages, after its position in the log has been noted. The log is then
//! replayed from there. Every row in it is whole, so a change that a page already had does no harm.

mod buffer;
mod condition;
mod manage;
mod open;
mod options;
mod page;
mod replay;
mod sieve;
mod sweep;
mod table;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use dagferry_base::message;
use dagferry_sql::LogPosition;
use dagferry_sync_core::{Context, Error, Position, Result};

pub(super) use self::manage::manage;
use self::open::find_renames;
pub(super) use self::options::Options;
use self::replay::Replay;
use crate::Incremental;
use crate::channel::Channel;
use crate::evolve::{Evolver, orphans};
use crate::run::Pass;
use crate::start::{Shapes, Start};

dagferry_base::catalog!("changes");

/// How often a follower saves the positions of tables that have not changed, and looks at the catalog.
const REFRESH_EVERY: Duration = Duration::from_secs(10);
/// When a follower tries the tables again that have stopped.
const RETRY_AFTER: Duration = Duration::from_secs(30);
const REPORT_EVERY: Duration = Duration::from_secs(1);

/// The tables whose schema change has ended a pass: where each stood, and how often that happened.
pub(super) type Altered = BTreeMap<String, (Option<LogPosition>, usize)>;

pub(super) struct LogRun<'a> {
    pub(super) incremental: &'a Incremental,
    pub(super) options: &'a Options,
    /// It does not stop at the log's end.
    pub(super) follows: bool,
    pub(super) job: &'a Context,
}

/// Why replaying cannot go on as it is.
enum Halt {
    Job(Error),
    /// By the table's number.
    Table(usize, Error),
    /// With the table's name and saved position.
    Altered(String, Option<LogPosition>),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Job(error)
    }
}

/// What the logs of a pass share.
struct Shared<'a> {
    run: &'a LogRun<'a>,
    channel: Channel,
    /// The positions that were last reported, for each entry of `connection`, and then for the
    /// tables that never started.
    reported: Vec<Vec<Position>>,
}

impl LogRun<'_> {
    pub(super) async fn catch_up(
        &self,
        start: Start,
        mut evolver: Evolver<'_>,
        altered: &mut Altered,
    ) -> Result<Pass> {
        let Start { found, mut target, saved, sharing, mut stops, shapes, subscriber } = start;
        let (orphans, mut replays) = (orphans(&saved, &found, &stops), Vec::new());
        let opened = async {
            for found in found.into_iter().filter(|found| !found.shards.is_empty()) {
                let known = (&saved[..], &sharing, &*subscriber);
                let (mut log, mut tables) = self.open(found, known, &mut stops).await?;
                let resumed = async {
                    for rename in find_renames(&mut *log, &tables, &orphans).await? {
                        if evolver.carry_rename(rename, (&saved, &sharing), &mut *target).await? {
                            return Ok(false);
                        }
                    }
                    self.resume(&mut *log, &mut tables, &mut evolver, altered).await.map(|()| true)
                };
                let resumed = resumed.await;
                replays.push(Replay::new(replays.len(), log, tables, stops.is_empty()));
                if !resumed? {
                    target.close().await;
                    return Ok(None);
                }
            }
            let channels = Channel::open(self.incremental, 1, target, (&saved, &sharing), self.job);
            Ok(channels.await?.pop())
        };
        let opened = opened.await;
        evolver.close().await;
        let outcome = match opened {
            Err(error) => Err(Halt::Job(error)),
            Ok(None) => Ok(false),
            Ok(Some(channel)) => {
                let mut reported = vec![Vec::new(); replays.len()];
                reported.push(stops.iter().map(|stop| stop.position.clone()).collect());
                if self.follows && replays.iter().any(Replay::is_live) {
                    stops.iter().for_each(|stop| stop.warn(self.job));
                    let errors = replays.iter().flat_map(Replay::errors);
                    errors.for_each(|it| {
                        self.job.warn(message!("incremental-table-stopped", error = it))
                    });
                }
                let mut shared = Shared { run: self, channel, reported };
                let outcome = self.replay(&mut replays, &shapes, &mut shared).await;
                shared.channel.close().await;
                outcome
            }
        };
        let mut positions = Vec::new();
        for mut replay in replays {
            if matches!(outcome, Ok(true)) {
                replay.conclude(&mut positions, &mut stops).await?;
            }
            replay.close().await;
        }
        match outcome {
            Ok(true) => Ok(Pass::Done(positions, stops)),
            Ok(false) => Ok(Pass::Outdated),
            Err(Halt::Altered(name, position)) => {
                let (earlier, times) = altered.entry(name).or_default();
                *times = if *earlier == position { *times + 1 } else { 1 };
                *earlier = position;
                Ok(Pass::Outdated)
            }
            Err(Halt::Job(error) | Halt::Table(_, error)) => Err(error),
        }
    }

    /// Gives whether there is nothing more to do. For a follower, that is when all tables have stopped.
    async fn replay(
        &self,
        replays: &mut [Replay],
        shapes: &Shapes,
        shared: &mut Shared<'_>,
    ) -> Result<bool, Halt> {
        for replay in &mut *replays {
            replay.copy_tables(shared).await?;
        }
        let (began, mut refreshed) = (Instant::now(), None::<Instant>);
        loop {
            let is_refresh = refreshed.is_none_or(|last| last.elapsed() >= REFRESH_EVERY);
            for replay in &mut *replays {
                replay.catch_up(is_refresh, shared).await?;
                replay.copy_again(shared).await?;
            }
            if !self.follows || !replays.iter().any(Replay::is_live) {
                return Ok(true);
            }
            shared.channel.target().await?.pause().await;
            if is_refresh && refreshed.replace(Instant::now()).is_none() {
                self.job.info(message!("changes-following"));
            } else if is_refresh {
                let has_stops = shared.reported.iter().flatten().any(|it| it.error.is_some());
                if (has_stops && began.elapsed() >= RETRY_AFTER)
                    || self.incremental.present_shapes(self.job).await? != *shapes
                {
                    return Ok(false);
                }
            }
            // A server hangs up on a reader that takes nothing for long.
            if self.options.interval >= REFRESH_EVERY {
                replays.iter_mut().for_each(Replay::unsubscribe);
            }
            let pause = tokio::time::sleep(self.options.interval);
            self.job.cancellation().run_until_cancelled(pause).await;
        }
    }
}
