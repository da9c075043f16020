//! Dates and times as the server counts them.

use dagferry_sync_core::value::calendar::{Moment, SECONDS_PER_DAY};
use tiberius::time::{Date, DateTime, DateTime2, SmallDateTime, Time};

/// The days from 1 January of these years to 1970.
const SINCE_YEAR_1: i32 = 719_162;
const SINCE_1900: i32 = 25_567;
const LAST_DAY: i32 = 2_932_896;
/// 1 January 1753.
const FIRST_DAY_OF_DATETIME: i32 = -79_257;
const TICKS_PER_SECOND: u32 = 300;

pub(crate) fn days_of(date: Date) -> i32 {
    date.days() as i32 - SINCE_YEAR_1
}

pub(crate) fn of_time(time: Time) -> Moment {
    let nanos = time.increments() * 10_u64.pow(9 - u32::from(time.scale()));
    Moment { seconds: (nanos / 1_000_000_000) as i64, nanos: (nanos % 1_000_000_000) as u32 }
}

pub(crate) fn of_datetime2(value: DateTime2) -> Moment {
    on_day(days_of(value.date()), of_time(value.time()))
}

/// In whole milliseconds, as the server shows it.
pub(crate) fn of_datetime(value: DateTime) -> Moment {
    let ticks = value.seconds_fragments();
    let nanos = (ticks % TICKS_PER_SECOND * 10 + 1) / 3 * 1_000_000;
    on_day(value.days() - SINCE_1900, Moment { seconds: (ticks / TICKS_PER_SECOND).into(), nanos })
}

pub(crate) fn of_smalldatetime(value: SmallDateTime) -> Moment {
    let seconds = i64::from(value.seconds_fragments()) * 60;
    on_day(i32::from(value.days()) - SINCE_1900, Moment { seconds, nanos: 0 })
}

pub(crate) fn micros(moment: Moment) -> i64 {
    moment.seconds * 1_000_000 + i64::from(moment.nanos / 1000)
}

fn on_day(days: i32, time: Moment) -> Moment {
    Moment { seconds: Moment::midnight(days).seconds + time.seconds, ..time }
}

fn second_of_day(moment: Moment) -> u32 {
    moment.seconds.rem_euclid(SECONDS_PER_DAY) as u32
}

fn day(moment: Moment) -> Option<i32> {
    moment.seconds.div_euclid(SECONDS_PER_DAY).try_into().ok()
}

/// This and those that follow give `None` outside their type's range.
pub(crate) fn date(days: i32) -> Option<Date> {
    (-SINCE_YEAR_1..=LAST_DAY).contains(&days).then(|| Date::new((days + SINCE_YEAR_1) as u32))
}

pub(crate) fn time(moment: Moment, digits: u8) -> Time {
    let nanos = u64::from(second_of_day(moment)) * 1_000_000_000 + u64::from(moment.nanos);
    Time::new(nanos / 10_u64.pow(9 - u32::from(digits)), digits)
}

pub(crate) fn datetime2(moment: Moment, digits: u8) -> Option<DateTime2> {
    Some(DateTime2::new(date(day(moment)?)?, time(moment, digits)))
}

/// At the nearest tick of the same second.
pub(crate) fn datetime(moment: Moment) -> Option<DateTime> {
    let days = day(moment).filter(|days| (FIRST_DAY_OF_DATETIME..=LAST_DAY).contains(days))?;
    let ticks = ((moment.nanos / 1_000_000 * 3 + 5) / 10).min(TICKS_PER_SECOND - 1);
    Some(DateTime::new(days + SINCE_1900, second_of_day(moment) * TICKS_PER_SECOND + ticks))
}

pub(crate) fn smalldatetime(moment: Moment) -> Option<SmallDateTime> {
    let days = day(moment)?.checked_add(SINCE_1900)?.try_into().ok()?;
    Some(SmallDateTime::new(days, (second_of_day(moment) / 60) as u16))
}
