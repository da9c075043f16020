//! The one place where permissions are enforced.
//!
//! Every interface turns a request into a [`Caller`], and gets projects, runs, schedules and backfills
//! from it. The exceptions are Azkaban's calls to `/manager`, which return a project's id even in an
//! error, and those that name a project by its id: they ask [`Caller::require_in`].

use axum::http::StatusCode;
use dagferry_base::{Language, Message, ToMessage, message};
use dagferry_engine::access::{AccessError, Permission, Principal};
use dagferry_engine::backfills::{Backfill, BackfillId};
use dagferry_engine::data_sources::DataSourceSummary;
use dagferry_engine::followers::CheckpointAction;
use dagferry_engine::schedules::{Schedule, ScheduleId};
use dagferry_engine::tables::{DownstreamRun, TableId, Tables};
use dagferry_engine::{
    AcceptedRisks, Control, Engine, Error, Project, ProjectId, RunFilter, RunId, RunSummary,
};
use dagferry_sync_core::Position;
use jiff::civil::Date;

use crate::app::App;
use crate::reports::final_positions;

/// An authenticated user.
#[derive(Clone)]
pub(crate) struct Caller {
    principal: Principal,
    engine: Engine,
}

impl Caller {
    /// From a session id or a token.
    pub(crate) async fn from_secret(app: &App, secret: &str) -> Result<Self, Refusal> {
        let principal = app.access.authenticate(secret).await?.ok_or(Refusal::NotLoggedIn)?;
        Ok(Self { principal, engine: app.engine.clone() })
    }

    pub(crate) async fn from_password(
        app: &App,
        name: &str,
        password: &str,
    ) -> Result<Self, Refusal> {
        app.access.verify(name, password).await?;
        Ok(Self { principal: app.access.principal(name).await?, engine: app.engine.clone() })
    }

    pub(crate) fn name(&self) -> &str {
        &self.principal.name
    }

    pub(crate) fn principal(&self) -> &Principal {
        &self.principal
    }

    /// Requires a permission that holds for the whole server.
    pub(crate) fn require(&self, permission: Permission) -> Result<(), Refusal> {
        self.principal.may(permission).then_some(()).ok_or(Refusal::Forbidden(permission))
    }

    pub(crate) fn require_in(
        &self,
        project: ProjectId,
        permission: Permission,
    ) -> Result<(), Refusal> {
        self.principal
            .may_in(project, permission)
            .then_some(())
            .ok_or(Refusal::Forbidden(permission))
    }

    pub(crate) async fn project(
        &self,
        name: &str,
        permission: Permission,
    ) -> Result<Project, Refusal> {
        let project = self.engine.project(name).await?;
        self.require_in(project.id, permission).map(|()| project)
    }

    /// The projects that the caller may read.
    pub(crate) async fn projects(&self) -> Result<Vec<Project>, Refusal> {
        let mut projects = self.engine.projects().await?;
        projects.retain(|project| self.principal.may_in(project.id, Permission::Read));
        Ok(projects)
    }

    /// The data sources of the projects that the caller may read. An administrator gets all.
    pub(crate) async fn data_sources(&self) -> Result<Vec<DataSourceSummary>, Refusal> {
        let mut sources = self.engine.data_sources().list().await?;
        if !self.principal.may(Permission::Admin) {
            let readable = self.projects().await?;
            sources.retain_mut(|source| {
                source.projects.retain(|name| readable.iter().any(|it| it.name == *name));
                !source.projects.is_empty()
            });
        }
        Ok(sources)
    }

    pub(crate) async fn run(
        &self,
        id: RunId,
        permission: Permission,
    ) -> Result<RunSummary, Refusal> {
        let run = self.engine.run(id).await?;
        self.require_in(run.project_id, permission).map(|()| run)
    }

    pub(crate) async fn schedule(
        &self,
        id: ScheduleId,
        permission: Permission,
    ) -> Result<Schedule, Refusal> {
        let schedule = self.engine.schedule(id).await?;
        self.require_in(schedule.project_id, permission).map(|()| schedule)
    }

    pub(crate) async fn backfill(
        &self,
        id: BackfillId,
        permission: Permission,
    ) -> Result<Backfill, Refusal> {
        let backfill = self.engine.backfill(id).await?;
        self.require_in(backfill.project_id, permission).map(|()| backfill)
    }

    /// A filter for the runs that the caller may read, of one project or of all.
    pub(crate) async fn readable_runs(&self, project: Option<&str>) -> Result<RunFilter, Refusal> {
        let projects = match project {
            Some(name) => Some(vec![self.project(name, Permission::Read).await?.id]),
            None => self.principal.readable(),
        };
        Ok(RunFilter { projects, ..RunFilter::default() })
    }

