//! How a run moves forward by itself: turns come, attempts end, failures spread, flows close.

use std::collections::VecDeque;

use dagferry_base::{Message, message};
use dagferry_flows::{Gate, NodeIndex};

use super::graph::Scope;
use super::{Changes, Effect, Graph, Job, Notice, Run};
use crate::executor::{Ending, Outcome};
use crate::{FailureAction, Moment, Status};

/// `idempotent=true` repeats a lost attempt this many times at most, in case the job itself kills its keeper.
const REPEATS_OF_LOST_ATTEMPTS: u32 = 3;

/// A step that is still to be taken. They are queued, not recursed into, since chains can be very long.
enum Next {
    /// All parents of this node have finished.
    Turn(NodeIndex),
    /// All members of this flow have finished.
    Close(Scope),
}

/// The handling of one event.
pub(super) struct Step<'a> {
    pub(super) run: &'a mut Run,
    pub(super) graph: &'a Graph,
    pub(super) now: Moment,
    pub(super) changes: Changes,
    /// Why the run is cancelled before it has begun. Its jobs are the only place that can say so.
    pub(super) never_began: Option<Message>,
    next: VecDeque<Next>,
}

impl<'a> Step<'a> {
    pub(super) fn new(run: &'a mut Run, graph: &'a Graph, now: Moment) -> Self {
        Self {
            run,
            graph,
            now,
            changes: Changes::default(),
            never_began: None,
            next: VecDeque::new(),
        }
    }

    /// Takes every step that follows from the event.
    pub(super) fn propagate(mut self) -> Changes {
        loop {
            match self.next.pop_front() {
                Some(Next::Turn(node)) => self.take_turn(node),
                Some(Next::Close(Some(flow))) => self.close_embedded(flow),
                Some(Next::Close(None)) => self.close_run(),
                None if self.trip_sla() => {}
                None => break,
            }
        }
        self.run.state.updated_at = self.now;
        self.changes
    }

    pub(super) fn recover(&mut self) {
        for node in self.run.attempting() {
            let job = self.run.job(node);
            self.changes.effects.push(Effect::Launch { node, attempt: job.attempts - 1 });
            if job.status == Status::Killing {
                self.changes.effects.push(Effect::Stop(node));
            }
        }
    }

    pub(super) fn begin(&mut self) {
        if self.run.status() == Status::Preparing {
            self.run.state.status = Status::Running;
            self.run.state.started_at = Some(self.now);
            self.changes.notices.push(Notice::RunStarted);
            self.open(None);
        }
    }

    pub(super) fn admit(&mut self, node: NodeIndex) {
        let job = self.run.job(node);
        if !self.run.admits_jobs() || job.status != Status::Queued || job.retry_at.is_some() {
            return;
        }
        let (attempt, now) = (job.attempts, self.now);
        self.update(node, |job| {
            job.status = Status::Running;
            job.attempts += 1;
            job.started_at.get_or_insert(now);
            job.attempt_at = Some(now);
            job.reason = None;
            job.unrepeatable = false;
            (job.permanent, job.failed_gates) = (false, Vec::new());
        });
        self.changes.effects.push(Effect::Launch { node, attempt });
        self.changes.notices.push(Notice::AttemptStarted { node, attempt, at: now });
    }

    pub(super) fn end_backoffs(&mut self) {
        while let Some(&(until, node)) = self.run.index.backing_off.first()
            && until <= self.now
        {
            self.update(node, |job| job.retry_at = None);
        }
    }

    pub(super) fn end_attempt(
        &mut self,
        node: NodeIndex,
        attempt: u32,
        Ending { outcome, at, lineage }: Ending,
    ) {
        let job = self.run.job(node);
        if !job.status.is_active() || job.attempts != attempt + 1 {
            return;
        }
        let retry = self.may_retry(node, &outcome);
        let forgiven = self.graph.policy(node).succeed_on_failure;
        let unrepeatable = matches!(outcome, Outcome::Unrepeatable(_));
        let failed = if forgiven { Status::FailedSucceeded } else { Status::Failed };
        let (status, reason) = match outcome {
            Outcome::Succeeded(outputs) => {
                self.update(node, |job| job.outputs = outputs);
                (Status::Succeeded, None)
            }
            Outcome::Killed => {
                (Status::Killed, job.reason.clone().or_else(|| Some(message!("run-job-stopped"))))
            }
            Outcome::Failed(reason) | Outcome::Lost(reason) | Outcome::Unrepeatable(reason) => {
                (failed, Some(reason))
            }
            Outcome::Permanent { reason, gates } => {
                self.update(node, |job| (job.permanent, job.failed_gates) = (true, gates));
                (failed, Some(reason))
            }
        };
        self.changes.notices.push(Notice::AttemptEnded {
            node,
            attempt,
            status,
            at,
            reason: reason.clone(),
            lineage,
        });

        if self.restarts(node) {
            self.restart(node, at, reason);
        } else if retry && status.is_failure() {
            let until =
                Some(at + self.graph.policy(node).backoff).filter(|&until| until > self.now);
            self.update(node, |job| {
                (job.status, job.retry_at, job.reason) = (Status::Queued, until, reason);
                job.retries_used += 1;
            });
        } else {
            self.finish(node, status, reason);
            self.update(node, |job| (job.ended_at, job.unrepeatable) = (Some(at), unrepeatable));
        }
    }

