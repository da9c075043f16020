use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use async_trait::async_trait;
use flate2::bufread::ZlibDecoder;
use jiff::tz::TimeZone;
use tokio::task::block_in_place;

use super::snappy::HadoopSnappy;
use super::transactional::refuse_superseded;
use super::{Access, Storage, absolute_path};
use crate::delimited::{Flavor, TextInput};
use crate::files::{self, Columns, Compression, Convention, FileRead, FileSystem, unreadable};
use crate::formats::columnar::{Batches, RandomAccess};
use crate::formats::{orc, parquet};
use crate::{Context, Error, Output, Param, ReadTask, Reader, Result, Split};

#[derive(Clone, Copy)]
enum FileType {
    Text(Flavor),
    Orc,
    Parquet,
}

#[derive(Clone, Copy)]
enum Codec {
    Plain,
    Common(Compression),
    Deflate,
    HadoopSnappy,
    FramedSnappy,
}

const CODECS: [(&str, Codec); 8] = [
    ("none", Codec::Plain),
    ("gzip", Codec::Common(Compression::Gzip)),
    ("bzip2", Codec::Common(Compression::Bzip2)),
    ("zip", Codec::Common(Compression::Zip)),
    ("deflate", Codec::Deflate),
    ("snappy", Codec::HadoopSnappy),
    ("hadoop-snappy", Codec::HadoopSnappy),
    ("framing-snappy", Codec::FramedSnappy),
];

/// Hadoop's rule for the files of a text table, which may differ from one another.
const EXTENSIONS: [(&str, Codec); 4] = [
    (".gz", Codec::Common(Compression::Gzip)),
    (".bz2", Codec::Common(Compression::Bzip2)),
    (".deflate", Codec::Deflate),
    (".snappy", Codec::HadoopSnappy),
];

enum Layout {
    Text { input: Box<TextInput>, codec: Option<Codec> },
    Orc(Columns),
    Parquet(Columns, Option<TimeZone>),
}

struct HdfsReader {
    file_system: Arc<dyn FileSystem>,
    patterns: Vec<String>,
    layout: Arc<Layout>,
    may_be_empty: bool,
}

pub(super) fn configure(parameter: &Param) -> Option<Box<dyn Reader>> {
    let file_system = Access::default_file_system(parameter);
    let patterns = parameter.require("path").items().iter().filter_map(absolute_path).collect();
    let may_be_empty = parameter.get("successOnNoFile").boolean().unwrap_or(false);
    let layout = Arc::new(layout(parameter)?);
    Some(Box::new(HdfsReader { file_system: file_system?, patterns, layout, may_be_empty }))
}

fn layout(parameter: &Param) -> Option<Layout> {
    let file_type = parameter.require("fileType").choice(&[
        ("text", FileType::Text(Flavor::Hive)),
        ("csv", FileType::Text(Flavor::Csv)),
        ("orc", FileType::Orc),
        ("parquet", FileType::Parquet),
    ]);
    let zone = Storage::parquet_zone(parameter);
    parameter.ignore(&["fieldDelimiter", "encoding", "nullFormat", "compress", "skipHeader"]);
    parameter.ignore(&["column", "bufferSize", "parquetSchema", "skipEmptyOrcFile"]);
    Some(match file_type? {
        FileType::Text(flavor) => {
            let codec = parameter.get("compress").choice(&CODECS);
            Layout::Text { input: Box::new(TextInput::configure(parameter, flavor)?), codec }
        }
        FileType::Orc => Layout::Orc(Columns::configure(parameter)?),
        FileType::Parquet => Layout::Parquet(Columns::configure(parameter)?, zone),
    })
}

