//! The tables that a job reads, found anew at each run, and the tables that they go into.

mod collation;
mod column_order;
mod key_ranges;
mod keyed_table;
mod load;
mod new_table;
mod pattern;
mod shard;
mod targets;
mod upsert;

use std::collections::BTreeMap;

use dagferry_base::{ToMessage, message};
use dagferry_sql::catalog::ListedTable;
use dagferry_sql::{Database, Selection, Session, TableSource, Tables};
use dagferry_sync_core::columns::is_star;
use dagferry_sync_core::{Context, Error, Param, Reader, Result};

pub use self::key_ranges::{KeyRange, KeyRanges};
pub use self::keyed_table::KeyedTable;
pub use self::new_table::StoredColumn;
use self::pattern::Pattern;
pub use self::pattern::has_table;
pub use self::shard::{Shard, Unreadable, check_columns, check_names, has_placeholder};
pub use self::targets::{Key, TargetTables};
pub use self::upsert::{IsOwn, Upsert};
pub use dagferry_sql::in_table;

dagferry_base::catalog!("shard");

#[derive(Clone)]
pub struct Shards {
    pub tables: Tables,
    /// The job promises that no key is in two shards.
    keys_are_unique: bool,
}

/// The shards of one entry of `connection`, and a session on the server that has them.
pub struct ShardGroup {
    pub session: Session,
    pub shards: Vec<Shard>,
}

impl ShardGroup {
    /// The columns are then described again, so that a change in between is noticed by the next run.
    pub async fn load_definitions(&mut self) -> Result<()> {
        let catalog = self.session.database().catalog()?;
        let tables: Vec<_> = self.shards.iter_mut().filter(|shard| shard.query.is_none()).collect();
        let names: Vec<_> = tables.iter().map(|shard| shard.from.as_str()).collect();
        let definitions = catalog.definition_of_each(&mut self.session, &names).await?;
        let selects: Vec<_> = tables.iter().map(|shard| shard.whole()).collect();
        let schemas = self.session.describe_each(&selects).await?;
        for ((shard, definition), schema) in tables.into_iter().zip(definitions).zip(schemas) {
            (shard.definition, shard.schema) = (definition, schema);
        }
        Ok(())
    }

    pub async fn load_collations(&mut self) -> Result<()> {
        let catalog = self.session.database().catalog()?;
        let tables: Vec<_> = self.shards.iter_mut().filter(|shard| shard.query.is_none()).collect();
        let names: Vec<_> = tables.iter().map(|shard| shard.from.as_str()).collect();
        let collations = catalog.collations_of_each(&mut self.session, &names).await?;
        tables.into_iter().zip(collations).for_each(|(shard, it)| shard.collations = it);
        Ok(())
    }
}

impl Shards {
    /// `None` unless the reader reads a SQL database.
    pub fn configure(reading: &Param<'_>, reader: Option<&dyn Reader>) -> Option<Self> {
        let keys_are_unique =
            reading.get("shardKeys").choice(&[("checked", false), ("unique", true)]);
        let shards =
            Self { tables: Tables::of(reader?)?, keys_are_unique: keys_are_unique == Some(true) };
        if shards.has_pattern() {
            shards.require(&reading.get("connection"), Database::catalog);
        }
        Some(shards)
    }

    pub fn has_pattern(&self) -> bool {
        self.tables.sources().iter().any(|source| source.pattern.is_some())
    }

    pub fn has_catalog(&self) -> bool {
        let mut databases = self.tables.sources().iter().flat_map(|source| &source.alternatives);
        databases.all(|database| database.catalog().is_ok())
    }

    /// Reports a fault at `place` if the driver of some source lacks a capability.
    pub fn require<T>(&self, place: &Param<'_>, capability: impl Fn(&Database) -> Result<T>) {
        let mut databases = self.tables.sources().iter().flat_map(|source| &source.alternatives);
        if let Some(error) = databases.find_map(|database| capability(database).err()) {
            place.fault(error.to_message());
        }
    }

