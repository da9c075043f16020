//! Following a source into a `ReplacingMergeTree`.
//!
//! There is no transaction. The rows are stored before their position, and writing or deleting them
//! again changes nothing, so a run that was killed is made good by the next.

use async_trait::async_trait;
use dagferry_base::message;
use dagferry_sql::upsert_target::{Alteration, JobLock};
use dagferry_sql::{OWN_TABLES, Session, TableName, UpsertTarget};
use dagferry_sync_core::{Error, Result};

use super::catalog::definition;
use super::{Capabilities, locks};
use crate::CLICKHOUSE;
use crate::connection::{FIRST_WITH_FINAL, HttpConnection};

/// `body` has the primary key. The version is always 0, so that the row that came last stays.
pub(super) fn create_replacing_table_sql(table: &str, body: &str) -> String {
    let [version, deleted] = ["version", "deleted"].map(|name| format!("_{OWN_TABLES}{name}"));
    format!(
        "CREATE TABLE IF NOT EXISTS {table} ({body}, {version} UInt8 MATERIALIZED 0, \
         {deleted} UInt8 MATERIALIZED 0) ENGINE = ReplacingMergeTree({version}, {deleted})"
    )
}

fn require_final(session: &mut Session) -> Result<()> {
    match session.driver::<HttpConnection>()?.client.version {
        version if version >= FIRST_WITH_FINAL => Ok(()),
        (year, month) => {
            Err(Error::bad_job(message!("clickhouse-too-old", version = format!("{year}.{month}"))))
        }
    }
}

#[async_trait]
impl UpsertTarget for Capabilities {
    async fn try_lock_job(&self, session: &mut Session, name: &str) -> Result<JobLock> {
        require_final(session)?;
        locks::try_lock_job(session, name).await
    }

    fn create_checkpoints_sql(&self, table: &str) -> String {
        let columns = "target_id String, source_id String, revision Int64, checkpoint String";
        create_replacing_table_sql(table, &format!("{columns}, PRIMARY KEY (target_id, source_id)"))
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
            "SELECT max(revision) FROM {table} FINAL WHERE target_id = {target} AND source_id = {source}"
        );
        if session.query(&sql).await?.value(0) != Some(&old.to_string()) {
            return Ok(false);
        }
        session.driver::<HttpConnection>()?.confirm_locks().await?;
        let sql = format!("INSERT INTO {table} SELECT {target}, {source}, {}, {json}", old + 1);
        session.execute(&sql).await.map(|_| true)
    }

    /// A row that marks its key as deleted costs an insert. `DELETE` has to change the parts.
    async fn delete(&self, session: &mut Session, table: &str, condition: &str) -> Result<u64> {
        require_final(session)?;
        let count =
            session.query(&format!("SELECT count() FROM {table} WHERE {condition}")).await?;
        let count = count.integer(0).unwrap_or(0).unsigned_abs();
        if count > 0 {
            let sql = match definition(session, table).await?.deletion_mark() {
                Some(mark) => format!(
                    "INSERT INTO {table} (* EXCEPT ({mark}), {mark}) SELECT * EXCEPT ({mark}), 1 \
                     FROM {table} WHERE {condition} SETTINGS insert_allow_materialized_columns = 1"
                ),
                None => format!("DELETE FROM {table} WHERE {condition}"),
            };
            session.driver::<HttpConnection>()?.confirm_locks().await?;
            session.execute(&sql).await?;
        }
        Ok(count)
    }

    fn table_id_sql(&self, table: &str) -> String {
        let TableName { schema, name } = CLICKHOUSE.table_name(table);
        format!(
            "SELECT concat(database, '.', name) FROM system.tables WHERE database = {schema} AND name = {name}"
        )
    }

    fn exact_text(&self, column: &str) -> String {
        column.to_owned()
    }

    async fn alter_sql(
        &self,
        _session: &mut Session,
        table: &str,
        column: &str,
        alteration: &Alteration,
    ) -> Result<Option<Vec<String>>> {
        Ok(match alteration {
            Alteration::Add { .. } | Alteration::Rename { .. } => {
                Some(vec![alteration.standard_sql(table, column)])
            }
            Alteration::Widen { sql_type } => {
                Some(vec![format!("ALTER TABLE {table} MODIFY COLUMN {column} {sql_type}")])
            }
            // The columns that we create are nullable from the start.
            Alteration::Relax => None,
        })
    }

    fn binary_literal(&self, hex: &str) -> String {
        format!("unhex('{hex}')")
    }

    /// The server reads any other bare number as a float. It converts a string to the column's type.
    fn number_literal(&self, digits: &str) -> String {
        if digits.parse::<i64>().is_ok() { digits.to_owned() } else { format!("'{digits}'") }
    }
}
