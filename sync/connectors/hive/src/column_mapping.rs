//! Matches a source's columns with a table's, by name.

use std::sync::Arc;

use arrow_array::{RecordBatch, new_null_array};
use arrow_schema::{Field, Schema};
use async_trait::async_trait;
use dagferry_base::message;
use dagferry_columnar::{HiveColumn, TableName, identifier};
use dagferry_sync_core::batch::retyped;
use dagferry_sync_core::{Context, Error, Repeat, Result, TargetColumns, WriteTask};

use super::description::Description;
use super::text_limits::TextLimit;

pub(super) struct ColumnMapping {
    table: Schema,
    /// For each column of the table, its position in the source.
    positions: Vec<Option<usize>>,
    source_width: usize,
}

impl ColumnMapping {
    /// The source's names are in lower case.
    pub(super) fn new(
        source: &[HiveColumn],
        columns: &[HiveColumn],
        table: &Description,
        name: &TableName,
        job: &Context,
    ) -> Result<Self> {
        let position = |name: &str| source.iter().position(|it| it.name == name.to_lowercase());
        let positions: Vec<_> = columns.iter().map(|column| position(&column.name)).collect();
        let left_over = source.iter().enumerate().filter(|(at, _)| !positions.contains(&Some(*at)));
        let mut missing = Vec::new();
        for (at, column) in left_over {
            let clash = match &column.name {
                name if position(name) != Some(at) => message!("hive-duplicate-column", name),
                name if table.partition_columns.contains(name) => {
                    message!("hive-column-is-partition", name)
                }
                name => {
                    missing.push(format!("{} {}", identifier(name), column.kind));
                    continue;
                }
            };
            return Err(Error::bad_job(clash));
        }
        if !missing.is_empty() {
            let statement = format!("ALTER TABLE {name} ADD COLUMNS ({})", missing.join(", "));
            return Err(Error::permanent(message!("hive-columns-missing", statement)));
        }
        for (column, _) in columns.iter().zip(&positions).filter(|(_, at)| at.is_none()) {
            job.warn(message!("hive-column-not-in-source", name = column.name));
        }
        let fields = columns.iter().map(|it| Field::new(&it.name, it.kind.arrow_type(), true));
        Ok(Self {
            table: Schema::new(fields.collect::<Vec<_>>()),
            positions,
            source_width: source.len(),
        })
    }

    /// The columns of the table that the source fills.
    pub(super) fn filled(&self) -> TargetColumns {
        let columns = self.positions.iter().zip(self.table.fields());
        let mut filled: Vec<_> = columns.filter(|(at, _)| at.is_some()).collect();
        filled.sort_by_key(|(at, _)| **at);
        TargetColumns::ByPosition(filled.into_iter().map(|(_, it)| Field::clone(it)).collect())
    }

    /// The rows that exceed `limit` are dirty.
    pub(super) fn apply(
        &self,
        batch: &RecordBatch,
        limit: Option<TextLimit>,
        context: &Context,
    ) -> Result<RecordBatch> {
        if batch.num_columns() != self.source_width {
            return Err(width_error(batch.num_columns(), self.source_width));
        }
        let arrays = self.positions.iter().zip(self.table.fields()).map(|(at, field)| match at {
            Some(at) => Arc::clone(batch.column(*at)),
            None => new_null_array(field.data_type(), batch.num_rows()),
        });
        let batch = retyped(&self.table, batch.num_rows(), arrays.collect())?;
        match limit {
            Some(limit) => limit.apply(&batch, context),
            None => Ok(batch),
        }
    }
}

pub(super) fn width_error(read: usize, named: usize) -> Error {
    Error::bad_job(message!("hive-column-count", read, named))
}

pub(super) struct MappingTask {
    pub(super) mapping: Arc<ColumnMapping>,
    pub(super) limit: Option<TextLimit>,
    pub(super) context: Context,
    pub(super) files: Box<dyn WriteTask>,
}

#[async_trait]
impl WriteTask for MappingTask {
    async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.files.write(self.mapping.apply(&batch, self.limit, &self.context)?).await
    }

    async fn finish(&mut self) -> Result<()> {
        self.files.finish().await
    }

    async fn abandon(&mut self) -> Repeat {
        self.files.abandon().await
    }
}
