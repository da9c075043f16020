//! Signed requests, and what their failures mean.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use dagferry_base::{DataSource, Message, message};
use dagferry_http::{Http, address, request_error, status_error};
use dagferry_sync_core::{Endpoint, Error, Param, Result, Service};
use hmac::{Hmac, KeyInit, Mac};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, DATE};
use reqwest::{Body, Method, Response, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sha1::Sha1;

pub(crate) const SERVICE: Service =
    Service { prefixes: &["odps:"], locate: |source| Ok(Box::new(Client::of_source(source)?)) };

const LOGIN_KEYS: [&str; 5] =
    ["odpsServer", "tunnelServer", "accessId", "accessKey", "securityToken"];
const TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) struct Client {
    pub(crate) server: Url,
    /// With `None`, the server names it.
    pub(crate) tunnel: Option<Url>,
    id: String,
    key: String,
    token: Option<String>,
    http: Http,
}

pub(crate) struct Request {
    method: Method,
    base: Url,
    /// Below `base`, and free of characters that a URL would escape.
    path: String,
    /// Sorted, as the signature needs them.
    query: BTreeMap<&'static str, String>,
    headers: BTreeMap<&'static str, &'static str>,
    body: Option<Body>,
}

impl Request {
    pub(crate) fn new(method: Method, base: &Url, path: String) -> Self {
        let (query, headers) = Default::default();
        Self { method, base: base.clone(), path, query, headers, body: None }
    }

    pub(crate) fn flag(self, name: &'static str) -> Self {
        self.with(name, "")
    }

    pub(crate) fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.insert(name, value.to_string());
        self
    }

    /// `name` is in lower case.
    pub(crate) fn header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.insert(name, value);
        self
    }

    pub(crate) fn body(self, content_type: &'static str, body: impl Into<Body>) -> Self {
        Self { body: Some(body.into()), ..self.header(CONTENT_TYPE.as_str(), content_type) }
    }

    fn path_and_query(&self, spell: impl Fn(&str) -> String) -> String {
        let pair = |(name, value): (&&str, &String)| match value.as_str() {
            "" => (*name).to_owned(),
            value => format!("{name}={}", spell(value)),
        };
        format!("{}?{}", self.path, Vec::from_iter(self.query.iter().map(pair)).join("&"))
    }

    fn text_to_sign(&self, date: &str) -> String {
        let content_type = self.headers.get(CONTENT_TYPE.as_str()).unwrap_or(&"");
        let own = self.headers.iter().filter(|(name, _)| name.starts_with("x-odps-"));
        let own: String = own.map(|(name, value)| format!("{name}:{value}\n")).collect();
        let resource = self.path_and_query(str::to_owned);
        format!("{}\n\n{content_type}\n{date}\n{own}{resource}", self.method)
    }
}

impl Client {
    pub(crate) fn configure(parameter: &Param<'_>) -> Option<Self> {
        parameter.ignore(&["accountType"]);
        SERVICE.configure(parameter, &LOGIN_KEYS, Self::of_source, || {
            let server = parameter.require("odpsServer").parse(http_url);
            let tunnel = parameter.get("tunnelServer").parse(http_url);
            let id = parameter.require("accessId").non_blank();
            let key = parameter.require("accessKey").secret();
            let token = parameter.get("securityToken").secret().filter(|it| !it.trim().is_empty());
            Some(Self { token, ..Self::new(server?, tunnel, id?, key?) })
        })
    }

    fn of_source(source: &DataSource) -> Result<Self> {
        let url = SERVICE.strip_prefix(&source.url).unwrap_or_default();
        let mut server = http_url(url).map_err(Error::bad_job)?;
        let tunnel = server.query_pairs().find(|(name, _)| name == "tunnelServer");
        let tunnel = tunnel.map(|(_, url)| http_url(&url)).transpose().map_err(Error::bad_job)?;
        server.set_query(None);
        Ok(Self::new(server, tunnel, source.user.clone(), source.password.clone()))
    }

