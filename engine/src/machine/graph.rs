use std::collections::{HashMap, HashSet};
use std::ops::Index;
use std::sync::OnceLock;

use dagferry_base::message;
use dagferry_flows::{Condition, Flow, Gate, JobTypeSpec, JobTypeSpecs, Node, NodeIndex, Policy};
use serde::{Deserialize, Serialize};

use super::Job;
use crate::secrets::ProjectKey;
use crate::{Error, Result, Status};

/// The embedded flow that holds a node, or `None` at the top.
pub(super) type Scope = Option<NodeIndex>;

/// What a run stores of its flow, so that it needs nothing else to go on.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) flow: Flow,
    /// One for each node.
    pub(crate) policies: Vec<Policy>,
}

/// A run's frozen flow, ready for look-ups.
#[derive(Debug)]
pub struct Graph {
    plan: Plan,
    job_types: JobTypeSpecs,
    members: HashMap<Scope, Vec<NodeIndex>>,
    by_id: HashMap<String, NodeIndex>,
    /// Whether a node has children, all with a condition that allows for its failure.
    guarded: Vec<bool>,
    /// For conditions on outputs that hold a password.
    key: OnceLock<ProjectKey>,
}

impl Graph {
    pub(crate) fn new(plan: Plan, job_types: JobTypeSpecs) -> Self {
        let flow = &plan.flow;
        let mut members: HashMap<Scope, Vec<NodeIndex>> = HashMap::new();
        for node in flow.indices() {
            members.entry(flow[node].scope).or_default().push(node);
        }
        let allows_failure = |child: &NodeIndex| gate_of(&flow[*child]) != Gate::AllSuccess;
        let is_guarded =
            |node: &Node| !node.children.is_empty() && node.children.iter().all(allows_failure);
        let guarded = flow.nodes.iter().map(is_guarded).collect();
        let by_id = flow.indices().map(|node| (flow[node].id.clone(), node)).collect();
        Self { plan, job_types, members, by_id, guarded, key: OnceLock::new() }
    }

    pub(crate) fn decrypt_outputs_with(&self, key: ProjectKey) {
        self.key.get_or_init(|| key);
    }

    pub fn flow(&self) -> &Flow {
        &self.plan.flow
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    pub(crate) fn job_types(&self) -> JobTypeSpecs {
        self.job_types
    }

    /// `None` for an embedded flow, and for a site's own type.
    pub(crate) fn job_type(&self, node: NodeIndex) -> Option<&'static JobTypeSpec> {
        self.job_types.get(&self[node].job_type)
    }

    pub fn policy(&self, node: NodeIndex) -> &Policy {
        &self.plan.policies[node.get()]
    }

    /// Whether a job follows a log, and so runs until it is stopped.
    pub fn follows(&self, node: NodeIndex) -> bool {
        self.policy(node).follow && self.is_sync(node)
    }

    pub fn is_sync(&self, node: NodeIndex) -> bool {
        self.job_type(node).is_some_and(|spec| spec.reports_syncs)
    }

    pub(crate) fn has_followers(&self) -> bool {
        self.flow().indices().any(|node| self.follows(node))
    }

    pub fn children(&self, node: NodeIndex) -> &[NodeIndex] {
        &self[node].children
    }

    /// The nodes directly inside an embedded flow, or with `None` the top-level ones.
    pub fn members(&self, scope: Option<NodeIndex>) -> &[NodeIndex] {
        self.members.get(&scope).map_or(&[], Vec::as_slice)
    }

    /// The node with this nested id.
    pub fn find(&self, id: &str) -> Option<NodeIndex> {
        self.by_id.get(id).copied()
    }

    pub(crate) fn require(&self, id: &str) -> Result<NodeIndex> {
        let missing = || message!("engine-no-job", flow = self.flow().name, job = id);
        self.find(id).ok_or_else(|| Error::Invalid(missing()))
    }

    /// The embedded flows around a node, innermost first.
    pub(crate) fn enclosing(&self, node: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        std::iter::successors(self[node].scope, |&scope| self[scope].scope)
    }

    /// A node and all that is nested in it.
    pub(crate) fn with_contents(&self, node: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        let mut rest = vec![node];
        std::iter::from_fn(move || {
            rest.pop().inspect(|&node| rest.extend(self.members(Some(node))))
        })
    }

    pub(super) fn gate(&self, node: NodeIndex) -> Gate {
        gate_of(&self[node])
    }

    /// Whether a node's condition lets it run, now that its parents have finished.
    pub(super) fn condition_met(&self, node: NodeIndex, jobs: &[Job]) -> bool {
        let output = |sibling: &str, key: &str| self.output(node, sibling, key, jobs);
        self.gate_admits(node, jobs)
            && self[node].condition.as_ref().is_none_or(|c| c.holds(output))
    }

    /// Whether a node's unmet condition rests on an output that a successful job did not write.
    pub(super) fn condition_lacks_output(&self, node: NodeIndex, jobs: &[Job]) -> bool {
        let output = |sibling: &str, key: &str| self.output(node, sibling, key, jobs);
        let has_succeeded = |source: NodeIndex| jobs[source.get()].status == Status::Succeeded;
        self.gate_admits(node, jobs)
            && self.unwritten_outputs(node, jobs).any(|(source, _)| has_succeeded(source))
            && !self[node].condition.as_ref().is_some_and(|c| c.is_disproved(output))
    }