    /// The tables, as far as the jobs of the projects that the caller may read use them.
    pub(crate) fn tables(&self) -> Tables<'_> {
        self.engine.tables(&self.principal)
    }

    /// Starts nothing unless the caller may start every run.
    pub(crate) async fn run_downstream(
        &self,
        table: TableId,
        date: Date,
        consent: AcceptedRisks,
    ) -> Result<Vec<DownstreamRun>, Refusal> {
        let tables = self.tables();
        let runs = tables.downstream(table, date).await?;
        runs.iter().try_for_each(|run| self.require_in(run.project_id, Permission::Execute))?;
        Ok(tables.run_downstream(runs, date, consent, self.name()).await?)
    }

    /// A trusted project can take over the server, so administering the project is not enough.
    pub(crate) async fn trust(&self, project: &str, trusted: bool) -> Result<(), Refusal> {
        self.require(Permission::Admin)?;
        let project = self.engine.project(project).await?;
        Ok(self.engine.trust_project(project.id, trusted, self.name()).await?)
    }

    pub(crate) async fn declare_ended(&self, id: RunId, job: &str) -> Result<(), Refusal> {
        let run = self.run(id, Permission::Execute).await?;
        Ok(self.engine.declare_ended(&run, job, self.name()).await?)
    }

    /// Controls a run, and records that in its project's audit log.
    pub(crate) async fn control(&self, id: RunId, control: Control) -> Result<(), Refusal> {
        let run = self.run(id, Permission::Execute).await?;
        self.engine.control(id, control.clone()).await?;
        Ok(self.engine.record_control(&run, &control, self.name()).await?)
    }

    /// Even showing them starts the job. Changing them can skip rows, as an edit of the job could.
    pub(crate) async fn manage_positions(
        &self,
        id: RunId,
        job: &str,
        action: CheckpointAction,
    ) -> Result<Vec<Position>, Refusal> {
        let is_change = action != CheckpointAction::Show;
        self.run(id, if is_change { Permission::Write } else { Permission::Execute }).await?;
        Ok(final_positions(&self.engine.manage_positions(id, job, action, self.name()).await?))
    }
}

/// Why a request failed. Each interface shows it in its own format.
#[derive(Debug)]
pub(crate) enum Refusal {
    NotLoggedIn,
    Forbidden(Permission),
    NotFound(Message),
    Invalid(Message),
    Internal(Message),
    Access(AccessError),
    Engine(Error),
}

impl ToMessage for Refusal {
    fn to_message(&self) -> Message {
        match self {
            Self::NotLoggedIn => message!("web-not-logged-in"),
            Self::Forbidden(permission) => message!("web-forbidden", permission),
            Self::NotFound(message) | Self::Invalid(message) | Self::Internal(message) => {
                message.clone()
            }
            Self::Access(error) => error.to_message(),
            Self::Engine(error) => error.to_message(),
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl From<AccessError> for Refusal {
    fn from(error: AccessError) -> Self {
        match error {
            AccessError::Engine(error) => Self::Engine(error),
            error => Self::Access(error),
        }
    }
}

impl Refusal {
    pub(crate) fn body_too_large(limit: usize) -> Self {
        Self::Invalid(message!("web-body-too-large", mib = limit >> 20))
    }

    pub(crate) fn log_if_internal(&self) {
        if self.status() == StatusCode::INTERNAL_SERVER_ERROR {
            tracing::error!("a request failed: {}", self.to_message().text(Language::English));
        }
    }

    pub(crate) fn status(&self) -> StatusCode {
        use AccessError as A;
        match self {
            Self::NotLoggedIn | Self::Access(A::WrongLogin) => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_)
            | Self::Access(A::ProxyNotYours(_))
            | Self::Engine(Error::Forbidden(_)) => StatusCode::FORBIDDEN,
            Self::Access(A::Throttled { .. }) => StatusCode::TOO_MANY_REQUESTS,
            Self::NotFound(_)
            | Self::Access(A::NoSuchUser(_) | A::NoSuchGroup(_) | A::NoSuchToken)
            | Self::Engine(Error::NotFound(_)) => StatusCode::NOT_FOUND,
            Self::Access(A::UserExists(_) | A::LastAdmin)
            | Self::Engine(
                Error::Conflict(_)
                | Error::AlreadyRunning { .. }
                | Error::Exists { .. }
                | Error::SimilarName { .. }
                | Error::AlreadyDone,
            ) => StatusCode::CONFLICT,
            Self::Engine(Error::Stale { .. }) => StatusCode::PRECONDITION_FAILED,
            Self::Engine(Error::Rejected { .. }) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Engine(Error::Unavailable(_)) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Access(A::Crypto(_) | A::Engine(_)) => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Invalid(_)
            | Self::Access(_)
            | Self::Engine(Error::Invalid(_) | Error::EndHasPassed(_)) => StatusCode::BAD_REQUEST,
            Self::Internal(_) | Self::Engine(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}
