//! A whole load of shards: an ordinary job, with a task for each.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::{Message, message};
use dagferry_sql::WriteMode;
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::{
    Context, Guarantee, Output, Param, ReadTask, Reader, Repeat, Result, Source, Split,
    TargetColumns, WriteTask, Writer,
};

use super::{
    KeyRanges, KeyedTable, Shard, ShardGroup, Shards, TargetTables, check_compatible, in_table,
};

/// The shards in the order of their tasks, from the reader's split on.
type TaskShards = Arc<Mutex<Vec<Arc<Shard>>>>;

impl Shards {
    pub fn load_whole(
        self,
        writer: Box<dyn Writer>,
        writing: &Param<'_>,
    ) -> (Box<dyn Reader>, Box<dyn Writer>) {
        let targets = dagferry_sql::TableTarget::of(&*writer)
            .map(|config| TargetTables::configure(writing, config));
        let task_shards = TaskShards::default();
        let writer = match targets.clone() {
            None => writer,
            Some(targets) => Box::new(ShardWriter {
                shards: self.clone(),
                task_shards: Arc::clone(&task_shards),
                guards: Vec::new(),
                targets,
                writer,
            }),
        };
        (Box::new(ShardReader { shards: self, targets, task_shards, reader: None }), writer)
    }
}

struct ShardReader {
    shards: Shards,
    targets: Option<TargetTables>,
    task_shards: TaskShards,
    reader: Option<Box<dyn Reader>>,
}

#[async_trait]
impl Reader for ShardReader {
    fn lineage(&self) -> Option<Lineage> {
        Some(self.shards.tables.lineage())
    }

    async fn split(&mut self, job: &Context) -> Result<Split> {
        self.close(job).await;
        let (mut queries, mut all) = (Vec::new(), Vec::new());
        for ShardGroup { session, shards } in self.shards.find(self.targets.as_ref(), job).await? {
            queries.push((session.database().clone(), shards.iter().map(Shard::whole).collect()));
            all.extend(shards);
            session.close().await;
        }
        check_compatible(&all, self.targets.as_ref())?;
        job.info(message!("shard-found", count = all.len()));

        let mut split = self.reader.insert(self.shards.tables.reading(queries)).split(job).await?;
        let mut tasks: Vec<_> = all.into_iter().map(Arc::new).zip(split.tasks).collect();
        tasks.sort_by_key(|(shard, _)| Reverse(shard.size));
        *lock(&self.task_shards) = tasks.iter().map(|(shard, _)| Arc::clone(shard)).collect();
        let named = |(shard, task)| Box::new(ShardRead { shard, task }) as Box<dyn ReadTask>;
        split.tasks = tasks.into_iter().map(named).collect();
        // Each table is then as wide as its own shard.
        split.schema.take_if(|_| self.targets.as_ref().is_some_and(TargetTables::is_per_shard));
        Ok(split)
    }

    async fn unread_columns(&self, job: &Context) -> Result<Option<Vec<String>>> {
        let (tables, mut unread) = (&self.shards.tables, Vec::new());
        for mut group in self.shards.find(self.targets.as_ref(), job).await? {
            for shard in &group.shards {
                if shard.query.is_some() {
                    return Ok(None);
                }
                tables.add_unread_columns(&shard.from, &mut group.session, &mut unread).await?;
            }
            group.session.close().await;
        }
        Ok(Some(unread))
    }

    async fn close(&mut self, job: &Context) {
        if let Some(mut reader) = self.reader.take() {
            reader.close(job).await;
        }
    }
}

struct ShardRead {
    shard: Arc<Shard>,
    task: Box<dyn ReadTask>,
}

#[async_trait]
impl ReadTask for ShardRead {
    fn label(&self) -> String {
        self.place().local().to_string()
    }

    fn place(&self) -> Message {
        in_table(&self.shard.table)
    }

    async fn read(&self, output: &mut Output) -> Result<()> {
        self.task.read(output).await
    }
}

struct ShardWriter {
    shards: Shards,
    targets: TargetTables,
    task_shards: TaskShards,
    writer: Box<dyn Writer>,
    /// One for each task.
    guards: Vec<Option<Guard>>,
}

#[derive(Clone)]
struct Guard {
    key_ranges: Arc<KeyRanges>,
    table: Arc<KeyedTable>,
    shard: String,
}

#[async_trait]
impl Writer for ShardWriter {
    fn lineage(&self) -> Option<Lineage> {
        self.writer.lineage()
    }

    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        if !self.targets.is_per_shard() {
            return self.writer.dry_run(job).await;
        }
        self.targets.config.connect(job).await?.close().await;
        Ok(())
    }

    async fn conflicts_with(&self, source: &Source, job: &Context) -> Result<bool> {
        self.writer.conflicts_with(source, job).await
    }

    async fn prepare(&mut self, source: &Source, job: &Context) -> Result<()> {
        let (targets, task_shards) = (&self.targets, lock(&self.task_shards).clone());
        // A plain insert overwrites nothing: the row that comes second is dirty.
        let is_guarded = self.shards.may_collide(task_shards.len())
            && *targets.config.mode() != WriteMode::Insert;
        let (key_ranges, mut tables, mut keyed) = (Arc::<KeyRanges>::default(), Vec::new(), None);
        let mut session = targets.config.connect(job).await?;
        for shard in task_shards {
            let table = targets.table_for(&shard)?;
            if tables.last() != Some(&table) {
                keyed = targets.prepare(&shard, &mut session, job).await?.filter(|_| is_guarded);
            }
            let (key_ranges, shard) = (Arc::clone(&key_ranges), shard.to_string());
            self.guards.push(keyed.clone().map(|table| Guard { key_ranges, table, shard }));
            tables.push(table);
        }
        session.close().await;
        if targets.is_per_shard() {
            self.writer = targets.config.writing(tables);
        }
        self.writer.prepare(source, job).await
    }

    fn commits_early(&self) -> bool {
        self.writer.commits_early()
    }

    fn columns(&self) -> TargetColumns {
        self.writer.columns()
    }

    async fn replaced_rows(&self, job: &Context) -> Result<Option<u64>> {
        self.writer.replaced_rows(job).await
    }

    fn guarantee(&self) -> Guarantee {
        self.writer.guarantee()
    }

    async fn open(&self, task: &Context) -> Result<Box<dyn WriteTask>> {
        let opened = self.writer.open(task).await?;
        Ok(match self.guards.get(task.task()).cloned().flatten() {
            Some(guard) => Box::new(GuardedWrite { guard, task: opened }),
            None => opened,
        })
    }

    async fn flush(&mut self, job: &Context) -> Result<()> {
        self.writer.flush(job).await
    }

    fn repeat(&self) -> Repeat {
        self.writer.repeat()
    }

    async fn commit(&mut self, job: &Context) -> Result<()> {
        self.writer.commit(job).await
    }

    async fn finish(&mut self, job: &Context) -> Result<()> {
        self.writer.finish(job).await
    }

    async fn abort(&mut self, job: &Context) -> Result<()> {
        self.writer.abort(job).await
    }
}

struct GuardedWrite {
    guard: Guard,
    task: Box<dyn WriteTask>,
}

#[async_trait]
impl WriteTask for GuardedWrite {
    async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let Guard { key_ranges, table, shard } = &self.guard;
        key_ranges.reserve(&table.name, shard, &table.key, &table.arrange(&batch)?)?;
        self.task.write(batch).await
    }

    async fn finish(&mut self) -> Result<()> {
        self.task.finish().await
    }

    async fn abandon(&mut self) -> Repeat {
        self.task.abandon().await
    }
}
