//! A connection whose statements stop, on the server too, when the work is cancelled.

use std::time::Duration;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use async_trait::async_trait;
use futures_util::future::BoxFuture;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::{Answer, Connection, Database, Purpose, ReadOptions, Sink, Step};
use crate::{Error, ErrorKind, Notice, Result};

/// An interrupt is lost if it overtakes its statement, so it is sent again.
const INTERRUPT_EVERY: Duration = Duration::from_millis(500);
/// How long a server may take to stop a statement or to say goodbye, before we just leave.
const PATIENCE: Duration = Duration::from_secs(4);

/// An open connection. Its errors name the database.
pub struct Session {
    connection: Box<dyn Connection>,
    database: Database,
    cancel: CancellationToken,
}

impl Database {
    /// Connects, and runs the statements of `setup`.
    pub async fn connect(
        &self,
        purpose: Purpose,
        setup: &[String],
        cancel: &CancellationToken,
    ) -> Result<Session> {
        let connected = cancel.run_until_cancelled(self.0.connect(purpose)).await;
        let connection = connected.ok_or_else(Error::cancelled)?.map_err(|error| error.at(self))?;
        let mut session = Session { connection, database: self.clone(), cancel: cancel.clone() };
        for statement in setup.iter().flat_map(|script| self.dialect().statements(script)) {
            session.execute(statement).await.map_err(|error| error.at("session"))?;
        }
        session.call(|connection| connection.settle()).await?;
        Ok(session)
    }
}

impl Session {
    pub fn database(&self) -> &Database {
        &self.database
    }

    /// Runs any one statement, and gives all its rows.
    pub async fn query(&mut self, sql: &str) -> Result<Answer> {
        self.call(|connection| connection.query(sql, usize::MAX)).await
    }

    /// Runs any one statement, and gives the number of rows that it changed.
    pub async fn execute(&mut self, sql: &str) -> Result<u64> {
        Ok(self.call(|connection| connection.query(sql, 0)).await?.changed)
    }

    pub async fn describe(&mut self, sql: &str) -> Result<Schema> {
        self.call(|connection| connection.describe(sql)).await
    }

    /// Streams a query's rows. After an error the session is of no more use.
    pub async fn read(
        &mut self,
        sql: &str,
        options: &ReadOptions,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let (interrupt, mut sink) =
            (self.connection.interrupter(), Shielded { sink, failure: None });
        let result = self.call(|connection| connection.read(sql, options, &mut sink)).await;
        // If it was the sink that gave up, the server is still at work.
        if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Cancelled) {
            let _ = timeout(PATIENCE, interrupt()).await;
        }
        sink.failure.map_or(result, Err)
    }

    /// Ends the session, which rolls back an open transaction.
    pub async fn close(self) {
        let _ = timeout(PATIENCE, self.connection.close()).await;
    }

    pub(crate) fn into_mysql(self) -> Option<mysql_async::Conn> {
        self.connection.into_mysql()
    }

    pub(crate) async fn step(&mut self, step: Step) -> Result<()> {
        self.call(|connection| connection.step(step)).await
    }

    /// From here on, statements run to their end whatever happens: for committing and cleaning up.
    pub(super) fn ignore_cancellation(&mut self) {
        self.heed(&CancellationToken::new());
    }

    pub(super) fn heed(&mut self, cancel: &CancellationToken) {
        self.cancel = cancel.clone();
    }

    pub(super) async fn call<'a, T>(
        &'a mut self,
        work: impl FnOnce(&'a mut dyn Connection) -> BoxFuture<'a, Result<T>>,
    ) -> Result<T> {
        let Self { connection, database, cancel } = self;
        if cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        // A task of its own, because a driver may block the one that it runs on.
        let (interrupt, token) = (connection.interrupter(), cancel.clone());
        let _interrupting = AbortOnDropHandle::new(tokio::spawn(async move {
            token.cancelled().await;
            loop {
                interrupt().await;
                sleep(INTERRUPT_EVERY).await;
            }
        }));
        let out_of_patience = async {
            cancel.cancelled().await;
            sleep(PATIENCE).await;
        };
        tokio::select! {
            // An interrupted statement may seem to succeed, as MySQL's SLEEP() does.
            result = work(connection.as_mut()) => match cancel.is_cancelled() {
                true => Err(Error::cancelled()),
                false => result.map_err(|error| error.at(&*database)),
            },
            () = out_of_patience => Err(Error::cancelled()),
        }
    }
}

/// Keeps a sink's error from the driver, which would take it for its own.
struct Shielded<'a> {
    sink: &'a mut dyn Sink,
    failure: Option<Error>,
}

#[async_trait]
impl Sink for Shielded<'_> {
    fn is_full(&self, rows: usize, bytes: usize) -> bool {
        self.sink.is_full(rows, bytes)
    }

    async fn send(&mut self, batch: RecordBatch) -> Result<()> {
        self.failure = self.sink.send(batch).await.err();
        if self.failure.is_some() { Err(Error::cancelled()) } else { Ok(()) }
    }

    fn notice(&self, what: Notice, count: u64) {
        self.sink.notice(what, count);
    }
}
