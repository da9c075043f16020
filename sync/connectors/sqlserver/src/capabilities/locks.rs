use async_trait::async_trait;
use dagferry_base::message;
use dagferry_sql::{Lock, Session, TableLocks};
use dagferry_sync_core::{Error, Result};

use super::Capabilities;
use crate::{T_SQL, unicode};

/// A query that gives 0 or more if it has taken the lock, and -1 if that is busy. `owner` is
/// `Session` or `Transaction`.
pub(crate) fn try_lock(name: &str, owner: &str) -> String {
    format!(
        "DECLARE @result int; EXEC @result = sp_getapplock {}, 'Exclusive', '{owner}', 0; SELECT @result",
        unicode(&format!("dagferry {name}"))
    )
}

/// Gives false if the lock is busy.
pub(super) async fn take(session: &mut Session, name: &str, owner: &str) -> Result<bool> {
    match session.query(&try_lock(name, owner)).await?.integer(0).unwrap_or(-999) {
        status @ -1.. => Ok(status >= 0),
        status => Err(Error::fatal(message!("sqlserver-lock-failed", status))),
    }
}

#[async_trait]
impl TableLocks for Capabilities {
    /// By the bare name, which outlasts a `preSql` that creates the table anew.
    async fn try_lock(&self, session: &mut Session, tables: &[&str]) -> Result<Lock> {
        for &table in tables {
            let name = T_SQL.names(table).pop().unwrap_or_default().to_lowercase();
            if !take(session, &format!("table {name}"), "Transaction").await? {
                return Ok(Lock::Busy { table: table.to_owned(), holder: None });
            }
        }
        Ok(Lock::Taken { holder: None })
    }
}
