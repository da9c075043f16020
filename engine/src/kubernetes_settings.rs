use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

/// The `[kubernetes]` section of `dagferry.toml`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KubernetesSettings {
    /// Required. The image of pods. It must have this release of `dagferry` in its `PATH`.
    pub image: String,
    /// Required. Where the server listens for its pods, such as `"10.0.0.5:8082"`.
    pub listen: SocketAddr,
    /// The `HOST:PORT` at which pods reach that listener. Without it, `listen`.
    pub address: Option<String>,
    /// A kubeconfig file, relative to the home. Without it, the cluster that the server runs in.
    pub kubeconfig: Option<PathBuf>,
    /// Where pods run. Without it, the namespace of the kubeconfig's context or of the server's pod.
    pub namespace: Option<String>,
    /// With `true`, a job with no `executor` key runs in a pod.
    #[serde(default)]
    pub default: bool,
    /// A YAML file with the `metadata` and `spec` that every pod starts from, relative to the home.
    pub pod_template: Option<PathBuf>,
    /// The PersistentVolumeClaim that holds each project's `${data.dir}`.
    pub data_claim: Option<String>,
    /// The images that a job may choose. One that ends in `*` allows all that begin like it.
    #[serde(default)]
    pub allowed_images: Vec<String>,
    /// The most that `kubernetes.cpu` may be, such as `"4"`. Without it, no job may set that key.
    pub max_cpu: Option<String>,
    /// The most that `kubernetes.memory` may be, such as `"8Gi"`. Without it, no job may set that key.
    pub max_memory: Option<String>,
    /// A job fails if no pod has started it in this time. Without it, 15 minutes.
    #[serde(default = "minutes::<15>", deserialize_with = "crate::config::interval")]
    pub start_timeout: Duration,
    /// A pod that is silent for this long raises an alert. Without it, one minute.
    #[serde(default = "minutes::<1>", deserialize_with = "crate::config::interval")]
    pub unreachable_after: Duration,
}

fn minutes<const COUNT: u64>() -> Duration {
    Duration::from_mins(COUNT)
}
