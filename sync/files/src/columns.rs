//! A file reader's `column` list: which fields to take, as what types, and which constants to add.

use arrow_array::{ArrayRef, RecordBatch};
use dagferry_base::{Message, message};
use dagferry_sync_core::batch::{repeated, with_fields, without};
use dagferry_sync_core::value::{Bytes, Declared, Formats, Rejected};
use dagferry_sync_core::{Context, Error, Param, Result};

/// Empty for `["*"]`.
pub struct Columns(Vec<ColumnSpec>);

struct ColumnSpec {
    origin: Origin,
    declared: Declared,
    name: Option<String>,
    formats: Formats,
}

enum Origin {
    Field(usize),
    /// An array of one value.
    Constant(ArrayRef),
}

impl Columns {
    pub const ALL: Self = Self(Vec::new());

    /// Reads `column`.
    pub fn configure(parameter: &Param<'_>) -> Option<Self> {
        let items = parameter.get("column").items();
        let binary = parameter.get("byteEncoding").choice(&Bytes::CHOICES).unwrap_or_default();
        let null = parameter.get("nullFormat").text();
        if let [only] = &items[..]
            && !only.is_object()
            && only.text().is_some_and(|text| matches!(text.trim(), "*" | "'*'"))
        {
            return Some(Self::ALL);
        }
        let columns = items.iter().map(|item| ColumnSpec::configure(item, binary, null.as_deref()));
        columns.collect::<Vec<_>>().into_iter().collect::<Option<_>>().map(Self)
    }

    /// The fields that are needed, sorted and distinct; `None` for all.
    pub fn indexes(&self) -> Option<Vec<usize>> {
        let mut indexes: Vec<_> = self.0.iter().filter_map(ColumnSpec::index).collect();
        indexes.sort_unstable();
        indexes.dedup();
        (!self.0.is_empty()).then_some(indexes)
    }

    /// The `name` that the job gives to a field.
    pub fn name_of(&self, index: usize) -> Option<&str> {
        let mut uses = self.0.iter().filter(|column| column.index() == Some(index));
        uses.find_map(|column| column.name.as_deref())
    }

    /// Whether a field is wanted as a string, rather than as what the string stands for.
    pub(crate) fn takes_as_text(&self, index: usize) -> bool {
        let mut uses = self.0.iter().filter(|column| column.index() == Some(index));
        uses.all(|column| column.declared == Declared::String)
    }

    /// Whether rows of `width` fields come out whole, in order and as text.
    pub(crate) fn keeps(&self, width: usize) -> bool {
        let is_kept = |(position, column): (usize, &ColumnSpec)| {
            column.index() == Some(position) && column.declared == Declared::String
        };
        self.0.is_empty() || self.0.len() == width && self.0.iter().enumerate().all(is_kept)
    }

    /// `batch` holds just the fields of `indexes`.
    pub fn apply(&self, batch: &RecordBatch, context: &Context) -> Result<RecordBatch> {
        self.apply_located(batch, context, &|_, reason| reason)
    }

    /// `locate` adds a row's place in its file to the reason why it is dirty.
    pub(crate) fn apply_located(
        &self,
        batch: &RecordBatch,
        context: &Context,
        locate: &dyn Fn(usize, Message) -> Message,
    ) -> Result<RecordBatch> {
        let Some(indexes) = self.indexes() else { return Ok(batch.clone()) };
        let (mut fields, mut arrays, mut rejected) = (Vec::new(), Vec::new(), Vec::new());
        for (position, column) in self.0.iter().enumerate() {
            let (array, own_name) = match &column.origin {
                Origin::Constant(value) => {
                    (repeated(value, batch.num_rows())?, position.to_string())
                }
                Origin::Field(index) => {
                    let slot = indexes.partition_point(|other| other < index);
                    let missing = || Error::bad_job(message!("files-no-such-column", index));
                    let field = batch.schema_ref().fields().get(slot).ok_or_else(missing)?;
                    let cast = column.declared.convert(batch.column(slot), &column.formats);
                    (context.take_cast(cast, index, &mut rejected), field.name().clone())
                }
            };
            fields.push(column.declared.field(column.name.as_ref().unwrap_or(&own_name), &array));
            arrays.push(array);
        }
        let located = |Rejected { row, reason }| Rejected { row, reason: locate(row, reason) };
        let dirty = context.report_rejected(batch, rejected.into_iter().map(located).collect())?;
        without(&with_fields(fields, batch.num_rows(), arrays)?, &dirty)
    }
}

impl ColumnSpec {
    fn configure(item: &Param<'_>, binary: Bytes, null: Option<&str>) -> Option<Self> {
        if !item.is_object() {
            item.fault(message!("files-bad-column"));
            return None;
        }
        let declared = item.require("type").choice(&Declared::CHOICES);
        let (index, value, name) =
            (item.get("index"), item.get("value"), item.get("name").non_blank());
        let mut formats = Formats { binary, ..item.formats().clone() };
        if let Some(pattern) = item.get("format").pattern() {
            formats.datetime = Some(pattern);
        }
        let origin = match (index.is_present(), value.is_present()) {
            (true, false) => Origin::Field(item.require("index").integer()?),
            (false, true) => {
                let text = Some(value.text()?).filter(|text| Some(text.as_str()) != null);
                Origin::Constant(declared?.constant(&value, text, &formats)?)
            }
            _ => {
                item.fault(message!("files-column-needs-source"));
                return None;
            }
        };
        Some(Self { origin, declared: declared?, name, formats })
    }

    fn index(&self) -> Option<usize> {
        match self.origin {
            Origin::Field(index) => Some(index),
            Origin::Constant(_) => None,
        }
    }
}