    fn may_retry(&self, node: NodeIndex, outcome: &Outcome) -> bool {
        let (policy, used) = (self.graph.policy(node), self.run.job(node).retries_used);
        match outcome {
            _ if self.run.status() == Status::Killing => false,
            Outcome::Succeeded(_) | Outcome::Unrepeatable(_) => false,
            Outcome::Permanent { .. } if !policy.retry_always => false,
            Outcome::Lost(_)
                if policy.idempotent
                    && used < policy.retries.saturating_add(REPEATS_OF_LOST_ATTEMPTS) =>
            {
                true
            }
            _ => used < policy.retries && !self.is_halted(node),
        }
    }

    /// Gives the members of a flow their turn, as far as their parents allow.
    pub(super) fn open(&mut self, scope: Scope) {
        let index = &self.run.index;
        let free = self
            .graph
            .members(scope)
            .iter()
            .filter(|member| index.unfinished_parents[member.get()] == 0);
        self.next.extend(free.copied().map(Next::Turn));
        if index.unfinished_members.get(&scope).is_none_or(|&count| count == 0) {
            self.next.push_back(Next::Close(scope));
        }
    }

    fn take_turn(&mut self, node: NodeIndex) {
        let cancelled = |reason| (Status::Cancelled, Some(reason));
        let (status, reason) = match self.run.job(node).status {
            status if !status.is_pending() => return,
            Status::Disabled => (Status::Skipped, None),
            _ if self.run.status() == Status::Killing => {
                cancelled(self.never_began.clone().unwrap_or_else(|| message!("run-cancelled")))
            }
            _ if !self.graph.condition_met(node, &self.run.jobs) => {
                cancelled(self.unmet_condition(node))
            }
            _ if self.is_halted(node) => {
                self.fail_enclosing_flows(node);
                cancelled(message!("run-other-job-failed"))
            }
            _ if self.graph[node].is_flow() => {
                let now = self.now;
                self.update(node, |job| {
                    (job.status, job.started_at) = (Status::Running, job.started_at.or(Some(now)))
                });
                return self.open(Some(node));
            }
            _ => return self.update(node, |job| job.status = Status::Queued),
        };
        // What is nested in it gets the same status, and has no turn to pass on.
        for inner in self.graph.with_contents(node).skip(1) {
            if !self.run.job(inner).status.is_finished() {
                self.mark_finished(inner, status, reason.clone());
            }
        }
        self.finish(node, status, reason);
    }

    fn unmet_condition(&self, node: NodeIndex) -> Message {
        let bad_parent =
            self.graph[node].parents.iter().find(|&&parent| !self.run.job(parent).status.is_good());
        match (bad_parent, &self.graph[node].condition) {
            (Some(&parent), _) if self.graph.gate(node) == Gate::AllSuccess => {
                let (status, parent) = (self.run.job(parent).status, &self.graph[parent].name);
                message!("run-parent-not-succeeded", parent, status)
            }
            (_, condition) => {
                let text = condition.as_ref().map_or("", |c| c.text());
                match self.graph.unwritten_outputs(node, &self.run.jobs).next() {
                    Some((source, key)) => {
                        let job = &self.graph[source].name;
                        message!("run-condition-lacks-output", condition = text, job, key)
                    }
                    None => message!("run-condition-not-met", condition = text),
                }
            }
        }
    }

