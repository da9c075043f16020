//! The run state machine: state, event and time in; changes and effects out. No I/O.

mod control;
mod follower;
mod graph;
mod index;
mod progress;
mod selection;
#[cfg(test)]
mod simulation;
mod sla;
mod work;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use dagferry_base::lineage::Lineage;
use dagferry_base::{Message, message};
use dagferry_flows::NodeIndex;
use serde::{Deserialize, Serialize};

pub use self::control::Control;
pub use self::graph::Graph;
pub(crate) use self::graph::Plan;
use self::index::Index;
pub(crate) use self::index::Lane;
use self::progress::Step;
pub use self::selection::Selection;
pub(crate) use self::selection::{fresh_jobs, jobs_for_rerun};
pub(crate) use self::work::{Work, work_of};
use crate::executor::{Ending, Outputs};
use crate::{Moment, RunId, RunSpec, Status};

/// One node of a run: a job, or an embedded flow.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, sqlx::FromRow)]
pub struct Job {
    pub status: Status,
    /// How many attempts were started.
    pub attempts: u32,
    pub retries_used: u32,
    pub started_at: Option<Moment>,
    /// When the newest attempt started.
    pub attempt_at: Option<Moment>,
    pub ended_at: Option<Moment>,
    /// The end of its backoff.
    pub retry_at: Option<Moment>,
    pub updated_at: Moment,
    /// The earlier run that did this job, and holds its logs.
    pub kept_from: Option<RunId>,
    /// Why it failed or did not run.
    #[sqlx(json(nullable))]
    pub reason: Option<Message>,
    /// Its last attempt may have done part of its work, which another attempt would do twice.
    #[serde(default)]
    pub unrepeatable: bool,
    /// Its last attempt failed in a way that cannot heal by itself.
    #[serde(default)]
    pub permanent: bool,
    /// The gates that its last attempt failed.
    #[serde(default)]
    #[sqlx(json)]
    pub failed_gates: Vec<String>,
    #[sqlx(json)]
    pub outputs: Outputs,
}

/// What changes in a run, apart from its jobs.
#[derive(Debug, Clone, PartialEq, sqlx::FromRow)]
pub(crate) struct RunState {
    pub(crate) status: Status,
    pub(crate) started_at: Option<Moment>,
    pub(crate) ended_at: Option<Moment>,
    pub(crate) updated_at: Moment,
    pub(crate) restored_at: Option<Moment>,
    /// The SLA rules that have tripped, by position.
    #[sqlx(json)]
    pub(crate) sla_missed: BTreeSet<usize>,
}

#[derive(Debug, Clone)]
pub(crate) enum Event {
    /// The engine has started, and must find its attempts again.
    Recover,
    /// The run's turn has come.
    Begin,
    /// A queued job has been given a slot.
    Admit(NodeIndex),
    Ended {
        node: NodeIndex,
        attempt: u32,
        ending: Ending,
    },
    /// The time of [`Run::next_timer`] has come.
    Timer,
    Control(Control),
    /// A run that this one comes after has ended, and has not succeeded.
    UpstreamFailed(RunId),
}

/// What to do once the changes are committed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Start this attempt, or find it again.
    Launch {
        node: NodeIndex,
        attempt: u32,
    },
    Stop(NodeIndex),
}

/// What happened, for history and alerts.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Notice {
    RunStarted,
    AttemptStarted {
        node: NodeIndex,
        attempt: u32,
        at: Moment,
    },
    AttemptEnded {
        node: NodeIndex,
        attempt: u32,
        status: Status,
        at: Moment,
        reason: Option<Message>,
        lineage: Vec<Lineage>,
    },
    /// The run has its first failure, in this job.
    FirstFailure(NodeIndex),
    /// The rule at this position in the run's options has tripped.
    SlaMissed(usize),
    /// The attempt of this job cannot be reached, and may still be running.
    Unreachable(NodeIndex, Message),
    RunEnded,
}

#[derive(Debug, Default)]
pub(crate) struct Changes {
    pub(crate) jobs: BTreeSet<NodeIndex>,
    pub(crate) effects: Vec<Effect>,
    pub(crate) notices: Vec<Notice>,
}

impl Changes {
    pub(crate) fn extend(&mut self, later: Self) {
        self.jobs.extend(later.jobs);
        self.effects.extend(later.effects);
        self.notices.extend(later.notices);
    }
}

