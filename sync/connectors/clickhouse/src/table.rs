//! What the server's catalog says of one table.

use dagferry_base::message;
use dagferry_sync_core::{Error, Result};

use crate::CLICKHOUSE;
use crate::connection::HttpConnection;
use crate::text::{Call, first_word};

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Name {
    pub(crate) database: String,
    pub(crate) table: String,
}

impl Name {
    /// From a name as a job spells it.
    pub(crate) fn new(sql: &str, current_database: &str) -> Self {
        let mut parts = CLICKHOUSE.names(sql);
        let table = parts.pop().unwrap_or_default();
        Self { database: parts.pop().unwrap_or_else(|| current_database.to_owned()), table }
    }

    pub(crate) fn sibling(&self, table: &str) -> Self {
        Self { database: self.database.clone(), table: table.to_owned() }
    }

    pub(crate) fn sql(&self) -> String {
        format!("{}.{}", CLICKHOUSE.identifier(&self.database), CLICKHOUSE.identifier(&self.table))
    }

    /// Finds it in a system table that has its name in `column`.
    pub(crate) fn condition(&self, column: &str) -> String {
        let [database, table] = [&self.database, &self.table].map(|name| CLICKHOUSE.literal(name));
        format!("database = {database} AND {column} = {table}")
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Definition {
    /// With its arguments, keys and settings.
    engine: String,
    pub(crate) partition_key: String,
    sorting_key: String,
    /// Materialized views get the rows that are inserted into it.
    pub(crate) has_views: bool,
    /// The statement that creates it, after its name.
    pub(crate) body: String,
}

impl Definition {
    pub(crate) async fn read(connection: &mut HttpConnection, name: &Name) -> Result<Self> {
        let sql = format!(
            "SELECT engine_full, partition_key, sorting_key, notEmpty(dependencies_table), \
             create_table_query FROM system.tables WHERE {}",
            name.condition("name")
        );
        let answer = connection.select(&sql).await?;
        let missing = || Error::fatal(message!("clickhouse-not-in-catalog", table = name.sql()));
        let create = answer.value(4).ok_or_else(missing)?;
        let body =
            CLICKHOUSE.code(create).find(|it| it.text == "(").map_or("", |it| &create[it.start..]);
        let [engine, partition_key, sorting_key] =
            [0, 1, 2].map(|at| answer.value(at).unwrap_or_default().to_owned());
        let has_views = answer.value(3) == Some("1");
        Ok(Self { engine, partition_key, sorting_key, has_views, body: body.to_owned() })
    }

    pub(crate) fn has_parts(&self) -> bool {
        Call::parse(&self.engine).name.ends_with("MergeTree")
    }

    pub(crate) fn is_replicated(&self) -> bool {
        self.without_replication().name != Call::parse(&self.engine).name
    }

    /// The same engine for a table that has no replicas.
    pub(crate) fn local_engine(&self) -> String {
        let Call { name, arguments, rest } = self.without_replication();
        format!("{name}({}){rest}", arguments.join(", "))
    }

    fn without_replication(&self) -> Call<'_> {
        let mut call = Call::parse(&self.engine);
        if let Some(name) =
            ["Replicated", "Shared"].iter().find_map(|it| call.name.strip_prefix(it))
        {
            // The path in Keeper, and the name of the replica.
            let strings = call.arguments.iter().take(2).take_while(|it| it.starts_with('\''));
            call.arguments.drain(..strings.count());
            call.name = name;
        }
        call
    }

    /// Whether a row takes the place of any with the same sorting key.
    pub(crate) fn replaces_rows(&self) -> bool {
        self.without_replication().name == "ReplacingMergeTree"
    }

    /// The column by which a row of such a table says that its key is deleted, as in SQL.
    pub(crate) fn deletion_mark(&self) -> Option<&str> {
        self.without_replication().arguments.get(1).copied().filter(|_| self.replaces_rows())
    }

    /// An expression has an empty name.
    pub(crate) fn key(&self) -> Vec<String> {
        key_columns(&format!("({})", self.sorting_key))
    }
}

/// Some versions keep the parentheses that a key, or a part of one, was declared with.
fn key_columns(expression: &str) -> Vec<String> {
    match (Call::parse(expression), first_word(expression)) {
        (Call { name: "" | "tuple", arguments, rest: "" }, _) if expression.ends_with(')') => {
            arguments.into_iter().flat_map(key_columns).collect()
        }
        (_, (name, "")) => vec![name],
        _ => vec![String::new()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_staging_table_is_no_replica() {
        let table = Definition {
            engine: "ReplicatedReplacingMergeTree('/t/{shard}', '{replica}', v, gone) ORDER BY id"
                .into(),
            partition_key: String::new(),
            sorting_key: "id, `a b`, f(c, d)".into(),
            has_views: false,
            body: String::new(),
        };
        assert_eq!(table.local_engine(), "ReplacingMergeTree(v, gone) ORDER BY id");
        assert_eq!(table.deletion_mark(), Some("gone"));
        assert_eq!(table.key(), ["id", "a b", ""]);
        assert_eq!(key_columns("(((id), tuple, (a) + (b)))"), ["id", "tuple", ""]);
    }
}
