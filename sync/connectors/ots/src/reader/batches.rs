//! Builds batches from values whose types are not known in advance.

use std::mem;
use std::sync::Arc;

use arrow_array::builder::{
    BinaryBuilder, BooleanBuilder, Float64Builder, Int64Builder, StringBuilder,
};
use arrow_array::{ArrayRef, NullArray, RecordBatch};
use dagferry_sync_core::batch::{field_for, with_fields};
use dagferry_sync_core::{Output, Result};

use crate::plain_buffer::Value;

pub(super) struct Batches<'a> {
    names: &'a [String],
    columns: Vec<Builder>,
    rows: usize,
    bytes: usize,
}

#[derive(Default)]
enum Builder {
    /// Only NULLs so far.
    #[default]
    Untyped,
    Integer(Int64Builder),
    Double(Float64Builder),
    Boolean(BooleanBuilder),
    Text(StringBuilder),
    Bytes(BinaryBuilder),
}

impl<'a> Batches<'a> {
    pub(super) fn new(names: &'a [String]) -> Self {
        Self { names, columns: names.iter().map(|_| Builder::Untyped).collect(), rows: 0, bytes: 0 }
    }

    /// A column may hold another type in each row. Such a row begins a new batch, to keep its type.
    pub(super) async fn add(
        &mut self,
        row: &[Option<Value<'_>>],
        output: &mut Output,
    ) -> Result<()> {
        if !self.columns.iter().zip(row).all(|(column, &value)| column.takes(value)) {
            self.send(output).await?;
        }
        for (column, &value) in self.columns.iter_mut().zip(row) {
            self.bytes += column.add(value, self.rows);
        }
        self.rows += 1;
        if output.is_full(self.rows, self.bytes) { self.send(output).await } else { Ok(()) }
    }

    pub(super) async fn send(&mut self, output: &mut Output) -> Result<()> {
        let batch = self.finish()?;
        output.send(batch).await
    }

    fn finish(&mut self) -> Result<RecordBatch> {
        let rows = mem::take(&mut self.rows);
        self.bytes = 0;
        let columns = Vec::from_iter(self.columns.iter_mut().map(|it| mem::take(it).finish(rows)));
        let fields = self.names.iter().zip(&columns).map(|(name, column)| field_for(name, column));
        with_fields(fields.collect(), rows, columns)
    }
}

impl Builder {
    fn takes(&self, value: Option<Value<'_>>) -> bool {
        matches!(
            (self, value),
            (Self::Untyped, _)
                | (_, None)
                | (Self::Integer(_), Some(Value::Integer(_)))
                | (Self::Double(_), Some(Value::Double(_)))
                | (Self::Boolean(_), Some(Value::Boolean(_)))
                | (Self::Text(_), Some(Value::Text(_)))
                | (Self::Bytes(_), Some(Value::Bytes(_)))
        )
    }

    /// Gives the value's size.
    fn add(&mut self, value: Option<Value<'_>>, rows_before: usize) -> usize {
        if let (Self::Untyped, Some(value)) = (&self, value) {
            *self = match value {
                Value::Integer(_) => Self::Integer(Int64Builder::with_capacity(0)),
                Value::Double(_) => Self::Double(Float64Builder::with_capacity(0)),
                Value::Boolean(_) => Self::Boolean(BooleanBuilder::with_capacity(0)),
                Value::Text(_) => Self::Text(StringBuilder::with_capacity(0, 0)),
                _ => Self::Bytes(BinaryBuilder::with_capacity(0, 0)),
            };
            (0..rows_before).for_each(|_| self.add_null());
        }
        match (&mut *self, value) {
            (Self::Integer(values), Some(Value::Integer(value))) => values.append_value(value),
            (Self::Double(values), Some(Value::Double(value))) => values.append_value(value),
            (Self::Boolean(values), Some(Value::Boolean(value))) => values.append_value(value),
            (Self::Text(values), Some(Value::Text(text))) => values.append_value(text),
            (Self::Bytes(values), Some(Value::Bytes(bytes))) => values.append_value(bytes),
            _ => self.add_null(),
        }
        match value {
            Some(Value::Text(text)) => text.len(),
            Some(Value::Bytes(bytes)) => bytes.len(),
            _ => size_of::<i64>(),
        }
    }

    fn add_null(&mut self) {
        match self {
            Self::Untyped => {}
            Self::Integer(values) => values.append_null(),
            Self::Double(values) => values.append_null(),
            Self::Boolean(values) => values.append_null(),
            Self::Text(values) => values.append_null(),
            Self::Bytes(values) => values.append_null(),
        }
    }

    fn finish(self, rows: usize) -> ArrayRef {
        match self {
            Self::Untyped => Arc::new(NullArray::new(rows)),
            Self::Integer(mut values) => Arc::new(values.finish()),
            Self::Double(mut values) => Arc::new(values.finish()),
            Self::Boolean(mut values) => Arc::new(values.finish()),
            Self::Text(mut values) => Arc::new(values.finish()),
            Self::Bytes(mut values) => Arc::new(values.finish()),
        }
    }
}
