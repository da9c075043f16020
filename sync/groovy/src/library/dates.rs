//! `Date`, in the job's zone.

use std::time::UNIX_EPOCH;

use dagferry_sync_core::value::calendar::{self, Moment, SECONDS_PER_DAY};
use dagferry_sync_core::value::{JobZone, Scalar, parse};

use super::date_format::zone_named;
use super::{Call, DateFormat, Table, ok, operand};
use crate::class::Class;
use crate::machine::{Outcome, Stop, throw};
use crate::value::Value;

#[rustfmt::skip]
pub(super) const METHODS: Table = &[
    ("System::currentTimeMillis() -> Long", |_| ok(now().millis())),
    ("Date::new()", |_| ok(now())),
    ("Date|SqlDate|Time|Timestamp::new(long)", |c| ok(Date::of_millis(c.method.class, c.number(0)?.long())?)),
    ("SqlDate::valueOf(String) -> SqlDate", value_of),
    ("Timestamp::valueOf(String) -> Timestamp", value_of),
    ("Date::parse(datePattern, String) -> Date", |c| ok(DateFormat::new(&c.text(0)?)?.parse(&c.text(1)?, zone(c))?)),
    ("Date.format(datePattern) -> String", |c| ok(DateFormat::new(&c.text(1)?)?.format(date(c, 0)?, zone(c)))),
    ("Date.format(datePattern, TimeZone) -> String", |c| ok(DateFormat::new(&c.text(1)?)?.format(date(c, 0)?, &given_zone(c, 2)?))),
    ("Date.setTime(long) -> Null", set_millis),
    ("Date.getTime() -> Long", |c| ok(date(c, 0)?.millis())),
    ("Date.before(Date) -> Boolean", |c| ok(date(c, 0)?.millis() < date(c, 1)?.millis())),
    ("Date.after(Date) -> Boolean", |c| ok(date(c, 0)?.millis() > date(c, 1)?.millis())),
    ("Date.compareTo(Date) -> Integer", |c| ok(date(c, 0)?.millis().cmp(&date(c, 1)?.millis()))),
    ("Date.plus(int) -> Date", |c| ok(date(c, 0)?.add(DAY, c.int(1)?.into(), zone(c))?)),
    ("Date.minus(int) -> Date", |c| ok(date(c, 0)?.add(DAY, -i64::from(c.int(1)?), zone(c))?)),
    ("Date.minus(Date) -> Integer", |c| ok(date(c, 0)?.day(zone(c)) - date(c, 1)?.day(zone(c)))),
    ("Date.toTimestamp() -> Timestamp", |c| ok(Date { class: Class::Timestamp, ..date(c, 0)? })),

    ("SimpleDateFormat::new(datePattern)", |c| Ok(Value::DateFormat(DateFormat::new(&c.text(0)?)?.into()))),
    ("DateFormat.format(Date) -> String", |c| ok(operand!(c, 0, DateFormat)?.format(date(c, 1)?, zone(c)))),
    ("DateFormat.format(Number) -> String", |c| ok(operand!(c, 0, DateFormat)?.format(Date::of_millis(Class::Date, c.number(1)?.long())?, zone(c)))),
    ("DateFormat.parse(String) -> Date", |c| ok(operand!(c, 0, DateFormat)?.parse(&c.text(1)?, zone(c))?)),
    ("DateFormat.setLenient(Boolean) -> Null", set_lenient),
    ("DateFormat.setTimeZone(TimeZone) -> Null", set_zone),
    ("TimeZone::getTimeZone(zone) -> TimeZone", |c| Ok(Value::Named(Class::TimeZone, c.text(0)?))),
];

pub(super) const YEAR: usize = 0;
pub(super) const MONTH: usize = 1;
pub(super) const DAY: usize = 2;
pub(super) const HOUR: usize = 3;

/// Of the fields from the hour on.
const MILLIS: [i64; 4] = [3_600_000, 60_000, 1000, 1];
const LAST_YEAR: i64 = 200_000;

/// It keeps what is finer than Java's milliseconds, so that a date which is passed on stays exact.
#[derive(Clone, Copy)]
pub(crate) struct Date {
    pub(crate) class: Class,
    pub(crate) instant: Moment,
}

impl Date {
    pub(super) fn at(instant: Moment) -> Self {
        Self { class: Class::Date, instant }
    }

    pub(super) fn of_millis(class: Class, millis: i64) -> Outcome<Self> {
        Ok(Self {
            class,
            instant: Moment::from_micros(millis.checked_mul(1000).ok_or_else(out_of_range)?),
        })
    }

    pub(super) fn of_wall_clock(class: Class, wall: Moment, zone: &JobZone) -> Outcome<Self> {
        let problem =
            |_| throw(Class::IllegalArgumentException, "The clock skips or repeats this time");
        Ok(Self { class, instant: zone.instant(wall).map_err(problem)? })
    }

    pub(crate) fn of_scalar(value: Scalar<'_>, zone: &JobZone) -> Outcome<Self> {
        match value {
            Scalar::Date(days) => Self::of_wall_clock(Class::SqlDate, Moment::midnight(days), zone),
            Scalar::Time(moment) => Self::of_wall_clock(Class::Time, moment, zone),
            Scalar::Wall(moment) | Scalar::Local(moment, None) => {
                Self::of_wall_clock(Class::Date, moment, zone)
            }
            Scalar::Local(shown, Some(offset)) => Ok(Self::at(shown.plus(-offset))),
            Scalar::Instant(instant) => Ok(Self::at(instant)),
            _ => Err(throw(Class::IllegalArgumentException, "This is not a date")),
        }
    }

