//! From a URL to the store that it names.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use dagferry_base::{DataSource, Message, ToMessage, message};
use dagferry_sync_core::{Endpoint, Error, LeftOut, Param, Plugins, Result};
use tokio::runtime;

use crate::{Convention, FileSystem, Local, Operation, join, matches, run_blocking};

type Open = dyn Fn(&str, &StoreOptions) -> Result<Arc<dyn FileSystem>> + Send + Sync;

/// A kind of store. A connector gives it to [`Plugins::add`].
#[derive(Clone)]
pub struct Scheme {
    name: &'static str,
    open: Arc<Open>,
}

impl Scheme {
    /// `name` is what its URLs have before the colon. `open` gets a URL such as `name://host`, and
    /// connects to nothing, because `dagferry check` calls it too.
    pub fn new(
        name: &'static str,
        open: impl Fn(&str, &StoreOptions) -> Result<Arc<dyn FileSystem>> + Send + Sync + 'static,
    ) -> Self {
        Self { name, open: Arc::new(open) }
    }
}

/// What a job says about reaching a store, besides its URL.
#[derive(Clone, Default)]
pub struct StoreOptions {
    /// The job's `hadoopConfig`.
    pub properties: BTreeMap<String, String>,
    pub kerberos: Option<Kerberos>,
    /// Takes the place of the URL and the properties, so that its login goes only to its server.
    pub data_source: Option<DataSource>,
}

#[derive(Clone)]
pub struct Kerberos {
    pub keytab: PathBuf,
    pub principal: String,
    /// The `krb5.conf` that the job expects.
    pub configuration: Option<PathBuf>,
}

impl StoreOptions {
    fn configure(parameter: &Param<'_>) -> Self {
        parameter.ignore(&["hdfsUsername"]);
        let entries = parameter.get("hadoopConfig").entries().into_iter();
        let properties = entries.filter_map(|(key, value)| Some((key, value.text()?))).collect();
        let kerberos = if parameter.get("haveKerberos").boolean() == Some(true) {
            let keytab = parameter.require("kerberosKeytabFilePath").path();
            let principal = parameter.require("kerberosPrincipal").non_blank();
            let configuration = parameter.get("kerberosConfFilePath").path();
            keytab.zip(principal).map(|(keytab, principal)| Kerberos {
                keytab,
                principal,
                configuration,
            })
        } else {
            parameter.ignore(&[
                "kerberosKeytabFilePath",
                "kerberosPrincipal",
                "kerberosConfFilePath",
            ]);
            None
        };
        let data_source = parameter.get("storeDatasource").data_source().cloned();
        Self { properties, kerberos, data_source }
    }
}

/// The stores that URLs can name: `file:`, and every [`Scheme`] that was added.
#[derive(Clone)]
pub struct Stores {
    schemes: Vec<Scheme>,
    left_out: Vec<LeftOut>,
    options: StoreOptions,
}

impl Stores {
    pub fn new(plugins: &Plugins) -> Self {
        let local = Scheme::new("file", |_, _| Ok(Arc::new(Local)));
        let schemes = [local].into_iter().chain(plugins.all::<Scheme>().cloned()).collect();
        Self {
            schemes,
            left_out: plugins.all().copied().collect(),
            options: StoreOptions::default(),
        }
    }

    /// Reads `hadoopConfig`, `storeDatasource` and the Kerberos keys.
    pub fn configure(parameter: &Param<'_>) -> Self {
        Self { options: StoreOptions::configure(parameter), ..Self::new(parameter.plugins()) }
    }

    /// Every location is then in this data source's store.
    #[must_use]
    pub fn with_data_source(mut self, source: Option<DataSource>) -> Self {
        self.options.data_source = source;
        self
    }

    /// The store that the job's `defaultFS` names.
    pub fn configure_default(parameter: &Param<'_>) -> Option<Arc<dyn FileSystem>> {
        let stores = Self::configure(parameter);
        parameter.require("defaultFS").parse(|url| stores.open(url).map_err(|it| it.to_message()))
    }

