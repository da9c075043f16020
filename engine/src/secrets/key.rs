//! Keys for encryption. The home's own is in `private/secrets.key`.

use std::io::{ErrorKind, Write};
use std::path::Path;

use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use dagferry_base::message;
use hmac::{Hmac, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use super::random;
use crate::{Error, Home, IoContext, Result, sync_folder};

pub(super) const NONCE_BYTES: usize = 24;

#[derive(Clone, Serialize, Deserialize)]
pub struct Key([u8; 32]);

impl Key {
    pub(crate) fn read(home: &Home) -> Result<Option<Self>> {
        Self::read_from(&home.secrets_key())
    }

    fn read_from(path: &Path) -> Result<Option<Self>> {
        match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => match bytes.at(path)?.try_into() {
                Ok(key) => Ok(Some(Self(key))),
                Err(_) => Err(Error::Config {
                    path: path.to_owned(),
                    fault: message!("home-bad-key-file"),
                }),
            },
        }
    }

    pub(crate) fn read_or_create(home: &Home) -> Result<Self> {
        Self::in_file(home, "secrets.key")
    }

    /// Reads a key among the home's private files, and makes it first if it is not there.
    pub fn in_file(home: &Home, name: &str) -> Result<Self> {
        let path = home.private().join(name);
        loop {
            if let Some(key) = Self::read_from(&path)? {
                return Ok(key);
            }
            let mut draft = tempfile::NamedTempFile::new_in(home.private()).at(&path)?;
            draft
                .write_all(&random::<32>()?)
                .and_then(|()| draft.as_file().sync_all())
                .at(&path)?;
            match draft.persist_noclobber(&path) {
                // Another process was first, and may have used its key already.
                Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => {}
                kept => drop(kept.at(&path)?),
            }
            sync_folder(&home.private())?;
        }
    }

    /// A key for one purpose, which tells nothing about this one.
    #[must_use]
    pub fn derive(&self, purpose: &str) -> Self {
        let mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes keys of any size");
        Self(mac.chain_update(purpose).finalize().into_bytes().into())
    }

    /// A short name for it, which may be shown.
    pub fn fingerprint(&self) -> String {
        hex::encode(&self.derive("fingerprint").0[..8])
    }

    /// Encrypts with a new nonce.
    pub fn seal(&self, owner: &str, value: &str) -> Result<Vec<u8>> {
        Ok(self.encrypt(random()?, owner, value))
    }

    /// A nonce that is the same for the same value, and for no other.
    pub(super) fn nonce_for(&self, value: &str) -> [u8; NONCE_BYTES] {
        let Self(digest) = self.derive(value);
        std::array::from_fn(|index| digest[index])
    }

    /// The nonce, then the ciphertext. It decrypts only with the same `owner`.
    pub(crate) fn encrypt(&self, nonce: [u8; NONCE_BYTES], owner: &str, value: &str) -> Vec<u8> {
        let payload = Payload { msg: value.as_bytes(), aad: owner.as_bytes() };
        let encrypted = self.cipher().encrypt(&XNonce::from(nonce), payload);
        [&nonce, &encrypted.expect("no value comes near the cipher's limit of 256 GiB")[..]]
            .concat()
    }

    pub fn decrypt(&self, owner: &str, encrypted: &[u8]) -> Option<String> {
        let (nonce, msg) = encrypted.split_first_chunk::<NONCE_BYTES>()?;
        let payload = Payload { msg, aad: owner.as_bytes() };
        String::from_utf8(self.cipher().decrypt(&XNonce::from(*nonce), payload).ok()?).ok()
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&self.0.into())
    }
}
