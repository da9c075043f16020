//! Splitting a table by where its rows are stored, or by its primary key.
//!
//! The job did not ask for it. So it is done only where the ranges surely give the rows that one
//! query would, and whatever the server refuses just means that it is not split so.

use dagferry_base::message;
use dagferry_sync_core::{Context, ErrorKind, Result};

use super::config::{Config, Selection};
use super::ranges::Keys;
use crate::sql::{Effect, Statement};
use crate::{Dialect, Session};

/// Fewer are not worth a connection, or a file.
const MIN_ROWS_PER_RANGE: usize = 25_000;

/// Faster than any key, unless a filter could use an index. The ranges are even, so each channel needs only one.
pub(super) async fn by_storage(
    table: &str,
    config: &Config,
    session: &mut Session,
    job: &Context,
) -> Result<Vec<String>> {
    let is_allowed =
        config.filter.is_none() && allows_splitting(table, config, session.database().dialect());
    let (Ok(catalog), true) = (session.database().catalog(), is_allowed) else {
        return Ok(Vec::new());
    };
    let ranges = none_if_refused(catalog.stored_ranges(session, table, job.channels()).await)?;
    if !ranges.is_empty() {
        job.info(message!("sqlreader-splitting-by-storage", table));
    }
    Ok(ranges)
}

pub(super) async fn by_primary_key(
    table: &str,
    config: &Config,
    session: &mut Session,
    job: &Context,
) -> Result<Vec<String>> {
    if !allows_splitting(table, config, session.database().dialect()) {
        return Ok(Vec::new());
    }
    none_if_refused(ranges(table, session, job).await)
}

fn none_if_refused(ranges: Result<Vec<String>>) -> Result<Vec<String>> {
    match ranges {
        Err(error) if error.kind() == ErrorKind::Fatal => Ok(Vec::new()),
        ranges => ranges,
    }
}

fn allows_splitting(table: &str, config: &Config, dialect: &Dialect) -> bool {
    config.table_count() == 1 && config.snapshot && config.is_plain_query_of(table, dialect)
}

impl Config {
    pub(super) fn reads_plainly(&self, selection: &Selection, dialect: &Dialect) -> bool {
        matches!(selection, Selection::Tables(all) if all.iter().all(|it| self.is_plain_query_of(it, dialect)))
    }

    /// Whether each row that is read comes from one row of the table, and from nothing else.
    fn is_plain_query_of(&self, table: &str, dialect: &Dialect) -> bool {
        // Other statements could give each connection a temporary table of its own.
        let is_setting = |sql: &str| Statement::read(dialect, sql).effect == Effect::Setting;
        !self.has_hint()
            && self.session.iter().flat_map(|script| dialect.statements(script)).all(is_setting)
            && dialect.is_bare_table(table)
            && dialect.is_row_wise(&self.columns.join(", "))
            && self.filter.as_ref().is_none_or(|filter| dialect.is_row_wise(filter))
    }
}

async fn ranges(table: &str, session: &mut Session, job: &Context) -> Result<Vec<String>> {
    let Ok(catalog) = session.database().catalog() else { return Ok(Vec::new()) };
    let Some(column) = catalog.split_key(session, table).await? else { return Ok(Vec::new()) };
    let enough = job.channels().saturating_mul(MIN_ROWS_PER_RANGE);
    let count = format!("SELECT COUNT(*) FROM (SELECT 1 FROM {table} LIMIT {enough}) first_rows");
    let rows = session.query(&count).await?.value(0).and_then(|rows| rows.parse().ok());
    let parts = rows.unwrap_or(0_usize) / MIN_ROWS_PER_RANGE;
    if parts < 2 {
        return Ok(Vec::new());
    }
    job.info(message!("sqlreader-splitting-by-key", table, column));
    // With the filter, finding the least and the greatest key could take as long as the read.
    let key = &session.database().dialect().identifier(&column);
    let keys = Keys { key, table, filter: None };
    Ok(keys.between(&keys.even_bounds(parts, session).await?))
}
