//! `"commit": "batch"`, for servers that let a user upload, but not make folders or rename. Files are
//! written under their final names, and the old ones are deleted last.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::message;
use dagferry_files::{
    Destination, Entry, FileFormat, FileRead, FileSystem, FileWrite, FolderWriter, Operation,
    Publisher, Replaced, Staging, WriteMode, join,
};
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::{
    Context, Error, Guarantee, Repeat, Result, Source, TargetColumns, WriteTask, Writer,
};

/// It is no `FolderWriter` to incremental loads, which must commit rows and positions together.
pub(crate) struct InPlaceWriter(FolderWriter);

impl InPlaceWriter {
    pub(crate) fn new(
        fs: Arc<dyn FileSystem>,
        destination: Destination,
        format: Arc<dyn FileFormat>,
    ) -> Self {
        Self(FolderWriter::new(Arc::new(InPlace(fs)), destination, format))
    }
}

#[async_trait]
impl Writer for InPlaceWriter {
    fn lineage(&self) -> Option<Lineage> {
        self.0.lineage()
    }

    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        self.0.dry_run(job).await
    }

    fn commits_early(&self) -> bool {
        true
    }

    async fn prepare(&mut self, source: &Source, job: &Context) -> Result<()> {
        self.0.prepare(source, job).await?;
        job.committing_early(self.repeat())
    }

    fn guarantee(&self) -> Guarantee {
        match self.0.destination().mode {
            WriteMode::Append => Guarantee::AtLeastOnce,
            _ => Guarantee::Idempotent,
        }
    }

    fn columns(&self) -> TargetColumns {
        self.0.columns()
    }

    async fn open(&self, task: &Context) -> Result<Box<dyn WriteTask>> {
        self.0.open(task).await
    }

    /// A writer that commits early is asked before it has made any file.
    async fn replaced_rows(&self, job: &Context) -> Result<Option<u64>> {
        self.0.replaced_rows(job).await
    }

    fn repeat(&self) -> Repeat {
        self.0.repeat()
    }

    async fn commit(&mut self, job: &Context) -> Result<()> {
        self.0.commit(job).await
    }

    async fn abort(&mut self, job: &Context) -> Result<()> {
        self.0.abort(job).await
    }
}

struct InPlace(Arc<dyn FileSystem>);

impl FileSystem for InPlace {
    fn url(&self, path: &str) -> String {
        self.0.url(path)
    }

    fn status(&self, path: &str) -> io::Result<Option<Entry>> {
        self.0.status(path)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<Entry>> {
        self.0.list(folder)
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn FileRead>> {
        self.0.open(path)
    }

    fn create(&self, path: &str) -> io::Result<Box<dyn FileWrite>> {
        self.0.create(path)
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        self.0.remove(path)
    }

    fn publisher(&self) -> &dyn Publisher {
        self
    }
}

impl Publisher for InPlace {
    fn guarantee(&self, _: &dyn FileSystem, _: &str) -> Guarantee {
        Guarantee::AtLeastOnce
    }

    fn begin(
        &self,
        fs: Arc<dyn FileSystem>,
        folder: &str,
        _: &Context,
    ) -> Result<Box<dyn Staging>> {
        self.0.create_folder(folder).map_err(Operation::Write.failed(self, folder))?;
        Ok(Box::new(NewFiles { fs, folder: folder.to_owned(), names: Mutex::default() }))
    }
}

struct NewFiles {
    fs: Arc<dyn FileSystem>,
    folder: String,
    /// Those that a failure takes away again.
    names: Mutex<BTreeSet<String>>,
}

impl NewFiles {
    fn remove(&self, name: &str) -> Result<()> {
        let path = join(&self.folder, name);
        self.fs.remove(&path).map_err(Operation::Remove.failed(&*self.fs, &path))
    }
}

impl Staging for NewFiles {
    fn create(&self, name: &str) -> Result<Box<dyn FileWrite>> {
        lock(&self.names).insert(name.to_owned());
        let path = join(&self.folder, name);
        self.fs.create(&path).map_err(Operation::Write.failed(&*self.fs, &path))
    }

    fn discard(&self, name: &str) -> Result<()> {
        self.remove(name).inspect(|()| _ = lock(&self.names).remove(name))
    }

    fn names(&self) -> Vec<String> {
        lock(&self.names).iter().cloned().collect()
    }

    fn publish(&self, replaced: Replaced<'_>, _: &Context) -> Result<()> {
        let (fs, mut names) = (&*self.fs, lock(&self.names));
        let entries = fs.list(&self.folder).map_err(Operation::List.failed(fs, &self.folder))?;
        let (new, others): (Vec<_>, _) =
            entries.into_iter().partition(|it| names.contains(&it.name));
        let old = replaced(others)?;
        // The server may have taken them in, or another load may have replaced them.
        if new.len() < names.len() && !old.is_empty() {
            return Err(Error::fatal(message!("ftp-new-files-gone")).at(fs.url(&self.folder)));
        }
        names.clear();
        old.iter().try_for_each(|entry| self.remove(&entry.name))
    }

    fn clean_up(&self) -> Result<()> {
        self.names().iter().try_for_each(|name| self.discard(name))
    }
}
