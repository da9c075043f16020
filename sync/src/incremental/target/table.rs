//! A database, where the rows are upserted and the checkpoints are rows of a table of ours.

use std::collections::{BTreeSet, HashMap};
use std::fs::{File, TryLockError};

use arrow_array::RecordBatch;
use async_trait::async_trait;

use super::{Target, overtaken, wait_for_lock};
use crate::database::{Answer, Link, Step, TargetFamily, catalog};
use crate::incremental::checkpoint::{Checkpoint, damaged, digest};
use crate::shards::{Key, Landing, Remover, Shard, Uniqueness, has_table};
use crate::{Context, Error, Result, WriteTask};

const CHECKPOINTS: &str = "dagferry_checkpoints";
const COLUMNS: &str = "target_id CHAR(32) NOT NULL, source_id CHAR(32) NOT NULL, \
    revision BIGINT NOT NULL, checkpoint TEXT NOT NULL, PRIMARY KEY (target_id, source_id)";

pub(super) struct TableTarget {
    landing: Landing,
    link: Link,
    family: TargetFamily,
    /// Stands for the writer's table, however that is quoted.
    id: String,
    job: Context,
    upserts: HashMap<String, Upsert>,
    /// The table that rows now go into.
    current: String,
    is_in_transaction: bool,
    /// SQLite has no locks of the users' own.
    lock_file: Option<File>,
}

struct Upsert {
    table: String,
    key: Key,
    /// `None` if the job vouches for its keys.
    uniqueness: Option<Uniqueness>,
    task: Box<dyn WriteTask>,
    /// Made for the first delete.
    remover: Option<Remover>,
}

impl Upsert {
    async fn check_key(&mut self, shard: &Shard, link: &mut Link) -> Result<()> {
        let Self { table, key, uniqueness: Some(uniqueness), .. } = &*self else { return Ok(()) };
        link.with(async |session| uniqueness.check(table, key, shard, session).await).await
    }
}

impl TableTarget {
    pub(super) async fn open(landing: &Landing, job: &Context) -> Result<Self> {
        let outlet = &landing.outlet;
        let family = TargetFamily::of(outlet.database())?;
        Ok(Self {
            landing: landing.clone(),
            link: Link::beside_a_reader(outlet, job).await?,
            family,
            id: digest(&outlet.table().replace(['`', '"', '[', ']'], "")),
            job: job.clone(),
            upserts: HashMap::new(),
            current: String::new(),
            is_in_transaction: false,
            lock_file: None,
        })
    }

    async fn query(&mut self, sql: &str) -> Result<Answer> {
        self.link.with(async |session| session.query(sql).await).await
    }

    async fn begin(&mut self) -> Result<()> {
        if !self.is_in_transaction {
            self.link.with(async |session| session.step(Step::Begin).await).await?;
            self.is_in_transaction = true;
        }
        Ok(())
    }

    async fn end(&mut self) -> Result<()> {
        self.is_in_transaction = false;
        self.link.with(async |session| session.step(Step::Commit).await).await
    }

    async fn try_lock(&mut self, name: &str) -> Result<bool> {
        let sql = match self.family {
            TargetFamily::MySql => {
                format!(
                    "SELECT GET_LOCK(CONCAT('dagferry {name} ', CRC32(DATABASE())), 0) FROM DUAL WHERE DATABASE() IS NOT NULL"
                )
            }
            TargetFamily::Postgres => {
                format!("SELECT pg_try_advisory_lock(x'{}'::bigint)::int", &name[..16])
            }
            TargetFamily::Sqlite => {
                let file = self.link.with(async |session| catalog::file(session).await).await?;
                let path = format!("{}-dagferry-{}.lock", file.unwrap_or_default(), &name[..8]);
                let failed = |error| Error::io(format_args!("cannot lock {path}"), &error);
                let file = self.lock_file.insert(File::create(&path).map_err(failed)?);
                return match file.try_lock() {
                    Ok(()) => Ok(true),
                    Err(TryLockError::WouldBlock) => Ok(false),
                    Err(TryLockError::Error(error)) => Err(failed(error)),
                };
            }
        };
        let answer = self.query(&sql).await?;
        let is_taken = answer.value(0).ok_or_else(|| {
            Error::bad_job(format_args!("the writer names no database, to hold {CHECKPOINTS}"))
                .remedy("Name one in its `jdbcUrl`")
        })?;
        Ok(is_taken == "1")
    }

    /// Looks first, so that a user who may not create tables can use one that was made for it.
    async fn create_checkpoints(&mut self) -> Result<()> {
        let options = match self.family {
            TargetFamily::MySql => " ENGINE = InnoDB CHARACTER SET utf8mb4",
            TargetFamily::Postgres | TargetFamily::Sqlite => "",
        };
        let create = format!("CREATE TABLE IF NOT EXISTS {CHECKPOINTS} ({COLUMNS}){options}");
        self.link
            .with(async |session| {
                if !has_table(session, CHECKPOINTS).await?
                    && let Err(error) = session.execute(&create).await
                    // Another job may have made it in the same moment.
                    && !has_table(session, CHECKPOINTS).await?
                {
                    return Err(error.remedy(format!("Have this run once: {create}")));
                }
                Ok(())
            })
            .await
    }

