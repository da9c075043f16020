//! `hdfswriter`.

#[cfg(feature = "orc-parquet")]
mod encoders;
mod fit;
mod format;

use std::sync::Arc;

use dagferry_base::message;
use dagferry_files::{Destination, FileFormat, FolderWriter, Stores, WriteMode};
use dagferry_sync_core::delimited::{Dialect, Protection};
#[cfg(feature = "orc-parquet")]
use dagferry_sync_core::value::{Calendar, TimestampDialect};
use dagferry_sync_core::{Param, Writer};

pub use self::format::{Storage, StoredAs, TableFormat};
use crate::{HiveColumn, absolute_path};

const DEFAULT_FILE_BYTES: u64 = 1 << 30;

pub(crate) fn configure(parameter: &Param) -> Option<Box<dyn Writer>> {
    let file_system = Stores::configure_default(parameter);
    let folder = folder(&parameter.require("path"));
    let file_name = file_name(parameter);
    let mode = WriteMode::configure(parameter);
    let max_file_bytes = max_file_bytes(parameter);
    let format = format(parameter, &parameter.require("fileType"));

    let destination = Destination {
        folder: folder?,
        file_name: file_name?,
        mode: mode?,
        max_file_bytes: Some(max_file_bytes),
        keep_empty_files: false,
    };
    Some(Box::new(FolderWriter::new(file_system?, destination, format?)))
}

/// `key` names the file type.
pub(crate) fn format(parameter: &Param, key: &Param) -> Option<Arc<dyn FileFormat>> {
    let (columns, storage) = (columns(&parameter.require("column")), storage(parameter, key));
    Some(Arc::new(TableFormat { columns: columns?.into(), storage: storage? }))
}

/// The size at which a task goes on in a new file.
pub fn max_file_bytes(parameter: &Param) -> u64 {
    parameter.get("maxFileBytes").positive().map_or(DEFAULT_FILE_BYTES, |bytes| bytes as u64)
}

fn folder(path: &Param) -> Option<String> {
    let folder = absolute_path(path)?;
    if folder.contains(['*', '?']) {
        path.fault(message!("columnar-wildcard-in-folder"));
    }
    Some(folder)
}

fn file_name(parameter: &Param) -> Option<String> {
    Destination::file_name(parameter).inspect(|name| {
        if name.starts_with('_') {
            parameter.get("fileName").fault(message!("columnar-hidden-file-name"));
        }
    })
}

fn columns(list: &Param) -> Option<Vec<HiveColumn>> {
    let columns = list.items().into_iter().map(|item| {
        let name = item.require("name").non_blank();
        let kind = item.require("type").parse(str::parse);
        Some(HiveColumn { name: name?.trim_matches('`').to_owned(), kind: kind? })
    });
    // Collected twice, so that a fault in one column does not hide the next.
    columns.collect::<Vec<_>>().into_iter().collect()
}

fn storage(parameter: &Param, key: &Param) -> Option<Storage> {
    let file_type = key.choice(&StoredAs::NAMES);
    let compress = parameter.get("compress");
    let codec = compress.non_blank();
    #[cfg_attr(not(feature = "orc-parquet"), expect(unused_variables))]
    let zone = Storage::parquet_zone(parameter);
    let given_null = parameter.null_format();
    let null = Some(given_null.clone().unwrap_or_default());
    let protection = Protection::configure(parameter);
    let encoding = parameter.get("encoding").encoding().unwrap_or(encoding_rs::UTF_8);
    parameter.ignore(&["fieldDelimiter", "useRawDataTransf", "dataxParquetMode"]);

    let storage = match file_type? {
        StoredAs::Text => {
            if encoding != encoding_rs::UTF_8 {
                parameter
                    .get("encoding")
                    .warn(message!("columnar-encoding-differs", encoding = encoding.name()));
            }
            let field = parameter.get("fieldDelimiter");
            if !field.is_present() {
                parameter.require("fieldDelimiter");
            }
            let dialect =
                Dialect { field: field.delimiter()?, line: "\n".into(), null, protection };
            dialect.check(parameter);
            let text = Storage::text(dialect, encoding, codec.as_deref());
            if given_null.is_some() { text } else { text.map(Storage::keeping_null_apart) }
        }
        #[cfg(not(feature = "orc-parquet"))]
        StoredAs::Orc | StoredAs::Parquet => return crate::refuse_file_type(parameter, key),
        #[cfg(feature = "orc-parquet")]
        StoredAs::Orc => Storage::orc(codec.as_deref(), Calendar::Gregorian),
        #[cfg(feature = "orc-parquet")]
        StoredAs::Parquet => {
            refuse_repeated_names(&parameter.get("column"));
            // A job that names a zone wants the files that Hive and Spark write there.
            let calendar = if zone.is_some() { Calendar::Hybrid } else { Calendar::Gregorian };
            Storage::parquet(codec.as_deref(), TimestampDialect { calendar, zone })
        }
    };
    storage.map_err(|cause| compress.fault(cause)).ok()
}

/// Parquet's readers find a column by its name.
#[cfg(feature = "orc-parquet")]
fn refuse_repeated_names(list: &Param) {
    let mut seen = std::collections::HashSet::new();
    for name in list.items().iter().map(|item| item.get("name")) {
        if name.non_blank().is_some_and(|name| !seen.insert(name.to_lowercase())) {
            name.fault(message!("columnar-duplicate-column"));
        }
    }
}
