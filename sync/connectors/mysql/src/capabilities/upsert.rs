use async_trait::async_trait;
use dagferry_sql::catalog::DeclaredColumn;
use dagferry_sql::upsert_target::{Alteration, JobLock, create_checkpoints_sql};
use dagferry_sql::{Dialect, Index, Session, TableName, UpsertTarget};
use dagferry_sync_core::Result;

use super::Capabilities;
use super::catalog::{TABLE_OPTIONS, is_table};
use crate::MYSQL;

#[async_trait]
impl UpsertTarget for Capabilities {
    async fn try_lock_job(&self, session: &mut Session, name: &str) -> Result<JobLock> {
        let sql = format!(
            "SELECT GET_LOCK(CONCAT('dagferry {name} ', CRC32(DATABASE())), 0) \
             FROM DUAL WHERE DATABASE() IS NOT NULL"
        );
        Ok(match session.query(&sql).await?.value(0) {
            Some("1") => JobLock::InSession,
            Some(_) => JobLock::Busy,
            None => JobLock::NoDatabase,
        })
    }

    fn create_checkpoints_sql(&self, table: &str) -> String {
        format!("{} {TABLE_OPTIONS}", create_checkpoints_sql(table))
    }

    fn table_id_sql(&self, table: &str) -> String {
        format!(
            "SELECT CONCAT(TABLE_SCHEMA, '.', TABLE_NAME) FROM information_schema.TABLES WHERE {}",
            is_table(table)
        )
    }

    async fn is_referenced(&self, session: &mut Session, table: &str) -> Result<bool> {
        let TableName { schema, name } = MYSQL.table_name(table);
        let sql = format!(
            "SELECT 1 FROM information_schema.KEY_COLUMN_USAGE \
             WHERE REFERENCED_TABLE_SCHEMA = {schema} AND REFERENCED_TABLE_NAME = {name}"
        );
        Ok(!session.query(&sql).await?.rows.is_empty())
    }

    fn overwrites_on_any_unique_index(&self) -> bool {
        true
    }

    /// MariaDB keeps a unique `TEXT` or `BLOB` by its hash.
    fn is_slow_to_search(&self, index: &Index, columns: &[DeclaredColumn]) -> bool {
        let is_long = |column: &DeclaredColumn| {
            ["text", "blob"].iter().any(|kind| column.type_name().ends_with(kind))
        };
        let mut indexed = index.columns.iter().filter_map(|it| DeclaredColumn::find(columns, it));
        !index.is_prefix && indexed.any(is_long)
    }

    fn can_loosen_columns(&self) -> bool {
        true
    }

    async fn alter_sql(
        &self,
        session: &mut Session,
        table: &str,
        column: &str,
        alteration: &Alteration,
    ) -> Result<Option<Vec<String>>> {
        super::alter::statements(session, table, column, alteration).await
    }

    fn rename_table_sql(&self, old: &str, new: &str) -> Option<String> {
        Some(format!("RENAME TABLE {old} TO {new}"))
    }

    fn exact_text(&self, column: &str) -> String {
        format!("CAST(CONVERT({column} USING utf8mb4) AS BINARY)")
    }

    fn collated_equality(
        &self,
        _dialect: &Dialect,
        column: &str,
        literal: &str,
        collation: &str,
    ) -> [String; 2] {
        let character_set = collation.split('_').next().unwrap_or_default();
        [column.to_owned(), format!("CONVERT({literal} USING {character_set}) COLLATE {collation}")]
    }
}
