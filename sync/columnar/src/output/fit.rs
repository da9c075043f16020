//! Makes a batch fit a table's columns exactly. Hive would turn a value that does not fit into
//! NULL or cut it, silently; here its row is dirty.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Int64Type, TimestampMicrosecondType, TimestampNanosecondType,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use dagferry_base::{Message, message};
use dagferry_sync_core::batch::retyped;
use dagferry_sync_core::value::{Calendar, Rejected, TimestampDialect, nanos_of};
use dagferry_sync_core::{Context, Result};

use crate::{HiveColumn, HiveType};

const NANOS: DataType = DataType::Timestamp(TimeUnit::Nanosecond, None);

/// What a file format does with a wall-clock time.
#[derive(Clone)]
#[cfg_attr(not(feature = "orc-parquet"), expect(dead_code))]
pub(super) enum Timestamps {
    Kept,
    Orc(TimestampDialect),
    Parquet(TimestampDialect),
}

/// Gives the rows in one part, or in several where nanoseconds stand beside dates such as
/// 9999-12-31, since no Arrow type holds both.
pub(super) fn fit(
    batch: &RecordBatch,
    columns: &[HiveColumn],
    timestamps: &Timestamps,
    context: &Context,
) -> Result<Vec<RecordBatch>> {
    let schema = schema_for(batch, columns);
    let fine =
        schema.fields().iter().zip(batch.columns()).filter(|(to, _)| to.data_type() == &NANOS);
    let fine: Vec<_> = fine.filter_map(|(_, array)| array.as_string_opt::<i32>()).collect();
    if fine.is_empty() {
        return Ok(vec![fit_part(batch, &schema, columns, timestamps, context)?]);
    }
    let rows = Vec::from_iter(0..batch.num_rows());
    let alike =
        |&a: &usize, &b: &usize| fine.iter().all(|it| may_be_far(it, a) == may_be_far(it, b));
    let parts = rows.chunk_by(alike).map(|rows| batch.slice(rows[0], rows.len()));
    parts
        .map(|part| fit_part(&part, &schema_for(&part, columns), columns, timestamps, context))
        .collect()
}

