//! Phoenix's types, and their values in Avatica's messages.
//!
//! Avatica cuts a DATE to its day and a TIMESTAMP to milliseconds, and shifts what we send by the
//! server's zone. So times are read as numbers, and written as text. Both are in GMT, as Phoenix's SQL is.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Float32Array, Float64Array, Int64Array, StringArray,
};
use arrow_schema::{DataType, Field, TimeUnit};
use bigdecimal::BigDecimal;
use dagferry_base::message;
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::calendar::Moment;
use dagferry_sync_core::value::{
    Calendar, Cast, Cells, Declared, Formats, NANOS_PER_DAY, NANOS_PER_SECOND, Rejected, Scalar,
    TIME_OF_DAY, ValueError, WALL_CLOCK, cast, number_as_text, parse, print, round_time,
};
use dagferry_sync_core::{Error, Result};

use crate::PHOENIX;
use crate::client::Connection;
use crate::proto::{self, Value, rep};

/// Phoenix rounds a number that has more.
const MAX_DIGITS: u64 = 38;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Boolean,
    /// Phoenix itself refuses a number that is too large for the column.
    Integer,
    Float,
    Double,
    /// With its precision and scale, if it has them.
    Decimal(Option<(u8, i8)>),
    Text,
    Bytes,
    /// It has a time of day too, in milliseconds.
    Date,
    Time,
    Timestamp,
}

pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) kind: Kind,
}

impl Column {
    pub(crate) async fn describe(connection: &Connection, query: &str) -> Result<Vec<Self>> {
        connection.prepare(query).await?.signature.columns.into_iter().map(Self::of).collect()
    }

    fn of(column: proto::Column) -> Result<Self> {
        let proto::Column { label: name, precision, scale, sql_type } = column;
        let kind = match sql_type.name.trim_start_matches("UNSIGNED_") {
            "BOOLEAN" => Kind::Boolean,
            "TINYINT" | "SMALLINT" | "INT" | "INTEGER" | "LONG" | "BIGINT" => Kind::Integer,
            "FLOAT" => Kind::Float,
            "DOUBLE" => Kind::Double,
            "DECIMAL" => {
                let is_declared =
                    (1..=MAX_DIGITS).contains(&precision.into()) && scale <= precision;
                Kind::Decimal(is_declared.then_some((precision as u8, scale as i8)))
            }
            "CHAR" | "VARCHAR" | "NULL" => Kind::Text,
            "BINARY" | "VARBINARY" => Kind::Bytes,
            "DATE" => Kind::Date,
            "TIME" => Kind::Time,
            "TIMESTAMP" => Kind::Timestamp,
            _ => {
                let sql_type = sql_type.name;
                return Err(Error::bad_job(message!("phoenix-unsupported-type", name, sql_type)));
            }
        };
        Ok(Self { name, kind })
    }

    pub(crate) fn is_temporal(&self) -> bool {
        matches!(self.kind, Kind::Date | Kind::Time | Kind::Timestamp)
    }

    /// What to select for it.
    pub(crate) fn expression(&self) -> String {
        let name = PHOENIX.identifier(&self.name);
        match self.kind {
            Kind::Date | Kind::Time => format!("CAST({name} AS BIGINT)"),
            Kind::Timestamp => format!("CAST({name} AS DECIMAL)"),
            _ => name,
        }
    }

    pub(crate) fn field(&self) -> Field {
        let data_type = match self.kind {
            Kind::Boolean => DataType::Boolean,
            Kind::Integer => DataType::Int64,
            Kind::Float => DataType::Float32,
            Kind::Double => DataType::Float64,
            Kind::Decimal(Some((precision, scale))) => DataType::Decimal128(precision, scale),
            Kind::Decimal(None) => return number_as_text(&self.name),
            Kind::Text => DataType::Utf8,
            Kind::Bytes => DataType::Binary,
            Kind::Date | Kind::Timestamp => WALL_CLOCK,
            Kind::Time => TIME_OF_DAY,
        };
        Field::new(&self.name, data_type, true)
    }

