//! The table that a job names, and its types.

use std::time::Duration;

use arrow_schema::DataType;
use dagferry_base::lineage::Dataset;
use dagferry_base::{Message, message};
use dagferry_http::Backoff;
use dagferry_sync_core::{Context, Param, Result};

use crate::client::Client;
use crate::protocol::{DescribeTable, KeyColumn, TableDescription};

/// As a job names them.
pub(crate) const TYPES: [(&str, DataType); 7] = [
    ("string", DataType::Utf8),
    ("int", DataType::Int64),
    ("double", DataType::Float64),
    ("bool", DataType::Boolean),
    ("binary", DataType::Binary),
    ("integer", DataType::Int64),
    ("boolean", DataType::Boolean),
];

const RETRIES: usize = 18;
/// Until the server has answered once, a failure is more likely a wrong address than an outage.
const FIRST_RETRIES: usize = 2;

pub(crate) struct Table {
    pub(crate) client: Client,
    pub(crate) name: String,
    pub(crate) backoff: Backoff,
}

impl Table {
    pub(crate) fn configure(parameter: &Param<'_>) -> Option<Self> {
        parameter.ignore(&["newVersion", "ioThreadCount", "maxConnectionCount"]);
        let client = Client::configure(parameter);
        let name = parameter.require("table").non_blank();
        let pause = parameter.get_any(&["retryPauseInMillisecond", "retrySleepInMillisecond"]);
        let backoff = Backoff {
            retries: parameter.get("maxRetryTime").integer().unwrap_or(RETRIES),
            first_pause: Duration::from_millis(pause.integer().unwrap_or(100)),
            ..Backoff::default()
        };
        Some(Self { client: client?, name: name?, backoff })
    }

    pub(crate) fn dataset(&self) -> Dataset {
        Dataset::table(self.client.to_string(), &format!("{}.{}", self.client.instance, self.name))
    }

    pub(crate) fn place(&self) -> Message {
        message!("ots-in-table", table = self.name)
    }

    pub(crate) async fn describe(&self, job: &Context) -> Result<TableDescription> {
        self.ask("/DescribeTable", &DescribeTable { table: self.name.clone() }, job).await
    }

    /// For a question that may be the job's first.
    pub(crate) async fn ask<T: prost::Message + Default>(
        &self,
        path: &str,
        request: &impl prost::Message,
        job: &Context,
    ) -> Result<T> {
        let backoff = Backoff { retries: self.backoff.retries.min(FIRST_RETRIES), ..self.backoff };
        backoff.run(job, || self.client.call(path, request)).await
    }
}

/// Whether a row is one cell: the key, then a column's name, a timestamp and a value.
pub(crate) fn is_multi_version(parameter: &Param<'_>) -> bool {
    parameter.get("mode").choice(&[("normal", false), ("multiVersion", true)]).unwrap_or(false)
}

impl KeyColumn {
    pub(crate) fn data_type(&self) -> DataType {
        match self.kind {
            1 => DataType::Int64,
            2 => DataType::Utf8,
            5 => DataType::Boolean,
            _ => DataType::Binary,
        }
    }

    pub(crate) fn is_auto_increment(&self) -> bool {
        self.option == Some(1)
    }
}

/// The primary key, for a message.
pub(crate) fn list_keys(keys: &[KeyColumn]) -> Message {
    Message::list(keys.iter().map(|key| {
        let kind = TYPES.iter().find(|(_, kind)| *kind == key.data_type());
        format!("{} {}", key.name, kind.map_or("", |(name, _)| name))
    }))
}
