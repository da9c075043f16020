//! The files through which a keeper and any later engine agree on what became of an attempt.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use dagferry_base::lineage::Lineage;
use dagferry_base::{Language, Message, message};
use dagferry_engine::executor::{Artifact, AttemptKey, Ending, Handle, Location, Outcome, Outputs};
use serde::{Deserialize, Serialize};

use crate::cgroup::Cgroup;
use crate::process::Identity;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct AttemptFiles {
    /// Shared by the attempts of one run.
    folder: PathBuf,
    stem: String,
    /// Tells this attempt from every other.
    pub(crate) name: String,
}

impl AttemptFiles {
    /// The path of an attempt's files below the folder of logs, without their extensions.
    pub(crate) fn handle(key: &AttemptKey) -> Handle {
        Handle(format!("{}/{}.{}", key.run, key.node.0, key.number))
    }

    pub(crate) fn new(logs: &Path, Handle(handle): &Handle) -> Self {
        let (run, stem) = handle.split_once('/').unwrap_or_default();
        Self { folder: logs.join(run), stem: stem.to_owned(), name: format!("{run}.{stem}") }
    }

    /// The run's key, which also names its working folder.
    pub(crate) fn run(&self) -> &std::ffi::OsStr {
        self.folder.file_name().unwrap_or_default()
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The files of the same names in another folder, or by another path to this one.
    pub(crate) fn in_folder(&self, folder: PathBuf) -> Self {
        Self { folder, ..self.clone() }
    }

    pub(crate) fn artifact(&self, artifact: Artifact) -> PathBuf {
        self.path(match artifact {
            Artifact::Log => "log",
            Artifact::Report => "report",
            Artifact::DirtyRows => "dirty",
        })
    }

    /// The file in `folder` with the database sessions of all attempts of this job.
    pub(crate) fn sessions_in(&self, folder: &Path) -> PathBuf {
        folder.join(&self.stem).with_extension("sessions")
    }

    pub(crate) fn append_to(&self, artifact: Artifact) -> io::Result<File> {
        appending().create(true).open(self.artifact(artifact))
    }

    /// The file whose lock a keeper holds until it has recorded the ending and runs nothing of the job, or dies.
    pub(crate) fn lock_file(&self) -> io::Result<File> {
        appending().create(true).open(self.path("lock"))
    }

    /// Durably claims the attempt, under its lock. Only the first caller ever gets the journal.
    pub(crate) fn claim(&self, first: &Record) -> io::Result<Option<Journal>> {
        let path = self.path("started");
        let journal = match appending().create_new(true).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(None),
            file => Journal(file?),
        };
        // The name alone says that the attempt has started, so only the folder must reach the disk.
        let claimed = journal.note(first).and_then(|()| File::open(&self.folder)?.sync_all());
        // Nothing has run, so a claim that failed, as on a full disk, may be made again.
        claimed.inspect_err(|_| drop(fs::remove_file(&path))).map(|()| Some(journal))
    }

    pub(crate) fn is_claimed(&self) -> bool {
        self.path("started").exists()
    }

    /// Durably adds a record that no local keeper writes. It claims the attempt, if nobody has.
    pub(crate) fn commit(&self, record: &Record) -> io::Result<()> {
        match self.claim(record)? {
            Some(journal) => journal.flush(),
            None => Journal(appending().open(self.path("started"))?).commit(record),
        }
    }

    /// Records an ending that no keeper gave. That also stops a late keeper from running the job.
    pub(crate) fn end(&self, outcome: Outcome, language: Language) -> io::Result<Ending> {
        let ending = Ending::now(outcome);
        self.commit(&Record::Ending(ending.clone()))?;
        let line = last_log_line(&ending.outcome).text(language);
        writeln!(self.append_to(Artifact::Log)?, "{line}")?;
        // A keeper that died may have recorded some loads.
        Ok(self.history()?.and_then(|history| history.ending).unwrap_or(ending))
    }

