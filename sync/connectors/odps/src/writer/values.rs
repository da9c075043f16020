//! Converts a column to one of MaxCompute's types. The tunnel checks little, so that is done here.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Float32Array, Float64Array, Int64Array, StringArray,
};
use arrow_schema::DataType;
use bigdecimal::BigDecimal;
use dagferry_base::{Message, message};
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::calendar::{Moment, SECONDS_PER_DAY};
use dagferry_sync_core::value::{
    Cast, Cells, Formats, Rejected, Scalar, ValueError, cast, parse, round_time,
};
use dagferry_sync_core::{Context, Notice, Param};
use serde::de::IgnoredAny;

use crate::types::Type;
use crate::wire::Encoder;

const DEFAULT_MAX_BYTES: usize = 8 << 20;
/// The years 1 to 9999, in days since 1970.
const DAYS: RangeInclusive<i64> = -719_162..=2_932_896;

#[derive(Clone, Copy)]
pub(super) struct Rules {
    empty_as_null: bool,
    max_bytes: usize,
    if_longer: IfLonger,
}

#[derive(Clone, Copy)]
enum IfLonger {
    Reject,
    Cut(usize),
    SetNull,
}

impl Rules {
    pub(super) fn configure(parameter: &Param<'_>) -> Self {
        let bytes = |key| parameter.get(key).positive().unwrap_or(DEFAULT_MAX_BYTES);
        let max_bytes = bytes("maxOdpsFieldLength");
        let choices = [
            ("keepOn", IfLonger::Reject),
            ("truncate", IfLonger::Cut(bytes("maxFieldLength").min(max_bytes))),
            ("setNull", IfLonger::SetNull),
        ];
        Self {
            empty_as_null: parameter.get("emptyAsNull").boolean().unwrap_or(false),
            max_bytes,
            if_longer: parameter.get("overLengthRule").choice(&choices).unwrap_or(IfLonger::Reject),
        }
    }

    /// Inside an array, map or struct, an empty text stays one.
    pub(super) fn for_items(self) -> Self {
        Self { empty_as_null: false, ..self }
    }
}

/// A column, ready to be written.
pub(super) enum Values {
    Booleans(BooleanArray),
    Longs(Int64Array),
    Floats(Float32Array),
    Doubles(Float64Array),
    Strings(BinaryArray),
    Moments(Vec<Option<Moment>>),
    /// An array has one list of items. A map has two: its keys and its values.
    Lists(Vec<Option<Range<usize>>>, Vec<Values>),
    /// With which rows are not NULL.
    Structs(Vec<bool>, Vec<Values>),
}

impl Values {
    #[inline]
    pub(super) fn is_null(&self, row: usize) -> bool {
        match self {
            Self::Booleans(array) => array.is_null(row),
            Self::Longs(array) => array.is_null(row),
            Self::Floats(array) => array.is_null(row),
            Self::Doubles(array) => array.is_null(row),
            Self::Strings(array) => array.is_null(row),
            Self::Moments(moments) => moments[row].is_none(),
            Self::Lists(ranges, _) => ranges[row].is_none(),
            Self::Structs(is_present, _) => !is_present[row],
        }
    }

    pub(super) fn write(&self, row: usize, out: &mut Encoder) {
        match self {
            Self::Booleans(array) => out.boolean(array.value(row)),
            Self::Longs(array) => out.long(array.value(row)),
            Self::Floats(array) => out.fixed(&array.value(row).to_le_bytes()),
            Self::Doubles(array) => out.fixed(&array.value(row).to_le_bytes()),
            Self::Strings(array) => out.string(array.value(row)),
            Self::Moments(moments) => moments[row].into_iter().for_each(|it| out.moment(it)),
            Self::Lists(ranges, lists) => {
                let range = ranges[row].clone().unwrap_or_default();
                for items in lists {
                    out.varint(range.len() as u64);
                    range.clone().for_each(|item| items.write_or_null(item, out));
                }
            }
            Self::Structs(_, fields) => fields.iter().for_each(|it| it.write_or_null(row, out)),
        }
    }

