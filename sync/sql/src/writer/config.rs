//! The writer's `parameter`.

use std::collections::HashSet;
use std::sync::Arc;

use dagferry_base::{Message, message};
use dagferry_sync_core::{Context, Error, ErrorKind, Param, Result, Source, Writer};
use tokio_util::sync::CancellationToken;

use super::TableWriter;
use super::plan::Plan;
use crate::reader::{only_names_read, origin};
use crate::{Connections, Database, Purpose, Session, WriteMode, table_list};

pub const WRITER_TEMPLATE: &str = r#"{"username": "", "password": "", "writeMode": "insert", "column": [],
    "session": [], "preSql": [], "connection": [{"jdbcUrl": "", "table": []}]}"#;

#[derive(Clone)]
pub(super) struct Config {
    pub(super) columns: Vec<String>,
    pub(super) mode: WriteMode,
    pub(super) commit: Commit,
    pub(super) session: Vec<String>,
    /// The most rows in one transaction, with [`Commit::Batch`].
    pub(super) batch_rows: usize,
    pub(super) empty_as_null: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Commit {
    /// All or nothing: by a staging table where that is safe, else by one transaction.
    Atomic,
    Transaction,
    /// DataX's way: every statement and every batch commits itself.
    Batch,
}

/// The tables of one database.
pub(super) struct Destination {
    pub(super) database: Database,
    /// Not empty.
    pub(super) targets: Vec<Plan>,
}

pub fn table_writer(parameter: &Param<'_>) -> Option<Box<dyn Writer>> {
    let mode = parameter.get("writeMode").parse(WriteMode::parse);
    table_writer_with(parameter, mode.unwrap_or(WriteMode::Insert), |column| column)
}

/// `spell` turns an entry of `column` into SQL.
pub fn table_writer_with(
    parameter: &Param<'_>,
    mode: WriteMode,
    spell: fn(String) -> String,
) -> Option<Box<dyn Writer>> {
    let entries = parameter.require("connection").items();
    table_writer_at(parameter, (&Connections::configure(parameter), &entries), mode, spell)
}

/// The same for a plugin that finds its databases in its own way. Each entry has a `table`.
pub fn table_writer_at<'a>(
    parameter: &Param<'a>,
    (connections, entries): (&Connections<'a>, &[Param<'a>]),
    mode: WriteMode,
    spell: fn(String) -> String,
) -> Option<Box<dyn Writer>> {
    let column = parameter.require("column");
    let columns: Vec<_> = column.texts().into_iter().map(spell).collect();
    let mut seen = HashSet::new();
    if let Some(repeated) = columns.iter().find(|name| !seen.insert(*name)) {
        column.fault(message!("sqlwriter-repeated-column", column = repeated));
    }
    let commits = [
        ("atomic", Commit::Atomic),
        ("transaction", Commit::Transaction),
        ("batch", Commit::Batch),
    ];
    parameter.ignore(&["batchByteSize", "driver"]);
    let config = Config {
        columns,
        mode,
        commit: parameter.get("commit").choice(&commits).unwrap_or(Commit::Atomic),
        session: parameter.get("session").texts(),
        batch_rows: parameter.get("batchSize").positive().unwrap_or(usize::MAX),
        empty_as_null: parameter.get("emptyAsNull").boolean().unwrap_or(true),
    };

    let (pre_sql, post_sql) = (parameter.get("preSql"), parameter.get("postSql"));
    let (before, after) = (pre_sql.texts(), post_sql.texts());
    let mut destinations: Vec<Destination> = Vec::new();
    for entry in entries {
        let tables = table_list::configure(&entry.require("table"));
        let Some(database) = connections.database(entry) else {
            continue;
        };
        if let Some(setting) = database.0.unsafe_setting()
            && config.commit != Commit::Batch
        {
            entry.get("jdbcUrl").fault(message!("sqlwriter-unsafe-setting", setting));
        }
        let dialect = database.dialect();
        let targets = tables
            .into_iter()
            .map(|table| Plan::new(table, &before, &after, dialect, config.commit));
        match destinations.last_mut() {
            // Two transactions on one database could wait for each other.
            Some(last) if last.database.to_string() == database.to_string() => {
                last.targets.extend(targets)
            }
            _ => destinations.push(Destination { database, targets: targets.collect() }),
        }
    }
    let irreversible = destinations.iter().find_map(|destination| {
        let dialect = destination.database.dialect();
        Some((dialect, destination.targets.first()?.irreversible(dialect)?))
    });
    if let Some((dialect, statement)) = irreversible.filter(|_| config.commit != Commit::Batch) {
        let (database, sql) = (dialect.name, &statement.sql);
        let could_be_first = dialect.locks_outlast_ddl && statement.creates_missing_table(dialect);
        let remedy = could_be_first.then(|| message!("sqlwriter-create-first"));
        pre_sql
            .fault(message!("sqlwriter-cannot-undo", database, sql).with_optional_remedy(remedy));
    }
    if destinations.is_empty()
        || destinations.iter().any(|destination| destination.targets.is_empty())
    {
        return None;
    }
    let destinations = destinations.into_iter().map(Arc::new).collect();
    Some(Box::new(TableWriter::new(Arc::new(config), destinations)))
}

