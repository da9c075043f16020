//! The server's journal of an attempt that runs in a pod. Every change is made under one lock, so
//! only one keeper claims it, and nothing is accepted after its ending.

use std::collections::HashMap;
use std::fs::{self, OpenOptions};
use std::io;
use std::net::IpAddr;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use dagferry_base::{Language, Message, message};
use dagferry_engine::executor::{Ending, Handle, Location, Outcome};
use dagferry_engine::secrets::Key;
use dagferry_engine::{Home, IoContext, Result, Waiting, blocking, failpoint};
use k8s_openapi::ByteString;
use tokio::sync::{Notify, watch};

use super::assignment::Assignment;
use super::contact::Contact;
use super::wire::{self, Call, Piece, RELEASE, Reply, Report, Request, SESSIONS};
use super::{job_name, lock};
use crate::journal::{AttemptFiles, History, PodClaim, Record};

/// The attempts whose ending the engine has not committed, by the names of their Jobs.
pub(super) struct LiveAttempts {
    logs: PathBuf,
    key: Key,
    language: Language,
    all: Mutex<HashMap<String, Arc<LiveAttempt>>>,
}

impl LiveAttempts {
    pub(super) fn new(home: &Home, key: Key, language: Language) -> Self {
        Self { logs: home.logs(), key, language, all: Mutex::default() }
    }

    /// Gives the attempt, which may be there already.
    pub(super) fn add(&self, handle: &Handle) -> Arc<LiveAttempt> {
        let mut all = lock(&self.all);
        Arc::clone(all.entry(job_name(handle)).or_insert_with_key(|name| {
            Arc::new(LiveAttempt {
                name: name.clone(),
                token: self.key.derive(name),
                files: AttemptFiles::new(&self.logs, handle),
                language: self.language,
                assignment: OnceLock::new(),
                waiting: watch::Sender::new(None),
                changed: Notify::new(),
                is_stopping: AtomicBool::new(false),
                contact: Contact::new(),
                last_report: Mutex::new(0),
            })
        }))
    }

    pub(super) fn get(&self, name: &str) -> Option<Arc<LiveAttempt>> {
        lock(&self.all).get(name).cloned()
    }

    pub(super) fn remove(&self, handle: &Handle) {
        lock(&self.all).remove(&job_name(handle));
    }
}

pub(super) struct LiveAttempt {
    pub(super) name: String,
    pub(super) token: Key,
    pub(super) files: AttemptFiles,
    pub(super) language: Language,
    pub(super) assignment: OnceLock<Assignment>,
    pub(super) waiting: watch::Sender<Option<Waiting>>,
    /// Notified when the journal has gained a claim or an ending.
    pub(super) changed: Notify,
    pub(super) is_stopping: AtomicBool,
    pub(super) contact: Contact,
    /// The number of the newest call that was a report. This is also the journal's lock.
    last_report: Mutex<u64>,
}

impl LiveAttempt {
    pub(super) fn history(&self) -> io::Result<History> {
        Ok(self.files.history()?.unwrap_or_default())
    }

    pub(super) fn is_unreachable(&self) -> bool {
        matches!(*self.waiting.borrow(), Some(Waiting::Unreachable { .. }))
    }

    /// Ends an attempt that no pod has claimed. `None` if one has done so meanwhile.
    pub(super) async fn end_unclaimed(
        self: &Arc<Self>,
        outcome: Outcome,
    ) -> Result<Option<Ending>> {
        self.end(|history| history.pod.is_none().then_some(outcome)).await
    }

    /// Ends an attempt whose pod is dead. `None` if its own ending has arrived meanwhile.
    pub(super) async fn end_lost(
        self: &Arc<Self>,
        outcome: fn(Message) -> Outcome,
        cause: Message,
    ) -> Result<Option<Ending>> {
        let is_stopping = self.is_stopping.load(Ordering::Relaxed);
        self.end(move |history| {
            Some(match history.may_have_appended {
                true => Outcome::Unrepeatable(message!("kubernetes-lost-in-commit", cause)),
                false if is_stopping => Outcome::Killed,
                false => outcome(cause),
            })
        })
        .await
    }

