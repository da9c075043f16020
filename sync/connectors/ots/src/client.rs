//! Signed calls, and what their failures mean.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use dagferry_base::{DataSource, Message, message};
use dagferry_http::{Http, address, request_error, status_error};
use dagferry_sync_core::{Endpoint, Error, Param, Result, Service};
use hmac::{Hmac, KeyInit, Mac};
use md5::{Digest, Md5};
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap};
use sha1::Sha1;

use crate::protocol::{Empty, Refusal};

pub(crate) const SERVICE: Service =
    Service { prefixes: &["ots:"], locate: |source| Ok(Box::new(Client::of_source(source)?)) };

const LOGIN_KEYS: [&str; 5] =
    ["endpoint", "instanceName", "accessId", "accessKey", "securityToken"];
const TIMEOUT: Duration = Duration::from_secs(10);
const CONTENT_MD5: &str = "x-ots-contentmd5";

pub(crate) struct Client {
    endpoint: Url,
    pub(crate) instance: String,
    id: String,
    key: String,
    token: Option<String>,
    http: Http,
}

impl Client {
    pub(crate) fn configure(parameter: &Param<'_>) -> Option<Self> {
        let client = SERVICE.configure(parameter, &LOGIN_KEYS, Self::of_source, || {
            let endpoint = parameter.require("endpoint").parse(http_url);
            let instance = parameter.require("instanceName").non_blank();
            let id = parameter.require("accessId").non_blank();
            let key = parameter.require("accessKey").secret();
            let token = parameter.get("securityToken").secret().filter(|it| !it.trim().is_empty());
            Some(Self { token, ..Self::new(endpoint?, instance?, id?, key?.trim().to_owned()) })
        });
        let [connect, read] =
            ["connectTimeoutInMillisecond", "socketTimeoutInMillisecond"].map(|key| {
                parameter.get(key).positive().map_or(TIMEOUT, |it| Duration::from_millis(it as u64))
            });
        let http = Http::default().with_connect_timeout(connect).with_read_timeout(Some(read));
        Some(Self { http, ..client? })
    }

    fn of_source(source: &DataSource) -> Result<Self> {
        let url = SERVICE.strip_prefix(&source.url).unwrap_or_default();
        let endpoint = http_url(url).map_err(Error::bad_job)?;
        let instance = endpoint.query_pairs().find(|(name, _)| name == "instanceName");
        let (_, instance) = instance.ok_or_else(|| Error::bad_job(message!("ots-no-instance")))?;
        Ok(Self::new(
            endpoint.clone(),
            instance.into(),
            source.user.clone(),
            source.password.clone(),
        ))
    }

    fn new(endpoint: Url, instance: String, id: String, key: String) -> Self {
        let http = Http::default().with_read_timeout(Some(TIMEOUT));
        Self { endpoint, instance, id, key, token: None, http }
    }

    /// Tries once. `path` is such as `/GetRange`.
    pub(crate) async fn call<T: prost::Message + Default>(
        &self,
        path: &str,
        request: &impl prost::Message,
    ) -> Result<T> {
        let body = request.encode_to_vec();
        let date = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.3fZ").to_string();
        let digest = md5(&body);
        let mut headers = BTreeMap::from([
            ("x-ots-accesskeyid", self.id.as_str()),
            ("x-ots-apiversion", "2015-12-31"),
            (CONTENT_MD5, &digest),
            ("x-ots-date", &date),
            ("x-ots-instancename", &self.instance),
        ]);
        headers.extend(self.token.as_deref().map(|token| ("x-ots-ststoken", token)));
        let signature = self.sign(&format!("{path}\nPOST\n\n{}", lines(&headers)))?;

        let url = self.endpoint.join(path).map_err(Error::internal)?;
        let request = self.http.client()?.post(url).header("x-ots-signature", signature);
        let request = headers.into_iter().fold(request, |it, (name, value)| it.header(name, value));
        let response = request.body(body).send().await.map_err(request_error)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = response.bytes().await.map_err(request_error)?;
        if !status.is_success() {
            return Err(match prost::Message::decode(&*body) {
                Ok(refusal @ Refusal { .. }) if refusal.code.starts_with("OTS") => refusal.into(),
                _ => status_error(status, &String::from_utf8_lossy(&body)),
            });
        }
        self.check_answer(path, &headers, &body)?;
        T::decode(body).map_err(|_| bad_answer())
    }

