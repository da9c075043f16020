//! The background work of a server.

use std::time::Duration;

use crate::backup::RotatingCopies;
use crate::schedules::Clock;
use crate::store::Transaction;
use crate::{Engine, Moment, Result};

/// How long background work waits after a database error.
pub(crate) const RETRY_DELAY: Duration = Duration::from_secs(5);

/// What the scheduler sleeps until, besides an edit.
struct WakeUp {
    time: Option<Moment>,
    end_of_a_run: bool,
}

impl Engine {
    /// Starts what a server does by itself, until [`Engine::shut_down`].
    pub fn start_background_tasks(&self) {
        let (store, home) = (self.store().clone(), self.home().clone());
        self.spawn(RotatingCopies { store, home, settings: self.config().copies.clone() }.run());
        self.spawn(self.clone().run_scheduler(Moment::now()));
        self.spawn(self.clone().run_outbox());
        self.spawn(self.clone().run_retention());
        self.spawn(self.clone().watch_followers());
    }

    /// Commits a change to a schedule or a backfill, and wakes the scheduler.
    pub(crate) async fn commit_for_scheduler(&self, transaction: Transaction) -> Result<()> {
        self.commit_then(transaction, |engine| engine.shared.schedules_changed.notify_one()).await
    }

    /// The scheduler: starts the runs of schedules and backfills, until shutdown.
    async fn run_scheduler(self, started_at: Moment) {
        loop {
            let mut changes = self.changes();
            let turn = self.start_due_runs(Clock { now: Moment::now(), started_at }).await;
            let wake_up = turn.unwrap_or_else(|error| {
                tracing::error!("schedules and backfills are held up: {error}");
                WakeUp { time: Some(Moment::now() + RETRY_DELAY), end_of_a_run: false }
            });
            // An edit or an upload may have found missed ticks.
            self.shared.outbox_filled.notify_one();
            let run_ended =
                async { while changes.recv().await.is_ok_and(|it| !it.status.is_finished()) {} };
            tokio::select! {
                () = wake_up.time.unwrap_or_default().reached(), if wake_up.time.is_some() => {}
                () = run_ended, if wake_up.end_of_a_run => {}
                () = self.shared.schedules_changed.notified() => {}
            }
        }
    }

    async fn start_due_runs(&self, clock: Clock) -> Result<WakeUp> {
        let next_tick = self.record_ticks(clock).await?;
        let found_ticks = self.start_ticks().await?;
        let has_backfills = self.feed_backfills().await?;
        Ok(WakeUp {
            time: if found_ticks { Some(Moment::default()) } else { next_tick },
            end_of_a_run: has_backfills || self.has_waiting_ticks().await?,
        })
    }
}
