//! The job types, database drivers and executors that an engine works with.

use std::sync::Arc;

use dagferry_base::message;
use dagferry_flows::JobTypeSpecs;

use crate::data_sources::{Credentials, Drivers};
use crate::executor::{AttemptKey, Handle};
use crate::{Engine, Error, Executor, Graph, JobTypes, Result};

#[derive(Clone)]
pub struct Backends {
    job_types: Arc<dyn JobTypes>,
    drivers: Arc<dyn Drivers>,
    executors: Vec<Arc<dyn Executor>>,
    supplied: Arc<Credentials>,
}

/// Which executor owns an attempt. It is committed before the attempt is launched, and never changes.
#[derive(Debug, sqlx::FromRow)]
struct Placement {
    executor: String,
    handle: Handle,
}

impl Backends {
    /// The first executor gets the jobs that name no other.
    pub fn new(
        job_types: Arc<dyn JobTypes>,
        drivers: Arc<dyn Drivers>,
        executors: Vec<Arc<dyn Executor>>,
    ) -> Self {
        assert!(!executors.is_empty(), "an engine needs an executor");
        Self { job_types, drivers, executors, supplied: Arc::default() }
    }

    /// For an engine with one user, as in `dagferry run`: every job may use these, with no grant.
    #[must_use]
    pub fn supplying(self, credentials: Credentials) -> Self {
        Self { supplied: Arc::new(credentials), ..self }
    }

    /// See [`Executor::warm_up`].
    pub fn warm_up(&self, in_place: bool) {
        self.default_executor().warm_up(in_place);
    }

    pub fn supplied(&self) -> &Credentials {
        &self.supplied
    }

    pub(crate) fn drivers(&self) -> Arc<dyn Drivers> {
        Arc::clone(&self.drivers)
    }

    pub fn job_types(&self) -> &dyn JobTypes {
        &*self.job_types
    }

    pub(crate) fn default_executor(&self) -> &dyn Executor {
        &*self.executors[0]
    }

    pub(crate) fn executors(&self) -> &[Arc<dyn Executor>] {
        &self.executors
    }

    pub(crate) fn executor(&self, name: &str) -> Result<&dyn Executor> {
        let found = self.executors.iter().find(|executor| executor.name() == name);
        // Its attempts may still be running, so they must wait for it, and not fail.
        let unknown = || Error::Unavailable(message!("engine-unknown-executor", name));
        found.map(|executor| &**executor).ok_or_else(unknown)
    }

    /// The executor of a new attempt, and its handle there.
    pub(crate) fn place(&self, key: &AttemptKey, graph: &Graph) -> (&dyn Executor, Handle) {
        let wanted = graph.policy(key.node).executor.as_deref();
        // A job that wants a missing one fails when it is launched.
        let wanted = wanted.and_then(|name| self.executor(name).ok());
        let executor = wanted.unwrap_or_else(|| self.default_executor());
        (executor, executor.place(key))
    }
}

impl Engine {
    pub fn job_type_specs(&self) -> JobTypeSpecs {
        self.backends().job_types().specs()
    }

    /// It comes before the dispatcher runs, so no attempt starts or ends meanwhile.
    pub(crate) async fn start_executors(&self) -> Result<()> {
        for executor in self.backends().executors() {
            let live = sqlx::query_scalar(
                "SELECT handle FROM attempts WHERE executor = ? AND ended_at IS NULL
                 AND run_id IN (SELECT id FROM runs INDEXED BY runs_unfinished WHERE ended_at IS NULL)",
            );
            let live = live.bind(executor.name()).fetch_all(self.store().reader()).await?;
            executor.start(live).await?;
        }
        Ok(())
    }

    /// The executor that owns an attempt, and its handle there. `None` until the attempt starts.
    pub(crate) async fn owner(&self, key: &AttemptKey) -> Result<Option<(&dyn Executor, Handle)>> {
        let found = sqlx::query_as(
            "SELECT executor, handle FROM attempts WHERE (run_id, node, number) = (?, ?, ?)",
        );
        let found = found.bind(key.run.id()).bind(key.node.0).bind(key.number);
        match found.fetch_optional(self.store().reader()).await? {
            Some(Placement { executor, handle }) => {
                Ok(Some((self.backends().executor(&executor)?, handle)))
            }
            None => Ok(None),
        }
    }

    /// As [`Self::owner`], for an attempt whose start is committed.
    pub(crate) async fn require_owner(&self, key: &AttemptKey) -> Result<(&dyn Executor, Handle)> {
        let missing = || Error::NotFound(message!("run-missing", run = key.run.id()));
        self.owner(key).await?.ok_or_else(missing)
    }
}
