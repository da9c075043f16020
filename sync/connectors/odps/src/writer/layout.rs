//! From a job's columns to the fields of the tunnel's rows.

use std::mem;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field};
use dagferry_base::message;
use dagferry_sync_core::columns::{arrange_by_name, is_star};
use dagferry_sync_core::value::Rejected;
use dagferry_sync_core::{Context, Error, Result, TargetColumns};

use super::routing::{Partitioning, Routing};
use super::values::{Converter, Rules};
use crate::partition::Partition;
use crate::table::{Description, position};
use crate::types::Type;
use crate::wire::{Encoder, Summary};

pub(super) struct Layout {
    pub(super) table_columns: Vec<String>,
    /// One for each of the job's columns.
    listed: Vec<Field>,
    pairs_by_name: bool,
    /// In the table's order.
    stored: Vec<Stored>,
    routing: Routing,
    rules: Rules,
}

struct Stored {
    number: u32,
    /// Its position in a batch.
    column: usize,
    kind: Type,
}

/// The rows of one batch that go to one partition.
pub(super) struct Rows {
    pub(super) partition: Partition,
    pub(super) bytes: Vec<u8>,
    pub(super) summary: Summary,
}

impl Layout {
    pub(super) fn new(
        names: &[String],
        partitioning: &Partitioning,
        rules: Rules,
        table: &Description,
        job: &Context,
    ) -> Result<Self> {
        let table_columns = Vec::from_iter(table.columns.iter().map(|column| column.name.clone()));
        let (mut listed, mut stored) = (Vec::<Field>::new(), Vec::new());
        let mut keys = vec![None; table.partition_keys.len()];
        for (column, name) in if is_star(names) { &table_columns } else { names }.iter().enumerate()
        {
            let field = if let Some(level) = position(&table.partition_keys, name) {
                keys[level] = Some(column);
                Field::new(&table.partition_keys[level].name, DataType::Utf8, false)
            } else {
                let index =
                    position(&table.columns, name).ok_or_else(|| table.no_such_column(name))?;
                let (known, kind) = (&table.columns[index], table.columns[index].kind()?);
                let field =
                    Field::new(&known.name, kind.data_type(), known.is_nullable != Some(false));
                stored.push(Stored { number: index as u32 + 1, column, kind });
                field
            };
            if listed.iter().any(|earlier| earlier.name() == field.name()) {
                return Err(Error::bad_job(message!("odps-repeated-column", column = name)));
            }
            listed.push(field);
        }
        stored.sort_by_key(|stored| stored.number);
        let routing = partitioning.routing(&keys, table, job)?;
        Ok(Self { table_columns, listed, pairs_by_name: is_star(names), stored, routing, rules })
    }

    pub(super) fn fixed_partition(&self) -> Option<&Partition> {
        match &self.routing {
            Routing::Fixed(partition) => Some(partition),
            Routing::ByValue(_) => None,
        }
    }

    pub(super) fn target_columns(&self) -> TargetColumns {
        let pairing =
            if self.pairs_by_name { TargetColumns::ByName } else { TargetColumns::ByPosition };
        pairing(self.listed.clone())
    }

    /// Reports the rows that do not fit, and leaves them out.
    pub(super) fn encode(&self, mut batch: RecordBatch, task: &Context) -> Result<Vec<Rows>> {
        let (given, wanted) = (batch.num_columns(), self.listed.len());
        if given != wanted {
            return Err(Error::bad_job(message!("odps-column-counts-differ", given, wanted)));
        }
        if self.pairs_by_name {
            batch = arrange_by_name(batch, &self.table_columns)?;
        }
        let converter = Converter { task, formats: task.formats(), rules: self.rules };
        let (mut rejected, mut columns) = (Vec::new(), Vec::new());
        for Stored { column, kind, .. } in &self.stored {
            let (field, mut faults) = (&self.listed[*column], Vec::new());
            let values = converter.convert(batch.column(*column), kind, &mut faults);
            if !field.is_nullable() {
                let nulls = (0..batch.num_rows()).filter(|&row| values.is_null(row));
                faults.extend(nulls.map(|row| Rejected { row, reason: message!("odps-null") }));
            }
            rejected.extend(faults.into_iter().map(|fault| fault.in_column(field.name())));
            columns.push(values);
        }
        let groups = self.routing.group(&batch, task.formats(), &mut rejected);
        let dirty = task.report_rejected(&batch, rejected)?;

        let (mut encoded, mut out) = (Vec::new(), Encoder::default());
        for (partition, rows) in groups {
            for row in rows.into_iter().filter(|row| dirty.binary_search(row).is_err()) {
                for (stored, values) in self.stored.iter().zip(&columns) {
                    if !values.is_null(row) {
                        out.field(stored.number, stored.kind.wire_type());
                        values.write(row, &mut out);
                    }
                }
                out.end_row();
            }
            if !out.bytes.is_empty() {
                let (bytes, summary) = (mem::take(&mut out.bytes), mem::take(&mut out.summary));
                encoded.push(Rows { partition, bytes, summary });
            }
        }
        Ok(encoded)
    }
}
