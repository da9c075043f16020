//! The reader behind every file source: it finds the files, and makes a task for each, or
//! for each part of a large one.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::time::SystemTime;

use arrow_schema::SchemaRef;
use async_trait::async_trait;
use dagferry_base::lineage::{Dataset, LOCAL_FILES, Lineage};
use dagferry_base::message;
use dagferry_sync_core::{Context, Error, Output, Param, ReadTask, Reader, Result, Split};
use tokio::task::block_in_place;

use crate::find::search;
use crate::{
    Convention, FileRead, FileSystem, Found, read_error, refuse_table_formats, run_blocking,
};

const DEFAULT_PART_BYTES: u64 = 16 << 20;

/// How files become rows. A format that reads every file alike implements only [`FileDecoder`].
#[async_trait]
pub trait InputFormat: Send + Sync {
    /// Looks at the files together, before any row is read.
    async fn plan(
        self: Arc<Self>,
        fs: &Arc<dyn FileSystem>,
        paths: &[String],
        job: &Context,
    ) -> Result<ReadPlan>;
}

#[derive(Default)]
pub struct ReadPlan {
    /// The columns, if the files name them.
    pub schema: Option<SchemaRef>,
    /// One for each path.
    pub decoders: Vec<Arc<dyn FileDecoder>>,
}

pub trait FileDecoder: Send + Sync {
    /// Sends all of the file's rows. Blocks.
    fn read(&self, file: Box<dyn FileRead>, path: &str, output: &mut Output) -> Result<()>;

    /// Up to `count` decoders of about equal work, which together send exactly the file's rows.
    /// None if it cannot be divided. Blocks.
    fn divide(&self, _file: Box<dyn FileRead>, _path: &str, _count: u64) -> Result<Parts> {
        Ok(Vec::new())
    }
}

pub type Parts = Vec<Arc<dyn FileDecoder>>;

#[async_trait]
impl<T: FileDecoder + 'static> InputFormat for T {
    async fn plan(
        self: Arc<Self>,
        _: &Arc<dyn FileSystem>,
        paths: &[String],
        _: &Context,
    ) -> Result<ReadPlan> {
        Ok(ReadPlan { schema: None, decoders: vec![self; paths.len()] })
    }
}

/// Reads the files that some paths or globs name, from any store and in any format.
#[derive(Clone)]
pub struct FolderReader {
    pub fs: Arc<dyn FileSystem>,
    pub patterns: Vec<String>,
    /// Hadoop's also skips empty files, and refuses tables such as Iceberg's.
    pub convention: Convention,
    pub format: Arc<dyn InputFormat>,
    /// Whether a folder with no file is a source with no rows, and not an error.
    pub may_be_empty: bool,
    /// A file is not divided into smaller parts.
    pub min_part_bytes: u64,
}

impl FolderReader {
    /// Reads `minSplitBytes`.
    pub fn min_part_bytes(parameter: &Param<'_>) -> u64 {
        parameter.get("minSplitBytes").positive().map_or(DEFAULT_PART_BYTES, |bytes| bytes as u64)
    }

    fn files(&self) -> Result<Vec<Found>> {
        let may_be_missing = self.may_be_empty && !self.fs.has_folders();
        let mut files = search(&*self.fs, &self.patterns, self.convention, may_be_missing)?;
        if self.convention == Convention::Hadoop {
            let folders = files.iter().filter_map(|file| Some(file.path.rsplit_once('/')?.0));
            refuse_table_formats(&*self.fs, folders)?;
            files.retain(|file| file.size > 0);
        }
        if files.is_empty() && !self.may_be_empty {
            let cause = match self.convention {
                Convention::DataX => message!("files-none-found"),
                Convention::Hadoop => {
                    message!("files-none-found").with_remedy(message!("files-allow-no-file"))
                }
            };
            return Err(Error::fatal(cause).at(self.fs.url(&self.patterns.join(", "))));
        }
        Ok(files)
    }
}

#[async_trait]
impl Reader for FolderReader {
    fn lineage(&self) -> Option<Lineage> {
        let folder = |pattern: &String| Dataset::at_location(&self.fs.url(pattern), LOCAL_FILES);
        Some(Lineage::reading(self.patterns.iter().map(folder)))
    }

    async fn split(&mut self, job: &Context) -> Result<Split> {
        let reader = self.clone();
        let files = job.until_cancelled(run_blocking(move || reader.files())).await?;
        let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        let plan = Arc::clone(&self.format).plan(&self.fs, &paths, job);
        let ReadPlan { schema, decoders } = job.until_cancelled(plan).await?;
        let channels = if job.may_split_freely() { job.channels() as u64 } else { 1 };
        let share = (files.iter().map(|file| file.size).sum::<u64>() / channels).max(1);
        let mut tasks: Vec<Box<dyn ReadTask>> = Vec::new();
        for (Found { path, size }, decoder) in files.into_iter().zip(decoders) {
            let count = ((size + share / 2) / share).min(size / self.min_part_bytes.max(1));
            let task = FileTask { fs: Arc::clone(&self.fs), path, size, decoder, version: None };
            if count < 2 {
                tasks.push(Box::new(task));
                continue;
            }
            let place = task.label();
            let parts = job.until_cancelled(run_blocking(move || task.divide(count))).await;
            let parts = parts.map_err(|error| error.at(place))?;
            tasks.extend(parts.into_iter().map(|part| Box::new(part) as _));
        }
        Ok(Split { schema, ..Split::new(tasks) })
    }
}

/// Reads a file, or a part of one.
#[derive(Clone)]
struct FileTask {
    fs: Arc<dyn FileSystem>,
    path: String,
    /// About how many bytes it reads.
    size: u64,
    decoder: Arc<dyn FileDecoder>,
    /// That of the file when it was divided. Parts of different versions would not fit together.
    version: Option<(u64, SystemTime)>,
}

impl FileTask {
    fn current_version(&self) -> Result<Option<(u64, SystemTime)>> {
        let entry = self.fs.status(&self.path).map_err(read_error)?;
        Ok(entry.map(|entry| (entry.size, entry.modified)))
    }

    fn divide(self, count: u64) -> Result<Vec<Self>> {
        let version = self.current_version()?;
        let file = self.fs.open(&self.path).map_err(read_error)?;
        let parts = self.decoder.divide(file, &self.path, count)?;
        if parts.len() < 2 {
            return Ok(vec![self]);
        }
        let size = self.size / parts.len() as u64;
        Ok(parts
            .into_iter()
            .map(|decoder| Self { size, decoder, version, ..self.clone() })
            .collect())
    }
}

#[async_trait]
impl ReadTask for FileTask {
    fn label(&self) -> String {
        self.fs.url(&self.path)
    }

    async fn read(&self, output: &mut Output) -> Result<()> {
        block_in_place(|| {
            let file = self.fs.open(&self.path).map_err(read_error)?;
            if self.version.is_some() && self.version != self.current_version()? {
                return Err(Error::fatal(message!("files-changed-while-read")));
            }
            let file =
                ProgressFile { file, size: self.size, read: 0, context: output.context().clone() };
            self.decoder.read(Box::new(file), &self.path, output)
        })
    }
}

/// Moves the progress bar as the file is read.
struct ProgressFile {
    file: Box<dyn FileRead>,
    size: u64,
    read: u64,
    context: Context,
}

impl Read for ProgressFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.read += count as u64;
        self.context.set_fraction(self.read as f64 / self.size.max(1) as f64);
        Ok(count)
    }
}

impl Seek for ProgressFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
