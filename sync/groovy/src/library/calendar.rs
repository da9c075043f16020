//! `Calendar`, in the job's zone.

use std::cell::RefCell;
use std::rc::Rc;

use super::dates::{DAY, Date, Fields, HOUR, MONTH, YEAR, date, now, zone};
use super::{Call, Table, ok, operand};
use crate::class::Class;
use crate::machine::Outcome;
use crate::value::Value;

#[rustfmt::skip]
pub(super) const METHODS: Table = &[
    ("Calendar::getInstance|instance() -> Calendar", |_| Ok(Value::Calendar(Rc::new(RefCell::new(Calendar::at(now())))))),
    ("Calendar::YEAR|MONTH|DATE|DAY_OF_MONTH|DAY_OF_YEAR|DAY_OF_WEEK|HOUR_OF_DAY|MINUTE|SECOND|MILLISECOND() -> Integer", |c| ok(CALENDAR_FIELDS.iter().find(|it| c.is(it.0)).map(|it| it.1))),
    ("Calendar::SUNDAY|MONDAY|TUESDAY|WEDNESDAY|THURSDAY|FRIDAY|SATURDAY() -> Integer", |c| ok(DAYS.iter().position(|it| c.is(it)).map(|at| at + 1))),
    ("Calendar::JANUARY|FEBRUARY|MARCH|APRIL|MAY|JUNE|JULY|AUGUST|SEPTEMBER|OCTOBER|NOVEMBER|DECEMBER() -> Integer", |c| ok(MONTHS.iter().position(|it| c.method.name.starts_with(it)))),
    ("Calendar.getActualMinimum(int) -> Integer", |c| ok(i32::from(matches!(field(c)?.2, YEAR | DAY)))),
    ("Calendar.getActualMaximum(int) -> Integer", actual_maximum),
    ("Calendar.getTime() -> Date", |c| ok(time(c)?)),
    ("Calendar.getTimeInMillis() -> Long", |c| ok(time(c)?.millis())),
    ("Calendar.setTime(Date) -> Null", |c| set_time(c, date(c, 1)?)),
    ("Calendar.setTimeInMillis(long) -> Null", |c| set_time(c, Date::of_millis(Class::Date, c.number(1)?.long())?)),
    ("Calendar.get(int) -> Integer", |c| ok(get_field(c)? as i32)),
    ("Calendar.add(int, int) -> Null", add),
    ("Calendar.set(int, int) -> Null", set_field),
    ("Calendar.set(int, int, int) -> Null", set_fields),
    ("Calendar.set(int, int, int, int, int) -> Null", set_fields),
    ("Calendar.set(int, int, int, int, int, int) -> Null", set_fields),
];

const DAYS: [&str; 7] =
    ["SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY"];
const MONTHS: [&str; 12] =
    ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];

/// Java's name and number for each, and its place in [`Fields`].
const CALENDAR_FIELDS: [(&str, i32, usize); 10] = [
    ("YEAR", 1, YEAR),
    ("MONTH", 2, MONTH),
    ("DATE", 5, DAY),
    ("DAY_OF_MONTH", 5, DAY),
    ("DAY_OF_YEAR", 6, DAY),
    ("DAY_OF_WEEK", 7, DAY),
    ("HOUR_OF_DAY", 11, HOUR),
    ("MINUTE", 12, 4),
    ("SECOND", 13, 5),
    ("MILLISECOND", 14, 6),
];

/// As in Java, fields that are set run over into others only when the time is next needed. So
/// the 31st survives a change to February, if the day is set afterwards.
pub(crate) struct Calendar {
    date: Date,
    pending: Option<(Fields, DayOf)>,
}

/// Of the fields that give the day, the one that was set last.
#[derive(Clone, Copy)]
enum DayOf {
    Month,
    Year(i64),
    /// In the same week of the month as before. Weeks begin on Sunday.
    Week(i64),
}

impl Calendar {
    fn at(date: Date) -> Self {
        Self { date: Date::at(date.instant), pending: None }
    }
}

fn time(call: &Call<'_, '_>) -> Outcome<Date> {
    let date = pending_time(call)?;
    operand!(call, 0, Calendar)?.replace(Calendar { date, pending: None });
    Ok(date)
}

