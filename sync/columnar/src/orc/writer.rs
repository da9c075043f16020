use std::io::{self, Write};
use std::mem;

use arrow_array::RecordBatch;
use dagferry_sync_core::value::Calendar;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{self, column_encoding, stream};
use prost::Message;

use super::column::StripeColumn;
use super::statistics::{of_root, to_proto};
use super::stream::{CHUNK_BYTES, Chunks, OrcCodec};
use crate::statistics::Statistics;
use crate::{HiveColumn, HiveType, group_buffer};

const MAGIC: &str = "ORC";
/// The file format of Hive 0.12 and everything since.
const FORMAT_VERSION: [u32; 2] = [0, 12];
/// Says that the statistics are sound and the columns have real names. Hive 2.0 and 2.1 fail on
/// a version that they do not know, and no later one describes anything that we write.
const WRITER_VERSION: u32 = 2;
/// Keeps a stripe's row count, and its bitmaps, small when its values take no room.
const MAX_STRIPE_ROWS: u64 = 1 << 23;
/// The rows of a row group, which is the least that a reader can skip. This is Hive's default.
const INDEX_STRIDE: u64 = 10_000;

/// Writes one ORC file, holding one stripe in memory.
pub(crate) struct OrcWriter<W> {
    sink: W,
    written: u64,
    calendar: proto::CalendarKind,
    columns: Vec<HiveColumn>,
    stripe: Vec<StripeColumn>,
    chunks: Chunks,
    stripe_bytes: usize,
    stripe_rows: u64,
    stripes: Vec<proto::StripeInformation>,
    /// The statistics of the stripes, encoded, since they take far more memory as messages.
    metadata: Vec<u8>,
    file_statistics: Vec<Statistics>,
}

impl<W: Write> OrcWriter<W> {
    /// `calendar` only labels the file: the caller has converted its dates and timestamps.
    pub(crate) fn new(
        sink: W,
        columns: &[HiveColumn],
        codec: OrcCodec,
        calendar: Calendar,
        stripe_bytes: usize,
    ) -> io::Result<Self> {
        let share_bytes = stripe_bytes / columns.len().max(1);
        let mut writer = Self {
            sink,
            written: 0,
            calendar: match calendar {
                Calendar::Gregorian => proto::CalendarKind::ProlepticGregorian,
                Calendar::Hybrid => proto::CalendarKind::JulianGregorian,
            },
            columns: columns.to_vec(),
            stripe: columns
                .iter()
                .map(|column| StripeColumn::new(column.kind, share_bytes))
                .collect(),
            chunks: Chunks { codec, bytes: group_buffer(stripe_bytes) },
            stripe_bytes,
            stripe_rows: 0,
            stripes: Vec::new(),
            metadata: Vec::new(),
            file_statistics: vec![Statistics::default(); columns.len()],
        };
        writer.put(MAGIC.as_bytes())?;
        Ok(writer)
    }

