//! What `checkpoint` and `verify` share: naming a sync job, and reporting the result.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use dagferry_base::message;
use dagferry_sync::{Error, ErrorKind, Job, Level, Observer, RunOptions};
use tokio_util::sync::CancellationToken;

use super::job_file;
use super::logins::LoginArgs;
use super::variables::Variables;
use crate::commands::BAD_INPUT;
use crate::diagnostics::printable;
use crate::error::{CommandError, Result};
use crate::report::Report;

#[derive(clap::Args)]
pub(crate) struct JobArgs {
    /// The job file
    #[arg(value_name = "JOB")]
    pub(crate) location: String,
    /// Variables for the job file, as for `sync`
    #[arg(short, long, allow_hyphen_values = true)]
    params: Vec<String>,
    #[command(flatten)]
    logins: LoginArgs,
    /// Print one JSON object
    #[arg(long)]
    pub(crate) json: bool,
}

impl JobArgs {
    pub(crate) fn load(&self) -> Result<Job> {
        self.parse().inspect_err(|error| error.print_json_if(self.json))
    }

    fn parse(&self) -> Result<Job> {
        let (file, variables) =
            (job_file::name(&self.location), Variables::from_flags(&[], &self.params)?);
        let text = job_file::read(&self.location)
            .map_err(|error| message!("cli-cannot-read", path = file, error))?;
        self.logins
            .parse(&file, &text, &variables)?
            .map_err(|findings| CommandError::Files(findings.errors))
    }

    pub(crate) fn finish(
        &self,
        error: Option<Error>,
        report: impl FnOnce() -> Report,
    ) -> Result<ExitCode> {
        let Some(error) = error else { return report().print(self.json) };
        let status =
            if error.kind() == ErrorKind::BadJob { BAD_INPUT.into() } else { ExitCode::FAILURE };
        let error = CommandError::from(error);
        error.print_json_if(self.json);
        error.print();
        Ok(status)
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
