//! Rows over the binary protocol, into Arrow.

use arrow_schema::{DataType, Field, Schema};
use dagferry_sql::{Batcher, ColumnBuilder, ReadOptions, Sink, decimal_type};
use dagferry_sync_core::value::{Mark, SessionZone};
use dagferry_sync_core::{Notice, Result, value};
use mysql_common::constants::{ColumnFlags, ColumnType};

use super::character_sets::{decoding_of, needs_stored_bytes, set_conversion};
use super::client::{self, BinaryRow, Column, Conn, Format, RowPackets};
use super::decoder::Decoder;
use super::errors::{malformed, translate};
use super::time_zone::{ZoneCache, is_timestamp, with_epochs};
use super::warnings::check_complete;

const BINARY_CHARACTER_SET: u16 = 63;
/// What the server gives as the decimals of a float that declares none.
pub(super) const FREE_SCALE: u8 = 31;

pub(super) fn schema(columns: &[Column], zone: &SessionZone) -> Schema {
    let field = |column: &Column| {
        let field = Field::new(column.name_str(), data_type(column, zone), true);
        let has = |flag| column.flags().contains(flag);
        // The flag says too little of an expression, which may still give NULL.
        let is_required = has(ColumnFlags::NOT_NULL_FLAG) && !column.org_table_ref().is_empty();
        match (column.column_type(), field.data_type()) {
            (ColumnType::MYSQL_TYPE_NEWDECIMAL, DataType::Utf8) => Mark::NumberAsText.put_on(field),
            (_, DataType::Utf8) if has(ColumnFlags::ENUM_FLAG) => Mark::Enum.put_on(field),
            (_, time) if time.is_temporal() && is_required => Mark::ZeroDates.put_on(field),
            _ => field,
        }
    };
    Schema::new(columns.iter().map(field).collect::<Vec<_>>())
}

pub(super) fn data_type(column: &Column, zone: &SessionZone) -> DataType {
    use ColumnType::*;
    let is_unsigned = column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
    match (column.column_type(), column.column_length()) {
        (MYSQL_TYPE_NULL, _) => DataType::Null,
        (MYSQL_TYPE_BIT, 1) => DataType::Boolean,
        (MYSQL_TYPE_BIT, 64..) => DataType::UInt64,
        (MYSQL_TYPE_LONGLONG, _) if is_unsigned => DataType::UInt64,
        (
            MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG
            | MYSQL_TYPE_LONGLONG,
            _,
        ) => DataType::Int64,
        (MYSQL_TYPE_YEAR | MYSQL_TYPE_BIT, _) => DataType::Int64,
        // The server shows `FLOAT(10,2)` with two decimals, and users take it for a decimal.
        (MYSQL_TYPE_FLOAT | MYSQL_TYPE_DOUBLE, _) if column.decimals() < FREE_SCALE => {
            DataType::Decimal128(38, column.decimals().cast_signed())
        }
        (MYSQL_TYPE_FLOAT, _) => DataType::Float32,
        (MYSQL_TYPE_DOUBLE, _) => DataType::Float64,
        (MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL, length) => {
            // The length counts the sign and the point.
            let scale = i32::from(column.decimals());
            let precision = length as i32 - i32::from(!is_unsigned) - i32::from(scale > 0);
            decimal_type(precision, scale).unwrap_or(DataType::Utf8)
        }
        (MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE, _) => DataType::Date32,
        (MYSQL_TYPE_DATETIME, _) => value::WALL_CLOCK,
        (MYSQL_TYPE_TIMESTAMP, _) => zone.data_type(),
        (MYSQL_TYPE_TIME | MYSQL_TYPE_JSON, _) => DataType::Utf8,
        _ if column.character_set() == BINARY_CHARACTER_SET => DataType::Binary,
        _ => DataType::Utf8,
    }
}

