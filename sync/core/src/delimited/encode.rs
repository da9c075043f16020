//! From batches to lines.

use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use dagferry_base::{Message, ToMessage, message};
use encoding_rs::{EncoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use memchr::memmem;

use super::{Dialect, Protection, Quoting};
use crate::batch::bytes_of;
use crate::pipeline::lock;
use crate::value::{Bytes, Formats, Rejected, TextFormatter, ValueError};
use crate::{Context, Error, Notice, Result};

#[derive(Clone)]
pub struct Encoder {
    dialect: Dialect,
    formats: Formats,
    encoding: &'static Encoding,
    /// A value that holds none of these is safe as it is.
    specials: Vec<u8>,
    is_special: [bool; 256],
    /// What each column has held so far, in all tasks. Kept only if the job did not spell NULL itself.
    seen: Option<Arc<Mutex<Vec<Seen>>>>,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    null: bool,
    spelling_of_null: bool,
}

/// What happened to the rows of one batch.
#[derive(Default)]
#[must_use]
pub struct Encoded {
    /// These rows were left out.
    pub rejected: Vec<Rejected>,
    /// The column of each value that is spelt as NULL.
    spelt_as_null: Vec<usize>,
    merged_null: Option<Error>,
    replaced: u64,
    cut_times: u64,
}

impl Encoded {
    pub fn report(self, batch: &RecordBatch, context: &Context) -> Result<()> {
        self.merged_null.map_or(Ok(()), Err)?;
        context.notice(Notice::NullSpelling, self.spelt_as_null.len() as u64);
        context.notice(Notice::Replaced, self.replaced);
        context.notice(Notice::RoundedTime, self.cut_times);
        context.report_rejected(batch, self.rejected).map(drop)
    }
}

struct ColumnEncoder<'a> {
    text: TextFormatter<'a>,
    /// False if no value of this batch can need protection, which is the usual case.
    suspect: bool,
    patterned: bool,
    /// Whether every value can stay as it is printed, with nothing to count.
    is_plain: bool,
}

impl Encoder {
    pub fn new(dialect: Dialect, formats: Formats, encoding: &'static Encoding) -> Self {
        let mut specials = vec![b'\n', b'\r'];
        specials
            .extend([&dialect.field, &dialect.line].iter().filter_map(|text| text.bytes().next()));
        specials.extend(dialect.marks().into_iter().flatten());
        specials.sort_unstable();
        specials.dedup();
        let is_special = std::array::from_fn(|byte| specials.contains(&(byte as u8)));
        Self { dialect, formats, encoding, specials, is_special, seen: None }
    }

    /// For a job with no `nullFormat`: a column that holds both NULL and the text that spells it
    /// fails the job.
    pub fn keeping_null_apart(self) -> Self {
        Self { seen: Some(Arc::default()), ..self }
    }

    /// A header's names are no values of its columns.
    pub fn for_header(&self) -> Self {
        Self { seen: None, ..self.clone() }
    }

    /// Appends whole lines.
    pub fn encode(&self, batch: &RecordBatch, out: &mut Vec<u8>) -> Encoded {
        let columns: Vec<_> = batch.columns().iter().map(|array| self.column(array)).collect();
        let (mut encoded, mut scratch) = (Encoded::default(), Vec::new());
        for row in 0..batch.num_rows() {
            let start = out.len();
            let line = self.line(&columns, row, out, &mut scratch, &mut encoded);
            let line = line.map_err(|(index, reason)| {
                Rejected { row, reason }.in_column(batch.schema_ref().field(index).name())
            });
            let line = line.and_then(|()| {
                self.transcode(out, start, &mut scratch).map_err(|reason| Rejected { row, reason })
            });
            if let Err(rejected) = line {
                out.truncate(start);
                encoded.rejected.push(rejected);
            }
        }
        encoded.merged_null = self.merged_null(batch, &encoded.spelt_as_null);
        encoded
    }

