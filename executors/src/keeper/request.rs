use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use dagferry_engine::JobTemplate;
use dagferry_engine::executor::Attempt;
use serde::{Deserialize, Serialize};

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
    /// The request behind its length, so that a keeper can tell if the engine died while sending it.
    pub(crate) fn framed(&self) -> io::Result<Vec<u8>> {
        let body = serde_json::to_vec(self)?;
        Ok([&(body.len() as u64).to_le_bytes()[..], &body].concat())
    }

    pub(super) fn read(mut socket: impl Read) -> io::Result<Self> {
        let mut length = [0; 8];
        socket.read_exact(&mut length)?;
        let (length, mut body) = (u64::from_le_bytes(length), Vec::new());
        // Room for a usual request saves many short reads.
        body.reserve(length.min(64 << 10) as usize);
        if socket.take(length).read_to_end(&mut body)? as u64 != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(serde_json::from_slice(&body)?)
    }
}
