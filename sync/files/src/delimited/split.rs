//! Finds the first record in some text, and its fields.

use std::ops::Range;

use memchr::{memchr_iter, memchr2, memchr3, memmem};

use super::stops::{Stops, Wanted};
use super::{Dialect, Protection, Quoting};

/// Why a line is not a record.
#[derive(Clone, Copy)]
pub(super) enum SplitError {
    UnclosedQuote,
    TextAfterQuote,
    /// It is not valid in the encoding of this name.
    Encoding(&'static str),
}

/// Why no record was found.
pub(super) enum Stop {
    MoreText,
    /// The first line is no record, as was seen at this position.
    Malformed {
        reason: SplitError,
        at: usize,
    },
}

pub(super) struct Field {
    pub(super) range: Range<usize>,
    pub(super) spelling: Spelling,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    Plain,
    Quoted,
    /// Held an escape, so it is not the spelling of NULL however it reads now.
    Escaped,
    Null,
}

#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// The length of the record's text.
    pub(super) text: usize,
    /// With its line ending.
    pub(super) whole: usize,
    /// Whether the fields point into `Splitter::unescaped`, rather than into the text.
    pub(super) rewritten: bool,
}

/// The quote and the escape. A line that has neither is a record, and is split in place.
#[derive(Clone, Copy)]
pub(super) struct Marks(Option<[u8; 2]>);

impl Marks {
    #[inline]
    pub(super) fn find(self, text: &[u8]) -> Option<usize> {
        self.0.and_then(|[quote, escape]| memchr2(quote, escape, text))
    }
}

/// What [`Splitter::usual_record`] looks for.
struct Usual {
    delimiter: u8,
    quote: Option<u8>,
    stops: Wanted,
}

impl Usual {
    fn new(dialect: &Dialect, marks: Option<[u8; 2]>) -> Option<Self> {
        let &[delimiter] = dialect.field.as_bytes() else { return None };
        let [quote, escape] = marks.unwrap_or([b'\n'; 2]);
        let has_quotes = matches!(dialect.protection, Protection::Quote(_)) && escape != delimiter;
        let stops = Wanted::new([delimiter, b'\n', b'\r', quote, escape]);
        Some(Self { delimiter, quote: has_quotes.then_some(quote), stops })
    }
}

pub(super) struct Splitter<'a> {
    usual: Option<Usual>,
    dialect: &'a Dialect,
    delimiter: &'a [u8],
    /// `None` for any of LF, CRLF and CR.
    ending: Option<&'a [u8]>,
    marks: Marks,
    /// A position, and what is wrong with the record if it is within quotes there.
    dead_end: Option<(usize, SplitError)>,
    /// Where the last record last went on after a line break that was not within quotes.
    pub(super) after_escaped_break: usize,
    pub(super) fields: Vec<Field>,
    pub(super) unescaped: Vec<u8>,
}

impl<'a> Splitter<'a> {
    pub(super) fn new(dialect: &'a Dialect) -> Self {
        let marks = dialect.marks();
        let ending = Some(dialect.line.as_bytes()).filter(|line| !matches!(*line, b"\n" | b"\r\n"));
        let delimiter = dialect.field.as_bytes();
        Self {
            usual: Usual::new(dialect, marks).filter(|_| ending.is_none()),
            dialect,
            delimiter,
            ending,
            marks: Marks(marks),
            dead_end: None,
            after_escaped_break: 0,
            fields: Vec::new(),
            unescaped: Vec::new(),
        }
    }

    pub(super) fn marks(&self) -> Marks {
        self.marks
    }

    pub(super) fn has_usual_endings(&self) -> bool {
        self.ending.is_none()
    }

    /// Of the delimiter and the marks.
    pub(super) fn highest_byte(&self) -> u8 {
        self.delimiter.iter().chain(self.marks.0.iter().flatten()).copied().max().unwrap_or(0)
    }

