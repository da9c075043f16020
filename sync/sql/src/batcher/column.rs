//! One column of a [`Batcher`](super::Batcher).

use std::mem;
use std::sync::Arc;

use arrow_array::builder::{BooleanBuilder, NullBuilder};
use arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int64Type, Time64MicrosecondType,
    TimestampMicrosecondType, UInt64Type,
};
use arrow_array::{ArrayRef, BinaryArray, StringArray};
use arrow_schema::{DataType, TimeUnit};
use dagferry_sync_core::builder::{BytesBuilder, FixedBuilder};
use dagferry_sync_core::value::parse;
use encoding_rs::Encoding;

use super::Cell;
use super::nanos::NanosBuilder;

/// A row, and its value as an array of the value's own type.
type Stray = (usize, ArrayRef);

pub struct ColumnBuilder {
    data_type: DataType,
    values: Builder,
    pub(super) encoding: Option<&'static Encoding>,
    strays: Vec<Stray>,
    rows: usize,
}

impl ColumnBuilder {
    pub(super) fn new(data_type: &DataType) -> Self {
        let (values, data_type) = (Builder::new(data_type, 0), data_type.clone());
        Self { data_type, values, encoding: None, strays: Vec::new(), rows: 0 }
    }

    /// Inlined where the kind of cell is known, it is one store.
    #[inline(always)]
    pub fn push(&mut self, cell: Cell<'_>) {
        match (cell, self.encoding) {
            (Cell::Text(bytes), Some(encoding)) => self.append_decoded(bytes, encoding),
            _ => self.append(cell),
        }
        self.rows += 1;
    }

    #[inline(always)]
    fn append(&mut self, cell: Cell<'_>) {
        if self.values.append(cell).is_none() {
            self.set_aside(cell);
        }
    }

    fn append_decoded(&mut self, bytes: &[u8], encoding: &'static Encoding) {
        let text = encoding.decode_without_bom_handling_and_without_replacement(bytes);
        self.append(text.as_ref().map_or(Cell::Bytes(bytes), |text| Cell::Text(text.as_bytes())));
    }

    #[cold]
    fn set_aside(&mut self, cell: Cell<'_>) {
        self.values.append_null();
        self.strays.push((self.rows, alone(cell)));
    }

    /// The column has NULL in place of each stray.
    pub(super) fn finish(&mut self) -> (ArrayRef, Vec<Stray>) {
        // The next batch is probably much like this one.
        let next = match &self.values {
            Builder::Text(texts) => Builder::Text(texts.successor()),
            Builder::Bytes(bytes) => Builder::Bytes(bytes.successor()),
            _ => Builder::new(&self.data_type, self.rows + self.rows / 16),
        };
        self.rows = 0;
        let array = mem::replace(&mut self.values, next).finish(&self.data_type, &mut self.strays);
        (array, mem::take(&mut self.strays))
    }
}

fn alone(cell: Cell<'_>) -> ArrayRef {
    let cell = match cell {
        Cell::Text(bytes) if str::from_utf8(bytes).is_err() => Cell::Bytes(bytes),
        other => other,
    };
    let mut builder = Builder::new(&cell.data_type(), 1);
    builder.append(match cell {
        Cell::RepeatedTime(micros) => Cell::Timestamp(micros),
        other => other,
    });
    builder.finish(&cell.data_type(), &mut Vec::new())
}

/// Values that are not UTF-8 go to `strays`.
fn checked_text(bytes: &BinaryArray, strays: &mut Vec<Stray>) -> StringArray {
    StringArray::try_from_binary(bytes.clone()).unwrap_or_else(|_| {
        let texts = bytes.iter().enumerate().map(|(row, value)| {
            let value = value?;
            str::from_utf8(value).map_err(|_| strays.push((row, alone(Cell::Bytes(value))))).ok()
        });
        texts.collect()
    })
}

enum Builder {
    Null(NullBuilder),
    Bool(BooleanBuilder),
    Int(FixedBuilder<Int64Type>),
    UInt(FixedBuilder<UInt64Type>),
    Float32(FixedBuilder<Float32Type>),
    Float(FixedBuilder<Float64Type>),
    Decimal(FixedBuilder<Decimal128Type>, u8, i8),
    Text(BytesBuilder),
    Bytes(BytesBuilder),
    Date(FixedBuilder<Date32Type>),
    Time(FixedBuilder<Time64MicrosecondType>),
    Timestamp(FixedBuilder<TimestampMicrosecondType>),
    Nanos(NanosBuilder),
}

