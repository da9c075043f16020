//! Elasticsearch and OpenSearch.

use dagferry_sync_core::Plugins;

pub fn register(_plugins: &mut Plugins) {}
