//! The files of warehouse tables: ORC, Parquet and delimited text, with Hive's column types.
//!
//! `hdfsreader` and `hdfswriter` are here, because they work on whichever store `defaultFS` names.

mod any_format;
mod ddl;
#[cfg(feature = "orc-parquet")]
mod dictionary;
#[cfg(feature = "orc-parquet")]
mod head;
mod hive_type;
mod input;
#[cfg(feature = "orc-parquet")]
mod memory;
#[cfg(feature = "orc-parquet")]
mod nested;
#[cfg(feature = "orc-parquet")]
mod orc;
mod output;
#[cfg(feature = "orc-parquet")]
mod parquet;
#[cfg(feature = "orc-parquet")]
mod random_access;
#[cfg(feature = "orc-parquet")]
mod statistics;
#[cfg(feature = "orc-parquet")]
mod varint;
#[cfg(feature = "orc-parquet")]
mod widen;

use std::io;

pub use any_format::{file_format, folder_reader, is_columnar};
use dagferry_base::{IntoMessage, message};
use dagferry_sync_core::{Param, Plugin, Plugins};
pub use ddl::{TableDefinition, TableName, Warehouse, identifier, literal};
pub use hive_type::{HiveColumn, HiveType};
pub use output::{Storage, StoredAs, TableFormat, max_file_bytes};

#[cfg(feature = "orc-parquet")]
use {
    arrow_array::RecordBatch,
    dagferry_sync_core::value::{Calendar, seasonal_offsets},
    memory::{group_buffer, group_bytes, recycle},
    random_access::RandomAccess,
    widen::widen,
};

dagferry_base::catalog!("columnar");

pub const WRITER_NAME: &str = "hdfswriter";

pub fn register(plugins: &mut Plugins) {
    plugins.add_reader(Plugin {
        name: "hdfsreader",
        template: r#"{"column": [], "defaultFS": "", "encoding": "UTF-8", "fieldDelimiter": ",",
            "fileType": "orc", "path": ""}"#,
        configure: input::configure,
    });
    plugins.add_writer(Plugin {
        name: WRITER_NAME,
        template: r#"{"column": [], "compress": "", "defaultFS": "", "fieldDelimiter": "",
            "fileName": "", "fileType": "", "path": "", "writeMode": ""}"#,
        configure: output::configure,
    });
}

/// For a `fileType` of ORC or Parquet.
#[cfg(not(feature = "orc-parquet"))]
fn refuse_file_type<T>(parameter: &Param, file_type: &Param) -> Option<T> {
    let left_out = dagferry_sync_core::LeftOut { feature: "orc-parquet", names: "orc parquet" };
    file_type.fault(left_out.explain(&file_type.non_blank()?.to_ascii_lowercase())?);
    // Only those formats know which keys they take.
    parameter.entries();
    None
}

/// A store's path, without doubled slashes or a last one.
pub fn absolute_path(path: &Param) -> Option<String> {
    path.parse(|path| match path.strip_prefix('/') {
        Some(rest) => {
            let parts: Vec<_> = rest.split('/').filter(|part| !part.is_empty()).collect();
            Ok(format!("/{}", parts.join("/")))
        }
        None => Err(message!("columnar-path-not-absolute")),
    })
}

/// Every stripe or row group of a file.
#[cfg(feature = "orc-parquet")]
const ALL_GROUPS: std::ops::Range<usize> = 0..usize::MAX;

/// The rows of one file, in the types of our batches.
#[cfg(feature = "orc-parquet")]
type Batches = Box<dyn Iterator<Item = io::Result<RecordBatch>>>;

/// How many rows to decode at a time so that a batch holds about a megabyte.
pub fn batch_rows(rows: u64, decoded_bytes: u64) -> usize {
    let row_bytes = (decoded_bytes / rows.max(1)).max(1);
    ((1 << 20) / row_bytes).clamp(1, 8192) as usize
}

/// The positions of the columns to read: those `wanted`, in order, or else all `present`.
#[cfg(feature = "orc-parquet")]
fn selection(wanted: Option<&[usize]>, present: usize) -> io::Result<Vec<usize>> {
    match wanted {
        Some([.., last]) if *last >= present => {
            Err(invalid_data(message!("columnar-too-few-columns", index = last, count = present)))
        }
        Some(wanted) => Ok(wanted.to_vec()),
        None => Ok((0..present).collect()),
    }
}

/// `cause` is a message of ours, or a library's error.
fn invalid_data(cause: impl IntoMessage) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into_message().local())
}

#[cfg(test)]
#[cfg(feature = "orc-parquet")]
mod tests;
