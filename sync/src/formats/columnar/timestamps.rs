//! Both formats store timestamps to the nanosecond over a range that no Arrow unit covers, so
//! they are handled here as 128-bit nanoseconds since 1970.

use std::io;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMicrosecondType, TimestampNanosecondType};
use arrow_array::{
    Array, ArrayRef, StringArray, TimestampMicrosecondArray, TimestampNanosecondArray,
};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Calendar, invalid_data};
use crate::value::calendar::Moment;
use crate::value::print;

pub(crate) const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub(crate) const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;

/// The cells of a travelling timestamp column.
pub(crate) fn nanos_of(array: &dyn Array) -> impl Iterator<Item = Option<i128>> {
    let (values, unit) = match array.as_primitive_opt::<TimestampNanosecondType>() {
        Some(nanos) => (nanos.values(), 1),
        None => (array.as_primitive::<TimestampMicrosecondType>().values(), 1000),
    };
    let nulls = array.nulls();
    values.iter().enumerate().map(move |(row, &value)| {
        nulls.is_none_or(|nulls| nulls.is_valid(row)).then_some(i128::from(value) * unit)
    })
}

/// What a file's writer did to a wall-clock time in order to store it.
#[derive(Clone, Debug)]
pub(crate) struct TimestampDialect {
    pub(crate) calendar: Calendar,
    /// The zone through which it became an instant, if it did.
    pub(crate) zone: Option<TimeZone>,
}

impl TimestampDialect {
    /// The wall-clock column, in the first of these that is exact: microseconds, nanoseconds, text.
    pub(crate) fn read(&self, stored: impl Iterator<Item = Option<i128>>) -> io::Result<ArrayRef> {
        let cells: Vec<_> = stored.map(|cell| cell.map(|nanos| self.wall_clock(nanos))).collect();
        if let Some(micros) = in_units_of(1000, &cells) {
            return Ok(Arc::new(TimestampMicrosecondArray::from(micros)));
        }
        if let Some(nanos) = in_units_of(1, &cells) {
            return Ok(Arc::new(TimestampNanosecondArray::from(nanos)));
        }
        let texts = cells.into_iter().map(|cell| cell.map(text).transpose());
        Ok(Arc::new(texts.collect::<io::Result<StringArray>>()?))
    }

    fn wall_clock(&self, stored: i128) -> i128 {
        let offset = self.zone.as_ref().map_or(0, |zone| {
            let limits = (Timestamp::MIN.as_nanosecond(), Timestamp::MAX.as_nanosecond());
            let instant = Timestamp::from_nanosecond(stored.clamp(limits.0, limits.1));
            zone.to_offset(instant.unwrap_or_default()).seconds()
        });
        let local = stored + i128::from(offset) * NANOS_PER_SECOND;
        match i32::try_from(local.div_euclid(NANOS_PER_DAY)) {
            Ok(day) => local + i128::from(self.calendar.to_gregorian(day) - day) * NANOS_PER_DAY,
            Err(_) => local,
        }
    }
}

fn in_units_of(unit: i128, cells: &[Option<i128>]) -> Option<Vec<Option<i64>>> {
    let exact = |nanos: i128| i64::try_from(nanos / unit).ok().filter(|_| nanos % unit == 0);
    cells.iter().map(|cell| cell.map_or(Some(None), |nanos| exact(nanos).map(Some))).collect()
}

fn text(nanos: i128) -> io::Result<String> {
    let seconds = i64::try_from(nanos.div_euclid(NANOS_PER_SECOND)).map_err(invalid_data)?;
    let mut text = Vec::new();
    print::moment(Moment { seconds, nanos: nanos.rem_euclid(NANOS_PER_SECOND) as u32 }, &mut text);
    String::from_utf8(text).map_err(invalid_data)
}
