use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::task::Poll;

use dagferry_base::Message;
use tokio::sync::{Notify, broadcast, mpsc, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::access::Access;
use crate::data_sources::DataSourceStore;
use crate::dispatcher::{Command, Dispatcher};
use crate::durable::{blocking, detached};
use crate::home::{HomeLock, PRIVATE};
use crate::projects::OpenVersions;
use crate::runs::rows::Graphs;
use crate::secrets::Secrets;
use crate::store::{self, Store, Transaction};
use crate::{Archives, Backends, Change, Config, Error, Home, IoContext, Result, create_folder};

/// A handle on one home's engine. Clones share it.
#[derive(Clone)]
pub struct Engine {
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    home: Home,
    config: Config,
    store: Store,
    backends: Backends,
    access: Access,
    secrets: Secrets,
    data_sources: DataSourceStore,
    pub(crate) archives: Archives,
    lock: Option<HomeLock>,
    tasks: TaskTracker,
    stopping: CancellationToken,
    pub(crate) dispatcher: mpsc::UnboundedSender<Command>,
    pub(crate) changes: broadcast::Sender<Change>,
    /// Why no job can start, while that is so.
    pub(crate) blocked: watch::Sender<Option<Message>>,
    pub(crate) open_versions: Mutex<OpenVersions>,
    pub(crate) graphs: Mutex<Graphs>,
    /// Notified after a commit that may have changed when a schedule is due.
    pub(crate) schedules_changed: Notify,
    /// Notified after a commit that may have put something in the outbox.
    pub(crate) outbox_filled: Notify,
}

impl Engine {
    /// Becomes the home's one engine, and carries on its unfinished runs.
    pub async fn start(home: Home, config: Config, backends: Backends) -> Result<Self> {
        let (engine, dispatcher) = Self::claim(home, config, backends).await?;
        engine.start_executors().await?;
        engine.spawn(dispatcher.run());
        Ok(engine)
    }

    /// Like [`Self::start`], but only for folders that run in place: it refuses a home that has an unfinished run.
    pub async fn start_idle(home: Home, config: Config, backends: Backends) -> Result<Self> {
        let (engine, dispatcher) = Self::claim(home, config, backends).await?;
        if let Some(run) = dispatcher.newest_run() {
            return Err(Error::Interrupted(run));
        }
        engine.spawn(dispatcher.run());
        Ok(engine)
    }

    async fn claim(home: Home, config: Config, backends: Backends) -> Result<(Self, Dispatcher)> {
        let claimed = home.clone();
        let lock = blocking(move || {
            let (lock, scratch) = (claimed.lock()?, claimed.scratch());
            store::remove_drafts(&claimed.copies())?;
            if scratch.read_dir().at(&scratch)?.next().is_some() {
                std::fs::remove_dir_all(&scratch).at(&scratch)?;
            }
            create_folder(&scratch, PRIVATE).map(|()| lock)
        });
        let (engine, inbox) = Self::assemble(home, config, backends, Some(lock.await?)).await?;
        engine.rebuild_loads().await?;
        Ok((engine.clone(), Dispatcher::recover(engine, inbox).await?))
    }

    /// Opens a home beside its engine, if one runs. All works but starting and controlling runs.
    pub async fn open(home: Home, config: Config, backends: Backends) -> Result<Self> {
        Ok(Self::assemble(home, config, backends, None).await?.0)
    }

    async fn assemble(
        home: Home,
        config: Config,
        backends: Backends,
        lock: Option<HomeLock>,
    ) -> Result<(Self, mpsc::UnboundedReceiver<Command>)> {
        let store = Store::open(&home, lock.as_ref()).await?;
        let (dispatcher, inbox) = mpsc::unbounded_channel();
        let shared = Shared {
            access: Access::new(store.clone()),
            secrets: Secrets::new(store.clone(), home.clone()),
            data_sources: DataSourceStore::new(store.clone(), home.clone(), backends.drivers()),
            archives: Archives::new(store.clone(), home.clone()),
            home,
            config,
            store,
            backends,
            lock,
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
            dispatcher,
            changes: broadcast::Sender::new(1024),
            blocked: watch::Sender::new(None),
            open_versions: Mutex::default(),
            graphs: Mutex::default(),
            schedules_changed: Notify::new(),
            outbox_filled: Notify::new(),
        };
        let engine = Self { shared: Arc::new(shared) };
        engine.secrets().encrypt_old_passwords(engine.backends()).await?;
        Ok((engine, inbox))
    }

    /// Stops deciding, and lets go of the home. Jobs keep running, for the next engine to find.
    pub async fn shut_down(&self) -> Result<()> {
        self.shared.stopping.cancel();
        self.shared.tasks.close();
        self.shared.tasks.wait().await;
        self.store().close().await;
        self.shared.lock.as_ref().map_or(Ok(()), HomeLock::release)
    }

    pub fn home(&self) -> &Home {
        &self.shared.home
    }

    pub fn config(&self) -> &Config {
        &self.shared.config
    }

    pub fn access(&self) -> &Access {
        &self.shared.access
    }

    pub fn secrets(&self) -> &Secrets {
        &self.shared.secrets
    }

    pub fn data_sources(&self) -> &DataSourceStore {
        &self.shared.data_sources
    }

    /// Reports every committed change to a run. A receiver that lags must read the state afresh.
    pub fn changes(&self) -> broadcast::Receiver<Change> {
        self.shared.changes.subscribe()
    }

    pub(crate) fn store(&self) -> &Store {
        &self.shared.store
    }

    pub(crate) fn backends(&self) -> &Backends {
        &self.shared.backends
    }

    /// Commits, and then tells those who must know, even if the caller goes away in between.
    pub(crate) async fn commit_then(
        &self,
        transaction: Transaction,
        announce: impl FnOnce(&Self) + Send + 'static,
    ) -> Result<()> {
        let engine = self.clone();
        detached(async move {
            transaction.commit().await?;
            announce(&engine);
            Ok(())
        })
        .await
    }

    /// Runs a task until it ends or the engine shuts down. It may be dropped at any await, as in a crash.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let task = async {
            if catch_panic(task).await.is_none() {
                // Without this task, runs or ticks would stall unseen. A crash is seen, and recovered from.
                std::process::abort();
            }
        };
        self.shared.tasks.spawn(self.shared.stopping.clone().run_until_cancelled_owned(task));
    }
}

