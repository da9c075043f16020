//! Requests to one server.

use std::sync::Arc;

use dagferry_base::message;
use dagferry_sql::{Answer, ServerUrl};
use dagferry_sync_core::{Error, Result};
use reqwest::header::CONNECTION;
use reqwest::{Body, Response};

use crate::errors::Fault;
use crate::text;

/// The year and the month of a release.
pub(crate) type Version = (u32, u32);

/// Settings, and the other parameters of a request's URL.
pub(crate) type Parameters = Vec<(&'static str, String)>;

/// The server reads no longer statement, unless it is told to.
const USUAL_QUERY_BYTES: usize = 256 << 10;

pub(crate) struct Client {
    http: reqwest::Client,
    origin: String,
    user: String,
    password: String,
    pub(crate) database: String,
    pub(crate) version: Version,
    pub(crate) host_name: String,
}

impl Client {
    pub(crate) async fn connect(
        http: reqwest::Client,
        origin: String,
        url: &ServerUrl,
    ) -> Result<Arc<Self>> {
        let [user, password, database] =
            [&url.user, &url.password, &url.database].map(String::clone);
        let (version, host_name) = Default::default();
        let client = Self { http, origin, user, password, database, version, host_name };
        let greeting = "SELECT version(), hostName(), currentDatabase()";
        let named = Some(("database", url.database.clone())).filter(|(_, name)| !name.is_empty());
        let answer = client.query(greeting, Vec::from_iter(named), 1).await?;
        let mut numbers = answer.value(0).unwrap_or_default().split('.').flat_map(str::parse);
        let version = numbers.next().zip(numbers.next());
        let version = version.ok_or_else(|| Error::fatal(message!("clickhouse-other-server")))?;
        let [host_name, database] = [1, 2].map(|at| answer.value(at).unwrap_or_default().into());
        Ok(Arc::new(Self { version, host_name, database, ..client }))
    }

    /// The statement begins the body.
    pub(crate) async fn post(
        &self,
        body: Body,
        parameters: &Parameters,
    ) -> Result<Response, Fault> {
        let request = self.http.post(&self.origin).query(parameters);
        // The server closes an idle connection within seconds. If a request met that, nobody could
        // tell whether it had run.
        let request = request.header(CONNECTION, "close");
        let reply = request.basic_auth(&self.user, Some(&self.password)).body(body).send().await?;
        match reply.status() {
            status if status.is_success() => Ok(reply),
            status => Err(Fault::of_reply(status, &reply.text().await?)),
        }
    }

    /// Runs any one statement to its end, and keeps the first `keep` of its rows.
    pub(crate) async fn query(
        &self,
        sql: &str,
        mut parameters: Parameters,
        keep: usize,
    ) -> Result<Answer, Fault> {
        // Only an answer that is held back until the end has a status that can be trusted.
        parameters.push(("wait_end_of_query", "1".into()));
        parameters.push(("default_format", "TabSeparatedWithNames".into()));
        if sql.len() >= USUAL_QUERY_BYTES {
            parameters.push(("max_query_size", (2 * sql.len()).to_string()));
        }
        let mut reply = self.post(sql.to_owned().into(), &parameters).await?;
        let changed = written_rows(&reply).unwrap_or(0);
        let (mut body, mut lines) = (Vec::new(), 0);
        while let Some(chunk) = reply.chunk().await? {
            if lines <= keep {
                lines += memchr::memchr_iter(b'\n', &chunk).count();
                body.extend_from_slice(&chunk);
            }
        }
        Ok(Answer { changed, ..text::answer(&String::from_utf8_lossy(&body), keep) })
    }

    /// With these, an insert has stored all of its rows when it ends, whatever the user's profile.
    pub(crate) fn insert_settings(&self) -> Parameters {
        let settings = [
            ((0, 0), "insert_distributed_sync", "1".into()),
            // A replicated table would drop a block that equals an earlier one.
            ((0, 0), "insert_deduplicate", "0".into()),
            ((22, 2), "insert_deduplication_token", random_id()),
            ((19, 5), "max_partitions_per_insert_block", "0".into()),
            // Of two rows with one key, the later must stay.
            ((20, 3), "max_insert_threads", "1".into()),
            ((21, 11), "async_insert", "0".into()),
        ];
        let known = settings.into_iter().filter(|(since, ..)| self.version >= *since);
        known.map(|(_, name, value)| (name, value)).collect()
    }
}

fn written_rows(reply: &Response) -> Option<u64> {
    let summary = reply.headers().get("X-ClickHouse-Summary")?.as_bytes();
    let summary: serde_json::Value = serde_json::from_slice(summary).ok()?;
    summary["written_rows"].as_str()?.parse().ok()
}

pub(crate) fn random_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}
