//! Looking ahead in the log for the DDL that lies between a table's position and its catalog.

use dagferry_sql::{History, LogPosition};
use dagferry_sync_core::Result;
use serde::{Deserialize, Serialize};

use super::Binlog;
use super::column::Column;
use super::statement::{Effect, Statement};
use super::stream::Entry;
use super::timeline::{Era, Timeline};

/// A table's columns at a saved position.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedColumns {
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
    pub(super) fn of(era: &Era) -> Self {
        let columns = era.columns.iter().cloned().map(SavedColumn::Whole).collect();
        Self { columns, last_column_id: era.last_id }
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

impl Binlog {
    pub(super) async fn trace_from(
        &mut self,
        table: usize,
        (position, saved): (&LogPosition, SavedColumns),
        is_altered: bool,
    ) -> Result<History> {
        let layout = &self.decoders[table].layout;
        let (first, present) = (saved.into_era(&layout.columns), layout.columns.clone());
        let last_id = first.last_id;
        let mut timeline = Timeline::play(first.clone(), &[], &present, "").filter(|_| {
            !is_altered && first.columns.iter().zip(&present).all(|(a, b)| a.is_like(b))
        });
        if timeline.is_none() {
            let ddl = self.ddl_from(position).await?;
            let (layout, ignores_case) =
                (&self.decoders[table].layout, self.server.ignores_name_case);
            let own = ddl.statements.iter().map(|(end, statement)| (end, statement));
            let own = own.filter(|(end, statement)| {
                *end > position
                    && statement.may_change(&layout.database, &layout.table, ignores_case)
            });
            let own: Vec<_> = own.collect();
            timeline = match own[..] {
                // The table was altered unseen by the log.
                [] => None,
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
