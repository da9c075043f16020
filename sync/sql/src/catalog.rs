//! What a database can tell of its tables. Shards, incremental jobs, `verify` and `scaffold` need it.

mod capacity;
mod definitions;
mod entries;
mod replacements;
mod storage;

use std::path::Path;

use arrow_schema::DataType;
use async_trait::async_trait;
use dagferry_base::message;
use dagferry_sync_core::{Error, Result};

pub use self::capacity::Capacity;
pub use self::definitions::{ColumnDefinition, CommentSql, TableDefinition};
pub use self::entries::{
    Collation, Comments, DeclaredColumn, Folding, Index, ListedTable, RebuildableIndex, RowOrder,
    comments_from_rows,
};
pub use self::replacements::{Replacement, Replacements};
pub use self::storage::Storage;
use super::{Answer, Database, Dialect, Paging, Session};

dagferry_base::catalog!("capability");

/// How the names of our own tables begin, after any `_`.
pub const OWN_TABLES: &str = "dagferry_";

/// A parameter `table` is written as in SQL: it may be quoted, and may name a schema.
/// The defaults read the standard `information_schema`.
#[async_trait]
pub trait Catalog: Sync {
    /// The tables, but not the views, in the session's schema whose names meet `like`, which is
    /// SQL such as `LIKE 'a!_%' ESCAPE '!'`.
    async fn tables(&self, session: &mut Session, like: &str) -> Result<Vec<ListedTable>> {
        let sql = format!(
            "SELECT TABLE_NAME, 0 FROM INFORMATION_SCHEMA.TABLES \
             WHERE TABLE_SCHEMA = {} AND TABLE_TYPE = 'BASE TABLE' AND TABLE_NAME {like}",
            session.database().dialect().current_schema
        );
        Ok(ListedTable::from_rows(session.query(&sql).await?))
    }

    /// Fills in the sizes, if [`Self::tables`] cannot tell them.
    async fn measure(&self, _session: &mut Session, _tables: &mut [ListedTable]) -> Result<()> {
        Ok(())
    }

    async fn columns(&self, session: &mut Session, table: &str) -> Result<Vec<DeclaredColumn>> {
        let TableName { schema, name } = session.database().dialect().table_name(table);
        let sql = format!(
            "SELECT COLUMN_NAME, DATA_TYPE, CASE IS_NULLABLE WHEN 'YES' THEN 1 ELSE 0 END, 0 \
             FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_SCHEMA = {schema} AND TABLE_NAME = {name}"
        );
        let is_padded =
            |it: &DeclaredColumn| ["char", "nchar", "character"].contains(&&*it.sql_type);
        Ok(DeclaredColumn::from_rows(session.query(&sql).await?, is_padded))
    }

    /// A quick query for a value that changes whenever the table's columns may have been altered.
    fn version_sql(&self, _table: &str) -> Option<String> {
        None
    }

    /// It is asked only when the value of [`Self::version_sql`] has changed.
    async fn storage(&self, _session: &mut Session, _table: &str) -> Result<Option<Storage>> {
        Ok(None)
    }

    /// For [`TableDefinition::from_rows`]. Without it, [`Self::columns`] is asked.
    fn definition_sql(&self, _table: &str) -> Option<String> {
        None
    }

    async fn definition_of_each(
        &self,
        session: &mut Session,
        tables: &[&str],
    ) -> Result<Vec<TableDefinition>> {
        let queries: Option<Vec<_>> = tables.iter().map(|it| self.definition_sql(it)).collect();
        if let Some(queries) = queries {
            let answers = session.query_each(&queries).await?;
            return Ok(answers.into_iter().map(TableDefinition::from_rows).collect());
        }
        let mut definitions = Vec::new();
        for table in tables {
            definitions.push(TableDefinition::from_declared(self.columns(session, table).await?));
        }
        Ok(definitions)
    }

    /// For [`Index::from_rows`]. The primary key comes first. Only an index that the server enforces
    /// is unique.
    fn indexes_sql(&self, table: &str) -> String;

    /// Lists the columns that are not compared byte by byte. It has no default, because a column that
    /// is left out lets an upsert overwrite a different row.
    fn collations_sql(&self, table: &str) -> String;

    fn read_collations(&self, answer: Answer) -> Vec<Collation> {
        Collation::from_rows(answer)
    }

    async fn indexes(&self, session: &mut Session, table: &str) -> Result<Vec<Index>> {
        Ok(Index::from_rows(session.query(&self.indexes_sql(table)).await?))
    }

    async fn collations(&self, session: &mut Session, table: &str) -> Result<Vec<Collation>> {
        Ok(self.read_collations(session.query(&self.collations_sql(table)).await?))
    }

    /// [`Self::indexes`] of many tables, in one round trip where the driver can.
    async fn indexes_of_each(
        &self,
        session: &mut Session,
        tables: &[&str],
    ) -> Result<Vec<Vec<Index>>> {
        let queries: Vec<_> = tables.iter().map(|table| self.indexes_sql(table)).collect();
        Ok(session.query_each(&queries).await?.into_iter().map(Index::from_rows).collect())
    }

    /// The same for [`Self::collations`].
    async fn collations_of_each(
        &self,
        session: &mut Session,
        tables: &[&str],
    ) -> Result<Vec<Vec<Collation>>> {
        let queries: Vec<_> = tables.iter().map(|table| self.collations_sql(table)).collect();
        Ok(session
            .query_each(&queries)
            .await?
            .into_iter()
            .map(|it| self.read_collations(it))
            .collect())
    }

    fn allows_null_in_primary_key(&self) -> bool {
        false
    }