/// The time that the fields give, which stay pending.
fn pending_time(call: &Call<'_, '_>) -> Outcome<Date> {
    let Calendar { mut date, pending } = *operand!(call, 0, Calendar)?.borrow();
    if let Some((mut fields, day)) = pending {
        match day {
            DayOf::Month => {}
            DayOf::Year(day) => (fields.0[MONTH], fields.0[DAY]) = (1, day),
            DayOf::Week(day) => {
                let before = Fields::of(zone(call).wall_clock(date.instant));
                let weeks = (before.0[DAY] - first_sunday(&before)?) / 7;
                fields.0[DAY] = first_sunday(&fields)? + 7 * weeks + (day - 1).rem_euclid(7);
            }
        }
        date = Date::of_wall_clock(Class::Date, fields.wall_clock()?, zone(call))?
            .with_fraction_of(date);
    }
    Ok(date)
}

fn set_time(call: &Call<'_, '_>, date: Date) -> Outcome {
    operand!(call, 0, Calendar)?.replace(Calendar::at(date));
    ok(())
}

fn field(call: &Call<'_, '_>) -> Outcome<(&'static str, i32, usize)> {
    let number = call.int(1)?;
    CALENDAR_FIELDS.into_iter().find(|it| it.1 == number).ok_or_else(|| call.unsupported())
}

/// Sunday is 1, and the first day was a Thursday.
fn day_of_week(days: i32) -> i64 {
    (i64::from(days) + 4).rem_euclid(7) + 1
}

/// The day of the month on which its first week begins: 1 or less.
fn first_sunday(Fields(fields): &Fields) -> Outcome<i64> {
    Ok(2 - day_of_week(Fields([fields[YEAR], fields[MONTH], 1, 0, 0, 0, 0]).wall_clock()?.days()))
}

fn add(call: &mut Call<'_, '_>) -> Outcome {
    match (field(call)?.2, call.int(2)?) {
        // Java then leaves pending fields as they are.
        (_, 0) => ok(()),
        (at, amount) => set_time(call, time(call)?.add(at, amount.into(), zone(call))?),
    }
}

fn get_field(call: &Call<'_, '_>) -> Outcome<i64> {
    let wall = zone(call).wall_clock(time(call)?.instant);
    let Fields(fields) = Fields::of(wall);
    Ok(match field(call)? {
        ("MONTH", ..) => fields[MONTH] - 1,
        ("DAY_OF_YEAR", ..) => {
            (wall.days() - Fields([fields[YEAR], 1, 0, 0, 0, 0, 0]).wall_clock()?.days()).into()
        }
        ("DAY_OF_WEEK", ..) => day_of_week(wall.days()),
        (.., at) => fields[at],
    })
}

fn actual_maximum(call: &mut Call<'_, '_>) -> Outcome {
    let Fields([year, month, ..]) = Fields::of(zone(call).wall_clock(pending_time(call)?.instant));
    let start = |year, month| Fields([year, month, 1, 0, 0, 0, 0]).wall_clock().map(|it| it.days());
    ok(match field(call)?.0 {
        "MONTH" => 11,
        "DATE" | "DAY_OF_MONTH" => start(year, month + 1)? - start(year, month)?,
        "DAY_OF_YEAR" => start(year + 1, 1)? - start(year, 1)?,
        "DAY_OF_WEEK" => 7,
        "HOUR_OF_DAY" => 23,
        "MINUTE" | "SECOND" => 59,
        "MILLISECOND" => 999,
        _ => return Err(call.unsupported()),
    })
}

fn set_field(call: &mut Call<'_, '_>) -> Outcome {
    let (name, _, at) = field(call)?;
    set(call, name, at, call.int(2)?.into())
}

/// The year, the month, the day and so on.
fn set_fields(call: &mut Call<'_, '_>) -> Outcome {
    (1..call.operands.len())
        .try_fold(Value::Null, |_, place| set(call, "", place - 1, call.int(place)?.into()))
}

fn set(call: &Call<'_, '_>, name: &str, at: usize, value: i64) -> Outcome {
    let calendar = operand!(call, 0, Calendar)?;
    let Calendar { date, pending } = &mut *calendar.borrow_mut();
    let present = || (Fields::of(zone(call).wall_clock(date.instant)), DayOf::Month);
    let (Fields(fields), day) = pending.get_or_insert_with(present);
    match (name, at) {
        ("DAY_OF_YEAR", _) => *day = DayOf::Year(value),
        ("DAY_OF_WEEK", _) => *day = DayOf::Week(value),
        ("MILLISECOND", _) => (fields[at], date.instant.nanos) = (value, 0),
        (_, DAY) => (fields[DAY], *day) = (value, DayOf::Month),
        (_, MONTH) => fields[MONTH] = value + 1,
        _ => fields[at] = value,
    }
    ok(())
}
