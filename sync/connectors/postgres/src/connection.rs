//! One session.

use std::pin::pin;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use async_trait::async_trait;
use dagferry_sql::{
    Answer, Connection, Encoder, Interrupter, Purpose, ReadOptions, Refusal, Replies, Rows, Sink,
    Step, Table, TimePartition, WriteMode,
};
use dagferry_sync_core::value::{Rejected, SessionZone};
use dagferry_sync_core::{ErrorKind, Result};
use futures_util::future::join;
use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, TryStreamExt};
use tokio_postgres::{Client, Config, SimpleQueryMessage};

use tokio_util::task::AbortOnDropHandle;

use super::concurrency::{self, SessionTag};
use super::errors::translate;
use super::transport::Connector;
use super::{POSTGRES, read, row_by_row, time_zone, write};

/// Text that reads back exactly, and no limit on how long a reader and its writer wait for each other.
/// The keepalive frees a load's lock in minutes, not hours, if our host dies.
const SETTINGS: &str = "SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES \
    ('client_encoding', 'UTF8'), ('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('extra_float_digits', '3'), \
    ('idle_in_transaction_session_timeout', '0'), ('tcp_keepalives_idle', '60')) \
    AS settings (name, wanted) USING (name)";

/// Makes the server notice in the middle of a statement that we were killed. Not every platform can.
const WATCH_CLIENT: &str = "SELECT set_config(name, '1000', false) FROM pg_settings WHERE name = 'client_connection_check_interval'";

pub(super) struct PostgresConnection {
    client: Client,
    socket: AbortOnDropHandle<()>,
    /// How it was opened, for a replication connection to the same server.
    pub(super) config: Config,
    pub(super) connector: Connector,
    purpose: Purpose,
    tag: SessionTag,
    watches_client: bool,
}

impl PostgresConnection {
    /// An error of `socket` also reaches whichever statement is running, or the next.
    pub(super) fn new(
        client: Client,
        socket: impl Future + Send + 'static,
        config: Config,
        connector: Connector,
        purpose: Purpose,
        tag: SessionTag,
    ) -> Self {
        let socket = AbortOnDropHandle::new(tokio::spawn(socket.map(drop)));
        Self { client, socket, config, connector, purpose, tag, watches_client: false }
    }
}

pub(super) async fn query(client: &Client, sql: &str, keep: usize) -> Result<Answer> {
    let mut answer = Answer::default();
    let mut messages = pin!(client.simple_query_raw(sql).await.map_err(translate)?);
    while let Some(message) = messages.try_next().await.map_err(translate)? {
        match message {
            SimpleQueryMessage::RowDescription(columns) => {
                answer.columns = columns.iter().map(|column| column.name().to_owned()).collect();
            }
            SimpleQueryMessage::Row(row) if answer.rows.len() < keep => {
                let values = (0..row.len())
                    .map(|index| Ok(row.try_get(index).map_err(translate)?.map(str::to_owned)));
                answer.rows.push(values.collect::<Result<_>>()?);
            }
            SimpleQueryMessage::CommandComplete(rows) if answer.columns.is_empty() => {
                answer.changed = rows
            }
            _ => {}
        }
    }
    Ok(answer)
}

pub(super) async fn is_in_transaction(client: &Client) -> Result<bool> {
    // The two are equal just in the first statement of a transaction.
    let answer =
        query(client, "SELECT transaction_timestamp() <> statement_timestamp()", 1).await?;
    Ok(answer.value(0) == Some("t"))
}

async fn describe(client: &Client, sql: &str) -> Result<Schema> {
    Ok(read::schema(client.prepare(sql).await.map_err(translate)?.columns()))
}

/// The client sends each request when it is first polled, without waiting for earlier ones.
async fn pipeline<T>(
    mut requests: FuturesOrdered<impl Future<Output = Result<T>>>,
    replies: Replies<'_, T>,
) -> Result<()> {
    while let Some(reply) = requests.try_next().await? {
        replies(reply);
    }
    Ok(())
}

#[async_trait]
impl Connection for PostgresConnection {
    fn interrupter(&self) -> Interrupter {
        let token = self.client.cancel_token();
        let connector = Connector { is_for_cancel: true, ..self.connector.clone() };
        Box::new(move || {
            let (token, connector) = (token.clone(), connector.clone());
            async move { token.cancel_query(connector).await }.map(drop).boxed()
        })
    }

