//! A database, where the rows are upserted and the checkpoints are rows of a table of ours.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::DataType;
use async_trait::async_trait;
use dagferry_base::message;
use dagferry_shards::{IsOwn, KeyedTable, Shard, TargetTables, Upsert, has_table, in_table};
use dagferry_sql::catalog::DeclaredColumn;
use dagferry_sql::upsert_target::{Alteration, JobLock};
use dagferry_sql::{Answer, Session, SharedSession, Step, UpsertTarget};
use dagferry_sync_core::{Context, Error, Result, WriteTask};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::load_lock::LoadLock;
use super::{ShardLoad, Target, concurrent_commit, wait_for_lock};
use crate::checkpoint::{Checkpoint, damaged, digest};

const CHECKPOINTS: &str = "dagferry_checkpoints";
/// The `target_id` of the rows that say which tables we have created. No digest is like it.
const CREATED: &str = "created-by-dagferry-for-a-source";
const NO_TABLE: &str = "`switch_to` comes before any row";

pub(crate) struct DatabaseTarget {
    targets: TargetTables,
    connection: SharedSession,
    server: &'static dyn UpsertTarget,
    /// Stands for the writer's table.
    id: String,
    job: Context,
    writers: HashMap<Columns, TableWriter>,
    /// Where rows now go.
    current: Columns,
    is_in_transaction: bool,
    /// The tables that this transaction has changed, and whether it has deleted rows there.
    changed: HashMap<String, bool>,
    /// The name of the job's lock, if this holds it.
    lock_name: Option<String>,
    /// Holds the job's lock, if the session does not.
    lock_file: Option<File>,
    /// Shared by all channels, as is the next.
    load_lock: Arc<Mutex<LoadLock>>,
    /// Held for a page by a channel that must see all rows of a table that others write too.
    page_lock: Arc<Mutex<()>>,
    page_guard: Option<OwnedMutexGuard<()>>,
    is_alone: bool,
}

/// A table, and its shard's [`Shard::written`].
type Columns = (String, Vec<String>);

enum TableWriter {
    Upsert(Box<Upsert>),
    Append(Box<dyn WriteTask>),
}

/// Whether the table was made from its source's columns, by any job.
pub(crate) async fn is_created(table: &str, session: &mut Session) -> Result<bool> {
    let sql = format!(
        "SELECT revision FROM {CHECKPOINTS} WHERE target_id = '{CREATED}' AND source_id = '{}'",
        table_id(table)
    );
    Ok(!session.query(&sql).await?.rows.is_empty())
}

/// MySQL's `TEXT` holds the checkpoint of a few hundred columns, and no more.
pub(crate) async fn widen_checkpoints(session: &mut Session) -> Result<()> {
    let database = session.database().clone();
    let (catalog, upserts) = (database.catalog()?, database.upsert_target()?);
    let columns = catalog.columns(session, CHECKPOINTS).await?;
    let is_text =
        DeclaredColumn::find(&columns, "checkpoint").is_some_and(|it| it.sql_type == "text");
    let longest = catalog.column_type(&DataType::Utf8, false).filter(|it| is_text && it != "TEXT");
    if let Some(sql_type) = longest {
        let (column, widen) =
            (database.dialect().identifier("checkpoint"), Alteration::Widen { sql_type });
        for sql in upserts.alter_sql(session, CHECKPOINTS, &column, &widen).await?.iter().flatten()
        {
            session.execute(sql).await?;
        }
    }
    Ok(())
}

/// Stands for a table, however that is quoted.
fn table_id(table: &str) -> String {
    digest(&table.replace(['`', '"', '[', ']'], ""))
}

