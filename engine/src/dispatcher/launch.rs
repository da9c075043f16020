//! Resolves one attempt, hands it to its executor, and reports how it ended.

use std::collections::HashMap;
use std::sync::Arc;

use dagferry_base::{ToMessage, message};
use dagferry_flows::NodeIndex;
use tokio_util::sync::CancellationToken;

use super::wait::LoadWait;
use super::{Command, RECHECK_INTERVAL};
use crate::engine::catch_panic;
use crate::executor::{Attempt, AttemptKey, Ending, Handle, KUBERNETES, Outcome, Outputs};
use crate::machine::Run;
use crate::projects::Privileges;
use crate::{Engine, Error, Executor, Graph, Mask, Moment, Result, RunId, RunSpec};

struct Launch {
    engine: Engine,
    run: RunId,
    spec: Arc<RunSpec>,
    graph: Arc<Graph>,
    key: AttemptKey,
    inputs: HashMap<NodeIndex, Outputs>,
    started_at: Moment,
    /// Whether this engine has placed it, and so need not ask the store where.
    is_new: bool,
    /// As they were when it was committed, if they could be read.
    privileges: Option<Privileges>,
    /// Whether it was live when a backup was taken, from which the home has since been restored.
    predates_restore: bool,
    stop: CancellationToken,
}

/// Takes what it needs of the run now, so that the future borrows nothing.
pub(super) fn follow(
    engine: Engine,
    run: &Run,
    node: NodeIndex,
    attempt: u32,
    is_new: bool,
    privileges: Option<Privileges>,
    stop: CancellationToken,
) -> impl Future<Output = ()> + use<> {
    let started_at = run.job(node).attempt_at.unwrap_or_default();
    let launch = Launch {
        engine,
        run: run.id,
        spec: Arc::clone(&run.spec),
        graph: Arc::clone(&run.graph),
        key: AttemptKey { run: run.spec.key(run.id), node, number: attempt },
        inputs: run.inputs(node),
        started_at,
        is_new,
        privileges,
        predates_restore: run
            .state()
            .restored_at
            .is_some_and(|restored_at| started_at <= restored_at),
        stop,
    };
    async move {
        let ending = launch.ending().await;
        launch.engine.send_command(Command::Ended { run: launch.run, node, attempt, ending });
    }
}

impl Launch {
    async fn ending(&self) -> Ending {
        let (executor, handle) = self.owner().await;
        tokio::select! {
            ending = self.run_on(executor, &handle) => ending,
            never = self.relay_waiting(executor, &handle) => never,
        }
    }

    async fn owner(&self) -> (&dyn Executor, Handle) {
        if self.is_new {
            return self.engine.backends().place(&self.key, &self.graph);
        }
        loop {
            match self.engine.require_owner(&self.key).await {
                Ok(owner) => return owner,
                // Only its executor can prove that it is not running.
                Err(error) => self.wait_after(&error).await,
            }
        }
    }

    async fn relay_waiting<T>(&self, executor: &dyn Executor, handle: &Handle) -> T {
        if let Some(mut waiting) = executor.waiting(handle) {
            while waiting.changed().await.is_ok() {
                let what = waiting.borrow_and_update().clone();
                self.engine.send_command(Command::Awaits(self.run, self.key.node, what));
            }
        }
        std::future::pending().await
    }

    async fn run_on(&self, executor: &dyn Executor, handle: &Handle) -> Ending {
        let mut privileges = self.privileges;
        let outcome = loop {
            // A restart would hit the same panic, so it fails only this job.
            let Some(prepared) =
                catch_panic(self.prepare(executor, handle, privileges.take())).await
            else {
                break Outcome::Failed(message!("run-internal-error"));
            };
            match prepared {
                Ok(Prepared::Attempt(attempt)) => {
                    return executor
                        .run(*attempt, &self.engine.shared.archives, self.stop.clone())
                        .await;
                }
                Ok(Prepared::Outcome(outcome)) => break outcome,
                // The job is not at fault.
                Err(error) if error.is_transient() => self.wait_after(&error).await,
                Err(error) => break Outcome::Failed(error.to_message()),
            }
        };
        executor.end_unstarted(handle, outcome, self.stop.clone()).await
    }

    async fn wait_after(&self, error: &Error) {
        tracing::warn!(run = %self.run, "cannot start a job yet: {error}");
        tokio::time::sleep(RECHECK_INTERVAL).await;
    }

    async fn prepare(
        &self,
        executor: &dyn Executor,
        handle: &Handle,
        privileges: Option<Privileges>,
    ) -> Result<Prepared> {
        let Self { engine, spec, graph, inputs, key, .. } = self;
        match graph.policy(key.node).executor.as_deref().filter(|&name| name != executor.name()) {
            Some(KUBERNETES) => return Err(Error::Invalid(message!("run-no-cluster"))),
            Some(value) => return Err(Error::Invalid(message!("run-unknown-executor", value))),
            None => {}
        }
        let attempt = engine
            .resolve_attempt((spec, graph), inputs, key, (executor, handle), privileges)
            .await?;
        match self.own_outcome(&attempt).await {
            Ok(None) => Ok(Prepared::Attempt(Box::new(attempt))),
            Ok(Some(outcome)) => Ok(Prepared::Outcome(outcome)),
            Err(error) if error.is_transient() => Err(error),
            Err(error) => Err(Error::Invalid(Mask::of(&attempt).message(error.to_message()))),
        }
    }

    /// The outcome of an attempt that is not for the executor to run.
    async fn own_outcome(&self, attempt: &Attempt) -> Result<Option<Outcome>> {
        let Self { engine, spec, .. } = self;
        if let Some(wait) = LoadWait::of(attempt, spec, &self.graph)? {
            engine.send_command(Command::Awaits(self.run, self.key.node, Some(wait.waiting())));
            let outcome = self.stop.run_until_cancelled(wait.outcome(engine, self.started_at));
            return outcome.await.unwrap_or(Ok(Outcome::Killed)).map(Some);
        }
        if self.predates_restore {
            return Ok(Some(Outcome::Unrepeatable(message!("run-restored-during-attempt"))));
        }
        engine.require_proxy_grant(spec, attempt).await.map(|()| None)
    }
}

impl Engine {
    pub(crate) async fn require_proxy_grant(
        &self,
        spec: &RunSpec,
        attempt: &Attempt,
    ) -> Result<()> {
        match &attempt.workspace.user {
            Some(user) if !self.access().may_proxy(spec.project, user).await? => {
                Err(Error::Invalid(message!(
                    "run-proxy-not-granted",
                    user,
                    project = spec.project_name
                )))
            }
            _ => Ok(()),
        }
    }
}

enum Prepared {
    Attempt(Box<Attempt>),
    /// There is nothing for the executor to run.
    Outcome(Outcome),
}
