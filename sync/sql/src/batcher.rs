//! From a driver's rows to Arrow batches.

mod nanos;

use std::mem;
use std::sync::Arc;

use arrow_array::builder::{
    ArrayBuilder, BinaryBuilder, BooleanBuilder, Date32Builder, Decimal128Builder, Float32Builder,
    Float64Builder, Int64Builder, NullBuilder, StringBuilder, Time64MicrosecondBuilder,
    TimestampMicrosecondBuilder, UInt64Builder,
};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef, TimeUnit};
use dagferry_sync_core::value::parse;
use dagferry_sync_core::{Error, Result, value};
use encoding_rs::Encoding;

use self::nanos::NanosBuilder;
use super::Sink;

/// One value, borrowed from the driver's buffer.
#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Null,
    Bool(bool),
    Int(i64),
    UInt(u64),
    Float32(f32),
    Float(f64),
    /// At the scale of its column.
    Decimal(i128),
    /// Parsed, if its column holds decimals, dates or timestamps.
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    /// Days since 1970.
    Date(i32),
    /// Microseconds since midnight.
    Time(i64),
    /// Microseconds since 1970.
    Timestamp(i64),
    /// The same on the source's clocks, which showed it twice. It is always a stray.
    RepeatedTime(i64),
    /// Nanoseconds since 1970, for a column of that unit. They may need more than 64 bits.
    Nanos(i128),
}

impl Cell<'_> {
    /// The type that holds this value as it is.
    pub fn data_type(self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Bool(_) => DataType::Boolean,
            Self::Int(_) => DataType::Int64,
            Self::UInt(_) => DataType::UInt64,
            Self::Float32(_) => DataType::Float32,
            Self::Float(_) => DataType::Float64,
            Self::Decimal(_) => DataType::Decimal128(38, 0),
            Self::Text(_) => DataType::Utf8,
            Self::Bytes(_) => DataType::Binary,
            Self::Date(_) => DataType::Date32,
            Self::Time(_) => value::TIME_OF_DAY,
            Self::Timestamp(_) => value::WALL_CLOCK,
            Self::RepeatedTime(_) => value::repeated_time(),
            Self::Nanos(_) => DataType::Timestamp(TimeUnit::Nanosecond, None),
        }
    }
}

/// Collects rows, cell by cell, with no allocation for a cell.
///
/// A value that its column's type cannot hold (PostgreSQL's `infinity`, text in a SQLite integer
/// column, bytes that are not the text they claim to be) is a *stray*. Its row is sent as a batch
/// of its own, in which the column has the value's type, and the writer decides what becomes of it.
pub struct Batcher {
    schema: SchemaRef,
    builders: Vec<Builder>,
    encodings: Vec<Option<&'static Encoding>>,
    strays: Vec<RejectedCell>,
    column: usize,
    rows: usize,
    bytes: usize,
}

struct RejectedCell {
    row: usize,
    column: usize,
    value: ArrayRef,
}

impl Batcher {
    pub fn new(schema: Schema) -> Self {
        let builders: Vec<_> =
            schema.fields().iter().map(|field| Builder::new(field.data_type(), 0, 0)).collect();
        let encodings = vec![None; builders.len()];
        Self {
            schema: Arc::new(schema),
            builders,
            encodings,
            strays: Vec::new(),
            column: 0,
            rows: 0,
            bytes: 0,
        }
    }

    /// Says that the text of a column is not UTF-8.
    pub fn decode(&mut self, column: usize, encoding: Option<&'static Encoding>) {
        self.encodings[column] = encoding;
    }

    /// Adds the next cell of the current row. Inlined where the kind of cell is known, it is one store.
    #[inline(always)]
    pub fn push(&mut self, cell: Cell<'_>) {
        self.bytes += match cell {
            Cell::Text(bytes) | Cell::Bytes(bytes) => bytes.len() + 4,
            _ => 8,
        };
        match (cell, self.encodings[self.column]) {
            (Cell::Text(bytes), Some(encoding)) => self.append_decoded(bytes, encoding),
            _ => self.append(cell),
        }
        self.column += 1;
    }

    pub fn end_row(&mut self) {
        self.column = 0;
        self.rows += 1;
    }

    pub fn is_full(&self, sink: &dyn Sink) -> bool {
        sink.is_full(self.rows, self.bytes)
    }

