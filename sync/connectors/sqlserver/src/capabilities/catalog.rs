use arrow_schema::{DataType, TimeUnit};
use async_trait::async_trait;
use dagferry_sql::catalog::{Comments, DeclaredColumn, ListedTable, comments_from_rows};
use dagferry_sql::{Catalog, Session};
use dagferry_sync_core::Result;

use super::{BINARY, Capabilities, object_id, system_views};
use crate::T_SQL;
use crate::columns::Column;
use crate::connection::TdsConnection;

const TABLES: &str = "t.schema_id = SCHEMA_ID() AND t.is_ms_shipped = 0";
const COMMENT: &str = "p.class = 1 AND p.name = 'MS_Description'";

async fn described(session: &mut Session, table: &str) -> Result<Vec<Column>> {
    session.driver::<TdsConnection>()?.columns_of(&format!("SELECT * FROM {table}")).await
}

pub(super) fn create_table_sql(table: &str, body: &str) -> String {
    format!("IF {} IS NULL CREATE TABLE {table} ({body})", object_id(table))
}

#[async_trait]
impl Catalog for Capabilities {
    async fn tables(&self, session: &mut Session, like: &str) -> Result<Vec<ListedTable>> {
        // It would begin a set of characters.
        let like = if like.ends_with("ESCAPE '!'") { &like.replace('[', "![") } else { like };
        let sql = format!("SELECT t.name, 0 FROM sys.tables t WHERE {TABLES} AND t.name {like}");
        Ok(ListedTable::from_rows(session.query(&sql).await?))
    }

    async fn columns(&self, session: &mut Session, table: &str) -> Result<Vec<DeclaredColumn>> {
        let declared = |column: Column| DeclaredColumn {
            is_padded: ["char", "nchar"].contains(&column.type_name()),
            is_nullable: column.is_nullable,
            is_automatic: column.is_computed,
            name: column.name,
            sql_type: column.sql_type,
        };
        Ok(described(session, table).await?.into_iter().map(declared).collect())
    }

    fn indexes_sql(&self, table: &str) -> String {
        let (sys, id) = (system_views(table), object_id(table));
        format!(
            "SELECT i.index_id, i.is_primary_key, \
             CASE WHEN i.is_unique = 1 AND i.has_filter = 0 THEN 1 ELSE 0 END, \
             CASE WHEN c.is_nullable = 0 THEN 1 ELSE 0 END, 0, c.name FROM {sys}.indexes i \
             JOIN {sys}.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id \
             JOIN {sys}.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id \
             WHERE i.object_id = {id} AND i.is_disabled = 0 AND k.key_ordinal > 0 \
             ORDER BY i.is_primary_key DESC, i.index_id, k.key_ordinal"
        )
    }

    /// Every collation ignores blanks at the end.
    fn collations_sql(&self, table: &str) -> String {
        let (sys, id) = (system_views(table), object_id(table));
        format!(
            "SELECT name, CASE WHEN collation_name NOT LIKE '%!_BIN%' ESCAPE '!' THEN collation_name END, \
             collation_name FROM {sys}.columns WHERE object_id = {id} AND collation_name IS NOT NULL"
        )
    }

    fn column_type(&self, data_type: &DataType, is_in_key: bool) -> Option<String> {
        Some(match data_type {
            DataType::Boolean => "bit".into(),
            DataType::Int64 => "bigint".into(),
            DataType::UInt64 => "decimal(20,0)".into(),
            DataType::Float32 => "real".into(),
            DataType::Float64 => "float".into(),
            DataType::Decimal128(precision, scale @ 0..) => format!("decimal({precision},{scale})"),
            DataType::Date32 => "date".into(),
            DataType::Time64(_) => "time(7)".into(),
            DataType::Timestamp(TimeUnit::Microsecond, None) => "datetime2(6)".into(),
            DataType::Timestamp(_, None) => "datetime2(7)".into(),
            DataType::Timestamp(..) => "datetimeoffset(7)".into(),
            // A key holds 900 bytes.
            DataType::Binary if is_in_key => "varbinary(900)".into(),
            DataType::Binary => "varbinary(max)".into(),
            _ if is_in_key => format!("nvarchar(450) COLLATE {BINARY}"),
            _ => "nvarchar(max)".into(),
        })
    }

    async fn create_table_sql(&self, _: &mut Session, table: &str, body: &str) -> Result<String> {
        Ok(create_table_sql(table, body))
    }

    async fn table_comments(&self, session: &mut Session) -> Result<Comments> {
        let sql = format!(
            "SELECT t.name, CAST(p.value AS nvarchar(4000)) FROM sys.tables t \
             LEFT JOIN sys.extended_properties p ON p.major_id = t.object_id AND p.minor_id = 0 \
             AND {COMMENT} WHERE {TABLES}"
        );
        Ok(comments_from_rows(session.query(&sql).await?))
    }

    async fn column_comments(&self, session: &mut Session, name: &str) -> Result<Comments> {
        let sql = format!(
            "SELECT c.name, CAST(p.value AS nvarchar(4000)) FROM sys.columns c \
             JOIN sys.extended_properties p ON p.major_id = c.object_id AND p.minor_id = c.column_id \
             AND {COMMENT} WHERE c.object_id = {}",
            object_id(&T_SQL.identifier(name))
        );
        Ok(comments_from_rows(session.query(&sql).await?))
    }

    fn reader_name(&self) -> &'static str {
        "sqlserverreader"
    }

    fn day_bounds(&self, day: &str) -> [String; 2] {
        [format!("CAST({day} AS date)"), format!("DATEADD(DAY, 1, CAST({day} AS date))")]
    }
}
