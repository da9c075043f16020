use async_trait::async_trait;
use dagferry_sql::upsert_target::{Alteration, JobLock};
use dagferry_sql::{Catalog, Dialect, Session, UpsertTarget};
use dagferry_sync_core::Result;

use super::catalog::create_table_sql;
use super::{BINARY, Capabilities, locks, object_id};
use crate::{T_SQL, unicode};

#[async_trait]
impl UpsertTarget for Capabilities {
    async fn try_lock_job(&self, session: &mut Session, name: &str) -> Result<JobLock> {
        let is_taken = locks::take(session, &format!("job {name}"), "Session").await?;
        Ok(if is_taken { JobLock::InSession } else { JobLock::Busy })
    }

    fn create_checkpoints_sql(&self, table: &str) -> String {
        let columns = "target_id char(32) NOT NULL, source_id char(32) NOT NULL, revision bigint NOT NULL, \
            [checkpoint] nvarchar(max) NOT NULL, PRIMARY KEY (target_id, source_id)";
        create_table_sql(table, columns)
    }

    fn table_id_sql(&self, table: &str) -> String {
        format!("SELECT {}", object_id(table))
    }

    fn exact_text(&self, column: &str) -> String {
        format!("CAST({column} AS nvarchar(4000)) COLLATE {BINARY}")
    }

    /// The name of a collation takes no quotes.
    fn collated_equality(
        &self,
        _: &Dialect,
        column: &str,
        literal: &str,
        collation: &str,
    ) -> [String; 2] {
        [column.to_owned(), format!("{literal} COLLATE {collation}")]
    }

    async fn alter_sql(
        &self,
        session: &mut Session,
        table: &str,
        column: &str,
        alteration: &Alteration,
    ) -> Result<Option<Vec<String>>> {
        let sql = match alteration {
            Alteration::Add { sql_type, default } => {
                let default = default.as_ref().map(|it| format!(" DEFAULT {it} WITH VALUES"));
                format!(
                    "ALTER TABLE {table} ADD {column} {sql_type} NULL{}",
                    default.unwrap_or_default()
                )
            }
            Alteration::Rename { to } => {
                let [old, new] = [format!("{table}.{column}"), T_SQL.names(to).concat()];
                format!("EXEC sp_rename {}, {}, 'COLUMN'", unicode(&old), unicode(&new))
            }
            Alteration::Widen { sql_type } => {
                let (all, name) =
                    (self.columns(session, table).await?, T_SQL.names(column).concat());
                let is_required = all.iter().any(|it| it.name == name && !it.is_nullable);
                let nulls = if is_required { "NOT NULL" } else { "NULL" };
                format!("ALTER TABLE {table} ALTER COLUMN {column} {sql_type} {nulls}")
            }
            // The columns that we create are nullable from the start.
            Alteration::Relax => return Ok(None),
        };
        Ok(Some(vec![sql]))
    }

    fn binary_literal(&self, hex: &str) -> String {
        format!("0x{hex}")
    }
}
