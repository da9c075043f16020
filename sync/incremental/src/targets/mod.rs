//! Where rows and checkpoints are committed together.

mod dated_folders;
mod folder;
mod load_lock;
mod partitions;
mod table;
mod write_behind;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use arrow_array::RecordBatch;
use async_trait::async_trait;
use dagferry_base::message;
use dagferry_files::{AppendableWriter, FolderTables, FolderWriter};
use dagferry_shards::{IsOwn, KeyedTable, Shard, TargetTables};
use dagferry_sql::WriteMode;
use dagferry_sync_core::{Context, Error, Param, Result, Writer};
use jiff::civil::Date;

use self::dated_folders::DatedFolders;
use self::folder::FolderTarget;
use self::partitions::PartitionedTarget;
pub(super) use self::table::{DatabaseTarget, is_created, widen_checkpoints};
pub(super) use self::write_behind::{IdleTarget, WriteBehind};
use super::checkpoint::Checkpoint;

/// A server may take a moment to notice that the run before was killed.
const LOCK_ATTEMPTS: u32 = 50;
const LOCK_PAUSE: Duration = Duration::from_millis(100);

/// How a shard's rows come.
#[derive(Clone, Copy)]
pub(super) struct ShardLoad {
    /// No other shard or job is known to write the target.
    pub(super) is_alone: bool,
    pub(super) is_first_load: bool,
}

#[async_trait]
pub(super) trait Target: Send {
    /// Keeps out other runs with the same `sources` until this is closed. Comes before any change.
    /// `tables` are all that the run may write.
    async fn lock(&mut self, sources: &str, tables: BTreeSet<String>) -> Result<()>;

    /// The checkpoints of all that feeds this target.
    async fn load(&mut self) -> Result<Vec<Checkpoint>>;

    /// Of the tables that checkpoints say are loaded, those that would be made anew.
    async fn missing(&mut self, _loaded: BTreeSet<&str>) -> Result<BTreeMap<String, Error>> {
        Ok(BTreeMap::new())
    }

    /// Of the tables that checkpoints say have rows, those that are empty.
    async fn emptied(&mut self, _filled: &[&str]) -> Result<BTreeMap<String, Error>> {
        Ok(BTreeMap::new())
    }

    /// The same target for another channel, if it can take several at once.
    async fn fork(&mut self) -> Result<Option<Box<dyn Target>>>;

    /// Gets ready for a shard's rows, and keeps other loads out. Gives the table, if they overwrite
    /// rows in one.
    async fn switch_to(
        &mut self,
        shard: &Shard,
        load: ShardLoad,
        channel: &Context,
    ) -> Result<Option<Arc<KeyedTable>>>;

    /// The rows that follow are of this date.
    fn set_date(&mut self, _date: Date) {}

    /// Whether rows of this date can join those since the last commit.
    fn takes_date(&self, _date: Date) -> bool {
        true
    }

    /// Lets other loads in, until the next [`Self::switch_to`].
    async fn pause(&mut self) {}

    async fn write(
        &mut self,
        batch: RecordBatch,
        is_own: IsOwn<'_>,
        channel: &Context,
    ) -> Result<()>;

    /// Deletes the rows that writing these would overwrite.
    async fn remove(&mut self, _batch: RecordBatch) -> Result<()> {
        Err(Error::bad_job(message!("incremental-cannot-delete")))
    }

    /// Deletes the rows that meet a condition.
    async fn clear(&mut self, _condition: &str) -> Result<()> {
        Err(Error::bad_job(message!("incremental-cannot-delete")))
    }

    /// After this, no row turns out to be dirty.
    async fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// All or nothing. Fails if another run has saved one of the checkpoints since it was loaded.
    async fn commit(&mut self, checkpoints: &mut [Checkpoint]) -> Result<()>;

    async fn forget(&mut self, checkpoints: &[Checkpoint]) -> Result<()>;

    /// Saves the checkpoint of a renamed table in place of its old one. All or nothing.
    async fn replace(&mut self, _old: &Checkpoint, _new: Checkpoint) -> Result<()> {
        Err(Error::internal("only a database renames its tables"))
    }

    /// Drops what is not committed, after a failure.
    async fn roll_back(&mut self);

