//! Azkaban's job callbacks: `job.notification.<event>.<n>.url`.
//!
//! The outbox holds only which callback is due. Its text may hold secrets, and is resolved when it is sent.

use std::fmt;

use dagferry_flows::{NodeIndex, Resolved, Text};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode};
use serde::{Deserialize, Serialize};

use super::http;
use super::outbox::SendError;
use crate::executor::AttemptKey;
use crate::home::host_name;
use crate::machine::{Notice, Run};
use crate::runs::rows;
use crate::{Engine, Error, Result, RunId};

const MAX_PER_EVENT: u32 = 3;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Callback {
    run: RunId,
    node: NodeIndex,
    attempt: u32,
    event: String,
    number: u32,
}

impl Callback {
    /// The callbacks that a notice triggers.
    pub(super) fn all_of(run: &Run, notice: &Notice) -> Vec<Self> {
        let (node, attempt, events): (_, _, &[&str]) = match *notice {
            Notice::AttemptStarted { node, attempt, .. } => (node, attempt, &["started"]),
            Notice::AttemptEnded { node, attempt, status, .. } if status.is_good() => {
                (node, attempt, &["success", "completed"])
            }
            Notice::AttemptEnded { node, attempt, .. } => {
                (node, attempt, &["failure", "completed"])
            }
            _ => return Vec::new(),
        };
        let of_event = |&event: &&str| {
            let callback =
                |number| Self { run: run.id, node, attempt, event: event.into(), number };
            let set = |callback: &Self| has_key(run, node, &callback.key("url"));
            (1..=MAX_PER_EVENT).map(callback).take_while(set).collect::<Vec<_>>()
        };
        events.iter().flat_map(of_event).collect()
    }

    pub(super) async fn send(&self, engine: &Engine) -> Result<(), SendError> {
        let (properties, tokens) = self.resolve(engine).await?;
        let part = |name| properties.get(&self.key(name)).map_err(Error::from);
        let nothing = Text::typed("");

        let url = tokens.fill(part("url")?.unwrap_or(&nothing), escape_in_url);
        let url = http::web_address(&url).map_err(SendError::permanent)?;
        let headers = self.headers(part("headers")?.unwrap_or(&nothing), &tokens)?;
        let method = part("method")?.map(|method| method.as_str().trim().to_ascii_uppercase());
        let request = match method.as_deref() {
            None | Some("GET") => http::request(Method::GET, url)?,
            Some("POST") => {
                let body = part("body")?.unwrap_or(&nothing);
                let syntax = Syntax::of(&headers, body.as_str());
                let body = tokens.fill(body, |before, value| syntax.escape(before, value));
                http::request(Method::POST, url)?
                    .header(CONTENT_TYPE, syntax.media_type())
                    .body(body)
            }
            Some(_) => return Err(SendError::Permanent("its `method` must be GET or POST".into())),
        };

        let (status, _) = http::exchange(request.headers(headers)).await?;
        let is_busy = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
        let fault = if is_busy || status.is_server_error() {
            SendError::Transient
        } else {
            SendError::Permanent
        };
        if status.is_success() { Ok(()) } else { Err(fault(format!("it answered {status}"))) }
    }

    fn key(&self, part: &str) -> String {
        format!("job.notification.{}.{}.{part}", self.event, self.number)
    }

    async fn resolve(&self, engine: &Engine) -> Result<(Resolved, Tokens)> {
        let Self { run, node, attempt, .. } = *self;
        let mut snapshot = engine.store().reader().begin().await?;
        let (spec, graph, _) = engine.load_without_jobs(&mut snapshot, run).await?;
        let inputs = rows::inputs(&mut snapshot, run, &graph, node).await?;
        drop(snapshot);
        let key = AttemptKey { run: spec.key(run), node, number: attempt };
        let (executor, handle) = engine.require_owner(&key).await?;
        let attempt = engine
            .resolve_attempt((&spec, &graph), &inputs, &key, (executor, &handle), None)
            .await?;

        let server = engine.config().web.public_url.as_ref().map(|url| url.authority().to_owned());
        let tokens = Tokens([
            ("?{server}", server.unwrap_or_else(host_name)),
            ("?{project}", spec.project_name),
            ("?{flow}", spec.flow),
            ("?{executionId}", run.to_string()),
            ("?{job}", attempt.job_name),
            ("?{status}", self.event.clone()),
        ]);
        Ok((attempt.properties, tokens))
    }