    fn new(server: Url, tunnel: Option<Url>, id: String, key: String) -> Self {
        let http = Http::default().with_read_timeout(Some(TIMEOUT));
        Self { server, tunnel, id, key, token: None, http }
    }

    pub(crate) fn set_timeout(&mut self, timeout: Duration) {
        self.http = Http::default().with_read_timeout(Some(timeout));
    }

    /// Tries once. An answer that is no success is an error.
    pub(crate) async fn send(&self, request: Request) -> Result<Response> {
        let date = jiff::Timestamp::now().strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
        let mac = Hmac::<Sha1>::new_from_slice(self.key.as_bytes()).map_err(Error::internal)?;
        let signature = mac.chain_update(request.text_to_sign(&date)).finalize().into_bytes();
        let resource =
            request.path_and_query(|it| utf8_percent_encode(it, NON_ALPHANUMERIC).to_string());
        let url = format!("{}{resource}", request.base.as_str().trim_end_matches('/'));

        let mut builder =
            (self.http.client()?.request(request.method, url)).header(DATE, date).header(
                AUTHORIZATION,
                format!("ODPS {}:{}", self.id, BASE64_STANDARD.encode(signature)),
            );
        let token = self.token.as_deref().map(|token| ("authorization-sts-token", token));
        for (name, value) in request.headers.into_iter().chain(token) {
            builder = builder.header(name, value);
        }
        let builder = match request.body {
            Some(body) => builder.body(body),
            None => builder.header(CONTENT_LENGTH, 0),
        };
        let response = builder.send().await.map_err(request_error)?;
        match response.status() {
            status if status.is_success() => Ok(response),
            status => Err(refusal(status, &text(response).await?)),
        }
    }

    pub(crate) async fn text(&self, request: Request) -> Result<String> {
        text(self.send(request).await?).await
    }

    pub(crate) async fn xml<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        quick_xml::de::from_str(&self.text(request).await?).map_err(bad_answer)
    }

    pub(crate) async fn json<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        serde_json::from_str(&self.text(request).await?).map_err(bad_answer)
    }
}

#[async_trait]
impl Endpoint for Client {
    async fn test(&self) -> Result<()> {
        let request = Request::new(Method::GET, &self.server, "/projects".to_owned());
        self.send(request.with("maxitems", 1)).await.map(drop)
    }
}

impl fmt::Display for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "odps://{}", address(&self.server))
    }
}

pub(crate) fn http_url(text: &str) -> Result<Url, Message> {
    let is_plain = |url: &Url| matches!(url.scheme(), "http" | "https") && url.password().is_none();
    Url::parse(text).ok().filter(is_plain).ok_or_else(|| message!("odps-bad-url"))
}

pub(crate) fn bad_answer(error: impl fmt::Display) -> Error {
    Error::fatal(message!("odps-bad-answer", error))
}

pub(crate) fn is_missing_partition(error: &Error) -> bool {
    error.message().contains("odps-partition-missing")
}

async fn text(response: Response) -> Result<String> {
    response.text().await.map_err(request_error)
}

/// The REST API answers in XML, and the tunnel in JSON.
fn refusal(status: StatusCode, body: &str) -> Error {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Refusal {
        code: String,
        message: String,
    }
    let parsed = serde_json::from_str(body).ok().or_else(|| quick_xml::de::from_str(body).ok());
    let Some(Refusal { code, message }) = parsed else { return status_error(status, body) };
    let detail = format!("{code}: {message}");
    match status.as_u16() {
        _ if code == "NoSuchPartition" => Error::fatal(message!("odps-partition-missing", detail)),
        401 | 403 => Error::permanent(message!("odps-login-refused", detail)),
        404 => Error::fatal(message!("odps-not-found", detail)),
        408 | 429 | 500.. => Error::transient(message!("odps-busy", detail)),
        _ => Error::fatal(message!("odps-refused", detail)),
    }
}
