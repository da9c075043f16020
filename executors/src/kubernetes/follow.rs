//! The engine's side of an attempt: create its Job, say what holds it up, and learn how it ended.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use dagferry_base::{Message, format_duration, message};
use dagferry_engine::executor::{Artifact, Ending, Location, Outcome};
use dagferry_engine::{
    Error, IoContext, KubernetesSettings, Result, Waiting, blocking, create_folder, failpoint,
};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::Running;
use super::assignment::Assignment;
use super::live::LiveAttempt;
use super::pod_status::Obstacle;
use super::requests::Choices;
use crate::journal::{History, PodClaim, last_log_line};

/// How often to look at what the watches have seen. It costs no API call.
const INTERVAL: Duration = Duration::from_millis(500);
const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// How long a failure waits for its pod's last status, which may have the real reason.
const STATUS_WAIT: Duration = Duration::from_secs(10);

/// What to do with an attempt that no pod has claimed.
pub(super) enum Start {
    Job(Value),
    End(Outcome),
}

pub(super) struct Follower<'a> {
    running: &'a Running,
    settings: &'a KubernetesSettings,
    attempt: Arc<LiveAttempt>,
    stop: CancellationToken,
    job: JobState,
    /// Since when the cluster has had the chance to start a pod.
    pending_since: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum JobState {
    Missing,
    Created,
    /// The watch has shown it, so it is gone if the watch no longer does.
    Seen,
    Deleted,
}

impl<'a> Follower<'a> {
    pub(super) fn new(
        running: &'a Running,
        settings: &'a KubernetesSettings,
        attempt: Arc<LiveAttempt>,
        stop: CancellationToken,
    ) -> Self {
        let (job, pending_since) = (JobState::Missing, Instant::now());
        Self { running, settings, attempt, stop, job, pending_since }
    }

    /// From now on, a pod can claim the attempt.
    pub(super) fn offer(&self, assignment: Assignment, choices: &Choices) -> Start {
        let assignment = self.attempt.assignment.get_or_init(|| assignment);
        Start::Job(self.running.manifests.job(&assignment.request.attempt, choices))
    }

    pub(super) async fn pause_after(&self, error: &Error) {
        tracing::warn!(attempt = self.attempt.name, "cannot go on yet: {error}");
        tokio::time::sleep(RETRY_PAUSE).await;
    }

    pub(super) async fn follow(mut self, start: Start) -> Ending {
        loop {
            match self.advance(&start).await {
                Ok(Some(ending)) => return ending,
                Ok(None) => {
                    _ = tokio::time::timeout(INTERVAL, self.attempt.changed.notified()).await
                }
                Err(error) => self.pause_after(&error).await,
            }
        }
    }

    /// Takes one step, and gives the ending if that was the last.
    async fn advance(&mut self, start: &Start) -> Result<Option<Ending>> {
        let folder = self.attempt.files.folder().to_owned();
        if !folder.exists() {
            blocking(move || create_folder(&folder, 0o700)).await?;
        }
        self.attempt.is_stopping.store(self.stop.is_cancelled(), Ordering::Relaxed);
        let History { pod, ending, .. } = self.attempt.history().at(self.attempt.files.folder())?;
        match (ending, pod, start) {
            (Some(ending), Some(claim), _) => Ok(Some(self.explain(ending, &claim.location).await)),
            (Some(ending), None, _) => Ok(Some(ending)),
            // Its pod, if there still is one, belongs to the home that the backup was taken from.
            (None, Some(claim), Start::End(outcome @ Outcome::Unrepeatable(_)))
                if self.running.cluster.lacks_pod(&claim.location.pod) =>
            {
                let outcome = outcome.clone();
                self.attempt.end(|_| Some(outcome)).await
            }
            (None, Some(claim), _) => self.watch_pod(claim).await,
            (None, None, _) if self.stop.is_cancelled() => {
                self.attempt.end_unclaimed(Outcome::Killed).await
            }
            (None, None, Start::End(outcome)) => self.attempt.end_unclaimed(outcome.clone()).await,
            (None, None, Start::Job(job)) => self.await_claim(job).await,
        }
    }

    async fn await_claim(&mut self, job: &Value) -> Result<Option<Ending>> {
        let limit = self.settings.start_timeout;
        let reason = match self.obstacle(job).await {
            Obstacle::Lasting(reason) => {
                return self.attempt.end_unclaimed(Outcome::Failed(reason)).await;
            }
            Obstacle::Temporary(reason) if self.pending_since.elapsed() > limit => {
                let after = message!("kubernetes-not-started-in", limit = format_duration(limit));
                return self.attempt.end_unclaimed(Outcome::Failed(reason.at(after))).await;
            }
            Obstacle::Temporary(reason) => reason,
            // The job is not at fault.
            Obstacle::Outage(reason) => {
                self.pending_since = Instant::now();
                reason
            }
        };
        self.report(Some(Waiting::Start { reason }));
        if self.job == JobState::Missing {
            self.stop.run_until_cancelled(tokio::time::sleep(RETRY_PAUSE)).await;
        }
        Ok(None)
    }

