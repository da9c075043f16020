//! `hbase11xwriter`: puts by key, so that writing a row again changes nothing.

mod encode;
mod layout;

use std::sync::Arc;

use arrow_array::RecordBatch;
use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::message;
use dagferry_sync_core::pipeline::crashed;
use dagferry_sync_core::{Context, Guarantee, Param, Repeat, Result, Source, WriteTask, Writer};
use tokio::sync::OnceCell;
use tokio_util::task::AbortOnDropHandle;

use self::layout::Layout;
use crate::client::{Access, Table, TableLock};
use crate::settings::{Settings, TableName};

pub(crate) fn configure(parameter: &Param<'_>) -> Option<Box<dyn Writer>> {
    parameter.ignore(&["writeBufferSize"]);
    let settings = Settings::configure(parameter);
    let table = parameter.require("table").parse(TableName::parse);
    let mode = parameter.require("mode").choice(&[("normal", ())]);
    let wal = parameter.get("walFlag");
    if wal.boolean() == Some(false) {
        wal.warn(message!("hbase-wal-stays-on"));
    }
    let truncate = parameter.get("truncate");
    let truncates = truncate.boolean().unwrap_or(false);
    let is_in_batches = parameter.get("commit").choice(&[("batch", ())]).is_some();
    if truncates && !is_in_batches {
        truncate.fault(message!("hbase-truncate-needs-batch"));
    }
    let max_cell_bytes = settings.as_ref().map_or(usize::MAX, |it| it.max_cell_bytes);
    let layout = Arc::new(Layout::configure(parameter, max_cell_bytes)?);
    let (settings, name, ()) = (settings?, table?, mode?);
    let truncation = truncates.then(Arc::default);
    Some(Box::new(HbaseWriter { settings, name, layout, truncation, table: None, lock: None }))
}

/// It waits for the first rows that fit, so that a job which can write none destroys nothing.
#[derive(Default)]
struct Truncation(OnceCell<()>);

impl Truncation {
    async fn run_once(&self, table: &Table, job: &Context) -> Result<()> {
        let truncate = || async {
            job.committing_early(Repeat::Harmless)?;
            table.truncate(job).await
        };
        self.0.get_or_try_init(truncate).await.copied()
    }
}

struct HbaseWriter {
    settings: Settings,
    name: TableName,
    layout: Arc<Layout>,
    truncation: Option<Arc<Truncation>>,
    /// From `lock` on.
    table: Option<Arc<Table>>,
    lock: Option<TableLock>,
}

impl HbaseWriter {
    async fn table(&self, job: &Context) -> Result<Arc<Table>> {
        match &self.table {
            Some(table) => Ok(Arc::clone(table)),
            None => job.until_cancelled(Table::connect(&self.settings, &self.name)).await,
        }
    }

    async fn unlock(&mut self) {
        if let Some(lock) = self.lock.take() {
            lock.release().await;
        }
    }
}

#[async_trait]
impl Writer for HbaseWriter {
    fn lineage(&self) -> Option<Lineage> {
        Some(Lineage::loading([self.settings.dataset(&self.name)]))
    }

    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        if let Some(schema) = job.noted_schema() {
            self.layout.require_width(schema.fields().len())?;
        }
        self.table(job).await?.require_families(&self.layout.families(), job).await
    }

    async fn lock(&mut self, job: &Context) -> Result<()> {
        if self.table.is_none() {
            let table = self.table(job).await?;
            let access = if self.truncation.is_some() { Access::Exclusive } else { Access::Shared };
            self.lock = TableLock::take(&table, access, job).await?;
            self.table = Some(table);
        }
        Ok(())
    }

    /// A scan of the same table could meet the new rows, or lose the old ones.
    async fn conflicts_with(&self, source: &Source, job: &Context) -> Result<bool> {
        Ok(source.origins.contains(&self.table(job).await?.origin()))
    }

    fn commits_early(&self) -> bool {
        true
    }

    async fn prepare(&mut self, source: &Source, job: &Context) -> Result<()> {
        self.lock(job).await?;
        let table = self.table(job).await?;
        if let Some(schema) = &source.schema {
            self.layout.require_width(schema.fields().len())?;
        }
        // Only a user who may truncate is sure to be allowed to describe the table.
        if self.truncation.is_none() {
            return table.region_starts(job).await.map(drop);
        }
        table.require_families(&self.layout.families(), job).await
    }

    fn guarantee(&self) -> Guarantee {
        Guarantee::Idempotent
    }

    async fn open(&self, task: &Context) -> Result<Box<dyn WriteTask>> {
        let (table, layout) = (self.table(task).await?, Arc::clone(&self.layout));
        let truncation = self.truncation.clone();
        Ok(Box::new(PutTask { table, layout, truncation, task: task.clone(), sending: None }))
    }

    async fn flush(&mut self, job: &Context) -> Result<()> {
        match (&self.lock, &self.table) {
            (Some(lock), Some(table)) => lock.confirm(table, job).await,
            _ => Ok(()),
        }
    }

    fn repeat(&self) -> Repeat {
        Repeat::Harmless
    }

    async fn commit(&mut self, job: &Context) -> Result<()> {
        // There may have been no row to write.
        if let (Some(truncation), Some(table)) = (&self.truncation, &self.table) {
            truncation.run_once(table, job).await?;
        }
        self.unlock().await;
        Ok(())
    }

    async fn abort(&mut self, _job: &Context) -> Result<()> {
        self.unlock().await;
        Ok(())
    }
}

/// Encodes rows while the servers take the ones before. Those finish first, to keep their order.
struct PutTask {
    table: Arc<Table>,
    layout: Arc<Layout>,
    truncation: Option<Arc<Truncation>>,
    task: Context,
    sending: Option<AbortOnDropHandle<Result<()>>>,
}

#[async_trait]
impl WriteTask for PutTask {
    async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let layout = Arc::clone(&self.layout);
        let mut rows = layout.encode(&batch, &self.task)?;
        while let Some(puts) = rows.next_puts(&self.task)? {
            self.finish().await?;
            if let Some(truncation) = &self.truncation {
                truncation.run_once(&self.table, &self.task).await?;
            }
            self.task.committing_early(Repeat::Harmless)?;
            let (table, task, batch) = (Arc::clone(&self.table), self.task.clone(), batch.clone());
            self.sending = Some(AbortOnDropHandle::new(tokio::spawn(async move {
                let refused = table.put(&puts, &task).await?;
                task.report_rejected(&batch, refused).map(drop)
            })));
        }
        Ok(())
    }

    async fn finish(&mut self) -> Result<()> {
        match self.sending.take() {
            Some(sending) => sending.await.unwrap_or_else(crashed),
            None => Ok(()),
        }
    }

    async fn abandon(&mut self) -> Repeat {
        // The attempt has its error already.
        let _ = self.finish().await;
        Repeat::Harmless
    }
}
