//! Where the streams of a stripe are, and how its columns are encoded.

use std::collections::HashMap;
use std::io::{self, BufReader};
use std::ops::Range;

use dagferry_base::message;
use dagferry_sync_core::value::{Calendar, TimestampDialect, Zone};
use orc_rust::compression::Compression;
use orc_rust::proto::{self, column_encoding, stream};
use orc_rust::schema::RootDataType;
use orc_rust::stripe::StripeMetadata;

use super::damaged;
use super::input::{Input, read_message};
use super::runs::{Integers, Sign};
use crate::{RandomAccess, invalid_data};

/// What the streams read ahead together. Each has a share by its length.
const READ_AHEAD_BYTES: u64 = 8 << 20;
const MIN_READ_BYTES: u64 = 4 << 10;

pub(in crate::orc) struct Stripe {
    file: RandomAccess,
    compression: Option<Compression>,
    calendar: Calendar,
    footer: proto::StripeFooter,
    /// By column and kind.
    streams: HashMap<(usize, i32), Range<u64>>,
    reads_per_stream: u64,
}

impl Stripe {
    pub(in crate::orc) fn open(
        file: &RandomAccess,
        place: &StripeMetadata,
        selected: &RootDataType,
        compression: Option<Compression>,
        calendar: Calendar,
    ) -> io::Result<Self> {
        let end = place.footer_offset();
        let footer: proto::StripeFooter =
            read_message(file, end..end.saturating_add(place.footer_length()), compression)?;
        let (mut streams, mut offset, mut total) = (HashMap::new(), place.offset(), 0);
        for stream in &footer.streams {
            let next = offset.checked_add(stream.length()).filter(|&next| next <= end);
            let (column, next) = (stream.column() as usize, next.ok_or_else(damaged)?);
            if let Some(kind) = stream.kind.filter(|_| selected.contains_column_index(column)) {
                streams.insert((column, kind), offset..next);
                total += stream.length();
            }
            offset = next;
        }
        let reads_per_stream = total.div_ceil(READ_AHEAD_BYTES).max(1);
        Ok(Self { file: file.clone(), compression, calendar, footer, streams, reads_per_stream })
    }

    pub(super) fn has(&self, column: usize, kind: stream::Kind) -> bool {
        self.streams.contains_key(&(column, kind.into()))
    }

    /// Writers may leave out a stream that is empty.
    pub(super) fn input(&self, column: usize, kind: stream::Kind) -> Input {
        let range = self.streams.get(&(column, kind.into())).cloned().unwrap_or_default();
        let length = range.end - range.start;
        let piece = length.div_ceil(self.reads_per_stream).max(MIN_READ_BYTES).min(length);
        let stored = BufReader::with_capacity(piece as usize, self.file.section(range));
        Input::new(stored, self.compression)
    }

    pub(super) fn integers(
        &self,
        column: usize,
        kind: stream::Kind,
        sign: Sign,
    ) -> io::Result<Integers> {
        use column_encoding::Kind::{Dictionary, Direct};
        let is_first_version = matches!(self.encoding(column)?.0, Direct | Dictionary);
        Ok(Integers::new(self.input(column, kind), sign, is_first_version))
    }

    /// `None` if the column has no dictionary.
    pub(super) fn dictionary_size(&self, column: usize) -> io::Result<Option<usize>> {
        use column_encoding::Kind::{Dictionary, DictionaryV2};
        let (kind, size) = self.encoding(column)?;
        Ok(matches!(kind, Dictionary | DictionaryV2).then_some(size))
    }

    fn encoding(&self, column: usize) -> io::Result<(column_encoding::Kind, usize)> {
        let encoding = self.footer.columns.get(column).ok_or_else(damaged)?;
        let kind = encoding.kind.unwrap_or_default().try_into().map_err(|_| damaged())?;
        Ok((kind, encoding.dictionary_size() as usize))
    }

    /// How the writer stored wall-clock times.
    pub(super) fn dialect(&self) -> io::Result<TimestampDialect> {
        let zone = match self.footer.writer_timezone.as_deref() {
            None | Some("UTC" | "GMT") => None,
            Some(name) => {
                let unknown = |_| invalid_data(message!("columnar-unknown-zone", name));
                Some(name.parse::<Zone>().map_err(unknown)?.0)
            }
        };
        Ok(TimestampDialect { calendar: self.calendar, zone })
    }
}