    /// `Name:value` lines. A line break in a value adds no header.
    fn headers(&self, text: &Text, tokens: &Tokens) -> Result<HeaderMap, SendError> {
        let lines = tokens.fill(text, |_, value| value.replace(['\r', '\n'], " "));
        let header = |line: &str| {
            let (name, value) = line.split_once(':')?;
            let value = HeaderValue::from_bytes(value.trim().as_bytes()).ok()?;
            Some((HeaderName::try_from(name.trim()).ok()?, value))
        };
        let headers: Option<_> =
            lines.lines().filter(|line| !line.trim().is_empty()).map(header).collect();
        headers
            .ok_or_else(|| SendError::Permanent("its `headers` must be lines of Name:value".into()))
    }
}

impl fmt::Display for Callback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the callback {} of run {}", self.key("url"), self.run)
    }
}

/// Looks through a job's layers without merging them, since this is asked until shutdowny attempt, inside a commit.
fn has_key(run: &Run, node: NodeIndex, key: &str) -> bool {
    let (flow, options) = (run.graph.flow(), &run.spec.options);
    let in_level = |level: NodeIndex| {
        flow[level].properties.get(key).is_some()
            || options.job_parameters.get(&flow[level].id).is_some_and(|it| it.contains_key(key))
    };
    std::iter::once(node).chain(run.graph.enclosing(node)).any(in_level)
        || flow[node].inherits.iter().any(|&file| flow.shared[file].get(key).is_some())
        || flow.config.get(key).is_some()
        || options.parameters.contains_key(key)
}

struct Tokens([(&'static str, String); 6]);

impl Tokens {
    /// Puts in the tokens. They, and all else that is data, go through `escape`, which is also given the text so far.
    fn fill(&self, template: &Text, escape: impl Fn(&str, &str) -> String) -> String {
        let mut filled = String::new();
        for (mut rest, is_data) in template.pieces() {
            if is_data {
                filled += &escape(&filled, rest);
                continue;
            }
            while let Some(first) = rest.chars().next() {
                let (text, length) = match self.0.iter().find(|(token, _)| rest.starts_with(token))
                {
                    Some((token, value)) => (escape(&filled, value), token.len()),
                    None => (first.into(), first.len_utf8()),
                };
                filled += &text;
                rest = &rest[length..];
            }
        }
        filled
    }
}

/// Before the path, a value is the address itself, as in `${secret:HOOK}` or `http://${host}/done`.
fn escape_in_url(before: &str, value: &str) -> String {
    let in_path = before.split_once("://").is_some_and(|(_, rest)| rest.contains(['/', '?']));
    if in_path { http::percent_encoded(value) } else { value.to_owned() }
}

/// How a body is written.
#[derive(Debug, Clone, Copy)]
enum Syntax {
    Json,
    Form,
    Xml,
    Plain,
}

impl Syntax {
    fn of(headers: &HeaderMap, body: &str) -> Self {
        let declared = headers
            .get(CONTENT_TYPE)
            .map(|it| it.to_str().unwrap_or_default().to_ascii_lowercase());
        match declared {
            Some(media) if media.contains("json") => Self::Json,
            Some(media) if media.contains("x-www-form-urlencoded") => Self::Form,
            Some(media) if media.contains("xml") => Self::Xml,
            None if body.trim_start().starts_with('{') => Self::Json,
            _ => Self::Plain,
        }
    }

    /// For a callback that names none.
    fn media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            _ => "text/plain; charset=utf-8",
        }
    }

    /// A value that begins the body is the body itself, as in `${payload}`.
    fn escape(self, before: &str, value: &str) -> String {
        match self {
            _ if before.is_empty() => value.to_owned(),
            Self::Json => {
                let quoted = serde_json::Value::from(value).to_string();
                quoted[1..quoted.len() - 1].to_owned()
            }
            Self::Form => http::percent_encoded(value),
            Self::Xml => quick_xml::escape::escape(value).into_owned(),
            Self::Plain => value.to_owned(),
        }
    }
}
