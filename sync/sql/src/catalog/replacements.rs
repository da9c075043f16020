//! How a table that a load has emptied is loaded on several sessions, and still all or nothing.

use async_trait::async_trait;
use dagferry_sync_core::Result;

use crate::Session;

/// For a database whose DDL is transactional. The rows go into a copy, which then takes the table's place.
#[async_trait]
pub trait Replacements: Sync {
    /// `None` unless the open transaction has emptied and locked the table, and has dropped its
    /// indexes, and nothing else refers to it. The load gives values for the columns in `written`.
    async fn plan(
        &self,
        session: &mut Session,
        table: &str,
        written: &[&str],
    ) -> Result<Option<Replacement>>;

    /// It is equal for two tables only if their users could not tell one from the other.
    async fn fingerprint(&self, session: &mut Session, table: &str) -> Result<Option<String>>;

    /// The copies that killed loads of the table have left, as in SQL.
    async fn leftovers(&self, session: &mut Session, table: &str) -> Result<Vec<String>>;

    /// Begins the transaction of a session that fills the copy.
    async fn begin(&self, session: &mut Session) -> Result<()>;

    /// Helps the server along on a spare session, until the load ends and drops this.
    async fn assist(&self, session: Session) -> Result<()>;
}

pub struct Replacement {
    /// The copy, as in SQL.
    pub table: String,
    /// The SQL that makes it, for another session.
    pub create: String,
    /// The SQL that puts it in the table's place, for the open transaction.
    pub swap: String,
    /// That of the table, which the copy must have too.
    pub fingerprint: String,
}
