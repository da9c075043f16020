//! Where a plugin connects: to a data source, or to a `jdbcUrl` with a `username` and a `password`.
//!
//! A data source's login is only ever paired with that data source's URL.

use dagferry_base::{DataSource, ToMessage};
use dagferry_sync_core::{DATA_SOURCE_KEY, Param, Result};

use super::{Database, Login, Server};

pub struct Connections<'a> {
    parameter: Param<'a>,
    /// The one that the job itself gives.
    login: Login,
    /// Takes the place of the driver that a URL selects.
    driver: Option<Locate<'a>>,
}

type Locate<'a> = Box<dyn Fn(&str, &Login) -> Result<Box<dyn Server>> + 'a>;

impl<'a> Connections<'a> {
    pub fn configure(parameter: &Param<'a>) -> Self {
        Self { parameter: parameter.clone(), login: Login::configure(parameter), driver: None }
    }

    /// For a plugin whose jobs give the URL of another database that speaks the same protocol.
    #[must_use]
    pub fn with_driver(
        self,
        locate: impl Fn(&str, &Login) -> Result<Box<dyn Server>> + 'a,
    ) -> Self {
        Self { driver: Some(Box::new(locate)), ..self }
    }

    /// The one database of an entry of `connection`. `None` after a fault.
    pub fn database(&self, entry: &Param<'a>) -> Option<Database> {
        match self.source_key(entry) {
            Some(key) => self.of_source(&key, |url, login| self.locate(url, login)),
            None => self.of_url(&entry.require("jdbcUrl")),
        }
    }

    /// The same for a reader, whose `jdbcUrl` lists addresses to try in turn.
    pub fn alternatives(&self, entry: &Param<'a>) -> Vec<Database> {
        if self.source_key(entry).is_some() {
            return Vec::from_iter(self.database(entry));
        }
        let urls = entry.require("jdbcUrl").items();
        urls.iter().filter_map(|url| self.of_url(url)).collect()
    }

    /// The database of a plugin that has one driver, and no `connection`.
    pub fn only(&self, locate: impl FnOnce(&str, &Login) -> Result<Database>) -> Option<Database> {
        match self.source_key(&self.parameter) {
            Some(key) => self.of_source(&key, locate),
            None => (self.parameter.require("jdbcUrl"))
                .parse(|url| locate(url, &self.login).map_err(|error| error.to_message())),
        }
    }

    fn locate(&self, url: &str, login: &Login) -> Result<Database> {
        match &self.driver {
            Some(locate) => locate(url, login).map(Database::new),
            None => Database::locate(url, login, self.parameter.plugins()),
        }
    }

    fn of_url(&self, url: &Param<'_>) -> Option<Database> {
        match self.driver {
            Some(_) => url.parse(|url| self.locate(url, &self.login).map_err(|it| it.to_message())),
            None => Database::configure(url, &self.login),
        }
    }

    /// The value that names the entry's data source, if it has one. A URL or login beside it is a fault.
    fn source_key(&self, entry: &Param<'a>) -> Option<Param<'a>> {
        let keys = [entry, &self.parameter].map(|place| place.get(DATA_SOURCE_KEY));
        let key = keys.into_iter().find(|key| key.non_blank().is_some())?;
        let replaced =
            [(entry, "jdbcUrl"), (&self.parameter, "username"), (&self.parameter, "password")];
        for (place, name) in replaced {
            if !place.get(name).texts().is_empty() {
                key.fault(DataSource::conflict_with(name));
            }
        }
        Some(key)
    }

    fn of_source(
        &self,
        key: &Param<'_>,
        locate: impl FnOnce(&str, &Login) -> Result<Database>,
    ) -> Option<Database> {
        let located = Database::of_source_with(key.data_source()?, self.login.clone(), locate);
        located.map_err(|error| key.fault(error.to_message())).ok()
    }
}
