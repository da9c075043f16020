//! Which partitions a reader's `partition` asks for.

use std::collections::BTreeSet;

use dagferry_base::{Message, message};
use dagferry_sql::Dialect;
use dagferry_sync_core::{Context, Error, Param, Result};
use regex::Regex;
use rusqlite::{Connection, params_from_iter};
use tokio::task::block_in_place;

use crate::partition::{Partition, check_value};
use crate::table::{Description, Table};

const QUERY_MARK: &str = "/*query*/";
/// Conditions name it, as in `ds = (SELECT max(ds) FROM DataXODPSReaderPPR)`.
const QUERIED_TABLE: &str = "DataXODPSReaderPPR";

pub(super) struct Selection {
    /// Each with its text.
    entries: Vec<(String, Entry)>,
    may_be_empty: bool,
}

enum Entry {
    All,
    Pattern(Partition),
    Condition(String),
}

impl Selection {
    pub(super) fn configure(parameter: &Param<'_>) -> Self {
        let entry = |item: &Param<'_>| {
            let text = item.non_blank()?;
            let entry = if text == "*" && item.data().is_empty() {
                Entry::All
            } else if text.to_ascii_lowercase().starts_with(QUERY_MARK) {
                Entry::Condition(Dialect::STANDARD.escape_param(item)?.sql)
            } else {
                Entry::Pattern(Partition::configure(item)?)
            };
            Some((text, entry))
        };
        Self {
            entries: parameter.get("partition").items().iter().filter_map(entry).collect(),
            may_be_empty: parameter.get("successOnNoPartition").boolean().unwrap_or(false),
        }
    }

    pub(super) fn only_partition(&self) -> Option<Partition> {
        let [(_, Entry::Pattern(only))] = &self.entries[..] else { return None };
        only.values().all(|value| check_value(value).is_ok()).then(|| only.clone())
    }

    /// Each partition once, however many entries match it.
    pub(super) async fn find(
        &self,
        table: &Table,
        description: &Description,
        job: &Context,
    ) -> Result<Vec<Partition>> {
        match (description.partition_keys.is_empty(), self.entries.is_empty()) {
            (true, true) => return Ok(vec![Partition::default()]),
            (false, false) => {}
            _ => return Err(description.wrong_partition_keys()),
        }
        let all = table.partitions(job).await?;
        let (mut found, mut unmatched) = (BTreeSet::new(), Vec::new());
        for (text, entry) in &self.entries {
            let matches = match entry {
                Entry::All => (0..all.len()).collect(),
                Entry::Pattern(pattern) => matching(pattern, &all, description)?,
                Entry::Condition(sql) => block_in_place(|| satisfying(sql, &all, description))
                    .map_err(|error| bad_entry(text, error))?,
            };
            if matches.is_empty() {
                unmatched.push(text);
            }
            found.extend(matches);
        }
        if !unmatched.is_empty() {
            let message = message!("odps-no-partition", partition = Message::list(unmatched));
            if found.is_empty() && !self.may_be_empty {
                return Err(Error::fatal(message));
            }
            job.warn(message);
        }
        Ok(found.into_iter().map(|index| all[index].clone()).collect())
    }
}

/// As in DataX, a value is a regular expression in which `*` and `?` are wildcards.
fn matching(pattern: &Partition, all: &[Partition], table: &Description) -> Result<Vec<usize>> {
    let levels =
        pattern.arranged(&table.partition_keys).ok_or_else(|| table.wrong_partition_keys())?;
    let compile = |value: &str| {
        let literal = value.replace(".*", "*").replace('.', r"\.").replace('$', r"\$");
        Regex::new(&format!("^(?:{})$", literal.replace('*', ".*").replace('?', ".?")))
    };
    let levels: Result<Vec<_>, _> = levels.values().map(compile).collect();
    let levels = levels.map_err(|error| bad_entry(pattern, error))?;
    let is_match = |&index: &usize| {
        levels.iter().zip(all[index].values()).all(|(level, value)| level.is_match(value))
    };
    Ok((0..all.len()).filter(is_match).collect())
}

/// As in DataX, SQLite judges the condition, and compares values that look like numbers as numbers.
fn satisfying(sql: &str, all: &[Partition], table: &Description) -> rusqlite::Result<Vec<usize>> {
    let keys = table.partition_keys.iter().map(|key| Dialect::STANDARD.identifier(&key.name));
    let keys = Vec::from_iter(keys.map(|key| key + " NUMERIC"));
    let database = Connection::open_in_memory()?;
    database.execute(&format!("CREATE TABLE {QUERIED_TABLE} ({})", keys.join(", ")), [])?;
    let marks = vec!["?"; keys.len()].join(", ");
    let mut insert = database.prepare(&format!("INSERT INTO {QUERIED_TABLE} VALUES ({marks})"))?;
    for partition in all {
        insert.execute(params_from_iter(partition.values()))?;
    }
    let mut query =
        database.prepare(&format!("SELECT rowid - 1 FROM {QUERIED_TABLE} WHERE {sql}"))?;
    let mut found: Vec<_> = query
        .query_map([], |row| row.get(0).map(|it: u32| it as usize))?
        .collect::<Result<_, _>>()?;
    found.retain(|&index| index < all.len());
    Ok(found)
}

fn bad_entry(partition: impl ToString, error: impl ToString) -> Error {
    let (partition, error) = (partition.to_string(), error.to_string());
    Error::bad_job(message!("odps-bad-partition-filter", partition, error))
}
