//! The keeper: a small process that runs one attempt at a time, and outlives the engine.
//!
//! 1. It reads its whole request from a socket, and exits if that is cut short.
//! 2. It takes the attempt's lock and claims the attempt, and exits if that was done before.
//! 3. It confines itself, and starts the job, whose process group is recorded before any of the job's code runs.
//! 4. It writes the log, and records the ending durably.
//! 5. After a command that has succeeded and left no process, it waits for another request. Otherwise it exits.

mod account;
mod answer;
mod child;
mod client;
mod context;
mod descriptors;
mod exec;
mod idle;
mod log;
mod request;
mod spawner;

use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use dagferry_base::{Message, format_duration, message};
use dagferry_engine::executor::{Confinement, Ending, Outcome};
use dagferry_engine::failpoint;
use dagferry_sync::Level;
use tokio::signal::unix::Signal;
use tokio_util::sync::CancellationToken;

pub(crate) use self::account::Account;
pub(crate) use self::answer::Answer;
use self::client::Client;
pub(crate) use self::client::Remote;
#[cfg(feature = "kubernetes")]
pub(crate) use self::idle::keep_for;
use self::log::Log;
pub(crate) use self::request::KeeperRequest;
pub(crate) use self::spawner::Spawner;
use crate::cgroup::OpenCgroup;
use crate::confinement::{self, Confined};
use crate::full_disk::{RETRY_INTERVAL, retry_while_full};
use crate::jobs::{self, Context, Failure, Job, JobContext, SyncFiles};
use crate::journal::{Journal, Record, last_log_line};

/// The first argument with which the executor starts this program as the spawner of keepers.
pub const KEEPER_ARGUMENT: &str = "__keeper";

