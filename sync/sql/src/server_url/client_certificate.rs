//! The certificate with which we log in, if a URL names one.

use std::error::Error as StdError;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dagferry_base::message;
use dagferry_sync_core::{Error, Result};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SigningKey, SingleCertAndKey};
use rustls::{ClientConfig, InconsistentKeys};

use super::{ServerUrl, Tls};

pub(super) struct ClientCertificate {
    chain: PathBuf,
    key: PathBuf,
}

impl ServerUrl {
    /// Reads `sslCert` and `sslKey`, and opens no file. Call it after setting `tls`: a URL with a
    /// certificate and no mode requires TLS.
    pub fn read_client_certificate(&mut self, base: &Path) {
        let path = |key| self.parameter(key).filter(|it| !it.is_empty()).map(|it| base.join(it));
        if let Some(chain) = path("sslCert") {
            let key = path("sslKey").unwrap_or_else(|| chain.clone());
            self.certificate = Some(ClientCertificate { chain, key });
            self.tls.get_or_insert(Tls::Required);
        }
    }

    /// Reads the files each time, so that a long job takes up a renewed certificate.
    pub fn add_client_certificate(&self, config: &mut ClientConfig) -> Result<()> {
        self.certificate.as_ref().map_or(Ok(()), |certificate| certificate.add_to(config))
    }
}

impl ClientCertificate {
    fn add_to(&self, config: &mut ClientConfig) -> Result<()> {
        let chain = self.read_chain().map_err(|error| {
            Error::bad_job(message!(
                "sql-bad-client-certificate",
                path = self.chain.display(),
                error
            ))
        })?;
        let path = self.key.display();
        let key = self.read_key(config);
        let key =
            key.map_err(|error| Error::bad_job(message!("sql-bad-client-key", path, error)))?;
        let certified = CertifiedKey::new(chain, key);
        // Other errors are for the server to judge: rustls cannot read version 1 of X.509, which
        // `openssl x509 -req` makes.
        if certified.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
            return Err(Error::bad_job(message!("sql-client-key-of-other-certificate", path)));
        }
        config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(certified));
        Ok(())
    }

    fn read_chain(&self) -> Result<Vec<CertificateDer<'static>>, pem::Error> {
        let chain: Vec<_> =
            CertificateDer::pem_file_iter(&self.chain)?.collect::<Result<_, _>>()?;
        if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) }
    }

    fn read_key(&self, config: &ClientConfig) -> Result<Arc<dyn SigningKey>, Box<dyn StdError>> {
        let bytes = fs::read(&self.key)?;
        // PostgreSQL's JDBC driver takes its key only as DER. PEM's errors would quote the key.
        let key = PrivateKeyDer::from_pem_slice(&bytes).or_else(|_| bytes.try_into())?;
        Ok(config.crypto_provider().key_provider.load_private_key(key)?)
    }
}
