//! The table that a shard goes into: one for all, or its own, made on demand.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_schema::Field;
use dagferry_base::{ToMessage, message};
use dagferry_sql::catalog::position;
use dagferry_sql::{Index, Session, TableTarget, WriteMode};
use dagferry_sync_core::{Context, Error, ErrorKind, Param, Result};

use super::new_table::NewTable;
use super::shard::{SUFFIX, TABLE, as_word, fill_in, has_placeholder};
use super::{KeyedTable, Shard, ShardGroup, in_table};

#[derive(Clone)]
pub struct TargetTables {
    pub config: TableTarget,
    create: Vec<String>,
    /// The job promises that no collation takes two of its keys for one.
    pub allows_loose_keys: bool,
    /// Where rows are only appended: the columns that follow the shard's.
    pub appended: Vec<Field>,
}

/// The columns by which a row finds its place in the target.
#[derive(Clone)]
pub struct Key {
    pub names: Vec<String>,
    /// Among the columns that are written.
    pub positions: Vec<usize>,
}

impl Key {
    fn among(written: &[String], index: &Index) -> Self {
        let positions = index.columns.iter().filter_map(|name| position(written, name)).collect();
        Self { names: index.columns.clone(), positions }
    }
}

impl TargetTables {
    pub fn configure(writing: &Param<'_>, config: TableTarget) -> Self {
        if !config.is_only_table() {
            writing.get("connection").fault(message!("shard-several-targets"));
        }
        if let Err(error) = config.database().upsert_target() {
            writing.get("connection").fault(error.to_message());
        }
        Self { create: writing.get("createSql").texts(), ..Self::existing(config) }
    }

    /// For tables that are there already.
    pub fn existing(config: TableTarget) -> Self {
        Self { config, create: Vec::new(), allows_loose_keys: false, appended: Vec::new() }
    }

    pub(super) fn is_per_shard(&self) -> bool {
        has_placeholder(self.config.table())
    }

    /// Whether a missing table is made from its shard's columns, and not by the job's own SQL.
    pub fn defines_tables(&self) -> bool {
        self.is_per_shard() && self.create.is_empty()
    }

    /// The same, with the columns that this shard fills.
    #[must_use]
    pub fn for_shard(&self, shard: &Shard) -> Self {
        if shard.written.is_empty() {
            return self.clone();
        }
        let dialect = self.config.database().dialect();
        let names = shard.written.iter().chain(self.appended.iter().map(Field::name));
        let config = self.config.with_columns(names.map(|name| dialect.identifier(name)).collect());
        Self { config, ..self.clone() }
    }

    pub fn table_for(&self, shard: &Shard) -> Result<String> {
        shard.target_name(self.config.table())
    }

    /// No shard may be the target of any, or the job would copy its own copies.
    pub(super) async fn check_none_is_read(
        &self,
        found: &mut [ShardGroup],
        job: &Context,
    ) -> Result<()> {
        let database = self.config.database();
        let (dialect, upserts) = (database.dialect(), database.upsert_target()?);
        let bare = |table: &str| dialect.names(table).pop().unwrap_or_default().to_lowercase();
        let shards = found.iter().flat_map(|found| &found.shards);
        let written: BTreeSet<_> = shards.map(|it| self.table_for(it)).collect::<Result<_>>()?;
        let written: Vec<_> = written.into_iter().map(|table| (bare(&table), table)).collect();
        for ShardGroup { session, shards } in found {
            let mut same_names = Vec::new();
            for shard in shards.iter().filter(|shard| shard.query.is_none()) {
                let name = shard.bare_name.to_lowercase();
                let tables = written.iter().filter(|(bare, _)| *bare == name);
                same_names.extend(tables.map(|(_, table)| (shard.from.as_str(), table.as_str())));
            }
            if same_names.is_empty() || !session.database().is_same_kind(database) {
                continue;
            }
            let mut target = self.config.connect(job).await?;
            if !target.shares_tables_with(session).await? {
                same_names.clear();
            }
            let (read, tables): (Vec<_>, Vec<_>) = same_names.into_iter().unzip();
            let read = upserts.table_ids(session, &read).await?;
            let ids = read.into_iter().zip(upserts.table_ids(&mut target, &tables).await?);
            for (table, (read, written)) in tables.into_iter().zip(ids) {
                if read.is_some() && read == written {
                    return Err(Error::bad_job(message!("shard-reads-its-target", table)));
                }
            }
            target.close().await;
        }
        Ok(())
    }