    fn merged_null(&self, batch: &RecordBatch, spelt_as_null: &[usize]) -> Option<Error> {
        let mut seen = lock(self.seen.as_ref()?);
        let width = seen.len().max(batch.num_columns());
        seen.resize(width, Seen::default());
        spelt_as_null.iter().for_each(|&index| seen[index].spelling_of_null = true);
        let index = batch.columns().iter().zip(seen.iter_mut()).position(|(column, seen)| {
            seen.null |= column.null_count() > 0;
            seen.null && seen.spelling_of_null
        })?;
        let column = batch.schema_ref().field(index).name();
        let null = format!("{:?}", self.dialect.null.as_deref().unwrap_or_default());
        Some(Error::bad_job(message!("value-null-ambiguous", column, null)))
    }

    pub fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    pub fn encoding(&self) -> &'static Encoding {
        self.encoding
    }

    /// See [`Self::keeping_null_apart`].
    pub fn keeps_null_apart(&self) -> bool {
        self.seen.is_some()
    }

    /// What a file in this encoding has to begin with.
    pub fn byte_order_mark(&self) -> &'static [u8] {
        match self.encoding {
            encoding if encoding == UTF_16LE => b"\xff\xfe",
            encoding if encoding == UTF_16BE => b"\xfe\xff",
            _ => b"",
        }
    }

    fn column<'a>(&'a self, array: &'a dyn Array) -> ColumnEncoder<'a> {
        let formats = &self.formats;
        let patterned = array.data_type().is_temporal()
            && [&formats.datetime, &formats.date, &formats.time]
                .iter()
                .any(|pattern| pattern.is_some());
        let is_recoded =
            array.data_type().is_binary() && matches!(formats.binary, Bytes::Base64 | Bytes::Hex);
        let suspect = match bytes_of(array).filter(|_| !is_recoded) {
            Some(bytes) => self.specials.chunks(3).any(|three| {
                memchr::memchr3(three[0], three[three.len() / 2], three[three.len() - 1], bytes)
                    .is_some()
            }),
            None => {
                let printed = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.:/= ".contains(byte);
                patterned || self.specials.iter().any(printed)
            }
        };
        let null = self.dialect.null.as_deref();
        let may_spell_null = match array.as_string_opt::<i32>() {
            Some(texts) => null
                .is_some_and(|null| texts.offsets().lengths().any(|length| length == null.len())),
            // Printed numbers and times are none of the usual spellings.
            None => {
                !array.data_type().is_primitive()
                    || !matches!(null, None | Some("" | "\\N" | "null" | "NULL"))
            }
        };
        let is_quoted = matches!(self.dialect.protection, Protection::Quote(_));
        let is_plain = !(suspect || patterned || may_spell_null || is_quoted);
        ColumnEncoder { text: TextFormatter::new(array, formats), suspect, patterned, is_plain }
    }

    #[inline]
    fn line(
        &self,
        columns: &[ColumnEncoder<'_>],
        row: usize,
        out: &mut Vec<u8>,
        scratch: &mut Vec<u8>,
        encoded: &mut Encoded,
    ) -> Result<(), (usize, Message)> {
        let null = self.dialect.null.as_deref().map(str::as_bytes);
        for (index, column) in columns.iter().enumerate() {
            if index > 0 {
                append(self.dialect.field.as_bytes(), out);
            }
            if column.text.is_null(row) {
                out.extend_from_slice(null.unwrap_or_default());
                continue;
            }
            let start = out.len();
            column.text.write(row, out).map_err(|error| (index, error.to_message()))?;
            if column.is_plain {
                continue;
            }
            let value = &out[start..];
            let special =
                column.suspect && value.iter().any(|&byte| self.is_special[usize::from(byte)]);
            let protect = match self.dialect.protection {
                Protection::Quote(quoting) => {
                    special || quoting.always || Some(value) == null || is_fragile(value, index)
                }
                _ => special,
            };
            if protect {
                scratch.clear();
                scratch.extend_from_slice(value);
                out.truncate(start);
                self.protect(scratch, out, encoded).map_err(|reason| (index, reason))?;
            }
            if Some(&out[start..]) == null {
                encoded.spelt_as_null.push(index);
            }
            encoded.cut_times += u64::from(column.patterned && column.text.cuts(row));
        }
        append(self.dialect.line.as_bytes(), out);
        Ok(())
    }

    fn protect(
        &self,
        value: &[u8],
        out: &mut Vec<u8>,
        encoded: &mut Encoded,
    ) -> Result<(), Message> {
        let start = out.len();
        match &self.dialect.protection {
            &Protection::Quote(Quoting { quote, escape, .. }) => {
                out.push(quote);
                for &byte in value {
                    out.extend((byte == quote || byte == escape).then_some(escape));
                    out.push(byte);
                }
                out.push(quote);
                return Ok(());
            }
            &Protection::Escape(escape) => {
                for &byte in value {
                    out.extend(self.is_special[usize::from(byte)].then_some(escape));
                    out.push(match byte {
                        b'\n' => b'n',
                        b'\r' => b'r',
                        other => other,
                    });
                }
                return Ok(());
            }
            Protection::Show => {
                for byte in value {
                    match byte {
                        b'\n' | b'\r' => out.extend(byte.escape_ascii()),
                        _ => out.push(*byte),
                    }
                }
                return Ok(());
            }
            Protection::Replace(replacement) => {
                self.replace(value, replacement, out);
                encoded.replaced += u64::from(&out[start..] != value);
            }
            Protection::None => out.extend_from_slice(value),
        }
        if self.breaks_row(out, start) { Err(message!("value-holds-delimiter")) } else { Ok(()) }
    }

    fn replace(&self, mut value: &[u8], replacement: &str, out: &mut Vec<u8>) {
        let breakers = [&self.dialect.field, &self.dialect.line, "\r\n", "\n", "\r"];
        while let Some((&first, rest)) = value.split_first() {
            let after = breakers.iter().find_map(|breaker| value.strip_prefix(breaker.as_bytes()));
            match after {
                Some(_) => out.extend_from_slice(replacement.as_bytes()),
                None => out.push(first),
            }
            value = after.unwrap_or(rest);
        }
    }

    /// A delimiter of several characters can also begin within a value and end after it.
    fn breaks_row(&self, out: &mut Vec<u8>, start: usize) -> bool {
        let end = out.len();
        memchr::memchr2(b'\n', b'\r', &out[start..]).is_some()
            || [&self.dialect.field, &self.dialect.line].iter().any(|delimiter| {
                out.extend_from_slice(delimiter.as_bytes());
                let first = memmem::find(&out[start..], delimiter.as_bytes());
                out.truncate(end);
                first != Some(end - start)
            })
    }

    /// Turns the line from `start` on into the job's encoding.
    #[inline]
    fn transcode(
        &self,
        out: &mut Vec<u8>,
        start: usize,
        scratch: &mut Vec<u8>,
    ) -> Result<(), Message> {
        if self.encoding == UTF_8 || self.encoding.is_ascii_compatible() && out[start..].is_ascii()
        {
            return Ok(());
        }
        scratch.clear();
        scratch.extend(out.drain(start..));
        let line = std::str::from_utf8(scratch).map_err(|_| ValueError::NotText.to_message())?;
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
            let order = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            out.extend(line.encode_utf16().flat_map(order));
            return Ok(());
        }
        let mut encoder = self.encoding.new_encoder();
        let room = encoder.max_buffer_length_from_utf8_without_replacement(line.len());
        out.resize(start + room.unwrap_or_default(), 0);
        let (result, _, written) =
            encoder.encode_from_utf8_without_replacement(line, &mut out[start..], true);
        out.truncate(start + written);
        match result {
            EncoderResult::InputEmpty => Ok(()),
            EncoderResult::OutputFull => Err(message!("value-row-too-long")),
            EncoderResult::Unmappable(character) => Err(message!(
                "value-not-in-encoding",
                encoding = self.encoding.name(),
                character = format!("{character:?}")
            )),
        }
    }
}

/// Delimiters are mostly one byte, for which a push is much faster than a copy.
#[inline]
fn append(delimiter: &[u8], out: &mut Vec<u8>) {
    match delimiter {
        &[byte] => out.push(byte),
        _ => out.extend_from_slice(delimiter),
    }
}

/// Whether a CSV reader might trim this value, or skip its line as blank, a comment or a BOM.
#[inline]
fn is_fragile(value: &[u8], index: usize) -> bool {
    matches!(value, [b' ' | b'\t', ..] | [.., b' ' | b'\t'])
        || index == 0 && matches!(value, [] | [b'#', ..] | [0xef, 0xbb, 0xbf, ..])
}
