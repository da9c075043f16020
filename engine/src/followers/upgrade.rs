//! Moving followers to the version of their project that is in force.
//!
//! A run never changes its version. So a new run is queued, and then the old one is cancelled.

use super::{is_live, live_followers};
use crate::machine::Run;
use crate::{
    AcceptedRisks, Concurrency, Control, Engine, Result, RunOptions, RunSource, Status, Submission,
};

impl Engine {
    pub(super) async fn upgrade(&self, run: &Run) -> Result<()> {
        let is_busy =
            |node| is_live(run, node) && !run.graph[node].is_flow() && !run.graph.follows(node);
        if run.spec.version().is_none()
            || !run.admits_jobs()
            || live_followers(run).next().is_none()
            // Cancelling the run would kill its other jobs.
            || run.graph.flow().indices().any(is_busy)
        {
            return Ok(());
        }
        let project = self.project_by_id(run.spec.project).await?;
        if project.version == run.spec.version() {
            return Ok(());
        }
        let has_flow = self.open_version(&project).await?.project.flow(&run.spec.flow).is_some();
        if has_flow && let Some(submission) = self.successor_of(run).await? {
            self.submit(submission).await?;
        }
        self.control(run.id, Control::Cancel).await
    }

    /// A run of only the followers. `None` if the new version has none.
    async fn successor_of(&self, run: &Run) -> Result<Option<Submission>> {
        let spec = &run.spec;
        let mut submission = Submission {
            options: RunOptions {
                concurrency: Concurrency::Queue,
                after_previous_date: false,
                disabled: Vec::new(),
                ..spec.options.clone()
            },
            source: RunSource::Rerun(run.id),
            consent: AcceptedRisks { force: true, confirm: true },
            // After a crash before the cancel, this finds the run that is queued already.
            idempotency_key: Some(format!("follows {}", spec.uuid)),
            ..Submission::new(spec.project, &spec.flow, &spec.submitted_by)
        };
        let graph = self.prepare_run(submission.clone()).await?.graph;
        let mut has_follower = false;
        for node in graph.flow().indices().filter(|&node| !graph[node].is_flow()) {
            let id = &graph[node].id;
            let earlier = run.graph.find(id);
            if graph.follows(node) && earlier.is_none_or(|earlier| is_live(run, earlier)) {
                has_follower = true;
                continue;
            }
            submission.options.disabled.push(id.clone());
            let done = earlier.map(|earlier| run.job(earlier));
            let done = done.filter(|job| matches!(job.status, Status::Succeeded | Status::Skipped));
            submission.outputs.extend(done.map(|job| (id.clone(), job.outputs.clone())));
        }
        Ok(has_follower.then_some(submission))
    }
}
