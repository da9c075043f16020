//! `type=datax`: sync jobs, run inside the keeper.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::{Message, ToMessage, message};
use dagferry_engine::executor::{Attempt, LastLoad, Outputs};
use dagferry_engine::failpoint;
use dagferry_engine::followers::CheckpointAction;
use dagferry_engine::job_types::{Findings, SyncVariables};
use dagferry_flows::Protection::{Code, NoOutputs};
use dagferry_flows::{Diagnostic, JobTypeSpec, Key, RelativeTo, Text, WORKING_DIR};
use dagferry_sync::{
    self as sync, CheckpointRequest, Comparison, GateInputs, JobSource, LastSuccess, Level, Mode,
    Progress, Registry, Repeat, Report, RunOptions, VerifyMode, VerifyRequest,
};

use super::sync_reporter::{PROGRESS_INTERVAL, SyncReporter};
use super::{Context, Failure, Job, JobResult, JobType, ProjectFile, Task, lineage};

pub(super) const TYPE: JobType = JobType {
    spec: JobTypeSpec {
        keys: &[KEYS],
        key_prefix: Some("datax."),
        outputs: Some(&OUTPUTS),
        reports_syncs: true,
        icon: "sync",
        ..JobTypeSpec::named("datax")
    },
    plan,
};

const KEYS: &[Key] = &[
    Key::new("datax.job", Code).naming_files(RelativeTo::KeyFile),
    Key::new("datax.scripts", Code).naming_files(RelativeTo::KeyFile),
    Key::new("datax.follow", Code),
    Key::new("datax.follow.maxLag", NoOutputs),
    Key::new("datax.verify", Code),
    Key::new("datax.verify.where", Code),
    Key::new("datax.nullFormat", Code),
    WORKING_DIR,
];

/// Those of a load, then those of a verification.
const OUTPUTS: [&str; 6] = [
    "records.read",
    "records.written",
    "records.dirty",
    "rows.missing",
    "rows.extra",
    "rows.different",
];

struct Syncs<'a> {
    files: Vec<ProjectFile<'a>>,
    /// Where relative paths in them start.
    base: PathBuf,
    /// With one, they are verified and not run.
    verification: Option<Verification<'a>>,
    follows: bool,
}

struct Verification<'a> {
    mode: VerifyMode,
    target_filter: Option<&'a Text>,
}

fn plan<'a>(job: &Job<'a>) -> Result<Box<dyn Task + 'a>, Diagnostic> {
    let mut files = Vec::from_iter(job.value("datax.job")?.map(|name| job.file("datax.job", name)));
    files
        .extend(job.list("datax.scripts")?.into_iter().map(|name| job.file("datax.scripts", name)));
    if files.is_empty() {
        return Err(job.missing_key("datax.job"));
    }
    let verification = verification(job)?;
    let follows = job.value("datax.follow")?.is_some_and(|it| it.eq_ignore_ascii_case("true"));
    if follows && (files.len() > 1 || verification.is_some()) {
        return Err(job.fault("datax.follow", message!("job-follows-one-file")));
    }
    Ok(Box::new(Syncs { files, base: job.working_folder()?, verification, follows }))
}

fn verification<'a>(job: &Job<'a>) -> Result<Option<Verification<'a>>, Diagnostic> {
    let Some(word) = job.value("datax.verify")? else { return Ok(None) };
    let unknown = |_| job.fault("datax.verify", message!("job-bad-verify-mode"));
    let target_filter = job.text("datax.verify.where")?;
    Ok(Some(Verification { mode: word.parse().map_err(unknown)?, target_filter }))
}