    fn write_or_null(&self, row: usize, out: &mut Encoder) {
        out.varint(self.is_null(row).into());
        if !self.is_null(row) {
            self.write(row, out);
        }
    }
}

pub(super) struct Converter<'a> {
    pub(super) task: &'a Context,
    pub(super) formats: &'a Formats,
    pub(super) rules: Rules,
}

impl Converter<'_> {
    /// The rows that are added to `rejected` must not be written.
    pub(super) fn convert(
        &self,
        array: &ArrayRef,
        kind: &Type,
        rejected: &mut Vec<Rejected>,
    ) -> Values {
        let mut to = |array: &ArrayRef, data_type: &DataType| {
            self.take(cast(array, data_type, self.formats), rejected)
        };
        match kind {
            Type::Boolean => Values::Booleans(to(array, &DataType::Boolean).as_boolean().clone()),
            Type::Float => Values::Floats(to(array, &DataType::Float32).as_primitive().clone()),
            Type::Double => Values::Doubles(to(array, &DataType::Float64).as_primitive().clone()),
            Type::Integer(width) => {
                let narrow = to(array, width);
                let longs: Int64Array = to(&narrow, &DataType::Int64).as_primitive().clone();
                // MaxCompute keeps the least BIGINT for itself.
                check_range(array, longs.iter(), -i64::MAX..=i64::MAX, rejected);
                Values::Longs(longs)
            }
            Type::Decimal(..) => {
                let exact = to(array, &kind.data_type());
                Values::Strings(to(&exact, &DataType::Binary).as_binary().clone())
            }
            Type::Date => {
                let dates = to(array, &DataType::Date32);
                let days: Int64Array = dates.as_primitive::<Date32Type>().unary(i64::from);
                check_range(array, days.iter(), DAYS, rejected);
                Values::Longs(days)
            }
            Type::Datetime => {
                let exact = to(array, &kind.data_type());
                let times = self.take(round_time(&exact, 3), rejected);
                check_years(array, &times, rejected);
                Values::Longs(
                    times.as_primitive::<TimestampMicrosecondType>().unary(|it| it / 1000),
                )
            }
            Type::Timestamp(_) => self.moments(array, kind, rejected),
            Type::Binary => {
                let bytes = to(array, &DataType::Binary);
                self.strings(bytes.as_binary(), array, kind, rejected)
            }
            Type::Text(_) | Type::Json | Type::WideDecimal => {
                let texts = to(array, &DataType::Utf8).as_string::<i32>().clone();
                self.strings(&texts.into(), array, kind, rejected)
            }
            Type::Array(_) | Type::Map(..) | Type::Struct(_) => {
                let texts: StringArray = to(array, &DataType::Utf8).as_string().clone();
                self.nested(&texts, kind, rejected)
            }
        }
    }

    fn take(&self, cast: Cast, rejected: &mut Vec<Rejected>) -> ArrayRef {
        let is_float = cast.array.data_type().is_floating();
        self.task.notice(
            if is_float { Notice::RoundedFloat } else { Notice::RoundedTime },
            cast.rounded,
        );
        rejected.extend(cast.rejected);
        cast.array
    }

    /// No Arrow type has both nanoseconds and the year 9999. So the cast is to microseconds, and the
    /// last three digits are taken from the source.
    fn moments(&self, array: &ArrayRef, kind: &Type, rejected: &mut Vec<Rejected>) -> Values {
        let (mut cast, source) = (cast(array, &kind.data_type(), self.formats), Cells::new(array));
        let micros = cast.array.as_primitive::<TimestampMicrosecondType>();
        let mut moments = Vec::from_iter(micros.iter().map(|it| it.map(Moment::from_micros)));
        for (row, moment) in moments.iter_mut().enumerate() {
            if cast.rounded == 0 {
                break;
            }
            let exact = match source.get(row) {
                Some(Scalar::Text(text)) => parse::temporal(text.as_bytes()),
                other => other,
            };
            if let (Some(moment), Some(Scalar::Wall(exact) | Scalar::Instant(exact))) =
                (moment, exact)
                && exact.nanos % 1000 != 0
            {
                moment.nanos = exact.nanos;
                cast.rounded -= 1;
            }
        }
        check_years(array, &self.take(cast, rejected), rejected);
        Values::Moments(moments)
    }

    fn strings(
        &self,
        values: &BinaryArray,
        source: &dyn Array,
        kind: &Type,
        rejected: &mut Vec<Rejected>,
    ) -> Values {
        let is_empty_null = match kind {
            Type::Json | Type::WideDecimal => true,
            _ => self.rules.empty_as_null && *source.data_type() == DataType::Utf8,
        };
        let fitted = values.iter().enumerate().map(|(row, value)| {
            let value = value.filter(|value| !(is_empty_null && value.is_empty()))?;
            self.fit(value, kind).map_err(|reason| rejected.push(Rejected { row, reason })).ok()?
        });
        Values::Strings(fitted.collect())
    }

    /// Unless the type is `BINARY`, `value` is UTF-8.
    fn fit<'v>(&self, value: &'v [u8], kind: &Type) -> Result<Option<Cow<'v, [u8]>>, Message> {
        let text = || str::from_utf8(value).unwrap_or_default();
        match *kind {
            Type::WideDecimal => {
                return wide_decimal(text()).map(|it| Some(it.into_bytes().into()));
            }
            Type::Json => drop(serde_json::from_slice::<IgnoredAny>(value).map_err(bad_json)?),
            Type::Text(Some(limit)) if value.len() > limit && text().chars().count() > limit => {
                return Err(message!("odps-too-many-characters", value = excerpt(text()), limit));
            }
            _ => {}
        }
        let limit = self.rules.max_bytes;
        if value.len() <= limit {
            return Ok(Some(value.into()));
        }
        let kept = match (self.rules.if_longer, kind) {
            (IfLonger::Cut(bytes), Type::Binary) => Some(&value[..bytes]),
            (IfLonger::Cut(bytes), Type::Text(_)) => {
                Some(&value[..text().floor_char_boundary(bytes)])
            }
            (IfLonger::SetNull, _) => None,
            _ => return Err(message!("odps-too-many-bytes", bytes = value.len(), limit)),
        };
        self.task.warn(message!("odps-long-value-changed", limit));
        Ok(kept.map(Cow::from))
    }
}

