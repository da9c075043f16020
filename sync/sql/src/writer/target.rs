//! What a writer's `parameter` says, for jobs that name its tables, or commit, by themselves.

use std::any::Any;
use std::sync::Arc;

use arrow_schema::Schema;
use dagferry_base::message;
use dagferry_sync_core::{Context, Error, Result, WriteTask, Writer};

use super::{TableWriter, date_conditions};

use super::config::{Commit, Config, Destination};
use super::control::Control;
use super::plan::Plan;
use super::task::{Route, Task};
use crate::sql::Statement;
use crate::{Answer, Database, Purpose, Refusal, Session, Table, WriteMode, job_zone};

/// The first table of a SQL writer.
#[derive(Clone)]
pub struct TableTarget {
    config: Arc<Config>,
    destination: Arc<Destination>,
    is_only_table: bool,
}

impl TableTarget {
    /// What a writer writes, if that is a SQL database.
    pub fn of(writer: &dyn Writer) -> Option<Self> {
        let writer = (writer as &dyn Any).downcast_ref::<TableWriter>()?;
        Some(Self {
            config: Arc::clone(&writer.config),
            destination: Arc::clone(&writer.destinations[0]),
            is_only_table: writer.table_count() == 1,
        })
    }

    pub fn is_only_table(&self) -> bool {
        self.is_only_table
    }

    pub fn database(&self) -> &Database {
        &self.destination.database
    }

    pub fn table(&self) -> &str {
        &self.destination.targets[0].table
    }

    pub fn columns(&self) -> &[String] {
        &self.config.columns
    }

    /// The same target, if the writer's `column` were this.
    #[must_use]
    pub fn with_columns(&self, columns: Vec<String>) -> Self {
        Self { config: Arc::new(Config { columns, ..(*self.config).clone() }), ..self.clone() }
    }

    pub fn mode(&self) -> &WriteMode {
        &self.config.mode
    }

    pub async fn connect(&self, job: &Context) -> Result<Session> {
        let mut session = self.destination.connect(&self.config, job).await?;
        session.call(|connection| connection.hide_replaced_rows()).await?;
        job_zone::add_target(&mut session, job).await?;
        Ok(session)
    }

    /// A session that spells values as a reader's does.
    pub async fn connect_to_read(&self, job: &Context) -> Result<Session> {
        let mut session =
            self.database().connect_for(job, Purpose::Read, &self.config.session).await?;
        session.call(|connection| connection.hide_replaced_rows()).await?;
        job_zone::add_target(&mut session, job).await?;
        Ok(session)
    }

    /// Fails if `session` would read `filter` otherwise than a session in the source's zone.
    pub async fn check_filter_dates(
        &self,
        (filter, source): (&str, &Schema),
        table: &str,
        session: &mut Session,
        job: &Context,
    ) -> Result<()> {
        let table = self.inspect(table, session).await?;
        let sql = format!("where {filter}");
        date_conditions::require_one_reading(&sql, Some(source), &table, session, job).await
    }

    /// The target's columns of `table`.
    pub async fn inspect(&self, table: &str, session: &mut Session) -> Result<Table> {
        session
            .call(|connection| connection.inspect(table, self.columns(), &WriteMode::Insert))
            .await
    }

    /// A writer of these tables instead. `preSql` and `postSql` run for each.
    pub fn writing(&self, tables: Vec<String>) -> Box<dyn Writer> {
        let (model, database) = (&self.destination.targets[0], self.database().clone());
        let plan = |table: String| {
            let respell = |statement: &Statement| statement.sql.replace(&model.table, &table);
            let before: Vec<_> = model.setup.iter().chain(&model.before).map(respell).collect();
            let after = model.before_commit.iter().chain(&model.after_commit);
            let after: Vec<_> = after.map(respell).collect();
            Plan::new(table, &before, &after, database.dialect(), self.config.commit)
        };
        let targets = tables.into_iter().map(plan).collect();
        let destinations = vec![Arc::new(Destination { database, targets })];
        Box::new(TableWriter::new(Arc::clone(&self.config), destinations))
    }
}

/// A session whose transactions its owner begins and ends. Any error closes it for good.
pub struct SharedSession(Arc<Control>);

impl SharedSession {
    /// For writing while another session may be reading the same database.
    pub async fn beside_a_reader(target: &TableTarget, job: &Context) -> Result<Self> {
        let mut session = target.connect(job).await?;
        session.call(|connection| connection.allow_concurrent_reader()).await?;
        Ok(Self(Arc::new(Control::new(session))))
    }

    pub async fn execute(&self, sql: &str) -> Result<u64> {
        self.with(async |session| session.execute(sql).await).await
    }

    /// Runs a query that holds values of rows, and so may fail for one of them.
    pub async fn evaluate(&self, sql: &str) -> Result<Result<Answer, Refusal>> {
        self.0.evaluate(sql).await
    }

    pub async fn with<T>(&self, work: impl AsyncFnOnce(&mut Session) -> Result<T>) -> Result<T> {
        self.0.with(work).await
    }

    pub async fn close(&self) {
        self.0.close().await;
    }

    /// Writes the target's columns of `table` in the open transaction, over any row with the same `key`.
    /// A row is dirty if a column at one of the `exact` positions would be rounded or respelt.
    /// With no key, the rows are only inserted.
    pub async fn upserter(
        &self,
        target: &TableTarget,
        table: &str,
        key: &[String],
        exact: &[usize],
        context: &Context,
    ) -> Result<Box<dyn WriteTask>> {
        let dialect = target.database().dialect();
        let key: Vec<_> = key.iter().map(|name| dialect.identifier(name)).collect();
        let columns = match target.mode() {
            WriteMode::Update { columns, .. } => columns.clone(),
            _ => Vec::new(),
        };
        let mode =
            if key.is_empty() { WriteMode::Insert } else { WriteMode::Update { key, columns } };
        let config = Config { mode, commit: Commit::Transaction, ..(*target.config).clone() };
        let inspected = self.with(async |session| {
            session.call(|link| link.inspect(table, &config.columns, &config.mode)).await
        });
        let inspected = inspected.await?;
        // Where rows overwrite by their key, it is enough that they are stored before their position.
        let is_repeatable = !dialect.has_transactions && config.mode != WriteMode::Insert;
        if !inspected.transactional && !is_repeatable {
            return Err(Error::bad_job(message!("sqlwriter-no-transaction-for-position")));
        }
        Ok(Box::new(Task {
            route: Route::Shared(Arc::clone(&self.0)),
            name: table.to_owned(),
            table: Arc::new(inspected),
            config: Arc::new(config),
            context: context.clone(),
            is_idempotent: true,
            has_written: false,
            suspect_batches: 0,
            gathered: Default::default(),
            may_hold_rows: false,
            clean_bytes: 0,
            exact: exact.to_vec(),
            deferred_indexes: None,
            parallel: None,
        }))
    }
}
