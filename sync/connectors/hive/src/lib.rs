//! HiveServer2 as a database, and `hivewriter`.

mod appending;
mod catalog;
mod client;
mod column_mapping;
mod description;
mod discovery;
mod driver;
mod endpoint;
mod files;
mod partition;
mod pending;
mod read_back;
mod text_limits;
mod url;
mod widening;
mod writer;

#[cfg(feature = "fuzzing")]
pub use client::decode_reply;
use dagferry_columnar::Warehouse;
use dagferry_files::AppendableWriter;
use dagferry_sql::Driver;
use dagferry_sync_core::{Plugin, Plugins};
use driver::locate;

dagferry_base::catalog!("hive");

const URL_PREFIX: &str = "jdbc:hive2:";
const WRITER_NAME: &str = "hivewriter";

pub fn register(registry: &mut Plugins) {
    registry.add(Driver { prefixes: &[URL_PREFIX], locate });
    registry.add(Warehouse { url_prefix: URL_PREFIX, writer: WRITER_NAME });
    registry.add(AppendableWriter { tables_of: appending::tables_of });
    registry.add_writer(Plugin {
        name: WRITER_NAME,
        template: r#"{"jdbcUrl": "", "partition": {}, "password": "", "table": "", "username": ""}"#,
        configure: writer::configure,
    });
}