    async fn query(&mut self, sql: &str, keep: usize) -> Result<Answer> {
        let answer = query(&self.client, sql, keep).await?;
        if SessionTag::may_be_lost_by(sql) {
            self.tag.restore(&self.client).await?;
        }
        Ok(answer)
    }

    async fn describe(&mut self, sql: &str) -> Result<Schema> {
        describe(&self.client, sql).await
    }

    async fn query_ahead(
        &mut self,
        queries: &[String],
        replies: Replies<'_, Answer>,
    ) -> Result<()> {
        let requests = queries.iter().map(|sql| query(&self.client, sql, usize::MAX)).collect();
        pipeline(requests, replies).await
    }

    async fn describe_ahead(
        &mut self,
        queries: &[String],
        replies: Replies<'_, Schema>,
    ) -> Result<()> {
        let requests = queries.iter().map(|sql| describe(&self.client, sql)).collect();
        pipeline(requests, replies).await
    }

    async fn read(&mut self, sql: &str, options: &ReadOptions, sink: &mut dyn Sink) -> Result<()> {
        read::read(&self.client, sql, options, sink).await
    }

    async fn finish_setup(&mut self) -> Result<()> {
        // Only the first time, when no transaction is open that a failure would spoil.
        if !std::mem::replace(&mut self.watches_client, true) {
            match self.query(WATCH_CLIENT, 0).await {
                Err(error) if error.kind() == ErrorKind::Transient => return Err(error),
                _ => {}
            }
        }
        if self.purpose != Purpose::Script {
            self.query(SETTINGS, 0).await?;
        }
        Ok(())
    }

    async fn time_zone(&mut self) -> Result<Option<SessionZone>> {
        time_zone::of_session(&self.client).await
    }

    async fn time_partitions(&mut self, table: &str) -> Result<Vec<TimePartition>> {
        super::partitions::by_time(&self.client, table).await
    }

    async fn is_in_transaction(&mut self) -> Result<bool> {
        is_in_transaction(&self.client).await
    }

    async fn close(self: Box<Self>) {
        drop(self.client);
        let _ = self.socket.await;
    }

    async fn identity(&mut self) -> Result<Option<String>> {
        let answer = self.query("SELECT extract(epoch FROM pg_postmaster_start_time()) || ' ' || current_database()", 1).await?;
        Ok(answer.value(0).map(|database| format!("{} {database}", POSTGRES.name)))
    }

    async fn session_id(&mut self) -> Result<Option<String>> {
        Ok(Some(self.tag.id()))
    }

    async fn end_session(&mut self, id: &str) -> Result<bool> {
        concurrency::end_session(&self.client, id).await
    }

    async fn inspect(
        &mut self,
        table: &str,
        columns: &[String],
        mode: &WriteMode,
    ) -> Result<Table> {
        write::inspect(&self.client, table, columns, mode).await
    }

    async fn insert(&mut self, rows: Rows) -> Result<Result<(), Refusal>> {
        write::insert(&self.client, rows, async { Ok(()) }).await
    }

    /// The steps are sent without waiting for each other, so that the server is seldom idle.
    async fn insert_or_undo(&mut self, rows: Rows) -> Result<Result<(), Refusal>> {
        let step = |step: Step| self.client.batch_execute(step.sql());
        let inserting = write::insert(&self.client, rows, step(Step::ReleaseSavepoint));
        let (marked, verdict) = join(step(Step::Savepoint), inserting).await;
        let verdict = marked.map_err(translate).and(verdict)?;
        if verdict.is_err() {
            let (undone, released) =
                join(step(Step::RollbackToSavepoint), step(Step::ReleaseSavepoint)).await;
            undone.and(released).map_err(translate)?;
        }
        Ok(verdict)
    }

    async fn insert_each(
        &mut self,
        encoder: &dyn Encoder,
        batch: &RecordBatch,
    ) -> Result<Option<Vec<Rejected>>> {
        let Some(encoder) = encoder.downcast() else { return Ok(None) };
        row_by_row::insert_each(&self.client, encoder, batch).await
    }
}
