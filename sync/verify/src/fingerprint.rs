//! One spelling for a row, whichever side it is read from: what the target's columns make of it,
//! and then what its own server prints of it.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::Field;
use dagferry_base::{ToMessage, message};
use dagferry_shards::KeyedTable;
use dagferry_sql::catalog::DeclaredColumn;
use dagferry_sql::{Normalization, Session, Storage, TableColumn, canonical_formats};
use dagferry_sync_core::value::{Booleans, Bytes, Formats, Mark, TextFormatter};
use dagferry_sync_core::{Error, Result, Side};

use super::pairing::pair;
use super::queries::Queries;
use super::respelling::undo;
use super::server_text::Rule;

/// In place of a cell's length.
const NULL: u32 = u32::MAX;
/// Begins a value that the column cannot hold, so that it equals none that it can.
const REJECTED: &[u8] = b"(unfit) ";

pub(super) struct Fingerprinter {
    /// Those that are compared.
    columns: Vec<(TableColumn, Normalization)>,
    /// Their positions in the target's rows.
    positions: Vec<usize>,
    /// Among `columns`.
    key: Vec<usize>,
    by_name: bool,
    /// For the texts that end each row.
    rules: Vec<(usize, Rule)>,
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
        table: &KeyedTable,
        queries: &Queries,
        formats: &Formats,
        session: &mut Session,
    ) -> Result<Self> {
        let printer = session.database().value_printer();
        let declared = session.database().catalog()?.columns(session, &table.name).await?;
        let with_respelling = |&position: &usize| {
            let column = table.columns()[position].clone();
            let respelling = match *column.storage.inner() {
                Storage::Number { .. } | Storage::Hours(_) => Normalization::TrailingZeros,
                Storage::RoundedFloat { scale } => Normalization::Rounding(scale),
                _ => DeclaredColumn::find(&declared, &column.name)
                    .zip(printer)
                    .map_or(Normalization::None, |(column, printer)| printer.respelling(column)),
            };
            (column, respelling)
        };
        let Queries { compared, by_name, rules, .. } = queries;
        Ok(Self {
            columns: compared.iter().map(with_respelling).collect(),
            key: (0..compared.len())
                .filter(|&at| table.key.positions.contains(&compared[at]))
                .collect(),
            positions: compared.clone(),
            by_name: *by_name,
            rules: rules.clone(),
            formats: formats.clone(),
        })
    }

    /// For a target that is no SQL table. Its columns are the source's, by position.
    pub(super) fn of_fields(fields: &[Field], key: Vec<usize>, formats: &Formats) -> Self {
        let column = |field: &Field| {
            let storage = Storage::Typed(field.data_type().clone());
            let respelling = if Mark::Padded.is_on(field) {
                Normalization::Padding(b' ')
            } else {
                Normalization::None
            };
            (TableColumn { name: field.name().clone(), storage }, respelling)
        };
        Self {
            columns: fields.iter().map(column).collect(),
            positions: (0..fields.len()).collect(),
            key,
            by_name: false,
            rules: Vec::new(),
            formats: formats.clone(),
        }
    }

    pub(super) fn without_texts(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let width = batch.num_columns().saturating_sub(self.rules.len());
        Ok(batch.project(&(0..width).collect::<Vec<_>>())?)
    }

    /// Calls `each` for every row of one side's query, in order.
    pub(super) fn take(
        &self,
        batch: &RecordBatch,
        side: Side,
        each: impl FnMut(&Fingerprint) -> Result<()>,
    ) -> Result<()> {
        let values = self.without_texts(batch)?;
        let texts = &batch.columns()[values.num_columns()..];
        if side != Side::Reader {
            if self.positions.iter().any(|&position| position >= values.num_columns()) {
                return Err(Error::fatal(message!(
                    "verify-too-few-columns",
                    count = values.num_columns()
                )));
            }
            return self.print(&values.project(&self.positions)?, texts, each);
        }
        let read: Vec<_> =
            values.schema_ref().fields().iter().map(|it| it.name().clone()).collect();
        let written: Vec<_> = self.columns.iter().map(|(column, _)| column.name.clone()).collect();
        self.print(&values.project(&pair(&read, &written, self.by_name)?)?, texts, each)
    }

    /// The key of a row that has the target's columns, and no texts.
    pub(super) fn key_of(&self, row: &RecordBatch) -> Result<Vec<u8>> {
        let mut key = Vec::new();
        self.print(&row.project(&self.positions)?, &[], |print| {
            key.clone_from(&print.key);
            Ok(())
        })?;
        Ok(key)
    }

    fn print(
        &self,
        batch: &RecordBatch,
        texts: &[ArrayRef],
        mut each: impl FnMut(&Fingerprint) -> Result<()>,
    ) -> Result<()> {
        let texts: Vec<_> = texts.iter().map(|it| it.as_string_opt::<i32>()).collect();
        // Through a subquery, only the text tells the two instants of a repeated hour apart.
        let mut is_by_text = vec![false; self.columns.len()];
        for &(position, rule) in &self.rules {
            is_by_text[position] = matches!(rule, Rule::Instant(_));
        }
        let formats =
            Formats { booleans: Booleans::Digits, binary: Bytes::Raw, ..canonical_formats() };
        let pairs = || self.columns.iter().zip(batch.columns());
        let stored: Vec<_> = pairs().map(|((it, _), given)| self.store(it, given)).collect();
        let columns =
            pairs().zip(&stored).map(|(((_, respelling), given), (array, is_rejected))| {
                let cells = [array, given].map(|it| TextFormatter::new(it.as_ref(), &formats));
                (cells, is_rejected, *respelling)
            });
        let columns: Vec<_> = columns.collect();

        let (mut print, mut text) = (Fingerprint::default(), Vec::new());
        for row in 0..batch.num_rows() {
            print.key.clear();
            print.row.clear();
            for (position, ([stored, given], is_rejected, respelling)) in columns.iter().enumerate()
            {
                let start = print.row.len();
                text.clear();
                let cells = if is_rejected[row] { given } else { stored };
                if cells.is_null(row) {
                    print.row.extend(NULL.to_le_bytes());
                } else {
                    text.extend_from_slice(if is_rejected[row] { REJECTED } else { b"" });
                    cells
                        .write(row, &mut text)
                        .map_err(|error| Error::fatal(error.to_message()))?;
                    let text = undo(*respelling, &text);
                    print.row.extend((text.len() as u32).to_le_bytes());
                    print.row.extend_from_slice(&text);
                }
                if self.key.contains(&position) {
                    print.key.extend_from_slice(&print.row[start..]);
                } else if is_by_text[position] {
                    print.row.truncate(start);
                }
            }
            for ((_, rule), texts) in self.rules.iter().zip(&texts) {
                let start = print.row.len();
                if let Some(texts) = texts.filter(|texts| texts.is_valid(row)) {
                    rule.normalize(texts.value(row), &mut print.row);
                }
                print.row.extend(((print.row.len() - start) as u32).to_le_bytes());
            }
            each(&print)?;
        }
        Ok(())
    }

    /// The values as the column would hold them, and for each whether it cannot.
    fn store(&self, column: &TableColumn, given: &ArrayRef) -> (ArrayRef, Vec<bool>) {
        let cast = column.storage.convert(given, &self.formats, true);
        let mut is_rejected = vec![false; given.len()];
        cast.rejected.iter().for_each(|rejected| is_rejected[rejected.row] = true);
        (cast.array, is_rejected)
    }

    /// A key, for people.
    pub(super) fn describe(&self, mut key: &[u8]) -> String {
        let columns = self.columns.iter().enumerate();
        let columns = columns.filter(|(position, _)| self.key.contains(position));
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
