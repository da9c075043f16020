//! Projects, their versions, and what is edited outside their files.

mod audit;
mod check;
mod diff;
mod differences;
mod edits;
mod masked_file;
mod trust;
mod versions;

use dagferry_base::message;
use serde::Serialize;
use sqlx::SqliteExecutor;

pub use self::audit::AuditEntry;
pub(crate) use self::audit::audit;
pub use self::check::check_project;
pub(crate) use self::check::{flow_of, load};
pub use self::diff::{DiffLine, FileDiff, MAX_DIFF_FILE_BYTES};
pub use self::differences::{FileChange, FileChangeKind};
pub use self::edits::STRUCTURAL_KEYS;
pub(crate) use self::trust::Privileges;
pub(crate) use self::versions::OpenVersions;
pub use self::versions::{OpenVersion, Version};
use crate::names::NameKind;
use crate::{
    Engine, EntityKind, Error, Moment, Precondition, ProjectId, Result, Revision, backfills,
    secrets,
};

const MAX_NAME_CHARS: usize = 128;

#[derive(Debug, Clone, Serialize, sqlx::FromRow, utoipa::ToSchema)]
pub struct Project {
    pub id: ProjectId,
    pub name: String,
    pub description: String,
    pub created_by: String,
    pub created_at: Moment,
    /// The version in force; absent before the first upload.
    pub version: Option<u32>,
    /// Who uploaded that version, or else made the project.
    pub changed_by: String,
    pub changed_at: Moment,
    /// Whether an administrator has lifted the confinement of its jobs.
    pub trusted: bool,
}

impl Project {
    /// Changes with the description and the version in force.
    pub fn revision(&self) -> Revision {
        Revision::of(&(self.id, &self.description, self.version))
    }

    fn check(&self, precondition: &Precondition) -> Result<()> {
        precondition.check(EntityKind::Project, &self.name, Some(self.revision()))
    }
}

macro_rules! select_projects {
    ($rest:literal) => {
        concat!(
            "SELECT id, name, description, created_by, created_at, projects.version, trusted,
                    coalesce(uploaded_by, created_by) AS changed_by, coalesce(uploaded_at, created_at) AS changed_at
             FROM projects LEFT JOIN versions ON project_id = id AND versions.version = projects.version
             WHERE deleted_at IS NULL ",
            $rest
        )
    };
}

impl Engine {
    pub async fn projects(&self) -> Result<Vec<Project>> {
        Ok(sqlx::query_as(select_projects!("ORDER BY name"))
            .fetch_all(self.store().reader())
            .await?)
    }

    /// Finds a project by its name, in any letter case.
    pub async fn project(&self, name: &str) -> Result<Project> {
        find_by_name(self.store().reader(), name).await
    }

    pub async fn project_by_id(&self, id: ProjectId) -> Result<Project> {
        find(self.store().reader(), id).await
    }

    pub async fn create_project(
        &self,
        name: &str,
        description: &str,
        user: &str,
    ) -> Result<Project> {
        check_name(EntityKind::Project, name)?;
        let mut transaction = self.store().write().await?;
        NameKind::Project.require_distinct(&mut transaction, name).await?;
        let insert = sqlx::query_scalar(
            "INSERT INTO projects (name, description, created_by, created_at) VALUES (?, ?, ?, ?)
             ON CONFLICT DO NOTHING RETURNING id",
        );
        let id = insert
            .bind(name)
            .bind(description)
            .bind(user)
            .bind(Moment::now())
            .fetch_all(&mut *transaction)
            .await?;
        let [id] = id[..] else {
            return Err(Error::Exists { kind: EntityKind::Project, name: name.to_owned() });
        };
        audit(&mut transaction, id, user, "CREATED", &message!("audit-project-created")).await?;
        transaction.commit().await?;
        self.project_by_id(id).await
    }

    pub async fn set_description(
        &self,
        project: ProjectId,
        description: &str,
        precondition: &Precondition,
        user: &str,
    ) -> Result<()> {
        let mut transaction = self.store().write().await?;
        find(&mut *transaction, project).await?.check(precondition)?;
        let update = sqlx::query("UPDATE projects SET description = ? WHERE id = ?");
        update.bind(description).bind(project).execute(&mut *transaction).await?;
        let message = message!("audit-description-changed", description);
        audit(&mut transaction, project, user, "DESCRIPTION", &message).await?;
        Ok(transaction.commit().await?)
    }

    /// Frees the name, ends the schedules and backfills, and removes the secrets. Past runs and `${data.dir}` stay.
    pub async fn delete_project(
        &self,
        project: ProjectId,
        precondition: &Precondition,
        user: &str,
    ) -> Result<()> {
        let mut transaction = self.store().write().await?;
        find(&mut *transaction, project).await?.check(precondition)?;
        let live = sqlx::query_scalar(
            "SELECT min(id) FROM runs WHERE project_id = ? AND ended_at IS NULL",
        );
        if let Some::<i64>(run) = live.bind(project).fetch_one(&mut *transaction).await? {
            return Err(Error::Conflict(message!("engine-project-has-live-run", run)));
        }
        let delete = sqlx::query("UPDATE projects SET deleted_at = ? WHERE id = ?");
        delete.bind(Moment::now()).bind(project).execute(&mut *transaction).await?;
        self.remove_schedules(&mut transaction, project, user).await?;
        backfills::cancel_all(&mut transaction, project).await?;
        secrets::remove_all(&mut transaction, project).await?;
        crate::tables::forget_removed_jobs(&mut transaction, project, None).await?;
        audit(&mut transaction, project, user, "DELETED", &message!("audit-project-deleted"))
            .await?;
        let forget = move |engine: &Self| {
            engine.open_versions().remove(&project);
            engine.shared.schedules_changed.notify_one();
        };
        self.commit_then(transaction, forget).await
    }
}

pub(crate) async fn find(database: impl SqliteExecutor<'_>, id: ProjectId) -> Result<Project> {
    let found = sqlx::query_as(select_projects!("AND id = ?")).bind(id);
    let found = found.fetch_optional(database).await?;
    found.ok_or_else(|| Error::NotFound(message!("engine-no-project-id", id)))
}

pub(crate) async fn find_by_name(database: impl SqliteExecutor<'_>, name: &str) -> Result<Project> {
    let found = sqlx::query_as(select_projects!("AND name = ?")).bind(name);
    let found = found.fetch_optional(database).await?;
    found.ok_or_else(|| Error::NotFound(message!("engine-no-project", name)))
}

/// Azkaban's rule for project names, widened to the letters of every script.
pub(crate) fn check_name(kind: EntityKind, name: &str) -> Result<()> {
    let fits = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '|');
    if name.starts_with(char::is_alphabetic)
        && name.chars().all(fits)
        && name.chars().count() <= MAX_NAME_CHARS
    {
        return Ok(());
    }
    Err(Error::Invalid(message!("engine-bad-name", kind, max = MAX_NAME_CHARS)))
}
