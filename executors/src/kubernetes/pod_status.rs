//! What the status of a pod means for its attempt.

use std::sync::Arc;

use dagferry_base::{Message, message};
use dagferry_engine::executor::Location;
use kube::api::DynamicObject;
use serde_json::Value;

use super::manifest::CONTAINER;

/// Why no pod has started a job.
pub(super) enum Obstacle {
    /// The attempt waits, up to `start_timeout`.
    Temporary(Message),
    Lasting(Message),
    /// The API server does not answer. The attempt waits for as long as that takes.
    Outage(Message),
}

/// Warnings that hold no pod up.
const HARMLESS: [&str; 2] = ["MissingClusterDNS", "DNSConfigForming"];

impl Obstacle {
    /// For a Job that has no pod, by the warnings about it.
    pub(super) fn of_job(warnings: &[Arc<DynamicObject>]) -> Self {
        match warnings.last().map(|it| (text(&it.data["reason"]), text(&it.data["message"]))) {
            Some(("FailedCreate", detail)) => Self::of_refusal(detail),
            Some((_, detail)) => Self::Temporary(message!("kubernetes-pending", detail)),
            None => Self::Temporary(message!("kubernetes-no-pod")),
        }
    }

    /// Kubernetes has no code for a quota, only these words.
    pub(super) fn of_refusal(detail: &str) -> Self {
        Self::Temporary(match detail.contains("exceeded quota") {
            true => message!("kubernetes-quota", detail),
            false => message!("kubernetes-refused", detail),
        })
    }
}

pub(super) struct Pod(pub(super) Arc<DynamicObject>);

impl Pod {
    pub(super) fn name(&self) -> &String {
        const UNNAMED: &String = &String::new();
        self.0.metadata.name.as_ref().unwrap_or(UNNAMED)
    }

    pub(super) fn location(&self) -> Location {
        let node = self.0.data["spec"]["nodeName"].as_str().map(str::to_owned);
        Location { pod: self.name().clone(), node }
    }

    /// Only the kubelet writes a container's state. The pod's phase proves nothing, since the control
    /// plane sets it for a node that has gone, and neither does its deletion, which can be forced.
    pub(super) fn has_ended(&self) -> bool {
        self.state()["terminated"].is_object()
    }

    pub(super) fn is_out_of_memory(&self) -> bool {
        self.state()["terminated"]["reason"] == "OOMKilled"
    }

    pub(super) fn cause_of_end(&self) -> Message {
        let ended = &self.state()["terminated"];
        match self.disruption() {
            _ if self.is_out_of_memory() => message!("kubernetes-out-of-memory"),
            Some(disruption) => disruption,
            None => message!("kubernetes-pod-died", detail = summary(ended)),
        }
    }

    /// Why it was taken away, if it was.
    pub(super) fn disruption(&self) -> Option<Message> {
        let status = &self.0.data["status"];
        let target = self.condition("DisruptionTarget").filter(|it| it["status"] == "True");
        // The pod's own reason says more, such as which resource ran short.
        let own = Some(status).filter(|it| it["phase"] == "Failed" && it["reason"].is_string());
        match own.or(target) {
            Some(it) => Some(message!("kubernetes-evicted", detail = text(&it["message"]))),
            None => self
                .0
                .metadata
                .deletion_timestamp
                .as_ref()
                .map(|_| message!("kubernetes-pod-deleted")),
        }
    }