    /// The outputs that a node's condition reads and that are not there: a sibling and a key.
    pub(crate) fn unwritten_outputs(
        &self,
        node: NodeIndex,
        jobs: &[Job],
    ) -> impl Iterator<Item = (NodeIndex, String)> {
        let read = self[node].condition.iter().flat_map(Condition::outputs);
        read.filter(move |(name, key)| self.output(node, name, key, jobs).is_none())
            .filter_map(move |(name, key)| Some((self.sibling(node, &name)?, key)))
    }

    fn gate_admits(&self, node: NodeIndex, jobs: &[Job]) -> bool {
        let parents = &self[node].parents;
        let good = parents.iter().filter(|parent| jobs[parent.get()].status.is_good()).count();
        self.gate(node).admits(good, parents.len() - good)
    }

    /// An output of one of a node's siblings.
    fn output(&self, node: NodeIndex, sibling: &str, key: &str, jobs: &[Job]) -> Option<String> {
        let outputs = &jobs[self.sibling(node, sibling)?.get()].outputs;
        let stored = outputs.get(key).or_else(|| {
            let project_key = self.key.get()?;
            Some(outputs.iter().find(|(name, _)| project_key.clear_name(name) == key)?.1)
        })?;
        let clear = self.key.get().and_then(|key| key.decrypt(stored, &mut Vec::new()));
        Some(clear.unwrap_or_else(|| stored.clone()))
    }

    fn sibling(&self, node: NodeIndex, name: &str) -> Option<NodeIndex> {
        match self[node].scope {
            Some(scope) => self.find(&format!("{}:{name}", self[scope].id)),
            None => self.find(name),
        }
    }

    /// The jobs whose outputs a node's condition reads. Those of an embedded flow are its last jobs'.
    pub(crate) fn condition_inputs(&self, node: NodeIndex) -> Vec<NodeIndex> {
        let read = self[node].condition.iter().flat_map(Condition::outputs);
        let mut rest: Vec<_> = read.filter_map(|(name, _)| self.sibling(node, &name)).collect();
        let mut inputs = Vec::new();
        while let Some(input) = rest.pop() {
            match self.members(Some(input)) {
                [] => inputs.push(input),
                members => rest.extend(members.iter().filter(|&&it| self.children(it).is_empty())),
            }
        }
        inputs
    }

    /// Whether a node, or a flow around it, has failed, and a fallback has done its work instead.
    ///
    /// A `one_success` job after both says that either is enough. Without one, an `all_failed` job
    /// may just raise an alarm.
    pub(super) fn has_substitute(&self, node: NodeIndex, jobs: &[Job]) -> bool {
        let status = |node: NodeIndex| jobs[node.get()].status;
        let is_replaced = |failed: NodeIndex| {
            let fallbacks = self.fallbacks(failed, jobs);
            let has_replaced = |parent: &NodeIndex| {
                fallbacks.contains(parent) && status(*parent) == Status::Succeeded
            };
            self.children(failed).iter().any(|&join| {
                self.gate(join) == Gate::OneSuccess
                    && !matches!(status(join), Status::Cancelled | Status::Skipped)
                    && self[join].parents.iter().any(has_replaced)
            })
        };
        std::iter::once(node).chain(self.enclosing(node)).any(|level| {
            status(level).is_failure() && self.guarded[level.get()] && is_replaced(level)
        })
    }

    /// The nodes that ran only because this one failed: its `all_failed` children, and their own
    /// next steps and fallbacks.
    fn fallbacks(&self, failed: NodeIndex, jobs: &[Job]) -> HashSet<NodeIndex> {
        let status = |node: NodeIndex| jobs[node.get()].status;
        let (mut found, mut rest) = (HashSet::new(), vec![failed]);
        while let Some(node) = rest.pop() {
            let gate = if status(node).is_good() { Gate::AllSuccess } else { Gate::AllFailed };
            for &child in self.children(node) {
                let has_run = status(child) != Status::Cancelled
                    && self.with_contents(child).all(|it| status(it) != Status::Skipped);
                if self.gate(child) == gate && has_run && found.insert(child) {
                    rest.push(child);
                }
            }
        }
        found
    }

    /// Whether a node's failure is dealt with by its children, so that the flow need not fail.
    ///
    /// It is not if all of them turn out not to run: the failure would vanish.
    pub(super) fn absorbs_failure(&self, node: NodeIndex, jobs: &[Job]) -> bool {
        let may_run = |child: &NodeIndex| {
            !matches!(jobs[child.get()].status, Status::Cancelled | Status::Skipped)
        };
        self.guarded[node.get()] && self.children(node).iter().rev().any(may_run)
    }
}

fn gate_of(node: &Node) -> Gate {
    node.condition.as_ref().map(Condition::gate).unwrap_or_default()
}

impl Index<NodeIndex> for Graph {
    type Output = Node;

    fn index(&self, node: NodeIndex) -> &Node {
        &self.plan.flow[node]
    }
}
