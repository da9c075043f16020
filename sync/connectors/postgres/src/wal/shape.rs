//! A table as the catalog has it, and what has happened to it between two such looks.
//!
//! The log has no DDL. It only lists a table's columns, by name, before a row that has new ones.

use std::collections::{BTreeMap, BTreeSet};

use dagferry_sql::catalog::Capacity;
use dagferry_sql::{ColumnHistory, Filling, History};
use serde::{Deserialize, Serialize};

use crate::POSTGRES;

/// Checkpoints store these.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Shape {
    pub(super) oid: u32,
    /// Its entry in the publication. One that was removed and added again is another.
    pub(super) published: Option<u32>,
    /// The file of the table, or of each partition, by oid. A rewrite makes a new one.
    files: BTreeMap<String, u32>,
    /// The partitions that were tables of their own, and may have brought rows with them.
    attached: BTreeSet<u32>,
    /// The id of the newest column, even if it was dropped.
    last_id: u32,
    pub(super) columns: Vec<Column>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Column {
    pub(super) id: u32,
    pub(super) name: String,
    #[serde(rename = "type")]
    sql_type: String,
    pub(super) type_id: u32,
    pub(super) type_modifier: i32,
    /// The log leaves it out.
    pub(super) is_generated: bool,
    /// The transaction that last altered it.
    version: String,
}

/// A shape, and what else is needed to follow the table now.
#[derive(Deserialize)]
pub(super) struct Description {
    pub(super) shape: Shape,
    /// With its schema, as SQL spells it.
    pub(super) name: String,
    /// Rows that are committed from here on have this shape or a later one.
    pub(super) position: u64,
    pub(super) is_plain: bool,
    pub(super) has_row_security: bool,
    /// The table, or a partition, whose updates would fail if it were published.
    pub(super) lacks_identity: Option<String>,
    /// The same for one that does not log whole old rows.
    pub(super) lacks_full_identity: Option<String>,
    /// The ids of the columns that old rows have anyway, and by which a row can be found.
    pub(super) key: Vec<u32>,
    pub(super) money: Vec<u32>,
    /// By id, what columns got in the rows that were there before them. `None` for other types
    /// than numbers, Booleans and texts.
    missing: BTreeMap<u32, Option<String>>,
}

/// What is known of the shapes that a table's rows may have in the part of the log that is unread.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Backlog {
    /// Each column's id, with each name that it was seen with.
    pub(super) names: BTreeSet<(u32, String)>,
    /// Columns with higher ids may be absent.
    pub(super) oldest_last_id: u32,
    pub(super) has_drops: bool,
    /// A column was added and dropped between two looks, so its names are not known.
    #[serde(default)]
    pub(super) has_unseen: bool,
    /// By id, the text that old rows get in a column that they lack, if not NULL.
    pub(super) fillings: Vec<(u32, String)>,
}

impl Backlog {
    pub(super) fn since(shape: &Shape) -> Self {
        Self {
            names: shape.names().collect(),
            oldest_last_id: shape.last_id,
            has_drops: false,
            has_unseen: false,
            fillings: Vec::new(),
        }
    }

    /// Of the columns that had this name, the first that comes after `previous`.
    pub(super) fn id_of(&self, name: &str, previous: u32) -> Option<u32> {
        self.names.iter().find(|(id, had)| *id > previous && had == name).map(|(id, _)| *id)
    }

    /// Whether the log's names may fail to tell this column from another.
    fn is_ambiguous(&self, id: u32) -> bool {
        let is_shared = |name| self.names.iter().any(|(other, had)| *other != id && had == name);
        (self.has_unseen && id > self.oldest_last_id)
            || (self.has_drops && self.names.iter().any(|(of, name)| *of == id && is_shared(name)))
    }
}

impl Shape {
    pub(super) fn index_of(&self, id: u32) -> Option<usize> {
        self.columns.iter().position(|column| column.id == id)
    }

    fn names(&self) -> impl Iterator<Item = (u32, String)> {
        self.columns.iter().map(|column| (column.id, column.name.clone()))
    }

    fn is_partitioned(&self) -> bool {
        !self.files.contains_key(&self.oid.to_string())
    }
}

impl Description {
    /// One row of JSON, or none if there is no such table.
    pub(super) fn sql(table: &str, publication: &str) -> String {
        let [table, publication] = [table, publication].map(|name| POSTGRES.literal(name));
        format!(
            "WITH wanted AS (SELECT to_regclass({table})::oid AS id, {publication}::name AS publication) {}",
            include_str!("describe.sql")
        )
    }

    /// For the changes of a table that this one has replaced. Its columns go by their names.
    pub(super) fn continue_by_name(&self, earlier: &Shape) -> History {
        let history = |column: &Column| {
            let old = earlier.columns.iter().find(|old| old.name == column.name);
            ColumnHistory {
                name: column.name.clone(),
                id: old.map_or(earlier.last_id + column.id, |old| old.id),
                filling: Filling::Unknown,
                is_rewritten: false,
            }
        };
        History { columns: self.shape.columns.iter().map(history).collect(), ..History::default() }
    }

    /// Compares the table with an earlier shape, and adds what is new to `backlog`.
    pub(super) fn trace(&self, earlier: &Shape, backlog: &mut Backlog) -> History {
        let now = &self.shape;
        let has_new_file = earlier.files.iter().any(|(oid, file)| now.files.get(oid) != Some(file));
        let mut is_broken =
            now.oid != earlier.oid || now.published.is_none() || now.published != earlier.published;
        // Attaching, detaching, dropping and truncating a partition are not logged.
        let is_incomplete =
            !now.attached.is_subset(&earlier.attached) || (now.is_partitioned() && has_new_file);
        let added = now.last_id.saturating_sub(earlier.last_id) as usize;
        backlog.has_drops |= now.columns.len() < earlier.columns.len() + added;
        backlog.has_unseen |=
            now.columns.iter().filter(|it| it.id > earlier.last_id).count() < added;
        backlog.names.extend(now.names());
        let mut columns = Vec::new();
        for column in &now.columns {
            let (mut filling, mut is_rewritten) = (Filling::Unknown, false);
            match (
                earlier.index_of(column.id).map(|at| &earlier.columns[at]),
                self.missing.get(&column.id),
            ) {
                (Some(old), _) => {
                    is_broken |= old.is_generated != column.is_generated;
                    // With USING, even the same type can get other values.
                    is_rewritten = (has_new_file && old.version != column.version)
                        || !Capacity::of(&column.sql_type).widens(&Capacity::of(&old.sql_type));
                }
                (None, Some(Some(text))) => {
                    backlog.fillings.push((column.id, text.clone()));
                    filling = Filling::Constant(text.clone());
                }
                (None, None) if !has_new_file && !now.is_partitioned() => filling = Filling::Null,
                (None, _) => {}
            }
            // Its logged values may be missed, or be those of another column.
            if backlog.is_ambiguous(column.id) {
                backlog.fillings.retain(|(id, _)| *id != column.id);
                is_rewritten |= column.id <= earlier.last_id;
                filling = Filling::Unknown;
            }
            columns.push(ColumnHistory {
                name: column.name.clone(),
                id: column.id,
                filling,
                is_rewritten,
            });
        }
        History { columns, is_broken, is_incomplete }
    }
}
