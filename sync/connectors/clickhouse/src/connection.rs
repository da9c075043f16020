//! What stands for a session, over requests that each have a connection of their own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow_schema::Schema;
use async_trait::async_trait;
use dagferry_base::ToMessage;
use dagferry_sql::{
    Answer, Connection, Interrupter, Purpose, ReadOptions, Refusal, Rows, Sink, Step, Table,
    WriteMode,
};
use dagferry_sync_core::Result;
use dagferry_sync_core::value::SessionZone;

use crate::client::{Client, Parameters, Version, random_id};
use crate::errors::{
    Fault, INCORRECT_DATA, SESSION_IS_LOCKED, SESSION_NOT_FOUND, VIOLATED_CONSTRAINT,
};
use crate::lease::Lease;
use crate::types::{Column, time_zone};
use crate::upload::Upload;
use crate::write::{self, Block};
use crate::{CLICKHOUSE, rows};

/// It has the setting `final`, and deletes rows without rewriting their parts.
pub(crate) const FIRST_WITH_FINAL: Version = (23, 3);
/// The most that a server allows by default.
const SESSION_SECONDS: &str = "3600";
/// A session that has been idle for so long may have ended.
const SESSION_MAY_END: Duration = Duration::from_secs(60);

pub(crate) struct HttpConnection {
    pub(crate) client: Arc<Client>,
    purpose: Purpose,
    /// Begins the id of each of its queries.
    pub(crate) id: String,
    /// The server keeps a session only from the first statement that needs one.
    session: Option<ServerSession>,
    /// As `USE` has left it.
    pub(crate) database: String,
    zone: Option<Arc<SessionZone>>,
    pub(crate) hides_replaced_rows: bool,
    upload: Option<Upload>,
    pub(crate) leases: Vec<Lease>,
    /// Another run of the job is known to be alive.
    pub(crate) has_met_other_run: bool,
    /// For each staging table, its target.
    pub(crate) staged: HashMap<String, String>,
}

struct ServerSession {
    /// The `SET` and `USE` statements that bring it back if it ends.
    setup: Vec<String>,
    last_used: Instant,
}

impl HttpConnection {
    pub(crate) fn new(client: Arc<Client>, purpose: Purpose) -> Self {
        Self {
            database: client.database.clone(),
            client,
            purpose,
            id: format!("dagferry-{}", random_id()),
            session: None,
            zone: None,
            hides_replaced_rows: false,
            upload: None,
            leases: Vec::new(),
            has_met_other_run: false,
            staged: HashMap::new(),
        }
    }

    /// Holds no setting that a read-only user could not make.
    fn parameters(&self) -> Parameters {
        let mut parameters = vec![("query_id", format!("{}-{:x}", self.id, fastrand::u64(..)))];
        parameters.push(("database", self.database.clone()));
        if self.session.is_some() {
            parameters.push(("session_id", self.id.clone()));
            parameters.push(("session_timeout", SESSION_SECONDS.into()));
        }
        if self.hides_replaced_rows && self.client.version >= FIRST_WITH_FINAL {
            parameters.push(("final", "1".into()));
        }
        parameters
    }

