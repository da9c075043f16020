//! How a database that has no transactions is loaded all or nothing.

use async_trait::async_trait;
use dagferry_sync_core::Result;

use super::Session;

/// The rows go into a table of their own, and the commit publishes them. For a dialect without
/// [`has_transactions`](super::Dialect::has_transactions).
#[async_trait]
pub trait StagedLoads: Sync {
    /// Makes an empty table that takes the job's `columns` of `table`. `removals` are the statements
    /// of `preSql` that remove rows. They must take effect only in [`StagedLoad::publish`].
    async fn stage(
        &self,
        session: &mut Session,
        table: &str,
        columns: &[String],
        removals: &[&str],
    ) -> Result<Box<dyn StagedLoad>>;
}

#[async_trait]
pub trait StagedLoad: Send + Sync {
    /// The staging table, as in SQL.
    fn table(&self) -> &str;

    /// Whether publishing is one step, which the end of this process cannot break off.
    fn is_atomic(&self) -> bool;

    /// How many of the target's rows publishing removes, if that can be told.
    async fn replaced_rows(&self, session: &mut Session) -> Result<Option<u64>>;

    /// Any error but `OutcomeUnknown` promises that the target is unchanged.
    async fn publish(&self, session: &mut Session) -> Result<()>;

    /// Drops the staging table, whether or not it was published.
    fn clean_up_sql(&self) -> String {
        format!("DROP TABLE IF EXISTS {}", self.table())
    }
}
