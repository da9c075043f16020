//! The values in a row's packet. Each function gives `None` if the packet is malformed.

use bytes::Buf;
use mysql_common::Value;
use mysql_common::constants::{ColumnFlags, ColumnType};
use mysql_common::io::ParseBuf;

use super::Column;

const NULL_TEXT: u8 = 0xFB;
/// The first two bits of a binary row's bitmap of NULLs are not used.
const BITMAP_OFFSET: usize = 2;

/// A [`Value`] that borrows its bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Field<'a> {
    Null,
    Int(i64),
    /// Only those that are too large for `Int`.
    UInt(u64),
    Float(f32),
    Double(f64),
    Bytes(&'a [u8]),
    /// Year, month, day, hour, minute, second, microsecond.
    Date(u16, u8, u8, u8, u8, u8, u32),
    /// Whether it is negative, days, hours, minutes, seconds, microseconds.
    Time(bool, u32, u8, u8, u8, u32),
}

impl<'a> From<&'a Value> for Field<'a> {
    #[inline]
    fn from(value: &'a Value) -> Self {
        match *value {
            Value::NULL => Self::Null,
            Value::Int(number) => Self::Int(number),
            Value::UInt(number) => Self::UInt(number),
            Value::Float(number) => Self::Float(number),
            Value::Double(number) => Self::Double(number),
            Value::Bytes(ref bytes) => Self::Bytes(bytes),
            Value::Date(year, month, day, hour, minute, second, micros) => {
                Self::Date(year, month, day, hour, minute, second, micros)
            }
            Value::Time(is_negative, days, hours, minutes, seconds, micros) => {
                Self::Time(is_negative, days, hours, minutes, seconds, micros)
            }
        }
    }
}

/// How a column's values are laid out in a binary row.
#[derive(Clone, Copy)]
pub(crate) enum Format {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    Float,
    Double,
    Date,
    Time,
    Bytes,
}

impl Format {
    pub(crate) fn of(column: &Column) -> Self {
        use ColumnType::*;
        let is_unsigned = column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
        let integer = |signed, unsigned| if is_unsigned { unsigned } else { signed };
        match column.column_type() {
            MYSQL_TYPE_TINY => integer(Self::I8, Self::U8),
            MYSQL_TYPE_SHORT | MYSQL_TYPE_YEAR => integer(Self::I16, Self::U16),
            MYSQL_TYPE_LONG | MYSQL_TYPE_INT24 => integer(Self::I32, Self::U32),
            MYSQL_TYPE_LONGLONG => integer(Self::I64, Self::U64),
            MYSQL_TYPE_FLOAT => Self::Float,
            MYSQL_TYPE_DOUBLE => Self::Double,
            MYSQL_TYPE_TIMESTAMP | MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE | MYSQL_TYPE_DATETIME => {
                Self::Date
            }
            MYSQL_TYPE_TIME => Self::Time,
            _ => Self::Bytes,
        }
    }
}

/// A row of a prepared statement.
#[derive(Clone, Copy)]
pub(crate) struct BinaryRow<'a> {
    nulls: &'a [u8],

    rest: &'a [u8],
}

impl<'a> BinaryRow<'a> {
    #[inline]
    pub(crate) fn new(packet: &'a [u8], columns: usize) -> Option<Self> {
        let bitmap_length = (columns + BITMAP_OFFSET).div_ceil(8);
        let (nulls, rest) = packet.get(1..)?.split_at_checked(bitmap_length)?;
        Some(Self { nulls, rest })
    }

