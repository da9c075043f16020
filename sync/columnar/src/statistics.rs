//! What some rows of a column hold. Readers skip rows by these figures, so the bounds must contain
//! every value.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Float32Type, Float64Type, Int64Type};
use arrow_schema::DataType;
use dagferry_sync_core::batch::valid_values;
use dagferry_sync_core::value::nanos_range;

use crate::head::values_of;

/// Longer strings are bounded by a prefix.
const MAX_BOUND: usize = 128;

#[derive(Clone, Default)]
pub(crate) struct Statistics {
    pub(crate) values: u64,
    pub(crate) nulls: u64,
    /// Integers, unscaled decimals, days or nanoseconds.
    pub(crate) integers: Option<(i128, i128)>,
    pub(crate) floats: Option<(f64, f64)>,
    pub(crate) texts: Option<(String, String)>,
    /// Whether a bound in `texts` may be no value of the column.
    pub(crate) is_cut: bool,
    /// The true values of a boolean column, or the bytes of a string or binary one.
    pub(crate) total: u64,
}

impl Statistics {
    /// Takes an array of some [`HiveType::arrow_type`](crate::HiveType::arrow_type).
    pub(crate) fn see(&mut self, array: &dyn Array) {
        self.values += (array.len() - array.null_count()) as u64;
        self.nulls += array.null_count() as u64;
        match array.data_type() {
            DataType::Boolean => self.total += array.as_boolean().true_count() as u64,
            DataType::Int64 => self.see_integers(&valid_values::<Int64Type>(array.as_primitive())),
            DataType::Date32 => {
                self.see_integers(&valid_values::<Date32Type>(array.as_primitive()))
            }
            DataType::Decimal128(..) => {
                self.see_integers(&valid_values::<Decimal128Type>(array.as_primitive()));
            }
            DataType::Timestamp(..) => {
                self.integers = widened(self.integers, nanos_range(array));
            }
            DataType::Float32 => {
                self.see_floats(&valid_values::<Float32Type>(array.as_primitive()))
            }
            DataType::Float64 => {
                self.see_floats(&valid_values::<Float64Type>(array.as_primitive()))
            }
            DataType::Utf8 => {
                let texts = values_of(array.as_string::<i32>());
                let texts = texts.inspect(|text| self.total += text.bytes.len() as u64);
                if let Some((least, most)) = bounds(texts) {
                    let [least, most] = [least, most].map(|it| String::from_utf8_lossy(it.bytes));
                    self.is_cut |= least.len().max(most.len()) > MAX_BOUND;
                    let seen = Some((prefix(&least).to_owned(), upper_bound(&most)));
                    self.texts = widened(self.texts.take(), seen);
                }
            }
            _ => {
                let blobs = array.as_binary::<i32>().iter().flatten();
                self.total += blobs.map(|blob| blob.len() as u64).sum::<u64>();
            }
        }
    }

    fn see_integers<T: Copy + PartialOrd + Into<i128>>(&mut self, values: &[T]) {
        let seen = bounds(values.iter().copied()).map(|(least, most)| (least.into(), most.into()));
        self.integers = widened(self.integers, seen);
    }

    fn see_floats<T: Copy + Into<f64>>(&mut self, values: &[T]) {
        let values = || values.iter().map(|&value| value.into());
        // NaN is in no order, so no range may rule it out.
        let seen = match values().any(f64::is_nan) {
            true => Some((f64::NEG_INFINITY, f64::INFINITY)),
            false => bounds(values()),
        };
        self.floats = widened(self.floats, seen);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.values += other.values;
        self.nulls += other.nulls;
        self.total += other.total;
        self.is_cut |= other.is_cut;
        self.integers = widened(self.integers, other.integers);
        self.floats = widened(self.floats, other.floats);
        self.texts = widened(self.texts.take(), other.texts.clone());
    }

    pub(crate) fn held_bytes(&self) -> usize {
        size_of::<Self>() + self.texts.as_ref().map_or(0, |(least, most)| least.len() + most.len())
    }
}

fn bounds<T: Copy + PartialOrd>(mut values: impl Iterator<Item = T>) -> Option<(T, T)> {
    let first = values.next()?;
    Some(values.fold((first, first), |all, value| union(all, (value, value))))
}

fn widened<T: PartialOrd>(one: Option<(T, T)>, other: Option<(T, T)>) -> Option<(T, T)> {
    one.into_iter().chain(other).reduce(union)
}

#[inline(always)]
fn union<T: PartialOrd>(one: (T, T), other: (T, T)) -> (T, T) {
    (if other.0 < one.0 { other.0 } else { one.0 }, if other.1 > one.1 { other.1 } else { one.1 })
}

fn prefix(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_BOUND)]
}

/// A short string that is not less than `text`.
fn upper_bound(text: &str) -> String {
    let short = prefix(text);
    if short.len() < text.len() {
        for (at, last) in short.char_indices().rev() {
            if let Some(next) = char::from_u32(u32::from(last) + 1) {
                return format!("{}{next}", &short[..at]);
            }
        }
    }
    text.to_owned()
}

#[cfg(test)]
mod tests {
    use arrow_array::StringArray;

    use super::*;

    #[test]
    fn long_strings_lie_within_their_short_bounds() {
        let text = "汉".repeat(1000);
        let mut statistics = Statistics::default();
        statistics.see(&StringArray::from(vec![text.as_str()]));
        let (least, most) = statistics.texts.unwrap();
        assert!(least <= text && text < most && most.len() <= MAX_BOUND);
    }
}
