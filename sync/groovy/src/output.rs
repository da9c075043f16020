//! Makes a batch's columns from the values that a snippet left.
//!
//! As in DataX, each value has a type of its own. A column gets the type that its values share, or text.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Int64Array, RecordBatch, StringArray, new_null_array,
};
use arrow_schema::{DataType, Field, TimeUnit};
use dagferry_sync_core::value::calendar::Moment;
use dagferry_sync_core::value::{
    Cells, Formats, Scalar, TIME_OF_DAY, WALL_CLOCK, cast, instant, is_number, number_as_text,
};

pub enum Output {
    Null,
    /// The row's own value in this column of the batch.
    Input(usize),
    Boolean(bool),
    Long(i64),
    Number(String),
    Text(String),
    Bytes(Vec<u8>),
    Instant(Moment),
    /// The date of an instant.
    Day(Moment),
    TimeOfDay(Moment),
}

/// `input` holds the rows that the snippet kept, and `changes` what it put in this column, up to
/// the last row that has a change.
pub fn output_column(
    index: usize,
    changes: &[Option<Output>],
    input: &RecordBatch,
    formats: &Formats,
) -> (Field, ArrayRef) {
    let (fields, own) = (input.schema_ref().fields(), Output::Input(index));
    let output = |row: usize| changes.get(row).and_then(Option::as_ref).unwrap_or(&own);
    let outputs = || (0..input.num_rows()).map(output);
    let before = fields.get(index);
    let name = before.map_or_else(|| index.to_string(), |field| field.name().clone());
    if let Some(&Output::Input(first)) = outputs().next()
        && (changes.is_empty()
            || outputs().all(|it| matches!(it, Output::Input(from) if *from == first)))
    {
        return (fields[first].as_ref().clone().with_name(name), Arc::clone(input.column(first)));
    }

    let cells: Vec<_> = input.columns().iter().map(|it| Cells::new(it)).collect();
    let type_before = before.map_or(&DataType::Utf8, |field| field.data_type());
    let holds_instants = matches!(type_before, DataType::Timestamp(_, Some(_)));
    let wall_clock = |instant: &Moment| formats.zone.wall_clock(*instant);
    let values = outputs().enumerate().map(|(row, output)| match output {
        Output::Null => None,
        Output::Input(from) => cells[*from].get(row),
        Output::Boolean(value) => Some(Scalar::Boolean(*value)),
        Output::Long(value) => Some(Scalar::Signed(*value)),
        Output::Number(text) | Output::Text(text) => Some(Scalar::Text(text)),
        Output::Bytes(bytes) => Some(Scalar::Bytes(bytes)),
        Output::Instant(instant) if holds_instants => Some(Scalar::Instant(*instant)),
        Output::Instant(instant) => Some(Scalar::Wall(wall_clock(instant))),
        Output::Day(instant) => Some(Scalar::Date(wall_clock(instant).days())),
        Output::TimeOfDay(instant) => {
            Some(Scalar::Time(Moment::from_micros(wall_clock(instant).nano_of_day() / 1000)))
        }
    });
    let values: Vec<_> = values.collect();
    let is_numeric = outputs().zip(&values).all(|(output, value)| match output {
        Output::Input(from) => value.is_none() || is_number(&fields[*from]),
        other => matches!(other, Output::Null | Output::Long(_) | Output::Number(_)),
    });
    let array = match values.iter().all(Option::is_none) {
        true => new_null_array(type_before, values.len()),
        false => array_of(&values, formats),
    };
    let field = match array.data_type() {
        DataType::Utf8 if is_numeric && array.null_count() < array.len() => number_as_text(name),
        other => Field::new(name, other.clone(), true),
    };
    (field, array)
}

fn array_of(values: &[Option<Scalar<'_>>], formats: &Formats) -> ArrayRef {
    macro_rules! all {
        ($pattern:pat) => {
            values.iter().flatten().all(|value| matches!(value, $pattern))
        };
    }
    macro_rules! return_if_all {
        ($variant:ident, $array:ty) => {
            if all!(Scalar::$variant(_)) {
                let values = values
                    .iter()
                    .map(|it| if let Some(Scalar::$variant(it)) = it { Some(*it) } else { None });
                return Arc::new(values.collect::<$array>());
            }
        };
    }
    return_if_all!(Text, StringArray);
    return_if_all!(Signed, Int64Array);
    return_if_all!(Boolean, BooleanArray);

    let described = |describe: &dyn Fn(Scalar<'_>) -> String| -> ArrayRef {
        Arc::new(values.iter().map(|it| it.map(describe)).collect::<StringArray>())
    };
    let types = if values.iter().flatten().any(|it| matches!(it, Scalar::Bytes(_))) {
        let bytes = |value: Scalar<'_>| match value {
            Scalar::Bytes(bytes) => bytes.to_vec(),
            other => shown(other, formats).into_bytes(),
        };
        return Arc::new(values.iter().map(|it| it.map(bytes)).collect::<BinaryArray>());
    } else if all!(Scalar::Date(_)) {
        vec![DataType::Date32]
    } else if all!(Scalar::Time(_)) {
        vec![TIME_OF_DAY]
    } else if all!(Scalar::Date(_) | Scalar::Wall(_)) {
        vec![WALL_CLOCK, DataType::Timestamp(TimeUnit::Nanosecond, None)]
    } else if all!(Scalar::Instant(_) | Scalar::Local(_, Some(_))) {
        vec![instant(), DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into()))]
    } else {
        Vec::new()
    };
    let exactly = |to: &DataType| {
        let texts = described(&|value| match value {
            Scalar::Local(shown, Some(offset)) => Scalar::Instant(shown.plus(-offset)).describe(),
            other => other.describe(),
        });
        let typed = cast(&texts, to, &Formats::default());
        (typed.rounded == 0 && typed.rejected.is_empty()).then_some(typed.array)
    };
    types.iter().find_map(exactly).unwrap_or_else(|| described(&|value| shown(value, formats)))
}

/// The text of a value in the job's formats.
pub(crate) fn shown(value: Scalar<'_>, formats: &Formats) -> String {
    let mut text = Vec::new();
    let written = value.write(formats, &mut text).ok().and_then(|()| String::from_utf8(text).ok());
    written.unwrap_or_else(|| value.describe())
}
