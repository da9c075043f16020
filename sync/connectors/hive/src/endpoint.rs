//! One HiveServer2, and how to talk to it.

use dagferry_base::message;
use dagferry_hadoop::kerberos::Service;
use dagferry_sync_core::{Error, Result};

use super::url::Settings;

/// SASL's qualities of protection, each with its bit in RFC 4752.
pub(super) const PROTECTIONS: [(&str, u8); 3] = [("auth", 1), ("auth-int", 2), ("auth-conf", 4)];

#[derive(Clone)]
pub(super) struct Endpoint {
    /// `host:port`
    pub(super) address: String,
    pub(super) uses_tls: bool,
    /// `None` for the binary transport.
    pub(super) http_path: Option<String>,
    pub(super) login: Login,
}

#[derive(Clone, PartialEq)]
pub(super) enum Login {
    /// `NOSASL`
    Unchecked,
    Password,
    Kerberos {
        principal: String,
        /// The index in [`PROTECTIONS`] of the weakest that we accept.
        protection: usize,
    },
}

impl Endpoint {
    pub(super) fn new(address: &str, settings: &Settings) -> Result<Self> {
        let login = match settings.get("principal") {
            _ if settings.is("auth", "noSasl") => Login::Unchecked,
            Some(principal) => {
                let is_asked = |(name, _): &(&str, u8)| {
                    settings.is("saslQop", name) || settings.is("sasl.qop", name)
                };
                let protection = PROTECTIONS.iter().rposition(is_asked).unwrap_or(0);
                Login::Kerberos { principal: principal.to_owned(), protection }
            }
            None if settings.is("auth", "kerberos") => {
                return Err(Error::bad_job(message!("hive-no-principal")));
            }
            None => Login::Password,
        };
        let path = settings.get("httpPath").unwrap_or("cliservice").trim_start_matches('/');
        Ok(Self {
            address: address.to_owned(),
            uses_tls: settings.is("ssl", "true"),
            http_path: settings.is("transportMode", "http").then(|| path.to_owned()),
            login,
        })
    }

    pub(super) fn host(&self) -> &str {
        let host = self.address.rsplit_once(':').map_or(&*self.address, |(host, _)| host);
        host.trim_matches(['[', ']'])
    }

    pub(super) fn service<'a>(&'a self, principal: &'a str) -> Service<'a> {
        Service { principal, host: self.host() }
    }
}
