//! The connections on which a source's queries run, and the snapshot that they share.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use dagferry_base::message;
use dagferry_sync_core::{Context, Error, ErrorKind, Result};
use tokio::sync::{Mutex, Semaphore};

use super::config::Config;
use crate::{Database, Purpose, Session, Step};

/// What a source's queries see of changes that are made while they run.
pub(super) enum Snapshot {
    /// Each query has its own.
    Separate,
    /// New sessions join it by these statements.
    Exported(Vec<String>),
    /// Only the first session and these others are in it.
    Held(Vec<Session>),
}

impl Snapshot {
    /// The best that the database offers for `tasks` queries, some of which are ranges of
    /// `split_tables`. `None` if such ranges would not see the same data.
    pub(super) async fn take(
        session: &mut Session,
        tasks: usize,
        split_tables: &[String],
        config: &Config,
        job: &Context,
    ) -> Result<Option<Self>> {
        if tasks == 1 || !config.snapshot {
            return Ok(Some(Self::Separate));
        }
        let snapshots = session.database().snapshots();
        // Ranges that the job did not ask for are of use only if they are read side by side.
        let is_optional = !config.asks_for_parts() && !split_tables.is_empty();
        if let Some(snapshots) = snapshots {
            match snapshots.export(session).await {
                Ok(join) if join.is_empty() => {}
                Err(error) if is_optional && error.kind() == ErrorKind::Fatal => {
                    job.info(message!("sqlreader-no-shared-snapshot", error));
                    return session.step(Step::Rollback).await.map(|()| None);
                }
                join => return Ok(Some(Self::Exported(join?))),
            }
        }
        if split_tables.is_empty() {
            return Ok(Some(Self::Separate));
        }
        let Some(snapshots) = snapshots else { return Ok(None) };
        for table in split_tables {
            if session.call(|connection| connection.lacks_transactions(table)).await? {
                return Ok(None);
            }
        }
        let wanted = tasks.min(job.channels());
        match snapshots.share(session, split_tables, wanted, &config.session, job).await {
            Ok(others) if others.is_empty() => {}
            Ok(others) => return Ok(Some(Self::Held(others))),
            Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
            Err(error) => job.info(message!("sqlreader-no-shared-snapshot", error)),
        }
        if is_optional {
            return session.step(Step::Rollback).await.map(|()| None);
        }
        match snapshots.begin(session, split_tables).await {
            Err(error) if error.kind() == ErrorKind::Fatal => return Ok(None),
            begun => begun?,
        }
        job.info(message!("sqlreader-one-connection"));
        Ok(Some(Self::Held(Vec::new())))
    }
}

enum PoolMode {
    /// A task connects if no session is idle.
    OnDemand {
        join_snapshot: Vec<String>,
        /// Does nothing but keep the snapshot alive.
        snapshot_holder: Mutex<Option<Session>>,
    },
    /// A task waits for an idle session, since a new one could not join their snapshot.
    Fixed { idle_count: Semaphore, open_count: AtomicUsize },
}

/// A task takes over the connection of one that has ended, so a small job needs just one.
pub(super) struct Pool {
    database: Database,
    setup: Vec<String>,
    supply: PoolMode,
    idle: Mutex<Vec<Session>>,
}

impl Pool {
    pub(super) fn new(first: Session, snapshot: Snapshot, config: &Config) -> Self {
        let database = first.database().clone();
        let on_demand = |join_snapshot, holder| PoolMode::OnDemand {
            join_snapshot,
            snapshot_holder: Mutex::new(holder),
        };
        let (supply, idle) = match snapshot {
            Snapshot::Separate => (on_demand(Vec::new(), None), vec![first]),
            Snapshot::Exported(join) => (on_demand(join, Some(first)), Vec::new()),
            Snapshot::Held(mut sessions) => {
                sessions.push(first);
                let count = sessions.len();
                let (idle_count, open_count) = (Semaphore::new(count), AtomicUsize::new(count));
                (PoolMode::Fixed { idle_count, open_count }, sessions)
            }
        };
        Self { database, setup: config.session.clone(), supply, idle: Mutex::new(idle) }
    }

    /// The session must go to [`Self::put_back`] or [`Self::discard`].
    pub(super) async fn take(&self, task: &Context) -> Result<Session> {
        let lost = || Error::fatal(message!("sqlreader-snapshot-lost")).at(&self.database);
        if let PoolMode::Fixed { idle_count, .. } = &self.supply {
            let waiting = async { idle_count.acquire().await.map_err(|_| lost()) };
            task.until_cancelled(waiting).await?.forget();
        }
        if let Some(mut session) = self.idle.lock().await.pop() {
            session.use_cancellation(task.cancellation());
            return Ok(session);
        }
        let PoolMode::OnDemand { join_snapshot, .. } = &self.supply else { return Err(lost()) };
        let mut session = self.database.connect_for(task, Purpose::Read, &self.setup).await?;
        for statement in join_snapshot {
            // The holder's connection must have been lost. Another run takes a new snapshot.
            session.execute(statement).await.map_err(|error| match error.kind() {
                ErrorKind::Fatal => {
                    error.at(message!("sqlreader-joining-snapshot")).with_kind(ErrorKind::Transient)
                }
                _ => error,
            })?;
        }
        Ok(session)
    }

    /// Fails if the rows that the session has read are not those of the snapshot.
    pub(super) async fn check(&self, session: &mut Session) -> Result<()> {
        match (&self.supply, self.database.snapshots()) {
            (PoolMode::OnDemand { join_snapshot, .. }, Some(snapshots))
                if !join_snapshot.is_empty() =>
            {
                snapshots.check(session).await
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn put_back(&self, session: Session) {
        self.idle.lock().await.push(session);
        if let PoolMode::Fixed { idle_count, .. } = &self.supply {
            idle_count.add_permits(1);
        }
    }

    /// Notes that a session will not come back.
    pub(super) fn discard(&self) {
        if let PoolMode::Fixed { idle_count, open_count } = &self.supply
            && open_count.fetch_sub(1, SeqCst) == 1
        {
            idle_count.close();
        }
    }

    pub(super) async fn close(&self) {
        let mut sessions = std::mem::take(&mut *self.idle.lock().await);
        if let PoolMode::OnDemand { snapshot_holder, .. } = &self.supply {
            sessions.extend(snapshot_holder.lock().await.take());
        }
        for session in sessions {
            session.close().await;
        }
    }
}
