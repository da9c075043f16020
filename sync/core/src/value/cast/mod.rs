//! Converts a column to another type. A value arrives exactly or its row is rejected; only
//! floats and fractions of a second may be rounded, and that is counted.

mod convert;

use std::sync::Arc;

use arrow_array::builder::{BinaryBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, BooleanArray, StringArray, new_null_array};

use arrow_schema::{DataType, TimeUnit};

use self::convert::Converter;
use super::{
    Cells, Formats, JobZone, Rejected, Scalar, SessionZone, ValueError, WALL_CLOCK, parse,
};
use crate::builder::FixedBuilder;
use crate::error::excerpt;

pub struct Cast {
    /// As long as the source, with NULL in the rejected rows.
    pub array: ArrayRef,
    pub rejected: Vec<Rejected>,
    pub rounded: u64,
}

pub fn cast(array: &ArrayRef, to: &DataType, formats: &Formats) -> Cast {
    if array.data_type() == to {
        return Cast { array: Arc::clone(array), rejected: Vec::new(), rounded: 0 };
    }
    if let Some(array) = from_session_zone(array, to, formats) {
        return Cast { array, rejected: Vec::new(), rounded: 0 };
    }
    cast_cells(array, to, formats).0
}

/// Wall-clock times, unless some values are instants, as text with an offset is.
pub(super) fn to_timestamps(array: &ArrayRef, unit: TimeUnit, formats: &Formats) -> Cast {
    let wall_clock = DataType::Timestamp(unit, None);
    // The first value mostly tells, which saves reading all twice.
    if !cast_cells(&array.slice(0, array.len().min(1)), &wall_clock, formats).1
        && let (times, false) = cast_cells(array, &wall_clock, formats)
    {
        return times;
    }
    cast(array, &DataType::Timestamp(unit, Some("UTC".into())), formats)
}

/// Also says whether an instant became a wall-clock time.
fn cast_cells(array: &ArrayRef, to: &DataType, formats: &Formats) -> (Cast, bool) {
    let mut column = Column {
        cells: Cells::new(array.as_ref()),
        texts: array.as_string_opt(),
        rows: array.len(),
        to,
        zone: &formats.zone,
        converter: Converter::new(formats),
        rejected: Vec::new(),
    };
    use TimeUnit::{Microsecond, Nanosecond};
    let array = match *to {
        DataType::Boolean => column.booleans(),
        DataType::Int8 => column.integers::<Int8Type>(),
        DataType::Int16 => column.integers::<Int16Type>(),
        DataType::Int32 => column.integers::<Int32Type>(),
        DataType::Int64 => column.integers::<Int64Type>(),
        DataType::UInt64 => column.integers::<UInt64Type>(),
        DataType::Float32 => column.primitives::<Float32Type>(|_| None, Converter::float),
        DataType::Float64 => column.primitives::<Float64Type>(|_| None, Converter::float),
        DataType::Decimal128(precision, scale) => column.primitives::<Decimal128Type>(
            |text| parse::plain_decimal(text, precision, scale).map(i128::from),
            |c, value| c.decimal(value, precision, scale),
        ),
        DataType::Utf8 => column.texts(),
        DataType::Binary => column.bytes(),
        DataType::Date32 => column.dates(),
        DataType::Time64(Microsecond) => {
            column.primitives::<Time64MicrosecondType>(|_| None, Converter::time)
        }
        DataType::Timestamp(Microsecond, _) => {
            column.timestamps::<TimestampMicrosecondType, 1_000_000>()
        }
        DataType::Timestamp(Nanosecond, _) => {
            column.timestamps::<TimestampNanosecondType, 1_000_000_000>()
        }
        _ => {
            for row in 0..column.rows {
                column.convert(row, |_, _| Err::<(), _>(ValueError::Incompatible));
            }
            new_null_array(to, column.rows)
        }
    };
    let Column { rejected, converter, .. } = column;
    (Cast { array, rejected, rounded: converter.rounded }, converter.met_instant)
}

/// The fast way from instants with a zone of their own to other timestamps.
fn from_session_zone(array: &ArrayRef, to: &DataType, formats: &Formats) -> Option<ArrayRef> {
    let DataType::Timestamp(TimeUnit::Microsecond, _) = to else { return None };
    let zone = SessionZone::of(array.data_type())?;
    let mut times = array.as_primitive::<TimestampMicrosecondType>().clone();
    if *to == WALL_CLOCK {
        if formats.zone.named().is_some() {
            return None;
        }
        times = times.unary(|micros| {
            let offset = zone.offset_at(micros.div_euclid(1_000_000));
            micros.saturating_add(i64::from(offset) * 1_000_000)
        });
    }
    Some(Arc::new(times.with_data_type(to.clone())))
}

/// Cuts times to `digits` decimal places. Cutting, unlike rounding up, never changes the day.
pub fn round_time(array: &ArrayRef, digits: u8) -> Cast {
    fn cut<T: ArrowPrimitiveType<Native = i64>>(array: &dyn Array, places: u8) -> (ArrayRef, u64) {
        let (array, step) = (array.as_primitive::<T>(), 10i64.pow(places.into()));
        let rounded = array.iter().flatten().filter(|ticks| ticks % step != 0).count();
        let cut = array.unary::<_, T>(|ticks| ticks.saturating_sub(ticks.rem_euclid(step)));
        (Arc::new(cut.with_data_type(array.data_type().clone())), rounded as u64)
    }
    let (array, rounded) = match array.data_type() {
        DataType::Time64(TimeUnit::Microsecond) if digits < 6 => {
            cut::<Time64MicrosecondType>(array, 6 - digits)
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) if digits < 6 => {
            cut::<TimestampMicrosecondType>(array, 6 - digits)
        }
        DataType::Timestamp(TimeUnit::Nanosecond, _) if digits < 9 => {
            cut::<TimestampNanosecondType>(array, 9 - digits)
        }
        _ => (Arc::clone(array), 0),
    };
    Cast { array, rejected: Vec::new(), rounded }
}

