//! Judging a running follower by the positions that it reports.

use std::time::Duration;

use dagferry_base::{Message, format_duration, message};

use super::{TableLag, live_followers};
use crate::alerts::Trouble;
use crate::machine::Run;
use crate::{Engine, Moment, Result};

const DEFAULT_MAX_LAG: Duration = Duration::from_mins(5);
/// An attempt that fails soon after each start has not recovered.
const RECOVERED_AFTER: Duration = Duration::from_secs(10);

impl Engine {
    pub(super) async fn check_health(&self, run: &Run) -> Result<()> {
        for node in live_followers(run) {
            let tables = self.table_lags(run, node).await?;
            let limit = run.graph.policy(node).max_lag.unwrap_or(DEFAULT_MAX_LAG);
            let age = Moment::now().after(run.job(node).attempt_at.unwrap_or_default());
            let trouble = trouble_of(&tables, limit);
            // A lag that stays near the limit must not raise alert after alert.
            let is_well = |table: &TableLag| !table.first_load && lag_of(table) <= limit / 2;
            let has_recovered =
                age >= RECOVERED_AFTER && !tables.is_empty() && tables.iter().all(is_well);
            if trouble.is_some() || has_recovered {
                self.note_health(run, node, trouble).await?;
            }
        }
        Ok(())
    }
}

fn trouble_of(tables: &[TableLag], limit: Duration) -> Option<(Trouble, Message)> {
    if let Some(error) = tables.iter().find_map(|table| table.error.clone()) {
        return Some((Trouble::Failure, error));
    }
    let slowest = tables.iter().filter(|table| !table.first_load).max_by_key(|it| lag_of(it))?;
    (lag_of(slowest) > limit).then(|| {
        let lag = Duration::from_secs(lag_of(slowest).as_secs());
        let [lag, limit] = [lag, limit].map(format_duration);
        (Trouble::Lag, message!("follower-lags", table = slowest.table, lag, limit))
    })
}

fn lag_of(table: &TableLag) -> Duration {
    Duration::try_from_secs_f64(table.lag_seconds.unwrap_or_default()).unwrap_or_default()
}
