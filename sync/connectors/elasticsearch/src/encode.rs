//! From a batch to the lines of a bulk request.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::DataType;
use bytes::Bytes;
use dagferry_base::{Message, message};
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::{Cells, Rejected, ValueError, cast, parse, print};
use dagferry_sync_core::{Context, Error, Result};

use crate::layout::{Action, Joined, Layout};
use crate::values::{close, string};

/// The server refuses a whole request for one longer id.
const MAX_ID_BYTES: usize = 512;

/// The lines of one row.
#[derive(Clone)]
pub(crate) struct Item {
    pub(crate) row: usize,
    pub(crate) lines: Range<usize>,
    /// Within the lines. A delete has none.
    pub(crate) document: Option<Range<usize>>,
}

/// Ids for rows that have none, so that sending a row again overwrites it.
pub(crate) struct MadeUpIds {
    prefix: String,
    count: u64,
}

impl MadeUpIds {
    pub(crate) fn new() -> Self {
        Self { prefix: std::iter::repeat_with(fastrand::alphanumeric).take(12).collect(), count: 0 }
    }

    /// Ascending ids are the fastest to index.
    fn write_next(&mut self, out: &mut Vec<u8>) {
        self.count += 1;
        out.extend(self.prefix.bytes());
        print::padded((self.count >> 32) as u32, 1, out);
        print::padded(self.count as u32, 10, out);
    }
}

/// Rows that cannot be written are reported as dirty, and have no item.
pub(crate) fn encode(
    batch: &RecordBatch,
    layout: &Layout,
    ids: &mut MadeUpIds,
    context: &Context,
) -> Result<(Bytes, Vec<Item>)> {
    let (given, wanted) = (batch.num_columns(), layout.columns.len());
    if given < wanted || given > wanted && !layout.takes_wider_rows {
        return Err(Error::bad_job(message!("elasticsearch-column-count", given, wanted)));
    }
    let mut rejected = Vec::new();
    let texts = Vec::from_iter((0..wanted).map(|at| {
        let texts = layout
            .steers(at)
            .then(|| cast(batch.column(at), &DataType::Utf8, context.formats()))?;
        Some(context.take_cast(texts, &layout.columns[at].name, &mut rejected))
    }));
    let cast = |&at: &usize| layout.columns[at].cast(batch.column(at), context, &mut rejected);
    let arrays = Vec::from_iter(layout.fields.iter().map(cast));
    let fields = layout.fields.iter().zip(&arrays).map(|(&at, array)| {
        let mut key = Vec::new();
        string(&layout.columns[at].name, &mut key);
        key.push(b':');
        (at, key, Cells::new(array.as_ref()))
    });
    let mut rows =
        Rows { layout, context, texts, fields: fields.collect(), ids, joined: String::new() };

    let mut is_rejected = vec![false; batch.num_rows()];
    rejected.iter().for_each(|it| is_rejected[it.row] = true);
    let (mut body, mut items) = (Vec::new(), Vec::new());
    for row in (0..batch.num_rows()).filter(|&row| !is_rejected[row]) {
        let start = body.len();
        match rows.write(row, &mut body) {
            Ok(document) => items.push(Item { row, lines: start..body.len(), document }),
            Err(reason) => {
                body.truncate(start);
                rejected.push(Rejected { row, reason });
            }
        }
    }
    context.report_rejected(batch, rejected)?;
    Ok((body.into(), items))
}

struct Rows<'a> {
    layout: &'a Layout,
    context: &'a Context,
    /// Of the columns that the action depends on.
    texts: Vec<Option<ArrayRef>>,
    /// A column's position, its quoted name, and its values.
    fields: Vec<(usize, Vec<u8>, Cells<'a>)>,
    ids: &'a mut MadeUpIds,
    joined: String,
}

