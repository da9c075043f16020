//! Stream Load: an HTTP request that stores all of its rows or none.
//!
//! A load keeps its label through every retry, and the server stores each label once.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use bytes::Bytes;
use dagferry_base::message;
use dagferry_http::{Http, request_error, status_error};
use dagferry_sql::{Refusal, ServerUrl};
use dagferry_sync_core::{Error, ErrorKind, Result};
use reqwest::header::{CONTENT_LENGTH, EXPECT, HeaderMap, LOCATION};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::properties::Properties;

const RETRIES: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// Longer than the servers give a load by default.
const PATIENCE: Duration = Duration::from_secs(900);
/// From a follower to the leader, and from there to a back end.
const MAX_REDIRECTS: usize = 3;
const MAX_REASON_BYTES: usize = 500;

pub(crate) struct Load {
    pub(crate) destination: Arc<Destination>,
    pub(crate) body: Bytes,
    pub(crate) rows: u64,
}

pub(crate) struct Destination {
    /// The database and the table.
    pub(crate) path: [String; 2],
    pub(crate) headers: HeaderMap,
}

/// It holds a password, so it has no `Debug`.
pub(crate) struct Loader {
    /// Never empty.
    fronts: Vec<Url>,
    /// Counts the failures, and so chooses the front end.
    failures: AtomicUsize,
    /// The address takes loads itself, as a back end or a proxy does.
    is_direct: AtomicBool,
    user: String,
    password: String,
    http: Http,
    pub(crate) properties: Properties,
}

enum Outcome {
    Stored,
    Refused(Refusal),
    /// The server has the label, and its state tells the rest.
    Pending,
}

