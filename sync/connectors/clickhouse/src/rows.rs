//! Streaming a query's rows.

use std::sync::Arc;

use arrow_schema::{Field, Schema};
use bytes::{Buf, BytesMut};
use dagferry_base::message;
use dagferry_sql::{Batcher, ReadOptions, Sink};
use dagferry_sync_core::value::SessionZone;
use dagferry_sync_core::{Error, Result, value};
use memchr::memmem;
use reqwest::Response;

use crate::client::Version;
use crate::connection::HttpConnection;
use crate::errors::Fault;
use crate::row_binary::{Input, Outline, column};
use crate::types::{Column, Type};

/// Older servers have to be asked for a query's columns beforehand.
const FIRST_WITH_HEADER: Version = (20, 1);
/// A query that fails half way just goes on with the text of its exception. So many bytes are
/// held back until it is known that they are rows.
const TAIL_BYTES: usize = 64 << 10;
/// The tail is moved each time that more is received, so this is much larger.
const RECEIVED_BYTES: usize = 512 << 10;
const MAX_ROW_BYTES: usize = 256 << 20;

pub(crate) fn schema(columns: &[Column]) -> Schema {
    let field = |Column { name, kind }: &Column| match kind.wide_number() {
        Some(_) => value::number_as_text(name),
        None => Field::new(name, kind.data_type(), true),
    };
    Schema::new(Vec::from_iter(columns.iter().map(field)))
}

pub(crate) async fn read(
    connection: &mut HttpConnection,
    sql: &str,
    options: &ReadOptions,
    sink: &mut dyn Sink,
) -> Result<()> {
    let (mut reply, mut columns) = start(connection, sql, false).await?;
    // Only now, because a read-only user may not change the setting.
    if columns.iter().any(|column| column.kind.has_json()) {
        (reply, columns) = start(connection, sql, true).await?;
    }
    let (mut batcher, outline) = (Batcher::new(schema(&columns)), Outline::of(&columns));
    for (index, column) in columns.iter().enumerate() {
        let kind = if let Type::Nullable(inner) = &column.kind { inner } else { &column.kind };
        if matches!(kind, Type::String | Type::FixedString(_)) {
            batcher.decode(index, options.encoding);
        }
    }
    loop {
        let mut input = reply.input();
        let available = input.0.len();
        while add_group(&mut batcher, &mut input, &columns, &outline, |batcher, rows, bytes| {
            batcher.has_room(rows, bytes, sink)
        }) {
            if batcher.is_full(sink) {
                batcher.flush(sink).await?;
            }
        }
        let used = available - input.0.len();
        reply.buffer.advance(used);
        if reply.has_ended && reply.buffer.is_empty() {
            return batcher.flush(sink).await;
        }
        reply.receive().await?;
    }
}

/// Takes a group of whole rows, and gives whether there was any. `has_room` is asked after each,
/// with the number of rows and of bytes.
fn add_group(
    batcher: &mut Batcher,
    input: &mut Input<'_>,
    columns: &[Column],
    outline: &Outline<'_>,
    has_room: impl Fn(&Batcher, usize, usize) -> bool,
) -> bool {
    let (mut rows, mut rest) = (Vec::new(), *input);
    while let Some(after) = outline.after_row(rest).filter(|_| !columns.is_empty()) {
        rows.push(std::mem::replace(&mut rest, after));
        if !has_room(batcher, rows.len(), input.0.len() - rest.0.len()) {
            break;
        }
    }
    let builders = batcher.add_group(rows.len(), input.0.len() - rest.0.len());
    for (Column { kind, .. }, builder) in columns.iter().zip(builders) {
        // The rows are whole, so no input can end too soon.
        column(&mut rows, kind, builder);
    }
    *input = rest;
    !rows.is_empty()
}

