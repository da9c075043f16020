//! Which certificate an FTPS server must show.

use std::io;
use std::sync::Arc;

use dagferry_base::message;
use dagferry_tls::{Fault, Trust, read_pem};
use suppaftp::RustlsConnector;

use crate::settings::Settings;

/// Each control connection needs its own, since its data connections must resume its session.
pub(super) fn connector(settings: &Settings) -> io::Result<RustlsConnector> {
    let failed = |detail: Fault| {
        io::Error::other(message!("ftp-tls-failed", detail = detail.to_string()).local())
    };
    let trust = match (&settings.fingerprint, &settings.ca_file) {
        (Some(fingerprint), _) => Trust::Fingerprint(fingerprint.replace(':', "")),
        (None, Some(path)) => {
            Trust::SignedBy(read_pem(path).map_err(|error| failed(error.into()))?)
        }
        (None, None) => Trust::System,
    };
    Ok(Arc::new(trust.config().map_err(failed)?).into())
}