    pub(super) async fn end(
        self: &Arc<Self>,
        decide: impl FnOnce(&History) -> Option<Outcome> + Send + 'static,
    ) -> Result<Option<Ending>> {
        let this = Arc::clone(self);
        blocking(move || {
            let (_locked, files) = (lock(&this.last_report), &this.files);
            let history = this.history().at(files.folder())?;
            let outcome = decide(&history).filter(|_| history.ending.is_none());
            let ending = outcome.map(|outcome| files.end(outcome, this.language)).transpose();
            this.changed.notify_one();
            ending.at(files.folder())
        })
        .await
    }

    /// It blocks.
    pub(super) fn answer(
        &self,
        Request { keeper, number, call }: Request,
        peer: IpAddr,
    ) -> io::Result<Reply> {
        let mut last_report = lock(&self.last_report);
        let history = self.history()?;
        let is_allowed = match &history.pod {
            Some(claim) => claim.keeper == keeper,
            None => matches!(call, Call::Claim { .. }),
        };
        if !is_allowed || history.ending.is_some() {
            return Ok(Reply::Closed);
        }
        self.contact.recognize(peer);
        match (call, self.assignment.get()) {
            (Call::Report(report), _) if number > *last_report => {
                *last_report = number;
                self.store(*report, &history)
            }
            (Call::Claim { location, release }, Some(assignment)) => {
                if history.pod.is_none() && !self.claim(location, keeper, &release)? {
                    return Ok(Reply::Closed);
                }
                let sessions = match fs::read(self.files.sessions_in(self.files.folder())) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
                    sessions => sessions?,
                };
                let request = Box::new(assignment.request.clone());
                Ok(Reply::Claimed { request, sessions: ByteString(sessions) })
            }
            (Call::Archive { offset }, Some(assignment)) => {
                wire::read_piece(&assignment.archive, offset).map(Reply::Archive)
            }
            _ => Ok(Reply::Later),
        }
    }

    fn claim(&self, location: Location, keeper: String, release: &str) -> io::Result<bool> {
        if release == RELEASE {
            self.files.commit(&Record::Pod(PodClaim { location, keeper }))?;
            failpoint::pass("engine-accepted-claim");
        } else {
            let reason = message!("kubernetes-other-release", found = release, expected = RELEASE);
            self.files.end(Outcome::Failed(reason), self.language)?;
        }
        self.changed.notify_one();
        Ok(release == RELEASE)
    }

    fn store(&self, report: Report, history: &History) -> io::Result<Reply> {
        let Report { pieces, may_have_appended, ending } = report;
        let mut sizes = [0; _];
        for (index, path) in wire::mirrored(&self.files, self.files.folder()).iter().enumerate() {
            sizes[index] = write_piece(path, &pieces[index], index == SESSIONS)?;
        }
        if may_have_appended && !history.may_have_appended {
            self.files.commit(&Record::Committing { doubles: true })?;
        }
        match ending {
            Some(ending) if sizes == pieces.each_ref().map(Piece::end) => {
                self.files.commit(&Record::Ending(ending))?;
                self.changed.notify_one();
                Ok(Reply::Closed)
            }
            _ => Ok(Reply::Received { sizes, stop: self.is_stopping.load(Ordering::Relaxed) }),
        }
    }
}

/// Gives the file's new size. After a power cut it may end before the piece, which is then left out.
fn write_piece(path: &Path, piece: &Piece, is_durable: bool) -> io::Result<u64> {
    let size = match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => 0,
        metadata => metadata?.len(),
    };
    if piece.offset > size || (piece.bytes.0.is_empty() && piece.offset == size) {
        return Ok(size);
    }
    let file =
        OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path)?;
    file.write_all_at(&piece.bytes.0, piece.offset)?;
    file.set_len(piece.end())?;
    if is_durable {
        file.sync_data()?;
        path.parent().map_or(Ok(()), |folder| fs::File::open(folder)?.sync_all())?;
    }
    Ok(piece.end())
}
