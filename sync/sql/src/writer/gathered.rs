//! Batches that wait to be sent as one. See [`Encoder::gathered_bytes`](crate::Encoder::gathered_bytes).

use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;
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
        let join =
            |at: usize| concat_batches(first[at].schema_ref(), batches.iter().map(|it| &it[at]));
        Ok(Some([join(0)?, join(1)?]))
    }
}
