//! The contract between the engine and whatever runs its jobs.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::{DataSources, Language, Message};
use dagferry_flows::{NodeIndex, Place, Properties, Resolved};
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::followers::CheckpointAction;
use crate::secrets::ProjectKey;
use crate::{Archives, Digest, Moment, ProjectId, Result, RunId, Waiting};

/// The name of the executor that runs jobs on the engine's own host. Release 0.1 had no other.
pub const LOCAL: &str = "local";
/// The name of the executor that runs each attempt in a pod.
pub const KUBERNETES: &str = "kubernetes";

/// Places, follows, stops and reads attempts. Process ids and local paths end here.
#[async_trait]
pub trait Executor: Send + Sync + 'static {
    /// It is stored with each attempt, so it must never change.
    fn name(&self) -> &'static str;

    /// Whether it can keep a job away from the server's files and from other projects.
    fn can_confine(&self) -> bool;

    /// A run is about to be submitted, `in_place` or from an upload. It may get ready in the background.
    fn warm_up(&self, _in_place: bool) {}

    /// Chooses the handle of a new attempt. It depends on the key alone, and does no I/O.
    fn place(&self, key: &AttemptKey) -> Handle;

    /// The properties that depend on where an attempt runs, such as `working.dir` and `data.dir`.
    fn properties(&self, run: &RunKey, handle: &Handle, workspace: &WorkspaceSpec) -> Properties;

    /// Follows an attempt to its end, and starts it first unless it was **ever** started.
    ///
    /// So the engine may call this again after a crash. Dropping the future leaves the job
    /// running; `stop` ends it with all its descendants.
    async fn run(&self, attempt: Attempt, archives: &Archives, stop: CancellationToken) -> Ending;

    /// Gives an attempt this outcome without running it. One that was ever started is followed instead.
    async fn end_unstarted(
        &self,
        handle: &Handle,
        outcome: Outcome,
        stop: CancellationToken,
    ) -> Ending;

    /// Up to `limit` bytes of an attempt's file, which is empty until it is written.
    async fn read(
        &self,
        handle: &Handle,
        artifact: Artifact,
        offset: u64,
        limit: usize,
    ) -> Result<Chunk>;

    /// Replaces the outputs in the record of an attempt, if it has succeeded.
    async fn replace_outputs(&self, handle: &Handle, outputs: Outputs) -> Result<()>;

    /// Copies the logs and records of all its attempts into a backup's folder, which executors share.
    async fn export_logs(&self, folder: &Path) -> Result<()>;

    /// Takes back what [`Self::export_logs`] wrote. What it has already is newer, and stays.
    async fn import_logs(&self, folder: &Path) -> Result<()>;

    /// The end of a run has been committed. Only a re-run can still need its working files.
    fn run_ended(&self, _run: &RunKey) {}

    /// Removes a finished run's working files, if it has any.
    async fn remove_workspace(&self, run: &RunKey) -> Result<()>;

    /// Removes all that it keeps of a finished run, logs included.
    async fn remove_run(&self, run: &RunKey) -> Result<()>;

    // Only an executor that works on other hosts needs the rest.

    /// The engine starts. All of this executor's attempts but the `live` ones count as released.
    async fn start(&self, _live: Vec<Handle>) -> Result<()> {
        Ok(())
    }

    /// The ending of an attempt, which may be another executor's, has been committed.
    fn release(&self, _key: &AttemptKey) {}

    /// What holds up a live attempt, as that changes.
    fn waiting(&self, _handle: &Handle) -> Option<watch::Receiver<Option<Waiting>>> {
        None
    }

    async fn location(&self, _handle: &Handle) -> Result<Option<Location>> {
        Ok(None)
    }

    /// Ends an attempt on a user's word. Gives `false` unless it is [`Waiting::Unreachable`].
    async fn declare_ended(&self, _handle: &Handle, _user: &str) -> Result<bool> {
        Ok(false)
    }
}

/// Where in a cluster an attempt runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub pod: String,
    /// `None` until the pod is scheduled.
    pub node: Option<String>,
}

/// How an executor finds one of its attempts again. The engine only stores it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, sqlx::Type)]
#[sqlx(transparent)]
pub struct Handle(pub String);

/// Names a run uniquely. Its id alone would not: a restored database hands out old ids again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunKey {
    id: RunId,
    tag: u32,
}

impl RunKey {
    pub(crate) fn new(id: RunId, uuid: uuid::Uuid) -> Self {
        Self { id, tag: uuid.as_fields().0 }
    }

    pub(crate) fn id(&self) -> RunId {
        self.id
    }
}

