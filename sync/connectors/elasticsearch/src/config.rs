//! The keys of `elasticsearchwriter`.

use std::time::Duration;

use dagferry_base::{Message, message};
use dagferry_http::Backoff;
use dagferry_sync_core::{Param, Repeat};
use serde_json::{Map, Value};

use crate::cluster::Cluster;
use crate::column::{object, plain};
use crate::layout::Layout;

/// They tune DataX's HTTP client.
const IGNORED_KEYS: [&str; 7] = [
    "compress",
    "compression",
    "discovery",
    "discoveryFilter",
    "masterTimeout",
    "maxTotalConnection",
    "multiThread",
];

pub(crate) struct Config {
    pub(crate) cluster: Cluster,
    pub(crate) layout: Layout,
    pub(crate) index: String,
    /// `None` if the job says that the server has no mapping types.
    pub(crate) mapping_type: Option<String>,
    pub(crate) truncates: bool,
    pub(crate) commits_each_batch: bool,
    pub(crate) settings: Map<String, Value>,
    /// The settings that a new index takes from the one that it replaces.
    pub(crate) kept_settings: Vec<String>,
    /// The job sends no mapping.
    pub(crate) is_dynamic: bool,
    /// The mapping's own `dynamic`.
    pub(crate) dynamic_mode: Option<String>,
    pub(crate) alias: Option<String>,
    pub(crate) is_alias_exclusive: bool,
    pub(crate) batch_rows: usize,
    pub(crate) url_parameters: Vec<(String, String)>,
    pub(crate) bulk_backoff: Backoff,
    pub(crate) setup_backoff: Backoff,
    pub(crate) ignores_parse_errors: bool,
    pub(crate) ignores_write_errors: bool,
}

impl Config {
    pub(crate) fn read(parameter: &Param<'_>) -> Option<Self> {
        parameter.ignore(&IGNORED_KEYS);
        let flag = |key, default| parameter.get(key).boolean().unwrap_or(default);
        let backoff = |tries, default_tries, pause, default_pause| Backoff {
            retries: parameter
                .get(tries)
                .integer::<usize>()
                .unwrap_or(default_tries)
                .saturating_sub(1),
            longest_pause: Duration::from_millis(
                parameter.get(pause).integer().unwrap_or(default_pause),
            ),
            ..Backoff::default()
        };
        let (cluster, layout) = (Cluster::configure(parameter), Layout::configure(parameter));
        let index = parameter.require("index").parse(one_name);
        let mapping_type = parameter.get_any(&["indexType", "type"]).non_blank().or(index.clone());
        let version = parameter.get("esVersion").integer::<u32>();
        let mut kept_settings = parameter.get("includeSettingKeys").texts();
        if kept_settings.is_empty() {
            kept_settings = ["number_of_shards", "number_of_replicas"].map(str::to_owned).into();
        }
        let url_parameters = object(&parameter.get("urlParams"));
        let commit = parameter.get("commit").choice(&[("atomic", false), ("batch", true)]);
        let alias_mode =
            parameter.get("aliasMode").choice(&[("append", false), ("exclusive", true)]);
        let config = Self {
            mapping_type: mapping_type.filter(|_| version.is_none_or(|major| major < 7)),
            truncates: parameter.get_any(&["truncate", "cleanup"]).boolean().unwrap_or(false),
            commits_each_batch: commit.unwrap_or(false),
            settings: object(&parameter.get("settings")),
            kept_settings,
            is_dynamic: flag("dynamic", false),
            dynamic_mode: parameter.get("dstDynamic").non_blank(),
            alias: parameter.get("alias").parse(one_name),
            is_alias_exclusive: alias_mode.unwrap_or(false),
            batch_rows: parameter.get("batchSize").positive().unwrap_or(usize::MAX),
            url_parameters: url_parameters
                .iter()
                .map(|(key, it)| (key.clone(), plain(it)))
                .collect(),
            bulk_backoff: backoff("trySize", 30, "tryInterval", 60_000),
            setup_backoff: backoff("retryTimes", 3, "sleepTimeInMilliSecond", 10_000),
            ignores_parse_errors: flag("ignoreParseError", true),
            ignores_write_errors: flag("ignoreWriteError", false),
            cluster: cluster?,
            layout: layout?,
            index: index?,
        };
        if config.repeat() == Repeat::Doubles && !config.commits_each_batch {
            parameter.fault(message!("elasticsearch-at-least-once"));
        }
        Some(config)
    }

    /// What a second run of the job does.
    pub(crate) fn repeat(&self) -> Repeat {
        if self.truncates { Repeat::Harmless } else { self.repeat_of_rows() }
    }

    /// What a second attempt of a task does.
    pub(crate) fn repeat_of_rows(&self) -> Repeat {
        if self.layout.id.columns.is_empty() { Repeat::Doubles } else { Repeat::Harmless }
    }
}

/// The server would take some signs for a list or a pattern, and `truncate` would delete all of it.
fn one_name(name: &str) -> Result<String, Message> {
    let is_special = |it: char| r#"\/*?"<>|,#: "#.contains(it);
    match name.contains(is_special)
        || name.starts_with(['-', '_', '+'])
        || matches!(name, "." | "..")
    {
        true => Err(message!("elasticsearch-bad-name")),
        false => Ok(name.to_owned()),
    }
}
