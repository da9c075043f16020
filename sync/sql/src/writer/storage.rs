//! Fitting values to a column before they are sent, wherever the server would change them without a word.

use std::fmt::Debug;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_schema::{DataType, Field};
use dagferry_base::{Message, message};
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::{Booleans, Cast, Formats, Mark, Rejected};
use dagferry_sync_core::{Notice, value};

use super::text_check::{Checked, TextCheck, check_scale};

/// What a column of a table holds.
#[derive(Clone, Debug)]
pub enum Storage {
    Typed(DataType),
    /// A time or timestamp, with so many digits after the second.
    Temporal(DataType, u8),
    /// Text, as the job's formats spell it.
    Text {
        characters: Option<usize>,
    },
    /// A decimal of any size, as text.
    Number {
        scale: Option<i32>,
    },
    /// A float that the server rounds to so many decimals.
    RoundedFloat {
        scale: u8,
    },
    /// A span of hours, as text, with so many digits after the second.
    Hours(u8),

    /// So many bits, as a number.
    BitNumber(usize),
    /// So many bits, as a text of 0s and 1s.
    BitString(usize),
    /// Canonical text, which the server parses.
    Literal,
    /// Any value, as it is.
    Any,
    /// The same as the inner one, but the column cannot hold NULL and would put something else in its place.
    NeverNull(Box<Storage>),
    /// The same as the inner one, and also these words, such as `infinity`.
    OrWords(Box<Storage>, &'static [&'static str]),
    /// The same as the inner one, which is text, once it has passed the check.
    Checked(Box<Storage>, Arc<dyn TextCheck>),
    /// Much the same as the inner one, but the driver has the last word.
    Custom(Box<Storage>, Arc<dyn Conversion>),
}

/// A driver's own rules for a column, such as the range of its dates.
pub trait Conversion: Debug + Send + Sync {
    /// Usually calls [`Storage::convert`] of `inner`, and then rejects more rows.
    fn convert(&self, array: &ArrayRef, inner: &Storage, formats: &Formats) -> Cast;
}

impl Storage {
    /// A decimal column with a declared precision.
    pub fn decimal(precision: i32, scale: i32) -> Self {
        match decimal_type(precision, scale) {
            Some(data_type) => Self::Typed(data_type),
            None => Self::Number { scale: Some(scale) },
        }
    }

    pub fn checked(self, check: impl TextCheck) -> Self {
        Self::Checked(Box::new(self), Arc::new(check))
    }

    pub fn convert(&self, array: &ArrayRef, formats: &Formats, empty_as_null: bool) -> Cast {
        let mut cast = self.cast(array, formats);
        if let (false, Some(texts)) = (empty_as_null, array.as_string_opt::<i32>()) {
            let became_null = |&row: &usize| {
                texts.is_valid(row) && texts.value(row).is_empty() && cast.array.is_null(row)
            };
            let rows: Vec<_> = (0..array.len()).filter(became_null).collect();
            reject(&mut cast, rows, || message!("sqlvalue-empty-text"));
        }
        cast
    }

    /// As [`Self::convert`], knowing from the field whether a text such as `10` is a number and not bits.
    pub fn convert_field(
        &self,
        field: &Field,
        array: &ArrayRef,
        formats: &Formats,
        empty_as_null: bool,
    ) -> Cast {
        let convert = |array: &ArrayRef| self.convert(array, formats, empty_as_null);
        match self {
            Self::BitNumber(_) | Self::BitString(_) if value::is_number(field) => {
                then(value::cast(array, &DataType::UInt64, formats), convert)
            }
            Self::Checked(inner, check) if let Some(check) = check.for_source(field) => {
                Self::Checked(inner.clone(), check).convert(array, formats, empty_as_null)
            }
            // The driver writes each such NULL as the zero date that it was.
            Self::NeverNull(inner) if self.is_required_date() && Mark::ZeroDates.is_on(field) => {
                inner.convert(array, formats, empty_as_null)
            }
            _ => convert(array),
        }
    }

    pub fn is_required_date(&self) -> bool {
        matches!(self, Self::NeverNull(inner)
            if matches!(**inner, Self::Temporal(..) | Self::Typed(DataType::Date32)))
    }

