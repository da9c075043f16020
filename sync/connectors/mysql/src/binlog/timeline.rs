//! A table's columns from a saved position until now, found by playing its DDL forward.
//!
//! The statements only tell which column became which. What a column is in the end, the catalog
//! says, and if the two do not agree the history counts as broken.

use std::collections::{BTreeMap, BTreeSet};

use dagferry_sql::{ColumnHistory, Filling, LogPosition};

use super::alter::{Clause, Definition, Place};
use super::column::Column;
use super::statement::{Effect, Statement};

/// The time between two changes of the columns.
#[derive(Clone)]
pub(super) struct Era {
    /// The end of the statement that began it. The first has none.
    pub(super) from: Option<LogPosition>,
    pub(super) columns: Vec<Column>,
    /// The highest id that a column has had.
    pub(super) last_id: u32,
}

pub(super) struct Timeline {
    /// Never empty. The last has the catalog's columns.
    pub(super) eras: Vec<Era>,
    fillings: BTreeMap<u32, Filling>,
    rewritten: BTreeSet<u32>,
}

/// A column while statements are played.
#[derive(Clone)]
struct Draft {
    column: Column,
    /// The number of the statement that last defined it, from 1.
    defined_by: usize,
    is_vague: bool,
}

struct Player<'a> {
    drafts: Vec<Draft>,
    last_id: u32,
    /// The number of the current statement.
    number: usize,
    /// `None` while a later statement changes it.
    character_set: Option<&'a str>,
    fillings: BTreeMap<u32, Filling>,
    rewritten: BTreeSet<u32>,
}

impl Timeline {
    /// For columns that have not changed.
    pub(super) fn of(columns: Vec<Column>, last_id: u32) -> Self {
        let eras = vec![Era { from: None, columns, last_id }];
        Self { eras, fillings: BTreeMap::new(), rewritten: BTreeSet::new() }
    }

    /// `statements` are the table's own, each with its end. `present` and `character_set` are
    /// the table's now. `None` if they do not lead there from `first`.
    pub(super) fn play(
        first: Era,
        statements: &[(&LogPosition, &Statement)],
        present: &[Column],
        character_set: &str,
    ) -> Option<Self> {
        let alters = statements.iter().map(|(_, statement)| match &statement.effect {
            Effect::Alter(clauses) => Some(clauses),
            _ => None,
        });
        let alters: Vec<_> = alters.collect::<Option<_>>()?;
        let draft = |column| Draft { column, defined_by: 0, is_vague: false };
        let mut player = Player {
            drafts: first.columns.into_iter().map(draft).collect(),
            last_id: first.last_id,
            number: 0,
            character_set: None,
            fillings: BTreeMap::new(),
            rewritten: BTreeSet::new(),
        };
        let sets_default =
            |it: &Clause| matches!(it, Clause::Convert(_) | Clause::DefaultCharacterSet);
        let last_default = alters.iter().rposition(|clauses| clauses.iter().any(sets_default));
        let mut stages = vec![(None, player.drafts.clone(), player.last_id)];
        for (index, (clauses, (end, _))) in alters.iter().zip(statements).enumerate() {
            player.character_set = (Some(index) >= last_default).then_some(character_set);
            player.alter(clauses)?;
            stages.push((Some((*end).clone()), player.drafts.clone(), player.last_id));
        }

        let Player { drafts: last, fillings, mut rewritten, .. } = player;
        let agrees = |(draft, now): (&Draft, &Column)| match draft.defined_by {
            0 => Column { name: now.name.clone(), ..draft.column.clone() }.is_like(now),
            _ => true,
        } && is_named(&draft.column, &now.name);
        if last.len() != present.len() || !last.iter().zip(present).all(agrees) {
            return None;
        }
        let settle = |Draft { column, defined_by, is_vague }: Draft| match last
            .iter()
            .position(|it| it.column.id == column.id)
        {
            Some(at) if last[at].defined_by == defined_by => {
                Some(Column { id: column.id, name: column.name, ..present[at].clone() })
            }
            Some(_) if is_vague => None,
            _ => Some(column),
        };
        let mut eras = Vec::<Era>::new();
        for (from, drafts, last_id) in stages {
            let columns: Vec<_> = drafts.into_iter().map(settle).collect::<Option<_>>()?;
            for old in eras.last().iter().flat_map(|era| &era.columns) {
                let new = columns.iter().find(|column| column.id == old.id);
                rewritten.extend(new.filter(|new| !new.widens(old)).map(|new| new.id));
            }
            eras.push(Era { from, columns, last_id });
        }
        let names = eras.last_mut()?.columns.iter_mut().zip(present);
        names.for_each(|(column, now)| column.name.clone_from(&now.name));
        Some(Self { eras, fillings, rewritten })
    }

