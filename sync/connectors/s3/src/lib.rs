//! S3, OSS and other stores that speak S3's protocol: `s3://`, `s3a://` and `oss://`, and the
//! plugins `s3reader`, `s3writer`, `ossreader` and `osswriter`.

mod bucket;
mod plugins;
mod publisher;
mod settings;
mod single_object;
mod transport;
mod upload;

use std::sync::Arc;

use dagferry_files::{Scheme, StoreEndpoint};
use dagferry_sync_core::{Plugin, Plugins, Service};
use tokio::runtime::Handle;

use self::bucket::Bucket;
use self::settings::{Flavor, Settings};

dagferry_base::catalog!("s3");

const SERVICE: Service = Service {
    prefixes: &["s3:", "s3a:", "oss:"],
    locate: |source| {
        Ok(Box::new(StoreEndpoint(Arc::new(Bucket::new(Settings::of_source(source)?)))))
    },
};

const READER_TEMPLATE: &str = r#"{"endpoint": "", "accessId": "", "accessKey": "", "bucket": "",
    "object": [], "column": ["*"], "encoding": "UTF-8", "fieldDelimiter": ",", "compress": ""}"#;
const WRITER_TEMPLATE: &str = r#"{"endpoint": "", "accessId": "", "accessKey": "", "bucket": "",
    "object": "", "writeMode": "truncate", "fileFormat": "csv", "encoding": "UTF-8"}"#;

pub fn register(registry: &mut Plugins) {
    registry.add(SERVICE);
    for name in ["s3", "s3a", "oss"] {
        registry.add(Scheme::new(name, |url, options| {
            Ok(Arc::new(Bucket::new(Settings::of_store(url, options)?)))
        }));
    }
    registry.add_reader(Plugin {
        name: "s3reader",
        template: READER_TEMPLATE,
        configure: |parameter| plugins::reader(parameter, Flavor::S3),
    });
    registry.add_reader(Plugin {
        name: "ossreader",
        template: READER_TEMPLATE,
        configure: |parameter| plugins::reader(parameter, Flavor::Oss),
    });
    registry.add_writer(Plugin {
        name: "s3writer",
        template: WRITER_TEMPLATE,
        configure: |parameter| plugins::writer(parameter, Flavor::S3),
    });
    registry.add_writer(Plugin {
        name: "osswriter",
        template: WRITER_TEMPLATE,
        configure: |parameter| plugins::writer(parameter, Flavor::Oss),
    });
}

/// Stores are called from threads that may block.
fn block_on<T>(call: impl Future<Output = T>) -> T {
    Handle::current().block_on(call)
}
