//! What a job may ask of its pod, and what `check` says about it.

use dagferry_base::{Diagnostic, Message, message};
use dagferry_engine::KubernetesSettings;
use dagferry_engine::executor::KUBERNETES;
use dagferry_engine::job_types::Findings;
use dagferry_flows::Policy;
use serde_json::{Map, Value};

use crate::jobs::{self, Job};

/// A job's `kubernetes.*` keys, once they are known to be allowed.
pub(super) struct Choices {
    /// `None` for the default image.
    pub(super) image: Option<String>,
    /// By Kubernetes' names of resources.
    pub(super) resources: Map<String, Value>,
}

impl Choices {
    pub(super) fn of(job: &Job<'_>, settings: &KubernetesSettings) -> Result<Self, Diagnostic> {
        let image = job.value("kubernetes.image")?.filter(|image| *image != settings.image);
        let allows = |image: &str, allowed: &str| match allowed.strip_suffix('*') {
            Some(start) => image.starts_with(start),
            None => image == allowed,
        };
        if let Some(image) = image
            && !settings.allowed_images.iter().any(|allowed| allows(image, allowed))
        {
            let fault = message!("kubernetes-image-not-allowed", image);
            return Err(job.fault("kubernetes.image", fault));
        }
        let mut resources = Map::new();
        for (name, limit) in limits(settings) {
            let key = format!("kubernetes.{name}");
            if let Some(value) = job.value(&key)? {
                check_amount(name, value, limit).map_err(|fault| job.fault(&key, fault))?;
                resources.insert(name.to_owned(), value.into());
            }
        }
        Ok(Self { image: image.map(str::to_owned), resources })
    }
}

fn limits(settings: &KubernetesSettings) -> [(&'static str, Option<&str>); 2] {
    [("cpu", settings.max_cpu.as_deref()), ("memory", settings.max_memory.as_deref())]
}

pub(super) fn check_limits(settings: &KubernetesSettings) -> Result<(), Message> {
    let set = limits(settings).into_iter().filter_map(|(name, limit)| Some((name, limit?)));
    set.into_iter().try_for_each(|(name, limit)| amount(name, limit).map(drop))
}

fn check_amount(name: &str, value: &str, limit: Option<&str>) -> Result<(), Message> {
    let limit = limit.ok_or_else(|| message!("kubernetes-resource-not-allowed", name))?;
    match amount(name, value)? <= amount(name, limit)? {
        true => Ok(()),
        false => Err(message!("kubernetes-over-limit", name, value, limit)),
    }
}

/// Reads the usual forms of a Kubernetes quantity. Memory needs a unit, and `m` is none: to
/// Kubernetes, `512m` is half a byte.
fn amount(name: &str, value: &str) -> Result<f64, Message> {
    let (number, unit) = value.split_at(value.trim_end_matches(char::is_alphabetic).len());
    let factor = match (name, unit) {
        ("cpu", "") => 1.0,
        ("cpu", "m") => 1e-3,
        ("memory", "M") => 1e6,
        ("memory", "G") => 1e9,
        ("memory", "T") => 1e12,
        ("memory", "Mi") => 1024_f64.powi(2),
        ("memory", "Gi") => 1024_f64.powi(3),
        ("memory", "Ti") => 1024_f64.powi(4),
        _ => 0.0,
    };
    // A limit of zero would be no limit.
    let amount = number.parse().map(|number: f64| number * factor).ok().filter(|&it| it > 0.0);
    amount.ok_or_else(|| message!("kubernetes-bad-amount", name, value))
}

/// Adds the findings about a job that would run in a pod.
pub(crate) fn check(job: &Job<'_>, settings: Option<&KubernetesSettings>, findings: &mut Findings) {
    let value = job.value("executor").ok().flatten().unwrap_or_default();
    if settings.is_some() && Policy::misspells_kubernetes(value) {
        findings.errors.push(job.fault("executor", message!("kubernetes-misspelt", value)));
        return;
    }
    let is_in_pod = match Policy::executor_named(value) {
        Some(executor) => executor == KUBERNETES,
        None => settings.is_some_and(|it| it.default),
    };
    if !is_in_pod {
        return;
    }
    for warning in &mut findings.warnings {
        if warning.message.code() == "job-file-missing" {
            warning.message =
                warning.message.clone().with_remedy(message!("kubernetes-own-folder"));
        }
    }
    let refused = settings.and_then(|settings| Choices::of(job, settings).err());
    findings.warnings.extend(refused.filter(|fault| !job.is_about_run_time_value(fault)));
    if settings.is_none_or(|it| it.data_claim.is_none()) && jobs::use_of(job, "data.dir").is_some()
    {
        findings.warnings.push(job.place.fault(message!("kubernetes-no-data-claim")));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_needs_a_known_unit_and_must_be_within_its_limit() {
        let code = |name, value, limit| {
            check_amount(name, value, limit).err().map(|fault| fault.code().to_owned())
        };
        for (name, value, limit) in
            [("cpu", "2000m", "2"), ("cpu", "0.5", "500m"), ("memory", "1G", "1024Mi")]
        {
            assert_eq!(code(name, value, Some(limit)), None, "{value}");
        }
        assert_eq!(code("memory", "1Gi", Some("1G")).unwrap(), "kubernetes-over-limit");
        assert_eq!(code("cpu", "1", None).unwrap(), "kubernetes-resource-not-allowed");
        for value in ["512m", "512", "0Gi", "-1Gi", "Gi", "1 Gi", "1吉", "NaN", "infGi"] {
            assert_eq!(code("memory", value, Some("8Gi")).unwrap(), "kubernetes-bad-amount");
        }
    }
}
