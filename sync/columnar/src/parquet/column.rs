//! One column of the open row group, as compressed pages.

use std::io::Write;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Float32Type, Float64Type, Int64Type};
use arrow_buffer::BooleanBufferBuilder;
use dagferry_sync_core::batch::valid_values;
use dagferry_sync_core::value::calendar::Moment;
use dagferry_sync_core::value::moments_of;
use parquet::basic::{Compression, Encoding, PageType};
use parquet::column::page::{CompressedPage, Page};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, PageEncodingStats};
use parquet::file::writer::SerializedRowGroupWriter;
use parquet::schema::types::ColumnDescPtr;

use super::JULIAN_EPOCH;
use super::chunk::Chunk;
use super::page::{compress, put_levels};
use super::schema::decimal_bytes;
use super::statistics::to_parquet;
use super::values::PageValues;
use crate::HiveType;
use crate::head::values_of;
use crate::statistics::Statistics;

const MAX_PAGE_ROWS: usize = 1 << 16;

pub(super) struct GroupColumn {
    kind: HiveType,
    codec: Compression,
    page_limit: usize,
    present: BooleanBufferBuilder,
    booleans: BooleanBufferBuilder,
    values: PageValues,
    chunk: Chunk,
    keyed_pages: usize,
    plain_pages: usize,
    statistics: Statistics,
}

impl GroupColumn {
    /// A page is closed once it has `page_limit` bytes.
    pub(super) fn new(
        kind: HiveType,
        codec: Compression,
        page_limit: usize,
        tries_dictionary: bool,
    ) -> Self {
        // A column with more distinct bytes than this soon stops paying for a dictionary.
        let dictionary_limit =
            (tries_dictionary && kind != HiveType::Timestamp).then_some(page_limit / 2);
        Self {
            kind,
            codec,
            page_limit,
            present: BooleanBufferBuilder::new(0),
            booleans: BooleanBufferBuilder::new(0),
            values: PageValues::new(has_lengths(kind), dictionary_limit),
            chunk: Chunk::default(),
            keyed_pages: 0,
            plain_pages: 0,
            statistics: Statistics::default(),
        }
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.chunk.bytes + self.values.held_bytes() + (self.present.len() + self.booleans.len()) / 8
    }

    pub(super) fn push(&mut self, array: &dyn Array) -> Result<()> {
        match array.nulls() {
            Some(nulls) => self.present.append_buffer(nulls.inner()),
            None => self.present.append_n(array.len(), true),
        }
        self.statistics.see(array);
        self.push_values(array);
        if self.values.page_bytes() >= self.page_limit || self.present.len() >= MAX_PAGE_ROWS {
            self.close_page()?;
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

    fn close_page(&mut self) -> Result<()> {
        let (present, mut body) =
            (self.present.finish(), Vec::with_capacity(self.values.page_bytes() + 64));
        put_levels(&present, &mut body);
        body.extend_from_slice(self.booleans.finish().values());
        let has_keys = self.values.take_page(&mut body);
        let size = body.len();
        let page = Page::DataPage {
            buf: compress(self.codec, body)?,
            num_values: present.len() as u32,
            encoding: if has_keys { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN },
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        *(if has_keys { &mut self.keyed_pages } else { &mut self.plain_pages }) += 1;
        self.chunk.push_back(CompressedPage::new(page, size))
    }

    /// Otherwise the values were too many for one, and will be so in the next row group.
    pub(super) fn suits_dictionary(&self) -> bool {
        self.values.has_dictionary()
    }

    /// From these, a reader knows whether the dictionary has every value, and can skip by it.
    fn page_counts(&self) -> Vec<PageEncodingStats> {
        let counts = [
            (PageType::DICTIONARY_PAGE, Encoding::PLAIN, self.keyed_pages.min(1)),
            (PageType::DATA_PAGE, Encoding::RLE_DICTIONARY, self.keyed_pages),
            (PageType::DATA_PAGE, Encoding::PLAIN, self.plain_pages),
        ];
        let counts = counts.into_iter().filter(|&(.., count)| count > 0);
        counts
            .map(|(page_type, encoding, count)| PageEncodingStats {
                page_type,
                encoding,
                count: count as i32,
            })
            .collect()
    }

    pub(super) fn write_to<W: Write + Send>(
        mut self,
        group: &mut SerializedRowGroupWriter<'_, W>,
        column: ColumnDescPtr,
    ) -> Result<()> {
        if !self.present.is_empty() {
            self.close_page()?;
        }
        let counts = self.page_counts();
        let encodings = counts.iter().map(|pages| pages.encoding).chain([Encoding::RLE]).collect();
        let (mut chunk, mut data_offset) = (self.chunk, 0);
        if let Some((body, count)) = self.values.into_dictionary_page() {
            let (size, num_values) = (body.len(), count as u32);
            let buf = compress(self.codec, body)?;
            let page = Page::DictionaryPage {
                buf,
                num_values,
                encoding: Encoding::PLAIN,
                is_sorted: false,
            };
            data_offset = chunk.push_front(CompressedPage::new(page, size))?;
        }

        let Statistics { values, nulls, total, .. } = self.statistics;
        let mut metadata = ColumnChunkMetaData::builder(column)
            .set_compression(self.codec)
            .set_encodings(encodings)
            .set_page_encoding_stats(counts)
            .set_num_values((values + nulls).cast_signed())
            .set_total_compressed_size(chunk.bytes as i64)
            .set_total_uncompressed_size(chunk.uncompressed_bytes as i64)
            .set_dictionary_page_offset((data_offset > 0).then_some(0))
            .set_data_page_offset(data_offset as i64)
            .set_unencoded_byte_array_data_bytes(
                has_lengths(self.kind).then_some(total.cast_signed()),
            );
        if let Some(statistics) = to_parquet(&self.statistics, self.kind) {
            metadata = metadata.set_statistics(statistics);
        }
        let closed = ColumnCloseResult {
            bytes_written: chunk.bytes as u64,
            rows_written: values + nulls,
            metadata: metadata.build()?,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        group.append_column(&chunk, closed)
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

fn has_lengths(kind: HiveType) -> bool {
    matches!(kind, HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Binary)
}

fn int96(moment: Moment) -> [u8; 12] {
    let mut bytes = [0; 12];
    bytes[..8].copy_from_slice(&moment.nano_of_day().to_le_bytes());
    bytes[8..].copy_from_slice(&(moment.days() + JULIAN_EPOCH).to_le_bytes());
    bytes
}
