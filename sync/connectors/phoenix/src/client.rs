//! A Query Server, and the JDBC connections that it keeps for us.

use std::fmt;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use dagferry_base::{DataSource, Message, message};
use dagferry_http::{Http, address, request_error, status_error};
use dagferry_sync_core::job::mask;
use dagferry_sync_core::{Context, Endpoint, Error, Param, Result, Service};
use prost::Message as _;
use regex::Regex;
use reqwest::Url;
use reqwest::header::CONTENT_TYPE;
use tokio::time::timeout;
use uuid::Uuid;

use crate::proto::{self, ALL_ROWS, Envelope, Failure, Frame, OnConnection};

pub(crate) const SERVICE: Service =
    Service { prefixes: &["phoenix:"], locate: |source| Ok(Box::new(Server::of_source(source)?)) };

/// Well above the ten minutes after which Phoenix gives a query up by default.
const READ_TIMEOUT: Duration = Duration::from_secs(3600);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
/// Servers send no more than this in the first frame.
const FIRST_FRAME_ROWS: i32 = 100;

#[derive(Clone)]
pub(crate) struct Server {
    url: Url,
    http: Arc<Http>,
    /// Secrets as they stand in SQL, where the job's own mask no longer matches them.
    pub(crate) hidden: Vec<String>,
}

impl Server {
    pub(crate) fn configure(parameter: &Param<'_>) -> Option<Self> {
        let serialization = parameter.get("serialization");
        if serialization.non_blank().is_some_and(|it| !it.eq_ignore_ascii_case("PROTOBUF")) {
            serialization.fault(message!("phoenix-only-protobuf"));
        }
        let of_keys = || parameter.require("queryServerAddress").parse(Self::at);
        SERVICE.configure(parameter, &["queryServerAddress"], Self::of_source, of_keys)
    }

    fn of_source(source: &DataSource) -> Result<Self> {
        Self::at(SERVICE.strip_prefix(&source.url).unwrap_or_default()).map_err(Error::bad_job)
    }

    fn at(url: &str) -> Result<Self, Message> {
        // DataX pastes this into a JDBC URL, so a login could follow a semicolon.
        let url = Url::parse(url).ok().filter(|_| !url.contains([';', '@']));
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let http = Arc::new(Http::default().with_read_timeout(Some(READ_TIMEOUT)));
        Ok(Self {
            url: url.ok_or_else(|| message!("phoenix-bad-address"))?,
            http,
            hidden: Vec::new(),
        })
    }

    pub(crate) async fn connect(&self) -> Result<Connection> {
        let connection = Connection { server: self.clone(), id: Uuid::new_v4().to_string() };
        connection.command("OpenConnection").await?;
        Ok(connection)
    }

    /// Does the work on a connection of its own, which is closed whatever happens.
    pub(crate) async fn with_connection<T, F>(
        &self,
        context: &Context,
        work: impl FnOnce(Connection) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let connection = context.until_cancelled(self.connect()).await?;
        let outcome = context.until_cancelled(work(connection.clone())).await;
        connection.close().await;
        outcome
    }

    async fn call<T: prost::Message + Default>(
        &self,
        name: &str,
        request: &impl prost::Message,
    ) -> Result<T> {
        let class = format!("org.apache.calcite.avatica.proto.Requests${name}Request");
        let body = Envelope { class, message: request.encode_to_vec() }.encode_to_vec();
        let post = self.http.client()?.post(self.url.clone()).body(body);
        let post = post.header(CONTENT_TYPE, "application/x-google-protobuf");
        let answer = post.send().await.map_err(request_error)?;
        let (status, body) = (answer.status(), answer.bytes().await.map_err(request_error)?);
        let unreadable = || match status.as_u16() {
            200 | 500 => Error::fatal(message!("phoenix-bad-answer")),
            _ => status_error(status, &String::from_utf8_lossy(&body)),
        };
        let envelope = Envelope::decode(&*body).ok().filter(|it| it.class.ends_with("Response"));
        let Envelope { class, message } = envelope.ok_or_else(unreadable)?;
        if class.ends_with("$ErrorResponse") {
            let Failure { traces, text } = Failure::decode(&*message).map_err(|_| unreadable())?;
            let texts = traces.iter().chain([&text]).map(|text| mask(text, &self.hidden));
            return Err(server_error(&Vec::from_iter(texts)));
        }
        T::decode(&*message).map_err(|_| unreadable())
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "phoenix://{}", address(&self.url))
    }
}

