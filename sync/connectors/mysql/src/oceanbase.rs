//! The keys of DataX's OceanBase plugins, for tenants in MySQL mode.

use dagferry_base::message;
use dagferry_sql::{
    READER_TEMPLATE, ReaderExtras, WriteMode, table_reader_with, table_writer_with,
};
use dagferry_sync_core::value::parse;
use dagferry_sync_core::{Param, Plugin, Plugins, Reader, Writer};

use crate::MYSQL;
use crate::catalog::TableName;

const WRITER_TEMPLATE: &str = r#"{"username": "", "password": "", "obWriteMode": "update", "column": [],
    "preSql": [], "connection": [{"jdbcUrl": "", "table": []}]}"#;

/// As in DataX.
pub(crate) const DEFAULT_SECONDS: u32 = 48 * 3600;
const MAX_SECONDS: usize = 365 * 24 * 3600;
/// The least `ob_trx_idle_timeout` that the server takes.
const MIN_IDLE_MICROS: u64 = 100_000_000;

/// Words that look like a column's name and are a value.
const CONSTANTS: &[&str] = &[
    "null",
    "true",
    "false",
    "current_date",
    "current_time",
    "current_timestamp",
    "current_user",
    "localtime",
    "localtimestamp",
    "utc_date",
    "utc_time",
    "utc_timestamp",
];

pub(crate) fn register(registry: &mut Plugins) {
    registry.add_reader(Plugin {
        name: "oceanbasev10reader",
        template: READER_TEMPLATE,
        configure: reader,
    });
    registry.add_writer(Plugin {
        name: "oceanbasev10writer",
        template: WRITER_TEMPLATE,
        configure: writer,
    });
}

/// OceanBase ends queries and transactions after seconds, unless told otherwise.
pub(crate) fn time_limits(seconds: u32) -> String {
    let micros = u64::from(seconds) * 1_000_000;
    format!(
        "SET ob_query_timeout = {micros}, ob_trx_timeout = {micros}, ob_trx_idle_timeout = {}",
        micros.max(MIN_IDLE_MICROS)
    )
}

fn reader(parameter: &Param<'_>) -> Option<Box<dyn Reader>> {
    parameter.ignore(&["readBatchSize", "retryLimit", "reuseConn", "queryTimeout"]);
    let condition = parameter
        .get("savePoint")
        .parse(|text| after_save_point(text).ok_or_else(|| message!("mysql-bad-save-point")));
    let is_on = |key| parameter.get(key).boolean() == Some(true);
    let table_clause = parameter.get("partitionName").non_blank().map(|names| {
        let names = names.split(',').map(|name| name.trim().trim_matches('`'));
        format!("PARTITION ({})", MYSQL.identifiers(names))
    });
    let reads_by_partition = is_on("readByPartition");
    if reads_by_partition && table_clause.is_some() {
        parameter.get("readByPartition").fault(message!("mysql-all-and-named-partitions"));
    }
    // DataX gives the reader's time limit this name by mistake.
    let seconds = parameter.get("memstoreCheckIntervalSecond").positive();
    let extras = ReaderExtras {
        spell_column: Some(quote_plain_name),
        table_clause,
        partition_clauses: reads_by_partition.then_some(partition_clauses),
        replica_hint: is_on("weakRead").then_some("/*+ READ_CONSISTENCY(WEAK) */"),
        setting: seconds.map(|seconds| time_limits(seconds.min(MAX_SECONDS) as u32)),
        condition,
        driver: None,
    };
    table_reader_with(parameter, extras)
}

/// `id=3` stands for `id > 3`. Only a plain value is taken, so that a run's value stays text.
fn after_save_point(text: &str) -> Option<String> {
    let (column, value) = text.split_once('=')?;
    let (column, value) = (column.trim().trim_matches('`'), value.trim());
    let is_plain = match value.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(quoted) => !quoted.contains(['\'', '\\']),
        None => parse::canonical_number(value.as_bytes()).is_some(),
    };
    is_plain.then(|| format!("{} > {value}", MYSQL.identifier(column)))
}

fn partition_clauses(table: &str) -> String {
    let TableName { schema, name } = TableName::of(table);
    format!(
        "SELECT CONCAT('PARTITION (`', REPLACE(COALESCE(SUBPARTITION_NAME, PARTITION_NAME), '`', '``'), '`)') \
         FROM information_schema.PARTITIONS \
         WHERE TABLE_SCHEMA = {schema} AND TABLE_NAME = {name} AND PARTITION_NAME IS NOT NULL"
    )
}

fn writer(parameter: &Param<'_>) -> Option<Box<dyn Writer>> {
    // DataX's plugin ignores `writeMode` too.
    parameter.ignore(&[
        "writeMode",
        "memstoreThreshold",
        "memstoreCheckIntervalSecond",
        "writerThreadCount",
        "failTryCount",
        "usePartCalculator",
        "directPath",
        "rpcPort",
    ]);
    let listed = parameter.get("obUpdateColumns").texts();
    let columns = listed.iter().flat_map(|list| list.split(',')).map(str::to_owned).collect();
    let mode = match parameter.get("obWriteMode").parse(WriteMode::parse) {
        None | Some(WriteMode::Update { .. }) => WriteMode::Update { key: Vec::new(), columns },
        Some(other) => other,
    };
    table_writer_with(parameter, mode, quote_plain_name)
}

/// Jobs for these plugins do not quote reserved words.
fn quote_plain_name(column: String) -> String {
    let is_name = column.starts_with(|c: char| c.is_ascii_alphabetic())
        && column.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !CONSTANTS.iter().any(|constant| constant.eq_ignore_ascii_case(&column));
    if is_name { MYSQL.identifier(&column) } else { column }
}
