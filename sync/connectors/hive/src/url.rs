//! `jdbc:hive2://host:port,host:port/database;session=settings?hive=settings#hive=variables`

use std::path::PathBuf;
use std::time::Duration;

use dagferry_base::message;
use dagferry_hadoop::kerberos::Keytab;
use dagferry_hadoop::zookeeper;
use dagferry_sql::Login;
use dagferry_sync_core::{Error, Result};

const DEFAULT_PORT: u16 = 10_000;
const PROXY_USER: &str = "hive.server2.proxy.user";
/// The keys that name a keytab, in the URL or in a login's properties.
pub(super) const KEYTAB_KEYS: [&str; 2] = ["user.principal", "user.keytab"];

/// Where HiveServer2 is, and how to open a session there.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct HiveUrl {
    /// Each as `host:port`, to be tried in turn.
    pub(super) hosts: Vec<String>,
    /// If the hosts are ZooKeeper's, the node under which the servers publish themselves.
    pub(super) namespace: Option<String>,
    pub(super) session: Settings,
    /// With none, Kerberos uses the tickets of `kinit`.
    pub(super) keytab: Option<Keytab>,
    pub(super) trust_store: Option<PathBuf>,
    pub(super) database: String,
    /// The session starts outside `database`, which is created if it is missing.
    pub(super) creates_database: bool,
    pub(super) socket_timeout: Option<Duration>,
    pub(super) user: String,
    pub(super) password: String,
    /// Spelt as `OpenSession` takes them.
    pub(super) configuration: Vec<(String, String)>,
}

impl HiveUrl {
    pub(super) fn parse(url: &str, login: &Login) -> Result<Self> {
        let malformed = || Error::bad_job(message!("hive-bad-url"));
        let (_, rest) = url.trim().split_once("://").ok_or_else(malformed)?;
        let (rest, variables) = rest.split_once('#').unwrap_or((rest, ""));
        let (rest, settings) = rest.split_once('?').unwrap_or((rest, ""));
        let (rest, session) = rest.split_once(';').unwrap_or((rest, ""));
        let (hosts, database) = rest.split_once('/').unwrap_or((rest, ""));
        let session = Settings::parse(session);
        session.refuse_unsupported()?;
        let namespace = session.get("serviceDiscoveryMode").map(|_| {
            format!(
                "/{}",
                session.get("zooKeeperNamespace").unwrap_or("hiveserver2").trim_matches('/')
            )
        });
        let port = if namespace.is_some() { zookeeper::DEFAULT_PORT } else { DEFAULT_PORT };
        let hosts = hosts.split(',').map(|host| with_port(host, port));
        let or_in_url = |given: &str, key| match given {
            "" => session.get(key).unwrap_or_default().to_owned(),
            given => given.to_owned(),
        };
        let millis = session.get("socketTimeout").and_then(|it| it.parse().ok());
        let mut parsed = Self {
            hosts: hosts.collect::<Option<_>>().ok_or_else(malformed)?,
            namespace,
            keytab: keytab(&session, login)?,
            trust_store: session.get("sslTrustStore").map(|path| login.base.join(path)),
            database: if database.is_empty() { "default" } else { database }.to_owned(),
            creates_database: login.properties.iter().any(|(key, _)| key == "hive.createDatabase"),
            socket_timeout: millis.filter(|&millis| millis > 0).map(Duration::from_millis),
            user: or_in_url(&login.user, "user"),
            password: or_in_url(&login.password, "password"),
            configuration: Vec::new(),
            session,
        };
        let proxy_user = parsed.session.get(PROXY_USER).map(|it| (PROXY_USER.into(), it.into()));
        let given = login.properties.iter().filter_map(|(key, value)| {
            let (space, key) = key.split_once('.')?;
            matches!(space, "hiveconf" | "hivevar").then_some((space, key, value.as_str()))
        });
        let settings = pairs(settings).map(|(key, value)| ("hiveconf", key, value));
        let variables = pairs(variables).map(|(key, value)| ("hivevar", key, value));
        parsed.configuration = (settings.chain(variables).chain(given))
            .map(|(space, key, value)| (format!("set:{space}:{key}"), value.to_owned()))
            .chain(
                (!parsed.creates_database)
                    .then(|| ("use:database".into(), parsed.database.clone())),
            )
            .chain(proxy_user)
            .collect();
        Ok(parsed)
    }
}