fn schema_for(batch: &RecordBatch, columns: &[HiveColumn]) -> SchemaRef {
    let fields = columns.iter().enumerate().map(|(index, column)| {
        let is_fine = column.kind == HiveType::Timestamp
            && batch.columns().get(index).is_some_and(|array| has_nanoseconds(array));
        Field::new(&column.name, if is_fine { NANOS } else { column.kind.arrow_type() }, true)
    });
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

fn fit_part(
    batch: &RecordBatch,
    schema: &SchemaRef,
    columns: &[HiveColumn],
    timestamps: &Timestamps,
    context: &Context,
) -> Result<RecordBatch> {
    let batch = context.cast_batch(batch, schema, context.formats())?;

    let rejected = columns.iter().zip(batch.columns()).flat_map(|(column, array)| {
        let invalid = invalid_rows(array, column.kind, timestamps);
        invalid.into_iter().flat_map(move |(rows, reason)| {
            let place = move || format!("{} ({})", column.name, column.kind);
            rows.into_iter().map(move |row| Rejected { row, reason: reason() }.in_column(place()))
        })
    });
    let batch = context.drop_rejected(&batch, rejected.collect())?;
    let (Timestamps::Orc(dialect) | Timestamps::Parquet(dialect)) = timestamps else {
        return Ok(batch);
    };
    if dialect.calendar == Calendar::Gregorian && dialect.zone.is_none() {
        return Ok(batch);
    }
    let arrays = batch.columns().iter().map(|array| match array.data_type() {
        DataType::Timestamp(..) if dialect.keeps_all(array) => Arc::clone(array),
        &NANOS => stored::<TimestampNanosecondType>(array, 1, dialect),
        DataType::Timestamp(..) => stored::<TimestampMicrosecondType>(array, 1000, dialect),
        DataType::Date32 => {
            let number = |day| dialect.calendar.number_of(day).unwrap_or(day);
            Arc::new(array.as_primitive::<Date32Type>().unary::<_, Date32Type>(number))
        }
        _ => Arc::clone(array),
    });
    retyped(batch.schema_ref(), batch.num_rows(), arrays.collect())
}

fn has_nanoseconds(array: &dyn Array) -> bool {
    match array.as_string_opt::<i32>() {
        Some(texts) => texts.iter().flatten().any(is_fine),
        None => array.data_type() == &NANOS,
    }
}

fn is_fine(time: &str) -> bool {
    let fraction = time.rsplit_once('.').map_or("", |(_, fraction)| fraction);
    fraction.bytes().take_while(u8::is_ascii_digit).skip(6).any(|digit| digit != b'0')
}

/// Whether a time needs no nanoseconds, and may lie outside their range of 1677 to 2262.
fn may_be_far(times: &StringArray, row: usize) -> bool {
    let time = times.value(row);
    times.is_valid(row) && !time.starts_with("19") && !time.starts_with("20") && !is_fine(time)
}

type Reason = fn() -> Message;

/// The rows whose values the type's Arrow form holds but the column does not, and why.
fn invalid_rows(
    array: &dyn Array,
    kind: HiveType,
    timestamps: &Timestamps,
) -> Option<(Vec<usize>, Reason)> {
    let outside = |range: RangeInclusive<i64>| -> (_, Reason) {
        (rows_with::<Int64Type>(array, |value| !range.contains(&value)), || {
            message!("columnar-number-out-of-range")
        })
    };
    Some(match (kind, timestamps) {
        (HiveType::TinyInt, _) => outside(i8::MIN.into()..=i8::MAX.into()),
        (HiveType::SmallInt, _) => outside(i16::MIN.into()..=i16::MAX.into()),
        (HiveType::Int, _) => outside(i32::MIN.into()..=i32::MAX.into()),
        (HiveType::Varchar(limit) | HiveType::Char(limit), _) => {
            let limit = limit as usize;
            let too_long = |text: &str| text.len() > limit && text.chars().count() > limit;
            (rows_where(array.as_string::<i32>().iter(), too_long), || {
                message!("columnar-text-too-long")
            })
        }
        (HiveType::Timestamp, Timestamps::Orc(dialect) | Timestamps::Parquet(dialect))
            if dialect.keeps_all(array) =>
        {
            return None;
        }
        #[cfg(feature = "orc-parquet")]
        (HiveType::Timestamp, Timestamps::Orc(dialect)) => (
            rows_where(nanos_of(array), |nanos| {
                !dialect.store(nanos).is_some_and(crate::orc::can_store_timestamp)
            }),
            || message!("columnar-orc-timestamp"),
        ),
        (HiveType::Timestamp, Timestamps::Parquet(dialect)) => {
            (rows_where(nanos_of(array), |nanos| dialect.store(nanos).is_none()), || {
                message!("columnar-skipped-time")
            })
        }
        (HiveType::Date, Timestamps::Orc(dialect) | Timestamps::Parquet(dialect)) => {
            let skipped =
                rows_with::<Date32Type>(array, |day| dialect.calendar.number_of(day).is_none());
            (skipped, || message!("columnar-skipped-date"))
        }
        _ => return None,
    })
}

fn rows_with<T: ArrowPrimitiveType>(
    array: &dyn Array,
    test: impl Fn(T::Native) -> bool,
) -> Vec<usize> {
    let array = array.as_primitive::<T>();
    // Mostly there is none, which is quicker to see with no regard for NULLs.
    match array.values().iter().any(|&value| test(value)) {
        true => rows_where(array.iter(), test),
        false => Vec::new(),
    }
}

fn rows_where<T>(cells: impl Iterator<Item = Option<T>>, test: impl Fn(T) -> bool) -> Vec<usize> {
    cells.enumerate().filter_map(|(row, cell)| test(cell?).then_some(row)).collect()
}

fn stored<T>(array: &dyn Array, unit: i64, dialect: &TimestampDialect) -> ArrayRef
where
    T: ArrowPrimitiveType<Native = i64>,
{
    Arc::new(array.as_primitive::<T>().unary::<_, T>(|time| {
        let nanos = i128::from(time) * i128::from(unit);
        let shift = dialect.store(nanos).map_or(0, |stored| stored - nanos);
        time.saturating_add(shift as i64 / unit)
    }))
}
