//! Gathers one file's records into batches, and checks their widths.

use std::mem::{self, discriminant};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use dagferry_base::{Message, message};
use dagferry_sync_core::batch::{field_for, with_fields};
use dagferry_sync_core::builder::BytesBuilder;
use dagferry_sync_core::{Error, Output, Result};

use super::input::{BlankLines, Heading, TextInput};
use super::records::{Record, Records};
use super::split::{Field, Spelling, SplitError};
use super::verbatim::Verbatim;

pub(super) const MAX_FIELDS: usize = 16_384;
/// Lines go to the writer as they are only in runs of a size that is worth a batch of its own.
const RUN_BYTES: Range<usize> = 32 << 10..1 << 20;
/// Where there is no such run, so many bytes are read as rows before the next try.
const BYTES_BETWEEN_TRIES: u64 = 256 << 10;

fn check_delimiter(other: char) -> Message {
    message!("csv-check-delimiter", found = format!("{other:?}"))
}

#[cold]
fn flaw_reason(flaw: SplitError) -> Message {
    match flaw {
        SplitError::UnclosedQuote => message!("csv-unclosed-quote"),
        SplitError::TextAfterQuote => message!("csv-text-after-quote"),
        SplitError::Encoding(encoding) => message!("csv-bad-encoding", encoding),
    }
}

pub(super) struct Rows<'a> {
    input: &'a TextInput,
    name: &'a str,
    output: &'a mut Output,
    /// The fields that the job names. With `["*"]`, the first record decides.
    named: Option<Vec<usize>>,
    /// The line and the width of the first good record.
    first: Option<(u64, usize)>,
    wanted: Vec<SelectedField>,
    lines: Vec<u64>,
    bytes: usize,
    blank_lines: u64,
    heading: Heading,
    warned: Vec<Warning>,
}

/// Something that may be a mistake. Each kind is reported once for each file.
#[derive(Clone, Copy)]
enum Warning {
    Ragged { width: usize, first: usize },
    Padded,
    OnlyDelimiters,
}

struct SelectedField {
    index: usize,
    is_text: bool,
    values: BytesBuilder,
}

impl<'a> Rows<'a> {
    pub(super) fn new(
        input: &'a TextInput,
        name: &'a str,
        heading: Heading,
        output: &'a mut Output,
    ) -> Self {
        Self {
            input,
            name,
            output,
            named: input.columns.indexes(),
            first: None,
            wanted: Vec::new(),
            lines: Vec::new(),
            bytes: 0,
            blank_lines: 0,
            heading,
            warned: Vec::new(),
        }
    }

    pub(super) fn take_up_to(mut self, last_line: u64, mut records: Records<'_>) -> Result<()> {
        let verbatim = self.output.line_encoder().and_then(|it| Verbatim::new(self.input, it));
        let mut next_try = 0;
        while let Some(record) = records.next(last_line)? {
            self.take(&record)?;
            if let Some(verbatim) = verbatim.as_ref().filter(|_| records.offset() >= next_try) {
                self.send_verbatim(verbatim, last_line, &mut records)?;
                next_try = records.offset() + BYTES_BETWEEN_TRIES;
            }
        }
        self.finish()
    }

    /// Sends the next lines as they are, for as long as the writer would print them so.
    fn send_verbatim(
        &mut self,
        verbatim: &Verbatim,
        last_line: u64,
        records: &mut Records<'_>,
    ) -> Result<()> {
        // In a file of one column, a line of blanks has rules of its own.
        let width = self.first.map(|(_, width)| width).filter(|&width| width > 1);
        let Some(width) = width.filter(|&it| self.input.columns.keeps(it)) else { return Ok(()) };
        loop {
            let most_rows = last_line.saturating_sub(records.lines_read());
            let text = records.peek(2 * RUN_BYTES.start)?;
            let text = &text[..text.len().min(RUN_BYTES.end)];
            let Some(lines) = verbatim.first_lines(text, width, most_rows, RUN_BYTES.start) else {
                return Ok(());
            };
            records.skip_lines(lines.rows, lines.text.len());
            if !self.lines.is_empty() {
                self.send()?;
            }
            self.output.send_lines_blocking(lines)?;
        }
    }

    #[inline]
    fn take(&mut self, record: &Record<'_>) -> Result<()> {
        if record.fields.len() == 1
            && record.raw.trim_ascii().is_empty()
            && !self.is_row(record.raw)
        {
            self.blank_lines += 1;
            return Ok(());
        }
        let text = match record.text {
            Ok(text) => text,
            Err(flaw) => return self.reject(record, flaw_reason(flaw)),
        };
        if self.first.is_none() {
            self.look_for_another_delimiter(record, text)?;
        }
        if self.first.is_none_or(|(_, width)| width != record.fields.len())
            && let Some(reason) = self.check_width(record, text)
        {
            return self.reject(record, reason);
        }
        let delimiters = (record.fields.len() - 1) * self.input.dialect.field.len();
        if record.raw.len() == delimiters && delimiters > 0 && self.input.warns_of_empty_rows {
            self.warn_once(Warning::OnlyDelimiters, record.line);
        }
        if self.blank_lines > 0 {
            self.check_blank_lines(record)?;
        }
        self.push(record.line, text, record.fields)
    }

