//! What the pod that claims an attempt is given.

use std::fs::File;
use std::path::Path;

use dagferry_base::message;
use dagferry_engine::executor::{Attempt, Confinement, WorkspaceFiles};
use dagferry_engine::{Archives, Error, JobTemplate, Mask, Result, blocking};
use dagferry_flows::Text;

use super::requests::Choices;
use super::{KubernetesExecutor, PROJECT, WORK, files_in_pod, job_folder, shared_folder};
use crate::jobs::{Job, named_data_sources, named_secrets};
use crate::keeper::KeeperRequest;

pub(super) struct Assignment {
    pub(super) request: KeeperRequest,
    /// The zip of the project's version.
    pub(super) archive: File,
}

impl KubernetesExecutor {
    pub(super) async fn assign(
        &self,
        attempt: &Attempt,
        archives: &Archives,
    ) -> Result<(Assignment, Choices)> {
        let WorkspaceFiles::Archive(digest) = &attempt.workspace.files else {
            unreachable!("a folder always runs on the engine's host");
        };
        if let Some(user) = &attempt.workspace.user {
            return Err(Error::Invalid(message!("kubernetes-no-proxy-user", user)));
        }
        let template = self.config.job_types.get(&attempt.job_type).cloned();
        let (root, folder) = (Path::new(PROJECT), job_folder(PROJECT.as_ref(), &attempt.workspace));
        let choices = Choices::of(&Job::of(attempt, None, root, &folder), &self.settings)
            .map_err(|fault| Error::Invalid(Mask::of(attempt).message(fault.message)))?;
        let archive = archives.open(attempt.workspace.project, digest).await?;
        if self.settings.data_claim.is_some() {
            let data = self.home.data().join(attempt.workspace.project.to_string());
            let guest = self.running().manifests.guest();
            blocking(move || shared_folder::prepare(&data, guest)).await?;
        }

        let mut attempt = attempt.clone();
        if !attempt.secrets.is_empty() || !attempt.data_sources.is_empty() {
            let (copy, template) = (self.local.unpack(&attempt, archives).await?, template.clone());
            let narrow = move || Ok(with_named_credentials(attempt, template.as_ref(), &copy));
            attempt = blocking(narrow).await?;
        }
        // The pod confines it.
        attempt.workspace.confinement = Confinement::Off;
        let request = KeeperRequest {
            files: files_in_pod(&attempt.handle),
            root: root.into(),
            folder,
            scratch: WORK.into(),
            confinement: None,
            cgroup: None,
            kill_grace: self.config.jobs.kill_grace,
            log_limit: u64::from(self.config.jobs.log_limit_mb.get()) << 20,
            template,
            attempt,
        };
        Ok((Assignment { request, archive }, choices))
    }
}

/// Keeps only the secrets and data sources that the job names, by the server's `copy` of its files.
fn with_named_credentials(
    attempt: Attempt,
    template: Option<&JobTemplate>,
    copy: &Path,
) -> Attempt {
    let mut properties = attempt.properties.clone();
    for (key, value) in attempt.values().filter(|(_, value)| value.contains(PROJECT)) {
        properties.insert(key, Text::typed(value.replace(PROJECT, &copy.to_string_lossy())));
    }
    let folder = job_folder(copy, &attempt.workspace);
    let job = Job { properties: &properties, ..Job::of(&attempt, template, copy, &folder) };
    let (secrets, data_sources) = (named_secrets(&attempt, &job), named_data_sources(&job));
    Attempt { secrets, data_sources, ..attempt }
}