pub(super) fn bad_json(error: serde_json::Error) -> Message {
    message!("odps-bad-json", error)
}

fn wide_decimal(text: &str) -> Result<String, Message> {
    let refuse = |error: ValueError| error.about(excerpt(text));
    // Parsing takes more than linear time, and no number that fits needs so many characters.
    let short =
        Some(text.trim()).filter(|it| it.len() < 400 && parse::float(it.as_bytes()).is_some());
    let number = short.and_then(|it| it.parse::<BigDecimal>().ok());
    let number = number.ok_or_else(|| refuse(ValueError::NotANumber))?.normalized();
    let places = number.fractional_digit_count();
    if places > 18 || (number.digits() as i64).saturating_sub(places) > 36 {
        return Err(refuse(ValueError::DoesNotFit));
    }
    Ok(number.to_plain_string())
}

/// With a day's room on each side, for the first and the last moment in any zone.
fn check_years(source: &dyn Array, times: &dyn Array, rejected: &mut Vec<Rejected>) {
    let micros = |days: i64| days * SECONDS_PER_DAY * 1_000_000;
    let range = micros(DAYS.start() - 1)..=micros(DAYS.end() + 2);
    check_range(source, times.as_primitive::<TimestampMicrosecondType>().iter(), range, rejected);
}

fn check_range(
    source: &dyn Array,
    values: impl Iterator<Item = Option<i64>>,
    range: RangeInclusive<i64>,
    rejected: &mut Vec<Rejected>,
) {
    for (row, _) in values.enumerate().filter(|(_, it)| it.is_some_and(|it| !range.contains(&it))) {
        let value = excerpt(&Cells::new(source).value(row).describe());
        rejected.push(Rejected { row, reason: ValueError::DoesNotFit.about(value) });
    }
}
