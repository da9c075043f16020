//! Freezes all that a run needs, so that no later upload or setting changes it.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use dagferry_base::{Message, message};
use dagferry_flows::{
    Diagnostic, Flow, JobContext, JobTypeSpecs, Origin, Policy, Properties, RunInputs,
    time_properties,
};
use jiff::ZonedDateTime;
use uuid::Uuid;

use super::TimeUse;
use super::rows::StoredPlan;
use crate::executor::KUBERNETES;
use crate::machine::{Plan, fresh_jobs};
use crate::{
    AcceptedRisks, Config, Error, FailureAction, Graph, Job, Moment, ProjectFiles, Result,
    RunOptions, RunSource, RunSpec, Status, Submission,
};

/// A checked run that has no id yet.
pub(crate) struct NewRun {
    pub(crate) spec: RunSpec,
    pub(crate) graph: Arc<Graph>,
    pub(crate) jobs: Vec<Job>,
    pub(super) plan: StoredPlan,
    pub(super) idempotency_key: Option<String>,
    pub(super) consent: AcceptedRisks,
}

/// A flow, and where it came from.
pub(crate) struct FlowSource {
    pub(super) flow: Flow,
    pub(super) project_name: String,
    pub(super) files: ProjectFiles,
    pub(super) uploaded: Option<(String, Moment)>,
}

impl FlowSource {
    pub(crate) fn of_folder(folder: PathBuf, flow: &str, project_name: String) -> Result<Self> {
        let project = crate::projects::load(&folder)?;
        let flow = crate::projects::flow_of(&project, flow)?;
        Ok(Self { flow, project_name, files: ProjectFiles::Folder(folder), uploaded: None })
    }
}

impl NewRun {
    pub(crate) fn freeze(
        submission: Submission,
        flow_source: FlowSource,
        config: &Config,
        server: &Properties,
        job_types: JobTypeSpecs,
    ) -> Result<Self> {
        let Submission {
            project,
            user,
            when,
            mut options,
            selection,
            skipped,
            outputs,
            source,
            idempotency_key,
            consent,
            ..
        } = submission;
        let FlowSource { flow, project_name, files, uploaded } = flow_source;
        let (scheduled, now) = (when.resolve(config)?, Moment::now());
        refuse_time_parameters(&flow, &options, &scheduled)?;

        let bad_action = |value: &str| message!("run-bad-failure-action", value);
        let bad_threads = |value: &str| message!("run-bad-job-threads", value);
        let failure_action = match options.failure_action {
            Some(action) => action,
            None => setting(&flow, &options, server, FailureAction::KEY, bad_action)?
                .unwrap_or_default(),
        };
        let parallel: NonZeroU32 = match options.parallel {
            Some(parallel) => parallel,
            None => setting(&flow, &options, server, "flow.num.job.threads", bad_threads)?
                .unwrap_or(config.jobs.parallel_per_run),
        };
        let mut policies = policies(&flow, &options, server, &scheduled)?;
        choose_executors(&mut policies, &files, config);
        let graph = Arc::new(Graph::new(Plan { flow, policies }, job_types));

        check_job_names(&mut options, source, &graph)?;
        options.disabled.extend(selection.complement(&graph)?);
        let mut jobs = fresh_jobs(&graph, &[&options.disabled[..], &skipped[..]].concat(), now)?;
        for (id, outputs) in outputs {
            if let Some(node) =
                graph.find(&id).filter(|it| jobs[it.get()].status == Status::Disabled)
            {
                jobs[node.get()].outputs = outputs;
            }
        }

        let spec = RunSpec {
            uuid: Uuid::new_v4(),
            project,
            project_name,
            files,
            uploaded,
            flow: graph.flow().name.clone(),
            source,
            submitted_by: user,
            submitted_at: now,
            scheduled_at: scheduled.timestamp().into(),
            zone: scheduled.time_zone().clone(),
            options,
            skipped,
            accepted_gates: Default::default(),
            after: Vec::new(),
            time_use: TimeUse::default(),
            failure_action,
            parallel: parallel.get(),
        };
        Ok(Self {
            plan: StoredPlan::of(graph.plan())?,
            spec,
            graph,
            jobs,
            idempotency_key,
            consent,
        })
    }

