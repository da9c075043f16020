//! Building an emptied table's indexes after its rows, which is much faster than row by row.
//!
//! They are dropped and built inside the load's transaction, so no other session sees the table
//! without them. A unique index is left out only while the keys are known to differ. Before a
//! batch that may repeat a key it is built again, and the server refuses rows as it always does.

use arrow_array::RecordBatch;
use arrow_schema::DataType;
use dagferry_base::{Message, message};
use dagferry_sync_core::{Context, Result};
use tokio::sync::Mutex;

use super::control::Control;
use super::distinct_keys::DistinctKeys;
use super::parallel::ParallelLoad;
use crate::catalog::RebuildableIndex;
use crate::{Session, Storage, Table};

/// A smaller load would gain nothing.
const MIN_ROWS: usize = 10_000;

pub(super) struct DeferredIndexes(Mutex<State>);

struct State {
    indexes: Vec<Deferred>,
    rows: usize,
    are_dropped: bool,
}

struct Deferred {
    index: RebuildableIndex,
    /// For a unique index.
    keys: Option<DistinctKeys>,
    /// Rows may no longer be written without it.
    is_needed: bool,
}

impl DeferredIndexes {
    /// Called after `preSql`. It changes nothing yet.
    pub(super) async fn find(name: &str, table: &Table, control: &Control) -> Result<Option<Self>> {
        let ask = async |session: &mut Session| match session.database().catalog() {
            Ok(catalog) => catalog.rebuildable_indexes(session, name).await,
            Err(_) => Ok(Vec::new()),
        };
        let found = control.try_with(ask).await?.unwrap_or_default();
        let unique = found.iter().filter(|index| index.unique_by.is_some()).count();
        let defer = |index: RebuildableIndex| {
            let keys = match &index.unique_by {
                Some(names) => Some(DistinctKeys::new(key_columns(names, table), unique)?),
                None => None,
            };
            Some(Deferred { index, keys, is_needed: false })
        };
        let indexes: Vec<_> = found.into_iter().filter_map(defer).collect();
        let state = State { indexes, rows: 0, are_dropped: false };
        Ok((!state.indexes.is_empty()).then(|| Self(Mutex::new(state))))
    }

    /// Comes before `values` are written. They have a column for each of the table's.
    pub(super) async fn admit(
        &self,
        values: &RecordBatch,
        control: &Control,
        parallel: Option<&ParallelLoad>,
        job: &Context,
    ) -> Result<()> {
        let state = &mut *self.0.lock().await;
        for it in &mut state.indexes {
            it.is_needed |= it.keys.as_mut().is_some_and(|keys| !keys.add(values));
        }
        if state.indexes.iter().any(|it| it.is_needed) {
            if let Some(parallel) = parallel {
                parallel.go_on_serially().await?;
            }
            state.restore_needed(control, job).await?;
        }
        state.rows += values.num_rows();
        if state.rows >= MIN_ROWS { state.drop_indexes(control, job).await } else { Ok(()) }
    }

    /// For a load that is known to be large.
    pub(super) async fn drop_now(&self, control: &Control, job: &Context) -> Result<()> {
        self.0.lock().await.drop_indexes(control, job).await
    }

    /// Comes after the last row, and before `postSql`.
    pub(super) async fn finish(&self, control: &Control, job: &Context) -> Result<()> {
        let state = &mut *self.0.lock().await;
        state.indexes.iter_mut().for_each(|it| it.is_needed = true);
        state.restore_needed(control, job).await
    }
}

impl State {
    /// An index is forgotten only once it is there, since a task may be stopped at any point.
    async fn restore_needed(&mut self, control: &Control, job: &Context) -> Result<()> {
        while let Some(at) = self.indexes.iter().position(|it| it.is_needed) {
            let index = &self.indexes[at].index;
            if self.are_dropped {
                let line = message!("sqlwriter-building-index", index = index.name);
                run(&index.create, line, control, job).await?;
            }
            self.indexes.remove(at);
        }
        Ok(())
    }

    async fn drop_indexes(&mut self, control: &Control, job: &Context) -> Result<()> {
        if !std::mem::replace(&mut self.are_dropped, true) {
            for Deferred { index, .. } in &self.indexes {
                let line = message!("sqlwriter-deferring-index", index = index.name);
                run(&index.drop, line, control, job).await?;
            }
        }
        Ok(())
    }
}

/// Those that the job writes, each with the type in which equal values have equal bytes.
fn key_columns(names: &[String], table: &Table) -> Vec<(usize, DataType)> {
    let column = |name: &String| {
        let position = table.columns.iter().position(|column| column.name == *name)?;
        match table.columns[position].storage.inner() {
            Storage::Typed(data_type) => Some((position, data_type.clone())),
            Storage::Text { .. } => Some((position, DataType::Utf8)),
            _ => None,
        }
    };
    names.iter().filter_map(column).collect()
}

/// An error closes the session, so the load cannot commit without an index.
async fn run(sql: &str, line: Message, control: &Control, job: &Context) -> Result<()> {
    job.info(line);
    control.with(async |session| session.execute(sql).await.map(drop)).await
}