    fn check_answer(&self, path: &str, headers: &HeaderMap, body: &[u8]) -> Result<()> {
        let own = headers.iter().filter(|(name, _)| name.as_str().starts_with("x-ots-"));
        let own =
            own.map(|(name, value)| (name.as_str(), value.to_str().unwrap_or_default().trim()));
        let own = BTreeMap::from_iter(own);
        let signature = self.sign(&format!("{}{path}", lines(&own)))?;
        if headers.get(AUTHORIZATION).is_none_or(|it| *it != format!("OTS {}:{signature}", self.id))
        {
            return Err(bad_answer());
        }
        match own.get(CONTENT_MD5) == Some(&md5(body).as_str()) {
            true => Ok(()),
            false => Err(Error::transient(message!("ots-answer-damaged"))),
        }
    }

    fn sign(&self, text: &str) -> Result<String> {
        let mac = Hmac::<Sha1>::new_from_slice(self.key.as_bytes()).map_err(Error::internal)?;
        Ok(BASE64_STANDARD.encode(mac.chain_update(text).finalize().into_bytes()))
    }
}

#[async_trait]
impl Endpoint for Client {
    async fn test(&self) -> Result<()> {
        self.call::<Empty>("/ListTable", &Empty {}).await.map(drop)
    }
}

impl fmt::Display for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "ots://{}", address(&self.endpoint))
    }
}

impl From<Refusal> for Error {
    fn from(Refusal { code, message }: Refusal) -> Self {
        let detail = format!("{code}: {message}");
        match code.trim_start_matches("OTS") {
            "ServerBusy"
            | "NotEnoughCapacityUnit"
            | "CapacityUnitExhausted"
            | "QuotaExhausted"
            | "OperationThrottled"
            | "RowOperationConflict"
            | "OperationConflict"
            | "TableNotReady"
            | "PartitionUnavailable" => Self::transient(message!("ots-busy", detail)),
            "Timeout" | "InternalServerError" | "ServerUnavailable" => {
                Self::transient(message!("ots-server-fault", detail))
            }
            "ParameterInvalid"
            | "InvalidPK"
            | "OutOfColumnCountLimit"
            | "OutOfRowSizeLimit"
            | "RequestBodyTooLarge" => Self::fatal(message!("ots-invalid", detail)),
            "AuthFailed" => Self::permanent(message!("ots-login-refused", detail)),
            "ObjectNotExist" => Self::fatal(message!("ots-not-found", detail)),
            _ => Self::fatal(message!("ots-refused", detail)),
        }
    }
}

/// The server surely did not carry the request out.
pub(crate) fn was_turned_away(error: &Error) -> bool {
    error.message().contains("ots-busy")
}

/// The fault is in what was sent.
pub(crate) fn is_invalid(error: &Error) -> bool {
    error.message().contains("ots-invalid")
}

pub(crate) fn bad_answer() -> Error {
    Error::fatal(message!("ots-bad-answer"))
}

fn http_url(text: &str) -> Result<Url, Message> {
    let is_plain = |url: &Url| matches!(url.scheme(), "http" | "https") && url.password().is_none();
    Url::parse(text).ok().filter(is_plain).ok_or_else(|| message!("ots-bad-url"))
}

fn md5(body: &[u8]) -> String {
    BASE64_STANDARD.encode(Md5::digest(body))
}

fn lines(headers: &BTreeMap<&str, &str>) -> String {
    headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect()
}
