//! URLs of the form `jdbc:scheme://host:port,host:port/database?key=value`, and the ways to try them.

mod client_certificate;

use std::fmt;
use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use dagferry_base::{Message, message};
use dagferry_sync_core::{Error, Result};
use percent_encoding::percent_decode_str;

use self::client_certificate::ClientCertificate;
use super::Login;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    fn parse(text: &str, default_port: u16) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, port.trim().parse().ok()?),
            _ => (text, default_port),
        };
        let host = host.trim().trim_start_matches('[').trim_end_matches(']');
        let host = if host.is_empty() { "localhost" } else { host };
        Some(Self { host: host.to_owned(), port })
    }

    fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') {
            write!(formatter, "[{host}]:{port}")
        } else {
            write!(formatter, "{host}:{port}")
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tls {
    Off,
    /// Only if the server turns a plain connection away.
    IfNeeded,
    /// Unless the server cannot do it.
    Preferred,
    Required,
    /// Required, with a certificate from a trusted authority.
    VerifyAuthority,
    /// Required, with a certificate from a trusted authority that names the host.
    VerifyHost,
}

/// How an attempt to connect went wrong.
pub enum Failure {
    /// The two sides did not agree on encryption.
    Tls(Error),
    /// The server answered, and said no.
    Denied(Error),
    Unreachable(Error),
}

pub struct ServerUrl {
    addresses: Vec<Address>,
    pub database: String,
    pub user: String,
    pub password: String,
    /// `None` leaves the choice to [`Self::connect`].
    pub tls: Option<Tls>,
    certificate: Option<ClientCertificate>,
    connect_timeout: Option<Duration>,
    pub socket_timeout: Option<Duration>,
    parameters: Vec<(String, String)>,
    /// The address that worked, and whether with TLS. A job must never be spread over two servers.
    chosen: OnceLock<(Address, bool)>,
}

impl ServerUrl {
    /// No error quotes the URL, which may hold a password.
    pub fn parse(url: &str, default_port: u16, login: &Login) -> Result<Self> {
        let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
        let (location, query) = url.split_once('?').unwrap_or((url, ""));
        let (_, location) = location.split_once("//").ok_or_else(no_host)?;
        if location.contains(['@', ';', '=']) {
            return Err(Error::bad_job(message!("sql-url-misplaced-settings")));
        }
        let (hosts, database) = location.split_once('/').unwrap_or((location, ""));
        let addresses: Option<_> =
            hosts.split(',').map(|host| Address::parse(host, default_port)).collect();
        let parameters = query.split('&').filter_map(|pair| pair.split_once('='));
        let mut parsed = Self {
            addresses: addresses.ok_or_else(|| Error::bad_job(message!("sql-url-bad-port")))?,
            database: decode(database),
            user: login.user.clone(),
            password: login.password.clone(),
            tls: None,
            certificate: None,
            connect_timeout: None,
            socket_timeout: None,
            parameters: parameters.map(|(key, value)| (decode(key), decode(value))).collect(),
            chosen: OnceLock::new(),
        };
        if parsed.user.is_empty() {
            let no_user = || Error::bad_job(message!("sql-no-user"));
            parsed.user = parsed.parameter("user").ok_or_else(no_user)?.to_owned();
        }
        if parsed.password.is_empty() {
            parsed.password = parsed.parameter("password").unwrap_or_default().to_owned();
        }
        Ok(parsed)
    }

    pub fn parameter(&self, key: &str) -> Option<&str> {
        let mut parameters = self.parameters.iter().rev();
        parameters.find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value.as_str())
    }

    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(given) = self.parameter(key) else { return Ok(None) };
        match choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(given)) {
            Some((_, choice)) => Ok(Some(*choice)),
            None => {
                let choices = Message::list(choices.iter().map(|(name, _)| *name));
                let given = format!("{given:?}");
                Err(Error::bad_job(message!("sql-url-bad-setting", key, given, choices)))
            }
        }
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.choice(key, &[("true", true), ("false", false), ("yes", true), ("no", false)])
    }

    /// Reads `connectTimeout` and `socketTimeout`, in the unit that the JDBC driver uses.
    pub fn read_timeouts(&mut self, unit: fn(u64) -> Duration) {
        [self.connect_timeout, self.socket_timeout] = ["connectTimeout", "socketTimeout"]
            .map(|key| self.parameter(key)?.parse().ok().filter(|&count| count > 0).map(unit));
    }

    /// Tries each address in turn. `open` is told whether to use TLS.
    pub async fn connect<T, F>(&self, open: impl Fn(Address, bool) -> F) -> Result<T>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let mut result = Err(no_host());
        let chosen = self.chosen.get();
        for address in
            chosen.map_or(&self.addresses[..], |(address, _)| std::slice::from_ref(address))
        {
            let attempt = async |tls| {
                let limit = self.connect_timeout.unwrap_or(CONNECT_TIMEOUT);
                let silent = || {
                    Failure::Unreachable(Error::transient(message!(
                        "sql-connect-timeout",
                        seconds = limit.as_secs_f64()
                    )))
                };
                let opened = tokio::time::timeout(limit, open(address.clone(), tls)).await;
                let connection = opened.map_err(|_| silent())??;
                self.chosen.get_or_init(|| (address.clone(), tls));
                Ok(connection)
            };
            let mode = match chosen {
                Some((_, true)) => Tls::Required,
                Some((_, false)) => Tls::Off,
                // Nobody listens in on the loopback interface, so encrypting it would only cost time.
                None if address.is_loopback() => self.tls.unwrap_or(Tls::IfNeeded),
                None => self.tls.unwrap_or(Tls::Preferred),
            };
            let outcome = match (mode, attempt(mode >= Tls::Preferred).await) {
                (Tls::Preferred, Err(Failure::Tls(_))) => attempt(false).await,
                (Tls::IfNeeded, Err(Failure::Denied(denial))) => match attempt(true).await {
                    Err(Failure::Tls(_)) => Err(Failure::Denied(denial)),
                    second => second,
                },
                (_, first) => first,
            };
            match outcome {
                Ok(connection) => return Ok(connection),
                Err(Failure::Tls(error) | Failure::Denied(error) | Failure::Unreachable(error)) => {
                    result = Err(error.code("DBUtilErrorCode-10"));
                }
            }
        }
        result
    }
}

