//! The life of a load into one database: begin, write, then commit or abort.

use std::sync::Arc;

use arrow_array::RecordBatch;
use dagferry_base::message;
use dagferry_sync_core::{Context, Error, ErrorKind, Repeat, Result, Source};

use super::config::{Commit, Config, Destination};
use super::date_conditions::Dates;
use super::deferred_indexes::DeferredIndexes;
use super::gates::RemovedRows;
use super::locking::LockedSession;
use super::parallel::ParallelLoad;
use super::plan::Plan;
use super::pre_sql;
use super::task::{Route, Task};
use crate::sql::{Effect, Statement};
use crate::{Session, StagedLoad, Staging, Step, Table, WriteMode, job_zone};

enum Method {
    Transaction,
    Swap(Staging),
    /// One for each of the destination's targets, as far as they have been made.
    Staged(Vec<Box<dyn StagedLoad>>),
    Batches,
}

pub(super) struct Load {
    destination: Arc<Destination>,
    config: Arc<Config>,
    session: LockedSession,
    /// One for each of the destination's targets.
    tables: Vec<Arc<Table>>,
    method: Method,
    reads_itself: bool,
    removed: RemovedRows,
    deferred_indexes: Option<Arc<DeferredIndexes>>,
    parallel: Option<Arc<ParallelLoad>>,
}

impl Load {
    /// Looks at the tables. Changes nothing.
    pub(super) async fn inspect(
        destination: Arc<Destination>,
        config: Arc<Config>,
        session: LockedSession,
        source: &Source,
        job: &Context,
    ) -> Result<Self> {
        let mut tables = Vec::new();
        for plan in &destination.targets {
            let inspecting = session.control.with(async |session| {
                pre_sql::create_missing_tables(plan, session, job).await?;
                let table = inspect(session, &plan.table, &config).await?;
                Dates { plan, table: &table, source, config: &config }
                    .check_before(session, job)
                    .await?;
                if let Some(schema) = &source.schema {
                    table.arrange(RecordBatch::new_empty(schema.clone()), &config.columns)?;
                    table.warn_of_swapped_names(schema, &config.columns, job);
                }
                pre_sql::check(plan, config.commit, session).await?;
                Ok(table)
            });
            tables.push(Arc::new(inspecting.await.map_err(|error| plan.place(error))?));
        }
        if let Some(error) = &session.lock_error {
            job.warn(message!("sqlwriter-no-lock", error));
        }
        let identity = session.identity.as_ref();
        Ok(Self {
            reads_itself: identity.is_some_and(|identity| destination.is_read_by(source, identity)),
            removed: RemovedRows::default(),
            method: if config.commit == Commit::Batch {
                Method::Batches
            } else {
                Method::Transaction
            },
            deferred_indexes: None,
            parallel: None,
            session,
            destination,
            config,
            tables,
        })
    }

    pub(super) fn table_count(&self) -> usize {
        self.tables.len()
    }

    pub(super) fn first_table(&self) -> &Table {
        &self.tables[0]
    }

    pub(super) fn is_repeatable(&self) -> bool {
        let dialect = self.destination.database.dialect();
        let mut targets = self.destination.targets.iter().zip(&self.tables);
        !self.reads_itself
            && targets.all(|(plan, table)| plan.is_repeatable(dialect, self.is_idempotent(table)))
    }

    /// Whether a second run would surely add the same rows again.
    pub(super) fn only_adds_rows(&self) -> bool {
        let mut targets = self.destination.targets.iter().zip(&self.tables);
        targets.any(|(plan, table)| !plan.may_remove_rows() && !self.is_idempotent(table))
    }

    fn is_idempotent(&self, table: &Table) -> bool {
        table.has_unique_key && self.config.mode != WriteMode::Insert
    }

    pub(super) fn is_atomic(&self) -> bool {
        match &self.method {
            Method::Transaction | Method::Swap(_) => true,
            Method::Staged(loads) => matches!(&loads[..], [only] if only.is_atomic()),
            Method::Batches => false,
        }
    }

    pub(super) async fn replaced_rows(&self) -> Result<Option<u64>> {
        let Method::Staged(loads) = &self.method else { return Ok(self.removed.total()) };
        let count = async |session: &mut Session| {
            let mut counts = Vec::new();
            for load in loads {
                counts.push(load.replaced_rows(session).await?);
            }
            Ok(counts.into_iter().sum())
        };
        self.session.control.with(count).await
    }

