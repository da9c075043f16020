//! Jobs that follow a log for good: how far behind they are, and keeping them on the newest upload.
//!
//! Starting a follower again is the state machine's work.

mod checkpoints;
mod health;
mod upgrade;

use std::collections::HashMap;
use std::time::Duration;

use dagferry_base::Message;
use dagferry_flows::NodeIndex;
use serde::Deserialize;

pub use self::checkpoints::CheckpointAction;
use crate::dispatcher::Command;
use crate::executor::{Artifact, AttemptKey};
use crate::machine::Run;
use crate::{Engine, Result, Status};

const CHECK_EVERY: Duration = Duration::from_secs(2);
/// Room for the positions of some thousand tables.
const MAX_REPORT_BYTES: usize = 1 << 20;

/// The part of a sync report's position that the engine reads.
#[derive(Deserialize)]
pub(crate) struct TableLag {
    pub(crate) source: String,
    pub(crate) table: String,
    pub(crate) lag_seconds: Option<f64>,
    pub(crate) retained_bytes: Option<u64>,
    pub(crate) error: Option<Message>,
    first_load: bool,
}

#[derive(Deserialize)]
struct ProgressLine {
    progress: Progress,
}

#[derive(Deserialize)]
struct Progress {
    positions: Vec<TableLag>,
}

/// The followers that are running, or wait to start again.
pub(crate) fn live_followers(run: &Run) -> impl Iterator<Item = NodeIndex> {
    run.graph.flow().indices().filter(|&node| run.graph.follows(node) && is_live(run, node))
}

fn is_live(run: &Run, node: NodeIndex) -> bool {
    let status = run.job(node).status;
    status.is_active() || status == Status::Queued
}

impl Engine {
    pub(crate) async fn runs_with_followers(&self) -> Result<Vec<Run>> {
        self.ask(Command::Following).await
    }

    /// Empty unless the follower is running, and has reported.
    pub(crate) async fn table_lags(&self, run: &Run, node: NodeIndex) -> Result<Vec<TableLag>> {
        let job = run.job(node);
        if job.status != Status::Running {
            return Ok(Vec::new());
        }
        let key = AttemptKey { run: run.spec.key(run.id), node, number: job.attempts - 1 };
        let lines = self.tail(&key, Artifact::Report, MAX_REPORT_BYTES).await?;
        // The last line may be half written.
        let newest = lines.lines().rev().find_map(|line| serde_json::from_str(line).ok());
        Ok(newest.map_or_else(Vec::new, |ProgressLine { progress }| progress.positions))
    }

    /// Runs until shutdown. With no follower, it only waits for a run to change.
    pub(crate) async fn watch_followers(self) {
        let mut faults = HashMap::new();
        loop {
            let mut changes = self.changes();
            let runs = self.runs_with_followers().await.unwrap_or_default();
            if runs.is_empty() {
                let _ = changes.recv().await;
            }
            let earlier = std::mem::take(&mut faults);
            for run in runs {
                let (checked, moved) = (self.check_health(&run).await, self.upgrade(&run).await);
                let Err(fault) = checked.and(moved).map_err(|it| it.to_string()) else { continue };
                if earlier.get(&run.id) != Some(&fault) {
                    tracing::warn!(run = %run.id, "cannot check or move a follower: {fault}");
                }
                faults.insert(run.id, fault);
            }
            tokio::time::sleep(CHECK_EVERY).await;
        }
    }
}
