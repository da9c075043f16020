//! Runs attempts on this machine, each under a keeper process that outlives the engine.

mod inventory;
mod keepers;
mod leftovers;
mod reuse;
mod run_folder;
mod supervision;
mod swap;
mod workspace;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use dagferry_base::Language;
use dagferry_engine::executor::{
    Artifact, Attempt, AttemptKey, Chunk, Confinement, Ending, Handle, LOCAL, Outcome, Outputs,
    RunKey, WorkspaceFiles, WorkspaceSpec,
};
use dagferry_engine::{
    Archives, Config, Executor, Home, IoContext, JobSettings, JobTemplate, KubernetesSettings,
    Mask, Result, blocking, copy_folder,
};
use dagferry_flows::{Origin, Properties};
use tokio_util::sync::CancellationToken;

use self::keepers::Keepers;
use self::reuse::Copies;
use self::supervision::{Start, Supervisor};
use self::workspace::Workspace;
use crate::cgroup::Cgroup;
use crate::confinement::{HostSupport, Plan, withheld_variables};
use crate::journal::AttemptFiles;
use crate::keeper::{KeeperRequest, Spawner};

pub struct LocalExecutor {
    home: Home,
    settings: JobSettings,
    language: Language,
    templates: BTreeMap<String, JobTemplate>,
    cluster_files: Vec<PathBuf>,
    /// Where this program was at its start. After an upgrade, `current_exe` no longer gives it.
    program: Option<PathBuf>,
    copies: Arc<Copies>,
    for_uploads: Arc<Keepers>,
    /// A folder that runs in place is its user's own, and so is the environment.
    for_folders: Arc<Keepers>,
}

impl LocalExecutor {
    /// The program must call [`crate::keep`] when its first argument is [`crate::KEEPER_ARGUMENT`].
    pub fn new(home: &Home, config: &Config) -> Self {
        Self {
            home: home.clone(),
            settings: config.jobs.clone(),
            language: config.language,
            templates: config.job_types.clone(),
            cluster_files: config
                .kubernetes
                .iter()
                .flat_map(|it| cluster_files(home, it))
                .collect(),
            program: std::env::current_exe().ok(),
            copies: Arc::default(),
            for_uploads: Keepers::new(Spawner::withholding(withheld_variables())).into(),
            for_folders: Keepers::new(Spawner::default()).into(),
        }
    }

    pub fn log_path(&self, key: &AttemptKey) -> PathBuf {
        self.files(&self.place(key)).artifact(Artifact::Log)
    }

    /// The root of the run's own copy of its project, which is made if need be.
    #[cfg(feature = "kubernetes")]
    pub(crate) async fn unpack(&self, attempt: &Attempt, archives: &Archives) -> Result<PathBuf> {
        let workspace = self.workspace(&attempt.key.run, &attempt.workspace);
        let sources = workspace.sources(archives).await?;
        blocking(move || workspace.prepare(sources).map(|()| workspace.project)).await
    }

    pub(crate) fn files(&self, handle: &Handle) -> AttemptFiles {
        AttemptFiles::new(&self.home.logs(), handle)
    }

    fn workspace(&self, run: &RunKey, spec: &WorkspaceSpec) -> Workspace {
        Workspace::new(&self.home, &self.copies, run, spec)
    }

    fn supervisor(&self, handle: &Handle, stop: CancellationToken) -> Supervisor {
        let files = self.files(handle);
        let run_folder = self.home.runs().join(files.run());
        Supervisor {
            files,
            run_folder,
            grace: self.settings.kill_grace,
            language: self.language,
            stop,
        }
    }

    async fn confinement(&self, attempt: &Attempt, workspace: &Workspace) -> Option<Plan> {
        if attempt.workspace.confinement == Confinement::Off {
            return None;
        }
        Some(Plan {
            method: HostSupport::when_known().await.method()?,
            home: self.home.root().to_owned(),
            also_hidden: self.cluster_files.clone(),
            own_folders: workspace.folders(),
            own_log: self.files(&attempt.handle).artifact(Artifact::Log),
            log_folder: None,
            program: self.program.clone(),
            cgroups: Cgroup::mount_point(),
        })
    }
}

