//! `hbase20xsqlreader`: a table in ranges of a key, or a task for each query.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::message;
use dagferry_sql::{EscapedSql, where_clause};
use dagferry_sync_core::batch::with_fields;
use dagferry_sync_core::{Context, Error, Output, Param, ReadTask, Reader, Result, Split};
use prost::Message;

use crate::PHOENIX;
use crate::client::{Connection, Server};
use crate::proto::Row;
use crate::split::SplitKey;
use crate::table::Table;
use crate::types::{Column, Kind};

/// What we aim at for a frame, by the size of the rows in the last.
const FRAME_BYTES: usize = 1 << 20;

pub(crate) fn configure(parameter: &Param<'_>) -> Option<Box<dyn Reader>> {
    let (server, mut hidden) = (Server::configure(parameter), Vec::new());
    let mut sql = |param: &Param<'_>| {
        let EscapedSql { sql, changed_values } = PHOENIX.escape_param(param)?;
        // Phoenix's errors print a string with its quotes doubled, but not its backslashes.
        hidden.extend(changed_values.iter().map(|value| value.replace(r"\\", r"\")));
        hidden.extend(changed_values);
        Some(sql.trim_end().trim_end_matches([';', '；']).to_owned())
    };
    let queries = Vec::from_iter(parameter.get("querySql").items().iter().filter_map(&mut sql));
    let source = if queries.is_empty() {
        let (filter, key) = (sql(&parameter.get("where")), SplitKey::configure(parameter));
        Source::Table { table: Table::configure(parameter)?, filter, key }
    } else {
        parameter.ignore(&["schema", "table", "column", "where", "splitKey", "splitPoint"]);
        Source::Queries(queries)
    };
    let mut server = server?;
    server.hidden = hidden;
    Some(Box::new(PhoenixReader { server, source }))
}

enum Source {
    Table { table: Table, filter: Option<String>, key: Option<SplitKey> },
    Queries(Vec<String>),
}

struct PhoenixReader {
    server: Server,
    source: Source,
}

impl PhoenixReader {
    async fn plan(&self, connection: Connection, channels: usize) -> Result<Vec<Query>> {
        let query = |sql, columns| Query { server: self.server.clone(), sql, columns };
        let mut planned = Vec::new();
        match &self.source {
            Source::Table { table, filter, key } => {
                let (name, filter) = (table.sql(), filter.as_deref());
                let columns: Arc<[Column]> = table.describe(&connection).await?.into();
                let select = |range| select(&columns, &name) + &where_clause(filter, range);
                connection.prepare(&select(None)).await?;
                let ranges = match key {
                    Some(key) => key.conditions(&connection, (&name, filter), channels).await?,
                    None => Vec::new(),
                };
                let ranges = ranges
                    .iter()
                    .map(|it| Some(it.as_str()))
                    .chain(ranges.is_empty().then_some(None));
                planned.extend(ranges.map(|range| query(select(range), Arc::clone(&columns))));
            }
            Source::Queries(queries) => {
                for sql in queries {
                    let (sql, columns) = plan_query(&connection, sql).await?;
                    planned.push(query(sql, columns.into()));
                }
            }
        }
        Ok(planned)
    }
}

fn select(columns: &[Column], from: &str) -> String {
    format!(
        "SELECT {} FROM {from}",
        Vec::from_iter(columns.iter().map(Column::expression)).join(", ")
    )
}

/// A query with times goes inside another, which makes numbers of them.
async fn plan_query(connection: &Connection, sql: &str) -> Result<(String, Vec<Column>)> {
    let mut columns = Column::describe(connection, sql).await?;
    // Phoenix only guesses the precision of an expression.
    let decimals = columns.iter_mut().filter(|it| matches!(it.kind, Kind::Decimal(_)));
    decimals.for_each(|column| column.kind = Kind::Decimal(None));
    if !columns.iter().any(Column::is_temporal) {
        return Ok((sql.to_owned(), columns));
    }
    let outer = select(&columns, &format!("({sql}\n)"));
    let repeats =
        |(index, it): (usize, &Column)| columns[..index].iter().any(|other| other.name == it.name);
    match connection.prepare(&outer).await {
        Err(error) if !error.is_permanent() => Err(error),
        Ok(_) if !columns.iter().enumerate().any(repeats) => Ok((outer, columns)),
        _ => Err(Error::bad_job(message!("phoenix-query-needs-names"))),
    }
}

#[async_trait]
impl Reader for PhoenixReader {
    async fn split(&mut self, job: &Context) -> Result<Split> {
        let queries = self.server.with_connection(job, |it| self.plan(it, job.channels())).await?;
        let fields = queries.first().map(|it| Vec::from_iter(it.columns.iter().map(Column::field)));
        let tasks = queries.into_iter().map(|query| Box::new(query) as _).collect();
        let origins = match &self.source {
            Source::Table { table, .. } => vec![table.origin()],
            Source::Queries(_) => Vec::new(),
        };
        Ok(Split { tasks, schema: fields.map(|it| Arc::new(Schema::new(it))), origins })
    }

    fn lineage(&self) -> Option<Lineage> {
        Some(match &self.source {
            Source::Table { table, .. } => Lineage::reading([table.dataset(&self.server)]),
            Source::Queries(_) => Lineage::unknown(),
        })
    }
}

struct Query {
    server: Server,
    sql: String,
    columns: Arc<[Column]>,
}

impl Query {
    async fn read_on(&self, connection: Connection, output: &mut Output) -> Result<()> {
        let ((statement, mut frame), mut offset) = (connection.query(&self.sql).await?, 0);
        while !frame.is_last {
            offset += frame.rows.len() as u64;
            let fitting = FRAME_BYTES * frame.rows.len() / frame.encoded_len().max(1);
            let next = connection.fetch(statement, offset, fitting.clamp(1, output.batch_rows()));
            let send = async { output.send(self.batch(&frame.rows, output.context())?).await };
            frame = tokio::try_join!(next, send)?.0;
        }
        output.send(self.batch(&frame.rows, output.context())?).await
    }

    fn batch(&self, rows: &[Row], task: &Context) -> Result<RecordBatch> {
        let is_whole = |row: &Row| {
            row.cells.len() == self.columns.len() && row.cells.iter().all(|it| it.value.is_some())
        };
        if !rows.iter().all(is_whole) {
            return Err(Error::fatal(message!("phoenix-bad-answer")));
        }
        let (mut fields, mut arrays, mut rejected) = (Vec::new(), Vec::new(), Vec::new());
        for (index, column) in self.columns.iter().enumerate() {
            let values = rows.iter().filter_map(|row| row.cells[index].value.as_ref());
            let array = task.take_cast(column.decode(values), &column.name, &mut rejected);
            fields.push(column.field().with_data_type(array.data_type().clone()));
            arrays.push(array);
        }
        task.drop_rejected(&with_fields(fields, rows.len(), arrays)?, rejected)
    }
}

#[async_trait]
impl ReadTask for Query {
    fn label(&self) -> String {
        self.server.to_string()
    }

    async fn read(&self, output: &mut Output) -> Result<()> {
        let task = output.context().clone();
        self.server.with_connection(&task, |connection| self.read_on(connection, output)).await
    }
}