impl fmt::Display for RunKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:08x}", self.id, self.tag)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttemptKey {
    pub run: RunKey,
    pub node: NodeIndex,
    /// From 0.
    pub number: u32,
}

/// Where, and as whom, an attempt works.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorkspaceSpec {
    pub project: ProjectId,
    pub files: WorkspaceFiles,
    /// The job's working folder, relative to the project.
    pub folder: String,
    /// A Unix user other than the engine's.
    pub user: Option<String>,
    pub confinement: Confinement,
    /// The runs whose work this one goes on with, newest first. Its folder starts as a copy of theirs.
    pub continues: Vec<EarlierRun>,
}

/// Whether a job is kept away from the server's files and from other projects.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Confinement {
    /// The project is trusted, or is a folder that runs in place.
    Off,
    /// Only administrators may write the project, so it also runs where no job can be confined.
    IfPossible,
    /// Where no job can be confined, it needs a proxy user.
    Required,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EarlierRun {
    pub key: RunKey,
    /// `None` if retention has removed its version.
    pub archive: Option<Digest>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum WorkspaceFiles {
    /// A folder that runs in place.
    Folder(PathBuf),
    /// A zip in [`Archives`], of which each run gets its own copy.
    Archive(Digest),
}

/// One try at one job, with nothing left to look up. It holds secrets, so it has no `Debug`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Attempt {
    pub key: AttemptKey,
    pub handle: Handle,
    pub workspace: WorkspaceSpec,
    pub job_name: String,
    pub job_type: String,
    pub place: Place,
    pub properties: Resolved,
    /// All of its project's. An executor gives the job only those that it names.
    pub secrets: BTreeMap<String, String>,
    /// The same for data sources. A job that runs a program names none.
    pub data_sources: DataSources,
    /// The passwords in its properties that are stored encrypted.
    pub decrypted: Vec<String>,
    /// For the passwords in its outputs. A dry run has none.
    pub project_key: Option<ProjectKey>,
    /// The gates that a user has accepted for this run.
    pub accepted_gates: Vec<String>,
    /// For a sync job: the earlier load that its gates compare it with.
    pub last_load: Option<LastLoad>,
    /// For a sync job: what to do with its positions, in place of running it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<CheckpointAction>,
    pub timeout: Option<Duration>,
    pub zone: LogZone,
    /// The language of its log.
    pub language: Language,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LastLoad {
    pub rows: u64,
    /// Its business date.
    pub date: String,
}

impl Attempt {
    /// The properties that expand, with their values.
    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        let properties = &self.properties;
        properties.keys().filter_map(|key| Some((key, properties.get(key).ok()??.as_str())))
    }
}

/// The zone of the times in a log, as it is when the attempt starts. To look a zone up by its name
/// would be a good part of a keeper's start.
#[derive(Clone, Serialize, Deserialize)]
pub struct LogZone {
    pub abbreviation: String,
    offset_seconds: i32,
}

impl LogZone {
    pub(crate) fn now_in(zone: &TimeZone) -> Self {
        let now = zone.to_offset_info(Timestamp::now());
        Self { abbreviation: now.abbreviation().to_owned(), offset_seconds: now.offset().seconds() }
    }

    pub fn offset(&self) -> Offset {
        Offset::from_seconds(self.offset_seconds).unwrap_or(Offset::UTC)
    }
}

pub type Outputs = BTreeMap<String, String>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Succeeded(Outputs),
    Failed(Message),
    /// Failed in a way that lasts until somebody changes the data or the job.
    Permanent {
        reason: Message,
        /// The gates that it failed, which a user may accept.
        gates: Vec<String>,
    },
    /// Stopped on request.
    Killed,
    /// The attempt is proved dead, and nobody saw how it ended.
    Lost(Message),
    /// Failed in a way that may have changed its target, so that running it again could double the work.
    Unrepeatable(Message),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub outcome: Outcome,
    pub at: Moment,
    /// What the job has read and committed, whatever its outcome.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lineage: Vec<Lineage>,
}

impl Ending {
    pub fn now(outcome: Outcome) -> Self {
        Self { outcome, at: Moment::now(), lineage: Vec::new() }
    }
}

/// A file that an attempt leaves behind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Artifact {
    Log,
    /// A sync job's figures: a JSON object a line, of which the last is the newest. A follower
    /// empties it from time to time.
    Report,
    /// A sync job's dirty rows.
    DirtyRows,
}

#[derive(Debug, Clone, Default)]
pub struct Chunk {
    pub bytes: Vec<u8>,
    /// The size of the whole file.
    pub total: u64,
}
