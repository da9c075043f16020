//! Cutting a table into ranges of its `splitPk`.
//!
//! The first and last range are open, and NULL has its own. So every row is in exactly one, provided
//! that the bounds rise in the order in which the server compares them.

use std::iter;

use arrow_schema::DataType;
use dagferry_base::message;
use dagferry_sync_core::value::parse;
use dagferry_sync_core::{Error, Result};

use crate::{Paging, Session};

pub(super) struct Keys<'a> {
    pub(super) key: &'a str,
    pub(super) table: &'a str,
    pub(super) filter: Option<&'a str>,
}

/// The line break ends a comment in the user's filter.
pub fn where_clause(filter: Option<&str>, condition: Option<&str>) -> String {
    match (filter, condition) {
        (Some(filter), Some(condition)) => format!(" WHERE ({filter}\n) AND {condition}"),
        (Some(filter), None) => format!(" WHERE ({filter}\n)"),
        (None, Some(condition)) => format!(" WHERE {condition}"),
        (None, None) => String::new(),
    }
}

/// A condition for each range that rising bounds make. The first and the last range are open.
pub fn ranges_between(key: &str, bounds: &[String]) -> Vec<String> {
    let (Some(first), Some(last)) = (bounds.first(), bounds.last()) else { return Vec::new() };
    let inner =
        bounds.array_windows().map(|[from, to]| format!("{key} >= {from} AND {key} < {to}"));
    iter::once(format!("{key} < {first}"))
        .chain(inner)
        .chain([format!("{key} >= {last}")])
        .collect()
}

impl Keys<'_> {
    /// Fails unless the key's type can be split. Says whether it holds integers.
    pub(super) async fn check(&self, session: &mut Session) -> Result<bool> {
        let schema = session.describe(&self.select(self.key, None)).await?;
        match schema.fields().iter().map(|field| field.data_type()).collect::<Vec<_>>()[..] {
            [DataType::Int64 | DataType::UInt64 | DataType::Decimal128(_, 0)] => Ok(true),
            [DataType::Utf8 | DataType::Decimal128(..)] => Ok(false),
            _ => Err(Error::bad_job(message!("sqlreader-bad-split-key", key = self.key))),
        }
    }

    /// A condition for each range, or none if the table is better read whole.
    pub(super) async fn split(
        &self,
        parts: usize,
        is_integer: bool,
        session: &mut Session,
    ) -> Result<Vec<String>> {
        let bounds = match is_integer {
            true => self.even_bounds(parts, session).await?,
            false => self.sampled_bounds(parts, session).await?,
        };
        let mut ranges = self.between(&bounds);
        if !ranges.is_empty() {
            ranges.push(format!("{} IS NULL", self.operand()));
        }
        Ok(ranges)
    }

    /// The ranges of the keys that are not NULL.
    pub(super) fn between(&self, bounds: &[String]) -> Vec<String> {
        ranges_between(&self.operand(), bounds)
    }

    pub(super) async fn even_bounds(
        &self,
        parts: usize,
        session: &mut Session,
    ) -> Result<Vec<String>> {
        let extremes =
            session.query(&self.select(&format!("MIN({0}), MAX({0})", self.key), None)).await?;
        let integer = |column| parse::integer(extremes.value(column)?.as_bytes());
        let Some((min, max)) = integer(0).zip(integer(1)) else { return Ok(Vec::new()) };
        let parts = (parts as u128).min(max.abs_diff(min) + 1);
        let step = (max.abs_diff(min) + 1) / parts;
        Ok((1..parts).map(|part| min.saturating_add_unsigned(part * step).to_string()).collect())
    }

    /// Takes the bounds from the table itself, since only the server knows the order of its collation.
    async fn sampled_bounds(&self, parts: usize, session: &mut Session) -> Result<Vec<String>> {
        let dialect = session.database().dialect();
        if dialect.paging == Paging::None {
            return Ok(Vec::new());
        }
        let count = session.query(&self.select(&format!("COUNT({})", self.key), None)).await?;
        let step = count.value(0).and_then(|count| count.parse().ok()).unwrap_or(0) / parts as u64;

        let key = self.operand();
        let mut bounds = Vec::new();
        let mut above = format!("{key} IS NOT NULL");
        while bounds.len() + 1 < parts {
            let sample = format!(
                "{} ORDER BY 1 {}",
                self.select(self.key, Some(&above)),
                dialect.row_after(step)
            );
            let Some(bound) =
                session.query(&sample).await?.value(0).map(|text| dialect.literal(text))
            else {
                break;
            };
            // A key that does not survive being written as a literal could break the order.
            let probe = self.select("1", Some(&format!("{above} AND {key} = {bound}")));
            if session.query(&format!("{probe} {}", dialect.first_row())).await?.rows.is_empty() {
                break;
            }
            above = format!("{key} > {bound}");
            bounds.push(bound);
        }
        Ok(bounds)
    }

    fn select(&self, columns: &str, condition: Option<&str>) -> String {
        format!("SELECT {columns} FROM {}{}", self.table, where_clause(self.filter, condition))
    }

    /// The key, safe to compare even if it is an expression.
    fn operand(&self) -> String {
        let is_name = self.key.chars().all(|c| c.is_alphanumeric() || c == '_');
        if is_name { self.key.to_owned() } else { format!("({})", self.key) }
    }
}
