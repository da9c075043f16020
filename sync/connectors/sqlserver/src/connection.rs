//! One session.

use std::net::Shutdown;
use std::sync::Arc;

use arrow_schema::Schema;
use async_trait::async_trait;
use dagferry_sql::{
    Answer, Connection, Interrupter, Purpose, ReadOptions, Refusal, Rows, Sink, Step, Table,
    WriteMode,
};
use dagferry_sync_core::Result;
use futures_util::TryStreamExt;
use socket2::Socket;
use tiberius::{Client, QueryItem};
use tokio::net::TcpStream;
use tokio_util::compat::Compat;

use crate::capabilities::try_lock;
use crate::columns::{Column, schema};
use crate::errors::{failure, refusal};
use crate::{T_SQL, bulk, read, unicode, write};

/// The driver tells no row counts, so a statement is followed by a query with this column.
const CHANGED: &str = "dagferry_changed";
/// A value for an identity column, while that is switched off.
const EXPLICIT_IDENTITY: u32 = 544;

pub(crate) struct TdsConnection {
    pub(crate) client: Client<Compat<TcpStream>>,
    socket: Arc<Socket>,
    purpose: Purpose,
}

impl TdsConnection {
    pub(crate) fn new(client: Client<Compat<TcpStream>>, socket: Socket, purpose: Purpose) -> Self {
        Self { client, socket: Arc::new(socket), purpose }
    }

    /// Runs a batch, and drops what it gives back.
    pub(crate) async fn run(&mut self, sql: &str) -> tiberius::Result<()> {
        let mut items = self.client.simple_query(sql).await?;
        while items.try_next().await?.is_some() {}
        Ok(())
    }

    /// Gives the last result of a batch. The outer error is ours.
    async fn answer(&mut self, sql: &str, keep: usize) -> tiberius::Result<Result<Answer>> {
        let mut items = self.client.simple_query(sql).await?;
        let (mut answer, mut text, mut is_count) = (Answer::default(), Vec::new(), false);
        while let Some(item) = items.try_next().await? {
            match item {
                QueryItem::Metadata(result) => {
                    is_count = matches!(result.columns(), [only] if only.name() == CHANGED);
                    if !is_count {
                        answer.columns =
                            result.columns().iter().map(|it| it.name().to_owned()).collect();
                        answer.rows.clear();
                    }
                }
                QueryItem::Row(row) if is_count => {
                    answer.changed = row.try_get::<i64, _>(0)?.unwrap_or(0).unsigned_abs();
                }
                QueryItem::Row(row) if answer.rows.len() < keep => {
                    let values = row.cells().map(|(column, value)| {
                        text.clear();
                        let is_given = read::spell(column, value, &mut text)?;
                        Ok(is_given.then(|| String::from_utf8_lossy(&text).into_owned()))
                    });
                    match values.collect() {
                        Ok(values) => answer.rows.push(values),
                        Err(error) => return Ok(Err(error)),
                    }
                }
                QueryItem::Row(_) => {}
            }
        }
        Ok(Ok(answer))
    }

    /// Empty if the server cannot tell them without running the query.
    pub(crate) async fn columns_of(&mut self, sql: &str) -> Result<Vec<Column>> {
        let describe = format!("EXEC sp_describe_first_result_set {}", unicode(sql));
        match self.answer(&describe, usize::MAX).await {
            // It uses dynamic SQL or a temporary table, or its branches give different columns.
            Err(error) if matches!(error.code(), Some(11509..=11528)) => Ok(Vec::new()),
            answer => Ok(Column::described(&answer.map_err(failure)??)),
        }
    }
}

#[async_trait]
impl Connection for TdsConnection {
    /// The server stops the statement of a client that has gone, and rolls its transaction back.
    fn interrupter(&self) -> Interrupter {
        let socket = Arc::clone(&self.socket);
        Box::new(move || {
            let socket = Arc::clone(&socket);
            Box::pin(async move { drop(socket.shutdown(Shutdown::Both)) })
        })
    }

