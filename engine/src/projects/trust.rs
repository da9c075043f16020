//! Which projects' jobs are confined.

use dagferry_base::message;

use super::audit;
use crate::access::Permission;
use crate::executor::Confinement;
use crate::{Engine, ProjectId, Result};

/// What an attempt must know about its project.
#[derive(Clone, Copy)]
pub(crate) struct Privileges {
    pub(crate) confinement: Confinement,
    /// Whether it has any secret or data source.
    pub(crate) has_credentials: bool,
}

impl Engine {
    /// Lifts a project's confinement, or brings it back, for the attempts that start from now on.
    pub async fn trust_project(&self, project: ProjectId, trusted: bool, user: &str) -> Result<()> {
        let mut transaction = self.store().write().await?;
        let update =
            sqlx::query("UPDATE projects SET trusted = ?1 WHERE id = ?2 AND trusted != ?1");
        if update.bind(trusted).bind(project).execute(&mut *transaction).await?.rows_affected() > 0
        {
            let message = match trusted {
                true => message!("audit-project-trusted"),
                false => message!("audit-project-confined"),
            };
            audit(&mut transaction, project, user, "TRUST", &message).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Whether jobs can be confined where they run.
    pub fn can_confine(&self) -> bool {
        self.backends().default_executor().can_confine()
    }

    /// Every attempt asks, so it is one query.
    pub(crate) async fn privileges(&self, project: ProjectId) -> Result<Privileges> {
        let query = sqlx::query_as(
            "SELECT trusted, EXISTS (
                 SELECT 1 FROM (
                     SELECT user FROM role_permissions WHERE permissions & ?2
                     UNION ALL
                     SELECT iif(is_group, user, name) FROM project_grants
                     LEFT JOIN user_groups ON is_group AND group_name = name
                     WHERE project_id = ?1 AND permissions & (?2 | ?3))
                 WHERE user NOT IN (SELECT user FROM role_permissions WHERE permissions & ?3)),
                 EXISTS (SELECT 1 FROM secrets WHERE project_id = ?1)
                     OR EXISTS (SELECT 1 FROM data_source_grants WHERE project_id = ?1)
             FROM projects WHERE id = ?1",
        );
        let query =
            query.bind(project).bind(Permission::Write as i64).bind(Permission::Admin as i64);
        let (trusted, others_may_write, has_credentials) =
            query.fetch_one(self.store().reader()).await?;
        let confinement = match (trusted, others_may_write) {
            (true, _) => Confinement::Off,
            (false, true) => Confinement::Required,
            (false, false) => Confinement::IfPossible,
        };
        Ok(Privileges { confinement, has_credentials })
    }
}