    /// For a table that a statement replaces at `end`. Until then, its columns go by their names.
    pub(super) fn until_replaced(first: Era, end: &LogPosition, present: &[Column]) -> Self {
        let (mut timeline, mut last_id) = (Self::of(first.columns, first.last_id), first.last_id);
        let mut columns = present.to_vec();
        for column in &mut columns {
            let old = timeline.eras[0].columns.iter().find(|old| is_named(old, &column.name));
            last_id += u32::from(old.is_none());
            column.id = old.map_or(last_id, |old| old.id);
            timeline.rewritten.extend(old.filter(|old| !column.widens(old)).map(|old| old.id));
        }
        timeline.eras.push(Era { from: Some(end.clone()), columns, last_id });
        timeline
    }

    /// The era of the rows that come after a position.
    pub(super) fn at(&self, position: &LogPosition) -> &Era {
        &self.eras[self.eras.partition_point(|era| era.from.as_ref() <= Some(position)) - 1]
    }

    /// Those that the table has now.
    pub(super) fn columns(&self) -> Vec<ColumnHistory> {
        let history = |column: &Column| ColumnHistory {
            name: column.name.clone(),
            id: column.id,
            filling: self.fillings.get(&column.id).cloned().unwrap_or_default(),
            is_rewritten: self.rewritten.contains(&column.id),
        };
        self.eras.last().iter().flat_map(|era| &era.columns).map(history).collect()
    }
}

fn is_named(column: &Column, name: &str) -> bool {
    column.name.to_lowercase() == name.to_lowercase()
}

