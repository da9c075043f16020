//! Looking ahead in the log for the DDL that lies between a table's position and its catalog.

use dagferry_sql::{History, LogPosition};
use dagferry_sync_core::Result;
use serde::{Deserialize, Serialize};

use super::Binlog;
use super::column::Column;
use super::decoder::TableDecoder;
use super::layout::Layout;
use super::statement::{Effect, Statement, is_same_name};
use super::stream::Entry;
use super::timeline::{Era, Timeline};

/// A table's name and columns at a saved position.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedColumns {
    /// Release 0.1 did not store it.
    #[serde(default)]
    table: Option<String>,
    columns: Vec<SavedColumn>,
    #[serde(default)]
    last_column_id: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum SavedColumn {
    Whole(Column),
    /// Release 0.1 stored the name, the type and the character set, with blanks between them.
    Text(String),
}

/// The DDL from a position to where the log ended, each statement with its end.
pub(super) struct LoggedDdl {
    from: LogPosition,
    statements: Vec<(LogPosition, Statement)>,
}

impl SavedColumns {
    pub(super) fn of(table: &TableDecoder, position: &LogPosition) -> Self {
        let (name, era) = (table.name_at(position), table.timeline.at(position));
        let columns = era.columns.iter().cloned().map(SavedColumn::Whole).collect();
        Self { table: Some(name.to_owned()), columns, last_column_id: era.last_id }
    }

    /// `present` are the catalog's columns, whose names may have blanks.
    fn into_era(self, present: &[Column]) -> Era {
        let from_text = |text: String, id| {
            let is_its = |it: &&Column| text.starts_with(&format!("{} {}", it.name, it.kind()));
            let now = present.iter().find(is_its);
            let end = now.map(|it| it.name.len()).or(text.find(' '));
            let (name, declared) = text.split_at(end.unwrap_or(0));
            let (name, declared) = (name.to_owned(), declared.trim().to_owned());
            let mut column = Column { id, name, declared, ..Column::default() };
            if let Some(now) = now {
                (column.is_nullable, column.is_numbered) = (now.is_nullable, now.is_numbered);
            }
            if let Some(at) = column.declared.rfind(' ').filter(|_| column.is_text()) {
                column.character_set = column.declared.split_off(at).trim().to_owned();
            }
            column
        };
        let last_id = self.last_column_id.max(self.columns.len() as u32);
        let columns = self.columns.into_iter().zip(1..).map(|(saved, id)| match saved {
            SavedColumn::Whole(column) => column,
            SavedColumn::Text(text) => from_text(text, id),
        });
        Era { from: None, columns: columns.collect(), last_id }
    }
}

/// The DDL of one table.
#[derive(Default)]
struct OwnDdl<'a> {
    /// Without those that only gave it the next of `former_names`, or its present name.
    statements: Vec<(&'a LogPosition, &'a Statement)>,
    former_names: Vec<(String, LogPosition)>,
}

impl LoggedDdl {
    /// For the table that had `name` at `position`. `None` unless it is renamed to the present name.
    fn of(
        &self,
        (name, position): (&str, &LogPosition),
        now: &Layout,
        ignores_case: bool,
    ) -> Option<OwnDdl<'_>> {
        let (mut own, mut name) = (OwnDdl::default(), name);
        let is_present = |name| is_same_name(name, &now.table, ignores_case);
        for (end, statement) in self.statements.iter().filter(|(end, _)| end > position) {
            match statement.new_name(&now.database, name, ignores_case) {
                Some(new) if !is_present(name) => {
                    own.former_names.push((name.to_owned(), end.clone()));
                    name = new;
                }
                _ if statement.may_change(&now.database, name, ignores_case) => {
                    own.statements.push((end, statement));
                }
                _ => {}
            }
        }
        is_present(name).then_some(own)
    }
}

impl Binlog {
    /// Whether renames, and no other table, lead from a saved name to the table's present one.
    pub(super) async fn has_renamed(
        &mut self,
        table: usize,
        position: &LogPosition,
        saved: &SavedColumns,
    ) -> Result<bool> {
        let Some(name) = &saved.table else { return Ok(false) };
        let ddl = self.ddl_from(position).await?;
        let (layout, ignores_case) = (&self.decoders[table].layout, self.server.ignores_name_case);
        let is_renamed = ddl.of((name, position), layout, ignores_case).is_some_and(|own| {
            own.statements.iter().all(|(_, it)| matches!(it.effect, Effect::Alter(_)))
        });
        self.ddl = Some(ddl);
        Ok(is_renamed)
    }

    pub(super) async fn trace_from(
        &mut self,
        table: usize,
        (position, saved): (&LogPosition, SavedColumns),
        is_altered: bool,
    ) -> Result<History> {
        let layout = &self.decoders[table].layout;
        let (name, mut former_names) =
            (saved.table.clone().unwrap_or(layout.table.clone()), Vec::new());
        let (first, present) = (saved.into_era(&layout.columns), layout.columns.clone());
        let last_id = first.last_id;
        let mut timeline = Timeline::play(first.clone(), &[], &present, "").filter(|_| {
            !is_altered
                && name == layout.table
                && first.columns.iter().zip(&present).all(|(a, b)| a.is_like(b))
        });
        if timeline.is_none() {
            let ddl = self.ddl_from(position).await?;
            let (layout, ignores_case) =
                (&self.decoders[table].layout, self.server.ignores_name_case);
            let own = ddl.of((&name, position), layout, ignores_case).unwrap_or_default();
            former_names = own.former_names;
            let own = own.statements;
            timeline = match own[..] {
                // The table was altered unseen by the log.
                [] if former_names.is_empty() => None,
                // The changes before that are read first, so that a list of changes has them.
                [(end, Statement { effect: Effect::Replace, .. }), ..] if !is_altered => {
                    Some(Timeline::until_replaced(first, end, &present))
                }
                _ => Timeline::play(first, &own, &present, &layout.character_set),
            };
            self.ddl = Some(ddl);
            layout.check_unchanged(&mut self.server.session).await?;
        }
        let is_broken = timeline.is_none();
        let timeline = timeline.unwrap_or_else(|| {
            let renumbered = present.iter().map(|it| Column { id: it.id + last_id, ..it.clone() });
            Timeline::of(renumbered.collect(), last_id + present.len() as u32)
        });
        let history = History { columns: timeline.columns(), is_broken, is_incomplete: false };
        self.decoders[table].timeline = timeline;
        self.decoders[table].former_names = former_names;
        Ok(history)
    }

    /// Tables mostly have the same position, so one pass over the log serves them all.
    async fn ddl_from(&mut self, from: &LogPosition) -> Result<LoggedDdl> {
        if let Some(known) = self.ddl.take_if(|known| known.from <= *from) {
            return Ok(known);
        }
        let (end, mut statements) = (self.server.end().await?, Vec::new());
        let mut stream = self.open_stream(from.clone()).await?;
        while stream.position < end {
            if let Entry::Statement { database, sql } = stream.next(&self.job).await? {
                let statement = Some(Statement::parse(&sql, &database));
                let statement = statement.filter(Statement::alters_tables);
                statements.extend(statement.map(|it| (stream.position.clone(), it)));
            }
        }
        Ok(LoggedDdl { from: from.clone(), statements })
    }
}
