//! Finds the lines that a text writer would print just as they were read. They skip the columns.

use dagferry_sync_core::delimited::{Encoder, Lines};
use encoding_rs::UTF_8;
use memchr::memchr2;

use super::input::TextInput;
use super::stops::{Stops, Wanted};
use super::{Dialect, Protection};

/// How a reader's dialect and a writer's agree.
pub(super) struct Verbatim {
    delimiter: u8,
    /// The ends of fields, and what the reader would interpret.
    stops: Wanted,
    /// What the writer would protect.
    writer_marks: Option<[u8; 2]>,
    /// The spellings of NULL. One that both sides have and that needs no watching stays as it is.
    shared_null: Option<String>,
    other_nulls: Vec<String>,
    comment: Option<u8>,
    writer_quotes: bool,
    /// Whether a field that begins with this byte needs a closer look.
    is_suspect: [bool; 256],
}

impl Verbatim {
    /// `None` if no line can stay as it is.
    pub(super) fn new(input: &TextInput, encoder: &Encoder) -> Option<Self> {
        let (from, to) = (&input.dialect, encoder.dialect());
        let &[delimiter] = from.field.as_bytes() else { return None };
        let agrees = to.field == from.field
            && matches!(&*from.line, "\n" | "\r\n")
            && to.line == "\n"
            && encoder.encoding() == UTF_8
            && !matches!(to.protection, Protection::Quote(quoting) if quoting.always);
        let is_marked =
            |dialect: &Dialect| dialect.marks().is_some_and(|it| it.contains(&delimiter));
        if !agrees || is_marked(from) || is_marked(to) {
            return None;
        }
        let [quote, escape] = from.marks().unwrap_or([b'\n'; 2]);
        let shared_null =
            from.null.clone().filter(|_| from.null == to.null && !encoder.keeps_null_apart());
        let nulls = || from.null.iter().chain(&to.null);
        let starts = nulls().filter_map(|null| null.bytes().next());
        let starts: Vec<_> = starts.chain(*b" \t#\xef").chain(input.comment).collect();
        Some(Self {
            delimiter,
            stops: Wanted::new([delimiter, b'\n', b'\r', quote, escape]),
            writer_marks: to.marks(),
            other_nulls: nulls().filter(|_| shared_null.is_none()).cloned().collect(),
            shared_null,
            comment: input.comment,
            writer_quotes: matches!(to.protection, Protection::Quote(_)),
            is_suspect: std::array::from_fn(|byte| starts.contains(&(byte as u8))),
        })
    }

    /// The first lines of `text`, up to `most_rows`, for as long as each has `width` fields and is
    /// neither changed, dirty nor a reason to warn. `None` if they are shorter than `least_bytes`.
    pub(super) fn first_lines(
        &self,
        text: &[u8],
        width: usize,
        most_rows: u64,
        least_bytes: usize,
    ) -> Option<Lines> {
        let marked = self.writer_marks.and_then(|[quote, escape]| memchr2(quote, escape, text));
        let text = &text[..marked.unwrap_or(text.len())];
        let (mut length, mut rows, mut nominal_bytes) = (0, 0, 0);
        let (mut start, mut fields, mut null_bytes) = (0, 0, 0);
        for end in Stops::new(text, &self.stops) {
            let field = &text[start..end];
            let is_usual = matches!(*field, [first, .., last] | [first @ last]
                if !self.is_suspect[usize::from(first)] && last > b' ');
            if !is_usual {
                let Some(bytes) = self.null_bytes(field, &text[start..], fields) else { break };
                null_bytes += bytes;
            }
            (start, fields) = (end + 1, fields + 1);
            if text[end] == self.delimiter {
                continue;
            }
            let value_bytes = start - length - fields;
            if text[end] != b'\n' || fields != width || value_bytes == 0 || rows == most_rows {
                break;
            }
            nominal_bytes += (value_bytes - null_bytes) as u64;
            (length, rows, fields, null_bytes) = (start, rows + 1, 0, 0);
        }
        let text = &text[..length];
        let is_good = length >= least_bytes && simdutf8::basic::from_utf8(text).is_ok();
        is_good.then(|| Lines { text: text.to_vec(), rows, nominal_bytes })
    }

    /// The length of a NULL, or 0 for a value. `None` if the field might not stay as it is.
    /// `rest` is the text from the field on.
    fn null_bytes(&self, field: &[u8], rest: &[u8], index: usize) -> Option<usize> {
        let is_padded = matches!(field, [b' ' | b'\t', ..] | [.., b' ' | b'\t']);
        let is_comment = index == 0 && rest.first() == self.comment.as_ref();
        let is_quoted = index == 0 && self.writer_quotes && matches!(field, [] | [b'#' | 0xef, ..]);
        let spells = |null: &String| null.as_bytes() == field;
        if is_padded || is_comment || is_quoted || self.other_nulls.iter().any(spells) {
            return None;
        }
        Some(if self.shared_null.iter().any(spells) { field.len() } else { 0 })
    }
}
