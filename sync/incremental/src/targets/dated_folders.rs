//! The folders of a path that has `@table`, `@suffix` or `@date` in it.

use async_trait::async_trait;
use dagferry_files::{DATE_MARK, Destination, FolderTables, FolderWriter, join};
use dagferry_shards::has_placeholder;
use dagferry_sync_core::{Context, Result};

use crate::checkpoint::digest;

/// A table's name is its folder and its `fileName`, and a partition is a date.
pub(super) struct DatedFolders(pub(super) FolderWriter);

impl DatedFolders {
    pub(super) fn is_needed(writer: &FolderWriter) -> bool {
        let Destination { folder, file_name, .. } = writer.destination();
        [folder, file_name].iter().any(|it| it.contains(DATE_MARK) || has_placeholder(it))
    }

    fn writing(&self, folder: &str, file_name: &str) -> FolderWriter {
        let (folder, file_name) = (folder.to_owned(), file_name.to_owned());
        self.0.writing_to(Destination { folder, file_name, ..self.0.destination().clone() })
    }
}

#[async_trait]
impl FolderTables for DatedFolders {
    fn name(&self) -> String {
        join(&self.0.destination().folder, &self.0.destination().file_name)
    }

    fn server(&self) -> String {
        self.0.file_system().url("/")
    }

    /// The last folder that does not depend on the date. Several tables may have the same.
    async fn root(&self, table: &str, _: &Context) -> Result<Option<FolderWriter>> {
        let fixed = table.find(DATE_MARK).map_or(table, |at| &table[..=at]);
        let (root, _) = fixed.rsplit_once('/').unwrap_or_default();
        Ok(Some(self.writing(root, &digest(&table[root.len()..]))))
    }

    fn partition(&self, date: &str) -> String {
        date.to_owned()
    }

    async fn writer(&self, table: &str, partition: &str, _: &Context) -> Result<FolderWriter> {
        let path = table.replace(DATE_MARK, partition);
        let (folder, file_name) = path.rsplit_once('/').unwrap_or_default();
        Ok(self.writing(folder, file_name))
    }
}
