//! The keys of DataX's plugins for Doris and StarRocks.

use dagferry_base::{DataSource, message};
use dagferry_sql::{
    Connections, Driver, Login, READER_TEMPLATE, ReaderExtras, WriteMode, table_reader_with,
    table_writer_at,
};
use dagferry_sync_core::{DATA_SOURCE_KEY, Error, Param, Plugin, Plugins, Reader, Writer};

use crate::product::{DORIS, Product, STARROCKS};
use crate::properties::Properties;
use crate::server::Cluster;

const DORIS_DRIVER: Driver = Driver {
    prefixes: &["jdbc:doris:"],
    locate: |url, login| Ok(Box::new(Cluster::locate(&DORIS, url, login)?)),
};
const STARROCKS_DRIVER: Driver = Driver {
    prefixes: &["jdbc:starrocks:"],
    locate: |url, login| Ok(Box::new(Cluster::locate(&STARROCKS, url, login)?)),
};

const WRITER_TEMPLATE: &str = r#"{"username": "", "password": "", "loadUrl": [], "column": [],
    "preSql": [], "loadProps": {}, "connection": [{"jdbcUrl": "", "selectedDatabase": "", "table": []}]}"#;

/// They tune DataX's queue. Here, the size of a load follows from the memory that a job may use.
const IGNORED_KEYS: [&str; 4] =
    ["flushInterval", "flushQueueLength", "maxBatchRows", "maxBatchSize"];

pub fn register(plugins: &mut Plugins) {
    plugins.add(DORIS_DRIVER);
    plugins.add(STARROCKS_DRIVER);
    let template = READER_TEMPLATE;
    plugins.add_reader(Plugin {
        name: "dorisreader",
        template,
        configure: |it| reader(it, DORIS_DRIVER),
    });
    plugins.add_reader(Plugin {
        name: "starrocksreader",
        template,
        configure: |it| reader(it, STARROCKS_DRIVER),
    });
    let template = WRITER_TEMPLATE;
    plugins.add_writer(Plugin {
        name: "doriswriter",
        template,
        configure: |it| writer(it, &DORIS),
    });
    plugins.add_writer(Plugin {
        name: "starrockswriter",
        template,
        configure: |it| writer(it, &STARROCKS),
    });
}

fn reader(parameter: &Param<'_>, driver: Driver) -> Option<Box<dyn Reader>> {
    table_reader_with(parameter, ReaderExtras { driver: Some(driver), ..ReaderExtras::default() })
}

fn writer(parameter: &Param<'_>, product: &'static Product) -> Option<Box<dyn Writer>> {
    parameter.ignore(&IGNORED_KEYS);
    // StarRocks's plugin also has the keys of its one connection among the others.
    let mut entries = parameter.get("connection").items();
    if entries.is_empty() {
        entries.push(parameter.clone());
    }
    let databases = [&entries[0], parameter]
        .map(|it| it.get_any(&["selectedDatabase", "database"]).non_blank());
    let database = databases.into_iter().flatten().next();
    let has_sql = ["preSql", "postSql"].iter().any(|key| !parameter.get(key).texts().is_empty());

    let load_urls = parameter.get("loadUrl").texts();
    let mut sources = entries.iter().chain([parameter]).map(|it| it.get(DATA_SOURCE_KEY));
    if let Some(source) = sources.find(|it| it.non_blank().is_some())
        && !load_urls.is_empty()
    {
        source.fault(DataSource::conflict_with("loadUrl"));
    }
    let properties = Properties::configure(parameter);

    let locate = move |url: &str, login: &Login| {
        let mut cluster = Cluster::locate(product, url, login)?;
        if let Some(database) = &database {
            let in_url = cluster.sql.url().database.clone();
            if has_sql && !in_url.is_empty() && in_url != *database {
                return Err(Error::bad_job(message!("doris-two-databases", in_url, database)));
            }
            cluster.sql.use_database(database);
        }
        cluster.load_with(&load_urls, properties.clone())?;
        Ok(Box::new(cluster) as _)
    };
    let connections = Connections::configure(parameter).with_driver(locate);
    // The table's model decides whether a row replaces another.
    table_writer_at(parameter, (&connections, &entries), WriteMode::Replace, quote)
}

/// DataX quotes every column.
fn quote(column: String) -> String {
    if column == "*" { column } else { DORIS.dialect.identifier(column.trim_matches('`')) }
}
