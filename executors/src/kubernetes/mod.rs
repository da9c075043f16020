//! Runs each attempt as a Kubernetes Job, whose pod runs the usual keeper.
//!
//! Kubernetes may run several pods of one Job, so it only places the work. The journal stays on the
//! server: a pod claims its attempt there before the job starts, and sends its files and its ending
//! there. A pod that sent no ending is dead only once its kubelet says so, and a finalizer keeps that
//! evidence until the engine has committed the ending.

mod assignment;
mod cluster;
mod contact;
mod follow;
mod listener;
mod live;
mod manifest;
mod pod;
mod pod_status;
mod requests;
mod shared_folder;
mod template;
mod wire;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use dagferry_base::{ToMessage, message};
use dagferry_engine::executor::{
    Artifact, Attempt, AttemptKey, Chunk, Ending, Handle, KUBERNETES, Location, Outcome, Outputs,
    RunKey, WorkspaceSpec,
};
use dagferry_engine::secrets::Key;
use dagferry_engine::{
    Archives, Config, Error, Executor, Home, IoContext, KubernetesSettings, Result, Waiting,
};
use dagferry_flows::{Origin, Properties};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::cluster::Cluster;
use self::follow::{Follower, Start};
use self::live::LiveAttempts;
use self::manifest::Manifests;
pub(crate) use self::pod::{POD_ARGUMENT, run_in_pod};
pub(crate) use self::requests::check;
use crate::LocalExecutor;
use crate::journal::AttemptFiles;

/// A pod's own folder. It holds the attempt's files, and the project's below it.
const WORK: &str = "/dagferry/work";
const PROJECT: &str = "/dagferry/work/project";
const DATA: &str = "/dagferry/data";

pub(crate) struct KubernetesExecutor {
    home: Home,
    config: Config,
    settings: KubernetesSettings,
    /// The server keeps the files of a pod's attempt among those of local ones.
    local: Arc<LocalExecutor>,
    running: OnceLock<Running>,
}

/// What exists only in an engine that runs jobs.
struct Running {
    cluster: Arc<Cluster>,
    attempts: Arc<LiveAttempts>,
    manifests: Manifests,
}

impl KubernetesExecutor {
    pub(crate) fn new(home: &Home, config: &Config, local: Arc<LocalExecutor>) -> Option<Self> {
        Some(Self {
            settings: config.kubernetes.clone()?,
            local,
            home: home.clone(),
            config: config.clone(),
            running: OnceLock::new(),
        })
    }

    pub(crate) fn manifests(&self, owner: &str) -> Result<Manifests> {
        let Self { home, config, settings, .. } = self;
        requests::check_limits(settings)
            .and_then(|()| Manifests::new(home, config, settings, owner))
            .map_err(|fault| Error::Config { path: home.config_file(), fault })
    }

    fn running(&self) -> &Running {
        self.running.get().expect("the engine starts its executors first")
    }

    fn follower(&self, handle: &Handle, stop: CancellationToken) -> Follower<'_> {
        let running = self.running();
        Follower::new(running, &self.settings, running.attempts.add(handle), stop)
    }
}

