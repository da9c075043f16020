//! Which tables a job or a script uses, found without asking the server.

mod script;
mod statement;
#[cfg(test)]
mod tests;

use dagferry_base::lineage::{Dataset, Lineage};

use crate::{Database, Dialect};

/// The namespace of a path in a script that names no file system.
pub const DEFAULT_FILE_SYSTEM: &str = "hdfs://default";

/// How a session completes the names of tables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Naming {
    namespace: String,
    /// What stands before a bare name: the database, the schema, or both.
    qualifiers: Vec<String>,
}

impl Naming {
    pub fn new(namespace: impl Into<String>, database: &str) -> Self {
        Self { namespace: namespace.into(), qualifiers: vec![database.to_owned()] }
    }

    /// From an address such as `mysql://host:3306/shop`.
    pub fn of_address(address: &str) -> Self {
        let (scheme, rest) = address.split_once("://").unwrap_or(("sql", address));
        let (hosts, database) = rest.split_once('/').unwrap_or((rest, ""));
        let mut hosts: Vec<_> = hosts.split(',').map(str::to_lowercase).collect();
        hosts.sort();
        Self::new(format!("{scheme}://{}", hosts.join(",")), database)
    }

    /// For a database whose tables lie in schemas.
    #[must_use]
    pub fn in_schema(mut self, schema: &str) -> Self {
        self.qualifiers.push(schema.to_owned());
        self
    }

    /// The table that a job names, with or without quotes and qualifiers.
    pub fn table(&self, name: &str) -> Dataset {
        let unquoted = |part: &str| part.trim().trim_matches(['`', '"', '[', ']']).to_owned();
        self.table_of_parts(&name.split('.').map(unquoted).collect::<Vec<_>>())
    }

    fn table_of_parts(&self, parts: &[String]) -> Dataset {
        let lacking = (self.qualifiers.len() + 1).saturating_sub(parts.len());
        let all = self.qualifiers.iter().take(lacking).chain(parts);
        let all: Vec<_> = all.map(String::as_str).filter(|part| !part.is_empty()).collect();
        Dataset::table(&self.namespace, &all.join("."))
    }

    /// Follows `USE` and the like.
    fn switch_to(&mut self, name: String) {
        self.qualifiers.pop();
        self.qualifiers.push(name);
    }

    /// What each statement of a script reads and writes, in the order of [`Dialect::statements`].
    pub fn trace(&self, script: &str, dialect: &Dialect) -> Vec<Lineage> {
        script::trace(script, dialect, self.clone())
    }
}

impl Database {
    pub fn naming(&self) -> Naming {
        self.0.naming()
    }

    /// What an entry of a reader's `table` reads. It may be a join or a subquery.
    pub(crate) fn lineage_of_source(&self, table: &str) -> Lineage {
        match table.contains(|c: char| c == '(' || c.is_whitespace()) {
            true => self.lineage_of_query(&format!("SELECT * FROM {table}")),
            false => Lineage::reading([self.naming().table(table)]),
        }
    }

    pub(crate) fn lineage_of_query(&self, script: &str) -> Lineage {
        let whole: Lineage = self.naming().trace(script, self.dialect()).into_iter().collect();
        Lineage { is_incomplete: whole.is_incomplete, ..Lineage::reading(whole.reads) }
    }
}
