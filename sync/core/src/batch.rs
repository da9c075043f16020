//! Small operations on record batches.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray, RecordBatch,
    RecordBatchOptions, UInt32Array,
};
use arrow_schema::{ArrowError, DataType, Field, Schema};
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take;

use crate::{Error, Result};

/// A batch whose columns are named by their positions.
pub fn batch_of(columns: Vec<ArrayRef>) -> Result<RecordBatch> {
    let fields = columns.iter().enumerate().map(|(index, column)| field_for(index, column));
    let rows = columns.first().map_or(0, |column| column.len());
    with_fields(fields.collect(), rows, columns)
}

pub fn field_for(name: impl ToString, column: &dyn Array) -> Field {
    Field::new(name.to_string(), column.data_type().clone(), true)
}

/// `rows` is needed where there may be no column.
pub fn with_fields(fields: Vec<Field>, rows: usize, columns: Vec<ArrayRef>) -> Result<RecordBatch> {
    let rows = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), columns, &rows)?)
}

/// A batch with the column names of `schema`, and whichever types the arrays have.
pub fn retyped(schema: &Schema, rows: usize, columns: Vec<ArrayRef>) -> Result<RecordBatch> {
    let fields = schema.fields().iter().zip(&columns).map(|(old, new)| field_for(old.name(), new));
    with_fields(fields.collect(), rows, columns)
}

/// An array's first value, `rows` times.
pub fn repeated(value: &dyn Array, rows: usize) -> Result<ArrayRef> {
    Ok(take(value, &UInt32Array::from_value(0, rows), None)?)
}

pub fn without(batch: &RecordBatch, rows: &[usize]) -> Result<RecordBatch> {
    if rows.is_empty() {
        return Ok(batch.clone());
    }
    let mut keep = vec![true; batch.num_rows()];
    rows.iter().for_each(|&row| keep[row] = false);
    Ok(filter_record_batch(batch, &BooleanArray::from(keep))?)
}

/// The size that statistics and speed limits count: the length of text and bytes, 1 for a
/// boolean, 8 for any other value, and nothing for NULL.
pub(crate) fn nominal_bytes(batch: &RecordBatch) -> u64 {
    let of_column = |column: &ArrayRef| match (bytes_of(column), column.data_type()) {
        (Some(bytes), _) => bytes.len(),
        (None, DataType::Boolean) => column.len() - column.null_count(),
        (None, _) => 8 * (column.len() - column.logical_null_count()),
    };
    batch.columns().iter().map(of_column).sum::<usize>() as u64
}

/// All values of a text or binary column, end to end.
pub fn bytes_of(column: &dyn Array) -> Option<&[u8]> {
    let (offsets, data) = match column.data_type() {
        DataType::Utf8 => {
            let texts = column.as_string::<i32>();
            (texts.value_offsets(), texts.value_data())
        }
        DataType::Binary => {
            let bytes = column.as_binary::<i32>();
            (bytes.value_offsets(), bytes.value_data())
        }
        _ => return None,
    };
    data.get(*offsets.first()? as usize..*offsets.last()? as usize)
}

/// The values that are not NULL.
pub fn valid_values<T: ArrowPrimitiveType>(array: &PrimitiveArray<T>) -> Cow<'_, [T::Native]> {
    let values: &[T::Native] = array.values();
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => {
            let mut valid = Vec::with_capacity(values.len() - nulls.null_count());
            valid.extend(nulls.valid_indices().map(|row| values[row]));
            Cow::Owned(valid)
        }
        None => Cow::Borrowed(values),
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::fatal(error)
    }
}
