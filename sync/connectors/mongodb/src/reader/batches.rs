//! Gathers documents into batches.
//!
//! A field may have another type in each document, and a batch has one type for each column. So
//! documents are grouped by their types, and no value is converted to suit its neighbours.

use std::sync::Arc;

use arrow_array::builder::{
    BinaryBuilder, BooleanBuilder, Float64Builder, Int64Builder, TimestampMicrosecondBuilder,
};
use arrow_array::{ArrayRef, NullArray, RecordBatch, StringArray};
use dagferry_base::message;
use dagferry_sync_core::batch::{field_for, with_fields};
use dagferry_sync_core::value::number_as_text;
use dagferry_sync_core::{Context, Output, Result};
use mongodb::bson::RawDocument;

use super::columns::{Columns, Value, print};
use crate::json::Mode;

const MAX_GROUPS: usize = 32;

pub(super) struct Batches<'a> {
    columns: &'a Columns,
    groups: Vec<Group>,
    rows: usize,
    bytes: usize,
    /// The printed values of the current document.
    buffer: Vec<u8>,
}

impl<'a> Batches<'a> {
    pub(super) fn new(columns: &'a Columns) -> Self {
        Self { columns, groups: Vec::new(), rows: 0, bytes: 0, buffer: Vec::new() }
    }

    pub(super) fn push(&mut self, document: &RawDocument, context: &Context) -> Result<()> {
        self.buffer.clear();
        let mut values = Vec::with_capacity(self.columns.0.len());
        for (column, stored) in self.columns.0.iter().zip(self.columns.find(document)) {
            match stored.and_then(|stored| column.read(stored, &mut self.buffer)) {
                Ok(value) => values.push(value),
                Err(reason) => {
                    let reason = reason.at(message!("mongodb-in-column", column = column.name));
                    return context.dirty_fields(self.describe(document), reason);
                }
            }
        }
        let index = self.groups.iter().position(|it| it.takes(&values)).unwrap_or_else(|| {
            let builders = values.iter().map(|_| Builder::Nulls).collect();
            self.groups.push(Group { builders, rows: 0 });
            self.groups.len() - 1
        });
        let group = &mut self.groups[index];
        for (builder, value) in group.builders.iter_mut().zip(&values) {
            builder.push(value, &self.buffer, group.rows);
        }
        group.rows += 1;
        self.rows += 1;
        self.bytes += document.as_bytes().len();
        Ok(())
    }

    pub(super) fn are_full(&self, output: &Output) -> bool {
        output.is_full(self.rows, self.bytes) || self.groups.len() >= MAX_GROUPS
    }

    pub(super) async fn send(&mut self, output: &mut Output) -> Result<()> {
        (self.rows, self.bytes) = (0, 0);
        for group in std::mem::take(&mut self.groups) {
            output.send(group.finish(self.columns)?).await?;
        }
        Ok(())
    }

    fn describe(&self, document: &RawDocument) -> Vec<Option<String>> {
        let texts = self.columns.find(document).into_iter().map(|stored| {
            let mut text = Vec::new();
            print(stored.ok()??, Mode::Relaxed, &mut text).ok()?;
            String::from_utf8(text).ok()
        });
        texts.collect()
    }
}

struct Group {
    builders: Vec<Builder>,
    rows: usize,
}

impl Group {
    fn takes(&self, values: &[Value<'_>]) -> bool {
        self.builders.iter().zip(values).all(|(builder, value)| builder.takes(value))
    }

    fn finish(self, columns: &Columns) -> Result<RecordBatch> {
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for (column, mut builder) in columns.0.iter().zip(self.builders) {
            let array = builder.finish(self.rows)?;
            fields.push(match builder {
                Builder::Decimals(_) => number_as_text(&column.name),
                _ => field_for(&column.name, &array),
            });
            arrays.push(array);
        }
        with_fields(fields, self.rows, arrays)
    }
}

enum Builder {
    /// The type is not known yet.
    Nulls,
    Booleans(BooleanBuilder),
    Integers(Int64Builder),
    Doubles(Float64Builder),
    Instants(TimestampMicrosecondBuilder),
    Texts(BinaryBuilder),
    Decimals(BinaryBuilder),
    Bytes(BinaryBuilder),
}

impl Builder {
    fn takes(&self, value: &Value<'_>) -> bool {
        matches!(
            (self, value),
            (Self::Nulls, _)
                | (_, Value::Null)
                | (Self::Booleans(_), Value::Boolean(_))
                | (Self::Integers(_), Value::Integer(_))
                | (Self::Doubles(_), Value::Double(_))
                | (Self::Instants(_), Value::Instant(_))
                | (Self::Texts(_), Value::Text(_) | Value::Printed(_))
                | (Self::Decimals(_), Value::Decimal(_))
                | (Self::Bytes(_), Value::Bytes(_))
        )
    }

    /// The value must be one that it [takes](Self::takes). `rows` came before it.
    fn push(&mut self, value: &Value<'_>, buffer: &[u8], rows: usize) {
        if matches!(self, Self::Nulls) {
            *self = Self::for_value(value);
            self.push_nulls(rows);
        }
        match (&mut *self, value) {
            (Self::Booleans(all), Value::Boolean(value)) => all.append_value(*value),
            (Self::Integers(all), Value::Integer(value)) => all.append_value(*value),
            (Self::Doubles(all), Value::Double(value)) => all.append_value(*value),
            (Self::Instants(all), Value::Instant(value)) => all.append_value(*value),
            (Self::Texts(all), Value::Text(text)) => all.append_value(text),
            (Self::Bytes(all), Value::Bytes(bytes)) => all.append_value(bytes),
            (Self::Texts(all), Value::Printed(at)) | (Self::Decimals(all), Value::Decimal(at)) => {
                all.append_value(&buffer[at.clone()]);
            }
            _ => self.push_nulls(1),
        }
    }

    fn for_value(value: &Value<'_>) -> Self {
        match value {
            Value::Null => Self::Nulls,
            Value::Boolean(_) => Self::Booleans(BooleanBuilder::new()),
            Value::Integer(_) => Self::Integers(Int64Builder::new()),
            Value::Double(_) => Self::Doubles(Float64Builder::new()),
            Value::Instant(_) => Self::Instants(TimestampMicrosecondBuilder::new()),
            Value::Text(_) | Value::Printed(_) => Self::Texts(BinaryBuilder::new()),
            Value::Decimal(_) => Self::Decimals(BinaryBuilder::new()),
            Value::Bytes(_) => Self::Bytes(BinaryBuilder::new()),
        }
    }

    fn push_nulls(&mut self, count: usize) {
        match self {
            Self::Nulls => {}
            Self::Booleans(all) => all.append_nulls(count),
            Self::Integers(all) => all.append_nulls(count),
            Self::Doubles(all) => all.append_nulls(count),
            Self::Instants(all) => all.append_nulls(count),
            Self::Texts(all) | Self::Decimals(all) | Self::Bytes(all) => all.append_nulls(count),
        }
    }

    fn finish(&mut self, rows: usize) -> Result<ArrayRef> {
        Ok(match self {
            Self::Nulls => Arc::new(NullArray::new(rows)),
            Self::Booleans(all) => Arc::new(all.finish()),
            Self::Integers(all) => Arc::new(all.finish()),
            Self::Doubles(all) => Arc::new(all.finish()),
            Self::Instants(all) => Arc::new(all.finish().with_timezone("UTC")),
            Self::Bytes(all) => Arc::new(all.finish()),
            Self::Texts(all) | Self::Decimals(all) => {
                Arc::new(StringArray::try_from_binary(all.finish())?)
            }
        })
    }
}
