//! A keeper between attempts: it waits for a request, and claims the attempt.

use std::io;
use std::mem::ManuallyDrop;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, OnceLock};

use dagferry_engine::executor::Artifact;
use dagferry_engine::{Mask, failpoint};
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::client::Client;
use super::log::Log;
use super::request::Folders;
use super::{Answer, Keeper, KeeperRequest};
use crate::confinement::Confined;
use crate::jobs::{self, SyncFiles};
use crate::journal::{AttemptFiles, Record};
use crate::process::Identity;

pub(super) fn keep_all(engine: UnixStream) {
    let keep = || {
        // Its session tells the job's processes from those of other attempts.
        rustix::process::setsid()?;
        rustix::thread::set_name(c"dagferry-spare")?;
        let mut idle = IdleKeeper::new()?;
        while let Some((request, folders)) = KeeperRequest::read(&engine)? {
            rustix::thread::set_name(c"dagferry-keeper")?;
            let Some(free) = idle.keep(request, folders, Client::Engine(&engine))? else { break };
            idle = free;
            // Standard input is /dev/null.
            rustix::stdio::dup2_stderr(io::stdin())?;
            rustix::thread::set_name(c"dagferry-spare")?;
            Answer::Free.send(&engine);
        }
        Ok(())
    };
    if let Err(error) = keep() {
        Answer::Failed(error).send(&engine);
    }
}

/// Makes this process the keeper of an attempt, until its ending is recorded.
#[cfg(feature = "kubernetes")]
pub(crate) fn keep_for(remote: Arc<dyn super::Remote>, request: KeeperRequest) -> io::Result<()> {
    IdleKeeper::new()?.keep(request, Folders::default(), Client::Remote(remote)).map(drop)
}

struct IdleKeeper {
    runtime: Runtime,
    identity: Identity,
    confined: Option<Confined>,
}

impl IdleKeeper {
    fn new() -> io::Result<Self> {
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { runtime, identity: Identity::own()?, confined: None })
    }

    /// Gives itself back if nothing of the job is left, in this process or below it.
    fn keep(
        mut self,
        request: KeeperRequest,
        folders: Folders,
        client: Client<'_>,
    ) -> io::Result<Option<Self>> {
        // The setting decides the language of job logs, not the locale.
        request.attempt.language.make_current();
        failpoint::pass("keeper-read-request");
        // Before the claim, which is what tells the engine whom to signal.
        let terminated = self.runtime.block_on(async { signal(SignalKind::terminate()) })?;
        let files = match folders.of_files() {
            Some(folder) => request.files.in_folder(folder),
            None => request.files.clone(),
        };
        let lock = files.lock_file()?;
        lock.lock()?;
        failpoint::pass("keeper-locked");

        let Some(keeper) = self.claim(request, &files, folders, &client)? else { return Ok(None) };
        let keeper = Arc::new(keeper);
        // Not even a panic may free the lock while the job can still act.
        let lock = ManuallyDrop::new(lock);
        let is_free = self.runtime.block_on(keeper.keep(terminated, &client));
        failpoint::pass("keeper-recorded");
        if is_free && let Some(keeper) = Arc::into_inner(keeper) {
            drop(ManuallyDrop::into_inner(lock));
            return Ok(Some(Self { confined: keeper.confined.into_inner(), ..self }));
        }
        // A load that would not stop ends with the process, and so does the lock.
        self.runtime.shutdown_background();
        Ok(None)
    }

    /// Gives `None` if the attempt was claimed before.
    fn claim(
        &mut self,
        request: KeeperRequest,
        files: &AttemptFiles,
        folders: Folders,
        client: &Client<'_>,
    ) -> io::Result<Option<Keeper>> {
        let log_file = files.append_to(Artifact::Log)?;
        rustix::stdio::dup2_stderr(&log_file)?;
        let sync_files = match jobs::specs().get(&request.attempt.job_type) {
            Some(spec) if spec.reports_syncs => Some(Arc::new(SyncFiles {
                report: files.append_to(Artifact::Report)?,
                dirty_rows: files.append_to(Artifact::DirtyRows)?,
                dirty_rows_path: request.files.artifact(Artifact::DirtyRows),
            })),
            _ => None,
        };
        let claim = Record::Keeper(self.identity.clone());
        let Some(journal) = files.claim(&claim)? else { return Ok(None) };
        failpoint::pass("keeper-claimed");

        // Without a cgroup, the job's processes are still found by descent.
        let cgroup =
            request.cgroup.as_ref().zip(folders.of_cgroups()).and_then(|(cgroup, parent)| {
                journal
                    .note(&Record::Cgroup(cgroup.clone()))
                    .and_then(|()| cgroup.create_in(&parent))
                    .ok()
            });
        drop(folders);
        let own_log = request.files.artifact(Artifact::Log);
        let confined = self.confined.take().map(|confined| confined.with_log(own_log));
        Ok(Some(Keeper {
            log: Log::new(log_file, &request, Mask::of(&request.attempt)),
            request,
            journal,
            stop: CancellationToken::new(),
            sync_files,
            cgroup,
            confined: confined.map(OnceLock::from).unwrap_or_default(),
            remote: match client {
                Client::Engine(_) => None,
                Client::Remote(remote) => Some(Arc::clone(remote)),
            },
        }))
    }
}