/// Forks a keeper for each socket that the engine sends on standard input, unless a second
/// argument gives it another task.
pub fn keep() -> ExitCode {
    let task = std::env::args_os().nth(2).unwrap_or_default();
    let done = match task.to_str() {
        Some(confinement::PROBE_ARGUMENT) => confinement::probe(),
        #[cfg(feature = "kubernetes")]
        Some(crate::kubernetes::POD_ARGUMENT) => return crate::kubernetes::run_in_pod(),
        _ => spawner::fork_keepers().map(|socket| socket.into_iter().for_each(idle::keep_all)),
    };
    done.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

struct Keeper {
    request: KeeperRequest,
    log: Log,
    journal: Journal,
    stop: CancellationToken,
    sync_files: Option<Arc<SyncFiles>>,
    cgroup: Option<OpenCgroup>,
    confined: OnceLock<Confined>,
    remote: Option<Arc<dyn Remote>>,
}

impl Keeper {
    /// Runs the job and records its ending. Says whether this process may keep another attempt.
    async fn keep(self: &Arc<Self>, mut terminated: Signal, client: &Client<'_>) -> bool {
        let asked = self.remote.as_ref().map(|remote| remote.stop().clone()).unwrap_or_default();
        let killed = async {
            tokio::select! {
                _ = asked.run_until_cancelled(terminated.recv()) => {}
                () = client.abandons(&self.journal) => {}
            }
        };
        let outcome = self.outcome(killed).await;
        failpoint::pass("keeper-job-ended");
        let is_success = matches!(outcome, Outcome::Succeeded(_));
        tokio::select! {
            biased;
            is_clean = self.record(Ending::now(outcome), client) => {
                is_success && is_clean && self.request.can_share_keeper()
            }
            () = client.abandons(&self.journal) => false,
        }
    }

    async fn outcome(self: &Arc<Self>, killed: impl Future) -> Outcome {
        let attempt = &self.request.attempt;

        let mut work = std::pin::pin!(self.work());
        let (result, interruption) = tokio::select! {
            result = &mut work => (result, None),
            interruption = interruption(killed, attempt.timeout) => {
                self.stop.cancel();
                (work.await, Some(interruption))
            }
        };
        match (result, interruption) {
            (Ok(mut outputs), _) => {
                if let Some(key) = &attempt.project_key {
                    key.encrypt_all(&mut outputs, self.log.mask());
                }
                Outcome::Succeeded(outputs)
            }
            (Err(Failure::Unrepeatable(reason)), _) => {
                Outcome::Unrepeatable(self.log.mask().message(reason))
            }
            (Err(_), Some(interruption)) => interruption,
            (Err(Failure::Permanent { reason, gates }), None) => {
                self.log(Level::Warn, message!("attempt-permanent"));
                Outcome::Permanent { reason: self.log.mask().message(reason), gates }
            }
            (Err(Failure::Failed(reason)), None) => {
                Outcome::Failed(self.log.mask().message(self.with_confinement_hint(reason)))
            }
        }
    }

    async fn work(self: &Arc<Self>) -> jobs::JobResult {
        let KeeperRequest { attempt, template, root, folder, .. } = &self.request;
        let (job_type, number) = (&attempt.job_type, attempt.key.number);
        let starting = match self.request.confinement {
            Some(_) => message!("attempt-starting-confined", job_type, number),
            None => message!("attempt-starting", job_type, number),
        };
        self.log(Level::Info, starting);
        self.drop_privileges()?;
        let context: Context = self.clone();
        let job = Job::of(attempt, template.as_ref(), root, folder);
        let task = jobs::plan(&job)?;
        task.run(&context).await.inspect(|_| jobs::record_declared(&job, &context))
    }

    /// These steps change one thread, so they come before anything that could start another.
    fn drop_privileges(&self) -> Result<(), Failure> {
        let workspace = &self.request.attempt.workspace;
        let account = workspace.user.as_deref().map(Account::other_than_ours).transpose();
        let account = account?.flatten();
        let switch_user = || account.as_ref().map_or(Ok(()), Account::assume);
        match &self.request.confinement {
            Some(plan) => {
                if self.confined.get().is_none() {
                    let confined = plan.enter(switch_user);
                    let confined =
                        confined.map_err(|error| message!("confinement-failed", error))?;
                    self.confined.get_or_init(|| confined);
                }
                // Warn now, since a job that waits for a hidden file may not fail for hours.
                let hint = self.confined.get().and_then(|it| it.hint(&self.request.attempt, false));
                hint.into_iter().for_each(|hint| self.log(Level::Warn, hint));
            }
            None if workspace.confinement == Confinement::Required && account.is_none() => {
                return Err(message!("confinement-unavailable").into());
            }
            None => switch_user()?,
        }
        if let Some(user) = &workspace.user {
            self.log(Level::Info, message!("attempt-running-as", user));
        }
        Ok(())
    }

    fn with_confinement_hint(&self, reason: Message) -> Message {
        let Some(confined) = self.confined.get() else { return reason };
        if let Some(limit) = confined.side_effect() {
            self.log(Level::Warn, limit);
        }
        let hint = confined.hint(&self.request.attempt, self.log.has_seen_setuid());
        match hint.or_else(|| confined.hint_for(&reason)) {
            Some(hint) => message!("confinement-job-failed", reason, hint),
            None => reason,
        }
    }

    /// On a full disk, the outcome waits here until there is room. Says whether the job has left no process.
    async fn record(&self, ending: Ending, client: &Client<'_>) -> bool {
        let is_success = matches!(ending.outcome, Outcome::Succeeded(_));
        let level = if is_success { Level::Info } else { Level::Error };
        self.log(level, last_log_line(&ending.outcome));
        let record = Record::Ending(ending);
        let mut written = self.journal.note(&record);
        let is_clean = written.is_ok() && self.log.close().is_ok() && !child::has_descendants();
        // The engine makes the ending durable in its own commit, so it need not wait for our flush.
        if let (true, Client::Engine(engine)) = (is_clean, client) {
            Answer::NoProcessLeft.send(engine);
        }
        while written.and_then(|()| self.journal.flush()).is_err() {
            tokio::time::sleep(RETRY_INTERVAL).await;
            written = self.journal.note(&record);
        }
        // A log that cannot be written must not withhold the outcome.
        let _ = retry_while_full(|| self.log.close()).await;
        is_clean
    }
}

/// Waits for a kill or the timeout, and gives the outcome that it causes.
async fn interruption(killed: impl Future, timeout: Option<Duration>) -> Outcome {
    let Some(timeout) = timeout else {
        killed.await;
        return Outcome::Killed;
    };
    match tokio::time::timeout(timeout, killed).await {
        Ok(_) => Outcome::Killed,
        Err(_) => {
            Outcome::Failed(message!("attempt-timed-out", timeout = format_duration(timeout)))
        }
    }
}