    #[cold]
    fn look_for_another_delimiter(&mut self, record: &Record<'_>, text: &str) -> Result<()> {
        // A title may hold anything, so it counts only if the first row agrees.
        let in_header = self.heading.other_delimiter.filter(|&other| text.contains(other));
        let is_bare = matches!(record.fields, [only] if only.spelling != Spelling::Quoted);
        // A header of one field with none of them shows that there is one column.
        let in_row =
            self.input.other_delimiter(text).filter(|_| is_bare && !self.heading.is_one_field);
        self.heading.other_delimiter = in_header.or(in_row);
        self.heading
            .other_delimiter
            .map_or(Ok(()), |other| self.input.require_named_delimiter(other))
    }

    /// Whether a line of nothing but blanks is known to be a row.
    fn is_row(&self, line: &[u8]) -> bool {
        let one_column =
            self.first.map_or_else(|| self.may_be_one_column(), |(_, width)| width == 1);
        self.input.blank_lines == BlankLines::Rows || one_column && !line.is_empty()
    }

    fn may_be_one_column(&self) -> bool {
        self.named.iter().flatten().all(|&index| index == 0)
    }

    #[cold]
    fn check_blank_lines(&mut self, next: &Record<'_>) -> Result<()> {
        if self.input.blank_lines == BlankLines::Undecided
            && self.first.is_some_and(|(line, width)| width == 1 && line < next.line)
        {
            return Err(Error::bad_job(message!("csv-blank-line-unclear", line = next.line)));
        }
        self.push_blank_rows(next.line)?;
        self.blank_lines = 0;
        Ok(())
    }

    /// Blank lines wait until the width of the file shows whether they are rows.
    fn push_blank_rows(&mut self, line: u64) -> Result<()> {
        let are_rows = self.input.blank_lines == BlankLines::RowsOfOneColumn
            && self.first.is_some_and(|(_, width)| width == 1);
        while are_rows && self.blank_lines > 0 {
            self.blank_lines -= 1;
            self.push(line, "", &[Field { range: 0..0, spelling: Spelling::Plain }])?;
        }
        Ok(())
    }

    #[inline]
    fn push(&mut self, line: u64, text: &str, fields: &[Field]) -> Result<()> {
        let (null, mut is_padded) = (self.input.dialect.null.as_deref(), false);
        let null_start = null.and_then(|null| null.bytes().next()).unwrap_or(b' ');
        for SelectedField { index, is_text, values } in &mut self.wanted {
            let Field { range, spelling } = &fields[*index];
            // Most values show by their ends that they are neither padded nor NULL.
            if let [first, .., last] | [first @ last] = text.as_bytes()[range.clone()]
                && first.min(last) > b' '
                && first != null_start
                && *spelling != Spelling::Null
            {
                values.append_range(text.as_bytes(), range.clone());
                continue;
            }
            let mut value = &text[range.clone()];
            let has_blanks = matches!(value.as_bytes(), [b' ' | b'\t', ..] | [.., b' ' | b'\t']);
            if has_blanks && *spelling != Spelling::Quoted {
                match self.input.trim {
                    Some(true) => value = value.trim_matches([' ', '\t']),
                    Some(false) => {}
                    None => is_padded |= *is_text,
                }
            }
            let is_null = match spelling {
                Spelling::Null => true,
                Spelling::Plain => Some(value) == null,
                Spelling::Quoted => !*is_text && Some(value) == null,
                Spelling::Escaped => false,
            };
            if is_null { values.append_null() } else { values.append_value(value.as_bytes()) }
        }
        if is_padded {
            self.warn_once(Warning::Padded, line);
        }
        self.lines.push(line);
        self.bytes += text.len() + 4 * self.wanted.len();
        if self.output.is_full(self.lines.len(), self.bytes) { self.send() } else { Ok(()) }
    }

