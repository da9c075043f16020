//! Which certificates a TLS client accepts.

use std::path::Path;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use sha2::{Digest, Sha256};

pub type Fault = Box<dyn std::error::Error + Send + Sync>;
pub type Certificates = Vec<CertificateDer<'static>>;

#[derive(Debug)]
pub enum Trust {
    /// The connection is private, but we do not know to whom.
    Anyone,
    System,
    SignedBy(Certificates),
    /// A listed certificate needs no authority and no name. That is what `keytool` makes by default.
    ListedOrSignedBy(Certificates),
    /// One certificate, by its SHA-256 in hexadecimal, whoever signed it.
    Fingerprint(String),
}

impl Trust {
    pub fn config(self) -> Result<ClientConfig, Fault> {
        self.build(true)
    }

    /// A signed certificate may then be for another host.
    pub fn config_for_any_host(self) -> Result<ClientConfig, Fault> {
        self.build(false)
    }

    fn build(self, checks_host: bool) -> Result<ClientConfig, Fault> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let chain: Option<Arc<dyn ServerCertVerifier>> = match &self {
            Self::Anyone | Self::Fingerprint(_) => None,
            Self::System => {
                Some(Arc::new(rustls_platform_verifier::Verifier::new(provider.clone())?))
            }
            Self::SignedBy(certificates) | Self::ListedOrSignedBy(certificates) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates.iter().cloned());
                Some(
                    WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone())
                        .build()?,
                )
            }
        };
        let verifier = Verifier { trust: self, chain, checks_host, provider: provider.clone() };
        Ok(ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth())
    }
}

pub fn read_pem(path: &Path) -> Result<Certificates, pem::Error> {
    CertificateDer::pem_file_iter(path)?.collect()
}

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    chain: Option<Arc<dyn ServerCertVerifier>>,
    checks_host: bool,
    provider: Arc<CryptoProvider>,
}

type Signed = Result<HandshakeSignatureValid, rustls::Error>;

impl Verifier {
    /// Checking a signature means parsing the certificate, and some that servers make for themselves are too old for that.
    fn verify_signature(
        &self,
        verify: impl FnOnce(&crypto::WebPkiSupportedAlgorithms) -> Signed,
    ) -> Signed {
        match self.trust {
            Trust::Anyone => Ok(HandshakeSignatureValid::assertion()),
            _ => verify(&self.provider.signature_verification_algorithms),
        }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        use CertificateError::{
            ApplicationVerificationFailure, NotValidForName, NotValidForNameContext,
        };
        let is_known = match &self.trust {
            Trust::Anyone => true,
            Trust::ListedOrSignedBy(listed) => listed.iter().any(|it| it == certificate),
            Trust::Fingerprint(sha256) => {
                hex::encode(Sha256::digest(certificate)).eq_ignore_ascii_case(sha256)
            }
            Trust::System | Trust::SignedBy(_) => false,
        };
        if is_known {
            return Ok(ServerCertVerified::assertion());
        }
        let chain = self.chain.as_ref().ok_or(ApplicationVerificationFailure)?;
        match chain.verify_server_cert(certificate, intermediates, host, ocsp, now) {
            // The name is looked at only once the chain has passed.
            Err(rustls::Error::InvalidCertificate(
                NotValidForName | NotValidForNameContext { .. },
            )) if !self.checks_host => Ok(ServerCertVerified::assertion()),
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Signed {
        self.verify_signature(|it| {
            crypto::verify_tls12_signature(message, certificate, signature, it)
        })
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Signed {
        self.verify_signature(|it| {
            crypto::verify_tls13_signature(message, certificate, signature, it)
        })
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
