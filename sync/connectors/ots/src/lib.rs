//! Tablestore's wide-column tables.

mod client;
mod plain_buffer;
mod protocol;
mod reader;
mod table;
mod unsupported;
mod writer;

use dagferry_sync_core::{Plugin, Plugins};

dagferry_base::catalog!("ots");

const READER_TEMPLATE: &str = r#"{"endpoint": "", "accessId": "", "accessKey": "", "instanceName": "",
    "table": "", "column": [], "range": {"begin": [], "end": []}}"#;
const WRITER_TEMPLATE: &str = r#"{"endpoint": "", "accessId": "", "accessKey": "", "instanceName": "",
    "table": "", "primaryKey": [], "column": [], "writeMode": "PutRow"}"#;

pub fn register(plugins: &mut Plugins) {
    plugins.add(client::SERVICE);
    plugins.add_reader(Plugin {
        name: "otsreader",
        template: READER_TEMPLATE,
        configure: reader::configure,
    });
    plugins.add_writer(Plugin {
        name: "otswriter",
        template: WRITER_TEMPLATE,
        configure: writer::configure,
    });
}

#[cfg(feature = "fuzzing")]
pub fn decode_rows(bytes: &[u8]) {
    let mut rows = plain_buffer::Rows::new(bytes);
    while let Ok(Some(_)) = rows.next_row() {}
}
