//! Loading an emptied table on several sessions, since one keeps only one of the server's cores busy.
//!
//! They fill a copy of the table, and commit together. The load's own transaction, which has
//! emptied and locked the table, then puts the copy in its place. So the load is still atomic.

use std::mem;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use dagferry_base::message;
use dagferry_sync_core::{Context, ErrorKind, Result};
use futures_util::future::{join_all, try_join_all};
use tokio::sync::{RwLock, RwLockReadGuard};
use tokio::time::timeout;
use tokio::try_join;
use tokio_util::task::AbortOnDropHandle;

use super::config::{Config, Destination};
use super::control::Control;
use super::load::inspect;
use crate::catalog::{Replacement, Replacements};
use crate::{Session, Step, Table};

const MAX_SESSIONS: usize = 8;
/// A pooler with no connection to spare keeps a client waiting.
const START_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct ParallelLoad {
    destination: Arc<Destination>,
    config: Arc<Config>,
    replacements: &'static dyn Replacements,
    control: Arc<Control>,
    session_count: usize,
    state: RwLock<State>,
    /// The copy's name, from just before it is made.
    staging: OnceLock<String>,
    /// It only saves time, so nobody reads its error.
    assistant: OnceLock<AbortOnDropHandle<Result<()>>>,
}

enum State {
    /// No row has been written yet.
    Undecided,
    Parallel(Box<Writers>),
    /// The rows go into the table itself, on the load's own session.
    Serial,
}

pub(super) struct Writers {
    sessions: Vec<Arc<Control>>,
    pub(super) table: Table,
    replacement: Replacement,
}

impl Writers {
    /// The one that the fewest tasks hold.
    pub(super) fn session(&self) -> Option<Arc<Control>> {
        self.sessions.iter().min_by_key(|it| Arc::strong_count(it)).cloned()
    }

    async fn commit(&self) -> Result<()> {
        let commit = async |session: &Arc<Control>| {
            session.with(async |it| it.step(Step::Commit).await).await
        };
        let committed = join_all(self.sessions.iter().map(commit)).await;
        self.close().await;
        committed.into_iter().collect()
    }

    async fn close(&self) {
        join_all(self.sessions.iter().map(|session| session.close())).await;
    }
}

impl ParallelLoad {
    /// Called after `preSql` has emptied the table. Drops what killed loads have left.
    pub(super) async fn prepare(
        destination: &Arc<Destination>,
        config: &Arc<Config>,
        control: &Arc<Control>,
        channels: usize,
        job: &Context,
    ) -> Result<Option<Self>> {
        let offered = destination.database.catalog().ok().and_then(|it| it.replacements());
        let Some(replacements) = offered.filter(|_| channels > 1) else { return Ok(None) };
        let table = &destination.targets[0].table;
        let leftovers = control.try_with(async |it| replacements.leftovers(it, table).await);
        let Ok(leftovers) = leftovers.await? else { return Ok(None) };
        if !leftovers.is_empty() {
            // The load's own transaction may be rolled back.
            destination.clean_up(&drop_sql(&leftovers.join(", ")), config, job).await;
        }
        Ok(Some(Self {
            destination: destination.clone(),
            config: config.clone(),
            replacements,
            control: control.clone(),
            session_count: channels.min(MAX_SESSIONS),
            state: RwLock::new(State::Undecided),
            staging: OnceLock::new(),
            assistant: OnceLock::new(),
        }))
    }

    pub(super) async fn is_undecided(&self) -> bool {
        matches!(*self.state.read().await, State::Undecided)
    }

