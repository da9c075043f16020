//! The records of one file, with their line numbers.

use std::ops::Range;

use dagferry_base::message;
use dagferry_sync_core::{Error, Result};
use memchr::{memchr_iter, memrchr};

use super::Dialect;
use super::source::TextSource;
use super::split::{Extent, Field, SplitError, Splitter, Stop};
use crate::read_error;

const MAX_RECORD_BYTES: usize = 64 << 20;

pub(super) struct Records<'a> {
    source: TextSource<'a>,
    splitter: Splitter<'a>,
    /// Lines that begin with it are skipped.
    comment: Option<u8>,
    lines_read: u64,
    dead_end: Option<DeadEnd>,
}

/// A record that went over many lines, and was malformed after all.
///
/// Its next line is tried as a record. If that is within quotes at a line break at which the first
/// was too, both go the same way from there. Not going it again keeps such files linear.
struct DeadEnd {
    /// The offsets between which every line break was within quotes.
    quoted: Range<u64>,
    reason: SplitError,
}

pub(super) struct Record<'a> {
    /// The line on which it begins, from 1.
    pub(super) line: u64,
    /// As it stands in the file, without its line ending.
    pub(super) raw: &'a [u8],
    /// The text that the fields point into, or why the record has none.
    pub(super) text: Result<&'a str, SplitError>,
    pub(super) fields: &'a [Field],
}

impl<'a> Records<'a> {
    pub(super) fn new(
        source: TextSource<'a>,
        dialect: &'a Dialect,
        comment: Option<u8>,
        lines_read: u64,
    ) -> Self {
        Self { source, splitter: Splitter::new(dialect), comment, lines_read, dead_end: None }
    }

    pub(super) fn splitter(&self) -> &Splitter<'a> {
        &self.splitter
    }

    pub(super) fn lines_read(&self) -> u64 {
        self.lines_read
    }

    pub(super) fn offset(&self) -> u64 {
        self.source.offset()
    }

    /// At least the length of the last record.
    pub(super) fn window_bytes(&self) -> usize {
        self.source.window_bytes()
    }

    /// Passes lines that are in memory, have no quote or escape, and end before the offset `end`.
    pub(super) fn skip_plain_lines(&mut self, end: u64) {
        let unread = self.source.unread();
        let room = end.saturating_sub(self.offset()).min(unread.len() as u64) as usize;
        // Looking far ahead for each line would be quadratic where lines end in CR.
        let text = &unread[..room.min(16 << 10)];
        let plain = &text[..self.splitter.marks().find(text).unwrap_or(text.len())];
        let lines = self.source.consume(memrchr(b'\n', plain).map_or(0, |last| last + 1));
        let lone_returns = memchr_iter(b'\r', lines).filter(|&at| lines[at + 1] != b'\n');
        self.lines_read += (memchr_iter(b'\n', lines).count() + lone_returns.count()) as u64;
    }

    /// Passes lines that the caller has seen through [`Self::peek`].
    pub(super) fn skip_lines(&mut self, lines: u64, bytes: usize) {
        self.source.consume(bytes);
        self.lines_read += lines;
    }

    /// Gives the next physical line, whatever it holds.
    pub(super) fn skip_line(&mut self) -> Result<&[u8]> {
        let extent = self.next_line()?;
        self.lines_read += 1;
        Ok(&self.source.consume(extent.whole)[..extent.text])
    }

    /// What is still to come: at least `length` bytes, unless the file ends first.
    #[inline]
    pub(super) fn peek(&mut self, length: usize) -> Result<&[u8]> {
        while self.source.unread().len() < length && !self.source.is_at_end {
            self.read_more()?;
        }
        Ok(self.source.unread())
    }

    /// The next record, unless it begins after `last_line`.
    #[inline]
    pub(super) fn next(&mut self, last_line: u64) -> Result<Option<Record<'_>>> {
        loop {
            let first = self.peek(1)?.first().copied();
            if first.is_none() || self.lines_read >= last_line {
                return Ok(None);
            } else if first != self.comment {
                break;
            }
            self.skip_line()?;
        }
        let (extent, flaw) = match self.splitter.usual_record(self.source.unread()) {
            Some(extent) => (extent, None),
            None => self.any_record()?,
        };
        let encoding = self.source.encoding.name();
        let raw = &self.source.consume(extent.whole)[..extent.text];
        let line = self.lines_read + 1;
        self.lines_read = line;
        let mut text = simdutf8::basic::from_utf8(raw);
        if extent.rewritten {
            self.lines_read += memchr_iter(b'\n', raw).count() as u64;
            text = text.and(simdutf8::basic::from_utf8(&self.splitter.unescaped));
        }
        let text = flaw.map_or(text.or(Err(SplitError::Encoding(encoding))), Err);
        Ok(Some(Record { line, raw, text, fields: &self.splitter.fields }))
    }

    /// Only the first line of a malformed record is given up, so that a stray quote swallows no
    /// other row.
    fn any_record(&mut self) -> Result<(Extent, Option<SplitError>)> {
        let (line, start) = (self.next_line()?, self.offset());
        let known =
            self.dead_end.as_ref().filter(|it| it.quoted.contains(&(start + line.text as u64)));
        let known = known.map(|it| it.reason);
        let (reason, reach) = loop {
            let unread = self.source.unread();
            match self.splitter.record(unread, line, known, self.source.is_at_end) {
                Ok(extent) => return Ok((extent, None)),
                Err(Stop::Malformed { reason, at }) => break (reason, at),
                // A record that begins in the second half may yet end within the limit.
                Err(Stop::MoreText) if unread.len() >= MAX_RECORD_BYTES => {
                    break (SplitError::UnclosedQuote, unread.len() / 2);
                }
                Err(Stop::MoreText) => self.read_more()?,
            }
        };
        let quoted = start + self.splitter.after_escaped_break as u64..start + reach as u64;
        if self.dead_end.as_ref().is_none_or(|old| old.quoted.end < quoted.end) {
            self.dead_end = Some(DeadEnd { quoted, reason });
        }
        Ok((line, Some(reason)))
    }

    fn next_line(&mut self) -> Result<Extent> {
        loop {
            let unread = self.source.unread();
            match self.splitter.line(unread, self.source.is_at_end) {
                Ok(extent) => return Ok(extent),
                Err(_) if unread.len() < MAX_RECORD_BYTES => self.read_more()?,
                Err(_) => {
                    let (line, limit) = (self.lines_read + 1, MAX_RECORD_BYTES >> 20);
                    return Err(Error::fatal(message!("csv-line-too-long", line, limit)));
                }
            }
        }
    }

    fn read_more(&mut self) -> Result<()> {
        self.source.read_more().map_err(read_error)
    }
}
