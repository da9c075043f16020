//! `dagferry.toml`. Its reference in the docs is generated from the comments on these fields.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::time::Duration;

use dagferry_base::{Language, ToMessage, message};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, Serialize};

use crate::alerts::{AlertSettings, OpenLineageSettings};
use crate::backup::CopySettings;
use crate::config_faults::{describe, refuse};
use crate::retention::RetentionSettings;
use crate::{Error, Home, IoContext, KubernetesSettings, Result, WebSettings};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The zone of runs and new schedules that name none. Without it, the system's.
    #[serde(deserialize_with = "jiff::fmt::serde::tz::optional::deserialize")]
    zone: Option<TimeZone>,
    /// The language of alerts and job logs: `"en"` or `"zh-CN"`. Default: `"en"`.
    pub language: Language,
    pub jobs: JobSettings,
    pub job_types: BTreeMap<String, JobTemplate>,
    pub kubernetes: Option<KubernetesSettings>,
    pub web: WebSettings,
    pub alerts: AlertSettings,
    pub openlineage: Option<OpenLineageSettings>,
    pub retention: RetentionSettings,
    pub copies: CopySettings,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JobSettings {
    /// The most jobs at once, over all runs. Default: `64`.
    pub parallel: NonZeroU32,
    /// The most jobs at once in a run that does not choose for itself. Default: `10`.
    pub parallel_per_run: NonZeroU32,
    /// Beyond this, a flow refuses new runs. Default: `1000`.
    pub unfinished_runs_per_flow: NonZeroU32,
    /// The time between TERM and KILL. Default: `"10s"`.
    #[serde(deserialize_with = "duration")]
    pub kill_grace: Duration,
    /// Beyond this size, a log keeps its head and its tail. Default: `128`.
    pub log_limit_mb: NonZeroU32,
    /// With less free space in the home, no job starts. Default: `16`.
    pub min_free_disk_mb: u32,
    /// A job with `user.to.proxy` runs as that user or fails. With `"ignore"`, every job runs as
    /// the server's user. Default: `"enforce"`.
    pub proxy_users: ProxyUsers,
}

impl Default for JobSettings {
    fn default() -> Self {
        let positive = |n| NonZeroU32::new(n).unwrap_or(NonZeroU32::MIN);
        Self {
            parallel: positive(64),
            parallel_per_run: positive(10),
            unfinished_runs_per_flow: positive(1000),
            kill_grace: Duration::from_secs(10),
            log_limit_mb: positive(128),
            min_free_disk_mb: 16,
            proxy_users: ProxyUsers::Enforce,
        }
    }
}

/// What `user.to.proxy` does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProxyUsers {
    /// The job runs as that user, or fails.
    Enforce,
    /// Every job runs as the engine's user.
    Ignore,
}

/// A job type of the site's own.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobTemplate {
    /// Required. The command line of a job type of your own, with the job's properties as
    /// `${variables}`.
    pub command: String,
    /// With `true`, it runs through `sh`.
    #[serde(default)]
    pub shell: bool,
    /// Values for the properties that a job leaves out.
    #[serde(default)]
    pub defaults: BTreeMap<String, String>,
}

impl Config {
    pub fn load(home: &Home) -> Result<Self> {
        let path = home.config_file();
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            text => text.at(&path)?,
        };
        toml::from_str(&text)
            .map_err(|error| Error::Config { path, fault: describe(&error, &text) })
    }

    /// The zone of runs and schedules that name none.
    pub fn zone(&self) -> TimeZone {
        let zone = self.zone.clone().unwrap_or_else(TimeZone::system);
        // Runs store their zone, and one with no name can be stored only as an offset.
        if zone.iana_name().is_some() {
            zone
        } else {
            TimeZone::fixed(zone.to_offset(Timestamp::now()))
        }
    }
}

/// Reads `90s`, `2h` and the like.
pub(crate) fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    dagferry_base::parse_duration(&String::deserialize(deserializer)?)
        .map_err(|error| refuse(&error.to_message()))
}

/// Reads the time between two rounds of some work.
pub(crate) fn interval<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let interval = Some(duration(deserializer)?).filter(|it| it.as_secs() > 0);
    interval.ok_or_else(|| refuse(&message!("home-interval-too-short")))
}
