//! COPY's binary format: a header, then for each row a count of fields, each with its length.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int64Type, Time64MicrosecondType,
    TimestampMicrosecondType,
};
use arrow_array::{Array, ArrowPrimitiveType, RecordBatch};
use arrow_schema::DataType;
use bytes::{Buf, BufMut};
use dagferry_base::message;
use dagferry_sql::{Cell, Refusal, decimal_type};
use dagferry_sync_core::batch::bytes_of;
use dagferry_sync_core::value;
use dagferry_sync_core::value::calendar::MICROS_PER_DAY;
use tokio_postgres::types::{Kind, Type};

pub(super) const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";

/// PostgreSQL counts from 2000, Arrow from 1970.
const EPOCH_DAYS: i32 = 10_957;
pub(super) const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * MICROS_PER_DAY;
const NEGATIVE: u16 = 0x4000;
const NOT_A_NUMBER: u16 = 0xC000;
static POWERS_OF_TEN: [u128; 39] = {
    let (mut powers, mut exponent) = ([1; 39], 1);
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// The types whose binary form we know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wire {
    Bool,
    Int16,
    Int32,
    Int64,
    Float32,
    Float64,
    Decimal(u8, i8),
    Text,
    /// Text after a version number.
    Jsonb,
    Bytes,
    Date,
    Time,
    Timestamp,
    Instant,
}

/// The precision and scale in a `numeric` column's type modifier.
pub(super) fn declared_digits(modifier: i32) -> Option<(i32, i32)> {
    let bits = modifier.checked_sub(4).filter(|bits| *bits >= 0)?;
    Some((bits >> 16, ((bits & 0x7ff) ^ 1024) - 1024))
}

impl Wire {
    pub(super) fn of(column: &tokio_postgres::Column) -> Option<Self> {
        Some(match *column.type_() {
            Type::BOOL => Self::Bool,
            Type::INT2 => Self::Int16,
            Type::INT4 => Self::Int32,
            Type::INT8 => Self::Int64,
            Type::FLOAT4 => Self::Float32,
            Type::FLOAT8 => Self::Float64,
            Type::NUMERIC => match declared_digits(column.type_modifier())
                .and_then(|(precision, scale)| decimal_type(precision, scale))?
            {
                DataType::Decimal128(precision, scale) => Self::Decimal(precision, scale),
                _ => return None,
            },
            Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME | Type::JSON => Self::Text,
            Type::JSONB => Self::Jsonb,
            Type::BYTEA => Self::Bytes,
            Type::DATE => Self::Date,
            Type::TIME => Self::Time,
            Type::TIMESTAMP => Self::Timestamp,
            Type::TIMESTAMPTZ => Self::Instant,
            ref other if matches!(other.kind(), Kind::Enum(_)) => Self::Text,
            _ => return None,
        })
    }

    pub(super) fn data_type(self) -> DataType {
        match self {
            Self::Bool => DataType::Boolean,
            Self::Int16 | Self::Int32 | Self::Int64 => DataType::Int64,
            Self::Float32 => DataType::Float32,
            Self::Float64 => DataType::Float64,
            Self::Decimal(precision, scale) => DataType::Decimal128(precision, scale),
            Self::Text | Self::Jsonb => DataType::Utf8,
            Self::Bytes => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Time => value::TIME_OF_DAY,
            Self::Timestamp => value::WALL_CLOCK,
            Self::Instant => value::instant(),
        }
    }

    pub(super) fn fit_all(wires: &[Self], batch: &RecordBatch) -> bool {
        // A column that holds `infinity` or the like has stayed text.
        wires
            .iter()
            .zip(batch.columns())
            .all(|(wire, array)| wire.data_type() == *array.data_type())
    }

