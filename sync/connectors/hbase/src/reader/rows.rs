//! The mode `normal`: a record for each row, with the newest version of its cells.

use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, BinaryBuilder};
use arrow_array::{ArrayRef, BinaryArray, RecordBatch};
use dagferry_base::message;
use dagferry_sync_core::batch::{field_for, repeated, with_fields, without};
use dagferry_sync_core::{Context, Param, Result, batch_of};

use super::Collector;
use super::decode::Column;
use crate::client::Cell;
use crate::settings::ColumnName;

pub(super) struct RowLayout {
    columns: Vec<Column>,
    /// Each once, in the order in which cells arrive.
    stored: Vec<ColumnName>,
}

impl RowLayout {
    pub(super) fn configure(parameter: &Param<'_>, columns: Option<Vec<Column>>) -> Option<Self> {
        let max_versions = parameter.get("maxVersion");
        if max_versions.non_blank().is_some() {
            max_versions.fault(message!("hbase-versions-in-normal-mode"));
        }
        let columns = columns?;
        let mut stored = Vec::from_iter(columns.iter().filter_map(|column| match column {
            Column::Stored(name, _) => Some(name.clone()),
            _ => None,
        }));
        stored.sort();
        stored.dedup();
        Some(Self { columns, stored })
    }

    pub(super) fn stored(&self) -> impl Iterator<Item = &ColumnName> {
        self.stored.iter()
    }
}

pub(super) struct Rows<'a> {
    layout: &'a RowLayout,
    keys: BinaryBuilder,
    /// For each of the layout's stored columns.
    cells: Vec<BinaryBuilder>,
    /// How many of those have their value, or their NULL, in the last row.
    filled: usize,
    bytes: usize,
}

impl<'a> Rows<'a> {
    pub(super) fn new(layout: &'a RowLayout) -> Self {
        let cells = Vec::from_iter(layout.stored().map(|_| BinaryBuilder::new()));
        Self { layout, keys: BinaryBuilder::new(), filled: cells.len(), cells, bytes: 0 }
    }

    fn end_row(&mut self) {
        self.cells[self.filled..].iter_mut().for_each(BinaryBuilder::append_null);
        self.filled = self.cells.len();
    }
}

impl Collector for Rows<'_> {
    fn starts_record(&self, cell: &Cell<'_>) -> bool {
        match self.keys.offsets_slice() {
            [.., start, _] => self.keys.values_slice()[*start as usize..] != *cell.row,
            _ => true,
        }
    }

    fn push(&mut self, cell: &Cell<'_>) {
        if self.starts_record(cell) {
            self.end_row();
            self.keys.append_value(cell.row);
            // A NULL takes room too: its offset.
            self.bytes += cell.row.len() + 4 * self.cells.len();
            self.filled = 0;
        }
        let unfilled = &self.layout.stored[self.filled..];
        if let Some(skipped) = unfilled.iter().position(|name| name.as_bytes() == cell.column) {
            let builders = &mut self.cells[self.filled..];
            builders[..skipped].iter_mut().for_each(BinaryBuilder::append_null);
            builders[skipped].append_value(cell.value);
            self.filled += skipped + 1;
            self.bytes += cell.value.len();
        }
    }

    fn size(&self) -> (usize, usize) {
        (self.keys.len(), self.bytes)
    }

    fn finish(&mut self, task: &Context) -> Result<RecordBatch> {
        self.end_row();
        self.bytes = 0;
        let (rows, keys) = (self.keys.len(), self.keys.finish());
        let cells: Vec<BinaryArray> = self.cells.iter_mut().map(BinaryBuilder::finish).collect();
        let (mut fields, mut columns, mut rejected) = (Vec::new(), Vec::new(), Vec::new());
        // A dirty row shows its bytes, since they are what did not fit.
        let mut raw = Vec::<ArrayRef>::new();
        for (position, column) in self.layout.columns.iter().enumerate() {
            let (name, cells, decoder) = match column {
                Column::Key(decoder) => ("rowkey".to_owned(), &keys, decoder),
                Column::Stored(name, decoder) => {
                    let index = self.layout.stored.partition_point(|other| other < name);
                    (name.to_string(), &cells[index], decoder)
                }
                Column::Constant(value, declared) => {
                    let column = repeated(value, rows)?;
                    fields.push(declared.field(position, &column));
                    raw.push(Arc::clone(&column));
                    columns.push(column);
                    continue;
                }
            };
            let column = task.take_cast(decoder.decode(cells), &name, &mut rejected);
            // As in DataX, the columns have no names by which a writer could pair them.
            fields.push(field_for(position, &column));
            raw.push(Arc::new(cells.clone()));
            columns.push(column);
        }
        let dirty = task.report_rejected(&batch_of(raw)?, rejected)?;
        without(&with_fields(fields, rows, columns)?, &dirty)
    }
}
