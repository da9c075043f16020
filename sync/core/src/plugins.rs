//! The readers and writers that jobs can name.

use std::any::Any;
use std::collections::BTreeMap;

use dagferry_base::{DataSources, Message, did_you_mean, message};
use serde_json::{Value, json};

use crate::{Error, Param, Reader, Result, Writer};

/// DataX's plugins, by the part of the name before `reader` or `writer`.
const DATAX_READERS: &str = "cassandra clickhouse datahub doris drds ftp gaussdb gdb hbase094x \
    hbase11x hbase11xsql hbase20xsql hdfs kingbasees loghub mongodb mysql obhbase oceanbasev10 odps \
    opentsdb oracle oss ots otsstream postgresql rdbms sqlserver starrocks stream sybase tdengine \
    tsdb txtfile";
const DATAX_WRITERS: &str = "adbmysql adbpg ads cassandra clickhouse databend datahub doris drds \
    elasticsearch ftp gaussdb gdb hbase094x hbase11x hbase11xsql hbase20xsql hdfs hologresjdbc \
    kingbasees kudu loghub milvus mongodb mysql neo4j obhbase oceanbasev10 ocs odps oracle oscar oss \
    ots postgresql rdbms selectdb sqlserver starrocks stream sybase tdengine tsdb txtfile";

pub struct Plugin<T: ?Sized> {
    pub name: &'static str,
    /// A skeleton of the plugin's `parameter`, as JSON.
    pub template: &'static str,
    /// Reads `parameter`, and connects to nothing. Gives `None` only after recording a fault.
    pub configure: fn(&Param<'_>) -> Option<Box<T>>,
}

pub struct Plugins {
    pub readers: Catalog<dyn Reader>,
    pub writers: Catalog<dyn Writer>,
    /// What `"datasource"` in a job can name.
    pub data_sources: DataSources,
    extensions: Vec<Box<dyn Any + Send + Sync>>,
}

impl Default for Plugins {
    fn default() -> Self {
        Self {
            readers: Catalog { role: "reader", datax: DATAX_READERS, plugins: BTreeMap::new() },
            writers: Catalog { role: "writer", datax: DATAX_WRITERS, plugins: BTreeMap::new() },
            data_sources: DataSources::default(),
            extensions: Vec::new(),
        }
    }
}

impl Plugins {
    /// Adds what other plugins look up by its type, such as a SQL driver or a file store.
    pub fn add(&mut self, extension: impl Any + Send + Sync) {
        self.extensions.push(Box::new(extension));
    }

    /// What was added of one type, in that order.
    pub fn all<T: Any>(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.extensions.iter().filter_map(|extension| extension.downcast_ref())
    }

    /// See [`LeftOut::explain`].
    pub fn left_out(&self, name_or_url: &str) -> Option<Message> {
        self.all::<LeftOut>().find_map(|part| part.explain(name_or_url))
    }

    /// Replaces any reader of the same name.
    pub fn add_reader(&mut self, plugin: Plugin<dyn Reader>) {
        self.readers.plugins.insert(plugin.name, plugin);
    }

    /// Replaces any writer of the same name.
    pub fn add_writer(&mut self, plugin: Plugin<dyn Writer>) {
        self.writers.plugins.insert(plugin.name, plugin);
    }

    /// Says what to use in place of a plugin of DataX that dagferry lacks.
    pub fn add_alternative(&mut self, lacking: &'static str, advice: fn(&str) -> Message) {
        self.add(Alternative { lacking, advice });
    }

    pub fn reader_names(&self) -> Vec<&'static str> {
        self.readers.names()
    }

    pub fn writer_names(&self) -> Vec<&'static str> {
        self.writers.names()
    }

    /// A job file to fill in, laid out as `datax.py -r -w` prints it.
    pub fn template(&self, reader: &str, writer: &str) -> Result<Value> {
        let reader = self.readers.template(reader, self)?;
        let writer = self.writers.template(writer, self)?;
        let mut job = json!({"job": {
            "content": [{"reader": reader, "writer": writer}],
            "setting": {"speed": {"channel": ""}},
        }});
        job.sort_all_objects();
        Ok(job)
    }
}

pub struct Catalog<T: ?Sized> {
    role: &'static str,
    datax: &'static str,
    plugins: BTreeMap<&'static str, Plugin<T>>,
}

impl<T: ?Sized> Catalog<T> {
    /// Reads `{"name": .., "parameter": ..}`.
    pub fn configure(&self, section: &Param<'_>) -> Option<Box<T>> {
        let (name, parameter) = (section.require("name"), section.get("parameter"));
        let wanted = name.non_blank()?;
        let Some(plugin) = self.plugins.get(wanted.as_str()) else {
            name.lacks_plugin("Framework-12", self.explain_missing(&wanted, section.plugins()));
            // Only that plugin could tell which of its keys are unknown.
            parameter.entries();
            return None;
        };
        (plugin.configure)(&parameter.renamed(plugin.name))
    }

    fn names(&self) -> Vec<&'static str> {
        self.plugins.keys().copied().collect()
    }

    fn template(&self, name: &str, plugins: &Plugins) -> Result<Value> {
        let missing = || Error::bad_job(self.explain_missing(name, plugins));
        let plugin = self.plugins.get(name).ok_or_else(missing)?;
        let parameter: Value = serde_json::from_str(plugin.template)
            .map_err(|error| Error::fatal(message!("sync-bad-template", name, error)))?;
        Ok(json!({"name": name, "parameter": parameter}))
    }

    fn explain_missing(&self, name: &str, plugins: &Plugins) -> Message {
        if let Some(left_out) = plugins.left_out(name) {
            return left_out;
        }
        if let Some(alternative) = plugins.all::<Alternative>().find(|it| it.lacking == name) {
            return (alternative.advice)(name);
        }
        let role = self.role;
        let of_datax = self.datax.split_whitespace().map(|stem| format!("{stem}{role}"));
        let lacking: Vec<_> = of_datax.filter(|name| !self.plugins.contains_key(&**name)).collect();
        let is_of_datax = lacking.iter().any(|lacked| lacked == name);
        let (available, lacking) = (Message::list(self.names()), Message::list(lacking));
        let lists = message!("jobfile-plugin-lists", available, lacking);
        if is_of_datax {
            return message!("jobfile-datax-plugin", name, lists);
        }
        let remedy = match did_you_mean(name, self.names()) {
            Some(suggestion) => message!("jobfile-suggestion-and-lists", suggestion, lists),
            None => lists,
        };
        message!("jobfile-unknown-plugin", role, name = format!("{name:?}")).with_remedy(remedy)
    }
}

struct Alternative {
    lacking: &'static str,
    advice: fn(&str) -> Message,
}

/// A part of dagferry whose Cargo feature is off in this build.
#[derive(Clone, Copy, Debug)]
pub struct LeftOut {
    pub feature: &'static str,
    /// Its plugins, and its URL prefixes, which end in a colon. Spaces stand between them.
    pub names: &'static str,
}

impl LeftOut {
    /// Says which feature to build, if this plugin or URL needs it. A URL is not quoted, since it
    /// may hold a password.
    pub fn explain(&self, name_or_url: &str) -> Option<Message> {
        let is_match = |name: &&str| match name_or_url.get(..name.len()) {
            Some(start) if name.ends_with(':') => start.eq_ignore_ascii_case(name),
            _ => *name == name_or_url,
        };
        let name = self.names.split_whitespace().find(is_match)?;
        Some(message!("sync-feature-left-out", name, feature = self.feature))
    }
}
