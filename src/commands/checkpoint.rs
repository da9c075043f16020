//! `dagferry checkpoint`: the positions of an incremental sync job.

use std::path::PathBuf;
use std::process::ExitCode;

use dagferry_base::message;
use dagferry_engine::followers::CheckpointAction;
use dagferry_sync::{CheckpointRequest, Mode, Position};
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::client::server::{ServerArgs, fetch};
use super::sync::job_args::{JobArgs, quiet_options};
use crate::error::Result;
use crate::printing::text;
use crate::report::{Column, Report, table};

const COLUMNS: &[Column] = &[
    (|| message!("heading-source"), "/source"),
    (|| message!("heading-table"), "/table"),
    (|| message!("heading-target"), "/target"),
    (|| message!("heading-position"), "/position"),
    (|| message!("heading-newest"), "/newest"),
    (|| message!("heading-lag"), "/lag"),
    (|| message!("heading-retained"), "/retained_bytes"),
    (|| message!("heading-reason"), "/reason"),
];

/// Shows or changes the positions of an incremental sync job
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Shows each table's position, and how far it lags
    Show(WhichJob),
    /// Goes on from a position, and accepts changes that were made to the job
    Set {
        #[command(flatten)]
        job: WhichJob,
        /// The rows up to this time, id or place in the log count as copied [default: the saved position]
        #[arg(allow_negative_numbers = true)]
        position: Option<String>,
        /// Only this source table
        #[arg(long)]
        table: Option<String>,
    },
    /// Forgets positions, so that the next run copies every row again
    Reset {
        #[command(flatten)]
        job: WhichJob,
        /// Only this source table
        #[arg(long)]
        table: Option<String>,
    },
}

#[derive(clap::Args)]
struct WhichJob {
    #[command(flatten)]
    job: JobArgs,
    /// A run on a server. JOB is then the name of one of its jobs
    #[arg(long, value_name = "ID", conflicts_with_all = ["params", "home", "project"])]
    run: Option<i64>,
    #[command(flatten)]
    server: ServerArgs,
}

impl Args {
    pub(crate) fn execute(self) -> Result<ExitCode> {
        let (WhichJob { job, run, server }, request) = match self.action {
            Action::Show(job) => (job, CheckpointRequest::Show),
            Action::Set { job, position, table } => {
                (job, CheckpointRequest::Set { table, position })
            }
            Action::Reset { job, table } => (job, CheckpointRequest::Reset { table }),
        };
        if let Some(run) = run {
            let positions = ask_server(&server, run, &job.location, request);
            let positions = positions.inspect_err(|error| error.print_json_if(job.json))?;
            return report(&positions).print(job.json);
        }
        // No row is moved, so none is dirty.
        let outcome = job.load()?.run_as(Mode::Checkpoints(request), quiet_options(PathBuf::new()));
        job.finish(outcome.error, || report(&outcome.positions))
    }
}

fn ask_server(
    server: &ServerArgs,
    run: i64,
    job: &str,
    request: CheckpointRequest,
) -> Result<Vec<Position>> {
    #[derive(Deserialize)]
    struct Reply {
        positions: Vec<Position>,
    }

    let action = match request {
        CheckpointRequest::Show => CheckpointAction::Show,
        CheckpointRequest::Set { table, position } => CheckpointAction::Set { table, position },
        CheckpointRequest::Reset { table } => CheckpointAction::Reset { table },
    };
    let path = ["runs", &run.to_string(), "jobs", job, "positions"];
    let Reply { positions } = fetch(server.connect()?.request(Method::POST, &path).json(&action))?;
    Ok(positions)
}

fn report(positions: &[Position]) -> Report {
    let row = |position: &Position| {
        let mut row = json!(position);
        row["lag"] = text(position.lag()).into();
        row["reason"] = position.error.clone().map(text).into();
        row
    };
    let rows: Vec<_> = positions.iter().map(row).collect();
    Report::new(table(&rows, COLUMNS), json!({ "positions": positions }))
}
