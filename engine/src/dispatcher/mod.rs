//! The one task that owns the live runs. It decides, commits in groups, and only then acts.

mod admission;
mod launch;
mod outage;
mod table_wait;
mod wait;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use dagferry_base::{Message, ToMessage, message};
use dagferry_flows::NodeIndex;
use jiff::civil::Date;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

pub use self::admission::Waiting;
use self::admission::{Admission, Limits};
use crate::executor::{AttemptKey, Ending};
use crate::machine::{Changes, Effect, Event, Notice, Refusal, Run};
use crate::projects::Privileges;
use crate::runs::rows;
use crate::{
    Control, Engine, Error, Job, Moment, ProjectId, Result, RunId, RunSpec, Status, failpoint,
    pools,
};

/// How often to look again while the disk is full or the store fails. No event reports their recovery.
const RECHECK_INTERVAL: Duration = Duration::from_secs(1);

/// A committed change to a run.
#[derive(Debug, Clone)]
pub struct Change {
    pub run: RunId,
    pub project: ProjectId,
    pub status: Status,
    /// The jobs that changed, as they are now.
    pub jobs: Arc<[(NodeIndex, Job)]>,
    spec: Arc<RunSpec>,
    has_loaded_tables: bool,
}

impl Change {
    fn is_of(&self, project: ProjectId, flow: &str, date: Date) -> bool {
        self.project == project && self.spec.flow == flow && self.spec.biz_date() == date
    }
}

type Reply<T> = oneshot::Sender<T>;

/// `None` if the run is not live.
type ControlResult = Option<Result<(), Refusal>>;

pub(crate) enum Command {
    /// The store has new runs, or other pools.
    Refresh,
    /// A failure was dismissed, which may release runs that wait for their previous date.
    Dismissed,
    Ended {
        run: RunId,
        node: NodeIndex,
        attempt: u32,
        ending: Ending,
    },
    Control(RunId, Control, Reply<Result<ControlResult>>),
    /// A live attempt says what it waits for.
    Awaits(RunId, NodeIndex, Option<Waiting>),
    Waiting(RunId, Reply<Vec<(Option<NodeIndex>, Waiting)>>),
    /// Asks for the runs whose flows have a follower.
    Following(Reply<Vec<Run>>),
    /// Asks for the running and queued jobs of each pool.
    PoolUse(Reply<HashMap<String, (u32, u32)>>),
}

impl Engine {
    pub(crate) fn send_command(&self, command: Command) {
        // With no dispatcher, the next one learns it all from the store.
        let _ = self.shared.dispatcher.send(command);
    }

    pub(crate) async fn ask<T>(&self, command: impl FnOnce(Reply<T>) -> Command) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.send_command(command(reply));
        answer.await.map_err(|_| Error::Unavailable(message!("engine-not-running")))
    }
}

/// A live attempt, as the dispatcher holds it.
#[derive(Default)]
struct Launched {
    stop: CancellationToken,
    awaits: Option<Waiting>,
    has_alerted: bool,
}

pub(crate) struct Dispatcher {
    engine: Engine,
    inbox: mpsc::UnboundedReceiver<Command>,
    runs: BTreeMap<RunId, Run>,
    launched: HashMap<(RunId, NodeIndex), Launched>,
    limits: Limits,
    /// Every unfinished run up to this one is in `runs`.
    newest: RunId,
    /// Whether the store may know of runs, pools or successes that we do not.
    stale: bool,
    /// The held runs whose previous date may have succeeded since we last asked.
    releasable: BTreeSet<RunId>,
    uncommitted: BTreeMap<RunId, Changes>,
    /// Controls that were accepted, and wait for the commit.
    unanswered: Vec<(Control, Reply<Result<ControlResult>>)>,
    store_fault: Option<Message>,
}

impl Dispatcher {
    pub(crate) async fn recover(
        engine: Engine,
        inbox: mpsc::UnboundedReceiver<Command>,
    ) -> Result<Self> {
        let mut dispatcher = Self {
            limits: Limits::new(engine.config().jobs.parallel.get()),
            engine,
            inbox,
            runs: BTreeMap::new(),
            launched: HashMap::new(),
            newest: RunId(0),
            stale: false,
            releasable: BTreeSet::new(),
            uncommitted: BTreeMap::new(),
            unanswered: Vec::new(),
            store_fault: None,
        };
        dispatcher.refresh().await?;
        Ok(dispatcher)
    }

    pub(crate) fn newest_run(&self) -> Option<RunId> {
        self.runs.keys().next_back().copied()
    }

    pub(crate) async fn run(mut self) {
        loop {
            self.store_fault = self.turn().await.err().map(|error| error.to_message());
            self.stop_without_commit();
            self.report_outage();
            self.wait_for_work().await;
        }
    }

    /// A failure leaves the changes uncommitted and their effects undone, for the next turn.
    async fn turn(&mut self) -> Result<()> {
        if self.stale {
            self.refresh().await?;
        }
        self.decide();
        if !self.uncommitted.is_empty() {
            let privileges = self.commit().await?;
            self.act(&privileges);
        }
        Ok(())
    }

