//! For databases that speak MySQL's protocol and share nothing else with it.
//!
//! It uses no prepared statement, no variable, and no length that a result claims for a column.

use arrow_schema::{DataType, Field, Schema};
use dagferry_sql::{Answer, Batcher, Cell, Interrupter, Login, ServerUrl, Sink};
use dagferry_sync_core::Result;
use dagferry_sync_core::value::{WALL_CLOCK, number_as_text, parse};
use mysql_common::constants::{ColumnFlags, ColumnType};

use crate::client::{Column, Conn, text_value};
use crate::errors::{malformed, translate};
use crate::server::MysqlServer;
use crate::{connection, server};

const BINARY_CHARACTER_SET: u16 = 63;

/// Its URL has the hosts, TLS options and timeouts of MySQL's.
pub struct TextServer(MysqlServer);

impl TextServer {
    pub fn locate(url: &str, default_port: u16, login: &Login) -> Result<Self> {
        server::parse(url, default_port, login).map(Self)
    }

    pub fn url(&self) -> &ServerUrl {
        &self.0.url
    }

    pub fn use_database(&mut self, name: &str) {
        name.clone_into(&mut self.0.url.database);
    }

    pub async fn connect(&self) -> Result<TextConnection> {
        self.url().connect(|address, tls| self.0.log_in(address, tls)).await.map(TextConnection)
    }
}

/// The methods are those of [`Connection`](dagferry_sql::Connection).
pub struct TextConnection(Conn);

impl TextConnection {
    pub fn interrupter(&self) -> Interrupter {
        connection::interrupter(&self.0)
    }

    pub async fn query(&mut self, sql: &str, keep: usize) -> Result<Answer> {
        connection::query(&mut self.0, sql, keep).await
    }

    /// Runs the query, which should give no rows.
    pub async fn columns(&mut self, sql: &str) -> Result<Schema> {
        let schema = self.start(sql).await?;
        self.0.skip_results().await.map_err(translate).map(|()| schema)
    }

    pub async fn read(&mut self, sql: &str, sink: &mut dyn Sink) -> Result<()> {
        let schema = self.start(sql).await?;
        let types = Vec::from_iter(schema.fields().iter().map(|field| field.data_type().clone()));
        let mut batcher = Batcher::new(schema);
        while let Some(mut packet) = self.0.next_row().await.map_err(translate)? {
            for data_type in &types {
                let text = text_value(&mut packet).ok_or_else(malformed)?;
                batcher.push(text.map_or(Cell::Null, |text| cell(text, data_type)));
            }
            batcher.end_row();
            if batcher.is_full(sink) {
                batcher.flush(sink).await?;
            }
        }
        self.0.skip_results().await.map_err(translate)?;
        batcher.flush(sink).await
    }

    pub async fn close(self) {
        self.0.disconnect().await;
    }

    async fn start(&mut self, sql: &str) -> Result<Schema> {
        self.0.send_query(sql, None).await.map_err(translate)?;
        let columns = self.0.next_result().await.map_err(translate)?.unwrap_or_default();
        Ok(Schema::new(Vec::from_iter(columns.iter().map(field))))
    }
}

fn field(column: &Column) -> Field {
    use ColumnType::*;
    let data_type = match column.column_type() {
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => return number_as_text(column.name_str()),
        MYSQL_TYPE_LONGLONG if column.flags().contains(ColumnFlags::UNSIGNED_FLAG) => {
            return number_as_text(column.name_str());
        }
        MYSQL_TYPE_NULL => DataType::Null,
        MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG
        | MYSQL_TYPE_LONGLONG => DataType::Int64,
        MYSQL_TYPE_FLOAT => DataType::Float32,
        MYSQL_TYPE_DOUBLE => DataType::Float64,
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => DataType::Date32,
        MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => WALL_CLOCK,
        MYSQL_TYPE_BLOB if column.character_set() == BINARY_CHARACTER_SET => DataType::Binary,
        _ => DataType::Utf8,
    };
    Field::new(column.name_str(), data_type, true)
}

/// What cannot be parsed stays text, and the writer judges it.
#[inline]
fn cell<'a>(text: &'a [u8], data_type: &DataType) -> Cell<'a> {
    let parsed = match data_type {
        DataType::Int64 => parse::integer(text).and_then(|it| it.try_into().ok()).map(Cell::Int),
        DataType::Float32 => {
            str::from_utf8(text).ok().and_then(|it| it.parse().ok()).map(Cell::Float32)
        }
        DataType::Float64 => parse::float(text).map(Cell::Float),
        DataType::Binary => Some(Cell::Bytes(text)),
        _ => None,
    };
    parsed.unwrap_or(Cell::Text(text))
}
