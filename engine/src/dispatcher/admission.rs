//! Decides among runs: which may begin, and which jobs get the free slots. No I/O.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use dagferry_base::{Message, ToMessage, display_as_message, message};
use dagferry_flows::NodeIndex;
use jiff::civil::Date;
use serde::Serialize;

use crate::machine::{Lane, Run};
use crate::pools::SLOTS_OF_UNKNOWN_POOL;
use crate::{Concurrency, Moment, Pipeline, ProjectId, RunId, Status};

/// What keeps a run or a job from going on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(tag = "for", rename_all = "snake_case")]
pub enum Waiting {
    Resume,

    Backoff {
        until: Moment,
    },

    RunSlot {
        slots: u32,
    },

    ServerSlot {
        slots: u32,
    },

    PoolSlot {
        pool: String,
        slots: u32,
    },

    EarlierRun {
        run: RunId,
    },

    Success {
        target: String,
        #[schema(value_type = String, format = Date)]
        date: Date,
    },

    Table {
        target: String,
        #[schema(value_type = String, format = Date)]
        date: Date,
    },

    UpstreamRun {
        run: RunId,
    },

    Disk,

    /// Its executor cannot start it yet.
    Start {
        #[schema(value_type = Object)]
        reason: Message,
    },

    /// It cannot be reached, and is not proved dead.
    Unreachable {
        #[schema(value_type = Object)]
        reason: Message,
    },
}

impl ToMessage for Waiting {
    fn to_message(&self) -> Message {
        match self {
            Self::Resume => message!("run-waiting-resume"),
            Self::Backoff { until } => message!("run-waiting-backoff", until),
            Self::RunSlot { slots } => message!("run-waiting-run-slot", slots),
            Self::ServerSlot { slots } => message!("run-waiting-server-slot", slots),
            Self::PoolSlot { pool, slots } => message!("run-waiting-pool-slot", pool, slots),
            Self::EarlierRun { run } => message!("run-waiting-earlier-run", run),
            Self::Success { target, date } => message!("run-waiting-success", target, date),
            Self::Table { target, date } => message!("table-waiting", target, date),
            Self::UpstreamRun { run } => message!("table-waiting-upstream", run),
            Self::Disk => message!("run-waiting-disk"),
            Self::Start { reason } | Self::Unreachable { reason } => reason.clone(),
        }
    }
}

display_as_message!(Waiting);

pub(super) struct Limits {
    slots: u32,
    pub(super) pools: HashMap<String, u32>,
    /// Runs whose previous date has not succeeded yet.
    pub(super) held: BTreeSet<RunId>,
    /// The free bytes, while they are too few.
    pub(super) low_disk: Option<u64>,
}

impl Limits {
    pub(super) fn new(slots: u32) -> Self {
        Self { slots, pools: HashMap::new(), held: BTreeSet::new(), low_disk: None }
    }
}

/// The live runs at one moment, and the slots that they hold.
pub(super) struct Admission<'a> {
    runs: &'a BTreeMap<RunId, Run>,
    limits: &'a Limits,
    /// Each flow's runs that later ones may have to wait for, oldest first.
    ahead: HashMap<(ProjectId, &'a str), Vec<&'a Run>>,
    taken: u32,
    taken_by_run: HashMap<RunId, u32>,
    taken_by_pool: HashMap<String, u32>,
}

impl<'a> Admission<'a> {
    pub(super) fn new(runs: &'a BTreeMap<RunId, Run>, limits: &'a Limits) -> Self {
        let (ahead, taken_by_run, taken_by_pool) = Default::default();
        let mut admission = Self { runs, limits, ahead, taken: 0, taken_by_run, taken_by_pool };
        // A held run blocks nobody: the run that will release it may come later.
        for run in runs
            .values()
            .filter(|run| !run.status().is_finished() && !limits.held.contains(&run.id))
        {
            admission.ahead.entry((run.spec.project, &run.spec.flow)).or_default().push(run);
            run.attempting().for_each(|node| admission.take(run, &Lane::of(&run.graph, node)));
        }
        admission
    }

