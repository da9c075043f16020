//! The mode `multiVersionFixedColumn`: a record for each cell, with its key, column and timestamp.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, BinaryBuilder, Int64Builder};
use arrow_array::{Array, ArrayRef, BinaryArray, RecordBatch, StringArray};
use arrow_schema::DataType;
use arrow_select::interleave::interleave;
use dagferry_base::message;
use dagferry_sync_core::batch::without;
use dagferry_sync_core::value::{Rejected, cast};
use dagferry_sync_core::{Context, Param, Result, batch_of};

use super::Collector;
use super::decode::{Column, Decoder};
use crate::client::Cell;
use crate::settings::ColumnName;

pub(super) struct VersionLayout {
    key: Decoder,
    /// In the order of their names.
    stored: Vec<(ColumnName, Decoder)>,
    pub(super) max_versions: u32,
}

impl VersionLayout {
    pub(super) fn configure(parameter: &Param<'_>, columns: Option<Vec<Column>>) -> Option<Self> {
        let max_versions =
            parameter.require("maxVersion").parse(|text| match text.parse::<i32>() {
                Ok(-1) => Ok(i32::MAX as u32),
                Ok(count @ 1..) => Ok(count as u32),
                _ => Err(message!("hbase-bad-max-version")),
            });
        let (mut key, mut stored, mut has_constant) = (None, BTreeMap::new(), false);
        for column in columns? {
            match column {
                Column::Key(decoder) => key = Some(decoder),
                Column::Stored(name, decoder) => drop(stored.insert(name, decoder)),
                Column::Constant(..) => has_constant = true,
            }
        }
        let Some(key) = key.filter(|_| !has_constant && !stored.is_empty()) else {
            parameter.get("column").fault(message!("hbase-bad-version-columns"));
            return None;
        };
        Some(Self { key, stored: stored.into_iter().collect(), max_versions: max_versions? })
    }

    pub(super) fn stored(&self) -> impl Iterator<Item = &ColumnName> {
        self.stored.iter().map(|(name, _)| name)
    }
}

pub(super) struct Versions<'a> {
    layout: &'a VersionLayout,
    keys: BinaryBuilder,
    timestamps: Int64Builder,
    /// For each of the layout's stored columns.
    cells: Vec<BinaryBuilder>,
    /// For each record, its column and its place among that column's cells.
    places: Vec<(usize, usize)>,
    bytes: usize,
}

impl<'a> Versions<'a> {
    pub(super) fn new(layout: &'a VersionLayout) -> Self {
        let cells = layout.stored().map(|_| BinaryBuilder::new()).collect();
        let (keys, timestamps) = Default::default();
        Self { layout, keys, timestamps, cells, places: Vec::new(), bytes: 0 }
    }

    /// Columns of different types meet as text, or as bytes if one of them is.
    fn values(
        &self,
        cells: &[BinaryArray],
        task: &Context,
        rejected: &mut Vec<Rejected>,
    ) -> Result<ArrayRef> {
        let mut reasons = vec![Vec::new(); cells.len()];
        let mut columns = Vec::new();
        for (index, (name, decoder)) in self.layout.stored.iter().enumerate() {
            columns.push(task.take_cast(decoder.decode(&cells[index]), name, &mut reasons[index]));
        }
        if columns.iter().any(|column| column.data_type() != columns[0].data_type()) {
            let has_bytes = columns.iter().any(|column| *column.data_type() == DataType::Binary);
            let common = if has_bytes { DataType::Binary } else { DataType::Utf8 };
            for (index, name) in self.layout.stored().enumerate() {
                let common = cast(&columns[index], &common, task.formats());
                columns[index] = task.take_cast(common, name, &mut reasons[index]);
            }
        }
        for (index, reasons) in reasons.into_iter().enumerate().filter(|(_, it)| !it.is_empty()) {
            let records = (0..self.places.len()).filter(|&row| self.places[row].0 == index);
            let records = Vec::from_iter(records);
            rejected.extend(reasons.into_iter().map(|it| Rejected { row: records[it.row], ..it }));
        }
        Ok(interleave(&Vec::from_iter(columns.iter().map(AsRef::as_ref)), &self.places)?)
    }
}

impl Collector for Versions<'_> {
    fn starts_record(&self, _cell: &Cell<'_>) -> bool {
        true
    }

    fn push(&mut self, cell: &Cell<'_>) {
        let stored = &self.layout.stored;
        let Ok(index) = stored.binary_search_by(|(name, _)| name.as_bytes().cmp(&cell.column))
        else {
            return;
        };
        self.keys.append_value(cell.row);
        self.timestamps.append_value(cell.timestamp);
        self.places.push((index, self.cells[index].len()));
        self.cells[index].append_value(cell.value);
        self.bytes += cell.size();
    }

    fn size(&self) -> (usize, usize) {
        (self.places.len(), self.bytes)
    }

    fn finish(&mut self, task: &Context) -> Result<RecordBatch> {
        let names = Vec::from_iter(self.layout.stored().map(ColumnName::to_string));
        let names = self.places.iter().map(|&(index, _)| &names[index]);
        let names: ArrayRef = Arc::new(StringArray::from_iter_values(names));
        let timestamps: ArrayRef = Arc::new(self.timestamps.finish());
        let batch = |keys, values| {
            batch_of(vec![keys, Arc::clone(&names), Arc::clone(&timestamps), values])
        };

        let (raw_keys, mut rejected) = (self.keys.finish(), Vec::new());
        let cells: Vec<BinaryArray> = self.cells.iter_mut().map(BinaryBuilder::finish).collect();
        let keys = task.take_cast(self.layout.key.decode(&raw_keys), "rowkey", &mut rejected);
        let mut records = batch(keys, self.values(&cells, task, &mut rejected)?)?;
        if !rejected.is_empty() {
            let cells = Vec::from_iter(cells.iter().map(|it| it as &dyn Array));
            let raw = batch(Arc::new(raw_keys), interleave(&cells, &self.places)?)?;
            records = without(&records, &task.report_rejected(&raw, rejected)?)?;
        }
        self.places.clear();
        self.bytes = 0;
        Ok(records)
    }
}