impl Loader {
    pub(crate) fn new<'a>(
        addresses: impl Iterator<Item = &'a str>,
        login: &ServerUrl,
        http: Http,
        properties: Properties,
    ) -> Result<Self> {
        let parse = |address: &str| {
            let scheme = if address.contains("://") { "" } else { "http://" };
            let url = Url::parse(&format!("{scheme}{}", address.trim())).ok();
            url.filter(|url| matches!(url.scheme(), "http" | "https"))
        };
        let fronts = addresses.map(parse).collect::<Option<_>>();
        Ok(Self {
            fronts: fronts.ok_or_else(|| Error::bad_job(message!("doris-bad-load-url")))?,
            failures: AtomicUsize::new(0),
            is_direct: AtomicBool::new(false),
            user: login.user.clone(),
            password: login.password.clone(),
            http: http.with_read_timeout(Some(PATIENCE)),
            properties,
        })
    }

    /// Fails unless one of the addresses answers at all.
    pub(crate) async fn check_reachable(&self) -> Result<()> {
        for tries_left in (0..self.fronts.len()).rev() {
            match self.request(Method::GET, self.url(&["health"]))?.send().await {
                Ok(_) => break,
                Err(error) if tries_left == 0 => return Err(request_error(error).at("loadUrl")),
                Err(_) => drop(self.failures.fetch_add(1, Relaxed)),
            }
        }
        Ok(())
    }

    pub(crate) async fn load(&self, load: &Load) -> Result<Result<(), Refusal>> {
        let (label, mut tries) = (self.new_label(), 0);
        loop {
            let error = match self.attempt(load, &label).await {
                Ok(Outcome::Stored) => return Ok(Ok(())),
                Ok(Outcome::Refused(refusal)) => return Ok(Err(refusal)),
                Ok(Outcome::Pending) => match self.await_visible(load, &label).await {
                    Ok(()) => return Ok(Ok(())),
                    Err(error) => error,
                },
                Err(error) => error,
            };
            if error.kind() != ErrorKind::Transient || tries == RETRIES {
                return Err(error.at(message!("doris-load", label)));
            }
            self.failures.fetch_add(1, Relaxed);
            sleep(FIRST_PAUSE * 2_u32.pow(tries)).await;
            tries += 1;
        }
    }

    async fn attempt(&self, load: &Load, label: &str) -> Result<Outcome> {
        let back_end = self.find_back_end(load).await?;
        let response =
            self.put(back_end.clone(), load, label)?.body(load.body.clone()).send().await;
        let reply = read_json(response.map_err(request_error)?).await?;
        let count = |name: &str| reply[name].as_u64().unwrap_or(0);
        let reason = reply["Message"].as_str().or(reply["msg"].as_str()).unwrap_or_default();
        let is_whole = count("NumberLoadedRows") + count("NumberUnselectedRows") == load.rows;
        match reply["Status"].as_str().or(reply["status"].as_str()) {
            Some("Success" | "Publish Timeout") if !is_whole => Err(Error::fatal(message!(
                "doris-rows-missing",
                sent = load.rows,
                stored = count("NumberLoadedRows")
            ))),
            Some("Success") => Ok(Outcome::Stored),
            Some("Publish Timeout" | "Label Already Exists") => Ok(Outcome::Pending),
            Some("Fail") if count("NumberFilteredRows") > 0 || reply["ErrorURL"].is_string() => {
                let log =
                    if load.rows == 1 { self.error_log(&reply, &back_end).await } else { None };
                let reason = log.as_deref().unwrap_or(reason);
                Ok(Outcome::Refused(Refusal(message!("doris-row-filtered", reason))))
            }
            // Nothing is stored. The reply has no code that tells a busy cluster from a wrong request.
            Some("Fail") => Err(Error::transient(message!("doris-load-failed", reason))),
            Some("FAILED") => Err(Error::fatal(message!("doris-load-failed", reason))),
            _ => Err(unreadable(&reply.to_string())),
        }
    }

    /// Asks with no rows, since a front end redirects and hangs up without reading them.
    async fn find_back_end(&self, load: &Load) -> Result<Url> {
        let [database, table] = &load.destination.path;
        let front = self.url(&[database, table, "_stream_load"]);
        if self.is_direct.load(Relaxed) {
            return Ok(front);
        }
        let mut url = front.clone();
        for hop in 0..MAX_REDIRECTS {
            let probe = self.put(url.clone(), load, &self.new_label())?.header(CONTENT_LENGTH, 0);
            let response = probe.send().await.map_err(request_error)?;
            let location =
                response.headers().get(LOCATION).and_then(|it| url.join(it.to_str().ok()?).ok());
            let Some(mut next) =
                location.filter(|_| response.status() == StatusCode::TEMPORARY_REDIRECT)
            else {
                // Only a back end's reply has this name with a capital.
                self.is_direct.fetch_or(
                    hop == 0 && read_json(response).await?["Status"].is_string(),
                    Relaxed,
                );
                break;
            };
            if front.scheme() == "https" && next.scheme() != "https" {
                return Err(Error::permanent(message!("doris-redirect-without-tls")));
            }
            // Doris puts the login there, and it would be sent twice.
            let _ = (next.set_username(""), next.set_password(None));
            let is_front_end = next.port_or_known_default() == front.port_or_known_default();
            url = next;
            if !is_front_end {
                break;
            }
        }
        Ok(url)
    }

    /// A load that is committed but not visible would be missed by the next statement.
    async fn await_visible(&self, load: &Load, label: &str) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let url = self.url(&[&load.destination.path[0], "get_load_state"]);
            let reply = read_json(self.get_following(url, label).await?).await?;
            match reply["data"].as_str().or(reply["state"].as_str()) {
                Some("VISIBLE") => return Ok(()),
                Some("PREPARE" | "PREPARED" | "PRECOMMITTED" | "COMMITTED")
                    if Instant::now() < deadline =>
                {
                    sleep(FIRST_PAUSE).await;
                }
                // The label is free again.
                Some(reason @ ("ABORTED" | "UNKNOWN")) => {
                    return Err(Error::transient(message!("doris-load-failed", reason)));
                }
                _ => return Err(unreadable(&reply.to_string())),
            }
        }
    }

    /// Only the leader knows a label's state, and the other front ends redirect to it.
    async fn get_following(&self, url: Url, label: &str) -> Result<Response> {
        let ask = async |mut url: Url| {
            let _ = (url.set_username(""), url.set_password(None));
            url.set_query(Some(&format!("label={label}")));
            self.request(Method::GET, url)?.send().await.map_err(request_error)
        };
        let response = ask(url.clone()).await?;
        let leader =
            response.headers().get(LOCATION).and_then(|it| url.join(it.to_str().ok()?).ok());
        match leader.filter(|leader| leader.scheme() == url.scheme()) {
            Some(leader) => ask(leader).await,
            None => Ok(response),
        }
    }

    /// The start of the back end's log of filtered rows. No other host is asked.
    async fn error_log(&self, reply: &Value, back_end: &Url) -> Option<String> {
        let url = Url::parse(reply["ErrorURL"].as_str()?)
            .ok()
            .filter(|it| it.origin() == back_end.origin())?;
        let mut response =
            self.request(Method::GET, url).ok()?.send().await.ok()?.error_for_status().ok()?;
        let start = response.chunk().await.ok()??;
        Some(String::from_utf8_lossy(&start[..start.len().min(MAX_REASON_BYTES)]).trim().to_owned())
    }

    fn put(&self, url: Url, load: &Load, label: &str) -> Result<RequestBuilder> {
        let request = self.request(Method::PUT, url)?.headers(load.destination.headers.clone());
        Ok(request.header(EXPECT, "100-continue").header("label", label))
    }

    fn request(&self, method: Method, url: Url) -> Result<RequestBuilder> {
        Ok(self.http.client()?.request(method, url).basic_auth(&self.user, Some(&self.password)))
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.fronts[self.failures.load(Relaxed) % self.fronts.len()].clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("api").extend(path);
        }
        url
    }

    fn new_label(&self) -> String {
        format!("{}{:032x}", self.properties.label_prefix, fastrand::u128(..))
    }
}

async fn read_json(response: Response) -> Result<Value> {
    let (status, text) = (response.status(), response.text().await.map_err(request_error)?);
    match status.is_success() {
        true => serde_json::from_str(&text).map_err(|_| unreadable(&text)),
        false => Err(status_error(status, &text)),
    }
}

fn unreadable(reply: &str) -> Error {
    let reply = &reply[..reply.floor_char_boundary(MAX_REASON_BYTES)];
    Error::fatal(message!("doris-unknown-reply", reply))
}
