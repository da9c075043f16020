//! `writeSingleObject`: all tasks write one object, which takes the place of the old one in one step.

use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use async_trait::async_trait;
use dagferry_base::lineage::{Dataset, LOCAL_FILES, Lineage};
use dagferry_base::{ToMessage, message};
use dagferry_files::{
    Destination, Entry, FileEncoder, FileFormat, FileSystem, Operation, Staging, WriteMode, join,
    run_blocking,
};
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::{
    Context, Error, Repeat, Result, Source, TargetColumns, WriteTask, Writer,
};
use tokio::task::block_in_place;

#[derive(Clone)]
pub(crate) struct SingleObject {
    fs: Arc<dyn FileSystem>,
    destination: Destination,
    format: Arc<dyn FileFormat>,
    /// With the job's context, to which the one encoder reports every task's dirty rows.
    load: Option<(Arc<dyn Staging>, Context)>,
    /// Started by the first row.
    encoder: Arc<Mutex<Option<Box<dyn FileEncoder>>>>,
}

impl SingleObject {
    pub(crate) fn new(
        fs: Arc<dyn FileSystem>,
        destination: Destination,
        format: Arc<dyn FileFormat>,
    ) -> Self {
        Self { fs, destination, format, load: None, encoder: Arc::default() }
    }

    fn path(&self) -> String {
        join(&self.destination.folder, &self.destination.file_name)
    }

    fn load(&self) -> Result<&(Arc<dyn Staging>, Context)> {
        self.load.as_ref().ok_or_else(|| Error::internal("the writer was not prepared"))
    }

    fn replaced(&self, mut entries: Vec<Entry>) -> Result<Vec<Entry>> {
        entries.retain(|entry| !entry.is_folder && entry.name == self.destination.file_name);
        if self.destination.mode == WriteMode::NonConflict && !entries.is_empty() {
            return Err(Error::fatal(message!(
                "s3-object-exists",
                url = self.fs.url(&self.path())
            )));
        }
        Ok(entries)
    }

    async fn has_old_object(&self) -> Result<bool> {
        let (fs, path) = (Arc::clone(&self.fs), self.path());
        let old =
            run_blocking(move || fs.status(&path).map_err(Operation::Write.failed(&*fs, &path)));
        Ok(!self.replaced(Vec::from_iter(old.await?))?.is_empty())
    }

    fn append(&self, batch: &RecordBatch) -> Result<()> {
        let (staging, job) = self.load()?;
        match &mut *lock(&self.encoder) {
            Some(encoder) => encoder.write(batch),
            none => {
                let file = staging.create(&self.destination.file_name)?;
                none.insert(self.format.start(file, job)?).write(batch)
            }
        }
    }
}

#[async_trait]
impl Writer for SingleObject {
    fn lineage(&self) -> Option<Lineage> {
        Some(Lineage::loading([Dataset::at_location(&self.fs.url(&self.path()), LOCAL_FILES)]))
    }

    async fn dry_run(&mut self, _: &Context) -> Result<()> {
        self.has_old_object().await.map(drop)
    }

    async fn prepare(&mut self, _: &Source, job: &Context) -> Result<()> {
        self.has_old_object().await?;
        let (fs, folder, context) =
            (Arc::clone(&self.fs), self.destination.folder.clone(), job.clone());
        let staging =
            run_blocking(move || fs.publisher().begin(Arc::clone(&fs), &folder, &context));
        self.load = Some((staging.await?.into(), job.clone()));
        Ok(())
    }

    fn columns(&self) -> TargetColumns {
        self.format.columns()
    }

    async fn open(&self, _: &Context) -> Result<Box<dyn WriteTask>> {
        Ok(Box::new(self.clone()))
    }

    async fn replaced_rows(&self, _: &Context) -> Result<Option<u64>> {
        if !self.has_old_object().await? {
            return Ok(Some(0));
        }
        let (fs, format, path) = (Arc::clone(&self.fs), Arc::clone(&self.format), self.path());
        run_blocking(move || {
            format.count_rows(fs.open(&path).map_err(Operation::Read.failed(&*fs, &path))?, &path)
        })
        .await
    }

    async fn flush(&mut self, _: &Context) -> Result<()> {
        block_in_place(|| lock(&self.encoder).take().map_or(Ok(()), FileEncoder::finish))
            .map_err(|error| error.at(self.fs.url(&self.path())))
    }

    fn repeat(&self) -> Repeat {
        Repeat::Harmless
    }

    async fn commit(&mut self, job: &Context) -> Result<()> {
        let (staging, _) = self.load()?;
        block_in_place(|| {
            staging.publish(&|entries| self.replaced(entries), job)?;
            staging.clean_up().unwrap_or_else(|error| job.warn(error.to_message()));
            Ok(())
        })
    }

    async fn abort(&mut self, _: &Context) -> Result<()> {
        let Some((staging, _)) = self.load.take() else { return Ok(()) };
        let encoder = Arc::clone(&self.encoder);
        run_blocking(move || {
            lock(&encoder).take();
            staging.clean_up()
        })
        .await
    }
}

/// A task's rows cannot be taken out again, so one that has written any is not retried.
#[async_trait]
impl WriteTask for SingleObject {
    async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        block_in_place(|| self.append(&batch)).map_err(|error| error.at(self.fs.url(&self.path())))
    }

    async fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}
