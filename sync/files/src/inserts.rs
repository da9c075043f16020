//! `"fileFormat": "sql"`: an `INSERT` statement for each row.

use arrow_array::RecordBatch;
use arrow_schema::DataType;
use dagferry_base::{ToMessage, message};
use dagferry_sync_core::value::{Booleans, Bytes, Formats, Rejected, TextFormatter, ValueError};
use dagferry_sync_core::{Context, Error, Notice, Param, Result};

use crate::{Compression, FileEncoder, FileFormat, FileWrite, write_error};

#[derive(Clone)]
pub(super) struct Inserts {
    /// `INSERT INTO t(a,b) VALUES(`
    opening: String,
    width: usize,
    /// Backticks mean MySQL, whose strings take a backslash for an escape.
    doubles_backslashes: bool,
    rows_per_commit: usize,
    formats: Formats,
    compression: Option<Compression>,
    extension: String,
}

impl Inserts {
    pub(super) fn configure(
        parameter: &Param<'_>,
        formats: Formats,
        compression: Option<Compression>,
        extension: String,
    ) -> Option<Self> {
        let table = parameter.require("table").non_blank();
        let quote = parameter.require("quoteChar").choice(&[("`", "`"), ("\"", "\"")]);
        let columns = parameter.require("header").texts();
        let rows_per_commit = parameter.get("commitSize").positive().unwrap_or(2000);
        let (table, quote) = table.zip(quote)?;
        let quoted =
            |name: &String| format!("{quote}{}{quote}", name.replace(quote, &quote.repeat(2)));
        let names: Vec<_> = columns.iter().map(quoted).collect();
        Some(Self {
            opening: format!("INSERT INTO {table}({}) VALUES(", names.join(",")),
            width: names.len(),
            doubles_backslashes: quote == "`",
            rows_per_commit,
            formats: Formats { booleans: Booleans::Digits, binary: Bytes::Hex, ..formats },
            compression,
            extension,
        })
    }
}

impl FileFormat for Inserts {
    fn extension(&self) -> String {
        self.extension.clone()
    }

    fn start(&self, file: Box<dyn FileWrite>, context: &Context) -> Result<Box<dyn FileEncoder>> {
        let file = Compression::wrap(self.compression, file)?;
        Ok(Box::new(Script { inserts: self.clone(), file, rows: 0, context: context.clone() }))
    }
}

const COMMIT: &[u8] = b"commit;\n";

struct Script {
    inserts: Inserts,
    file: Box<dyn FileWrite>,
    rows: usize,
    context: Context,
}

impl FileEncoder for Script {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let Inserts { opening, width, doubles_backslashes, rows_per_commit, formats, .. } =
            &self.inserts;
        if batch.num_columns() != *width {
            let given = batch.num_columns();
            return Err(Error::bad_job(message!("txtfile-column-count", given, width)));
        }
        let columns: Vec<_> = (batch.columns().iter())
            .map(|column| {
                let kind = column.data_type();
                (TextFormatter::new(column, formats), *kind == DataType::Binary, kind.is_temporal())
            })
            .collect();
        let (mut out, mut text, mut rejected) = (Vec::new(), Vec::new(), Vec::new());
        let mut cut_times = 0;
        for row in 0..batch.num_rows() {
            let start = out.len();
            out.extend_from_slice(opening.as_bytes());
            let written = columns.iter().try_for_each(|(column, is_binary, is_time)| {
                if column.is_null(row) {
                    out.extend_from_slice(b"NULL,");
                    return Ok(());
                }
                text.clear();
                column.write(row, &mut text)?;
                cut_times += u64::from(*is_time && column.cuts(row));
                out.extend_from_slice(if *is_binary { b"X'" } else { b"'" });
                for &byte in &text {
                    out.extend(
                        (byte == b'\'' || byte == b'\\' && *doubles_backslashes).then_some(byte),
                    );
                    out.push(byte);
                }
                out.extend_from_slice(b"',");
                Ok::<_, ValueError>(())
            });
            if let Err(error) = written {
                out.truncate(start);
                rejected.push(Rejected { row, reason: error.to_message() });
                continue;
            }
            out.pop();
            out.extend_from_slice(b");\n");
            self.rows += 1;
            if self.rows.is_multiple_of(*rows_per_commit) {
                out.extend_from_slice(COMMIT);
            }
        }
        self.context.notice(Notice::RoundedTime, cut_times);
        self.context.report_rejected(batch, rejected)?;
        self.file.write_all(&out).map_err(write_error)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.file.write_all(COMMIT).and_then(|()| self.file.close()).map_err(write_error)
    }
}
