//! Whom to trust over TLS: the system's authorities, or the certificates in `sslTrustStore`.

use std::fmt::Display;
use std::path::Path;
use std::{fs, io};

use dagferry_base::{Message, ToMessage, message};
use dagferry_sync_core::{Error, Result};
use dagferry_tls::Trust;
use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

/// With the format's version, 2.
const JKS_MAGIC: &[u8] = b"\xfe\xed\xfe\xed\0\0\0\x02";

pub(super) fn config(trust_store: Option<&Path>) -> Result<ClientConfig> {
    let Some(path) = trust_store else { return Trust::System.config().map_err(|it| failure(&it)) };
    let bad_store = |cause: Message| {
        Error::bad_job(message!("hive-bad-trust-store", path = path.display(), cause))
    };
    let bytes = fs::read(path).map_err(|error| bad_store(error.to_message()))?;
    let certificates = match bytes.strip_prefix(JKS_MAGIC) {
        Some(entries) => jks_certificates(entries).unwrap_or_default(),
        None => CertificateDer::pem_slice_iter(&bytes).map_while(Result::ok).collect(),
    };
    Trust::ListedOrSignedBy(certificates)
        .config()
        .map_err(|_| bad_store(message!("hive-no-certificates")))
}

pub(super) fn failure(cause: &impl Display) -> Error {
    Error::fatal(message!("hive-tls-failed", cause = cause.to_string()))
}

/// The TLS error behind another.
pub(super) fn cause_of<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> Option<&'a rustls::Error> {
    error.downcast_ref().or_else(|| match error.downcast_ref::<io::Error>() {
        Some(error) => cause_of(error.get_ref()?),
        None => cause_of(error.source()?),
    })
}

/// Certificates are stored in the clear, so no password is needed. As in Java, the first
/// certificate of a private key counts too.
fn jks_certificates(mut bytes: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    fn number(bytes: &mut &[u8], width: usize) -> Option<usize> {
        Some(bytes.split_off(..width)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
    }
    fn sized<'a>(bytes: &mut &'a [u8], width: usize) -> Option<&'a [u8]> {
        number(bytes, width).and_then(|length| bytes.split_off(..length))
    }
    const PRIVATE_KEY: usize = 1;

    let (bytes, mut certificates) = (&mut bytes, Vec::new());
    for _ in 0..number(bytes, 4)? {
        let (tag, _alias, _created) = (number(bytes, 4)?, sized(bytes, 2)?, bytes.split_off(..8)?);
        let chain =
            if tag == PRIVATE_KEY { sized(bytes, 4).and_then(|_| number(bytes, 4))? } else { 1 };
        for index in 0..chain {
            let (_type, encoded) = (sized(bytes, 2)?, sized(bytes, 4)?);
            certificates.extend((index == 0).then(|| encoded.to_vec().into()));
        }
    }
    Some(certificates)
}
