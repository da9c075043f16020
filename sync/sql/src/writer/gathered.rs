//! Batches that wait to be sent as one. See [`Encoder::gathered_bytes`](crate::Encoder::gathered_bytes).

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_select::concat::concat;
use dagferry_sync_core::Result;

#[derive(Default)]
pub(super) struct Gathered {
    /// The rows as they came, and converted.
    batches: Vec<[RecordBatch; 2]>,
    pub(super) bytes: usize,
}

impl Gathered {
    /// Whether these rows have the types of those that wait.
    pub(super) fn takes(&self, [originals, values]: &[RecordBatch; 2]) -> bool {
        let is_alike = |[old, old_values]: &[RecordBatch; 2]| {
            old.schema_ref() == originals.schema_ref()
                && old_values.schema_ref() == values.schema_ref()
        };
        self.batches.first().is_none_or(is_alike)
    }

    pub(super) fn push(&mut self, rows: [RecordBatch; 2]) {
        self.bytes += rows[0].get_array_memory_size();
        self.batches.push(rows);
    }

    pub(super) fn take(&mut self) -> Result<Option<[RecordBatch; 2]>> {
        let batches = std::mem::take(self).batches;
        let Some(first) = batches.first() else { return Ok(None) };
        if let [only] = &batches[..] {
            return Ok(Some(only.clone()));
        }
        let join = |side: usize, column: usize| {
            concat(&batches.iter().map(|it| it[side].column(column).as_ref()).collect::<Vec<_>>())
        };
        let originals = (0..first[0].num_columns()).map(|column| join(0, column));
        let originals = originals.collect::<Result<Vec<_>, _>>()?;
        // Most columns need no conversion, and so no second copy.
        let value = |column: usize| {
            let is_same = |[old, new]: &[RecordBatch; 2]| {
                old.columns().get(column).is_some_and(|old| Arc::ptr_eq(old, new.column(column)))
            };
            if batches.iter().all(is_same) {
                Ok(originals[column].clone())
            } else {
                join(1, column)
            }
        };
        let values = (0..first[1].num_columns()).map(value).collect::<Result<_, _>>()?;
        let batch = |side: usize, columns| RecordBatch::try_new(first[side].schema(), columns);
        Ok(Some([batch(0, originals)?, batch(1, values)?]))
    }
}
