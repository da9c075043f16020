//! From a request to a run in the store.

use std::path::PathBuf;

use jiff::ZonedDateTime;
use jiff::civil::Date;
use sqlx::SqliteConnection;

use super::freeze::{NewRun, Origins};
use super::rows;
use crate::dispatcher::Message;
use crate::durable::blocking;
use crate::executor::ProjectFiles;
use crate::machine::jobs_for_rerun;
use crate::{
    Concurrency, Config, Engine, Error, Moment, ProjectId, Result, RunId, RunOptions, RunSpec,
    Selection, Source, failpoint,
};

#[derive(Debug, Clone)]
pub struct Submission {
    pub project: ProjectId,
    pub flow: String,
    pub user: String,
    pub when: When,
    pub options: RunOptions,
    /// Adds to `options.disabled`.
    pub selection: Selection,
    pub source: Source,
    /// Submitting again with the same key gives the first run, and starts no other.
    pub idempotency_key: Option<String>,
    /// Runs this folder in place, instead of the project's version in force.
    pub folder: Option<PathBuf>,
}

impl Submission {
    /// A run by hand, now, with default options.
    pub fn new(project: ProjectId, flow: impl Into<String>, user: impl Into<String>) -> Self {
        Self {
            project,
            flow: flow.into(),
            user: user.into(),
            when: When::Now,
            options: RunOptions::default(),
            selection: Selection::default(),
            source: Source::Manual,
            idempotency_key: None,
            folder: None,
        }
    }
}

/// A run's scheduled time.
#[derive(Debug, Clone)]
pub enum When {
    Now,
    /// The midnight, in the server's zone, that ends this business date.
    Date(Date),
    At(ZonedDateTime),
}

impl When {
    pub(super) fn resolve(self, config: &Config) -> Result<ZonedDateTime> {
        match self {
            Self::Now => Ok(Moment::now().to_zoned_datetime(config.zone())),
            Self::At(time) => Ok(time),
            Self::Date(date) => {
                (date.tomorrow().and_then(|day| day.to_zoned_datetime(config.zone())).ok())
                    .filter(|_| date.year() > 0)
                    .ok_or_else(|| Error::Invalid(format!("the date {date} is out of range")))
            }
        }
    }
}

/// How to run a finished run again. Its failures, and all that depends on them, always run.
#[derive(Debug, Clone, Default)]
pub struct Rerun {
    /// Jobs to run again although they succeeded, with all that depends on them.
    pub from: Vec<String>,
    /// Jobs to skip this time, as when their work was done by hand.
    pub skip: Vec<String>,
}

impl Engine {
    pub async fn submit(&self, submission: Submission) -> Result<RunId> {
        self.commit_run(self.prepare_run(submission).await?).await
    }

    /// Runs a finished run again, with its date and options, on the project as it is now.
    pub async fn rerun(&self, id: RunId, rerun: Rerun, user: &str) -> Result<RunId> {
        let earlier = self.unmasked_detail(id).await?;
        if !earlier.run.status.is_finished() {
            return Err(Error::Conflict(format!(
                "run {id} has not ended; retry its failed jobs instead"
            )));
        }
        let spec = &earlier.spec;
        let mut options = RunOptions { after_previous_date: false, ..spec.options.clone() };
        options.disabled.retain(|job| !rerun.from.contains(job));
        options.disabled.extend(rerun.skip);
        let folder = match &spec.files {
            ProjectFiles::Folder(folder) => Some(folder.clone()),
            ProjectFiles::Version(_) => None,
        };
        let submission = Submission {
            when: When::At(spec.scheduled()),
            source: Source::Rerun(id),
            options,
            folder,
            ..Submission::new(spec.project, &spec.flow, user)
        };
        let mut run = self.prepare_run(submission).await?;

        let ids = earlier.graph.flow().nodes.iter().map(|node| node.id.clone());
        run.jobs = jobs_for_rerun(
            &run.graph,
            run.jobs,
            (id, ids.zip(earlier.jobs).collect()),
            &rerun.from,
        )?;
        if run.jobs.iter().all(|job| job.status.is_finished()) {
            return Err(Error::Conflict(format!(
                "run {id} has no failure; name a job to run it again from"
            )));
        }
        self.commit_run(run).await
    }

    /// Checks and freezes a run. Call it before, never inside, the transaction for [`Self::insert_run`].
    pub(crate) async fn prepare_run(&self, submission: Submission) -> Result<NewRun> {
        let origins = self.origins(&submission).await?;
        let engine = self.clone();
        blocking(move || {
            NewRun::freeze(
                submission,
                origins,
                engine.config(),
                &engine.home().global_properties()?,
            )
        })
        .await
    }

