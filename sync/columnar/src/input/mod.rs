//! `hdfsreader`.

#[cfg(feature = "orc-parquet")]
mod columnar;
#[cfg(feature = "orc-parquet")]
mod layout;
#[cfg(feature = "orc-parquet")]
mod partitions;
mod snappy;
mod text;

use std::sync::Arc;

use dagferry_files::delimited::Flavor;
use dagferry_files::{Convention, FolderReader, InputFormat, Stores};
use dagferry_sync_core::{Param, Reader};

use self::text::HadoopText;

use crate::{Storage, absolute_path};
#[cfg(feature = "orc-parquet")]
use {
    self::columnar::{ColumnarInput, Format},
    crate::parquet::WriterZone,
    dagferry_sync_core::Context,
};

#[derive(Clone, Copy)]
enum FileType {
    Text(Flavor),
    Orc,
    Parquet,
}

pub(crate) fn configure(parameter: &Param) -> Option<Box<dyn Reader>> {
    let fs = Stores::configure_default(parameter);
    let patterns = parameter.require("path").items().iter().filter_map(absolute_path).collect();
    let may_be_empty = parameter.get("successOnNoFile").boolean().unwrap_or(false);
    let min_part_bytes = FolderReader::min_part_bytes(parameter);
    let (format, convention) =
        (format(parameter, &parameter.require("fileType"))?, Convention::Hadoop);
    Some(Box::new(FolderReader {
        fs: fs?,
        patterns,
        convention,
        format,
        may_be_empty,
        min_part_bytes,
    }))
}

pub(crate) fn format(parameter: &Param, key: &Param) -> Option<Arc<dyn InputFormat>> {
    let file_type = key.choice(&[
        ("text", FileType::Text(Flavor::Hive)),
        ("csv", FileType::Text(Flavor::Csv)),
        ("orc", FileType::Orc),
        ("parquet", FileType::Parquet),
    ]);

    #[cfg_attr(not(feature = "orc-parquet"), expect(unused_variables))]
    let zone = Storage::parquet_zone(parameter);
    parameter.ignore(&["fieldDelimiter", "encoding", "nullFormat", "compress", "skipHeader"]);
    parameter.ignore(&["column", "bufferSize", "parquetSchema", "skipEmptyOrcFile"]);
    Some(match file_type? {
        FileType::Text(flavor) => Arc::new(HadoopText::configure(parameter, flavor)?),
        #[cfg(feature = "orc-parquet")]
        FileType::Orc => Arc::new(ColumnarInput::configure(parameter, Format::Orc)?),
        #[cfg(feature = "orc-parquet")]
        FileType::Parquet => {
            let unknown = || WriterZone::Unknown { job: parameter.formats().zone.clone() };
            let format = Format::Parquet(zone.map_or_else(unknown, WriterZone::Given));
            Arc::new(ColumnarInput::configure(parameter, format)?)
        }
        #[cfg(not(feature = "orc-parquet"))]
        FileType::Orc | FileType::Parquet => return crate::refuse_file_type(parameter, key),
    })
}

/// Reads all columns of the files that were written with this storage, unless that is text.
#[cfg(feature = "orc-parquet")]
pub(crate) fn of_written(storage: &Storage, job: &Context) -> Option<Arc<dyn InputFormat>> {
    let format = match storage {
        Storage::Text(_) => return None,
        Storage::Orc(..) => Format::Orc,
        Storage::Parquet { dialect, .. } => {
            let unknown = || WriterZone::Unknown { job: job.formats().zone.clone() };
            Format::Parquet(dialect.zone.clone().map_or_else(unknown, WriterZone::Given))
        }
    };
    Some(Arc::new(ColumnarInput::of_all_columns(format)))
}
