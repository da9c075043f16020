//! `mongodbreader` and `mongodbwriter`.

mod errors;
mod json;
mod reader;
mod server;
mod writer;

use dagferry_sync_core::{Plugin, Plugins};

dagferry_base::catalog!("mongodb");

pub fn register(plugins: &mut Plugins) {
    plugins.add(server::SERVICE);
    plugins.add_reader(Plugin {
        name: "mongodbreader",
        template: r#"{"address": [], "userName": "", "userPassword": "", "dbName": "",
            "collectionName": "", "column": [], "query": ""}"#,
        configure: reader::configure,
    });
    plugins.add_writer(Plugin {
        name: "mongodbwriter",
        template: r#"{"address": [], "userName": "", "userPassword": "", "dbName": "",
            "collectionName": "", "column": [], "writeMode": {"isReplace": "", "replaceKey": ""}}"#,
        configure: writer::configure,
    });
}
