//! The keys that the engine itself reads. Variables in them are never expanded.

use std::time::Duration;

use dagferry_base::{Message, message, nearest, parse_duration};
use serde::{Deserialize, Serialize};

use crate::properties::is_true;
use crate::{Diagnostic, Properties, Property};

/// How the engine treats one job.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    /// Attempts after the first.
    pub retries: u32,
    pub backoff: Duration,
    /// Whether `retries` also apply to a failure that cannot heal by itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retry_always: bool,
    pub timeout: Option<Duration>,
    pub idempotent: bool,
    pub succeed_on_failure: bool,
    pub pool: Option<String>,
    pub priority: i32,
    /// One of [`Self::EXECUTORS`], or a value that [`Self::misspells_kubernetes`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub executor: Option<String>,
    /// It runs until it is stopped, and starts again whenever it fails. Only sync jobs can.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follow: bool,
    /// The lag at which such a job raises an alert.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_lag: Option<Duration>,
}

impl Policy {
    pub const EXECUTORS: [&str; 2] = ["local", "kubernetes"];

    /// The executor that a value names, in any letter case.
    pub fn executor_named(value: &str) -> Option<&'static str> {
        Self::EXECUTORS.into_iter().find(|name| name.eq_ignore_ascii_case(value))
    }

    /// Whether a value of `executor` was surely meant as `kubernetes`. A server with a cluster refuses it.
    pub fn misspells_kubernetes(value: &str) -> bool {
        let is_alias = ["k8s", "k8", "k3s", "kube"].iter().any(|it| it.eq_ignore_ascii_case(value));
        Self::executor_named(value).is_none()
            && (is_alias || nearest(value, ["kubernetes"]).is_some())
    }

    pub(crate) const KEYS: [&str; 11] = [
        "retries",
        "retry.backoff",
        "retry.always",
        "timeout",
        "idempotent",
        "job.succeed.on.failure",
        "pool",
        "priority",
        "executor",
        "datax.follow",
        "datax.follow.maxLag",
    ];

    pub fn read(merged: &Properties) -> Result<Self, Diagnostic> {
        let mut policy = Self::default();
        for key in Self::KEYS {
            if let Some(property) = merged.get(key) {
                policy.set(key, property)?;
            }
        }
        Ok(policy)
    }

    /// A remedy, if the value is only the project's own variable. Azkaban gives these keys no meaning,
    /// so its projects hold `timeout=3000` and `priority=HIGH`, and must go on running.
    pub(crate) fn ignores(key: &str, value: &str) -> Option<Message> {
        match (key, value.trim()) {
            (_, "") => None,
            ("timeout", value) if value.parse::<i64>().is_ok() => {
                Some(message!("property-add-unit"))
            }
            ("priority", value) if value.parse::<i32>().is_err() => {
                Some(message!("property-write-whole-number"))
            }
            ("executor", value) if Self::executor_named(value).is_none() => {
                Some(message!("property-write-executor"))
            }
            ("shell" | "job.succeed.on.failure", value)
                if ["yes", "y", "on", "1"].iter().any(|it| value.eq_ignore_ascii_case(it)) =>
            {
                Some(message!("property-write-true"))
            }
            _ => None,
        }
    }

    pub(crate) fn set(&mut self, key: &str, property: &Property) -> Result<(), Diagnostic> {
        let value = property.value.trim();
        if key == "executor" && Self::misspells_kubernetes(value) {
            self.executor = Some(value.to_owned());
        }
        if value.is_empty() || Self::ignores(key, value).is_some() {
            return Ok(());
        }
        let refuse = |message: Message| {
            let remedy = value.contains("${").then(|| message!("property-no-variables"));
            property.fault(message.with_optional_remedy(remedy))
        };
        let not_whole = |_| refuse(message!("property-not-whole-number", key, value));
        let flag = || {
            let flag = value.to_ascii_lowercase().parse::<bool>();
            flag.map_err(|_| refuse(message!("property-not-boolean", key, value)))
        };
        let limit = || {
            let limit = parse_duration(value).ok().filter(|limit| !limit.is_zero());
            limit.ok_or_else(|| refuse(message!("property-bad-timeout", key, value)))
        };
        match key {
            "retries" => {
                let count: i32 = value.parse().map_err(not_whole)?;
                self.retries = count.max(0).unsigned_abs();
            }
            "retry.backoff" => {
                let wait =
                    value.parse().map(Duration::from_millis).or_else(|_| parse_duration(value));
                self.backoff =
                    wait.map_err(|_| refuse(message!("property-bad-backoff", key, value)))?;
            }
            "timeout" => self.timeout = Some(limit()?),
            "datax.follow" => self.follow = flag()?,
            "datax.follow.maxLag" => self.max_lag = Some(limit()?),
            "idempotent" => self.idempotent = flag()?,
            "retry.always" => self.retry_always = flag()?,
            "job.succeed.on.failure" => self.succeed_on_failure = is_true(value),
            "pool" if value.contains("${") => {
                return Err(refuse(message!("property-bad-pool", key, value)));
            }
            "pool" => self.pool = Some(value.to_owned()),
            "executor" => self.executor = Self::executor_named(value).map(str::to_owned),
            "priority" => self.priority = value.parse().map_err(not_whole)?,
            _ => {}
        }
        Ok(())
    }
}
