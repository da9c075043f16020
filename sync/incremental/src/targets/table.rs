//! A database, where the rows are upserted and the checkpoints are rows of a table of ours.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::sync::Arc;

use arrow_array::RecordBatch;
use async_trait::async_trait;
use dagferry_base::message;
use dagferry_shards::{IsOwn, KeyedTable, Shard, TargetTables, Upsert, has_table, in_table};
use dagferry_sql::upsert_target::JobLock;
use dagferry_sql::{Answer, Session, SharedSession, Step, UpsertTarget};
use dagferry_sync_core::{Context, Error, Result};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::load_lock::LoadLock;
use super::{ShardLoad, Target, concurrent_commit, wait_for_lock};
use crate::checkpoint::{Checkpoint, damaged, digest};

const CHECKPOINTS: &str = "dagferry_checkpoints";
const NO_TABLE: &str = "`switch_to` comes before any row";

pub(crate) struct DatabaseTarget {
    targets: TargetTables,
    connection: SharedSession,
    server: &'static dyn UpsertTarget,
    /// Stands for the writer's table, however that is quoted.
    id: String,
    job: Context,
    upserts: HashMap<String, Upsert>,
    /// The table that rows now go into.
    current: String,
    is_in_transaction: bool,
    /// The tables that this transaction has changed, and whether it has deleted rows there.
    changed: HashMap<String, bool>,
    /// Holds the job's lock, if the session does not.
    lock_file: Option<File>,
    /// Shared by all channels, as is the next.
    load_lock: Arc<Mutex<LoadLock>>,
    /// Held for a page by a channel that must see all rows of a table that others write too.
    page_lock: Arc<Mutex<()>>,
    page_guard: Option<OwnedMutexGuard<()>>,
    is_alone: bool,
}

impl DatabaseTarget {
    pub(crate) async fn open(targets: &TargetTables, job: &Context) -> Result<Self> {
        let config = &targets.config;
        let server = config.database().upsert_target()?;
        Ok(Self {
            targets: targets.clone(),
            connection: SharedSession::beside_a_reader(config, job).await?,
            server,
            id: digest(&config.table().replace(['`', '"', '[', ']'], "")),
            job: job.clone(),
            upserts: HashMap::new(),
            current: String::new(),
            is_in_transaction: false,
            changed: HashMap::new(),
            lock_file: None,
            load_lock: Arc::default(),
            page_lock: Arc::default(),
            page_guard: None,
            is_alone: true,
        })
    }

    async fn query(&mut self, sql: &str) -> Result<Answer> {
        self.connection.with(async |session| session.query(sql).await).await
    }

    async fn begin(&mut self) -> Result<()> {
        if !self.is_in_transaction {
            self.connection.with(async |session| session.step(Step::Begin).await).await?;
            self.is_in_transaction = true;
        }
        Ok(())
    }

    async fn end(&mut self) -> Result<()> {
        self.is_in_transaction = false;
        self.connection.with(async |session| session.step(Step::Commit).await).await?;
        self.page_guard = None;
        self.changed.clear();
        Ok(())
    }

    async fn try_lock(&mut self, name: &str) -> Result<bool> {
        let server = self.server;
        let lock = self.connection.with(async |session| server.try_lock_job(session, name).await);
        match lock.await.map_err(|error| error.at(message!("incremental-locking")))? {
            JobLock::InSession => {}
            JobLock::InFile(file) => self.lock_file = Some(file),
            JobLock::Busy => return Ok(false),
            JobLock::NoDatabase => {
                return Err(Error::bad_job(message!(
                    "incremental-no-database",
                    table = CHECKPOINTS
                )));
            }
        }
        Ok(true)
    }

    /// Looks first, so that a user who may not create tables can use one that was made for it.
    async fn create_checkpoints(&mut self) -> Result<()> {
        let create = self.server.create_checkpoints_sql(CHECKPOINTS);
        self.connection
            .with(async |session| {
                if !has_table(session, CHECKPOINTS).await?
                    && let Err(error) = session.execute(&create).await
                    // Another job may have made it in the same moment.
                    && !has_table(session, CHECKPOINTS).await?
                {
                    return Err(
                        error.remedy(message!("incremental-create-checkpoints", sql = create))
                    );
                }
                Ok(())
            })
            .await
    }

    fn row_of(&self, checkpoint: &Checkpoint) -> String {
        format!("target_id = '{}' AND source_id = '{}'", self.id, digest(&checkpoint.name()))
    }

    fn any_row_sql(&self, table: &str) -> String {
        format!("SELECT 1 FROM {table} {}", self.targets.config.database().dialect().first_row())
    }

    async fn save(&mut self, checkpoint: &mut Checkpoint) -> Result<()> {
        if let Some(&has_deleted) = self.changed.get(&checkpoint.target)
            && (has_deleted || checkpoint.target_has_rows != Some(true))
        {
            let answer = self.query(&self.any_row_sql(&checkpoint.target)).await?;
            checkpoint.target_has_rows = Some(!answer.rows.is_empty());
        }
        let old = checkpoint.revision;
        checkpoint.revision += 1;
        let json = serde_json::to_string(checkpoint).map_err(Error::internal)?;
        self.put([&self.id.clone(), &digest(&checkpoint.name())], old, &json).await
    }

    async fn put(&mut self, ids: [&str; 2], old: u64, json: &str) -> Result<()> {
        let (server, dialect) = (self.server, self.targets.config.database().dialect());
        let [target, source, json] = [ids[0], ids[1], json].map(|text| dialect.literal(text));
        let save = async |session: &mut Session| {
            server.save_checkpoint(session, CHECKPOINTS, [&target, &source], old, &json).await
        };
        if self.connection.with(save).await? { Ok(()) } else { Err(concurrent_commit()) }
    }

