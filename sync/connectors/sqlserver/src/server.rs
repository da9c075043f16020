//! Connecting, and what such a server offers.

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use dagferry_base::message;
use dagferry_sql::{
    Catalog, Connection, Dialect, KeySyntax, Login, Naming, Purpose, Server, SourceClock,
    TableLocks, UpsertTarget, ValuePrinter,
};
use dagferry_sync_core::{Error, Result};
use socket2::{SockRef, TcpKeepalive};
use tiberius::{Client, Config, SqlBrowser};
use tokio::net::TcpStream;
use tokio_util::compat::TokioAsyncWriteCompatExt;

use crate::T_SQL;
use crate::capabilities::Capabilities;
use crate::connection::TdsConnection;
use crate::errors::failure;
use crate::url::Url;

/// SQL Server 2012, which can describe a query and page through it.
const OLDEST_VERSION: i64 = 11;

pub(crate) fn locate(url: &str, login: &Login) -> Result<Box<dyn Server>> {
    Ok(Box::new(TdsServer(Url::parse(url, login)?)))
}

struct TdsServer(Url);

impl TdsServer {
    async fn log_in(&self, purpose: Purpose) -> tiberius::Result<TdsConnection> {
        let mut config = self.0.config.clone();
        let socket = match self.0.is_named_instance {
            true => TcpStream::connect_named(&config).await?,
            false => TcpStream::connect(config.get_addr()).await?,
        };
        match log_in_on(socket, config.clone(), purpose).await {
            // Azure's gateways and availability groups send a client on.
            Err(tiberius::error::Error::Routing { host, port }) => {
                config.host(host.split('\\').next().unwrap_or_default());
                config.port(port);
                log_in_on(TcpStream::connect(config.get_addr()).await?, config, purpose).await
            }
            connection => connection,
        }
    }
}

async fn log_in_on(
    socket: TcpStream,
    config: Config,
    purpose: Purpose,
) -> tiberius::Result<TdsConnection> {
    socket.set_nodelay(true)?;
    let handle = SockRef::from(&socket).try_clone()?;
    handle.set_tcp_keepalive(&TcpKeepalive::new().with_time(Duration::from_secs(30)))?;
    Ok(TdsConnection::new(Client::connect(config, socket.compat_write()).await?, handle, purpose))
}

impl fmt::Display for TdsServer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "sqlserver://{}", self.0.place)
    }
}

#[async_trait]
impl Server for TdsServer {
    fn dialect(&self) -> &'static Dialect {
        &T_SQL
    }

    async fn connect(&self, purpose: Purpose) -> Result<Box<dyn Connection>> {
        let limit = self.0.login_timeout;
        let silent =
            || Error::transient(message!("sqlserver-login-timeout", seconds = limit.as_secs()));
        let connection = tokio::time::timeout(limit, self.log_in(purpose)).await;
        let connection = connection.map_err(|_| silent()).and_then(|it| it.map_err(failure));
        let mut connection = connection.map_err(|error| error.code("DBUtilErrorCode-10"))?;
        let version = connection.query("SELECT @@MICROSOFTVERSION / 16777216", 1).await?;
        if version.integer(0) < Some(OLDEST_VERSION) {
            return Err(Error::unsupported(message!("sqlserver-too-old")));
        }
        Ok(Box::new(connection))
    }

    fn naming(&self) -> Naming {
        Naming::of_address(&self.to_string()).in_schema("dbo")
    }

    fn socket_timeout(&self) -> Option<Duration> {
        self.0.socket_timeout
    }

    fn table_locks(&self) -> Option<&'static dyn TableLocks> {
        Some(&Capabilities)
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

    fn key_syntax(&self) -> &'static dyn KeySyntax {
        &Capabilities
    }
}