    async fn query(&mut self, sql: &str, keep: usize) -> Result<Answer> {
        let verbs = ["insert", "update", "delete", "merge"];
        let batch = match T_SQL.code(sql).next() {
            Some(verb) if verb.is_any(&verbs) => {
                &format!("{sql}\n;SELECT ROWCOUNT_BIG() AS {CHANGED}")
            }
            // A MERGE must end so.
            _ if T_SQL.code(sql).any(|word| word.is_any(&["merge"])) => &format!("{sql}\n;"),
            _ => sql,
        };
        match self.answer(batch, keep).await {
            // A dry run inserts no rows, to see whether it may. The load itself fills such a column.
            Err(error)
                if error.code() == Some(EXPLICIT_IDENTITY) && sql.ends_with("WHERE 1 = 0") =>
            {
                Ok(Answer::default())
            }
            answer => answer.map_err(failure)?,
        }
    }

    async fn describe(&mut self, sql: &str) -> Result<Schema> {
        Ok(schema(&self.columns_of(sql).await?))
    }

    async fn read(&mut self, sql: &str, _options: &ReadOptions, sink: &mut dyn Sink) -> Result<()> {
        read::read(self, sql, sink).await
    }

    /// Otherwise a long text is cut without an error, or a refused row ends the whole transaction.
    async fn finish_setup(&mut self) -> Result<()> {
        if self.purpose != Purpose::Load {
            return Ok(());
        }
        let settings = "SET ANSI_WARNINGS ON; SET XACT_ABORT OFF; SET IMPLICIT_TRANSACTIONS OFF";
        self.run(settings).await.map_err(failure)
    }

    async fn is_in_transaction(&mut self) -> Result<bool> {
        Ok(self.query("SELECT @@TRANCOUNT", 1).await?.integer(0) > Some(0))
    }

    async fn close(self: Box<Self>) {
        let _ = self.client.close().await;
    }

    async fn identity(&mut self) -> Result<Option<String>> {
        let sql = "SELECT CONCAT('sqlserver:', @@SERVERNAME, '/', DB_NAME())";
        Ok(self.query(sql, 1).await?.value(0).map(str::to_owned))
    }

    /// The name of a lock that the session holds to its end. Seeing it takes no privilege.
    async fn session_id(&mut self) -> Result<Option<String>> {
        let name = format!("session {:032x}", fastrand::u128(..));
        self.query(&try_lock(&name, "Session"), 1).await?;
        Ok(Some(name))
    }

    /// Its client has gone, so the server is ending it already.
    async fn end_session(&mut self, id: &str) -> Result<bool> {
        Ok(self.query(&try_lock(id, "Session"), 1).await?.integer(0) >= Some(0))
    }

    async fn inspect(
        &mut self,
        table: &str,
        columns: &[String],
        mode: &WriteMode,
    ) -> Result<Table> {
        write::inspect(self, table, columns, mode).await
    }

    async fn insert(&mut self, rows: Rows) -> Result<Result<(), Refusal>> {
        match bulk::insert(self, &*rows.downcast()?).await {
            Ok(()) => Ok(Ok(())),
            Err(error) => {
                refusal(&error).map(|reason| Err(Refusal(reason))).ok_or_else(|| failure(error))
            }
        }
    }

    async fn step(&mut self, step: Step) -> Result<()> {
        let sql = match step {
            Step::Begin => "BEGIN TRANSACTION",
            Step::Savepoint => "SAVE TRANSACTION dagferry",
            // The next savepoint of the same name hides this one.
            Step::ReleaseSavepoint => return Ok(()),
            Step::RollbackToSavepoint => "ROLLBACK TRANSACTION dagferry",
            // Only the outermost one commits, and `preSql` may have begun another.
            Step::Commit => "WHILE @@TRANCOUNT > 1 COMMIT; COMMIT",
            Step::Rollback => "IF @@TRANCOUNT > 0 ROLLBACK",
        };
        self.run(sql).await.map_err(failure)
    }
}
