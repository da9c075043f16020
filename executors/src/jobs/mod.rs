//! The job types. Each turns a job's keys into a [`Task`], which is then checked, described or run.

mod command;
mod context;
mod datax;
mod definition;
mod hive;
mod javaprocess;
mod lineage;
mod noop;
mod programs;
mod secrets;
mod sql;
mod sync_reporter;
mod wait;

use std::sync::LazyLock;

use async_trait::async_trait;
use dagferry_base::{Message, ToMessage, message};
use dagferry_engine::executor::Outputs;
use dagferry_engine::job_types::Findings;
use dagferry_flows::{Diagnostic, JobTypeSpec, JobTypeSpecs};

pub(crate) use self::context::{Context, Invocation, JobContext, SyncFiles};
pub(crate) use self::definition::Job;
use self::definition::ProjectFile;
pub(crate) use self::lineage::record_declared;
pub(crate) use self::secrets::{named_data_sources, named_secrets};

/// The one place where job types are registered.
const TYPES: &[JobType] =
    &[command::TYPE, datax::TYPE, hive::TYPE, javaprocess::TYPE, noop::TYPE, sql::TYPE, wait::TYPE];

struct JobType {
    spec: JobTypeSpec,
    plan: for<'a> fn(&Job<'a>) -> Result<Box<dyn Task + 'a>, Diagnostic>,
}

pub(crate) fn specs() -> JobTypeSpecs {
    static SPECS: LazyLock<Vec<JobTypeSpec>> =
        LazyLock::new(|| TYPES.iter().map(|job_type| job_type.spec).collect());
    JobTypeSpecs(&SPECS)
}

#[async_trait(?Send)]
pub(crate) trait Task {
    /// What it would do, a line a step.
    fn describe(&self) -> Result<Vec<Message>, Diagnostic>;

    /// Adds the problems that can be found without running it.
    fn check(&self, _findings: &mut Findings) {}

    /// Faults among which are all the data sources that it names and lacks. A task that starts
    /// a program must name none, since that program could read the keeper's memory.
    fn login_faults(&self) -> Vec<Diagnostic> {
        Vec::new()
    }

    async fn run(&self, context: &Context) -> JobResult;
}

pub(crate) type JobResult = Result<Outputs, Failure>;

#[derive(Debug)]
pub(crate) enum Failure {
    Failed(Message),
    /// See [`Outcome::Permanent`](dagferry_engine::executor::Outcome::Permanent).
    Permanent {
        reason: Message,
        gates: Vec<String>,
    },
    /// Running it again could double its work.
    Unrepeatable(Message),
}

impl Failure {
    pub(crate) fn stopped() -> Self {
        Self::Failed(message!("job-stopped"))
    }
}

impl<T: ToMessage> From<T> for Failure {
    fn from(error: T) -> Self {
        Self::Failed(error.to_message())
    }
}

pub(crate) fn plan<'a>(job: &Job<'a>) -> Result<Box<dyn Task + 'a>, Diagnostic> {
    if let Some(template) = job.template {
        return command::plan_template(job, template);
    }
    let job_type = TYPES.iter().find(|it| it.spec.name == job.job_type).ok_or_else(|| {
        let known = Message::list(TYPES.iter().map(|it| it.spec.name));
        job.place.fault(message!("job-unknown-type", name = job.job_type, known))
    })?;
    (job_type.plan)(job)
}

pub(crate) fn check(job: &Job<'_>) -> Findings {
    let mut findings = Findings::default();
    match plan(job) {
        Ok(task) => task.check(&mut findings),
        // Not an error, since a run may yet supply what is missing.
        Err(fault) => {
            findings.obstacle = Some(fault.clone()).filter(|it| {
                !job.is_about_run_time_value(it) && it.missing_data_source().is_none()
            });
            findings.warnings.push(fault);
        }
    }
    findings.warnings.retain(|warning| !job.is_about_run_time_value(warning));
    findings
}

/// Where a job uses a variable that only a run defines, directly or through one of its keys.
#[cfg(feature = "kubernetes")]
pub(crate) fn use_of(job: &Job<'_>, variable: &str) -> Option<Diagnostic> {
    let mut findings = Findings::default();
    match plan(job) {
        Ok(task) => task.check(&mut findings),
        Err(fault) => findings.warnings.push(fault),
    }
    let lacks_it = |fault: &Diagnostic| fault.undefined_variable.as_deref() == Some(variable);
    findings.warnings.into_iter().find(|warning| {
        let key = warning.undefined_variable.as_deref().unwrap_or_default();
        lacks_it(warning) || job.properties.get(key).is_err_and(|fault| lacks_it(&fault))
    })
}