    async fn wait_for_work(&mut self) {
        if self.store_fault.is_none() && self.stale {
            return;
        }
        let is_blocked = self.store_fault.is_some() || self.limits.low_disk.is_some();
        let recheck = is_blocked.then(|| Moment::now() + RECHECK_INTERVAL);
        let timer = self.runs.values().filter_map(Run::next_timer).chain(recheck).min();
        let mut next = tokio::select! {
            command = self.inbox.recv() => command,
            () = async { timer.unwrap_or_default().reached().await }, if timer.is_some() => None,
        };
        // All that has come meanwhile shares one commit.
        while let Some(command) = next {
            self.receive(command).await;
            next = self.inbox.try_recv().ok();
        }
    }

    async fn receive(&mut self, command: Command) {
        match command {
            Command::Refresh => self.stale = true,
            Command::Dismissed => {
                self.releasable.extend(&self.limits.held);
                self.stale = true;
            }
            Command::Ended { run, node, attempt, ending } => {
                failpoint::pass("engine-heard-outcome");
                self.launched.remove(&(run, node));
                self.apply(run, Event::Ended { node, attempt, ending });
            }
            Command::Control(run, control, reply) => {
                // The run may have been submitted a moment ago.
                if run > self.newest
                    && let Err(error) = self.refresh().await
                {
                    self.store_fault = Some(error.to_message());
                }
                if let Some(fault) = &self.store_fault
                    && !(outage::is_stop(&control) && run <= self.newest)
                {
                    let _ = reply.send(Err(Error::Unavailable(fault.clone())));
                    return;
                }
                match self.apply(run, Event::Control(control.clone())) {
                    Some(Ok(())) => self.unanswered.push((control, reply)),
                    refused => drop(reply.send(Ok(refused))),
                }
            }
            Command::Awaits(run, node, what) => self.note_waiting(run, node, what),
            Command::Waiting(run, reply) => {
                let mut waiting = Admission::new(&self.runs, &self.limits).explain(run);
                let own = self.launched.iter().filter(|((id, _), _)| *id == run);
                waiting.extend(own.filter_map(|(&(_, node), attempt)| {
                    Some((Some(node), attempt.awaits.clone()?))
                }));
                let _ = reply.send(waiting);
            }
            Command::Following(reply) => {
                let has_followers = |run: &&Run| run.graph.has_followers();
                let _ = reply.send(self.runs.values().filter(has_followers).cloned().collect());
            }
            Command::PoolUse(reply) => {
                drop(reply.send(Admission::new(&self.runs, &self.limits).pool_use()))
            }
        }
    }

    fn note_waiting(&mut self, run: RunId, node: NodeIndex, what: Option<Waiting>) {
        let Some(attempt) = self.launched.get_mut(&(run, node)) else { return };
        if let Some(Waiting::Unreachable { reason }) = &what
            && !std::mem::replace(&mut attempt.has_alerted, true)
        {
            let notice = Notice::Unreachable(node, reason.clone());
            self.uncommitted.entry(run).or_default().notices.push(notice);
        }
        attempt.awaits = what;
    }

    fn apply(&mut self, id: RunId, event: Event) -> ControlResult {
        let changes = self.runs.get_mut(&id)?.apply(event, Moment::now());
        Some(changes.map(|changes| self.uncommitted.entry(id).or_default().extend(changes)))
    }

    /// Reads what others have committed. New and interrupted runs are taken up alike.
    async fn refresh(&mut self) -> Result<()> {
        self.stale = true;
        let mut snapshot = self.engine.store().reader().begin().await?;
        self.limits.pools = pools::slots(&mut *snapshot).await?;
        let unfinished = sqlx::query_scalar(
            "SELECT id FROM runs INDEXED BY runs_unfinished WHERE ended_at IS NULL AND id > ? ORDER BY id",
        );
        for id in unfinished.bind(self.newest).fetch_all(&mut *snapshot).await? {
            let run = self.engine.load_run(&mut snapshot, id).await?;
            if run.spec.options.after_previous_date && run.state().started_at.is_none() {
                self.limits.held.insert(id);
                self.releasable.insert(id);
            }
            self.runs.insert(id, run);
            self.newest = id;
            self.apply(id, Event::Recover);
        }
        for run in self.releasable.iter().filter_map(|id| self.runs.get(id)) {
            if wait::previous_date_succeeded(&mut snapshot, &run.spec).await? {
                self.limits.held.remove(&run.id);
            }
        }
        self.releasable.clear();
        self.stale = false;
        Ok(())
    }

