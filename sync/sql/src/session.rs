//! A connection whose statements stop, on the server too, when the work is cancelled.

use std::any::Any;
use std::time::Duration;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use async_trait::async_trait;
use dagferry_base::message;
use dagferry_sync_core::{Context, Error, ErrorKind, Notice, Result};
use futures_util::future::BoxFuture;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::stall::StallTimer;
use super::{Answer, Connection, Database, Purpose, ReadOptions, Sink, Step};

/// An interrupt is lost if it overtakes its statement, so it is sent again.
const INTERRUPT_EVERY: Duration = Duration::from_millis(500);
/// How long a server may take to stop a statement or to say goodbye, before we just leave.
const GRACE_PERIOD: Duration = Duration::from_secs(4);

/// An open connection. Its errors name the database.
pub struct Session {
    connection: Box<dyn Connection>,
    database: Database,
    cancel: CancellationToken,
    /// Its log is told of a long wait.
    job: Option<Context>,
    /// After a timeout, the reply that is still to come would be taken for the next request's.
    timed_out: Option<Error>,
}

impl Database {
    /// Connects, and runs the statements of `setup`.
    pub async fn connect(
        &self,
        purpose: Purpose,
        setup: &[String],
        cancel: &CancellationToken,
    ) -> Result<Session> {
        self.open(purpose, setup, cancel, None).await
    }

    /// The same for a job, whose log says so when the server keeps it waiting.
    pub async fn connect_for(
        &self,
        job: &Context,
        purpose: Purpose,
        setup: &[String],
    ) -> Result<Session> {
        self.open(purpose, setup, job.cancellation(), Some(job.clone())).await
    }

    /// The same for a session that changes data, which no earlier attempt's may run beside.
    pub async fn connect_to_write(
        &self,
        job: &Context,
        purpose: Purpose,
        setup: &[String],
        cancel: &CancellationToken,
    ) -> Result<Session> {
        let mut session = self.open(purpose, setup, cancel, Some(job.clone())).await?;
        if let Some(sessions) = job.session_log() {
            session.take_over(sessions, &mut |line| job.info(line)).await?;
        }
        Ok(session)
    }

    async fn open(
        &self,
        purpose: Purpose,
        setup: &[String],
        cancel: &CancellationToken,
        job: Option<Context>,
    ) -> Result<Session> {
        let connected = cancel.run_until_cancelled(self.0.connect(purpose)).await;
        let connection = connected.ok_or_else(Error::cancelled)?.map_err(|error| error.at(self))?;
        let mut session = Session {
            connection,
            database: self.clone(),
            cancel: cancel.clone(),
            job,
            timed_out: None,
        };
        for statement in setup.iter().flat_map(|script| self.dialect().statements(script)) {
            session.execute(statement).await.map_err(|error| error.at("session"))?;
        }
        session.call(|connection| connection.finish_setup()).await?;
        Ok(session)
    }
}

impl Session {
    pub fn database(&self) -> &Database {
        &self.database
    }

    /// Runs any one statement, and gives all its rows.
    pub async fn query(&mut self, sql: &str) -> Result<Answer> {
        self.call_with(sql, &StallTimer::default(), |it| it.query(sql, usize::MAX)).await
    }

