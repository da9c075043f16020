//! Rows as lines of delimited text: CSV, Hive's text files, and databases' bulk formats.

mod encode;

use dagferry_base::message;
pub use encode::{Encoded, Encoder};

use crate::Param;

/// Whole lines that a reader found just as the writer's [`Encoder`] would print their rows.
pub struct Lines {
    pub text: Vec<u8>,
    pub rows: u64,
    /// The size of their values, as statistics count it.
    pub nominal_bytes: u64,
}

#[derive(Clone, Debug)]
pub struct Dialect {
    pub field: String,
    pub line: String,
    /// How NULL is spelt. With none, it is written as an empty field and never read.
    pub null: Option<String>,
    pub protection: Protection,
}

/// What keeps a delimiter or a line break within a value from breaking its row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Protection {
    /// Nothing does, so such a row is dirty.
    None,
    /// This byte goes before a delimiter and before itself; line breaks become `\n` and `\r`.
    /// Hive's `ESCAPED BY`, MySQL's `LOAD DATA` and PostgreSQL's `COPY` all read it.
    Escape(u8),
    /// They are replaced by this text, which changes the value.
    Replace(String),
    Quote(Quoting),
    /// Line breaks are shown as `\n` and `\r`. This is for people, and cannot be read back.
    Show,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quoting {
    pub quote: u8,
    /// Stands before a quote within quotes: the quote itself, or a backslash.
    pub escape: u8,
    /// Quote every value, not just those that need it.
    pub always: bool,
}

impl Protection {
    /// Reads a writer's `escapeChar` and `delimiterReplacement`.
    pub fn configure(parameter: &Param<'_>) -> Self {
        let replacement = parameter.get("delimiterReplacement");
        match (ascii(&parameter.get("escapeChar")), replacement.text()) {
            (Some(_), Some(_)) => {
                replacement.fault(message!("jobfile-escape-and-replacement"));
                Self::None
            }
            (Some(escape), None) => Self::Escape(escape),
            (None, Some(replacement)) => Self::Replace(replacement),
            (None, None) => Self::None,
        }
    }

    /// Reads the quoting keys of `csvReaderConfig` or `csvWriterConfig`.
    pub fn configure_csv(config: &Param<'_>) -> Self {
        let quote = ascii(&config.get("textQualifier")).unwrap_or(b'"');
        let escape =
            config.get("escapeMode").choice(&[("1", quote), ("2", b'\\')]).unwrap_or(quote);
        let always = config.get("forceQualifier").boolean().unwrap_or(false);
        match config.get("useTextQualifier").boolean() {
            Some(false) if escape == b'\\' => Self::Escape(escape),
            Some(false) => Self::None,
            _ => Self::Quote(Quoting { quote, escape, always }),
        }
    }
}

impl Dialect {
    /// The quote and the escape. A line that has neither is split at each delimiter.
    pub fn marks(&self) -> Option<[u8; 2]> {
        match self.protection {
            Protection::Quote(quoting) => Some([quoting.quote, quoting.escape]),
            Protection::Escape(escape) => Some([escape, escape]),
            _ => None,
        }
    }

    /// Records a fault if text in this dialect could not be split again.
    pub fn check(&self, parameter: &Param<'_>) {
        let mark = match self.protection {
            Protection::Escape(mark) | Protection::Quote(Quoting { quote: mark, .. }) => Some(mark),
            _ => None,
        };
        let breaks_line = |text: &str| text.contains(['\r', '\n']) || text.contains(&self.line);
        if breaks_line(&self.field)
            || mark.is_some_and(|mark| self.field.as_bytes().contains(&mark))
        {
            parameter.get("fieldDelimiter").fault(message!("jobfile-bad-field-delimiter"));
        }
        let is_letter = |text: &str| text.starts_with(|first: char| first.is_ascii_alphanumeric());
        if matches!(self.protection, Protection::Escape(_))
            && (is_letter(&self.field) || is_letter(&self.line))
        {
            parameter.get("escapeChar").fault(message!("jobfile-unescapable-delimiter"));
        }
        if self.null.as_ref().is_some_and(|null| breaks_line(null) || null.contains(&self.field)) {
            parameter.get("nullFormat").fault(message!("jobfile-bad-null-format"));
        }
    }
}

/// One ASCII character.
pub fn ascii(param: &Param<'_>) -> Option<u8> {
    match param.delimiter()?.as_bytes() {
        &[byte] => Some(byte),
        _ => {
            param.fault(message!("jobfile-not-one-character"));
            None
        }
    }
}