struct Column<'a> {
    cells: Cells<'a>,
    /// The same, if they are text.
    texts: Option<&'a StringArray>,
    rows: usize,
    to: &'a DataType,
    zone: &'a JobZone,
    converter: Converter<'a>,
    rejected: Vec<Rejected>,
}

impl<'a> Column<'a> {
    /// `None` for NULL and for a rejected row.
    #[inline]
    fn convert<T>(
        &mut self,
        row: usize,
        convert: impl FnOnce(&mut Converter<'a>, Scalar<'a>) -> Result<T, ValueError>,
    ) -> Option<T> {
        let value = self.cells.get(row)?;
        convert(&mut self.converter, value).map_err(|error| self.reject(row, value, error)).ok()
    }

    #[cold]
    fn reject(&mut self, row: usize, value: Scalar<'_>, error: ValueError) {
        // Only text and bytes have an empty value; in every other type an empty field is NULL.
        if value != Scalar::Text("") {
            let (value, to) = (excerpt(&value.describe()), type_name(self.to));
            self.rejected.push(Rejected { row, reason: error.about_cast(&value, &to) });
        }
    }

    /// `usual` is a fast way to what `convert` gives, for the texts that it knows.
    fn primitives<T: ArrowPrimitiveType>(
        &mut self,
        usual: impl Fn(&[u8]) -> Option<T::Native>,
        convert: impl Fn(&mut Converter<'a>, Scalar<'a>) -> Result<T::Native, ValueError>,
    ) -> ArrayRef {
        let mut builder = FixedBuilder::<T>::with_capacity(self.rows);
        for row in 0..self.rows {
            let texts = self.texts.filter(|_| !self.cells.is_null(row));
            let value = texts.and_then(|texts| usual(texts.value(row).as_bytes()));
            match value.or_else(|| self.convert(row, &convert)) {
                Some(value) => builder.append_value(value),
                None => builder.append_null(),
            }
        }
        builder.finish(self.to)
    }

    fn integers<T: ArrowPrimitiveType<Native: TryFrom<i128>>>(&mut self) -> ArrayRef {
        let usual = |text: &[u8]| i128::from(parse::plain_decimal(text, 18, 0)?).try_into().ok();
        self.primitives::<T>(usual, Converter::integer)
    }

    fn dates(&mut self) -> ArrayRef {
        let is_iso = self.converter.formats.has_no_pattern();
        let usual = |text: &[u8]| {
            let moment = parse::canonical_moment(text).filter(|_| is_iso)?;
            (moment.nano_of_day() == 0).then(|| moment.days())
        };
        self.primitives::<Date32Type>(usual, Converter::date)
    }

    fn timestamps<T: ArrowPrimitiveType<Native = i64>, const PER_SECOND: i64>(
        &mut self,
    ) -> ArrayRef {
        let zoned = matches!(self.to, DataType::Timestamp(_, Some(_)));
        let own_zone = SessionZone::of(self.to).filter(|own| self.zone.follows(own));
        let is_plain = !zoned && self.converter.formats.has_no_pattern();
        let usual = |text: &[u8]| {
            let moment = parse::canonical_moment(text).filter(|_| is_plain)?;
            moment.ticks(PER_SECOND).filter(|_| moment.nanos.is_multiple_of(1000))
        };
        self.primitives::<T>(usual, |converter, value| {
            let moment = match &own_zone {
                Some(zone) => converter.instant_in(value, zone),
                None if zoned => converter.instant(value),
                None => converter.wall_clock(value),
            };
            converter.ticks(moment?, PER_SECOND)
        })
    }

    fn booleans(&mut self) -> ArrayRef {
        let values = (0..self.rows).map(|row| self.convert(row, Converter::boolean));
        Arc::new(values.collect::<BooleanArray>())
    }

    fn texts(&mut self) -> ArrayRef {
        let mut builder = StringBuilder::with_capacity(self.rows, self.rows * 16);
        for row in 0..self.rows {
            if self
                .convert(row, |c, value| c.text(value).map(|v| builder.append_value(v)))
                .is_none()
            {
                builder.append_null();
            }
        }
        Arc::new(builder.finish())
    }

    fn bytes(&mut self) -> ArrayRef {
        let mut builder = BinaryBuilder::with_capacity(self.rows, self.rows * 16);
        for row in 0..self.rows {
            if self
                .convert(row, |c, value| c.bytes(value).map(|v| builder.append_value(v)))
                .is_none()
            {
                builder.append_null();
            }
        }
        Arc::new(builder.finish())
    }
}

/// The name that users know from SQL.
fn type_name(data_type: &DataType) -> String {
    match data_type {
        DataType::Int8 => "tinyint",
        DataType::Int16 => "smallint",
        DataType::Int32 => "int",
        DataType::Int64 => "bigint",
        DataType::UInt64 => "bigint unsigned",
        DataType::Float32 => "float",
        DataType::Float64 => "double",
        DataType::Decimal128(precision, scale) => return format!("decimal({precision},{scale})"),
        DataType::Utf8 => "text",
        DataType::Date32 => "date",
        DataType::Time64(_) => "time",
        DataType::Timestamp(..) => "timestamp",
        other => return other.to_string().to_lowercase(),
    }
    .to_owned()
}
