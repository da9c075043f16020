//! All calls to the API server: four for each attempt, and three watches for all of them together.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dagferry_base::{Message, message};
use dagferry_engine::secrets::Key;
use dagferry_engine::{Home, KubernetesSettings};
use futures_util::TryStreamExt;
use kube::api::{
    Api, ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch,
    PatchParams, PostParams, WatchEvent, WatchParams,
};
use kube::config::Kubeconfig;
use kube::core::Request;
use kube::{Client, Config, Error, ResourceExt};
use serde_json::{Value, json};

use super::live::LiveAttempts;
use super::manifest::{FINALIZER, OWNER_LABEL};
use super::pod::TOKEN_FILE;
use super::pod_status::{Obstacle, Pod};
use super::{NAME_PREFIX, lock};

const CALL_TIMEOUT: Duration = Duration::from_secs(20);
/// A watch that is silent for longer than this and a call's timeout has lost its connection.
const WATCH_SECONDS: u32 = 120;
const PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Cluster {
    client: Client,
    secrets: Api<DynamicObject>,
    jobs: Watched,
    pods: Watched,
    warnings: Watched,
}

impl Cluster {
    /// Only reads the credentials, so the server also starts during an outage.
    pub(super) async fn connect(
        home: &Home,
        settings: &KubernetesSettings,
        owner: &str,
    ) -> Result<Self, Message> {
        let bad_file = |error: &dyn std::error::Error| {
            // A parser's error quotes the file, which holds a token.
            let error = error.to_string().lines().next().unwrap_or_default().to_owned();
            message!("kubernetes-bad-kubeconfig", error)
        };
        let config = match &settings.kubeconfig {
            Some(file) => {
                let file =
                    Kubeconfig::read_from(home.root().join(file)).map_err(|it| bad_file(&it))?;
                let config = Config::from_custom_kubeconfig(file, &Default::default()).await;
                config.map_err(|it| bad_file(&it))?
            }
            None => {
                Config::incluster().map_err(|error| message!("kubernetes-not-in-cluster", error))?
            }
        };
        let namespace = settings.namespace.as_ref().unwrap_or(&config.default_namespace).clone();
        let client = Client::try_from(config).map_err(|it| bad_file(&it))?;
        let api = |group, kind| {
            let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
            Api::namespaced_with(client.clone(), &namespace, &resource)
        };
        let ours = ListParams::default().labels(&format!("{OWNER_LABEL}={owner}"));
        Ok(Self {
            secrets: api("", "Secret"),
            jobs: Watched::new(api("batch", "Job"), ours.clone()),
            pods: Watched::new(api("", "Pod"), ours),
            warnings: Watched::new(api("", "Event"), ListParams::default().fields("type=Warning")),
            client,
        })
    }

    pub(super) async fn watch_and_clean(self: Arc<Self>, attempts: Arc<LiveAttempts>) {
        tokio::join!(
            self.jobs.watch(),
            self.pods.watch(),
            self.warnings.watch(),
            self.log_outages(),
            self.clean(&attempts)
        );
    }

    /// One line when an outage begins, and one when it ends.
    async fn log_outages(&self) {
        let mut was_down = false;
        loop {
            tokio::time::sleep(PAUSE).await;
            let outage = self.outage();
            match (std::mem::replace(&mut was_down, outage.is_some()), outage) {
                (false, Some(outage)) => tracing::warn!("{}", outage.local()),
                (true, None) => tracing::info!("{}", message!("kubernetes-api-back").local()),
                _ => {}
            }
        }
    }

    pub(super) fn outage(&self) -> Option<Message> {
        [&self.jobs, &self.pods, &self.warnings].iter().find_map(|it| lock(&it.seen).outage.clone())
    }

    pub(super) fn has_job(&self, name: &str) -> bool {
        self.jobs.get(name).is_some()
    }

    pub(super) fn pod(&self, name: &str) -> Option<Pod> {
        self.pods.get(name).map(Pod)
    }

    pub(super) fn lacks_pod(&self, name: &str) -> bool {
        lock(&self.pods.seen).objects.as_ref().is_some_and(|all| !all.contains_key(name))
    }