impl Builder {
    fn new(data_type: &DataType, rows: usize) -> Self {
        match *data_type {
            DataType::Null => Self::Null(NullBuilder::new()),
            DataType::Boolean => Self::Bool(BooleanBuilder::with_capacity(rows)),
            DataType::Int64 => Self::Int(FixedBuilder::with_capacity(rows)),
            DataType::UInt64 => Self::UInt(FixedBuilder::with_capacity(rows)),
            DataType::Float32 => Self::Float32(FixedBuilder::with_capacity(rows)),
            DataType::Float64 => Self::Float(FixedBuilder::with_capacity(rows)),
            DataType::Decimal128(precision, scale) => {
                Self::Decimal(FixedBuilder::with_capacity(rows), precision, scale)
            }
            DataType::Binary => Self::Bytes(BytesBuilder::with_capacity(rows, 0)),
            DataType::Date32 => Self::Date(FixedBuilder::with_capacity(rows)),
            DataType::Time64(_) => Self::Time(FixedBuilder::with_capacity(rows)),
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                Self::Timestamp(FixedBuilder::with_capacity(rows))
            }
            DataType::Timestamp(TimeUnit::Nanosecond, ref zone) => {
                Self::Nanos(NanosBuilder::new(rows, zone.clone()))
            }
            _ => Self::Text(BytesBuilder::with_capacity(rows, 0)),
        }
    }

    /// Gives `None`, and appends nothing, if the cell does not fit.
    #[inline(always)]
    fn append(&mut self, cell: Cell<'_>) -> Option<()> {
        match (cell, self) {
            (Cell::Null, builder) => builder.append_null(),
            (Cell::Bool(value), Self::Bool(builder)) => builder.append_value(value),
            (Cell::Int(value), Self::Int(builder)) => builder.append_value(value),
            (Cell::Int(value), Self::UInt(builder)) => builder.append_value(value.try_into().ok()?),
            (Cell::UInt(value), Self::UInt(builder)) => builder.append_value(value),
            (Cell::Float32(value), Self::Float32(builder)) => builder.append_value(value),
            (Cell::Float(value), Self::Float(builder)) => builder.append_value(value),
            (Cell::Decimal(value), Self::Decimal(builder, ..)) => builder.append_value(value),
            (Cell::Text(text), Self::Text(builder)) => builder.append_value(text),
            (Cell::Text(text), builder) => builder.append_parsed(text)?,
            (Cell::Bytes(bytes), Self::Bytes(builder)) => builder.append_value(bytes),
            (Cell::Date(days), Self::Date(builder)) => builder.append_value(days),
            (Cell::Time(micros), Self::Time(builder)) => builder.append_value(micros),
            (Cell::Timestamp(micros), Self::Timestamp(builder)) => builder.append_value(micros),
            (Cell::Nanos(nanos), Self::Nanos(builder)) => builder.append_value(nanos),
            _ => return None,
        }
        Some(())
    }

    fn append_parsed(&mut self, text: &[u8]) -> Option<()> {
        match self {
            Self::Decimal(builder, precision, scale) => {
                builder.append_value(parse::decimal(text, *precision, *scale)?);
            }
            Self::Date(builder) => builder.append_value(parse::date(text)?),
            Self::Timestamp(builder) => builder.append_value(parse::timestamp(text)?),
            _ => return None,
        }
        Some(())
    }

    fn append_null(&mut self) {
        match self {
            Self::Null(builder) => builder.append_null(),
            Self::Bool(builder) => builder.append_null(),
            Self::Int(builder) => builder.append_null(),
            Self::UInt(builder) => builder.append_null(),
            Self::Float32(builder) => builder.append_null(),
            Self::Float(builder) => builder.append_null(),
            Self::Decimal(builder, ..) => builder.append_null(),
            Self::Text(builder) | Self::Bytes(builder) => builder.append_null(),
            Self::Date(builder) => builder.append_null(),
            Self::Time(builder) => builder.append_null(),
            Self::Timestamp(builder) => builder.append_null(),
            Self::Nanos(builder) => builder.append_null(),
        }
    }

    fn finish(self, data_type: &DataType, strays: &mut Vec<Stray>) -> ArrayRef {
        match self {
            Self::Null(mut builder) => Arc::new(builder.finish()),
            Self::Bool(mut builder) => Arc::new(builder.finish()),
            Self::Int(builder) => builder.finish(data_type),
            Self::UInt(builder) => builder.finish(data_type),
            Self::Float32(builder) => builder.finish(data_type),
            Self::Float(builder) => builder.finish(data_type),
            Self::Decimal(builder, ..) => builder.finish(data_type),
            Self::Text(builder) => Arc::new(checked_text(&builder.finish(), strays)),
            Self::Bytes(builder) => Arc::new(builder.finish()),
            Self::Date(builder) => builder.finish(data_type),
            Self::Time(builder) => builder.finish(data_type),
            Self::Timestamp(builder) => builder.finish(data_type),
            Self::Nanos(builder) => builder.finish(),
        }
    }
}
