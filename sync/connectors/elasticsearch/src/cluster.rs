//! The nodes of a cluster, and requests to them.

use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use dagferry_base::{DataSource, Message, message};
use dagferry_http::{Http, address, request_error, status_error};
use dagferry_sync_core::{Endpoint, Error, ErrorKind, Param, Result, Service};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde_json::Value;

pub(crate) const SERVICE: Service = Service {
    prefixes: &["elasticsearch:", "opensearch:"],
    locate: |source| Ok(Box::new(Cluster::of_source(source)?)),
};

const LOGIN_KEYS: [&str; 6] =
    ["endpoint", "username", "accessId", "password", "accessKey", "caFile"];
const DEFAULT_TIMEOUT_MS: usize = 600_000;

/// It holds a password, so it has no `Debug`.
pub(crate) struct Cluster {
    /// Never empty.
    nodes: Vec<Url>,
    /// Counts the failures, and so chooses the node to ask.
    failures: AtomicUsize,
    user: String,
    password: String,
    http: Http,
}

impl Cluster {
    pub(crate) fn configure(parameter: &Param<'_>) -> Option<Self> {
        let timeout = parameter.get("timeout").positive().unwrap_or(DEFAULT_TIMEOUT_MS);
        let of_keys = || Self::of_keys(parameter);
        let cluster = SERVICE.configure(parameter, &LOGIN_KEYS, Self::of_source, of_keys)?;
        let http = cluster.http.with_read_timeout(Some(Duration::from_millis(timeout as u64)));
        Some(Self { http, ..cluster })
    }

    fn of_keys(parameter: &Param<'_>) -> Option<Self> {
        let user = parameter.get_any(&["username", "accessId"]).non_blank().unwrap_or_default();
        let password = parameter.get_any(&["password", "accessKey"]).secret().unwrap_or_default();
        let authorities = parameter.get("caFile").path();
        parameter.require("endpoint").parse(|urls| Self::new(urls, user, password, authorities))
    }

    fn of_source(source: &DataSource) -> Result<Self> {
        let url = SERVICE.strip_prefix(&source.url).unwrap_or_default();
        let (urls, file) = url
            .split_once("?caFile=")
            .map_or((url, None), |(urls, file)| (urls, Some(file.into())));
        Self::new(urls, source.user.clone(), source.password.clone(), file).map_err(Error::bad_job)
    }

    fn new(
        urls: &str,
        user: String,
        password: String,
        authorities: Option<PathBuf>,
    ) -> Result<Self, Message> {
        let is_valid =
            |url: &Url| matches!(url.scheme(), "http" | "https") && url.query().is_none();
        let nodes = urls.split(',').map(|url| Url::parse(url.trim()).ok().filter(is_valid));
        let nodes =
            nodes.collect::<Option<_>>().ok_or_else(|| message!("elasticsearch-bad-endpoint"))?;
        let http = Http::default().with_authorities(authorities);
        Ok(Self { nodes, failures: AtomicUsize::new(0), user, password, http })
    }

    pub(crate) fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// `complete` adds the query and the body. After a failure, the next request goes to another node.
    pub(crate) async fn send(
        &self,
        method: Method,
        path: &[&str],
        complete: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Answer> {
        let failures = self.failures.load(Relaxed);
        let mut url = self.nodes[failures % self.nodes.len()].clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        let mut request = self.http.client()?.request(method, url);
        if !self.user.is_empty() {
            request = request.basic_auth(&self.user, Some(&self.password));
        }
        let answer = async {
            let response = complete(request).send().await?;
            Ok(Answer { status: response.status(), body: response.bytes().await? })
        };
        let answer = answer.await.map_err(request_error);
        if !answer.as_ref().is_ok_and(|answer| !answer.status.is_server_error()) {
            self.failures.store(failures + 1, Relaxed);
        }
        answer
    }

    /// Sends JSON, unless `body` is null.
    pub(crate) async fn ask(&self, method: Method, path: &[&str], body: &Value) -> Result<Answer> {
        let add_body = |request: RequestBuilder| match body {
            Value::Null => request,
            _ => request.header(CONTENT_TYPE, "application/json").body(body.to_string()),
        };
        self.send(method, path, add_body).await
    }

    /// Whether documents have a mapping type, as they did before Elasticsearch 7.
    pub(crate) async fn has_types(&self) -> Result<bool> {
        let about = self.ask(Method::GET, &[], &Value::Null).await?.json()?;
        let version = &about["version"];
        let major =
            version["number"].as_str().and_then(|it| it.split('.').next()?.parse::<u32>().ok());
        let major = major.ok_or_else(|| Error::fatal(message!("elasticsearch-not-a-cluster")))?;
        Ok(major < 7 && version["distribution"] != "opensearch")
    }
}

/// The first node in alphabetical order stands for the cluster.
impl fmt::Display for Cluster {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = self.nodes.iter().map(address).min().unwrap_or_default();
        write!(formatter, "elasticsearch://{first}")
    }
}

#[async_trait]
impl Endpoint for Cluster {
    async fn test(&self) -> Result<()> {
        self.has_types().await.map(drop)
    }
}

pub(crate) struct Answer {
    pub(crate) status: StatusCode,
    body: Bytes,
}

impl Answer {
    /// The body of a success.
    pub(crate) fn bytes(self) -> Result<Bytes> {
        if self.status.is_success() {
            return Ok(self.body);
        }
        Err(self.failure())
    }

    /// Keeps any answer that would be the same on another try.
    pub(crate) fn unless_busy(self) -> Result<Self> {
        let failure = (!self.status.is_success()).then(|| self.failure());
        failure.filter(|error| error.kind() == ErrorKind::Transient).map_or(Ok(self), Err)
    }

    fn failure(&self) -> Error {
        let error = self.error();
        let words = if error.is_null() {
            String::from_utf8_lossy(&self.body).into()
        } else {
            describe(&error)
        };
        status_error(self.status, &words)
    }

    pub(crate) fn json(self) -> Result<Value> {
        serde_json::from_slice(&self.bytes()?).map_err(unreadable)
    }

    /// The `error` object of a failure, or null.
    pub(crate) fn error(&self) -> Value {
        let body = serde_json::from_slice::<Value>(&self.body).ok();
        body.and_then(|body| body.get("error").cloned()).unwrap_or_default()
    }
}

pub(crate) fn unreadable(reason: impl fmt::Display) -> Error {
    Error::fatal(message!("elasticsearch-not-a-cluster").at(reason.to_string()))
}

/// The server's words in an `error` object, with those of its cause.
pub(crate) fn describe(error: &Value) -> String {
    let words = [error, &error["type"], &error["reason"], &error["caused_by"]["reason"]];
    Vec::from_iter(words.into_iter().filter_map(Value::as_str)).join(": ")
}
