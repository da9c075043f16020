//! Connects, logs in, and says what the libraries' errors mean.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use dagferry_base::message;
use russh::client::{self, AuthResult, Handle, KeyboardInteractiveAuthResponse as Dialogue};
use russh::keys::{self, PrivateKey, PrivateKeyWithHashAlg};
use russh::{MethodKind, Preferred, cipher, kex, mac};
use russh_sftp::client::SftpSession;
use russh_sftp::client::error::Error as SftpError;
use russh_sftp::protocol::StatusCode;
use tokio::net::{TcpStream, lookup_host};

use super::block_on;
use super::host_key::HostKeys;
use crate::settings::Settings;

/// The bytes of one file that may be on their way: 2 MiB up, and up to 4 MiB down.
const CONCURRENT_WRITES: usize = 64;
const WINDOW_BYTES: u32 = 8 << 20;
const KEEPALIVE: Duration = Duration::from_secs(30);
/// A dialogue with more steps wants more than a password.
const MAX_PROMPTS: usize = 4;

pub(super) struct Session {
    pub(super) sftp: SftpSession,
    ssh: Handle<HostKeys>,
    is_broken: AtomicBool,
}

impl Session {
    pub(super) async fn open(settings: &Settings) -> io::Result<Self> {
        let opened = tokio::time::timeout(settings.timeout, Self::connect(settings)).await?;
        opened.map_err(ssh_error)
    }

    async fn connect(settings: &Settings) -> Result<Self, russh::Error> {
        let host = &settings.host;
        let unknown =
            |error: io::Error| io::Error::other(message!("ftp-unknown-host", host, error).local());
        let addresses: Vec<_> =
            lookup_host((&**host, settings.port)).await.map_err(unknown)?.collect();
        let socket = TcpStream::connect(&addresses[..]).await?;
        socket.set_nodelay(true)?;

        let host_keys = HostKeys::new(settings)?;
        let mut config = client::Config::default();
        config.window_size = WINDOW_BYTES;
        config.keepalive_interval = Some(KEEPALIVE);
        config.preferred = algorithms(&host_keys);
        let mut ssh = client::connect_stream(Arc::new(config), socket, host_keys).await?;
        if !log_in(&mut ssh, settings).await? {
            let cause = message!("ftp-ssh-login-refused", user = settings.user);
            return Err(io::Error::other(cause.local()).into());
        }
        let channel = ssh.channel_open_session().await?;
        channel.request_subsystem(true, "sftp").await?;
        let config = russh_sftp::client::Config {
            max_concurrent_writes: CONCURRENT_WRITES,
            request_timeout_secs: settings.timeout.as_secs().max(1),
            ..Default::default()
        };
        let sftp = SftpSession::new_with_config(channel.into_stream(), config).await;
        Ok(Self { sftp: sftp.map_err(|it| sftp_error(it.into()))?, ssh, is_broken: false.into() })
    }

    pub(super) fn is_usable(&self) -> bool {
        !self.ssh.is_closed() && !self.is_broken.load(Relaxed)
    }

    /// Waits for a request. If it gets no answer, later ones go to a new connection.
    pub(super) fn run<T>(
        &self,
        request: impl Future<Output = Result<T, impl Into<io::Error>>>,
    ) -> io::Result<T> {
        block_on(request).map_err(|error| sftp_error(error.into())).inspect_err(|error| {
            let is_lost = matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::ConnectionReset);
            self.is_broken.fetch_or(is_lost, Relaxed);
        })
    }
}

