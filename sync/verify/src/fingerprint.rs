//! One spelling for a row, whichever side it is read from: what the target's columns make of it,
//! and then what its own server prints of it.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, RecordBatch};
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
use super::server_text::{Rule, TEXTS};

/// In place of a cell's length.
const NULL: u32 = u32::MAX;
/// Begins a value that the column cannot hold, so that it equals none that it can.
const REJECTED: &[u8] = b"(unfit) ";

pub(super) struct Fingerprinter {
    /// Those that are compared.
    columns: Vec<(TableColumn, Normalization)>,
    /// Their positions in the target's rows.
    positions: Vec<usize>,
    /// Among `columns`, as is the next.
    key: Vec<usize>,
    by_value: Vec<usize>,
    by_name: bool,
    /// For the texts that end each row.
    rules: Vec<Rule>,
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
        let Queries { compared, by_value, by_name, rules, .. } = queries;
        Ok(Self {
            columns: compared.iter().map(with_respelling).collect(),
            key: (0..compared.len())
                .filter(|&at| table.key.positions.contains(&compared[at]))
                .collect(),
            positions: compared.clone(),
            by_name: *by_name,
            by_value: by_value.clone(),
            rules: rules.iter().map(|&(_, rule)| rule).collect(),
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
            by_value: (0..fields.len()).collect(),
            by_name: false,
            rules: Vec::new(),
            formats: formats.clone(),
        }
    }

    pub(super) fn without_texts(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let fields = batch.schema_ref().fields().iter().rev().take(self.rules.len());
        let width =
            batch.num_columns() - fields.take_while(|it| it.name().starts_with(TEXTS)).count();
        Ok(batch.project(&(0..width).collect::<Vec<_>>())?)
    }

    /// Calls `each` for every row of one side's query, whole or brief, in order.
    pub(super) fn take(
        &self,
        batch: &RecordBatch,
        side: Side,
        each: impl FnMut(&Fingerprint) -> Result<()>,
    ) -> Result<()> {
        let values = self.without_texts(batch)?;
        let texts = &batch.columns()[values.num_columns()..];
        if values.num_columns() == self.by_value.len() && self.by_value.len() < self.columns.len() {
            return self.print(&values, texts, each);
        }
        if side != Side::Reader {
            if self.positions.iter().any(|&position| position >= values.num_columns()) {
                return Err(Error::fatal(message!(
                    "verify-too-few-columns",
                    count = values.num_columns()
                )));
            }
            return self.print(&self.compared_values(&values, &self.positions)?, texts, each);
        }
        let read: Vec<_> =
            values.schema_ref().fields().iter().map(|it| it.name().clone()).collect();
        let written: Vec<_> = self.columns.iter().map(|(column, _)| column.name.clone()).collect();
        let positions = pair(&read, &written, self.by_name)?;
        self.print(&self.compared_values(&values, &positions)?, texts, each)
    }

    /// `positions` says where each of the compared columns is.
    fn compared_values(&self, rows: &RecordBatch, positions: &[usize]) -> Result<RecordBatch> {
        Ok(rows.project(&self.by_value.iter().map(|&at| positions[at]).collect::<Vec<_>>())?)
    }

    /// The key of a row that has the target's columns, and no texts.
    pub(super) fn key_of(&self, row: &RecordBatch) -> Result<Vec<u8>> {
        let mut key = Vec::new();
        self.print(&self.compared_values(row, &self.positions)?, &[], |print| {
            key.clone_from(&print.key);
            Ok(())
        })?;
        Ok(key)
    }

    /// `batch` has the columns that are compared by value.
    fn print(
        &self,
        batch: &RecordBatch,
        texts: &[ArrayRef],
        mut each: impl FnMut(&Fingerprint) -> Result<()>,
    ) -> Result<()> {
        let texts: Vec<_> = texts.iter().map(as_bytes).collect::<Result<_>>()?;
        let formats =
            Formats { booleans: Booleans::Digits, binary: Bytes::Raw, ..canonical_formats() };
        let pairs = || self.by_value.iter().zip(batch.columns());
        let stored: Vec<_> =
            pairs().map(|(&at, given)| self.store(&self.columns[at].0, given)).collect();
        let columns = pairs().zip(&stored).map(|((at, given), (array, is_rejected))| {
            let cells = [array, given].map(|it| TextFormatter::new(it.as_ref(), &formats));
            (cells, is_rejected, self.columns[*at].1, self.key.contains(at))
        });
        let columns: Vec<_> = columns.collect();

        let mut print = Fingerprint::default();
        for row in 0..batch.num_rows() {
            print.key.clear();
            print.row.clear();
            for ([stored, given], is_rejected, respelling, is_key) in &columns {
                let start = print.row.len();
                let cells = if is_rejected[row] { given } else { stored };
                print.row.extend(NULL.to_le_bytes());
                if !cells.is_null(row) {
                    let text = print.row.len();
                    if is_rejected[row] {
                        print.row.extend_from_slice(REJECTED);
                    }
                    let written = cells.write(row, &mut print.row);
                    written.map_err(|error| Error::fatal(error.to_message()))?;
                    undo(*respelling, &mut print.row, text);
                    let length = (print.row.len() - text) as u32;
                    print.row[start..text].copy_from_slice(&length.to_le_bytes());
                }
                if *is_key {
                    print.key.extend_from_slice(&print.row[start..]);
                }
            }
            let mut rules = self.rules.iter();
            for texts in &texts {
                let joined = if texts.is_valid(row) { texts.value(row) } else { b"" };
                for (text, rule) in joined.split(|&byte| byte == b'|').zip(&mut rules) {
                    let start = print.row.len();
                    rule.normalize(text, &mut print.row);
                    print.row.extend(((print.row.len() - start) as u32).to_le_bytes());
                }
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

/// A server may send its texts as bytes.
fn as_bytes(texts: &ArrayRef) -> Result<BinaryArray> {
    let bytes = texts.as_string_opt::<i32>().cloned().map(BinaryArray::from);
    let bytes = bytes.or_else(|| texts.as_binary_opt().cloned());
    bytes.ok_or_else(|| Error::internal(texts.data_type()))
}
