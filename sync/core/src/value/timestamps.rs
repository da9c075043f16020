//! ORC and Parquet store timestamps to the nanosecond over a range that no Arrow unit covers, so
//! they are handled here as 128-bit nanoseconds since 1970.

use std::io;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMicrosecondType, TimestampNanosecondType};
use arrow_array::{
    Array, ArrayRef, StringArray, TimestampMicrosecondArray, TimestampNanosecondArray,
};
use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::Calendar;
use crate::batch::valid_values;
use crate::value::calendar::Moment;
use crate::value::print;

pub const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;
/// 1 January 1900, before which Java's old time classes give a zone the standard offset of today.
const JAVA_HISTORY_START: i128 = -25_567 * NANOS_PER_DAY;

/// The cells of a batch's timestamp column.
pub fn nanos_of(array: &dyn Array) -> impl Iterator<Item = Option<i128>> {
    let (values, unit) = match array.as_primitive_opt::<TimestampNanosecondType>() {
        Some(nanos) => (nanos.values(), 1),
        None => (array.as_primitive::<TimestampMicrosecondType>().values(), 1000),
    };
    let nulls = array.nulls();
    values.iter().enumerate().map(move |(row, &value)| {
        nulls.is_none_or(|nulls| nulls.is_valid(row)).then_some(i128::from(value) * unit)
    })
}

/// The least and the greatest of them.
pub fn nanos_range(array: &dyn Array) -> Option<(i128, i128)> {
    let (ticks, unit) = match array.as_primitive_opt::<TimestampNanosecondType>() {
        Some(nanos) => (valid_values(nanos), 1),
        None => (valid_values(array.as_primitive::<TimestampMicrosecondType>()), 1000),
    };
    Some((i128::from(*ticks.iter().min()?) * unit, i128::from(*ticks.iter().max()?) * unit))
}

/// The values of a batch's timestamp column that are not NULL, without dividing 128 bits.
pub fn moments_of(array: &dyn Array) -> Vec<Moment> {
    match array.as_primitive_opt::<TimestampNanosecondType>() {
        Some(nanos) => {
            valid_values(nanos).iter().map(|&it| Moment::from_ticks(it, 1_000_000_000)).collect()
        }
        None => {
            let micros = valid_values(array.as_primitive::<TimestampMicrosecondType>());
            micros.iter().copied().map(Moment::from_micros).collect()
        }
    }
}

/// What a file's writer did to a wall-clock time in order to store it.
#[derive(Clone, Debug)]
pub struct TimestampDialect {
    pub calendar: Calendar,
    /// The zone through which it became an instant, if it did.
    pub zone: Option<TimeZone>,
}

impl TimestampDialect {
    /// The wall-clock column, in the first of these that is exact: microseconds, nanoseconds, text.
    pub fn read(&self, stored: impl Iterator<Item = Option<i128>>) -> io::Result<ArrayRef> {
        let cells: Vec<_> = stored.map(|cell| cell.map(|nanos| self.wall_clock(nanos))).collect();
        if let Some(micros) = in_units_of::<1000>(&cells) {
            return Ok(Arc::new(TimestampMicrosecondArray::from(micros)));
        }
        if let Some(nanos) = in_units_of::<1>(&cells) {
            return Ok(Arc::new(TimestampNanosecondArray::from(nanos)));
        }
        let texts = cells.into_iter().map(|cell| cell.map(text).transpose());
        Ok(Arc::new(texts.collect::<io::Result<StringArray>>()?))
    }

