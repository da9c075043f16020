//! Writing the format `Native`, in which a block holds each column whole.
//!
//! The server stores whatever bits it is given, and its text formats wrap, clamp and cut values
//! without a word. So every value is checked here.

pub(crate) mod json;
mod nested;

use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType};
use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::{BigInt, Sign};
use dagferry_base::{Message, message};
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::{Formats, Rejected, TextFormatter};
use uuid::Uuid;

use crate::types::Type;

/// From 1900 to 2299. The server shows any other day as one of these.
const DAYS: RangeInclusive<i128> = -25_567..=120_529;
/// No number of 256 bits needs more characters, or a greater exponent.
const MAX_DIGITS: usize = 200;

#[derive(Default)]
pub(crate) struct Output {
    pub(crate) bytes: Vec<u8>,
    /// If there are any, the bytes must not be sent.
    pub(crate) rejected: Vec<Rejected>,
    pub(crate) rounded: u64,
}

impl Output {
    #[inline]
    pub(crate) fn length(&mut self, mut length: usize) {
        while length >= 0x80 {
            self.bytes.push(length as u8 | 0x80);
            length >>= 7;
        }
        self.bytes.push(length as u8);
    }

    #[inline]
    pub(crate) fn string(&mut self, bytes: &[u8]) {
        self.length(bytes.len());
        self.bytes.extend_from_slice(bytes);
    }

    /// `array` has been converted for the type's storage.
    pub(crate) fn column(&mut self, kind: &Type, array: &ArrayRef) {
        match *kind {
            Type::Nullable(ref inner) => {
                self.bytes.extend((0..array.len()).map(|row| u8::from(array.is_null(row))));
                self.column(inner, array);
            }
            Type::Nothing => self.bytes.resize(self.bytes.len() + array.len(), b'0'),
            Type::Bool => {
                self.bytes.extend(array.as_boolean().iter().map(|it| u8::from(it == Some(true))))
            }
            Type::Float32 => self.plain::<Float32Type, 4>(array, f32::to_le_bytes),
            Type::Float64 => self.plain::<Float64Type, 8>(array, f64::to_le_bytes),
            Type::Integer { bytes: 8, is_signed: false } => {
                self.plain::<UInt64Type, 8>(array, u64::to_le_bytes)
            }
            Type::Integer { bytes: 8, .. } => self.plain::<Int64Type, 8>(array, i64::to_le_bytes),
            Type::Integer { bytes: bytes @ ..8, is_signed } => {
                let count = 1_i128 << (8 * bytes);
                let least = if is_signed { -count / 2 } else { 0 };
                self.ranged::<Int64Type>(kind, array, 1, least..=least + count - 1);
            }
            Type::Decimal { precision: ..=9, .. } => {
                self.plain::<Decimal128Type, 4>(array, |it| (it as i32).to_le_bytes())
            }
            Type::Decimal { precision: ..=18, .. } => {
                self.plain::<Decimal128Type, 8>(array, |it| (it as i64).to_le_bytes())
            }
            Type::Decimal { precision: ..=38, .. } => {
                self.plain::<Decimal128Type, 16>(array, i128::to_le_bytes)
            }
            Type::Integer { .. } | Type::Decimal { .. } => {
                self.parsed(kind, array, |text| wide_number(kind, text))
            }
            Type::Date => self.ranged::<Date32Type>(kind, array, 1, 0..=u16::MAX.into()),
            Type::Date32 => self.ranged::<Date32Type>(kind, array, 1, DAYS),
            Type::DateTime { digits: None, .. } => {
                self.ranged::<TimestampMicrosecondType>(
                    kind,
                    array,
                    1_000_000,
                    0..=u32::MAX.into(),
                );
            }
            Type::DateTime { digits: Some(digits), .. } => {
                let per_day = 86_400 * 10_i128.pow(digits.into());
                let ticks = DAYS.start() * per_day..=(DAYS.end() + 1) * per_day - 1;
                match u32::from(digits) {
                    digits @ ..=6 => self.ranged::<TimestampMicrosecondType>(
                        kind,
                        array,
                        10_i64.pow(6 - digits),
                        ticks,
                    ),
                    digits => self.ranged::<TimestampNanosecondType>(
                        kind,
                        array,
                        10_i64.pow(9 - digits),
                        ticks,
                    ),
                }
            }
            Type::String => each_string(array, |_, text| self.string(text.unwrap_or_default())),
            Type::Json(_) => each_string(array, |_, text| self.string(text.unwrap_or(b"{}"))),
            Type::FixedString(limit) => each_string(array, |row, text| {
                let (text, end) = (text.unwrap_or_default(), self.bytes.len() + limit);
                if text.len() > limit {
                    self.rejected.push(Rejected {
                        row,
                        reason: message!("clickhouse-too-many-bytes", limit),
                    });
                }
                self.bytes.extend_from_slice(text);
                self.bytes.resize(end, 0);
            }),
            Type::Uuid => self.parsed(kind, array, |text| {
                Some(Uuid::try_parse(text).ok()?.as_u128().rotate_left(64).to_le_bytes())
            }),
            Type::Ipv4 => self.parsed(kind, array, |text| {
                Some(
                    text.parse::<Ipv4Addr>()
                        .map(u32::from)
                        .or_else(|_| text.parse())
                        .ok()?
                        .to_le_bytes(),
                )
            }),
            Type::Ipv6 => self.parsed(kind, array, |text| match text.parse().ok()? {
                IpAddr::V4(address) => Some(address.to_ipv6_mapped().octets()),
                IpAddr::V6(address) => Some(address.octets()),
            }),
            Type::Enum { bytes, ref members } => {
                for (row, text) in array.as_string::<i32>().iter().enumerate() {
                    let value = text.map_or(Some(members[0].1), |text| member(members, text));
                    self.reject_if(value.is_none(), kind, array, row);
                    self.bytes.extend_from_slice(&value.unwrap_or(0).to_le_bytes()[..bytes]);
                }
            }
            Type::Array(_) | Type::Map(_) | Type::Tuple { .. } => self.nested(kind, array),
        }
    }