    /// Without the rules on NULL, special words and refused values.
    pub fn inner(&self) -> &Self {
        match self {
            Self::NeverNull(inner)
            | Self::OrWords(inner, _)
            | Self::Checked(inner, _)
            | Self::Custom(inner, _) => inner.inner(),
            other => other,
        }
    }

    /// What to call the values that [`Self::convert`] counts as rounded.
    pub(super) fn rounding(&self) -> Notice {
        match self {
            Self::Temporal(..) | Self::Hours(_) => Notice::RoundedTime,
            Self::Checked(_, check) if check.cuts_times() => Notice::RoundedTime,
            Self::NeverNull(inner) | Self::OrWords(inner, _) | Self::Custom(inner, _) => {
                inner.rounding()
            }
            _ => Notice::RoundedFloat,
        }
    }

    fn cast(&self, array: &ArrayRef, formats: &Formats) -> Cast {
        let is_text = array.data_type() == &DataType::Utf8;
        let canonical = || value::cast(array, &DataType::Utf8, &canonical_formats());
        let digits = || {
            value::cast(
                array,
                &DataType::Utf8,
                &Formats { booleans: Booleans::Digits, ..Formats::default() },
            )
        };
        match self {
            Self::Typed(data_type) => value::cast(array, data_type, formats),
            Self::Temporal(data_type, digits) => {
                then(value::cast(array, data_type, formats), |array| {
                    value::round_time(array, *digits)
                })
            }
            Self::Text { characters } => {
                let mut cast = value::cast(array, &DataType::Utf8, formats);
                if let Some(limit) = *characters {
                    let is_long = |text: &str| text.len() > limit && text.chars().count() > limit;
                    let rows = rows_where(cast.array.as_string(), is_long);
                    reject(&mut cast, rows, || message!("sqlvalue-text-too-long", limit));
                }
                cast
            }
            Self::Number { scale } => respell(digits(), |text| {
                scale.map_or(Ok(text.into()), |scale| check_scale(text, scale))
            }),
            Self::RoundedFloat { scale } => {
                let mut cast = value::cast(array, &DataType::Float64, formats);
                let unit = 10_f64.powi(i32::from(*scale));
                let floats = cast.array.as_primitive::<Float64Type>().iter().flatten();
                cast.rounded +=
                    floats.filter(|float| (float * unit).round() / unit != *float).count() as u64;
                cast
            }
            Self::Hours(digits) if is_text => {
                let mut rounded = 0;
                let mut cast = respell(canonical(), |text| hours(text, *digits, &mut rounded));
                cast.rounded += rounded;
                cast
            }
            Self::Hours(digits) => Self::Temporal(value::TIME_OF_DAY, *digits).cast(array, formats),

            Self::BitNumber(width) => {
                let numbers = respell(digits(), |text| match u64::from_str_radix(text, 2) {
                    Ok(bits) if is_text && text.len() == *width => Ok(bits.to_string().into()),
                    _ if text.eq_ignore_ascii_case("true") => Ok("1".into()),
                    _ if text.eq_ignore_ascii_case("false") => Ok("0".into()),
                    _ => Ok(text.into()),
                });
                then(numbers, |array| value::cast(array, &DataType::UInt64, formats))
            }
            Self::BitString(width) if !is_text => {
                respell(digits(), |text| match text.parse::<u64>() {
                    Ok(bits) => Ok(format!("{bits:0width$b}").into()),
                    Err(_) => Err(message!("sqlvalue-not-bits", text)),
                })
            }
            Self::BitString(_) | Self::Literal => canonical(),
            // It would be stored as its session shows it, with no offset.
            Self::Any
                if formats.zone.named().is_some()
                    && value::SessionZone::of(array.data_type()).is_some() =>
            {
                value::cast(array, &value::WALL_CLOCK, formats)
            }
            Self::Any => Cast { array: array.clone(), rejected: Vec::new(), rounded: 0 },
            Self::NeverNull(inner) => {
                let mut cast = inner.cast(array, formats);
                let rows = (0..array.len()).filter(|&row| cast.array.is_null(row)).collect();
                reject(&mut cast, rows, || message!("sqlvalue-null"));
                cast
            }
            Self::Custom(inner, conversion) => conversion.convert(array, inner, formats),
            Self::OrWords(inner, words) => keep_words(array, inner.cast(array, formats), words),
            Self::Checked(inner, check) => {
                let mut rounded = 0;
                let mut cast = rewrite(
                    inner.cast(array, formats),
                    |text| Some(text),
                    |text| check.check(text, &mut rounded),
                );
                cast.rounded += rounded;
                cast
            }
        }
    }
}