    /// What is stored for a wall-clock time. `None` if the zone or the calendar skips that time.
    #[inline]
    pub fn store(&self, wall_clock: i128) -> Option<i128> {
        if wall_clock > JAVA_HISTORY_START + NANOS_PER_DAY {
            return self.zone.as_ref().map_or(Some(wall_clock), |zone| instant(wall_clock, zone));
        }
        let day = i32::try_from(wall_clock.div_euclid(NANOS_PER_DAY)).ok()?;
        let local = wall_clock + i128::from(self.calendar.number_of(day)? - day) * NANOS_PER_DAY;
        let Some(zone) = &self.zone else { return Some(local) };
        let in_java = local - nanos_in(standard_offset(zone));
        if self.is_before_java_history(in_java) { Some(in_java) } else { instant(local, zone) }
    }

    /// Whether every time in the column is stored as it is, and lies after 1970.
    pub fn keeps_all(&self, array: &dyn Array) -> bool {
        self.zone.is_none() && nanos_range(array).is_none_or(|(least, _)| least >= 0)
    }

    /// The hybrid calendar is the sign of Java's old time classes.
    fn is_before_java_history(&self, stored: i128) -> bool {
        self.calendar == Calendar::Hybrid && stored < JAVA_HISTORY_START
    }

    fn wall_clock(&self, stored: i128) -> i128 {
        let offset = match &self.zone {
            None => Offset::UTC,
            Some(zone) if self.is_before_java_history(stored) => standard_offset(zone),
            Some(zone) => zone.to_offset(nearest_timestamp(stored)),
        };
        let local = stored + nanos_in(offset);
        // The calendars agree since 1582, and dividing 128 bits is slow.
        if local > JAVA_HISTORY_START {
            return local;
        }
        match i32::try_from(local.div_euclid(NANOS_PER_DAY)) {
            Ok(day) => local + i128::from(self.calendar.to_gregorian(day) - day) * NANOS_PER_DAY,
            Err(_) => local,
        }
    }
}

/// A zone's offsets in mid-January and mid-July of 2024, which tell zones apart well enough.
pub fn seasonal_offsets(zone: &TimeZone) -> [Offset; 2] {
    [19_737, 19_919].map(|day| zone.to_offset(nearest_timestamp(day * NANOS_PER_DAY)))
}

fn standard_offset(zone: &TimeZone) -> Offset {
    let [january, july] = seasonal_offsets(zone);
    january.min(july)
}

fn instant(wall_clock: i128, zone: &TimeZone) -> Option<i128> {
    let civil = Offset::UTC.to_datetime(nearest_timestamp(wall_clock));
    match zone.to_ambiguous_timestamp(civil).offset() {
        AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Fold { before: offset, .. } => {
            Some(wall_clock - nanos_in(offset))
        }
        AmbiguousOffset::Gap { .. } => None,
    }
}

fn nearest_timestamp(nanos: i128) -> Timestamp {
    let (least, most) = (Timestamp::MIN.as_nanosecond(), Timestamp::MAX.as_nanosecond());
    Timestamp::from_nanosecond(nanos.clamp(least, most)).unwrap_or_default()
}

fn nanos_in(offset: Offset) -> i128 {
    i128::from(offset.seconds()) * NANOS_PER_SECOND
}

fn in_units_of<const UNIT: i64>(cells: &[Option<i128>]) -> Option<Vec<Option<i64>>> {
    let exact = |nanos: i128| match i64::try_from(nanos) {
        Ok(nanos) => (nanos % UNIT == 0).then_some(nanos / UNIT),
        Err(_) => {
            i64::try_from(nanos / i128::from(UNIT)).ok().filter(|_| nanos % i128::from(UNIT) == 0)
        }
    };
    cells.iter().map(|cell| cell.map_or(Some(None), |nanos| exact(nanos).map(Some))).collect()
}

fn text(nanos: i128) -> io::Result<String> {
    let seconds = i64::try_from(nanos.div_euclid(NANOS_PER_SECOND)).map_err(io::Error::other)?;
    let mut text = Vec::new();
    print::moment(Moment { seconds, nanos: nanos.rem_euclid(NANOS_PER_SECOND) as u32 }, &mut text);
    String::from_utf8(text).map_err(io::Error::other)
}
