use std::io::{self, BufWriter, IntoInnerError, Write};
use std::mem;
use std::sync::Arc;

use arrow_array::RecordBatch;
use dagferry_sync_core::value::{Calendar, TimestampDialect};
use jiff::tz::TimeZone;
use parquet::basic::Compression;
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use super::column::GroupColumn;
use super::schema::parquet_schema;
use super::{JAVA_WRITER, PROLEPTIC_KEY, SPARK_VERSION_KEY, ZONE_KEY};
use crate::{GROUP_BYTES, HiveColumn, HiveType};

/// In the shape that Hive's and Spark's parser needs before it trusts statistics.
const CREATED_BY: &str = concat!("dagferry version ", env!("CARGO_PKG_VERSION"), " (build 0)");
/// The last Spark that wrote the hybrid calendar by default.
const HYBRID_SPARK: &str = "2.4.0";
const MIN_PAGE_BYTES: usize = 4 << 10;
const MAX_PAGE_BYTES: usize = 256 << 10;
const MAX_GROUP_ROWS: usize = 1 << 22;

/// Writes one Parquet file, holding one row group in memory.
pub(crate) struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<BufWriter<W>>,
    kinds: Vec<HiveType>,
    /// For each column.
    tries_dictionary: Vec<bool>,
    codec: Compression,
    group: Vec<GroupColumn>,
    group_rows: usize,
}

impl<W: Write + Send> ParquetWriter<W> {
    /// `dialect` only labels the file: the caller has converted its dates and timestamps.
    pub(crate) fn new(
        sink: W,
        columns: &[HiveColumn],
        codec: Compression,
        dialect: &TimestampDialect,
    ) -> io::Result<Self> {
        // The library copies pages in pieces of 8 KiB.
        let sink = BufWriter::with_capacity(MAX_PAGE_BYTES, sink);
        let schema = Arc::new(parquet_schema(columns)?);
        let file = SerializedFileWriter::new(sink, schema, Arc::new(properties(dialect)))?;
        let kinds = columns.iter().map(|column| column.kind).collect();
        let tries_dictionary = vec![true; columns.len()];
        Ok(Self { file, kinds, tries_dictionary, codec, group: Vec::new(), group_rows: 0 })
    }

    /// Takes columns of their [`HiveType::arrow_type`], whose values all fit their Hive type.
    pub(crate) fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        if self.group.is_empty() {
            // The open pages are not compressed yet, so they get only a part of the memory.
            let page_bytes = GROUP_BYTES / 4 / self.kinds.len().max(1);
            let page_bytes = page_bytes.clamp(MIN_PAGE_BYTES, MAX_PAGE_BYTES);
            let column = |(&kind, &tries)| GroupColumn::new(kind, self.codec, page_bytes, tries);
            self.group = self.kinds.iter().zip(&self.tries_dictionary).map(column).collect();
        }
        for (column, array) in self.group.iter_mut().zip(batch.columns()) {
            column.push(array)?;
        }
        self.group_rows += batch.num_rows();
        if self.held_bytes() >= GROUP_BYTES || self.group_rows >= MAX_GROUP_ROWS {
            self.write_group()?;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> io::Result<W> {
        self.write_group()?;
        self.file.into_inner()?.into_inner().map_err(IntoInnerError::into_error)
    }

    fn held_bytes(&self) -> usize {
        self.group.iter().map(GroupColumn::held_bytes).sum()
    }

    fn write_group(&mut self) -> Result<()> {
        if mem::take(&mut self.group_rows) > 0 {
            self.tries_dictionary = self.group.iter().map(GroupColumn::suits_dictionary).collect();
            let descriptions = self.file.schema_descr().columns().to_vec();
            let mut group = self.file.next_row_group()?;
            for (column, description) in self.group.drain(..).zip(descriptions) {
                column.write_to(&mut group, description)?;
            }
            group.close()?;
        }
        Ok(())
    }
}

fn java_name(zone: &TimeZone) -> Option<String> {
    let offset = || Some(format!("GMT{}", zone.to_fixed_offset().ok()?));
    zone.iana_name().map(str::to_owned).or_else(offset)
}

fn properties(dialect: &TimestampDialect) -> WriterProperties {
    let is_hybrid = dialect.calendar == Calendar::Hybrid;
    let labels = [
        (PROLEPTIC_KEY, Some((!is_hybrid).to_string())),
        (SPARK_VERSION_KEY, is_hybrid.then(|| HYBRID_SPARK.to_owned())),
        (ZONE_KEY, dialect.zone.as_ref().and_then(java_name)),
    ];
    let labels =
        labels.into_iter().filter_map(|(key, value)| Some(KeyValue::new(key.into(), value?)));
    let created_by = match dialect.zone {
        Some(_) => format!("{JAVA_WRITER} compatible {CREATED_BY}"),
        None => CREATED_BY.to_owned(),
    };
    WriterProperties::builder()
        .set_created_by(created_by)
        .set_key_value_metadata(Some(labels.collect()))
        .build()
}
