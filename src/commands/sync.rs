//! `dagferry sync`: what `datax.py` takes, prints and exits with.

mod console;
mod fallback;
pub(super) mod job_args;
mod job_file;
mod log_file;
mod logins;
mod report_file;
mod signals;
mod variables;

use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};
use std::sync::Arc;

use dagferry_base::{Message, ToMessage, message};
use dagferry_sync::{
    Error, Findings, Gate, GateInputs, Job, Level, Mode, Registry, Report, RunOptions, Target,
};
use serde::Serialize;

use self::console::Console;
use self::fallback::Fallback;
use self::logins::LoginArgs;
use self::report_file::ReportFile;
use self::variables::Variables;
use crate::error::{CommandError, Result};
use crate::printing::print_result;

const FAILED: u8 = 1;
const SIGNALLED: u8 = 143;
const NOT_ONE_JOB: u8 = 255;

/// Runs one DataX job. Takes the flags of datax.py, and prints its summary.
#[derive(clap::Args)]
#[command(args_override_self = true)]
pub(crate) struct Args {
    /// The job file, or its http(s) URL
    #[arg(value_name = "JOB")]
    jobs: Vec<String>,

    /// Variables for the job file: "-Dday=20240305 -Dsince='2024-03-05 00:00:00'"
    #[arg(short, long, allow_hyphen_values = true)]
    params: Vec<String>,

    /// Its -D entries define variables too; there is no JVM for the rest
    #[arg(short, long, allow_hyphen_values = true)]
    jvm: Vec<String>,

    /// One variable, as a JVM takes it
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    definitions: Vec<String>,

    #[command(flatten)]
    logins: LoginArgs,

    /// With --writer: print a job file to fill in
    #[arg(short, long)]
    reader: Option<String>,

    /// With --reader: print a job file to fill in
    #[arg(short, long)]
    writer: Option<String>,

    /// Write the statistics, CPU time and peak memory to this file, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// Keep dirty rows here [default: a new file in ~/.local/state/dagferry/dirty]
    #[arg(long, value_name = "FILE")]
    dirty_file: Option<PathBuf>,

    /// With a "log" in "incremental", keep applying changes until stopped
    #[arg(long)]
    follow: bool,

    /// Let this load pass these gates of its `expect`, such as minRows
    #[arg(long, value_name = "GATE", value_delimiter = ',')]
    accept: Vec<Gate>,

    /// A number that labels the run in the log
    #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
    jobid: i64,

    /// debug, info, warn or error
    #[arg(long, default_value = "info", value_parser = console::level)]
    loglevel: Level,

    /// Has no effect
    #[arg(short, long, hide = true)]
    mode: Option<String>,

    /// Has no effect
    #[arg(short, long, hide = true)]
    debug: bool,
}

impl Args {
    pub(crate) fn execute(self) -> Result<ExitCode> {
        let console = Arc::new(Console::new(self.jobid.max(0), self.loglevel));
        if let (Some(reader), Some(writer)) = (&self.reader, &self.writer) {
            return print_template(&Registry::builtin(), reader, writer, &console);
        }
        let [location] = &self.jobs[..] else {
            CommandError::from(message!("cli-not-one-job")).print();
            return Ok(NOT_ONE_JOB.into());
        };
        console.copy_to_file(location);
        let variables =
            Variables::from_flags(&self.jvm, &self.params)?.with_defaults(&self.definitions);
        let report_file = self.report.as_deref().map(ReportFile::create).transpose()?;
        let cancellation = signals::cancellation()?;

        let mode = if self.follow { Mode::Follow } else { Mode::Copy };
        let gates = GateInputs { accepted: self.accept, ..GateInputs::default() };
        let mut report = match load(location, &variables, &self.logins, &console) {
            Ok(job) => job.with_gates(gates).run_as(
                mode,
                RunOptions {
                    observer: Arc::clone(&console) as _,
                    cancellation: cancellation.clone(),
                    dirty_file: self.dirty_file.unwrap_or_else(|| default_dirty_file(location)),
                    progress_every: console.progress_every(),
                },
            ),
            Err(error) => Report::refused(error),
        };
        if let Some(error) = report.error.as_ref().filter(|error| error.is_unsupported())
            && report.target == Target::Untouched
            && let Some(fallback) = Fallback::from_environment()
        {
            console.warn(error.message());
            report.error = Some(fallback.take_over(message!("cli-missing-driver"), &console));
        }
        console.finish(&report);
        // The rows may be committed, so this must not make a script think that it should retry.
        if let Some(Err(error)) = report_file.map(|file| file.write(&report)) {
            console.warn(&error.to_message());
        }
        Ok(match report.error {
            None => ExitCode::SUCCESS,
            Some(_) if cancellation.is_cancelled() => SIGNALLED.into(),
            Some(_) => FAILED.into(),
        })
    }
}

fn load(
    location: &str,
    variables: &Variables,
    logins: &LoginArgs,
    console: &Console,
) -> Result<Job, Error> {
    let file = job_file::name(location);
    let text = job_file::read(location).map_err(|error| {
        Error::bad_job(message!("cli-job-unreadable", error)).at(&file).code("Framework-03")
    })?;
    let parsed = logins.parse(&file, &text, variables);
    parsed
        .map_err(|error| Error::fatal(error.to_message()))?
        .map_err(|findings| refuse(&findings, console))
}

fn refuse(findings: &Findings, console: &Console) -> Error {
    if !findings.missing_plugins.is_empty()
        && let Some(fallback) = Fallback::from_environment()
    {
        return fallback.take_over(Message::list(&findings.missing_plugins), console);
    }
    findings.warnings.iter().for_each(|warning| console.warn(&warning.to_message()));
    findings.to_error()
}

fn print_template(
    registry: &Registry,
    reader: &str,
    writer: &str,
    console: &Console,
) -> Result<ExitCode> {
    let template =
        registry.template(reader, writer).map_err(|error| match Fallback::from_environment() {
            Some(fallback) => {
                fallback.take_over(message!("cli-reader-or-writer", reader, writer), console)
            }
            None => error,
        })?;
    let mut text = Vec::new();
    let indented = serde_json::ser::PrettyFormatter::with_indent(b"    ");
    template.serialize(&mut serde_json::Serializer::with_formatter(&mut text, indented))?;
    print_result([&text[..], b"\n"]).map(|()| ExitCode::SUCCESS)
}

/// Not in the current folder, which may be one that a job reads.
pub(super) fn default_dirty_file(location: &str) -> PathBuf {
    let named =
        std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let state = named.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    let name = job_file::name(location);
    let job = Path::new(&name).file_stem().unwrap_or_default().to_string_lossy();
    let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
    let file = format!("dagferry/dirty/{job}-{now}-{}.jsonl", process::id());
    state.unwrap_or_else(std::env::temp_dir).join(file)
}
