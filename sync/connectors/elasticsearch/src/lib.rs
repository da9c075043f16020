//! `elasticsearchwriter`, for Elasticsearch and OpenSearch.

mod bulk;
mod cluster;
mod column;
mod config;
mod encode;
mod index;
mod layout;
mod mapping;
mod replacement;
mod values;
mod writer;

use dagferry_sync_core::{Plugin, Plugins};

dagferry_base::catalog!("elasticsearch");

pub fn register(plugins: &mut Plugins) {
    plugins.add(cluster::SERVICE);
    plugins.add_writer(Plugin {
        name: "elasticsearchwriter",
        template: r#"{"endpoint": "", "username": "", "password": "", "index": "",
            "truncate": false, "settings": {}, "column": []}"#,
        configure: writer::configure,
    });
}
