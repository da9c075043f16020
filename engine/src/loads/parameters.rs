use std::collections::BTreeMap;
use std::fmt;

use dagferry_flows::{JobContext, NodeIndex, RunInputs};
use serde::{Deserialize, Serialize};
use sqlx::SqliteConnection;
use utoipa::ToSchema;

use super::Load;
use crate::runs::parameters_of;
use crate::{Engine, FailureAction, MASK, Result, RunOptions, shown_value};

/// These change how a run goes, and not what it loads.
const SETTINGS: [&str; 15] = [
    FailureAction::KEY,
    "flow.num.job.threads",
    "retries",
    "retry.backoff",
    "retry.always",
    "timeout",
    "datax.follow.maxLag",
    "idempotent",
    "pool",
    "priority",
    "flowPriority",
    "useExecutor",
    "executor",
    "kubernetes.cpu",
    "kubernetes.memory",
];

const SUCCEED_ON_FAILURE: &str = "job.succeed.on.failure";

/// The parameters that tell one load of a date from another. A job's own are named `job: key`.
///
/// Passwords are masked, so a run with a new password fixes one that failed with the old.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
pub struct Parameters(pub BTreeMap<String, String>);

impl Parameters {
    pub fn of(options: &RunOptions) -> Self {
        let of_jobs = options.job_parameters.iter().map(|(job, all)| (format!("{job}: "), all));
        let groups = std::iter::once((String::new(), &options.parameters)).chain(of_jobs);
        let shown = groups.flat_map(|(job, all)| {
            let identifying = all.iter().filter(|(key, _)| !SETTINGS.contains(&key.as_str()));
            identifying.map(move |(key, value)| (format!("{job}{key}"), shown_value(key, value)))
        });
        Self(shown.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether they let this job fail without failing the run. Such a failure has loaded nothing.
    pub(super) fn ignores_failure_of(&self, job: &str) -> bool {
        let applies = |key: &str| match key.rsplit_once(": ") {
            Some((id, key)) => key == SUCCEED_ON_FAILURE && super::is_within(job, id),
            None => key == SUCCEED_ON_FAILURE,
        };
        self.0
            .iter()
            .any(|(key, value)| applies(key) && !value.trim().eq_ignore_ascii_case("false"))
    }
}

impl Engine {
    /// Whether a load, or one `job` of it, ran with no other value for any of the `wanted` keys.
    ///
    /// For a key that its runs were not given, the flow's own value counts, if it has one.
    pub(crate) async fn load_matches(
        &self,
        database: &mut SqliteConnection,
        load: &Load,
        wanted: &Parameters,
        job: Option<&str>,
    ) -> Result<bool> {
        let mut not_given = Vec::new();
        for (key, value) in &wanted.0 {
            match load.parameters.0.get(key) {
                Some(given) if given != value => return Ok(false),
                // A masked password cannot be compared.
                None if !value.contains(MASK) => not_given.push((key, value)),
                _ => {}
            }
        }
        if not_given.is_empty() {
            return Ok(true);
        }

        let (spec, graph, _) = self.load_without_jobs(database, load.run).await?;
        let (parameters, node_parameters) = parameters_of(&spec.options);
        let given = RunInputs { server: self.home().global_properties()?, parameters };
        let scheduled = spec.scheduled();
        let jobs: Vec<_> = match job.and_then(|id| graph.find(id)) {
            Some(node) => graph.with_contents(node).collect(),
            None => graph.flow().indices().collect(),
        };
        // `None` if the job has no such key.
        let has_value = |node: NodeIndex, key: &str, value: &str| {
            let context = JobContext::before_run(graph.flow(), node, &given, &scheduled);
            let context = JobContext { node_parameters: &node_parameters, ..context };
            context.merged().get(key)?;
            Some(
                context
                    .resolve()
                    .get(key)
                    .ok()
                    .flatten()
                    .is_some_and(|it| it.as_str().trim() == value.trim()),
            )
        };
        Ok(not_given.into_iter().all(|(key, value)| {
            let mut matches =
                jobs.iter().filter_map(|&node| has_value(node, key, value)).peekable();
            matches.peek().is_none() || matches.any(|is_equal| is_equal)
        }))
    }
}

impl fmt::Display for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self.0.iter().map(|(key, value)| format!("{key}={value}")).collect();
        f.write_str(&pairs.join(", "))
    }
}
