//! What a schedule must know of its flow, at times when the project's files are not at hand.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use dagferry_flows::{
    Flow, Given, JobContext, NodeIndex, Origin, Properties, Trigger, time_properties,
};
use jiff::ZonedDateTime;
use serde::{Deserialize, Serialize};

use crate::alerts::{Audience, check_addresses, flow_addresses};
use crate::durable::blocking;
use crate::executor::{JobDefinition, SyncVariables};
use crate::{Engine, Result, Submission};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Traits {
    /// Why the flow cannot load a past date.
    pub(crate) past_date_obstacle: Option<String>,
    /// Why its `trigger` cannot be followed.
    pub(super) trigger_obstacle: Option<String>,
    pub(super) failure_mail: Vec<String>,
}

impl Engine {
    /// Checks that such a run could be made, and studies its flow.
    pub(crate) async fn try_out(&self, trial: Submission) -> Result<Traits> {
        check_addresses(&trial.options.mail)?;
        let version = self.open_version(&self.project_by_id(trial.project).await?).await?;
        let run = self.prepare_run(trial).await?;
        let engine = self.clone();
        blocking(move || {
            engine.traits_of(run.graph.flow(), version.root(), &run.spec.options.parameters)
        })
        .await
    }

    pub(super) fn traits_of(
        &self,
        flow: &Flow,
        root: &Path,
        parameters: &BTreeMap<String, String>,
    ) -> Result<Traits> {
        let given = Given {
            server: self.home().global_properties()?,
            parameters: Properties::of(Origin::Parameter, parameters.clone()),
        };
        Ok(Traits {
            past_date_obstacle: self.past_date_obstacle(flow, root, &given),
            trigger_obstacle: flow.trigger.as_ref().and_then(trigger_obstacle),
            failure_mail: flow_addresses(flow, Audience::Failure),
        })
    }

    fn past_date_obstacle(&self, flow: &Flow, root: &Path, given: &Given) -> Option<String> {
        let mut uses_date = flow.uses_scheduled_time(given);
        for node in flow.indices() {
            let dated = |names: &BTreeSet<String>| {
                names.iter().any(|name| flow.variable_uses_scheduled_time(node, name, given))
            };
            for sync in self.syncs(flow, node, root, given) {
                match (dated(&sync.reader), dated(&sync.writer)) {
                    (false, true) => {
                        return Some(format!(
                            "the writer of job {} uses the date and its reader does not, so it would put \
                             today's rows in an old partition",
                            flow[node].id
                        ));
                    }
                    (reads_date, _) => uses_date |= reads_date,
                }
            }
        }
        (!uses_date).then(|| "it uses no scheduled-time variable, such as ${biz.date}".into())
    }

    /// The variables in the files that a job runs.
    fn syncs(
        &self,
        flow: &Flow,
        node: NodeIndex,
        root: &Path,
        given: &Given,
    ) -> Vec<SyncVariables> {
        let job = &flow[node];
        if matches!(job.job_type.as_str(), "command" | "noop" | "flow") {
            return Vec::new();
        }
        let now = ZonedDateTime::now();
        let runtime = &time_properties(&now);
        let context = JobContext { runtime, ..JobContext::before_run(flow, node, given, &now) };
        let definition = JobDefinition {
            job_type: &job.job_type,
            place: &job.place,
            properties: &context.resolve(),
            root,
            folder: &job.folder,
        };
        self.executor().check(&definition).syncs
    }
}

fn trigger_obstacle(trigger: &Trigger) -> Option<String> {
    let names = &trigger.dependencies;
    (!names.is_empty()).then(|| {
        format!(
            "{}: dagferry cannot tell when the `triggerDependencies` ({}) are met, so it does not start the \
             flow. Replace them with `type: wait` jobs",
            trigger.place,
            names.join(", ")
        )
    })
}
