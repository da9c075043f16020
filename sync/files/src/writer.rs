//! The writer behind every file target: a file per task, staged, and published on commit.

use std::any::Any;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::RecordBatch;
use async_trait::async_trait;
use dagferry_base::lineage::{Dataset, LOCAL_FILES, Lineage};
use dagferry_base::{Message, ToMessage, message};
use dagferry_sync_core::delimited::Encoder;
use dagferry_sync_core::{
    Context, Error, Guarantee, Param, Repeat, Result, Source, TargetColumns, WriteTask, Writer,
    Written,
};
use tokio::task::block_in_place;

use crate::{
    Convention, Entry, FileRead, FileSystem, FileWrite, FolderReader, InputFormat, Operation,
    Replaced, Staging, list_if_found, replaced, run_blocking, write_error,
};

/// How rows are written to a file.
pub trait FileFormat: Send + Sync {
    /// With its dot, or empty.
    fn extension(&self) -> String;

    fn start(&self, file: Box<dyn FileWrite>, context: &Context) -> Result<Box<dyn FileEncoder>>;

    fn columns(&self) -> TargetColumns {
        TargetColumns::Unnamed
    }

    /// See [`WriteTask::line_encoder`].
    fn line_encoder(&self) -> Option<&Encoder> {
        None
    }

    /// How its files are read back, with the types of [`Self::columns`].
    fn input(&self, _job: &Context) -> Option<Arc<dyn InputFormat>> {
        None
    }

    /// The rows in an earlier file. `None` if they cannot be counted, as in another format.
    fn count_rows(&self, _file: Box<dyn FileRead>, _name: &str) -> Result<Option<u64>> {
        Ok(None)
    }
}

pub trait FileEncoder: Send {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;

    /// Called only for a format that has a [`FileFormat::line_encoder`].
    fn write_lines(&mut self, _text: &[u8]) -> Result<()> {
        Err(write_error(io::ErrorKind::Unsupported.into()))
    }

    /// Ends and closes the file.
    fn finish(self: Box<Self>) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteMode {
    Append,
    /// Fails if there are files of this `fileName`.
    NonConflict,
    /// Replaces the files of this `fileName`.
    Truncate,
    /// Replaces all that is not hidden, as in a Hive partition.
    Overwrite,
}

impl WriteMode {
    /// Reads `writeMode`.
    pub fn configure(parameter: &Param<'_>) -> Option<Self> {
        parameter.require("writeMode").choice(&[
            ("truncate", Self::Truncate),
            ("append", Self::Append),
            ("nonConflict", Self::NonConflict),
        ])
    }
}

#[derive(Clone, Debug)]
pub struct Destination {
    pub folder: String,
    /// Files are named `<file_name>__<UUID>`.
    pub file_name: String,
    pub mode: WriteMode,
    /// A task starts another file when this size is passed.
    pub max_file_bytes: Option<u64>,
    /// Whether a task with no rows leaves a file.
    pub keep_empty_files: bool,
}

impl Destination {
    /// Reads `fileName`.
    pub fn file_name(parameter: &Param<'_>) -> Option<String> {
        parameter.require("fileName").parse(|name| check_name(name).map(|()| name.to_owned()))
    }

    /// Reads `suffix`, which follows the UUID in a file's name.
    pub fn suffix(parameter: &Param<'_>) -> String {
        // `owns` looks for the last `__`.
        let check = |suffix: &str| match suffix.contains(['/', '\0']) || suffix.contains("__") {
            true => Err(message!("files-bad-suffix")),
            false => Ok(suffix.to_owned()),
        };
        parameter.get("suffix").parse(check).unwrap_or_default()
    }

    /// Of the folder's entries, those that the load takes away.
    fn replaced(&self, mut entries: Vec<Entry>) -> Result<Vec<Entry>> {
        entries.retain(|entry| match self.mode {
            WriteMode::Append => false,
            WriteMode::NonConflict | WriteMode::Truncate => self.owns(entry),
            WriteMode::Overwrite => !entry.name.starts_with(['.', '_']),
        });
        match entries.first() {
            Some(Entry { name, .. }) if self.mode == WriteMode::NonConflict => {
                Err(Error::fatal(message!("files-conflict", name, folder = self.folder)))
            }
            _ => Ok(entries),
        }
    }