    /// For a load that turns out to be large before its first row is written.
    pub(super) async fn start(&self, target: &Table, job: &Context) -> Result<()> {
        let mut state = self.state.write().await;
        let State::Undecided = *state else { return Ok(()) };
        *state = State::Serial;
        let table = &self.destination.targets[0].table;
        let written: Vec<_> = target.columns.iter().map(|it| it.name.as_str()).collect();
        let plan = async |it: &mut Session| self.replacements.plan(it, table, &written).await;
        let Ok(Some(replacement)) = self.control.try_with(plan).await? else { return Ok(()) };
        match timeout(START_TIMEOUT, self.open_writers(replacement, job)).await {
            Ok(Ok(Some(writers))) => {
                let (staging, sessions) = (&writers.replacement.table, writers.sessions.len());
                job.info(message!("sqlwriter-staging-in-parallel", staging, table, sessions));
                *state = State::Parallel(Box::new(writers));
            }
            Ok(Err(error)) if error.kind() == ErrorKind::Cancelled => return Err(error),
            Ok(Err(error)) => job.info(message!("sqlwriter-one-session", error)),
            Ok(Ok(None)) | Err(_) => {}
        }
        Ok(())
    }

    /// `None` if the copy would differ from the table.
    async fn open_writers(
        &self,
        replacement: Replacement,
        job: &Context,
    ) -> Result<Option<Writers>> {
        let (connect, staging) =
            (|| self.destination.connect(&self.config, job), &replacement.table);
        let begin = async |_| {
            let mut session = connect().await?;
            self.replacements.begin(&mut session).await.map(|()| session)
        };
        let (mut spare, sessions) =
            try_join!(connect(), try_join_all((0..self.session_count).map(begin)))?;
        spare.step(Step::Begin).await?;
        spare.execute(&replacement.create).await?;
        let fingerprint = self.replacements.fingerprint(&mut spare, staging).await?;
        if fingerprint.as_ref() != Some(&replacement.fingerprint) {
            return Ok(None);
        }
        self.staging.get_or_init(|| staging.clone());
        spare.step(Step::Commit).await?;
        let table = inspect(&mut spare, staging, &self.config).await?;
        self.assistant
            .get_or_init(|| AbortOnDropHandle::new(tokio::spawn(self.replacements.assist(spare))));
        let sessions = sessions.into_iter().map(|it| Arc::new(Control::new(it))).collect();
        Ok(Some(Writers { sessions, table, replacement }))
    }

    /// Where the next rows go, unless that is the table itself. It stays so while this is held.
    pub(super) async fn writers(&self) -> Option<RwLockReadGuard<'_, Writers>> {
        if self.is_undecided().await {
            let mut state = self.state.write().await;
            if let State::Undecided = *state {
                *state = State::Serial;
            }
        }
        let writers = RwLockReadGuard::try_map(self.state.read().await, |state| match state {
            State::Parallel(writers) => Some(&**writers),
            _ => None,
        });
        writers.ok()
    }

    /// Moves the rows so far into the table itself, which takes all further ones.
    pub(super) async fn go_on_serially(&self) -> Result<()> {
        let table = &self.destination.targets[0].table;
        self.end(|copy| {
            format!("INSERT INTO {table} SELECT * FROM {}; {}", copy.table, drop_sql(&copy.table))
        })
        .await
    }

    /// Comes after the last row, and before the indexes are built.
    pub(super) async fn finish(&self) -> Result<()> {
        self.end(|copy| copy.swap.clone()).await
    }

    async fn end(&self, sql: impl FnOnce(&Replacement) -> String) -> Result<()> {
        let mut state = self.state.write().await;
        if !matches!(*state, State::Parallel(_)) {
            *state = State::Serial;
            return Ok(());
        }
        // An error in here closes the load's session, so it cannot commit without these rows.
        let take_over = async |session: &mut Session| {
            if let State::Parallel(writers) = mem::replace(&mut *state, State::Serial) {
                writers.commit().await?;
                session.execute(&sql(&writers.replacement)).await?;
            }
            Ok(())
        };
        self.control.with(take_over).await
    }

    /// Ends the sessions. Gives the SQL that drops the copy, if one was made.
    pub(super) async fn close(&self) -> Option<String> {
        self.assistant.get().inspect(|it| it.abort());
        if let State::Parallel(writers) = &*self.state.read().await {
            writers.close().await;
        }
        self.staging.get().map(|staging| drop_sql(staging))
    }
}

fn drop_sql(tables: &str) -> String {
    format!("DROP TABLE IF EXISTS {tables}")
}
