//! Keeps the server's copies of the keeper's files up to date.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use dagferry_base::message;
use dagferry_engine::executor::Ending;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::link::Link;
use crate::journal::AttemptFiles;
use crate::keeper::{KeeperRequest, Remote};
use crate::kubernetes::wire::{
    self, Call, DIRTY_ROWS, PIECE_BYTES, PerFile, Piece, Reply, Report, SESSIONS,
};

/// How often to look for new lines.
const INTERVAL: Duration = Duration::from_millis(250);
/// A pod with nothing to send still calls this often, to show that it lives and to hear of a kill.
const HEARTBEAT: Duration = Duration::from_secs(1);

pub(super) struct Mirror {
    link: Link,
    files: AttemptFiles,
    paths: PerFile<PathBuf>,
    /// How much of each the server has.
    sent: PerFile<u64>,
    shared: Arc<Shared>,
}

/// What the keeper's threads see of the mirror.
struct Shared {
    stop: CancellationToken,
    /// The attempt's timeout. A keeper that waits here cannot notice it by itself.
    deadline: Option<Instant>,
    may_have_appended: AtomicBool,
    /// How many syncs were asked for, and how many of them are done.
    asked: AtomicU64,
    done: AtomicU64,
    wake: Notify,
}

impl Remote for Shared {
    fn stop(&self) -> &CancellationToken {
        &self.stop
    }

    fn sync(&self, may_have_appended: bool) -> io::Result<()> {
        self.may_have_appended.fetch_or(may_have_appended, SeqCst);
        let number = self.asked.fetch_add(1, SeqCst) + 1;
        self.wake.notify_one();
        while self.done.load(SeqCst) < number {
            if self.stop.is_cancelled() || self.deadline.is_some_and(|it| it < Instant::now()) {
                return Err(io::Error::other(message!("kubernetes-not-confirmed").local()));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }
}

impl Mirror {
    /// The server has the first `sessions_bytes` of the file of sessions already.
    pub(super) fn new(
        link: Link,
        request: &KeeperRequest,
        sessions_bytes: u64,
        stop: CancellationToken,
    ) -> (Self, Arc<dyn Remote>) {
        let shared = Arc::new(Shared {
            stop,
            deadline: request.attempt.timeout.and_then(|it| Instant::now().checked_add(it)),
            may_have_appended: AtomicBool::new(false),
            asked: AtomicU64::new(0),
            done: AtomicU64::new(0),
            wake: Notify::new(),
        });
        let (files, mut sent) = (request.files.clone(), [0; _]);
        sent[SESSIONS] = sessions_bytes;
        let paths = wire::mirrored(&files, &request.scratch);
        (Self { link, files, paths, sent, shared: Arc::clone(&shared) }, shared)
    }

    /// Returns once the job has ended and the server wants no more.
    pub(super) async fn run(mut self, keeper_ended: &CancellationToken) -> io::Result<()> {
        let mut answered_at = Instant::now();
        while !keeper_ended.is_cancelled() {
            if self.has_news() || answered_at.elapsed() >= HEARTBEAT {
                match self.send(None).await {
                    Progress::Behind => continue,
                    Progress::UpToDate => answered_at = Instant::now(),
                    Progress::Closed => {
                        self.shared.stop.cancel();
                        keeper_ended.cancelled().await;
                        return Ok(());
                    }
                }
            }
            let woken = tokio::time::timeout(INTERVAL, self.shared.wake.notified());
            keeper_ended.run_until_cancelled(woken).await;
        }

        // A load writes these again at its end.
        self.sent[DIRTY_ROWS] = 0;
        let ending = self.files.history()?.and_then(|history| history.ending);
        loop {
            match self.send(ending.as_ref()).await {
                Progress::Behind => {}
                Progress::Closed => return Ok(()),
                Progress::UpToDate => {
                    return Err(io::Error::other(message!("attempt-keeper-died").local()));
                }
            }
        }
    }

    fn has_news(&self) -> bool {
        let size = |path: &PathBuf| path.metadata().map_or(0, |it| it.len());
        self.paths.each_ref().map(size) != self.sent
            || self.shared.asked.load(SeqCst) > self.shared.done.load(SeqCst)
    }

    /// Sends the next piece of each file, and the ending if those are the last.
    async fn send(&mut self, ending: Option<&Ending>) -> Progress {
        // Read first, so that the report holds all that these syncs are about.
        let asked = self.shared.asked.load(SeqCst);
        let pieces: PerFile<_> =
            std::array::from_fn(|it| next_piece(&self.paths[it], self.sent[it]));
        let ends = pieces.each_ref().map(Piece::end);
        let is_last = pieces.each_ref().map(|piece| (piece.bytes.0.len() as u64) < PIECE_BYTES);
        let report = Report {
            pieces,
            may_have_appended: self.shared.may_have_appended.load(SeqCst),
            ending: ending.filter(|_| is_last == [true; _]).cloned(),
        };
        match self.link.call(Call::Report(Box::new(report))).await {
            Some(Reply::Received { sizes, stop }) => {
                self.sent = sizes;
                if stop {
                    self.shared.stop.cancel();
                }
                if is_last[SESSIONS] && sizes[SESSIONS] == ends[SESSIONS] {
                    self.shared.done.store(asked, SeqCst);
                }
                match is_last == [true; _] && sizes == ends {
                    true => Progress::UpToDate,
                    false => Progress::Behind,
                }
            }
            Some(_) => Progress::Closed,
            None => Progress::Behind,
        }
    }
}

enum Progress {
    Behind,
    UpToDate,
    Closed,
}

/// A file that has shrunk is sent again from its start. One that cannot be read stays as it was sent.
fn next_piece(path: &Path, sent: u64) -> Piece {
    let read = File::open(path).and_then(|file| {
        let offset = if file.metadata()?.len() < sent { 0 } else { sent };
        Ok(Piece { offset, bytes: wire::read_piece(&file, offset)? })
    });
    read.unwrap_or(Piece { offset: sent, ..Piece::default() })
}
