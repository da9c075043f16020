//! A folder, where each page is published together with a new hidden file of checkpoints.

use std::collections::BTreeSet;
use std::io::BufReader;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use async_trait::async_trait;
use dagferry_base::message;
use dagferry_files::{Entry, FolderWriter, Lock, Operation, join};
use dagferry_shards::{IsOwn, KeyedTable, Shard};
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::{Context, Error, Result, Source, WriteTask, Writer};
use tokio::task::block_in_place;

use super::{ShardLoad, Target, concurrent_commit, wait_for_lock};
use crate::checkpoint::{Checkpoint, damaged};

const PREFIX: &str = ".checkpoint-";

pub(super) struct FolderTarget {
    writer: FolderWriter,
    job: Context,
    is_staging: bool,
    rows: Option<Box<dyn WriteTask>>,
    saved: Arc<Mutex<CheckpointFile>>,
    lock: Option<Lock>,
}

/// The file of checkpoints, which all channels share.
#[derive(Default)]
struct CheckpointFile {
    /// New at each commit, so that the old one can be told from another run's.
    name: Option<String>,
    checkpoints: Vec<Checkpoint>,
}

impl FolderTarget {
    pub(super) fn new(writer: &FolderWriter, job: &Context) -> Self {
        Self {
            writer: writer.for_pages(),
            job: job.clone(),
            is_staging: false,
            rows: None,
            saved: Arc::default(),
            lock: None,
        }
    }

    /// Also repairs a publish that was killed half way.
    async fn stage(&mut self) -> Result<()> {
        if !self.is_staging {
            let source = Source { tasks: 1, channels: 1, schema: None, origins: Vec::new() };
            self.is_staging = true;
            self.writer.prepare(&source, &self.job).await?;
        }
        Ok(())
    }

    fn try_lock(&self) -> Result<Lock> {
        let (fs, destination) = (self.writer.file_system(), self.writer.destination());
        let folder = &destination.folder;
        let own = join(folder, &format!("{PREFIX}{}.lock", destination.file_name));
        let locked = fs.create_folder(folder).and_then(|()| match fs.try_lock(folder)? {
            Lock::Unsupported => Ok(Lock::Unsupported),
            _ => fs.create_folder(&own).and_then(|()| fs.try_lock(&own)),
        });
        locked.map_err(Operation::Write.failed(fs, folder))
    }

    fn checkpoint_files(&self, mut entries: Vec<Entry>) -> Vec<Entry> {
        let file_name = &self.writer.destination().file_name;
        entries.retain(|entry| {
            let stem = entry.name.strip_prefix(PREFIX).and_then(|it| it.strip_suffix(".json"));
            stem.and_then(|stem| stem.rsplit_once('-')).is_some_and(|(of, _)| of == file_name)
        });
        entries
    }

    fn read_checkpoints(&self) -> Result<CheckpointFile> {
        let (fs, destination) = (self.writer.file_system(), self.writer.destination());
        let folder = &destination.folder;
        let listed = fs.status(folder).and_then(|it| it.map(|_| fs.list(folder)).transpose());
        let listed = listed.map_err(Operation::List.failed(fs, folder))?.unwrap_or_default();
        let name = match &self.checkpoint_files(listed)[..] {
            [] => return Ok(CheckpointFile::default()),
            [only] => only.name.clone(),
            _ => {
                return Err(Error::fatal(message!("incremental-several-checkpoint-files"))
                    .at(fs.url(folder)));
            }
        };
        let path = join(folder, &name);
        let file = BufReader::new(fs.open(&path).map_err(Operation::Read.failed(fs, &path))?);
        let checkpoints = serde_json::from_reader(file)
            .map_err(damaged)
            .and_then(|list: Vec<_>| list.into_iter().map(Checkpoint::from_json).collect());
        Ok(CheckpointFile {
            name: Some(name),
            checkpoints: checkpoints.map_err(|it| it.at(fs.url(&path)))?,
        })
    }

