//! From a batch to the cells of its rows.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field};
use dagferry_base::{Message, message};
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::{self, Rejected, cast};
use dagferry_sync_core::{Context, Error, Param, Result, TargetColumns};

use super::Operation;
use crate::plain_buffer::{Cells, Value};
use crate::protocol::KeyColumn;
use crate::table::{TYPES, list_keys};

/// What the job says that its rows hold.
#[derive(Clone)]
pub(super) struct Columns {
    /// A type that the job leaves out is the table's.
    keys: Vec<(String, Option<DataType>)>,
    attributes: Attributes,
    pub(super) generates_keys: bool,
}

#[derive(Clone)]
enum Attributes {
    Listed {
        fields: Vec<Field>,
        timestamp: Option<i64>,
    },
    /// A column's name, a timestamp and a value.
    OneCell {
        prefix: String,
    },
}

pub(super) struct Row {
    pub(super) key: Cells,
    pub(super) attributes: Cells,
    /// To report it, if the server refuses it.
    pub(super) source: (Arc<RecordBatch>, usize),
}

impl Columns {
    pub(super) fn configure(
        parameter: &Param<'_>,
        has_row_per_cell: bool,
        operation: Option<Operation>,
    ) -> Self {
        let mut seen = HashSet::new();
        let mut name = |param: Param<'_>| {
            param.parse(|name| match seen.insert(name.to_owned()) {
                true => check_name(name).map(|()| name.to_owned()),
                false => Err(message!("ots-repeated-column", column = name)),
            })
        };
        let key = |item: &Param<'_>| match item.is_object() {
            true => Some((name(item.require("name"))?, item.get("type").choice(&TYPES))),
            false => Some((name(item.clone())?, None)),
        };
        let keys = parameter.require("primaryKey").items().iter().filter_map(key).collect();
        let prefix = parameter.get("columnNamePrefixFilter").text().unwrap_or_default();
        let timestamp =
            parameter.get("defaultTimestampInMillisecond").integer().filter(|&it| it > 0);
        let attributes = if has_row_per_cell {
            // DataX reads no `column` in this mode.
            parameter.get("column").json();
            Attributes::OneCell { prefix }
        } else {
            let needs_one = operation == Some(Operation::Update);
            let listed =
                if needs_one { parameter.require("column") } else { parameter.get("column") };
            let field = |item: &Param<'_>| {
                let (name, kind) =
                    (name(item.require("name")), item.require("type").choice(&TYPES));
                Some(Field::new(name?, kind?, true))
            };
            Attributes::Listed {
                fields: listed.items().iter().filter_map(field).collect(),
                timestamp,
            }
        };
        let generates_keys = parameter.get("enableAutoIncrement").boolean().unwrap_or(false);
        Self { keys, attributes, generates_keys }
    }

    pub(super) fn for_gates(&self) -> TargetColumns {
        let Attributes::Listed { fields, .. } = &self.attributes else {
            return TargetColumns::Unnamed;
        };
        let keys = self
            .keys
            .iter()
            .map(|(name, kind)| Field::new(name, kind.clone().unwrap_or(DataType::Utf8), true));
        TargetColumns::ByPosition(keys.chain(fields.iter().cloned()).collect())
    }
}

pub(super) struct Encoder {
    /// The job's key columns, in its order.
    key_fields: Vec<Field>,
    /// The table's, each with its position in a batch, unless the server generates it.
    keys: Vec<(String, Option<usize>)>,
    attributes: Attributes,
    operation: Operation,
}

impl Encoder {
    pub(super) fn new(columns: Columns, operation: Operation, table: &[KeyColumn]) -> Result<Self> {
        let misfit = || Error::bad_job(message!("ots-key-misfit", keys = list_keys(table)));
        let key_fields = columns.keys.iter().map(|(name, kind)| {
            let known = table.iter().find(|key| key.name == *name)?.data_type();
            kind.as_ref().is_none_or(|kind| *kind == known).then(|| Field::new(name, known, false))
        });
        let key_fields: Vec<_> = key_fields.collect::<Option<_>>().ok_or_else(misfit)?;
        let keys = table.iter().map(|key| {
            let position = key_fields.iter().position(|field| *field.name() == key.name);
            let is_generated = columns.generates_keys && key.is_auto_increment();
            (position.is_some() != is_generated).then(|| (key.name.clone(), position))
        });
        let keys = keys.collect::<Option<_>>().ok_or_else(misfit)?;
        Ok(Self { key_fields, keys, attributes: columns.attributes, operation })
    }