    /// Adds a run to a transaction. Once that is committed, call [`Self::adopt_runs`].
    ///
    /// A refusal writes nothing, so the transaction may go on.
    pub(crate) async fn insert_run(
        &self,
        transaction: &mut SqliteConnection,
        run: &NewRun,
    ) -> Result<RunId> {
        let RunSpec { project, flow, .. } = &run.spec;
        if let Some(key) = &run.idempotency_key {
            let earlier = sqlx::query_as(
                "SELECT id, flow FROM runs WHERE project_id = ? AND idempotency_key = ?",
            );
            match earlier.bind(project).bind(key).fetch_optional(&mut *transaction).await? {
                Some::<(RunId, String)>((id, its_flow)) if its_flow == *flow => return Ok(id),
                Some((id, _)) => {
                    return Err(Error::Conflict(format!(
                        "that key belongs to run {id}, of another flow"
                    )));
                }
                None => {}
            }
        }

        if let Source::Rerun(earlier) = run.spec.source {
            require_not_repeated(transaction, earlier).await?;
        }

        let (unfinished, newest, exists, locked): (u32, Option<RunId>, bool, bool) = sqlx::query_as(
            "SELECT count(*), max(id),
                    EXISTS (SELECT 1 FROM projects WHERE id = ?1 AND deleted_at IS NULL),
                    EXISTS (SELECT 1 FROM flow_locks WHERE project_id = ?1 AND flow = ?2)
             FROM runs INDEXED BY runs_unfinished WHERE project_id = ?1 AND flow = ?2 AND ended_at IS NULL",
        )
        .bind(project)
        .bind(flow)
        .fetch_one(&mut *transaction)
        .await?;
        match newest {
            _ if !exists => {
                Err(Error::NotFound(format!("project {} was deleted", run.spec.project_name)))
            }
            _ if locked => Err(Error::Conflict(format!(
                "flow {flow} is locked; a project admin can unlock it"
            ))),
            Some(run_id) if run.spec.options.concurrency == Concurrency::Skip => {
                Err(Error::AlreadyRunning { flow: flow.clone(), run: run_id })
            }
            _ if unfinished >= self.config().jobs.unfinished_runs_per_flow.get() => {
                Err(Error::Conflict(format!(
                    "flow {flow} has {unfinished} unfinished runs, which is the limit `jobs.unfinished_runs_per_flow`"
                )))
            }
            _ => rows::insert(transaction, run).await,
        }
    }

    /// Has the dispatcher take up the runs that were committed since it last looked.
    pub(crate) fn adopt_runs(&self) {
        self.tell(Message::Refresh);
    }

    async fn commit_run(&self, run: NewRun) -> Result<RunId> {
        if self.shared.dispatcher.is_closed() {
            return Err(Error::Unavailable("no engine is running in this process".into()));
        }
        let mut transaction = self.store().write().await?;
        let id = self.insert_run(&mut transaction, &run).await?;
        let adopt = |engine: &Self| {
            failpoint::pass("engine-submitted");
            engine.adopt_runs();
        };
        self.commit_then(transaction, adopt).await.map(|()| id)
    }

    async fn origins(&self, submission: &Submission) -> Result<Origins> {
        let project = self.project_by_id(submission.project).await?;
        let Some(folder) = submission.folder.clone() else {
            let version = self.open_version(&project).await?;
            return Ok(Origins {
                flow: self.edited_flow(&version, &submission.flow).await?,
                project_name: project.name,
                files: ProjectFiles::Version(version.record.version),
                uploaded: Some((version.record.uploaded_by.clone(), version.record.uploaded_at)),
            });
        };
        let flow = submission.flow.clone();
        blocking(move || Origins::of_folder(folder, &flow, project.name)).await
    }
}

impl Engine {
    /// The re-run that has taken this run's place, if any.
    pub async fn successor(&self, run: RunId) -> Result<Option<RunId>> {
        successor(&mut *self.store().reader().acquire().await?, run).await
    }
}

async fn successor(connection: &mut SqliteConnection, run: RunId) -> Result<Option<RunId>> {
    let newer = sqlx::query_scalar(
        "SELECT max(id) FROM runs INDEXED BY runs_by_source WHERE source = 'rerun' AND source_id = ?1
           AND source_id IS NOT NULL
           AND (ended_at IS NULL OR (SELECT status FROM runs WHERE id = ?1) != 'SUCCEEDED')",
    );
    Ok(newer.bind(run).fetch_one(connection).await?)
}

/// A failed run stays failed, so a second re-run of it would do again what the first has mended.
async fn require_not_repeated(transaction: &mut SqliteConnection, run: RunId) -> Result<()> {
    match successor(transaction, run).await? {
        Some(newer) => Err(Error::Conflict(format!(
            "run {run} was run again already, as run {newer}; go on from that one"
        ))),
        None => Ok(()),
    }
}
