use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dagferry_engine::JobTemplate;
use dagferry_engine::executor::Attempt;
use rustix::fs::{Mode, OFlags, open};
use serde::{Deserialize, Serialize};

use super::descriptors;
use crate::cgroup::Cgroup;
use crate::confinement::Plan;
use crate::journal::AttemptFiles;

/// All that a keeper is told. It holds secrets, so it travels by socket and never as arguments.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct KeeperRequest {
    pub(crate) attempt: Attempt,
    pub(crate) template: Option<JobTemplate>,
    pub(crate) files: AttemptFiles,
    /// The root of the project's files.
    pub(crate) root: PathBuf,
    /// The job's default working folder.
    pub(crate) folder: PathBuf,
    pub(crate) scratch: PathBuf,
    /// `None` if the job is not to be confined, or cannot be.
    pub(crate) confinement: Option<Plan>,
    pub(crate) cgroup: Option<Cgroup>,
    pub(crate) kill_grace: Duration,
    pub(crate) log_limit: u64,
}

impl KeeperRequest {
    /// Whether its keeper may keep other attempts too. Other job types run inside the keeper, and
    /// could leave something in it.
    pub(crate) fn can_share_keeper(&self) -> bool {
        let spec = crate::jobs::specs().get(&self.attempt.job_type);
        let runs_commands = self.template.is_some() || spec.is_some_and(|it| it.runs_commands);
        runs_commands && self.attempt.workspace.user.is_none()
    }

    /// Opens its folders, and puts it behind its length, so that a keeper can tell if the engine
    /// died while sending it.
    pub(crate) fn pack(&self) -> io::Result<PackedRequest> {
        let handle = |path: &Path| open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
        let mut folders = vec![handle(self.files.folder())?];
        folders.extend(self.cgroup.as_ref().and_then(|cgroup| handle(cgroup.parent()).ok()));
        let body = serde_json::to_vec(self)?;
        let bytes = [&(body.len() as u64).to_le_bytes()[..], &body].concat();
        Ok(PackedRequest { bytes, folders })
    }

    /// Gives `None` if the engine has no more attempts for this keeper.
    pub(super) fn read(socket: &UnixStream) -> io::Result<Option<(Self, Folders)>> {
        let Some((length, folders)) = descriptors::receive(socket)? else { return Ok(None) };
        let (length, mut body) = (u64::from_le_bytes(length), Vec::new());
        // Room for a usual request saves many short reads.
        body.reserve(length.min(64 << 10) as usize);
        if socket.take(length).read_to_end(&mut body)? as u64 != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Some((serde_json::from_slice(&body)?, Folders(folders))))
    }
}

pub(crate) struct PackedRequest {
    bytes: Vec<u8>,
    folders: Vec<OwnedFd>,
}

impl PackedRequest {
    pub(crate) async fn send(self, keeper: &mut tokio::net::UnixStream) -> io::Result<()> {
        let folders: Vec<_> = self.folders.iter().map(AsFd::as_fd).collect();
        descriptors::send(keeper, &self.bytes, &folders).await
    }
}

/// The open folders in which a keeper makes the attempt's files and its cgroup. One that is confined
/// already could not open them. They lead out of the confinement, so **close them before the job starts**.
#[derive(Default)]
pub(super) struct Folders(Vec<OwnedFd>);

impl Folders {
    pub(super) fn of_files(&self) -> Option<PathBuf> {
        self.path(0)
    }

    pub(super) fn of_cgroups(&self) -> Option<PathBuf> {
        self.path(1)
    }

    fn path(&self, index: usize) -> Option<PathBuf> {
        Some(format!("/proc/self/fd/{}", self.0.get(index)?.as_raw_fd()).into())
    }
}
