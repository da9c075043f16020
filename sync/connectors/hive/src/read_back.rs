//! Reading a loaded partition through the server, which is what shows whether Hive reads it right.

use async_trait::async_trait;
use dagferry_base::message;
use dagferry_columnar::{HiveColumn, TableName, identifier, literal};
use dagferry_sql::{Database, Purpose, ReadOptions, where_clause};
use dagferry_sync_core::{Context, Error, Output, ReadTask, Reader, Result, Split, Written};

use super::partition::Partition;

#[derive(Clone)]
struct Query {
    database: Database,
    table: String,
    sql: String,
}

/// `source` has the names of the columns that a load fills, and `columns` are the table's.
pub(super) fn written(
    database: &Database,
    (table, partition): (&TableName, &Partition),
    (source, columns): (&[HiveColumn], &[HiveColumn]),
    filter: Option<&str>,
) -> Result<Written> {
    let stored = |HiveColumn { name, .. }: &HiveColumn| {
        let found = columns.iter().find(|column| column.name.to_lowercase() == *name);
        found.ok_or_else(|| Error::bad_job(message!("hive-column-not-in-table", name)))
    };
    let columns = source.iter().map(stored).collect::<Result<Vec<_>>>()?;
    let keys =
        partition.0.iter().map(|(key, value)| format!("{} = {}", identifier(key), literal(value)));
    let keys = Some(keys.collect::<Vec<_>>().join(" AND ")).filter(|keys| !keys.is_empty());
    let list = columns.iter().map(|it| identifier(&it.name)).collect::<Vec<_>>().join(", ");
    let sql = format!("SELECT {list} FROM {table}{}", where_clause(filter, keys.as_deref()));
    let name = format!("{table}{}", partition.clause());
    Ok(Written {
        columns: columns.into_iter().map(HiveColumn::field).collect(),
        reader: Box::new(Query { database: database.clone(), table: name.clone(), sql }),
        name,
    })
}

#[async_trait]
impl Reader for Query {
    async fn split(&mut self, _: &Context) -> Result<Split> {
        Ok(Split::new(vec![Box::new(self.clone())]))
    }
}

#[async_trait]
impl ReadTask for Query {
    fn label(&self) -> String {
        self.table.clone()
    }

    async fn read(&self, output: &mut Output) -> Result<()> {
        let mut session = self.database.connect_for(output.context(), Purpose::Read, &[]).await?;
        let read = session.read(&self.sql, &ReadOptions::default(), output).await;
        session.close().await;
        read
    }
}
