//! The closed pages of a row group, and what the footer says of each column's.

use std::io::{self, Write};
use std::ops::Range;

use parquet::basic::{Compression, Encoding, PageType};

use super::page::compress;
use super::schema::{has_lengths, physical_type};
use super::statistics::put_statistics;
use super::thrift::{Fields, put_struct};
use crate::statistics::Statistics;
use crate::{HiveColumn, group_buffer};

/// The pages of all columns, in the order in which they were closed.
pub(super) struct Pages {
    codec: Compression,
    pub(super) bytes: Vec<u8>,
}

impl Pages {
    pub(super) fn new(codec: Compression, group_bytes: usize) -> Self {
        Self { codec, bytes: group_buffer(group_bytes) }
    }

    fn codec_number(&self) -> u32 {
        match self.codec {
            Compression::UNCOMPRESSED => 0,
            Compression::SNAPPY => 1,
            Compression::GZIP(_) => 2,
            Compression::LZO => 3,
            Compression::BROTLI(_) => 4,
            Compression::LZ4 => 5,
            Compression::ZSTD(_) => 6,
            Compression::LZ4_RAW => 7,
        }
    }
}

/// One column's part of the [`Pages`].
#[derive(Default)]
pub(super) struct Chunk {
    dictionary: Range<usize>,
    data: Vec<Range<usize>>,
    keyed_pages: usize,
    pub(super) uncompressed_bytes: u64,
}

impl Chunk {
    pub(super) fn add_data(
        &mut self,
        body: Vec<u8>,
        rows: usize,
        has_keys: bool,
        pages: &mut Pages,
    ) -> io::Result<()> {
        let encoding = if has_keys { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN };
        let page = self.add(PageType::DATA_PAGE, body, pages, |header| {
            header.nested(5, |data| {
                data.i32(1, rows as u32);
                data.i32(2, encoding as u32);
                // Of the definition levels and the repetition levels.
                data.i32(3, Encoding::RLE as u32);
                data.i32(4, Encoding::RLE as u32);
            });
        })?;
        self.data.push(page);
        self.keyed_pages += usize::from(has_keys);
        Ok(())
    }

    pub(super) fn add_dictionary(
        &mut self,
        body: Vec<u8>,
        values: usize,
        pages: &mut Pages,
    ) -> io::Result<()> {
        self.dictionary = self.add(PageType::DICTIONARY_PAGE, body, pages, |header| {
            header.nested(7, |dictionary| {
                dictionary.i32(1, values as u32);
                dictionary.i32(2, Encoding::PLAIN as u32);
            });
        })?;
        Ok(())
    }

    /// Writes a `PageHeader`, which `describe` completes, and the compressed body.
    fn add(
        &mut self,
        kind: PageType,
        body: Vec<u8>,
        pages: &mut Pages,
        describe: impl FnOnce(&mut Fields<'_>),
    ) -> io::Result<Range<usize>> {
        let (start, size) = (pages.bytes.len(), body.len());
        let body = compress(pages.codec, body)?;
        i32::try_from(size.max(body.len())).map_err(io::Error::other)?;
        put_struct(&mut pages.bytes, |header| {
            header.i32(1, kind as u32);
            header.i32(2, size as u32);
            header.i32(3, body.len() as u32);
            describe(header);
        });
        self.uncompressed_bytes += (pages.bytes.len() - start + size) as u64;
        pages.bytes.extend_from_slice(&body);
        Ok(start..pages.bytes.len())
    }

    fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        [&self.dictionary].into_iter().chain(&self.data).cloned()
    }

    pub(super) fn bytes(&self) -> u64 {
        self.ranges().map(|page| page.len() as u64).sum()
    }

    pub(super) fn write_to(&self, sink: &mut impl Write, pages: &Pages) -> io::Result<()> {
        self.ranges().try_for_each(|page| sink.write_all(&pages.bytes[page]))
    }

    /// Fills a `ColumnMetaData`. The chunk begins at `offset` in the file.
    pub(super) fn describe(
        &self,
        column: &HiveColumn,
        seen: &Statistics,
        offset: u64,
        pages: &Pages,
        fields: &mut Fields<'_>,
    ) {
        // From these, a reader knows whether the dictionary has every value, and can skip by it.
        let mut counts = vec![
            (PageType::DICTIONARY_PAGE, Encoding::PLAIN, self.keyed_pages.min(1)),
            (PageType::DATA_PAGE, Encoding::RLE_DICTIONARY, self.keyed_pages),
            (PageType::DATA_PAGE, Encoding::PLAIN, self.data.len() - self.keyed_pages),
        ];
        counts.retain(|&(.., count)| count > 0);
        let encodings =
            [Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY].map(|it| it as u32);

        fields.i32(1, physical_type(column.kind) as u32);
        fields.i32_list(2, if self.keyed_pages > 0 { &encodings } else { &encodings[..2] });
        fields.text_list(3, &[&column.name]);
        fields.i32(4, pages.codec_number());
        fields.i64(5, seen.values + seen.nulls);
        fields.i64(6, self.uncompressed_bytes);
        fields.i64(7, self.bytes());
        fields.i64(9, offset + self.dictionary.len() as u64);
        if !self.dictionary.is_empty() {
            fields.i64(11, offset);
        }
        put_statistics(12, seen, column.kind, fields);
        let list = fields.struct_list(13, counts.len());
        for (kind, encoding, count) in counts {
            put_struct(list, |pages| {
                pages.i32(1, kind as u32);
                pages.i32(2, encoding as u32);
                pages.i32(3, count as u32);
            });
        }
        if has_lengths(column.kind) {
            fields.nested(16, |sizes| sizes.i64(1, seen.total));
        }
    }
}
