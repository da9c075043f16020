//! Refuses tables whose changes the log would not show.

use dagferry_base::message;
use dagferry_sql::Session;
use dagferry_sync_core::{Error, Result};

use super::layout::Layout;

/// These engines keep their rows in other tables or on other servers, where they change unseen.
const REMOTE_ENGINES: &[&str] = &["connect", "federated", "mrg_myisam", "sphinx", "spider"];

/// MariaDB's `WITH SYSTEM VERSIONING`.
pub(super) enum Versioning {
    None,
    /// The catalog does not show the period's columns.
    Hidden,
    EndsAt(String),
}

pub(super) struct TableFacts {
    /// As the catalog spells them.
    pub(super) database: String,
    pub(super) table: String,
    pub(super) character_set: String,
    pub(super) versioning: Versioning,
}

/// `condition` picks the table in `information_schema`.
pub(super) async fn check_table(condition: &str, session: &mut Session) -> Result<TableFacts> {
    let sql = format!(
        "SELECT TABLE_SCHEMA, TABLE_NAME, SUBSTRING_INDEX(TABLE_COLLATION, '_', 1), ENGINE, \
         TABLE_TYPE FROM information_schema.TABLES WHERE {condition}"
    );
    let answer = session.query(&sql).await?;
    let [database, table, character_set, engine, kind] =
        [0, 1, 2, 3, 4].map(|at| answer.value(at).unwrap_or_default().to_owned());
    if REMOTE_ENGINES.contains(&engine.to_lowercase().as_str()) {
        return Err(Error::bad_job(message!("binlog-remote-engine", engine)));
    }
    let versioning = match &*kind {
        "SYSTEM VERSIONED" => versioning(condition, session).await?,
        _ => Versioning::None,
    };
    Ok(TableFacts { database, table, character_set, versioning })
}

async fn versioning(condition: &str, session: &mut Session) -> Result<Versioning> {
    let sql = format!(
        "SELECT COLUMN_NAME, DATA_TYPE FROM information_schema.COLUMNS \
         WHERE {condition} AND GENERATION_EXPRESSION = 'ROW END'"
    );
    let end = session.query(&sql).await?;
    match end.value(0).zip(end.value(1)) {
        None => Ok(Versioning::Hidden),
        Some((name, "timestamp")) => Ok(Versioning::EndsAt(name.to_owned())),
        Some(_) => Err(Error::bad_job(message!("binlog-versioned-by-transaction"))),
    }
}

/// The server does not log what a foreign key does to the table.
pub(super) async fn refuse_cascades(layout: &Layout, session: &mut Session) -> Result<()> {
    // Unlike information_schema, this shows them to a user who may only read.
    let answer = session.query(&format!("SHOW CREATE TABLE {}", layout.quoted_name())).await?;
    let cascades = |line: &&str| {
        line.trim_start().starts_with("CONSTRAINT")
            && ["DELETE", "UPDATE"].iter().any(|on| {
                ["CASCADE", "SET"].iter().any(|act| line.contains(&format!(" ON {on} {act}")))
            })
    };
    let Some(key) = answer.value(1).unwrap_or_default().lines().find(cascades) else {
        return Ok(());
    };
    let constraint = key.trim().trim_end_matches(',');
    Err(Error::bad_job(message!("binlog-cascade", constraint)))
}
