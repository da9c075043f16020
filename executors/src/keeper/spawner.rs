//! The spawner: a process that is started once, and forks each keeper. That spares every job the
//! loading of this program. It holds no state, so the engine replaces one that has died.
//!
//! For each keeper, the engine sends it one end of a new socket. Over that socket the keeper gets
//! its requests, and sends its [`Answer`]s. The socket closes when the keeper ends.
//!
//! One spare keeper is forked ahead, so that the next job need not wait for that.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use dagferry_base::Language;
use rustix::io::Errno;
use rustix::net::{RecvFlags, recv};
use tokio::process::Command;
use tokio::sync::Mutex;

use super::{Answer, KEEPER_ARGUMENT, descriptors};
use crate::process::OWN_PROGRAM;

/// The engine's side. The process starts with the first keeper, and ends when this is dropped.
#[derive(Default)]
pub(crate) struct Spawner {
    withheld_variables: &'static [OsString],
    socket: Mutex<Option<tokio::net::UnixStream>>,
    spare: Mutex<Option<tokio::net::UnixStream>>,
}

impl Spawner {
    /// Its keepers do not get these variables of our environment.
    pub(crate) fn withholding(withheld_variables: &'static [OsString]) -> Self {
        Self { withheld_variables, ..Self::default() }
    }

    /// Gives the socket to a keeper that waits for its request.
    pub(crate) async fn spawn_keeper(&self) -> io::Result<tokio::net::UnixStream> {
        let spare = self.spare.lock().await.take();
        // One that has died, or could not be forked, has closed its socket.
        let is_waiting = |spare: &tokio::net::UnixStream| {
            recv(spare, &mut [0], RecvFlags::PEEK).is_err_and(|error| error == Errno::AGAIN)
        };
        match spare.filter(is_waiting) {
            Some(spare) => Ok(spare),
            None => self.fork().await,
        }
    }

    pub(crate) async fn prepare_spare(&self) {
        let mut spare = self.spare.lock().await;
        if spare.is_none() {
            *spare = self.fork().await.ok();
        }
    }

    async fn fork(&self) -> io::Result<tokio::net::UnixStream> {
        let (ours, theirs) = socket_pair()?;
        let mut socket = self.socket.lock().await;
        if let Some(running) = &mut *socket
            && descriptors::send(running, &[0], &[theirs.as_fd()]).await.is_ok()
        {
            return Ok(ours);
        }
        let started = socket.insert(self.start()?);
        descriptors::send(started, &[0], &[theirs.as_fd()]).await.map(|()| ours)
    }

    fn start(&self) -> io::Result<tokio::net::UnixStream> {
        let (ours, theirs) = socket_pair()?;
        let mut command = Command::new(OWN_PROGRAM);
        command.arg0("dagferry").arg(KEEPER_ARGUMENT);
        self.withheld_variables.iter().for_each(|name| _ = command.env_remove(name));
        command.stdin(theirs).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(ours)
    }
}

fn socket_pair() -> io::Result<(tokio::net::UnixStream, OwnedFd)> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((ours.try_into()?, theirs.into()))
}

/// Is the spawner until the engine has gone, and then gives `None`. In each keeper it gives that
/// keeper's socket. This process must have one thread.
pub(super) fn fork_keepers() -> io::Result<Option<UnixStream>> {
    // No terminal's Ctrl-C or hang-up reaches another session.
    rustix::process::setsid()?;
    rustix::thread::set_name(c"dagferry-spawn")?;
    preload();
    // The kernel then reaps the keepers.
    on_child_exit(libc::SIG_IGN);
    while let Some(([_], mut sent)) = descriptors::receive(io::stdin())? {
        let Some(socket) = sent.pop().map(UnixStream::from) else { continue };
        #[expect(unsafe_code, reason = "the standard library forks only to run another program")]
        // SAFETY: there is one thread, so the child finds no lock held.
        match unsafe { libc::fork() } {
            0 => {
                on_child_exit(libc::SIG_DFL);
                rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
                return Ok(Some(socket));
            }
            -1 => Answer::Failed(io::Error::last_os_error()).send(&socket),
            _ => {}
        }
    }
    Ok(None)
}

/// Every keeper would otherwise read and parse these for itself.
fn preload() {
    crate::jobs::specs();
    jiff::tz::TimeZone::system();
    for language in Language::ALL {
        dagferry_base::explain("attempt-starting", language);
    }
}

fn on_child_exit(action: libc::sighandler_t) {
    #[expect(unsafe_code, reason = "rustix has no safe `signal`")]
    // SAFETY: the action is one of the kernel's own, not a handler.
    unsafe {
        libc::signal(libc::SIGCHLD, action)
    };
}
