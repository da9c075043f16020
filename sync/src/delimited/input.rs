//! Delimited text as a source of batches.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8};

use super::records::Records;
use super::rows::Rows;
use super::source::Source;
use super::{Dialect, Protection, ascii};
use crate::files::{Columns, unreadable};
use crate::{Error, Output, Param, Result};

/// How files begin that are not text, and what to do about each.
const SIGNATURES: [(&[u8], &str); 4] = [
    (b"\x1f\x8b", r#"Set "compress": "gzip""#),
    (b"BZh91AY&SY", r#"Set "compress": "bzip2""#),
    (b"PK\x03\x04", r#"Set "compress": "zip"; save a spreadsheet as CSV first"#),
    (b"\xd0\xcf\x11\xe0", "Save the spreadsheet as CSV"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Csv,
    /// Quotes are ordinary characters.
    Hive,
}

pub struct TextInput {
    pub(super) dialect: Dialect,
    encoding: &'static Encoding,
    pub(super) columns: Columns,
    skipped_lines: usize,
    comment: Option<u8>,
    /// `None` where DataX would have trimmed, and the job does not say.
    pub(super) trim: Option<bool>,
    /// Whether a line of only delimiters may be a spreadsheet's padding, rather than NULLs.
    pub(super) doubts_empty_rows: bool,
    pub(super) blank_lines: BlankLines,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum BlankLines {
    Skipped,
    /// In a file of one column, a blank line is how an empty value is written.
    RowsOfOneColumn,
    Rows,
}

impl TextInput {
    /// Reads every key that describes the text. `path` and `compress` are the caller's.
    pub fn configure(parameter: &Param<'_>, flavor: Flavor) -> Option<Self> {
        let config = parameter.get("csvReaderConfig");
        parameter.ignore(&["bufferSize"]);
        config.ignore(&["safetySwitch", "caseSensitive", "captureRawRecord"]);
        let (field, other) = (parameter.get("fieldDelimiter"), config.get("delimiter"));
        let (line, record) = (parameter.get("lineDelimiter"), config.get("recordDelimiter"));
        let quoting = Protection::configure_csv(&config);
        let dialect = Dialect {
            field: other.delimiter().or(field.delimiter()).unwrap_or_else(|| ",".into()),
            line: record.delimiter().or(line.delimiter()).unwrap_or_else(|| "\n".into()),
            null: parameter.get("nullFormat").text(),
            protection: match (ascii(&parameter.get("escapeChar")), flavor) {
                (Some(escape), _) => Protection::Escape(escape),
                (None, Flavor::Csv) => quoting,
                (None, Flavor::Hive) => Protection::None,
            },
        };
        dialect.check(parameter);
        let header = parameter.get("skipHeader").boolean().map(usize::from);
        let comment = ascii(&config.get("comment")).unwrap_or(b'#');
        let blank_lines = match config.get("skipEmptyRecords").boolean() {
            Some(false) => BlankLines::Rows,
            None if flavor == Flavor::Hive || dialect.null.as_deref() == Some("") => {
                BlankLines::RowsOfOneColumn
            }
            _ => BlankLines::Skipped,
        };
        Some(Self {
            doubts_empty_rows: flavor == Flavor::Csv && dialect.null.as_deref() != Some(""),
            dialect,
            encoding: parameter.get("encoding").encoding().unwrap_or(UTF_8),
            skipped_lines: parameter.get("skipLines").integer().or(header).unwrap_or(0),
            comment: config.get("useComments").boolean().unwrap_or(false).then_some(comment),
            trim: config
                .get("trimWhitespace")
                .boolean()
                .or((flavor == Flavor::Hive).then_some(false)),
            blank_lines,
            columns: Columns::configure(parameter)?,
        })
    }

    /// Reads one file, already decompressed. Blocks.
    pub fn read(&self, file: &mut dyn Read, name: &str, output: &mut Output) -> Result<()> {
        self.read_records(file, name, output).map_err(|error| error.at(name))
    }

    fn read_records(&self, file: &mut dyn Read, name: &str, output: &mut Output) -> Result<()> {
        let source = Source::new(file, self.encoding).map_err(unreadable)?;
        let mut records = Records::new(source, &self.dialect);
        let start = records.peek(16)?;
        if let Some((_, remedy)) = SIGNATURES.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Err(Error::fatal("this is not a text file").remedy(remedy));
        }
        let mut rows = Rows::new(self, name, output);
        for _ in 0..self.skipped_lines {
            if records.peek(1)?.is_empty() {
                break;
            }
            let delimiter = self.dialect.field.as_bytes();
            let line = records.skip_line()?;
            rows.header_is_one_field = memchr::memmem::find(line, delimiter).is_none();
        }
        loop {
            if self.comment.is_some() && records.peek(1)?.first() == self.comment.as_ref() {
                records.skip_line()?;
                continue;
            }
            match records.next()? {
                Some(record) => rows.take(&record)?,
                None => return rows.finish(),
            }
        }
    }
}
