//! The one place that names the connectors.

use std::ops::{Deref, DerefMut};

use dagferry_base::DataSources;
use dagferry_sync_core::Plugins;

/// A connector with a Cargo feature also lists its plugins and URL prefixes, so that a build
/// without it can say which feature a job needs.
macro_rules! connectors {
    ($plugins:ident; $($connector:ident $(if $feature:literal: $names:literal)?,)*) => {$(
        $(#[cfg(feature = $feature)])?
        $connector::register(&mut $plugins);
        $(
            #[cfg(not(feature = $feature))]
            $plugins.add(dagferry_sync_core::LeftOut { feature: $feature, names: $names });
        )?
    )*};
}

/// The readers, writers, drivers and stores that jobs can name.
pub struct Registry(Plugins);

impl Registry {
    pub fn builtin() -> Self {
        let mut plugins = Plugins::default();
        dagferry_sql::register(&mut plugins, "rdbmsreader", "rdbmswriter");
        connectors! { plugins;
            dagferry_mysql if "mysql": "mysqlreader mysqlwriter oceanbasev10reader oceanbasev10writer jdbc:mysql: jdbc:mariadb: jdbc:oceanbase:",
            dagferry_postgres if "postgres": "postgresqlreader postgresqlwriter jdbc:postgresql:",
            dagferry_sqlite,
            dagferry_oracle if "oracle": "oraclereader oraclewriter jdbc:oracle:",
            dagferry_hive if "hive": "hivewriter jdbc:hive2:",
            dagferry_hdfs if "hdfs": "hdfs: webhdfs: swebhdfs:",
            dagferry_clickhouse if "clickhouse": "clickhousereader clickhousewriter jdbc:clickhouse:",
            dagferry_doris if "doris": "dorisreader doriswriter starrocksreader starrockswriter jdbc:doris: jdbc:starrocks:",
            dagferry_elasticsearch if "elasticsearch": "elasticsearchwriter elasticsearch: opensearch:",
            dagferry_ftp if "ftp": "ftpreader ftpwriter ftp: ftps: sftp:",
            dagferry_hbase if "hbase": "hbase11xreader hbase11xwriter hbase:",
            dagferry_phoenix if "hbase": "hbase20xsqlreader hbase20xsqlwriter phoenix:",
            dagferry_mongodb if "mongodb": "mongodbreader mongodbwriter mongodb: mongodb+srv:",
            dagferry_odps if "odps": "odpsreader odpswriter",
            dagferry_ots if "ots": "otsreader otswriter",
            dagferry_s3 if "s3": "ossreader osswriter s3reader s3writer s3: s3a: oss:",
            dagferry_sqlserver if "sqlserver": "sqlserverreader sqlserverwriter jdbc:sqlserver:",
            dagferry_columnar,
            dagferry_stream,
            dagferry_txtfile,
        }
        Self(plugins)
    }

    #[must_use]
    pub fn with_data_sources(mut self, sources: DataSources) -> Self {
        self.0.data_sources = sources;
        self
    }
}

impl Deref for Registry {
    type Target = Plugins;

    fn deref(&self) -> &Plugins {
        &self.0
    }
}

impl DerefMut for Registry {
    fn deref_mut(&mut self) -> &mut Plugins {
        &mut self.0
    }
}
