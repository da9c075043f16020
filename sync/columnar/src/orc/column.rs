use std::{io, mem};

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Float32Type, Float64Type, Int64Type};
use arrow_array::{Array, StringArray};
use dagferry_sync_core::batch::valid_values;
use dagferry_sync_core::value::calendar::Moment;
use dagferry_sync_core::value::{NANOS_PER_SECOND, moments_of};
use orc_rust::proto::stream::Kind;
use orc_rust::proto::{self, column_encoding};

use super::run_length::{put_bytes, put_signed, put_unsigned, zigzag};
use super::statistics::to_proto;
use super::stream::{Chunks, Layout, Stream};
use super::texts::{Texts, put_sorted};
use crate::HiveType;
use crate::head::values_of;
use crate::statistics::Statistics;
use crate::varint::put_varint;

/// ORC counts seconds from the start of 2015.
const ORC_EPOCH: i64 = 1_420_070_400;
const NANOS_PER_MILLI: u32 = 1_000_000;

/// ORC cuts seconds toward zero, so the last second of 1969 reads back as the first of 1970.
pub(crate) fn can_store_timestamp(nanos: i128) -> bool {
    !(i128::from(NANOS_PER_MILLI) - NANOS_PER_SECOND..0).contains(&nanos)
}

/// One column of the open stripe.
pub(super) struct StripeColumn {
    kind: HiveType,
    present: Stream,
    data: Stream,
    /// Lengths, scales or nanoseconds.
    extra: Stream,
    dictionary: Stream,
    texts: Texts,
    /// Its share of the stripe, which a dictionary may take before it has shown that it pays.
    share_bytes: usize,
    /// Of the open row group, and of those before it.
    statistics: Statistics,
    groups: Vec<Statistics>,
    index_bytes: usize,
}

/// What a stripe says of a column, apart from its streams.
pub(super) struct ColumnSummary {
    pub(super) encoding: proto::ColumnEncoding,
    pub(super) index: proto::RowIndex,
    pub(super) statistics: Statistics,
}

impl StripeColumn {
    pub(super) fn new(kind: HiveType, share_bytes: usize) -> Self {
        Self {
            kind,
            share_bytes,
            present: Stream::default(),
            data: Stream::default(),
            extra: Stream::default(),
            dictionary: Stream::default(),
            texts: if is_text(kind) { Texts::trial() } else { Texts::Direct },
            statistics: Statistics::default(),
            groups: Vec::new(),
            index_bytes: 0,
        }
    }

    pub(super) fn held_bytes(&self) -> usize {
        let streams = [&self.present, &self.data, &self.extra].map(Stream::held_bytes);
        streams.iter().sum::<usize>() + self.texts.held_bytes() + self.index_bytes
    }

    pub(super) fn push(&mut self, array: &dyn Array, chunks: &mut Chunks) -> io::Result<()> {
        match array.nulls() {
            Some(nulls) => self.present.bits.append_buffer(nulls.inner()),
            None => self.present.bits.append_n(array.len(), true),
        }
        if let HiveType::Char(length) = self.kind {
            // Hive pads the literal that it compares with the statistics.
            let pad = |text: Option<&str>| Some(format!("{:1$}", text?, length as usize));
            self.push_values(&array.as_string::<i32>().iter().map(pad).collect::<StringArray>());
        } else {
            self.push_values(array);
        }
        self.texts.limit_trial(self.share_bytes, &mut self.data.raw, &mut self.extra.raw);
        self.data.pack_full_chunks(chunks)?;
        self.extra.pack_full_chunks(chunks)
    }