pub(crate) async fn catch_panic<T>(work: impl Future<Output = T>) -> Option<T> {
    let mut work = std::pin::pin!(work);
    std::future::poll_fn(|context| {
        let polled = catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(context)));
        polled.map_or(Poll::Ready(None), |polled| polled.map(Some))
    })
    .await
}

#[cfg(test)]
mod tests {
    use dagferry_base::ToMessage as _;

    use super::*;
    use crate::executor::{Artifact, LOCAL};
    use crate::fixture::{backends, deploy};
    use crate::{Status, Submission};

    async fn start(folder: &tempfile::TempDir) -> Engine {
        let home = Home::create(folder.path()).unwrap();
        Engine::start(home, Config::default(), backends(&[LOCAL])).await.unwrap()
    }

    #[tokio::test]
    async fn a_panic_while_a_job_is_resolved_fails_that_job() {
        let folder = tempfile::tempdir().unwrap();
        let engine = start(&folder).await;
        let run = Submission::new(deploy(&engine).await, "load", "ann");
        let run = engine.submit(run).await.unwrap();
        assert_eq!(engine.ended(run).await.unwrap().status, Status::Failed);
        let job = &engine.run_detail(run).await.unwrap().jobs[0];
        assert_eq!(job.reason.as_ref().unwrap().code(), "run-internal-error");
    }

    #[tokio::test]
    async fn an_attempt_is_read_through_the_executor_that_it_was_placed_on() {
        let folder = tempfile::tempdir().unwrap();
        let first = start(&folder).await;
        let run = first.submit(Submission::new(deploy(&first).await, "load", "ann")).await.unwrap();
        first.ended(run).await.unwrap();
        let attempt = first.attempt_key(run, "load", None).await.unwrap();
        first.shut_down().await.unwrap();

        let read_with = async |executors: &[&'static str]| {
            let (home, config) = (first.home().clone(), Config::default());
            let engine = Engine::open(home, config, backends(executors)).await.unwrap();
            engine.tail(&attempt, Artifact::Log, 100).await
        };
        assert_eq!(read_with(&["other", LOCAL]).await.unwrap(), "local reads local-0");
        let error = read_with(&["other"]).await.unwrap_err();
        assert_eq!(error.to_message().code(), "engine-unknown-executor");
    }

    #[tokio::test]
    async fn a_version_is_unpacked_and_a_plan_is_parsed_once_for_all_who_use_it() {
        let folder = tempfile::tempdir().unwrap();
        let earlier = start(&folder).await;
        let id = deploy(&earlier).await;
        earlier.shut_down().await.unwrap();

        let engine = start(&folder).await;
        let project = engine.project_by_id(id).await.unwrap();
        let (one, other) =
            tokio::join!(engine.open_version(&project), engine.open_version(&project));
        assert!(Arc::ptr_eq(&one.unwrap(), &other.unwrap()));

        let graph_of_new_run = async || {
            let run = engine.submit(Submission::new(id, "load", "ann")).await.unwrap();
            engine.run_detail(run).await.unwrap().graph
        };
        assert!(Arc::ptr_eq(&graph_of_new_run().await, &graph_of_new_run().await));
    }
}