    /// `None` if the bytes are malformed, or the time is beyond the year 294246.
    #[inline(always)]
    pub(super) fn decode(self, mut bytes: &[u8]) -> Option<Cell<'_>> {
        Some(match self {
            Self::Bool => Cell::Bool(bytes.try_get_u8().ok()? != 0),
            Self::Int16 => Cell::Int(bytes.try_get_i16().ok()?.into()),
            Self::Int32 => Cell::Int(bytes.try_get_i32().ok()?.into()),
            Self::Int64 => Cell::Int(bytes.try_get_i64().ok()?),
            Self::Float32 => Cell::Float32(bytes.try_get_f32().ok()?),
            Self::Float64 => Cell::Float(bytes.try_get_f64().ok()?),
            Self::Decimal(_, scale) => decode_decimal(bytes, scale)?,
            Self::Text => Cell::Text(bytes),
            Self::Jsonb => Cell::Text(bytes.get(1..)?),
            Self::Bytes => Cell::Bytes(bytes),
            Self::Date => match bytes.try_get_i32().ok()? {
                i32::MAX => Cell::Text(b"infinity"),
                i32::MIN => Cell::Text(b"-infinity"),
                days => Cell::Date(days.checked_add(EPOCH_DAYS)?),
            },
            Self::Time => match bytes.try_get_i64().ok()? {
                MICROS_PER_DAY => Cell::Text(b"24:00:00"),
                micros => Cell::Time(micros),
            },
            Self::Timestamp | Self::Instant => match bytes.try_get_i64().ok()? {
                i64::MAX => Cell::Text(b"infinity"),
                i64::MIN => Cell::Text(b"-infinity"),
                micros => Cell::Timestamp(micros.checked_add(EPOCH_MICROS)?),
            },
        })
    }

    /// `array` has this type's [`Self::data_type`]. The closure gives `None` for a value out of range.
    fn encoder<'a>(self, array: &'a dyn Array) -> CellEncoder<'a> {
        match self {
            Self::Bool => {
                let array = array.as_boolean();
                Box::new(move |row, out| field(out, &[array.value(row).into()]))
            }
            Self::Int16 => fixed::<Int64Type, _>(array, |number| {
                Some(i16::try_from(number).ok()?.to_be_bytes())
            }),
            Self::Int32 => fixed::<Int64Type, _>(array, |number| {
                Some(i32::try_from(number).ok()?.to_be_bytes())
            }),
            Self::Int64 => fixed::<Int64Type, _>(array, |number| Some(number.to_be_bytes())),
            Self::Float32 => fixed::<Float32Type, _>(array, |number| Some(number.to_be_bytes())),
            Self::Float64 => fixed::<Float64Type, _>(array, |number| Some(number.to_be_bytes())),
            Self::Decimal(_, scale) => {
                let array = array.as_primitive::<Decimal128Type>();
                Box::new(move |row, out| encode_decimal(array.value(row), scale, out))
            }
            Self::Text => {
                let array = array.as_string::<i32>();
                Box::new(move |row, out| field(out, array.value(row).as_bytes()))
            }
            Self::Jsonb => {
                let array = array.as_string::<i32>();
                Box::new(move |row, out| field(out, &[&[1], array.value(row).as_bytes()].concat()))
            }
            Self::Bytes => {
                let array = array.as_binary::<i32>();
                Box::new(move |row, out| field(out, array.value(row)))
            }
            Self::Date => fixed::<Date32Type, _>(array, |days| {
                Some(days.checked_sub(EPOCH_DAYS)?.to_be_bytes())
            }),
            Self::Time => {
                fixed::<Time64MicrosecondType, _>(array, |micros| Some(micros.to_be_bytes()))
            }
            Self::Timestamp | Self::Instant => {
                fixed::<TimestampMicrosecondType, _>(array, |micros| {
                    Some(micros.checked_sub(EPOCH_MICROS)?.to_be_bytes())
                })
            }
        }
    }
}

type CellEncoder<'a> = Box<dyn Fn(usize, &mut Vec<u8>) -> Option<()> + 'a>;

fn fixed<'a, T: ArrowPrimitiveType, const N: usize>(
    array: &'a dyn Array,
    bytes: impl Fn(T::Native) -> Option<[u8; N]> + 'a,
) -> CellEncoder<'a> {
    let values: &[_] = array.as_primitive::<T>().values();
    Box::new(move |row, out| field(out, &bytes(values[row])?))
}

#[inline(always)]
fn field(out: &mut Vec<u8>, bytes: &[u8]) -> Option<()> {
    out.extend_from_slice(&i32::try_from(bytes.len()).ok()?.to_be_bytes());
    out.extend_from_slice(bytes);
    Some(())
}

