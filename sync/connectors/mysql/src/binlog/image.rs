//! A row as the log has it, made into the values that a query would give.
//!
//! The client library has a decoder, but it guesses at signs where the log has no metadata, and gets
//! the year 0 and negative fractions of a time wrong.

use std::fmt::Write;

use dagferry_sql::RawRow;
use mysql_common::Value;
use mysql_common::binlog::events::TableMapEvent;
use mysql_common::constants::ColumnType::{self, *};

use super::column::Interpretation;
use super::json;

/// The bytes that hold so many decimal digits.
const DIGIT_BYTES: [usize; 10] = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];

/// A column's type in the log.
#[derive(Clone, Copy)]
pub(super) struct LoggedType {
    kind: ColumnType,
    meta: [u8; 2],
}

/// Cuts the next row off `data`. Here and below, `None` means that the bytes are invalid.
pub(super) fn split<'a>(types: &[LoggedType], data: &mut &'a [u8]) -> Option<RawRow<'a>> {
    let nulls = data.split_off(..types.len().div_ceil(8))?;
    let cell = |(index, logged): (usize, &LoggedType)| match nulls[index / 8] >> (index % 8) & 1 {
        0 => logged.take(data).map(Some),
        _ => Some(None),
    };
    types.iter().enumerate().map(cell).collect()
}

impl LoggedType {
    pub(super) fn all_of(map: &TableMapEvent<'_>) -> Option<Vec<Self>> {
        let logged = |index| {
            let meta = map.get_column_metadata(index).unwrap_or_default();
            let meta = [0, 1].map(|at| meta.get(at).copied().unwrap_or(0));
            Some(Self { kind: map.get_column_type(index).ok()??, meta })
        };
        (0..map.columns_count() as usize).map(logged).collect()
    }

