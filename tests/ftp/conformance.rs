//! The conformance suite on a local folder that a server gives access to.

use std::path::Path;

use serde_json::Value;

use super::{login, share};
use crate::conformance::fixtures::Folder;
use crate::conformance::{Capability, Fixture, Guarantee, Load, Row, TABLE, connectors};
use crate::ods::with;

connectors! {
    ftp: reads "ftpreader", writes "ftpwriter" => Served::new("ftp");
    sftp: reads "ftpreader", writes "ftpwriter" => Served::new("sftp");
}

struct Served {
    protocol: &'static str,
    local: Folder,
}

impl Served {
    fn new(protocol: &'static str) -> Self {
        let local = Folder::txtfile();
        share(Path::new(local.reader(TABLE)["path"].as_str().unwrap()).parent().unwrap());
        Self { protocol, local }
    }
}

impl Fixture for Served {
    fn guarantee(&self) -> Guarantee {
        Guarantee::Idempotent
    }

    fn capabilities(&self) -> Vec<Capability> {
        self.local.capabilities()
    }

    fn insert(&self, rows: &[Row]) {
        self.local.insert(rows);
    }

    fn rows(&self) -> Vec<Row> {
        self.local.rows()
    }

    fn reader(&self, table: &str) -> Value {
        with(self.local.reader(table), login(self.protocol))
    }

    fn writer(&self, table: &str, load: Load) -> Value {
        with(self.local.writer(table, load), login(self.protocol))
    }

    fn unwritable(&self) -> Option<&'static str> {
        self.local.unwritable()
    }
}
