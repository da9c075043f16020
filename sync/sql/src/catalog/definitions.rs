//! A table's columns as they were declared, from which its copies are created and kept in step.

use serde::{Deserialize, Serialize};

use super::DeclaredColumn;
use crate::Answer;

#[derive(Clone, Debug, Default)]
pub struct TableDefinition {
    pub comment: Option<String>,
    pub columns: Vec<ColumnDefinition>,
}

/// Checkpoints store these.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnDefinition {
    pub name: String,
    /// In lower case, as in [`DeclaredColumn`].
    #[serde(rename = "type")]
    pub sql_type: String,
    /// No read of it gives NULL.
    #[serde(default, rename = "not_null", skip_serializing_if = "std::ops::Not::not")]
    pub is_required: bool,
    /// Stays through a rename, and is never given to another column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<u32>,
    #[serde(skip)]
    pub comment: Option<String>,
}

/// How a new table or column gets its comment.
pub enum CommentSql {
    /// It ends the column's definition.
    Inline(String),
    Statement(String),
}

impl TableDefinition {
    /// From a row for each column, in order: its name and type, whether it is required, its id, its
    /// comment, and the table's comment.
    pub fn from_rows(answer: Answer) -> Self {
        let not_blank = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let mut table = Self::default();
        for row in answer.rows {
            let Ok([name, sql_type, is_required, id, comment, of_table]) = <[_; 6]>::try_from(row)
            else {
                continue;
            };
            table.comment = not_blank(of_table);
            table.columns.push(ColumnDefinition {
                name: name.unwrap_or_default(),
                sql_type: sql_type.unwrap_or_default().to_lowercase(),
                is_required: is_required.as_deref() == Some("1"),
                id: id.and_then(|id| id.parse().ok()),
                comment: not_blank(comment),
            });
        }
        table
    }

    pub(super) fn from_declared(declared: Vec<DeclaredColumn>) -> Self {
        let column = |DeclaredColumn { name, sql_type, is_nullable, .. }| ColumnDefinition {
            name,
            sql_type,
            is_required: !is_nullable,
            ..ColumnDefinition::default()
        };
        Self { comment: None, columns: declared.into_iter().map(column).collect() }
    }

    /// Prefers the exact name to one in another letter case.
    pub fn column(&self, name: &str) -> Option<&ColumnDefinition> {
        let exact = self.columns.iter().find(|column| column.name == name);
        exact.or_else(|| self.columns.iter().find(|it| it.name.eq_ignore_ascii_case(name)))
    }
}
