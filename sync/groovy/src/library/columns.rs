//! DataX's `Record` and `Column`.

use std::rc::Rc;

use bigdecimal::BigDecimal;
use dagferry_base::message;
use dagferry_sync_core::value::{Scalar, format_offset, parse};

use super::{Call, Date, DateFormat, Table, ok, operand};
use crate::class::Class;
use crate::column::{Column, Field, integer};
use crate::decimal::{parse_decimal, whole_part};
use crate::machine::{Outcome, Stop, throw};
use crate::number::Number;
use crate::output::shown;
use crate::value::Value;

#[rustfmt::skip]
pub(super) const METHODS: Table = &[
    ("Record.getColumn(int) -> Column", |c| Ok(c.machine.column(c.int(1)? as usize))),
    ("Record.getColumnNumber() -> Integer", |c| ok(c.machine.record.len())),
    ("Record.setColumn(int, Column) -> Null", |c| set_column(c, c.int(1)?, c.value(2))),
    ("Record.addColumn(Column) -> Null", |c| set_column(c, c.machine.record.len() as i32, c.value(1))),
    ("Column.getRawData()", raw_data),
    ("Column.getType() -> ColumnType", |c| Ok(column_type(c.operands[0].class()))),
    ("Column.getByteSize() -> Integer", byte_size),
    ("Column.asString() -> String", as_string),
    ("Column.asLong() -> Long", as_long),
    ("Column.asDouble() -> Double", as_double),
    ("Column.asBigDecimal() -> BigDecimal", |c| ok(as_decimal(c)?)),
    ("Column.asBigInteger() -> BigInteger", |c| ok(as_decimal(c)?.as_ref().map(whole_part))),
    ("Column.asBoolean() -> Boolean", as_boolean),
    ("Column.asBytes() -> Bytes", as_bytes),
    ("Column.asDate() -> Date", as_date),
    ("Column.asDate(datePattern) -> Date", as_date),
    ("ColumnType::BAD|NULL|INT|LONG|DOUBLE|STRING|BOOL|DATE|BYTES() -> ColumnType", |c| Ok(Value::Named(Class::ColumnType, c.method.name.into()))),
    ("BoolColumn|BytesColumn|DateColumn|DoubleColumn|LongColumn|StringColumn::new()", |c| ok(Column::new(c.method.class, ()))),
    ("StringColumn::new(String)", new_column),
    ("LongColumn|DoubleColumn|BoolColumn::new(String)", new_column),
    ("LongColumn|DateColumn::new(long)", new_column),
    ("LongColumn::new(BigInteger)", new_column),
    ("DoubleColumn::new(Number)", new_column),
    ("BoolColumn::new(Boolean)", new_column),
    ("BytesColumn::new(Bytes)", new_column),
    ("DateColumn::new(Date)", new_column),
];

const SPECIAL_DOUBLES: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

fn set_column(call: &mut Call<'_, '_>, index: i32, column: Value) -> Outcome {
    let index = usize::try_from(index)
        .map_err(|_| throw(Class::DataXException, "The index is negative"))?;
    if index >= call.machine.limits.map_entries {
        return Err(Stop::Limit("columns"));
    }
    let record = &mut call.machine.record;
    record.resize(record.len().max(index + 1), Field::Missing);
    record[index] =
        if let Value::Column(column) = column { column.field.clone() } else { Field::Missing };
    ok(())
}

fn new_column(call: &mut Call<'_, '_>) -> Outcome {
    let class = call.method.class;
    let raw = match (class, call.value(0)) {
        (Class::LongColumn, Value::Text(text, _)) => {
            integer(whole_part(&decimal(&text.to_string())?))
        }
        (Class::LongColumn, Value::Number(Number::Big(big))) => integer(big),
        (Class::LongColumn, Value::Number(number)) => number.long().into(),
        (Class::DoubleColumn, Value::Number(number)) => number.decimal()?.to_plain_string().into(),
        (Class::DoubleColumn, Value::Text(text, _))
            if !SPECIAL_DOUBLES.contains(&&*text.to_string()) =>
        {
            decimal(&text.to_string()).map(|_| text.into())?
        }
        (Class::BoolColumn, Value::Text(text, _)) => boolean(&text.to_string())?.into(),
        (Class::DateColumn, Value::Number(millis)) => {
            Date::of_millis(Class::Date, millis.long())?.into()
        }
        // The snippet may go on to change its own date.
        (_, Value::Date(date)) => date.get().into(),
        (_, raw) => raw,
    };
    ok(Column::new(class, raw))
}

fn column_type(class: Class) -> Value {
    Value::Named(
        Class::ColumnType,
        class.name().replace("Column", "").to_uppercase().as_str().into(),
    )
}

fn this(call: &Call<'_, '_>) -> Outcome<Rc<Column>> {
    operand!(call, 0, Column)
}

fn raw(call: &Call<'_, '_>) -> Outcome<(Class, Value)> {
    let column = this(call)?;
    Ok((column.class, call.machine.raw(&column)?))
}

fn raw_data(call: &mut Call<'_, '_>) -> Outcome {
    match raw(call)?.1 {
        Value::Number(number) => ok(number.big()?),
        Value::Date(date) => ok(date.get().millis()),
        other => Ok(other),
    }
}

fn byte_size(call: &mut Call<'_, '_>) -> Outcome {
    ok(match raw(call)?.1 {
        Value::Null => 0,
        Value::Boolean(_) => 1,
        other => other.length().unwrap_or(8),
    })
}

