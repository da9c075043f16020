//! The conformance suite on a bucket, which `mc` copies to and from a local folder.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Bucket, mc};
use crate::conformance::fixtures::{Folder, Format};
use crate::conformance::{Capability, Fixture, Guarantee, Load, Row, TABLE, connectors};
use crate::ods::with;

connectors! {
    oss: reads "ossreader", writes "osswriter" => Objects::new(Folder::txtfile());
    s3_parquet: reads "s3reader", writes "s3writer" => Objects::new(Folder::hdfs(Format::Parquet));
}

struct Objects {
    bucket: Bucket,
    local: Folder,
}

impl Objects {
    fn new(local: Folder) -> Self {
        Self { bucket: Bucket::new(), local }
    }

    fn local_folder(&self) -> PathBuf {
        self.local.reader(TABLE)["path"].as_str().unwrap().into()
    }

    /// The local plugin's keys for the format, and ours for the place.
    fn keys(&self, mut local: Value, object: String) -> Value {
        let keys = local.as_object_mut().unwrap();
        if let Some(format) = keys.remove("fileType") {
            keys.insert("fileFormat".to_owned(), format);
        }
        keys.retain(|key, _| !["path", "fileName", "defaultFS"].contains(&key.as_str()));
        with(with(local, self.bucket.login()), json!({"object": object}))
    }
}

impl Fixture for Objects {
    fn guarantee(&self) -> Guarantee {
        Guarantee::Idempotent
    }

    fn capabilities(&self) -> Vec<Capability> {
        self.local.capabilities()
    }

    fn insert(&self, rows: &[Row]) {
        self.local.insert(rows);
        self.bucket.mc(&["cp", "--recursive", self.local_folder().to_str().unwrap()], "");
    }

    fn rows(&self) -> Vec<Row> {
        let folder = self.local_folder();
        _ = fs::remove_dir_all(&folder);
        mc(&["mirror", &self.bucket.object(""), folder.parent().unwrap().to_str().unwrap()]);
        self.local.rows()
    }

    fn reader(&self, table: &str) -> Value {
        self.keys(self.local.reader(table), format!("{table}/*"))
    }

    fn writer(&self, table: &str, load: Load) -> Value {
        let keys = self.keys(self.local.writer(table, load), format!("{table}/part"));
        if table == TABLE { keys } else { with(keys, json!({"bucket": table})) }
    }
}
