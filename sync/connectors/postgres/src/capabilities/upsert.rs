use async_trait::async_trait;
use dagferry_sql::upsert_target::{
    Alteration, JobLock, collate_both_sides, rename_within_schema_sql,
};
use dagferry_sql::{Dialect, Session, UpsertTarget};
use dagferry_sync_core::Result;

use super::Capabilities;
use crate::POSTGRES;

#[async_trait]
impl UpsertTarget for Capabilities {
    async fn try_lock_job(&self, session: &mut Session, name: &str) -> Result<JobLock> {
        let sql = format!("SELECT pg_try_advisory_lock(x'{name:.16}'::bigint)::int");
        let is_taken = session.query(&sql).await?.value(0) == Some("1");
        Ok(if is_taken { JobLock::InSession } else { JobLock::Busy })
    }

    fn table_id_sql(&self, table: &str) -> String {
        format!("SELECT to_regclass({})::oid", POSTGRES.literal(table))
    }

    async fn is_referenced(&self, session: &mut Session, table: &str) -> Result<bool> {
        let table = POSTGRES.literal(table);
        let sql = format!("SELECT 1 FROM pg_constraint WHERE confrelid = {table}::regclass");
        Ok(!session.query(&sql).await?.rows.is_empty())
    }

    fn can_loosen_columns(&self) -> bool {
        true
    }

    async fn alter_sql(
        &self,
        _session: &mut Session,
        table: &str,
        column: &str,
        alteration: &Alteration,
    ) -> Result<Option<Vec<String>>> {
        Ok(Some(vec![alteration.standard_sql(table, column)]))
    }

    fn rename_table_sql(&self, old: &str, new: &str) -> Option<String> {
        rename_within_schema_sql(old, new)
    }

    fn exact_text(&self, column: &str) -> String {
        format!("{column}::text COLLATE \"C\"")
    }

    fn collated_equality(
        &self,
        dialect: &Dialect,
        column: &str,
        literal: &str,
        collation: &str,
    ) -> [String; 2] {
        match collation {
            "citext" => [column.to_owned(), format!("{literal}::citext")],
            _ => collate_both_sides(dialect, column, literal, collation),
        }
    }

    fn binary_literal(&self, hex: &str) -> String {
        format!("decode('{hex}', 'hex')")
    }

    /// In quotes it takes the column's type, be that `boolean` or `real`.
    fn number_literal(&self, digits: &str) -> String {
        POSTGRES.literal(digits)
    }
}
