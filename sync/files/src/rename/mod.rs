//! The publisher for stores that can rename.

mod journal;
mod staging;

use std::io;
use std::sync::Arc;

use dagferry_sync_core::{Context, Guarantee, Result};

use self::staging::StagingFolder;
use crate::{Entry, FileSystem, Publisher, Staging};

pub(crate) struct RenamePublisher;

impl Publisher for RenamePublisher {
    /// Where files are moved one by one, the next load undoes a publish that was killed half way.
    fn guarantee(&self, fs: &dyn FileSystem, folder: &str) -> Guarantee {
        if fs.publishes_atomically(folder) { Guarantee::Atomic } else { Guarantee::Idempotent }
    }

    fn begin(
        &self,
        fs: Arc<dyn FileSystem>,
        folder: &str,
        job: &Context,
    ) -> Result<Box<dyn Staging>> {
        Ok(Box::new(StagingFolder::begin(fs, folder, job)?))
    }

    fn list_published(&self, fs: &dyn FileSystem, folder: &str) -> io::Result<Option<Vec<Entry>>> {
        journal::list_published(fs, folder)
    }
}