#[async_trait]
impl Endpoint for Server {
    async fn test(&self) -> Result<()> {
        self.connect().await?.close().await;
        Ok(())
    }
}

/// Avatica wraps Phoenix's exception, so its SQLSTATE is only in the text. The last is the cause.
/// `texts` are the stack traces, and then the message.
fn server_error(texts: &[String]) -> Error {
    static CAUSE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"ERROR \d+ ?\((\w{5})\): .{0,500}").expect("the pattern is valid")
    });
    let Some(cause) = texts.iter().find_map(|text| CAUSE.captures_iter(text).last()) else {
        let detail: String = texts
            .last()
            .and_then(|it| it.lines().next())
            .unwrap_or_default()
            .chars()
            .take(500)
            .collect();
        return match texts.iter().any(|text| text.contains("NoSuchConnectionException")) {
            true => forgotten(),
            false => Error::fatal(message!("phoenix-server-error", detail)),
        };
    };
    let detail = &cause[0];
    match &cause[1] {
        state if state.starts_with("22") || state.starts_with("23") => {
            Error::permanent(message!("phoenix-bad-value", detail))
        }
        state if state.starts_with("42") => Error::permanent(message!("phoenix-bad-sql", detail)),
        // A lost connection to HBase, a timeout, and regions that have split.
        state if state.starts_with("08") || matches!(state, "TIM01" | "XCL08") => {
            Error::transient(message!("phoenix-server-error", detail))
        }
        _ => Error::fatal(message!("phoenix-server-error", detail)),
    }
}

fn forgotten() -> Error {
    Error::transient(message!("phoenix-connection-forgotten"))
}

#[derive(Clone)]
pub(crate) struct Connection {
    server: Server,
    id: String,
}

impl Connection {
    /// `name` is that of a request which names only the connection, such as `Commit`.
    pub(crate) async fn command(&self, name: &str) -> Result<()> {
        self.server.call(name, &OnConnection { connection: self.id.clone() }).await
    }

    /// If this fails, the server closes it after some idle minutes.
    pub(crate) async fn close(&self) {
        let _ = timeout(CLOSE_TIMEOUT, self.command("CloseConnection")).await;
    }

    pub(crate) async fn prepare(&self, sql: &str) -> Result<proto::DescribedStatement> {
        let (connection, sql) = (self.id.clone(), sql.to_owned());
        let request = proto::Prepare { connection, sql, most_rows: ALL_ROWS };
        Ok(self.server.call::<proto::Prepared>("Prepare", &request).await?.statement)
    }

    /// Gives the statement, and its first rows.
    pub(crate) async fn query(&self, sql: &str) -> Result<(u32, Frame)> {
        let request = OnConnection { connection: self.id.clone() };
        let created: proto::Statement = self.server.call("CreateStatement", &request).await?;
        let request = proto::PrepareAndExecute {
            connection: self.id.clone(),
            sql: sql.to_owned(),
            statement: created.id,
            most_rows: ALL_ROWS,
            first_frame_rows: FIRST_FRAME_ROWS,
        };
        let executed: proto::Executed = self.server.call("PrepareAndExecute", &request).await?;
        Ok((created.id, executed.result.and_then(|it| it.first_frame).ok_or_else(forgotten)?))
    }

    /// The server ignores `offset` and goes on from where it is, so a fetch is never repeated.
    pub(crate) async fn fetch(&self, statement: u32, offset: u64, rows: usize) -> Result<Frame> {
        let (connection, frame_rows) = (self.id.clone(), rows as i32);
        let request = proto::Fetch { connection, statement, offset, frame_rows };
        self.server.call::<proto::Fetched>("Fetch", &request).await?.frame.ok_or_else(forgotten)
    }

    pub(crate) async fn execute(&self, statement: u32, rows: Vec<proto::Parameters>) -> Result<()> {
        let request = proto::ExecuteBatch { connection: self.id.clone(), statement, rows };
        let executed: proto::ExecutedBatch = self.server.call("ExecuteBatch", &request).await?;
        if executed.counts.len() == request.rows.len() { Ok(()) } else { Err(forgotten()) }
    }
}
