//! From a JDBC URL to a connection.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use dagferry_sql::{
    Address, Catalog, ChangeSource, Connection, Dialect, Failure, KeySyntax, Login, Naming,
    Purpose, Server, ServerUrl, Snapshots, SourceClock, TableLocks, Tls, UpsertTarget,
    ValuePrinter,
};
use dagferry_sync_core::Result;
use jiff::tz::TimeZone;
use tokio_postgres::Config;
use tokio_postgres::config::{SslMode, SslNegotiation, TargetSessionAttrs};

use super::capabilities::Capabilities;
use super::concurrency::{Postgres, SessionTag};
use super::connection::PostgresConnection;
use super::transport::Connector;
use super::wal::WalSource;
use super::{POSTGRES, errors, tls};

const TLS_MODES: &[(&str, Tls)] = &[
    ("disable", Tls::Off),
    ("allow", Tls::IfNeeded),
    ("prefer", Tls::Preferred),
    ("require", Tls::Required),
    ("verify-ca", Tls::VerifyAuthority),
    ("verify-full", Tls::VerifyHost),
];

struct PostgresServer {
    url: ServerUrl,
    authority: Option<PathBuf>,
    /// Run before the job's `session`, which may overrule them.
    search_path: Option<String>,
    /// The same, if the job names a zone.
    zone: Option<String>,
}

pub(crate) fn locate(url: &str, login: &Login) -> Result<Box<dyn Server>> {
    // `jdbc:postgresql:shop` is a database on this host.
    let location = url.splitn(3, ':').last().unwrap_or_default();
    let host = if location.starts_with("//") { "" } else { "///" };
    let mut url = ServerUrl::parse(&format!("{host}{location}"), 5432, login)?;
    url.read_timeouts(Duration::from_secs);
    let trusts_any =
        url.parameter("sslfactory").is_some_and(|class| class.ends_with("NonValidatingFactory"));
    let by_flag = url
        .flag("ssl")?
        .filter(|&on| on)
        .map(|_| if trusts_any { Tls::Required } else { Tls::VerifyHost });
    url.tls = url.choice("sslmode", TLS_MODES)?.or(by_flag);
    url.read_client_certificate(&login.base);

    let set = |name: &str, value: &str| {
        format!("SELECT set_config('{name}', {}, false)", POSTGRES.literal(value))
    };
    Ok(Box::new(PostgresServer {
        authority: url.parameter("sslrootcert").map(|path| login.base.join(path)),
        search_path: url.parameter("currentSchema").map(|path| set("search_path", path)),
        zone: login.zone.as_ref().and_then(zone_name).map(|name| set("TimeZone", &name)),
        url,
    }))
}

/// A plain number is taken as hours east of Greenwich, whereas `GMT+8` would be taken as west.
fn zone_name(zone: &TimeZone) -> Option<String> {
    let hours = || Some((f64::from(zone.to_fixed_offset().ok()?.seconds()) / 3600.0).to_string());
    zone.iana_name().map(str::to_owned).or_else(hours)
}

impl PostgresServer {
    async fn open(
        &self,
        address: Address,
        use_tls: bool,
        purpose: Purpose,
    ) -> Result<PostgresConnection, Failure> {
        let (url, tag) = (&self.url, SessionTag::new());
        let mut config = Config::new();
        config
            .host(address.host)
            .port(address.port)
            .user(&url.user)
            .password(&url.password)
            .dbname(&url.database)
            .application_name(tag.after(url.parameter("ApplicationName").unwrap_or("dagferry")))
            .keepalives_idle(Duration::from_secs(60));
        if let Some(options) = url.parameter("options") {
            config.options(options);
        }
        if url
            .parameter("targetServerType")
            .is_some_and(|kind| ["primary", "master"].contains(&kind))
        {
            config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        }
        let tls = use_tls.then(|| tls::connector(url, self.authority.as_deref()));
        let tls = tls.transpose().map_err(Failure::Unreachable)?;
        let connector = Connector { tls, is_for_cancel: false };
        // With `Direct`, the library calls the connector without first asking the server for TLS.
        let negotiation = if use_tls { SslNegotiation::Postgres } else { SslNegotiation::Direct };
        config.ssl_mode(SslMode::Require).ssl_negotiation(negotiation);
        let (client, socket) = config.connect(connector.clone()).await.map_err(errors::failure)?;
        Ok(PostgresConnection::new(client, socket, config, connector, purpose, tag))
    }
}

#[async_trait]
impl Server for PostgresServer {
    fn naming(&self) -> Naming {
        let schemas = self.url.parameter("currentSchema").unwrap_or("public");
        let first = schemas.split(',').next().unwrap_or_default();
        Naming::of_address(&self.to_string()).in_schema(first.trim().trim_matches('"'))
    }

    fn dialect(&self) -> &'static Dialect {
        &POSTGRES
    }

    async fn connect(&self, purpose: Purpose) -> Result<Box<dyn Connection>> {
        let open = |address, tls| async move {
            let mut connection = self.open(address, tls, purpose).await?;

            for setting in self.search_path.iter().chain(&self.zone) {
                connection.query(setting, 0).await.map_err(Failure::Unreachable)?;
            }
            Ok(connection)
        };
        Ok(Box::new(self.url.connect(open).await?))
    }

    fn socket_timeout(&self) -> Option<Duration> {
        self.url.socket_timeout
    }

    fn table_locks(&self) -> Option<&'static dyn TableLocks> {
        Some(&Postgres)
    }

    fn snapshots(&self) -> Option<&'static dyn Snapshots> {
        Some(&Postgres)
    }

    fn catalog(&self) -> Option<&'static dyn Catalog> {
        Some(&Capabilities)
    }

    fn source_clock(&self) -> Option<&'static dyn SourceClock> {
        Some(&Capabilities)
    }

    fn upsert_target(&self) -> Option<&'static dyn UpsertTarget> {
        Some(&Capabilities)
    }

    fn value_printer(&self) -> Option<&'static dyn ValuePrinter> {
        Some(&Capabilities)
    }

    fn change_source(&self) -> Option<&'static dyn ChangeSource> {
        Some(&WalSource)
    }

    fn key_syntax(&self) -> &'static dyn KeySyntax {
        &Capabilities
    }
}

impl fmt::Display for PostgresServer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "postgresql://{}", self.url)
    }
}
