//! The reader's `parameter`.

use std::convert::identity;

use dagferry_base::message;
use dagferry_sync_core::{Param, Reader, Result};
use encoding_rs::UTF_8;
use regex::Regex;

use super::ranges::where_clause;
use super::{ReaderExtras, TableReader};
use crate::{Connections, Database, ReadOptions, Session, table_list};

pub const READER_TEMPLATE: &str = r#"{"username": "", "password": "", "column": [], "splitPk": "", "where": "",
    "connection": [{"jdbcUrl": [], "table": []}]}"#;

/// Ranges for each channel, so that one dense range does not leave the other channels idle.
const SPLIT_FACTOR: usize = 5;
const MAX_PARTS: usize = 10_000;

#[derive(Clone)]
pub(super) struct Config {
    pub(super) sources: Vec<TableSource>,
    pub(super) columns: Vec<String>,
    pub(super) filter: Option<String>,
    pub(super) split_key: Option<String>,
    split_factor: usize,
    /// The ranges of a table must see the same data.
    pub(super) snapshot: bool,
    hint: Option<Hint>,
    pub(super) session: Vec<String>,
    /// Queries that give 0 on a server that is healthy.
    pub(super) health_checks: Vec<String>,
    pub(super) check_replica: bool,
    pub(super) options: ReadOptions,
    /// Queries that select `*` give their columns in the order of the first.
    pub(super) aligns_columns: bool,
    extras: ReaderExtras,
}

/// One entry of `connection`.
#[derive(Clone)]
pub struct TableSource {
    pub alternatives: Vec<Database>,
    pub selection: Selection,
    /// `tablePattern`. The tables that it finds are read in place of any in `selection`.
    pub pattern: Option<String>,
    /// Goes before the names of its shards.
    pub label: Option<String>,
}

/// Neither list is empty.
#[derive(Clone)]
pub enum Selection {
    Tables(Vec<String>),
    Queries(Vec<String>),
}

pub fn table_reader(parameter: &Param<'_>) -> Option<Box<dyn Reader>> {
    table_reader_with(parameter, ReaderExtras::default())
}

pub fn table_reader_with(parameter: &Param<'_>, extras: ReaderExtras) -> Option<Box<dyn Reader>> {
    let mut databases = Connections::configure(parameter);
    if let Some(driver) = extras.driver {
        databases = databases.with_driver(driver.locate);
    }
    let connections = parameter.require("connection");
    let mut sources: Vec<_> =
        connections.items().iter().map(|entry| TableSource::configure(entry, &databases)).collect();
    if let Some(clause) = &extras.table_clause {
        sources.iter_mut().flatten().for_each(|source| source.add_clause(clause, &connections));
    }
    let count = |wanted: fn(&Selection) -> bool| {
        sources.iter().flatten().filter(|source| wanted(&source.selection)).count()
    };
    let has_tables = count(|selection| matches!(selection, Selection::Tables(_))) > 0;
    let has_queries = count(|selection| matches!(selection, Selection::Queries(_))) > 0;
    if has_tables && has_queries {
        connections.fault(message!("sqlreader-tables-and-queries"));
    }

    let column = if has_tables { parameter.require("column") } else { parameter.get("column") };
    let columns: Vec<_> =
        column.texts().into_iter().map(extras.spell_column.unwrap_or(identity)).collect();
    let (filter, split_key) = (parameter.get("where"), parameter.get("splitPk"));
    for ignored in [&filter, &split_key] {
        if has_queries && ignored.non_blank().is_some() {
            ignored.warn(message!("sqlreader-ignored-beside-query"));
        }
    }
    let filter =
        filter.non_blank().map(|text| text.trim_end_matches([';', '；']).trim().to_owned());
    let filter = match (filter.filter(|text| !text.is_empty()), extras.condition.clone()) {
        (_, Some(clause)) if has_queries => {
            connections.fault(message!("sqlreader-clause-needs-table", clause));
            None
        }
        // The line break ends a comment.
        (Some(filter), Some(condition)) => Some(format!("({filter}\n) AND {condition}")),
        (filter, condition) => filter.or(condition),
    };

    parameter.ignore(&["samplePercentage", "driver"]);
    let config = Config {
        aligns_columns: true,
        columns,
        filter,
        split_key: split_key.non_blank(),
        split_factor: parameter.get("splitFactor").positive().unwrap_or(SPLIT_FACTOR),
        snapshot: parameter.get("snapshot").boolean().unwrap_or(true),
        hint: parameter.get("hint").parse(Hint::parse),
        session: extras.setting.iter().cloned().chain(parameter.get("session").texts()).collect(),
        health_checks: parameter.get("preSql").texts(),
        check_replica: parameter.get("checkSlave").boolean().unwrap_or(false),
        options: ReadOptions {
            // Jobs for MySQL often hold a negative number here, which asks its JDBC driver to stream.
            fetch_size: parameter
                .get("fetchSize")
                .integer::<i64>()
                .and_then(|rows| rows.try_into().ok())
                .filter(|&rows| rows > 0),
            encoding: parameter
                .get("mandatoryEncoding")
                .encoding()
                .filter(|&encoding| encoding != UTF_8),
        },
        sources: sources.into_iter().collect::<Option<_>>()?,
        extras,
    };
    Some(Box::new(TableReader { config, pools: Vec::new() }))
}

