//! What `checkpoint` and `verify` share: naming a sync job, and telling how the work on it ended.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use dagferry_sync::{Error, ErrorKind, Job, JobSource, Level, Observer, Registry, RunOptions};
use tokio_util::sync::CancellationToken;

use super::job_file;
use super::variables::Variables;
use crate::diagnostics::printable;
use crate::report::Report;

#[derive(clap::Args)]
pub(crate) struct JobArgs {
    /// The job file
    #[arg(value_name = "JOB")]
    pub(crate) location: String,
    /// Variables for the job file, as for `sync`
    #[arg(short, long, allow_hyphen_values = true)]
    params: Vec<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl JobArgs {
    pub(crate) fn load(&self) -> anyhow::Result<Job> {
        let (file, variables) =
            (job_file::name(&self.location), Variables::from_flags(&[], &self.params)?);
        let text = job_file::read(&self.location).with_context(|| format!("cannot read {file}"))?;
        let variables = &|name: &str| variables.get(name);
        let source = JobSource { file: &file, text: &text, base: Path::new(""), variables };
        Job::parse(&source, &Registry::builtin()).map_err(|findings| anyhow!("{findings}"))
    }

    pub(crate) fn conclude(
        &self,
        error: Option<Error>,
        report: impl FnOnce() -> Report,
    ) -> anyhow::Result<ExitCode> {
        match error {
            Some(error) if error.kind() == ErrorKind::BadJob => Err(error.into()),
            Some(error) => {
                eprintln!("error: {}", printable(&error.to_string()));
                Ok(ExitCode::FAILURE)
            }
            None => report().print(self.json),
        }
    }
}

/// Only warnings are printed.
pub(crate) fn quiet_options(dirty_file: PathBuf) -> RunOptions {
    RunOptions {
        observer: Arc::new(Warnings),
        cancellation: CancellationToken::new(),
        dirty_file,
        progress_every: Duration::from_secs(3600),
    }
}

struct Warnings;

impl Observer for Warnings {
    fn log(&self, level: Level, message: &str) {
        if level >= Level::Warn {
            eprintln!("warning: {}", printable(message));
        }
    }
}