impl WriteMode {
    pub fn parse(text: &str) -> Result<Self, Message> {
        let (verbs, key) = text.split_once('(').unwrap_or((text, ""));
        let verbs = verbs.to_lowercase();
        let key =
            key.trim_end_matches(')').split(',').map(str::trim).filter(|name| !name.is_empty());
        match verbs.split_whitespace().collect::<Vec<_>>()[..] {
            ["insert", .., "ignore"] => Ok(Self::Ignore),
            ["insert"] | ["insert", "low_priority" | "high_priority" | "delayed"] | ["copy"] => {
                Ok(Self::Insert)
            }
            ["replace"] | ["replace", "low_priority" | "delayed"] | ["insert", "or", "replace"] => {
                Ok(Self::Replace)
            }
            ["update"] => {
                Ok(Self::Update { key: key.map(str::to_owned).collect(), columns: Vec::new() })
            }
            _ => Err(message!("sqlwriter-unknown-mode", mode = format!("{text:?}"))),
        }
    }
}

impl Destination {
    pub(super) async fn connect(&self, config: &Config, job: &Context) -> Result<Session> {
        let (setup, cancel) = (&config.session, job.cancellation());
        let connecting = self.database.connect_to_write(job, Purpose::Load, setup, cancel);
        connecting.await.map_err(|error| self.targets[0].place(error))
    }

    /// Whether a reader of the same database could wait for this load's locks, or meet its rows.
    pub(super) fn may_disturb_readers(&self, config: &Config) -> bool {
        config.commit == Commit::Batch || self.locks_out_readers()
    }

    /// Whether that is so for the job's own reader.
    pub(super) async fn conflicts_with_reader(
        &self,
        source: &Source,
        session: &mut Session,
    ) -> Result<bool> {
        let identity = session.call(|connection| connection.identity()).await?;
        let Some(identity) = identity.filter(|it| source.origins.contains(it)) else {
            return Ok(false);
        };
        Ok(self.is_read_by(source, &identity)
            || self.locks_out_readers() && !self.is_unrelated(source, &identity, session).await?)
    }

    /// Whether all that the load locks is a table which the reader surely does not reach.
    async fn is_unrelated(
        &self,
        source: &Source,
        identity: &str,
        session: &mut Session,
    ) -> Result<bool> {
        let ([plan], Ok(catalog), Some(names)) =
            (&self.targets[..], self.database.catalog(), only_names_read(source, identity))
        else {
            return Ok(false);
        };
        if !plan.only_truncates(self.database.dialect()) {
            return Ok(false);
        }
        match catalog.is_unrelated(session, &plan.table, &names).await {
            Err(error) if error.kind() == ErrorKind::Fatal => Ok(false),
            answer => answer,
        }
    }

    /// Runs a statement that drops staging tables, on a session of its own.
    pub(super) async fn clean_up(&self, sql: &str, config: &Config, job: &Context) {
        let dropping = async {
            let never = CancellationToken::new();
            let mut session = self.database.connect(Purpose::Load, &config.session, &never).await?;
            session.execute(sql).await?;
            session.close().await;
            Ok::<_, Error>(())
        };
        if let Err(error) = dropping.await {
            job.warn(message!("sqlwriter-staging-left", error));
        }
    }

    pub(super) fn is_read_by(&self, source: &Source, identity: &str) -> bool {
        let mut names =
            self.targets.iter().filter_map(|plan| self.database.dialect().names(&plan.table).pop());
        names.any(|name| source.origins.contains(&origin(identity, &name)))
    }

    fn locks_out_readers(&self) -> bool {
        let dialect = self.database.dialect();
        dialect.single_writer || (dialect.transactional_ddl && self.targets[0].may_change_schema())
    }
}
