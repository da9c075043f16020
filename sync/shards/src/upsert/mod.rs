//! Writing and deleting a target's rows by their keys, so that no row takes a different row's place.
//!
//! A server lets a row overwrite any that the key's collation finds equal, and MySQL also any that
//! it collides with in another unique index. So those indexes are searched before each write.

mod conflicts;
mod indexes;
mod matcher;

use std::sync::Arc;

use arrow_array::RecordBatch;
use dagferry_sql::{SharedSession, WriteMode};
use dagferry_sync_core::{Context, Result, WriteTask};

use self::conflicts::Search;
use self::indexes::{Indexes, TargetSchema};
use self::matcher::{Match, any_of};
use super::{KeyedTable, Shard, TargetTables, in_table};

dagferry_base::catalog!("upsert");

/// SQLite nests no deeper than 1,000.
const KEYS_PER_DELETE: usize = 500;
/// A search compares each row that it finds with each that is to be written.
const ROWS_PER_SEARCH: usize = 256;

/// Whether these rows of the target are copies that the job keeps up to date.
pub type IsOwn<'a> = &'a (dyn Fn(&RecordBatch) -> Result<bool> + Sync);

pub struct Upsert {
    pub table: Arc<KeyedTable>,
    task: Box<dyn WriteTask>,
    schema: TargetSchema,
    /// For the shard whose rows are written now.
    indexes: Indexes,
    /// An upsert brings a whole row up to date, and not just some of its columns.
    rewrites_rows: bool,
    context: Context,
}

impl Upsert {
    /// `is_bulk` says that this is the first load of the only shard that fills the table.
    pub async fn open(
        targets: &TargetTables,
        table: Arc<KeyedTable>,
        (shard, is_bulk): (&Shard, bool),
        connection: &SharedSession,
        context: &Context,
    ) -> Result<Self> {
        let (config, key, is_loose_allowed) =
            (&targets.config, &table.key, targets.allows_loose_keys);
        let schema = connection
            .with(async |it| TargetSchema::read(&table, is_loose_allowed, it).await)
            .await?;
        let exact = if is_loose_allowed { &[][..] } else { &key.positions };
        let task = connection.upserter(config, &table.name, &key.names, exact, context).await;
        let is_partial =
            matches!(config.mode(), WriteMode::Update { columns, .. } if !columns.is_empty());
        Ok(Self {
            task: task.map_err(|error| error.at(in_table(&table.name)))?,
            indexes: schema.indexes_for(&table, shard, is_bulk, context)?,
            rewrites_rows: !is_partial,
            context: context.clone(),
            schema,
            table,
        })
    }

    /// The rows that follow are this shard's.
    pub fn switch_to(&mut self, shard: &Shard, is_bulk: bool) -> Result<()> {
        self.indexes = self.schema.indexes_for(&self.table, shard, is_bulk, &self.context)?;
        Ok(())
    }

    /// Whether a write relies on seeing all rows, so that no other transaction may be writing.
    pub fn searches(&self) -> bool {
        !self.indexes.searched.is_empty()
    }

    /// Writes in the open transaction. A row that is out of date gives up its place in a unique
    /// index if `is_own`. A row that collides with any other is dirty.
    pub async fn write(
        &mut self,
        batch: RecordBatch,
        is_own: IsOwn<'_>,
        connection: &SharedSession,
    ) -> Result<()> {
        if !self.searches() {
            return self.task.write(batch).await;
        }
        let Self { table, task, schema, indexes, rewrites_rows, context } = self;
        let search =
            Search::new(&table.arrange(&batch)?, table, schema, indexes, connection, context)?;
        let is_own = rewrites_rows.then_some(is_own);
        let (mut start, mut size) = (0, ROWS_PER_SEARCH);
        while start < batch.num_rows() {
            let length = size.min(batch.num_rows() - start);
            let conflict = match search.find_conflict(start..start + length).await? {
                Some(_) if length > 1 => {
                    size = length / 2;
                    continue;
                }
                Some(_) => search.make_room(start, is_own).await?,
                None => None,
            };
            match conflict {
                Some(reason) => context.dirty_row(&batch, start, reason)?,
                None => task.write(batch.slice(start, length)).await?,
            }
            (start, size) = (start + length, ROWS_PER_SEARCH.min(2 * size));
        }
        Ok(())
    }

    /// Deletes the rows with the keys of these, in the open transaction. Gives how many that was.
    pub async fn remove(&mut self, batch: &RecordBatch, connection: &SharedSession) -> Result<u64> {
        let rows = self.table.arrange(batch)?;
        self.remove_arranged(&rows, connection).await
    }

    /// The same for rows that have the target's columns.
    pub async fn remove_arranged(
        &mut self,
        rows: &RecordBatch,
        connection: &SharedSession,
    ) -> Result<u64> {
        let keys = self.indexes.key.matches(rows, &self.context)?;
        let keys: Vec<_> = keys.iter().flatten().map(Match::exact).collect();
        let mut removed = 0;
        for keys in keys.chunks(KEYS_PER_DELETE) {
            let (upserts, table, condition) = (self.schema.upserts, &self.table.name, any_of(keys));
            removed +=
                connection.with(async |it| upserts.delete(it, table, &condition).await).await?;
        }
        Ok(removed)
    }
}