/// The Arrow type of a decimal column, if there is one.
pub fn decimal_type(precision: i32, scale: i32) -> Option<DataType> {
    let fits = (1..=38).contains(&precision) && (0..=precision).contains(&scale);
    fits.then_some(DataType::Decimal128(precision as u8, scale as i8))
}

/// The spelling that every database reads back exactly.
pub fn canonical_formats() -> Formats {
    Formats { offsets: true, ..Formats::default() }
}

fn then(mut first: Cast, step: impl FnOnce(&ArrayRef) -> Cast) -> Cast {
    let second = step(&first.array);
    first.rejected.extend(second.rejected);
    Cast { array: second.array, rejected: first.rejected, rounded: first.rounded + second.rounded }
}

fn rows_where(texts: &StringArray, test: impl Fn(&str) -> bool) -> Vec<usize> {
    texts
        .iter()
        .enumerate()
        .filter(|(_, text)| text.is_some_and(&test))
        .map(|(row, _)| row)
        .collect()
}

fn reject(cast: &mut Cast, rows: Vec<usize>, reason: impl Fn() -> Message) {
    cast.rejected.extend(rows.into_iter().map(|row| Rejected { row, reason: reason() }));
}

/// Rewrites each text, which has been trimmed. A blank one becomes NULL.
fn respell(texts: Cast, spell: impl FnMut(&str) -> Checked<'_>) -> Cast {
    rewrite(texts, |text| Some(text.trim()).filter(|text| !text.is_empty()), spell)
}

/// Rewrites what `tidy` leaves of each text.
fn rewrite(
    texts: Cast,
    tidy: fn(&str) -> Option<&str>,
    mut spell: impl FnMut(&str) -> Checked<'_>,
) -> Cast {
    then(texts, |array| {
        let (mut builder, mut rejected) = (StringBuilder::new(), Vec::new());
        for (row, text) in array.as_string::<i32>().iter().enumerate() {
            let spelt = text.and_then(tidy).map(&mut spell).transpose();
            builder.append_option(spelt.unwrap_or_else(|reason| {
                rejected.push(Rejected { row, reason });
                None
            }));
        }
        Cast { array: Arc::new(builder.finish()), rejected, rounded: 0 }
    })
}

fn hours<'a>(text: &'a str, digits: u8, rounded: &mut u64) -> Checked<'a> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let mut parts = whole.strip_prefix('-').unwrap_or(whole).split(':');
    if !(whole.contains(':') && parts.all(is_digits) && is_digits(fraction)) {
        return Err(message!("sqlvalue-not-hours", text = excerpt(text)));
    }
    let (kept, cut) = fraction.split_at(fraction.len().min(digits.into()));
    *rounded += u64::from(cut.bytes().any(|digit| digit != b'0'));
    Ok(if kept.is_empty() { whole } else { &text[..text.len() - cut.len()] }.into())
}

/// If some rejected texts are among the words, turns the column into text and puts them back.
fn keep_words(source: &ArrayRef, mut cast: Cast, words: &[&str]) -> Cast {
    let Some(texts) = source.as_string_opt::<i32>() else { return cast };
    let is_word = |text: &str| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let rejections = cast.rejected.len();
    cast.rejected.retain(|rejection| !is_word(texts.value(rejection.row)));
    if cast.rejected.len() == rejections {
        return cast;
    }
    let mut spelt = then(cast, |array| value::cast(array, &DataType::Utf8, &canonical_formats()));
    let pairs = texts.iter().zip(spelt.array.as_string::<i32>());
    let merged: StringArray =
        pairs.map(|(text, value)| text.filter(|text| is_word(text)).or(value)).collect();
    spelt.array = Arc::new(merged);
    spelt
}
