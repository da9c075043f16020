//! The proleptic Gregorian calendar as plain arithmetic: no zone, and no limit at the year 9999.

pub const MICROS_PER_DAY: i64 = SECONDS_PER_DAY * 1_000_000;
pub const SECONDS_PER_DAY: i64 = 86_400;
pub const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// The calendar repeats every 400 years. Eras begin on 1 March, so leap days come last.
const DAYS_PER_ERA: u64 = 146_097;
/// Counting from so many eras before the year 0, no year or day is negative.
const EARLIER_ERAS: u64 = 5_400_000;
const FIRST_ERA_TO_1970: i64 = (EARLIER_ERAS * DAYS_PER_ERA) as i64 + 719_468;
const FIRST_ERA_TO_YEAR_0: i64 = EARLIER_ERAS as i64 * 400;

/// Days since 1970-01-01, or `None` if there is no such date.
#[inline]
pub fn days(year: i32, month: u8, day: u8) -> Option<i32> {
    let is_leap = || year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let length = *[31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
        .get(usize::from(month).wrapping_sub(1))?;
    let exists = (1..=length).contains(&day) || (month, day) == (2, 29) && is_leap();
    if !exists {
        return None;
    }
    let is_early = month <= 2;
    let year = (i64::from(year) + FIRST_ERA_TO_YEAR_0) as u64 - u64::from(is_early);
    let month = u64::from(month) + 12 * u64::from(is_early);
    let day_of_year = (979 * month - 2919) / 32 + u64::from(day) - 1;
    let days = year * 1461 / 4 - year / 100 + year / 400 + day_of_year;
    i32::try_from(days as i64 - FIRST_ERA_TO_1970).ok()
}

/// Year, month and day, by Neri and Schneider's method.
#[inline]
pub fn civil(days: i32) -> (i32, u8, u8) {
    let quarter_days = 4 * (i64::from(days) + FIRST_ERA_TO_1970) as u64 + 3;
    let (century, in_century) = (quarter_days / DAYS_PER_ERA, (quarter_days % DAYS_PER_ERA) | 3);
    let (year, day_of_year) = (in_century as u32 / 1461, in_century as u32 % 1461 / 4);
    let month_and_day = 2141 * day_of_year + 197_913;
    let (month, day) = (month_and_day >> 16, (month_and_day & 0xffff) / 2141 + 1);
    let is_early = month > 12;
    let year = 100 * century as i64 + i64::from(year) + i64::from(is_early) - FIRST_ERA_TO_YEAR_0;
    (year as i32, month as u8 - 12 * u8::from(is_early), day as u8)
}

/// A reading of some clock, counted from 1970-01-01 00:00:00 on that clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub seconds: i64,
    pub nanos: u32,
}

impl Moment {
    #[inline]
    pub(crate) fn from_ticks(ticks: i64, per_second: i64) -> Self {
        let nanos = ticks.rem_euclid(per_second) * (NANOS_PER_SECOND / per_second);
        Self { seconds: ticks.div_euclid(per_second), nanos: nanos as u32 }
    }

    #[inline]
    pub fn from_micros(micros: i64) -> Self {
        Self::from_ticks(micros, 1_000_000)
    }

    #[inline]
    pub fn midnight(days: i32) -> Self {
        Self { seconds: i64::from(days) * SECONDS_PER_DAY, nanos: 0 }
    }

    /// Cuts what is finer than a tick.
    #[inline]
    pub(crate) fn ticks(self, per_second: i64) -> Option<i64> {
        let fraction = i64::from(self.nanos) / (NANOS_PER_SECOND / per_second);
        let ticks = i128::from(self.seconds) * i128::from(per_second) + i128::from(fraction);
        ticks.try_into().ok()
    }

    pub fn plus(self, seconds: i32) -> Self {
        Self { seconds: self.seconds.saturating_add(seconds.into()), ..self }
    }

    #[inline]
    pub fn days(self) -> i32 {
        self.seconds.div_euclid(SECONDS_PER_DAY).clamp(i32::MIN.into(), i32::MAX.into()) as i32
    }

    #[inline]
    pub(crate) fn second_of_day(self) -> u32 {
        self.seconds.rem_euclid(SECONDS_PER_DAY) as u32
    }

    #[inline]
    pub fn nano_of_day(self) -> i64 {
        i64::from(self.second_of_day()) * NANOS_PER_SECOND + i64::from(self.nanos)
    }
}

#[cfg(test)]
mod tests {
    use jiff::ToSpan;
    use jiff::civil::date;

    use super::*;

    #[test]
    fn agrees_with_jiff_on_every_day_of_two_eras() {
        let first = (date(-400, 1, 1) - date(1970, 1, 1)).get_days();
        for (number, day) in (first..).zip(date(-400, 1, 1).series(1.day()).take(2 * 146_097)) {
            let parts = (day.year().into(), day.month() as u8, day.day() as u8);
            assert_eq!((civil(number), days(parts.0, parts.1, parts.2)), (parts, Some(number)));
            let has_next = day != day.last_of_month();
            assert_eq!(days(parts.0, parts.1, parts.2 + 1).is_some(), has_next);
        }
    }

    #[test]
    fn reaches_the_ends_of_its_types() {
        for number in [i32::MIN, i32::MAX] {
            let (year, month, day) = civil(number);
            assert_eq!(days(year, month, day), Some(number));
        }
        for (year, month, day) in
            [(i32::MIN, 1, 1), (i32::MAX, 12, 31), (1, 0, 1), (1, 13, 1), (1, 1, 0)]
        {
            assert_eq!(days(year, month, day), None);
        }
    }
}
