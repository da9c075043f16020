//! The writer of every SQL database: `mysqlwriter`, `rdbmswriter` and the rest.

mod arrange;
mod checks;

mod config;
mod control;
mod date_conditions;
mod deferred_indexes;
mod distinct_keys;
mod dry_run;
mod gates;
mod gathered;
pub mod json;
mod load;
mod locking;
mod narrow_decimal;
mod parallel;
mod plan;
mod pre_sql;
mod refusals;
mod source_zone;
mod storage;
mod target;
mod task;
mod text_check;
mod time_partitions;
mod zone_use;

use std::mem::take;
use std::sync::Arc;

use async_trait::async_trait;
pub use checks::{Checks, ExpressionSql, GeneratedColumns, KeyPart, Keys};
pub use time_partitions::TimePartition;

pub use config::{WRITER_TEMPLATE, table_writer, table_writer_at, table_writer_with};
use dagferry_base::lineage::Lineage;
use dagferry_base::message;
use dagferry_sync_core::columns::is_star;
use dagferry_sync_core::{
    Context, Error, ErrorKind, Guarantee, Repeat, Result, Source, TargetColumns, WriteTask, Writer,
};
pub use storage::{Conversion, Storage, canonical_formats, decimal_type};
pub use target::{SharedSession, TableTarget};
pub(crate) use task::check_width;
pub use text_check::{Checked, TextCheck, check_scale, float_loses_digits};

use self::config::{Commit, Config, Destination};
use self::load::Load;
use self::locking::LockedSession;
use crate::WriteMode;
use crate::catalog::RowOrder;

struct TableWriter {
    config: Arc<Config>,
    destinations: Vec<Arc<Destination>>,
    /// One for each destination, from `lock` until `prepare`.
    sessions: Vec<LockedSession>,
    /// One for each destination, from `prepare` on.
    loads: Vec<Load>,
}

impl TableWriter {
    fn new(config: Arc<Config>, destinations: Vec<Arc<Destination>>) -> Self {
        Self { config, destinations, sessions: Vec::new(), loads: Vec::new() }
    }

    fn refuse_at_least_once(&self) -> Result<()> {
        if self.config.commit == Commit::Batch || self.guarantee() != Guarantee::AtLeastOnce {
            return Ok(());
        }
        Err(Error::bad_job(match self.loads.len() {
            1 => message!("sqlwriter-publishes-in-steps"),
            _ => message!("sqlwriter-at-least-once"),
        }))
    }

    /// For the job's only table.
    async fn table_needs_row_order(&self, job: &Context) -> Result<bool> {
        let (destination, listed) = (&self.destinations[0], &self.config.columns);
        let (catalog, dialect) = (destination.database.catalog()?, destination.database.dialect());
        let mut session = destination.connect(&self.config, job).await?;
        let order = catalog.row_order(&mut session, &destination.targets[0].table).await;
        session.close().await;
        let RowOrder::OnlyNumbers(numbered) = order? else { return Ok(true) };
        let written = dialect.names(&listed.join(", "));
        let is_written = |name: &String| written.iter().any(|it| it.eq_ignore_ascii_case(name));
        Ok(!is_star(listed) && !numbered.iter().all(is_written))
    }

    fn table_count(&self) -> usize {
        self.destinations.iter().map(|destination| destination.targets.len()).sum()
    }
}

#[async_trait]
impl Writer for TableWriter {
    fn lineage(&self) -> Option<Lineage> {
        let tables = self.destinations.iter().flat_map(|destination| {
            let naming = destination.database.naming();
            destination.targets.iter().map(move |target| naming.table(&target.table))
        });
        Some(Lineage::loading(tables))
    }

    fn repeat(&self) -> Repeat {
        if self.loads.iter().all(Load::is_repeatable) { Repeat::Harmless } else { Repeat::Doubles }
    }

    /// Databases commit one after another, so a failure can leave the rows in only some of them.
    fn guarantee(&self) -> Guarantee {
        if matches!(&self.loads[..], [only] if only.is_atomic()) {
            Guarantee::Atomic
        } else if self.loads.iter().any(Load::only_adds_rows) {
            Guarantee::AtLeastOnce
        } else {
            Guarantee::Idempotent
        }
    }