    /// For the next request. Waits for the rows that are on their way, and for the session.
    pub(crate) async fn prepare_request(&mut self) -> Result<Parameters, Fault> {
        self.finish_upload().await?;
        let Some(session) = &mut self.session else { return Ok(self.parameters()) };
        let may_have_ended = session.last_used.elapsed() > SESSION_MAY_END;
        session.last_used = Instant::now();
        let setup = session.setup.clone();
        // The server lets go of a session only after it has answered.
        loop {
            let mut check = self.parameters();
            check.push(("session_check", "1".into()));
            match self.client.query("SELECT 1", check, 0).await {
                Err(Fault { code: Some(SESSION_IS_LOCKED), .. }) => {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
                Err(Fault { code: Some(SESSION_NOT_FOUND), .. }) if may_have_ended => {
                    for sql in &setup {
                        self.client.query(sql, self.parameters(), 0).await?;
                    }
                    return Ok(self.parameters());
                }
                checked => return checked.map(|_| self.parameters()),
            }
        }
    }

    pub(crate) async fn run(&mut self, sql: &str, keep: usize) -> Result<Answer, Fault> {
        let words: Vec<_> = CLICKHOUSE.code(sql).take(4).collect();
        let begins = |verbs| words.first().is_some_and(|word| word.is_any(verbs));
        let is_setting = begins(&["set", "use"]);
        let is_temporary = begins(&["create"]) && words.iter().any(|it| it.is_any(&["temporary"]));
        let mut parameters = self.prepare_request().await?;
        if (is_setting || is_temporary) && self.session.is_none() {
            let last_used = Instant::now();
            self.session = Some(ServerSession { setup: Vec::new(), last_used });
            parameters = self.parameters();
        }
        if begins(&["alter"]) && self.client.version >= (20, 3) {
            parameters.push(("mutations_sync", "2".into()));
        }
        if begins(&["insert"]) && self.purpose == Purpose::Load {
            parameters.extend(self.client.insert_settings());
        }
        let answer = self.client.query(sql, parameters, keep).await?;
        if let Some(session) = self.session.as_mut().filter(|_| is_setting) {
            session.setup.push(sql.to_owned());
            self.zone = None;
        }
        if let Some(database) = words.get(1).and_then(|it| it.name()).filter(|_| begins(&["use"])) {
            self.database = database;
        }
        Ok(answer)
    }

    pub(crate) async fn select(&mut self, sql: &str) -> Result<Answer> {
        Ok(self.run(sql, usize::MAX).await?)
    }

    pub(crate) async fn zone(&mut self) -> Result<Arc<SessionZone>> {
        if let Some(zone) = &self.zone {
            return Ok(Arc::clone(zone));
        }
        let zone = time_zone(self.select("SELECT timezone()").await?.value(0).unwrap_or_default())?;
        Ok(Arc::clone(self.zone.insert(zone)))
    }

    pub(crate) async fn columns_of(&mut self, query: &str) -> Result<Vec<Column>> {
        let zone = self.zone().await?;
        let answer = self.select(&format!("DESCRIBE TABLE ({query}\n)")).await?;
        let columns = answer.values(0).zip(answer.values(1));
        columns.map(|(name, sql_type)| Column::new(name, sql_type, &zone)).collect()
    }

    /// Fails if another job may have taken one of this session's locks.
    pub(crate) async fn confirm_locks(&mut self) -> Result<()> {
        for lease in &self.leases {
            lease.confirm().await?;
        }
        Ok(())
    }

    async fn finish_upload(&mut self) -> Result<()> {
        match self.upload.take() {
            Some(upload) => upload.finish().await,
            None => Ok(()),
        }
    }

    /// The table may refuse a row. It checks a whole block before it stores any of it.
    async fn insert_alone(&mut self, block: Block) -> Result<Result<(), Refusal>> {
        let mut parameters = self.prepare_request().await?;
        parameters.extend(self.client.insert_settings());
        let body = [block.statement.as_bytes(), &block.data].concat();
        match self.client.post(body.into(), &parameters).await {
            Ok(reply) => Ok(Ok(reply.bytes().await.map(drop).map_err(Fault::from)?)),
            Err(Fault { code: Some(INCORRECT_DATA | VIOLATED_CONSTRAINT), error, .. }) => {
                Ok(Err(Refusal(error.to_message())))
            }
            Err(fault) => Err(fault.error),
        }
    }
}

/// Gives whether any of a connection's queries was still running.
async fn kill_queries(client: &Client, id: &str) -> Result<bool> {
    let sql = format!("KILL QUERY WHERE query_id LIKE {}", CLICKHOUSE.literal(&format!("{id}-%")));
    Ok(!client.query(&sql, Vec::new(), 1).await?.rows.is_empty())
}

#[async_trait]
impl Connection for HttpConnection {
    fn interrupter(&self) -> Interrupter {
        let (client, id) = (Arc::clone(&self.client), self.id.clone());
        Box::new(move || {
            let (client, id) = (Arc::clone(&client), id.clone());
            Box::pin(async move { drop(kill_queries(&client, &id).await) })
        })
    }

    async fn query(&mut self, sql: &str, keep: usize) -> Result<Answer> {
        Ok(self.run(sql, keep).await?)
    }

    async fn describe(&mut self, sql: &str) -> Result<Schema> {
        // These cannot stand in a subquery.
        if CLICKHOUSE.code(sql).take(1).any(|verb| verb.is_any(&["show", "desc", "describe"])) {
            return Ok(Schema::empty());
        }
        Ok(rows::schema(&self.columns_of(sql).await?))
    }

    async fn read(&mut self, sql: &str, options: &ReadOptions, sink: &mut dyn Sink) -> Result<()> {
        rows::read(self, sql, options, sink).await
    }

    async fn time_zone(&mut self) -> Result<Option<SessionZone>> {
        Ok(Some(Arc::unwrap_or_clone(self.zone().await?)))
    }

    async fn hide_replaced_rows(&mut self) -> Result<()> {
        self.hides_replaced_rows = true;
        Ok(())
    }

    async fn close(mut self: Box<Self>) {
        // While rows may still arrive, the locks are left to expire.
        if self.finish_upload().await.is_ok() {
            for lease in self.leases.drain(..) {
                lease.release().await;
            }
        }
    }

    async fn identity(&mut self) -> Result<Option<String>> {
        Ok(Some(format!("clickhouse:{}/{}", self.client.host_name, self.database)))
    }

    async fn session_id(&mut self) -> Result<Option<String>> {
        Ok(Some(self.id.clone()))
    }

    async fn end_session(&mut self, id: &str) -> Result<bool> {
        Ok(!kill_queries(&self.client, id).await?)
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
        let block = *rows.downcast::<Block>()?;
        self.confirm_locks().await?;
        if block.may_be_refused {
            return self.insert_alone(block).await;
        }
        let upload = match self.upload.take_if(|upload| upload.statement == block.statement) {
            Some(upload) => upload,
            None => {
                let parameters = self.prepare_request().await?;
                Upload::start(Arc::clone(&self.client), block.statement, parameters)
            }
        };
        self.upload = Some(upload.send(block.data).await?);
        Ok(Ok(()))
    }

    async fn step(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Commit => self.finish_upload().await,
            _ => Ok(()),
        }
    }
}