    /// Whether a failure elsewhere keeps this node from starting. What is there to handle failures still starts.
    fn is_halted(&self, node: NodeIndex) -> bool {
        if self.run.spec.failure_action() != FailureAction::FinishCurrent {
            return false;
        }
        for level in std::iter::once(node).chain(self.graph.enclosing(node)) {
            if level != node && self.run.job(level).status == Status::FailedFinishing {
                return true;
            }
            if matches!(self.graph.gate(level), Gate::AllDone | Gate::AllFailed | Gate::OneFailed) {
                return false;
            }
        }
        self.run.index.failing
    }

    /// A flow that a failure elsewhere has kept from doing all its jobs must not pass for a success.
    fn fail_enclosing_flows(&mut self, halted: NodeIndex) {
        for flow in self.graph.enclosing(halted) {
            if self.run.job(flow).status != Status::Running {
                break;
            }
            self.update(flow, |job| job.status = Status::FailedFinishing);
        }
    }

    /// Ends a node, and passes the turn on.
    pub(super) fn finish(&mut self, node: NodeIndex, status: Status, reason: Option<Message>) {
        self.mark_finished(node, status, reason);
        let graph = self.graph;
        let index = &self.run.index;
        let free =
            graph.children(node).iter().filter(|child| index.unfinished_parents[child.get()] == 0);
        self.next.extend(free.copied().map(Next::Turn));
        if index.unfinished_members[&graph[node].scope] == 0 {
            self.next.push_back(Next::Close(graph[node].scope));
        }

        if status.is_failure() {
            self.spread_failure(node);
        } else if matches!(status, Status::Cancelled | Status::Skipped) {
            // This may have been the last child that could absorb a parent's failure.
            for &parent in &graph[node].parents {
                if self.run.job(parent).status.is_failure() {
                    self.spread_failure(parent);
                }
            }
        }
    }

    fn mark_finished(&mut self, node: NodeIndex, status: Status, reason: Option<Message>) {
        let now = self.now;
        self.update(node, |job| {
            (job.status, job.reason, job.retry_at, job.ended_at) = (status, reason, None, Some(now))
        });
        let index = &mut self.run.index;
        self.graph
            .children(node)
            .iter()
            .for_each(|child| index.unfinished_parents[child.get()] -= 1);
        index.unfinished_members.entry(self.graph[node].scope).and_modify(|count| *count -= 1);
    }

    /// Marks the flows around a failed node as failing, up to the first whose failure is absorbed.
    fn spread_failure(&mut self, failed: NodeIndex) {
        let graph = self.graph;
        for level in std::iter::once(failed).chain(graph.enclosing(failed)) {
            if level != failed && self.run.job(level).status == Status::Running {
                self.update(level, |job| job.status = Status::FailedFinishing);
            }
            if graph.absorbs_failure(level, &self.run.jobs) {
                return;
            }
        }
        if std::mem::replace(&mut self.run.index.failing, true)
            || self.run.status() == Status::Killing
        {
            return;
        }
        self.changes.notices.push(Notice::FirstFailure(failed));
        if self.run.spec.failure_action() == FailureAction::CancelAll {
            self.cancel(&message!("run-job-failed", job = graph[failed].id));
        } else if self.run.status() == Status::Running {
            self.run.state.status = Status::FailedFinishing;
        }
    }

    fn close_embedded(&mut self, flow: NodeIndex) {
        let status = match self.run.job(flow).status {
            Status::Running => Status::Succeeded,
            Status::FailedFinishing => Status::Failed,
            Status::Killing => Status::Killed,
            _ => return,
        };
        let ends = self
            .graph
            .members(Some(flow))
            .iter()
            .filter(|&&member| self.graph.children(member).is_empty());
        let outputs = ends.flat_map(|&end| self.run.job(end).outputs.clone()).collect();
        self.update(flow, |job| job.outputs = outputs);
        self.finish(flow, status, None);
    }

    fn close_run(&mut self) {
        self.run.state.status = match self.run.status() {
            status if status.is_finished() => return,
            Status::Killing => Status::Killed,
            _ if self.run.index.failing => Status::Failed,
            _ => Status::Succeeded,
        };
        self.run.state.ended_at = Some(self.now);
        self.changes.notices.push(Notice::RunEnded);
    }

    /// The one way to change a job, so that the index and the store follow.
    pub(super) fn update(&mut self, node: NodeIndex, change: impl FnOnce(&mut Job)) {
        let job = &mut self.run.jobs[node.get()];
        self.run.index.leave(self.graph, node, job);
        change(job);
        job.updated_at = self.now;
        self.run.index.enter(self.graph, node, job);
        self.changes.jobs.insert(node);
    }
}
