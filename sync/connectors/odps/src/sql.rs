//! Running a statement, which MaxCompute calls an instance.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use dagferry_base::{ToMessage, message};
use dagferry_sql::{Dialect, EscapedSql, Syntax};
use dagferry_sync_core::{Context, Error, ErrorKind, Param, Result};
use reqwest::Method;
use reqwest::header::LOCATION;
use serde::Deserialize;

use crate::client::bad_answer;
use crate::table::Table;

pub(crate) const MAXCOMPUTE: Dialect = Dialect {
    name: "MaxCompute",
    identifier_quotes: &[(b'`', b'`')],
    backslash_escapes: true,
    syntax: Syntax { server_variables: true, ..Syntax::STANDARD },
    ..Dialect::STANDARD
};

const XML: &str = "application/xml";
const TERMINATE: &str = "<Instance><Status>Terminated</Status></Instance>";

/// The entries of `preSql` or `postSql`.
pub(crate) fn statements(param: &Param<'_>) -> Vec<EscapedSql> {
    param.items().iter().filter_map(|item| MAXCOMPUTE.escape_param(item)).collect()
}

/// Pauses between questions about work that the server does in the background.
pub(crate) struct Polling(Duration);

impl Polling {
    pub(crate) fn new() -> Self {
        Self(Duration::from_millis(50))
    }

    pub(crate) async fn pause(&mut self, job: &Context) -> Result<()> {
        job.cancellation().run_until_cancelled(tokio::time::sleep(self.0)).await;
        self.0 = (self.0 * 2).min(Duration::from_secs(2));
        job.check_cancelled()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Instance {
    #[serde(default)]
    status: String,
    tasks: Option<Tasks>,
}

#[derive(Deserialize)]
struct Tasks {
    #[serde(rename = "Task")]
    task: Task,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Task {
    #[serde(default)]
    status: String,
    #[serde(default)]
    result: TaskResult,
}

#[derive(Default, Deserialize)]
struct TaskResult {
    #[serde(rename = "@Transform", default)]
    transform: String,
    #[serde(rename = "$text", default)]
    text: String,
}

impl Table {
    /// Runs a job's own statements, each at most once.
    pub(crate) async fn run_all(&self, statements: &[EscapedSql], job: &Context) -> Result<()> {
        for statement in statements {
            job.info(message!("odps-running", sql = statement.mask(&statement.sql)));
            self.run(&statement.sql, job).await.map_err(|error| {
                let message = error.to_message().map_text(|text| statement.mask(text));
                match error.kind() {
                    // The statement may have run.
                    ErrorKind::Transient => Error::fatal(message),
                    kind => Error::new(kind, message),
                }
            })?;
        }
        Ok(())
    }

    pub(crate) async fn run(&self, sql: &str, job: &Context) -> Result<()> {
        let path = self.submit(sql).await?;
        let outcome = self.await_end(&path, job).await;
        if outcome.is_err() {
            // It may have ended already, and the first error says more.
            let _ = self
                .client
                .send(self.request(Method::PUT, path.clone()).body(XML, TERMINATE))
                .await;
        }
        outcome?;
        if self.task(&path, "taskstatus", job).await?.status.eq_ignore_ascii_case("success") {
            return Ok(());
        }
        let TaskResult { transform, text } = self.task(&path, "result", job).await?.result;
        let decoded = BASE64_STANDARD.decode(&text).ok().filter(|_| transform == "Base64");
        let detail = decoded.map_or(text, |bytes| String::from_utf8_lossy(&bytes).into_owned());
        Err(Error::fatal(message!("odps-sql-failed", detail)))
    }

    /// Gives the instance's path.
    async fn submit(&self, sql: &str) -> Result<String> {
        // The line break ends a comment.
        let query = format!("{}\n;", sql.trim().trim_end_matches(';'));
        let body = format!(
            "<Instance><Job><Priority>9</Priority><Tasks><SQL><Name>dagferry</Name>\
             <Query>{}</Query></SQL></Tasks></Job></Instance>",
            quick_xml::escape::escape(query)
        );
        let instances = format!("/projects/{}/instances", self.acting_project);
        let request = self.request(Method::POST, instances.clone()).body(XML, body);
        let response = self.client.send(request).await?;
        let location = response.headers().get(LOCATION).and_then(|it| it.to_str().ok());
        let id =
            location.and_then(|it| it.rsplit('/').next()).ok_or_else(|| bad_answer(LOCATION))?;
        Ok(format!("{instances}/{id}"))
    }

    async fn await_end(&self, path: &str, job: &Context) -> Result<()> {
        let ask = || self.client.xml::<Instance>(self.request(Method::GET, path.to_owned()));
        let mut polling = Polling::new();
        while self.backoff.run(job, ask).await?.status != "Terminated" {
            polling.pause(job).await?;
        }
        Ok(())
    }

    async fn task(&self, path: &str, part: &'static str, job: &Context) -> Result<Task> {
        let ask = || self.client.xml(self.request(Method::GET, path.to_owned()).flag(part));
        let instance: Instance = self.backoff.run(job, ask).await?;
        Ok(instance.tasks.ok_or_else(|| bad_answer(part))?.task)
    }
}
