//! The Job of an attempt: our defaults, then the administrator's template, then what must hold.

use std::time::Duration;

use dagferry_base::{Message, ToMessage, message};
use dagferry_engine::executor::Attempt;
use dagferry_engine::{Config, Home, KubernetesSettings};
use rustix::process::{getegid, geteuid};
use serde_json::{Value, json};

use super::pod::{INSTALL_ARGUMENT, LOADER, POD_ARGUMENT, PROGRAMS, TOKEN_FOLDER};
use super::requests::Choices;
use super::template::Template;
use super::{DATA, WORK, job_name};
use crate::KEEPER_ARGUMENT;

/// Its value tells the objects of this home from those of any other.
pub(super) const OWNER_LABEL: &str = "dagferry/home";
/// Keeps a deleted pod's last status for an engine that was down.
pub(super) const FINALIZER: &str = "dagferry/ending";
pub(super) const CONTAINER: &str = "job";

/// The user `nonroot` of common base images.
const USER: u32 = 65532;
/// How long a pod that is being deleted has for sending its ending, once its job has ended.
const TIME_TO_REPORT: Duration = Duration::from_secs(20);

pub(crate) struct Manifests {
    /// Where pods find the server.
    pub(super) address: String,
    labels: Value,
    image: String,
    data_claim: Option<String>,
    /// What all pods share, apart from the job's container.
    pod: Value,
    container: Value,
}

impl Manifests {
    pub(super) fn new(
        home: &Home,
        config: &Config,
        settings: &KubernetesSettings,
        owner: &str,
    ) -> Result<Self, Message> {
        if settings.image.is_empty() || settings.image.contains(char::is_whitespace) {
            return Err(message!("kubernetes-bad-image", image = &settings.image));
        }
        let address = match &settings.address {
            Some(address) => address.clone(),
            None if settings.listen.ip().is_unspecified() => String::new(),
            None => settings.listen.to_string(),
        };
        let port = address.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok());
        if port.is_none_or(|port| port == 0) || address.contains('/') {
            return Err(message!("kubernetes-bad-address"));
        }
        let Template { metadata, spec } = match &settings.pod_template {
            Some(file) => {
                let text = std::fs::read_to_string(home.root().join(file));
                let text = text.map_err(|error| error.to_message().at(file.display()))?;
                Template::parse(&text).map_err(|fault| fault.at(file.display()))?
            }
            None => Template::default(),
        };
        let (own, others): (Vec<_>, Vec<_>) =
            spec.containers.into_iter().partition(|it| it["name"] == CONTAINER);