#[async_trait]
impl Reader for HdfsReader {
    async fn split(&mut self, job: &Context) -> Result<Split> {
        let (file_system, patterns) = (Arc::clone(&self.file_system), self.patterns.clone());
        let found = files::aside(move || files::find(&*file_system, &patterns, Convention::Hadoop));
        let mut found = job.until_cancelled(found).await?;
        refuse_superseded(found.iter().map(|file| file.path.as_str()))?;
        found.retain(|file| file.size > 0);
        if found.is_empty() && !self.may_be_empty {
            let place = self.file_system.url(&self.patterns.join(", "));
            return Err(Error::fatal("there is no file to read")
                .at(place)
                .remedy("Check `path`, or set `successOnNoFile` if an empty folder is right"));
        }
        let tasks = found.into_iter().map(|file| -> Box<dyn ReadTask> {
            let (file_system, layout) = (Arc::clone(&self.file_system), Arc::clone(&self.layout));
            Box::new(FileTask { file_system, layout, path: file.path })
        });
        Ok(Split::new(tasks.collect()))
    }
}

struct FileTask {
    file_system: Arc<dyn FileSystem>,
    layout: Arc<Layout>,
    path: String,
}

#[async_trait]
impl ReadTask for FileTask {
    fn label(&self) -> String {
        self.file_system.url(&self.path)
    }

    async fn read(&self, output: &mut Output) -> Result<()> {
        block_in_place(|| {
            let file = self.file_system.open(&self.path).map_err(unreadable)?;
            match &*self.layout {
                Layout::Text { input, codec } => self.read_text(file, input, *codec, output),
                Layout::Orc(columns) => read_columnar(file, columns, output, orc::read),
                Layout::Parquet(columns, zone) => {
                    read_columnar(file, columns, output, |file, indexes| {
                        parquet::read(file, indexes, zone.clone())
                    })
                }
            }
        })
    }
}

impl FileTask {
    fn read_text(
        &self,
        mut file: Box<dyn FileRead>,
        input: &TextInput,
        codec: Option<Codec>,
        output: &mut Output,
    ) -> Result<()> {
        if let Some(file_type) = columnar_type(&mut file).map_err(unreadable)? {
            return Err(Error::fatal(format!("this file is {file_type}, not text"))
                .remedy(format!("Set `fileType` to `{file_type}`")));
        }
        let by_name = || EXTENSIONS.into_iter().find(|(ending, _)| self.path.ends_with(ending));
        let mut read = |source: &mut dyn Read, name: &str| input.read(source, name, output);
        let name = &self.path;
        match codec.or_else(|| Some(by_name()?.1)).unwrap_or(Codec::Plain) {
            Codec::Plain => files::read_members(file, name, None, &mut read),
            Codec::Common(codec) => files::read_members(file, name, Some(codec), &mut read),
            Codec::Deflate => read(&mut ZlibDecoder::new(BufReader::new(file)), name),
            Codec::HadoopSnappy => read(&mut HadoopSnappy::new(file), name),
            Codec::FramedSnappy => read(&mut snap::read::FrameDecoder::new(file), name),
        }
    }
}

/// Both formats have their mark at either end, which no line of text is likely to.
fn columnar_type(file: &mut Box<dyn FileRead>) -> io::Result<Option<&'static str>> {
    let mut ends = Vec::new();
    file.take(4).read_to_end(&mut ends)?;
    if ends.len() == 4 && (ends.starts_with(b"ORC") || ends == b"PAR1") {
        file.seek(SeekFrom::End(-4))?;
        file.read_to_end(&mut ends)?;
    }
    file.rewind()?;
    Ok(match ends.as_slice() {
        [b'O', b'R', b'C', _, b'O', b'R', b'C', 14..=255] => Some("orc"),
        b"PAR1PAR1" => Some("parquet"),
        _ => None,
    })
}

fn read_columnar(
    file: Box<dyn FileRead>,
    columns: &Columns,
    output: &mut Output,
    open: impl FnOnce(RandomAccess, Option<&[usize]>) -> io::Result<Batches>,
) -> Result<()> {
    let file = RandomAccess::new(file).map_err(unreadable)?;
    let batches = file.decoding(|| open(file.clone(), columns.indexes().as_deref()));
    let mut batches = batches.map_err(unreadable)?;
    while let Some(batch) = file.decoding(|| batches.next().transpose()).map_err(unreadable)? {
        let batch = columns.apply(&batch, output.context())?;
        output.send_blocking(batch)?;
    }
    Ok(())
}