#[async_trait]
impl Executor for LocalExecutor {
    fn name(&self) -> &'static str {
        LOCAL
    }

    fn can_confine(&self) -> bool {
        HostSupport::get().is_ok_and(HostSupport::can_confine)
    }

    fn warm_up(&self, in_place: bool) {
        let keepers = Arc::clone(if in_place { &self.for_folders } else { &self.for_uploads });
        tokio::spawn(async move { keepers.spawner.prepare_spare().await });
        if !in_place {
            tokio::task::spawn_blocking(HostSupport::get);
        }
    }

    fn place(&self, key: &AttemptKey) -> Handle {
        AttemptFiles::handle(key)
    }

    fn properties(&self, run: &RunKey, handle: &Handle, spec: &WorkspaceSpec) -> Properties {
        let (workspace, files) = (self.workspace(run, spec), self.files(handle));
        let paths = [
            ("working.dir", workspace.job_folder()),
            ("data.dir", workspace.data.clone()),
            ("azkaban.job.log.file", files.artifact(Artifact::Log)),
            (
                "azkaban.job.attachment.file",
                workspace.scratch.join(format!("{}.attach", files.name)),
            ),
            ("azkaban.job.metadata.file", format!("{}.meta", files.name).into()),
        ];
        Properties::of(
            Origin::Data,
            paths.map(|(key, path)| (key, path.to_string_lossy().into_owned())),
        )
    }

    async fn run(&self, attempt: Attempt, archives: &Archives, stop: CancellationToken) -> Ending {
        let template = self.templates.get(&attempt.job_type).cloned();
        let spec = crate::jobs::specs().get(&attempt.job_type).filter(|_| template.is_none());
        if spec.is_some_and(|spec| spec.does_nothing) {
            return Ending::now(Outcome::Succeeded(Outputs::new()));
        }
        let supervisor = self.supervisor(&attempt.handle, stop);
        let workspace = self.workspace(&attempt.key.run, &attempt.workspace);
        let (handle, project_key) = (attempt.handle.clone(), attempt.project_key.clone());
        // Only an attempt that began before this engine can have a keeper of an older release.
        let mask = supervisor.files.is_claimed().then(|| Mask::of(&attempt));
        let keepers = match attempt.workspace.files {
            WorkspaceFiles::Archive(_) => &self.for_uploads,
            WorkspaceFiles::Folder(_) => &self.for_folders,
        };
        let request = KeeperRequest {
            confinement: self.confinement(&attempt, &workspace).await,
            cgroup: Cgroup::named(&supervisor.files.name),
            files: supervisor.files.clone(),
            root: workspace.project.clone(),
            folder: workspace.job_folder(),
            scratch: workspace.scratch.clone(),
            kill_grace: self.settings.kill_grace,
            log_limit: u64::from(self.settings.log_limit_mb.get()) << 20,
            template,
            attempt,
        };
        let mut ending = supervisor
            .follow(Start::Keeper(Box::new(request), Box::new(workspace), archives, keepers))
            .await;
        // A keeper of release 0.1 records its outputs in clear.
        if let (Outcome::Succeeded(outputs), Some(project_key), Some(mask)) =
            (&mut ending.outcome, project_key, mask)
        {
            let recorded = outputs.clone();
            project_key.encrypt_all(outputs, &mask);
            if *outputs != recorded
                && let Err(error) = self.replace_outputs(&handle, outputs.clone()).await
            {
                tracing::warn!("a job's record still holds a password: {error}");
            }
        }
        ending
    }

    async fn end_unstarted(
        &self,
        handle: &Handle,
        outcome: Outcome,
        stop: CancellationToken,
    ) -> Ending {
        self.supervisor(handle, stop).follow(Start::End(outcome)).await
    }

    async fn read(
        &self,
        handle: &Handle,
        artifact: Artifact,
        offset: u64,
        limit: usize,
    ) -> Result<Chunk> {
        let path = self.files(handle).artifact(artifact);
        blocking(move || read_range(&path, offset, limit).at(path)).await
    }

    async fn replace_outputs(&self, handle: &Handle, outputs: Outputs) -> Result<()> {
        let files = self.files(handle);
        blocking(move || files.replace_outputs(outputs).at(files.folder())).await
    }

    async fn export_logs(&self, folder: &Path) -> Result<()> {
        let (logs, folder) = (self.home.logs(), folder.to_owned());
        blocking(move || copy_folder(&logs, &folder, |_| true)).await
    }

    async fn import_logs(&self, folder: &Path) -> Result<()> {
        let (logs, folder) = (self.home.logs(), folder.to_owned());
        blocking(move || copy_folder(&folder, &logs, |target| !target.is_file())).await
    }

    fn run_ended(&self, run: &RunKey) {
        self.copies.release(&run_folder::path_of(&self.home, run));
    }

    async fn remove_workspace(&self, run: &RunKey) -> Result<()> {
        Cgroup::remove_all(run);
        let folder = run_folder::path_of(&self.home, run);
        self.copies.withdraw(&folder);
        blocking(move || {
            let _lock = folder.exists().then(|| run_folder::lock(&folder)).transpose()?;
            run_folder::remove(&folder)
        })
        .await
    }

    async fn remove_run(&self, run: &RunKey) -> Result<()> {
        self.remove_workspace(run).await?;
        let logs = self.home.logs().join(run.to_string());
        blocking(move || run_folder::remove(&logs)).await
    }
}

/// With these, a job could start pods that read the secrets of other projects.
fn cluster_files(home: &Home, settings: &KubernetesSettings) -> Vec<PathBuf> {
    const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io";
    let named = settings.kubeconfig.iter().chain(&settings.pod_template);
    named.map(|file| home.root().join(file)).chain([SERVICE_ACCOUNT.into()]).collect()
}

fn read_range(path: &Path, offset: u64, limit: usize) -> io::Result<Chunk> {
    let mut file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Chunk::default()),
        file => file?,
    };
    let total = file.metadata()?.len();
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset.min(total)))?;
    file.take(total.saturating_sub(offset).min(limit as u64)).read_to_end(&mut bytes)?;
    Ok(Chunk { bytes, total })
}