    /// What the journal says, or `None` if the attempt was never claimed.
    pub(crate) fn history(&self) -> io::Result<Option<History>> {
        let bytes = match fs::read(self.path("started")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            bytes => bytes?,
        };
        let (mut history, mut lineage) = (History::default(), Vec::new());
        // A line that a crash cut short was never relied on.
        for record in
            bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
        {
            match record {
                Record::Keeper(keeper) => history.keeper = Some(keeper),
                Record::Pod(claim) => history.pod = Some(claim),
                Record::Cgroup(cgroup) => history.cgroup = Some(cgroup),
                Record::Group(group) => history.groups.push(group),
                Record::Committing { doubles } => history.may_have_appended |= doubles,
                Record::Lineage(step) => lineage.push(step),
                Record::Ending(ending) => history.ending = Some(ending),
            }
        }
        history.ending.iter_mut().for_each(|ending| ending.lineage.append(&mut lineage));
        Ok(Some(history))
    }

    /// Rewrites the journal of an attempt that has succeeded.
    pub(crate) fn replace_outputs(&self, outputs: Outputs) -> io::Result<()> {
        let ending = self.history()?.and_then(|history| history.ending);
        let Some(Ending { outcome: Outcome::Succeeded(_), at, lineage }) = ending else {
            return Ok(());
        };
        let draft = self.path("draft");
        let journal = appending().create(true).open(&draft)?;
        journal.set_len(0)?;
        let ending = Ending { outcome: Outcome::Succeeded(outputs), at, lineage };
        Journal(journal).commit(&Record::Ending(ending))?;
        fs::rename(draft, self.path("started"))?;
        File::open(&self.folder)?.sync_all()
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", self.stem))
    }
}

fn appending() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.append(true).mode(0o600);
    options
}

/// The last line of an attempt's log.
pub(crate) fn last_log_line(outcome: &Outcome) -> Message {
    match outcome {
        Outcome::Succeeded(_) => message!("attempt-succeeded"),
        Outcome::Killed => message!("attempt-killed"),
        Outcome::Failed(reason)
        | Outcome::Lost(reason)
        | Outcome::Unrepeatable(reason)
        | Outcome::Permanent { reason, .. } => {
            message!("attempt-failed", reason, code = reason.code())
        }
    }
}

/// One line of a journal.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    Keeper(Identity),
    /// In place of `Keeper`, in the server's journal of an attempt that runs in a pod.
    Pod(PodClaim),
    /// The cgroup that its commands run in.
    Cgroup(Cgroup),
    /// The process group of a command that is about to run.
    Group(i32),
    /// A load is about to commit. `doubles` if repeating it would double its rows.
    Committing {
        doubles: bool,
    },
    /// Work that has been committed. It reaches the disk with the ending.
    Lineage(Lineage),
    Ending(Ending),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PodClaim {
    pub(crate) location: Location,
    /// A random id of the keeper. A node that restarts may run a pod's container again.
    pub(crate) keeper: String,
}

#[derive(Debug, Default)]
pub(crate) struct History {
    pub(crate) keeper: Option<Identity>,
    #[cfg_attr(not(feature = "kubernetes"), allow(dead_code))]
    pub(crate) pod: Option<PodClaim>,
    pub(crate) cgroup: Option<Cgroup>,
    pub(crate) groups: Vec<i32>,
    pub(crate) may_have_appended: bool,
    pub(crate) ending: Option<Ending>,
}

/// An attempt's `started` file, open for appending.
pub(crate) struct Journal(File);

impl Journal {
    /// Appends a record that must survive a power cut.
    pub(crate) fn commit(&self, record: &Record) -> io::Result<()> {
        self.note(record).and_then(|()| self.flush())
    }

    pub(crate) fn is_removed(&self) -> bool {
        self.0.metadata().is_ok_and(|file| file.nlink() == 0)
    }

    pub(crate) fn flush(&self) -> io::Result<()> {
        self.0.sync_data()
    }

    /// Appends a record about processes, which no power cut leaves alive.
    pub(crate) fn note(&self, record: &Record) -> io::Result<()> {
        // Each record begins its own line, in case the one before was cut short.
        let mut line = vec![b'\n'];
        serde_json::to_writer(&mut line, record)?;
        (&self.0).write_all(&line)
    }

    /// Like [`Self::note`], but it does not allocate, and so may be called by a child before its `exec`.
    pub(crate) fn note_group(&self, group: i32) -> io::Result<()> {
        let mut line = io::Cursor::new([0; 32]);
        write!(line, "\n{{\"group\":{group}}}")?;
        (&self.0).write_all(&line.get_ref()[..line.position() as usize])
    }
}