    /// The fast way for most records: a whole line, with a delimiter of one byte, in which quotes
    /// only stand around values.
    #[inline(never)]
    pub(super) fn usual_record(&mut self, text: &[u8]) -> Option<Extent> {
        let &Usual { delimiter, quote, ref stops } = self.usual.as_ref()?;
        let (mut stops, mut start) = (Stops::new(text, stops), 0);
        self.fields.clear();
        loop {
            let mut end = stops.next()?;
            let mut field = Field { range: start..end, spelling: Spelling::Plain };
            if text[end] != delimiter && end == start && Some(text[end]) == quote {
                let closing = stops.find(|&at| text[at] != delimiter)?;
                end =
                    stops.next().filter(|&at| Some(text[closing]) == quote && at == closing + 1)?;
                field = Field { range: start + 1..closing, spelling: Spelling::Quoted };
            }
            self.fields.push(field);
            if text[end] != delimiter {
                let ending = self.ending_at(&text[end..], false).ok()??;
                return Some(Extent { text: end, whole: end + ending, rewritten: false });
            }
            start = end + 1;
        }
    }

    /// `extent` is that of the first line. If that ends within quotes, `dead_end` may know what is
    /// wrong with the record. `is_all` says that the file ends with `text`.
    pub(super) fn record(
        &mut self,
        text: &[u8],
        extent: Extent,
        dead_end: Option<SplitError>,
        is_all: bool,
    ) -> Result<Extent, Stop> {
        self.fields.clear();
        let line = &text[..extent.text];
        if self.marks.find(line).is_some() {
            self.dead_end = dead_end.map(|reason| (line.len(), reason));
            return self.rewrite(text, is_all);
        }
        let mut start = 0;
        let mut cut = |end| {
            self.fields.push(Field { range: start..end, spelling: Spelling::Plain });
            start = end + self.delimiter.len();
        };
        match self.delimiter {
            &[delimiter] => memchr_iter(delimiter, line).for_each(&mut cut),
            delimiter => memmem::find_iter(line, delimiter).for_each(&mut cut),
        }
        cut(line.len());
        Ok(extent)
    }

    /// The first physical line, with no regard for quotes.
    #[inline]
    pub(super) fn line(&self, text: &[u8], is_all: bool) -> Result<Extent, Stop> {
        let found = match self.ending {
            None => memchr2(b'\n', b'\r', text),
            Some(ending) => memmem::find(text, ending),
        };
        let end = found.unwrap_or(text.len());
        let ending = self.ending_at(&text[end..], is_all)?.unwrap_or(0);
        Ok(Extent { text: end, whole: end + ending, rewritten: false })
    }

    /// The length of the line ending that `rest` begins with, which is 0 at the end of the file.
    #[inline]
    fn ending_at(&self, rest: &[u8], is_all: bool) -> Result<Option<usize>, Stop> {
        // What is cut short may yet turn out to be CRLF, or a longer delimiter.
        let longest = self.ending.map_or(2, <[u8]>::len).max(self.delimiter.len());
        if rest.len() < longest && !is_all {
            return Err(Stop::MoreText);
        }
        Ok(match (self.ending, rest) {
            (_, []) => Some(0),
            (Some(ending), _) => rest.starts_with(ending).then_some(ending.len()),
            (None, [b'\r', b'\n', ..]) => Some(2),
            (None, [b'\r' | b'\n', ..]) => Some(1),
            (None, _) => None,
        })
    }

    fn rewrite(&mut self, text: &[u8], is_all: bool) -> Result<Extent, Stop> {
        self.unescaped.clear();
        self.after_escaped_break = 0;
        let mut at = 0;
        loop {
            let start = self.unescaped.len();
            let opening = at + self.blanks(&text[at..]);
            let spelling;
            (at, spelling) = match self.dialect.protection {
                Protection::Quote(quoting) if text.get(opening) == Some(&quoting.quote) => {
                    let closed = self.quoted(text, opening + 1, quoting, is_all)?;
                    (closed + self.blanks(&text[closed..]), Spelling::Quoted)
                }
                _ => self.bare(text, at, is_all)?,
            };
            self.fields.push(Field { range: start..self.unescaped.len(), spelling });
            if let Some(ending) = self.ending_at(&text[at..], is_all)? {
                return Ok(Extent { text: at, whole: at + ending, rewritten: true });
            }
            if !text[at..].starts_with(self.delimiter) {
                return Err(Stop::Malformed { reason: SplitError::TextAfterQuote, at });
            }
            at += self.delimiter.len();
        }
    }

