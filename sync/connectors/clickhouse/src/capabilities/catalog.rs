use arrow_schema::{DataType, TimeUnit};
use async_trait::async_trait;
use dagferry_sql::catalog::{Comments, DeclaredColumn, ListedTable, RowOrder, comments_from_rows};
use dagferry_sql::{Catalog, Index, OWN_TABLES, Session, TableName};
use dagferry_sync_core::Result;

use super::Capabilities;
use super::upsert::create_replacing_table_sql;
use crate::CLICKHOUSE;
use crate::connection::HttpConnection;
use crate::table::{Definition, Name};
use crate::text::Call;

const TABLES: &str = "FROM system.tables WHERE database = currentDatabase() \
    AND engine NOT LIKE '%View' AND name NOT LIKE '.inner%'";

pub(super) async fn definition(session: &mut Session, table: &str) -> Result<Definition> {
    let connection = session.driver::<HttpConnection>()?;
    let name = Name::new(table, &connection.database);
    Definition::read(connection, &name).await
}

#[async_trait]
impl Catalog for Capabilities {
    async fn tables(&self, session: &mut Session, like: &str) -> Result<Vec<ListedTable>> {
        let sql = format!("SELECT name, 0 {TABLES} AND name {}", with_backslashes(like));
        Ok(ListedTable::from_rows(session.query(&sql).await?))
    }

    async fn columns(&self, session: &mut Session, table: &str) -> Result<Vec<DeclaredColumn>> {
        let TableName { schema, name } = CLICKHOUSE.table_name(table);
        let sql = format!(
            "SELECT name, type, type LIKE 'Nullable(%' OR type LIKE 'LowCardinality(Nullable(%', \
             default_kind IN ('MATERIALIZED', 'ALIAS') FROM system.columns \
             WHERE database = {schema} AND table = {name} AND position(name, '_{OWN_TABLES}') != 1"
        );
        let mut columns = DeclaredColumn::from_rows(session.query(&sql).await?, |_| false);
        for DeclaredColumn { sql_type, .. } in &mut columns {
            while let Call { name: "nullable" | "lowcardinality", arguments, .. } =
                Call::parse(sql_type)
            {
                *sql_type = arguments.concat();
            }
        }
        Ok(columns)
    }

    /// No key is enforced, so a source has none that its copies could rely on.
    fn indexes_sql(&self, _table: &str) -> String {
        NOTHING.to_owned()
    }

    /// The sorting key of a target is what its rows are compared by, even if it may repeat.
    async fn indexes(&self, session: &mut Session, table: &str) -> Result<Vec<Index>> {
        let definition = definition(session, table).await?;
        let (columns, is_unique) = (definition.key(), definition.replaces_rows());
        let index =
            Index { is_primary: is_unique, is_unique, is_prefix: false, is_key: true, columns };
        Ok(Vec::from_iter(Some(index).filter(|index| !index.columns.is_empty())))
    }

    fn collations_sql(&self, _table: &str) -> String {
        NOTHING.to_owned()
    }

    async fn row_order(&self, session: &mut Session, table: &str) -> Result<RowOrder> {
        // The other engines merge rows, in their order.
        Ok(match definition(session, table).await?.local_engine().starts_with("MergeTree(") {
            true => RowOrder::OnlyNumbers(Vec::new()),
            false => RowOrder::MayMatter,
        })
    }

    fn column_type(&self, data_type: &DataType, is_in_key: bool) -> Option<String> {
        let name = match data_type {
            DataType::Boolean => "Bool".to_owned(),
            DataType::Int64 | DataType::UInt64 | DataType::Float32 | DataType::Float64 => {
                data_type.to_string()
            }
            DataType::Decimal128(precision, scale @ 0..) => {
                format!("Decimal({precision}, {scale})")
            }
            DataType::Date32 => "Date32".to_owned(),
            DataType::Timestamp(unit, zone) => {
                let digits = if *unit == TimeUnit::Nanosecond { 9 } else { 6 };
                // UTC has every wall-clock time exactly once.
                format!("DateTime64({digits}{})", if zone.is_none() { ", 'UTC'" } else { "" })
            }
            _ => "String".to_owned(),
        };
        Some(if is_in_key { name } else { format!("Nullable({name})") })
    }

    async fn create_table_sql(&self, _: &mut Session, table: &str, body: &str) -> Result<String> {
        Ok(match CLICKHOUSE.code(body).any(|token| token.is_any(&["primary"])) {
            true => create_replacing_table_sql(table, body),
            false => format!(
                "CREATE TABLE IF NOT EXISTS {table} ({body}) ENGINE = MergeTree() ORDER BY tuple()"
            ),
        })
    }

    async fn column_comments(&self, session: &mut Session, name: &str) -> Result<Comments> {
        let sql = format!(
            "SELECT name, comment FROM system.columns WHERE database = currentDatabase() AND table = {}",
            CLICKHOUSE.literal(name)
        );
        Ok(comments_from_rows(session.query(&sql).await?))
    }

    fn reader_name(&self) -> &'static str {
        "clickhousereader"
    }

    fn day_bounds(&self, day: &str) -> [String; 2] {
        [format!("toDate({day})"), format!("toDate({day}) + 1")]
    }
}

const NOTHING: &str = "SELECT 1 WHERE 0";

/// `LIKE` takes no `ESCAPE '!'`, and always escapes with a backslash.
fn with_backslashes(like: &str) -> String {
    let Some(pattern) = like.strip_suffix(" ESCAPE '!'") else { return like.to_owned() };
    Vec::from_iter(pattern.split("!!").map(|part| part.replace('!', r"\\"))).join("!")
}
