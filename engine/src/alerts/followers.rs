//! A follower that fails or lags raises one alert, then reminders, then one when it recovers.

use dagferry_base::Message;
use dagferry_flows::NodeIndex;
use sqlx::{SqliteConnection, SqliteExecutor};

use super::incidents::is_too_soon;
use super::{Alert, Audience, Event, run_addresses};
use crate::machine::{Notice, Run};
use crate::{Engine, Moment, Result, Status};

#[derive(Clone, Copy, PartialEq, Eq, sqlx::Type)]
#[sqlx(rename_all = "snake_case")]
pub(crate) enum Trouble {
    Failure,
    Lag,
}

#[derive(sqlx::FromRow)]
struct Incident {
    event: Trouble,
    alerts: u32,
    alerted_at: Moment,
}

async fn incidents(
    database: impl SqliteExecutor<'_>,
    run: &Run,
    node: NodeIndex,
) -> Result<Vec<Incident>> {
    let all = sqlx::query_as(
        "SELECT * FROM follower_incidents WHERE (project_id, flow, job) = (?, ?, ?)",
    );
    let all = all.bind(run.spec.project).bind(&run.spec.flow).bind(&run.graph[node].id);
    Ok(all.fetch_all(database).await?)
}

fn is_due(trouble: Trouble, known: &[Incident]) -> bool {
    !known.iter().any(|it| it.event == trouble && is_too_soon(it.alerts, it.alerted_at))
}

impl Engine {
    /// Called inside the transaction that commits what the notice reports. Says whether it may have posted.
    pub(super) async fn alert_for_follower(
        &self,
        transaction: &mut SqliteConnection,
        run: &Run,
        notice: &Notice,
    ) -> Result<bool> {
        match *notice {
            Notice::AttemptEnded { node, attempt, status, ref reason, .. }
                if status != Status::Killed && run.graph.follows(node) =>
            {
                let cause = (Trouble::Failure, reason.clone());
                self.raise_trouble(transaction, run, (node, Some(attempt)), cause)
                    .await
                    .map(|()| true)
            }
            Notice::RunEnded if run.graph.has_followers() => {
                let forget = sqlx::query(
                    "DELETE FROM follower_incidents WHERE (project_id, flow) = (?1, ?2) AND NOT EXISTS (
                         SELECT 1 FROM runs INDEXED BY runs_unfinished
                         WHERE project_id = ?1 AND flow = ?2 AND ended_at IS NULL)",
                );
                forget.bind(run.spec.project).bind(&run.spec.flow).execute(transaction).await?;
                Ok(false)
            }
            _ => Ok(false),
        }
    }

    /// Takes note of a running follower's trouble, or with `None` that it is well.
    pub(crate) async fn note_health(
        &self,
        run: &Run,
        node: NodeIndex,
        trouble: Option<(Trouble, Message)>,
    ) -> Result<()> {
        // This is asked every few seconds, and seldom needs the one writing connection.
        let known = incidents(self.store().reader(), run, node).await?;
        if !trouble.as_ref().map_or(!known.is_empty(), |(kind, _)| is_due(*kind, &known)) {
            return Ok(());
        }
        let mut transaction = self.store().write().await?;
        match trouble {
            Some((kind, reason)) => {
                self.raise_trouble(&mut transaction, run, (node, None), (kind, Some(reason)))
                    .await?
            }
            None => self.raise_recovery(&mut transaction, run, node).await?,
        }
        self.commit_then(transaction, |engine| engine.shared.outbox_filled.notify_one()).await
    }

    /// With an attempt, the alert shows the end of its log.
    async fn raise_trouble(
        &self,
        transaction: &mut SqliteConnection,
        run: &Run,
        (node, attempt): (NodeIndex, Option<u32>),
        (trouble, reason): (Trouble, Option<Message>),
    ) -> Result<()> {
        if !is_due(trouble, &incidents(&mut *transaction, run, node).await?) {
            return Ok(());
        }
        let count = sqlx::query(
            "INSERT INTO follower_incidents VALUES (?, ?, ?, ?, 1, ?)
             ON CONFLICT DO UPDATE SET alerts = alerts + 1, alerted_at = excluded.alerted_at",
        );
        let count = count.bind(run.spec.project).bind(&run.spec.flow).bind(&run.graph[node].id);
        count.bind(trouble).bind(Moment::now()).execute(&mut *transaction).await?;
        let event = match trouble {
            Trouble::Failure => Event::Failure,
            Trouble::Lag => Event::Lag,
        };
        let alert = Alert { attempt, reason, ..alert_of(event, run, node) };
        self.raise(transaction, alert, &run_addresses(run, Audience::Failure)).await
    }

    async fn raise_recovery(
        &self,
        transaction: &mut SqliteConnection,
        run: &Run,
        node: NodeIndex,
    ) -> Result<()> {
        let close =
            sqlx::query("DELETE FROM follower_incidents WHERE (project_id, flow, job) = (?, ?, ?)");
        let close = close.bind(run.spec.project).bind(&run.spec.flow).bind(&run.graph[node].id);
        close.execute(&mut *transaction).await?;
        let alert = alert_of(Event::Recovery, run, node);
        self.raise(transaction, alert, &run_addresses(run, Audience::Failure)).await
    }
}

fn alert_of(event: Event, run: &Run, node: NodeIndex) -> Alert {
    Alert { follower: true, attempt: None, reason: None, ..Alert::of_run(event, run, Some(node)) }
}
