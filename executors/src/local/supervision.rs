//! The engine's side of an attempt: start its keeper, or find it again, and learn how it ended.
//!
//! The journal is read under the attempt's lock. If it has an ending, that is the result. If there is
//! no journal, a keeper is started. If it has no ending, the keeper died: the job's remaining
//! processes are killed, and its outcome is unknown.

use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use dagferry_base::{Language, message};
use dagferry_engine::executor::{Attempt, Ending, Outcome};
use dagferry_engine::{Archives, Error, IoContext, Result, blocking, create_folder, failpoint};
use rustix::process::Signal;
use tokio::io::AsyncWriteExt;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::keepers::Keepers;
use super::run_folder;
use super::workspace::Workspace;
use crate::cgroup::Cgroup;
use crate::jobs::{Job, named_data_sources, named_secrets};
use crate::journal::{AttemptFiles, History};
use crate::keeper::{Answer, KeeperRequest};
use crate::process::{self, Identity};

/// What to do with an attempt that was never started.
pub(super) enum Start<'a> {
    Keeper(Box<KeeperRequest>, Box<Workspace>, &'a Archives, &'a Keepers),
    End(Outcome),
}

pub(super) struct Supervisor {
    pub(super) files: AttemptFiles,
    /// Holds the workspaces of the attempt's run.
    pub(super) run_folder: PathBuf,
    pub(super) grace: Duration,
    pub(super) language: Language,
    pub(super) stop: CancellationToken,
}

impl Supervisor {
    pub(super) async fn follow(self, mut start: Start<'_>) -> Ending {
        const PAUSE: Duration = Duration::from_secs(1);
        const TRIES: u32 = 3;

        let mut faults = 0;
        loop {
            let error = match self.advance(&start).await {
                Ok(Some(ending)) => return ending,
                Ok(None) => continue,
                Err(error) => error,
            };
            // A lack of disk or memory is not the job's fault, so it does not count.
            faults += u32::from(!error.is_transient());
            if matches!(start, Start::Keeper(..))
                && (faults == TRIES || matches!(error, Error::Invalid(_)))
            {
                start = Start::End(Outcome::Failed(message!("attempt-not-started", error)));
            } else {
                tracing::warn!(attempt = self.files.name, "cannot go on yet: {error}");
                tokio::time::sleep(PAUSE).await;
            }
        }
    }

    /// Takes one step, and gives the ending if that was the last.
    async fn advance(&self, start: &Start<'_>) -> Result<Option<Ending>> {
        let folder = self.files.folder().to_owned();
        if !folder.exists() {
            blocking(move || create_folder(&folder, 0o700)).await?;
        }
        let timeout = match start {
            Start::Keeper(request, ..) => request.attempt.timeout,
            Start::End(_) => None,
        };
        let lock = self.lock(timeout).await.at(self.files.folder())?;
        let outcome = match (self.files.history().at(self.files.folder())?, start) {
            (Some(History { ending: Some(ending), cgroup, .. }), _) => {
                cgroup.iter().for_each(Cgroup::remove);
                return Ok(Some(ending));
            }
            // Its processes, if any are left, belong to the home that the backup was taken from.
            (Some(_), Start::End(outcome @ Outcome::Unrepeatable(_))) => outcome.clone(),
            (Some(history), _) => self.clean_up_after_dead_keeper(history).await,
            (None, _) if self.stop.is_cancelled() => Outcome::Killed,
            (None, Start::End(outcome)) => outcome.clone(),
            (None, Start::Keeper(request, workspace, archives, keepers)) => {
                drop(lock);
                return self.run_keeper(request, workspace, archives, keepers).await;
            }
        };
        let (files, language) = (self.files.clone(), self.language);
        blocking(move || {
            let _held = lock;
            files.end(outcome, language).map(Some).at(files.folder())
        })
        .await
    }

