//! Waits for the success of other runs.

use std::time::Duration;

use dagferry_base::{Message, format_duration, message};
use dagferry_flows::{AwaitedLoad, AwaitedTarget};
use jiff::ToSpan;
use jiff::civil::Date;
use sqlx::SqliteConnection;
use tokio::sync::broadcast::error::RecvError;

use super::table_wait::TableWait;
use super::{Change, Command, Waiting};
use crate::executor::{Attempt, Outcome, Outputs};
use crate::loads::{self, Load, LoadState, Parameters};
use crate::tables::WantedLoad;
use crate::{
    Engine, Error, Graph, Mask, Moment, ProjectId, Result, RunDetail, RunId, RunOptions, RunSpec,
};

/// A job that waits for a load.
pub(super) struct LoadWait {
    kind: Kind,
    /// What it waits for, with secrets masked.
    target: String,
    date: Date,
    timeout: Duration,
    run_output: &'static str,
}

enum Kind {
    Flow(FlowWait),
    Table(TableWait),
}

impl LoadWait {
    pub(super) fn of(attempt: &Attempt, spec: &RunSpec, graph: &Graph) -> Result<Option<Self>> {
        let (Some(job_type), Some(timeout)) = (graph.job_type(attempt.key.node), attempt.timeout)
        else {
            return Ok(None);
        };
        let Some(awaited) = (job_type.awaited_load)(&attempt.properties)? else { return Ok(None) };
        let AwaitedLoad { target, project, offset_days, run_output } = awaited;
        let date = spec.biz_date().saturating_add(offset_days.days());
        let (names, kind) = match target {
            AwaitedTarget::Flow { name: flow, job, parameters: changes } => {
                let project = project.unwrap_or_else(|| spec.project_name.clone());
                let mut parameters = spec.options.parameters.clone();
                for (name, value) in changes {
                    match value {
                        Some(value) => parameters.insert(name, value),
                        None => parameters.remove(&name),
                    };
                }
                let parameters =
                    Parameters::of(&RunOptions { parameters, ..RunOptions::default() });
                let names: Vec<_> = [&project, &flow].into_iter().chain(&job).cloned().collect();
                (names, Kind::Flow(FlowWait { project, flow, job, date, parameters }))
            }
            AwaitedTarget::Table { name, partition } => {
                let names = [&name].into_iter().chain(&partition).cloned().collect();
                let wanted = WantedLoad { name, date, partition, project: None };
                (names, Kind::Table(TableWait { wanted, project }))
            }
        };
        let target = Mask::of(attempt).text(&names.join("/"));
        Ok(Some(Self { kind, target, date, timeout, run_output }))
    }

    pub(super) fn waiting(&self) -> Waiting {
        let (target, date) = (self.target.clone(), self.date);
        match self.kind {
            Kind::Flow(_) => Waiting::Success { target, date },
            Kind::Table(_) => Waiting::Table { target, date },
        }
    }

    pub(super) async fn outcome(mut self, engine: &Engine, started_at: Moment) -> Result<Outcome> {
        let deadline = started_at + self.timeout;
        let run = match &mut self.kind {
            Kind::Flow(wait) => wait.until(deadline, engine).await?,
            Kind::Table(wait) => wait.until(deadline, engine).await?,
        };
        Ok(match run {
            Some(run) => {
                Outcome::Succeeded(Outputs::from([(self.run_output.into(), run.to_string())]))
            }
            None => Outcome::Failed(self.timed_out()),
        })
    }

    fn timed_out(&self) -> Message {
        let (timeout, target, date) = (format_duration(self.timeout), &self.target, self.date);
        match self.kind {
            Kind::Flow(_) => message!("run-wait-timed-out", timeout, target, date),
            Kind::Table(_) => message!("table-wait-timed-out", timeout, target, date),
        }
    }
}

struct FlowWait {
    project: String,
    flow: String,
    job: Option<String>,
    date: Date,
    /// Loads whose parameters contradict these do not count.
    parameters: Parameters,
}

impl FlowWait {
    /// Gives the run that did the work, or `None` at the deadline.
    async fn until(&self, deadline: Moment, engine: &Engine) -> Result<Option<RunId>> {
        let project = self.existing_project(engine).await?;
        let mut changes = engine.changes();
        loop {
            if let Some(run) = self.success(engine, project).await? {
                return Ok(Some(run));
            }
            let relevant_change = async {
                loop {
                    match changes.recv().await {
                        // A dismissal changes no job, and may be of several dates.
                        Ok(change) if change.jobs.is_empty() && change.project == project => break,
                        Ok(change) if !change.is_of(project, &self.flow, self.date) => {}
                        Ok(change) if self.job.is_none() && !change.status.is_finished() => {}
                        Ok(_) | Err(RecvError::Lagged(_) | RecvError::Closed) => break,
                    }
                }
            };
            tokio::select! {
                () = relevant_change => {}
                () = deadline.reached() => return Ok(None),
            }
        }
    }

    /// The run that has loaded the date, or in which the awaited job has succeeded.
    async fn success(&self, engine: &Engine, project: ProjectId) -> Result<Option<RunId>> {
        let database = &mut *engine.store().reader().acquire().await?;
        let mut all = Vec::new();
        for load in loads::between(database, project, &self.flow, self.date..=self.date).await? {
            if engine.load_matches(database, &load, &self.parameters, self.job.as_deref()).await? {
                all.push(load);
            }
        }
        let Some(job) = &self.job else {
            let loaded = Load::deciding(&all).filter(|load| load.state == LoadState::Loaded);
            return Ok(loaded.map(|load| load.run));
        };
        let mut newest = None;
        for load in &all {
            match loads::last_outcome(database, project, &self.flow, load, job).await? {
                Some((run, true)) => newest = newest.max(Some(run)),
                _ if load.is_expected() => return Ok(None),
                _ => {}
            }
        }
        Ok(newest)
    }

    /// A misspelt name fails now, and not at the timeout.
    async fn existing_project(&self, engine: &Engine) -> Result<ProjectId> {
        let project = engine.project(&self.project).await?;
        if project.version.is_some() {
            let flow =
                engine.edited_flow(&*engine.open_version(&project).await?, &self.flow).await?;
            if let Some(job) = self.job.as_ref().filter(|job| flow.find(job).is_none()) {
                return Err(Error::NotFound(message!("run-bad-wait-job", flow = self.flow, job)));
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
    loads::is_loaded(database, spec.project, &spec.flow, date, &spec.options).await
}

impl Engine {
    /// Wakes the waits and the pages, since a date may count as loaded once a failure is dismissed.
    pub(crate) fn announce_dismissal(&self, RunDetail { run, spec, .. }: RunDetail) {
        self.send_command(Command::Dismissed);
        let (project, status) = (run.project_id, run.status);
        // There may be no receiver.
        let _ = self.shared.changes.send(Change {
            run: run.id,
            project,
            status,
            jobs: [].into(),
            spec,
            has_loaded_tables: false,
        });
    }
}
