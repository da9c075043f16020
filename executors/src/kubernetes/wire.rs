//! What a pod and the server say to each other: one call and its reply on each connection.
//!
//! A call is the attempt's name, then a message that is encrypted with the attempt's token. So the
//! token never crosses the network, nobody on the way reads a secret, and no certificate is needed.
//! Any call may be repeated.
//!
//! A pod may outlive the release of its server, so these types may only gain optional fields.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dagferry_base::ToMessage;
use dagferry_engine::executor::{Artifact, Ending, Location};
use dagferry_engine::secrets::Key;
use k8s_openapi::ByteString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::journal::AttemptFiles;
use crate::keeper::KeeperRequest;

pub(super) const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// The most of one file in one message.
pub(super) const PIECE_BYTES: u64 = 1 << 20;
pub(super) const MAX_MESSAGE_BYTES: u32 = 64 << 20;
pub(super) const CALL_TIMEOUT: Duration = Duration::from_secs(30);

/// The files of which the server has a copy, in the order of [`mirrored`].
pub(super) type PerFile<T> = [T; 4];
pub(super) const DIRTY_ROWS: usize = 2;
pub(super) const SESSIONS: usize = 3;

pub(super) fn mirrored(files: &AttemptFiles, sessions_folder: &Path) -> PerFile<PathBuf> {
    let [log, report, dirty_rows] =
        [Artifact::Log, Artifact::Report, Artifact::DirtyRows].map(|it| files.artifact(it));
    [log, report, dirty_rows, files.sessions_in(sessions_folder)]
}

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    /// Random, and only in the keeper's memory. So the job, which can read the token, cannot pass for it.
    pub(super) keeper: String,
    /// Counts the keeper's calls, so that one that was held up cannot undo a later one.
    pub(super) number: u64,
    pub(super) call: Call,
}

impl Request {
    /// What the reply is encrypted for. It then answers no other call.
    pub(super) fn reply_context(&self) -> String {
        format!("{} {}", self.keeper, self.number)
    }
}

pub(super) const CALL_CONTEXT: &str = "call";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Call {
    Claim { location: Location, release: String },
    Archive { offset: u64 },
    Report(Box<Report>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub(super) pieces: PerFile<Piece>,
    pub(super) may_have_appended: bool,
    /// Only with the last pieces.
    pub(super) ending: Option<Ending>,
}

/// Replaces all of a file from `offset` on.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Piece {
    pub(super) offset: u64,
    pub(super) bytes: ByteString,
}

impl Piece {
    pub(super) fn end(&self) -> u64 {
        self.offset.saturating_add(self.bytes.0.len() as u64)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reply {
    Claimed {
        request: Box<KeeperRequest>,
        sessions: ByteString,
    },
    /// Empty at the end.
    Archive(ByteString),
    Received {
        sizes: PerFile<u64>,
        stop: bool,
    },
    /// The server has only just started.
    Later,
    /// The attempt has its ending, or belongs to another keeper.
    Closed,
}

pub(super) fn seal(token: &Key, context: &str, message: &impl Serialize) -> io::Result<Vec<u8>> {
    let sealed = token.seal(context, &serde_json::to_string(message)?);
    sealed.map_err(|error| io::Error::other(error.to_message().local()))
}

pub(super) fn open<T: DeserializeOwned>(
    token: &Key,
    context: &str,
    sealed: &[u8],
) -> io::Result<T> {
    let text = token.decrypt(context, sealed).ok_or(io::ErrorKind::PermissionDenied)?;
    // Serde's own error may quote a secret.
    serde_json::from_str(&text).map_err(|_| io::ErrorKind::InvalidData.into())
}

/// Sends each part behind its length.
pub(super) async fn send(stream: &mut TcpStream, parts: &[&[u8]]) -> io::Result<()> {
    let mut bytes = Vec::new();
    for part in parts {
        bytes.extend(u32::try_from(part.len()).map_err(io::Error::other)?.to_be_bytes());
        bytes.extend_from_slice(part);
    }
    stream.set_nodelay(true)?;
    stream.write_all(&bytes).await
}

pub(super) async fn receive(
    stream: &mut (impl AsyncRead + Unpin),
    limit: u32,
) -> io::Result<Vec<u8>> {
    let (length, mut bytes) = (stream.read_u32().await?, Vec::new());
    if length > limit {
        return Err(io::ErrorKind::InvalidData.into());
    }
    match stream.take(length.into()).read_to_end(&mut bytes).await? == length as usize {
        true => Ok(bytes),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

/// Up to [`PIECE_BYTES`] of a file.
pub(super) fn read_piece(file: &std::fs::File, offset: u64) -> io::Result<ByteString> {
    let length = file.metadata()?.len().saturating_sub(offset).min(PIECE_BYTES);
    let mut bytes = vec![0; length as usize];
    std::os::unix::fs::FileExt::read_exact_at(file, &mut bytes, offset)?;
    Ok(ByteString(bytes))
}