    /// Runs any one statement, and gives the number of rows that it changed.
    pub async fn execute(&mut self, sql: &str) -> Result<u64> {
        Ok(self.call_with(sql, &StallTimer::default(), |it| it.query(sql, 0)).await?.changed)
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
        let (interrupt, timer) = (self.connection.interrupter(), StallTimer::default());
        let mut sink = GuardedSink { sink, timer: &timer, failure: None };
        let result = self.call_with(sql, &timer, |it| it.read(sql, options, &mut sink)).await;
        // If it was the sink that gave up, the server is still at work.
        if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Cancelled) {
            let _ = timeout(GRACE_PERIOD, interrupt()).await;
        }
        sink.failure.map_or(result, Err)
    }

    /// Ends the session, which rolls back an open transaction.
    pub async fn close(self) {
        if self.timed_out.is_none() {
            let _ = timeout(GRACE_PERIOD, self.connection.close()).await;
        }
    }

    /// Gives a driver its own connection back, to go on in a protocol other than SQL.
    pub fn into_connection<C: Connection>(self) -> Option<Box<C>> {
        (self.connection as Box<dyn Any>).downcast().ok()
    }

    /// Lets a driver's capabilities reach its own connection.
    pub fn driver<C: Connection>(&mut self) -> Result<&mut C> {
        let connection = (&mut *self.connection as &mut dyn Any).downcast_mut();
        connection.ok_or_else(|| Error::internal(std::any::type_name::<C>()))
    }

    pub async fn step(&mut self, step: Step) -> Result<()> {
        self.call_with(step.sql(), &StallTimer::default(), |it| it.step(step)).await
    }

    /// From here on, statements run to their end whatever happens: for committing and cleaning up.
    pub(super) fn ignore_cancellation(&mut self) {
        self.use_cancellation(&CancellationToken::new());
    }

    pub(super) fn use_cancellation(&mut self, cancel: &CancellationToken) {
        self.cancel = cancel.clone();
    }

    pub(super) async fn call<'a, T>(
        &'a mut self,
        work: impl FnOnce(&'a mut dyn Connection) -> BoxFuture<'a, Result<T>>,
    ) -> Result<T> {
        self.call_with("", &StallTimer::default(), work).await
    }

    /// Messages name the request by the first word of `sql`, since the rest may hold data.
    pub(super) async fn call_with<'a, T>(
        &'a mut self,
        sql: &str,
        timer: &StallTimer,
        work: impl FnOnce(&'a mut dyn Connection) -> BoxFuture<'a, Result<T>>,
    ) -> Result<T> {
        let Self { connection, database, cancel, job, timed_out } = self;
        if cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        if let Some(error) = timed_out {
            return Err(error.clone());
        }
        let (database, job) = (&*database, &*job);
        let request = || match database.dialect().names(sql).first() {
            Some(verb) => message!("sql-our-statement", verb = verb.to_uppercase()),
            None => message!("sql-our-request"),
        };
        let stalled = timer.run(database.0.socket_timeout(), |silence| {
            let (request, seconds) = (request(), silence.as_secs());
            if let Some(job) = job {
                job.info(message!("sql-waiting", database, request, seconds));
            }
        });
        let stop_statement = connection.interrupter();
        // A task of its own, because a driver may block the one that it runs on.
        let (interrupt, token) = (connection.interrupter(), cancel.clone());
        let _interrupting = AbortOnDropHandle::new(tokio::spawn(async move {
            token.cancelled().await;
            loop {
                interrupt().await;
                sleep(INTERRUPT_EVERY).await;
            }
        }));
        let grace_expired = async {
            cancel.cancelled().await;
            sleep(GRACE_PERIOD).await;
        };
        tokio::select! {
            biased;
            // An interrupted statement may seem to succeed, as MySQL's SLEEP() does.
            result = work(connection.as_mut()) => match cancel.is_cancelled() {
                true => Err(Error::cancelled()),
                false => result.map_err(|error| error.at(database)),
            },
            () = grace_expired => Err(Error::cancelled()),
            limit = stalled => {
                let error = Error::transient(message!("sql-no-answer", request = request(), seconds = limit.as_secs_f64())).at(database);
                *timed_out = Some(error.clone());
                let _ = timeout(GRACE_PERIOD, stop_statement()).await;
                Err(error)
            }
        }
    }
}

/// Keeps a sink's error from the driver, which would take it for its own.
struct GuardedSink<'a> {
    sink: &'a mut dyn Sink,
    timer: &'a StallTimer,
    failure: Option<Error>,
}

#[async_trait]
impl Sink for GuardedSink<'_> {
    fn is_full(&self, rows: usize, bytes: usize) -> bool {
        self.timer.reset();
        self.sink.is_full(rows, bytes)
    }

    async fn send(&mut self, batch: RecordBatch) -> Result<()> {
        self.failure = self.timer.paused(self.sink.send(batch)).await.err();
        if self.failure.is_some() { Err(Error::cancelled()) } else { Ok(()) }
    }

    fn notice(&self, what: Notice, count: u64) {
        self.sink.notice(what, count);
    }
}
