//! Look-ups that follow from the jobs' statuses. They make an event cost only what it changes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use dagferry_flows::NodeIndex;

use super::graph::Scope;
use super::{Graph, Job};
use crate::{Moment, Status};

/// What a job needs in order to start.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lane {
    /// Nothing: it only waits, and might otherwise hold the slot that its cause needs. Or it
    /// follows a log, and would never give its slot back.
    Free,
    /// A slot of its run and of the server, and one of this pool if it names one.
    Slot { pool: Option<String> },
}

impl Lane {
    pub(crate) fn of(graph: &Graph, node: NodeIndex) -> Self {
        if graph.follows(node) || graph.job_type(node).is_some_and(|spec| !spec.takes_slot) {
            Self::Free
        } else {
            Self::Slot { pool: graph.policy(node).pool.clone() }
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Index {
    /// For each node, how many of its parents are unfinished.
    pub(super) unfinished_parents: Vec<usize>,
    pub(super) unfinished_members: HashMap<Scope, usize>,
    pub(super) queued: BTreeMap<Lane, BTreeSet<(Reverse<i32>, NodeIndex)>>,
    pub(super) backing_off: BTreeSet<(Moment, NodeIndex)>,
    pub(super) attempting: BTreeSet<NodeIndex>,
    /// Whether the run has a failure that nothing absorbs.
    pub(super) failing: bool,
}

impl Index {
    pub(super) fn of(graph: &Graph, jobs: &[Job]) -> Self {
        let mut index = Self { unfinished_parents: vec![0; jobs.len()], ..Self::default() };
        for (node, job) in graph.flow().indices().zip(jobs) {
            let members = index.unfinished_members.entry(graph[node].scope).or_default();
            if !job.status.is_finished() {
                *members += 1;
                graph
                    .children(node)
                    .iter()
                    .for_each(|child| index.unfinished_parents[child.get()] += 1);
            }
            index.enter(graph, node, job);
        }
        let fails = |node: &NodeIndex| {
            let status = jobs[node.get()].status;
            (status.is_failure() || status == Status::FailedFinishing)
                && !graph.absorbs_failure(*node, jobs)
        };
        index.failing = graph.members(None).iter().any(fails);
        index
    }

    /// Files a job under its present status.
    pub(super) fn enter(&mut self, graph: &Graph, node: NodeIndex, job: &Job) {
        match (job.status, job.retry_at) {
            (Status::Queued, Some(until)) => self.backing_off.insert((until, node)),
            (Status::Queued, None) => {
                self.queued.entry(Lane::of(graph, node)).or_default().insert(rank(graph, node))
            }
            (status, _) => {
                status.is_active() && !graph[node].is_flow() && self.attempting.insert(node)
            }
        };
    }

    /// Undoes [`Self::enter`].
    pub(super) fn leave(&mut self, graph: &Graph, node: NodeIndex, job: &Job) {
        match (job.status, job.retry_at) {
            (Status::Queued, Some(until)) => self.backing_off.remove(&(until, node)),
            (Status::Queued, None) => self
                .queued
                .get_mut(&Lane::of(graph, node))
                .is_some_and(|lane| lane.remove(&rank(graph, node))),
            _ => self.attempting.remove(&node),
        };
    }
}

fn rank(graph: &Graph, node: NodeIndex) -> (Reverse<i32>, NodeIndex) {
    (Reverse(graph.policy(node).priority), node)
}