    /// Whether shards that share a target table must be kept from overwriting each other.
    pub fn may_collide(&self, count: usize) -> bool {
        !self.keys_are_unique && (count > 1 || self.has_pattern())
    }

    pub async fn find(
        &self,
        targets: Option<&TargetTables>,
        job: &Context,
    ) -> Result<Vec<ShardGroup>> {
        let (found, unreadable) = self.find_readable(targets, job).await?;
        unreadable.into_iter().next().map_or(Ok(found), |first| Err(first.error))
    }

    /// The same, for a job that goes on without the tables that cannot be read.
    pub async fn find_readable(
        &self,
        targets: Option<&TargetTables>,
        job: &Context,
    ) -> Result<(Vec<ShardGroup>, Vec<Unreadable>)> {
        let (mut found, mut unreadable) = (Vec::new(), Vec::new());
        for (entry, source) in self.tables.sources().iter().enumerate() {
            let mut session = self.tables.choose(source, job).await?;
            let mut shards = self.find_in(entry, source, &mut session).await?;
            unreadable.extend(shard::describe(&mut shards, &mut session).await?);
            found.push(ShardGroup { session, shards });
        }
        let mut places = BTreeMap::new();
        for shard in found.iter().flat_map(|found| &found.shards) {
            if places.insert((&shard.address, &shard.table), ()).is_some() {
                return Err(Error::bad_job(message!("shard-read-twice", shard)));
            }
        }
        if let Some(targets) = targets {
            targets.check_none_is_read(&mut found, job).await?;
        }
        // Which table a pattern finds first is chance, so its order must not decide where values go.
        if !self.has_pattern() || targets.is_some_and(|it| is_star(it.config.columns())) {
            column_order::align(&mut found, targets).await?;
        }
        Ok((found, unreadable))
    }

    async fn find_in(
        &self,
        entry: usize,
        source: &TableSource,
        session: &mut Session,
    ) -> Result<Vec<Shard>> {
        // Whichever URL answered, the source is named by its first.
        let address = session.database().catalog()?.absolute_address(session).await?;
        let address = address.unwrap_or_else(|| source.alternatives[0].to_string());
        let pattern = source.pattern.as_deref().map(Pattern::new);
        let unmeasured = |name: String| ListedTable { name, size: 0 };
        let listed = match (&pattern, &source.selection) {
            (Some(pattern), _) => pattern.tables(session).await?,
            (None, Selection::Tables(tables)) => tables.iter().cloned().map(unmeasured).collect(),
            (None, Selection::Queries(queries)) => {
                (1..=queries.len()).map(|number| unmeasured(format!("querySql {number}"))).collect()
            }
        };
        if let (true, Some(pattern)) = (listed.is_empty(), &source.pattern) {
            return Err(Error::fatal(message!("shard-no-table", pattern)).at(session.database()));
        }
        let mut shards = Vec::new();
        for (index, table) in listed.into_iter().enumerate() {
            let query = match &source.selection {
                Selection::Tables(_) => None,
                Selection::Queries(queries) => queries.get(index % queries.len()),
            };
            let place = in_table(&table.name);
            let spec = shard::ShardSpec {
                entry,
                address: &address,
                label: source.label.as_deref(),
                pattern: pattern.as_ref(),
                query: query.map(String::as_str),
                table,
            };
            let shard = spec.into_shard(&self.tables, session.database().dialect());
            shards.push(shard.map_err(|error| error.at(place))?);
        }
        Ok(shards)
    }
}

/// Shards that go to the same place must have the same columns, and names of their own if the rows carry them.
pub fn check_compatible<'a>(
    shards: impl IntoIterator<Item = &'a Shard>,
    targets: Option<&TargetTables>,
) -> Result<()> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for shard in shards {
        let target = targets.map(|targets| targets.table_for(shard)).transpose()?;
        groups.entry(target).or_default().push(shard);
    }
    groups.values().try_for_each(|group| check_names(group).and_then(|()| check_columns(group)))
}
