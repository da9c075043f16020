//! What a database must offer to be the target of shards, of an incremental job or of a repair.

use std::fs::File;

use async_trait::async_trait;
use dagferry_base::message;
use dagferry_sync_core::{Error, Result};

use super::catalog::{DeclaredColumn, Index, create_table_sql};
use super::{Database, Dialect, Session};

/// The driver must also have a catalog, and write [`WriteMode::Update`](super::WriteMode::Update)
/// inside a transaction. A parameter `table` is written as in SQL, and `column` is quoted.
#[async_trait]
pub trait UpsertTarget: Sync {
    /// Tries once to keep other runs of a job out. `name` is 32 hexadecimal digits. The lock must
    /// end with this process.
    async fn try_lock_job(&self, session: &mut Session, name: &str) -> Result<JobLock>;

    /// Creates the transactional table in which checkpoints are committed with the rows.
    fn create_checkpoints_sql(&self, table: &str) -> String {
        create_checkpoints_sql(table)
    }

    /// Replaces revision `old` of a checkpoint by the next, or adds it if `old` is 0. False if the
    /// table has another revision. The ids of its target and source, and `json`, are literals.
    async fn save_checkpoint(
        &self,
        session: &mut Session,
        table: &str,
        [target, source]: [&str; 2],
        old: u64,
        json: &str,
    ) -> Result<bool> {
        // It is a reserved word in T-SQL.
        let column = session.database().dialect().identifier("checkpoint");
        let sql = match old {
            0 => format!(
                "INSERT INTO {table} (target_id, source_id, revision, {column}) \
                 VALUES ({target}, {source}, 1, {json})"
            ),
            _ => format!(
                "UPDATE {table} SET revision = revision + 1, {column} = {json} \
                 WHERE target_id = {target} AND source_id = {source} AND revision = {old}"
            ),
        };
        Ok(session.query(&sql).await?.changed > 0)
    }

    /// Deletes the rows that meet `condition`, and gives their number.
    async fn delete(&self, session: &mut Session, table: &str, condition: &str) -> Result<u64> {
        session.execute(&format!("DELETE FROM {table} WHERE {condition}")).await
    }

    /// Selects a text that is the same for every spelling of one table, or nothing if there is none.
    fn table_id_sql(&self, table: &str) -> String;

    async fn table_ids(
        &self,
        session: &mut Session,
        tables: &[&str],
    ) -> Result<Vec<Option<String>>> {
        let queries: Vec<_> = tables.iter().map(|table| self.table_id_sql(table)).collect();
        let answers = session.query_each(&queries).await?;
        Ok(answers.iter().map(|answer| answer.value(0).map(str::to_owned)).collect())
    }

    /// Whether a foreign key may refer to the table. If so, no row is deleted to be written again.
    async fn is_referenced(&self, _session: &mut Session, _table: &str) -> Result<bool> {
        Ok(true)
    }

    /// Whether an upsert also overwrites a row that collides in a unique index other than the key.
    fn overwrites_on_any_unique_index(&self) -> bool {
        false
    }

    /// Whether a search by this unique index reads the whole table.
    fn is_slow_to_search(&self, _index: &Index, _columns: &[DeclaredColumn]) -> bool {
        false
    }

    /// An expression that equals a string literal only if the column has exactly that text.
    fn exact_text(&self, column: &str) -> String;

    /// The two sides of an equality under a collation that the catalog has named.
    fn collated_equality(
        &self,
        dialect: &Dialect,
        column: &str,
        literal: &str,
        collation: &str,
    ) -> [String; 2] {
        collate_both_sides(dialect, column, literal, collation)
    }

    /// Whether [`Self::alter_sql`] can widen and relax. If so, new tables keep lengths and NOT NULL.
    fn can_loosen_columns(&self) -> bool {
        false
    }

    /// The statements that change one column, and keep the rest of its definition. `None` if the
    /// database cannot, so that the table stops instead.
    async fn alter_sql(
        &self,
        _session: &mut Session,
        _table: &str,
        _column: &str,
        _alteration: &Alteration,
    ) -> Result<Option<Vec<String>>> {
        Ok(None)
    }

    /// Both names are written as in SQL. `None` if the database cannot, so that a table which the
    /// source has renamed is copied as a new one.
    fn rename_table_sql(&self, _old: &str, _new: &str) -> Option<String> {
        None
    }

    fn binary_literal(&self, hex: &str) -> String {
        format!("x'{hex}'")
    }

    /// `digits` is a finite number, or 1 or 0 for a Boolean column.
    fn number_literal(&self, digits: &str) -> String {
        digits.to_owned()
    }
}

/// For a database in which a renamed table stays in its schema.
pub fn rename_within_schema_sql(old: &str, new: &str) -> Option<String> {
    let [(old_schema, _), (new_schema, name)] =
        [old, new].map(|table| table.rsplit_once('.').unwrap_or(("", table)));
    (old_schema == new_schema).then(|| format!("ALTER TABLE {old} RENAME TO {name}"))
}

/// What a source's schema change does to one column of the target. Names are quoted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Alteration {
    /// It is nullable. The rows that are there get `default`, which is a literal.
    Add {
        sql_type: String,
        default: Option<String>,
    },
    Rename {
        to: String,
    },
    /// The new type holds every value of the old.
    Widen {
        sql_type: String,
    },
    /// It allows NULL, and has no default any more.
    Relax,
}

impl Alteration {
    /// In the words of the standard.
    pub fn standard_sql(&self, table: &str, column: &str) -> String {
        let clause = match self {
            Self::Add { sql_type, default: None } => format!("ADD COLUMN {column} {sql_type}"),
            Self::Add { sql_type, default: Some(default) } => {
                format!("ADD COLUMN {column} {sql_type} DEFAULT {default}")
            }
            Self::Rename { to } => format!("RENAME COLUMN {column} TO {to}"),
            Self::Widen { sql_type } => format!("ALTER COLUMN {column} SET DATA TYPE {sql_type}"),
            Self::Relax => {
                format!("ALTER COLUMN {column} DROP NOT NULL, ALTER COLUMN {column} DROP DEFAULT")
            }
        };
        format!("ALTER TABLE {table} {clause}")
    }
}

pub enum JobLock {
    /// It is held until the session ends.
    InSession,
    /// It is held until the file is closed.
    InFile(File),
    Busy,
    /// The URL names no database, so the session has nowhere to keep checkpoints.
    NoDatabase,
}

impl Database {
    pub fn upsert_target(&self) -> Result<&'static dyn UpsertTarget> {
        let database = self.dialect().name;
        let refusal = || Error::bad_job(message!("capability-no-upsert", database));
        self.0.upsert_target().ok_or_else(refusal)
    }
}

pub fn create_checkpoints_sql(table: &str) -> String {
    let columns = "target_id CHAR(32) NOT NULL, source_id CHAR(32) NOT NULL, \
        revision BIGINT NOT NULL, checkpoint TEXT NOT NULL, PRIMARY KEY (target_id, source_id)";
    create_table_sql(table, columns)
}

pub fn collate_both_sides(
    dialect: &Dialect,
    column: &str,
    literal: &str,
    collation: &str,
) -> [String; 2] {
    [column, literal].map(|side| format!("{side} COLLATE {}", dialect.identifier(collation)))
}
