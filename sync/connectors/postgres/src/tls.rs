//! TLS for a connection and for its cancel requests.

use std::path::Path;

use dagferry_base::message;
use dagferry_sql::{ServerUrl, tls_config};
use dagferry_sync_core::{Error, Result};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::errors::driver_error;

pub(super) fn connector(url: &ServerUrl, authority: Option<&Path>) -> Result<MakeRustlsConnect> {
    let mut config = tls_config(url.tls, authority).map_err(|error| match authority {
        Some(path) => {
            Error::bad_job(message!("postgres-bad-root-certificate", path = path.display(), error))
        }
        None => driver_error(error),
    })?;
    url.add_client_certificate(&mut config)?;
    Ok(MakeRustlsConnect::new(config))
}
