//! Values as the bytes that Java's `Bytes.toBytes` gives.

use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int16Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, BinaryArray, StringArray};
use arrow_schema::DataType;
use dagferry_base::message;
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::{Cast, Formats, Rejected, cast, instant};
use encoding_rs::{Encoding, UTF_8};

/// A job's name for each type, and what a value must fit.
pub(super) const TYPES: [(&str, DataType); 8] = [
    ("string", DataType::Utf8),
    ("bytes", DataType::Binary),
    ("boolean", DataType::Boolean),
    ("short", DataType::Int16),
    ("int", DataType::Int32),
    ("long", DataType::Int64),
    ("float", DataType::Float32),
    ("double", DataType::Float64),
];

/// `values` has one of the [`TYPES`].
pub(super) fn to_bytes(
    values: &ArrayRef,
    encoding: &'static Encoding,
) -> (BinaryArray, Vec<Rejected>) {
    let bytes = match values.data_type() {
        DataType::Utf8 if encoding == UTF_8 => values.as_string::<i32>().clone().into(),
        DataType::Utf8 => return encode_texts(values.as_string(), encoding),
        DataType::Boolean => fixed(values.as_boolean(), |it| [if it { 0xff } else { 0 }]),
        DataType::Int16 => fixed(values.as_primitive::<Int16Type>(), i16::to_be_bytes),
        DataType::Int32 => fixed(values.as_primitive::<Int32Type>(), i32::to_be_bytes),
        DataType::Int64 => fixed(values.as_primitive::<Int64Type>(), i64::to_be_bytes),
        DataType::Float32 => fixed(values.as_primitive::<Float32Type>(), f32::to_be_bytes),
        DataType::Float64 => fixed(values.as_primitive::<Float64Type>(), f64::to_be_bytes),
        _ => values.as_binary().clone(),
    };
    (bytes, Vec::new())
}

fn fixed<const WIDTH: usize, T>(
    values: impl IntoIterator<Item = Option<T>>,
    write: impl Fn(T) -> [u8; WIDTH],
) -> BinaryArray {
    values.into_iter().map(|value| value.map(&write)).collect()
}

fn encode_texts(texts: &StringArray, encoding: &'static Encoding) -> (BinaryArray, Vec<Rejected>) {
    let mut bytes = BinaryBuilder::with_capacity(texts.len(), texts.value_data().len());
    let mut rejected = Vec::new();
    for (row, text) in texts.iter().enumerate() {
        bytes.append_option(text.map(|text| {
            let (encoded, _, is_lossy) = encoding.encode(text);
            if is_lossy {
                let (value, encoding) = (excerpt(text), encoding.name());
                let reason = message!("hbase-not-in-encoding", value, encoding);
                rejected.push(Rejected { row, reason });
            }
            encoded
        }));
    }
    (bytes.finish(), rejected)
}

/// Milliseconds since 1970, from a number, a time, or the text of either.
pub(super) fn to_versions(values: &ArrayRef, formats: &Formats) -> Cast {
    let numbers = cast(values, &DataType::Int64, formats);
    if numbers.rejected.is_empty() || *values.data_type() != DataType::Utf8 {
        return numbers;
    }
    let times = cast(values, &instant(), formats);
    let millis = cast(&times.array, &DataType::Int64, formats);
    let (numbers, from_times) =
        (numbers.array.as_primitive::<Int64Type>(), millis.array.as_primitive::<Int64Type>());
    let either = numbers.iter().zip(from_times).map(|(number, time)| number.or(time));
    let mut rejected = times.rejected;
    rejected.retain(|it| numbers.is_null(it.row));
    Cast { array: Arc::new(either.collect::<arrow_array::Int64Array>()), rejected, ..millis }
}