/// A column may show its instants in a zone of its own, and the snippet's dates are in the job's.
fn require_one_zone(call: &Call<'_, '_>) -> Outcome<()> {
    let zone = &call.machine.formats.zone;
    let Some(Scalar::Local(shown, Some(offset))) = call.machine.input(&*this(call)?) else {
        return Ok(());
    };
    let job_offset = zone.offset_at(shown.plus(-offset));
    if offset == job_offset || zone.named().is_some() {
        return Ok(());
    }
    let (column, job) = (format_offset(offset), format_offset(job_offset));
    Err(Stop::BadJob(message!("groovy-two-zones", column, job)))
}

fn as_string(call: &mut Call<'_, '_>) -> Outcome {
    require_one_zone(call)?;
    let (column, formats) = (this(call)?, call.machine.formats);
    if let Some(value) = call.machine.input(&column).filter(|_| column.class == Class::DateColumn) {
        return ok(shown(value, formats));
    }
    match call.machine.raw(&column)? {
        Value::Null => ok(()),
        Value::Date(date) => ok(shown(date.get().scalar(&formats.zone), formats)),
        Value::Bytes(bytes) => ok(super::bytes::Charset::UTF_8.decode(&bytes)?),
        other => call.machine.text(&other).map(Value::from),
    }
}

fn as_decimal(call: &Call<'_, '_>) -> Outcome<Option<BigDecimal>> {
    match raw(call)? {
        (Class::DateColumn | Class::BytesColumn, _) => Err(not_convertible(call)),
        (_, Value::Text(text, _)) => decimal(&text.to_string()).map(Some),
        (_, Value::Number(number)) => number.decimal().map(Some),
        (_, Value::Boolean(value)) => Ok(Some(u8::from(value).into())),
        _ => Ok(None),
    }
}

fn as_long(call: &mut Call<'_, '_>) -> Outcome {
    match raw(call)? {
        (Class::DateColumn, _) => require_one_zone(call).and_then(|()| raw_data(call)),
        (_, Value::Number(Number::Long(number))) => ok(number),
        _ => {
            let long = as_decimal(call)?.map(|it| i64::try_from(whole_part(&it))).transpose();
            ok(long.map_err(|_| not_convertible(call))?)
        }
    }
}

fn as_double(call: &mut Call<'_, '_>) -> Outcome {
    if let Value::Text(text, _) = raw(call)?.1
        && SPECIAL_DOUBLES.contains(&&*text.to_string())
    {
        return ok(Number::parse(&text.to_string(), Class::Double)?);
    }
    match as_decimal(call)?.map(|it| Number::Decimal(it).double()) {
        Some(double) if double.is_infinite() => Err(not_convertible(call)),
        double => ok(double),
    }
}

fn as_boolean(call: &mut Call<'_, '_>) -> Outcome {
    match raw(call)? {
        (Class::StringColumn, Value::Text(text, _)) => ok(boolean(&text.to_string())?),
        (Class::LongColumn, Value::Number(number)) => ok(!number.is_zero()),
        (Class::StringColumn | Class::LongColumn | Class::BoolColumn, same) => Ok(same),
        _ => Err(not_convertible(call)),
    }
}

fn as_bytes(call: &mut Call<'_, '_>) -> Outcome {
    match raw(call)? {
        (Class::StringColumn, Value::Text(text, _)) => ok(text.decode()?.into_bytes()),
        (Class::StringColumn | Class::BytesColumn, same) => Ok(same),
        _ => Err(not_convertible(call)),
    }
}

fn as_date(call: &mut Call<'_, '_>) -> Outcome {
    require_one_zone(call)?;
    let formats = call.machine.formats;
    match raw(call)? {
        (Class::StringColumn | Class::LongColumn | Class::DateColumn, Value::Null) => ok(()),
        (_, Value::Date(date)) => ok(Date::at(date.get().instant)),
        (Class::LongColumn, Value::Number(millis)) => {
            ok(Date::of_millis(Class::Date, millis.long())?)
        }
        (Class::StringColumn, Value::Text(text, _)) if call.has(1) => {
            let date = DateFormat::new(&call.text(1)?)?.parse(&text, &formats.zone);
            ok(date.map_err(|_| not_convertible(call))?)
        }
        (Class::StringColumn, Value::Text(text, _)) => {
            let text = text.to_string().into_bytes();
            let mut patterns = [&formats.datetime, &formats.date, &formats.time]
                .into_iter()
                .flatten()
                .chain(&formats.extra);
            let value = patterns.find_map(|it| it.parse(&text)).or_else(|| parse::temporal(&text));
            ok(Date::at(
                Date::of_scalar(value.ok_or_else(|| not_convertible(call))?, &formats.zone)?
                    .instant,
            ))
        }
        _ => Err(not_convertible(call)),
    }
}

fn decimal(text: &str) -> Outcome<BigDecimal> {
    parse_decimal(text)
        .ok_or_else(|| throw(Class::DataXException, &format!("\"{text}\" is not a number")))
}

fn boolean(text: &str) -> Outcome<bool> {
    let parsed = text.to_ascii_lowercase().parse();
    parsed.map_err(|_| throw(Class::DataXException, &format!("\"{text}\" is not true or false")))
}

fn not_convertible(call: &Call<'_, '_>) -> Stop {
    let (class, method) = (call.operands[0].class().name(), call.method.name);
    throw(Class::DataXException, &format!("{class}.{method}() cannot convert this value"))
}