        // One user for local jobs and pods, so that each can change the other's files.
        let (user, group) = match settings.data_claim.is_some() && !geteuid().is_root() {
            true => (geteuid().as_raw(), getegid().as_raw()),
            false => (USER, USER),
        };
        let labels = json!({ "app.kubernetes.io/managed-by": "dagferry", OWNER_LABEL: owner });
        let pod = merged([
            json!({ "spec": {
                "terminationGracePeriodSeconds": (config.jobs.kill_grace + TIME_TO_REPORT).as_secs(),
                "enableServiceLinks": false,
                "securityContext": {
                    "runAsUser": user,
                    "runAsGroup": group,
                    "fsGroup": group,
                    "fsGroupChangePolicy": "OnRootMismatch",
                    "seccompProfile": { "type": "RuntimeDefault" },
                },
            } }),
            json!({ "metadata": metadata, "spec": spec.rest }),
            json!({
                "metadata": { "labels": labels, "finalizers": [FINALIZER] },
                "spec": {
                    "containers": others,
                    "restartPolicy": "Never",
                    "automountServiceAccountToken": false,
                    "securityContext": { "runAsNonRoot": true },
                },
            }),
        ]);
        let field = |path| json!({ "fieldRef": { "fieldPath": path } });
        let defaults = json!({
            "name": CONTAINER,
            "env": [
                { "name": "HOME", "value": WORK },
                { "name": "DAGFERRY_POD", "valueFrom": field("metadata.name") },
                { "name": "DAGFERRY_NODE", "valueFrom": field("spec.nodeName") },
            ],
            "securityContext": { "allowPrivilegeEscalation": false, "capabilities": { "drop": ["ALL"] } },
            "terminationMessagePolicy": "FallbackToLogsOnError",
        });
        let container = merged([defaults].into_iter().chain(own));
        let (image, data_claim) = (settings.image.clone(), settings.data_claim.clone());
        Ok(Self { address, labels, image, data_claim, pod, container })
    }

    /// The user of jobs in pods, if they have a shared folder and it is not the server's user.
    pub(super) fn guest(&self) -> Option<u32> {
        let user = |of: &Value| u32::try_from(of["securityContext"]["runAsUser"].as_u64()?).ok();
        let user = user(&self.container).or_else(|| user(&self.pod["spec"]));
        user.filter(|&user| self.data_claim.is_some() && user != geteuid().as_raw())
    }

    /// It holds nothing of the job's properties but `choices`.
    pub(super) fn job(&self, attempt: &Attempt, choices: &Choices) -> Value {
        let name = job_name(&attempt.handle);
        let Choices { image, resources } = choices;
        let mut volumes = vec![
            json!({ "name": "dagferry-work", "emptyDir": {} }),
            json!({ "name": "dagferry-token", "secret": { "secretName": name } }),
        ];
        let mut mounts = vec![
            json!({ "name": "dagferry-work", "mountPath": WORK }),
            json!({ "name": "dagferry-token", "mountPath": TOKEN_FOLDER, "readOnly": true }),
        ];
        if let Some(claim) = &self.data_claim {
            let project = attempt.workspace.project.to_string();
            volumes.push(
                json!({ "name": "dagferry-data", "persistentVolumeClaim": { "claimName": claim } }),
            );
            mounts.push(json!({ "name": "dagferry-data", "mountPath": DATA, "subPath": project }));
        }
        let sized = merged([
            self.container.clone(),
            json!({ "resources": { "requests": resources, "limits": resources } }),
        ]);

        let (mut program, mut installers) = (json!(["dagferry"]), Vec::new());
        if image.is_some() {
            // The image may have neither dagferry nor its C library, so an init container brings both.
            program = json!([
                format!("{PROGRAMS}/{LOADER}"),
                "--library-path",
                PROGRAMS,
                format!("{PROGRAMS}/dagferry")
            ]);
            volumes.push(json!({ "name": "dagferry-programs", "emptyDir": {} }));
            mounts.push(
                json!({ "name": "dagferry-programs", "mountPath": PROGRAMS, "readOnly": true }),
            );
            installers.push(json!({
                "name": "dagferry",
                "image": self.image,
                "command": ["dagferry", KEEPER_ARGUMENT, POD_ARGUMENT, INSTALL_ARGUMENT],
                "volumeMounts": [{ "name": "dagferry-programs", "mountPath": PROGRAMS }],
                "resources": sized["resources"],
                "securityContext": sized["securityContext"],
                "terminationMessagePolicy": "FallbackToLogsOnError",
            }));
        }
        let mut container = merged([
            sized,
            json!({ "image": image.as_ref().unwrap_or(&self.image), "volumeMounts": mounts }),
        ]);
        container["command"] = program;
        container["args"] = json!([KEEPER_ARGUMENT, POD_ARGUMENT, self.address, name]);

        let annotations = json!({ "dagferry/job": attempt.job_name });
        let own = json!({
            "metadata": { "annotations": annotations },
            "spec": { "containers": [container], "initContainers": installers, "volumes": volumes },
        });
        json!({
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": { "name": name, "labels": self.labels, "annotations": annotations },
            // Kubernetes replaces a pod that is lost. If that one had claimed the attempt, the next does nothing.
            "spec": { "template": merged([self.pod.clone(), own]) },
        })
    }
}

/// Later layers win. Objects are merged key by key, and lists are joined.
fn merged(layers: impl IntoIterator<Item = Value>) -> Value {
    fn merge(base: &mut Value, layer: Value) {
        match (base, layer) {
            (Value::Object(base), Value::Object(layer)) => layer
                .into_iter()
                .for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value)),
            (Value::Array(base), Value::Array(layer)) => base.extend(layer),
            (base, layer) => *base = layer,
        }
    }
    let mut all = Value::Null;
    layers.into_iter().for_each(|layer| merge(&mut all, layer));
    all
}
