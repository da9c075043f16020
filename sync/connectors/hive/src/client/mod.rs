//! A blocking client of HiveServer2.

mod http;
mod rows;
mod sasl;
mod sessions;
mod socket;
mod tls;
mod transport;
mod value;

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use dagferry_base::message;
use dagferry_columnar::batch_rows;
use dagferry_sql::blocking::{Executed, Statements};
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::{Error, Result};

use self::transport::{CALL_TIMEOUT, LOGIN_TIMEOUT, Transport};
use self::value::Value;
use super::endpoint::{Endpoint, Login};
use super::url::HiveUrl;

/// `HIVE_CLI_SERVICE_PROTOCOL_V6`, of Hive 0.13: the first with results in columns.
const PROTOCOL: i32 = 5;
const FETCH_NEXT: i32 = 0;
/// Few, until we know how long the rows are.
const FIRST_FETCH_ROWS: usize = 16;

pub(super) struct Client {
    transport: Transport,
    session: Value,
    canceller: Canceller,
    /// All that the URL leads to.
    endpoints: Vec<Endpoint>,
    /// The columns of the open statement, and how many of its rows to ask for next.
    result: Option<(SchemaRef, usize)>,
}

/// Stops a client's statement from elsewhere, over a connection of its own.
#[derive(Clone)]
pub(super) struct Canceller {
    url: Arc<HiveUrl>,
    endpoint: Endpoint,
    /// The handle of the statement that is open.
    operation: Arc<Mutex<Value>>,
}

impl Canceller {
    pub(super) fn cancel(&self) -> Result<()> {
        let operation = self.operation();
        if operation != Value::Absent {
            call(
                &mut Transport::connect(&self.endpoint, &self.url)?,
                "CancelOperation",
                [operation],
            )?;
        }
        Ok(())
    }

    fn operation(&self) -> Value {
        lock(&self.operation).clone()
    }

    fn replace_operation(&self, operation: Value) -> Value {
        std::mem::replace(&mut lock(&self.operation), operation)
    }
}

impl Client {
    pub(super) fn connect(url: &Arc<HiveUrl>, endpoints: Vec<Endpoint>) -> Result<Self> {
        let mut outcome = Err(Error::bad_job(message!("hive-bad-url")));
        for endpoint in &endpoints {
            outcome = outcome.or_else(|_| Self::open_session(url, endpoint, &endpoints));
        }
        outcome
    }

    fn open_session(url: &Arc<HiveUrl>, endpoint: &Endpoint, all: &[Endpoint]) -> Result<Self> {
        let mut transport = Transport::connect(endpoint, url)?;
        let settings = url.configuration.iter();
        let settings = settings.map(|(key, value)| (key.as_str().into(), value.as_str().into()));
        // Without SASL, this is where the server learns who we are.
        let [user, password] = [&url.user, &url.password].map(|text| match text.as_str() {
            text if endpoint.login != Login::Unchecked || text.is_empty() => Value::Absent,
            text => text.into(),
        });
        let request = [Value::I32(PROTOCOL), user, password, Value::Map(settings.collect())];
        let session = call(&mut transport, "OpenSession", request)?.field(3).clone();
        transport.set_timeout(url.socket_timeout.unwrap_or(CALL_TIMEOUT))?;
        let canceller = Canceller {
            url: Arc::clone(url),
            endpoint: endpoint.clone(),
            operation: Arc::default(),
        };
        Ok(Self { transport, session, canceller, endpoints: all.to_vec(), result: None })
    }

    pub(super) fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    fn await_end(&mut self, operation: &Value) -> Result<Value> {
        let start = Instant::now();
        loop {
            let status = call(&mut self.transport, "GetOperationStatus", [operation.clone()])?;
            // The values of `TOperationState`.
            match status.field(2).integer() {
                Some(0 | 1 | 7) => {
                    thread::sleep((start.elapsed() / 10).min(Duration::from_secs(1)))
                }
                Some(2) => return Ok(status),
                Some(3 | 4) => {
                    return Err(Error::fatal(message!("hive-statement-cancelled")));
                }
                Some(8) => return Err(Error::fatal(message!("hive-statement-timed-out"))),
                _ => return Err(failure(&status)),
            }
        }
    }

