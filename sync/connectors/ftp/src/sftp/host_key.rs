//! A host's first key is remembered, and no other is accepted afterwards.

use std::path::PathBuf;
use std::{env, io};

use dagferry_base::message;
use russh::client::Handler;
use russh::keys::known_hosts::{known_host_keys_path, learn_known_hosts_path};
use russh::keys::{self, Algorithm, HashAlg, PublicKey, PublicKeyOrCertificate};

use crate::settings::Settings;

pub(super) enum HostKeys {
    Pinned(String),
    Remembered { host: String, port: u16, file: PathBuf, keys: Vec<PublicKey> },
}

impl HostKeys {
    pub(super) fn new(settings: &Settings) -> io::Result<Self> {
        if let Some(fingerprint) = &settings.fingerprint {
            return Ok(Self::Pinned(fingerprint.clone()));
        }
        let (host, port) = (settings.host.clone(), settings.port);
        let file = settings.known_hosts.clone().or_else(default_file);
        let file = file.ok_or_else(|| unusable("~".into(), keys::Error::NoHomeDir))?;
        let keys =
            known_host_keys_path(&host, port, &file).map_err(|it| unusable(file.clone(), it))?;
        Ok(Self::Remembered {
            host,
            port,
            file,
            keys: keys.into_iter().map(|(_, key)| key).collect(),
        })
    }

    /// A host has a key of each kind, and must be asked for one that is known.
    pub(super) fn knows(&self, algorithm: &Algorithm) -> bool {
        let kind =
            if algorithm.clone().is_rsa() { &Algorithm::Rsa { hash: None } } else { algorithm };
        matches!(self, Self::Remembered { keys, .. } if keys.iter().any(|key| key.algorithm() == *kind))
    }

    fn check(&self, key: &PublicKey) -> io::Result<()> {
        let found = key.fingerprint(HashAlg::Sha256).to_string();
        let refusal = match self {
            Self::Pinned(wanted) if *wanted == found => return Ok(()),
            Self::Pinned(_) => message!("ftp-other-host-key", found),
            Self::Remembered { host, port, file, keys } if keys.is_empty() => {
                let learned = learn_known_hosts_path(host, *port, key, file);
                return learned.map_err(|error| unusable(file.clone(), error));
            }
            Self::Remembered { keys, .. }
                if keys.iter().any(|it| it.key_data() == key.key_data()) =>
            {
                return Ok(());
            }
            Self::Remembered { file, .. } => {
                message!("ftp-host-key-changed", found, file = file.display())
            }
        };
        Err(io::Error::other(refusal.local()))
    }
}

impl Handler for HostKeys {
    type Error = russh::Error;

    async fn check_server_key(
        &mut self,
        key: &PublicKeyOrCertificate,
    ) -> Result<bool, Self::Error> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = key else { return Ok(false) };
        self.check(key)?;
        Ok(true)
    }
}

fn default_file() -> Option<PathBuf> {
    let named = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(
        named.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("dagferry/known_hosts"),
    )
}

fn unusable(file: PathBuf, error: keys::Error) -> io::Error {
    io::Error::other(message!("ftp-known-hosts-unusable", file = file.display(), error).local())
}
