//! MaxCompute: tables are described by its REST API, and their rows travel through its tunnel.

mod client;
mod partition;
mod reader;
mod sql;
mod table;
mod types;
mod wire;
mod writer;

use dagferry_sync_core::{Plugin, Plugins};
#[cfg(feature = "fuzzing")]
pub use reader::decode_rows;

dagferry_base::catalog!("odps");

const READER_TEMPLATE: &str = r#"{"odpsServer": "", "accessId": "", "accessKey": "", "project": "",
    "table": "", "partition": [], "column": [], "packageAuthorizedProject": "", "splitMode": ""}"#;
const WRITER_TEMPLATE: &str = r#"{"odpsServer": "", "tunnelServer": "", "accessId": "", "accessKey": "",
    "project": "", "table": "", "partition": "", "column": [], "truncate": true}"#;

pub fn register(plugins: &mut Plugins) {
    plugins.add(client::SERVICE);
    plugins.add_reader(Plugin {
        name: "odpsreader",
        template: READER_TEMPLATE,
        configure: reader::configure,
    });
    plugins.add_writer(Plugin {
        name: "odpswriter",
        template: WRITER_TEMPLATE,
        configure: writer::configure,
    });
}