    /// The runs whose turn has come.
    pub(super) fn beginning(&self) -> Vec<RunId> {
        let may_begin =
            |run: &&Run| run.status() == Status::Preparing && self.run_waits(run).is_none();
        self.runs.values().filter(may_begin).map(|run| run.id).collect()
    }

    /// The runs that must not start, each with the run before it that has not succeeded.
    ///
    /// They end in the same commit as that run. So a run that is no longer live has succeeded.
    pub(super) fn cut_off(&self) -> Vec<(RunId, RunId)> {
        let waits = |run: &&Run| matches!(run.status(), Status::Preparing | Status::Paused);
        let pairs = self
            .runs
            .values()
            .filter(waits)
            .flat_map(|run| self.upstream(run).map(|other| (run.id, other)));
        let failed = pairs.filter(|(_, other)| other.status().is_finished());
        failed.map(|(id, other)| (id, other.id)).collect()
    }

    /// The runs that this one comes after, unless they have succeeded.
    fn upstream(&self, run: &Run) -> impl Iterator<Item = &'a Run> {
        let live = run.spec.after.iter().filter_map(|id| self.runs.get(id));
        live.filter(|other| !other.is_clean_success())
    }

    /// Hands out the free slots: by priority, then to the oldest run.
    pub(super) fn grant_slots(mut self) -> Vec<(RunId, NodeIndex)> {
        let mut candidates = Vec::new();
        for run in self.runs.values().filter(|run| run.admits_jobs()) {
            for (lane, jobs) in
                run.queued().filter(|(lane, _)| self.lane_waits(run, lane).is_none())
            {
                let most = if *lane == Lane::Free {
                    u32::MAX
                } else {
                    run.spec.parallel.min(self.limits.slots)
                };
                for node in jobs
                    .filter(|&node| self.pipeline_waits(run, node).is_none())
                    .take(most as usize)
                {
                    let priority =
                        run.graph.policy(node).priority.saturating_add(run.spec.options.priority);
                    candidates.push((Reverse(priority), run, node, lane));
                }
            }
        }
        candidates.sort_unstable_by_key(|&(priority, run, node, _)| (priority, run.id, node));

        let mut granted = Vec::new();
        for (_, run, node, lane) in candidates {
            if self.lane_waits(run, lane).is_none() {
                self.take(run, lane);
                granted.push((run.id, node));
            }
        }
        granted
    }

    pub(super) fn explain(&self, id: RunId) -> Vec<(Option<NodeIndex>, Waiting)> {
        let Some(run) = self.runs.get(&id) else { return Vec::new() };
        if run.status() == Status::Preparing {
            return self.run_waits(run).map(|waiting| (None, waiting)).into_iter().collect();
        }
        let job_waits = |node| match run.job(node).retry_at {
            _ if run.status() == Status::Paused => Some(Waiting::Resume),
            Some(until) => Some(Waiting::Backoff { until }),
            None => self
                .pipeline_waits(run, node)
                .or_else(|| self.lane_waits(run, &Lane::of(&run.graph, node))),
        };
        let queued =
            run.graph.flow().indices().filter(|&node| run.job(node).status == Status::Queued);
        queued.filter_map(|node| Some((Some(node), job_waits(node)?))).collect()
    }

    /// The running and the queued jobs of each pool.
    pub(super) fn pool_use(self) -> HashMap<String, (u32, u32)> {
        let mut pools: HashMap<_, _> =
            self.taken_by_pool.into_iter().map(|(pool, taken)| (pool, (taken, 0))).collect();
        for (lane, jobs) in self.runs.values().flat_map(Run::queued) {
            if let Lane::Slot { pool: Some(pool) } = lane {
                jobs.for_each(|_| pools.entry(pool.clone()).or_default().1 += 1);
            }
        }
        pools
    }

    fn take(&mut self, run: &Run, lane: &Lane) {
        let Lane::Slot { pool } = lane else { return };
        self.taken += 1;
        *self.taken_by_run.entry(run.id).or_default() += 1;
        if let Some(pool) = pool {
            *self.taken_by_pool.entry(pool.clone()).or_default() += 1;
        }
    }

    /// The flow's runs that are not held: those before this one, and the rest.
    fn runs_around(&self, run: &Run) -> (&[&'a Run], &[&'a Run]) {
        let all = self
            .ahead
            .get(&(run.spec.project, &self.runs[&run.id].spec.flow))
            .map_or(&[][..], Vec::as_slice);
        all.split_at(all.partition_point(|other| other.id < run.id))
    }

    fn run_waits(&self, run: &Run) -> Option<Waiting> {
        if self.limits.held.contains(&run.id) {
            let date = run.spec.biz_date().yesterday().ok()?;
            return Some(Waiting::Success { target: run.spec.flow.clone(), date });
        }
        if let Some(other) = self.upstream(run).next() {
            return Some(Waiting::UpstreamRun { run: other.id });
        }
        let queues = |run: &Run| run.spec.options.concurrency == Concurrency::Queue;
        if !queues(run) {
            return None;
        }
        let (earlier, later) = self.runs_around(run);
        // One of the queue may have gone past while this one was held.
        let started_later =
            || later.iter().find(|it| queues(it) && it.state().started_at.is_some());
        earlier.last().or_else(started_later).map(|other| Waiting::EarlierRun { run: other.id })
    }

    fn lane_waits(&self, run: &Run, lane: &Lane) -> Option<Waiting> {
        if self.limits.low_disk.is_some() {
            return Some(Waiting::Disk);
        }
        let Lane::Slot { pool } = lane else { return None };
        if let Some(pool) = pool {
            let slots = self.limits.pools.get(pool).copied().unwrap_or(SLOTS_OF_UNKNOWN_POOL);
            if self.taken_by_pool.get(pool).copied().unwrap_or_default() >= slots {
                return Some(Waiting::PoolSlot { pool: pool.clone(), slots });
            }
        }
        if self.taken_by_run.get(&run.id).is_some_and(|&taken| taken >= run.spec.parallel) {
            return Some(Waiting::RunSlot { slots: run.spec.parallel });
        }
        (self.taken >= self.limits.slots)
            .then_some(Waiting::ServerSlot { slots: self.limits.slots })
    }

    fn pipeline_waits(&self, run: &Run, node: NodeIndex) -> Option<Waiting> {
        let Concurrency::Pipeline(level) = run.spec.options.concurrency else { return None };
        // Not just the newest: its job may have been cancelled while an older run's still works.
        let blocker = self
            .runs_around(run)
            .0
            .iter()
            .rev()
            .find(|earlier| holds_back(earlier, &run.graph[node].id, level));
        blocker.map(|earlier| Waiting::EarlierRun { run: earlier.id })
    }
}

/// Whether an unfinished run holds back the job with this id in a later one.
fn holds_back(earlier: &Run, id: &str, level: Pipeline) -> bool {
    let graph = &earlier.graph;
    let unfinished = |node: NodeIndex| !earlier.job(node).status.is_finished();
    match (level, graph.find(id)) {
        (Pipeline::WholeRun, _) => true,
        (_, None) => false,
        (Pipeline::SameJob, Some(node)) => unfinished(node),
        (Pipeline::JobAndChildren, Some(node)) => {
            // After an embedded flow's last job come the children of that flow.
            let mut levels = std::iter::once(node).chain(graph.enclosing(node));
            let children =
                levels.find_map(|level| Some(graph.children(level)).filter(|all| !all.is_empty()));
            let mut next = children.unwrap_or_default().to_vec();
            while let Some(child) = next.pop() {
                if graph[child].is_flow() {
                    next.extend(
                        graph
                            .members(Some(child))
                            .iter()
                            .filter(|&&first| graph[first].parents.is_empty()),
                    );
                } else if unfinished(child) {
                    return true;
                }
            }
            unfinished(node)
        }
    }
}
