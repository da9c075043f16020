//! Rows by binary COPY, into Arrow.

use std::mem;
use std::pin::pin;

use arrow_schema::{Field, Schema};
use bytes::Buf;
use dagferry_base::message;
use dagferry_sql::{Batcher, Cell, ColumnBuilder, ReadOptions, Sink, Step};
use dagferry_sync_core::{Error, Result, value};
use futures_util::future::{try_join, try_join3};
use futures_util::{TryFutureExt, TryStreamExt};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Column, CopyOutStream};

use super::binary::{HEADER, Wire};
use super::connection::{is_in_transaction, query};
use super::errors::translate;
use super::transport::unbundle;

/// Stops the server from converting text, in a database whose encoding takes any bytes. Gives a row if it did.
const ASK_FOR_STORED_BYTES: &str = "SELECT set_config('client_encoding', 'SQL_ASCII', false) \
    WHERE current_setting('server_encoding') IN ('SQL_ASCII', 'LATIN1')";

/// How a column travels, and the SQL after its name that makes the server send it so.
fn transport(column: &Column) -> (Wire, &'static str) {
    match (Wire::of(column), column.type_()) {
        (Some(wire), _) => (wire, ""),
        (_, &Type::BIT) if column.type_modifier() == 1 => (Wire::Bool, "::int::bool"),
        (_, &Type::OID) => (Wire::Int64, "::int8"),
        // Its own text depends on the server's locale.
        (_, &Type::MONEY) => (Wire::Text, "::numeric::text"),
        _ => (Wire::Text, "::text"),
    }
}

pub(super) fn schema(columns: &[Column]) -> Schema {
    let field = |column: &Column| match (column.type_(), transport(column).0) {
        (&Type::NUMERIC | &Type::MONEY, Wire::Text) => value::number_as_text(column.name()),
        (_, wire) => Field::new(column.name(), wire.data_type(), true),
    };
    Schema::new(columns.iter().map(field).collect::<Vec<_>>())
}

fn copy_statement(sql: &str, columns: &[Column]) -> String {
    if columns.iter().all(|column| Wire::of(column).is_some()) {
        return format!("COPY ({sql}) TO STDOUT (FORMAT binary)");
    }
    let expression = |(index, column): (usize, &Column)| match *column.type_() {
        // A cast would add /32 to a host's address.
        Type::INET => format!("abbrev(c{index})"),
        _ => format!("c{index}{}", transport(column).1),
    };
    let expressions: Vec<_> = columns.iter().enumerate().map(expression).collect();
    let names: Vec<_> = (0..columns.len()).map(|index| format!("c{index}")).collect();
    format!(
        "COPY (SELECT {} FROM ({sql}) AS source ({})) TO STDOUT (FORMAT binary)",
        expressions.join(", "),
        names.join(", ")
    )
}

pub(super) async fn read(
    client: &Client,
    sql: &str,
    options: &ReadOptions,
    sink: &mut dyn Sink,
) -> Result<()> {
    let prepare = || client.prepare(sql).map_err(translate);
    let (has_transaction, statement) = try_join(is_in_transaction(client), prepare()).await?;
    let columns = statement.columns();
    let mut batcher = Batcher::new(schema(columns));
    let is_raw = options.encoding.is_some()
        && !query(client, ASK_FOR_STORED_BYTES, 1).await?.rows.is_empty();
    if is_raw {
        (0..columns.len()).for_each(|column| batcher.decode(column, options.encoding));
    }

    // COPY takes its snapshot before its locks, so a table that is being truncated and loaded would
    // seem empty. A transaction keeps the locks of `prepare`. These requests cost no round trip.
    let step = async |step: Step| match has_transaction {
        true => Ok(()),
        false => client.batch_execute(step.sql()).await.map_err(translate),
    };
    let lock = async { if has_transaction { Ok(()) } else { prepare().await.map(drop) } };
    let copy = copy_statement(sql, columns);
    let copy = client.copy_out(&copy).map_err(translate);
    let started = try_join3(step(Step::Begin), lock, copy).await;
    let receiving = async { receive(started?.2, columns, &mut batcher, sink).await };
    // It is sent first, so that the transaction ends however the read does.
    try_join(step(Step::Commit), receiving).await?;
    if is_raw {
        query(client, "SET client_encoding = 'UTF8'", 0).await?;
    }
    batcher.flush(sink).await
}

async fn receive(
    bundles: CopyOutStream,
    columns: &[Column],
    batcher: &mut Batcher,
    sink: &mut dyn Sink,
) -> Result<()> {
    let wires: Vec<_> = columns.iter().map(|column| transport(column).0).collect();
    let mut bundles = pin!(bundles);
    let mut header = HEADER.len();
    while let Some(bundle) = bundles.try_next().await.map_err(translate)? {
        let (mut group, mut bytes) = (Vec::new(), 0);
        // The server sends one message for each row. The header comes with the first.
        for mut row in unbundle(&bundle) {
            row.advance(row.len().min(mem::take(&mut header)));
            if row.is_empty() || row.try_get_i16() == Ok(-1) {
                continue;
            }
            bytes += row.len();
            group.push(row);
            if !batcher.has_room(group.len(), bytes, sink) {
                push_rows(&mut group, mem::take(&mut bytes), &wires, columns, batcher)?;
                if batcher.is_full(sink) {
                    batcher.flush(sink).await?;
                }
            }
        }
        push_rows(&mut group, bytes, &wires, columns, batcher)?;
    }
    Ok(())
}

/// Empties `rows`, which have so many `bytes`.
fn push_rows(
    rows: &mut Vec<&[u8]>,
    bytes: usize,
    wires: &[Wire],
    columns: &[Column],
    batcher: &mut Batcher,
) -> Result<()> {
    let builders = batcher.add_group(rows.len(), bytes);
    for ((&wire, column), builder) in wires.iter().zip(columns).zip(builders) {
        // The usual types each get a loop of their own.
        let pushed = match wire {
            Wire::Int32 => push_column(rows, Wire::Int32, builder),
            Wire::Int64 => push_column(rows, Wire::Int64, builder),
            Wire::Float64 => push_column(rows, Wire::Float64, builder),
            Wire::Text => push_column(rows, Wire::Text, builder),
            Wire::Date => push_column(rows, Wire::Date, builder),
            Wire::Timestamp | Wire::Instant => push_column(rows, Wire::Timestamp, builder),
            other => push_column(rows, other, builder),
        };
        pushed.ok_or_else(|| unreadable(column))?;
    }
    match rows.drain(..).all(<[u8]>::is_empty) {
        true => Ok(()),
        false => Err(Error::fatal(message!("postgres-row-too-long"))),
    }
}

/// Takes the next value off each row.
#[inline(always)]
fn push_column(rows: &mut [&[u8]], wire: Wire, builder: &mut ColumnBuilder) -> Option<()> {
    for row in rows {
        match usize::try_from(row.try_get_i32().ok()?) {
            Ok(length) => builder.push(wire.decode(row.split_off(..length)?)?),
            Err(_) => builder.push(Cell::Null),
        }
    }
    Some(())
}

fn unreadable(column: &Column) -> Error {
    Error::fatal(message!(
        "postgres-value-unreadable",
        column = column.name(),
        sql_type = column.type_()
    ))
}
