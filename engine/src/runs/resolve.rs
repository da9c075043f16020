//! Turns a node of a run into an attempt that has nothing left to look up.

use std::collections::HashMap;

use dagferry_base::message;
use dagferry_flows::{
    Diagnostic, JobContext, NodeIndex, Origin, Properties, Property, Protection, time_properties,
};
use sqlx::types::Text;
use uuid::Uuid;

use super::freeze::parameters_of;
use crate::data_sources::Credentials;
use crate::executor::{
    Attempt, AttemptKey, Confinement, EarlierRun, Handle, Outputs, RunKey, WorkspaceFiles,
    WorkspaceSpec,
};
use crate::projects::Privileges;
use crate::secrets::{ProjectKey, has_token};
use crate::{
    Config, Engine, Executor, Graph, ProjectFiles, ProjectId, ProxyUsers, Result, RunId, RunSource,
    RunSpec,
};

impl Engine {
    /// Resolves an attempt with the secrets, data sources and the server's properties as they are now.
    pub(crate) async fn resolve_attempt(
        &self,
        (spec, graph): (&RunSpec, &Graph),
        inputs: &HashMap<NodeIndex, Outputs>,
        key: &AttemptKey,
        (executor, handle): (&dyn Executor, &Handle),
        privileges: Option<Privileges>,
    ) -> Result<Attempt> {
        let id = key.run.id();
        let Privileges { confinement, has_credentials } = match privileges {
            Some(just_read) => just_read,
            None => self.privileges(spec.project).await?,
        };
        let mut stored = Credentials::default();
        if has_credentials {
            stored.data_sources = self.data_sources().logins(spec.project).await?;
            stored.secrets = self.secrets().values(spec.project).await?;
        }
        let credentials = &stored.overlaid_with(self.backends().supplied());
        let server = &self.home().global_properties()?;
        let files = match spec.files {
            ProjectFiles::Folder(ref folder) => WorkspaceFiles::Folder(folder.clone()),
            ProjectFiles::Version(version) => {
                WorkspaceFiles::Archive(self.shared.archives.digest(spec.project, version).await?)
            }
        };
        let (confinement, continues) = match (spec.version(), spec.source) {
            (None, _) => (Confinement::Off, Vec::new()),
            (_, RunSource::Rerun(_)) => (confinement, self.continued_by(spec.project, id).await?),
            _ => (confinement, Vec::new()),
        };
        let around = AttemptContext {
            id,
            spec,
            graph,
            config: self.config(),
            executor,
            server,
            credentials,
            inputs,
            files,
            confinement,
            continues,
            project_key: Some(self.secrets().project_key(spec.project)?),
        };
        let mut attempt = around.attempt(key, handle)?;
        if graph.is_sync(key.node) {
            attempt.last_load = self.last_load(id, spec, &graph[key.node].id).await?;
        }
        Ok(attempt)
    }

    /// The run that a re-run repeats, the one that that repeats, and so on. One that kept no job began afresh.
    async fn continued_by(&self, project: ProjectId, run: RunId) -> Result<Vec<EarlierRun>> {
        let chain = sqlx::query_as(
            "WITH RECURSIVE chain (id) AS (
                 SELECT ?1
                 UNION
                 SELECT source_id FROM chain JOIN runs USING (id)
                 WHERE source = 'rerun' AND EXISTS (SELECT 1 FROM jobs WHERE run_id = runs.id AND kept_from IS NOT NULL))
             SELECT id, spec ->> '$.uuid', version FROM chain JOIN runs USING (id)
             WHERE id != ?1 AND version IS NOT NULL AND swept IS NULL ORDER BY id DESC",
        );
        let chain: Vec<(RunId, Text<Uuid>, u32)> =
            chain.bind(run).fetch_all(self.store().reader()).await?;
        let mut earlier = Vec::new();
        for (id, Text(uuid), version) in chain {
            let archive = match self.shared.archives.digest(project, version).await {
                Err(error) if error.is_transient() => return Err(error),
                digest => digest.ok(),
            };
            earlier.push(EarlierRun { key: RunKey::new(id, uuid), archive });
        }
        Ok(earlier)
    }
}

