//! `odpswriter`: all tasks share one upload for each partition, and nothing shows until its commit.

mod layout;
mod nested;
mod routing;
mod stage;
mod task;
mod upload;
mod values;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::message;
use dagferry_sql::EscapedSql;
use dagferry_sync_core::columns::is_star;
use dagferry_sync_core::{
    Context, Error, Guarantee, Param, Repeat, Result, Source, TargetColumns, WriteTask, Writer,
};
use regex::Regex;

use self::layout::Layout;
use self::routing::Partitioning;
use self::stage::Stage;
use self::task::Task;
use self::upload::Uploads;
use self::values::Rules;
use crate::client::is_missing_partition;
use crate::partition::Partition;
use crate::reader::Download;
use crate::sql::{self, MAXCOMPUTE};
use crate::table::Table;

struct OdpsWriter {
    table: Arc<Table>,
    columns: Vec<String>,
    partitioning: Partitioning,
    rules: Rules,
    truncates: bool,
    /// `"commit": "batch"`
    may_commit_in_steps: bool,
    block_bytes: u64,
    pre_sql: Vec<EscapedSql>,
    post_sql: Vec<EscapedSql>,
    load: Option<Arc<Load>>,
}

/// What the tasks share.
struct Load {
    layout: Layout,
    stage: Stage,
    uploads: Uploads,
}

pub(crate) fn configure(parameter: &Param<'_>) -> Option<Box<dyn Writer>> {
    parameter.ignore(&[
        "consistencyCommit",
        "checkWithGetSize",
        "enableOverLengthOutput",
        "maxOverLengthOutputCount",
        "dynamicPartitionMemUsageFlushIntervalInMinute",
    ]);
    let mut table = Table::configure(parameter);
    if let (Some(millis), Some(table)) = (parameter.get("writeTimeoutInMs").positive(), &mut table)
    {
        table.client.set_timeout(Duration::from_millis(millis as u64));
    }
    let mode = parameter.get("writeMode");
    if mode.non_blank().is_some() {
        mode.fault(message!("odps-write-mode"));
    }
    let commits = [("atomic", false), ("batch", true)];
    let may_commit_in_steps = parameter.get("commit").choice(&commits).unwrap_or(false);
    let pre_sql = sql::statements(&parameter.get("preSql"));
    if !may_commit_in_steps && let Some(lasting) = pre_sql.iter().find(|it| !only_creates(it)) {
        let sql = lasting.mask(&lasting.sql);
        parameter.get("preSql").fault(message!("odps-cannot-undo", sql));
    }
    let megabytes = parameter.get("blockSizeInMB").positive().unwrap_or(64);
    let truncates = parameter.require("truncate").boolean();
    Some(Box::new(OdpsWriter {
        columns: parameter.require("column").texts(),
        partitioning: Partitioning::configure(parameter),
        rules: Rules::configure(parameter),
        may_commit_in_steps,
        block_bytes: (megabytes.min(512) as u64) << 20,
        pre_sql,
        post_sql: sql::statements(&parameter.get("postSql")),
        load: None,
        truncates: truncates?,
        table: Arc::new(table?),
    }))
}

/// Whether it changes no data, and may run again.
fn only_creates(script: &EscapedSql) -> bool {
    static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"(?i)^\s*(set|(create\s+table|alter\s+table\s+\S+\s+add)\s+if\s+not\s+exists)\b";
        Regex::new(pattern).expect("the pattern is valid")
    });
    MAXCOMPUTE.statements(&script.sql).into_iter().all(|statement| HARMLESS.is_match(statement))
}

impl OdpsWriter {
    async fn plan(&self, job: &Context) -> Result<Layout> {
        let description = self.table.describe(job).await?;
        let layout = Layout::new(&self.columns, &self.partitioning, self.rules, &description, job);
        let layout = layout.map_err(|error| error.at(self.table.place(&Partition::default())))?;
        if layout.fixed_partition().is_none() && !self.truncates && !self.may_commit_in_steps {
            return Err(Error::bad_job(message!("odps-appends-in-steps")));
        }
        Ok(layout)
    }

