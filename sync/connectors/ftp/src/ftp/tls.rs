//! Which certificate an FTPS server must show.

use std::error::Error;
use std::io;
use std::sync::Arc;

use dagferry_base::message;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use rustls_platform_verifier::BuilderVerifierExt;
use sha2::{Digest, Sha256};
use suppaftp::RustlsConnector;

use crate::settings::Settings;

/// Each control connection needs its own, since its data connections must resume its session.
pub(super) fn connector(settings: &Settings) -> io::Result<RustlsConnector> {
    let failed = |detail: String| io::Error::other(message!("ftp-tls-failed", detail).local());
    Ok(Arc::new(config(settings).map_err(|error| failed(error.to_string()))?).into())
}

fn config(settings: &Settings) -> Result<ClientConfig, Box<dyn Error>> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let algorithms = provider.signature_verification_algorithms;
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let builder = match (&settings.fingerprint, &settings.ca_file) {
        (Some(fingerprint), _) => {
            let pinned = Pinned { sha256: fingerprint.replace(':', ""), algorithms };
            builder.dangerous().with_custom_certificate_verifier(Arc::new(pinned))
        }
        (None, Some(path)) => {
            let mut roots = RootCertStore::empty();
            for certificate in CertificateDer::pem_file_iter(path)? {
                roots.add(certificate?)?;
            }
            builder.with_root_certificates(roots)
        }
        (None, None) => builder.with_platform_verifier()?,
    };
    Ok(builder.with_no_client_auth())
}

/// Accepts one certificate, whoever signed it.
#[derive(Debug)]
struct Pinned {
    sha256: String,
    algorithms: WebPkiSupportedAlgorithms,
}

type Signed = Result<HandshakeSignatureValid, rustls::Error>;

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match hex::encode(Sha256::digest(certificate)).eq_ignore_ascii_case(&self.sha256) {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(CertificateError::ApplicationVerificationFailure.into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Signed {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Signed {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
