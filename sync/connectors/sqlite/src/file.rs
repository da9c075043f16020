//! From a JDBC URL to an open file.

use std::fmt;
use std::path::PathBuf;

use async_trait::async_trait;
use dagferry_base::message;
use dagferry_sql::{
    Catalog, Connection, Dialect, KeySyntax, Login, Naming, Purpose, Server, Session, Snapshots,
    SourceClock, UpsertTarget,
};
use dagferry_sync_core::{Error, Result};
use percent_encoding::percent_decode_str;
use rusqlite::OpenFlags;

use super::SQLITE;
use super::capabilities::Capabilities;
use super::connection::{SqliteConnection, translate};

/// The parameters of a URL that are passed on as pragmas, as the JDBC driver does.
const PRAGMAS: &[&str] =
    &["foreign_keys", "journal_mode", "synchronous", "cache_size", "temp_store"];

struct SqliteFile {
    /// `None` for a database in memory.
    path: Option<PathBuf>,
    pragmas: Vec<String>,
    is_read_only: bool,
    /// `journal_mode`, if it keeps no journal on disk.
    unsafe_setting: Option<String>,
}

pub(crate) fn locate(url: &str, login: &Login) -> Result<Box<dyn Server>> {
    let location = url.splitn(3, ':').last().unwrap_or_default();
    let (path, query) = location.split_once('?').unwrap_or((location, ""));
    let path = match path.strip_prefix("file:") {
        Some(encoded) => {
            percent_decode_str(encoded.strip_prefix("//").unwrap_or(encoded)).decode_utf8_lossy()
        }
        None => path.into(),
    };
    if path.is_empty() {
        return Err(Error::bad_job(message!("sqlite-url-no-file")));
    }
    let parameters = || query.split('&').filter_map(|pair| pair.split_once('='));
    let given = parameters().filter(|(name, _)| PRAGMAS.contains(name));
    // Foreign keys are off in SQLite's own shell and in the JDBC driver, but not in our build of the library.
    let pragmas = [("foreign_keys", "off")].into_iter().chain(given);
    Ok(Box::new(SqliteFile {
        path: (path != ":memory:").then(|| login.base.join(&*path)),
        pragmas: pragmas
            .map(|(name, value)| format!("PRAGMA {name} = {}", SQLITE.literal(value)))
            .collect(),
        unsafe_setting: parameters()
            .rfind(|(name, _)| *name == "journal_mode")
            .filter(|(_, mode)| ["off", "memory"].iter().any(|it| mode.eq_ignore_ascii_case(it)))
            .map(|(name, mode)| format!("{name}={mode}")),
        is_read_only: parameters().any(|parameter| parameter == ("mode", "ro")),
    }))
}

#[async_trait]
impl Server for SqliteFile {
    fn naming(&self) -> Naming {
        let Some(path) = &self.path else { return Naming::new(self.to_string(), "main") };
        let path = path.canonicalize().unwrap_or_else(|_| path.components().collect());
        Naming::new(format!("sqlite:{}", path.display()), "main")
    }

    fn dialect(&self) -> &'static Dialect {
        &SQLITE
    }

    async fn connect(&self, purpose: Purpose) -> Result<Box<dyn Connection>> {
        // A reader too opens for writing where it may, since it has to roll back what a killed writer left.
        let access = match purpose {
            _ if self.is_read_only => OpenFlags::SQLITE_OPEN_READ_ONLY,
            Purpose::Script => OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE,
            Purpose::Read | Purpose::Load => OpenFlags::SQLITE_OPEN_READ_WRITE,
        };
        let opened = match &self.path {
            Some(path) if purpose != Purpose::Script && matches!(path.try_exists(), Ok(false)) => {
                return Err(Error::fatal(message!("sqlite-file-missing")));
            }
            Some(path) => rusqlite::Connection::open_with_flags(
                path,
                access | OpenFlags::SQLITE_OPEN_NO_MUTEX,
            ),
            None => rusqlite::Connection::open_in_memory(),
        };
        let identity = self.path.as_ref().and_then(|path| path.canonicalize().ok());
        let identity = identity.map(|path| format!("{} {}", SQLITE.name, path.display()));
        let mut connection = SqliteConnection::new(opened.map_err(translate)?, identity)?;
        for pragma in &self.pragmas {
            connection.query(pragma, 0).await?;
        }
        Ok(Box::new(connection))
    }

    fn unsafe_setting(&self) -> Option<&str> {
        self.unsafe_setting.as_deref()
    }

    fn snapshots(&self) -> Option<&'static dyn Snapshots> {
        Some(&ReadTransaction)
    }

    fn catalog(&self) -> Option<&'static dyn Catalog> {
        Some(&Capabilities)
    }

    fn source_clock(&self) -> Option<&'static dyn SourceClock> {
        Some(&Capabilities)
    }

    fn upsert_target(&self) -> Option<&'static dyn UpsertTarget> {
        Some(&Capabilities)
    }

    fn key_syntax(&self) -> &'static dyn KeySyntax {
        &Capabilities
    }
}

struct ReadTransaction;

#[async_trait]
impl Snapshots for ReadTransaction {
    async fn begin(&self, session: &mut Session, _tables: &[String]) -> Result<()> {
        session.execute("BEGIN DEFERRED").await.map(drop)
    }
}

impl fmt::Display for SqliteFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => write!(formatter, "sqlite:{}", path.display()),
            None => formatter.write_str("sqlite::memory:"),
        }
    }
}
