//! HBase over ZooKeeper and its own protocol: `hbase11xreader` and `hbase11xwriter`.

mod client;
mod escaped;
mod reader;
mod settings;
mod writer;

#[cfg(feature = "fuzzing")]
pub use client::decode_reply;
use dagferry_base::message;
use dagferry_sync_core::{Plugin, Plugins};

dagferry_base::catalog!("hbase");

pub fn register(plugins: &mut Plugins) {
    plugins.add(settings::SERVICE);
    plugins.add_reader(Plugin {
        name: "hbase11xreader",
        template: r#"{
            "hbaseConfig": {"hbase.zookeeper.quorum": ""}, "table": "", "encoding": "", "mode": "",
            "column": [], "range": {"startRowkey": "", "endRowkey": "", "isBinaryRowkey": true}
        }"#,
        configure: reader::configure,
    });
    plugins.add_writer(Plugin {
        name: "hbase11xwriter",
        template: r#"{
            "hbaseConfig": {"hbase.zookeeper.quorum": ""}, "table": "", "encoding": "", "mode": "",
            "rowkeyColumn": [], "column": [], "versionColumn": {"index": "", "value": ""}
        }"#,
        configure: writer::configure,
    });
    for name in ["hbase094xreader", "hbase094xwriter"] {
        plugins.add_alternative(name, |name| {
            message!("hbase-094-plugin", name, newer = name.replace("094x", "11x"))
        });
    }
    for name in ["hbase11xsqlreader", "hbase11xsqlwriter"] {
        plugins.add_alternative(name, |name| {
            message!("hbase-embedded-phoenix", name, newer = name.replace("11x", "20x"))
        });
    }
}
