//! For the plugins of one store, whose `fileFormat` chooses between the formats of `txtfilereader`
//! and `txtfilewriter`, and ORC or Parquet as `hdfsreader` and `hdfswriter` have them.

use std::sync::Arc;

use dagferry_files::{Convention, FileFormat, FileSystem, FolderReader, text_input, text_output};
use dagferry_sync_core::Param;

use crate::{StoredAs, input, output};

const KEY: &str = "fileFormat";

pub fn is_columnar(parameter: &Param) -> bool {
    let format = parameter.get(KEY).non_blank().and_then(|name| name.parse().ok());
    matches!(format, Some(StoredAs::Orc | StoredAs::Parquet))
}

/// `fs` is `None` after a fault, when the other keys must still be read.
pub fn folder_reader(
    parameter: &Param,
    fs: Option<Arc<dyn FileSystem>>,
    patterns: Vec<String>,
) -> Option<FolderReader> {
    let key = parameter.get(KEY);
    let (format, convention) = if is_columnar(parameter) {
        (input::format(parameter, &key), Convention::Hadoop)
    } else {
        // DataX reads both text formats as CSV.
        key.choice(&["csv", "text", "orc", "parquet"].map(|name| (name, ())));
        (text_input(parameter), Convention::DataX)
    };
    Some(FolderReader {
        min_part_bytes: FolderReader::min_part_bytes(parameter),
        fs: fs?,
        patterns,
        convention,
        format: format?,
        may_be_empty: false,
    })
}

/// The names of text files end in `suffix`.
pub fn file_format(
    parameter: &Param,
    suffix: impl FnOnce() -> String,
) -> Option<Arc<dyn FileFormat>> {
    match is_columnar(parameter) {
        true => output::format(parameter, &parameter.get(KEY)),
        false => text_output(parameter, suffix()),
    }
}
