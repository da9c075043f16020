//! Showing, setting and resetting the positions of a server's sync job.
//!
//! They are in the job's target, and only the job may use its logins. So an executor does the work,
//! in an attempt that belongs to no run and so counts for no date.

use std::time::Duration;

use dagferry_base::message;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{MAX_REPORT_BYTES, live_followers};
use crate::durable::detached;
use crate::executor::{Artifact, AttemptKey, Outcome, RunKey};
use crate::machine::Run;
use crate::projects::audit;
use crate::{Control, Engine, Error, Result, RunId};

const TIMEOUT: Duration = Duration::from_secs(90);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum CheckpointAction {
    Show,
    /// Goes on from a position, and accepts changes that were made to the job.
    Set {
        /// Only this source table.
        table: Option<String>,
        /// Unless set, the saved one.
        position: Option<String>,
    },
    /// Forgets positions, so that the job copies every row again.
    Reset {
        /// Only this source table.
        table: Option<String>,
    },
}

impl Engine {
    /// Acts on the positions of a job, as this run defines it. Gives the job's report, a JSON
    /// object a line. A follower is stopped for a change, and then started again.
    pub async fn manage_positions(
        &self,
        run: RunId,
        job: &str,
        action: CheckpointAction,
        user: &str,
    ) -> Result<String> {
        let (engine, job, user) = (self.clone(), job.to_owned(), user.to_owned());
        detached(async move {
            let run = engine.load_run(&mut *engine.store().reader().acquire().await?, run).await?;
            if action == CheckpointAction::Show {
                return engine.run_checkpoint_attempt(&run, &job, &action).await;
            }
            let suspended = engine.suspend_followers(&run, &job).await?;
            let report = engine.run_checkpoint_attempt(&run, &job, &action).await;
            for id in suspended {
                // A user may have ended it meanwhile.
                let _ = engine.control(id, Control::RetryNow(job.clone())).await;
            }
            let report = report?;
            engine.audit_positions(&run, &job, action, &user).await.map(|()| report)
        })
        .await
    }

    /// Stops this job in every run of the flow that follows with it.
    async fn suspend_followers(&self, of: &Run, job: &str) -> Result<Vec<RunId>> {
        let mut suspended = Vec::new();
        for run in self.runs_with_followers().await? {
            let is_same_flow =
                (run.spec.project, &run.spec.flow) == (of.spec.project, &of.spec.flow);
            let node = live_followers(&run).find(|&node| run.graph[node].id == job);
            let Some(node) = node.filter(|_| is_same_flow) else { continue };
            let mut changes = self.changes();
            self.control(run.id, Control::Suspend(job.to_owned())).await?;
            suspended.push(run.id);
            while self.unmasked_detail(run.id).await?.job(node).status.is_active() {
                while changes.recv().await.is_ok_and(|change| change.run != run.id) {}
            }
        }
        Ok(suspended)
    }

    async fn run_checkpoint_attempt(
        &self,
        run: &Run,
        job: &str,
        action: &CheckpointAction,
    ) -> Result<String> {
        let node = run.graph.find(job);
        let node =
            node.ok_or_else(|| Error::NotFound(message!("run-no-job", run = run.id, job)))?;
        if !run.graph.is_sync(node) {
            return Err(Error::Invalid(message!("follower-not-a-sync", job)));
        }
        let key = AttemptKey { run: RunKey::new(run.id, Uuid::new_v4()), node, number: 0 };
        let executor = self.backends().default_executor();
        let (handle, inputs) = (executor.place(&key), run.inputs(node));
        let mut attempt = self
            .resolve_attempt((&run.spec, &run.graph), &inputs, &key, (executor, &handle), None)
            .await?;
        self.require_proxy_grant(&run.spec, &attempt).await?;
        (attempt.checkpoint, attempt.timeout) = (Some(action.clone()), Some(TIMEOUT));

        let ending = executor.run(attempt, &self.shared.archives, CancellationToken::new()).await;
        let report = executor.read(&handle, Artifact::Report, 0, MAX_REPORT_BYTES).await;
        executor.remove_run(&key.run).await?;
        match ending.outcome {
            Outcome::Succeeded(_) => Ok(String::from_utf8_lossy(&report?.bytes).into_owned()),
            Outcome::Killed => Err(Error::Conflict(message!("run-job-stopped"))),
            Outcome::Permanent { reason, .. } => Err(Error::Invalid(reason)),
            Outcome::Failed(reason) | Outcome::Lost(reason) | Outcome::Unrepeatable(reason) => {
                Err(Error::Conflict(reason))
            }
        }
    }

    async fn audit_positions(
        &self,
        run: &Run,
        job: &str,
        action: CheckpointAction,
        user: &str,
    ) -> Result<()> {
        let flow = &run.spec.flow;
        let or_all = |table: Option<String>| table.unwrap_or_else(|| "*".to_owned());
        let entry = match action {
            CheckpointAction::Show => return Ok(()),
            CheckpointAction::Set { table, position: Some(position) } => {
                message!("follower-audit-set", table = or_all(table), job, flow, position)
            }
            CheckpointAction::Set { table, position: None } => {
                message!("follower-audit-kept", table = or_all(table), job, flow)
            }
            CheckpointAction::Reset { table } => {
                message!("follower-audit-reset", table = or_all(table), job, flow)
            }
        };
        let mut transaction = self.store().write().await?;
        audit(&mut transaction, run.spec.project, user, "POSITIONS", &entry).await?;
        Ok(transaction.commit().await?)
    }
}
