use std::io::{self, BufWriter, IntoInnerError, Write};
use std::mem;

use arrow_array::RecordBatch;
use dagferry_sync_core::value::{Calendar, TimestampDialect};
use jiff::tz::TimeZone;
use parquet::basic::Compression;

use super::chunk::Pages;
use super::column::GroupColumn;
use super::schema::put_schema;
use super::thrift::put_struct;
use super::{JAVA_WRITER, PROLEPTIC_KEY, SPARK_VERSION_KEY, ZONE_KEY};
use crate::HiveColumn;

const MAGIC: &[u8] = b"PAR1";
const FORMAT_VERSION: u32 = 1;
/// In the shape that Hive's and Spark's parser needs before it trusts statistics.
const CREATED_BY: &str = concat!("dagferry version ", env!("CARGO_PKG_VERSION"), " (build 0)");
/// The last Spark that wrote the hybrid calendar by default.
const HYBRID_SPARK: &str = "2.4.0";
const MIN_PAGE_BYTES: usize = 4 << 10;
const MAX_PAGE_BYTES: usize = 256 << 10;
const MAX_GROUP_ROWS: u64 = 1 << 22;

/// Writes one Parquet file, holding one row group in memory.
pub(crate) struct ParquetWriter<W: Write> {
    sink: BufWriter<W>,
    written: u64,
    columns: Vec<HiveColumn>,
    dialect: TimestampDialect,
    group: Vec<GroupColumn>,
    pages: Pages,
    group_bytes: usize,
    group_rows: u64,
    file_rows: u64,
    /// The footer's `RowGroup`s, encoded.
    groups: Vec<Vec<u8>>,
}

impl<W: Write> ParquetWriter<W> {
    /// `dialect` only labels the file: the caller has converted its dates and timestamps.
    pub(crate) fn new(
        sink: W,
        columns: &[HiveColumn],
        codec: Compression,
        dialect: &TimestampDialect,
        group_bytes: usize,
    ) -> io::Result<Self> {
        // The open pages are not compressed yet, so they get only a part of the memory.
        let page_bytes = group_bytes / 4 / columns.len().max(1);
        let page_bytes = page_bytes.clamp(MIN_PAGE_BYTES, MAX_PAGE_BYTES);
        let mut sink = BufWriter::with_capacity(MAX_PAGE_BYTES, sink);
        sink.write_all(MAGIC)?;
        Ok(Self {
            sink,
            written: MAGIC.len() as u64,
            columns: columns.to_vec(),
            dialect: dialect.clone(),
            group: columns.iter().map(|column| GroupColumn::new(column.kind, page_bytes)).collect(),
            pages: Pages::new(codec, group_bytes),
            group_bytes,
            group_rows: 0,
            file_rows: 0,
            groups: Vec::new(),
        })
    }

    /// Takes columns of their [`HiveType::arrow_type`](crate::HiveType::arrow_type), whose values
    /// all fit their Hive type.
    pub(crate) fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        for (column, array) in self.group.iter_mut().zip(batch.columns()) {
            column.push(array, &mut self.pages)?;
        }
        self.group_rows += batch.num_rows() as u64;
        if self.held_bytes() >= self.group_bytes || self.group_rows >= MAX_GROUP_ROWS {
            self.write_group()?;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> io::Result<W> {
        self.write_group()?;
        (self.group, self.pages.bytes) = Default::default();
        let footer = self.footer();
        let length = i32::try_from(footer.len()).map_err(io::Error::other)?;
        [&footer[..], &length.to_le_bytes(), MAGIC]
            .into_iter()
            .try_for_each(|part| self.sink.write_all(part))?;
        self.sink.into_inner().map_err(IntoInnerError::into_error)
    }

    fn held_bytes(&self) -> usize {
        self.pages.bytes.len() + self.group.iter().map(GroupColumn::held_bytes).sum::<usize>()
    }

    fn write_group(&mut self) -> io::Result<()> {
        let rows = mem::take(&mut self.group_rows);
        if rows == 0 {
            return Ok(());
        }
        let (start, mut chunks, mut uncompressed_bytes) = (self.written, Vec::new(), 0);
        for (open, column) in self.group.iter_mut().zip(&self.columns) {
            let closed_before = self.pages.bytes.len();
            let (chunk, seen) = open.end_group(&mut self.pages)?;
            chunk.write_to(&mut self.sink, &self.pages)?;
            self.pages.bytes.truncate(closed_before);
            put_struct(&mut chunks, |fields| {
                // The format asks for this unused offset.
                fields.i64(2, 0);
                fields.nested(3, |it| chunk.describe(column, &seen, self.written, &self.pages, it));
            });
            self.written += chunk.bytes();
            uncompressed_bytes += chunk.uncompressed_bytes;
        }
        self.pages.bytes.clear();
        let mut encoded = Vec::with_capacity(chunks.len() + 64);
        put_struct(&mut encoded, |group| {
            group.struct_list(1, self.columns.len()).extend(chunks);
            group.i64(2, uncompressed_bytes);
            group.i64(3, rows);
            group.i64(5, start);
            group.i64(6, self.written - start);
        });
        self.groups.push(encoded);
        self.file_rows += rows;
        Ok(())
    }

    /// The `FileMetaData`.
    fn footer(&self) -> Vec<u8> {
        let (mut footer, labels) = (Vec::new(), labels(&self.dialect));
        put_struct(&mut footer, |file| {
            file.i32(1, FORMAT_VERSION);
            put_schema(2, &self.columns, file);
            file.i64(3, self.file_rows);
            let list = file.struct_list(4, self.groups.len());
            self.groups.iter().for_each(|group| list.extend_from_slice(group));
            let list = file.struct_list(5, labels.len());
            for (key, value) in labels {
                put_struct(list, |label| {
                    label.binary(1, key);
                    label.binary(2, value);
                });
            }
            match self.dialect.zone {
                Some(_) => file.binary(6, format!("{JAVA_WRITER} compatible {CREATED_BY}")),
                None => file.binary(6, CREATED_BY),
            }
            // Each column's bounds are in the order of its type.
            let list = file.struct_list(7, self.columns.len());
            self.columns.iter().for_each(|_| put_struct(list, |order| order.nested(1, |_| ())));
        });
        footer
    }
}

fn java_name(zone: &TimeZone) -> Option<String> {
    let offset = || Some(format!("GMT{}", zone.to_fixed_offset().ok()?));
    zone.iana_name().map(str::to_owned).or_else(offset)
}

fn labels(dialect: &TimestampDialect) -> Vec<(&'static str, String)> {
    let is_hybrid = dialect.calendar == Calendar::Hybrid;
    let labels = [
        (PROLEPTIC_KEY, Some((!is_hybrid).to_string())),
        (SPARK_VERSION_KEY, is_hybrid.then(|| HYBRID_SPARK.to_owned())),
        (ZONE_KEY, dialect.zone.as_ref().and_then(java_name)),
    ];
    labels.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}