    /// The columns must be taken in their order.
    #[inline(always)]
    pub(crate) fn take(&mut self, column: usize, format: Format) -> Option<Field<'a>> {
        let bit = column + BITMAP_OFFSET;
        let is_null = self.nulls.get(bit / 8)? & (1 << (bit % 8)) != 0;
        let rest = &mut self.rest;
        Some(match format {
            _ if is_null => Field::Null,
            Format::I8 => Field::Int(rest.try_get_i8().ok()?.into()),
            Format::U8 => Field::Int(rest.try_get_u8().ok()?.into()),
            Format::I16 => Field::Int(i16::from_le_bytes(take(rest)?).into()),
            Format::U16 => Field::Int(u16::from_le_bytes(take(rest)?).into()),
            Format::I32 => Field::Int(i32::from_le_bytes(take(rest)?).into()),
            Format::U32 => Field::Int(u32::from_le_bytes(take(rest)?).into()),
            Format::I64 => Field::Int(i64::from_le_bytes(take(rest)?)),
            Format::U64 => {
                let number = u64::from_le_bytes(take(rest)?);
                number.try_into().map_or(Field::UInt(number), Field::Int)
            }
            Format::Float => Field::Float(f32::from_le_bytes(take(rest)?)),
            Format::Double => Field::Double(f64::from_le_bytes(take(rest)?)),
            Format::Bytes => Field::Bytes(counted(rest)?),
            // The server leaves out the parts at the end that are zero.
            Format::Date => {
                let parts = &mut counted(rest)?;
                let year = u16::from_le_bytes(take(parts).unwrap_or_default());
                let [month, day] = take(parts).unwrap_or_default();
                let [hour, minute, second] = take(parts).unwrap_or_default();
                let micros = u32::from_le_bytes(take(parts).unwrap_or_default());
                Field::Date(year, month, day, hour, minute, second, micros)
            }
            Format::Time => {
                let parts = &mut counted(rest)?;
                let is_negative = take(parts) == Some([1]);
                let days = u32::from_le_bytes(take(parts).unwrap_or_default());
                let [hours, minutes, seconds] = take(parts).unwrap_or_default();
                let micros = u32::from_le_bytes(take(parts).unwrap_or_default());
                Field::Time(is_negative, days, hours, minutes, seconds, micros)
            }
        })
    }

    /// The value of the last of these columns, of which `first` is the next one.
    pub(crate) fn last(mut self, first: usize, formats: &[Format]) -> Option<Field<'a>> {
        (first..)
            .zip(formats)
            .try_fold(Field::Null, |_, (column, &format)| self.take(column, format))
    }
}

/// A row of a statement that was not prepared.
pub(super) fn text_row(mut packet: &[u8], columns: usize) -> Option<Vec<Option<String>>> {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    (0..columns).map(|_| Some(text_value(&mut packet)?.map(text))).collect()
}

/// Takes the next value off a row of the text protocol. The outer `None` means a malformed row.
#[inline]
pub(crate) fn text_value<'a>(packet: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match packet.strip_prefix(&[NULL_TEXT]) {
        Some(rest) => {
            *packet = rest;
            Some(None)
        }
        None => counted(packet).map(Some),
    }
}

#[inline(always)]
fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (taken, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*taken)
}

/// Bytes that follow their count. A count below [`NULL_TEXT`] is one byte.
#[inline(always)]
fn counted<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (value, rest) = match **bytes {
        [count @ 0..NULL_TEXT, ..] => bytes[1..].split_at_checked(count.into())?,
        _ => {
            let mut rest = ParseBuf(bytes);
            (rest.checked_eat_lenenc_str()?, rest.0)
        }
    };
    *bytes = rest;
    Some(value)
}

#[cfg(test)]
mod tests {
    use mysql_common::proto::MySerialize;

    use super::*;

    #[test]
    fn reads_what_the_library_writes_and_no_packet_that_is_cut() {
        let (formats, values): (Vec<_>, Vec<_>) = [
            (Format::I64, Value::Int(i64::MIN)),
            (Format::U64, Value::UInt(u64::MAX)),
            (Format::Double, Value::Double(-0.5)),
            (Format::Bytes, Value::Bytes(vec![7; 250])),
            (Format::Bytes, Value::Bytes(vec![8; 251])),
            (Format::Date, Value::Date(0, 0, 0, 0, 0, 0, 0)),
            (Format::Bytes, Value::NULL),
            (Format::Date, Value::Date(2024, 2, 29, 0, 0, 0, 0)),
            (Format::Date, Value::Date(9999, 12, 31, 23, 59, 58, 999_999)),
            (Format::Time, Value::Time(true, 34, 22, 59, 58, 0)),
            (Format::Time, Value::Time(false, 0, 0, 0, 0, 1)),
        ]
        .into_iter()
        .unzip();
        let mut packet = vec![0, 0, 1];
        values.iter().for_each(|value| value.serialize(&mut packet));
        let read = |length| {
            let mut row = BinaryRow::new(&packet[..length], formats.len())?;
            formats
                .iter()
                .enumerate()
                .map(|(column, &format)| row.take(column, format))
                .collect::<Option<Vec<_>>>()
        };
        assert_eq!(read(packet.len()), Some(values.iter().map(Field::from).collect()));
        assert!((0..packet.len()).all(|length| read(length).is_none()));
    }
}
