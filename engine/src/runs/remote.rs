//! Attempts that run on another host.

use dagferry_base::message;

use crate::executor::{AttemptKey, Location};
use crate::{Engine, Error, Result, RunSummary};

impl Engine {
    /// `None` for an attempt on the engine's own host, and for one that has no place yet.
    pub async fn location(&self, attempt: &AttemptKey) -> Result<Option<Location>> {
        match self.owner(attempt).await? {
            Some((executor, handle)) => executor.location(&handle).await,
            None => Ok(None),
        }
    }

    /// Takes a user's word that a job which cannot be reached has ended, so that it may be retried.
    pub async fn declare_ended(&self, run: &RunSummary, job: &str, user: &str) -> Result<()> {
        let RunSummary { id, project_id, ref flow, .. } = *run;
        let is_accepted = match self.owner(&self.attempt_key(id, job, None).await?).await? {
            Some((executor, handle)) => executor.declare_ended(&handle, user).await?,
            None => false,
        };
        if !is_accepted {
            return Err(Error::Conflict(message!("run-not-unreachable", run = id, job)));
        }
        let message = message!("audit-job-declared-ended", job, run = id, flow);
        self.audit_control(project_id, user, message).await
    }
}