/// The fastest cipher comes first, and what old servers need comes last.
fn algorithms(host_keys: &HostKeys) -> Preferred {
    let Preferred { kex, key, cipher, mac, .. } = Preferred::DEFAULT;
    let old_kex = [kex::ECDH_SHA2_NISTP256, kex::ECDH_SHA2_NISTP384, kex::DH_G14_SHA1];
    let mut key = key.into_owned();
    key.sort_by_key(|algorithm| !host_keys.knows(algorithm));
    Preferred {
        kex: [&kex[..], &old_kex].concat().into(),
        key: key.into(),
        cipher: [&[cipher::AES_128_GCM], &cipher[..]].concat().into(),
        mac: [&mac[..], &[mac::HMAC_SHA1]].concat().into(),
        ..Preferred::DEFAULT
    }
}

/// Tries the password only once, since servers lock accounts.
async fn log_in(ssh: &mut Handle<HostKeys>, settings: &Settings) -> Result<bool, russh::Error> {
    let (user, mut password) = (&settings.user, settings.password.as_str());
    let answer = match &settings.private_key {
        Some(path) => {
            let key = Arc::new(private_key(path, &mut password)?);
            let hash = ssh.best_supported_rsa_hash().await?.flatten();
            ssh.authenticate_publickey(user, PrivateKeyWithHashAlg::new(key, hash)).await?
        }
        None => ssh.authenticate_none(user).await?,
    };
    let AuthResult::Failure { remaining_methods, .. } = answer else { return Ok(true) };
    if password.is_empty() {
        return Ok(false);
    }
    if remaining_methods.contains(&MethodKind::Password) {
        return Ok(ssh.authenticate_password(user, password).await?.success());
    }
    let mut dialogue = ssh.authenticate_keyboard_interactive_start(user, None).await?;
    for _ in 0..MAX_PROMPTS {
        let Dialogue::InfoRequest { prompts, .. } = dialogue else { break };
        let answers = prompts.iter().map(|_| std::mem::take(&mut password).to_owned()).collect();
        dialogue = ssh.authenticate_keyboard_interactive_respond(answers).await?;
    }
    Ok(matches!(dialogue, Dialogue::Success))
}

/// A password that unlocks the key is taken away, so that the server never gets it.
fn private_key(path: &Path, password: &mut &str) -> io::Result<PrivateKey> {
    let key = keys::load_secret_key(path, None)
        .or_else(|_| keys::load_secret_key(path, Some(std::mem::take(password))));
    key.map_err(|error| {
        io::Error::other(message!("ftp-bad-private-key", path = path.display(), error).local())
    })
}

fn ssh_error(error: russh::Error) -> io::Error {
    use russh::Error::*;
    match error {
        IO(error) if error.kind() == ErrorKind::UnexpectedEof => ErrorKind::ConnectionReset.into(),
        IO(error) => error,
        Disconnect | HUP | SendError | RecvError => {
            io::Error::new(ErrorKind::ConnectionReset, error.to_string())
        }
        ConnectionTimeout | KeepaliveTimeout | InactivityTimeout => ErrorKind::TimedOut.into(),
        _ => io::Error::other(message!("ftp-ssh-failed", detail = error.to_string()).local()),
    }
}

/// The server's refusal of a read or a write comes as bare text.
fn sftp_error(error: io::Error) -> io::Error {
    let refused =
        |kind, detail: String| io::Error::new(kind, message!("ftp-refused", detail).local());
    match error.downcast::<SftpError>() {
        Ok(SftpError::Status(status)) => match status.status_code {
            StatusCode::NoSuchFile => {
                io::Error::new(ErrorKind::NotFound, message!("ftp-no-file").local())
            }
            StatusCode::PermissionDenied => {
                refused(ErrorKind::PermissionDenied, status.error_message)
            }
            _ => refused(ErrorKind::Other, status.error_message),
        },
        Ok(SftpError::Timeout) => ErrorKind::TimedOut.into(),
        Ok(SftpError::IO(_) | SftpError::UnexpectedBehavior(_)) => {
            ErrorKind::ConnectionReset.into()
        }
        Ok(other) => refused(ErrorKind::Other, other.to_string()),
        Err(other) => refused(ErrorKind::Other, other.to_string()),
    }
}
