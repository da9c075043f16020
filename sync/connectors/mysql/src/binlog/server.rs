//! What a server says of its log: the settings, the files, and where it ends.

use std::collections::BTreeMap;

use dagferry_base::message;
use dagferry_sql::{Answer, LogPosition, Session};
use dagferry_sync_core::{Error, ErrorKind, Result};

use super::position;

/// Each setting must have its value, on the servers that have the setting.
const REQUIRED: &[(&str, &str)] = &[
    ("log_bin", "ON"),
    ("binlog_format", "ROW"),
    ("binlog_row_image", "FULL"),
    ("binlog_row_value_options", ""),
    ("log_bin_compress", "OFF"),
];
const OTHER_SETTINGS: &[&str] = &[
    "version",
    "server_id",
    "server_uuid",
    "gtid_mode",
    "lower_case_table_names",
    "log_slave_updates",
    "log_replica_updates",
    SHOWS_GENERATED_KEY,
];
/// The log has the primary key that MySQL may add to a table, even where the catalog hides it.
const SHOWS_GENERATED_KEY: &str = "show_gipk_in_create_table_and_information_schema";

pub(super) struct LogServer {
    pub(super) session: Session,
    /// Tells this server from one that takes its place, which has other positions.
    pub(super) id: String,
    pub(super) ignores_name_case: bool,
    pub(super) is_mariadb: bool,
    pub(super) has_gtids: bool,
    server_id: String,
    status_query: &'static str,
    /// The databases that are logged, if not all, and those that are not.
    filters: [Vec<String>; 2],
    /// The end of each file.
    files: Vec<LogPosition>,
    /// When each file was created, of those that have been read.
    created: BTreeMap<String, u32>,
}

impl LogServer {
    pub(super) async fn open(mut session: Session) -> Result<Self> {
        let names = REQUIRED.iter().map(|(name, _)| name).chain(OTHER_SETTINGS);
        let names: Vec<_> = names.map(|name| format!("'{name}'")).collect();
        let sql = format!("SHOW GLOBAL VARIABLES WHERE Variable_name IN ({})", names.join(", "));
        let answer = session.query(&sql).await?;
        let settings = pairs(&answer);
        for (name, wanted) in REQUIRED {
            if let Some(value) = settings.get(name).filter(|it| !it.eq_ignore_ascii_case(wanted)) {
                let cause = message!("binlog-wrong-setting", name, value, wanted);
                return Err(Error::fatal(cause).at(session.database()));
            }
        }
        let setting = |name| settings.get(name).copied().unwrap_or_default();
        let is_mariadb = setting("version").contains("MariaDB");
        let version = setting("version").split('.').map(|it| it.parse::<u32>().unwrap_or(0));
        // MySQL 8.2 renamed the statements that say MASTER and SLAVE.
        let has_new_names = !is_mariadb && version.ge([8, 2]);
        let mut log = Self {
            session,
            id: format!("{} {}", setting("server_id"), setting("server_uuid")).trim().into(),
            ignores_name_case: setting("lower_case_table_names") != "0",
            is_mariadb,
            has_gtids: is_mariadb || setting("gtid_mode") == "ON",
            server_id: setting("server_id").to_owned(),
            status_query: if has_new_names {
                "SHOW BINARY LOG STATUS"
            } else {
                "SHOW MASTER STATUS"
            },
            filters: Default::default(),
            files: Vec::new(),
            created: BTreeMap::new(),
        };
        if setting(SHOWS_GENERATED_KEY) == "OFF" {
            log.session.execute(&format!("SET SESSION {SHOWS_GENERATED_KEY} = ON")).await?;
        }
        if [setting("log_slave_updates"), setting("log_replica_updates")].contains(&"OFF") {
            log.refuse_replica(has_new_names).await?;
        }
        let status = log.query_status(log.status_query).await?;
        log.filters = [2, 3].map(|column| {
            let names = status.value(column).unwrap_or_default().split(',');
            names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
        });
        log.list_files().await?;
        Ok(log)
    }

    /// For a server that does not log the changes that it replicates.
    async fn refuse_replica(&mut self, has_new_names: bool) -> Result<()> {
        let is_replica = if self.is_mariadb {
            let running = "SHOW GLOBAL STATUS WHERE Variable_name IN \
                ('Slaves_running', 'wsrep_cluster_size') AND Value > 0";
            !self.query_status(running).await?.rows.is_empty()
        } else {
            let status = if has_new_names { "SHOW REPLICA STATUS" } else { "SHOW SLAVE STATUS" };
            self.query_status(status)
                .await?
                .rows
                .iter()
                .flatten()
                .any(|it| it.as_deref() == Some("Yes"))
        };
        if !is_replica {
            return Ok(());
        }
        Err(Error::fatal(message!("binlog-replica-not-logging")).at(self.session.database()))
    }

    /// After a failover, a new connection to the same address leads to another log.
    pub(super) async fn require_same(&mut self, session: &mut Session) -> Result<()> {
        match session.query("SELECT @@server_id").await?.value(0) == Some(&self.server_id) {
            true => Ok(()),
            false => Err(Error::transient(message!("binlog-server-replaced"))),
        }
    }

    pub(super) fn note_file(&mut self, file: &str, created: u32) -> Result<()> {
        match self.created.insert(file.to_owned(), created) {
            Some(earlier) if earlier != created => Err(was_reset()),
            _ => Ok(()),
        }
    }

    pub(super) fn created(&self, position: &LogPosition) -> Option<u32> {
        self.created.get(&position.segment).copied()
    }

    /// For a query that needs the replication privileges.
    pub(super) async fn query_status(&mut self, sql: &str) -> Result<Answer> {
        self.session.query(sql).await.map_err(|error| match error.kind() {
            ErrorKind::Fatal => error.remedy(message!("binlog-grant-replication")),
            _ => error,
        })
    }

    pub(super) async fn list_files(&mut self) -> Result<&[LogPosition]> {
        let answer = self.query_status("SHOW BINARY LOGS").await?;
        let ends = answer.values(0).zip(answer.values(1));
        self.files =
            ends.filter_map(|(file, size)| position::from_parts(Some(file), Some(size))).collect();
        Ok(&self.files)
    }

    pub(super) fn logs_database(&self, database: &str) -> bool {
        let [only, never] = &self.filters;
        let is_in = |names: &[String]| names.iter().any(|name| name == database);
        if only.is_empty() { !is_in(never) } else { is_in(only) }
    }

    /// As of the last listing of the files.
    pub(super) fn has(&self, position: &LogPosition) -> bool {
        self.files
            .iter()
            .any(|end| end.segment == position.segment && position.offset <= end.offset)
    }

    pub(super) async fn end(&mut self) -> Result<LogPosition> {
        let status = self.query_status(self.status_query).await?;
        position::from_parts(status.value(0), status.value(1)).ok_or_else(no_end)
    }
}

pub(super) fn pairs(answer: &Answer) -> BTreeMap<&str, &str> {
    let pairs = answer.rows.iter().filter_map(|row| match &row[..] {
        [Some(name), value] => Some((name.as_str(), value.as_deref().unwrap_or_default())),
        _ => None,
    });
    pairs.collect()
}

/// Transient, so that the next attempt checks each position.
pub(super) fn was_reset() -> Error {
    Error::transient(message!("binlog-reset-while-read"))
}

pub(super) fn no_end() -> Error {
    Error::fatal(message!("binlog-end-unknown"))
}
