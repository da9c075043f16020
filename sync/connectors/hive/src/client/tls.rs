//! Whom to trust over TLS: the system's authorities, or the certificates in `sslTrustStore`.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use dagferry_base::{Message, ToMessage, message};
use dagferry_sync_core::{Error, Result};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

/// With the format's version, 2.
const JKS_MAGIC: &[u8] = b"\xfe\xed\xfe\xed\0\0\0\x02";

pub(super) fn config(trust_store: Option<&Path>) -> Result<ClientConfig> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier: Arc<dyn ServerCertVerifier> = match trust_store {
        Some(path) => Arc::new(TrustStore::read(path, &provider).map_err(|cause| {
            Error::bad_job(message!("hive-bad-trust-store", path = path.display(), cause))
        })?),
        None => Arc::new(
            rustls_platform_verifier::Verifier::new(Arc::clone(&provider))
                .map_err(|it| failure(&it))?,
        ),
    };
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(Error::internal)?.dangerous();
    Ok(builder.with_custom_certificate_verifier(verifier).with_no_client_auth())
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

#[derive(Debug)]
struct TrustStore {
    certificates: Vec<CertificateDer<'static>>,
    authorities: Arc<WebPkiServerVerifier>,
}

impl TrustStore {
    fn read(path: &Path, provider: &Arc<CryptoProvider>) -> Result<Self, Message> {
        let bytes = fs::read(path).map_err(|error| error.to_message())?;
        let certificates = match bytes.strip_prefix(JKS_MAGIC) {
            Some(entries) => jks_certificates(entries).unwrap_or_default(),
            None => CertificateDer::pem_slice_iter(&bytes).map_while(Result::ok).collect(),
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.clone());
        let builder =
            WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(provider));
        let authorities = builder.build().map_err(|_| message!("hive-no-certificates"))?;
        Ok(Self { certificates, authorities })
    }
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

type Signed = Result<HandshakeSignatureValid, rustls::Error>;

impl ServerCertVerifier for TrustStore {
    /// A certificate that is in the store itself needs no authority and no name. That is what
    /// `keytool` makes by default.
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.certificates.iter().any(|trusted| trusted == certificate) {
            return Ok(ServerCertVerified::assertion());
        }
        self.authorities.verify_server_cert(certificate, intermediates, host, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Signed {
        self.authorities.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Signed {
        self.authorities.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.authorities.supported_verify_schemes()
    }
}