    fn row_of(&self, checkpoint: &Checkpoint) -> String {
        format!("target_id = '{}' AND source_id = '{}'", self.id, digest(&checkpoint.name()))
    }

    async fn save(&mut self, checkpoint: &mut Checkpoint) -> Result<()> {
        let old = checkpoint.revision;
        checkpoint.revision += 1;
        let json = serde_json::to_string(checkpoint).map_err(Error::fatal)?;
        let json = self.landing.outlet.database().dialect().literal(&json);
        let sql = match old {
            0 => format!(
                "INSERT INTO {CHECKPOINTS} (target_id, source_id, revision, checkpoint) \
                 VALUES ('{}', '{}', 1, {json})",
                self.id,
                digest(&checkpoint.name()),
            ),
            _ => format!(
                "UPDATE {CHECKPOINTS} SET revision = revision + 1, checkpoint = {json} \
                 WHERE {} AND revision = {old}",
                self.row_of(checkpoint),
            ),
        };
        if self.query(&sql).await?.changed == 0 { Err(overtaken()) } else { Ok(()) }
    }
}

fn no_table() -> Error {
    Error::fatal("no table was chosen")
}

#[async_trait]
impl Target for TableTarget {
    async fn lock(&mut self, sources: &str) -> Result<()> {
        let (name, mut attempts) = (digest(&format!("{} {sources}", self.id)), 1);
        while !self.try_lock(&name).await? {
            wait_for_lock(attempts, &self.job).await?;
            attempts += 1;
        }
        self.create_checkpoints().await
    }

    async fn load(&mut self) -> Result<Vec<Checkpoint>> {
        if !self.link.with(async |session| has_table(session, CHECKPOINTS).await).await? {
            return Ok(Vec::new());
        }
        let sql = format!("SELECT checkpoint FROM {CHECKPOINTS} WHERE target_id = '{}'", self.id);
        let read = |text| Checkpoint::from_json(serde_json::from_str(text).map_err(damaged)?);
        let answer = self.query(&sql).await?;
        let saved: Result<_> = answer.values(0).map(read).collect();
        saved.map_err(|error| error.at(CHECKPOINTS))
    }

    async fn require(&mut self, loaded: BTreeSet<&str>) -> Result<()> {
        for table in loaded {
            let landing = &self.landing;
            if self.link.with(async |session| landing.would_create(table, session).await).await? {
                return Err(Error::fatal(format_args!(
                    "table {table} is gone, and a new one would lack the rows copied so far"
                ))
                .remedy(
                    "To copy them again, run `dagferry checkpoint reset JOB`, with `--table` for \
                     one shard",
                ));
            }
        }
        Ok(())
    }

    async fn fork(&mut self) -> Result<Option<Box<dyn Target>>> {
        if self.family == TargetFamily::Sqlite {
            return Ok(None);
        }
        Ok(Some(Box::new(Self::open(&self.landing, &self.job).await?)))
    }

    async fn turn_to(&mut self, shard: &Shard, channel: &Context) -> Result<Option<Key>> {
        let (landing, table) = (&self.landing, self.landing.table_for(shard)?);
        self.current.clone_from(&table);
        if let Some(rows) = self.upserts.get_mut(&table) {
            rows.check_key(shard, &mut self.link).await?;
            return Ok(Some(rows.key.clone()));
        }
        let place = |error: Error| error.at(format_args!("table {table}"));
        let key = self.link.with(async |session| landing.prepare(shard, session).await).await?;
        let key = key.ok_or_else(|| {
            place(Key::missing("a row that is read again would be doubled"))
                .at(landing.outlet.database())
        })?;
        let (uniqueness, exact) = match landing.allows_loose_keys {
            true => (None, &[][..]),
            false => {
                let study = async |session: &mut _| Uniqueness::of(&table, landing, session).await;
                (Some(self.link.with(study).await?), &key.positions[..])
            }
        };
        let task = self.link.upserter(&landing.outlet, &table, &key.names, exact, channel).await;
        let task = task.map_err(place)?;
        let mut rows = Upsert { task, key: key.clone(), uniqueness, table, remover: None };
        rows.check_key(shard, &mut self.link).await?;
        self.upserts.insert(self.current.clone(), rows);
        Ok(Some(key))
    }

    async fn write(&mut self, batch: RecordBatch, _channel: &Context) -> Result<()> {
        self.begin().await?;
        self.upserts.get_mut(&self.current).ok_or_else(no_table)?.task.write(batch).await
    }

    async fn remove(&mut self, batch: RecordBatch, channel: &Context) -> Result<()> {
        self.begin().await?;
        let Upsert { table, key, remover, .. } =
            self.upserts.get_mut(&self.current).ok_or_else(no_table)?;
        let remover = match remover {
            Some(remover) => remover,
            None => {
                remover.insert(Remover::new(&self.link, &self.landing.outlet, table, key).await?)
            }
        };
        remover.remove(&batch, &self.link, channel).await.map(drop)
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
            let sql = format!("DELETE FROM {CHECKPOINTS} WHERE {}", self.row_of(checkpoint));
            self.query(&sql).await?;
        }
        self.end().await
    }

    async fn close(&mut self) {
        self.link.close().await;
        self.lock_file = None;
    }
}
