//! Tables whose rows are appended to the folders of partitions, while their positions stay in one place.
//!
//! Two folders cannot be published at once. So a checkpoint is first saved with the names of its
//! files, and with the checkpoint before it. After a kill, those files tell which of the two counts.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, Schema};
use async_trait::async_trait;
use dagferry_files::{Destination, FolderTables, FolderWriter, Operation, join};
use dagferry_shards::{IsOwn, KeyedTable, Shard, StoredColumn, in_table};
use dagferry_sql::catalog::Capacity;
use dagferry_sync_core::{Context, Error, ErrorKind, Result, Source, WriteTask, Writer};
use jiff::civil::Date;
use tokio::task::block_in_place;

use super::folder::FolderTarget;
use super::{ShardLoad, Target, concurrent_commit};
use crate::checkpoint::{Checkpoint, Unconfirmed};
use crate::stamp;

/// In the table's folder.
const POSITIONS: &str = ".dagferry-positions";

pub(super) struct PartitionedTarget {
    tables: Arc<dyn FolderTables>,
    has_stamps: bool,
    job: Context,
    /// Those that exist.
    known: BTreeMap<String, Table>,
    current: String,
    date: Date,
    is_locked: bool,
}

struct Table {
    positions: FolderTarget,
    /// By the names of their shards.
    saved: BTreeMap<String, Checkpoint>,
    is_prepared: bool,
    page: Option<Page>,
}

/// The rows since the last commit, which all have the same date.
struct Page {
    partition: String,
    writer: FolderWriter,
    task: Option<Box<dyn WriteTask>>,
}

impl PartitionedTarget {
    pub(super) async fn open(
        tables: &Arc<dyn FolderTables>,
        names: &BTreeSet<String>,
        has_stamps: bool,
        job: &Context,
    ) -> Result<Self> {
        let mut target = Self {
            tables: Arc::clone(tables),
            has_stamps,
            job: job.clone(),
            known: BTreeMap::new(),
            current: String::new(),
            date: Date::ZERO,
            is_locked: false,
        };
        for name in names {
            let found = target.find(name).await?;
            target.known.extend(found.map(|table| (name.clone(), table)));
        }
        Ok(target)
    }

    async fn find(&mut self, name: &str) -> Result<Option<Table>> {
        let root = self.tables.root(name, &self.job).await;
        Ok(root.map_err(|error| error.at(in_table(name)))?.map(|root| {
            let folder = join(&root.destination().folder, POSITIONS);
            let writer = root.writing_to(Destination { folder, ..root.destination().clone() });
            let positions = FolderTarget::new(&writer, &self.job);
            Table { positions, saved: BTreeMap::new(), is_prepared: false, page: None }
        }))
    }

    /// Whether the files of a commit that was interrupted are there. If only some are, they go.
    async fn is_published(&mut self, table: &str, commit: &Unconfirmed) -> Result<bool> {
        let (partition, job) = (&commit.partition, &self.job);
        let mut writer = self.tables.writer(table, partition, job).await?;
        if self.is_locked {
            // This repairs a publish that was killed half way.
            stage(&mut writer, job).await?;
            writer.abort(job).await?;
        }
        let (fs, folder) = (writer.file_system(), &writer.destination().folder);
        let paths = || commit.files.iter().map(|name| join(folder, name));
        let is_published = block_in_place(|| {
            let found = paths().map(|path| fs.status(&path)).collect::<Result<Vec<_>, _>>()?;
            let is_whole = found.iter().all(Option::is_some);
            if !is_whole && self.is_locked {
                paths().try_for_each(|path| fs.remove(&path))?;
            }
            Ok(is_whole)
        });
        let is_published = is_published.map_err(Operation::List.failed(fs, folder))?;
        if is_published && self.is_locked {
            self.tables.register(table, partition, job).await?;
        }
        Ok(is_published)
    }

    async fn load_table(&mut self, name: &str, table: &mut Table) -> Result<()> {
        let (mut settled, mut forgotten) = (Vec::new(), Vec::new());
        for mut checkpoint in table.positions.load().await? {
            if let Some(commit) = checkpoint.unconfirmed.take() {
                match (self.is_published(name, &commit).await?, commit.before) {
                    (true, _) => {}
                    (false, Some(before)) => checkpoint = *before,
                    (false, None) => {
                        forgotten.push(checkpoint);
                        continue;
                    }
                }
                settled.push(checkpoint.clone());
            }
            name.clone_into(&mut checkpoint.target);
            table.saved.insert(checkpoint.name(), checkpoint);
        }
        if self.is_locked && settled.len() + forgotten.len() > 0 {
            forgotten.extend_from_slice(&settled);
            table.positions.publish(&forgotten, &settled).await?;
        }
        Ok(())
    }

    async fn commit_table(&mut self, name: &str, checkpoints: &[Checkpoint]) -> Result<()> {
        let table = self.known.get_mut(name).ok_or_else(concurrent_commit)?;
        if let Some(Page { partition, writer, .. }) = &table.page {
            let files = writer.staged_names()?;
            let unconfirmed = |checkpoint: &Checkpoint| {
                let before = table.saved.get(&checkpoint.name()).cloned().map(Box::new);
                let (partition, files, mut copy) =
                    (partition.clone(), files.clone(), checkpoint.clone());
                copy.unconfirmed = Some(Unconfirmed { partition, files, before });
                copy
            };
            let unconfirmed: Vec<_> = checkpoints.iter().map(unconfirmed).collect();
            table.positions.publish(checkpoints, &unconfirmed).await?;
            block_in_place(|| writer.publish(&|_| Ok(Vec::new()), &self.job))?;
            self.tables.register(name, partition, &self.job).await?;
            table.page = None;
        }
        table.saved.extend(checkpoints.iter().map(|it| (it.name(), it.clone())));
        table.positions.publish(checkpoints, checkpoints).await
    }
}

