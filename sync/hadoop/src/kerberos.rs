//! Logging in to a service with Kerberos. Every call may wait for the KDC.

use std::env;
use std::ffi::CString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use dagferry_base::{ToMessage, message};
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::{Error, Result};

use crate::gssapi::{self, Failure, LIBRARY, PRINCIPAL_NAME, SERVICE_NAME};

const KDC_UNREACHABLE: u32 = -1_765_328_228_i32 as u32;

/// Getting new tickets empties their cache, which no other login may be reading then.
static TICKETS: Mutex<()> = Mutex::new(());

/// A login that never expires, since new tickets can be had at any time.
#[derive(Clone, PartialEq, Eq)]
pub struct Keytab {
    pub principal: String,
    pub path: PathBuf,
    /// The `krb5.conf` that the job expects.
    pub configuration: Option<PathBuf>,
}

impl Keytab {
    /// Fails unless the file has a key of the principal.
    pub fn check(&self, service: &str) -> Result<()> {
        let session = gssapi::Session::new(&self.principal, PRINCIPAL_NAME);
        let _tickets = lock(&TICKETS);
        self.lend(&mut session.map_err(|it| login_error(service, it))?, service)
    }

    fn lend(&self, session: &mut gssapi::Session, service: &str) -> Result<()> {
        let Self { principal, path, configuration } = self;
        configuration.as_deref().map_or(Ok(()), require_configuration)?;
        // Of a file that it cannot read, the library only says that it has no key.
        File::open(path).map_err(|error| {
            let (path, cause) = (path.display(), error.to_message());
            Error::bad_job(message!("hadoop-keytab-unreadable", path, cause))
        })?;
        let cache = format!("MEMORY:dagferry {principal} {}", path.display());
        let file = [b"FILE:", path.as_os_str().as_bytes()].concat();
        let [file, cache] = [file, cache.into()].map(|it| CString::new(it).unwrap_or_default());
        session.use_keytab(principal, &file, &cache).map_err(|it| login_error(service, it))
    }
}

/// The library takes its files only from the environment, which a process with threads cannot change.
fn require_configuration(expected: &Path) -> Result<()> {
    let used = env::var_os("KRB5_CONFIG").unwrap_or_else(|| "/etc/krb5.conf".into());
    let is_used = fs::read(expected).is_ok_and(|text| {
        env::split_paths(&used).any(|path| fs::read(path).is_ok_and(|other| other == text))
    });
    let (expected, used) = (expected.display(), used.display());
    is_used
        .then_some(())
        .ok_or_else(|| Error::bad_job(message!("hadoop-other-krb5-conf", expected, used)))
}

/// The server that must prove its identity to us.
#[derive(Clone, Copy)]
pub struct Service<'a> {
    /// As Hadoop spells it, so its second part may be `_HOST`.
    pub principal: &'a str,
    pub host: &'a str,
}

/// One login to one service.
pub struct Context {
    session: gssapi::Session,
    service: String,
    is_established: bool,
}

impl Context {
    /// Also gives the first token for the server. Without a keytab, the tickets are `kinit`'s.
    pub fn start(keytab: Option<&Keytab>, service: Service<'_>) -> Result<(Self, Vec<u8>)> {
        // The library finds the host's full name and its realm, as krb5.conf says.
        let (name, name_type) = match service.principal.split(['/', '@']).collect::<Vec<_>>()[..] {
            [name, "_HOST", ..] => (format!("{name}@{}", service.host), SERVICE_NAME),
            _ => (service.principal.to_owned(), PRINCIPAL_NAME),
        };
        let service = service.principal.replace("_HOST", service.host);
        let session = gssapi::Session::new(&name, name_type);
        let mut session = session.map_err(|it| login_error(&service, it))?;
        let _tickets = lock(&TICKETS);
        if let Some(keytab) = keytab {
            keytab.lend(&mut session, &service)?;
        }
        let mut context = Self { session, service, is_established: false };
        let token = context.step(&[])?;
        Ok((context, token))
    }

    /// Answers a token of the server.
    pub fn step(&mut self, token: &[u8]) -> Result<Vec<u8>> {
        let step = self.session.step(token.to_vec()).map_err(|it| login_error(&self.service, it));
        let (answer, is_established) = step?;
        self.is_established = is_established;
        Ok(answer)
    }

    /// Whether the server has proved its identity.
    pub fn is_established(&self) -> bool {
        self.is_established
    }

    /// Signs a message, and maybe encrypts it.
    pub fn seal(&mut self, encrypts: bool, message: &[u8]) -> Result<Vec<u8>> {
        self.session.wrap(encrypts, message).map_err(|it| login_error(&self.service, it))
    }

    pub fn unseal(&mut self, sealed: &[u8]) -> Result<Vec<u8>> {
        let damaged = || Error::transient(message!("hadoop-message-damaged"));
        self.session.unwrap(sealed.to_vec()).ok().flatten().ok_or_else(damaged)
    }
}

/// An `Authorization` header for one request. Like Hadoop's and Hive's own clients, it holds
/// Kerberos's token without SPNEGO's envelope.
pub fn negotiate(keytab: Option<&Keytab>, service: Service<'_>) -> Result<String> {
    let (_, token) = Context::start(keytab, service)?;
    Ok(format!("Negotiate {}", BASE64_STANDARD.encode(token)))
}

fn login_error(service: &str, failure: Failure) -> Error {
    match failure {
        Failure::NoLibrary => {
            Error::unsupported(message!("hadoop-no-kerberos-library", library = LIBRARY))
        }
        Failure::Status { minor, text } => self::failure(service, minor, &text),
    }
}

/// For a minor status of GSS-API, and its text.
pub fn failure(service: &str, minor: u32, text: &str) -> Error {
    match minor {
        KDC_UNREACHABLE => Error::transient(message!("hadoop-no-kdc", text)),
        _ => Error::fatal(message!("hadoop-kerberos-failed", service, text)),
    }
}
