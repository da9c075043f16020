//! `dagferry run`: one run on an engine of its own, from start to end.

mod logins;
mod progress;
mod project;
mod summary;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use dagferry_base::{Message, message};
use dagferry_engine::{
    AcceptedRisks, Backends, Config, Control, Engine, Error, FailureAction, Home, IoContext, Rerun,
    RunDetail, RunFilter, RunId, RunOptions, Selection, Status, Submission, When,
};
use dagferry_executors::backends;
use dagferry_flows::{Origin, Properties, RunInputs};
use jiff::civil::Date;
use tempfile::TempDir;

use self::logins::Logins;
use self::progress::Interrupts;
use self::project::LocalProject;
use crate::error::Result;
use crate::printing::{print_note, print_warning};
use crate::setup::{self, LogFormat, key_value, user_name};

/// Runs a flow to its end
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("earlier").requires("home").conflicts_with_all(FRESH_ONLY))]
pub(crate) struct Args {
    /// A project folder, which runs in place, or a zip; with --again, the corrected zip
    #[arg(required_unless_present = "earlier", conflicts_with = "resume")]
    path: Option<PathBuf>,
    /// The flow, if the project has several
    flow: Option<String>,
    /// A run parameter
    #[arg(short = 'p', long = "param", value_name = "KEY=VALUE", value_parser = key_value)]
    parameters: Vec<(String, String)>,
    /// The business date, `${biz.date}` [default: yesterday]
    #[arg(long, value_name = "YYYY-MM-DD")]
    date: Option<Date>,
    /// The most jobs at once [default: 10]
    #[arg(long, value_name = "N")]
    parallel: Option<NonZeroU32>,
    /// After a failure: finish_current, finish_possible or cancel_all [default: the flow's `failure.action`]
    #[arg(long, value_name = "ACTION")]
    failure_action: Option<FailureAction>,
    /// Run just these jobs
    #[arg(long, value_name = "JOB", value_delimiter = ',')]
    only: Vec<String>,
    /// Run these jobs and all that depends on them
    #[arg(long, value_name = "JOB", value_delimiter = ',', conflicts_with = "resume")]
    from: Vec<String>,
    /// Leave these jobs out; what depends on them still runs
    #[arg(long, value_name = "JOB", value_delimiter = ',', conflicts_with = "resume")]
    skip: Vec<String>,
    /// With --again: let these jobs pass, this once, the gates that they failed
    #[arg(long, value_name = "JOB", value_delimiter = ',', requires = "again")]
    accept: Vec<String>,
    #[command(flatten)]
    risks: Risks,
    /// Print each job's resolved command, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Where to keep state and logs [default: a temporary folder, kept if the run fails]
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Carry on the run that was interrupted in --home, or report how it ended
    #[arg(long, group = "earlier")]
    resume: bool,
    /// Run the last run in --home again: its failures, the jobs in --from, and all that depends on them
    #[arg(long, group = "earlier")]
    again: bool,
    /// Print each job's log when it ends
    #[arg(short, long)]
    verbose: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Risks {
    /// Run for a past date even if a job would put today's rows there
    #[arg(long)]
    pub(super) force: bool,
    /// Run a job again even if its failed attempt may have loaded rows, which could be doubled
    #[arg(long)]
    pub(super) confirm: bool,
}

impl From<Risks> for AcceptedRisks {
    fn from(Risks { force, confirm }: Risks) -> Self {
        Self { force, confirm }
    }
}

const FRESH_ONLY: [&str; 7] =
    ["flow", "parameters", "date", "parallel", "failure_action", "only", "dry_run"];

impl Args {
    pub(crate) fn execute(self) -> Result<ExitCode> {
        setup::start_logging(tracing::Level::WARN, LogFormat::Text);
        let ended = setup::block_on(async {
            match &self.path {
                Some(path) if !self.again => self.run_project(path).await,
                _ => self.run_earlier().await,
            }
        });
        ended.inspect_err(|error| error.print_json_if(self.json))
    }

    async fn run_project(&self, path: &Path) -> Result<ExitCode> {
        let (home, temporary) = match &self.home {
            Some(home) => (Home::at(home)?, None),
            None => {
                let temporary = TempDir::with_prefix("dagferry-")?;
                (Home::at(temporary.path())?, Some(temporary))
            }
        };
        let config = config_for(&home, self.parallel)?;
        let logins = Logins::of_new_run(self.home.as_deref(), project::name_of(path));
        let backends = backends(&home, &config);
        if !self.dry_run {
            backends.warm_up(path.is_dir());
        }
        let backends = backends.supplying(logins.load().await);
        let given = RunInputs {
            server: home.global_properties()?,
            parameters: Properties::of(Origin::Parameter, self.parameters.clone()),
        };
        let project = LocalProject::check(path, &given, &backends)?;
        let submission = self.submission(project.flow_named(self.flow.as_deref())?);
        if self.dry_run {
            return summary::dry_run(
                &project.preview(submission, &config, &given, &backends)?,
                self.json,
            );
        }

        let interrupts = Interrupts::catch()?;
        let engine = start_idle_engine(Home::create(home.root())?, config, backends).await?;
        if self.home.is_none() {
            logins.note_for_later(&home)?;
        }
        let run = project.submit(&engine, submission).await?;
        let Some(temporary) = temporary else {
            return Ok(status_of(&self.follow_to_end(&engine, run, interrupts).await?));
        };

        let root = temporary.keep();
        print_note(message!("cli-state-folder", home = root.display()));
        let detail = self.follow_to_end(&engine, run, interrupts).await?;
        match reason_to_keep(&detail, &home) {
            Some(reason) => print_note(message!("cli-home-kept", home = root.display(), reason)),
            None => warn_if_failed(std::fs::remove_dir_all(&root).at(&root)),
        }
        Ok(status_of(&detail))
    }

