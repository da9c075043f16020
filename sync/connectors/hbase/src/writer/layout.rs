//! Which of the reader's columns make the key, the cells and the version of a row.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, BinaryArray, Int64Array, RecordBatch, StringArray};
use arrow_schema::DataType;
use dagferry_base::{Message, message};
use dagferry_sync_core::batch::repeated;
use dagferry_sync_core::value::{Formats, Rejected, cast};
use dagferry_sync_core::{Context, Error, Param, Result};
use encoding_rs::{Encoding, UTF_8};

use super::encode::{TYPES, to_bytes, to_versions};
use crate::client::{Cell, LATEST, MAX_KEY_BYTES, Put, Puts};
use crate::settings::ColumnName;

/// Servers warn of a call with more than 5000 rows, and may refuse it.
const MAX_ROWS_AT_ONCE: usize = 4096;
/// Each cell repeats its row's key, so a batch can grow many times over.
const MAX_BYTES_AT_ONCE: usize = 4 << 20;
/// The other spelling of a version that DataX takes, beside the usual ones.
const VERSION_PATTERN: &str = "yyyy-MM-dd HH:mm:ss SSS";

enum Origin {
    Column(usize),
    Constant(ArrayRef),
}

impl Origin {
    /// `convert` says what is wrong with a constant.
    fn configure(item: &Param<'_>, convert: impl Fn(&ArrayRef) -> Vec<Rejected>) -> Option<Self> {
        item.ignore(&["value"]);
        let index = item.require("index");
        if index.integer::<i64>()? != -1 {
            return index.integer().map(Self::Column);
        }
        let value = item.get("value");
        let text =
            value.text().filter(|it| !it.is_empty()).or_else(|| item.require("value").text());
        let constant: ArrayRef = Arc::new(StringArray::from(vec![text?]));
        match convert(&constant).pop() {
            None => return Some(Self::Constant(constant)),
            Some(rejected) => value.fault(rejected.reason),
        }
        None
    }

    fn values(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        match self {
            Self::Column(index) => Ok(Arc::clone(batch.column(*index))),
            Self::Constant(value) => repeated(value, batch.num_rows()),
        }
    }
}

struct Field {
    origin: Origin,
    data_type: DataType,
}

impl Field {
    fn configure(item: &Param<'_>) -> Option<Self> {
        let data_type = item.require("type").choice(&TYPES);
        let to = data_type.as_ref().unwrap_or(&DataType::Utf8);
        let origin = Origin::configure(item, |value| cast(value, to, item.formats()).rejected);
        Some(Self { origin: origin?, data_type: data_type? })
    }
}

pub(super) struct Layout {
    key: Vec<Field>,
    columns: Vec<(ColumnName, Field)>,
    version: Option<(Origin, Formats)>,
    encoding: &'static Encoding,
    writes_null_as_empty: bool,
    max_cell_bytes: usize,
}

impl Layout {
    pub(super) fn configure(parameter: &Param<'_>, max_cell_bytes: usize) -> Option<Self> {
        let encoding = parameter.get("encoding").encoding().unwrap_or(UTF_8);
        if encoding.output_encoding() != encoding {
            let cause = message!("hbase-encoding-unwritable", encoding = encoding.name());
            parameter.get("encoding").fault(cause);
        }
        let null_modes = [("skip", false), ("empty", true)];
        let writes_null_as_empty = parameter.get("nullMode").choice(&null_modes).unwrap_or(false);
        let key = configure_key(&parameter.require("rowkeyColumn"));
        let columns = configure_columns(&parameter.require("column"));
        let version = configure_version(&parameter.get("versionColumn"));
        let (key, columns, version) = (key?, columns?, version?);
        Some(Self { key, columns, version, encoding, writes_null_as_empty, max_cell_bytes })
    }

    pub(super) fn families(&self) -> Vec<&str> {
        self.columns.iter().map(|(name, _)| name.family.as_str()).collect()
    }

    pub(super) fn require_width(&self, width: usize) -> Result<()> {
        let fields = self.key.iter().chain(self.columns.iter().map(|(_, field)| field));
        let origins = fields.map(|it| &it.origin).chain(self.version.iter().map(|(it, _)| it));
        for origin in origins {
            if let Origin::Column(index) = *origin
                && index >= width
            {
                return Err(Error::bad_job(message!("hbase-index-too-large", index, width)));
            }
        }
        Ok(())
    }

    /// Reports the rows with a value that does not fit.
    pub(super) fn encode<'a>(&'a self, batch: &'a RecordBatch, task: &Context) -> Result<Rows<'a>> {
        self.require_width(batch.num_columns())?;
        let mut rejected = Vec::new();
        let mut bytes_of = |field: &Field, name: &dyn std::fmt::Display| {
            let values = cast(&field.origin.values(batch)?, &field.data_type, task.formats());
            let (bytes, lossy) =
                to_bytes(&task.take_cast(values, name, &mut rejected), self.encoding);
            rejected.extend(lossy.into_iter().map(|it| it.in_column(name)));
            Ok(bytes)
        };
        let key = self.key.iter().map(|part| bytes_of(part, &"rowkey")).collect::<Result<_>>()?;
        let cells = self.columns.iter().map(|(name, field)| bytes_of(field, name));
        let cells = cells.collect::<Result<_>>()?;
        let mut versions = None;
        if let Some((origin, formats)) = &self.version {
            let millis = to_versions(&origin.values(batch)?, formats);
            let millis = task.take_cast(millis, "versionColumn", &mut rejected);
            versions = Some(millis.as_primitive::<Int64Type>().clone());
        }
        let dirty = task.report_rejected(batch, rejected)?;
        Ok(Rows { layout: self, batch, key, cells, versions, dirty, next: 0 })
    }
}

