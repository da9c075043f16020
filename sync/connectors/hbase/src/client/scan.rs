//! Reading a range of keys, in whole rows, while its regions move or split.

use bytes::Bytes;
use dagferry_sync_core::{Context, Result};

use super::proto::{RegionSpecifier, Scan, ScanRequest, ScanResponse};
use super::regions::Region;
use super::rpc::{Connection, bad_answer};
use super::{Cells, Cluster, Table};

/// As the server counts it, which is by the cells' size in its own memory.
const PAGE_BYTES: u64 = 2 << 20;
const PAGE_ROWS: u32 = 16_384;

pub(crate) struct Scanner<'a> {
    table: &'a Table,
    /// Its `start_row` follows the rows that were given out.
    scan: Scan,
    /// With the end of its region.
    open: Option<(RegionScanner, Vec<u8>)>,
    is_done: bool,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(table: &'a Table, scan: Scan) -> Self {
        Self { table, scan, open: None, is_done: false }
    }

    /// The cells of some whole rows, or of none.
    pub(crate) async fn next(&mut self, task: &Context) -> Result<Option<Bytes>> {
        let mut backoff = self.table.backoff();
        loop {
            match task.until_cancelled(self.advance()).await {
                Ok(rows) => return Ok(rows),
                Err(error) => {
                    self.open = None;
                    self.table.forget_regions().await;
                    backoff.after(error, task).await?;
                }
            }
        }
    }

    /// Has the server check the scan's families, and our right to read them.
    pub(crate) async fn test(&self, job: &Context) -> Result<()> {
        let test = || async {
            let opened = self.open_region().await;
            if opened.is_err() {
                self.table.forget_regions().await;
            }
            opened?.0.close(&self.table.cluster).await;
            Ok(())
        };
        self.table.backoff().run(job, test).await
    }

    async fn open_region(&self) -> Result<(RegionScanner, Vec<u8>)> {
        let regions = self.table.regions().await?;
        let region = &regions.0[regions.index_of(&self.scan.start_row)?];
        let scanner = RegionScanner::open(&self.table.cluster, region, self.scan.clone()).await?;
        Ok((scanner, region.end.clone()))
    }

    async fn advance(&mut self) -> Result<Option<Bytes>> {
        while !self.is_done {
            let (mut scanner, region_end) = match self.open.take() {
                Some(open) => open,
                None => self.open_region().await?,
            };
            if let Some(rows) = scanner.next().await? {
                if let Some(last) = Cells(&rows).last() {
                    self.go_to([last?.row, &[0]].concat());
                }
                if self.is_done {
                    scanner.close(&self.table.cluster).await;
                } else {
                    self.open = Some((scanner, region_end));
                }
                return Ok(Some(rows));
            }
            scanner.close(&self.table.cluster).await;
            self.go_to(region_end);
        }
        Ok(None)
    }

    /// A scan that starts at its stop key would not be empty: HBase takes it for a get.
    fn go_to(&mut self, key: Vec<u8>) {
        self.is_done =
            key.is_empty() || !self.scan.stop_row.is_empty() && key >= self.scan.stop_row;
        self.scan.start_row = key;
    }
}

/// A scanner on a server, which is always asked for the next page before we use the last.
pub(super) struct RegionScanner {
    connection: Connection,
    id: u64,
    calls: u64,
    is_waiting: bool,
    /// The first cells of a row that may go on in the next page.
    unfinished: Vec<u8>,
}

impl RegionScanner {
    pub(super) async fn open(cluster: &Cluster, region: &Region, scan: Scan) -> Result<Self> {
        let mut connection = cluster.borrow(&region.server).await?;
        let request = ScanRequest {
            region: Some(RegionSpecifier::named(&region.name)),
            scan: Some(Scan { max_result_size: PAGE_BYTES, ..scan }),
            ..ScanRequest::default()
        };
        let answer: ScanResponse = connection.call("Scan", &request).await?;
        let id = answer.scanner_id.ok_or_else(bad_answer)?;
        Ok(Self { connection, id, calls: 0, is_waiting: false, unfinished: Vec::new() })
    }

    pub(super) async fn next(&mut self) -> Result<Option<Bytes>> {
        if self.calls == 0 {
            self.ask().await?;
        }
        if !std::mem::take(&mut self.is_waiting) {
            return Ok(None);
        }
        let (page, mut cells) = self.connection.receive::<ScanResponse>().await?;
        // Before 1.1, only an empty page marks the end.
        let has_more = page.more_results != Some(false)
            && (page.is_heartbeat || page.more_in_region.unwrap_or(!cells.is_empty()));
        if has_more {
            self.ask().await?;
            if cells.is_empty() || page.is_partial.last() == Some(&true) {
                let whole = page.cells_per_result.iter().rev().skip(1).map(|&count| count as usize);
                let mut rest = Cells(&cells);
                rest.by_ref().take(whole.sum()).try_for_each(|cell| cell.map(drop))?;
                let partial = cells.split_off(cells.len() - rest.0.len());
                let rows = if cells.is_empty() { cells } else { self.complete(cells) };
                self.unfinished.extend(&partial);
                return Ok(Some(rows));
            }
        }
        Ok(Some(self.complete(cells)))
    }

    fn complete(&mut self, cells: Bytes) -> Bytes {
        if self.unfinished.is_empty() {
            return cells;
        }
        self.unfinished.extend(&cells);
        std::mem::take(&mut self.unfinished).into()
    }

    async fn ask(&mut self) -> Result<()> {
        let request = ScanRequest {
            scanner_id: Some(self.id),
            rows: PAGE_ROWS,
            sequence: Some(self.calls),
            // A scan for rare columns may find no row for minutes. The server then answers with
            // heartbeats, but only to a client that also takes parts of rows.
            handles_partials: true,
            handles_heartbeats: true,
            ..ScanRequest::default()
        };
        (self.calls, self.is_waiting) = (self.calls + 1, true);
        self.connection.send("Scan", &request, &[]).await
    }

    /// If this fails, the server closes the scanner when its lease ends.
    pub(super) async fn close(mut self, cluster: &Cluster) {
        if self.is_waiting && self.connection.receive::<ScanResponse>().await.is_err() {
            return;
        }
        let request = ScanRequest { scanner_id: Some(self.id), close: true, ..Default::default() };
        if self.connection.call::<ScanResponse>("Scan", &request).await.is_ok() {
            cluster.give_back(self.connection);
        }
    }
}
