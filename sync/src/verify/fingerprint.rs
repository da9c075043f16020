//! One spelling for a row, whichever side it is read from: what the target's columns make of it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use arrow_array::{Array, ArrayRef, RecordBatch};
use serde_json::from_str;
use serde_json::value::RawValue;

use crate::database::{Column, Session, Storage, canonical_formats};
use crate::database::{TargetFamily, check_width};
use crate::shards::Key;
use crate::value::{Booleans, Bytes, Formats, TextFormatter, parse};
use crate::{Error, Result};

/// In place of a cell's length.
const NULL: u32 = u32::MAX;
/// Begins a value that the column cannot hold, so that it equals none that it can.
const UNFIT: &[u8] = b"(unfit) ";

const DEEPEST_JSON: u8 = 100;

/// What a server changes in a value without changing its meaning.
#[derive(Clone, Copy, PartialEq)]
enum Liberty {
    None,
    Padding(u8),
    /// Zeros at the end of a fraction.
    Zeros,
    Rounding(u8),
    LetterCase,
    /// The white space and the order of keys.
    Json,
}

/// By the first word of a column's type.
const LIBERTIES: &[(&str, Liberty)] = &[
    ("char", Liberty::Padding(b' ')),
    ("bpchar", Liberty::Padding(b' ')),
    ("binary", Liberty::Padding(0)),
    ("uuid", Liberty::LetterCase),
    ("json", Liberty::Json),
    ("jsonb", Liberty::Json),
];

pub(super) struct Fingerprinter {
    columns: Vec<(Column, Liberty)>,
    key: Key,
    /// The job's, by which the writer converts.
    formats: Formats,
}

/// A row's cells, each behind its length.
#[derive(Clone, Default)]
pub(super) struct Fingerprint {
    pub(super) key: Vec<u8>,
    pub(super) row: Vec<u8>,
}

impl Fingerprinter {
    pub(super) async fn new(
        table: &str,
        columns: Vec<Column>,
        key: Key,
        formats: &Formats,
        session: &mut Session,
    ) -> Result<Self> {
        let types = match TargetFamily::of(session.database())? {
            TargetFamily::MySql => session.query(&format!("SHOW COLUMNS FROM {table}")).await?.rows,
            TargetFamily::Postgres => {
                let sql = format!(
                    "SELECT attname, typname FROM pg_attribute JOIN pg_type t ON t.oid = atttypid \
                     WHERE attrelid = {}::regclass",
                    session.database().dialect().literal(table)
                );
                session.query(&sql).await?.rows
            }
            TargetFamily::Sqlite => Vec::new(),
        };
        let declared = |name: &str| {
            let is_it = |row: &&Vec<Option<String>>| {
                row[0].as_ref().is_some_and(|it| it.eq_ignore_ascii_case(name))
            };
            let word = types.iter().find(is_it)?.get(1)?.as_ref()?.split('(').next()?;
            LIBERTIES.iter().find_map(|&(known, liberty)| (known == word).then_some(liberty))
        };
        let with_liberty = |column: Column| {
            let liberty = match *column.storage.inner() {
                Storage::Number { .. } | Storage::Hours(_) => Liberty::Zeros,
                Storage::RoundedFloat { scale } => Liberty::Rounding(scale),
                _ => declared(&column.name).unwrap_or(Liberty::None),
            };
            (column, liberty)
        };
        let columns = columns.into_iter().map(with_liberty).collect();
        Ok(Self { columns, key, formats: formats.clone() })
    }