    /// The pod of a Job that may yet claim its attempt.
    pub(super) fn next_pod(&self, job: &str) -> Option<Pod> {
        let pods = self.pods.starting_with(&format!("{job}-"));
        pods.into_iter().map(Pod).find(|pod| pod.disruption().is_none())
    }

    /// The warnings about a Job or a pod, oldest first. An event is named by its object and its time.
    pub(super) fn warnings(&self, object: &str) -> Vec<Arc<DynamicObject>> {
        self.warnings.starting_with(&format!("{object}."))
    }

    /// Creates a Job and its Secret, as far as they are not there. The Job owns the Secret, so that
    /// both go together, and the server needs no right to read or delete Secrets.
    pub(super) async fn create(
        &self,
        name: &str,
        job: &Value,
        token: &Key,
    ) -> Result<(), Obstacle> {
        let created = async {
            let uid = match self.jobs.get(name) {
                Some(job) => job.uid(),
                None => match self.post(&self.jobs.api, job).await? {
                    Some(job) => job.uid(),
                    None => self.jobs.api.get(name).await?.uid(),
                },
            };
            let owner =
                json!({ "apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": uid });
            let secret = json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": { "name": name, "labels": job["metadata"]["labels"], "ownerReferences": [owner] },
                "immutable": true,
                "stringData": { TOKEN_FILE: json!(token).to_string() },
            });
            self.post(&self.secrets, &secret).await.map(drop)
        };
        in_time(CALL_TIMEOUT, created).await.map_err(|error| match error {
            // A quota, or an API server that has not loaded its roles yet.
            Error::Api(status) if status.code == 403 => Obstacle::of_refusal(&status.message),
            Error::Api(status) if matches!(status.code, 400 | 404 | 413 | 422) => {
                Obstacle::Lasting(message!("kubernetes-refused", detail = status.message))
            }
            error => Obstacle::Outage(outage(&error)),
        })
    }

    /// `None` if the object is there already.
    async fn post(
        &self,
        api: &Api<DynamicObject>,
        object: &Value,
    ) -> kube::Result<Option<DynamicObject>> {
        let params = PostParams { field_manager: Some("dagferry".into()), ..PostParams::default() };
        let request = Request::new(api.resource_url()).create(&params, object.to_string().into());
        let mut request = request.map_err(Error::BuildRequest)?;
        // Otherwise a misspelt key in the template would be dropped.
        let strict = format!("{}&fieldValidation=Strict", request.uri()).parse();
        *request.uri_mut() = strict.map_err(|error| Error::Service(Box::new(error)))?;
        match self.client.request(request).await {
            Err(Error::Api(status)) if status.is_already_exists() => Ok(None),
            created => created.map(Some),
        }
    }

    /// Kubernetes then stops its pods. Their finalizer keeps their status.
    pub(super) async fn delete_job(&self, name: &str) -> kube::Result<()> {
        let params = DeleteParams::background();
        in_time(CALL_TIMEOUT, self.jobs.api.delete_opt(name, &params)).await.map(drop)
    }

    async fn release_pod(&self, name: &str) -> kube::Result<()> {
        let patch = json!({ "metadata": { "$deleteFromPrimitiveList/finalizers": [FINALIZER] } });
        let (params, patch) = (PatchParams::default(), Patch::Strategic(patch));
        match in_time(CALL_TIMEOUT, self.pods.api.patch(name, &params, &patch)).await {
            Err(Error::Api(status)) if status.is_not_found() => Ok(()),
            patched => patched.map(drop),
        }
    }

    /// Removes what belongs to no live attempt, whether that ended just now or under another engine.
    async fn clean(&self, attempts: &LiveAttempts) {
        // The watches may be behind.
        let mut removed = HashSet::new();
        loop {
            tokio::time::sleep(PAUSE).await;
            let pods = self.pods.starting_with("").into_iter();
            let pods = pods.filter(|pod| pod.finalizers().iter().any(|it| it == FINALIZER));
            let objects = pods
                .map(|it| (it, true))
                .chain(self.jobs.starting_with("").into_iter().map(|it| (it, false)));
            let earlier = std::mem::take(&mut removed);
            for (object, is_pod) in objects {
                let name = object.name_any();
                let job = name.rsplit_once('-').filter(|_| is_pod).map_or(&*name, |(job, _)| job);
                let done = match is_pod {
                    _ if attempts.get(job).is_some() => continue,
                    _ if earlier.contains(&object.uid()) => Ok(()),
                    _ if self.outage().is_some() => continue,
                    true => self.release_pod(&name).await,
                    false => self.delete_job(&name).await,
                };
                match done {
                    Ok(()) => _ = removed.insert(object.uid()),
                    Err(Error::Api(status)) if status.code < 500 => {
                        tracing::warn!(name, "cannot clean up yet: {}", status.message)
                    }
                    // An outage that the watches have yet to notice.
                    Err(error) => tracing::debug!(name, "cannot clean up yet: {error}"),
                }
            }
        }
    }
}