#[async_trait(?Send)]
impl Task for Syncs<'_> {
    fn describe(&self) -> Result<Vec<Message>, Diagnostic> {
        let step = |file: &ProjectFile<'_>| match self.verification {
            Some(_) => message!("job-step-verify", file = file.name()),
            None if self.follows => message!("job-step-follow", file = file.name()),
            None => message!("job-step-sync", file = file.name()),
        };
        Ok(self.files.iter().map(step).collect())
    }

    fn check(&self, findings: &mut Findings) {
        for file in self.files.iter().filter(|file| file.lies_in_project()) {
            match self.with_source(file, &OnceCell::new(), sync::Job::check_with_data) {
                Err(unreadable) => findings.warnings.push(unreadable),
                Ok(found) => {
                    findings.errors.extend(found.errors);
                    findings.warnings.extend(found.warnings);
                    findings.syncs.push(SyncVariables {
                        reader: found.reader_variables,
                        writer: found.writer_variables,
                    });
                }
            }
        }
    }

    fn login_faults(&self) -> Vec<Diagnostic> {
        let check = |file| self.with_source(file, &OnceCell::new(), sync::Job::check_with_data);
        self.files.iter().flat_map(check).flat_map(|found| found.warnings).collect()
    }

    async fn run(&self, context: &Context) -> JobResult {
        // No file runs unless all of them are valid.
        let jobs = self.files.iter().map(|file| self.parse(file)).collect::<Result<Vec<_>, _>>()?;

        if let Some(action) = &context.attempt().checkpoint {
            return manage_positions(jobs.into_iter().map(|(job, _)| job), action, context).await;
        }

        let (mut totals, mut comparisons) = ([0; 3], Vec::new());
        let mut has_appended = false;
        for (position, (job, request)) in jobs.into_iter().enumerate() {
            let dirty_file = context.scratch_file(&format!("{position}.dirty"));
            let job = job.with_gates(self.gate_inputs(context.attempt()));
            let used = job.lineage();
            let copy = if self.follows { Mode::Follow } else { Mode::Copy };
            let report = load(job, request.map_or(copy, Mode::Verify), context, dirty_file).await?;
            record_load(&self.files[position].job, context, used, &report);
            match &report.error {
                // Whatever stops a follower, it starts again from its positions.
                Some(error) if self.follows => return Err(error.clone().into()),
                None if self.follows => return Err(Failure::stopped()),
                Some(error) if has_appended || !report.may_retry() => {
                    return Err(Failure::Unrepeatable(message!("job-not-retried", error)));
                }
                Some(error) if error.is_permanent() => {
                    let gates = error.gates().iter().map(ToString::to_string).collect();
                    return Err(Failure::Permanent { reason: error.to_message(), gates });
                }
                Some(error) => return Err(error.clone().into()),
                None if report.comparison.is_some() => comparisons.extend(report.comparison),
                None => {
                    let zone = context.attempt().zone.offset().to_time_zone();
                    context.log_text(Level::Info, &report.datax_summary(&zone))
                }
            }
            has_appended |= report.repeat == Repeat::Doubles;
            let Progress { records_read, records_written, records_dirty, .. } = report.totals;
            totals
                .iter_mut()
                .zip([records_read, records_written, records_dirty])
                .for_each(|(total, n)| *total += n);
        }
        if self.verification.is_some() {
            return verification_result(&comparisons, context);
        }
        let [read, written, dirty, ..] = OUTPUTS;
        Ok(outputs([read, written, dirty], totals))
    }
}