/// Why a control does not apply to a run. Nothing has changed.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    RunIs(Status),

    NoSuchJob(String),

    JobIs(String, Status),

    NothingFailed,

    NotBackingOff(String),

    Unrepeatable(String),
}

#[derive(Debug, Clone)]
pub(crate) struct Run {
    pub(crate) id: RunId,
    pub(crate) spec: Arc<RunSpec>,
    pub(crate) graph: Arc<Graph>,
    state: RunState,
    jobs: Vec<Job>,
    index: Index,
}

impl Run {
    /// Rebuilds a run from all that the store keeps of it.
    pub(crate) fn new(
        id: RunId,
        spec: Arc<RunSpec>,
        graph: Arc<Graph>,
        state: RunState,
        jobs: Vec<Job>,
    ) -> Self {
        let index = Index::of(&graph, &jobs);
        Self { id, spec, graph, state, jobs, index }
    }

    /// If a new run would succeed without starting any job: a node that it cancels, and why.
    pub(crate) fn why_nothing_starts(
        spec: &RunSpec,
        graph: &Arc<Graph>,
        jobs: &[Job],
    ) -> Option<(NodeIndex, Message)> {
        let state = RunState {
            status: Status::Preparing,
            started_at: None,
            ended_at: None,
            updated_at: spec.submitted_at,
            restored_at: None,
            sla_missed: BTreeSet::new(),
        };
        let mut trial =
            Self::new(RunId(0), Arc::new(spec.clone()), Arc::clone(graph), state, jobs.to_vec());
        trial.apply(Event::Begin, spec.submitted_at).ok()?;
        let mut reasons =
            graph.flow().indices().filter_map(|node| Some((node, trial.job(node).reason.clone()?)));
        reasons.next().filter(|_| trial.status() == Status::Succeeded)
    }

    pub(crate) fn apply(&mut self, event: Event, now: Moment) -> Result<Changes, Refusal> {
        let graph = Arc::clone(&self.graph);
        let mut step = Step::new(self, &graph, now);
        match event {
            Event::Recover => step.recover(),
            Event::Begin => step.begin(),
            Event::Admit(node) => step.admit(node),
            Event::Ended { node, attempt, ending } => step.end_attempt(node, attempt, ending),
            Event::UpstreamFailed(run) => step.cancel(&message!("table-upstream-failed", run)),
            Event::Timer => step.end_backoffs(),
            Event::Control(control) => step.control(control)?,
        }
        Ok(step.propagate())
    }

    pub(crate) fn into_parts(self) -> (Arc<RunSpec>, Arc<Graph>, Vec<Job>) {
        (self.spec, self.graph, self.jobs)
    }

    pub(crate) fn state(&self) -> &RunState {
        &self.state
    }

    pub(crate) fn status(&self) -> Status {
        self.state.status
    }

    pub(crate) fn job(&self, node: NodeIndex) -> &Job {
        &self.jobs[node.get()]
    }

    /// Whether it has a failure that nothing absorbs.
    pub(crate) fn is_failing(&self) -> bool {
        self.index.failing
    }

    /// Whether its queued jobs may be given slots.
    pub(crate) fn admits_jobs(&self) -> bool {
        matches!(self.status(), Status::Running | Status::FailedFinishing)
    }

    /// The jobs that wait for a slot, lane by lane, most urgent first.
    pub(crate) fn queued(&self) -> impl Iterator<Item = (&Lane, impl Iterator<Item = NodeIndex>)> {
        self.index.queued.iter().map(|(lane, jobs)| (lane, jobs.iter().map(|&(_, node)| node)))
    }

    /// The jobs that have a live attempt.
    pub(crate) fn attempting(&self) -> impl Iterator<Item = NodeIndex> {
        self.index.attempting.iter().copied()
    }

    /// When the run next needs an [`Event::Timer`].
    pub(crate) fn next_timer(&self) -> Option<Moment> {
        let backoff = self.index.backing_off.first().map(|&(until, _)| until);
        backoff.into_iter().chain(self.next_sla_deadline()).min()
    }

    /// The merged outputs of a node's parents, and the same for each embedded flow around it.
    pub(crate) fn inputs(&self, node: NodeIndex) -> HashMap<NodeIndex, Outputs> {
        let of = |level: NodeIndex| {
            let parents = self.graph[level].parents.iter();
            (level, parents.flat_map(|&parent| self.job(parent).outputs.clone()).collect())
        };
        std::iter::once(node).chain(self.graph.enclosing(node)).map(of).collect()
    }
}