    fn load(&self) -> Result<&Arc<Load>> {
        self.load.as_ref().ok_or_else(|| Error::internal("the writer is not prepared"))
    }
}

#[async_trait]
impl Writer for OdpsWriter {
    fn lineage(&self) -> Option<Lineage> {
        let partition = self.partitioning.named(&self.columns);
        Some(Lineage::loading([self.table.dataset().in_partition(partition.0)]))
    }

    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        match self.pre_sql.is_empty() {
            true => self.plan(job).await.map(drop),
            false => self.table.check_login(job).await,
        }
    }

    async fn needs_row_order(&self, _job: &Context) -> bool {
        false
    }

    fn commits_early(&self) -> bool {
        !self.pre_sql.iter().all(only_creates)
    }

    async fn prepare(&mut self, _source: &Source, job: &Context) -> Result<()> {
        if self.commits_early() {
            self.table.check_login(job).await?;
            job.committing_early(self.repeat())?;
        }
        self.table.run_all(&self.pre_sql, job).await.map_err(|error| error.at("preSql"))?;
        let layout = self.plan(job).await?;
        let uploads =
            Uploads::new(Arc::clone(&self.table), layout.table_columns.clone(), self.truncates);
        self.load = Some(Arc::new(Load { layout, stage: Stage::new(self.block_bytes), uploads }));
        Ok(())
    }

    /// Each partition has a commit of its own.
    fn guarantee(&self) -> Guarantee {
        match self.load.as_ref().map(|load| load.layout.fixed_partition()) {
            Some(None) if self.truncates => Guarantee::Idempotent,
            Some(None) => Guarantee::AtLeastOnce,
            _ => Guarantee::Atomic,
        }
    }

    fn columns(&self) -> TargetColumns {
        match &self.load {
            Some(load) => load.layout.target_columns(),
            None if is_star(&self.columns) => TargetColumns::Unnamed,
            None => TargetColumns::named(&self.columns),
        }
    }

    async fn open(&self, task: &Context) -> Result<Box<dyn WriteTask>> {
        Ok(Box::new(Task::new(Arc::clone(self.load()?), task.clone())))
    }

    async fn replaced_rows(&self, job: &Context) -> Result<Option<u64>> {
        let Some(load) = self.load.as_ref().filter(|_| !self.commits_early()) else {
            return Ok(None);
        };
        if !self.truncates {
            return Ok(Some(0));
        }
        let mut partitions = load.stage.partitions();
        partitions.extend(load.uploads.partitions());
        partitions.extend(load.layout.fixed_partition().cloned());
        let mut rows = 0;
        for partition in partitions {
            rows += match Download::open(&self.table, partition, job).await {
                Err(error) if is_missing_partition(&error) => 0,
                download => download?.rows,
            };
        }
        Ok(Some(rows))
    }

    async fn flush(&mut self, job: &Context) -> Result<()> {
        let load = self.load()?;
        let mut rest = load.stage.take();
        // With no rows, the partition must still be made or emptied.
        if let Some(partition) = load.layout.fixed_partition()
            && load.uploads.partitions().is_empty()
        {
            rest.include(partition);
        }
        load.uploads.send(rest, job).await?;
        load.uploads.check(job).await
    }

    fn repeat(&self) -> Repeat {
        if self.truncates { Repeat::Harmless } else { Repeat::Doubles }
    }

    async fn commit(&mut self, job: &Context) -> Result<()> {
        self.load()?.uploads.commit(job).await
    }

    async fn finish(&mut self, job: &Context) -> Result<()> {
        self.table.run_all(&self.post_sql, job).await.map_err(|error| error.at("postSql"))
    }

    /// The server discards an upload that is not committed within a day.
    async fn abort(&mut self, _job: &Context) -> Result<()> {
        self.load = None;
        Ok(())
    }
}