impl Syncs<'_> {
    fn gate_inputs(&self, attempt: &Attempt) -> GateInputs {
        // The rows of an earlier attempt are the sum over its files.
        let last_load = attempt.last_load.clone().filter(|_| self.files.len() == 1);
        GateInputs {
            last_success: last_load.map(|LastLoad { rows, date }| LastSuccess { rows, date }),
            accepted: attempt.accepted_gates.iter().filter_map(|gate| gate.parse().ok()).collect(),
        }
    }

    fn parse(&self, file: &ProjectFile<'_>) -> Result<(sync::Job, Option<VerifyRequest>), Failure> {
        let unexpanded = OnceCell::new();
        let parsed = self.with_source(file, &unexpanded, sync::Job::parse_with_data)?;
        if let Some(fault) = unexpanded.into_inner() {
            return Err(fault.into());
        }
        let mut job = parsed.map_err(|found| Failure::Permanent {
            reason: found.to_message(),
            gates: Vec::new(),
        })?;
        let Some(Verification { mode, target_filter }) = self.verification else {
            return Ok((job, None));
        };
        let escaped = target_filter.map(|sql| job.target_sql(sql.as_str(), sql.data_ranges()));
        let target_filter = escaped.transpose().map_err(|error| {
            file.job.fault("datax.verify.where", error.to_message().at("`datax.verify.where`"))
        })?;
        Ok((job, Some(VerifyRequest { mode, target_filter })))
    }

    /// `unexpanded` gets the fault of the first variable that is defined but has no value.
    fn with_source<T>(
        &self,
        file: &ProjectFile<'_>,
        unexpanded: &OnceCell<Diagnostic>,
        read: impl Fn(&JobSource<'_>, &dyn Fn(&str) -> Vec<Range<usize>>, &Registry) -> T,
    ) -> Result<T, Diagnostic> {
        let name = file.name();
        let text = sync::decode_job(&file.read()?);
        let source = JobSource {
            file: &name,
            text: &text,
            base: &self.base,
            variables: &|name| {
                let value = file.job.variable(name).map_err(|fault| unexpanded.set(fault));
                Some(value.ok()??.to_string())
            },
        };
        let data = |name: &str| {
            let value = file.job.variable(name).ok().flatten();
            value.map(|value| value.data_ranges().to_vec()).unwrap_or_default()
        };
        let registry = Registry::builtin().with_data_sources(file.job.data_sources.clone());
        Ok(read(&source, &data, &registry))
    }
}

async fn manage_positions(
    jobs: impl Iterator<Item = sync::Job>,
    action: &CheckpointAction,
    context: &Context,
) -> JobResult {
    let request = match action.clone() {
        CheckpointAction::Show => CheckpointRequest::Show,
        CheckpointAction::Set { table, position } => CheckpointRequest::Set { table, position },
        CheckpointAction::Reset { table } => CheckpointRequest::Reset { table },
    };
    for job in jobs {
        let mode = Mode::Checkpoints(request.clone());
        if let Some(error) = load(job, mode, context, context.scratch_file("dirty")).await?.error {
            return Err(error.into());
        }
    }
    Ok(Outputs::new())
}

/// A failure after the commit counts as no load: a Hive partition may not be registered yet.
fn record_load(job: &Job<'_>, context: &Context, mut used: Lineage, report: &Report) {
    if report.error.is_some() || report.dry_run {
        return;
    }
    match report.comparison {
        Some(_) => used.reads.append(&mut used.loads),
        None => used.rows = Some(report.totals.records_written),
    }
    lineage::record(job, context, used);
}

fn verification_result(comparisons: &[Comparison], context: &Context) -> JobResult {
    for comparison in comparisons {
        comparison.rows.iter().for_each(|row| context.log(Level::Info, row.to_message()));
        context.log(Level::Info, comparison.to_message());
    }
    let total = |count: fn(&Comparison) -> u64| comparisons.iter().map(count).sum::<u64>();
    if let left @ 1.. = total(|it| it.left) {
        return Err(message!("job-rows-differ", count = left).into());
    }
    let [.., missing, extra, different] = OUTPUTS;
    let counts = [total(|it| it.missing), total(|it| it.extra), total(|it| it.different)];
    Ok(outputs([missing, extra, different], counts))
}

fn outputs(names: [&str; 3], counts: [u64; 3]) -> Outputs {
    names
        .into_iter()
        .zip(counts)
        .map(|(name, count)| (name.to_owned(), count.to_string()))
        .collect()
}

async fn load(
    job: sync::Job,
    mode: Mode,
    context: &Context,
    dirty_file: PathBuf,
) -> Result<Report, Failure> {
    let reporter = Arc::new(SyncReporter::new(context, matches!(mode, Mode::Follow))?);
    let options = RunOptions {
        observer: reporter.clone(),
        cancellation: context.stop().child_token(),
        dirty_file,
        progress_every: PROGRESS_INTERVAL,
    };
    let run = || job.run_as(mode, options);
    let report = tokio::task::spawn_blocking(run)
        .await
        .map_err(|panic| Failure::Unrepeatable(message!("job-load-crashed", panic)))?;
    failpoint::pass("keeper-loaded");

    reporter.finish(&report).await;
    Ok(report)
}
