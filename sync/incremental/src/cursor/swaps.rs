//! Columns that have taken each other's names, on a server that gives them no ids.

use dagferry_sql::catalog::{ColumnDefinition, position};
use dagferry_sql::{Dialect, Session};
use dagferry_sync_core::{Context, Result};

use super::rewrites::{differs, is_comparable};
use super::table::CursorTable;
use crate::evolve::{Evolver, filtered_columns};
use crate::pages::all_of;
use crate::stop::is_of_one_table;

/// So many rows, at each end of the key, are compared with the target.
const SAMPLE_ROWS: usize = 4;

impl CursorTable {
    /// Gives whether a column that the job uses has another place among those that it stood with.
    /// A rename leaves a column where it is, so the name has moved.
    pub(super) fn note_column_order(&mut self, dialect: &Dialect) -> bool {
        let columns = self.shard.definition.columns.iter().filter(|column| column.id.is_none());
        let now: Vec<_> = columns.map(|column| column.name.clone()).collect();
        let earlier = &self.checkpoint.column_order;
        if *earlier == now {
            return false;
        }
        let mut used = self.shard.column_names();
        used.extend(filtered_columns(&self.shard, dialect).into_iter().map(|it| it.name.clone()));
        let kept = earlier.iter().filter(|name| now.contains(name));
        let mut places = kept.zip(now.iter().filter(|name| earlier.contains(name)));
        let has_moved = places.any(|(was, is)| was != is && position(&used, is).is_some());
        (self.checkpoint.column_order, self.checkpoint.is_upgraded) = (now, true);
        has_moved
    }

    /// Whether the target has another value than the source, in a few rows that will not be read again.
    pub(super) async fn has_other_values(
        &self,
        evolver: &mut Evolver<'_>,
        source: &mut Session,
        job: &Context,
    ) -> Result<bool> {
        let columns = self.columns_without_ids(job);
        if columns.is_empty() || self.state.position.is_empty() {
            return Ok(false);
        }
        let Some(target) = evolver.session().await? else { return Ok(false) };
        let (dialect, source_dialect) = (target.database().dialect(), source.database().dialect());
        let value = |column: &&ColumnDefinition| match source_dialect.identifier(&column.name) {
            name if is_comparable(column) => name,
            name => format!("CASE WHEN {name} IS NOT NULL THEN 1 END"),
        };
        let rows = self.sample(columns.iter().map(value), source).await?;
        let key = |row: &[Option<String>]| {
            all_of(self.key.iter().zip(row).map(|(column, value)| {
                let (name, value) = (dialect.identifier(&column.name), value.as_ref()?);
                Some(format!("{name} = {}", dialect.literal(value)))
            }))
        };
        // One query for each, since the target may have other names or types for some.
        for (column, at) in columns.iter().zip(self.key.len()..) {
            let is_other = |row: &Vec<Option<String>>| {
                let differs = match &row[at] {
                    Some(_) if !is_comparable(column) => {
                        format!("{} IS NULL", dialect.identifier(&column.name))
                    }
                    value => differs(&column.name, value.as_deref(), dialect),
                };
                Some(format!("({} AND ({differs}))", key(row)?))
            };
            let conditions: Vec<_> = rows.iter().filter_map(is_other).collect();
            if conditions.is_empty() {
                break;
            }
            let (table, condition) = (&self.checkpoint.target, conditions.join(" OR "));
            match target.query(&format!("SELECT 1 FROM {table} WHERE {condition}")).await {
                Ok(answer) if !answer.rows.is_empty() => return Ok(true),
                Err(error) if !is_of_one_table(&error) => return Err(error),
                _ => {}
            }
        }
        Ok(false)
    }

    /// Each row has its key, and then the values.
    async fn sample(
        &self,
        values: impl Iterator<Item = String>,
        source: &mut Session,
    ) -> Result<Vec<Vec<Option<String>>>> {
        let key: Vec<_> = self.key.iter().map(|column| column.sql.clone()).collect();
        let items: Vec<_> = key.iter().cloned().chain(values).collect();
        let select =
            self.shard.select(&items.join(", "), Some(&self.unchanged("1 = 1".to_owned())));
        let dialect = source.database().dialect();
        let one_row = |(direction, skipped)| {
            let order = key.join(&format!(" {direction}, "));
            format!("{select} ORDER BY {order} {direction} {}", dialect.row_after(skipped))
        };
        let places = (0..SAMPLE_ROWS).flat_map(|at| [("ASC", at), ("DESC", at)]);
        let answers = source.query_each(&places.map(one_row).collect::<Vec<_>>()).await?;
        Ok(answers.into_iter().flat_map(|answer| answer.rows).collect())
    }
}
