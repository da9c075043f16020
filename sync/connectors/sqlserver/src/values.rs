//! Fitting values to a column, and giving them to the driver.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMicrosecondType;
use arrow_array::{ArrayRef, StringArray, TimestampMicrosecondArray};
use arrow_schema::{DataType, TimeUnit};
use dagferry_base::message;
use dagferry_sql::{Conversion, Storage};
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::calendar::{Moment, SECONDS_PER_DAY};
use dagferry_sync_core::value::{Cast, Cells, Formats, Rejected, Scalar, parse, print};
use encoding_rs::{Encoding, UTF_8};
use tiberius::ColumnData;
use tiberius::numeric::Numeric;
use tiberius::time::DateTimeOffset;

use crate::columns::Column;
use crate::times;

/// How the values of a column are sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wire {
    Bit,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Real,
    Float,
    /// Also for money, which has fewer digits than its decimal.
    Decimal {
        limit: i128,
    },
    Date,
    Time(u8),
    DateTime,
    SmallDateTime,
    DateTime2(u8),
    DateTimeOffset(u8),
    Guid,
    Binary,
    Text,
}

impl Wire {
    pub(crate) fn of(column: &Column) -> Self {
        match column.type_name() {
            "bit" => Self::Bit,
            "tinyint" => Self::TinyInt,
            "smallint" => Self::SmallInt,
            "int" => Self::Int,
            "bigint" => Self::BigInt,
            "real" => Self::Real,
            "float" => Self::Float,
            "decimal" | "numeric" => Self::Decimal { limit: i128::MAX },
            "money" => Self::Decimal { limit: i64::MAX.into() },
            "smallmoney" => Self::Decimal { limit: i32::MAX.into() },
            "date" => Self::Date,
            "time" => Self::Time(column.digits()),
            "datetime" => Self::DateTime,
            "smalldatetime" => Self::SmallDateTime,
            "datetime2" => Self::DateTime2(column.digits()),
            "datetimeoffset" => Self::DateTimeOffset(column.digits()),
            "uniqueidentifier" => Self::Guid,
            _ if column.data_type() == DataType::Binary => Self::Binary,
            _ => Self::Text,
        }
    }

