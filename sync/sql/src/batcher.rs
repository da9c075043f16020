//! From a driver's rows to Arrow batches.

mod column;
mod nanos;

use std::mem;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef, TimeUnit};
use dagferry_sync_core::{Error, Result, value};
use encoding_rs::Encoding;

pub use self::column::ColumnBuilder;
use super::Sink;

/// About what a value takes in a batch, apart from its text.
const CELL_BYTES: usize = 8;
/// So many rows stay in the processor's cache while their columns are decoded.
const GROUP_ROWS: usize = 256;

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
    columns: Vec<ColumnBuilder>,
    /// The next one of the current row.
    column: usize,
    rows: usize,
    bytes: usize,
}

impl Batcher {
    pub fn new(schema: Schema) -> Self {
        let columns = schema.fields().iter().map(|it| ColumnBuilder::new(it.data_type())).collect();
        Self { schema: Arc::new(schema), columns, column: 0, rows: 0, bytes: 0 }
    }

    /// Says that the text of a column is not UTF-8.
    pub fn decode(&mut self, column: usize, encoding: Option<&'static Encoding>) {
        self.columns[column].encoding = encoding;
    }

    /// Adds the next cell of the current row.
    #[inline(always)]
    pub fn push(&mut self, cell: Cell<'_>) {
        let text_bytes = match cell {
            Cell::Text(bytes) | Cell::Bytes(bytes) => bytes.len(),
            _ => 0,
        };
        self.next_column(text_bytes).push(cell);
    }

    /// The same in two steps. The caller pushes one cell, which has about so much text.
    #[inline(always)]
    pub fn next_column(&mut self, text_bytes: usize) -> &mut ColumnBuilder {
        self.bytes += CELL_BYTES + text_bytes;
        self.column += 1;
        &mut self.columns[self.column - 1]
    }

    #[inline]
    pub fn end_row(&mut self) {
        self.column = 0;
        self.rows += 1;
    }

    /// Whether a group of rows for [`Self::add_group`] may grow beyond this size.
    #[inline]
    pub fn has_room(&self, rows: usize, bytes: usize, sink: &dyn Sink) -> bool {
        rows < GROUP_ROWS && !sink.is_full(self.rows + rows, self.bytes_with(rows, bytes))
    }

    /// Adds rows that took `bytes` on the wire. The caller pushes that many cells to each column.
    /// That is about twice as fast as going row by row, since each loop has one type.
    pub fn add_group(&mut self, rows: usize, bytes: usize) -> &mut [ColumnBuilder] {
        (self.rows, self.bytes) = (self.rows + rows, self.bytes_with(rows, bytes));
        &mut self.columns
    }

    #[inline]
    fn bytes_with(&self, rows: usize, bytes: usize) -> usize {
        self.bytes + bytes.max(rows * self.columns.len() * CELL_BYTES)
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

    /// Takes the rows collected so far.
    pub fn finish(&mut self) -> Result<Vec<RecordBatch>, ArrowError> {
        let rows = mem::take(&mut self.rows);
        self.bytes = 0;
        if rows == 0 {
            return Ok(Vec::new());
        }
        let (mut columns, mut strays) = (Vec::new(), Vec::new());
        for (column, builder) in self.columns.iter_mut().enumerate() {
            let (array, own_strays) = builder.finish();
            columns.push(array);
            strays.extend(own_strays.into_iter().map(|(row, value)| (row, column, value)));
        }
        let whole = batch_like(&self.schema, columns)?;

        strays.sort_by_key(|&(row, ..)| row);
        let (mut batches, mut start) = (Vec::new(), 0);
        for strays in strays.chunk_by(|one, next| one.0 == next.0) {
            let row = strays[0].0;
            let (mut fields, mut columns) =
                (whole.schema_ref().fields().to_vec(), whole.slice(row, 1).columns().to_vec());
            for (_, column, value) in strays {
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

#[cfg(test)]
mod tests {
    use arrow_array::cast::AsArray;

    use super::*;

    #[test]
    fn halves_of_a_character_are_no_text_though_they_follow_each_other() {
        let mut batcher = Batcher::new(Schema::new(vec![Field::new("a", DataType::Utf8, true)]));
        let (head, tail) = "汉".as_bytes().split_at(1);
        for cell in [Cell::Text(b"a"), Cell::Text(head), Cell::Text(tail), Cell::Int(7), Cell::Null]
        {
            batcher.push(cell);
            batcher.end_row();
        }
        let batches = batcher.finish().unwrap();
        let [text, first, second, number, null] = &batches[..] else { panic!("{batches:?}") };
        assert_eq!(text.column(0).as_string::<i32>().value(0), "a");
        assert_eq!(
            [first, second].map(|it| it.column(0).as_binary::<i32>().value(0)),
            [head, tail]
        );
        assert_eq!(number.column(0).data_type(), &DataType::Int64);
        assert!(null.column(0).is_null(0));
    }
}
