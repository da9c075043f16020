//! What a keeper tells the engine that started it. The journal alone says how an attempt ended.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;

use rustix::io::Errno;
use tokio::io::AsyncReadExt;

pub(crate) enum Answer {
    /// The ending is in the journal, and the keeper has no descendants.
    NoProcessLeft,
    /// Why there is no keeper, or why it ended.
    Failed(io::Error),
}

impl Answer {
    /// It travels as an `errno`, or zero. The engine may be gone.
    pub(super) fn send(self, mut socket: &UnixStream) {
        let number = match self {
            Self::NoProcessLeft => 0,
            Self::Failed(error) => error.raw_os_error().unwrap_or(Errno::IO.raw_os_error()),
        };
        let _ = socket.write_all(&number.to_le_bytes());
    }

    /// Gives `None` when the keeper has ended.
    pub(crate) async fn read(socket: &mut tokio::net::UnixStream) -> Option<Self> {
        Some(match socket.read_i32_le().await.ok()? {
            0 => Self::NoProcessLeft,
            errno => Self::Failed(io::Error::from_raw_os_error(errno)),
        })
    }
}
