//! A job that follows a log. Only a user ends it.

use std::time::Duration;

use dagferry_base::{Message, message};
use dagferry_flows::NodeIndex;

use super::control::NO_RETRIES_LEFT;
use super::{Refusal, Step};
use crate::{Moment, Status};

const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_mins(5);
/// After an attempt this long, the backoff starts again from the first.
const STABLE_AFTER: Duration = Duration::from_mins(10);
/// A crash of whoever suspended a follower must not stop it for good.
const LONGEST_SUSPENSION: Duration = Duration::from_mins(3);

impl Step<'_> {
    pub(super) fn restarts(&self, node: NodeIndex) -> bool {
        self.graph.follows(node)
            && self.run.status() != Status::Killing
            && self.run.job(node).retries_used != NO_RETRIES_LEFT
    }

    /// Queues the next attempt, after one that ended `at`.
    pub(super) fn restart(&mut self, node: NodeIndex, at: Moment, reason: Option<Message>) {
        let job = self.run.job(node);
        let was_stable = at.after(job.attempt_at.unwrap_or(at)) >= STABLE_AFTER;
        let failures = if was_stable { 0 } else { job.retries_used };
        let first = self.graph.policy(node).backoff.max(FIRST_BACKOFF);
        let backoff = first.saturating_mul(2_u32.saturating_pow(failures));
        let until = job.retry_at.unwrap_or(at + backoff.min(LONGEST_BACKOFF.max(first)));
        self.update(node, |job| {
            (job.status, job.retry_at, job.reason) = (Status::Queued, Some(until), reason);
            (job.retries_used, job.permanent) = (failures + 1, false);
        });
    }

    pub(super) fn suspend(&mut self, id: String) -> Result<(), Refusal> {
        let Some(node) = self.graph.find(&id) else { return Err(Refusal::NoSuchJob(id)) };
        let status = self.run.job(node).status;
        if !self.restarts(node) || !(status.is_active() || status == Status::Queued) {
            return Err(Refusal::JobIs(id, status));
        }
        if status != Status::Queued {
            self.stop(node, &message!("follower-suspended"));
        }
        let until = self.now + LONGEST_SUSPENSION;
        self.update(node, |job| (job.retry_at, job.retries_used) = (Some(until), 0));
        Ok(())
    }
}