    /// The values that [`Self::expression`] gave.
    pub(crate) fn decode<'a>(&self, values: impl Iterator<Item = &'a Value>) -> Cast {
        let values = values.map(|it| Some(it).filter(|it| !it.is_null && it.rep != rep::NULL));
        let double = |value: &Value| match value.rep {
            rep::FLOAT => f32::from_bits(value.number as u32).into(),
            _ => value.double.unwrap_or_default(),
        };
        let array: ArrayRef = match self.kind {
            Kind::Boolean => Arc::new(BooleanArray::from_iter(values.map(|it| Some(it?.boolean)))),
            Kind::Integer => Arc::new(Int64Array::from_iter(values.map(|it| Some(it?.number)))),
            Kind::Float => {
                Arc::new(Float32Array::from_iter(values.map(|it| Some(double(it?) as f32))))
            }
            Kind::Double => Arc::new(Float64Array::from_iter(values.map(|it| it.map(double)))),
            Kind::Text => Arc::new(StringArray::from_iter(values.map(|it| Some(&it?.text)))),
            Kind::Bytes => Arc::new(BinaryArray::from_iter(values.map(|it| Some(&it?.bytes)))),
            Kind::Decimal(_) => Arc::new(StringArray::from_iter(values.map(|it| it.map(plain)))),
            Kind::Date | Kind::Time | Kind::Timestamp => {
                Arc::new(StringArray::from_iter(values.map(|it| it.map(time_text))))
            }
        };
        match self.kind {
            // In nanoseconds, if a value has them.
            Kind::Timestamp => Declared::Date.convert(&array, &Formats::default()),
            _ => cast(&array, self.field().data_type(), &Formats::default()),
        }
    }

    /// A value for each row. That of a rejected row is NULL.
    pub(crate) fn encode(&self, values: &ArrayRef, formats: &Formats) -> (Cast, Vec<Value>) {
        let mut fitted = match self.kind {
            Kind::Decimal(None) => Declared::Double.convert(values, formats),
            Kind::Timestamp => wall_clocks(values, formats),
            _ => cast(values, self.field().data_type(), formats),
        };
        if matches!(self.kind, Kind::Date | Kind::Time) {
            let cut = round_time(&fitted.array, 3);
            (fitted.array, fitted.rounded) = (cut.array, fitted.rounded + cut.rounded);
        }
        let cells = Cells::new(&fitted.array);
        let encoded = (0..values.len()).map(|row| {
            let Some(scalar) = cells.get(row) else { return null() };
            self.bind(scalar).unwrap_or_else(|| {
                let reason = ValueError::DoesNotFit.about(excerpt(&scalar.describe()));
                fitted.rejected.push(Rejected { row, reason });
                null()
            })
        });
        let encoded = encoded.collect();
        (fitted, encoded)
    }

    /// `None` if Phoenix would change it.
    fn bind(&self, scalar: Scalar<'_>) -> Option<Value> {
        let of = |rep| Value { rep, ..Value::default() };
        Some(match scalar {
            _ if matches!(self.kind, Kind::Decimal(_)) => {
                let text = scalar.describe();
                let digits = text.parse::<BigDecimal>().ok()?.normalized().digits();
                (digits <= MAX_DIGITS).then(|| Value { text, ..of(rep::DECIMAL) })?
            }
            Scalar::Boolean(boolean) => Value { boolean, ..of(rep::BOOLEAN) },
            Scalar::Signed(number) => Value { number, ..of(rep::LONG) },
            // Phoenix would fail the whole batch, and name no row.
            Scalar::Float(float) if !float.is_finite() => return None,
            Scalar::Double(double) if !double.is_finite() => return None,
            Scalar::Float(float) => {
                Value { number: (float.to_bits() as i32).into(), ..of(rep::FLOAT) }
            }
            Scalar::Double(double) => Value { double: Some(double), ..of(rep::DOUBLE) },
            Scalar::Bytes(bytes) => Value { bytes: bytes.into(), ..of(rep::BYTES) },
            Scalar::Text(text) => Value { text: text.into(), ..of(rep::STRING) },
            Scalar::Wall(moment) | Scalar::Time(moment) => {
                Calendar::Hybrid.number_of(moment.days())?;
                Value { text: moment_text(moment), ..of(rep::STRING) }
            }
            _ => return None,
        })
    }

    /// What `"nullMode": "empty"` writes for NULL.
    pub(crate) fn empty(&self) -> Value {
        let scalar = match self.kind {
            Kind::Boolean => Scalar::Boolean(false),
            Kind::Integer | Kind::Decimal(_) => Scalar::Signed(0),
            Kind::Float => Scalar::Float(0.0),
            Kind::Double => Scalar::Double(0.0),
            Kind::Date | Kind::Time | Kind::Timestamp => Scalar::Wall(Moment::midnight(0)),
            // To Phoenix, these are NULL when they are empty.
            Kind::Text | Kind::Bytes => return null(),
        };
        self.bind(scalar).unwrap_or_else(null)
    }
}

fn null() -> Value {
    Value { rep: rep::NULL, is_null: true, ..Value::default() }
}

/// In nanoseconds where microseconds would round.
fn wall_clocks(values: &ArrayRef, formats: &Formats) -> Cast {
    let micros = cast(values, &WALL_CLOCK, formats);
    if micros.rounded == 0 {
        return micros;
    }
    let nanos = cast(values, &DataType::Timestamp(TimeUnit::Nanosecond, None), formats);
    if nanos.rejected.len() == micros.rejected.len() { nanos } else { micros }
}

/// Java prints 100 as `1E+2`.
fn plain(value: &Value) -> String {
    match value.rep {
        rep::DECIMAL => {
            value.text.parse::<BigDecimal>().map_or(value.text.clone(), |it| it.to_plain_string())
        }
        _ => value.number.to_string(),
    }
}

/// From milliseconds since 1970 in Java's calendar. What is out of range stays a number, to be rejected.
fn time_text(value: &Value) -> String {
    let millis = plain(value);
    let moment = parse::decimal(millis.as_bytes(), 38, 6).and_then(|nanos| {
        let day = nanos.div_euclid(NANOS_PER_DAY).try_into().ok()?;
        let midnight = Moment::midnight(Calendar::Hybrid.to_gregorian(day));
        let time = nanos.rem_euclid(NANOS_PER_DAY);
        let seconds = midnight.seconds + (time / NANOS_PER_SECOND) as i64;
        Some(Moment { seconds, nanos: (time % NANOS_PER_SECOND) as u32 })
    });
    moment.map_or(millis, moment_text)
}

fn moment_text(moment: Moment) -> String {
    let mut text = Vec::new();
    print::moment(moment, &mut text);
    String::from_utf8_lossy(&text).into()
}
