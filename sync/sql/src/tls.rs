//! How much of a server's certificate each TLS mode checks.

use std::path::Path;

use dagferry_tls::{Fault, Trust, read_pem};
use rustls::ClientConfig;

use super::Tls;

/// With no `authority`, those that the system trusts are used.
pub fn tls_config(mode: Option<Tls>, authority: Option<&Path>) -> Result<ClientConfig, Fault> {
    let trust = match authority {
        _ if mode < Some(Tls::VerifyAuthority) => Trust::Anyone,
        Some(path) => Trust::SignedBy(read_pem(path)?),
        None => Trust::System,
    };
    if mode == Some(Tls::VerifyHost) { trust.config() } else { trust.config_for_any_host() }
}
