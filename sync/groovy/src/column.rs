//! DataX's columns, over the exact values of a batch.

use std::rc::Rc;

use arrow_array::Array;
use arrow_schema::DataType;
use bigdecimal::num_bigint::BigInt;
use dagferry_sync_core::value::{Cells, Scalar, is_number};

use crate::class::Class;
use crate::library::Date;
use crate::machine::{Machine, Outcome};
use crate::number::Number;
use crate::output::Output;
use crate::value::Value;

/// A column of a batch, and the class that DataX gives its values.
pub struct InputColumn<'a> {
    cells: Cells<'a>,
    class: Class,
}

impl<'a> InputColumn<'a> {
    pub fn new(field: &arrow_schema::Field, array: &'a dyn Array) -> Self {
        let class = match field.data_type() {
            DataType::Boolean => Class::BoolColumn,
            DataType::Binary => Class::BytesColumn,
            other if other.is_integer() => Class::LongColumn,
            other if other.is_temporal() => Class::DateColumn,
            _ if is_number(field) => Class::DoubleColumn,
            _ => Class::StringColumn,
        };
        Self { cells: Cells::new(array), class }
    }
}

/// A place in the record.
#[derive(Clone)]
pub(crate) enum Field {
    /// The row's own value in this column. Nothing converts it unless the snippet reads it.
    Input(usize),
    Made(Class, Value),
    /// The snippet set null in place of a column.
    Missing,
}

pub(crate) struct Column {
    pub(crate) class: Class,
    pub(crate) field: Field,
}

impl Column {
    /// `raw` is a string for a `DoubleColumn`, and a date for a `DateColumn`.
    pub(crate) fn new(class: Class, raw: impl Into<Value>) -> Self {
        Self { class, field: Field::Made(class, raw.into()) }
    }
}

impl Field {
    pub(crate) fn output(&self) -> Outcome<Output> {
        Ok(match self {
            Self::Input(index) => Output::Input(*index),
            Self::Made(Class::DoubleColumn, Value::Text(text, _)) => {
                Output::Number(text.to_string())
            }
            Self::Made(_, Value::Text(text, _)) => Output::Text(text.decode()?),
            Self::Made(_, Value::Number(Number::Long(number))) => Output::Long(*number),
            Self::Made(_, Value::Number(number)) => Output::Number(number.to_string()),
            Self::Made(_, Value::Boolean(value)) => Output::Boolean(*value),
            Self::Made(_, Value::Bytes(bytes)) => Output::Bytes(bytes.to_vec()),
            Self::Made(_, Value::Date(date)) => match date.get() {
                Date { class: Class::SqlDate, instant } => Output::Day(instant),
                Date { class: Class::Time, instant } => Output::TimeOfDay(instant),
                Date { instant, .. } => Output::Instant(instant),
            },
            _ => Output::Null,
        })
    }
}

impl<'a> Machine<'a> {
    pub(crate) fn column(&self, index: usize) -> Value {
        let column = self.record.get(index).cloned().and_then(|field| match field {
            Field::Input(index) => Some(Column { class: self.columns[index].class, field }),
            Field::Made(class, _) => Some(Column { class, field }),
            Field::Missing => None,
        });
        column.map_or(Value::Null, |it| Value::Column(Rc::new(it)))
    }

    /// The row's own value, if the column still has it.
    pub(crate) fn input(&self, column: &Column) -> Option<Scalar<'a>> {
        let Field::Input(index) = column.field else { return None };
        self.columns[index].cells.get(self.row)
    }

    /// In the form that [`Column::new`] takes.
    pub(crate) fn raw(&self, column: &Column) -> Outcome {
        Ok(match (&column.field, self.input(column)) {
            (Field::Made(_, raw), _) => raw.clone(),
            (_, None) => Value::Null,
            (_, Some(value)) => match value {
                Scalar::Boolean(value) => value.into(),
                Scalar::Signed(value) => value.into(),
                Scalar::Unsigned(value) => integer(value.into()),
                Scalar::Text(text) => text.into(),
                Scalar::Bytes(bytes) => Value::Bytes(bytes.into()),
                _ if column.class == Class::DateColumn => {
                    Date::of_scalar(value, &self.formats.zone)?.into()
                }
                number => number.describe().into(),
            },
        })
    }
}

/// The raw value of a `LongColumn`.
pub(crate) fn integer(value: BigInt) -> Value {
    i64::try_from(&value).map_or_else(|_| value.into(), Value::from)
}