    /// Spaces around a quoted field are padding.
    fn blanks(&self, text: &[u8]) -> usize {
        text.iter().take_while(|&&byte| byte == b' ' && self.delimiter[0] != b' ').count()
    }

    /// Copies a quoted value, and gives the position after its closing quote.
    fn quoted(
        &mut self,
        text: &[u8],
        mut at: usize,
        quoting: Quoting,
        is_all: bool,
    ) -> Result<usize, Stop> {
        let unclosed = || match is_all {
            true => Stop::Malformed { reason: SplitError::UnclosedQuote, at: text.len() },
            false => Stop::MoreText,
        };
        let dead_end = self.dead_end.filter(|&(position, _)| at <= position);
        loop {
            let mark =
                at + memchr2(quoting.quote, quoting.escape, &text[at..]).ok_or_else(unclosed)?;
            if let Some((at, reason)) = dead_end.filter(|&(position, _)| position < mark) {
                return Err(Stop::Malformed { reason, at });
            }
            self.unescaped.extend_from_slice(&text[at..mark]);
            let next = text.get(mark + 1).copied();
            if text[mark] != quoting.quote {
                self.unescaped.push(unescape(next.ok_or_else(unclosed)?));
            } else if next == Some(quoting.quote) {
                self.unescaped.push(quoting.quote);
            } else {
                return Ok(mark + 1);
            }
            at = mark + 2;
        }
    }

    /// Copies a value that is not quoted, and gives the position after it.
    fn bare(&mut self, text: &[u8], start: usize, is_all: bool) -> Result<(usize, Spelling), Stop> {
        let escape = match self.dialect.protection {
            Protection::Escape(escape) => Some(escape),
            Protection::Quote(quoting) => {
                Some(quoting.escape).filter(|&escape| escape != quoting.quote)
            }
            _ => None,
        };
        let (one, other) = self.ending.map_or((b'\n', b'\r'), |ending| (ending[0], ending[0]));
        let (mut at, mut spelling) = (start, Spelling::Plain);
        // The next byte that may end the value, kept while escapes before it are dealt with.
        let mut limit = None;
        loop {
            let next_limit = || {
                memchr3(self.delimiter[0], one, other, &text[at..]).map_or(text.len(), |n| at + n)
            };
            let end = *limit.insert(limit.filter(|&limit| limit >= at).unwrap_or_else(next_limit));
            let stop = escape
                .and_then(|escape| memchr::memchr(escape, &text[at..end]))
                .map_or(end, |n| at + n);
            self.unescaped.extend_from_slice(&text[at..stop]);
            let rest = &text[stop..];
            if self.ending_at(rest, is_all)?.is_some() || rest.starts_with(self.delimiter) {
                let is_null = self
                    .dialect
                    .null
                    .as_ref()
                    .is_some_and(|null| null.as_bytes() == &text[start..stop]);
                return Ok((stop, if is_null { Spelling::Null } else { spelling }));
            }
            match rest {
                [mark, escaped, ..] if Some(*mark) == escape => {
                    self.unescaped.push(unescape(*escaped));
                    (at, spelling) = (stop + 2, Spelling::Escaped);
                    if [one, other].contains(escaped) {
                        self.after_escaped_break = at;
                    }
                }
                _ => {
                    self.unescaped.push(rest[0]);
                    at = stop + 1;
                }
            }
        }
    }
}

fn unescape(byte: u8) -> u8 {
    match byte {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'0' => 0,
        other => other,
    }
}
