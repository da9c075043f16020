//! Waits for the success of other runs.

use std::time::Duration;

use dagferry_flows::Diagnostic;
use jiff::Span;
use jiff::civil::Date;
use sqlx::SqliteConnection;
use sqlx::types::Text;
use tokio::sync::broadcast::error::RecvError;

use super::Waiting;
use crate::backfills::loaded_dates;
use crate::executor::{Attempt, DEFAULT_WAIT_TIMEOUT, Outcome, Outputs};
use crate::{Engine, Error, Mask, Moment, ProjectId, Result, RunId, RunSpec};

/// A `type=wait` job that names a flow.
pub(super) struct FlowWait {
    project: String,
    flow: String,
    job: Option<String>,
    /// All three, fit to be shown.
    target: String,
    date: Date,
    timeout: Duration,
}

impl FlowWait {
    pub(super) fn of(attempt: &Attempt, spec: &RunSpec) -> Result<Option<Self>, Diagnostic> {
        let properties = &attempt.properties;
        let text = |key| {
            Ok::<_, Diagnostic>(properties.get(key)?.map(|text| text.as_str().trim().to_owned()))
        };
        if attempt.job_type != "wait" {
            return Ok(None);
        }
        let Some(flow) = text("wait.flow")? else { return Ok(None) };

        let offset = text("wait.offset")?.unwrap_or_else(|| "0".into());
        let days = offset.parse::<i32>().ok().and_then(|days| Span::new().try_days(days).ok());
        let date =
            days.and_then(|days| spec.biz_date().checked_add(days).ok()).ok_or_else(|| {
                Diagnostic::at(
                    properties.place("wait.offset"),
                    format!("`wait.offset` is `{offset}`"),
                )
                .with_help("give a whole number of days, such as -1")
            })?;
        let project = text("wait.project")?.unwrap_or_else(|| spec.project_name.clone());
        let timeout = attempt.timeout.unwrap_or(DEFAULT_WAIT_TIMEOUT);
        let job = text("wait.job")?;
        let names: Vec<_> = [&project, &flow].into_iter().chain(&job).cloned().collect();
        let target = Mask::of(attempt).text(&names.join("/"));
        Ok(Some(Self { project, flow, job, target, date, timeout }))
    }

    pub(super) fn waiting(&self) -> Waiting {
        Waiting::Success { target: self.target.clone(), date: self.date }
    }

    pub(super) async fn outcome(&self, engine: &Engine, started_at: Moment) -> Result<Outcome> {
        let project = self.existing_project(engine).await?;
        let mut changes = engine.changes();
        let deadline = started_at + self.timeout;
        loop {
            let mut database = engine.store().reader().acquire().await?;
            if let Some(run) =
                success(&mut database, project, &self.flow, self.job.as_deref(), self.date).await?
            {
                return Ok(Outcome::Succeeded(Outputs::from([(
                    "wait.run".into(),
                    run.to_string(),
                )])));
            }
            drop(database);
            let news = async {
                loop {
                    match changes.recv().await {
                        Ok(change) if !change.is_of(project, &self.flow, self.date) => {}
                        Ok(change) if self.job.is_none() && !change.status.is_finished() => {}
                        Ok(_) | Err(RecvError::Lagged(_) | RecvError::Closed) => break,
                    }
                }
            };
            tokio::select! {
                () = news => {}
                () = deadline.reached() => {
                    return Ok(Outcome::Failed(format!("timed out after {:?} {}", self.timeout, self.waiting())));
                }
            }
        }
    }

    /// A misspelt name fails now, and not at the timeout.
    async fn existing_project(&self, engine: &Engine) -> Result<ProjectId> {
        let project = engine.project(&self.project).await?;
        if project.version.is_some() {
            let flow =
                engine.edited_flow(&*engine.open_version(&project).await?, &self.flow).await?;
            if let Some(job) = self.job.as_ref().filter(|job| flow.find(job).is_none()) {
                return Err(Error::NotFound(format!(
                    "flow {} has no job {job}; check `wait.job`",
                    self.flow
                )));
            }
        }
        Ok(project.id)
    }
}

pub(super) async fn previous_date_succeeded(
    database: &mut SqliteConnection,
    spec: &RunSpec,
) -> Result<bool> {
    let Ok(date) = spec.biz_date().yesterday() else { return Ok(true) };
    let unwanted = &spec.options.disabled;
    Ok(!loaded_dates(database, spec.project, &spec.flow, date..=date, unwanted).await?.is_empty())
}

/// The newest run for that date in which the flow, or that job of it, succeeded.
async fn success(
    database: &mut SqliteConnection,
    project: ProjectId,
    flow: &str,
    job: Option<&str>,
    date: Date,
) -> Result<Option<RunId>> {
    let Some(job) = job else {
        return Ok(loaded_dates(database, project, flow, date..=date, &[]).await?.remove(&date));
    };
    let newest = sqlx::query_scalar(
        "SELECT max(id) FROM runs INDEXED BY runs_by_date WHERE project_id = ?1 AND flow = ?2 AND biz_date = ?3
           AND EXISTS (
               SELECT 1 FROM jobs WHERE run_id = runs.id AND id = ?4 AND status IN ('SUCCEEDED', 'FAILED_SUCCEEDED'))",
    );
    Ok(newest.bind(project).bind(flow).bind(Text(date)).bind(job).fetch_one(database).await?)
}