fn declared_field(StoredColumn { mut field, declared }: StoredColumn) -> Field {
    let Some(declared) = declared else { return field };
    field.metadata_mut().extend(commented(&declared.comment));
    Capacity::declare(field, &declared.sql_type)
}

/// Metadata with the key under which Spark keeps a comment.
fn commented(comment: &Option<String>) -> HashMap<String, String> {
    comment.iter().map(|text| ("comment".to_owned(), text.clone())).collect()
}

async fn stage(writer: &mut FolderWriter, job: &Context) -> Result<()> {
    writer.prepare(&Source { tasks: 1, channels: 1, schema: None, origins: Vec::new() }, job).await
}

fn by_table(checkpoints: &[Checkpoint]) -> BTreeMap<&str, Vec<Checkpoint>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    checkpoints.iter().for_each(|it| groups.entry(&*it.target).or_default().push(it.clone()));
    groups
}

#[async_trait]
impl Target for PartitionedTarget {
    async fn lock(&mut self, sources: &str, _tables: BTreeSet<String>) -> Result<()> {
        self.is_locked = true;
        for table in self.known.values_mut() {
            table.positions.lock(sources, BTreeSet::new()).await?;
        }
        Ok(())
    }

    async fn load(&mut self) -> Result<Vec<Checkpoint>> {
        for (name, mut table) in std::mem::take(&mut self.known) {
            self.load_table(&name, &mut table).await.map_err(|error| error.at(in_table(&name)))?;
            self.known.insert(name, table);
        }
        Ok(self.known.values().flat_map(|table| table.saved.values()).cloned().collect())
    }

    async fn fork(&mut self) -> Result<Option<Box<dyn Target>>> {
        Ok(None)
    }

    async fn switch_to(
        &mut self,
        shard: &Shard,
        _load: ShardLoad,
        channel: &Context,
    ) -> Result<Option<Arc<KeyedTable>>> {
        let name = shard.target_name(&self.tables.name())?;
        if !self.known.get(&name).is_some_and(|table| table.is_prepared) {
            let own = shard.stored_columns(channel).into_iter().map(declared_field);
            let columns = own.chain(stamp::fields().into_iter().filter(|_| self.has_stamps));
            let columns = Schema::new_with_metadata(
                columns.collect::<Vec<_>>(),
                commented(&shard.definition.comment),
            );
            self.tables.prepare(&name, &columns, &self.job).await?;
        }
        if !self.known.contains_key(&name) {
            let mut table = self.find(&name).await?.ok_or_else(concurrent_commit)?;
            table.positions.lock("", BTreeSet::new()).await?;
            if !table.positions.load().await?.is_empty() {
                // A table that is made anew over an old folder has its rows and positions again.
                return Err(concurrent_commit().with_kind(ErrorKind::Transient));
            }
            self.known.insert(name.clone(), table);
        }
        self.known.entry(name.clone()).and_modify(|table| table.is_prepared = true);
        self.current = name;
        Ok(None)
    }

    fn set_date(&mut self, date: Date) {
        self.date = date;
    }

    fn takes_date(&self, date: Date) -> bool {
        date == self.date
    }

    async fn write(&mut self, batch: RecordBatch, _: IsOwn<'_>, channel: &Context) -> Result<()> {
        let table = self.known.get_mut(&self.current).expect("`switch_to` comes before any row");
        let page = match &mut table.page {
            Some(page) => page,
            none => {
                let partition = self.tables.partition(&self.date.to_string());
                let writer = self.tables.writer(&self.current, &partition, &self.job).await?;
                let page = none.insert(Page { partition, writer, task: None });
                stage(&mut page.writer, &self.job).await?;
                page
            }
        };
        match &mut page.task {
            Some(task) => task.write(batch).await,
            none => none.insert(page.writer.open(channel).await?).write(batch).await,
        }
    }

    async fn flush(&mut self) -> Result<()> {
        for page in self.known.values_mut().filter_map(|table| table.page.as_mut()) {
            if let Some(mut task) = page.task.take() {
                task.finish().await?;
            }
        }
        Ok(())
    }

    /// Each table is committed on its own.
    async fn commit(&mut self, checkpoints: &mut [Checkpoint]) -> Result<()> {
        checkpoints.iter_mut().for_each(|checkpoint| checkpoint.revision += 1);
        for (name, own) in by_table(checkpoints) {
            let committed = self.commit_table(name, &own).await;
            committed.map_err(|error: Error| error.at(in_table(name)))?;
        }
        Ok(())
    }

    async fn forget(&mut self, checkpoints: &[Checkpoint]) -> Result<()> {
        for (name, own) in by_table(checkpoints) {
            if let Some(table) = self.known.get_mut(name) {
                table.positions.forget(&own).await?;
            }
        }
        Ok(())
    }

    async fn roll_back(&mut self) {
        for table in self.known.values_mut() {
            if let Some(Page { mut writer, task, .. }) = table.page.take() {
                drop(task);
                super::abort(&mut writer, &self.job).await;
            }
        }
    }

    async fn close(&mut self) {
        self.roll_back().await;
        for table in self.known.values_mut() {
            table.positions.close().await;
        }
    }
}
