//! ALTERs that give the old rows other values, and leave the columns' names and types as they were.

use dagferry_sql::catalog::{Capacity, ColumnDefinition};
use dagferry_sql::{Dialect, Session};
use dagferry_sync_core::{Context, Result};

use super::table::CursorTable;
use crate::evolve::Evolver;
use crate::pages::all_of;
use crate::stop::is_of_one_table;

/// Which of the target's rows that differ are looked up in the source: in which order, after how many.
const SAMPLES: [(&str, usize); 4] = [("ASC", 0), ("DESC", 0), ("ASC", 1), ("ASC", 50)];

/// What the catalog shows to have happened since the last run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trace {
    None,
    Altered,
    Rewritten,
}

/// One for each table, or none at all if the server keeps no versions.
pub(super) async fn versions(
    tables: &[CursorTable],
    session: &mut Session,
) -> Result<Vec<Option<String>>> {
    let catalog = session.database().catalog()?;
    let is_table = |it: &CursorTable| it.shard.query.is_none() && !it.options.is_append_only;
    let sql = |it: &CursorTable| catalog.version_sql(&it.shard.from).filter(|_| is_table(it));
    let Some(queries) = tables.iter().map(sql).collect::<Option<Vec<_>>>() else {
        return Ok(Vec::new());
    };
    let answers = session.query_each(&queries).await?;
    Ok(answers.iter().map(|answer| answer.value(0).map(str::to_owned)).collect())
}

impl CursorTable {
    pub(super) async fn note_version(
        &mut self,
        version: Option<String>,
        source: &mut Session,
    ) -> Result<Trace> {
        let checkpoint = &mut self.checkpoint;
        if version.is_none() || version == checkpoint.table_version {
            return Ok(Trace::None);
        }
        let storage = source.database().catalog()?.storage(source, &self.shard.from).await?;
        let trace = match storage.as_ref().zip(checkpoint.storage.as_ref()) {
            Some((now, earlier)) if now.is_rewrite_of(earlier) => Trace::Rewritten,
            Some(_) => Trace::Altered,
            None => Trace::None,
        };
        (checkpoint.table_version, checkpoint.storage) = (version, storage);
        checkpoint.is_upgraded = true;
        Ok(trace)
    }

    /// A column that was dropped and added again needs no rewrite, and without ids it looks the
    /// same. But then the rows that have not changed all have one value, and the target has others.
    pub(super) async fn has_refilled_column(
        &self,
        evolver: &mut Evolver<'_>,
        source: &mut Session,
        job: &Context,
    ) -> Result<bool> {
        let Some(target) = evolver.session().await? else { return Ok(false) };
        let (dialect, source_dialect) = (target.database().dialect(), source.database().dialect());
        let differs =
            |(name, value): (&str, Option<String>)| differs(name, value.as_deref(), dialect);
        let differences: Vec<_> =
            self.uniform_columns(source, job).await?.into_iter().map(differs).collect();
        if differences.is_empty() {
            return Ok(false);
        }
        let key: Vec<_> = self.key.iter().map(|column| dialect.identifier(&column.name)).collect();
        let (table, condition) = (&self.checkpoint.target, differences.join(" OR "));
        for (direction, skipped) in SAMPLES {
            let sql = format!(
                "SELECT {} FROM {table} WHERE {condition} ORDER BY {} {direction} {}",
                key.join(", "),
                key.join(&format!(" {direction}, ")),
                dialect.row_after(skipped)
            );
            let answer = match target.query(&sql).await {
                Ok(answer) if !answer.rows.is_empty() => answer,
                Err(error) if !is_of_one_table(&error) => return Err(error),
                // The target may have other names or types.
                _ => break,
            };
            let equalities = self.key.iter().enumerate().map(|(at, column)| {
                Some(format!("{} = {}", column.sql, source_dialect.literal(answer.value(at)?)))
            });
            if let Some(row) = all_of(equalities)
                && self.has_row(&self.unchanged(row), source).await?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Those that are copied as they are.
    pub(super) fn columns_without_ids(&self, job: &Context) -> Vec<&ColumnDefinition> {
        let columns = self.checkpoint.columns.iter().enumerate().filter(|(at, column)| {
            column.id.is_none()
                && !column.sql_type.is_empty()
                && !job.transformers().may_change(*at)
        });
        columns.map(|(_, column)| column).collect()
    }

    /// The columns without ids that have one value in all rows that will not be read again.
    async fn uniform_columns(
        &self,
        source: &mut Session,
        job: &Context,
    ) -> Result<Vec<(&str, Option<String>)>> {
        let columns = self.columns_without_ids(job);
        if columns.is_empty() || self.state.position.is_empty() {
            return Ok(Vec::new());
        }
        let dialect = source.database().dialect();
        let facts = |column: &&ColumnDefinition| match dialect.identifier(&column.name) {
            name if is_comparable(column) => {
                format!(", COUNT({name}), CASE WHEN MIN({name}) = MAX({name}) THEN MIN({name}) END")
            }
            name => format!(", COUNT({name}), NULL"),
        };
        let items = format!("COUNT(*){}", columns.iter().map(facts).collect::<String>());
        let sql = self.shard.select(&items, Some(&self.unchanged("1 = 1".to_owned())));
        let answer = source.query(&sql).await?;
        let mut uniform = Vec::new();
        for (at, column) in columns.into_iter().enumerate() {
            match (answer.integer(2 * at + 1), answer.value(2 * at + 2)) {
                (Some(0), _) => uniform.push((&*column.name, None)),
                (filled, Some(text)) if filled == answer.integer(0) => {
                    uniform.push((&*column.name, Some(text.to_owned())));
                }
                _ => {}
            }
        }
        Ok(uniform)
    }
}

/// The condition that a column does not have this value.
pub(super) fn differs(column: &str, value: Option<&str>, dialect: &Dialect) -> String {
    match (dialect.identifier(column), value) {
        (name, None) => format!("{name} IS NOT NULL"),
        (name, Some(text)) => format!("{name} IS NULL OR {name} <> {}", dialect.literal(text)),
    }
}

/// Its text means the same value to any database.
pub(super) fn is_comparable(column: &ColumnDefinition) -> bool {
    !matches!(
        Capacity::of(&column.sql_type),
        Capacity::Float { .. }
            | Capacity::Bytes(_)
            | Capacity::DateTime { is_instant: true, .. }
            | Capacity::Other(_)
    )
}