impl Player<'_> {
    /// The clauses name columns as they were before the statement, and places as they are after it.
    /// A column that is missing, or there already, is taken for a case of `IF EXISTS`.
    fn alter(&mut self, clauses: &[Clause]) -> Option<()> {
        self.number += 1;
        let before = self.drafts.clone();
        let id_of =
            |name| before.iter().find(|it| is_named(&it.column, name)).map(|it| it.column.id);
        for clause in clauses {
            let (Clause::Drop(old) | Clause::Rename { old, .. } | Clause::Change { old, .. }) =
                clause
            else {
                continue;
            };
            let Some(at) = self.position(id_of(old)) else { continue };
            match clause {
                Clause::Rename { new, .. } => self.drafts[at].column.name.clone_from(new),
                Clause::Change { new, .. } => {
                    let id = self.drafts[at].column.id;
                    self.rewritten.extend(new.is_generated.then_some(id));
                    self.drafts[at] = self.draft(id, new);
                }
                _ => drop(self.drafts.remove(at)),
            }
        }
        for clause in clauses {
            match clause {
                Clause::Add(new) if self.position_of(&new.column.name).is_none() => {
                    self.last_id += 1;
                    self.fillings.insert(self.last_id, new.filling.clone());
                    self.insert(self.draft(self.last_id, new), new.place.as_ref())?;
                }
                Clause::Change { old, new: Definition { place: Some(place), .. } } => {
                    let Some(at) = self.position(id_of(old)) else { continue };
                    let moved = self.drafts.remove(at);
                    self.insert(moved, Some(place))?;
                }
                _ => {}
            }
        }
        for clause in clauses {
            let Clause::Convert(character_set) = clause else { continue };
            for draft in self.drafts.iter_mut().filter(|draft| draft.column.is_text()) {
                draft.column.character_set.clone_from(character_set);
                draft.defined_by = self.number;
            }
        }
        Some(())
    }

    fn position(&self, id: Option<u32>) -> Option<usize> {
        self.drafts.iter().position(|draft| Some(draft.column.id) == id)
    }

    fn position_of(&self, name: &str) -> Option<usize> {
        self.drafts.iter().position(|draft| is_named(&draft.column, name))
    }

    fn draft(&self, id: u32, definition: &Definition) -> Draft {
        let (mut column, mut is_vague) =
            (Column { id, ..definition.column.clone() }, definition.is_vague);
        if column.is_text() && column.character_set.is_empty() {
            column.character_set = self.character_set.unwrap_or_default().to_owned();
            is_vague |= self.character_set.is_none();
        }
        Draft { column, defined_by: self.number, is_vague }
    }

    fn insert(&mut self, draft: Draft, place: Option<&Place>) -> Option<()> {
        let at = match place {
            None => self.drafts.len(),
            Some(Place::First) => 0,
            Some(Place::After(name)) => self.position_of(name)? + 1,
        };
        self.drafts.insert(at, draft);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn columns(list: &str) -> Vec<Column> {
        let column = |(text, id): (&str, u32)| {
            let (name, declared) = text.split_once(' ').unwrap();
            let column =
                Column { id, name: name.into(), declared: declared.into(), ..Column::default() };
            let character_set = if column.is_text() { "utf8mb4" } else { "" }.into();
            Column { character_set, is_nullable: true, ..column }
        };
        list.split("; ").zip(1..).map(column).collect()
    }

    /// Each column's id, with its constant or `?` if that is unknown, and `!` if it is rewritten.
    fn play(alters: &str, present: &str) -> Option<String> {
        let first = Era { from: None, columns: columns("a int; b varchar(9)"), last_id: 2 };
        let end = LogPosition { segment: String::new(), offset: 0 };
        let parse = |alter| Statement::parse(&format!("ALTER TABLE t {alter}"), "");
        let statements: Vec<_> = alters.split("; ").map(parse).collect();
        let statements: Vec<_> = statements.iter().map(|statement| (&end, statement)).collect();
        let timeline = Timeline::play(first, &statements, &columns(present), "utf8mb4")?;
        let show = |ColumnHistory { id, filling, is_rewritten, .. }| match filling {
            _ if is_rewritten => format!("{id}!"),
            Filling::Constant(text) => format!("{id}={text}"),
            Filling::Unknown if id > 2 => format!("{id}?"),
            _ => id.to_string(),
        };
        Some(timeline.columns().into_iter().map(show).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn follows_each_column_through_the_statements() {
        for (alters, present, expected) in [
            ("CHANGE a b INT, CHANGE b a VARCHAR(20) FIRST", "a varchar(20); b int", "2 1"),
            ("DROP b; ADD b VARCHAR(9) DEFAULT 'it''s' AFTER a", "a int; b varchar(9)", "1 3=it's"),
            (
                "ADD (c DECIMAL(5,2) DEFAULT -1.5, d INT); DROP a, DROP b",
                "c decimal(5,2); d int",
                "3=-1.50 4",
            ),
            (
                "ADD c INT NOT NULL COMMENT 'first'; RENAME COLUMN c TO d",
                "a int; b varchar(9); d int",
                "1 2 3=0",
            ),
            ("DROP b, ADD c DATETIME DEFAULT NOW()", "a int; c datetime", "1 3?"),
            (
                "DROP b, ADD c INT DEFAULT 1e3, ADD d INT AS (a + 1)",
                "a int; c int; d int",
                "1 3? 4?",
            ),
            ("MODIFY b VARCHAR(50); MODIFY b VARCHAR(9)", "a int; b varchar(9)", "1 2!"),
            ("ADD COLUMN IF NOT EXISTS a INT, DROP IF EXISTS z", "a int; b varchar(9)", "1 2"),
        ] {
            assert_eq!(play(alters, present).as_deref(), Some(expected), "{alters}");
        }
    }

    #[test]
    fn a_history_that_does_not_lead_to_the_catalog_is_broken() {
        for (alters, present) in [
            ("ADD c INT", "a int; b varchar(9)"),
            ("ADD c INT", "a bigint; b varchar(9); c int"),
            ("DROP PARTITION p", "a int; b varchar(9)"),
            ("MODIFY b NATIONAL VARCHAR(9); MODIFY b TEXT", "a int; b text"),
        ] {
            assert_eq!(play(alters, present), None, "{alters}");
        }
    }
}
