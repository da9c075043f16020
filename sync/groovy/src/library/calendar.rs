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
    ("Calendar.getTime() -> Date", |c| ok(time(c)?)),
    ("Calendar.getTimeInMillis() -> Long", |c| ok(time(c)?.millis())),
    ("Calendar.setTime(Date) -> Null", |c| set_time(c, date(c, 1)?)),
    ("Calendar.setTimeInMillis(long) -> Null", |c| set_time(c, Date::of_millis(Class::Date, c.number(1)?.long())?)),
    ("Calendar.get(int) -> Integer", |c| ok(get_field(c)? as i32)),
    ("Calendar.add(int, int) -> Null", |c| set_time(c, time(c)?.add(field(c)?.2, c.int(2)?.into(), zone(c))?)),
    ("Calendar.set(int, int) -> Null", set_field),
];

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
    pending: Option<(Fields, DayRule)>,
}

/// Which of the pending fields give the day.
#[derive(Clone, Copy, PartialEq)]
enum DayRule {
    Unchanged,
    OfMonth,
    OfYear,
    OfWeek,
}

impl Calendar {
    fn at(date: Date) -> Self {
        Self { date: Date::at(date.instant), pending: None }
    }
}

fn time(call: &Call<'_, '_>) -> Outcome<Date> {
    let calendar = operand!(call, 0, Calendar)?;
    let Calendar { date, pending } = &mut *calendar.borrow_mut();
    if let Some((fields, _)) = pending.take() {
        *date = Date::of_wall_clock(Class::Date, fields.wall_clock()?, zone(call))?
            .with_fraction_of(*date);
    }
    Ok(*date)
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

fn set_field(call: &mut Call<'_, '_>) -> Outcome {
    use DayRule::*;
    let (calendar, value) = (operand!(call, 0, Calendar)?, i64::from(call.int(2)?));
    let Calendar { date, pending } = &mut *calendar.borrow_mut();
    let wall = zone(call).wall_clock(date.instant);
    let (Fields(fields), rule) = pending.get_or_insert_with(|| (Fields::of(wall), Unchanged));
    match (field(call)?, *rule) {
        (("MILLISECOND", _, at), _) => (fields[at], date.instant.nanos) = (value, 0),
        ((.., at @ HOUR..), _) | ((.., at @ YEAR), OfYear) => fields[at] = value,
        (("DAY_OF_YEAR", ..), Unchanged | OfMonth | OfYear) => {
            (fields[MONTH], fields[DAY], *rule) = (1, value, OfYear);
        }
        (("DAY_OF_WEEK", ..), Unchanged | OfWeek) if (1..=7).contains(&value) => {
            let sunday = Fields::of(wall).0[DAY] - day_of_week(wall.days()) + 1;
            (fields[DAY], *rule) = (sunday + value - 1, OfWeek);
        }
        ((name @ ("YEAR" | "MONTH" | "DATE" | "DAY_OF_MONTH"), _, at), Unchanged | OfMonth) => {
            (fields[at], *rule) = (value + i64::from(name == "MONTH"), OfMonth);
        }
        // Java would then go by the week of the month, or leave a field out.
        _ => return Err(call.unsupported()),
    }
    ok(())
}
