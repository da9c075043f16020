//! Where a server is and how to log in: from a plugin's keys, a data source, or a URL.

use std::path::PathBuf;
use std::time::Duration;

use dagferry_base::{DataSource, Message, message};
use dagferry_files::StoreOptions;
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::{Error, Param, Result};
use encoding_rs::{Encoding, UTF_8};
use url::Url;

/// A data source has these in its URL and its login.
const ADDRESS_KEYS: [&str; 5] = ["protocol", "host", "port", "username", "password"];
/// These say whom to trust, so beside a data source only its URL may hold them.
const TRUST_KEYS: [&str; 5] = ["privateKey", "knownHosts", "fingerprint", "caFile", "tlsMode"];
const OTHER_KEYS: [&str; 3] = ["timeout", "connectPattern", "fileNameEncoding"];
const IMPLICIT_TLS_PORT: u16 = 990;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Protocol {
    Ftp,
    Ftps,
    Sftp,
}

impl Protocol {
    pub(crate) const NAMES: [(&str, Self); 3] =
        [("ftp", Self::Ftp), ("ftps", Self::Ftps), ("sftp", Self::Sftp)];
}

/// It holds a password, so it has no `Debug`.
pub(crate) struct Settings {
    pub(crate) protocol: Protocol,
    /// In lower case, and without brackets.
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) user: String,
    pub(crate) password: String,
    pub(crate) private_key: Option<PathBuf>,
    pub(crate) known_hosts: Option<PathBuf>,
    /// Of the only host key or certificate to accept.
    pub(crate) fingerprint: Option<String>,
    pub(crate) ca_file: Option<PathBuf>,
    /// TLS begins before the server's greeting.
    pub(crate) is_tls_implicit: bool,
    pub(crate) timeout: Duration,
    pub(crate) is_active: bool,
    pub(crate) name_encoding: &'static Encoding,
}

impl Settings {
    fn new(protocol: Protocol, host: &str, port: Option<u16>) -> Self {
        Self {
            protocol,
            host: host.trim_matches(['[', ']']).to_lowercase(),
            port: port.unwrap_or(if protocol == Protocol::Sftp { 22 } else { 21 }),
            user: "anonymous".to_owned(),
            password: String::new(),
            private_key: None,
            known_hosts: None,
            fingerprint: None,
            ca_file: None,
            is_tls_implicit: protocol == Protocol::Ftps && port == Some(IMPLICIT_TLS_PORT),
            timeout: Duration::from_secs(60),
            is_active: false,
            name_encoding: UTF_8,
        }
    }

    pub(crate) fn configure(parameter: &Param<'_>) -> Option<Self> {
        let replaced = [&ADDRESS_KEYS[..], &TRUST_KEYS].concat();
        let of_keys = || Self::of_keys(parameter);
        let settings = crate::SERVICE.configure(parameter, &replaced, Self::of_source, of_keys);
        parameter.ignore(&OTHER_KEYS);
        Some(settings?.with_keys(parameter, &OTHER_KEYS))
    }

    fn of_keys(parameter: &Param<'_>) -> Option<Self> {
        let protocol = parameter.require("protocol").choice(&Protocol::NAMES);
        let (host, port) = (parameter.require("host").non_blank(), parameter.get("port").integer());
        let user = parameter.require("username").non_blank();
        let password = parameter.get("password").secret().unwrap_or_default();
        parameter.ignore(&TRUST_KEYS);
        let mut settings = Self { user: user?, password, ..Self::new(protocol?, &host?, port) }
            .with_keys(parameter, &TRUST_KEYS);
        let Self { private_key, known_hosts, ca_file, .. } = &mut settings;
        for path in [private_key, known_hosts, ca_file].into_iter().flatten() {
            *path = parameter.base().join(&path);
        }
        Some(settings)
    }

    fn with_keys(mut self, parameter: &Param<'_>, keys: &[&str]) -> Self {
        for key in keys {
            parameter.get(key).parse(|value| self.set(key, value));
        }
        self
    }

    pub(crate) fn of_source(source: &DataSource) -> Result<Self> {
        let mut settings = Self::of_url(&source.url).map_err(Error::bad_job)?;
        if !source.user.is_empty() {
            settings.user.clone_from(&source.user);
        }
        Ok(Self { password: source.password.clone(), ..settings })
    }

    /// For a location such as `sftp://host`.
    pub(crate) fn of_store(url: &str, options: &StoreOptions) -> Result<Self> {
        match &options.data_source {
            Some(source) => Self::of_source(source),
            None => Self::of_url(url).map_err(Error::bad_job),
        }
    }

    /// A URL is shown in logs, so it may hold no login.
    fn of_url(url: &str) -> Result<Self, Message> {
        let bad = || message!("ftp-bad-url");
        let url = Url::parse(url.trim()).map_err(|_| bad())?;
        let protocol = Protocol::NAMES.into_iter().find(|(name, _)| *name == url.scheme());
        let ((_, protocol), host) = protocol.zip(url.host_str()).ok_or_else(bad)?;
        if url.authority().contains('@') || !matches!(url.path(), "" | "/") {
            return Err(bad());
        }
        let mut settings = Self::new(protocol, host, url.port());
        url.query_pairs().try_for_each(|(key, value)| settings.set(&key, &value))?;
        Ok(settings)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Message> {
        let bad = || message!("ftp-bad-value", key, value = excerpt(value));
        match (key, self.protocol) {
            ("privateKey", Protocol::Sftp) => self.private_key = Some(value.into()),
            ("knownHosts", Protocol::Sftp) => self.known_hosts = Some(value.into()),
            ("caFile", Protocol::Ftps) => self.ca_file = Some(value.into()),
            ("tlsMode", Protocol::Ftps) if ["implicit", "explicit"].contains(&value) => {
                self.is_tls_implicit = value == "implicit";
            }
            ("tlsMode", Protocol::Ftps) => return Err(bad()),
            // In a URL, the `+` of Base64 stands for a space.
            ("fingerprint", Protocol::Sftp | Protocol::Ftps) => {
                self.fingerprint = Some(value.replace(' ', "+"));
            }
            ("timeout", _) => {
                let milliseconds = value.parse::<u32>().map_err(|_| bad())?;
                // To DataX, 0 means no limit.
                let milliseconds = if milliseconds == 0 { u32::MAX } else { milliseconds };
                self.timeout = Duration::from_millis(milliseconds.into());
            }
            ("connectPattern", _) if value.eq_ignore_ascii_case("PORT") => self.is_active = true,
            ("connectPattern", _) if value.eq_ignore_ascii_case("PASV") => self.is_active = false,
            ("connectPattern", _) => return Err(bad()),
            ("fileNameEncoding", Protocol::Ftp | Protocol::Ftps) => {
                let encoding = Encoding::for_label(value.as_bytes());
                self.name_encoding =
                    encoding.filter(|it| it.is_ascii_compatible()).ok_or_else(bad)?;
            }
            _ => return Err(message!("ftp-unknown-option", key, protocol = self.scheme())),
        }
        Ok(())
    }

    fn scheme(&self) -> &'static str {
        let named = Protocol::NAMES.into_iter().find(|(_, protocol)| *protocol == self.protocol);
        named.map_or("", |(name, _)| name)
    }

    pub(crate) fn url(&self, path: &str) -> String {
        let Self { host, port, .. } = self;
        let host = if host.contains(':') { &format!("[{host}]") } else { host };
        format!("{}://{host}:{port}{path}", self.scheme())
    }
}