    /// Sends the rows collected so far, in their order.
    pub async fn flush(&mut self, sink: &mut dyn Sink) -> Result<()> {
        for batch in self.finish().map_err(Error::internal)? {
            sink.send(batch).await?;
        }
        Ok(())
    }

    #[inline(always)]
    fn append(&mut self, cell: Cell<'_>) {
        if self.builders[self.column].append(cell).is_none() {
            self.set_aside(cell);
        }
    }

    fn append_decoded(&mut self, bytes: &[u8], encoding: &'static Encoding) {
        let text = encoding.decode_without_bom_handling_and_without_replacement(bytes);
        self.append(text.as_ref().map_or(Cell::Bytes(bytes), |text| Cell::Text(text.as_bytes())));
    }

    #[cold]
    fn set_aside(&mut self, cell: Cell<'_>) {
        self.builders[self.column].append(Cell::Null);
        let cell = match cell {
            Cell::Text(bytes) if str::from_utf8(bytes).is_err() => Cell::Bytes(bytes),
            other => other,
        };
        let mut builder = Builder::new(&cell.data_type(), 1, 0);
        builder.append(match cell {
            Cell::RepeatedTime(micros) => Cell::Timestamp(micros),
            other => other,
        });
        self.strays.push(RejectedCell {
            row: self.rows,
            column: self.column,
            value: builder.finish(),
        });
    }

    /// Takes the rows collected so far.
    pub fn finish(&mut self) -> Result<Vec<RecordBatch>, ArrowError> {
        let rows = mem::take(&mut self.rows);
        self.bytes = 0;
        if rows == 0 {
            return Ok(Vec::new());
        }
        let finish = |(builder, field): (&mut Builder, &Arc<Field>)| {
            // The next batch is probably much like this one.
            let next = Builder::new(field.data_type(), rows, builder.text_bytes());
            mem::replace(builder, next).finish()
        };
        let columns = self.builders.iter_mut().zip(self.schema.fields()).map(finish).collect();
        let whole = batch_like(&self.schema, columns)?;

        let (mut batches, mut start) = (Vec::new(), 0);
        for strays in mem::take(&mut self.strays).chunk_by(|one, next| one.row == next.row) {
            let row = strays[0].row;
            let (mut fields, mut columns) =
                (whole.schema_ref().fields().to_vec(), whole.slice(row, 1).columns().to_vec());
            for RejectedCell { column, value, .. } in strays {
                fields[*column] =
                    Field::new(fields[*column].name(), value.data_type().clone(), true).into();
                columns[*column] = value.clone();
            }
            batches.push(whole.slice(start, row - start));
            batches.push(RecordBatch::try_new(Schema::new(fields).into(), columns)?);
            start = row + 1;
        }
        batches.push(whole.slice(start, rows - start));
        batches.retain(|batch| batch.num_rows() > 0);
        Ok(batches)
    }
}

/// A column of nanoseconds may have taken another type.
fn batch_like(schema: &SchemaRef, columns: Vec<ArrayRef>) -> Result<RecordBatch, ArrowError> {
    let pairs = || schema.fields().iter().zip(&columns);
    if pairs().all(|(field, column)| field.data_type() == column.data_type()) {
        return RecordBatch::try_new(schema.clone(), columns);
    }
    let fields =
        pairs().map(|(field, it)| Field::clone(field).with_data_type(it.data_type().clone()));
    RecordBatch::try_new(Schema::new(fields.collect::<Vec<_>>()).into(), columns)
}

enum Builder {
    Null(NullBuilder),
    Bool(BooleanBuilder),
    Int(Int64Builder),
    UInt(UInt64Builder),
    Float32(Float32Builder),
    Float(Float64Builder),
    Decimal(Decimal128Builder, u8, i8),
    Text(StringBuilder),
    Bytes(BinaryBuilder),
    Date(Date32Builder),
    Time(Time64MicrosecondBuilder),
    Timestamp(TimestampMicrosecondBuilder),
    Nanos(NanosBuilder),
}

/// Evaluates `$body` for the builder inside, whatever its type.
macro_rules! with_inner {
    ($builder:expr, $inner:ident => $body:expr) => {
        with_inner!($builder, $inner => $body; Null Bool Int UInt Float32 Float Decimal Text Bytes Date Time Timestamp Nanos)
    };
    ($builder:expr, $inner:ident => $body:expr; $($variant:ident)*) => {
        match $builder { $(Builder::$variant($inner, ..) => $body,)* }
    };
}