    /// Reports the rows that do not fit, and leaves them out.
    pub(super) fn encode(&self, batch: RecordBatch, task: &Context) -> Result<Vec<Row>> {
        let fields = self.fields(&batch);
        let (given, wanted) = (batch.num_columns(), fields.len());
        if given != wanted {
            return Err(Error::bad_job(message!("ots-column-counts-differ", given, wanted)));
        }
        let (mut rejected, mut arrays) = (Vec::new(), Vec::new());
        for (column, field) in batch.columns().iter().zip(&fields) {
            let mut cast = cast(column, field.data_type(), task.formats());
            if !field.is_nullable() {
                let nulls = (0..batch.num_rows()).filter(|&row| cast.array.is_null(row));
                cast.rejected
                    .extend(nulls.map(|row| Rejected { row, reason: message!("ots-null") }));
            }
            arrays.push(task.take_cast(cast, field.name(), &mut rejected));
        }
        let columns = Vec::from_iter(arrays.iter().map(|array| value::Cells::new(array)));
        let (batch, mut rows) = (Arc::new(batch), Vec::new());
        for row in 0..batch.num_rows() {
            let value = |column: usize| columns[column].get(row).and_then(Value::of);
            let mut key = Cells::default();
            for (name, position) in &self.keys {
                key.add(name, position.map_or(Some(Value::AutoIncrement), value), None);
            }
            match self.attributes(|index| value(self.key_fields.len() + index)) {
                Ok(attributes) => {
                    rows.push(Row { key, attributes, source: (Arc::clone(&batch), row) })
                }
                Err(reason) => rejected.push(Rejected { row, reason }),
            }
        }
        let dirty = task.report_rejected(&batch, rejected)?;
        rows.retain(|row| dirty.binary_search(&row.source.1).is_err());
        Ok(rows)
    }

    /// The types to which the batch's columns are converted.
    fn fields(&self, batch: &RecordBatch) -> Vec<Field> {
        let attributes = match &self.attributes {
            Attributes::Listed { fields, .. } => fields.clone(),
            Attributes::OneCell { .. } => {
                let kind = match batch.columns().last().map(|value| value.data_type()) {
                    Some(kind) if kind.is_integer() => DataType::Int64,
                    Some(kind) if kind.is_floating() => DataType::Float64,
                    Some(kind @ (DataType::Boolean | DataType::Binary)) => kind.clone(),
                    _ => DataType::Utf8,
                };
                vec![
                    Field::new("columnName", DataType::Utf8, false),
                    Field::new("timestamp", DataType::Int64, false),
                    Field::new("value", kind, true),
                ]
            }
        };
        [self.key_fields.clone(), attributes].concat()
    }

    fn attributes<'a>(&self, value: impl Fn(usize) -> Option<Value<'a>>) -> Result<Cells, Message> {
        let mut cells = Cells::default();
        match &self.attributes {
            Attributes::Listed { .. } if self.operation == Operation::Delete => {}
            Attributes::Listed { fields, timestamp } => {
                for (index, field) in fields.iter().enumerate() {
                    match value(index) {
                        None if self.operation == Operation::Put => {}
                        None => cells.add(field.name(), None, None),
                        value => cells.add(field.name(), value, *timestamp),
                    }
                }
            }
            Attributes::OneCell { prefix } => {
                let (Some(Value::Text(name)), Some(Value::Integer(timestamp))) =
                    (value(0), value(1))
                else {
                    return Err(message!("ots-null"));
                };
                let lacks_prefix = || message!("ots-lacks-prefix", name = excerpt(name), prefix);
                let name = name.strip_prefix(prefix).ok_or_else(lacks_prefix)?;
                check_name(name)?;
                cells.add(name, value(2), Some(timestamp));
            }
        }
        Ok(cells)
    }
}

fn check_name(name: &str) -> Result<(), Message> {
    let is_valid = name.len() <= 255
        && name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_valid { Ok(()) } else { Err(message!("ots-bad-name", name = excerpt(name))) }
}