    /// Makes the staging tables, if the database has no transactions. Nothing visible changes.
    pub(super) async fn stage(&mut self, job: &Context) -> Result<()> {
        let Self { destination, config, session, tables, method, .. } = self;
        let offered = destination.database.0.staged_loads();
        let Some(offered) = offered.filter(|_| config.commit != Commit::Batch) else {
            return Ok(());
        };
        let mut loads = Vec::new();
        let staging = session.control.with(async |session| {
            for (plan, table) in destination.targets.iter().zip(tables) {
                let load = pre_sql::stage(plan, &config.columns, offered, session, job).await;
                let load = load.map_err(|error| plan.place(error))?;
                let staging = load.table().to_owned();
                loads.push(load);
                job.info(message!("sqlwriter-staging-rows", staging, table = plan.table));
                *table = Arc::new(inspect(session, &staging, config).await?);
            }
            job_zone::add_target(session, job).await
        });
        let staged = staging.await;
        *method = Method::Staged(loads);
        staged
    }

    pub(super) async fn begin(
        &mut self,
        is_only_table: bool,
        repeat: Repeat,
        source: &Source,
        job: &Context,
    ) -> Result<()> {
        let Self { destination, config, session, tables, method, removed, .. } = self;
        if matches!(method, Method::Staged(_)) {
            return Ok(());
        }
        let first = &destination.targets[0];
        let may_swap = is_only_table
            && config.commit == Commit::Atomic
            && session.lock_error.is_none()
            && first.is_plain_reload(destination.database.dialect());
        session
            .control
            .with(async |session| {
                for plan in &destination.targets {
                    removed.count_emptied(plan, session, job).await?;
                }
                if may_swap
                    && let Some(staging) =
                        session.call(|connection| connection.stage(&first.table)).await?
                {
                    job.info(message!(
                        "sqlwriter-staging",
                        staging = staging.table,
                        table = first.table
                    ));
                    let (name, lock) = (staging.table.clone(), staging.lock.clone());
                    *method = Method::Swap(staging);
                    tables[0] = Arc::new(inspect(session, &name, config).await?);
                    job_zone::add_target(session, job).await?;
                    return session.execute(&lock).await.map(drop);
                }
                if config.commit == Commit::Batch {
                    job.announce_commit(repeat)?;
                }
                for (plan, table) in destination.targets.iter().zip(tables) {
                    let place = |error: Error| plan.place(error.at("preSql"));

                    for statement in &plan.before {
                        let changed = pre_sql::run(statement, session, config.commit, job).await;
                        let dialect = destination.database.dialect();
                        removed.note(plan, statement, changed.map_err(place)?, dialect);
                    }

                    // It may have changed the table, or a setting that the driver relies on.
                    if plan.before.iter().any(|statement| {
                        statement.emptied.is_none() && statement.effect != Effect::Delete
                    }) {
                        session.call(|connection| connection.finish_setup()).await?;
                        *table = Arc::new(
                            inspect(session, &plan.table, config)
                                .await
                                .map_err(|error| plan.place(error))?,
                        );
                        let dates = Dates { plan, table, source, config };
                        dates.check_after(session, job).await.map_err(|error| plan.place(error))?;
                    }
                }
                // Only now, as `preSql` may set the zone.
                job_zone::add_target(session, job).await
            })
            .await
    }

    /// For the job's only table, once `preSql` has run.
    pub(super) async fn speed_up(&mut self, channels: usize, job: &Context) -> Result<()> {
        let Self { destination, config, session, tables, deferred_indexes, parallel, .. } = self;
        let (plan, dialect) = (&destination.targets[0], destination.database.dialect());
        let may_change_table = config.commit == Commit::Atomic
            && config.mode == WriteMode::Insert
            && dialect.transactional_ddl
            && plan.may_change_schema()
            // The server is silent while it builds an index.
            && destination.database.0.socket_timeout().is_none();
        if !may_change_table {
            return Ok(());
        }
        let found = DeferredIndexes::find(&plan.table, &tables[0], &session.control).await;
        *deferred_indexes = found.map_err(|error| plan.place(error))?.map(Arc::new);
        // Other sessions would not see what any other statement has set or made.
        if plan.only_truncates(dialect) && session.lock_error.is_none() {
            let load = ParallelLoad::prepare(destination, config, &session.control, channels, job);
            *parallel = load.await.map_err(|error| plan.place(error))?.map(Arc::new);
        }
        Ok(())
    }

    pub(super) fn task(&self, index: usize, context: &Context) -> Task {
        let route = match self.method {
            Method::Transaction => Route::Shared(self.session.control.clone()),
            _ => Route::Own(self.destination.clone(), None),
        };
        Task {
            route,
            name: self.destination.targets[index].table.clone(),
            table: self.tables[index].clone(),
            config: self.config.clone(),
            context: context.clone(),
            is_idempotent: self.is_idempotent(&self.tables[index]),
            has_written: false,
            suspect_batches: 0,
            gathered: Default::default(),
            may_hold_rows: true,
            // A load is taken for large if its first rows fill a whole statement.
            clean_bytes: if self.parallel.is_some() { usize::MAX } else { 0 },
            exact: Vec::new(),
            deferred_indexes: self.deferred_indexes.clone(),
            parallel: self.parallel.clone(),
        }
    }

