//! From a JDBC URL to a connection.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use dagferry_base::message;
use dagferry_http::Http;
use dagferry_mysql::compatible::TextServer;
use dagferry_sql::{
    Catalog, Connection, Dialect, Login, Purpose, Server, StagedLoads, UpsertTarget,
};
use dagferry_sync_core::{Error, Result};

use crate::connection::ClusterConnection;
use crate::product::Product;
use crate::properties::Properties;
use crate::stream_load::Loader;

const QUERY_PORT: u16 = 9030;

pub(crate) struct Cluster {
    product: &'static Product,
    pub(crate) sql: TextServer,
    http: Http,
    /// `None` if no `loadUrl` is known, so that it cannot be loaded.
    loader: Option<Arc<Loader>>,
}

impl Cluster {
    pub(crate) fn locate(product: &'static Product, url: &str, login: &Login) -> Result<Self> {
        let prefixes = ["jdbc:mysql:", "jdbc:mariadb:", "jdbc:doris:", "jdbc:starrocks:"];
        if !prefixes.iter().any(|prefix| url.trim().to_ascii_lowercase().starts_with(prefix)) {
            return Err(Error::bad_job(message!("doris-bad-url", scheme = product.scheme)));
        }
        let sql = TextServer::locate(url.trim(), QUERY_PORT, login)?;
        let authorities = sql.url().parameter("serverSslCert").map(|path| login.base.join(path));
        let mut cluster = Self {
            product,
            sql,
            http: Http::default().with_authorities(authorities),
            loader: None,
        };
        if cluster.sql.url().parameter("loadUrl").is_some() {
            cluster.load_with(&[], Properties::default())?;
        }
        Ok(cluster)
    }

    /// With no `addresses`, those in the URL are used.
    pub(crate) fn load_with(&mut self, addresses: &[String], properties: Properties) -> Result<()> {
        let url = self.sql.url();
        let mut addresses = Vec::from_iter(addresses.iter().map(String::as_str));
        if addresses.is_empty() {
            addresses.push(url.parameter("loadUrl").ok_or_else(no_load_url)?);
        }
        let addresses = addresses.into_iter().flat_map(|list| list.split(','));
        self.loader = Some(Arc::new(Loader::new(addresses, url, self.http.clone(), properties)?));
        Ok(())
    }
}

pub(crate) fn no_load_url() -> Error {
    Error::bad_job(message!("doris-no-load-url"))
}

#[async_trait]
impl Server for Cluster {
    fn dialect(&self) -> &'static Dialect {
        &self.product.dialect
    }

    async fn connect(&self, _purpose: Purpose) -> Result<Box<dyn Connection>> {
        let (sql, database) = (self.sql.connect().await?, self.sql.url().database.clone());
        let connection = ClusterConnection::new(self.product, sql, database, self.loader.clone());
        Ok(Box::new(connection.await?))
    }

    fn socket_timeout(&self) -> Option<Duration> {
        self.sql.url().socket_timeout
    }

    fn staged_loads(&self) -> Option<&'static dyn StagedLoads> {
        Some(self.product)
    }

    fn catalog(&self) -> Option<&'static dyn Catalog> {
        Some(self.product)
    }

    fn upsert_target(&self) -> Option<&'static dyn UpsertTarget> {
        Some(self.product)
    }
}

impl fmt::Display for Cluster {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}://{}", self.product.scheme, self.sql.url())
    }
}
