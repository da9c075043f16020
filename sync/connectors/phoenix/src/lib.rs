//! Phoenix through its Query Server, in Avatica's protocol: `hbase20xsqlreader` and `hbase20xsqlwriter`.

mod client;
mod proto;
mod reader;
mod split;
mod table;
mod types;
mod writer;

use dagferry_sql::{Dialect, Syntax};
use dagferry_sync_core::{Plugin, Plugins};

dagferry_base::catalog!("phoenix");

const PHOENIX: Dialect = Dialect {
    name: "Phoenix",
    backslash_escapes: true,
    syntax: Syntax { line_comments: &["//"], ..Syntax::STANDARD },
    ..Dialect::STANDARD
};

pub fn register(plugins: &mut Plugins) {
    plugins.add(client::SERVICE);
    plugins.add_reader(Plugin {
        name: "hbase20xsqlreader",
        template: r#"{
            "queryServerAddress": "", "serialization": "PROTOBUF", "schema": "", "table": "",
            "column": [], "splitKey": "", "where": ""
        }"#,
        configure: reader::configure,
    });
    plugins.add_writer(Plugin {
        name: "hbase20xsqlwriter",
        template: r#"{
            "queryServerAddress": "", "serialization": "PROTOBUF", "schema": "", "table": "",
            "column": [], "nullMode": "skip"
        }"#,
        configure: writer::configure,
    });
}
