use dagferry_base::{Message, message};
use serde::Serialize;
use sqlx::SqliteConnection;
use sqlx::types::Json;

use crate::background::RETRY_DELAY;
use crate::reply::CodedText;
use crate::{Control, Engine, Moment, ProjectId, Result, RunSummary};

#[derive(Debug, Clone, Serialize, sqlx::FromRow, utoipa::ToSchema)]
pub struct AuditEntry {
    pub at: Moment,
    pub user: String,
    /// Such as `UPLOADED` or `SCHEDULE`, by Azkaban's names where it has one.
    pub action: String,
    #[sqlx(json)]
    #[serde(flatten, serialize_with = "CodedText::write")]
    #[schema(value_type = CodedText, inline)]
    pub message: Message,
}

impl Engine {
    /// Who changed what in a project, newest first.
    pub async fn audit_log(
        &self,
        project: ProjectId,
        offset: u32,
        limit: u32,
    ) -> Result<Vec<AuditEntry>> {
        let entries = sqlx::query_as(
            "SELECT * FROM audit WHERE project_id = ? ORDER BY id DESC LIMIT ? OFFSET ?",
        );
        Ok(entries.bind(project).bind(limit).bind(offset).fetch_all(self.store().reader()).await?)
    }

    /// Records that a user has controlled a run.
    pub async fn record_control(
        &self,
        run: &RunSummary,
        control: &Control,
        user: &str,
    ) -> Result<()> {
        let RunSummary { id: run, project_id: project, ref flow, .. } = *run;
        let message = match control {
            Control::Cancel => message!("audit-run-cancelled", run, flow),
            Control::Pause => message!("audit-run-paused", run, flow),
            Control::Resume => message!("audit-run-resumed", run, flow),
            Control::KillJob(job) => message!("audit-job-killed", job, run, flow),
            Control::RetryNow(job) => message!("audit-job-retried-now", job, run, flow),
            Control::Suspend(job) => message!("follower-audit-suspended", job, run, flow),
            Control::RetryFailed { confirm: false } => message!("audit-run-retried", run, flow),
            Control::RetryFailed { confirm: true } => {
                message!("audit-run-retry-confirmed", run, flow)
            }
        };
        self.audit_control(project, user, message).await
    }

    /// The control is done already, so on a full disk the record is written later, in the background.
    pub(crate) async fn audit_control(
        &self,
        project: ProjectId,
        user: &str,
        message: Message,
    ) -> Result<()> {
        let (store, user) = (self.store().clone(), user.to_owned());
        let record = move || {
            let (store, user, message) = (store.clone(), user.clone(), message.clone());
            async move {
                let mut transaction = store.write().await?;
                audit(&mut transaction, project, &user, "RUN_CONTROL", &message).await?;
                Result::<()>::Ok(transaction.commit().await?)
            }
        };
        match record().await {
            Err(error) if error.is_transient() => self.spawn(async move {
                while record().await.is_err() {
                    tokio::time::sleep(RETRY_DELAY).await;
                }
            }),
            recorded => recorded?,
        }
        Ok(())
    }
}

/// Records a change in the transaction that makes it.
pub(crate) async fn audit(
    transaction: &mut SqliteConnection,
    project: ProjectId,
    user: &str,
    action: &str,
    message: &Message,
) -> Result<()> {
    let entry = sqlx::query(
        "INSERT INTO audit (project_id, at, user, action, message) VALUES (?, ?, ?, ?, ?)",
    );
    entry
        .bind(project)
        .bind(Moment::now())
        .bind(user)
        .bind(action)
        .bind(Json(message))
        .execute(transaction)
        .await?;
    Ok(())
}
