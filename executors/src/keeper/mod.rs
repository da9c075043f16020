//! The keeper: one small process for each attempt, which outlives the engine.
//!
//! 1. It reads its whole request from a socket, and exits if that is cut short.
//! 2. It takes the attempt's lock and claims the attempt, and exits if that was done before.
//! 3. It confines itself, and starts the job, whose process group is recorded before any of the job's code runs.
//! 4. It writes the log, and records the ending durably.

mod account;
mod answer;
mod child;
mod context;
mod log;
mod request;
mod spawner;

use std::io;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use dagferry_base::{Message, format_duration, message};
use dagferry_engine::executor::{Artifact, Confinement, Ending, Outcome};
use dagferry_engine::{Mask, failpoint};
use dagferry_sync::Level;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

pub(crate) use self::account::Account;
pub(crate) use self::answer::Answer;
use self::log::Log;
pub(crate) use self::request::KeeperRequest;
pub(crate) use self::spawner::Spawner;
use crate::cgroup::OpenCgroup;
use crate::confinement::{self, Confined};
use crate::full_disk::{RETRY_INTERVAL, retry_while_full};
use crate::jobs::{self, Context, Failure, Job, JobContext, SyncFiles};
use crate::journal::{Journal, Record, last_log_line};
use crate::process::Identity;

/// The first argument with which the executor starts this program as the spawner of keepers.
pub const KEEPER_ARGUMENT: &str = "__keeper";

/// Forks a keeper for each attempt that the engine sends on standard input, unless a second
/// argument gives it another task.
pub fn keep() -> ExitCode {
    let task = std::env::args_os().nth(2).unwrap_or_default();
    let done = match task.to_str() {
        Some(confinement::PROBE_ARGUMENT) => confinement::probe(),
        #[cfg(feature = "kubernetes")]
        Some(crate::kubernetes::POD_ARGUMENT) => return crate::kubernetes::run_in_pod(),
        _ => spawner::fork_keepers().map(|socket| socket.into_iter().for_each(keep_one)),
    };
    done.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// A keeper's link to a server on another host, where a crash leaves none of the keeper's files.
pub(crate) trait Remote: Send + Sync {
    /// Cancelled when the server wants the job stopped.
    fn stop(&self) -> &CancellationToken;

    /// Returns once the server has durably stored the database sessions, and whether a commit that
    /// a retry would double has begun.
    fn sync(&self, may_have_appended: bool) -> io::Result<()>;
}

fn keep_one(engine: UnixStream) {
    let keep = || {
        // Its session tells the job's processes from those of other attempts.
        rustix::process::setsid()?;
        rustix::thread::set_name(c"dagferry-spare")?;
        let (idle, request) = (IdleKeeper::new()?, KeeperRequest::read(&engine)?);
        rustix::thread::set_name(c"dagferry-keeper")?;
        idle.keep(request, None, &|| Answer::NoProcessLeft.send(&engine))
    };
    if let Err(error) = keep() {
        Answer::Failed(error).send(&engine);
    }
}

/// Makes this process the keeper of an attempt, until its ending is recorded.
#[cfg(feature = "kubernetes")]
pub(crate) fn keep_for(remote: Arc<dyn Remote>, request: KeeperRequest) -> io::Result<()> {
    IdleKeeper::new()?.keep(request, Some(remote), &|| {})
}

/// All that a keeper can set up before it knows its attempt.
struct IdleKeeper {
    runtime: Runtime,
    identity: Identity,
}

impl IdleKeeper {
    fn new() -> io::Result<Self> {
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { runtime, identity: Identity::own()? })
    }

    /// Calls `on_clean_end` once the ending can be read, unless the job has left a process running.
    fn keep(
        self,
        request: KeeperRequest,
        remote: Option<Arc<dyn Remote>>,
        on_clean_end: &dyn Fn(),
    ) -> io::Result<()> {
        // The setting decides the language of job logs, not the locale.
        request.attempt.language.make_current();
        failpoint::pass("keeper-read-request");
        let kept =
            self.runtime.block_on(keep_attempt(request, self.identity, remote, on_clean_end));
        // A load that would not stop ends with the process.
        self.runtime.shutdown_background();
        kept
    }
}

