//! Tables whose rows are the files in their partitions' folders, for jobs that append to them.

use std::sync::Arc;

use arrow_schema::Schema;
use async_trait::async_trait;
use dagferry_sync_core::{Context, Param, Result, Writer};

use crate::FolderWriter;

/// Stands for the date of the rows, in a path or as a partition's value.
pub const DATE_MARK: &str = "@date";

/// A connector adds this to the plugins if its writer can be appended to.
pub struct AppendableWriter {
    pub tables_of: fn(&dyn Writer, &Param<'_>) -> Option<Arc<dyn FolderTables>>,
}

/// A parameter `table` is [`Self::name`], with its placeholders filled in.
#[async_trait]
pub trait FolderTables: Send + Sync {
    /// As the job spells it.
    fn name(&self) -> String;

    /// Where the tables are listed, if their names do not tell.
    fn server(&self) -> String {
        String::new()
    }

    /// Whether [`Self::prepare`] checks the columns, so that a change of them cannot go unnoticed.
    fn knows_columns(&self) -> bool {
        false
    }

    /// Creates the table or adds columns to it, if the job allows that. Fails if it lacks some.
    async fn prepare(&self, _table: &str, _columns: &Schema, _job: &Context) -> Result<()> {
        Ok(())
    }

    /// A writer of the table's own folder. `None` if there is no such table yet.
    async fn root(&self, table: &str, job: &Context) -> Result<Option<FolderWriter>>;

    /// A text that stands for the partition of a date such as `2024-03-05`. Checkpoints store it.
    fn partition(&self, date: &str) -> String;

    /// A writer that appends to the partition. It takes the columns given to [`Self::prepare`].
    async fn writer(&self, table: &str, partition: &str, job: &Context) -> Result<FolderWriter>;

    /// Makes queries see the files that were published. It is safe to repeat.
    async fn register(&self, _table: &str, _partition: &str, _job: &Context) -> Result<()> {
        Ok(())
    }
}