pub(super) async fn read(
    conn: &mut Conn,
    zones: &mut ZoneCache,
    sql: &str,
    options: &ReadOptions,
    sink: &mut dyn Sink,
) -> Result<()> {
    // Only so does the server tell the columns' character sets.
    set_conversion(conn, false).await?;
    let mut statement = conn.prepare(sql).await.map_err(translate)?;
    let is_as_stored = needs_stored_bytes(&statement.columns, options.encoding);
    if !is_as_stored {
        set_conversion(conn, true).await?;
    }
    // What a procedure gives is not known before it runs.
    let may_need_zone = statement.columns.is_empty() || statement.columns.iter().any(is_timestamp);
    let zone = if may_need_zone { zones.get(conn).await? } else { SessionZone::default() };
    let mut with_epoch = Vec::new();
    if !zone.is_fixed()
        && let Some(extended) = with_epochs(conn, sql, &statement.columns).await?
    {
        conn.close(statement).await.map_err(translate)?;
        (statement, with_epoch) = (extended.statement, extended.columns);
    }
    conn.send_prepared(&statement).await.map_err(translate)?;
    let columns = conn.next_result().await.map_err(translate)?.unwrap_or_default();
    let formats: Vec<_> = columns.iter().map(Format::of).collect();
    let columns = &columns[..columns.len().saturating_sub(with_epoch.len())];
    let decoders = columns.iter().map(|column| Decoder::new(column, &zone)).collect();
    let mut rows = RowDecoder { formats, decoders, with_epoch };
    let mut batcher = Batcher::new(schema(columns, &zone));
    for (index, column) in columns.iter().enumerate().filter(|_| is_as_stored) {
        batcher.decode(index, decoding_of(column, options.encoding).flatten());
    }
    let mut packets = RowPackets::default();
    while conn.next_row().await.map_err(translate)?.is_some() {
        let has_room = |rows, bytes| batcher.has_room(rows, bytes, sink);
        conn.take_rows(&mut packets, has_room).map_err(translate)?;
        rows.push(&packets, &mut batcher)?;
        if batcher.is_full(sink) {
            batcher.flush(sink).await?;
        }
    }
    conn.skip_results().await.map_err(translate)?;
    check_complete(conn, sql).await?;
    conn.close(statement).await.map_err(translate)?;
    if is_as_stored {
        set_conversion(conn, true).await?;
    }
    match rows.decoders.iter().map(|decoder| decoder.zero_dates).sum() {
        0 => {}
        count => sink.notice(Notice::ZeroDate, count),
    }
    batcher.flush(sink).await
}

struct RowDecoder {
    /// Those of the query's own columns, and then of the added ones.
    formats: Vec<Format>,
    decoders: Vec<Decoder>,
    /// The columns whose seconds since 1970 are added at the end of the row.
    with_epoch: Vec<usize>,
}

impl RowDecoder {
    fn push(&mut self, packets: &RowPackets, batcher: &mut Batcher) -> Result<()> {
        let Self { formats, decoders, with_epoch } = self;
        let mut rows = Vec::with_capacity(packets.count());
        for packet in packets.iter() {
            rows.push(BinaryRow::new(packet, formats.len()).ok_or_else(malformed)?);
        }
        let (columns, width) =
            (batcher.add_group(rows.len(), packets.byte_count()), decoders.len());
        for (index, (decoder, column)) in decoders.iter_mut().zip(columns).enumerate() {
            let epoch = |row: BinaryRow<'_>| {
                let added = width + with_epoch.binary_search(&index).ok()?;
                match row.last(index + 1, formats.get(index + 1..=added)?)? {
                    client::Field::Int(seconds) => Some(seconds),
                    _ => None,
                }
            };
            let rows = &mut rows[..];
            // The usual formats each get a loop of their own.
            match formats[index] {
                Format::I32 => push_column(rows, index, Format::I32, decoder, column, epoch),
                Format::I64 => push_column(rows, index, Format::I64, decoder, column, epoch),
                Format::Double => push_column(rows, index, Format::Double, decoder, column, epoch),
                Format::Date => push_column(rows, index, Format::Date, decoder, column, epoch),
                Format::Bytes => push_column(rows, index, Format::Bytes, decoder, column, epoch),
                other => push_column(rows, index, other, decoder, column, epoch),
            }?;
        }
        Ok(())
    }
}

/// Takes the next value off each row. `epoch` is given the rest of a row.
#[inline(always)]
fn push_column(
    rows: &mut [BinaryRow<'_>],
    index: usize,
    format: Format,
    decoder: &mut Decoder,
    column: &mut ColumnBuilder,
    epoch: impl Fn(BinaryRow<'_>) -> Option<i64>,
) -> Result<()> {
    for row in rows {
        let field = row.take(index, format).ok_or_else(malformed)?;
        decoder.push_or_ask(field, || epoch(*row), column)?;
    }
    Ok(())
}
