//! The reader of every SQL database: `mysqlreader`, `rdbmsreader` and the rest.

mod automatic;
mod choice;
mod config;
mod extras;
mod order;
mod pool;

mod ranges;
mod tables;
mod task;
mod unread;

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
pub use config::{READER_TEMPLATE, table_reader, table_reader_with};
use dagferry_base::lineage::Lineage;
use dagferry_base::message;
use dagferry_sync_core::{Context, ReadTask, Reader, Result, Source, Split};

use self::config::Config;
pub use self::config::{Selection, TableSource};
pub use self::extras::ReaderExtras;
use self::order::ColumnOrder;
use self::pool::{Pool, Snapshot};
pub use self::ranges::{ranges_between, where_clause};
pub use self::tables::Tables;
use self::task::{Query, Task};
use super::{Session, in_table};

struct TableReader {
    config: Config,
    pools: Vec<Arc<Pool>>,
}

/// How a reader tells its writer that it reads a table of this name, or something else of this name.
pub(super) fn origin(database_identity: &str, name: &str) -> String {
    format!("{database_identity}#{}", name.to_lowercase())
}

/// Stands for whatever a query reads through a function or a subquery.
const ANY_TABLE: &str = "*";

/// The names in the queries on this database, unless they may read more than those.
pub(super) fn only_names_read<'a>(source: &'a Source, identity: &str) -> Option<Vec<&'a str>> {
    let prefix = origin(identity, "");
    let names: Vec<_> = source.origins.iter().filter_map(|it| it.strip_prefix(&prefix)).collect();
    (!names.contains(&ANY_TABLE)).then_some(names)
}

impl Tables {
    /// What a reader reads, if that is a SQL database.
    pub fn of(reader: &dyn Reader) -> Option<Self> {
        let reader = (reader as &dyn Any).downcast_ref::<TableReader>()?;
        Some(Self(Arc::new(reader.config.clone())))
    }
}

#[async_trait]
impl Reader for TableReader {
    fn lineage(&self) -> Option<Lineage> {
        Tables::of(self).map(|tables| tables.lineage())
    }

    async fn split(&mut self, job: &Context) -> Result<Split> {
        self.close(job).await;
        let (mut split, mut order) = (Split::default(), None);
        for source in &self.config.sources {
            let Plan { mut session, mut queries, whole_tables, split_tables } =
                self.plan(source, &mut order, job).await?;
            let dialect = session.database().dialect();
            if let (None, Some(first)) = (&split.schema, queries.first()) {
                split.schema = first.describe(&mut session).await?.map(Arc::new);
            }
            if let Some(identity) = session.call(|connection| connection.identity()).await? {
                let names: BTreeSet<_> =
                    queries.iter().flat_map(|query| dialect.names(&query.sql)).collect();
                split.origins.extend(names.iter().map(|name| origin(&identity, name)));
                if !self.config.reads_plainly(&source.selection, dialect) {
                    split.origins.push(origin(&identity, ANY_TABLE));
                }
                split.origins.push(identity);
            }
            let (config, options) = (&self.config, self.config.options);
            let snapshot =
                Snapshot::take(&mut session, queries.len(), &split_tables, config, job).await?;
            if let (None, Selection::Tables(_)) = (&snapshot, &source.selection) {
                job.info(message!("sqlreader-reading-whole"));
                queries = whole_tables;
            }
            let pool = Arc::new(Pool::new(session, snapshot.unwrap_or(Snapshot::Separate), config));
            let task = |query: Query| {
                let order = order.clone().filter(|_| dialect.selects_star(&query.sql));
                Box::new(Task { query, options, pool: pool.clone(), order }) as Box<dyn ReadTask>
            };
            split.tasks.extend(queries.into_iter().map(task));
            self.pools.push(pool);
        }
        Ok(split)
    }

    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        let mut order = None;
        for source in &self.config.sources {
            let Plan { mut session, queries, .. } = self.plan(source, &mut order, job).await?;
            for query in queries {
                job.note_schema(query.describe(&mut session).await?.map(Arc::new));
            }
            session.close().await;
        }
        Ok(())
    }

    async fn unread_columns(&self, job: &Context) -> Result<Option<Vec<String>>> {
        Tables(Arc::new(self.config.clone())).unread_columns(job).await
    }

    fn may_block_writer(&self) -> bool {
        Tables::of(self).is_some_and(|tables| tables.may_lock_database())
    }

    async fn close(&mut self, _job: &Context) {
        for pool in self.pools.drain(..) {
            pool.close().await;
        }
    }
}

