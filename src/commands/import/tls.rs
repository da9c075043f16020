//! Trusts the certificates in one file.
//!
//! Azkaban's guide makes a self-signed certificate with `keytool`. That names no host, so it can
//! only be recognised byte for byte.

use std::path::Path;

use dagferry_base::message;
use dagferry_tls::{Trust, read_pem};
use reqwest::blocking::{Client, ClientBuilder};

use crate::error::Result;

pub(super) fn trusting(file: &Path) -> Result<ClientBuilder> {
    let path = file.display();
    let listed = read_pem(file).map_err(|error| message!("cli-cannot-read", path, error))?;
    let config = Trust::ListedOrSignedBy(listed).config();
    let config = config.map_err(|_| message!("import-no-certificate", path))?;
    Ok(Client::builder().tls_backend_preconfigured(config))
}