    /// Calls `each` for every row, in order.
    pub(super) fn take(
        &self,
        batch: &RecordBatch,
        mut each: impl FnMut(&Fingerprint) -> Result<()>,
    ) -> Result<()> {
        check_width(batch.num_columns(), self.columns.len())?;
        let spelling =
            Formats { booleans: Booleans::Digits, binary: Bytes::Raw, ..canonical_formats() };
        let pairs = || self.columns.iter().zip(batch.columns());
        let stored: Vec<_> = pairs().map(|((it, _), given)| self.store(it, given)).collect();
        let columns = pairs().zip(&stored).map(|(((_, liberty), given), (array, unfit))| {
            let cells = [array, given].map(|it| TextFormatter::new(it.as_ref(), &spelling));
            (cells, unfit, *liberty)
        });
        let columns: Vec<_> = columns.collect();

        let (mut print, mut text) = (Fingerprint::default(), Vec::new());
        for row in 0..batch.num_rows() {
            print.key.clear();
            print.row.clear();
            for (position, ([stored, given], unfit, liberty)) in columns.iter().enumerate() {
                let start = print.row.len();
                text.clear();
                let cells = if unfit[row] { given } else { stored };
                if cells.is_null(row) {
                    print.row.extend(NULL.to_le_bytes());
                } else {
                    text.extend_from_slice(if unfit[row] { UNFIT } else { b"" });
                    cells.write(row, &mut text).map_err(Error::fatal)?;
                    let text = liberty.undo(&text);
                    print.row.extend((text.len() as u32).to_le_bytes());
                    print.row.extend_from_slice(&text);
                }
                if self.key.positions.contains(&position) {
                    print.key.extend_from_slice(&print.row[start..]);
                }
            }
            each(&print)?;
        }
        Ok(())
    }

    /// The values as the column would hold them, and for each whether it cannot.
    fn store(&self, column: &Column, given: &ArrayRef) -> (ArrayRef, Vec<bool>) {
        let cast = column.storage.convert(given, &self.formats, true);
        let mut unfit = vec![false; given.len()];
        cast.rejected.iter().for_each(|rejected| unfit[rejected.row] = true);
        (cast.array, unfit)
    }

    /// A key, for people.
    pub(super) fn describe(&self, mut key: &[u8]) -> String {
        let columns = self.columns.iter().enumerate();
        let columns = columns.filter(|(position, _)| self.key.positions.contains(position));
        let parts = columns.filter_map(|(_, (column, _))| {
            let (length, rest) = key.split_first_chunk()?;
            let (cell, rest) = match u32::from_le_bytes(*length) {
                NULL => (&b"NULL"[..], rest),
                length => rest.split_at_checked(length as usize)?,
            };
            key = rest;
            Some(match str::from_utf8(cell) {
                Ok(text) if !text.contains(char::is_control) => format!("{}={text}", column.name),
                _ => format!("{}=0x{}", column.name, hex::encode(cell)),
            })
        });
        parts.collect::<Vec<_>>().join(", ")
    }
}

impl Liberty {
    fn undo(self, text: &[u8]) -> Cow<'_, [u8]> {
        fn trim(text: &[u8], byte: u8) -> &[u8] {
            &text[..text.iter().rposition(|&it| it != byte).map_or(0, |last| last + 1)]
        }
        let respelt = match self {
            Self::Padding(byte) => return trim(text, byte).into(),
            Self::Zeros if text.contains(&b'.') && !text.iter().any(u8::is_ascii_alphabetic) => {
                return trim(trim(text, b'0'), b'.').into();
            }
            Self::None | Self::Zeros => None,
            Self::LetterCase => Some(text.to_ascii_lowercase()),
            Self::Rounding(scale) => parse::float(text)
                .map(|float| format!("{float:.0$}", usize::from(scale)).into_bytes()),
            Self::Json => str::from_utf8(text).ok().and_then(|it| tidy_json(it, 0)).map(Into::into),
        };
        respelt.map_or(text.into(), Cow::Owned)
    }
}

/// Sorts the keys and drops the white space. Numbers keep all their digits.
fn tidy_json(text: &str, depth: u8) -> Option<String> {
    let text = text.trim();
    let inner = |value: &RawValue| tidy_json(value.get(), depth + 1);
    let joined = |parts: Option<Vec<String>>| Some(parts?.join(","));
    Some(match text.bytes().next().filter(|_| depth < DEEPEST_JSON)? {
        b'{' => {
            let members: BTreeMap<String, &RawValue> = from_str(text).ok()?;
            let parts = members.iter().map(|(key, it)| Some(format!("{key:?}:{}", inner(it)?)));
            format!("{{{}}}", joined(parts.collect())?)
        }
        b'[' => {
            let items: Vec<&RawValue> = from_str(text).ok()?;
            format!("[{}]", joined(items.into_iter().map(inner).collect())?)
        }
        b'"' => format!("{:?}", from_str::<String>(text).ok()?),
        _ => String::from_utf8_lossy(&Liberty::Zeros.undo(text.as_bytes())).into_owned(),
    })
}
