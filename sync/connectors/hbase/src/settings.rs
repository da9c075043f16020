//! The keys that the reader and the writer share: where the cluster is, and which table.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use dagferry_base::lineage::Dataset;
use dagferry_base::{DataSource, Message, message};
use dagferry_hadoop::zookeeper;
use dagferry_http::Backoff;
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::{Endpoint, Error, Param, Result, Service};
use serde_json::Value;

use crate::client::{Cluster, proto};

const QUORUM: &str = "hbase.zookeeper.quorum";
const PARENT: &str = "zookeeper.znode.parent";

pub(crate) const SERVICE: Service = Service {
    prefixes: &["hbase://"],
    locate: |source| Ok(Box::new(Settings::of_source(source)?)),
};

#[derive(Clone)]
pub(crate) struct Settings {
    /// `host:port,host:port`
    pub(crate) quorum: String,
    /// HBase's node in ZooKeeper, with no `/` at its end.
    pub(crate) parent: String,
    pub(crate) session_timeout: Duration,
    pub(crate) call_timeout: Duration,
    pub(crate) backoff: Backoff,
    pub(crate) max_cell_bytes: usize,
}

impl Settings {
    pub(crate) fn configure(parameter: &Param<'_>) -> Option<Self> {
        SERVICE.configure(parameter, &["hbaseConfig"], Self::of_source, || {
            let key = parameter.require("hbaseConfig");
            Self::of_properties(&properties(&key)?).map_err(|cause| key.fault(cause)).ok()
        })
    }

    /// `hbase://host:port,host:port/parent?property=value&property=value`
    fn of_source(source: &DataSource) -> Result<Self> {
        let url = SERVICE.strip_prefix(&source.url).unwrap_or_default();
        let (url, query) = url.split_once('?').unwrap_or((url, ""));
        let (quorum, parent) = url.split_at(url.find('/').unwrap_or(url.len()));
        let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        let pairs = pairs.chain([(QUORUM, quorum), (PARENT, parent)]);
        let properties = pairs.map(|(key, value)| (key.into(), value.into())).collect();
        Self::of_properties(&properties).map_err(Error::bad_job)
    }

    fn of_properties(properties: &BTreeMap<String, String>) -> Result<Self, Message> {
        let text = |key: &str| properties.get(key).map(|it| it.trim()).filter(|it| !it.is_empty());
        let number = |key: &str, default: u32| {
            text(key).map_or(Ok(default), |value| {
                value.parse().map_err(|_| message!("hbase-bad-number", key, value = excerpt(value)))
            })
        };
        let millis = |key, default| number(key, default).map(|it| Duration::from_millis(it.into()));
        // To HBase, a limit of 0 is no limit.
        let limit =
            |key, default| number(key, default).map(|it| if it == 0 { u32::MAX } else { it });

        let port = number("hbase.zookeeper.property.clientPort", zookeeper::DEFAULT_PORT.into())?;
        let hosts = text(QUORUM).ok_or_else(|| message!("hbase-no-quorum"))?.split(',');
        let hosts = hosts.map(str::trim).filter(|host| !host.is_empty()).map(|host| {
            let has_port = host.contains(':') && !host.ends_with(']');
            if has_port { host.to_owned() } else { format!("{host}:{port}") }
        });
        Ok(Self {
            quorum: Vec::from_iter(hosts).join(","),
            parent: text(PARENT).unwrap_or("/hbase").trim_end_matches('/').to_owned(),
            session_timeout: millis(
                "zookeeper.session.timeout",
                zookeeper::SESSION_TIMEOUT.as_millis() as u32,
            )?,
            call_timeout: Duration::from_millis(limit("hbase.rpc.timeout", 120_000)?.into()),
            // Long enough for the regions of a server that crashed to open on another.
            backoff: Backoff {
                retries: number("hbase.client.retries.number", 35)? as usize,
                first_pause: millis("hbase.client.pause", 100)?,
                longest_pause: Duration::from_secs(10),
            },
            max_cell_bytes: limit("hbase.client.keyvalue.maxsize", 10 << 20)? as usize,
        })
    }

    pub(crate) fn dataset(&self, table: &TableName) -> Dataset {
        let mut hosts = Vec::from_iter(self.quorum.split(','));
        hosts.sort_unstable();
        Dataset::table(format!("hbase://{}", hosts.join(",")), &table.to_string())
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "hbase://{}{}", self.quorum, self.parent)
    }
}

#[async_trait]
impl Endpoint for Settings {
    async fn test(&self) -> Result<()> {
        Cluster::connect(self).await?.test().await
    }
}

/// DataX also takes the object as JSON text.
fn properties(key: &Param<'_>) -> Option<BTreeMap<String, String>> {
    if key.is_object() {
        let entries = key.entries().into_iter();
        return Some(entries.filter_map(|(name, value)| Some((name, value.text()?))).collect());
    }
    let parsed: BTreeMap<String, Value> =
        key.parse(|text| serde_json::from_str(text).map_err(|_| message!("hbase-no-quorum")))?;
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Some(parsed.into_iter().map(|(name, value)| (name, text(value))).collect())
}

#[derive(Clone)]
pub(crate) struct TableName {
    namespace: String,
    name: String,
}

impl TableName {
    pub(crate) fn parse(text: &str) -> Result<Self, Message> {
        let (namespace, name) = text.split_once(':').unwrap_or(("default", text));
        let is_legal = |part: &str| {
            !part.is_empty()
                && !part.starts_with(['.', '-'])
                && part.chars().all(|it| it.is_alphanumeric() || "_-.".contains(it))
        };
        if !is_legal(namespace) || !is_legal(name) {
            return Err(message!("hbase-bad-table-name", name = excerpt(text)));
        }
        Ok(Self { namespace: namespace.to_owned(), name: name.to_owned() })
    }

    pub(crate) fn to_proto(&self) -> Option<proto::TableName> {
        Some(proto::TableName { namespace: self.namespace.clone(), qualifier: self.name.clone() })
    }
}

/// As the names of its regions begin.
impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "default" => f.write_str(&self.name),
            namespace => write!(f, "{namespace}:{}", self.name),
        }
    }
}

/// Sorts as a row's cells do.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ColumnName {
    pub(crate) family: String,
    pub(crate) qualifier: String,
}

impl ColumnName {
    pub(crate) fn parse(text: &str) -> Result<Self, Message> {
        match text.split_once(':') {
            Some((family, qualifier)) if (1..=i8::MAX as usize).contains(&family.trim().len()) => {
                Ok(Self {
                    family: family.trim().to_owned(),
                    qualifier: qualifier.trim().to_owned(),
                })
            }
            _ => Err(message!("hbase-bad-column-name", name = excerpt(text))),
        }
    }

    pub(crate) fn as_bytes(&self) -> (&[u8], &[u8]) {
        (self.family.as_bytes(), self.qualifier.as_bytes())
    }
}

impl fmt::Display for ColumnName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.family, self.qualifier)
    }
}