    /// Waits for a living keeper to end, and takes the lock.
    async fn lock(&self, timeout: Option<Duration>) -> io::Result<File> {
        let file = self.files.lock_file()?;
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => {}
        }
        // Not on tokio's blocking pool, which would wait for the job when the engine stops.
        let (done, locked) = oneshot::channel();
        std::thread::Builder::new()
            .stack_size(64 << 10)
            .spawn(move || done.send(file.lock().map(|()| file)))?;
        self.forwarding_stop(locked, timeout).await.map_err(io::Error::other)?
    }

    /// Gives the ending of a success that has left no process. Any other is read under the lock.
    async fn run_keeper(
        &self,
        request: &KeeperRequest,
        workspace: &Workspace,
        archives: &Archives,
        keepers: &Keepers,
    ) -> Result<Option<Ending>> {
        let mut request = request.clone();
        let Attempt { secrets, data_sources, .. } = &request.attempt;
        if !workspace.is_ready() || !secrets.is_empty() || !data_sources.is_empty() {
            let (workspace, sources) = (workspace.clone(), workspace.sources(archives).await?);
            request = blocking(move || {
                workspace.prepare(sources)?;
                // Only now are the files there in which it may name them.
                let KeeperRequest { attempt, template, root, folder, .. } = &request;
                let job = Job::of(attempt, template.as_ref(), root, folder);
                (request.attempt.secrets, request.attempt.data_sources) =
                    (named_secrets(attempt, &job), named_data_sources(&job));
                Ok(request)
            })
            .await?;
        }
        let keeper_run = async {
            failpoint::pass("engine-before-keeper");
            let mut keeper = keepers.get(&mut request, &self.run_folder).await?;
            failpoint::pass("engine-spawned-keeper");
            // If the keeper has died, its answer says more than this error would. If not, it must not wait.
            if request.pack()?.send(&mut keeper.socket).await.is_err() {
                let _ = keeper.socket.shutdown().await;
            }
            failpoint::pass("engine-sent-request");
            keepers.spawner.prepare_spare().await;
            let timeout = request.attempt.timeout;
            let answer = self.forwarding_stop(Answer::read(&mut keeper.socket), timeout).await;
            if matches!(answer, Some(Answer::NoProcessLeft)) {
                if let Some(History { ending: Some(ending), cgroup, .. }) = self.files.history()?
                    && matches!(ending.outcome, Outcome::Succeeded(_))
                {
                    let (files, free) = (self.files.clone(), keepers.free());
                    let may_be_signalled = self.stop.is_cancelled();
                    // The next job need not wait for this.
                    tokio::spawn(async move {
                        cgroup.iter().for_each(Cgroup::remove);
                        keeper.hide_log(&files);
                        if !may_be_signalled {
                            free.add(keeper);
                        }
                    });
                    return Ok(Some(ending));
                }
                keeper.hide_log(&self.files);
            } else {
                workspace.keep_files();
            }
            // After a failure, threads of the job may live as long as the keeper does.
            self.forwarding_stop(Answer::read(&mut keeper.socket), timeout).await;
            match answer {
                _ if self.files.is_claimed() => Ok(None),
                Some(Answer::Failed(error)) => Err(error),
                _ => Err(io::Error::other(message!("job-keeper-ended").local())),
            }
        };
        keeper_run.await.at(self.files.folder())
    }

    /// Awaits the keeper's end. Meanwhile it passes on a request to stop, and makes sure that the
    /// keeper can act on that, or on its timeout.
    async fn forwarding_stop<T>(
        &self,
        keeper_ends: impl Future<Output = T>,
        timeout: Option<Duration>,
    ) -> T {
        let relay = async {
            self.stop.cancelled().await;
            self.keeper().await.signal(Signal::TERM);
            std::future::pending().await
        };
        let watch = async {
            let _ =
                tokio::time::timeout(timeout.unwrap_or(Duration::MAX), self.stop.cancelled()).await;
            self.keep_running(&self.keeper().await).await;
            std::future::pending().await
        };
        tokio::select! {
            ended = keeper_ends => ended,
            never = relay => never,
            never = watch => never,
        }
    }

    async fn keeper(&self) -> Identity {
        loop {
            match self.files.history() {
                Ok(Some(History { keeper: Some(keeper), .. })) => return keeper,
                // The keeper is about to record itself.
                _ => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        }
    }

    /// Continues a keeper that its job has stopped. If that still happens after the grace period,
    /// it kills the keeper, and the job is then ended like any that has lost its keeper.
    async fn keep_running(&self, keeper: &Identity) {
        let mut first_stop = None;
        loop {
            if keeper.is_stopped() {
                if first_stop.get_or_insert_with(Instant::now).elapsed() > self.grace {
                    return keeper.signal(Signal::KILL);
                }
                keeper.signal(Signal::CONT);
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    /// Kills what is left of an attempt whose keeper died before it recorded an ending.
    async fn clean_up_after_dead_keeper(&self, history: History) -> Outcome {
        let cause = match history.keeper.filter(|keeper| keeper.is_of_this_boot()) {
            Some(keeper) => {
                let orphans = || process::orphans(&keeper, &history.groups, &self.files.name);
                let cgroup = history.cgroup.as_ref().and_then(|cgroup| cgroup.open().ok());
                if let Err(survivor) = process::end_all(orphans, cgroup.as_ref(), self.grace).await
                {
                    return Outcome::Unrepeatable(message!("attempt-lost-with-survivor", survivor));
                }
                message!("attempt-keeper-died")
            }
            None => message!("attempt-host-restarted"),
        };
        history.cgroup.iter().for_each(Cgroup::remove);
        run_folder::remove_scratch_files(&self.run_folder, &self.files.name);
        if history.may_have_appended {
            Outcome::Unrepeatable(message!("attempt-lost-in-commit", cause))
        } else if self.stop.is_cancelled() {
            Outcome::Killed
        } else {
            Outcome::Lost(message!("attempt-lost", cause))
        }
    }
}