impl Rows<'_> {
    /// Gives the place of the document.
    fn write(&mut self, row: usize, out: &mut Vec<u8>) -> Result<Option<Range<usize>>, Message> {
        let action = if self.is_deleted(row) { Action::Delete } else { self.layout.action };
        self.write_action(action, row, out)?;
        let (before, after) = match action {
            Action::Delete => return Ok(None),
            Action::Index | Action::Create => ("", "\n"),
            Action::Update => (r#"{"doc_as_upsert":true,"doc":"#, "}\n"),
        };
        out.extend(before.bytes());
        let start = out.len();
        self.write_document(row, out)?;
        let document = start..out.len();
        out.extend(after.bytes());
        Ok(Some(document))
    }

    fn write_action(
        &mut self,
        action: Action,
        row: usize,
        out: &mut Vec<u8>,
    ) -> Result<(), Message> {
        let layout = self.layout;
        out.extend(["{\"", action.name(), "\":{\"_id\":"].into_iter().flat_map(str::bytes));
        if layout.id.columns.is_empty() {
            out.push(b'"');
            self.ids.write_next(out);
            out.push(b'"');
        } else {
            let id = self.join(&layout.id, row).filter(|id| id.len() <= MAX_ID_BYTES);
            string(id.ok_or_else(|| message!("elasticsearch-bad-id", max = MAX_ID_BYTES))?, out);
        }
        for (key, joined) in
            [(r#","parent":"#, &layout.parent), (r#","routing":"#, &layout.routing)]
        {
            if let Some(text) = self.join(joined, row) {
                out.extend(key.bytes());
                string(text, out);
            } else if joined
                .columns
                .iter()
                .any(|&at| self.text(at, row).is_some_and(|it| !it.is_empty()))
            {
                return Err(message!("elasticsearch-partial-routing"));
            }
        }
        if let Some(text) = self.join(&layout.version, row) {
            let version =
                parse::integer(text.as_bytes()).filter(|it| (0..=i64::MAX.into()).contains(it));
            // With `external`, a row that is sent again would conflict with itself.
            out.extend(br#","version_type":"external_gte","version":"#);
            print::integer(
                version.ok_or_else(|| ValueError::DoesNotFit.about(excerpt(text)))?,
                out,
            );
        }
        if action == Action::Update {
            out.extend(br#","retry_on_conflict":5"#);
        }
        out.extend(b"}}\n");
        Ok(())
    }

    fn write_document(&self, row: usize, out: &mut Vec<u8>) -> Result<(), Message> {
        let Layout { columns, splitter, writes_nulls, .. } = self.layout;
        out.push(b'{');
        for (at, key, cells) in &self.fields {
            let (column, value) = (&columns[*at], cells.get(row));
            if value.is_none() && !writes_nulls {
                continue;
            }
            out.extend_from_slice(key);
            match value {
                None => out.extend(b"null"),
                Some(value) => (column.write(value, splitter, self.context.formats(), out))
                    .map_err(|reason| {
                        reason.at(message!("elasticsearch-in-column", column = column.name))
                    })?,
            }
            out.push(b',');
        }
        close(b'}', out);
        Ok(())
    }

    fn is_deleted(&self, row: usize) -> bool {
        self.layout.delete_by.iter().any(|conditions| {
            conditions.iter().all(|condition| {
                let text = self.text(condition.column, row);
                text.is_some_and(|text| condition.values.iter().any(|value| value == text))
            })
        })
    }

    /// `None` if a part is NULL, or the whole is empty.
    fn join(&mut self, joined: &Joined, row: usize) -> Option<&str> {
        self.joined.clear();
        for (count, &at) in joined.columns.iter().enumerate() {
            let separator = if count == 0 { "" } else { &joined.separator };
            self.joined.extend([separator, text_at(&self.texts, at, row)?]);
        }
        Some(self.joined.as_str()).filter(|text| !text.is_empty())
    }

    fn text(&self, at: usize, row: usize) -> Option<&str> {
        text_at(&self.texts, at, row)
    }
}

fn text_at(texts: &[Option<ArrayRef>], at: usize, row: usize) -> Option<&str> {
    let texts = texts[at].as_ref()?.as_string::<i32>();
    texts.is_valid(row).then(|| texts.value(row))
}