/// What an attempt is resolved against.
pub(super) struct AttemptContext<'a> {
    pub(super) id: RunId,
    pub(super) spec: &'a RunSpec,
    pub(super) graph: &'a Graph,
    pub(super) config: &'a Config,
    pub(super) executor: &'a dyn Executor,
    pub(super) server: &'a Properties,
    pub(super) credentials: &'a Credentials,
    /// The outputs that reach the job, and each embedded flow around it.
    pub(super) inputs: &'a HashMap<NodeIndex, Outputs>,
    pub(super) files: WorkspaceFiles,
    pub(super) confinement: Confinement,
    pub(super) continues: Vec<EarlierRun>,
    pub(super) project_key: Option<ProjectKey>,
}

const PROXY_KEY: &str = "user.to.proxy";

impl AttemptContext<'_> {
    pub(super) fn attempt(&self, key: &AttemptKey, handle: &Handle) -> Result<Attempt, Diagnostic> {
        let Self { spec, graph, .. } = *self;
        let AttemptKey { node, number, .. } = *key;
        let mut workspace = WorkspaceSpec {
            project: spec.project,
            files: self.files.clone(),
            folder: graph[node].folder.clone(),
            user: None,
            confinement: self.confinement,
            continues: self.continues.clone(),
        };

        let (parameters, node_parameters) = parameters_of(&spec.options);
        let injected = Properties::of(Origin::Data, [("azkaban.job.attempt", number.to_string())]);
        let scheduled = spec.scheduled();
        let inputs = |node| {
            let outputs = self.inputs.get(&node).into_iter().flatten().map(|(name, value)| {
                let key = self.project_key.as_ref();
                (key.map_or_else(|| name.clone(), |key| key.clear_name(name)), value)
            });
            let is_open = |key: &str| graph.job_types().protection(key) == Protection::Open;
            Properties::of(Origin::Data, outputs.filter(|(key, _)| is_open(key)))
        };
        let secret = |name: &str| self.credentials.secrets.get(name).cloned();
        let mut decrypted = Vec::new();
        let mut resolve = |workspace: &WorkspaceSpec| {
            // Our own names are only defaults: a project from Azkaban may define a `data.dir` of its own.
            let supplied = self.supplied(key, handle, workspace);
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
            let mut all_decrypted = Ok(());
            let resolved = context.resolve_with(|properties| {
                if let Err(fault) = self.decrypt(properties, &mut decrypted) {
                    all_decrypted = Err(fault);
                }
            });
            all_decrypted.map(|()| resolved)
        };

        let mut properties = resolve(&workspace)?;
        let enforced =
            self.config.jobs.proxy_users == ProxyUsers::Enforce && spec.version().is_some();
        if enforced
            && let Some(user) =
                properties.get(PROXY_KEY)?.filter(|user| !user.as_str().trim().is_empty())
        {
            // Each user has folders of its own, so the paths change with it.
            workspace.user = Some(user.as_str().trim().to_owned());
            properties = resolve(&workspace)?;
        }
        let timeout = graph.policy(node).timeout.or_else(|| graph.job_type(node)?.default_timeout);
        Ok(Attempt {
            key: key.clone(),
            handle: handle.clone(),
            workspace,
            job_name: graph[node].name.clone(),
            job_type: graph[node].job_type.clone(),
            place: graph[node].place.clone(),
            properties,
            secrets: self.credentials.secrets.clone(),
            data_sources: self.credentials.data_sources.clone(),
            decrypted,
            project_key: self.project_key.clone(),
            accepted_gates: spec.accepted_gates.get(&graph[node].id).cloned().unwrap_or_default(),
            last_load: None,
            checkpoint: None,
            timeout: timeout.filter(|_| !graph.follows(node)),
            zone: crate::executor::LogZone::now_in(&spec.zone),
            language: self.config.language,
        })
    }

    /// Puts the passwords in place of their tokens, and adds them to `found`.
    fn decrypt(
        &self,
        properties: &mut Properties,
        found: &mut Vec<String>,
    ) -> Result<(), Diagnostic> {
        let encrypted = properties.iter().filter(|(_, it)| has_token(&it.value));
        let encrypted: Vec<_> = encrypted.map(|(name, it)| (name.to_owned(), it.clone())).collect();
        for (name, property) in encrypted {
            let value =
                self.project_key.as_ref().and_then(|key| key.decrypt(&property.value, found));
            let value = value.ok_or_else(|| {
                Diagnostic::at(property.place.as_ref(), message!("engine-password-key-lost", name))
            })?;
            properties.insert(&name, Property { value, ..property });
        }
        Ok(())
    }

    /// The properties that the run itself supplies.
    fn supplied(&self, key: &AttemptKey, handle: &Handle, workspace: &WorkspaceSpec) -> Properties {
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
        supplied.extend(&self.executor.properties(&key.run, handle, workspace));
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