impl TableSource {
    fn configure<'a>(entry: &Param<'a>, databases: &Connections<'a>) -> Option<Self> {
        let alternatives = databases.alternatives(entry);
        let (tables, queries) =
            (table_list::configure(&entry.get("table")), entry.get("querySql").texts());
        let pattern = entry.get("tablePattern").non_blank();
        let label = entry.get("shardLabel").non_blank();
        if pattern.is_some() && (!tables.is_empty() || queries.len() > 1) {
            entry.fault(message!("sqlreader-pattern-beside-table"));
        }
        let tables = pattern.clone().filter(|_| queries.is_empty()).map_or(tables, |it| vec![it]);
        let selection = match (tables.is_empty(), queries.is_empty()) {
            (false, true) => Selection::Tables(tables),
            (true, false) => Selection::Queries(queries),
            _ => {
                entry.fault(message!("sqlreader-table-or-query"));
                return None;
            }
        };
        Some(Self { alternatives, selection, pattern, label })
    }

    fn add_clause(&mut self, clause: &str, connections: &Param<'_>) {
        match &mut self.selection {
            Selection::Tables(tables) if self.pattern.is_none() => {
                tables.iter_mut().for_each(|table| *table = format!("{table} {clause}"));
            }
            _ => connections.fault(message!("sqlreader-clause-needs-table", clause)),
        }
    }
}

impl Config {
    /// A `querySql` counts as a table.
    pub(super) fn table_count(&self) -> usize {
        let tables = self.sources.iter().map(|source| match &source.selection {
            Selection::Tables(list) | Selection::Queries(list) => list.len(),
        });
        tables.sum()
    }

    /// The number of ranges to cut each table of a source into, as DataX counts it.
    pub(super) fn parts(&self, tables_of_source: usize, channels: usize) -> usize {
        match channels.div_ceil(self.table_count()) {
            parts if parts > 1 && tables_of_source == 1 => {
                parts.saturating_mul(self.split_factor).min(MAX_PARTS)
            }
            parts => parts,
        }
    }

    pub(super) fn has_hint(&self) -> bool {
        self.hint.is_some()
    }

    /// Whether the job itself asks for its tables to be read in parts.
    pub(super) fn asks_for_parts(&self) -> bool {
        self.split_key.is_some() || self.extras.partition_clauses.is_some()
    }

    /// A clause for each partition, or none if the table is not read by partition.
    pub(super) async fn partitions_of(
        &self,
        table: &str,
        session: &mut Session,
    ) -> Result<Vec<String>> {
        let applies = self.split_key.is_none() && session.database().dialect().is_bare_table(table);
        let Some(query) = self.extras.partition_clauses.filter(|_| applies) else {
            return Ok(Vec::new());
        };
        Ok(session.query(&query(table)).await?.values(0).map(str::to_owned).collect())
    }

    pub(super) fn select(&self, columns: &[String], table: &str, range: Option<&str>) -> String {
        let hint = self.hint.as_ref().filter(|hint| range.is_none() && hint.applies_to(table));
        let hint = hint.map(|hint| hint.text.as_str()).or(self.replica_hint(range.is_some()));
        self.query(hint, columns, table, range)
    }

    pub(super) fn select_partition(&self, table: &str, clause: &str) -> String {
        self.query(self.replica_hint(true), &self.columns, &format!("{table} {clause}"), None)
    }

    fn replica_hint(&self, is_part: bool) -> Option<&'static str> {
        self.extras.replica_hint.filter(|_| !(is_part && self.snapshot))
    }

    fn query(
        &self,
        hint: Option<&str>,
        columns: &[String],
        table: &str,
        range: Option<&str>,
    ) -> String {
        let hint = hint.map(|hint| format!("{hint} ")).unwrap_or_default();
        let conditions = where_clause(self.filter.as_deref(), range);
        format!("SELECT {hint}{} FROM {table}{conditions}", columns.join(", "))
    }
}

/// `[pattern of tables#]text`, which goes before the columns.
#[derive(Clone)]
struct Hint {
    tables: Option<Regex>,
    text: String,
}

impl Hint {
    fn parse(hint: &str) -> Result<Self, regex::Error> {
        Ok(match hint.split_once('#') {
            Some((tables, text)) => {
                Self { tables: Some(Regex::new(tables)?), text: text.to_owned() }
            }
            None => Self { tables: None, text: hint.to_owned() },
        })
    }

    fn applies_to(&self, table: &str) -> bool {
        self.tables.as_ref().is_none_or(|tables| tables.is_match(table))
    }
}
