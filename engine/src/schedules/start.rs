//! Turns waiting ticks into runs.

use dagferry_base::ToMessage;
use sqlx::SqliteConnection;
use sqlx::types::Json;
use tokio_util::task::AbortOnDropHandle;

use super::record::Queue;
use super::{Row, ScheduleId, TickOutcome};
use crate::durable::joined;
use crate::runs::NewRun;
use crate::{
    Concurrency, Engine, Error, Moment, Result, RunSource, Submission, When, failpoint, metrics,
};

/// The most runs in one commit.
const BATCH: usize = 50;

/// A tick that may start now.
struct ReadyTick {
    row: Row,
    tick: Moment,
    queue: Queue,
    run: Result<NewRun>,
}

impl Engine {
    /// Starts the ticks that are due, and the next one of each catch-up.
    ///
    /// Says whether it found any, in which case there may be more.
    pub(crate) async fn start_ticks(&self) -> Result<bool> {
        let ready = sqlx::query_as(
            "SELECT schedule_id, scheduled_at, queue
             FROM ticks INDEXED BY ticks_by_queue CROSS JOIN schedules ON id = schedule_id
             WHERE queue = 'due' AND NOT paused
             UNION
             SELECT id, scheduled_at, queue FROM schedules CROSS JOIN ticks ON schedule_id = id
             WHERE NOT paused
               AND scheduled_at = (SELECT min(scheduled_at) FROM ticks INDEXED BY ticks_waiting
                                   WHERE schedule_id = schedules.id AND queue IS NOT NULL)
               AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = catch_up_run AND ended_at IS NULL)
             ORDER BY 2, 1",
        );
        let ready: Vec<(ScheduleId, Moment, Queue)> =
            ready.fetch_all(self.store().reader()).await?;
        for batch in ready.chunks(BATCH) {
            let preparing = batch.iter().map(|&(id, tick, queue)| {
                let engine = self.clone();
                AbortOnDropHandle::new(tokio::spawn(async move {
                    engine.ready_tick(id, tick, queue).await
                }))
            });
            // Together, since each mostly waits for the store, behind the jobs that are starting.
            let mut prepared = Vec::new();
            for task in Vec::from_iter(preparing) {
                prepared.extend(joined(task.await)?);
            }
            let mut transaction = self.store().write().await?;
            for tick in prepared {
                self.start_tick(&mut transaction, tick).await?;
            }
            failpoint::pass("scheduler-before-commit");
            transaction.commit().await?;
            failpoint::pass("scheduler-started");
            self.adopt_runs();
            self.shared.outbox_filled.notify_one();
        }
        Ok(!ready.is_empty())
    }

    /// Whether some catch-up goes on once a run ends.
    pub(crate) async fn has_waiting_ticks(&self) -> Result<bool> {
        let any = sqlx::query_scalar(
            "SELECT EXISTS (SELECT 1 FROM ticks INDEXED BY ticks_waiting WHERE queue IS NOT NULL)",
        );
        Ok(any.fetch_one(self.store().reader()).await?)
    }

    /// Gives `None` if its schedule has been paused or removed meanwhile.
    async fn ready_tick(
        &self,
        id: ScheduleId,
        tick: Moment,
        queue: Queue,
    ) -> Result<Option<ReadyTick>> {
        let row = Row::find(&mut *self.store().reader().acquire().await?, id).await?;
        let Some(row) = row.filter(|row| !row.paused) else { return Ok(None) };
        let run = self.prepare_tick(&row, tick, queue).await;
        Ok(Some(ReadyTick { row, tick, queue, run }))
    }

    async fn prepare_tick(&self, row: &Row, tick: Moment, queue: Queue) -> Result<NewRun> {
        if let Some(obstacle) = row.facts.trigger_obstacle.clone().filter(|_| row.declared) {
            return Err(Error::Conflict(obstacle));
        }
        let mut options = row.settings.options.clone();
        if queue != Queue::Due && options.concurrency == Concurrency::Skip {
            // One unfinished run would otherwise make the whole catch-up skip.
            options.concurrency = Concurrency::Queue;
        }
        self.prepare_run(Submission {
            when: When::At(tick.to_zoned_datetime(row.settings.time_zone()?)),
            source: RunSource::Schedule(row.id.0),
            options,
            ..Submission::new(row.project_id, &row.flow, &row.owner)
        })
        .await
    }

    async fn start_tick(&self, transaction: &mut SqliteConnection, ready: ReadyTick) -> Result<()> {
        let ReadyTick { row, tick, queue, run } = ready;
        let unchanged = sqlx::query_scalar(
            "SELECT revision = ? AND queue IS NOT NULL FROM schedules JOIN ticks ON schedule_id = id
             WHERE id = ? AND scheduled_at = ?",
        );
        let unchanged = unchanged.bind(row.revision).bind(row.id).bind(tick);
        if unchanged.fetch_optional(&mut *transaction).await? != Some(true) {
            return Ok(());
        }

        let inserted = match run {
            Ok(run) => self.insert_run(transaction, &run).await,
            Err(error) => Err(error),
        };
        let (outcome, run, reason) = match inserted {
            Ok(run) => (TickOutcome::Run, Some(run), None),
            Err(error) if error.is_transient() => return Err(error),
            Err(error @ Error::AlreadyRunning { .. }) => {
                (TickOutcome::Skipped, None, Some(error.to_message()))
            }
            Err(error) => {
                let outcome = TickOutcome::Failed;
                self.alert_of_tick(transaction, &row, tick, outcome, error.to_message()).await?;
                (outcome, None, Some(error.to_message()))
            }
        };
        let update = sqlx::query(
            "UPDATE ticks SET queue = NULL, outcome = ?, run_id = ?, reason = coalesce(?, reason), recorded_at = ?
             WHERE schedule_id = ? AND scheduled_at = ?",
        );
        let update = update.bind(outcome).bind(run).bind(reason.map(Json)).bind(Moment::now());
        update.bind(row.id).bind(tick).execute(&mut *transaction).await?;
        if queue != Queue::Due {
            let lead = sqlx::query("UPDATE schedules SET catch_up_run = ? WHERE id = ?");
            lead.bind(run).bind(row.id).execute(&mut *transaction).await?;
        }
        metrics::tally(transaction, "ticks", outcome.into(), 1).await
    }
}