    pub(crate) fn millis(self) -> i64 {
        self.instant.seconds * 1000 + i64::from(self.instant.nanos / 1_000_000)
    }

    fn day(self, zone: &JobZone) -> i32 {
        zone.wall_clock(self.instant).days()
    }

    /// The date, the time of day or both, by its class.
    pub(super) fn scalar(self, zone: &JobZone) -> Scalar<'static> {
        let wall = zone.wall_clock(self.instant);
        match self.class {
            Class::SqlDate => Scalar::Date(wall.days()),
            Class::Time => Scalar::Time(Moment::from_micros(wall.nano_of_day() / 1000)),
            _ => Scalar::Wall(wall),
        }
    }

    /// The `toString` of the classes in `java.sql`.
    pub(crate) fn sql_text(self, zone: &JobZone) -> String {
        let text = self.scalar(zone).describe();
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        match self.class {
            Class::Timestamp => format!("{whole}.{:0<1}", fraction.trim_end_matches('0')),
            _ => whole.to_owned(),
        }
    }

    pub(super) fn add(self, field: usize, amount: i64, zone: &JobZone) -> Outcome<Self> {
        if field >= HOUR {
            let moved = Self::of_millis(self.class, self.millis() + amount * MILLIS[field - HOUR])?;
            return Ok(moved.with_fraction_of(self));
        }
        self.change(zone, |fields| {
            fields.0[field] += amount;
            // A month after 31 January is the end of February.
            let overflow = fields.wall_clock().map_or(0, |it| Fields::of(it).0[DAY]);
            if field != DAY && overflow != fields.0[DAY] {
                fields.0[DAY] -= overflow;
            }
        })
    }

    fn change(self, zone: &JobZone, change: impl FnOnce(&mut Fields)) -> Outcome<Self> {
        let mut fields = Fields::of(zone.wall_clock(self.instant));
        change(&mut fields);
        Ok(Self::of_wall_clock(self.class, fields.wall_clock()?, zone)?.with_fraction_of(self))
    }

    /// Takes what the other has below a millisecond.
    pub(super) fn with_fraction_of(mut self, other: Self) -> Self {
        self.instant.nanos += other.instant.nanos % 1_000_000;
        self
    }
}

/// Year, month, day, hour, minute, second and millisecond. Each may run over into the one before.
#[derive(Clone, Copy)]
pub(super) struct Fields(pub(super) [i64; 7]);

impl Fields {
    pub(super) const EPOCH: Self = Self([1970, 1, 1, 0, 0, 0, 0]);

    pub(super) fn of(wall: Moment) -> Self {
        let ((year, month, day), millis) =
            (calendar::civil(wall.days()), wall.nano_of_day() / 1_000_000);
        let [hours, minutes, seconds, _] = MILLIS.map(|unit| millis / unit);
        Self([
            year.into(),
            month.into(),
            day.into(),
            hours,
            minutes % 60,
            seconds % 60,
            millis % 1000,
        ])
    }

    pub(super) fn wall_clock(&self) -> Outcome<Moment> {
        let months = self.0[YEAR] * 12 + self.0[MONTH] - 1;
        let year = Some(months.div_euclid(12)).filter(|year| (1..=LAST_YEAR).contains(year));
        let first =
            year.and_then(|year| calendar::days(year as i32, months.rem_euclid(12) as u8 + 1, 1));
        let days = i64::from(first.ok_or_else(out_of_range)?) + self.0[DAY] - 1;
        let time: i64 = self.0[HOUR..].iter().zip(MILLIS).map(|(count, unit)| count * unit).sum();
        Date::of_millis(Class::Date, days * SECONDS_PER_DAY * 1000 + time).map(|it| it.instant)
    }
}

pub(super) fn out_of_range() -> Stop {
    throw(Class::IllegalArgumentException, "The date is out of range")
}

pub(super) fn now() -> Date {
    let millis = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    Date::at(Moment::from_micros(millis as i64 * 1000))
}

pub(super) fn zone<'a>(call: &Call<'_, 'a>) -> &'a JobZone {
    &call.machine.formats.zone
}

pub(super) fn date(call: &Call<'_, '_>, at: usize) -> Outcome<Date> {
    operand!(call, at, Date).map(|date| date.get())
}

fn value_of(call: &mut Call<'_, '_>) -> Outcome {
    match (parse::temporal(call.string(0)?.as_bytes()), call.method.class) {
        (Some(value @ Scalar::Date(_)), class @ Class::SqlDate)
        | (Some(value @ Scalar::Wall(_)), class @ Class::Timestamp) => {
            ok(Date { class, ..Date::of_scalar(value, zone(call))? })
        }
        _ => Err(throw(Class::IllegalArgumentException, "The format must be yyyy-mm-dd hh:mm:ss")),
    }
}

fn set_lenient(call: &mut Call<'_, '_>) -> Outcome {
    operand!(call, 0, DateFormat)?.is_lenient.set(call.operands[1].is_true()?);
    ok(())
}

fn given_zone(call: &Call<'_, '_>, at: usize) -> Outcome<JobZone> {
    let Value::Named(_, name) = &call.operands[at] else { return Err(call.null_argument()) };
    zone_named(name)
}

fn set_zone(call: &mut Call<'_, '_>) -> Outcome {
    operand!(call, 0, DateFormat)?.zone.replace(Some(given_zone(call, 1)?));
    ok(())
}

fn set_millis(call: &mut Call<'_, '_>) -> Outcome {
    let date = operand!(call, 0, Date)?;
    date.set(Date::of_millis(date.get().class, call.number(1)?.long())?);
    ok(())
}
