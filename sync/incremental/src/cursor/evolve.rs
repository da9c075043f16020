//! Schema changes without a log: the rows that have not changed show what a new column holds.

use std::sync::Arc;

use arrow_schema::DataType;
use dagferry_base::message;
use dagferry_sql::catalog::Capacity;
use dagferry_sql::{Filling, History, KeyValue, Session};
use dagferry_sync_core::{Context, Result};

use super::rewrites::Trace;
use super::state::State;
use super::table::CursorTable;
use crate::checkpoint::Checkpoint;
use crate::evolve::{Diff, Evolver, Evolving, Rename};
use crate::pages::{self, PageColumn, Row, all_of, pick};
use crate::stop::is_of_one_table;

/// The rows by which a renamed column is recognised.
const SAMPLES: [Row; 4] = [Row::Number(1), Row::Number(2), Row::Number(50), Row::Last];

impl CursorTable {
    /// For a new table that the server's id shows to be one of those that are gone.
    pub(super) async fn find_rename<'a>(
        &'a self,
        orphans: &[&'a Checkpoint],
        source: &mut Session,
    ) -> Result<Option<Rename<'a>>> {
        let Self { shard, definition, checkpoint, .. } = self;
        let own = orphans.iter().filter(|it| it.source == shard.address);
        let known: Vec<_> = own.filter_map(|&it| Some((it, it.storage.as_ref()?))).collect();
        if checkpoint.revision > 0 || shard.query.is_some() || known.is_empty() {
            return Ok(None);
        }
        let now = source.database().catalog()?.storage(source, &shard.from).await?;
        let old = now.and_then(|now| known.into_iter().find(|(_, it)| it.is_of_same_table(&now)));
        Ok(old.map(|(old, _)| Rename { shard, definition, old }))
    }

    pub(super) async fn evolve(
        &mut self,
        evolver: &mut Evolver<'_>,
        (is_alone, version): (bool, Option<String>),
        source: &mut Session,
        job: &Context,
    ) -> Result<()> {
        let history = History::default();
        let mut diff = self.checkpoint.diff(&self.shard, &history);
        if let Some(diff) =
            diff.as_mut().filter(|_| self.checkpoint.definition.contains_key("cursor"))
        {
            self.explain_new_columns(diff, evolver, source).await?;
        }
        let shard = Arc::get_mut(&mut self.shard).expect("no page has been read yet");
        let (checkpoint, definition) = (&mut self.checkpoint, &self.definition);
        let dialect = source.database().dialect();
        let table = Evolving { shard, checkpoint, definition, dialect, is_alone };
        let needs_copy = evolver.evolve(table, diff, &history).await?.is_some();
        // Rows that are only appended would be there twice.
        if self.options.is_append_only {
            return Ok(());
        }
        let trace = self.note_version(version, source).await?;
        // Shards whose rows carry their name may have the same keys.
        let has_own_keys = is_alone || self.shard.name_in_rows.is_none();
        if self.note_column_order(dialect)
            || needs_copy
            || trace == Trace::Rewritten
            || (trace == Trace::Altered
                && has_own_keys
                && (self.has_other_values(evolver, source, job).await?
                    || self.has_refilled_column(evolver, source, job).await?))
        {
            job.info(message!("evolve-copying-again", table = self.shard.table));
            self.state = State { warned: self.state.warned, ..State::first() };
        }
        Ok(())
    }

    async fn explain_new_columns(
        &self,
        diff: &mut Diff,
        evolver: &mut Evolver<'_>,
        source: &mut Session,
    ) -> Result<()> {
        let Diff { columns, dropped, is_guessed, .. } = diff;
        for change in
            columns.iter_mut().filter(|it| it.was.is_none() && !it.now.sql_type.is_empty())
        {
            let name = [source.database().dialect().identifier(&change.now.name)];
            let column = PageColumn::describe(&self.shard, &name, source).await?.remove(0);
            let is_comparable = !matches!(Capacity::of(&change.now.sql_type), Capacity::Other(_));
            change.filling = self.filling(&column, is_comparable, source).await?;
            // Without ids, only the values tell a rename from a drop and an add.
            for at in (0..dropped.len()).filter(|_| is_comparable && change.now.id.is_none()) {
                if self.has_values_of(&column, &dropped[at].name, evolver, source).await? {
                    (change.was, *is_guessed) = (Some(dropped.remove(at)), true);
                    break;
                }
            }
        }
        Ok(())
    }

    /// The rows that will not be read again.
    pub(super) fn unchanged(&self, condition: String) -> String {
        let through = pages::through(&self.order, &self.state.position);
        all_of([through, Some(condition)]).unwrap_or_default()
    }

    async fn filling(
        &self,
        column: &PageColumn,
        is_comparable: bool,
        source: &mut Session,
    ) -> Result<Filling> {
        let (dialect, name) = (source.database().dialect(), &column.sql);
        let filled = self.unchanged(format!("{name} IS NOT NULL"));
        let any = format!("{} {}", self.shard.select(name, Some(&filled)), dialect.first_row());
        let answer = source.query(&any).await?;
        let Some(text) = answer.value(0) else { return Ok(Filling::Null) };
        let kind = column.field.data_type();
        let literal = match kind {
            DataType::Utf8 if is_comparable => dialect.literal(text),
            DataType::Int64 | DataType::UInt64 | DataType::Decimal128(..) if is_comparable => {
                KeyValue::Number(text.to_owned()).literal(dialect)
            }
            _ => return Ok(Filling::Unknown),
        };
        let exact = match (kind, source.database().upsert_target()) {
            (DataType::Utf8, Ok(upserts)) => upserts.exact_text(name),
            _ => name.clone(),
        };
        let other = self.unchanged(format!("({name} IS NULL OR {exact} <> {literal})"));
        let is_uniform = !self.has_row(&other, source).await?;
        Ok(if is_uniform { Filling::Constant(text.to_owned()) } else { Filling::Unknown })
    }

    /// Whether the target's column `old` has the values of the source's `new`, in some rows at least.
    async fn has_values_of(
        &self,
        new: &PageColumn,
        old: &str,
        evolver: &mut Evolver<'_>,
        source: &mut Session,
    ) -> Result<bool> {
        let Some(target) = evolver.session().await? else { return Ok(false) };
        let dialect = target.database().dialect();
        let order: Vec<_> = self.key.iter().chain([new]).cloned().collect();
        let (filled, mut has_sample) = (self.unchanged(format!("{} IS NOT NULL", new.sql)), false);
        for row in SAMPLES {
            let Some(values) = pick(&self.shard, &order, Some(&filled), row, source).await? else {
                continue;
            };
            // It may be a column of the key that was renamed.
            let names = order.iter().map(|it| if it.name == new.name { old } else { &it.name });
            let equalities = names.zip(values).map(|(name, value)| {
                Some(format!("{} = {}", dialect.identifier(name), value.literal(dialect)))
            });
            let (table, condition) =
                (&self.checkpoint.target, all_of(equalities).unwrap_or_default());
            // The target refuses to compare values of different types.
            match target.query(&format!("SELECT 1 FROM {table} WHERE {condition}")).await {
                Ok(answer) if !answer.rows.is_empty() => has_sample = true,
                Err(error) if !is_of_one_table(&error) => return Err(error),
                _ => return Ok(false),
            }
        }
        Ok(has_sample)
    }
}
