//! Turns a node of a run into an attempt that has nothing left to look up.

use std::collections::{BTreeMap, HashMap};

use dagferry_flows::{Diagnostic, JobContext, NodeIndex, Origin, Properties, time_properties};

use super::freeze::parameters;
use crate::executor::{Attempt, AttemptKey, Outputs, Site};
use crate::{Config, Engine, Executor, Graph, ProxyUsers, Result, RunId, RunSpec};

impl Engine {
    /// Resolves an attempt with the secrets and the server's properties as they are now.
    pub(crate) async fn resolve_attempt(
        &self,
        (id, spec, graph): (RunId, &RunSpec, &Graph),
        inputs: &HashMap<NodeIndex, Outputs>,
        node: NodeIndex,
        number: u32,
    ) -> Result<Attempt> {
        let secrets = &self.secret_values(spec.project).await?;
        let server = &self.home().global_properties()?;
        let (config, executor) = (self.config(), self.executor());
        let around = Surroundings { id, spec, graph, config, executor, server, secrets, inputs };
        Ok(around.attempt(node, number)?)
    }
}

/// What an attempt is resolved against.
pub(super) struct Surroundings<'a> {
    pub(super) id: RunId,
    pub(super) spec: &'a RunSpec,
    pub(super) graph: &'a Graph,
    pub(super) config: &'a Config,
    pub(super) executor: &'a dyn Executor,
    pub(super) server: &'a Properties,
    pub(super) secrets: &'a BTreeMap<String, String>,
    /// The outputs that reach the job, and each embedded flow around it.
    pub(super) inputs: &'a HashMap<NodeIndex, Outputs>,
}

const PROXY_KEY: &str = "user.to.proxy";

impl Surroundings<'_> {
    pub(super) fn attempt(&self, node: NodeIndex, number: u32) -> Result<Attempt, Diagnostic> {
        let Self { spec, graph, .. } = *self;
        let key = AttemptKey { run: spec.key(self.id), node, number };
        let mut site = Site {
            project: spec.project,
            files: spec.files.clone(),
            folder: graph[node].folder.clone(),
            user: None,
        };

        let (parameters, node_parameters) = parameters(&spec.options);
        let injected = Properties::of(Origin::Data, [("azkaban.job.attempt", number.to_string())]);
        let scheduled = spec.scheduled();
        let inputs = |node| {
            let outputs = self.inputs.get(&node).into_iter().flatten();
            Properties::of(Origin::Data, outputs.filter(|(key, _)| !decides_what_runs(key)))
        };
        let secret = |name: &str| self.secrets.get(name).cloned();
        let resolve = |site: &Site| {
            // Our own names are only defaults: a project from Azkaban may define a `data.dir` of its own.
            let supplied = self.supplied(&key, site);
            let entries =
                supplied.iter().map(|(name, property)| (name.to_owned(), property.clone()));
            let (runtime, defaults): (Vec<_>, Vec<_>) =
                entries.partition(|(name, _)| name.starts_with("azkaban."));
            let mut server = Properties::from_iter(defaults);
            server.extend(self.server);
            let context = JobContext {
                flow: graph.flow(),
                node,
                server: &server,
                runtime: &Properties::from_iter(runtime),
                parameters: &parameters,
                node_parameters: &node_parameters,
                inputs: &inputs,
                injected: &injected,
                secret: &secret,
                now: &scheduled,
            };
            context.resolve()
        };

        let mut properties = resolve(&site);
        let enforced =
            self.config.jobs.proxy_users == ProxyUsers::Enforce && spec.version().is_some();
        if enforced
            && let Some(user) =
                properties.get(PROXY_KEY)?.filter(|user| !user.as_str().trim().is_empty())
        {
            // Each user has folders of its own, so the paths change with it.
            site.user = Some(user.as_str().trim().to_owned());
            properties = resolve(&site);
        }
        Ok(Attempt {
            key,
            site,
            job_name: graph[node].name.clone(),
            job_type: graph[node].job_type.clone(),
            place: graph[node].place.clone(),
            properties,
            secrets: self.secrets.clone(),
            timeout: graph.policy(node).timeout,
            zone: crate::executor::LogZone::now_in(&spec.zone),
        })
    }

    /// The properties that the run itself supplies.
    fn supplied(&self, key: &AttemptKey, site: &Site) -> Properties {
        let spec = self.spec;
        let (uploader, uploaded_at) =
            spec.uploaded.clone().unwrap_or((spec.submitted_by.clone(), spec.submitted_at));
        let run = [
            ("flowid", spec.flow.clone()),
            ("execid", self.id.to_string()),
            ("uuid", spec.uuid.to_string()),
            ("submituser", spec.submitted_by.clone()),
            ("executionsource", spec.source.azkaban_name().to_owned()),
            ("projectid", spec.project.to_string()),
            ("projectname", spec.project_name.clone()),
            ("projectversion", spec.version().unwrap_or_default().to_string()),
            ("projectlastchangedby", uploader),
            ("projectlastchangeddate", uploaded_at.as_millisecond().to_string()),
        ];
        let run = run.map(|(name, value)| (format!("azkaban.flow.{name}"), value));
        let mut supplied = time_properties(&spec.scheduled());
        supplied.extend(&Properties::of(Origin::Data, run));
        supplied.extend(&Properties::of(Origin::Data, self.links(key)));
        supplied.extend(&self.executor.properties(key, site));
        supplied
    }

    /// Azkaban's `azkaban.link.*` keys, which exist only when the server knows its own address.
    fn links(&self, key: &AttemptKey) -> Vec<(&'static str, String)> {
        let Some(base) = &self.config.web.public_url else { return Vec::new() };
        let page = |segments: &[&str]| self.config.web.link(segments);
        let (run, job) = (self.id.to_string(), &self.graph[key.node].id);
        let flow = ["projects", &self.spec.project_name, "flows", &self.spec.flow];
        let job_in_run = page(&["runs", &run, "jobs", job]);
        vec![
            ("azkaban.url", page(&[])),
            ("azkaban.webserverhost", base.host_str().unwrap_or_default().to_owned()),
            ("azkaban.link.execution.url", page(&["runs", &run])),
            ("azkaban.link.attempt.url", format!("{job_in_run}?attempt={}", key.number)),
            ("azkaban.link.jobexec.url", job_in_run),
            ("azkaban.link.workflow.url", page(&flow)),
            ("azkaban.link.job.url", page(&[&flow[..], &["jobs", job]].concat())),
        ]
    }
}

/// Outputs are data, so none may stand for a key that says what its child runs, where, or as whom.
fn decides_what_runs(key: &str) -> bool {
    const KEYS: &str = "command shell working.dir user.to.proxy \
        java.class classpath global.classpaths jvm.args global.jvm.args \
        datax.job datax.scripts datax.verify datax.verify.where \
        sql.url sql.user sql.password sql.query sql.script hive.script hive.query \
        wait.file wait.query wait.project wait.flow wait.job wait.offset wait.interval";
    const FAMILIES: [&str; 4] = ["env.", "hiveconf.", "hive.query.", "job.notification."];

    key.strip_prefix("command.").is_some_and(|number| number.parse::<u32>().is_ok())
        || FAMILIES.iter().any(|family| key.starts_with(family))
        || KEYS.split(' ').any(|barred| barred == key)
}
