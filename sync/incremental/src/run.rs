//! One run of an incremental job.

use async_trait::async_trait;
use dagferry_sync_core::pipeline::{CatchUp, DirectChannel};
use dagferry_sync_core::{Context, Position, Result};

use crate::evolve::Evolver;
use crate::stop::{self, Stop};
use crate::{CheckpointRequest, Incremental, Strategy, changes, cursor};

enum Action {
    Copy,
    Follow,
    Manage(CheckpointRequest),
}

struct Run {
    incremental: Incremental,
    action: Action,
}

/// How a pass over the tables has ended.
pub(crate) enum Pass {
    /// The positions are those of the tables that have not stopped.
    Done(Vec<Position>, Vec<Stop>),
    /// The source's tables are no longer what the pass began with.
    Outdated,
}

impl Incremental {
    /// A run that copies what has changed, and ends.
    pub fn copy(self) -> Box<dyn CatchUp> {
        Box::new(Run { incremental: self, action: Action::Copy })
    }

    /// A run that waits at the end of the log for more. `None` if the job reads no log.
    pub fn follow(self) -> Option<Box<dyn CatchUp>> {
        let has_log = matches!(self.strategy, Strategy::Log(_));
        has_log.then(|| Box::new(Run { incremental: self, action: Action::Follow }) as _)
    }

    /// A run that shows or changes positions, and moves no row.
    pub fn manage(self, request: CheckpointRequest) -> Box<dyn CatchUp> {
        Box::new(Run { incremental: self, action: Action::Manage(request) })
    }
}

#[async_trait(?Send)]
impl CatchUp for Run {
    /// A dry run looks at the positions and moves none.
    async fn catch_up(&self, is_dry: bool, job: &Context) -> Result<Vec<Position>> {
        match &self.action {
            Action::Manage(request) => self.manage(request, job).await,
            _ if is_dry => self.manage(&CheckpointRequest::Show, job).await,
            Action::Copy | Action::Follow => self.copy(job).await,
        }
    }

    fn follows(&self) -> bool {
        matches!(self.action, Action::Follow)
    }
}

impl Run {
    async fn manage(&self, request: &CheckpointRequest, job: &Context) -> Result<Vec<Position>> {
        let incremental = &self.incremental;
        let mut start = incremental.start(!matches!(request, CheckpointRequest::Show), job).await?;
        let mut stops = std::mem::take(&mut start.stops);
        let positions = match &incremental.strategy {
            Strategy::Cursor(it) => {
                cursor::manage(incremental, it, request, start, &mut stops, job).await?
            }
            Strategy::Log(it) => {
                changes::manage(incremental, it, request, start, &mut stops, job).await?
            }
        };
        // A reset has been done, whatever else is wrong with its tables.
        let is_fault = match self.action {
            Action::Manage(CheckpointRequest::Reset { .. }) => false,
            Action::Manage(_) => positions.is_empty(),
            Action::Copy | Action::Follow => true,
        };
        if is_fault {
            stop::conclude(std::mem::take(&mut stops), job)?;
        }
        stops.iter().for_each(|stop| stop.warn(job));
        Ok(positions.into_iter().chain(stops.into_iter().map(|stop| stop.position)).collect())
    }

    async fn copy(&self, job: &Context) -> Result<Vec<Position>> {
        let (incremental, mut altered) = (&self.incremental, changes::Altered::new());
        loop {
            let mut start = incremental.start(true, job).await?;
            let (shapes, mut evolver) = (start.shapes.clone(), Evolver::new(incremental, job));
            start.check_targets(incremental, &mut evolver).await?;
            let pass = match &incremental.strategy {
                Strategy::Cursor(it) => {
                    cursor::catch_up(incremental, it, start, evolver, job).await
                }
                Strategy::Log(options) => {
                    let follows = self.follows();
                    let run = changes::LogRun { incremental, options, follows, job };
                    run.catch_up(start, evolver, &mut altered).await
                }
            };
            if let Pass::Done(mut positions, stops) = pass? {
                if stops.is_empty() {
                    return Ok(positions);
                }
                // A table may have failed only because it was altered while it was read.
                let present = incremental.present_shapes(job).await.unwrap_or(shapes.clone());
                if stops.iter().map(Stop::name).all(|it| present.get(&it) == shapes.get(&it)) {
                    positions.extend(stops.iter().map(|stop| stop.position.clone()));
                    job.report_positions(positions.clone());
                    return stop::conclude(stops, job).map(|()| positions);
                }
            }
            DirectChannel::take_back(job);
        }
    }
}