pub(super) fn encode(batch: &RecordBatch, wires: &[Wire]) -> Result<Vec<u8>, Refusal> {
    let columns: Vec<_> = batch
        .columns()
        .iter()
        .zip(wires)
        .map(|(array, wire)| (array.nulls(), wire.encoder(array)))
        .collect();
    let text_bytes: usize =
        batch.columns().iter().filter_map(|it| bytes_of(it)).map(<[u8]>::len).sum();
    // Most other values take eight bytes, and each has four for its length.
    let mut out = Vec::with_capacity(text_bytes + batch.num_rows() * (12 * columns.len() + 8));
    out.extend_from_slice(HEADER);
    for row in 0..batch.num_rows() {
        out.extend_from_slice(&(columns.len() as i16).to_be_bytes());
        for (index, (nulls, encode)) in columns.iter().enumerate() {
            if nulls.is_some_and(|nulls| nulls.is_null(row)) {
                out.put_i32(-1);
            } else if encode(row, &mut out).is_none() {
                return Err(Refusal(message!("postgres-out-of-range", position = index + 1)));
            }
        }
    }
    out.put_i16(-1);
    Ok(out)
}

/// One column as an array, whose elements are as the fields of a row. `None` if one is out of range.
pub(super) fn encode_array(column: &dyn Array, wire: Wire, element: &Type) -> Option<Vec<u8>> {
    let text_bytes = bytes_of(column).map_or(0, <[u8]>::len);
    let (mut out, encode) =
        (Vec::with_capacity(text_bytes + 12 * column.len() + 20), wire.encoder(column));
    // The dimensions, whether there are NULLs, the type, and the one dimension's length and start.
    let header =
        [1, (column.null_count() > 0).into(), element.oid(), column.len().try_into().ok()?, 1];
    header.into_iter().for_each(|field| out.put_u32(field));
    for row in 0..column.len() {
        match column.is_null(row) {
            true => out.put_i32(-1),
            false => encode(row, &mut out)?,
        }
    }
    Some(out)
}

/// A `numeric` is a count of digits, the weight of the first, a sign, a scale, and digits in base 10,000.
fn decode_decimal(mut bytes: &[u8], scale: i8) -> Option<Cell<'static>> {
    let mut next = || bytes.try_get_i16().ok();
    let (count, weight, sign, _) = (next()?, next()?, next()? as u16, next()?);
    if sign == NOT_A_NUMBER {
        return Some(Cell::Text(b"NaN"));
    }
    let mut magnitude = 0_u128;
    for index in 0..count {
        let (digit, exponent) =
            (next()? as u16, 4 * (i32::from(weight) - i32::from(index)) + i32::from(scale));
        let term = match usize::try_from(exponent) {
            Ok(exponent) => POWERS_OF_TEN.get(exponent)?.checked_mul(digit.into())?,
            // The last digit may reach beyond the scale, with zeros.
            Err(_) => u128::from(digit / 10_u16.checked_pow(exponent.unsigned_abs())?),
        };
        magnitude = magnitude.checked_add(term)?;
    }
    let magnitude = i128::try_from(magnitude).ok()?;
    Some(Cell::Decimal(if sign == NEGATIVE { -magnitude } else { magnitude }))
}

fn encode_decimal(value: i128, scale: i8, out: &mut Vec<u8>) -> Option<()> {
    let scale = u16::try_from(scale).ok()?;
    // Dividing 128 bits is slow, and few amounts need it.
    let divide = |rest: u128, base: u64| match u64::try_from(rest) {
        Ok(small) => (u128::from(small / base), (small % base) as u16),
        Err(_) => (rest / u128::from(base), (rest % u128::from(base)) as u16),
    };
    // The lowest digit is padded with zeros, so that the point falls between two digits.
    let (base, padding) = [(10_000, 1), (10, 1000), (100, 100), (1000, 10)][usize::from(scale % 4)];
    let (mut rest, lowest) = divide(value.unsigned_abs(), base);
    let (mut digits, mut count) = ([lowest * padding; 11], usize::from(value != 0));
    while rest > 0 {
        (rest, digits[count]) = divide(rest, 10_000);
        count += 1;
    }
    let weight = (count as u16).wrapping_sub(1 + scale.div_ceil(4));
    let sign = if value < 0 { NEGATIVE } else { 0 };
    let header = [0, 8 + 2 * count as u16, count as u16, weight, sign, scale];
    out.extend_from_slice(header.map(u16::to_be_bytes).as_flattened());
    digits[..count].iter().rev().for_each(|digit| out.extend_from_slice(&digit.to_be_bytes()));
    Some(())
}
