//! Columns that grow by one value at a time.
//!
//! Arrow's own builders make a call and set a bit for each value, and take only checked text.
//! These note just the rows that are NULL, and check a column's text once.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, ArrowPrimitiveType, BinaryArray, PrimitiveArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;

/// A copy of a fixed size needs no call.
const SHORT_VALUE: usize = 32;

pub struct FixedBuilder<T: ArrowPrimitiveType> {
    values: Vec<T::Native>,
    null_rows: Vec<usize>,
}

impl<T: ArrowPrimitiveType> FixedBuilder<T> {
    pub fn with_capacity(rows: usize) -> Self {
        Self { values: Vec::with_capacity(rows), null_rows: Vec::new() }
    }

    #[inline(always)]
    pub fn append_value(&mut self, value: T::Native) {
        self.values.push(value);
    }

    pub fn append_null(&mut self) {
        self.null_rows.push(self.values.len());
        self.values.push(T::Native::default());
    }

    /// `data_type` adds a precision or a zone to `T`.
    pub fn finish(self, data_type: &DataType) -> ArrayRef {
        let nulls = nulls_at(&self.null_rows, self.values.len());
        let array = PrimitiveArray::<T>::new(self.values.into(), nulls);
        Arc::new(array.with_data_type(data_type.clone()))
    }
}

/// For text too: see `StringArray::try_from_binary`.
pub struct BytesBuilder {
    bytes: Vec<u8>,
    offsets: Vec<i32>,
    null_rows: Vec<usize>,
}

impl BytesBuilder {
    pub fn with_capacity(rows: usize, bytes: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { bytes: Vec::with_capacity(bytes), offsets, null_rows: Vec::new() }
    }

    /// An empty one, with room for a little more than this one holds.
    pub fn successor(&self) -> Self {
        let roomy = |used: usize| used + used / 16;
        Self::with_capacity(roomy(self.offsets.len()), roomy(self.bytes.len()) + SHORT_VALUE)
    }

    #[inline(always)]
    pub fn append_value(&mut self, value: &[u8]) {
        self.bytes.extend_from_slice(value);
        self.end_value();
    }

    /// Appends `text[range]`. It is faster than `append_value` where more text follows.
    #[inline(always)]
    pub fn append_range(&mut self, text: &[u8], range: Range<usize>) {
        append_range(text, range, &mut self.bytes);
        self.end_value();
    }

    pub fn append_null(&mut self) {
        self.null_rows.push(self.offsets.len() - 1);
        self.end_value();
    }

    #[inline(always)]
    fn end_value(&mut self) {
        // A batch is sent at about a megabyte, and no source has a value of more than a gigabyte.
        self.offsets.push(self.bytes.len() as i32);
    }

    pub fn finish(self) -> BinaryArray {
        let nulls = nulls_at(&self.null_rows, self.offsets.len() - 1);
        BinaryArray::new(OffsetBuffer::new(self.offsets.into()), self.bytes.into(), nulls)
    }
}

/// Appends `text[range]` to `out`.
#[inline(always)]
pub(crate) fn append_range(text: &[u8], range: Range<usize>, out: &mut Vec<u8>) {
    match text[range.start..].first_chunk::<SHORT_VALUE>() {
        Some(longer) if range.len() <= SHORT_VALUE => {
            let end = out.len() + range.len();
            out.extend_from_slice(longer);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&text[range]),
    }
}

fn nulls_at(null_rows: &[usize], rows: usize) -> Option<NullBuffer> {
    (!null_rows.is_empty()).then(|| {
        let mut valid = BooleanBufferBuilder::new(rows);
        valid.append_n(rows, true);
        null_rows.iter().for_each(|&row| valid.set_bit(row, false));
        valid.finish().into()
    })
}