struct Keeper {
    request: KeeperRequest,
    log: Log,
    journal: Arc<Journal>,
    stop: CancellationToken,
    sync_files: Option<Arc<SyncFiles>>,
    cgroup: Option<Arc<OpenCgroup>>,
    confined: OnceLock<Confined>,
    remote: Option<Arc<dyn Remote>>,
}

async fn keep_attempt(
    request: KeeperRequest,
    identity: Identity,
    remote: Option<Arc<dyn Remote>>,
    on_clean_end: &dyn Fn(),
) -> io::Result<()> {
    // Before the claim, which is what tells the engine whom to signal.
    let mut terminated = signal(SignalKind::terminate())?;
    let files = &request.files;
    let lock = files.lock_file()?;
    lock.lock()?;
    // The lock is held until the process ends, so a free lock proves that the keeper is dead.
    std::mem::forget(lock);
    failpoint::pass("keeper-locked");

    let log_file = files.append_to(Artifact::Log)?;
    rustix::stdio::dup2_stderr(&log_file)?;
    let spec = jobs::specs().get(&request.attempt.job_type);
    let sync_files = match spec {
        Some(spec) if spec.reports_syncs => Some(Arc::new(SyncFiles {
            report: files.append_to(Artifact::Report)?,
            dirty_rows: files.append_to(Artifact::DirtyRows)?,
            dirty_rows_path: files.artifact(Artifact::DirtyRows),
        })),
        _ => None,
    };
    let Some(journal) = files.claim(&Record::Keeper(identity))? else { return Ok(()) };
    failpoint::pass("keeper-claimed");

    // Without a cgroup, the job's processes are still found by descent.
    let cgroup = request.cgroup.as_ref().and_then(|cgroup| {
        journal.note(&Record::Cgroup(cgroup.clone())).and_then(|()| cgroup.create()).ok()
    });
    let log = Log::new(log_file, &request, Mask::of(&request.attempt));
    let keeper = Arc::new(Keeper {
        request,
        log,
        journal: Arc::new(journal),
        stop: CancellationToken::new(),
        sync_files,
        cgroup: cgroup.map(Arc::new),
        confined: OnceLock::new(),
        remote,
    });
    let asked = keeper.remote.as_ref().map(|remote| remote.stop().clone()).unwrap_or_default();
    let outcome = keeper.outcome(asked.run_until_cancelled(terminated.recv())).await;
    failpoint::pass("keeper-job-ended");
    keeper.record(Ending::now(outcome), on_clean_end).await;
    failpoint::pass("keeper-recorded");
    Ok(())
}

impl Keeper {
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
                let confined = plan.enter(switch_user);
                let confined = confined.map_err(|error| message!("confinement-failed", error))?;
                // Warn now, since a job that waits for a hidden file may not fail for hours.
                if let Some(hint) = confined.hint(&self.request.attempt, false) {
                    self.log(Level::Warn, hint);
                }
                self.confined.get_or_init(|| confined);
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

    /// Never gives up: on a full disk, the outcome waits here until there is room.
    async fn record(&self, ending: Ending, on_clean_end: &dyn Fn()) {
        let is_success = matches!(ending.outcome, Outcome::Succeeded(_));
        let level = if is_success { Level::Info } else { Level::Error };
        self.log(level, last_log_line(&ending.outcome));
        let record = Record::Ending(ending);
        let mut written = self.journal.note(&record);
        // The engine makes the ending durable in its own commit, so it need not wait for our flush.
        if written.is_ok() && self.log.close().is_ok() && !child::has_descendants() {
            on_clean_end();
        }
        while written.and_then(|()| self.journal.flush()).is_err() {
            tokio::time::sleep(RETRY_INTERVAL).await;
            written = self.journal.note(&record);
        }
        // A log that cannot be written must not withhold the outcome.
        let _ = retry_while_full(|| self.log.close()).await;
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
