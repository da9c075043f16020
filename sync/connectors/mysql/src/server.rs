//! From a JDBC URL to a connection.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use dagferry_base::message;
use dagferry_sql::{
    Address, Catalog, ChangeSource, Connection, Dialect, Failure, KeySyntax, Login, Purpose,
    Server, ServerUrl, Snapshots, SourceClock, TableLocks, Tls, UpsertTarget, ValuePrinter,
    tls_config,
};
use dagferry_sync_core::{Error, Result};

use super::binlog::BinlogSource;
use super::capabilities::Capabilities;
use super::client::{Conn, Options};
use super::concurrency::MySql;
use super::connection::MysqlConnection;
use super::{MYSQL, errors};

/// Stands on both sides of `cluster:tenant`, before the URL proper.
pub(crate) const OCEANBASE_MARK: &str = "||_dsc_ob10_dsc_||";

/// Connector/J's names, then those of MariaDB's driver.
const TLS_MODES: &[(&str, Tls)] = &[
    ("DISABLED", Tls::Off),
    ("PREFERRED", Tls::Preferred),
    ("REQUIRED", Tls::Required),
    ("VERIFY_CA", Tls::VerifyAuthority),
    ("VERIFY_IDENTITY", Tls::VerifyHost),
    ("disable", Tls::Off),
    ("trust", Tls::Required),
    ("verify-ca", Tls::VerifyAuthority),
    ("verify-full", Tls::VerifyHost),
];

pub(crate) struct MysqlServer {
    pub(crate) url: ServerUrl,
    authority: Option<PathBuf>,
    compress: bool,
    allow_local_infile: bool,
}

pub(crate) fn locate(url: &str, login: &Login) -> Result<Box<dyn Server>> {
    Ok(Box::new(parse(url, 3306, login)?))
}

pub(crate) fn parse(url: &str, default_port: u16, login: &Login) -> Result<MysqlServer> {
    let tenant = url.strip_prefix(OCEANBASE_MARK).and_then(|rest| rest.split_once(OCEANBASE_MARK));
    let mut url = ServerUrl::parse(tenant.map_or(url, |(_, url)| url), default_port, login)?;
    if let Some((tenant, _)) = tenant {
        url.user = format!("{}:{}", tenant.trim(), url.user);
    }
    url.read_timeouts(Duration::from_millis);
    let authority = url.parameter("serverSslCert").map(|path| login.base.join(path));
    url.tls = url.choice("sslMode", TLS_MODES)?.or(older_tls_mode(&url, authority.is_some())?);
    url.read_client_certificate(&login.base);
    if url.tls >= Some(Tls::VerifyAuthority)
        && authority.is_none()
        && url.parameter("trustCertificateKeyStoreUrl").is_some()
    {
        return Err(Error::bad_job(message!("mysql-java-key-store")));
    }
    Ok(MysqlServer {
        authority,
        compress: url.flag("useCompression")?.unwrap_or(false),
        allow_local_infile: url.flag("allowLoadLocalInfile")?.unwrap_or(true),
        url,
    })
}

/// What the parameters from before `sslMode` mean.
fn older_tls_mode(url: &ServerUrl, has_authority: bool) -> Result<Option<Tls>> {
    Ok(match (url.flag("useSSL")?, url.flag("requireSSL")?, url.flag("verifyServerCertificate")?) {
        (Some(false), ..) => Some(Tls::Off),
        (.., Some(true)) => Some(Tls::VerifyAuthority),
        (.., None) if has_authority => Some(Tls::VerifyHost),
        (_, Some(true), _) => Some(Tls::Required),
        (Some(true), ..) => Some(Tls::Preferred),
        (None, ..) => None,
    })
}

impl MysqlServer {
    pub(crate) async fn log_in(&self, address: Address, tls: bool) -> Result<Conn, Failure> {
        let options = self.options(address, tls).map_err(Failure::Unreachable)?;
        let conn = Conn::new(Arc::new(options)).await;
        conn.map_err(|error| self.explain(errors::failure(error, tls)))
    }

    fn options(&self, address: Address, tls: bool) -> Result<Options> {
        // The host is checked whenever the authority is.
        let check = self.url.tls.filter(|&it| it >= Tls::VerifyAuthority).map(|_| Tls::VerifyHost);
        let tls = tls.then(|| tls_config(check, self.authority.as_deref())).transpose();
        let mut tls = tls.map_err(|error| Error::fatal(message!("mysql-bad-authority", error)))?;
        if let Some(config) = &mut tls {
            self.url.add_client_certificate(config)?;
        }
        Ok(Options {
            address,
            user: self.url.user.clone(),
            password: self.url.password.clone(),
            database: self.url.database.clone(),
            tls: tls.map(Arc::new),
            compress: self.compress,
        })
    }

    /// A Java key store matters only if the account asks for the certificate in it.
    fn explain(&self, failure: Failure) -> Failure {
        let is_named = |key| self.url.parameter(key).is_some();
        let has_store = is_named("clientCertificateKeyStoreUrl") || is_named("keyStore");
        match failure {
            Failure::Denied(error) if has_store && !is_named("sslCert") => {
                Failure::Denied(error.remedy(message!("mysql-export-key-store")))
            }
            other => other,
        }
    }
}

#[async_trait]
impl Server for MysqlServer {
    fn dialect(&self) -> &'static Dialect {
        &MYSQL
    }

    async fn connect(&self, purpose: Purpose) -> Result<Box<dyn Connection>> {
        let open = |address, tls| async move {
            let conn = self.log_in(address, tls).await?;
            let connection = MysqlConnection::new(conn, purpose, self.allow_local_infile).await;
            connection.map_err(Failure::Unreachable)
        };
        Ok(Box::new(self.url.connect(open).await?))
    }

    fn socket_timeout(&self) -> Option<Duration> {
        self.url.socket_timeout
    }

    fn table_locks(&self) -> Option<&'static dyn TableLocks> {
        Some(&MySql)
    }

    fn snapshots(&self) -> Option<&'static dyn Snapshots> {
        Some(&MySql)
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

    fn change_source(&self) -> Option<&dyn ChangeSource> {
        Some(&BinlogSource)
    }
}

impl fmt::Display for MysqlServer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "mysql://{}", self.url)
    }
}