    /// Whether it has this job, and the job is neither switched off nor done already.
    pub(crate) fn will_run(&self, job: &str) -> bool {
        let node = self.graph.find(job).filter(|&node| !self.graph[node].is_flow());
        node.is_some_and(|node| self.jobs[node.get()].status == Status::Ready)
    }
}

/// A run that set its own date would load one date and be recorded for another.
///
/// A key that the flow defines itself is an ordinary variable, whatever its name.
fn refuse_time_parameters(
    flow: &Flow,
    options: &RunOptions,
    scheduled: &ZonedDateTime,
) -> Result<()> {
    let time = time_properties(scheduled);
    let of_jobs = options.job_parameters.values().flat_map(BTreeMap::keys);
    let mut keys = options.parameters.keys().chain(of_jobs);
    match keys.find(|key| time.get(key).is_some() && flow.setting(key).is_none()) {
        Some(key) => Err(Error::Invalid(message!("run-time-parameter", key))),
        None => Ok(()),
    }
}

/// Options that were stored may name jobs that an upload has since removed.
fn check_job_names(options: &mut RunOptions, source: RunSource, graph: &Graph) -> Result<()> {
    let exists = |id: &String| graph.find(id).is_some();
    if source != RunSource::Manual {
        options.disabled.retain(exists);
    }
    if let RunSource::Rerun(_) = source {
        options.sla.retain(|rule| rule.job.as_ref().is_none_or(exists));
        // The parameters of a removed job stay, since they tell which load the run belongs to.
        return Ok(());
    }
    let in_rules = options.sla.iter().filter_map(|rule| rule.job.as_ref());
    options.job_parameters.keys().chain(in_rules).try_for_each(|id| graph.require(id).map(drop))
}

/// A flow-wide key, from the run's parameters, the flow or the server.
fn setting<T: std::str::FromStr>(
    flow: &Flow,
    options: &RunOptions,
    server: &Properties,
    key: &str,
    bad_value: impl Fn(&str) -> Message,
) -> Result<Option<T>> {
    let in_files =
        flow.setting(key).or(server.get(key)).map(|found| (&found.value, found.place.as_ref()));
    let Some((value, place)) = options.parameters.get(key).map(|value| (value, None)).or(in_files)
    else {
        return Ok(None);
    };
    value.trim().parse().map(Some).map_err(|_| Diagnostic::at(place, bad_value(value)).into())
}

fn policies(
    flow: &Flow,
    options: &RunOptions,
    server: &Properties,
    scheduled: &ZonedDateTime,
) -> Result<Vec<Policy>> {
    let (parameters, node_parameters) = parameters_of(options);
    let given = RunInputs { server: server.clone(), parameters };
    let policy = |node| {
        let context = JobContext::before_run(flow, node, &given, scheduled);
        JobContext { node_parameters: &node_parameters, ..context }.policy().map_err(Error::from)
    };
    flow.indices().map(policy).collect()
}

fn choose_executors(policies: &mut [Policy], files: &ProjectFiles, config: &Config) {
    let is_default = config.kubernetes.as_ref().is_some_and(|it| it.default);
    for Policy { executor, .. } in policies {
        // With no cluster, it is the project's own variable.
        executor.take_if(|it| config.kubernetes.is_none() && Policy::misspells_kubernetes(it));
        *executor = match files {
            // No other host has the folder.
            ProjectFiles::Folder(_) => None,
            ProjectFiles::Version(_) => {
                executor.take().or_else(|| is_default.then(|| KUBERNETES.to_owned()))
            }
        };
    }
}

/// Those of the whole run, and those of single jobs by nested id.
pub(crate) fn parameters_of(options: &RunOptions) -> (Properties, BTreeMap<String, Properties>) {
    let of = |values: &BTreeMap<String, String>| Properties::of(Origin::Parameter, values.clone());
    (
        of(&options.parameters),
        options.job_parameters.iter().map(|(id, values)| (id.clone(), of(values))).collect(),
    )
}