/// What Arrow's builders and ours have in common.
trait Finish {
    fn finish(&mut self) -> ArrayRef;
}

impl<B: ArrayBuilder> Finish for B {
    fn finish(&mut self) -> ArrayRef {
        ArrayBuilder::finish(self)
    }
}

impl Builder {
    fn new(data_type: &DataType, rows: usize, bytes: usize) -> Self {
        let owned = || data_type.clone();
        match *data_type {
            DataType::Null => Self::Null(NullBuilder::new()),
            DataType::Boolean => Self::Bool(BooleanBuilder::with_capacity(rows)),
            DataType::Int64 => Self::Int(Int64Builder::with_capacity(rows)),
            DataType::UInt64 => Self::UInt(UInt64Builder::with_capacity(rows)),
            DataType::Float32 => Self::Float32(Float32Builder::with_capacity(rows)),
            DataType::Float64 => Self::Float(Float64Builder::with_capacity(rows)),
            DataType::Decimal128(precision, scale) => Self::Decimal(
                Decimal128Builder::with_capacity(rows).with_data_type(owned()),
                precision,
                scale,
            ),
            DataType::Binary => Self::Bytes(BinaryBuilder::with_capacity(rows, bytes)),
            DataType::Date32 => Self::Date(Date32Builder::with_capacity(rows)),
            DataType::Time64(_) => Self::Time(Time64MicrosecondBuilder::with_capacity(rows)),
            DataType::Timestamp(TimeUnit::Microsecond, _) => Self::Timestamp(
                TimestampMicrosecondBuilder::with_capacity(rows).with_data_type(owned()),
            ),
            DataType::Timestamp(TimeUnit::Nanosecond, ref zone) => {
                Self::Nanos(NanosBuilder::new(rows, zone.clone()))
            }
            _ => Self::Text(StringBuilder::with_capacity(rows, bytes)),
        }
    }

    /// Gives `None`, and appends nothing, if the cell does not fit.
    #[inline(always)]
    fn append(&mut self, cell: Cell<'_>) -> Option<()> {
        match (self, cell) {
            (builder, Cell::Null) => with_inner!(builder, inner => inner.append_null()),
            (Self::Bool(builder), Cell::Bool(value)) => builder.append_value(value),
            (Self::Int(builder), Cell::Int(value)) => builder.append_value(value),
            (Self::UInt(builder), Cell::UInt(value)) => builder.append_value(value),
            (Self::UInt(builder), Cell::Int(value)) => builder.append_value(value.try_into().ok()?),
            (Self::Float32(builder), Cell::Float32(value)) => builder.append_value(value),
            (Self::Float(builder), Cell::Float(value)) => builder.append_value(value),
            (Self::Decimal(builder, ..), Cell::Decimal(value)) => builder.append_value(value),
            (Self::Decimal(builder, precision, scale), Cell::Text(text)) => {
                builder.append_value(parse::decimal(text, *precision, *scale)?);
            }
            (Self::Text(builder), Cell::Text(text)) => {
                builder.append_value(simdutf8::basic::from_utf8(text).ok()?)
            }
            (Self::Bytes(builder), Cell::Bytes(bytes)) => builder.append_value(bytes),
            (Self::Date(builder), Cell::Date(days)) => builder.append_value(days),
            (Self::Date(builder), Cell::Text(text)) => builder.append_value(parse::date(text)?),
            (Self::Time(builder), Cell::Time(micros)) => builder.append_value(micros),
            (Self::Timestamp(builder), Cell::Timestamp(micros)) => builder.append_value(micros),
            (Self::Timestamp(builder), Cell::Text(text)) => {
                builder.append_value(parse::timestamp(text)?)
            }
            (Self::Nanos(builder), Cell::Nanos(nanos)) => builder.append_value(nanos),
            _ => return None,
        }
        Some(())
    }

    fn text_bytes(&self) -> usize {
        let used = match self {
            Self::Text(builder) => builder.values_slice().len(),
            Self::Bytes(builder) => builder.values_slice().len(),
            _ => 0,
        };
        used + used / 16
    }

    fn finish(mut self) -> ArrayRef {
        with_inner!(&mut self, inner => Finish::finish(inner))
    }
}