    fn take<'a>(self, data: &mut &'a [u8]) -> Option<&'a [u8]> {
        let [first, second] = self.meta.map(usize::from);
        let mut prefixed = |width: usize| Some(little_endian(data.split_off(..width)?) as usize);
        let length = match self.kind {
            MYSQL_TYPE_TINY | MYSQL_TYPE_YEAR => 1,
            MYSQL_TYPE_SHORT => 2,
            MYSQL_TYPE_INT24 | MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE | MYSQL_TYPE_TIME => 3,
            MYSQL_TYPE_LONG | MYSQL_TYPE_FLOAT | MYSQL_TYPE_TIMESTAMP => 4,
            MYSQL_TYPE_LONGLONG | MYSQL_TYPE_DOUBLE | MYSQL_TYPE_DATETIME => 8,
            MYSQL_TYPE_TIME2 | MYSQL_TYPE_TIMESTAMP2 | MYSQL_TYPE_DATETIME2 if first > 6 => {
                return None;
            }
            MYSQL_TYPE_TIME2 => 3 + first.div_ceil(2),
            MYSQL_TYPE_TIMESTAMP2 => 4 + first.div_ceil(2),
            MYSQL_TYPE_DATETIME2 => 5 + first.div_ceil(2),
            MYSQL_TYPE_BIT => second + first.div_ceil(8),
            MYSQL_TYPE_ENUM | MYSQL_TYPE_SET => second,
            MYSQL_TYPE_NEWDECIMAL => digit_groups(first, second)?.map(|it| DIGIT_BYTES[it]).sum(),
            MYSQL_TYPE_VARCHAR => prefixed(if second == 0 { 1 } else { 2 })?,
            // Two bits of the first byte, inverted, are the high bits of the longest length.
            MYSQL_TYPE_STRING => prefixed(if first & 0x30 == 0x30 { 1 } else { 2 })?,
            MYSQL_TYPE_BLOB | MYSQL_TYPE_GEOMETRY | MYSQL_TYPE_JSON | MYSQL_TYPE_VECTOR => {
                prefixed(first)?
            }
            _ => return None,
        };
        data.split_off(..length)
    }

    /// The type of the columns in which MariaDB keeps a hash, or the times of a row's version.
    pub(super) fn may_be_hidden(self) -> bool {
        matches!(self.kind, MYSQL_TYPE_LONGLONG | MYSQL_TYPE_TIMESTAMP2)
    }

    /// The microseconds since 1970, if this is a TIMESTAMP other than zero.
    pub(super) fn instant(self, bytes: &[u8]) -> Option<i64> {
        let instant = match self.kind {
            MYSQL_TYPE_TIMESTAMP => little_endian(bytes) * 1_000_000,
            MYSQL_TYPE_TIMESTAMP2 => {
                big_endian(&bytes[..4]) * 1_000_000 + u64::from(micros(&bytes[4..]))
            }
            _ => 0,
        };
        (instant > 0).then_some(instant as i64)
    }

    /// `bytes` come from [`split`], and [`Self::instant`] gave `None` for them.
    pub(super) fn value(self, bytes: &[u8], interpretation: &Interpretation) -> Option<Value> {
        Some(match (self.kind, interpretation) {
            (MYSQL_TYPE_FLOAT, _) => Value::Float(f32::from_le_bytes(bytes.try_into().ok()?)),
            (MYSQL_TYPE_DOUBLE, _) => Value::Double(f64::from_le_bytes(bytes.try_into().ok()?)),
            (MYSQL_TYPE_NEWDECIMAL, _) => decimal(bytes, self.meta[0], self.meta[1])?.into(),
            (MYSQL_TYPE_YEAR, _) if bytes == [0] => Value::Int(0),
            (MYSQL_TYPE_YEAR, _) => Value::Int(1900 + i64::from(bytes[0])),
            (MYSQL_TYPE_LONGLONG, Interpretation::Unsigned) => Value::UInt(little_endian(bytes)),
            (_, Interpretation::Unsigned) => Value::Int(little_endian(bytes) as i64),
            (
                MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG
                | MYSQL_TYPE_LONGLONG,
                _,
            ) => Value::Int(signed(bytes)),
            (MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE, _) => {
                let date = little_endian(bytes);
                Value::Date((date >> 9) as u16, bits(date, 5, 4), bits(date, 0, 5), 0, 0, 0, 0)
            }
            (MYSQL_TYPE_DATETIME2, _) => {
                datetime(big_endian(&bytes[..5]) & !(1 << 39), micros(&bytes[5..]))
            }
            (MYSQL_TYPE_TIMESTAMP | MYSQL_TYPE_TIMESTAMP2, _) => datetime(0, 0),
            // Tables from before MySQL 5.6 store a time as a decimal number, such as 123059.
            (MYSQL_TYPE_DATETIME, _) => {
                let digits = little_endian(bytes);
                let [month, day, hour, minute, second] = [4, 3, 2, 1, 0].map(|it| pair(digits, it));
                Value::Date((digits / 100_u64.pow(5)) as u16, month, day, hour, minute, second, 0)
            }
            (MYSQL_TYPE_TIME, _) => {
                let digits = signed(bytes).unsigned_abs();
                let (hours, minute, second) = (digits / 10_000, pair(digits, 1), pair(digits, 0));
                time(signed(bytes) < 0, hours << 12 | u64::from(minute) << 6 | u64::from(second), 0)
            }
            (MYSQL_TYPE_TIME2, _) => {
                // One number, with the fraction, that counts from the middle of its range.
                let number = big_endian(bytes) as i64 - (1 << (8 * bytes.len() - 1));
                let magnitude = &number.unsigned_abs().to_be_bytes()[8 - bytes.len()..];
                time(number < 0, big_endian(&magnitude[..3]), micros(&magnitude[3..]))
            }
            (MYSQL_TYPE_JSON, _) => json::text(bytes)?.into(),
            (MYSQL_TYPE_ENUM, Interpretation::Labels(labels)) => {
                match little_endian(bytes) as usize {
                    0 => "".into(),
                    number => labels.get(number - 1)?.as_str().into(),
                }
            }
            (MYSQL_TYPE_SET, Interpretation::Labels(labels)) => {
                let members = (0..64).filter(|bit| little_endian(bytes) >> bit & 1 == 1);
                let members = members.map(|bit: usize| Some(labels.get(bit)?.as_str()));
                members.collect::<Option<Vec<_>>>()?.join(",").into()
            }
            (MYSQL_TYPE_ENUM | MYSQL_TYPE_SET, _) | (_, Interpretation::Labels(_)) => return None,
            (_, Interpretation::Padded(width)) => Value::Bytes(padded(bytes, *width)),
            (_, Interpretation::Uuid) => {
                uuid::Uuid::from_slice(&padded(bytes, 16)).ok()?.to_string().into()
            }
            _ => Value::Bytes(bytes.to_vec()),
        })
    }
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Of one to eight bytes.
pub(super) fn signed(bytes: &[u8]) -> i64 {
    let unused = 64 - 8 * bytes.len();
    (little_endian(bytes) << unused) as i64 >> unused
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn bits(number: u64, lowest: u8, count: u8) -> u8 {
    (number >> lowest & ((1 << count) - 1)) as u8
}

fn padded(bytes: &[u8], width: usize) -> Vec<u8> {
    let mut padded = bytes.to_vec();
    padded.resize(width.max(bytes.len()), 0);
    padded
}

/// Each byte holds two more digits.
fn micros(fraction: &[u8]) -> u32 {
    (big_endian(fraction) * 100_u64.pow(3_u32.saturating_sub(fraction.len() as u32))) as u32
}

pub(super) fn datetime(packed: u64, micros: u32) -> Value {
    let (months, part) = (packed >> 22, |lowest, count| bits(packed, lowest, count));
    let (year, month) = ((months / 13) as u16, (months % 13) as u8);
    Value::Date(year, month, part(17, 5), part(12, 5), part(6, 6), part(0, 6), micros)
}

pub(super) fn time(is_negative: bool, packed: u64, micros: u32) -> Value {
    let hours = (packed >> 12 & 0x3ff) as u32;
    let (minute, second) = (bits(packed, 6, 6), bits(packed, 0, 6));
    Value::Time(is_negative, hours / 24, (hours % 24) as u8, minute, second, micros)
}

/// Two decimal digits, counted in pairs from the right.
fn pair(digits: u64, place: u32) -> u8 {
    (digits / 100_u64.pow(place) % 100) as u8
}

/// Digits are stored nine at a time, counted outwards from the point.
fn digit_groups(precision: usize, scale: usize) -> Option<impl Iterator<Item = usize>> {
    let whole = precision.checked_sub(scale)?;
    let nines = std::iter::repeat_n(9, whole / 9 + scale / 9);
    Some([whole % 9].into_iter().chain(nines).chain([scale % 9]).filter(|&digits| digits > 0))
}

/// The first bit is set for a positive number, and a negative one has every bit inverted.
pub(super) fn decimal(bytes: &[u8], precision: u8, scale: u8) -> Option<String> {
    let is_negative = bytes.first()? & 0x80 == 0;
    let mut bytes: Vec<_> = bytes.iter().map(|&it| if is_negative { !it } else { it }).collect();
    bytes[0] &= 0x7f;
    let (mut rest, mut digits) = (&bytes[..], String::new());
    for width in digit_groups(precision.into(), scale.into())? {
        write!(digits, "{:0width$}", big_endian(rest.split_off(..DIGIT_BYTES[width])?)).ok()?;
    }
    let (whole, fraction) = digits.split_at(digits.len() - usize::from(scale));
    let (sign, point) = (if is_negative { "-" } else { "" }, if scale > 0 { "." } else { "" });
    Some(format!("{sign}{:0>1}{point}{fraction}", whole.trim_start_matches('0')))
}

/// The bytes are a column's type, its metadata, and a row of that one column.
#[cfg(feature = "fuzzing")]
pub fn decode_value(bytes: &[u8]) {
    let Some((&[kind, first, second], mut row)) = bytes.split_first_chunk() else { return };
    let Ok(kind) = ColumnType::try_from(kind) else { return };
    let logged = LoggedType { kind, meta: [first, second] };
    let labels = Interpretation::Labels(vec!["a".to_owned(); 3]);
    for value in split(&[logged], &mut row).into_iter().flatten().flatten() {
        for interpretation in
            [&Interpretation::Plain, &Interpretation::Unsigned, &Interpretation::Uuid, &labels]
        {
            logged.instant(value);
            logged.value(value, interpretation);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_has_at_most_six_decimals() {
        for kind in [MYSQL_TYPE_TIME2, MYSQL_TYPE_TIMESTAMP2, MYSQL_TYPE_DATETIME2] {
            let cut = |digits| split(&[LoggedType { kind, meta: [digits, 0] }], &mut &[0; 20][..]);
            assert!(cut(6).is_some() && cut(19).is_none());
        }
    }
}