    /// `order` owns `order__1f…`, but not `order_item__1f…` or `order__item__1f…`.
    fn owns(&self, entry: &Entry) -> bool {
        !entry.is_folder
            && entry.name.rsplit_once("__").is_some_and(|(name, _)| name == self.file_name)
    }
}

fn check_name(name: &str) -> Result<(), Message> {
    if name.starts_with('.') || name.contains(['/', '\0']) {
        return Err(message!("files-bad-name"));
    }
    Ok(())
}

/// Writes rows to a folder of any store, in any format.
pub struct FolderWriter {
    fs: Arc<dyn FileSystem>,
    destination: Arc<Destination>,
    format: Arc<dyn FileFormat>,
    staging: Option<Arc<dyn Staging>>,
}

impl FolderWriter {
    /// Another writer for the same files, if `writer` writes one folder.
    pub fn of(writer: &dyn Writer) -> Option<Self> {
        let writer = (writer as &dyn Any).downcast_ref::<Self>()?;
        Some(writer.for_pages())
    }

    pub fn new(
        fs: Arc<dyn FileSystem>,
        destination: Destination,
        format: Arc<dyn FileFormat>,
    ) -> Self {
        Self { fs, destination: Arc::new(destination), format, staging: None }
    }

    pub fn file_system(&self) -> &dyn FileSystem {
        &*self.fs
    }

    pub fn destination(&self) -> &Destination {
        &self.destination
    }

    /// An unprepared copy for a job that commits page by page. Its tasks leave no empty file.
    pub fn for_pages(&self) -> Self {
        self.writing_to(Destination { keep_empty_files: false, ..(*self.destination).clone() })
    }

    /// An unprepared writer of the same store and format.
    pub fn writing_to(&self, destination: Destination) -> Self {
        Self::new(Arc::clone(&self.fs), destination, Arc::clone(&self.format))
    }

    /// An unprepared writer of the same files, in a format that is made from this one's.
    pub fn map_format(
        &self,
        wrap: impl FnOnce(Arc<dyn FileFormat>) -> Arc<dyn FileFormat>,
    ) -> Self {
        let format = wrap(Arc::clone(&self.format));
        Self::new(Arc::clone(&self.fs), (*self.destination).clone(), format)
    }

    /// Adds a file of the caller's own to the load.
    pub fn add_file(&self, name: &str, contents: &[u8]) -> Result<()> {
        let mut file = self.staging()?.create(name)?;
        file.write_all(contents).and_then(|()| file.close()).map_err(write_error)
    }

    /// The names of the files that a commit would publish.
    pub fn staged_names(&self) -> Result<Vec<String>> {
        Ok(self.staging()?.names())
    }

    /// Commits, in place of the entries that `replaced` picks.
    pub fn publish(&self, replaced: Replaced<'_>, job: &Context) -> Result<()> {
        self.staging()?.publish(replaced, job)?;
        if let Err(error) = self.staging()?.clean_up() {
            job.warn(error.to_message());
        }
        Ok(())
    }

    fn staging(&self) -> Result<&Arc<dyn Staging>> {
        self.staging.as_ref().ok_or_else(|| Error::fatal(message!("files-writer-not-prepared")))
    }

    /// Finds out early what would stop the publish.
    async fn check_folder(&self) -> Result<()> {
        check_name(&self.destination.file_name).map_err(Error::bad_job)?;
        self.replaced_entries().await.map(drop)
    }

    async fn replaced_entries(&self) -> Result<Vec<Entry>> {
        let (fs, folder) = (Arc::clone(&self.fs), self.destination.folder.clone());
        let entries = run_blocking(move || {
            list_if_found(&*fs, &folder).map_err(Operation::Write.failed(&*fs, &folder))
        });
        self.destination.replaced(entries.await?.unwrap_or_default())
    }
}

#[async_trait]
impl Writer for FolderWriter {
    async fn read_back(
        &self,
        _: &Source,
        filter: Option<&str>,
        job: &Context,
    ) -> Result<Option<Written>> {
        let (Some(format), TargetColumns::ByPosition(columns), None) =
            (self.format.input(job), self.format.columns(), filter)
        else {
            return Ok(None);
        };
        let folder = &self.destination.folder;
        let (fs, path) = (Arc::clone(&self.fs), folder.clone());
        let status =
            run_blocking(move || fs.status(&path).map_err(Operation::Read.failed(&*fs, &path)));
        let reader = FolderReader {
            fs: Arc::clone(&self.fs),
            patterns: status.await?.map(|_| folder.clone()).into_iter().collect(),
            convention: Convention::Hadoop,
            format,
            may_be_empty: true,
            min_part_bytes: u64::MAX,
        };
        Ok(Some(Written { name: self.fs.url(folder), columns, reader: Box::new(reader) }))
    }

    fn lineage(&self) -> Option<Lineage> {
        let location = self.fs.url(&self.destination.folder);
        Some(Lineage::loading([Dataset::at_location(&location, LOCAL_FILES)]))
    }

    async fn dry_run(&mut self, _: &Context) -> Result<()> {
        self.check_folder().await
    }

    async fn needs_row_order(&self, _: &Context) -> bool {
        false
    }

