//! What a keeper tells the engine that started it. The journal alone says how an attempt ended.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;

use rustix::io::Errno;
use rustix::net::{RecvFlags, recv};
use tokio::io::AsyncReadExt;

pub(crate) enum Answer {
    /// The ending is in the journal, and the keeper has no descendants.
    NoProcessLeft,
    /// It has let go of that attempt, and waits for another.
    Free,
    /// Why there is no keeper, or why it ended.
    Failed(io::Error),
}

impl Answer {
    /// It travels as an `errno`, or a number that is none. The engine may be gone.
    pub(super) fn send(self, mut socket: &UnixStream) {
        let number = match self {
            Self::NoProcessLeft => 0,
            Self::Free => -1,
            Self::Failed(error) => error.raw_os_error().unwrap_or(Errno::IO.raw_os_error()),
        };
        let _ = socket.write_all(&number.to_le_bytes());
    }

    /// Gives `None` when the keeper has ended.
    pub(crate) async fn read(socket: &mut tokio::net::UnixStream) -> Option<Self> {
        socket.read_i32_le().await.ok().map(Self::of_number)
    }

    /// Gives `None` also if no answer has come yet.
    pub(crate) fn read_now(socket: &tokio::net::UnixStream) -> Option<Self> {
        let mut number = [0; 4];
        let (count, _) = recv(socket, &mut number, RecvFlags::DONTWAIT).ok()?;
        (count == number.len()).then(|| Self::of_number(i32::from_le_bytes(number)))
    }

    fn of_number(number: i32) -> Self {
        match number {
            0 => Self::NoProcessLeft,
            -1 => Self::Free,
            errno => Self::Failed(io::Error::from_raw_os_error(errno)),
        }
    }
}
