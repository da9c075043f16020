//! Data sources for systems that are not SQL databases, such as a document or object store.

use std::fmt::Display;

use async_trait::async_trait;
use dagferry_base::{DataSource, Message, ToMessage, message};

use crate::{Param, Plugins, Result};

/// The key with which a plugin's `parameter` names a data source.
pub const DATA_SOURCE_KEY: &str = "datasource";

/// A kind of system that a data source can name. A connector gives it to [`Plugins::add`].
#[derive(Clone, Copy)]
pub struct Service {
    /// How its URLs begin, such as `mongodb:`. No other system may share one, so that a password is
    /// never sent in another protocol. Over HTTP, they look like `elasticsearch:https://host`.
    pub prefixes: &'static [&'static str],
    /// Checks a data source, and connects to nothing.
    pub locate: fn(&DataSource) -> Result<Box<dyn Endpoint>>,
}

/// A server and the login for it. It displays as its address, without the password.
#[async_trait]
pub trait Endpoint: Display + Send + Sync {
    /// Logs in, for `dagferry datasource test`.
    async fn test(&self) -> Result<()>;
}

impl Service {
    /// The service that a data source's URL selects.
    pub fn of<'a>(url: &str, plugins: &'a Plugins) -> Option<&'a Self> {
        plugins.all::<Self>().rfind(|service| service.strip_prefix(url).is_some())
    }

    /// What follows the prefix, if the URL is one of this service.
    pub fn strip_prefix<'a>(&self, url: &'a str) -> Option<&'a str> {
        self.prefixes.iter().find_map(|prefix| {
            let (start, rest) = url.trim().split_at_checked(prefix.len())?;
            start.eq_ignore_ascii_case(prefix).then_some(rest)
        })
    }

    /// Where a plugin connects: to the data source that it names, or else to what its own keys say.
    ///
    /// `replaced` lists every key that gives an address, a login or whom to trust. Each is a fault
    /// beside a data source, whose password must go only to its own URL. `None` after a fault.
    pub fn configure<T>(
        &self,
        parameter: &Param<'_>,
        replaced: &[&str],
        of_source: impl FnOnce(&DataSource) -> Result<T>,
        of_keys: impl FnOnce() -> Option<T>,
    ) -> Option<T> {
        let key = parameter.get(DATA_SOURCE_KEY);
        let Some(name) = key.non_blank() else { return of_keys() };
        for replaced in replaced {
            let value = parameter.get(replaced);
            let is_set = match value.is_object() {
                true => !value.entries().is_empty(),
                false => !value.texts().is_empty(),
            };
            if is_set {
                key.fault(DataSource::conflict_with(replaced));
            }
        }
        let source = key.data_source()?;
        if self.strip_prefix(&source.url).is_none() {
            let prefixes = Message::list(self.prefixes);
            key.fault(message!("jobfile-data-source-of-other-kind", name, prefixes));
            return None;
        }
        of_source(source).map_err(|error| key.fault(error.to_message())).ok()
    }
}