fn keytab(session: &Settings, login: &Login) -> Result<Option<Keytab>> {
    let of_login = Settings(login.properties.clone());
    match KEYTAB_KEYS.map(|key| session.get(key).or(of_login.get(key))) {
        [None, None] => Ok(None),
        [Some(principal), Some(path)] => Ok(Some(Keytab {
            principal: principal.to_owned(),
            path: login.base.join(path),
            configuration: None,
        })),
        _ => Err(Error::bad_job(message!("hive-half-a-keytab"))),
    }
}

/// `key=value;key=value`. Keys have no letter case, and the first of two wins.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Settings(pub(super) Vec<(String, String)>);

impl Settings {
    pub(super) fn parse(list: &str) -> Self {
        Self(pairs(list).map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        let found = self.0.iter().find(|(it, _)| it.eq_ignore_ascii_case(key));
        found.map(|(_, value)| value.as_str()).filter(|value| !value.is_empty())
    }

    pub(super) fn is(&self, key: &str, value: &str) -> bool {
        self.get(key).is_some_and(|it| it.trim().eq_ignore_ascii_case(value))
    }

    /// Going on without one of these would send a password in the clear, or to a server that
    /// speaks something else.
    fn refuse_unsupported(&self) -> Result<()> {
        const SUPPORTED: [(&str, &[&str]); 6] = [
            ("ssl", &["true", "false"]),
            ("transportMode", &["binary", "http"]),
            ("serviceDiscoveryMode", &["zooKeeper"]),
            ("saslQop", &["auth", "auth-int", "auth-conf"]),
            ("sasl.qop", &["auth", "auth-int", "auth-conf"]),
            ("twoWay", &["false"]),
        ];
        let unknown = SUPPORTED.iter().find(|(key, values)| {
            self.get(key).is_some() && !values.iter().any(|value| self.is(key, value))
        });
        let token = ["delegationToken", "jwt", "browser"].iter().any(|it| self.is("auth", it));
        match unknown.map(|(key, _)| *key).or(token.then_some("auth")) {
            None => Ok(()),
            Some(key) => {
                let setting = format!("{key}={}", self.get(key).unwrap_or_default());
                Err(Error::bad_job(message!("hive-unsupported-setting", setting)))
            }
        }
    }
}

fn with_port(host: &str, default: u16) -> Option<String> {
    match host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
        _ if host.is_empty() || host.contains('@') => None,
        Some((_, port)) => port.parse::<u16>().is_ok().then(|| host.to_owned()),
        None => Some(format!("{host}:{default}")),
    }
}

fn pairs(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split(';').filter_map(|pair| pair.split_once('=')).map(|(key, value)| (key.trim(), value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_of_a_url_is_taken() {
        let properties = vec![("hivevar.a.b".into(), "2".into()), ("other".into(), "x".into())];
        let url = "jdbc:hive2://one,two:10001/ods;auth=noSasl;user=etl?tez.queue.name=q#dt=1";
        let url = HiveUrl::parse(url, &Login { properties, ..Login::default() }).unwrap();
        assert_eq!(url.hosts, ["one:10000", "two:10001"]);
        assert_eq!((url.session.is("auth", "NOSASL"), url.user.as_str()), (true, "etl"));
        let settings: Vec<_> = url.configuration.iter().map(|(k, v)| format!("{k}={v}")).collect();
        assert_eq!(
            settings.join(" "),
            "set:hiveconf:tez.queue.name=q set:hivevar:dt=1 set:hivevar:a.b=2 use:database=ods"
        );
    }

    #[test]
    fn what_the_client_lacks_is_named_and_the_url_is_not_quoted() {
        for (rest, code) in [
            ("h/;auth=delegationToken", "hive-unsupported-setting"),
            ("h/;ssl=yes", "hive-unsupported-setting"),
            ("h:2181/;serviceDiscoveryMode=zooKeeperHA", "hive-unsupported-setting"),
            ("h/;user.keytab=etl.keytab", "hive-half-a-keytab"),
            ("h:port/", "hive-bad-url"),
            ("", "hive-bad-url"),
        ] {
            let url = format!("jdbc:hive2://{rest};password=hunter2");
            let error = HiveUrl::parse(&url, &Login::default()).err().unwrap();
            assert!(
                error.message().contains(code) && !error.to_string().contains("hunter2"),
                "{error}"
            );
        }
    }
}
