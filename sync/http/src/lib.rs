//! What connectors that speak HTTP share: a client's settings, its errors, and backoff.

mod backoff;

use std::error::Error as _;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;
use std::{fs, io, iter};

use dagferry_base::message;
use dagferry_sync_core::{Error, Result};
use reqwest::{Certificate, Client, StatusCode, Url, redirect};

pub use self::backoff::Backoff;

dagferry_base::catalog!("http");

/// How much of a server's answer goes into a message.
const MAX_DETAIL_CHARACTERS: usize = 500;

/// A client that is built on first use, because `check` configures plugins that never connect.
///
/// It follows no redirect and uses no proxy, so a login goes only where the job sends it.
#[derive(Clone, Debug)]
pub struct Http {
    connect_timeout: Duration,
    read_timeout: Option<Duration>,
    authorities: Option<PathBuf>,
    client: OnceLock<Client>,
}

impl Default for Http {
    fn default() -> Self {
        Self {
            connect_timeout: Duration::from_secs(20),
            read_timeout: None,
            authorities: None,
            client: OnceLock::new(),
        }
    }
}

impl Http {
    #[must_use]
    pub fn with_connect_timeout(self, connect_timeout: Duration) -> Self {
        Self { connect_timeout, ..self }
    }

    /// The longest wait for an answer, or for its next piece. There is no limit by default.
    #[must_use]
    pub fn with_read_timeout(self, read_timeout: Option<Duration>) -> Self {
        Self { read_timeout, ..self }
    }

    /// A PEM file of authorities to trust in place of the system's.
    #[must_use]
    pub fn with_authorities(self, authorities: Option<PathBuf>) -> Self {
        Self { authorities, ..self }
    }

    pub fn client(&self) -> Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let mut builder = Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            .connect_timeout(self.connect_timeout);
        if let Some(timeout) = self.read_timeout {
            builder = builder.read_timeout(timeout);
        }
        if let Some(path) = &self.authorities {
            let doing = || message!("http-reading-authorities", path = path.display());
            let pem = fs::read(path).map_err(|error| Error::io(doing(), &error))?;
            let authorities = Certificate::from_pem_bundle(&pem).unwrap_or_default();
            if authorities.is_empty() {
                return Err(Error::bad_job(message!("http-no-authorities").at(doing())));
            }
            builder = builder.tls_certs_only(authorities);
        }
        let client = builder.build().map_err(Error::internal)?;
        Ok(self.client.get_or_init(|| client))
    }
}

/// The host and port: the part of a URL that cannot hold a secret.
pub fn address(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port_or_known_default().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

/// A request that got no whole answer. Lost connections and timeouts are transient.
///
/// Unless [`reqwest::Error::is_connect`], the server may have carried the request out.
pub fn request_error(error: reqwest::Error) -> Error {
    let doing = match error.url() {
        Some(url) => message!("http-asking", address = address(url)),
        None => message!("http-asking-server"),
    };
    Error::io(doing, &io_error(error))
}

/// The cause of a failed request, without its URL.
pub fn io_error(error: reqwest::Error) -> io::Error {
    let error = error.without_url();
    let root = iter::successors(error.source(), |&cause| cause.source()).last();
    let detail = root.map_or_else(|| error.to_string(), ToString::to_string);
    let kind = match root.and_then(|root| root.downcast_ref::<io::Error>()) {
        _ if error.is_timeout() => io::ErrorKind::TimedOut,
        _ if error.is_builder() => io::ErrorKind::InvalidInput,
        root if error.is_connect() => root.map_or(io::ErrorKind::Other, io::Error::kind),
        _ => io::ErrorKind::ConnectionReset,
    };
    io::Error::new(kind, detail)
}

/// An answer for which the connector has no better message. A busy server is transient.
pub fn status_error(status: StatusCode, body: &str) -> Error {
    let detail: String = body.trim().chars().take(MAX_DETAIL_CHARACTERS).collect();
    match status.as_u16() {
        401 | 403 => Error::permanent(message!("http-login-refused", status, detail)),
        408 | 429 | 502..=504 => Error::transient(message!("http-busy", status, detail)),
        _ => Error::fatal(message!("http-status", status, detail)),
    }
}
