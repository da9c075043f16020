//! A checked job, and the modes in which it can run. Nothing connects to anything until it runs.

mod configure;
mod escape;

use std::ops::Range;

use dagferry_base::lineage::Lineage;
use dagferry_base::message;
use dagferry_incremental::{CheckpointRequest, Incremental};
use dagferry_shards::Shards;
use dagferry_sync_core::job::{JobFile, JobSource, Purpose};
use dagferry_sync_core::pipeline::{self, Work};
use dagferry_sync_core::{Error, Findings, GateInputs, Report, Result, RunOptions};
use dagferry_verify::{StreamVerification, Verification, Verifier, VerifyRequest};

use self::configure::{Parts, configure};
use self::escape::Dialects;
use crate::Registry;

/// What a run does with its job.
pub enum Mode {
    /// Copies the rows: all of them or, for an incremental job, those that have changed.
    Copy,
    /// Copies the changes in a log, and waits at its end for more until it is cancelled.
    Follow,
    /// Shows or changes the positions of an incremental job, and moves no row.
    Checkpoints(CheckpointRequest),
    /// Compares the job's target with its source.
    Verify(VerifyRequest),
}

pub struct Job {
    parts: Parts,
    findings: Findings,
    target_dialects: Dialects,
}

impl Job {
    /// Finds every fault that does not depend on a variable. Undefined variables are warnings.
    pub fn check(source: &JobSource<'_>, registry: &Registry) -> Findings {
        Self::check_with_data(source, &|_| Vec::new(), registry)
    }

    /// As `check`; see [`Self::parse_with_data`].
    pub fn check_with_data(
        source: &JobSource<'_>,
        data: &dyn Fn(&str) -> Vec<Range<usize>>,
        registry: &Registry,
    ) -> Findings {
        let read = Self::read(source, data, registry, Purpose::Check);
        read.map_or_else(|findings| *findings, |job| job.findings)
    }

    pub fn parse(source: &JobSource<'_>, registry: &Registry) -> Result<Self, Box<Findings>> {
        Self::parse_with_data(source, &|_| Vec::new(), registry)
    }

    /// As `parse`, where `data` tells which bytes of a variable's value come from a run. Those, and
    /// all secrets, never become JSON or SQL syntax.
    pub fn parse_with_data(
        source: &JobSource<'_>,
        data: &dyn Fn(&str) -> Vec<Range<usize>>,
        registry: &Registry,
    ) -> Result<Self, Box<Findings>> {
        Self::read(source, data, registry, Purpose::Run)
    }

    fn read(
        source: &JobSource<'_>,
        data: &dyn Fn(&str) -> Vec<Range<usize>>,
        registry: &Registry,
        purpose: Purpose,
    ) -> Result<Self, Box<Findings>> {
        let mut file = JobFile::parse(source, data, registry, purpose)?;
        let target_dialects = escape::escape_all(&mut file, registry);
        match configure(file) {
            (Some(parts), findings) if findings.errors.is_empty() => {
                Ok(Self { parts, findings, target_dialects })
            }
            (_, findings) => Err(Box::new(findings)),
        }
    }

    /// Some SQL for the job's target, with the ranges in `data` escaped.
    pub fn target_sql(&mut self, sql: &str, data: &[Range<usize>]) -> Result<String> {
        let escaped = self.target_dialects.escape(sql, data)?;
        self.findings.secrets.splice(..0, escaped.changed_values);
        Ok(escaped.text)
    }

    /// Tells the gates of `job.setting.expect` what only the caller knows.
    #[must_use]
    pub fn with_gates(mut self, inputs: GateInputs) -> Self {
        self.parts.plan.settings.set_gate_inputs(inputs);
        self
    }

    pub fn findings(&self) -> &Findings {
        &self.findings
    }

    /// What a run in [`Mode::Copy`] reads and loads.
    pub fn lineage(&self) -> Lineage {
        let Parts { plan, default_datasets: [source, target], .. } = &self.parts;
        let read = plan.reader.lineage().unwrap_or_else(|| Lineage::reading([source.clone()]));
        let loaded = plan.writer.lineage().unwrap_or_else(|| Lineage::loading([target.clone()]));
        Lineage::from_iter([read, loaded])
    }

    /// Runs the job in [`Mode::Copy`].
    pub fn run(self, options: RunOptions) -> Report {
        self.run_as(Mode::Copy, options)
    }

    /// Runs the job to its end, on threads of its own. Async code calls this in `spawn_blocking`.
    pub fn run_as(self, mode: Mode, options: RunOptions) -> Report {
        let Parts { plan, incremental, verifier, cataloged, reader_has_effects, .. } = self.parts;
        if reader_has_effects && matches!(mode, Mode::Verify(_)) {
            return Report::refused(Error::bad_job(message!("syncjob-verify-pre-sql")));
        }
        match work(mode, incremental, (verifier, cataloged)) {
            Ok(work) => pipeline::run(plan, work, self.findings, options),
            Err(error) => Report::refused(error),
        }
    }
}

fn work(
    mode: Mode,
    incremental: Option<Incremental>,
    (verifier, shards): (Option<Verifier>, Option<Shards>),
) -> Result<Work> {
    let work = match mode {
        Mode::Copy => Ok(incremental.map_or(Work::Load, |job| Work::CatchUp(job.copy()))),
        Mode::Follow => (incremental.and_then(Incremental::follow).map(Work::CatchUp))
            .ok_or_else(|| message!("syncjob-no-log")),
        Mode::Checkpoints(request) => incremental
            .map(|job| Work::CatchUp(job.manage(request)))
            .ok_or_else(|| message!("syncjob-not-incremental")),
        Mode::Verify(request) => match (verifier, message!("syncjob-not-verifiable")) {
            (Some(verifier), _) => {
                Ok(Work::Verify(Box::new(Verification { verifier, request, incremental })))
            }
            // Its files hold every version of a row.
            (None, refusal) if incremental.is_some() => Err(refusal),
            (None, refusal) => {
                let refusal = Error::bad_job(refusal);
                Ok(Work::Verify(Box::new(StreamVerification { request, shards, refusal })))
            }
        },
    };
    work.map_err(Error::bad_job)
}
