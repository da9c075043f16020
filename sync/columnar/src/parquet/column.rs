//! One column of the open row group, as compressed pages.

use std::{io, mem};

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Float32Type, Float64Type, Int64Type};
use arrow_buffer::BooleanBufferBuilder;
use dagferry_sync_core::batch::valid_values;
use dagferry_sync_core::value::calendar::Moment;
use dagferry_sync_core::value::moments_of;

use super::JULIAN_EPOCH;
use super::chunk::{Chunk, Pages};
use super::page::put_levels;
use super::schema::{decimal_bytes, has_lengths};
use super::values::PageValues;
use crate::HiveType;
use crate::head::values_of;
use crate::statistics::Statistics;

const MAX_PAGE_ROWS: usize = 1 << 16;

pub(super) struct GroupColumn {
    kind: HiveType,
    page_limit: usize,
    present: BooleanBufferBuilder,
    booleans: BooleanBufferBuilder,
    values: PageValues,
    chunk: Chunk,
    statistics: Statistics,
}

impl GroupColumn {
    /// A page is closed once it has `page_limit` bytes.
    pub(super) fn new(kind: HiveType, page_limit: usize) -> Self {
        // A column with more distinct bytes than this soon stops paying for a dictionary.
        let dictionary_limit = (kind != HiveType::Timestamp).then_some(page_limit / 2);
        Self {
            kind,
            page_limit,
            present: BooleanBufferBuilder::new(0),
            booleans: BooleanBufferBuilder::new(0),
            values: PageValues::new(has_lengths(kind), dictionary_limit),
            chunk: Chunk::default(),
            statistics: Statistics::default(),
        }
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.values.held_bytes() + (self.present.len() + self.booleans.len()) / 8
    }

    pub(super) fn push(&mut self, array: &dyn Array, pages: &mut Pages) -> io::Result<()> {
        match array.nulls() {
            Some(nulls) => self.present.append_buffer(nulls.inner()),
            None => self.present.append_n(array.len(), true),
        }
        self.statistics.see(array);
        self.push_values(array);
        if self.values.page_bytes() >= self.page_limit || self.present.len() >= MAX_PAGE_ROWS {
            self.close_page(pages)?;
        }
        Ok(())
    }

    fn push_values(&mut self, array: &dyn Array) {
        let values = &mut self.values;
        let integers = || valid_values::<Int64Type>(array.as_primitive());
        match self.kind {
            HiveType::Boolean => {
                array.as_boolean().iter().flatten().for_each(|value| self.booleans.append(value));
            }
            HiveType::TinyInt | HiveType::SmallInt | HiveType::Int => {
                extend(values, &integers(), |value| (value as i32).to_le_bytes());
            }
            HiveType::BigInt => extend(values, &integers(), i64::to_le_bytes),
            HiveType::Date => {
                extend(values, &valid_values::<Date32Type>(array.as_primitive()), i32::to_le_bytes);
            }
            HiveType::Float => {
                extend(
                    values,
                    &valid_values::<Float32Type>(array.as_primitive()),
                    f32::to_le_bytes,
                );
            }
            HiveType::Double => {
                extend(
                    values,
                    &valid_values::<Float64Type>(array.as_primitive()),
                    f64::to_le_bytes,
                );
            }
            HiveType::Decimal { precision, .. } => {
                let decimals = valid_values::<Decimal128Type>(array.as_primitive());
                values.extend_fixed(
                    &narrow(&decimals, decimal_bytes(precision)),
                    decimal_bytes(precision),
                );
            }
            HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) => {
                values.extend(values_of(array.as_string::<i32>()));
            }
            HiveType::Binary => values.extend(values_of(array.as_binary::<i32>())),
            HiveType::Timestamp => extend(values, &moments_of(array), int96),
        }
    }

    fn close_page(&mut self, pages: &mut Pages) -> io::Result<()> {
        let (present, mut body) =
            (self.present.finish(), Vec::with_capacity(self.values.page_bytes() + 64));
        put_levels(&present, &mut body);
        body.extend_from_slice(self.booleans.finish().values());
        let has_keys = self.values.take_page(&mut body);
        self.chunk.add_data(body, present.len(), has_keys, pages)
    }

    /// Closes the last pages, and makes ready for the next row group.
    pub(super) fn end_group(&mut self, pages: &mut Pages) -> io::Result<(Chunk, Statistics)> {
        if !self.present.is_empty() {
            self.close_page(pages)?;
        }
        if let Some((body, count)) = self.values.take_dictionary_page() {
            self.chunk.add_dictionary(body, count, pages)?;
        }
        Ok((mem::take(&mut self.chunk), mem::take(&mut self.statistics)))
    }
}

fn extend<T: Copy, const N: usize>(
    page: &mut PageValues,
    values: &[T],
    encode: impl Fn(T) -> [u8; N],
) {
    let encoded: Vec<_> = values.iter().map(|&value| encode(value)).collect();
    page.extend_fixed(encoded.as_flattened(), N);
}

/// Each in `width` bytes, the highest first.
fn narrow(decimals: &[i128], width: usize) -> Vec<u8> {
    let mut bytes = vec![0; decimals.len() * width + 16];
    for (index, decimal) in decimals.iter().enumerate() {
        // The next one overwrites what is too much.
        let shifted = (decimal << (8 * (16 - width))).to_be_bytes();
        bytes[index * width..][..16].copy_from_slice(&shifted);
    }
    bytes.truncate(decimals.len() * width);
    bytes
}

fn int96(moment: Moment) -> [u8; 12] {
    let mut bytes = [0; 12];
    bytes[..8].copy_from_slice(&moment.nano_of_day().to_le_bytes());
    bytes[8..].copy_from_slice(&(moment.days() + JULIAN_EPOCH).to_le_bytes());
    bytes
}
