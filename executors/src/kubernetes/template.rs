//! The administrator's pod template. Its mistakes are found at the start, and not by the first job.

use dagferry_base::{Message, message};
use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Template {
    pub(super) metadata: Map<String, Value>,
    pub(super) spec: TemplateSpec,
}

#[derive(Default, Deserialize)]
pub(super) struct TemplateSpec {
    #[serde(default)]
    pub(super) containers: Vec<Value>,
    #[serde(flatten)]
    pub(super) rest: Map<String, Value>,
}

/// Keys that Kubernetes has gained since the release whose types we have. It checks them itself.
const NEWER_KEYS: [&str; 5] =
    ["fileKeyRef", "hostnameOverride", "podCertificate", "restartPolicyRules", "workloadRef"];

impl Template {
    pub(super) fn parse(text: &str) -> Result<Self, Message> {
        let bad = |error: serde_yaml::Error| message!("kubernetes-bad-template", error);
        let template = serde_yaml::from_str(text).map_err(bad)?;
        // These types drop the keys that they do not know.
        let known: PodTemplateSpec = serde_yaml::from_str(text).map_err(bad)?;
        let written = serde_yaml::from_str(text).map_err(bad)?;
        check(&written, &serde_json::json!(known), "").map(|()| template)
    }
}

fn check(written: &Value, known: &Value, path: &str) -> Result<(), Message> {
    match written {
        Value::Array(items) => (items.iter().enumerate())
            .try_for_each(|(index, item)| check(item, &known[index], &format!("{path}[{index}]"))),
        Value::Object(entries) => entries.iter().try_for_each(|(name, value)| {
            let key = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
            match known.get(name) {
                _ if name == "runAsUser" && *value == 0 => {
                    Err(message!("kubernetes-template-root", key))
                }
                Some(known) => check(value, known, &key),
                None if value.is_null() || NEWER_KEYS.contains(&name.as_str()) => Ok(()),
                None => Err(message!("kubernetes-template-unknown-key", key)),
            }
        }),
        _ => Ok(()),
    }
}