struct Plan {
    session: Session,
    /// One for each task.
    queries: Vec<Query>,
    /// One for each table, in case ranges cannot be used.
    whole_tables: Vec<Query>,
    /// The tables that are read in ranges.
    split_tables: Vec<String>,
}

impl TableReader {
    /// The first query sets the order. Later ones that select `*` must be able to follow it.
    async fn check_order(
        &self,
        query: &Query,
        order: &mut Option<Arc<ColumnOrder>>,
        session: &mut Session,
    ) -> Result<()> {
        if !self.config.aligns_columns || self.config.table_count() == 1 {
            return Ok(());
        }
        if order.is_some() && !session.database().dialect().selects_star(&query.sql) {
            return Ok(());
        }
        let order = order.get_or_insert_with(|| Arc::new(ColumnOrder::new(query.has_preamble())));
        query.check_order(order, session).await
    }

    /// A condition for each range, or none if the table is to be read whole.
    async fn ranges(
        &self,
        table: &str,
        parts: usize,
        session: &mut Session,
        job: &Context,
    ) -> Result<Vec<String>> {
        let config = &self.config;
        match &config.split_key {
            Some(key) if parts > 1 => {
                let keys = ranges::Keys { key, table, filter: config.filter.as_deref() };
                let is_integer = keys.check(session).await?;
                match automatic::by_storage(table, config, session, job).await? {
                    none if none.is_empty() => keys.split(parts, is_integer, session).await,
                    ranges => Ok(ranges),
                }
            }
            None if job.may_split_freely() => {
                match automatic::by_storage(table, config, session, job).await? {
                    none if none.is_empty() => {
                        automatic::by_primary_key(table, config, session, job).await
                    }
                    ranges => Ok(ranges),
                }
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Connects to a source, and gives a query for each of its tasks.
    async fn plan(
        &self,
        source: &TableSource,
        order: &mut Option<Arc<ColumnOrder>>,
        job: &Context,
    ) -> Result<Plan> {
        let config = &self.config;
        let connected = choice::connect(&source.alternatives, config, job).await;
        let tables = match &source.selection {
            Selection::Tables(tables) => tables,
            Selection::Queries(scripts) => {
                let mut session = connected?;
                let dialect = session.database().dialect();
                let mut queries = Vec::new();
                for (number, script) in (1..).zip(scripts) {
                    let query = Query::written(number, script, dialect);
                    self.check_order(&query, order, &mut session).await?;
                    queries.push(query);
                }
                return Ok(Plan {
                    session,
                    queries,
                    whole_tables: Vec::new(),
                    split_tables: Vec::new(),
                });
            }
        };
        let mut session = connected.map_err(|error| error.at(in_table(&tables[0])))?;
        let parts = config.parts(tables.len(), job.channels());
        let (mut queries, mut whole_tables, mut split_tables) =
            (Vec::new(), Vec::new(), Vec::new());
        for table in tables {
            let (place, columns) = (in_table(table), &config.columns);
            let whole = || Query::new(place.clone(), config.select(columns, table, None));
            self.check_order(&whole(), order, &mut session).await?;
            whole_tables.push(whole());
            let partitions = config.partitions_of(table, &mut session).await;
            let partitions = partitions.map_err(|error| error.at(place.clone()))?;
            if !partitions.is_empty() {
                split_tables.push(table.clone());
                queries.extend(partitions.iter().map(|range| {
                    let place = message!("sqlreader-range", table, range);
                    Query::new(place, config.select_partition(table, range))
                }));
                continue;
            }
            let ranges = self.ranges(table, parts, &mut session, job).await;
            let ranges = ranges.map_err(|error| error.at(place.clone()))?;
            if ranges.is_empty() {
                queries.push(whole());
            } else {
                split_tables.push(table.clone());
            }
            for range in ranges {
                queries.push(Query::new(
                    message!("sqlreader-range", table, range),
                    config.select(columns, table, Some(&range)),
                ));
            }
        }
        Ok(Plan { session, queries, whole_tables, split_tables })
    }
}
