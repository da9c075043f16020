//! From the driver's rows to batches and to text.

use std::io::Write;

use arrow_schema::{DataType, TimeUnit};
use dagferry_base::message;
use dagferry_sql::{Batcher, Cell, Sink};
use dagferry_sync_core::value::calendar::Moment;
use dagferry_sync_core::value::print;
use dagferry_sync_core::{Error, Result};
use futures_util::TryStreamExt;
use tiberius::{ColumnData, ColumnType, QueryItem};

use crate::columns::{Column, schema};
use crate::connection::TdsConnection;
use crate::errors::failure;
use crate::{T_SQL, times, unicode};

/// The driver gives `money` as a float. Below this, that tells every ten-thousandth from the next.
const EXACT_MONEY: f64 = 1e11;

pub(crate) async fn read(
    connection: &mut TdsConnection,
    sql: &str,
    sink: &mut dyn Sink,
) -> Result<()> {
    let described = connection.columns_of(sql).await?;
    let has_money = described.iter().any(|column| column.type_name() == "money");
    let sql = if has_money { with_money_as_decimal(sql, &described) } else { sql.to_owned() };
    let mut items = connection.client.simple_query(sql).await.map_err(failure)?;
    let Some(received) = items.columns().await.map_err(failure)? else {
        return Err(Error::bad_job(message!("sqlserver-not-a-query")));
    };
    let is_described = described.len() == received.len();
    let schema = schema(&if is_described {
        described
    } else {
        received.iter().map(Column::received).collect()
    });
    let types: Vec<_> = schema.fields().iter().map(|field| field.data_type().clone()).collect();
    let (mut batcher, mut text, mut results) = (Batcher::new(schema), Vec::new(), 0);
    while let Some(item) = items.try_next().await.map_err(failure)? {
        let QueryItem::Row(row) = item else {
            results += 1;
            continue;
        };
        if results > 1 {
            return Err(Error::bad_job(message!("sqlserver-several-results")));
        }
        for ((column, value), data_type) in row.cells().zip(&types) {
            batcher.push(cell(column, value, data_type, &mut text)?);
        }
        batcher.end_row();
        if batcher.is_full(sink) {
            batcher.flush(sink).await?;
        }
    }
    batcher.flush(sink).await
}

/// Unlike a subquery, this takes any query, with its `WITH` and its `ORDER BY`.
fn with_money_as_decimal(sql: &str, columns: &[Column]) -> String {
    let column = |(index, column): (usize, &Column)| match column.type_name() {
        "money" => format!("c{index} decimal(19,4)"),
        "timestamp" => format!("c{index} binary(8)"),
        _ => format!("c{index} {}", column.declaration()),
    };
    let columns: Vec<_> = columns.iter().enumerate().map(column).collect();
    format!("EXEC sp_executesql {} WITH RESULT SETS (({}))", unicode(sql), columns.join(", "))
}

fn cell<'a>(
    column: &tiberius::Column,
    value: &'a ColumnData<'_>,
    data_type: &DataType,
    text: &'a mut Vec<u8>,
) -> Result<Cell<'a>> {
    Ok(match (value, data_type) {
        (ColumnData::String(Some(text)), _) => Cell::Text(text.as_bytes()),
        (ColumnData::Binary(Some(bytes)), _) => Cell::Bytes(bytes),
        (&ColumnData::Bit(Some(value)), DataType::Boolean) => Cell::Bool(value),
        (&ColumnData::U8(Some(value)), DataType::Int64) => Cell::Int(value.into()),
        (&ColumnData::I16(Some(value)), DataType::Int64) => Cell::Int(value.into()),
        (&ColumnData::I32(Some(value)), DataType::Int64) => Cell::Int(value.into()),
        (&ColumnData::I64(Some(value)), DataType::Int64) => Cell::Int(value),
        (&ColumnData::F32(Some(value)), DataType::Float32) => Cell::Float32(value),
        (&ColumnData::F64(Some(value)), DataType::Float64) => Cell::Float(value),
        (ColumnData::Numeric(Some(value)), &DataType::Decimal128(_, scale))
            if value.scale() as i8 == scale =>
        {
            Cell::Decimal(value.value())
        }
        (&ColumnData::Date(Some(date)), DataType::Date32) => Cell::Date(times::days_of(date)),
        (&ColumnData::Time(Some(time)), DataType::Time64(_))
            if times::of_time(time).nanos.is_multiple_of(1000) =>
        {
            Cell::Time(times::micros(times::of_time(time)))
        }
        (_, DataType::Timestamp(unit, _)) if let Some(it) = moment(value) => match unit {
            TimeUnit::Nanosecond => {
                Cell::Nanos(i128::from(it.seconds) * 1_000_000_000 + i128::from(it.nanos))
            }
            _ => Cell::Timestamp(times::micros(it)),
        },
        _ => {
            text.clear();
            if spell(column, value, text)? { Cell::Text(text) } else { Cell::Null }
        }
    })
}

/// That of a `datetimeoffset` is in UTC.
fn moment(value: &ColumnData<'_>) -> Option<Moment> {
    match *value {
        ColumnData::DateTime(value) => value.map(times::of_datetime),
        ColumnData::SmallDateTime(value) => value.map(times::of_smalldatetime),
        ColumnData::DateTime2(value) => value.map(times::of_datetime2),
        ColumnData::DateTimeOffset(value) => value.map(|it| times::of_datetime2(it.datetime2())),
        _ => None,
    }
}

/// Gives false for NULL.
pub(crate) fn spell(
    column: &tiberius::Column,
    value: &ColumnData<'_>,
    out: &mut Vec<u8>,
) -> Result<bool> {
    let is_money = matches!(column.column_type(), ColumnType::Money | ColumnType::Money4);
    match value {
        ColumnData::String(Some(text)) => out.extend(text.bytes()),
        ColumnData::Xml(Some(xml)) => out.extend(xml.to_string().bytes()),
        ColumnData::Binary(Some(bytes)) => out.extend(hex::encode(bytes).bytes()),
        ColumnData::Guid(Some(guid)) => write!(out, "{guid:X}").map_err(Error::internal)?,
        &ColumnData::Bit(Some(value)) => print::integer(u8::from(value), out),
        &ColumnData::U8(Some(value)) => print::integer(value, out),
        &ColumnData::I16(Some(value)) => print::integer(value, out),
        &ColumnData::I32(Some(value)) => print::integer(value, out),
        &ColumnData::I64(Some(value)) => print::integer(value, out),
        &ColumnData::F32(Some(value)) => print::float(value, out),
        &ColumnData::F64(Some(value)) if !is_money => print::float(value, out),
        &ColumnData::F64(Some(value)) if value.abs() < EXACT_MONEY => {
            print::decimal((value * 1e4).round() as i128, 4, out)
        }
        ColumnData::F64(Some(_)) => {
            let column = T_SQL.identifier(column.name());
            return Err(Error::permanent(message!("sqlserver-money-too-large", column)));
        }
        ColumnData::Numeric(Some(value)) => print::decimal(value.value(), value.scale() as i8, out),
        &ColumnData::Date(Some(date)) => print::date(times::days_of(date), out),
        &ColumnData::Time(Some(time)) => {
            print::moment(times::of_time(time), out);
            out.drain(.."1970-01-01 ".len());
        }
        _ => {
            let Some(moment) = moment(value) else { return Ok(false) };
            print::moment(moment, out);
            if matches!(value, ColumnData::DateTimeOffset(_)) {
                out.extend(b"+00:00");
            }
        }
    }
    Ok(true)
}
