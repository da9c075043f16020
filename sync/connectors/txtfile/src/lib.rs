//! `txtfilereader` and `txtfilewriter`: delimited text on the local file system.

use std::sync::Arc;

use dagferry_files::{
    Convention, Destination, FolderReader, FolderWriter, Local, WriteMode, local_path, text_input,
    text_output,
};
use dagferry_sync_core::{Param, Plugin, Plugins, Reader, Writer};

pub fn register(registry: &mut Plugins) {
    registry.add_reader(Plugin {
        name: "txtfilereader",
        template: r#"{"path": [], "encoding": "UTF-8", "column": ["*"], "fieldDelimiter": ","}"#,
        configure: reader,
    });
    registry.add_writer(Plugin {
        name: "txtfilewriter",
        template: r#"{"path": "", "fileName": "", "writeMode": "truncate", "fileFormat": "csv",
            "fieldDelimiter": ",", "dateFormat": ""}"#,
        configure: writer,
    });
}

fn reader(parameter: &Param<'_>) -> Option<Box<dyn Reader>> {
    let patterns = parameter.require("path").items().iter().filter_map(local_path).collect();
    // DataX reads both formats as CSV.
    parameter.ignore(&["fileFormat"]);
    Some(Box::new(FolderReader {
        fs: Arc::new(Local),
        patterns,
        convention: Convention::DataX,
        may_be_empty: false,
        min_part_bytes: FolderReader::min_part_bytes(parameter),
        format: text_input(parameter)?,
    }))
}

fn writer(parameter: &Param<'_>) -> Option<Box<dyn Writer>> {
    let folder = local_path(&parameter.require("path"));
    let (file_name, mode) = (Destination::file_name(parameter), WriteMode::configure(parameter));
    parameter.ignore(&["suffix"]);
    let format = text_output(parameter, String::new());
    let destination = Destination {
        folder: folder?,
        file_name: file_name?,
        mode: mode?,
        max_file_bytes: None,
        keep_empty_files: true,
    };
    Some(Box::new(FolderWriter::new(Arc::new(Local), destination, format?)))
}
