//! `type=wait`. A keeper waits for a file or a query, and the engine for a flow or a table.

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use dagferry_base::{
    DataSource, Diagnostic, Message, ToMessage, format_duration, message, parse_duration,
};
use dagferry_engine::executor::Outputs;
use dagferry_flows::Protection::{Code, NoOutputs, Open};
use dagferry_flows::{AwaitedLoad, AwaitedTarget, JobTypeSpec, Key, Resolved};
use dagferry_sync::database::{Database, EscapedSql};
use dagferry_sync::files::Stores;
use dagferry_sync::{Error, ErrorKind, Level, Registry};

use super::sql::Script;
use super::{Context, Failure, Job, JobResult, JobType, Task, sql};

pub(super) const TYPE: JobType = JobType {
    spec: JobTypeSpec {
        keys: &[KEYS, sql::DATABASE_KEYS],
        outputs: Some(&[RUN_OUTPUT]),
        takes_slot: false,
        default_timeout: Some(Duration::from_hours(12)),
        awaited_load,
        icon: "wait",
        ..JobTypeSpec::named("wait")
    },
    plan,
};

const KEYS: &[Key] = &[
    Key::new("wait.query", Code),
    Key::new("wait.file", NoOutputs),
    Key::new("wait.datasource", Code),
    Key::new("wait.interval", NoOutputs),
    Key::new("wait.project", NoOutputs),
    Key::new("wait.flow", NoOutputs),
    Key::new("wait.job", NoOutputs),
    Key::new("wait.table", NoOutputs),
    Key::new("wait.partition", NoOutputs),
    Key::new("wait.offset", NoOutputs),
    Key::prefix(PARAMETER_PREFIX, Open),
];

const RUN_OUTPUT: &str = "wait.run";
const PARAMETER_PREFIX: &str = "wait.param.";
const DEFAULT_INTERVAL: Duration = Duration::from_secs(10);

enum Awaited {
    File { location: String, base: PathBuf, source: Option<DataSource> },
    Row { database: Database, query: EscapedSql },
    Flow(String),
    Table(String),
}

struct Wait {
    awaited: Awaited,
    interval: Duration,
}

fn awaited_load(properties: &Resolved) -> Result<Option<AwaitedLoad>, Diagnostic> {
    let value = |key: &str| -> Result<_, Diagnostic> {
        let text = properties.get(key)?.map(|text| text.as_str().trim());
        Ok(text.filter(|text| !text.is_empty()).map(str::to_owned))
    };
    let other = value("wait.file")?.or(value("wait.query")?);
    let target = match (value("wait.flow")?, value("wait.table")?, other) {
        (Some(name), None, None) => {
            let parameter = |key: &str| Ok((key[PARAMETER_PREFIX.len()..].to_owned(), value(key)?));
            let parameters = properties.keys_with_prefix(PARAMETER_PREFIX).map(parameter);
            let parameters = parameters.collect::<Result<_, Diagnostic>>()?;
            AwaitedTarget::Flow { name, job: value("wait.job")?, parameters }
        }
        (None, Some(name), None) => {
            AwaitedTarget::Table { name, partition: value("wait.partition")? }
        }
        // Its keeper waits, or says why it cannot.
        _ => return Ok(None),
    };
    let offset = properties.get("wait.offset")?.map_or("0", |text| text.as_str().trim());
    let offset_days = offset.parse().map_err(|_| {
        Diagnostic::at(properties.place("wait.offset"), message!("job-wait-bad-offset", offset))
    })?;
    let project = value("wait.project")?;
    Ok(Some(AwaitedLoad { target, project, offset_days, run_output: RUN_OUTPUT }))
}

fn plan<'a>(job: &Job<'a>) -> Result<Box<dyn Task + 'a>, Diagnostic> {
    let (flow, table) = (job.value("wait.flow")?, job.value("wait.table")?);
    let awaited = match (job.value("wait.file")?, job.text("wait.query")?, flow, table) {
        (Some(file), None, None, None) => {
            let source = job.data_source("wait.datasource")?.cloned();
            Awaited::File { location: file.to_owned(), base: job.working_folder()?, source }
        }
        (None, Some(query), None, None) => {
            let (database, script) =
                (sql::database(job)?, Script::Inline("wait.query", query.clone()));
            Awaited::Row { query: script.escape(job, query, database.dialect())?, database }
        }
        (None, None, Some(flow), None) => Awaited::Flow(flow.to_owned()),
        (None, None, None, Some(table)) => Awaited::Table(table.to_owned()),
        _ => return Err(job.place.fault(message!("job-wait-target"))),
    };
    let interval = job.value("wait.interval")?.map(parse_duration).transpose();
    let interval = interval
        .map_err(|error| job.fault("wait.interval", error.to_message().at("`wait.interval`")))?;
    if interval.is_some_and(|interval| interval.is_zero()) {
        return Err(job.fault("wait.interval", message!("job-wait-interval-zero")));
    }
    Ok(Box::new(Wait { awaited, interval: interval.unwrap_or(DEFAULT_INTERVAL) }))
}

#[async_trait(?Send)]
impl Task for Wait {
    fn describe(&self) -> Result<Vec<Message>, Diagnostic> {
        Ok(vec![match &self.awaited {
            Awaited::File { location, .. } => message!("job-step-wait-file", location),
            Awaited::Row { database, query } => {
                message!("job-step-wait-row", database, query = query.mask(query.sql.trim()))
            }
            Awaited::Flow(flow) => message!("job-step-wait-flow", flow),
            Awaited::Table(table) => message!("job-step-wait-table", table),
        }])
    }

    async fn run(&self, context: &Context) -> JobResult {
        let (interval, step) = (format_duration(self.interval), Message::list(self.describe()?));
        context.log(Level::Info, message!("job-wait-started", interval, step));
        loop {
            match self.is_ready(context).await {
                Ok(true) => return Ok(Outputs::new()),
                Ok(false) => {}
                // A server that is down may come back in time.
                Err(error) if error.kind() == ErrorKind::Transient => {
                    context.log(Level::Warn, error.to_message())
                }
                Err(error) => return Err(error.into()),
            }
            context
                .stop()
                .run_until_cancelled(tokio::time::sleep(self.interval))
                .await
                .ok_or_else(Failure::stopped)?;
        }
    }
}

impl Wait {
    async fn is_ready(&self, context: &Context) -> Result<bool, Error> {
        match &self.awaited {
            Awaited::File { location, base, source } => {
                let (location, base, source) = (location.clone(), base.clone(), source.clone());
                let look = tokio::task::spawn_blocking(move || {
                    Stores::new(&Registry::builtin())
                        .with_data_source(source)
                        .exists(&location, &base)
                });
                let ended =
                    context.stop().run_until_cancelled(look).await.ok_or_else(Error::cancelled)?;
                ended.map_err(Error::internal)?
            }
            Awaited::Row { database, query } => database
                .has_row(&query.sql, context.stop())
                .await
                .map_err(|error| sql::masked(error, query)),
            Awaited::Flow(name) | Awaited::Table(name) => {
                Err(Error::bad_job(message!("job-wait-needs-engine", name)))
            }
        }
    }
}