    async fn delete(&mut self, table: &str, condition: &str) -> Result<()> {
        let server = self.server;
        self.connection.with(async |it| server.delete(it, table, condition).await).await.map(drop)
    }
}

#[async_trait]
impl Target for DatabaseTarget {
    async fn lock(&mut self, sources: &str, tables: BTreeSet<String>) -> Result<()> {
        *self.load_lock.lock().await = LoadLock::new(tables);
        let (name, mut attempts) = (digest(&format!("{} {sources}", self.id)), 1);
        while !self.try_lock(&name).await? {
            wait_for_lock(attempts, &self.job).await?;
            attempts += 1;
        }
        self.create_checkpoints().await
    }

    async fn load(&mut self) -> Result<Vec<Checkpoint>> {
        if !self.connection.with(async |session| has_table(session, CHECKPOINTS).await).await? {
            return Ok(Vec::new());
        }
        let sql = format!("SELECT checkpoint FROM {CHECKPOINTS} WHERE target_id = '{}'", self.id);
        let read = |text| Checkpoint::from_json(serde_json::from_str(text).map_err(damaged)?);
        let answer = self.query(&sql).await?;
        let saved: Result<_> = answer.values(0).map(read).collect();
        saved.map_err(|error| error.at(CHECKPOINTS))
    }

    async fn require(&mut self, loaded: BTreeSet<&str>) -> Result<()> {
        let (targets, loaded) = (&self.targets, Vec::from_iter(loaded));
        let missing = self.connection.with(async |it| targets.first_to_create(&loaded, it).await);
        match missing.await? {
            Some(at) => {
                Err(Error::fatal(message!("incremental-target-is-gone", table = loaded[at])))
            }
            None => Ok(()),
        }
    }

    async fn require_rows(&mut self, filled: &[&str]) -> Result<()> {
        let queries: Vec<_> = filled.iter().map(|table| self.any_row_sql(table)).collect();
        let ask = async |session: &mut Session| {
            session.query_each(&queries).await.map_err(|it| it.error.at(in_table(filled[it.index])))
        };
        let answers = self.connection.with(ask).await?;
        match answers.iter().position(|answer| answer.rows.is_empty()) {
            Some(at) => {
                Err(Error::fatal(message!("incremental-target-is-empty", table = filled[at])))
            }
            None => Ok(()),
        }
    }

    async fn fork(&mut self) -> Result<Option<Box<dyn Target>>> {
        if self.targets.config.database().dialect().single_writer {
            return Ok(None);
        }
        Ok(Some(Box::new(Self {
            load_lock: Arc::clone(&self.load_lock),
            page_lock: Arc::clone(&self.page_lock),
            ..Self::open(&self.targets, &self.job).await?
        })))
    }

    async fn switch_to(
        &mut self,
        shard: &Shard,
        ShardLoad { is_alone, is_first_load }: ShardLoad,
        channel: &Context,
    ) -> Result<Option<Arc<KeyedTable>>> {
        let (targets, name) = (&self.targets, self.targets.table_for(shard)?);
        self.load_lock.lock().await.take(targets, &self.job).await?;
        (self.current, self.is_alone) = (name.clone(), is_alone);
        let is_bulk = is_alone && is_first_load;
        if let Some(upsert) = self.upserts.get_mut(&name) {
            upsert.switch_to(shard, is_bulk)?;
            return Ok(Some(Arc::clone(&upsert.table)));
        }
        let table =
            self.connection.with(async |session| targets.prepare(shard, session).await).await?;
        let table = table.ok_or_else(|| {
            Error::bad_job(message!("incremental-no-target-key"))
                .at(in_table(&name))
                .at(targets.config.database())
        })?;
        let upsert =
            Upsert::open(targets, Arc::clone(&table), (shard, is_bulk), &self.connection, channel);
        self.upserts.insert(name, upsert.await?);
        Ok(Some(table))
    }

    async fn pause(&mut self) {
        self.load_lock.lock().await.release().await;
    }

    async fn write(
        &mut self,
        batch: RecordBatch,
        is_own: IsOwn<'_>,
        _channel: &Context,
    ) -> Result<()> {
        let searches = self.upserts.get(&self.current).is_some_and(Upsert::searches);
        if searches && !self.is_alone && self.page_guard.is_none() {
            let page_lock = Arc::clone(&self.page_lock);
            let turn = async { Ok(page_lock.lock_owned().await) };
            self.page_guard = Some(self.job.until_cancelled(turn).await?);
        }
        self.begin().await?;
        let upsert = self.upserts.get_mut(&self.current).expect(NO_TABLE);
        self.changed.entry(self.current.clone()).or_default();
        upsert.write(batch, is_own, &self.connection).await
    }

    async fn remove(&mut self, batch: RecordBatch) -> Result<()> {
        self.begin().await?;
        let upsert = self.upserts.get_mut(&self.current).expect(NO_TABLE);
        self.changed.insert(self.current.clone(), true);
        upsert.remove(&batch, &self.connection).await.map(drop)
    }

    async fn commit(&mut self, checkpoints: &mut [Checkpoint]) -> Result<()> {
        self.begin().await?;
        for checkpoint in checkpoints {
            self.save(checkpoint).await?;
        }
        self.end().await
    }

    async fn forget(&mut self, checkpoints: &[Checkpoint]) -> Result<()> {
        self.begin().await?;
        for checkpoint in checkpoints {
            self.delete(CHECKPOINTS, &self.row_of(checkpoint)).await?;
        }
        self.end().await
    }

    async fn close(&mut self) {
        self.connection.close().await;
        self.pause().await;
        (self.lock_file, self.page_guard) = (None, None);
    }
}
