//! What people may do to a live run.

use std::collections::HashSet;

use dagferry_base::{Message, message};
use dagferry_flows::NodeIndex;

use super::{Effect, Index, Job, Refusal, Step};
use crate::Status;

/// The `retries_used` of a job that a user has killed.
pub(super) const NO_RETRIES_LEFT: u32 = u32::MAX;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Control {
    /// Kills what runs and starts nothing more. It may be repeated.
    Cancel,
    /// Lets running jobs finish and starts no others.
    Pause,
    Resume,
    /// Kills one job, by its nested id. That counts as its failure, and is not retried.
    KillJob(String),
    /// Ends the wait before the next retry of one job.
    RetryNow(String),
    /// Stops a follower for a short while. It starts again by itself, or with [`Self::RetryNow`].
    Suspend(String),
    /// Gives failed and killed jobs a new attempt, and cancelled ones a new turn.
    ///
    /// Without `confirm`, it is refused if a job could double its work.
    RetryFailed {
        confirm: bool,
    },
}

impl Step<'_> {
    pub(super) fn control(&mut self, control: Control) -> Result<(), Refusal> {
        match (control, self.run.status()) {
            (_, status) if status.is_finished() => return Err(Refusal::RunIs(status)),
            (Control::Cancel, _) => self.cancel(&message!("run-cancelled")),
            (_, Status::Killing) => return Err(Refusal::RunIs(Status::Killing)),
            (Control::Pause, _) => self.run.state.status = Status::Paused,
            (Control::Resume, _) => self.resume(),
            (Control::KillJob(id), _) => self.kill_without_retry(id)?,
            (Control::RetryNow(id), _) => self.end_backoff(id)?,
            (Control::Suspend(id), _) => self.suspend(id)?,
            (Control::RetryFailed { confirm }, _) => self.retry_failed(confirm)?,
        }
        Ok(())
    }

    fn resume(&mut self) {
        self.run.state.status = match self.run.state.started_at {
            None => Status::Preparing,
            Some(_) if self.run.index.failing => Status::FailedFinishing,
            Some(_) => Status::Running,
        };
    }

    pub(super) fn cancel(&mut self, reason: &Message) {
        if std::mem::replace(&mut self.run.state.status, Status::Killing) == Status::Killing {
            return;
        }
        if self.run.state.started_at.is_none() {
            self.never_began = Some(reason.clone());
            self.open(None);
        }
        self.graph.flow().indices().for_each(|node| self.stop(node, reason));
    }

    fn end_backoff(&mut self, id: String) -> Result<(), Refusal> {
        let Some(node) = self.graph.find(&id) else { return Err(Refusal::NoSuchJob(id)) };
        if self.run.job(node).retry_at.is_none() {
            return Err(Refusal::NotBackingOff(id));
        }
        self.update(node, |job| job.retry_at = None);
        Ok(())
    }

    fn kill_without_retry(&mut self, id: String) -> Result<(), Refusal> {
        let Some(node) = self.graph.find(&id) else { return Err(Refusal::NoSuchJob(id)) };
        let status = self.run.job(node).status;
        if !status.is_active() && status != Status::Queued {
            return Err(Refusal::JobIs(id, status));
        }
        for job in self.live_jobs(node) {
            self.update(job, |job| job.retries_used = NO_RETRIES_LEFT);
        }
        self.kill(node, &message!("run-job-killed"));
        Ok(())
    }

    /// Kills a job, or the live jobs in an embedded flow.
    pub(super) fn kill(&mut self, node: NodeIndex, reason: &Message) {
        self.live_jobs(node).into_iter().for_each(|job| self.stop(job, reason));
    }

    fn live_jobs(&self, node: NodeIndex) -> Vec<NodeIndex> {
        let is_live = |status: Status| status.is_active() || status == Status::Queued;
        let jobs = self.graph.with_contents(node).filter(|&node| !self.graph[node].is_flow());
        jobs.filter(|&job| is_live(self.run.job(job).status)).collect()
    }

    pub(super) fn stop(&mut self, node: NodeIndex, reason: &Message) {
        let Job { status, attempts, .. } = *self.run.job(node);
        let reason = Some(reason.clone());
        match status {
            Status::Queued if attempts == 0 && self.run.status() == Status::Killing => {
                self.finish(node, Status::Cancelled, reason);
            }
            Status::Queued => self.finish(node, Status::Killed, reason),
            Status::Running | Status::FailedFinishing => {
                self.update(node, |job| (job.status, job.reason) = (Status::Killing, reason));
                if !self.graph[node].is_flow() {
                    self.changes.effects.push(Effect::Stop(node));
                }
            }
            _ => {}
        }
    }

    fn retry_failed(&mut self, confirm: bool) -> Result<(), Refusal> {
        let graph = self.graph;
        // A flow that ended well, by absorbing a failure inside it, stays done.
        let is_open = |node| graph.enclosing(node).all(|flow| !self.run.job(flow).status.is_good());
        let open: Vec<_> = graph.flow().indices().filter(|&node| is_open(node)).collect();
        if !open.iter().any(|&node| self.run.job(node).status.is_failure()) {
            return Err(Refusal::NothingFailed);
        }
        let could_duplicate = |&&node: &&NodeIndex| {
            self.run.job(node).unrepeatable && self.run.job(node).status.is_failure()
        };
        if let Some(&node) = open.iter().find(could_duplicate).filter(|_| !confirm) {
            return Err(Refusal::Unrepeatable(graph[node].id.clone()));
        }

        let disabled = self.run.spec.options.disabled.iter().chain(&self.run.spec.skipped);
        let disabled: HashSet<_> = disabled.filter_map(|id| graph.find(id)).collect();
        for node in open {
            let waits_again = graph[node]
                .parents
                .iter()
                .any(|&parent| !self.run.job(parent).status.is_finished());
            let status = match self.run.job(node).status {
                Status::Failed | Status::Killed | Status::Cancelled => Status::Ready,
                Status::Queued if waits_again => Status::Ready,
                Status::Skipped if waits_again => Status::Disabled,
                Status::FailedFinishing => Status::Running,
                _ => continue,
            };
            let status = if status == Status::Ready && disabled.contains(&node) {
                Status::Disabled
            } else {
                status
            };
            self.update(node, |job| {
                (job.status, job.retries_used) = (status, 0);
                (job.ended_at, job.retry_at, job.reason) = (None, None, None);
                (job.permanent, job.failed_gates) = (false, Vec::new());
            });
        }

        self.run.index = Index::of(graph, &self.run.jobs);
        if self.run.status() != Status::Paused {
            self.resume();
        }
        self.open(None);
        for flow in graph.flow().indices() {
            if graph[flow].is_flow() && self.run.job(flow).status.is_active() {
                self.open(Some(flow));
            }
        }
        Ok(())
    }
}