fn configure_key(list: &Param<'_>) -> Option<Vec<Field>> {
    let parts = Vec::from_iter(list.items().iter().map(Field::configure));
    let parts = parts.into_iter().collect::<Option<Vec<_>>>()?;
    if parts.iter().all(|part| matches!(part.origin, Origin::Constant(_))) {
        list.fault(message!("hbase-constant-key"));
        return None;
    }
    Some(parts)
}

fn configure_columns(list: &Param<'_>) -> Option<Vec<(ColumnName, Field)>> {
    let (items, mut columns) = (list.items(), Vec::<(ColumnName, Field)>::new());
    for item in &items {
        match item.require("name").parse(ColumnName::parse).zip(Field::configure(item)) {
            Some((name, _)) if columns.iter().any(|(other, _)| *other == name) => {
                item.fault(message!("hbase-column-twice", name = name.to_string()));
            }
            column => columns.extend(column),
        }
    }
    // The server sorts less if cells come in its own order.
    columns.sort_by(|(one, _), (other, _)| one.cmp(other));
    (columns.len() == items.len()).then_some(columns)
}

/// The outer `None` is for a fault. The template has the key with blank values.
fn configure_version(key: &Param<'_>) -> Option<Option<(Origin, Formats)>> {
    if [key.get("index"), key.get("value")].iter().all(|it| it.non_blank().is_none()) {
        return Some(None);
    }
    let mut formats = key.formats().clone();
    formats.extra.extend(VERSION_PATTERN.parse().ok());
    let origin = Origin::configure(key, |value| to_versions(value, &formats).rejected)?;
    Some(Some((origin, formats)))
}

/// A batch whose columns are bytes.
pub(super) struct Rows<'a> {
    layout: &'a Layout,
    batch: &'a RecordBatch,
    key: Vec<BinaryArray>,
    cells: Vec<BinaryArray>,
    versions: Option<Int64Array>,
    /// In order.
    dirty: Vec<usize>,
    next: usize,
}

impl Rows<'_> {
    /// Reports the rows that HBase cannot hold.
    pub(super) fn next_puts(&mut self, task: &Context) -> Result<Option<Puts>> {
        let (mut cells, mut rows, mut key) = (Vec::new(), Vec::new(), Vec::new());
        while self.next < self.batch.num_rows()
            && rows.len() < MAX_ROWS_AT_ONCE
            && cells.len() < MAX_BYTES_AT_ONCE
        {
            let (row, start) = (self.next, cells.len());
            self.next += 1;
            if self.dirty.binary_search(&row).is_ok() {
                continue;
            }
            match self.write_row(row, &mut key, &mut cells) {
                Ok(cell_count) => {
                    let (bytes, key_length) = (start..cells.len(), key.len());
                    rows.push(Put { row, bytes, key_length, cell_count });
                }
                Err(reason) => {
                    cells.truncate(start);
                    task.dirty_row(self.batch, row, reason)?;
                }
            }
        }
        Ok((!rows.is_empty()).then(|| Puts { cells: cells.into(), rows }))
    }

    /// Gives the number of cells.
    fn write_row(&self, row: usize, key: &mut Vec<u8>, out: &mut Vec<u8>) -> Result<u32, Message> {
        key.clear();
        for part in &self.key {
            if part.is_null(row) {
                return Err(message!("hbase-null-in-key"));
            }
            key.extend(part.value(row));
        }
        if !(1..=MAX_KEY_BYTES).contains(&key.len()) {
            return Err(message!("hbase-key-length", length = key.len(), most = MAX_KEY_BYTES));
        }
        let timestamp = match &self.versions {
            None => LATEST,
            Some(versions) if versions.is_valid(row) && versions.value(row) >= 0 => {
                versions.value(row)
            }
            Some(_) => return Err(message!("hbase-bad-version")),
        };
        let Layout { columns, writes_null_as_empty, max_cell_bytes, .. } = self.layout;
        let mut count = 0;
        for ((name, _), values) in columns.iter().zip(&self.cells) {
            let value = match values.is_valid(row) {
                true => values.value(row),
                false if *writes_null_as_empty => &[],
                false => continue,
            };
            let cell = Cell { row: key, column: name.as_bytes(), timestamp, value };
            if cell.size() > *max_cell_bytes {
                let (name, size) = (name.to_string(), cell.size());
                return Err(message!("hbase-cell-too-large", name, size, most = *max_cell_bytes));
            }
            cell.write(out);
            count += 1;
        }
        if count == 0 { Err(message!("hbase-all-null")) } else { Ok(count) }
    }
}