fn no_host() -> Error {
    Error::bad_job(message!("sql-url-no-host"))
}

impl fmt::Display for ServerUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let addresses: Vec<_> = self.addresses.iter().map(Address::to_string).collect();
        write!(formatter, "{}/{}", addresses.join(","), self.database)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<ServerUrl> {
        ServerUrl::parse(url, 3306, &Login { user: "etl".to_owned(), ..Login::default() })
    }

    #[test]
    fn reads_the_forms_in_use() {
        for (url, place) in [
            ("jdbc:mysql://db/shop", "db:3306/shop"),
            ("jdbc:mysql://db:1?useSSL=false&serverTimezone=Asia/Shanghai", "db:1/"),
            ("jdbc:mysql:loadbalance://a:1,b/shop", "a:1,b:3306/shop"),
            ("jdbc:mysql://[::1]/%E5%BA%97", "[::1]:3306/店"),
            ("jdbc:mysql://[::1]:7/shop?password=secret", "[::1]:7/shop"),
            ("jdbc:mysql:///shop", "localhost:3306/shop"),
        ] {
            assert_eq!(parse(url).unwrap().to_string(), place);
        }
    }

    #[test]
    fn refuses_without_quoting() {
        for url in [
            "jdbc:mysql:secret",
            "jdbc:mysql://u:secret@db/x",
            "jdbc:mysql://db/x;password=secret",
            "jdbc:mysql://u:secret?@db",
        ] {
            assert!(!parse(url).err().unwrap().to_string().contains("secret"), "{url}");
        }
    }
}
