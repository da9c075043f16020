//! What one plugin's own keys add to the table reader.

use crate::Driver;

#[derive(Clone, Default)]
pub struct ReaderExtras {
    /// Turns an entry of `column` into SQL.
    pub spell_column: Option<fn(String) -> String>,
    /// Goes after each table's name, as `PARTITION (p0)` does.
    pub table_clause: Option<String>,
    /// For a task for each partition, unless the job has `splitPk`. Gives a query that lists a
    /// table's partitions, each as a clause that goes after its name.
    pub partition_clauses: Option<fn(table: &str) -> String>,
    /// Lets a replica answer. It goes before the columns of each query that shares no snapshot.
    pub replica_hint: Option<&'static str>,
    /// Holds beside the job's `where`.
    pub condition: Option<String>,
    /// Runs before the job's `session`.
    pub setting: Option<String>,
    /// Reads the job's URLs, whatever they begin with.
    pub driver: Option<Driver>,
}