impl DatabaseTarget {
    pub(crate) async fn open(targets: &TargetTables, job: &Context) -> Result<Self> {
        let config = &targets.config;
        let server = config.database().upsert_target()?;
        Ok(Self {
            targets: targets.clone(),
            connection: SharedSession::beside_a_reader(config, job).await?,
            server,
            id: table_id(config.table()),
            job: job.clone(),
            writers: HashMap::new(),
            current: Columns::default(),
            is_in_transaction: false,
            changed: HashMap::new(),
            lock_name: None,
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

    async fn lock_job(&mut self, name: String) -> Result<()> {
        let mut attempts = 1;
        while !self.try_lock(&name).await? {
            wait_for_lock(attempts, &self.job).await?;
            attempts += 1;
        }
        self.lock_name = Some(name);
        Ok(())
    }

    /// The note comes before the table, so that no kill can leave a table without one.
    async fn note_creation(&mut self, table: &str) -> Result<()> {
        let targets = &self.targets;
        let is_due = async |session: &mut Session| {
            Ok(targets.first_to_create(&[table], session).await?.is_some()
                && !is_created(table, session).await?)
        };
        if targets.defines_tables() && self.connection.with(is_due).await? {
            self.mark_created(table).await?;
        }
        Ok(())
    }

    async fn mark_created(&mut self, table: &str) -> Result<()> {
        let note = serde_json::json!({"created": table}).to_string();
        self.put([CREATED, &table_id(table)], 0, &note).await
    }

    async fn open_writer(
        &mut self,
        shard: &Shard,
        is_bulk: bool,
        channel: &Context,
    ) -> Result<TableWriter> {
        let (targets, name) = (self.targets.for_shard(shard), self.current.0.clone());
        // Two channels may have shards of the same new table.
        let load_lock = Arc::clone(&self.load_lock);
        let one_at_a_time = load_lock.lock().await;
        self.note_creation(&name).await?;
        let prepare = async |session: &mut Session| targets.prepare(shard, session, channel).await;
        let table = self.connection.with(prepare).await?;
        drop(one_at_a_time);
        if !targets.appended.is_empty() {
            let task = self.connection.upserter(&targets.config, &name, &[], &[], channel).await;
            return task.map(TableWriter::Append).map_err(|error| error.at(in_table(&name)));
        }
        let table = table.ok_or_else(|| {
            Error::bad_job(message!("incremental-no-target-key"))
                .at(in_table(&name))
                .at(targets.config.database())
        })?;
        let upsert = Upsert::open(&targets, table, (shard, is_bulk), &self.connection, channel);
        Ok(TableWriter::Upsert(Box::new(upsert.await?)))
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
        self.lock_job(digest(&format!("{} {sources}", self.id))).await?;
        self.create_checkpoints().await
    }

    async fn load(&mut self) -> Result<Vec<Checkpoint>> {
        if !self.connection.with(async |session| has_table(session, CHECKPOINTS).await).await? {
            return Ok(Vec::new());
        }
        let column = self.targets.config.database().dialect().identifier("checkpoint");
        let sql = format!("SELECT {column} FROM {CHECKPOINTS} WHERE target_id = '{}'", self.id);
        let read = |text| Checkpoint::from_json(serde_json::from_str(text).map_err(damaged)?);
        let answer = self.query(&sql).await?;
        let saved: Result<_> = answer.values(0).map(read).collect();
        saved.map_err(|error| error.at(CHECKPOINTS))
    }

    async fn missing(&mut self, loaded: BTreeSet<&str>) -> Result<BTreeMap<String, Error>> {
        let (targets, mut left, mut faults) =
            (&self.targets, Vec::from_iter(loaded), BTreeMap::new());
        while let Some(at) =
            self.connection.with(async |it| targets.first_to_create(&left, it).await).await?
        {
            let cause = message!("incremental-target-is-gone", table = left[at]);
            faults.insert(left[at].to_owned(), Error::fatal(cause));
            left.drain(..=at);
        }
        Ok(faults)
    }

    async fn emptied(&mut self, filled: &[&str]) -> Result<BTreeMap<String, Error>> {
        let queries: Vec<_> = filled.iter().map(|table| self.any_row_sql(table)).collect();
        let ask = async |session: &mut Session| {
            session.query_each(&queries).await.map_err(|it| it.error.at(in_table(filled[it.index])))
        };
        let answers = self.connection.with(ask).await?;
        let empty = filled.iter().zip(answers).filter(|(_, answer)| answer.rows.is_empty());
        let fault = |table: &str| Error::fatal(message!("incremental-target-is-empty", table));
        Ok(empty.map(|(&table, _)| (table.to_owned(), fault(table))).collect())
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
        (self.current, self.is_alone) = ((name, shard.written.clone()), is_alone);
        let is_bulk = is_alone && is_first_load;
        if !self.writers.contains_key(&self.current) {
            let writer = self.open_writer(shard, is_bulk, channel).await?;
            self.writers.insert(self.current.clone(), writer);
        }
        let Some(TableWriter::Upsert(upsert)) = self.writers.get_mut(&self.current) else {
            return Ok(None);
        };
        upsert.switch_to(shard, is_bulk)?;
        Ok(Some(Arc::clone(&upsert.table)))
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
        let searches =
            matches!(&self.writers[&self.current], TableWriter::Upsert(it) if it.searches());
        if searches && !self.is_alone && self.page_guard.is_none() {
            let page_lock = Arc::clone(&self.page_lock);
            let turn = async { Ok(page_lock.lock_owned().await) };
            self.page_guard = Some(self.job.until_cancelled(turn).await?);
        }
        self.begin().await?;
        self.changed.entry(self.current.0.clone()).or_default();
        match self.writers.get_mut(&self.current).expect(NO_TABLE) {
            TableWriter::Upsert(upsert) => upsert.write(batch, is_own, &self.connection).await,
            TableWriter::Append(task) => task.write(batch).await,
        }
    }

    async fn remove(&mut self, batch: RecordBatch) -> Result<()> {
        self.begin().await?;
        self.changed.insert(self.current.0.clone(), true);
        match self.writers.get_mut(&self.current).expect(NO_TABLE) {
            TableWriter::Upsert(upsert) => upsert.remove(&batch, &self.connection).await.map(drop),
            TableWriter::Append(_) => Err(Error::bad_job(message!("incremental-cannot-delete"))),
        }
    }

    async fn clear(&mut self, condition: &str) -> Result<()> {
        self.begin().await?;
        self.changed.insert(self.current.0.clone(), true);
        self.delete(&self.current.0.clone(), condition).await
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

    async fn replace(&mut self, old: &Checkpoint, mut new: Checkpoint) -> Result<()> {
        self.begin().await?;
        if old.target != new.target
            && self.connection.with(async |it| is_created(&old.target, it).await).await?
        {
            let [old, same] = [&old.target, &new.target].map(|table| table_id(table));
            let notes = format!("target_id = '{CREATED}' AND source_id IN ('{old}', '{same}')");
            self.delete(CHECKPOINTS, &notes).await?;
            self.mark_created(&new.target).await?;
        }
        self.delete(CHECKPOINTS, &self.row_of(old)).await?;
        new.revision = 0;
        self.save(&mut new).await?;
        self.end().await
    }

    /// A failure may have closed the session already.
    async fn roll_back(&mut self) {
        self.connection.close().await;
        (self.is_in_transaction, self.page_guard) = (false, None);
        self.writers.clear();
        self.changed.clear();
    }

    /// If another run has slipped in, the checkpoints' revisions keep the two apart.
    async fn reopen(&mut self) -> Result<()> {
        self.connection = SharedSession::beside_a_reader(&self.targets.config, &self.job).await?;
        match self.lock_name.clone().filter(|_| self.lock_file.is_none()) {
            Some(name) => self.lock_job(name).await,
            None => Ok(()),
        }
    }

    async fn close(&mut self) {
        self.connection.close().await;
        self.pause().await;
        (self.lock_file, self.page_guard) = (None, None);
    }
}
