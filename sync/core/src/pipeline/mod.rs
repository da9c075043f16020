//! Runs a job on threads of its own, reports its progress, and makes its report.

mod casting;
mod context;
mod direct_channel;
mod dirty;
mod groups;
mod ledger;
mod load;
mod output;
mod plan;
mod retry;
mod spool;
mod task;
mod throttle;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use dagferry_base::{ToMessage, message};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use self::context::Shared;
pub use self::context::{Context, Notice, lock};
pub use self::direct_channel::DirectChannel;
use self::load::Load;
pub use self::output::Output;
pub use self::plan::{CatchUp, Plan, Verify, Work};
pub use self::task::crashed;
use crate::job::mask;
use crate::{Error, Findings, Observer, Report, Target};

pub struct RunOptions {
    pub observer: Arc<dyn Observer>,
    pub cancellation: CancellationToken,
    /// Made, with the folders above it, only if a row is dirty.
    pub dirty_file: PathBuf,
    pub progress_every: Duration,
}

pub fn run(plan: Plan, work: Work, findings: Findings, options: RunOptions) -> Report {
    let runtime = match tokio::runtime::Builder::new_multi_thread().enable_all().build() {
        Ok(runtime) => runtime,
        Err(error) => {
            return Report::refused(Error::io(message!("sync-cannot-start-threads"), &error));
        }
    };
    let report = runtime.block_on(supervise(plan, work, findings, options));
    // A task that is stuck in a system call must not keep the job from ending.
    runtime.shutdown_background();
    report
}

async fn supervise(plan: Plan, work: Work, findings: Findings, options: RunOptions) -> Report {
    let started = Timestamp::now();
    let Plan { reader, writer, transformers, settings } = plan;
    let shared = Arc::new(Shared::new(settings, transformers, findings.secrets, &options));
    let job = Context::for_job(&shared, options.cancellation.child_token());
    findings.warnings.iter().for_each(|warning| job.warn(warning.to_message()));

    let ticker = tokio::spawn(report_progress(Arc::clone(&shared), options.progress_every));
    let mut load = Load::new(reader, writer, job);
    let dry_run = shared.settings.dry_run;
    let (mut positions, mut comparison) = (Vec::new(), None);
    let outcome = match &work {
        Work::Verify(job) => load.verify(&**job).await.map(|found| comparison = Some(found)),
        Work::CatchUp(job) => load.catch_up(&**job).await.map(|reached| positions = reached),
        Work::Load if dry_run => load.dry_run().await,
        Work::Load => load.run().await,
    };
    ticker.abort();
    if outcome.is_err() {
        positions = std::mem::take(&mut *lock(&shared.positions));
    }
    let _stopped = ticker.await;

    let Load { job, target, repeat, guarantee, .. } = load;
    let dirty_file = shared.ledger.save_dirty_rows().unwrap_or_else(|error| {
        job.warn(error.to_message());
        None
    });
    let mut totals = shared.progress();
    if outcome.is_ok() {
        totals.fraction = 1.0;
        job.warn_of_changes(totals.records_dirty, dirty_file.as_deref());
    } else if target == Target::Untouched {
        totals.records_written = 0;
    }
    if !dry_run {
        shared.observer.progress(&totals);
    }

    // A job that commits page by page also spends time on its margin, its locks and the log.
    let waited = totals.wait_writer_seconds + totals.wait_reader_seconds;
    let was_moving_rows =
        comparison.is_none() && (matches!(work, Work::Load) || waited * 2.0 >= totals.seconds);
    Report {
        error: outcome.err().map(|error| error.map_text(|text| mask(text, &shared.secrets))),
        target,
        repeat,
        guarantee,
        bottleneck: totals.slower_side().filter(|_| !totals.throttled && was_moving_rows),
        totals,
        started,
        ended: Timestamp::now(),
        dirty_file,
        warnings: shared.warnings(),
        dry_run,
        positions,
        comparison,
    }
}

async fn report_progress(shared: Arc<Shared>, every: Duration) {
    loop {
        tokio::time::sleep(every).await;
        shared.observer.progress(&shared.progress());
    }
}
