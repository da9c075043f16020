//! What a server shows of where a table's rows are kept, from which a rewrite can be told.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Answer;

/// Checkpoints store these.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Storage {
    /// The lowest and the highest number of the table's files. A rewrite gives it new ones.
    files: (u64, u64),
    /// By each column's id, what changes when it is altered. Empty if the server does not tell.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    columns: BTreeMap<String, String>,
    /// No other table has it, and a rename keeps it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
}

impl Storage {
    /// Each row has the two numbers, and may have a column's id and version, and then the table's id.
    pub fn from_rows(answer: &Answer) -> Option<Self> {
        let number = |column| answer.value(column)?.parse().ok();
        let column = |row: &Vec<Option<String>>| row.get(2)?.clone().zip(row.get(3)?.clone());
        let columns = answer.rows.iter().filter_map(column).collect();
        Some(Self { files: (number(0)?, number(1)?), columns, id: number(4) })
    }

    pub fn is_of_same_table(&self, other: &Self) -> bool {
        self.id.is_some() && self.id == other.id
    }

    /// Whether the rows were all written anew, and may have got other values by that.
    pub fn is_rewrite_of(&self, earlier: &Self) -> bool {
        let is_altered =
            |(id, now)| earlier.columns.get::<String>(id).is_some_and(|was| was != now);
        (self.files.0 > earlier.files.1 || self.files.1 < earlier.files.0)
            && (self.columns.is_empty() || self.columns.iter().any(is_altered))
    }
}
