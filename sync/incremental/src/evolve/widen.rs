//! The type that a target's column needs, to hold its own values and the source's.

use std::mem::discriminant;

use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType};
use dagferry_shards::StoredColumn;
use dagferry_sql::Database;
use dagferry_sql::catalog::{Capacity, DeclaredColumn};
use dagferry_sync_core::Result;

use super::diff::{ColumnChange, is_instant};

pub(super) enum Fit {
    Holds,
    Needs(String),
    /// No type is known to hold both. This one holds the source's.
    Conflicts(String),
}

pub(super) fn fit(
    target: &DeclaredColumn,
    source: &StoredColumn,
    (change, is_in_key): (&ColumnChange, bool),
    database: &Database,
) -> Result<Fit> {
    let Some(declared) = &source.declared else { return Ok(Fit::Holds) };
    let has = Capacity::of(&target.sql_type);
    if database.key_syntax().is_dynamically_typed() || matches!(has, Capacity::Other(_)) {
        return Ok(Fit::Holds);
    }
    // The source may have held longer texts than it does now.
    let is_loose = change.is_rewritten;
    let own_type = source.sql_type(database, !is_loose, is_in_key)?;
    let (own, given) = (Capacity::of(&own_type), Capacity::of(&declared.sql_type));
    let clocks = is_instant(&target.sql_type).zip(is_instant(&own_type));
    if change.changes_clock() && clocks.is_some_and(|(has, needs)| has != needs) {
        return Ok(Fit::Needs(own_type));
    }
    let is_as_declared = !is_loose || !matches!(given, Capacity::Text { .. });
    if has.holds(&own) || (is_as_declared && has.holds(&given)) {
        return Ok(Fit::Holds);
    }
    if own.holds(&has) {
        return Ok(Fit::Needs(own_type));
    }
    let common = match (has.digits().zip(given.digits()), &own) {
        (Some(((whole, scale), (before, after))), _) => {
            let (whole, scale) = (whole.max(before), scale.max(after));
            let fits = whole + scale <= DECIMAL128_MAX_PRECISION.into();
            fits.then(|| DataType::Decimal128((whole + scale) as u8, scale as i8))
        }
        (None, Capacity::Text { .. }) if !matches!(has, Capacity::Bytes(_)) => Some(DataType::Utf8),
        _ if matches!(has, Capacity::Text { .. }) && !matches!(own, Capacity::Bytes(_)) => {
            Some(DataType::Utf8)
        }
        _ => None,
    };
    let catalog = database.catalog()?;
    let common = common.and_then(|data_type| catalog.column_type(&data_type, is_in_key));
    Ok(common.map_or(Fit::Conflicts(own_type), Fit::Needs))
}

/// Whether both are texts, say. Otherwise whoever made the target meant values to be converted.
pub(super) fn is_same_kind(target: &DeclaredColumn, source: &StoredColumn) -> bool {
    let kind = |sql_type: &str| discriminant(&Capacity::of(sql_type));
    source.declared.as_ref().is_some_and(|it| kind(&it.sql_type) == kind(&target.sql_type))
}