    /// `value` has been converted for the column's storage. `None` if the column cannot hold it.
    pub(crate) fn data(self, value: Option<Scalar<'_>>) -> Option<ColumnData<'_>> {
        /// NULL stays NULL.
        fn or_null<'a, T>(
            value: Option<Scalar<'a>>,
            fit: impl Fn(Scalar<'a>) -> Option<T>,
        ) -> Option<Option<T>> {
            value.map_or(Some(None), |value| fit(value).map(Some))
        }
        fn integer<T: TryFrom<i64>>(value: Scalar<'_>) -> Option<T> {
            if let Scalar::Signed(value) = value { value.try_into().ok() } else { None }
        }
        Some(match self {
            Self::Bit => ColumnData::Bit(value.map(|it| it == Scalar::Boolean(true))),
            Self::TinyInt => ColumnData::U8(or_null(value, integer)?),
            Self::SmallInt => ColumnData::I16(or_null(value, integer)?),
            Self::Int => ColumnData::I32(or_null(value, integer)?),
            Self::BigInt => ColumnData::I64(or_null(value, integer)?),
            Self::Real => ColumnData::F32(or_null(value, |it| match it {
                Scalar::Float(float) if float.is_normal() || float == 0.0 => Some(float),
                _ => None,
            })?),
            Self::Float => ColumnData::F64(or_null(value, |it| match it {
                Scalar::Double(float) if float.is_normal() || float == 0.0 => Some(float),
                _ => None,
            })?),
            Self::Decimal { limit } => ColumnData::Numeric(or_null(value, |it| match it {
                Scalar::Decimal(digits, scale) if (-limit - 1..=limit).contains(&digits) => {
                    Some(Numeric::new_with_scale(digits, scale as u8))
                }
                _ => None,
            })?),
            Self::Date => ColumnData::Date(or_null(value, |it| match it {
                Scalar::Date(days) => times::date(days),
                _ => None,
            })?),
            Self::Time(digits) => ColumnData::Time(or_null(value, |it| {
                moment(it)
                    .filter(|it| it.seconds < SECONDS_PER_DAY)
                    .map(|it| times::time(it, digits))
            })?),
            Self::DateTime => {
                ColumnData::DateTime(or_null(value, |it| times::datetime(moment(it)?))?)
            }
            Self::SmallDateTime => {
                ColumnData::SmallDateTime(or_null(value, |it| times::smalldatetime(moment(it)?))?)
            }
            Self::DateTime2(digits) => {
                ColumnData::DateTime2(or_null(value, |it| times::datetime2(moment(it)?, digits))?)
            }
            Self::DateTimeOffset(digits) => ColumnData::DateTimeOffset(or_null(value, |it| {
                Some(DateTimeOffset::new(times::datetime2(moment(it)?, digits)?, 0))
            })?),
            Self::Guid => {
                ColumnData::Guid(or_null(value.filter(|it| *it != Scalar::Text("")), |it| {
                    text(it)?.parse().ok()
                })?)
            }
            Self::Binary => ColumnData::Binary(or_null(value, |it| match it {
                Scalar::Bytes(bytes) => Some(Cow::Borrowed(bytes)),
                _ => None,
            })?),
            Self::Text => ColumnData::String(or_null(value, |it| text(it).map(Cow::Borrowed))?),
        })
    }

    /// The time that is stored, for the types whose unit is no power of ten.
    fn rounded(self, time: Moment) -> Option<Moment> {
        match self {
            Self::DateTime => times::datetime(time).map(times::of_datetime),
            Self::SmallDateTime => times::smalldatetime(time).map(times::of_smalldatetime),
            _ => None,
        }
    }
}

fn text(value: Scalar<'_>) -> Option<&str> {
    if let Scalar::Text(text) = value { Some(text) } else { None }
}

fn moment(value: Scalar<'_>) -> Option<Moment> {
    match value {
        Scalar::Time(moment) | Scalar::Wall(moment) | Scalar::Instant(moment) => Some(moment),
        Scalar::Text(text) => moment(parse::temporal(text.as_bytes())?),
        _ => None,
    }
}

/// What one column can hold.
#[derive(Debug)]
struct Limits {
    wire: Wire,
    sql_type: String,
    /// In bytes, or in the units of UTF-16.
    length: Option<usize>,
    /// That of a `char`, `varchar` or `text`.
    code_page: Option<u32>,
}

pub(crate) fn storage(column: &Column, code_page: Option<u32>) -> Storage {
    let wire = Wire::of(column);
    let inner = match (wire, column.data_type()) {
        (Wire::Text, _) => Storage::Text { characters: None },
        (Wire::Guid, _) => Storage::Literal,
        (Wire::DateTime, data_type) => Storage::Temporal(data_type, 3),
        (Wire::SmallDateTime, data_type) => Storage::Temporal(data_type, 0),
        (Wire::Time(digits), data_type) => Storage::Temporal(data_type, digits.min(6)),
        // Nanoseconds reach only from 1678 to 2262.
        (_, DataType::Timestamp(_, zone)) => Storage::Temporal(
            DataType::Timestamp(TimeUnit::Microsecond, zone),
            column.digits().min(6),
        ),
        (_, data_type) => Storage::Typed(data_type),
    };
    let length = column.size(0).filter(|_| matches!(wire, Wire::Text | Wire::Binary));
    let limits = Limits { wire, sql_type: column.sql_type.clone(), length, code_page };
    let storage = Storage::Custom(Box::new(inner), Arc::new(limits));
    if column.is_nullable { storage } else { Storage::NeverNull(Box::new(storage)) }
}

impl Conversion for Limits {
    fn convert(&self, array: &ArrayRef, inner: &Storage, formats: &Formats) -> Cast {
        let mut cast = inner.convert(array, formats, true);
        if cast.rounded > 0
            && matches!(self.wire, Wire::Time(7) | Wire::DateTime2(7) | Wire::DateTimeOffset(7))
        {
            (cast.array, cast.rounded) = with_seventh_digit(&cast.array, array);
        }
        if matches!(self.wire, Wire::DateTime | Wire::SmallDateTime) {
            let given = cast.array.as_primitive::<TimestampMicrosecondType>();
            let round = |micros| {
                self.wire.rounded(Moment::from_micros(micros)).map_or(micros, times::micros)
            };
            let stored: TimestampMicrosecondArray = given.unary(round);
            cast.rounded +=
                given.iter().zip(&stored).filter(|(given, stored)| given != stored).count() as u64;
            cast.array = Arc::new(stored);
        }
        let cells = Cells::new(&cast.array);
        for (row, value) in (0..array.len()).filter_map(|row| Some((row, cells.get(row)?))) {
            if self.wire.data(Some(value)).is_none() || !self.has_room_for(value) {
                let (value, sql_type) = (excerpt(&value.describe()), &self.sql_type);
                let reason = message!("sqlserver-value-unfit", value, sql_type);
                cast.rejected.push(Rejected { row, reason });
            }
        }
        cast
    }
}

impl Limits {
    /// The server would store `?`, or a similar letter, for one that the code page lacks.
    fn has_room_for(&self, value: Scalar<'_>) -> bool {
        let length = match (value, self.code_page) {
            (Scalar::Bytes(bytes), _) => bytes.len(),
            (Scalar::Text(text), _) if text.is_ascii() => text.len(),
            (Scalar::Text(text), None) => text.encode_utf16().count(),
            (Scalar::Text(text), Some(code_page)) => {
                match encoding(code_page).map(|it| it.encode(text)) {
                    Some((bytes, _, false)) => bytes.len(),
                    _ => return false,
                }
            }
            _ => 0,
        };
        self.length.is_none_or(|limit| length <= limit)
    }
}

fn encoding(code_page: u32) -> Option<&'static Encoding> {
    match code_page {
        932 => Some(encoding_rs::SHIFT_JIS),
        936 => Some(encoding_rs::GBK),
        949 => Some(encoding_rs::EUC_KR),
        950 => Some(encoding_rs::BIG5),
        65001 => Some(UTF_8),
        _ => Encoding::for_label(format!("windows-{code_page}").as_bytes()),
    }
}

/// Gives times that were cut to microseconds their next digit back, as text. Also gives how many
/// of them had still more.
fn with_seventh_digit(cut: &ArrayRef, given: &ArrayRef) -> (ArrayRef, u64) {
    let (times, given, mut rounded) = (Cells::new(cut), Cells::new(given), 0);
    let texts = (0..cut.len()).map(|row| {
        let (time, mut text) = (times.get(row)?, Vec::new());
        let rest = given.get(row).and_then(moment).map_or(0, |it| it.nanos % 1000);
        rounded += u64::from(rest % 100 > 0);
        let micros = moment(time)?;
        print::moment(Moment { nanos: micros.nanos + rest / 100 * 100, ..micros }, &mut text);
        match time {
            Scalar::Instant(_) => text.extend(b"+00:00"),
            Scalar::Time(it) if it.seconds < SECONDS_PER_DAY => {
                drop(text.drain(.."1970-01-01 ".len()))
            }
            _ => {}
        }
        String::from_utf8(text).ok()
    });
    (Arc::new(texts.collect::<StringArray>()), rounded)
}
