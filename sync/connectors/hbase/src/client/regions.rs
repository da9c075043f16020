//! Which server has which keys of a table.

use std::sync::Arc;

use dagferry_base::message;
use dagferry_http::Backoff;
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::{Context, Error, Result};
use prost::Message;
use tokio::sync::Mutex;

use super::proto::{Family, RegionInfo, Scan, TableState};
use super::rpc::bad_answer;
use super::scan::RegionScanner;
use super::{Cells, Cluster, MAGIC, META_NODE};
use crate::escaped::Escaped;
use crate::settings::{Settings, TableName};

const META_REGION: &[u8] = b"hbase:meta,,1";
const DISABLED: i32 = 1;

#[derive(Clone, Default)]
pub(super) struct Region {
    pub(super) name: Vec<u8>,
    pub(super) start: Vec<u8>,
    /// Empty for the last region.
    pub(super) end: Vec<u8>,
    /// Empty while it has none.
    pub(super) server: String,
}

/// In the order of their keys. While regions split or merge, some keys may be in none.
pub(super) struct Regions(pub(super) Vec<Region>);

impl Regions {
    pub(super) fn index_of(&self, key: &[u8]) -> Result<usize> {
        let index = self.0.partition_point(|region| *region.start <= *key).checked_sub(1);
        let serves = |region: &Region| {
            (region.end.is_empty() || *key < *region.end) && !region.server.is_empty()
        };
        index.filter(|&index| serves(&self.0[index])).ok_or_else(|| {
            Error::transient(message!("hbase-no-region", key = Escaped(key).to_string()))
        })
    }
}

pub(crate) struct Table {
    pub(super) cluster: Cluster,
    pub(super) name: TableName,
    regions: Mutex<Option<Arc<Regions>>>,
}

impl Table {
    pub(crate) async fn connect(settings: &Settings, name: &TableName) -> Result<Arc<Self>> {
        let cluster = Cluster::connect(settings).await?;
        Ok(Arc::new(Self { cluster, name: name.clone(), regions: Mutex::default() }))
    }

    /// Equal for a reader and a writer of one table.
    pub(crate) fn origin(&self) -> String {
        format!("hbase:{}/{}", self.cluster.id, self.name)
    }

    /// The first key of each region. Fails if the table is missing or disabled.
    pub(crate) async fn region_starts(&self, job: &Context) -> Result<Vec<Vec<u8>>> {
        let regions = self.backoff().run(job, || self.regions()).await?;
        Ok(regions.0.iter().map(|region| region.start.clone()).collect())
    }

    pub(super) fn backoff(&self) -> Backoff {
        self.cluster.settings.backoff
    }

    pub(super) async fn regions(&self) -> Result<Arc<Regions>> {
        let mut known = self.regions.lock().await;
        if let Some(regions) = &*known {
            return Ok(Arc::clone(regions));
        }
        let listed = self.cluster.list_regions(&self.name).await;
        let listed = listed.inspect_err(|_| lock(&self.cluster.idle).clear())?;
        Ok(Arc::clone(known.insert(Arc::new(listed))))
    }

    /// After a failure: a region may have moved, and a server may have closed its connections.
    pub(super) async fn forget_regions(&self) {
        *self.regions.lock().await = None;
        lock(&self.cluster.idle).clear();
    }
}

impl Cluster {
    pub(crate) async fn test(&self) -> Result<()> {
        self.read_meta("hbase:namespace").await.map(drop)
    }

    /// The table's state, in a row of its name (from HBase 2 on), and a row for each region.
    async fn read_meta(&self, table: &str) -> Result<Vec<u8>> {
        let server = self.server_in(META_NODE).await?;
        let meta = Region { name: META_REGION.into(), server, ..Region::default() };
        let family = |name: &str, qualifiers: &[&str]| Family {
            name: name.into(),
            qualifiers: qualifiers.iter().map(|&it| it.into()).collect(),
        };
        let mut scan = Scan {
            families: vec![family("info", &["regioninfo", "server"]), family("table", &["state"])],
            start_row: table.into(),
            // A region's name is `table,start,id`, and no table's name holds a space.
            stop_row: format!("{table} ,,").into(),
            cache_blocks: true,
            ..Scan::default()
        };
        let mut scanner = match RegionScanner::open(self, &meta, scan.clone()).await {
            Err(error) if error.message().code() == "hbase-no-family" => {
                scan.families.pop();
                scan.start_row = format!("{table},,").into();
                RegionScanner::open(self, &meta, scan).await?
            }
            scanner => scanner?,
        };
        let mut cells = Vec::new();
        while let Some(rows) = scanner.next().await? {
            cells.extend(rows);
        }
        scanner.close(self).await;
        Ok(cells)
    }

    async fn list_regions(&self, table: &TableName) -> Result<Regions> {
        let table = table.to_string();
        let (mut regions, mut exists) = (Vec::<Region>::new(), false);
        for cell in Cells(&self.read_meta(&table).await?) {
            let cell = cell?;
            exists = true;
            match cell.column.1 {
                b"state" => {
                    if TableState::decode(cell.value).is_ok_and(|it| it.state == DISABLED) {
                        return Err(Error::fatal(message!("hbase-table-disabled", table)));
                    }
                }
                b"regioninfo" => {
                    let info = cell.value.strip_prefix(MAGIC).map(RegionInfo::decode);
                    let info = info.and_then(Result::ok).ok_or_else(bad_answer)?;
                    if !info.is_offline && !info.is_split {
                        let (name, start, end) = (cell.row.into(), info.start_key, info.end_key);
                        regions.push(Region { name, start, end, server: String::new() });
                    }
                }
                _ => {
                    if let Some(region) = regions.last_mut().filter(|it| it.name == cell.row) {
                        region.server = String::from_utf8_lossy(cell.value).into();
                    }
                }
            }
        }
        exists.then_some(Regions(regions)).ok_or_else(|| table_missing(&table))
    }
}

pub(super) fn table_missing(table: &str) -> Error {
    Error::permanent(message!("hbase-table-missing", table))
}