    /// The first column of the primary key, if that holds integers, and if ranges of it that are
    /// read in a shared snapshot give the same rows as one query. The server must know `LIMIT`.
    async fn split_key(&self, _session: &mut Session, _table: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// Conditions that divide a large table into about so many parts by where its rows are stored,
    /// under the same terms as [`Self::split_key`]. Reading those needs no index.
    async fn stored_ranges(
        &self,
        _session: &mut Session,
        _table: &str,
        _parts: usize,
    ) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// What depends on the order in which rows with different keys are inserted.
    async fn row_order(&self, _session: &mut Session, _table: &str) -> Result<RowOrder> {
        Ok(RowOrder::MayMatter)
    }

    /// The indexes that the open transaction can drop, and build again after it has added rows,
    /// with the same result as if they had stayed. None unless it has emptied and locked the table.
    async fn rebuildable_indexes(
        &self,
        _session: &mut Session,
        _table: &str,
    ) -> Result<Vec<RebuildableIndex>> {
        Ok(Vec::new())
    }

    fn replacements(&self) -> Option<&dyn Replacements> {
        None
    }

    /// Whether a query that has only these `names` in it, in any case, and calls none of the user's functions,
    /// can run while another session truncates and loads `table`.
    async fn is_unrelated(&self, _: &mut Session, _table: &str, _names: &[&str]) -> Result<bool> {
        Ok(false)
    }

    /// The database's name in checkpoints, if what its URL names depends on the working folder.
    async fn absolute_address(&self, _session: &mut Session) -> Result<Option<String>> {
        Ok(None)
    }

    /// A second check for two sessions that have the same [`identity`](super::Connection::identity).
    async fn is_same_server(&self, _one: &mut Session, _other: &mut Session) -> Result<bool> {
        Ok(true)
    }

    /// A column type that holds every value of `data_type`. Without one, a job that creates tables
    /// must give their definition.
    fn column_type(&self, _data_type: &DataType, _is_in_key: bool) -> Option<String> {
        None
    }

    /// A type for texts of at most so many characters. Without one, [`Self::column_type`] is used.
    fn text_type(&self, _characters: usize) -> Option<String> {
        None
    }

    /// The comment of a new table or, with a quoted `column`, of one of its columns.
    fn comment_sql(&self, _table: &str, _column: Option<&str>, _text: &str) -> Option<CommentSql> {
        None
    }

    /// The statement that creates a missing table, in which texts are equal only if their bytes
    /// are. `body` is what stands between the parentheses.
    async fn create_table_sql(&self, _: &mut Session, table: &str, body: &str) -> Result<String> {
        Ok(create_table_sql(table, body))
    }

    /// Every table in the session's schema, with its comment.
    async fn table_comments(&self, session: &mut Session) -> Result<Comments> {
        let tables = self.tables(session, "LIKE '%'").await?;
        Ok(tables.into_iter().map(|table| (table.name, None)).collect())
    }

    /// `name` is one that [`Self::table_comments`] gave.
    async fn column_comments(&self, _session: &mut Session, _name: &str) -> Result<Comments> {
        Ok(Vec::new())
    }

    /// For a database that is a local file, and so takes no login: its URL with an absolute path.
    fn file_url(&self, _url: &str, _base: &Path) -> Option<String> {
        None
    }

    /// The reader that a generated job names.
    fn reader_name(&self) -> &'static str {
        "rdbmsreader"
    }

    /// SQL for the start of a day and of the next. `day` is a string literal such as `'2024-03-05'`.
    fn day_bounds(&self, day: &str) -> [String; 2] {
        [format!("DATE {day}"), format!("DATE {day} + INTERVAL '1' DAY")]
    }
}

impl Database {
    pub fn catalog(&self) -> Result<&'static dyn Catalog> {
        let database = self.dialect().name;
        let refusal = || Error::bad_job(message!("capability-no-catalog", database));
        self.0.catalog().ok_or_else(refusal)
    }

    /// Whether both speak the same SQL, and have collations of the same names.
    pub fn is_same_kind(&self, other: &Self) -> bool {
        self.dialect().name == other.dialect().name
    }
}

impl Session {
    /// Whether both have the same tables, however their addresses are written.
    pub async fn shares_tables_with(&mut self, other: &mut Self) -> Result<bool> {
        let identity = self.call(|connection| connection.identity()).await?;
        if identity.is_none() || identity != other.call(|connection| connection.identity()).await? {
            return Ok(false);
        }
        self.database().catalog()?.is_same_server(self, other).await
    }
}

/// A table's schema and name, as SQL values by which to look it up.
pub struct TableName {
    pub schema: String,
    pub name: String,
}

impl Dialect {
    /// From `name` or `schema.name`, quoted or not.
    pub fn table_name(&self, table: &str) -> TableName {
        let mut parts = self.stored_names(table).into_iter().rev().map(|it| self.literal(&it));
        TableName {
            name: parts.next().unwrap_or_else(|| "''".to_owned()),
            schema: parts.next().unwrap_or_else(|| self.current_schema.to_owned()),
        }
    }

    /// What ends a query that has no `ORDER BY`, and is to give any one row.
    pub fn first_row(&self) -> String {
        match self.paging {
            Paging::LimitOffset => "LIMIT 1".to_owned(),
            Paging::SortedOffsetFetch => format!("ORDER BY (SELECT NULL) {}", self.row_after(0)),
            _ => self.row_after(0),
        }
    }
}

pub fn create_table_sql(table: &str, body: &str) -> String {
    format!("CREATE TABLE IF NOT EXISTS {table} ({body})")
}

/// Prefers the exact name to one in another letter case.
pub fn position(names: &[String], wanted: &str) -> Option<usize> {
    let exact = names.iter().position(|name| name == wanted);
    exact.or_else(|| names.iter().position(|name| name.eq_ignore_ascii_case(wanted)))
}