    /// Takes columns of their [`HiveType::arrow_type`], whose values all fit their Hive type.
    pub(crate) fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let mut start = 0;
        while start < batch.num_rows() {
            let room = (INDEX_STRIDE - self.stripe_rows % INDEX_STRIDE) as usize;
            let rows = room.min(batch.num_rows() - start);
            for (column, array) in self.stripe.iter_mut().zip(batch.columns()) {
                column.push(&array.slice(start, rows), &mut self.chunks)?;
                if rows == room {
                    column.end_row_group(&mut self.chunks)?;
                }
            }
            start += rows;
            self.stripe_rows += rows as u64;
        }
        if self.held_bytes() >= self.stripe_bytes || self.stripe_rows >= MAX_STRIPE_ROWS {
            self.write_stripe()?;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> io::Result<W> {
        self.write_stripe()?;
        let rows = self.stripes.iter().map(|stripe| stripe.number_of_rows()).sum();
        let footer = proto::Footer {
            header_length: Some(MAGIC.len() as u64),
            content_length: Some(self.written),
            stripes: mem::take(&mut self.stripes),
            types: types(&self.columns),
            number_of_rows: Some(rows),
            statistics: self.statistics(rows, &self.file_statistics),
            row_index_stride: Some(INDEX_STRIDE as u32),
            calendar: Some(self.calendar.into()),
            software_version: Some(concat!("dagferry ", env!("CARGO_PKG_VERSION")).into()),
            ..Default::default()
        };
        let metadata_length = self.put(&self.chunks.codec.packed(&self.metadata)?)?;
        let postscript = proto::PostScript {
            footer_length: Some(self.put_message(&footer)?),
            compression: Some(self.chunks.codec.kind().into()),
            compression_block_size: Some(CHUNK_BYTES as u64),
            version: FORMAT_VERSION.into(),
            metadata_length: Some(metadata_length),
            writer_version: Some(WRITER_VERSION),
            stripe_statistics_length: None,
            magic: Some(MAGIC.into()),
        };
        let length = self.put(&postscript.encode_to_vec())?;
        self.put(&[length as u8])?;
        Ok(self.sink)
    }

    fn held_bytes(&self) -> usize {
        self.chunks.bytes.len() + self.stripe.iter().map(StripeColumn::held_bytes).sum::<usize>()
    }

    fn write_stripe(&mut self) -> io::Result<()> {
        let rows = mem::take(&mut self.stripe_rows);
        if rows == 0 {
            return Ok(());
        }
        let offset = self.written;
        let listed = |kind: stream::Kind, id, length| proto::Stream {
            kind: Some(kind.into()),
            column: Some(id),
            length: Some(length),
        };
        let mut streams =
            vec![listed(stream::Kind::RowIndex, 0, self.put_message(&root_index(rows))?)];
        let mut encodings = vec![proto::ColumnEncoding::default()];
        encodings[0].set_kind(column_encoding::Kind::Direct);
        let (mut stripe, mut statistics) = (mem::take(&mut self.stripe), Vec::new());
        for (id, column) in (1..).zip(&mut stripe) {
            if !rows.is_multiple_of(INDEX_STRIDE) {
                column.end_row_group(&mut self.chunks)?;
            }
            let column = column.end_stripe(&mut self.chunks)?;
            streams.push(listed(stream::Kind::RowIndex, id, self.put_message(&column.index)?));
            encodings.push(column.encoding);
            statistics.push(column.statistics);
        }
        let index_length = self.written - offset;
        for (id, column) in (1..).zip(&mut stripe) {
            for (kind, stream) in column.streams() {
                let length = stream.write_to(&mut self.sink, &self.chunks)?;
                self.written += length;
                streams.push(listed(kind, id, length));
            }
            column.clear();
        }
        self.chunks.bytes.clear();
        self.stripe = stripe;
        let footer = proto::StripeFooter {
            streams,
            columns: encodings,
            // Readers keep the wall-clock time that a value had in the writer's zone.
            writer_timezone: Some("UTC".into()),
            ..Default::default()
        };
        let data_length = self.written - offset - index_length;
        let footer_length = self.put_message(&footer)?;
        self.stripes.push(proto::StripeInformation {
            offset: Some(offset),
            index_length: Some(index_length),
            data_length: Some(data_length),
            footer_length: Some(footer_length),
            number_of_rows: Some(rows),
            ..Default::default()
        });
        let col_stats = self.statistics(rows, &statistics);
        let stripe_stats = vec![proto::StripeStatistics { col_stats }];
        self.metadata.extend(proto::Metadata { stripe_stats }.encode_to_vec());
        self.file_statistics.iter_mut().zip(&statistics).for_each(|(all, new)| all.merge(new));
        Ok(())
    }

    fn statistics(&self, rows: u64, columns: &[Statistics]) -> Vec<proto::ColumnStatistics> {
        let columns = columns.iter().zip(&self.columns);
        [of_root(rows)]
            .into_iter()
            .chain(columns.map(|(seen, column)| to_proto(seen, column.kind)))
            .collect()
    }

    fn put_message(&mut self, message: &impl Message) -> io::Result<u64> {
        self.put(&self.chunks.codec.packed(&message.encode_to_vec())?)
    }

    fn put(&mut self, bytes: &[u8]) -> io::Result<u64> {
        self.sink.write_all(bytes)?;
        self.written += bytes.len() as u64;
        Ok(bytes.len() as u64)
    }
}

fn root_index(rows: u64) -> proto::RowIndex {
    let entry = |start| proto::RowIndexEntry {
        positions: Vec::new(),
        statistics: Some(of_root(INDEX_STRIDE.min(rows - start))),
    };
    proto::RowIndex { entry: (0..rows).step_by(INDEX_STRIDE as usize).map(entry).collect() }
}

fn types(columns: &[HiveColumn]) -> Vec<proto::Type> {
    let root = proto::Type {
        subtypes: (1..).take(columns.len()).collect(),
        field_names: columns.iter().map(|column| column.name.clone()).collect(),
        ..plain(Kind::Struct)
    };
    [root].into_iter().chain(columns.iter().map(|column| orc_type(column.kind))).collect()
}

fn orc_type(kind: HiveType) -> proto::Type {
    let sized = |kind, length| proto::Type { maximum_length: Some(length), ..plain(kind) };
    match kind {
        HiveType::Boolean => plain(Kind::Boolean),
        HiveType::TinyInt => plain(Kind::Byte),
        HiveType::SmallInt => plain(Kind::Short),
        HiveType::Int => plain(Kind::Int),
        HiveType::BigInt => plain(Kind::Long),
        HiveType::Float => plain(Kind::Float),
        HiveType::Double => plain(Kind::Double),
        HiveType::Decimal { precision, scale } => proto::Type {
            precision: Some(precision.into()),
            scale: Some(scale.into()),
            ..plain(Kind::Decimal)
        },
        HiveType::String => plain(Kind::String),
        HiveType::Varchar(length) => sized(Kind::Varchar, length),
        HiveType::Char(length) => sized(Kind::Char, length),
        HiveType::Binary => plain(Kind::Binary),
        HiveType::Date => plain(Kind::Date),
        HiveType::Timestamp => plain(Kind::Timestamp),
    }
}

fn plain(kind: Kind) -> proto::Type {
    proto::Type { kind: Some(kind.into()), ..Default::default() }
}