    /// Keeps other loads out of those of the tables that exist, until the session is closed.
    pub async fn lock(&self, tables: &BTreeSet<String>, job: &Context) -> Result<Option<Session>> {
        let mut existing: Vec<_> = tables.iter().map(String::as_str).collect();
        if self.may_create() {
            let mut session = self.config.connect(job).await?;
            // Asking about all the others again, for each that is missing, would be quadratic.
            if let Some(missing) = self.first_to_create(&existing, &mut session).await? {
                for table in existing.split_off(missing).into_iter().skip(1) {
                    if self.first_to_create(&[table], &mut session).await?.is_none() {
                        existing.push(table);
                    }
                }
            }
            session.close().await;
        }
        self.config.lock(&existing, job).await
    }

    fn may_create(&self) -> bool {
        self.is_per_shard() || !self.create.is_empty()
    }

    /// The position of the first of these tables that [`Self::prepare`] would make.
    pub async fn first_to_create(
        &self,
        tables: &[&str],
        session: &mut Session,
    ) -> Result<Option<usize>> {
        if !self.may_create() {
            return Ok(None);
        }
        let dialect = session.database().dialect();
        let probes: Vec<_> = tables.iter().map(|it| dialect.probe(it, &["1".to_owned()])).collect();
        match session.describe_each(&probes).await {
            Ok(_) => Ok(None),
            Err(failed) if failed.error.kind() == ErrorKind::Fatal => Ok(Some(failed.index)),
            Err(failed) => Err(failed.error),
        }
    }

    /// Makes the shard's table if it is missing. Gives it if it has a key among the written columns.
    pub async fn prepare(
        &self,
        shard: &Shard,
        session: &mut Session,
        job: &Context,
    ) -> Result<Option<Arc<KeyedTable>>> {
        let table = self.table_for(shard)?;
        let prepared = async {
            if self.first_to_create(&[&table], session).await?.is_some() {
                let created = self.create(&table, shard, session, job).await;
                created.map_err(|error| error.at(message!("shard-creating")))?;
            }
            if self.appended.is_empty() { self.keyed(&table, session).await } else { Ok(None) }
        };
        prepared.await.map_err(|error| error.at(in_table(&table)))
    }

    pub async fn keyed(
        &self,
        table: &str,
        session: &mut Session,
    ) -> Result<Option<Arc<KeyedTable>>> {
        let dialect = session.database().dialect();
        let written = self.written_columns(table, session).await?;
        let named: Vec<_> = match self.config.mode() {
            WriteMode::Update { key, .. } => key.iter().flat_map(|it| dialect.names(it)).collect(),
            _ => Vec::new(),
        };
        let fits = |index: &Index| {
            index.is_key
                && index.is_within(&written)
                && (named.is_empty() || index.is_within(&named))
        };
        let indexes = session.database().catalog()?.indexes(session, table).await?;
        let Some(index) = indexes.into_iter().find(fits) else { return Ok(None) };
        KeyedTable::inspect(table, Key::among(&written, &index), &self.config, session)
            .await
            .map(Some)
    }

    async fn written_columns(&self, table: &str, session: &mut Session) -> Result<Vec<String>> {
        let probe = session.database().dialect().probe(table, self.config.columns());
        Ok(session.describe(&probe).await?.fields().iter().map(|it| it.name().clone()).collect())
    }

    async fn create(
        &self,
        table: &str,
        shard: &Shard,
        session: &mut Session,
        job: &Context,
    ) -> Result<()> {
        if self.create.is_empty() {
            let (config, appended) = (&self.config, &self.appended);
            return NewTable { name: table, shard, config, appended }.create(session, job).await;
        }
        let words =
            [(TABLE, Ok(table)), (SUFFIX, as_word(&shard.placeholders.suffix, &shard.table))];
        for script in &self.create {
            for statement in session.database().dialect().statements(&fill_in(script, &words)?) {
                session.execute(statement).await?;
            }
        }
        Ok(())
    }
}
