use std::fs::{File, TryLockError};

use async_trait::async_trait;
use dagferry_sql::upsert_target::{Alteration, JobLock, rename_within_schema_sql};
use dagferry_sql::{Session, UpsertTarget};
use dagferry_sync_core::{Error, Result};

use super::Capabilities;
use super::catalog::file;
use crate::SQLITE;

#[async_trait]
impl UpsertTarget for Capabilities {
    /// SQLite has no named locks, so a file beside the database is locked.
    async fn try_lock_job(&self, session: &mut Session, name: &str) -> Result<JobLock> {
        let path = format!("{}-dagferry-{name:.8}.lock", file(session).await?.unwrap_or_default());
        let file = File::create(&path).map_err(|error| Error::io(&path, &error))?;
        match file.try_lock() {
            Ok(()) => Ok(JobLock::InFile(file)),
            Err(TryLockError::WouldBlock) => Ok(JobLock::Busy),
            Err(TryLockError::Error(error)) => Err(Error::io(&path, &error)),
        }
    }

    fn table_id_sql(&self, table: &str) -> String {
        let name = SQLITE.table_name(table).name;
        format!("SELECT name FROM sqlite_master WHERE name = {name} COLLATE NOCASE")
    }

    async fn is_referenced(&self, session: &mut Session, table: &str) -> Result<bool> {
        let sql = format!(
            "SELECT 1 FROM sqlite_master AS child JOIN pragma_foreign_key_list(child.name) AS link \
             WHERE link.\"table\" = {} COLLATE NOCASE",
            SQLITE.table_name(table).name
        );
        Ok(!session.query(&sql).await?.rows.is_empty())
    }

    async fn alter_sql(
        &self,
        _session: &mut Session,
        table: &str,
        column: &str,
        alteration: &Alteration,
    ) -> Result<Option<Vec<String>>> {
        let is_possible = matches!(alteration, Alteration::Add { .. } | Alteration::Rename { .. });
        Ok(is_possible.then(|| vec![alteration.standard_sql(table, column)]))
    }

    fn rename_table_sql(&self, old: &str, new: &str) -> Option<String> {
        rename_within_schema_sql(old, new)
    }

    fn exact_text(&self, column: &str) -> String {
        format!("{column} COLLATE BINARY")
    }
}