    fn commits_early(&self) -> bool {
        self.config.commit == Commit::Batch
    }

    fn columns(&self) -> TargetColumns {
        gates::columns(&self.config, self.loads.first().map(Load::first_table))
    }

    async fn replaced_rows(&self, _job: &Context) -> Result<Option<u64>> {
        if self.loads.is_empty() {
            // It commits early, so it is asked before `preSql` runs.
            let mut plans = self.destinations.iter().flat_map(|it| &it.targets);
            return Ok((!plans.any(plan::Plan::may_remove_rows)).then_some(0));
        }
        let mut counts = Vec::new();
        for load in &self.loads {
            counts.push(load.replaced_rows().await?);
        }
        Ok(counts.into_iter().sum())
    }

    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        for destination in &self.destinations {
            dry_run::check(destination, &self.config, job).await?;
        }
        Ok(())
    }

    async fn lock(&mut self, job: &Context) -> Result<()> {
        if self.sessions.is_empty() {
            self.sessions =
                locking::connect_and_lock(&self.destinations, &self.config, job).await?;
        }
        Ok(())
    }

    /// Of two rows with one key, the order decides which stays, unless the second fails the job.
    /// Several tables take one task each.
    async fn needs_row_order(&self, job: &Context) -> bool {
        self.config.mode != WriteMode::Insert
            || job.tolerates_dirty_rows()
            || self.table_count() > 1
            // A real fault will show again in `prepare`.
            || self.table_needs_row_order(job).await.unwrap_or(true)
    }

    async fn conflicts_with(&self, source: &Source, job: &Context) -> Result<bool> {
        for destination in &self.destinations {
            if !destination.may_disturb_readers(&self.config) || source.origins.is_empty() {
                continue;
            }
            let mut session = destination.connect(&self.config, job).await?;
            let conflicts = destination.conflicts_with_reader(source, &mut session).await?;
            session.close().await;
            if conflicts {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn prepare(&mut self, source: &Source, job: &Context) -> Result<()> {
        let tables = self.table_count();
        if tables > 1 && tables != source.tasks {
            return Err(Error::bad_job(message!(
                "sqlwriter-tables-and-tasks",
                tables,
                tasks = source.tasks
            )));
        }
        self.lock(job).await?;
        // Every target is checked before any is touched.
        for (destination, session) in self.destinations.iter().zip(take(&mut self.sessions)) {
            let (destination, config) = (destination.clone(), self.config.clone());
            self.loads.push(Load::inspect(destination, config, session, source, job).await?);
        }
        for load in &mut self.loads {
            load.stage(job).await?;
        }
        self.refuse_at_least_once()?;
        let repeat = self.repeat();
        for load in &mut self.loads {
            load.begin(tables == 1, repeat, source, job).await?;
            if tables == 1 {
                load.speed_up(source.channels, job).await?;
            }
        }
        Ok(())
    }

    async fn open(&self, task: &Context) -> Result<Box<dyn WriteTask>> {
        let mut index = task.task() % self.table_count();
        for load in &self.loads {
            match index.checked_sub(load.table_count()) {
                Some(beyond) => index = beyond,
                None => return Ok(Box::new(load.task(index, task))),
            }
        }
        Err(Error::fatal(message!("sqlwriter-not-prepared")))
    }

    async fn flush(&mut self, job: &Context) -> Result<()> {
        for load in &self.loads {
            load.flush(job).await?;
        }
        Ok(())
    }

    async fn commit(&mut self, _job: &Context) -> Result<()> {
        for (committed, load) in self.loads.iter().enumerate() {
            load.commit().await.map_err(|error| match committed {
                0 => error,
                _ => error
                    .with_kind(ErrorKind::OutcomeUnknown)
                    .remedy(message!("sqlwriter-partly-committed")),
            })?;
        }
        Ok(())
    }

    async fn finish(&mut self, job: &Context) -> Result<()> {
        for load in &self.loads {
            load.finish(job).await?;
        }
        Ok(())
    }

    async fn abort(&mut self, job: &Context) -> Result<()> {
        for load in &self.loads {
            load.abort(job).await;
        }
        Ok(())
    }
}