    fn plain<T: ArrowPrimitiveType, const N: usize>(
        &mut self,
        array: &ArrayRef,
        bytes: impl Fn(T::Native) -> [u8; N],
    ) {
        let values = array.as_primitive::<T>();
        match values.null_count() {
            0 => self.bytes.extend(values.values().iter().flat_map(|&value| bytes(value))),
            _ => {
                self.bytes.extend(values.iter().flat_map(|value| bytes(value.unwrap_or_default())))
            }
        }
    }

    /// For values that are stored as a whole number of `unit`s.
    fn ranged<T>(&mut self, kind: &Type, array: &ArrayRef, unit: i64, range: RangeInclusive<i128>)
    where
        T: ArrowPrimitiveType<Native: Into<i64>>,
    {
        let width = kind.width().unwrap_or_default();
        for (row, value) in array.as_primitive::<T>().iter().enumerate() {
            let value = value.map_or(0, Into::into);
            let value = if unit == 1 { value } else { value / unit };
            self.reject_if(!range.contains(&value.into()), kind, array, row);
            // Copying all eight is faster than copying a number of them that varies.
            self.bytes.extend_from_slice(&value.to_le_bytes());
            self.bytes.truncate(self.bytes.len() + width - 8);
        }
    }

    fn parsed<B: AsRef<[u8]>>(
        &mut self,
        kind: &Type,
        array: &ArrayRef,
        parse: impl Fn(&str) -> Option<B>,
    ) {
        let width = kind.width().unwrap_or_default();
        for (row, text) in array.as_string::<i32>().iter().enumerate() {
            let (value, end) = (text.and_then(&parse), self.bytes.len() + width);
            self.reject_if(text.is_some() && value.is_none(), kind, array, row);
            self.bytes.extend_from_slice(value.as_ref().map_or(&[], B::as_ref));
            self.bytes.resize(end, 0);
        }
    }

    #[inline]
    fn reject_if(&mut self, is_unfit: bool, kind: &Type, array: &ArrayRef, row: usize) {
        if is_unfit {
            self.rejected.push(Rejected { row, reason: unfit(kind, array, row) });
        }
    }
}

#[cold]
fn unfit(kind: &Type, array: &ArrayRef, row: usize) -> Message {
    let value = TextFormatter::new(array, &Formats::default()).describe(row).unwrap_or_default();
    message!("clickhouse-value-unfit", value = excerpt(&value), sql_type = kind.to_string())
}

fn each_string(array: &ArrayRef, mut take: impl FnMut(usize, Option<&[u8]>)) {
    match array.as_binary_opt::<i32>() {
        Some(bytes) => bytes.iter().enumerate().for_each(|(row, bytes)| take(row, bytes)),
        None => {
            let texts = array.as_string::<i32>().iter().enumerate();
            texts.for_each(|(row, text)| take(row, text.map(str::as_bytes)));
        }
    }
}

/// By its name, or else by its number.
fn member(members: &[(String, i16)], text: &str) -> Option<i16> {
    let by_number = || members.iter().find(|(_, value)| text.parse() == Ok(*value));
    members.iter().find(|(name, _)| name == text).or_else(by_number).map(|(_, value)| *value)
}

fn wide_number(kind: &Type, text: &str) -> Option<Vec<u8>> {
    let ((scale, is_signed), width) = kind.wide_number().zip(kind.width())?;
    let number: BigDecimal = Some(text).filter(|text| text.len() <= MAX_DIGITS)?.parse().ok()?;
    if number.fractional_digit_count().unsigned_abs() > MAX_DIGITS as u64 {
        return None;
    }
    let scaled = Some(number.with_scale(scale.into())).filter(|scaled| *scaled == number)?;
    let (digits, _) = scaled.into_bigint_and_exponent();
    if let Type::Decimal { precision, .. } = *kind
        && digits.magnitude() >= BigInt::from(10).pow(precision.into()).magnitude()
    {
        return None;
    }
    let is_negative = digits.sign() == Sign::Minus;
    let mut bytes = if is_signed { digits.to_signed_bytes_le() } else { digits.to_bytes_le().1 };
    if bytes.len() > width || (is_negative && !is_signed) {
        return None;
    }
    bytes.resize(width, if is_negative { 0xff } else { 0 });
    Some(bytes)
}
