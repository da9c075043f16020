//! The folder or zip that `run` is given.

use std::fs::File;
use std::path::{Path, PathBuf};

use dagferry_base::{Message, message};
use dagferry_engine::{
    Backends, Config, Engine, Error, IoContext, Preview, ProjectFiles, ProjectId, RunDetail, RunId,
    Submission,
};
use dagferry_flows::{Loaded, RunInputs};
use tempfile::TempDir;

use crate::error::{CommandError, Result};
use crate::setup::user_name;
use crate::{diagnostics, local_project};

pub(super) struct LocalProject {
    path: PathBuf,
    unpacked: Option<TempDir>,
    flows: Vec<String>,
}

impl LocalProject {
    /// Loads the project and prints its warnings, or fails with its errors.
    pub(super) fn check(path: &Path, given: &RunInputs, backends: &Backends) -> Result<Self> {
        let unpacked = (!path.is_dir()).then(|| TempDir::with_prefix("dagferry-")).transpose()?;
        let (root, Loaded { project, errors, warnings }) = local_project::check(
            path,
            unpacked.as_ref().map_or(path, TempDir::path),
            given,
            backends,
        );
        diagnostics::print(
            Some(root),
            &diagnostics::localized(&errors),
            &diagnostics::localized(&warnings),
        );
        let flows = project.ok_or(CommandError::Printed(errors))?.flows();
        Ok(Self {
            path: path.canonicalize().at(path)?,
            unpacked,
            flows: flows.into_iter().map(|flow| flow.name).collect(),
        })
    }

    pub(super) fn flow_named(&self, wanted: Option<&str>) -> Result<String> {
        match (wanted, &self.flows[..]) {
            (Some(name), _) => Ok(name.to_owned()),
            (None, [only]) => Ok(only.clone()),
            (None, all) => Err(message!("cli-flow-not-named", flows = Message::list(all)).into()),
        }
    }

    pub(super) fn preview(
        &self,
        submission: Submission,
        config: &Config,
        given: &RunInputs,
        backends: &Backends,
    ) -> Result<Vec<Preview>, Error> {
        let submission = Submission { folder: Some(self.root().to_owned()), ..submission };
        dagferry_engine::preview(submission, &self.name(), config, &given.server, backends)
    }

    /// A folder runs in place. A zip is uploaded, so that a resumed run still has its files.
    pub(super) async fn submit(
        self,
        engine: &Engine,
        submission: Submission,
    ) -> Result<RunId, Error> {
        let (name, user) = (self.name(), &submission.user);
        let project = match engine.project(&name).await {
            Err(Error::NotFound(_)) => {
                let description =
                    message!("cli-project-description").text(engine.config().language);
                engine.create_project(&name, &description, user).await?
            }
            project => project?,
        };
        let folder = match self.unpacked {
            Some(checked) => {
                tokio::task::spawn_blocking(|| drop(checked));
                upload(engine, project.id, &self.path, user).await?;
                None
            }
            None => Some(self.path),
        };
        engine.submit(Submission { project: project.id, folder, ..submission }).await
    }

    fn root(&self) -> &Path {
        self.unpacked.as_ref().map_or(&self.path, TempDir::path)
    }

    fn name(&self) -> String {
        name_of(&self.path)
    }
}

/// The file name of a folder or zip, turned into a valid project name.
pub(super) fn name_of(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let stem = if path.is_dir() { path.file_name() } else { path.file_stem() };
    let fit = |c: char| if c.is_alphanumeric() || c == '-' { c } else { '_' };
    let name: String =
        stem.unwrap_or_default().to_string_lossy().chars().map(fit).take(100).collect();
    if name.starts_with(char::is_alphabetic) { name } else { format!("project_{name}") }
}

async fn upload(engine: &Engine, project: ProjectId, zip: &Path, user: &str) -> Result<(), Error> {
    let file_name = zip.file_name().unwrap_or_default().to_string_lossy();
    engine.upload(project, File::open(zip).at(zip)?, &file_name, user).await.map(drop)
}

/// Makes `path` what a repeat of this run will use, or says why it cannot be.
pub(super) async fn replace_files(engine: &Engine, run: &RunDetail, path: &Path) -> Result<()> {
    let (id, whole) = (run.run.id, path.canonicalize().at(path)?);
    match &run.spec.files {
        ProjectFiles::Folder(folder) if *folder == whole => Ok(()),
        ProjectFiles::Folder(folder) => {
            Err(message!("cli-rerun-other-folder", run = id, folder = folder.display()).into())
        }
        ProjectFiles::Version(_) if whole.is_dir() => {
            Err(message!("cli-rerun-needs-zip", run = id).into())
        }
        ProjectFiles::Version(_) => Ok(upload(engine, run.spec.project, path, &user_name()).await?),
    }
}
