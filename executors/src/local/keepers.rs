//! Finds a keeper for each attempt: one that has just become free, or else a new one.
//!
//! To fork and confine a keeper takes longer than a short command does. So after a command that has
//! succeeded and left no process, its keeper may take another of the same run. That is only while a
//! new keeper would be confined in just the same way.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use dagferry_engine::executor::{Artifact, RunKey};
use tokio::net::UnixStream;
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use super::run_folder::{self, PRIVATE};
use crate::confinement::{Fingerprint, Method};
use crate::journal::AttemptFiles;
use crate::keeper::{Answer, KeeperRequest, Spawner};

/// A keeper takes new attempts for this long. Longer jobs would gain nothing.
const LIFETIME: Duration = Duration::from_secs(1);

pub(super) struct Keepers {
    pub(super) spawner: Spawner,
    free: Arc<FreeKeepers>,
}

#[derive(Default)]
pub(super) struct FreeKeepers(Mutex<Vec<Keeper>>);

/// The engine's side of a keeper. Once it is dropped, the keeper ends with its attempt.
pub(super) struct Keeper {
    pub(super) socket: UnixStream,
    /// `None` if it keeps only one attempt.
    setting: Option<Setting>,
    log_folder: Option<LogFolder>,
    expires: Instant,
}

/// What attempts must have in common to share a keeper.
#[derive(PartialEq)]
struct Setting {
    run: RunKey,
    confinement: Option<Fingerprint>,
}

impl Setting {
    async fn of(request: &KeeperRequest) -> Option<Self> {
        let confinement = match &request.confinement {
            _ if !request.can_share_keeper() => return None,
            // Its rule for the log cannot be changed.
            Some(plan) if plan.method == Method::Landlock => return None,
            Some(plan) => {
                // A backup may be on a network disk that does not answer.
                let plan = plan.clone();
                Some(spawn_blocking(move || plan.fingerprint()).await.ok()?.ok()?)
            }
            None => None,
        };
        Some(Self { run: request.attempt.key.run.clone(), confinement })
    }
}

impl Keepers {
    pub(super) fn new(spawner: Spawner) -> Self {
        Self { spawner, free: Arc::default() }
    }

    /// Gives a keeper that waits for this request, and completes the request for it.
    pub(super) async fn get(&self, request: &mut KeeperRequest, run: &Path) -> io::Result<Keeper> {
        let mut keeper = match Setting::of(request).await {
            Some(setting) if let Some(keeper) = self.free.take(&setting) => keeper,
            setting => self.spawn(setting).await?,
        };
        if let (Some(plan), Some(_)) = (&mut request.confinement, &keeper.setting) {
            let is_new = keeper.log_folder.is_none();
            let path = || LogFolder(run_folder::log_folder(run, &request.files));
            let folder = keeper.log_folder.get_or_insert_with(path);
            match folder.show(&request.files) {
                Ok(()) => plan.log_folder = Some(folder.0.clone()),
                // The logs may be on another disk.
                Err(_) if is_new => keeper.setting = None,
                Err(error) => return Err(error),
            }
        }
        Ok(keeper)
    }

    async fn spawn(&self, setting: Option<Setting>) -> io::Result<Keeper> {
        let (socket, expires) = (self.spawner.spawn_keeper().await?, Instant::now() + LIFETIME);
        let free = self.free();
        tokio::spawn(async move {
            tokio::time::sleep_until(expires).await;
            free.lock().retain(|keeper| keeper.expires > expires);
        });
        Ok(Keeper { socket, setting, log_folder: None, expires })
    }

    pub(super) fn free(&self) -> Arc<FreeKeepers> {
        Arc::clone(&self.free)
    }
}

impl FreeKeepers {
    /// Its attempt has succeeded, and no signal is on its way to it.
    pub(super) fn add(&self, keeper: Keeper) {
        let mut free = self.lock();
        if keeper.setting.is_some() && Instant::now() < keeper.expires {
            free.push(keeper);
        }
    }

    /// It passes over those that have died, or still flush their last ending.
    fn take(&self, setting: &Setting) -> Option<Keeper> {
        let mut free = self.lock();
        let is_ready = |keeper: &Keeper| {
            keeper.setting.as_ref() == Some(setting)
                && matches!(Answer::read_now(&keeper.socket), Some(Answer::Free))
        };
        free.iter().position(is_ready).map(|found| free.remove(found))
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Keeper>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Keeper {
    /// Call it when no process of the attempt is left.
    pub(super) fn hide_log(&mut self, files: &AttemptFiles) {
        if self.log_folder.as_ref().is_some_and(|folder| folder.hide(files).is_err()) {
            self.setting = None;
        }
    }
}

/// A confined keeper can mount nothing more. So its jobs see this folder in place of the run's logs,
/// and it holds a hard link to the log of the current attempt.
struct LogFolder(PathBuf);

impl LogFolder {
    fn show(&self, files: &AttemptFiles) -> io::Result<()> {
        // An engine that was killed may have come this far.
        let unless_there = |error: io::Error| match error.kind() {
            io::ErrorKind::AlreadyExists => Ok(()),
            _ => Err(error),
        };
        DirBuilder::new().mode(PRIVATE).create(&self.0).or_else(unless_there)?;
        files.append_to(Artifact::Log)?;
        fs::hard_link(files.artifact(Artifact::Log), self.link(files)).or_else(unless_there)
    }

    fn hide(&self, files: &AttemptFiles) -> io::Result<()> {
        fs::remove_file(self.link(files))
    }

    fn link(&self, files: &AttemptFiles) -> PathBuf {
        files.in_folder(self.0.clone()).artifact(Artifact::Log)
    }
}

impl Drop for LogFolder {
    /// It stays if a job may still read its log there.
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}
