//! The `incremental` section of a job that follows a log.

use std::time::Duration;

use dagferry_base::{message, parse_duration};
use dagferry_shards::Shards;
use dagferry_sql::{Dialect, Selection, Tables};
use dagferry_sync_core::Param;

use crate::{FILE_PAGE_ROWS, TABLE_PAGE_ROWS, TargetPlan};

const TABLE_INTERVAL: Duration = Duration::from_millis(200);
/// Each commit adds a file to each table that has changed.
const FILE_INTERVAL: Duration = Duration::from_secs(60);

pub(crate) struct Options {
    pub(super) page_rows: usize,
    pub(super) allows_cascades: bool,
    /// How long a follower waits at the end of the log.
    pub(super) interval: Duration,
}

impl Options {
    pub(crate) fn configure(
        section: &Param<'_>,
        shards: Option<&Shards>,
        target: Option<&TargetPlan>,
    ) -> Option<Self> {
        let log = section.require("log");
        let (page_rows, interval) = match target.is_some_and(|it| it.targets().is_none()) {
            true => (FILE_PAGE_ROWS, FILE_INTERVAL),
            false => (TABLE_PAGE_ROWS, TABLE_INTERVAL),
        };
        let options = Self {
            interval: section.get("interval").parse(parse_duration).unwrap_or(interval),
            page_rows: section.get("pageRows").positive().unwrap_or(page_rows),
            allows_cascades: section.get("allowCascades").boolean().unwrap_or(false),
        };
        check_reader(&shards?.tables, &log).map(|()| options)
    }
}

/// Reports what the job file alone shows.
fn check_reader(tables: &Tables, log: &Param<'_>) -> Option<()> {
    let sources = tables.sources();
    if sources.iter().any(|source| matches!(source.selection, Selection::Queries(_))) {
        log.fault(message!("changes-has-query"));
    }
    let databases = || sources.iter().flat_map(|source| &source.alternatives);
    for database in databases() {
        let Some(source) = database.change_source() else {
            log.fault(message!("changes-no-source", database = database.dialect().name));
            return None;
        };
        log.choice(&[(source.name(), ())])?;
    }
    let dialect = databases().next()?.dialect();
    if let Some(column) = columns(tables.columns()).find(|column| !may_be_column(column, dialect)) {
        log.fault(message!("changes-not-a-column", column));
    }
    Some(())
}

/// The entries of the reader's `column`, each of which may be a list itself.
pub(super) fn columns(listed: &[String]) -> impl Iterator<Item = &str> {
    listed.iter().flat_map(|list| list.split(',')).map(str::trim)
}

fn may_be_column(item: &str, dialect: &Dialect) -> bool {
    let is_quoted = matches!(
        *item.as_bytes(),
        [open, _, .., close] if dialect.identifier_quotes.contains(&(open, close))
    );
    let is_in_name = |it: char| !it.is_ascii() || it.is_alphanumeric() || "_$".contains(it);
    // A variable without a value has a fault of its own.
    let is_unknown = item.contains("${");
    ["*", "@shard"].contains(&item) || is_quoted || is_unknown || item.chars().all(is_in_name)
}
