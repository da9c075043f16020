use parquet::basic::Type as Physical;

use super::schema::{decimal_bytes, physical_type};
use super::thrift::Fields;
use crate::HiveType;
use crate::statistics::Statistics;

/// Writes a `Statistics` as the field `id`. Values with no agreed order get none, since old readers
/// take missing bounds for zero.
pub(super) fn put_statistics(id: u8, seen: &Statistics, kind: HiveType, fields: &mut Fields<'_>) {
    let floats = match seen.floats {
        Some((least, most)) if !least.is_finite() || !most.is_finite() => return,
        // Either zero may be among the values.
        floats => floats.map(|(least, most)| (-(0.0 - least), most + 0.0)),
    };
    let bounds = match kind {
        HiveType::Boolean => {
            let bounds = (seen.values > 0).then_some((seen.total == seen.values, seen.total > 0));
            plain(bounds, |end| [u8::from(end)])
        }
        HiveType::TinyInt | HiveType::SmallInt | HiveType::Int | HiveType::Date => {
            plain(seen.integers, |end| (end as i32).to_le_bytes())
        }
        HiveType::BigInt => plain(seen.integers, |end| (end as i64).to_le_bytes()),
        HiveType::Float => plain(floats, |end| (end as f32).to_le_bytes()),
        HiveType::Double => plain(floats, f64::to_le_bytes),
        HiveType::Decimal { precision, .. } => {
            plain(seen.integers, |end| end.to_be_bytes()[16 - decimal_bytes(precision)..].to_vec())
        }
        HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) => {
            plain(seen.texts.clone(), String::into_bytes)
        }
        HiveType::Binary | HiveType::Timestamp => return,
    };
    let is_signed = matches!(
        physical_type(kind),
        Physical::INT32 | Physical::INT64 | Physical::FLOAT | Physical::DOUBLE
    );
    fields.nested(id, |statistics| {
        // Old readers know only these two fields, and compare them as signed.
        if let Some([least, most]) = bounds.as_ref().filter(|_| is_signed) {
            statistics.binary(1, most);
            statistics.binary(2, least);
        }
        statistics.i64(3, seen.nulls);
        if let Some([least, most]) = &bounds {
            statistics.binary(5, most);
            statistics.binary(6, least);
            // Whether each is a value of the column.
            statistics.bool(7, !seen.is_cut);
            statistics.bool(8, !seen.is_cut);
        }
    });
}

fn plain<T, B: Into<Vec<u8>>>(
    bounds: Option<(T, T)>,
    encode: impl Fn(T) -> B,
) -> Option<[Vec<u8>; 2]> {
    bounds.map(|(least, most)| [least, most].map(|end| encode(end).into()))
}
