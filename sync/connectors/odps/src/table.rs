//! The table that a job names, and what the server knows of it.

use std::time::Duration;

use dagferry_base::lineage::Dataset;
use dagferry_base::{Message, message};
use dagferry_http::Backoff;
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::{Context, Error, Param, Result};
use reqwest::{Method, Url};
use serde::Deserialize;
use tokio::sync::OnceCell;

use crate::client::{Client, Request, bad_answer, http_url};
use crate::partition::Partition;
use crate::types::Type;

const RETRIES: usize = 10;
/// Until the server has answered once, a failure is more likely a wrong address than an outage.
const FIRST_RETRIES: usize = 2;

pub(crate) struct Table {
    pub(crate) client: Client,
    pub(crate) project: String,
    pub(crate) name: String,
    /// The project whose rights and quota are used.
    pub(crate) acting_project: String,
    pub(crate) compresses: bool,
    pub(crate) backoff: Backoff,
    tunnel: OnceCell<Url>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Description {
    pub(crate) columns: Vec<Column>,
    #[serde(default)]
    pub(crate) partition_keys: Vec<Column>,
    #[serde(default)]
    is_virtual_view: bool,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Column {
    pub(crate) name: String,
    #[serde(rename = "type")]
    declared: String,
    pub(crate) is_nullable: Option<bool>,
}

impl Column {
    pub(crate) fn kind(&self) -> Result<Type> {
        Type::parse(&self.declared).ok_or_else(|| {
            let (column, kind) = (&self.name, &self.declared);
            Error::unsupported(message!("odps-unsupported-type", column, kind))
        })
    }
}

/// MaxCompute ignores the case of names.
pub(crate) fn position(columns: &[Column], name: &str) -> Option<usize> {
    columns.iter().position(|column| column.name.eq_ignore_ascii_case(name.trim_matches('`')))
}

impl Description {
    pub(crate) fn no_such_column(&self, column: &str) -> Error {
        let all = self.columns.iter().chain(&self.partition_keys);
        let columns = Message::list(all.map(|column| &column.name));
        Error::bad_job(message!("odps-no-such-column", column, columns))
    }

    /// The error for a `partition` that does not fit the table.
    pub(crate) fn wrong_partition_keys(&self) -> Error {
        let keys = Message::list(self.partition_keys.iter().map(|key| &key.name));
        Error::bad_job(match self.partition_keys.is_empty() {
            true => message!("odps-not-partitioned"),
            false => message!("odps-partition-keys", keys),
        })
    }
}

impl Table {
    pub(crate) fn configure(parameter: &Param<'_>) -> Option<Self> {
        // A DATE is a number of days, so no calendar or zone can change it.
        parameter.ignore(&[
            "useDateWithCalendar",
            "calendarType",
            "calendarLenient",
            "calendarTimeZone",
        ]);
        let client = Client::configure(parameter);
        let project = parameter.require("project").parse(plain_name);
        let name = parameter.require("table").parse(plain_name);
        let acting_project = parameter.get("packageAuthorizedProject").parse(plain_name);
        let compresses = parameter.get("isCompress").boolean().unwrap_or(false);
        let backoff = Backoff {
            retries: parameter.get("maxRetryTime").integer().unwrap_or(RETRIES),
            longest_pause: Duration::from_secs(20),
            ..Backoff::default()
        };
        let client = client?;
        Some(Self {
            tunnel: OnceCell::new_with(client.tunnel.clone()),
            client,
            acting_project: acting_project.or_else(|| project.clone())?,
            project: project?,
            name: name?,
            compresses,
            backoff,
        })
    }

    pub(crate) fn full_name(&self) -> String {
        format!("{}.{}", self.project, self.name)
    }

    pub(crate) fn dataset(&self) -> Dataset {
        Dataset::table(self.client.to_string(), &self.full_name())
    }

    pub(crate) fn place(&self, partition: &Partition) -> Message {
        let table = self.full_name();
        match partition.0.is_empty() {
            true => message!("odps-in-table", table),
            false => message!("odps-in-partition", table, partition),
        }
    }

    pub(crate) fn request(&self, method: Method, path: String) -> Request {
        Request::new(method, &self.client.server, path).with("curr_project", &self.acting_project)
    }

    fn path(&self) -> String {
        format!("/projects/{}/tables/{}", self.project, self.name)
    }

    /// For a dry run of a job whose `preSql` may create the table.
    pub(crate) async fn check_login(&self, job: &Context) -> Result<()> {
        let request = self.request(Method::GET, format!("/projects/{}", self.acting_project));
        job.until_cancelled(self.client.send(request)).await.map(drop)
    }

    pub(crate) async fn describe(&self, job: &Context) -> Result<Description> {
        #[derive(Deserialize)]
        struct Answer {
            #[serde(rename = "Schema")]
            schema: String,
        }
        let described = async {
            let backoff =
                Backoff { retries: self.backoff.retries.min(FIRST_RETRIES), ..self.backoff };
            let ask = || self.client.xml::<Answer>(self.request(Method::GET, self.path()));
            let schema = backoff.run(job, ask).await?.schema;
            match serde_json::from_str(&schema).map_err(bad_answer)? {
                Description { is_virtual_view: true, .. } => {
                    Err(Error::bad_job(message!("odps-view")))
                }
                description => Ok(description),
            }
        };
        described.await.map_err(|error| error.at(self.place(&Partition::default())))
    }

    pub(crate) async fn partitions(&self, job: &Context) -> Result<Vec<Partition>> {
        #[derive(Deserialize)]
        struct Page {
            #[serde(rename = "Marker", default)]
            marker: String,
            #[serde(rename = "Partition", default)]
            partitions: Vec<Listed>,
        }
        #[derive(Deserialize)]
        struct Listed {
            #[serde(rename = "Column")]
            levels: Vec<Level>,
        }
        #[derive(Deserialize)]
        struct Level {
            #[serde(rename = "@Name")]
            key: String,
            #[serde(rename = "@Value")]
            value: String,
        }
        let (mut all, mut marker) = (Vec::new(), String::new());
        loop {
            let ask = || {
                let request = self.request(Method::GET, self.path()).flag("partitions");
                let request = request.with("expectmarker", true);
                self.client.xml(if marker.is_empty() {
                    request
                } else {
                    request.with("marker", &marker)
                })
            };
            let page: Page = self.backoff.run(job, ask).await?;
            all.extend(page.partitions.into_iter().map(|listed| {
                Partition(listed.levels.into_iter().map(|it| (it.key, it.value)).collect())
            }));
            marker = page.marker;
            if marker.is_empty() {
                return Ok(all);
            }
        }
    }

    pub(crate) async fn tunnel_request(
        &self,
        method: Method,
        partition: &Partition,
    ) -> Result<Request> {
        let tunnel = self.tunnel.get_or_try_init(|| self.find_tunnel()).await?;
        // The date header asks for plain Unix times, not those of MaxCompute's old C library.
        let request = Request::new(method, tunnel, self.path())
            .with("curr_project", &self.acting_project)
            .header("x-odps-tunnel-version", "5")
            .header("odps-tunnel-date-transform", "v1");
        Ok(if partition.0.is_empty() { request } else { request.with("partition", partition) })
    }

    async fn find_tunnel(&self) -> Result<Url> {
        let request = self.request(Method::GET, format!("/projects/{}/tunnel", self.project));
        let host = self.client.text(request.flag("service")).await?;
        let url = http_url(&format!("{}://{}", self.client.server.scheme(), host.trim()));
        url.map_err(|_| bad_answer(excerpt(&host)))
    }
}

/// These names go into URLs and SQL as they are.
fn plain_name(text: &str) -> Result<String, Message> {
    let name = text.trim_matches('`');
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(message!("odps-bad-name", name = excerpt(text)));
    }
    Ok(name.to_owned())
}