    pub(super) async fn flush(&self, job: &Context) -> Result<()> {
        if matches!(self.method, Method::Batches) {
            return Ok(());
        }
        let place = |error| self.destination.targets[0].place(error);
        if let Some(parallel) = &self.parallel {
            parallel.finish().await.map_err(place)?;
        }
        if let Some(indexes) = &self.deferred_indexes {
            indexes.finish(&self.session.control, job).await.map_err(place)?;
        }
        self.session
            .control
            .with(async |session| {
                self.run_post_sql(|plan| &plan.before_commit, session, job).await?;
                // A connection found dead here has plainly not committed. A moment later, nobody could tell.
                session.step(Step::Savepoint).await
            })
            .await
    }

    pub(super) async fn commit(&self) -> Result<()> {
        self.session
            .control
            .with(async |session| {
                session.ignore_cancellation();
                let committed = match &self.method {
                    Method::Transaction => session.step(Step::Commit).await,
                    Method::Swap(staging) => session.call(|it| it.swap(staging)).await,
                    Method::Staged(loads) => return publish(loads, session).await,
                    Method::Batches => Ok(()),
                };
                match committed {
                    // If the server still answers, the error was its refusal.
                    Err(error) if session.step(Step::Rollback).await.is_err() => Err(error
                        .with_kind(ErrorKind::OutcomeUnknown)
                        .remedy(message!("sqlwriter-commit-unknown"))),
                    outcome => outcome,
                }
            })
            .await
            .map_err(|error| self.destination.targets[0].place(error))
    }

    pub(super) async fn finish(&self, job: &Context) -> Result<()> {
        self.drop_staging(job).await;
        let result = self.session.control.with(async |session| {
            session.use_cancellation(job.cancellation());
            self.run_post_sql(|plan| &plan.after_commit, session, job).await
        });
        let result = result.await;
        self.session.close().await;
        // With nothing left to run, a connection lost after the commit is no failure.
        result.or_else(|error| match self.destination.targets[0].after_commit.is_empty() {
            true => Ok(()),
            false => Err(error),
        })
    }

    pub(super) async fn abort(&self, job: &Context) {
        // Closing would roll back too, but we would not know when the locks are gone.
        let _ = self
            .session
            .control
            .with(async |session| {
                session.ignore_cancellation();
                session.step(Step::Rollback).await
            })
            .await;
        self.drop_staging(job).await;
        self.session.close().await;
    }

    async fn drop_staging(&self, job: &Context) {
        match &self.method {
            Method::Swap(staging) => self.clean_up(&staging.clean_up, job).await,
            Method::Staged(loads) => {
                for load in loads {
                    self.clean_up(&load.clean_up_sql(), job).await;
                }
            }
            Method::Transaction | Method::Batches => {}
        }
        if let Some(parallel) = &self.parallel
            && let Some(sql) = parallel.close().await
        {
            self.clean_up(&sql, job).await;
        }
    }

    async fn clean_up(&self, sql: &str, job: &Context) {
        if self.session.control.with(async |session| session.execute(sql).await).await.is_err() {
            self.destination.clean_up(sql, &self.config, job).await;
        }
    }

    async fn run_post_sql(
        &self,
        part: fn(&Plan) -> &Vec<Statement>,
        session: &mut Session,
        job: &Context,
    ) -> Result<()> {
        for plan in &self.destination.targets {
            let place = |error: Error| plan.place(error.at("postSql"));

            for statement in part(plan) {
                job.info(message!("sqlwriter-post-sql", sql = statement.sql));
                session.execute(&statement.sql).await.map_err(place)?;
            }
        }
        Ok(())
    }
}

async fn publish(loads: &[Box<dyn StagedLoad>], session: &mut Session) -> Result<()> {
    for (published, load) in loads.iter().enumerate() {
        load.publish(session).await.map_err(|error| match published {
            0 => error,
            _ => error.with_kind(ErrorKind::OutcomeUnknown),
        })?;
    }
    Ok(())
}

pub(super) async fn inspect(session: &mut Session, table: &str, config: &Config) -> Result<Table> {
    let mut table =
        session.call(|connection| connection.inspect(table, &config.columns, &config.mode)).await?;
    let can_undo = table.transactional || session.database().0.staged_loads().is_some();
    if !can_undo && config.commit != Commit::Batch {
        return Err(Error::bad_job(message!("sqlwriter-no-transactions")).at(session.database()));
    }
    table.checks.keys.start_load()?;
    Ok(table)
}
