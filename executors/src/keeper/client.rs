//! Whom a keeper works for.

use std::io;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use rustix::io::Errno;
use rustix::net::{RecvFlags, recv};
use tokio_util::sync::CancellationToken;

use crate::journal::Journal;

/// A keeper's link to a server on another host, where a crash leaves none of the keeper's files.
pub(crate) trait Remote: Send + Sync {
    /// Cancelled when the server wants the job stopped.
    fn stop(&self) -> &CancellationToken;

    /// Returns once the server has durably stored the database sessions, and whether a commit that
    /// a retry would double has begun.
    fn sync(&self, may_have_appended: bool) -> io::Result<()>;
}

pub(super) enum Client<'a> {
    Engine(&'a UnixStream),
    #[cfg_attr(not(feature = "kubernetes"), expect(dead_code))]
    Remote(Arc<dyn Remote>),
}

impl Client<'_> {
    /// Returns once the engine has gone and the journal is removed, as when a home is deleted.
    /// Nobody could then stop the job, or learn its outcome.
    pub(super) async fn abandons(&self, journal: &Journal) {
        const INTERVAL: Duration = Duration::from_secs(2);

        let Self::Engine(engine) = self else { return std::future::pending().await };
        let peek = || recv(engine, &mut [0], RecvFlags::PEEK | RecvFlags::DONTWAIT);
        loop {
            tokio::time::sleep(INTERVAL).await;
            if journal.is_removed() && peek() != Err(Errno::AGAIN) {
                return;
            }
        }
    }
}