    /// Publishes the staged rows, and a checkpoint file with `added` in place of `removed`.
    pub(super) async fn publish(
        &mut self,
        removed: &[Checkpoint],
        added: &[Checkpoint],
    ) -> Result<()> {
        self.stage().await?;
        block_in_place(|| {
            let mut saved = lock(&self.saved);
            let removed: Vec<_> = removed.iter().map(|it| (&it.table, &it.source)).collect();
            let kept =
                saved.checkpoints.iter().filter(|it| !removed.contains(&(&it.table, &it.source)));
            let checkpoints: Vec<_> = kept.chain(added).cloned().collect();
            let id = uuid::Uuid::new_v4().simple();
            let name = format!("{PREFIX}{}-{id}.json", self.writer.destination().file_name);
            self.writer
                .add_file(&name, &serde_json::to_vec(&checkpoints).map_err(Error::internal)?)?;
            let old_file = |entries| {
                let files = self.checkpoint_files(entries);
                let is_ours = files.iter().map(|entry| &entry.name).eq(&saved.name);
                if is_ours { Ok(files) } else { Err(concurrent_commit()) }
            };
            self.writer.publish(&old_file, &self.job)?;
            *saved = CheckpointFile { name: Some(name), checkpoints };
            Ok::<_, Error>(())
        })?;
        self.is_staging = false;
        Ok(())
    }
}

#[async_trait]
impl Target for FolderTarget {
    /// Jobs with one `fileName` share a checkpoint file, so they take turns whatever they read.
    async fn lock(&mut self, _sources: &str, _tables: BTreeSet<String>) -> Result<()> {
        let mut attempts = 1;
        while matches!(self.lock.insert(block_in_place(|| self.try_lock())?), Lock::Busy) {
            wait_for_lock(attempts, &self.job).await?;
            attempts += 1;
        }
        self.stage().await?;
        self.is_staging = false;
        self.writer.abort(&self.job).await
    }

    async fn load(&mut self) -> Result<Vec<Checkpoint>> {
        let file = block_in_place(|| self.read_checkpoints())?;
        let checkpoints = file.checkpoints.clone();
        *lock(&self.saved) = file;
        Ok(checkpoints)
    }

    async fn fork(&mut self) -> Result<Option<Box<dyn Target>>> {
        let saved = Arc::clone(&self.saved);
        Ok(Some(Box::new(Self { saved, ..Self::new(&self.writer, &self.job) })))
    }

    async fn switch_to(
        &mut self,
        _shard: &Shard,
        _load: ShardLoad,
        _channel: &Context,
    ) -> Result<Option<Arc<KeyedTable>>> {
        Ok(None)
    }

    async fn write(
        &mut self,
        batch: RecordBatch,
        _is_own: IsOwn<'_>,
        channel: &Context,
    ) -> Result<()> {
        self.stage().await?;
        match &mut self.rows {
            Some(rows) => rows.write(batch).await,
            none => none.insert(self.writer.open(channel).await?).write(batch).await,
        }
    }

    async fn flush(&mut self) -> Result<()> {
        match self.rows.take() {
            Some(mut rows) => rows.finish().await,
            None => Ok(()),
        }
    }

    async fn commit(&mut self, checkpoints: &mut [Checkpoint]) -> Result<()> {
        checkpoints.iter_mut().for_each(|checkpoint| checkpoint.revision += 1);
        self.publish(checkpoints, checkpoints).await
    }

    async fn forget(&mut self, checkpoints: &[Checkpoint]) -> Result<()> {
        self.publish(checkpoints, &[]).await
    }

    async fn roll_back(&mut self) {
        self.rows = None;
        if std::mem::take(&mut self.is_staging) {
            super::abort(&mut self.writer, &self.job).await;
        }
    }

    async fn close(&mut self) {
        self.roll_back().await;
        self.lock = None;
    }
}