#[async_trait]
impl Executor for KubernetesExecutor {
    fn name(&self) -> &'static str {
        KUBERNETES
    }

    fn can_confine(&self) -> bool {
        true
    }

    fn place(&self, key: &AttemptKey) -> Handle {
        AttemptFiles::handle(key)
    }

    fn properties(&self, _: &RunKey, handle: &Handle, spec: &WorkspaceSpec) -> Properties {
        let files = files_in_pod(handle);
        let paths = [
            ("working.dir", job_folder(Path::new(PROJECT), spec)),
            ("azkaban.job.log.file", files.artifact(Artifact::Log)),
            ("azkaban.job.attachment.file", Path::new(WORK).join(format!("{}.attach", files.name))),
            ("azkaban.job.metadata.file", format!("{}.meta", files.name).into()),
        ];
        // With no claim it stays undefined: what a job wrote there would vanish with its pod.
        let data = self.settings.data_claim.as_ref().map(|_| ("data.dir", DATA.into()));
        let paths = paths.into_iter().chain(data);
        Properties::of(Origin::Data, paths.map(|(key, path)| (key, path.display().to_string())))
    }

    async fn run(&self, attempt: Attempt, archives: &Archives, stop: CancellationToken) -> Ending {
        let spec = crate::jobs::specs().get(&attempt.job_type);
        if spec.is_some_and(|spec| spec.does_nothing)
            && !self.config.job_types.contains_key(&attempt.job_type)
        {
            return Ending::now(Outcome::Succeeded(Outputs::new()));
        }
        let follower = self.follower(&attempt.handle, stop);
        let start = loop {
            match self.assign(&attempt, archives).await {
                Ok((assignment, choices)) => break follower.offer(assignment, &choices),
                Err(error) if error.is_transient() => follower.pause_after(&error).await,
                Err(error) => break Start::End(Outcome::Failed(error.to_message())),
            }
        };
        follower.follow(start).await
    }

    async fn end_unstarted(
        &self,
        handle: &Handle,
        outcome: Outcome,
        stop: CancellationToken,
    ) -> Ending {
        self.follower(handle, stop).follow(Start::End(outcome)).await
    }

    async fn read(
        &self,
        handle: &Handle,
        artifact: Artifact,
        offset: u64,
        limit: usize,
    ) -> Result<Chunk> {
        self.local.read(handle, artifact, offset, limit).await
    }

    async fn replace_outputs(&self, handle: &Handle, outputs: Outputs) -> Result<()> {
        self.local.replace_outputs(handle, outputs).await
    }

    // The engine asks the local executor too, which has the same files.

    async fn export_logs(&self, _: &Path) -> Result<()> {
        Ok(())
    }

    async fn import_logs(&self, _: &Path) -> Result<()> {
        Ok(())
    }

    async fn remove_workspace(&self, _: &RunKey) -> Result<()> {
        Ok(())
    }

    async fn remove_run(&self, _: &RunKey) -> Result<()> {
        Ok(())
    }

    async fn start(&self, live: Vec<Handle>) -> Result<()> {
        let Self { home, config, settings, .. } = self;
        let bad_setting = |fault| Error::Config { path: home.config_file(), fault };
        // It is in no backup, so a copy of this home never takes these pods for its own.
        let key = Key::in_file(home, "kubernetes.key")?;
        let owner = key.fingerprint();
        let manifests = self.manifests(&owner)?;
        if let Some(user) = manifests.guest() {
            shared_folder::share_new_files(&home.data(), user);
        }
        let cluster = Cluster::connect(home, settings, &owner).await.map_err(bad_setting)?;
        let listener = TcpListener::bind(settings.listen).await.map_err(|error| {
            bad_setting(message!("kubernetes-cannot-listen", address = settings.listen, error))
        })?;

        let attempts = Arc::new(LiveAttempts::new(home, key, config.language));
        live.iter().for_each(|handle| _ = attempts.add(handle));
        let cluster = Arc::new(cluster);
        tokio::spawn(listener::serve(listener, Arc::clone(&attempts)));
        tokio::spawn(Arc::clone(&cluster).watch_and_clean(Arc::clone(&attempts)));
        self.running.get_or_init(|| Running { cluster, attempts, manifests });
        Ok(())
    }

    fn release(&self, key: &AttemptKey) {
        self.running.get().into_iter().for_each(|it| it.attempts.remove(&self.place(key)));
    }

    fn waiting(&self, handle: &Handle) -> Option<watch::Receiver<Option<Waiting>>> {
        let mut waiting = self.running.get()?.attempts.add(handle).waiting.subscribe();
        waiting.mark_changed();
        Some(waiting)
    }

    async fn location(&self, handle: &Handle) -> Result<Option<Location>> {
        let files = self.local.files(handle);
        let claim = files.history().at(files.folder())?.and_then(|history| history.pod);
        let pending = || Some(self.running.get()?.cluster.next_pod(&job_name(handle))?.location());
        Ok(claim.map(|claim| claim.location).or_else(pending))
    }

    async fn declare_ended(&self, handle: &Handle, user: &str) -> Result<bool> {
        match self.running.get().and_then(|it| it.attempts.get(&job_name(handle))) {
            Some(attempt) if attempt.is_unreachable() => {
                let cause = message!("kubernetes-declared-ended", user);
                Ok(attempt.end_lost(Outcome::Lost, cause).await?.is_some())
            }
            _ => Ok(false),
        }
    }
}

/// The name of an attempt's Job and of its Secret.
fn job_name(Handle(handle): &Handle) -> String {
    format!("{NAME_PREFIX}{}", handle.replace(['/', '.'], "-"))
}

const NAME_PREFIX: &str = "dagferry-";

fn files_in_pod(handle: &Handle) -> AttemptFiles {
    AttemptFiles::new(Path::new(WORK), handle)
}

fn job_folder(project: &Path, spec: &WorkspaceSpec) -> PathBuf {
    // `join` would leave a trailing slash for the root.
    project.components().chain(Path::new(&spec.folder).components()).collect()
}

/// No lock here guards anything that a panic could leave half done.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