    fn decide(&mut self) {
        let now = Moment::now();
        let due = self.runs.values().filter(|run| run.next_timer().is_some_and(|at| at <= now));
        for id in due.map(|run| run.id).collect::<Vec<_>>() {
            self.apply(id, Event::Timer);
        }

        // A run may end as it begins, and so make way for the next.
        loop {
            let admission = Admission::new(&self.runs, &self.limits);
            let (beginning, cut_off) = (admission.beginning(), admission.cut_off());
            if beginning.is_empty() && cut_off.is_empty() {
                break;
            }
            for (id, upstream) in cut_off {
                // Two of its upstream runs may have failed at once.
                if !self.runs[&id].status().is_finished() {
                    self.apply(id, Event::UpstreamFailed(upstream));
                }
            }
            for id in beginning {
                self.apply(id, Event::Begin);
            }
        }

        self.limits.low_disk = self.engine.low_disk();
        if self.store_fault.is_none() || self.uncommitted.is_empty() {
            for (id, node) in Admission::new(&self.runs, &self.limits).grant_slots() {
                self.apply(id, Event::Admit(node));
            }
        }
    }

    /// Gives the privileges of the projects that start an attempt. They are read while the commit
    /// waits for the disk.
    async fn commit(&mut self) -> Result<HashMap<ProjectId, Privileges>> {
        let mut transaction = self.engine.store().write().await?;
        let (mut has_alerts, mut starting) = (false, HashSet::new());
        for (id, changes) in &self.uncommitted {
            rows::save(&mut transaction, &self.runs[id], changes, self.engine.backends()).await?;
            has_alerts |= self
                .engine
                .enqueue_alerts(&mut transaction, &self.runs[id], &changes.notices)
                .await?;
            if changes.notices.iter().any(|it| matches!(it, Notice::AttemptStarted { .. })) {
                starting.insert(self.runs[id].spec.project);
            }
        }
        failpoint::pass("engine-before-commit");
        let read_privileges = async {
            let mut all = HashMap::new();
            for project in starting {
                let found = self.engine.privileges(project).await;
                all.extend(found.ok().map(|privileges| (project, privileges)));
            }
            all
        };
        let (committed, privileges) = tokio::join!(transaction.commit(), read_privileges);
        committed?;
        failpoint::pass("engine-committed");
        if has_alerts {
            self.engine.shared.outbox_filled.notify_one();
        }
        if self.store_fault.is_some() {
            // No slots were given while it was unclear that this commit would pass.
            self.stale = true;
        }
        Ok(privileges)
    }

    fn act(&mut self, privileges: &HashMap<ProjectId, Privileges>) {
        for (id, changes) in std::mem::take(&mut self.uncommitted) {
            let run = &self.runs[&id];
            let started = changes.notices.iter().filter_map(|notice| match *notice {
                Notice::AttemptStarted { node, attempt, .. } => Some((node, attempt)),
                _ => None,
            });
            let started: BTreeSet<_> = started.collect();
            for effect in changes.effects {
                match effect {
                    Effect::Launch { node, attempt } => {
                        let stop = self.launched.entry((id, node)).or_default().stop.clone();
                        let is_new = started.contains(&(node, attempt));
                        let privileges = privileges.get(&run.spec.project).copied();
                        let engine = self.engine.clone();
                        self.engine.spawn(launch::follow(
                            engine, run, node, attempt, is_new, privileges, stop,
                        ));
                    }
                    Effect::Stop(node) => {
                        self.launched.get(&(id, node)).into_iter().for_each(|a| a.stop.cancel())
                    }
                }
            }
            for notice in &changes.notices {
                if let Notice::AttemptEnded { node, attempt: number, .. } = *notice {
                    let key = AttemptKey { run: run.spec.key(id), node, number };
                    self.engine.backends().executors().iter().for_each(|it| it.release(&key));
                }
            }
            let jobs = changes.jobs.into_iter().map(|node| (node, run.job(node).clone())).collect();
            let spec = Arc::clone(&run.spec);
            let has_loaded_tables = changes.notices.iter().any(|notice| {
                matches!(notice, Notice::AttemptEnded { lineage, .. } if !lineage.is_empty())
            });
            let (project, status) = (spec.project, run.status());
            let change = Change { run: id, project, status, jobs, spec, has_loaded_tables };
            if change.status.is_finished() {
                tracing::info!(run = %id, project = run.spec.project_name, flow = run.spec.flow, "run {}", change.status);
                let key = run.spec.key(id);
                self.engine.backends().executors().iter().for_each(|it| it.run_ended(&key));
                self.runs.remove(&id);
                self.limits.held.remove(&id);
                let follows = |held: &&RunId| {
                    let held = &self.runs[*held].spec;
                    held.biz_date()
                        .yesterday()
                        .is_ok_and(|day| change.is_of(held.project, &held.flow, day))
                };
                self.releasable.extend(self.limits.held.iter().filter(follows));
                self.stale |= !self.releasable.is_empty();
            }
            // There may be no receiver.
            let _ = self.engine.shared.changes.send(change);
        }
        for (_, reply) in self.unanswered.drain(..) {
            let _ = reply.send(Ok(Some(Ok(()))));
        }
    }
}