async fn start(
    connection: &mut HttpConnection,
    sql: &str,
    has_json: bool,
) -> Result<(Reply, Vec<Column>)> {
    let zone = connection.zone().await?;
    let (format, described) = match connection.client.version < FIRST_WITH_HEADER {
        true => ("RowBinary", Some(connection.columns_of(sql).await?)),
        false => ("RowBinaryWithNamesAndTypes", None),
    };
    let mut parameters = connection.prepare_request().await?;
    parameters.extend(has_json.then(|| ("output_format_binary_write_json_as_string", "1".into())));
    let body = format!("{sql}\nFORMAT {format}");
    let response = connection.client.post(body.into(), &parameters).await?;
    let mut reply = Reply { response, buffer: BytesMut::new(), has_ended: false };
    if let Some(columns) = described {
        return Ok((reply, columns));
    }
    loop {
        reply.receive().await?;
        let mut input = reply.input();
        let available = input.0.len();
        let Some(header) = header(&mut input) else { continue };
        let used = available - input.0.len();
        reply.buffer.advance(used);
        return Ok((reply, columns_of(&header, &zone)?));
    }
}

fn columns_of(header: &[String], zone: &Arc<SessionZone>) -> Result<Vec<Column>> {
    let (names, types) = header.split_at(header.len() / 2);
    names.iter().zip(types).map(|(name, sql_type)| Column::new(name, sql_type, zone)).collect()
}

/// The names of the columns, and then their types.
fn header(input: &mut Input<'_>) -> Option<Vec<String>> {
    let texts = 0..input.length()?.checked_mul(2)?;
    texts.map(|_| Some(String::from_utf8_lossy(input.string()?).into_owned())).collect()
}

struct Reply {
    response: Response,
    buffer: BytesMut,
    has_ended: bool,
}

impl Reply {
    /// The bytes that are surely no exception.
    fn input(&self) -> Input<'_> {
        let held_back = if self.has_ended { 0 } else { TAIL_BYTES };
        Input(&self.buffer[..self.buffer.len().saturating_sub(held_back)])
    }

    /// Doubles what is there, so that a long row is not measured too often.
    async fn receive(&mut self) -> Result<()> {
        if self.has_ended {
            return Err(cut_short());
        }
        if self.buffer.len() > MAX_ROW_BYTES {
            return Err(Error::permanent(message!(
                "clickhouse-row-too-long",
                limit = MAX_ROW_BYTES >> 20
            )));
        }
        let wanted = RECEIVED_BYTES.max(2 * self.buffer.len());
        while !self.has_ended && self.buffer.len() < wanted {
            match self.response.chunk().await {
                Ok(Some(chunk)) => self.buffer.extend_from_slice(&chunk),
                Ok(None) => self.has_ended = true,
                Err(error) => return Err(self.exception().unwrap_or_else(|| error.into()).error),
            }
        }
        // A row may hold the text of an exception too, as in the query log, but not with its line break.
        let endings: [&[u8]; 3] = [b")\n", b"Exception\n", b"__exception__\r\n"];
        let may_have_failed = self.has_ended && endings.iter().any(|it| self.buffer.ends_with(it));
        may_have_failed.then(|| self.exception()).flatten().map_or(Ok(()), |fault| Err(fault.error))
    }

    fn exception(&self) -> Option<Fault> {
        let tail = &self.buffer[self.buffer.len().saturating_sub(TAIL_BYTES)..];
        let text = String::from_utf8_lossy(&tail[memmem::rfind(tail, b"Code: ")?..]);
        Fault::of_exception(&text).filter(|_| text.contains("Exception"))
    }
}

fn cut_short() -> Error {
    Error::transient(message!("clickhouse-rows-cut-short"))
}

/// Takes the bytes for rows with their header, for a tab-separated answer, and for an exception.
#[cfg(feature = "fuzzing")]
pub fn decode_reply(bytes: &[u8]) -> Option<()> {
    let text = String::from_utf8_lossy(bytes);
    crate::text::answer(&text, usize::MAX);
    Fault::of_exception(&text);
    let (mut input, zone) = (Input(bytes), crate::types::time_zone("UTC").ok()?);
    let columns = columns_of(&header(&mut input)?, &zone).ok()?;
    let mut batcher = Batcher::new(schema(&columns));
    add_group(&mut batcher, &mut input, &columns, &Outline::of(&columns), |_, _, _| true);
    batcher.finish().ok().map(drop)
}
