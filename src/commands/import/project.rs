//! A project's zip, permissions, locks and edited jobs.

use anyhow::{bail, ensure};
use dagferry_engine::MASK;
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::source::{Grant, JobInfo, Node, Project};
use super::{Outcome, Passage};
use crate::commands::client::upload::send_zip;
use crate::report::cell;

/// How the name of an imported zip begins, by which a later import knows its own work.
const IMPORTED: &str = "imported-";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Flow {
    flow_id: String,
}

impl Passage<'_> {
    pub(super) fn carry_project(
        &self,
        project: &Project,
        outcome: &mut Outcome,
    ) -> anyhow::Result<()> {
        let name = &project.name;
        let flows: Vec<Flow> =
            self.source.ask("manager", "fetchprojectflows", &[("project", name)], "/flows")?;
        let present_zip = self.claim(project)?;
        outcome.attempt("its permissions", |outcome| self.carry_permissions(name, outcome));
        if flows.is_empty() {
            return Ok(());
        }

        let (version, mut download) = self.source.download(name)?;
        let file_name = format!("{IMPORTED}{}-{version}.zip", project.id);
        if present_zip.as_ref() != Some(&file_name) {
            let mut zip = tempfile::tempfile()?;
            download.copy_to(&mut zip)?;
            // Azkaban runs the triggers in its flow files too.
            send_zip(self.target, name, zip, file_name, &[("paused", "true")])?;
        }
        outcome.carried.push(format!("version {version}"));
        for Flow { flow_id: flow } in &flows {
            outcome
                .attempt(&format!("flow {flow}"), |outcome| self.carry_flow(name, flow, outcome));
        }
        Ok(())
    }

    /// Makes the project, or checks that it is still only a copy. Gives the name of its zip.
    fn claim(&self, Project { name, description, .. }: &Project) -> anyhow::Result<Option<String>> {
        let present: Value = match self.target.get(&["projects", name]) {
            Err(trouble) if trouble.is(StatusCode::NOT_FOUND) => self
                .target
                .post(&["projects"], &json!({ "name": name, "description": description }))?,
            present => present?,
        };
        let creator = cell(&present, "/created_by");
        ensure!(creator == self.user, "{creator} has made a project of that name here");
        let Some(version) = present["version"].as_u64() else { return Ok(None) };
        let version = self.target.get(&["projects", name, "versions", &version.to_string()])?;
        let zip = cell(&version, "/file_name");
        ensure!(zip.starts_with(IMPORTED), "{zip} was uploaded here, and is left in force");
        Ok(Some(zip))
    }

    fn carry_permissions(&self, project: &str, outcome: &mut Outcome) -> anyhow::Result<()> {
        let about = [("project", project)];
        for (command, kind) in [("getPermissions", "user"), ("getGroupPermissions", "group")] {
            let grants: Vec<Grant> = self.source.ask("manager", command, &about, "/permissions")?;
            for Grant { username, permission } in grants {
                // The importer is the project's administrator here, and needs that to go on.
                if kind == "user" && username == self.user {
                    continue;
                }
                let path = ["projects", project, "permissions", &format!("{kind}s"), &username];
                let set = self.target.put(&path, &json!({ "permissions": permission }));
                let what = format!("{} for {kind} {username}", permission.join(", "));
                outcome.note(what, set.map_err(Into::into));
            }
        }
        let proxies: Vec<String> =
            self.source.ask("manager", "getProxyUsers", &about, "/proxyUsers")?;
        for name in proxies {
            let added = self.target.put(&["projects", project, "proxy-users", &name], &());
            outcome.note(format!("proxy user {name}"), added.map_err(Into::into));
        }
        Ok(())
    }

    fn carry_flow(&self, project: &str, flow: &str, outcome: &mut Outcome) -> anyhow::Result<()> {
        let about = [("project", project), ("flow", flow)];
        let locked: Option<bool> =
            self.source.ask("manager", "fetchflowjobs", &about, "/isLocked")?;
        if locked == Some(true) {
            let path = ["projects", project, "flows", flow, "lock"];
            let locked = self.target.put(&path, &json!({ "locked": true }));
            outcome.note(format!("the lock on flow {flow}"), locked.map_err(Into::into));
        }

        let nodes: Vec<Node> = self.source.ask("manager", "fetchflowgraph", &about, "/nodes")?;
        let mut scopes = vec![(flow.to_owned(), String::new(), nodes)];
        while let Some((scope, prefix, nodes)) = scopes.pop() {
            for node in nodes {
                let id = format!("{prefix}{}", node.id);
                if let Some(inner) = node.flow_id {
                    scopes.push((inner, format!("{id}:"), node.nodes));
                    continue;
                }
                let about = [("project", project), ("flowName", &scope), ("jobName", &node.id)];
                let job: JobInfo = self.source.ask("manager", "fetchJobInfo", &about, "")?;
                if !job.override_params.is_empty() && job.override_params != job.general_params {
                    let path = ["projects", project, "flows", flow, "jobs", &id, "edit"];
                    outcome.note(format!("the edit of job {id} in {flow}"), self.edit(&path, &job));
                }
            }
        }
        Ok(())
    }

    fn edit(&self, path: &[&str], job: &JobInfo) -> anyhow::Result<()> {
        for (key, value) in &job.override_params {
            if value.contains(MASK) && job.general_params.get(key) != Some(value) {
                bail!("the value of `{key}` is hidden");
            }
        }
        Ok(self.target.put(path, &json!({ "properties": job.override_params }))?)
    }
}