    async fn prepare(&mut self, _: &Source, job: &Context) -> Result<()> {
        let (fs, folder, job) =
            (Arc::clone(&self.fs), self.destination.folder.clone(), job.clone());
        let staging = run_blocking(move || fs.publisher().begin(Arc::clone(&fs), &folder, &job));
        self.staging = Some(staging.await?.into());
        self.check_folder().await
    }

    async fn open(&self, task: &Context) -> Result<Box<dyn WriteTask>> {
        Ok(Box::new(FileTask {
            staging: Arc::clone(self.staging()?),
            destination: Arc::clone(&self.destination),
            format: Arc::clone(&self.format),
            url: self.fs.url(&self.destination.folder),
            context: task.clone(),
            names: Vec::new(),
            encoder: None,
            size: Arc::default(),
        }))
    }

    fn columns(&self) -> TargetColumns {
        self.format.columns()
    }

    async fn replaced_rows(&self, _: &Context) -> Result<Option<u64>> {
        let (entries, folder) = (self.replaced_entries().await?, self.destination.folder.clone());
        let (fs, format) = (Arc::clone(&self.fs), Arc::clone(&self.format));
        run_blocking(move || replaced::rows_in(entries, &folder, &*fs, &*format)).await
    }

    fn guarantee(&self) -> Guarantee {
        self.fs.publisher().guarantee(&*self.fs, &self.destination.folder)
    }

    fn repeat(&self) -> Repeat {
        if self.destination.mode == WriteMode::Append { Repeat::Doubles } else { Repeat::Harmless }
    }

    async fn commit(&mut self, job: &Context) -> Result<()> {
        block_in_place(|| self.publish(&|entries| self.destination.replaced(entries), job))
    }

    async fn abort(&mut self, _: &Context) -> Result<()> {
        let Some(staging) = self.staging.take() else { return Ok(()) };
        run_blocking(move || staging.clean_up()).await
    }
}

struct FileTask {
    staging: Arc<dyn Staging>,
    destination: Arc<Destination>,
    format: Arc<dyn FileFormat>,
    url: String,
    context: Context,
    names: Vec<String>,
    encoder: Option<Box<dyn FileEncoder>>,
    /// Of the open file.
    size: Arc<AtomicU64>,
}

impl FileTask {
    fn encoder(&mut self) -> Result<&mut Box<dyn FileEncoder>> {
        match &mut self.encoder {
            Some(encoder) => Ok(encoder),
            none => {
                let id = uuid::Uuid::new_v4().to_string().replace('-', "_");
                let name =
                    format!("{}__{id}{}", self.destination.file_name, self.format.extension());
                self.names.push(name.clone());
                self.size = Arc::default();
                let file = CountingFile {
                    file: self.staging.create(&name)?,
                    size: Arc::clone(&self.size),
                };
                Ok(none.insert(self.format.start(Box::new(file), &self.context)?))
            }
        }
    }

    fn append(&mut self, write: impl FnOnce(&mut dyn FileEncoder) -> Result<()>) -> Result<()> {
        write(&mut **self.encoder()?)?;
        if self.destination.max_file_bytes.is_some_and(|most| self.size.load(Relaxed) >= most) {
            self.close_file()?;
        }
        Ok(())
    }

    fn close_file(&mut self) -> Result<()> {
        if self.names.is_empty() && self.destination.keep_empty_files {
            self.encoder()?;
        }
        self.encoder.take().map_or(Ok(()), FileEncoder::finish)
    }
}

#[async_trait]
impl WriteTask for FileTask {
    async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        block_in_place(|| self.append(|file| file.write(&batch))).map_err(|it| it.at(&self.url))
    }

    fn line_encoder(&self) -> Option<&Encoder> {
        self.format.line_encoder()
    }

    async fn write_lines(&mut self, text: &[u8]) -> Result<()> {
        block_in_place(|| self.append(|file| file.write_lines(text))).map_err(|it| it.at(&self.url))
    }

    async fn finish(&mut self) -> Result<()> {
        block_in_place(|| self.close_file()).map_err(|error| error.at(&self.url))
    }

    async fn abandon(&mut self) -> Repeat {
        block_in_place(|| {
            self.encoder = None;
            let discarded = self.names.iter().try_for_each(|name| self.staging.discard(name));
            if discarded.is_ok() { Repeat::Harmless } else { Repeat::Doubles }
        })
    }
}

struct CountingFile {
    file: Box<dyn FileWrite>,
    size: Arc<AtomicU64>,
}

impl Write for CountingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).inspect(|&count| _ = self.size.fetch_add(count as u64, Relaxed))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl FileWrite for CountingFile {
    fn close(self: Box<Self>) -> io::Result<()> {
        self.file.close()
    }
}