    /// Gets ready for more rows after [`Self::roll_back`].
    async fn reopen(&mut self) -> Result<()> {
        Ok(())
    }

    /// Drops what is not committed.
    async fn close(&mut self);
}

pub(super) enum TargetPlan {
    Table(TargetTables),
    Folder(FolderWriter),
    Partitions(Arc<dyn FolderTables>),
}

impl TargetPlan {
    pub(super) fn configure(writing: &Param<'_>, writer: &dyn Writer) -> Option<Self> {
        let mut appendable = writing.plugins().all::<AppendableWriter>();
        if let Some(tables) = appendable.find_map(|it| (it.tables_of)(writer, writing)) {
            return Some(Self::Partitions(tables));
        }
        if let Some(folder) = dagferry_files::FolderWriter::of(writer) {
            if folder.destination().mode != dagferry_files::WriteMode::Append {
                writing.get("writeMode").fault(message!("incremental-must-append"));
            }
            return Some(match DatedFolders::is_needed(&folder) {
                true => Self::Partitions(Arc::new(DatedFolders(folder))),
                false => Self::Folder(folder),
            });
        }
        let Some(config) = dagferry_sql::TableTarget::of(writer) else {
            writing.fault(message!("incremental-unsupported-target"));
            return None;
        };
        if *config.mode() == WriteMode::Ignore {
            writing.get("writeMode").fault(message!("incremental-ignores-changes"));
        }
        for script in ["preSql", "postSql"].map(|key| writing.get(key)) {
            if !script.texts().is_empty() {
                script.fault(message!("incremental-has-script"));
            }
        }
        Some(Self::Table(TargetTables::configure(writing, config)))
    }

    pub(super) fn targets(&self) -> Option<&TargetTables> {
        match self {
            Self::Table(targets) => Some(targets),
            Self::Folder(_) | Self::Partitions(_) => None,
        }
    }

    /// Whether a row that is written again takes its own place.
    pub(super) fn can_overwrite(&self) -> bool {
        self.targets().is_some_and(|targets| targets.appended.is_empty())
    }

    /// Tells it from any other, whichever shards there are.
    pub(super) fn address(&self) -> String {
        match self {
            Self::Table(it) => format!("{} {}", it.config.database(), it.config.table()),
            Self::Folder(writer) => folder_name(writer),
            Self::Partitions(tables) => format!("{} {}", tables.server(), tables.name()),
        }
    }

    pub(super) fn name_for(&self, shard: &Shard) -> Result<String> {
        match self {
            Self::Table(targets) => targets.table_for(shard),
            Self::Folder(writer) => Ok(folder_name(writer)),
            Self::Partitions(tables) => shard.target_name(&tables.name()),
        }
    }

    /// `names` are the targets of all shards.
    pub(super) async fn open(
        &self,
        names: &BTreeSet<String>,
        has_stamps: bool,
        job: &Context,
    ) -> Result<Box<dyn Target>> {
        Ok(match self {
            Self::Table(targets) => Box::new(DatabaseTarget::open(targets, job).await?),
            Self::Folder(writer) => Box::new(FolderTarget::new(writer, job)),
            Self::Partitions(tables) => {
                Box::new(PartitionedTarget::open(tables, names, has_stamps, job).await?)
            }
        })
    }
}

fn folder_name(writer: &FolderWriter) -> String {
    let (fs, destination) = (writer.file_system(), writer.destination());
    fs.url(&dagferry_files::join(&destination.folder, &destination.file_name))
}

async fn abort(writer: &mut FolderWriter, job: &Context) {
    if let Err(error) = writer.abort(job).await {
        job.warn(message!("incremental-clean-up-failed", error));
    }
}

/// Pauses before the next attempt at a lock, or gives up.
async fn wait_for_lock(attempts: u32, job: &Context) -> Result<()> {
    if attempts >= LOCK_ATTEMPTS {
        return Err(Error::fatal(message!("incremental-already-running")));
    }
    tokio::time::sleep(LOCK_PAUSE).await;
    job.check_cancelled()
}

fn concurrent_commit() -> Error {
    Error::fatal(message!("incremental-concurrent-commit"))
}