    fn close_operation(&mut self) -> Result<()> {
        match self.canceller.replace_operation(Value::Absent) {
            Value::Absent => Ok(()),
            // The server forgets a cancelled statement by itself, and then refuses to close it.
            operation => self.transport.call("CloseOperation", request([operation])).map(drop),
        }
    }

    /// Also ends whatever still runs in the session.
    pub(super) fn close(&mut self) -> Result<()> {
        call(&mut self.transport, "CloseSession", [std::mem::take(&mut self.session)]).map(drop)
    }
}

/// Over HTTP there is no connection with whose end the server could close the session.
impl Drop for Client {
    fn drop(&mut self) {
        if self.canceller.endpoint.http_path.is_some() && self.session != Value::Absent {
            let _ = self.transport.set_timeout(LOGIN_TIMEOUT).and_then(|()| self.close());
        }
    }
}

impl Statements for Client {
    fn execute(&mut self, sql: &str, _fetch_size: Option<usize>) -> Result<Executed> {
        self.result = None;
        self.close_operation()?;
        let in_background = Value::Bool(true);
        // Some servers fail on a statement whose settings are absent rather than empty.
        let settings = Value::Map(Vec::new());
        let request = [self.session.clone(), sql.into(), settings, in_background];
        let operation = call(&mut self.transport, "ExecuteStatement", request)?.field(2).clone();
        self.canceller.replace_operation(operation.clone());
        let status = self.await_end(&operation)?;
        if !operation.field(3).is_true() && !status.field(9).is_true() {
            let changed = status.field(11).integer().and_then(|rows| rows.try_into().ok());
            return Ok(Executed::Changed(changed.unwrap_or(0)));
        }
        let metadata = call(&mut self.transport, "GetResultSetMetadata", [operation])?;
        let schema = rows::schema(metadata.field(2));
        self.result = Some((Arc::clone(&schema), FIRST_FETCH_ROWS));
        Ok(Executed::Rows(schema))
    }

    fn fetch(&mut self) -> Result<Option<RecordBatch>> {
        let Some((schema, most)) = &mut self.result else { return Ok(None) };
        let request =
            [self.canceller.operation(), Value::I32(FETCH_NEXT), Value::I64(*most as i64)];
        let batch =
            rows::batch(schema, call(&mut self.transport, "FetchResults", request)?.field(3))?;
        *most = batch_rows(batch.num_rows() as u64, batch.get_array_memory_size() as u64);
        // The reply's `hasMoreRows` is always false, so only an empty one marks the end.
        Ok((batch.num_rows() > 0).then_some(batch))
    }
}

/// Every request numbers its fields from 1.
fn request<const N: usize>(fields: [Value; N]) -> Value {
    Value::Struct((1..).zip(fields).collect())
}

/// Every reply begins with a `TStatus`, whose codes below 3 mean success.
fn call<const N: usize>(to: &mut Transport, method: &str, fields: [Value; N]) -> Result<Value> {
    let reply = to.call(method, request(fields))?;
    match reply.field(1).field(1).integer() {
        Some(0..3) => Ok(reply),
        _ => Err(failure(reply.field(1))),
    }
}

/// The server's message, without the Java stack trace that may follow it.
/// A `TStatus` and an operation's status both have the SQLSTATE in field 3 and the message in 5.
fn failure(status: &Value) -> Error {
    let is_table_missing = matches!(status.field(3).bytes(), b"42S02" | b"42P01");
    match status.field(5).text().split("\n\tat ").next().map(str::trim) {
        None | Some("") => Error::fatal(message!("hive-no-reason")),
        Some(cause) if is_table_missing => Error::fatal(message!("hive-table-missing", cause)),
        Some(cause) => Error::fatal(message!("hive-server-error", cause)),
    }
}

/// Takes the reply's first field for a result's schema, and its second for rows.
#[cfg(feature = "fuzzing")]
pub fn decode_reply(bytes: &[u8]) {
    if let Ok(reply) = Value::read(&mut thrift::protocol::TBinaryInputProtocol::new(bytes, true)) {
        let _ = rows::batch(&rows::schema(reply.field(1)), reply.field(2));
    }
}
