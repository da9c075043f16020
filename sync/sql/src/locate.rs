//! From a JDBC URL to the driver that speaks to it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use dagferry_base::{DataSource, Message, message};
use dagferry_sync_core::{Error, Param, Plugins, Result};
use jiff::tz::TimeZone;

use super::{ChangeSource, Dialect, Server, Snapshots, TableLocks};

/// A kind of database. A connector gives it to [`Plugins::add`].
#[derive(Clone, Copy)]
pub struct Driver {
    /// How its URLs begin, such as `jdbc:mysql:`.
    pub prefixes: &'static [&'static str],
    /// Checks a URL, and connects to nothing.
    pub locate: fn(url: &str, &Login) -> Result<Box<dyn Server>>,
}

/// What a connection needs besides its URL.
#[derive(Clone, Default)]
pub struct Login {
    pub user: String,
    pub password: String,
    /// The folder in which the relative paths of a URL lie.
    pub base: PathBuf,
    /// Settings for the driver, such as `hivevar.day`.
    pub properties: Vec<(String, String)>,
    /// The zone that the job names, for drivers whose sessions take it. Without one, the server's own.
    pub zone: Option<TimeZone>,
}

impl Login {
    pub(super) fn configure(parameter: &Param<'_>) -> Self {
        let formats = parameter.formats();
        Self {
            user: parameter.get("username").non_blank().unwrap_or_default(),
            password: parameter.get("password").secret().unwrap_or_default(),
            base: parameter.base().to_owned(),
            properties: Vec::new(),
            zone: formats.zone.named().map(|zone| zone.0.clone()),
        }
    }
}

/// A database and the login for it. It displays as its address, without the password.
#[derive(Clone)]
pub struct Database(
    pub(super) Arc<dyn Server>,
    /// The name of its data source.
    Option<Arc<str>>,
);

impl Database {
    pub fn new(server: Box<dyn Server>) -> Self {
        Self(server.into(), None)
    }

    /// Checks the URL, and connects to nothing.
    pub fn locate(url: &str, login: &Login, plugins: &Plugins) -> Result<Self> {
        let url = url.trim();
        let driver = driver(url, plugins).ok_or_else(|| no_driver(url, plugins))?;
        (driver.locate)(url, login).map(Self::new)
    }

    /// As [`Self::locate`]. The data source's user and password replace those in `login`.
    pub fn of_source(source: &DataSource, login: Login, plugins: &Plugins) -> Result<Self> {
        Self::of_source_with(source, login, |url, login| Self::locate(url, login, plugins))
    }

    pub(super) fn of_source_with(
        source: &DataSource,
        login: Login,
        locate: impl FnOnce(&str, &Login) -> Result<Self>,
    ) -> Result<Self> {
        let login = Login { user: source.user.clone(), password: source.password.clone(), ..login };
        Ok(Self(locate(&source.url, &login)?.0, Some(source.name.as_str().into())))
    }

    /// The name by which the job knows it, unless the job gave a URL.
    pub fn data_source(&self) -> Option<&str> {
        self.1.as_deref()
    }

    pub fn dialect(&self) -> &'static Dialect {
        self.0.dialect()
    }

    pub(super) fn table_locks(&self) -> Option<&'static dyn TableLocks> {
        self.0.table_locks()
    }

    pub(super) fn snapshots(&self) -> Option<&'static dyn Snapshots> {
        self.0.snapshots()
    }

    pub fn change_source(&self) -> Option<&dyn ChangeSource> {
        self.0.change_source()
    }

    pub(super) fn configure(url: &Param<'_>, login: &Login) -> Option<Self> {
        let (text, plugins) = (url.non_blank()?, url.plugins());
        if text.starts_with("jdbc:") && driver(&text, plugins).is_none() {
            url.lacks_plugin("Framework-12", no_driver(&text, plugins));
            return None;
        }
        url.parse(|url| Self::locate(url, login, plugins).map_err(|error| error.message().clone()))
    }
}

impl fmt::Display for Database {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

fn driver<'a>(url: &str, plugins: &'a Plugins) -> Option<&'a Driver> {
    let begins_with = |prefix: &str| {
        url.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
    };
    plugins.all::<Driver>().rfind(|driver| driver.prefixes.iter().copied().any(begins_with))
}

/// Quotes no more than the URL's scheme, since the rest may hold a password.
fn no_driver(url: &str, plugins: &Plugins) -> Error {
    if let Some(left_out) = plugins.left_out(url) {
        return Error::bad_job(left_out);
    }
    let known: Vec<_> = plugins
        .all::<Driver>()
        .flat_map(|driver| driver.prefixes)
        .copied()
        .filter(|prefix| prefix.starts_with("jdbc:"))
        .collect();
    let known = Message::list(known);
    Error::bad_job(match url.strip_prefix("jdbc:").and_then(|rest| rest.split_once(':')) {
        Some((scheme, _)) => message!("sql-no-driver", scheme, known),
        None => message!("sql-not-jdbc", known),
    })
}