    /// Looks at the first record, and at any of another width. Gives the reason if it is dirty.
    #[cold]
    fn check_width(&mut self, record: &Record<'_>, text: &str) -> Option<Message> {
        let width = record.fields.len();
        let needed = self.named.as_ref().map(|named| named.last().map_or(0, |last| last + 1));
        match (needed, self.first) {
            (Some(needed), _) if width < needed => {
                let cause = message!("csv-too-few-fields", width, needed);
                return Some(cause.with_optional_remedy(self.remedy_for_short_row(text, width)));
            }
            (None, None) if width > MAX_FIELDS => {
                return Some(message!("csv-too-many-fields", width, limit = MAX_FIELDS));
            }
            (None, Some((line, first))) => {
                let remedy = self.heading.other_delimiter.map(check_delimiter);
                let remedy = remedy.or_else(|| (first == 1).then(|| message!("csv-skip-title")));
                return Some(
                    message!("csv-width-differs", width, line, first).with_optional_remedy(remedy),
                );
            }
            (Some(_), Some((line, first)))
                if !self.input.allows_wider_rows
                    && record.fields.iter().skip(first).any(|field| !field.range.is_empty()) =>
            {
                return Some(message!("csv-wider-row", width, line, first));
            }
            (Some(_), Some((_, first))) => {
                self.warn_once(Warning::Ragged { width, first }, record.line)
            }
            (_, None) => {
                if let Some(other) = self.heading.other_delimiter {
                    self.warn(message!("csv-single-field").with_remedy(check_delimiter(other)));
                } else if self.heading.is_one_field && width > 1 {
                    self.warn(message!("csv-header-under-title", line = record.line, width));
                }
                self.start(record.line, width);
            }
        }
        None
    }

    /// Takes note of the first good record.
    pub(super) fn start(&mut self, line: u64, width: usize) {
        self.first = Some((line, width));
        let indexes = self.named.clone().unwrap_or_else(|| (0..width).collect());
        let wanted = |index| SelectedField {
            index,
            is_text: self.input.columns.takes_as_text(index),
            values: BytesBuilder::with_capacity(0, 0),
        };
        self.wanted = indexes.into_iter().map(wanted).collect();
    }

    fn remedy_for_short_row(&self, text: &str, width: usize) -> Option<Message> {
        let may_be_title = width == 1 && self.first.is_none();
        let remedy = self.input.other_delimiter(text).map(check_delimiter);
        remedy.or_else(|| may_be_title.then(|| message!("csv-skip-title")))
    }

    fn at_line(&self, line: u64, reason: Message) -> Message {
        reason.at(format_args!("{}:{line}", self.name))
    }

    #[cold]
    fn reject(&self, record: &Record<'_>, reason: Message) -> Result<()> {
        // Bytes that are not text are kept as `\xNN`.
        let pieces = record.raw.utf8_chunks();
        let line =
            pieces.map(|piece| format!("{}{}", piece.valid(), piece.invalid().escape_ascii()));
        let context = self.output.context();
        context.check_cancelled()?;
        let reason = self.at_line(record.line, reason);
        let reported = context.dirty_fields(vec![Some(line.collect())], reason);
        reported.inspect_err(|_| context.count_unsent(self.lines.len()))
    }

    #[cold]
    fn warn_once(&mut self, warning: Warning, line: u64) {
        if self.warned.iter().any(|warned| discriminant(warned) == discriminant(&warning)) {
            return;
        }
        self.warned.push(warning);
        self.warn(match warning {
            Warning::Ragged { width, first } => message!("csv-ragged-row", line, width, first),
            Warning::Padded => message!("csv-padded-value", line),
            Warning::OnlyDelimiters => message!("csv-only-delimiters", line),
        });
    }

    fn warn(&self, message: Message) {
        self.output.context().warn(message.at(self.name));
    }

    fn send(&mut self) -> Result<()> {
        let rows = self.lines.len();
        // With `*` on both sides, a table's columns are matched to these names.
        let has_names = self.named.is_none() && self.heading.names.len() == self.wanted.len();
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for SelectedField { index, values, .. } in &mut self.wanted {
            // The next batch will be much like this one.
            let bytes = mem::replace(values, values.successor()).finish();
            let array: ArrayRef = Arc::new(StringArray::try_from_binary(bytes)?);
            let name =
                if has_names { self.heading.names[*index].clone() } else { index.to_string() };
            fields.push(field_for(name, &array));
            arrays.push(array);
        }
        let batch = with_fields(fields, rows, arrays)?;
        let locate = |row: usize, reason| self.at_line(self.lines[row], reason);
        let batch = self.input.columns.apply_located(&batch, self.output.context(), &locate)?;
        self.lines.clear();
        self.bytes = 0;
        self.output.send_blocking(batch)
    }

    fn finish(mut self) -> Result<()> {
        if self.first.is_none() && self.blank_lines > 0 && self.may_be_one_column() {
            self.start(1, 1);
        }
        self.push_blank_rows(0)?;
        if self.blank_lines > 0
            && self.input.blank_lines == BlankLines::Undecided
            && self.first.is_some_and(|(_, width)| width == 1)
        {
            self.warn(message!("csv-trailing-blank-lines", count = self.blank_lines));
        }
        if self.lines.is_empty() { Ok(()) } else { self.send() }
    }
}