    async fn run_earlier(&self) -> Result<ExitCode> {
        let home = Home::existing(self.home.as_deref().expect("clap requires --home here"))?;
        let interrupts = Interrupts::catch()?;
        let supplied = Logins::of_earlier_run(&home).load().await;
        let start = async |parallel| {
            let config = config_for(&home, parallel)?;
            let backends = backends(&home, &config).supplying(supplied.clone());
            match self.again {
                true => start_idle_engine(home.clone(), config, backends).await,
                false => Ok(Engine::start(home.clone(), config, backends).await?),
            }
        };
        let mut engine = start(None).await?;
        let last = last_run(&engine).await?;
        // An engine's limit is fixed at its start, before it can tell what the run was given.
        if last.spec.options.parallel > Some(engine.config().jobs.parallel) {
            engine.shut_down().await?;
            engine = start(last.spec.options.parallel).await?;
        }
        if let Some(path) = &self.path {
            project::replace_files(&engine, &last, path).await?;
        }
        let mut run = last.run.id;
        if self.again {
            let rerun = Rerun {
                from: self.from.clone(),
                skip: self.skip.clone(),
                accept: self.accept.clone(),
                consent: self.risks.into(),
            };
            run = engine.rerun(run, rerun, &user_name()).await?;
        } else if last.run.status == Status::Paused {
            match engine.control(run, Control::Resume).await {
                // The end of its last running job may have ended it meanwhile.
                Err(Error::Conflict(_)) => {}
                resumed => resumed?,
            }
        }
        Ok(status_of(&self.follow_to_end(&engine, run, interrupts).await?))
    }

    fn submission(&self, flow: String) -> Submission {
        let options = RunOptions {
            parameters: self.parameters.iter().cloned().collect(),
            disabled: self.skip.clone(),
            failure_action: self.failure_action,
            parallel: self.parallel,
            ..RunOptions::default()
        };
        Submission {
            when: self.date.map_or(When::Now, When::Date),
            selection: Selection { only: self.only.clone(), from: self.from.clone() },
            options,
            consent: self.risks.into(),
            ..Submission::new(dagferry_engine::ProjectId(0), flow, user_name())
        }
    }

    async fn follow_to_end(
        &self,
        engine: &Engine,
        run: RunId,
        interrupts: Interrupts,
    ) -> Result<RunDetail> {
        let detail = progress::follow(engine, run, interrupts, self.verbose).await?;
        summary::ended(engine, &detail, self.json).await?;
        warn_if_failed(engine.shut_down().await);
        Ok(detail)
    }
}

/// Starts an engine, unless that would silently carry on an interrupted run as well.
async fn start_idle_engine(home: Home, config: Config, backends: Backends) -> Result<Engine> {
    let root = home.root().display().to_string();
    match Engine::start_idle(home, config, backends).await {
        Err(Error::Interrupted(run)) => {
            Err(message!("cli-run-interrupted", run, home = root).into())
        }
        engine => Ok(engine?),
    }
}

/// Why a temporary home must be kept after its run.
fn reason_to_keep(detail: &RunDetail, home: &Home) -> Option<Message> {
    let has_dirty_rows = detail
        .jobs
        .iter()
        .any(|job| job.outputs.get("records.dirty").is_some_and(|count| count != "0"));
    let data = home.data().join(detail.run.project_id.to_string());
    if detail.run.status != Status::Succeeded {
        let (root, zip) = (home.root().display(), detail.run.version.map_or("", |_| " FIXED.zip"));
        Some(message!("cli-kept-for-rerun", home = root, zip))
    } else if has_dirty_rows {
        Some(message!("cli-kept-for-dirty-rows"))
    } else {
        let is_used = data.read_dir().is_ok_and(|mut entries| entries.next().is_some());
        is_used.then(|| message!("cli-kept-for-data", path = data.display()))
    }
}

fn status_of(detail: &RunDetail) -> ExitCode {
    if detail.run.status == Status::Succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The unfinished run, or else the newest.
async fn last_run(engine: &Engine) -> Result<RunDetail> {
    for unfinished in [true, false] {
        let filter = RunFilter { unfinished, ..RunFilter::default() };
        if let Some(run) = engine.runs(&filter, 0, 1).await?.pop() {
            return Ok(engine.run_detail(run.id).await?);
        }
    }
    Err(message!("cli-no-earlier-run").into())
}

/// The home's settings, with room for as many jobs as `--parallel` asks for.
fn config_for(home: &Home, parallel: Option<NonZeroU32>) -> Result<Config> {
    let mut config = Config::load(home)?;
    config.jobs.parallel = config.jobs.parallel.max(parallel.unwrap_or(NonZeroU32::MIN));
    Ok(config)
}

/// Only warns. The run has ended, and a failure here must not make a script repeat it.
fn warn_if_failed(outcome: Result<(), Error>) {
    if let Err(error) = outcome {
        print_warning(message!("cli-clean-up-failed", error));
    }
}
