//! `jdbc:clickhouse://host:8123/database`, and what such a server offers.

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use dagferry_http::Http;
use dagferry_sql::{
    Catalog, Connection, Dialect, Failure, KeySyntax, Login, Purpose, Server, ServerUrl,
    StagedLoads, TableLocks, Tls, UpsertTarget, ValuePrinter,
};
use dagferry_sync_core::Result;

use crate::CLICKHOUSE;
use crate::capabilities::Capabilities;
use crate::client::Client;
use crate::connection::HttpConnection;

pub(crate) fn locate(url: &str, login: &Login) -> Result<Box<dyn Server>> {
    let parse = |port| {
        let with_default_user =
            |_| ServerUrl::parse(url, port, &Login { user: "default".to_owned(), ..login.clone() });
        ServerUrl::parse(url, port, login).or_else(with_default_user)
    };
    let has_https = url.split("//").next().is_some_and(|scheme| scheme.ends_with("https:"));
    let is_secure = has_https || parse(0)?.flag("ssl")? == Some(true);
    let mut url = parse(if is_secure { 8443 } else { 8123 })?;
    url.tls = Some(if is_secure { Tls::VerifyHost } else { Tls::Off });
    if let Some(database) = url.parameter("database").filter(|_| url.database.is_empty()) {
        url.database = database.to_owned();
    }
    let milliseconds = url.parameter("socket_timeout").and_then(|text| text.parse().ok());
    url.socket_timeout = milliseconds.filter(|&count| count > 0).map(Duration::from_millis);
    let authorities = url.parameter("sslrootcert").map(|path| login.base.join(path));
    Ok(Box::new(HttpServer { url, http: Http::default().with_authorities(authorities) }))
}

struct HttpServer {
    url: ServerUrl,
    http: Http,
}

impl fmt::Display for HttpServer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "clickhouse://{}", self.url)
    }
}

#[async_trait]
impl Server for HttpServer {
    fn dialect(&self) -> &'static Dialect {
        &CLICKHOUSE
    }

    async fn connect(&self, purpose: Purpose) -> Result<Box<dyn Connection>> {
        let http = self.http.client()?;
        let open = |address, is_secure| async move {
            let origin = format!("{}://{address}/", if is_secure { "https" } else { "http" });
            Client::connect(http.clone(), origin, &self.url).await.map_err(Failure::Unreachable)
        };
        Ok(Box::new(HttpConnection::new(self.url.connect(open).await?, purpose)))
    }

    fn socket_timeout(&self) -> Option<Duration> {
        self.url.socket_timeout
    }

    fn table_locks(&self) -> Option<&'static dyn TableLocks> {
        Some(&Capabilities)
    }

    fn staged_loads(&self) -> Option<&'static dyn StagedLoads> {
        Some(&Capabilities)
    }

    fn catalog(&self) -> Option<&'static dyn Catalog> {
        Some(&Capabilities)
    }

    fn upsert_target(&self) -> Option<&'static dyn UpsertTarget> {
        Some(&Capabilities)
    }

    fn value_printer(&self) -> Option<&'static dyn ValuePrinter> {
        Some(&Capabilities)
    }

    fn key_syntax(&self) -> &'static dyn KeySyntax {
        &Capabilities
    }
}
