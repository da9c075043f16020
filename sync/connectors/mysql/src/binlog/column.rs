//! What the log does not say of a column: its name, sign, labels and character set.

use dagferry_base::message;
use dagferry_sql::catalog::Capacity;
use dagferry_sync_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::catalog::labels;
use crate::character_sets::{Decoding, decoding};

/// Checkpoints store these.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Column {
    pub(super) id: u32,
    pub(super) name: String,
    /// As the catalog spells it: `int(10) unsigned`.
    #[serde(rename = "type")]
    pub(super) declared: String,
    /// Empty unless it holds text.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) character_set: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_nullable: bool,
    /// `AUTO_INCREMENT`, which replaces each NULL and 0 when a column gets it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_numbered: bool,
}

/// How to read a column's bytes, beyond what its type in the log says.
pub(super) enum Interpretation {
    Plain,
    Unsigned,
    Bits(u32),
    Text(Decoding),
    /// The log drops the zeros at the end.
    Padded(usize),
    Uuid,
    Labels(Vec<String>),
}

impl Column {
    /// The first word of the type.
    pub(super) fn kind(&self) -> &str {
        self.declared.split(['(', ' ']).next().unwrap_or_default()
    }

    pub(super) fn is_text(&self) -> bool {
        matches!(self.kind(), "char" | "varchar" | "enum" | "set") || self.kind().ends_with("text")
    }

    fn size(&self) -> Option<usize> {
        self.declared.split(['(', ')']).nth(1)?.parse().ok()
    }

    pub(super) fn fraction_digits(&self) -> usize {
        let is_time = matches!(self.kind(), "datetime" | "time" | "timestamp");
        self.size().filter(|_| is_time).unwrap_or(0)
    }

    /// Another version of the server may spell the same type otherwise.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.name == other.name && self.widens(other) && other.widens(self)
    }

    /// For texts and blobs, whose limit in bytes a [`Capacity`] does not have.
    fn max_bytes(&self) -> Option<usize> {
        match self.kind() {
            "tinytext" | "tinyblob" => Some(0xff),
            "text" | "blob" => Some(0xffff),
            "mediumtext" | "mediumblob" => Some(0xff_ffff),
            "longtext" | "longblob" => Some(0xffff_ffff),
            "varchar" => self.size().map(|characters| characters * 4),
            _ => None,
        }
    }

    fn has_character_set_of(&self, other: &Self) -> bool {
        self.character_set.trim_end_matches("mb3") == other.character_set.trim_end_matches("mb3")
    }

    /// Whether the rows keep their values when `old` is altered to this.
    pub(super) fn widens(&self, old: &Self) -> bool {
        Capacity::of(&self.declared).widens(&Capacity::of(&old.declared))
            && labels(&self.declared).starts_with(&labels(&old.declared))
            && (self.character_set == "utf8mb4" || self.has_character_set_of(old))
            && self.max_bytes().zip(old.max_bytes()).is_none_or(|(now, was)| now >= was)
            && (self.is_nullable || !old.is_nullable)
            && (old.is_numbered || !self.is_numbered)
    }

    /// These formats hide where the next column begins, so they matter even if the job skips them.
    pub(super) fn check_format(&self) -> Result<()> {
        let column = &self.name;
        if self.declared.contains("COMPRESSED*/") {
            Err(Error::bad_job(message!("binlog-compressed-column", column)))
        } else if self.declared.ends_with("mariadb-5.3 */") && self.fraction_digits() > 0 {
            Err(Error::bad_job(message!("binlog-old-time-format", column)))
        } else {
            Ok(())
        }
    }

    /// `actual` is what the job says that text really is, whatever the column declares.
    pub(super) fn interpretation(&self, actual: Decoding) -> Result<Interpretation> {
        let column = &self.name;
        Ok(match (self.kind(), &*self.character_set) {
            ("enum" | "set", "utf8mb4") if self.declared.contains('?') => {
                return Err(Error::bad_job(message!("binlog-ambiguous-label", column)));
            }
            ("enum" | "set", _) => Interpretation::Labels(labels(&self.declared)),
            ("bit", _) => Interpretation::Bits(self.size().unwrap_or(1) as u32),
            ("uuid", _) => Interpretation::Uuid,
            (kind @ ("inet4" | "inet6"), _) => {
                return Err(Error::bad_job(message!("binlog-unsupported-type", column, kind)));
            }
            ("binary", _) => Interpretation::Padded(self.size().unwrap_or(1)),
            (_, "") if self.declared.contains("unsigned") => Interpretation::Unsigned,
            (_, "") => Interpretation::Plain,
            (_, charset) => Interpretation::Text(decoding(charset, actual).ok_or_else(|| {
                Error::bad_job(message!("binlog-unsupported-charset", column, charset))
            })?),
        })
    }
}
