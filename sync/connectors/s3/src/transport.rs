//! The client, and its errors. `object_store` gives a server's refusal only as text, so requests go
//! through a service that keeps its status and code.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::time::Duration;
use std::{env, iter};

use async_trait::async_trait;
use dagferry_base::{ToMessage, message};
use dagferry_http::Http;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::{ClientOptions, RetryConfig};
use serde::Deserialize;

use crate::settings::{Login, Settings};

/// It also bounds the upload of one part.
const TIMEOUT: Duration = Duration::from_secs(300);
const RETRIES: usize = 7;

/// How AWS tells a container or a pod where its role is.
const ROLE_VARIABLES: [(&str, AmazonS3ConfigKey); 6] = [
    ("AWS_WEB_IDENTITY_TOKEN_FILE", AmazonS3ConfigKey::WebIdentityTokenFile),
    ("AWS_ROLE_ARN", AmazonS3ConfigKey::RoleArn),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", AmazonS3ConfigKey::ContainerCredentialsRelativeUri),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", AmazonS3ConfigKey::ContainerCredentialsFullUri),
    ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", AmazonS3ConfigKey::ContainerAuthorizationTokenFile),
    ("AWS_EC2_METADATA_SERVICE_ENDPOINT", AmazonS3ConfigKey::MetadataEndpoint),
];

pub(crate) struct Clients {
    pub(crate) plain: AmazonS3,
    /// Asks for encryption if the job does. Only requests that make an object may say that.
    pub(crate) creating: AmazonS3,
}

impl Clients {
    pub(crate) fn new(settings: &Settings) -> io::Result<Self> {
        let http = Http::default()
            .with_read_timeout(Some(TIMEOUT))
            .with_authorities(settings.ca_file.clone());
        let client = http.client().map_err(|error| io::Error::other(error.to_message().local()))?;
        let url = settings.bucket_url();
        // A download may break and resume however long it has run.
        let retries = RetryConfig {
            max_retries: RETRIES,
            retry_timeout: Duration::MAX,
            ..Default::default()
        };
        let mut builder = AmazonS3Builder::new()
            .with_http_connector(Transport(client.clone()))
            .with_retry(retries)
            .with_bucket_name(&settings.bucket)
            .with_region(settings.region())
            // Without TLS, the signed hash is what proves that a part arrived unchanged.
            .with_unsigned_payload(url.starts_with("https:"))
            // This style takes the URL as it is.
            .with_virtual_hosted_style_request(true)
            .with_endpoint(url)
            .with_disable_bulk_delete(true);
        for (name, key) in ROLE_VARIABLES {
            builder =
                env::var(name).into_iter().fold(builder, |it, value| it.with_config(key, value));
        }
        let login = settings.login().map_err(|fault| io::Error::other(fault.local()))?;
        if let Login::Keys { id, secret, token } = login {
            builder = builder.with_access_key_id(id).with_secret_access_key(secret);
            builder = token.into_iter().fold(builder, AmazonS3Builder::with_token);
        }
        let plain = builder.clone().build().map_err(io_error)?;
        if settings.encrypts {
            let key = "aws_server_side_encryption".parse().map_err(io_error)?;
            builder = builder.with_config(key, "AES256");
        }
        let creating = builder.with_credentials(plain.credentials().clone()).build();
        Ok(Self { plain, creating: creating.map_err(io_error)? })
    }
}

#[derive(Clone, Debug)]
struct Transport(reqwest::Client);

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let response = self.0.call(request).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let body = body.bytes().await?;
        let region = head.headers.get("x-amz-bucket-region").and_then(|it| it.to_str().ok());
        let refusal = Refusal {
            status: head.status.as_u16(),
            region: region.map(str::to_owned),
            ..quick_xml::de::from_reader(&body[..]).unwrap_or_default()
        };
        // The first kind is tried again, which is safe for every request that we make.
        let kind =
            if refusal.is_temporary() { HttpErrorKind::Request } else { HttpErrorKind::Unknown };
        Err(HttpError::new(kind, refusal))
    }
}

/// The rest of the answer is left out: it may repeat the request, with its token.
#[derive(Debug, Default, Deserialize, thiserror::Error)]
#[serde(default, rename_all = "PascalCase")]
#[error("{status} {code} {message}")]
struct Refusal {
    #[serde(skip)]
    status: u16,
    #[serde(skip)]
    region: Option<String>,
    code: String,
    message: String,
}

impl Refusal {
    fn is_temporary(&self) -> bool {
        matches!(self.status, 408 | 429 | 500 | 502..=504) || self.code == "RequestTimeout"
    }

    fn to_io_error(&self) -> io::Error {
        let detail = self.to_string().trim().to_owned();
        let (kind, cause) = match (self.status, self.code.as_str(), &self.region) {
            _ if self.is_temporary() => (ErrorKind::ConnectionReset, message!("s3-busy", detail)),
            (_, "NoSuchBucket", _) => (ErrorKind::Other, message!("s3-no-bucket")),
            (301 | 307, _, Some(region)) | (_, "AuthorizationHeaderMalformed", Some(region)) => {
                (ErrorKind::Other, message!("s3-other-region", region))
            }
            (401 | 403, ..) => (ErrorKind::PermissionDenied, message!("s3-denied", detail)),
            (404, ..) => (ErrorKind::NotFound, message!("s3-not-found", detail)),
            (412, ..) => return changed(),
            _ => (ErrorKind::Other, message!("s3-refused", detail)),
        };
        io::Error::new(kind, cause.local())
    }
}

pub(crate) fn changed() -> io::Error {
    io::Error::other(message!("s3-object-changed").local())
}

pub(crate) fn io_error(error: object_store::Error) -> io::Error {
    let first: &(dyn Error + 'static) = &error;
    let causes = || iter::successors(Some(first), |&cause| cause.source());
    if let Some(refusal) = causes().find_map(|cause| cause.downcast_ref::<Refusal>()) {
        return refusal.to_io_error();
    }
    let root = causes().last().unwrap_or(first);
    let detail = root.to_string();
    let kind = match causes().find_map(|it| it.downcast_ref::<HttpError>()).map(HttpError::kind) {
        None | Some(HttpErrorKind::InvalidRequest) => ErrorKind::Other,
        Some(HttpErrorKind::Timeout) => ErrorKind::TimedOut,
        Some(HttpErrorKind::Connect) => {
            root.downcast_ref().map_or(ErrorKind::Other, io::Error::kind)
        }
        Some(_) => ErrorKind::ConnectionReset,
    };
    match kind {
        ErrorKind::Other => io::Error::other(message!("s3-request-failed", detail).local()),
        kind => io::Error::new(kind, detail),
    }
}

/// `None` for an object or an upload that does not exist.
pub(crate) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