    fn push_values(&mut self, array: &dyn Array) {
        self.statistics.see(array);
        let (data, extra) = (&mut self.data.raw, &mut self.extra.raw);
        let integers = || valid_values::<Int64Type>(array.as_primitive());
        match self.kind {
            HiveType::Boolean => {
                array.as_boolean().iter().flatten().for_each(|value| self.data.bits.append(value));
            }
            HiveType::TinyInt => {
                put_bytes(&integers().iter().map(|&value| value as u8).collect::<Vec<_>>(), data);
            }
            HiveType::SmallInt | HiveType::Int | HiveType::BigInt => put_signed(&integers(), data),
            HiveType::Date => {
                let days = valid_values::<Date32Type>(array.as_primitive());
                put_signed(&days.iter().map(|&day| day.into()).collect::<Vec<_>>(), data);
            }
            HiveType::Float => {
                let floats = valid_values::<Float32Type>(array.as_primitive());
                data.extend(floats.iter().flat_map(|float| float.to_le_bytes()));
            }
            HiveType::Double => {
                let floats = valid_values::<Float64Type>(array.as_primitive());
                data.extend(floats.iter().flat_map(|float| float.to_le_bytes()));
            }
            HiveType::Decimal { scale, .. } => {
                let decimals = valid_values::<Decimal128Type>(array.as_primitive());
                decimals.iter().for_each(|&value| put_varint(zigzag(value), data));
                put_signed(&vec![scale.into(); decimals.len()], extra);
            }
            HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) => {
                self.texts.push(values_of(array.as_string::<i32>()), data, extra);
            }
            HiveType::Binary => self.texts.push(values_of(array.as_binary::<i32>()), data, extra),
            HiveType::Timestamp => {
                let (seconds, fractions): (Vec<_>, Vec<_>) =
                    moments_of(array).into_iter().map(split_timestamp).unzip();
                put_signed(&seconds, data);
                put_unsigned(&fractions, extra);
            }
        }
    }

    pub(super) fn end_row_group(&mut self, chunks: &mut Chunks) -> io::Result<()> {
        self.texts.decide(&mut self.data.raw, &mut self.extra.raw);
        self.index_bytes += self.statistics.held_bytes();
        self.groups.push(mem::take(&mut self.statistics));
        [&mut self.present, &mut self.data, &mut self.extra]
            .into_iter()
            .try_for_each(|stream| stream.end_row_group(chunks))
    }

    /// The layout of `data`, and what `extra` is if the row index points into it.
    fn layout(&self) -> (Layout, Option<Kind>) {
        match (self.kind, &self.texts) {
            (_, Texts::Keys(..)) => (Layout::Runs, None),
            (HiveType::Boolean, _) => (Layout::Bits, None),
            (HiveType::Float | HiveType::Double, _) => (Layout::Bytes, None),
            (HiveType::Decimal { .. }, _) => (Layout::Bytes, Some(Kind::Secondary)),
            (HiveType::Timestamp, _) => (Layout::Runs, Some(Kind::Secondary)),
            (HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Binary, _) => {
                (Layout::Bytes, Some(Kind::Length))
            }
            _ => (Layout::Runs, None),
        }
    }

    /// Makes the streams of a column that has a dictionary. Gives the size of that.
    fn put_keys(&mut self, chunks: &mut Chunks) -> io::Result<Option<u32>> {
        let Texts::Keys(dictionary, keys) = &self.texts else { return Ok(None) };
        let places = put_sorted(dictionary, &mut self.dictionary.raw, &mut self.extra.raw);
        self.data = Stream::default();
        let mut keys = keys.as_slice();
        for group in &self.groups {
            let own;
            (own, keys) = keys.split_at(group.values as usize);
            let own: Vec<_> = own.iter().map(|&key| places[key as usize]).collect();
            put_unsigned(&own, &mut self.data.raw);
            self.data.end_row_group(chunks)?;
        }
        Ok(Some(dictionary.len() as u32))
    }

    /// The last row group must have been ended. The [`Self::streams`] are then complete.
    pub(super) fn end_stripe(&mut self, chunks: &mut Chunks) -> io::Result<ColumnSummary> {
        let mut statistics = Statistics::default();
        self.groups.iter().for_each(|group| statistics.merge(group));
        let (layout, extra) = self.layout();
        let mut encoding = proto::ColumnEncoding::default();
        encoding.set_kind(match self.kind {
            HiveType::Boolean | HiveType::TinyInt | HiveType::Float | HiveType::Double => {
                column_encoding::Kind::Direct
            }
            _ => column_encoding::Kind::DirectV2,
        });
        encoding.dictionary_size = self.put_keys(chunks)?;
        if encoding.dictionary_size.is_some() {
            encoding.set_kind(column_encoding::Kind::DictionaryV2);
        }

        let indexed = [
            self.has_nulls().then_some((Layout::Bits, &self.present)),
            Some((layout, &self.data)),
            extra.map(|_| (Layout::Runs, &self.extra)),
        ];
        let entry = |(group, seen)| proto::RowIndexEntry {
            positions: (indexed.iter().flatten())
                .flat_map(|(layout, stream)| stream.positions(group, *layout, chunks.codec))
                .collect(),
            statistics: Some(to_proto(seen, self.kind)),
        };
        let index = proto::RowIndex { entry: self.groups.iter().enumerate().map(entry).collect() };
        Ok(ColumnSummary { encoding, index, statistics })
    }

    pub(super) fn streams(&mut self) -> impl Iterator<Item = (Kind, &mut Stream)> {
        let has_dictionary = matches!(self.texts, Texts::Keys(..));
        let extra = self.layout().1.or(has_dictionary.then_some(Kind::Length));
        let streams = [
            self.has_nulls().then_some((Kind::Present, &mut self.present)),
            Some((Kind::Data, &mut self.data)),
            extra.map(|kind| (kind, &mut self.extra)),
            has_dictionary.then_some((Kind::DictionaryData, &mut self.dictionary)),
        ];
        streams.into_iter().flatten()
    }

    /// Makes ready for the next stripe.
    pub(super) fn clear(&mut self) {
        [&mut self.present, &mut self.data, &mut self.extra].into_iter().for_each(Stream::clear);
        (self.dictionary, self.groups, self.index_bytes) = Default::default();
        if is_text(self.kind) {
            self.texts.restart();
        }
    }

    fn has_nulls(&self) -> bool {
        self.groups.iter().any(|group| group.nulls > 0)
    }
}

fn is_text(kind: HiveType) -> bool {
    matches!(kind, HiveType::String | HiveType::Varchar(_) | HiveType::Char(_))
}

/// The seconds, and the nanoseconds with their trailing zeros counted in the lowest three bits.
fn split_timestamp(Moment { mut seconds, nanos }: Moment) -> (i64, i64) {
    if seconds < 0 && nanos >= NANOS_PER_MILLI {
        seconds += 1;
    }
    let (mut digits, mut zeros) = (nanos, 0);
    if digits != 0 && digits % 100 == 0 {
        // Most times have whole milliseconds.
        (digits, zeros) = if digits % NANOS_PER_MILLI == 0 {
            (digits / NANOS_PER_MILLI, 5)
        } else {
            (digits / 100, 1)
        };
        while digits % 10 == 0 {
            (digits, zeros) = (digits / 10, zeros + 1);
        }
    }
    (seconds - ORC_EPOCH, i64::from(digits) << 3 | zeros)
}