/// Our objects of one kind, as a watch has last shown them.
struct Watched {
    api: Api<DynamicObject>,
    selection: ListParams,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// By name. `None` until they have been listed.
    objects: Option<BTreeMap<String, Arc<DynamicObject>>>,
    outage: Option<Message>,
}

impl Watched {
    fn new(api: Api<DynamicObject>, selection: ListParams) -> Self {
        Self { api, selection, seen: Mutex::default() }
    }

    fn get(&self, name: &str) -> Option<Arc<DynamicObject>> {
        lock(&self.seen).objects.as_ref()?.get(name).cloned()
    }

    fn starting_with(&self, prefix: &str) -> Vec<Arc<DynamicObject>> {
        let seen = lock(&self.seen);
        let from = seen.objects.iter().flat_map(|all| all.range(prefix.to_owned()..));
        from.take_while(|(name, _)| name.starts_with(prefix))
            .map(|(_, it)| Arc::clone(it))
            .collect()
    }

    async fn watch(&self) {
        loop {
            if let Err(error) = self.list_and_follow().await {
                lock(&self.seen).outage = Some(outage(&error));
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Returns if the server can no longer continue from what we have seen.
    async fn list_and_follow(&self) -> kube::Result<()> {
        let entry = |object: DynamicObject| {
            let name = Some(object.name_any()).filter(|name| name.starts_with(NAME_PREFIX));
            Some((name?, Arc::new(object)))
        };
        let list = in_time(CALL_TIMEOUT, self.api.list(&self.selection)).await?;
        let mut version = list.metadata.resource_version.unwrap_or_default();
        let objects = Some(list.items.into_iter().filter_map(entry).collect());
        *lock(&self.seen) = Seen { objects, outage: None };

        let ListParams { label_selector, field_selector, .. } = self.selection.clone();
        let params = WatchParams { label_selector, field_selector, ..WatchParams::default() };
        let params = params.timeout(WATCH_SECONDS);
        let silence = Duration::from_secs(WATCH_SECONDS.into()) + CALL_TIMEOUT;
        loop {
            let events = in_time(CALL_TIMEOUT, self.api.watch(&params, &version)).await?;
            let mut events = std::pin::pin!(events);
            while let Some(event) = in_time(silence, events.try_next()).await? {
                let mut seen = lock(&self.seen);
                let objects = seen.objects.get_or_insert_default();
                match event {
                    WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                        version = object.resource_version().unwrap_or_default();
                        objects.extend(entry(object));
                    }
                    WatchEvent::Deleted(object) => {
                        version = object.resource_version().unwrap_or_default();
                        objects.remove(&object.name_any());
                    }
                    WatchEvent::Bookmark(mark) => version = mark.metadata.resource_version,
                    WatchEvent::Error(_) => return Ok(()),
                }
            }
            // A server that is shutting down ends each watch at once.
            tokio::time::sleep(PAUSE).await;
        }
    }
}

async fn in_time<T>(
    limit: Duration,
    call: impl Future<Output = kube::Result<T>>,
) -> kube::Result<T> {
    tokio::time::timeout(limit, call).await.map_err(|elapsed| Error::Service(elapsed.into()))?
}

fn outage(error: &Error) -> Message {
    let mut cause: &dyn std::error::Error = error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    message!("kubernetes-api-failed", error = cause.to_string())
}