    /// Creates the Job if need be, and says why no pod has claimed the attempt.
    async fn obstacle(&mut self, job: &Value) -> Obstacle {
        let (Running { cluster, manifests, .. }, name) = (self.running, &self.attempt.name);
        if let Some(outage) = cluster.outage() {
            return Obstacle::Outage(outage);
        }
        match self.job {
            JobState::Missing => {
                if let Err(obstacle) = cluster.create(name, job, &self.attempt.token).await {
                    return obstacle;
                }
                failpoint::pass("engine-created-job");
                self.job = JobState::Created;
            }
            _ if cluster.has_job(name) => self.job = JobState::Seen,
            JobState::Seen => return Obstacle::Lasting(message!("kubernetes-job-deleted")),
            JobState::Created | JobState::Deleted => {}
        }
        match cluster.next_pod(name) {
            Some(pod) => pod
                .obstacle(&manifests.address)
                .unwrap_or_else(|| Obstacle::Temporary(pod.delay(&cluster.warnings(pod.name())))),
            None => Obstacle::of_job(&cluster.warnings(name)),
        }
    }

    async fn watch_pod(&mut self, PodClaim { location, .. }: PodClaim) -> Result<Option<Ending>> {
        let cluster = &self.running.cluster;
        if let Some(pod) = cluster.pod(&location.pod).filter(|pod| pod.has_ended()) {
            // `idempotent=true` repeats a lost attempt, which is of no use if it lacks memory.
            let outcome = if pod.is_out_of_memory() { Outcome::Failed } else { Outcome::Lost };
            return self.attempt.end_lost(outcome, pod.cause_of_end()).await;
        }
        let is_silent = self.attempt.contact.silence() > self.settings.unreachable_after;
        let (pod, node) = (&location.pod, location.node.as_deref().unwrap_or_default());
        let reason = || message!("kubernetes-unreachable", pod, node);
        match (self.attempt.is_unreachable(), is_silent) {
            (false, true) => tracing::warn!("{}", reason().local()),
            (true, false) => tracing::info!("{}", message!("kubernetes-reachable", pod).local()),
            _ => {}
        }
        self.report(is_silent.then(|| Waiting::Unreachable { reason: reason() }));
        // Its kubelet may still hear what the pod does not.
        if is_silent && self.stop.is_cancelled() && self.job != JobState::Deleted {
            match cluster.delete_job(&self.attempt.name).await {
                Ok(()) => self.job = JobState::Deleted,
                Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
            }
        }
        Ok(None)
    }

    /// A keeper knows only that its job failed or was told to stop. Kubernetes knows why.
    async fn explain(&self, ending: Ending, location: &Location) -> Ending {
        let was_removed = ending.outcome == Outcome::Killed && !self.stop.is_cancelled();
        if !was_removed && !matches!(ending.outcome, Outcome::Failed(_)) {
            return ending;
        }
        self.report(None);
        let (pod, start) = (|| self.running.cluster.pod(&location.pod), Instant::now());
        while !pod().is_some_and(|pod| pod.has_ended()) && start.elapsed() < STATUS_WAIT {
            tokio::time::sleep(INTERVAL / 5).await;
        }
        let outcome = match pod() {
            Some(pod) if pod.is_out_of_memory() => Outcome::Failed(pod.cause_of_end()),
            // After a restart, the request to stop may have come only now.
            _ if !was_removed || self.stop.is_cancelled() => return ending,
            pod => {
                let reason = pod.and_then(|pod| pod.disruption());
                Outcome::Lost(reason.unwrap_or_else(|| message!("kubernetes-pod-deleted")))
            }
        };
        self.log(&last_log_line(&outcome));
        Ending { outcome, ..ending }
    }

    fn log(&self, line: &Message) {
        let log = self.attempt.files.append_to(Artifact::Log);
        // A log that cannot be written must not withhold the outcome.
        let _ = log.and_then(|mut log| writeln!(log, "{}", line.text(self.attempt.language)));
    }

    fn report(&self, waiting: Option<Waiting>) {
        self.attempt
            .waiting
            .send_if_modified(|old| std::mem::replace(old, waiting.clone()) != waiting);
    }
}
