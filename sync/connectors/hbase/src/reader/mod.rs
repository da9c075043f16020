//! `hbase11xreader`: a task for each region.

mod decode;
mod rows;
mod versions;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::RecordBatch;
use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::message;
use dagferry_sync_core::{Context, Output, Param, ReadTask, Reader, Result, Split};

use self::rows::{RowLayout, Rows};
use self::versions::{VersionLayout, Versions};
use crate::client::proto::{Family, Scan};
use crate::client::{Cell, Cells, Scanner, Table};
use crate::escaped::{Escaped, unescape};
use crate::settings::{ColumnName, Settings, TableName};

pub(crate) fn configure(parameter: &Param<'_>) -> Option<Box<dyn Reader>> {
    // Pages are sized by their bytes, and a row is never cut.
    parameter.ignore(&["scanCacheSize", "scanBatchSize"]);
    let settings = Settings::configure(parameter);
    let table = parameter.require("table").parse(TableName::parse);
    let modes = [("normal", false), ("multiVersionFixedColumn", true)];
    let has_versions = parameter.require("mode").choice(&modes);
    let range = range(&parameter.get("range"));
    let columns = decode::configure_columns(parameter);
    let layout = match has_versions? {
        true => Layout::Versions(VersionLayout::configure(parameter, columns)?),
        false => Layout::Rows(RowLayout::configure(parameter, columns)?),
    };
    let (settings, table, layout) = (settings?, table?, Arc::new(layout));
    Some(Box::new(HbaseReader { settings, table, range: range?, layout }))
}

/// From `start` up to `end`. An empty key is no limit.
#[derive(Clone)]
struct KeyRange {
    start: Vec<u8>,
    end: Vec<u8>,
}

fn range(range: &Param<'_>) -> Option<KeyRange> {
    let is_binary = range.get("isBinaryRowkey").boolean().unwrap_or(false);
    let [start, end] = ["startRowkey", "endRowkey"].map(|name| {
        let key = range.get(name);
        match key.text().filter(|text| !text.trim().is_empty()).unwrap_or_default() {
            text if is_binary => unescape(&text).map_err(|cause| key.fault(cause)).ok(),
            text => Some(text.into_bytes()),
        }
    });
    let (start, end) = (start?, end?);
    if !end.is_empty() && start > end {
        range.fault(message!("hbase-range-reversed"));
        return None;
    }
    Some(KeyRange { start, end })
}

enum Layout {
    Rows(RowLayout),
    Versions(VersionLayout),
}

/// Gathers cells into a batch.
trait Collector: Send {
    /// Whether a batch may end before this cell.
    fn starts_record(&self, cell: &Cell<'_>) -> bool;

    fn push(&mut self, cell: &Cell<'_>);

    /// The records that it holds, and their bytes.
    fn size(&self) -> (usize, usize);

    /// Reports the dirty records, and gives the others.
    fn finish(&mut self, task: &Context) -> Result<RecordBatch>;
}

struct HbaseReader {
    settings: Settings,
    table: TableName,
    range: KeyRange,
    layout: Arc<Layout>,
}

impl HbaseReader {
    fn scan(&self, range: KeyRange) -> Scan {
        let (columns, max_versions): (Vec<&ColumnName>, _) = match &*self.layout {
            Layout::Rows(layout) => (layout.stored().collect(), None),
            Layout::Versions(layout) => (layout.stored().collect(), Some(layout.max_versions)),
        };
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for (family, qualifier) in columns.iter().map(|name| name.as_bytes()) {
            families.entry(family.to_vec()).or_default().push(qualifier.to_vec());
        }
        let families = families.into_iter().map(|(name, qualifiers)| Family { name, qualifiers });
        let KeyRange { start: start_row, end: stop_row } = range;
        // A full scan would push what others need out of the server's cache.
        let (families, cache_blocks) = (families.collect(), false);
        Scan { families, start_row, stop_row, max_versions, cache_blocks, ..Scan::default() }
    }
}

#[async_trait]
impl Reader for HbaseReader {
    async fn split(&mut self, job: &Context) -> Result<Split> {
        let table = job.until_cancelled(Table::connect(&self.settings, &self.table)).await?;
        Scanner::new(&table, self.scan(self.range.clone())).test(job).await?;
        let KeyRange { start, end } = self.range.clone();
        let mut cuts = table.region_starts(job).await?;
        cuts.retain(|key| *key > start && (end.is_empty() || *key < end));
        cuts.dedup();
        let bounds = [vec![start], cuts, vec![end]].concat();
        let task = |pair: &[Vec<u8>]| -> Box<dyn ReadTask> {
            let scan = self.scan(KeyRange { start: pair[0].clone(), end: pair[1].clone() });
            let (table, layout) = (Arc::clone(&table), Arc::clone(&self.layout));
            Box::new(RangeTask { table, name: self.table.to_string(), scan, layout })
        };
        let tasks = bounds.windows(2).map(task).collect();
        Ok(Split { tasks, schema: None, origins: vec![table.origin()] })
    }

    fn lineage(&self) -> Option<Lineage> {
        Some(Lineage::reading([self.settings.dataset(&self.table)]))
    }
}

struct RangeTask {
    table: Arc<Table>,
    name: String,
    scan: Scan,
    layout: Arc<Layout>,
}

impl RangeTask {
    async fn collect(&self, mut collector: impl Collector, output: &mut Output) -> Result<()> {
        let task = output.context().clone();
        let mut scanner = Scanner::new(&self.table, self.scan.clone());
        while let Some(page) = scanner.next(&task).await? {
            for cell in Cells(&page) {
                let (cell, (rows, bytes)) = (cell?, collector.size());
                if output.is_full(rows, bytes) && collector.starts_record(&cell) {
                    output.send(collector.finish(&task)?).await?;
                }
                collector.push(&cell);
            }
        }
        output.send(collector.finish(&task)?).await
    }
}

#[async_trait]
impl ReadTask for RangeTask {
    fn label(&self) -> String {
        let Scan { start_row, stop_row, .. } = &self.scan;
        format!("{} [{}, {})", self.name, Escaped(start_row), Escaped(stop_row))
    }

    async fn read(&self, output: &mut Output) -> Result<()> {
        // HBase would take this for a get, and give the row that the range excludes.
        if !self.scan.stop_row.is_empty() && self.scan.start_row == self.scan.stop_row {
            return Ok(());
        }
        match &*self.layout {
            Layout::Rows(layout) => self.collect(Rows::new(layout), output).await,
            Layout::Versions(layout) => self.collect(Versions::new(layout), output).await,
        }
    }
}