    /// For a pod that has not claimed its attempt. `server` is where it looks for the server.
    pub(super) fn obstacle(&self, server: &str) -> Option<Obstacle> {
        if let Some(it) = self.condition("PodScheduled").filter(|it| it["status"] == "False") {
            let detail = text(&it["message"]);
            return Some(Obstacle::Temporary(message!("kubernetes-unschedulable", detail)));
        }
        if self.state()["running"].is_object() {
            return Some(Obstacle::Temporary(message!("kubernetes-no-contact", server)));
        }
        let mut containers = self.list("initContainerStatuses").chain(self.container());
        containers.find_map(|container| {
            let (state, image) = (&container["state"], text(&container["image"]));
            let (waiting, ended) = (&state["waiting"], &state["terminated"]);
            let detail = text(&waiting["message"]);
            let no_image = || message!("kubernetes-image-not-pulled", image, detail);
            match text(&waiting["reason"]) {
                _ if ended["reason"] == "OOMKilled" => {
                    Some(Obstacle::Lasting(message!("kubernetes-out-of-memory")))
                }
                _ if ended.is_object()
                    && (ended["exitCode"] != 0 || container["name"] == CONTAINER) =>
                {
                    Some(Obstacle::Lasting(message!(
                        "kubernetes-pod-failed",
                        detail = summary(ended)
                    )))
                }
                "InvalidImageName" | "ErrImageNeverPull" => Some(Obstacle::Lasting(no_image())),
                "ErrImagePull" | "ImagePullBackOff" => Some(Obstacle::Temporary(no_image())),
                _ if detail.is_empty() => None,
                _ => Some(Obstacle::Temporary(message!("kubernetes-pending", detail))),
            }
        })
    }

    /// Why it is pending, if its status does not say. The warnings about it may be ahead of that.
    pub(super) fn delay(&self, warnings: &[Arc<DynamicObject>]) -> Message {
        let node = self.location().node;
        let mut warnings = warnings.iter().rev().map(|it| &it.data).filter(|it| {
            let reason = text(&it["reason"]);
            !(HARMLESS.contains(&reason) || reason == "FailedScheduling" && node.is_some())
        });
        // Kubernetes has no code for this, only these words.
        let pull =
            warnings.clone().find(|it| text(&it["message"]).starts_with("Failed to pull image"));
        let newest = warnings.next();
        let is_about_image = |it: &&Value| {
            matches!(text(&it["message"]), "Error: ErrImagePull" | "Error: ImagePullBackOff")
                || Some(*it) == pull
        };
        if let Some(event) = newest.filter(is_about_image).map(|it| pull.unwrap_or(it)) {
            let image = self.image_at(text(&event["involvedObject"]["fieldPath"]));
            return message!(
                "kubernetes-image-not-pulled",
                image,
                detail = text(&event["message"])
            );
        }
        let pending =
            newest.map(|it| message!("kubernetes-pending", detail = text(&it["message"])));
        match (pending, node) {
            (Some(pending), Some(node)) => pending.at(message!("kubernetes-on-node", node)),
            (Some(pending), None) => pending,
            (None, Some(node)) => message!("kubernetes-waiting-for-node", node),
            (None, None) => message!("kubernetes-starting"),
        }
    }

    /// By a path such as `spec.containers{job}`.
    fn image_at(&self, path: &str) -> &str {
        let lists = ["initContainers", "containers"].map(|it| self.0.data["spec"][it].as_array());
        let mut containers = lists.into_iter().flatten().flatten();
        let named = containers.find(|it| path.ends_with(&format!("{{{}}}", text(&it["name"]))));
        named.map_or("", |it| text(&it["image"]))
    }

    fn list(&self, key: &str) -> impl Iterator<Item = &Value> + use<'_> {
        self.0.data["status"][key].as_array().into_iter().flatten()
    }

    fn condition(&self, name: &str) -> Option<&Value> {
        self.list("conditions").find(|it| it["type"] == name)
    }

    fn container(&self) -> Option<&Value> {
        self.list("containerStatuses").find(|it| it["name"] == CONTAINER)
    }

    fn state(&self) -> &Value {
        self.container().map_or(&Value::Null, |it| &it["state"])
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default().trim()
}

/// Such as `StartError (128) no such file`.
fn summary(ended: &Value) -> String {
    let (reason, message) = (text(&ended["reason"]), text(&ended["message"]));
    format!("{reason} ({}) {message}", ended["exitCode"]).trim().to_owned()
}
