//! What incremental jobs, shards and `verify` need.
//!
//! There are no transactions, but rows are stored before their checkpoint, and a row that comes
//! again replaces itself.

use std::fs::{File, TryLockError};

use async_trait::async_trait;
use dagferry_sql::upsert_target::JobLock;
use dagferry_sql::{Catalog, Session, TableName, UpsertTarget};
use dagferry_sync_core::{Error, Result};

use crate::product::Product;
use crate::table::key_sql;

#[async_trait]
impl Catalog for Product {
    fn indexes_sql(&self, table: &str) -> String {
        key_sql(&self.dialect, table)
    }

    /// All texts are compared byte by byte.
    fn collations_sql(&self, _table: &str) -> String {
        "SELECT NULL, NULL, NULL LIMIT 0".to_owned()
    }

    fn allows_null_in_primary_key(&self) -> bool {
        true
    }

    fn day_bounds(&self, day: &str) -> [String; 2] {
        [day.to_owned(), format!("DATE_ADD({day}, INTERVAL 1 DAY)")]
    }
}

#[async_trait]
impl UpsertTarget for Product {
    /// The servers have no locks. A file keeps out runs on this host, and the checkpoint's
    /// revision stops one on another.
    async fn try_lock_job(&self, session: &mut Session, name: &str) -> Result<JobLock> {
        let server = session.database().to_string().replace(|it: char| !it.is_alphanumeric(), "_");
        let path = std::env::temp_dir().join(format!("dagferry-{server:.100}-{name}.lock"));
        let failure = |error| Error::io(path.display().to_string(), &error);
        let file = File::options().create(true).append(true).open(&path).map_err(failure)?;
        match file.try_lock() {
            Ok(()) => Ok(JobLock::InFile(file)),
            Err(TryLockError::WouldBlock) => Ok(JobLock::Busy),
            Err(TryLockError::Error(error)) => Err(failure(error)),
        }
    }

    fn create_checkpoints_sql(&self, table: &str) -> String {
        let Self { long_text, key_clause, .. } = self;
        format!(
            "CREATE TABLE IF NOT EXISTS {table} (target_id VARCHAR(32) NOT NULL, \
             source_id VARCHAR(32) NOT NULL, revision BIGINT NOT NULL, checkpoint {long_text} NOT NULL) \
             {key_clause} (target_id, source_id) DISTRIBUTED BY HASH (target_id) BUCKETS 1"
        )
    }

    async fn save_checkpoint(
        &self,
        session: &mut Session,
        table: &str,
        [target, source]: [&str; 2],
        old: u64,
        json: &str,
    ) -> Result<bool> {
        let sql = format!(
            "SELECT revision FROM {table} WHERE target_id = {target} AND source_id = {source}"
        );
        if session.query(&sql).await?.value(0).unwrap_or("0") != old.to_string() {
            return Ok(false);
        }
        let row = format!("{target}, {source}, {}, {json}", old + 1);
        let sql = format!(
            "INSERT INTO {table} (target_id, source_id, revision, checkpoint) VALUES ({row})"
        );
        session.execute(&sql).await.map(|_| true)
    }

    fn table_id_sql(&self, table: &str) -> String {
        let TableName { schema, name } = self.dialect.table_name(table);
        format!(
            "SELECT CONCAT(TABLE_SCHEMA, '.', TABLE_NAME) FROM information_schema.tables \
             WHERE TABLE_SCHEMA = {schema} AND TABLE_NAME = {name}"
        )
    }

    async fn is_referenced(&self, _session: &mut Session, _table: &str) -> Result<bool> {
        Ok(false)
    }

    fn exact_text(&self, column: &str) -> String {
        column.to_owned()
    }
}
