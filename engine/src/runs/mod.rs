//! Runs as callers see them: submitting, controlling, and reading them.

mod freeze;
mod gates;
mod history;
mod preview;
mod remote;
mod rerun;
mod resolve;
pub(crate) mod rows;
mod spec;
mod submit;
mod time_use;

use dagferry_base::message;

#[cfg(test)]
pub(crate) use self::freeze::FlowSource;
pub(crate) use self::freeze::{NewRun, parameters_of};
pub use self::history::{AttemptSummary, RunDetail, RunFilter, RunSummary};
pub use self::preview::{Preview, preview};
pub(crate) use self::rerun::duplicate_work_error;
pub use self::rerun::{Rerun, RerunPlan};
pub use self::spec::{ProjectFiles, RunSource, RunSpec, SourceKind};
pub use self::submit::{AcceptedRisks, Submission, When};
pub(crate) use self::time_use::TimeUse;
use crate::dispatcher::Command;
use crate::machine::Refusal;
use crate::{Control, Engine, Error, Result, RunId, Status, Waiting};

impl Engine {
    /// Applies a control, and returns once that is durable.
    pub async fn control(&self, run: RunId, control: Control) -> Result<()> {
        let cancel = control == Control::Cancel;
        let refusal = match self.ask(|reply| Command::Control(run, control, reply)).await?? {
            Some(Ok(())) => return Ok(()),
            Some(Err(refusal)) => refusal,
            None => Refusal::RunIs(self.run(run).await?.status),
        };
        match refusal {
            Refusal::RunIs(Status::Killed) if cancel => Ok(()),
            Refusal::Unrepeatable(job) => Err(duplicate_work_error(run, &job)),
            Refusal::NoSuchJob(job) => Err(Error::NotFound(message!("run-no-job", run, job))),
            Refusal::RunIs(status) => {
                Err(Error::Conflict(message!("run-wrong-status", run, status)))
            }
            Refusal::JobIs(job, status) => {
                Err(Error::Conflict(message!("run-wrong-job-status", run, job, status)))
            }
            Refusal::NotBackingOff(job) => {
                Err(Error::Conflict(message!("run-not-backing-off", run, job)))
            }
            Refusal::NothingFailed => Err(Error::Conflict(message!("run-nothing-failed", run))),
        }
    }

    /// What a live run and its queued jobs are waiting for. `None` stands for the run itself.
    pub async fn waiting(
        &self,
        run: RunId,
    ) -> Result<Vec<(Option<dagferry_flows::NodeIndex>, Waiting)>> {
        self.ask(|reply| Command::Waiting(run, reply)).await
    }

    /// Returns once the run has ended.
    pub async fn ended(&self, id: RunId) -> Result<RunSummary> {
        let mut changes = self.changes();
        loop {
            let run = self.run(id).await?;
            if run.status.is_finished() {
                return Ok(run);
            }
            while changes
                .recv()
                .await
                .is_ok_and(|change| change.run != id || !change.status.is_finished())
            {}
        }
    }
}
