//! `hbase20xsqlwriter`: an UPSERT and a commit for each batch.

use std::sync::Arc;

use arrow_array::RecordBatch;
use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::message;
use dagferry_sync_core::columns::arrange_by_name;
use dagferry_sync_core::{
    Context, Error, Guarantee, Param, Repeat, Result, Source, TargetColumns, WriteTask, Writer,
};

use crate::PHOENIX;
use crate::client::{Connection, Server};
use crate::proto::Parameters;
use crate::table::Table;
use crate::types::Column;

pub(crate) fn configure(parameter: &Param<'_>) -> Option<Box<dyn Writer>> {
    // Batches are sized by their bytes.
    parameter.ignore(&["batchSize"]);
    let (server, table) = (Server::configure(parameter), Table::configure(parameter));
    let fills_nulls = parameter.get("nullMode").choice(&[("skip", false), ("empty", true)]);
    parameter.require("column");
    Some(Box::new(PhoenixWriter {
        server: server?,
        table: table?,
        fills_nulls: fills_nulls.unwrap_or(false),
        columns: Arc::default(),
    }))
}

struct PhoenixWriter {
    server: Server,
    table: Table,
    fills_nulls: bool,
    /// From `lock` on.
    columns: Arc<[Column]>,
}

impl PhoenixWriter {
    async fn describe(&mut self, job: &Context) -> Result<()> {
        if self.columns.is_empty() {
            let table = &self.table;
            let describe = |connection| async move { table.describe(&connection).await };
            self.columns = self.server.with_connection(job, describe).await?.into();
        }
        Ok(())
    }

    fn upsert(&self) -> String {
        let names = PHOENIX.identifiers(self.columns.iter().map(|column| &column.name));
        let places = vec!["?"; self.columns.len()].join(", ");
        format!("UPSERT INTO {} ({names}) VALUES ({places})", self.table.sql())
    }
}

fn require_width(given: usize, wanted: usize) -> Result<()> {
    if given != wanted {
        return Err(Error::bad_job(message!("phoenix-column-counts-differ", given, wanted)));
    }
    Ok(())
}

#[async_trait]
impl Writer for PhoenixWriter {
    fn lineage(&self) -> Option<Lineage> {
        Some(Lineage::loading([self.table.dataset(&self.server)]))
    }

    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        self.describe(job).await?;
        let upsert = self.upsert();
        let prepare = |it: Connection| async move { it.prepare(&upsert).await.map(drop) };
        self.server.with_connection(job, prepare).await
    }

    /// Phoenix has no lock, but gates need the columns before `prepare`.
    async fn lock(&mut self, job: &Context) -> Result<()> {
        self.describe(job).await
    }

    async fn conflicts_with(&self, source: &Source, _job: &Context) -> Result<bool> {
        Ok(source.origins.contains(&self.table.origin()))
    }

    fn commits_early(&self) -> bool {
        true
    }

    async fn prepare(&mut self, source: &Source, job: &Context) -> Result<()> {
        self.describe(job).await?;
        let width = source.schema.as_ref().map(|schema| schema.fields().len());
        width.map_or(Ok(()), |width| require_width(width, self.columns.len()))
    }

    fn guarantee(&self) -> Guarantee {
        Guarantee::Idempotent
    }

    fn columns(&self) -> TargetColumns {
        let fields = self.columns.iter().map(Column::field).collect();
        match self.table.has_all_columns() {
            true => TargetColumns::ByName(fields),
            false => TargetColumns::ByPosition(fields),
        }
    }

    async fn open(&self, task: &Context) -> Result<Box<dyn WriteTask>> {
        Ok(Box::new(Upserts {
            server: self.server.clone(),
            sql: self.upsert(),
            columns: Arc::clone(&self.columns),
            pairs_by_name: self.table.has_all_columns(),
            fills_nulls: self.fills_nulls,
            task: task.clone(),
        }))
    }

    fn repeat(&self) -> Repeat {
        Repeat::Harmless
    }

    async fn commit(&mut self, _job: &Context) -> Result<()> {
        Ok(())
    }

    async fn abort(&mut self, _job: &Context) -> Result<()> {
        Ok(())
    }
}

struct Upserts {
    server: Server,
    sql: String,
    columns: Arc<[Column]>,
    pairs_by_name: bool,
    fills_nulls: bool,
    task: Context,
}

impl Upserts {
    /// Reports the rows that do not fit, and gives the others with their places in the batch.
    fn encode(&self, batch: &RecordBatch) -> Result<Vec<(usize, Parameters)>> {
        let (mut rows, mut rejected) = (vec![Parameters::default(); batch.num_rows()], Vec::new());
        for (column, array) in self.columns.iter().zip(batch.columns()) {
            let (fitted, values) = column.encode(array, self.task.formats());
            self.task.take_cast(fitted, &column.name, &mut rejected);
            for (row, value) in rows.iter_mut().zip(values) {
                row.values.push(if value.is_null && self.fills_nulls {
                    column.empty()
                } else {
                    value
                });
            }
        }
        let dirty = self.task.report_rejected(batch, rejected)?;
        Ok(rows
            .into_iter()
            .enumerate()
            .filter(|(row, _)| dirty.binary_search(row).is_err())
            .collect())
    }

    /// Halves what Phoenix refuses, until it has the rows that are to blame.
    async fn upsert(
        &self,
        connection: Connection,
        batch: &RecordBatch,
        rows: &[(usize, Parameters)],
    ) -> Result<()> {
        let mut statement = connection.prepare(&self.sql).await?.id;
        self.task.committing_early(Repeat::Harmless)?;
        let mut parts = vec![rows];
        while let Some(part) = parts.pop() {
            let values = part.iter().map(|(_, values)| values.clone()).collect();
            match connection.execute(statement, values).await {
                Ok(()) => connection.command("Commit").await?,
                Err(error) if error.message().code() == "phoenix-bad-value" => {
                    connection.command("Rollback").await?;
                    // After a failure, a statement may keep rows of its batch.
                    statement = connection.prepare(&self.sql).await?.id;
                    match part.split_at(part.len() / 2) {
                        ([], [(row, _)]) => {
                            self.task.dirty_row(batch, *row, error.message().clone())?
                        }
                        (first, second) => parts.extend([second, first]),
                    }
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

#[async_trait]
impl WriteTask for Upserts {
    /// Each batch has its own connection, since the server forgets one while a slow reader keeps it idle.
    async fn write(&mut self, mut batch: RecordBatch) -> Result<()> {
        require_width(batch.num_columns(), self.columns.len())?;
        if self.pairs_by_name {
            batch =
                arrange_by_name(batch, &Vec::from_iter(self.columns.iter().map(|it| &it.name)))?;
        }
        let rows = self.encode(&batch)?;
        if rows.is_empty() {
            return Ok(());
        }
        self.server.with_connection(&self.task, |it| self.upsert(it, &batch, &rows)).await
    }

    async fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    async fn abandon(&mut self) -> Repeat {
        Repeat::Harmless
    }
}