    /// The one that was added last, of those with the URL's name.
    pub fn scheme_of(&self, url: &str) -> Result<&Scheme> {
        let name = url.split_once(':').map_or("", |(name, _)| name);
        let found = self.schemes.iter().rfind(|scheme| scheme.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            let known = Message::list(self.schemes.iter().map(|it| format!("{}://", it.name)));
            let left_out = self.left_out.iter().find_map(|part| part.explain(url));
            Error::bad_job(left_out.unwrap_or_else(|| message!("files-unknown-scheme", url, known)))
        })
    }

    /// Connects to nothing: that waits for the first call.
    pub fn open(&self, url: &str) -> Result<Arc<dyn FileSystem>> {
        if let Some(source) = &self.options.data_source
            && !authority(&source.url).eq_ignore_ascii_case(authority(url))
        {
            return Err(Error::bad_job(message!("files-other-store", url, name = source.name)));
        }
        (self.scheme_of(url)?.open)(url, &self.options)
    }

    /// The store and the path of a location such as `hdfs://host/folder` or `file:/folder`.
    pub fn locate(&self, location: &str) -> Result<(Arc<dyn FileSystem>, String)> {
        let (root, path) = split_location(location);
        Ok((self.open(root)?, path.to_owned()))
    }

    /// Whether a file or folder is at `location`: a URL, or a local path that starts at `base`.
    /// With a data source, a path is in its store. It may be a glob. This blocks, so call it outside
    /// any runtime.
    pub fn exists(&self, location: &str, base: &Path) -> Result<bool> {
        let (fs, pattern) = match &self.options.data_source {
            _ if location.contains("://") => self.locate(location)?,
            Some(source) => (self.open(&source.url)?, join("/", location.trim_start_matches('/'))),
            None => {
                let path = path::absolute(base.join(location));
                let path = path.map_err(|error| Error::bad_job(error.to_message()))?;
                return matches(&Local, &path.to_string_lossy(), Convention::Hadoop);
            }
        };
        let runtime = runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime =
            runtime.map_err(|it| Error::io(message!("files-cannot-start-thread"), &it))?;
        let _inside = runtime.enter();
        matches(&*fs, &pattern, Convention::Hadoop)
    }
}

/// A store as the server of a data source.
pub struct StoreEndpoint(pub Arc<dyn FileSystem>);

impl fmt::Display for StoreEndpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.url(""))
    }
}

#[async_trait]
impl Endpoint for StoreEndpoint {
    async fn test(&self) -> Result<()> {
        let fs = Arc::clone(&self.0);
        run_blocking(move || fs.status("/").map(drop).map_err(Operation::Read.failed(&*fs, "/")))
            .await
    }
}

fn authority(url: &str) -> &str {
    let rest = url.split_once("://").map_or("", |(_, rest)| rest);
    rest.split(['/', '?']).next().unwrap_or_default()
}

/// The store's URL and the path. Hadoop does not percent-encode the path, so a URL parser would
/// change it.
pub fn split_location(location: &str) -> (&str, &str) {
    let host = location.find("://").map_or(0, |scheme| scheme + 3);
    match location[host..].find('/') {
        Some(slash) => location.split_at(host + slash),
        None => (location, "/"),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_path_a_glob_and_a_file_url_need_no_connector() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("_SUCCESS"), "").unwrap();
        fs::write(folder.path().join("a.csv"), "").unwrap();
        let url = format!("file://{}/a.csv", folder.path().display());
        let stores = Stores::new(&Plugins::default());
        let exists = |location: &str| stores.exists(location, folder.path()).unwrap();
        assert_eq!(["_SUCCESS", "*.csv", &url].map(exists), [true; 3]);
        assert_eq!(["b.csv", "*.gz", "missing/*"].map(exists), [false; 3]);
        let unknown = stores.exists("other://host/a.csv", folder.path()).unwrap_err();
        assert_eq!(unknown.message().code(), "files-unknown-scheme");
    }
}
