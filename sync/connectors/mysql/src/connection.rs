//! One session.

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use async_trait::async_trait;
use dagferry_base::message;
use dagferry_sql::{
    Answer, Connection, Encoder, Interrupter, Purpose, ReadOptions, Refusal, Replies, Rows, Sink,
    Staging, Table, TimePartition, WriteMode,
};
use dagferry_sync_core::value::{Rejected, SessionZone};
use dagferry_sync_core::{ErrorKind, Result};
use futures_util::FutureExt;

use super::catalog::TableName;
use super::client::{Column, Conn};
use super::errors::translate;
use super::time_zone::ZoneCache;
use super::{
    MYSQL, catalog, concurrency, insert, oceanbase, pipelining, read, row_by_row, staging, swap,
    write,
};

/// Text travels as UTF-8, whatever the URL or `session` says. A reader may wait long for its writer, and the reverse.
const SETTINGS: &str = "SET autocommit = 1, character_set_client = utf8mb4, character_set_results = utf8mb4, \
    collation_connection = IF(@@character_set_connection = 'utf8mb4', @@collation_connection, 'utf8mb4_general_ci'), \
    net_write_timeout = 172800, wait_timeout = 172800";

/// Without the second mode, a 0 in an AUTO_INCREMENT column would turn into the next number.
/// Only MariaDB lets every user ask for a longer list of warnings.
const LOAD_SETTINGS: &str = " /*M! , max_error_count = 65535 */, \
    sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES', 'NO_AUTO_VALUE_ON_ZERO')";

pub(super) struct MysqlConnection {
    pub(super) conn: Conn,
    purpose: Purpose,
    limits: write::Limits,
    zones: ZoneCache,
    /// The server's name and port, as it knows them.
    identity: String,
    is_oceanbase: bool,
}

impl MysqlConnection {
    pub(super) async fn new(
        mut conn: Conn,
        purpose: Purpose,
        allow_local_infile: bool,
    ) -> Result<Self> {
        let facts = query(&mut conn, "SELECT @@version, @@max_allowed_packet, @@local_infile, CONCAT(@@hostname, ':', @@port), @@sql_select_limit LIMIT 1", 1).await;
        let facts = facts.map_err(|error| match error.kind() {
            ErrorKind::Fatal => error.remedy(message!("mysql-maybe-another-database")),
            _ => error,
        })?;
        let version = facts.value(0).unwrap_or_default();
        let is_oceanbase = version.contains("OceanBase");
        // There LOAD DATA commits by itself, so neither it nor what came before could be undone.
        let commits_loads = is_oceanbase || version.contains("TiDB");
        if is_oceanbase {
            query(&mut conn, &oceanbase::time_limits(oceanbase::DEFAULT_SECONDS), 0).await?;
        }
        // A server-wide limit would cut results without a word. The job's `session` may set its own.
        if facts.value(4).and_then(|rows| rows.parse::<i64>().ok()).is_some_and(|it| it < i64::MAX)
        {
            query(&mut conn, &format!("SET sql_select_limit = {}", i64::MAX), 0).await?;
        }
        let limits = write::Limits {
            packet: facts.value(1).and_then(|bytes| bytes.parse().ok()).unwrap_or(usize::MAX),
            local_infile: allow_local_infile && !commits_loads && facts.value(2) == Some("1"),
        };
        let identity = format!("{} {}", MYSQL.name, facts.value(3).unwrap_or_default());
        Ok(Self { conn, purpose, limits, zones: ZoneCache::default(), identity, is_oceanbase })
    }
}

/// Runs a statement over the text protocol. Of a procedure's several results, the last with columns counts.
pub(super) async fn query(conn: &mut Conn, sql: &str, keep: usize) -> Result<Answer> {
    let mut answer = Answer::default();
    conn.send_query(sql, None).await.map_err(translate)?;
    while let Some(columns) = conn.next_result().await.map_err(translate)? {
        if columns.is_empty() {
            answer.changed += conn.changed_rows();
            continue;
        }
        answer.columns = columns.iter().map(|column| column.name_str().into_owned()).collect();
        answer.rows = conn.text_rows(columns.len(), keep).await.map_err(translate)?;
    }
    Ok(answer)
}

pub(super) fn interrupter(conn: &Conn) -> Interrupter {
    let (options, id) = (conn.options(), conn.id());
    Box::new(move || {
        let connecting = Conn::new(options.clone());
        let kill =
            async move { connecting.await?.execute(&format!("KILL QUERY {id}"), None).await };
        kill.map(drop).boxed()
    })
}

pub(super) async fn columns_of(conn: &mut Conn, sql: &str) -> Result<Vec<Column>> {
    let statement = conn.prepare(sql).await.map_err(translate)?;
    let columns = statement.columns.clone();
    conn.close(statement).await.map_err(translate)?;
    Ok(columns)
}

#[async_trait]
impl Connection for MysqlConnection {
    fn interrupter(&self) -> Interrupter {
        interrupter(&self.conn)
    }

    async fn query(&mut self, sql: &str, keep: usize) -> Result<Answer> {
        query(&mut self.conn, sql, keep).await
    }

    async fn describe(&mut self, sql: &str) -> Result<Schema> {
        let columns = columns_of(&mut self.conn, sql).await?;
        Ok(read::schema(&columns, &self.zones.for_columns(&columns, &mut self.conn).await?))
    }

    async fn query_ahead(
        &mut self,
        queries: &[String],
        replies: Replies<'_, Answer>,
    ) -> Result<()> {
        pipelining::query(&mut self.conn, queries, replies).await
    }

    async fn describe_ahead(
        &mut self,
        queries: &[String],
        replies: Replies<'_, Schema>,
    ) -> Result<()> {
        pipelining::describe(&mut self.conn, &mut self.zones, queries, replies).await
    }

    async fn read(&mut self, sql: &str, options: &ReadOptions, sink: &mut dyn Sink) -> Result<()> {
        read::read(&mut self.conn, &mut self.zones, sql, options, sink).await
    }

    async fn finish_setup(&mut self) -> Result<()> {
        let settings = match self.purpose {
            Purpose::Script => return Ok(()),
            Purpose::Read => SETTINGS.to_owned(),
            Purpose::Load => format!("{SETTINGS}{LOAD_SETTINGS}"),
        };
        self.query(&settings, 0).await.map(drop)
    }

    async fn time_zone(&mut self) -> Result<Option<SessionZone>> {
        self.zones.get(&mut self.conn).await.map(Some)
    }

    async fn time_partitions(&mut self, table: &str) -> Result<Vec<TimePartition>> {
        TableName::of(table).time_partitions(&mut self.conn).await
    }

    async fn replica_lags(&mut self) -> Result<Vec<Option<i64>>> {
        let status = match self.query("SHOW REPLICA STATUS", usize::MAX).await {
            Err(error) if error.kind() == ErrorKind::Fatal => {
                self.query("SHOW SLAVE STATUS", usize::MAX).await
            }
            status => status,
        }?;
        let column = status.columns.iter().position(|name| name.starts_with("Seconds_Behind_"));
        let lag = |row: &Vec<Option<String>>| {
            Some(row.get(column?)?.as_ref().and_then(|lag| lag.parse().ok()))
        };
        Ok(status.rows.iter().filter_map(lag).collect())
    }

    async fn is_in_transaction(&mut self) -> Result<bool> {
        Ok(self.conn.is_in_transaction())
    }

    async fn close(mut self: Box<Self>) {
        // OceanBase keeps the named locks of an ended session for up to ten minutes. Old versions
        // have no such locks.
        if self.is_oceanbase {
            let _ = query(&mut self.conn, "SELECT RELEASE_ALL_LOCKS()", 0).await;
        }
        self.conn.disconnect().await;
    }

    async fn identity(&mut self) -> Result<Option<String>> {
        Ok(Some(self.identity.clone()))
    }

    async fn session_id(&mut self) -> Result<Option<String>> {
        concurrency::session_id(&mut self.conn).await
    }

    async fn end_session(&mut self, id: &str) -> Result<bool> {
        concurrency::end_session(&mut self.conn, id).await
    }

    async fn lacks_transactions(&mut self, table: &str) -> Result<bool> {
        TableName::of(table).lacks_transactions(&mut self.conn).await
    }

    async fn inspect(
        &mut self,
        table: &str,
        columns: &[String],
        mode: &WriteMode,
    ) -> Result<Table> {
        write::inspect(&mut self.conn, &mut self.zones, table, columns, mode, self.limits).await
    }

    async fn insert(&mut self, rows: Rows) -> Result<Result<(), Refusal>> {
        insert::insert(&mut self.conn, rows).await
    }

    async fn insert_each(
        &mut self,
        encoder: &dyn Encoder,
        batch: &RecordBatch,
    ) -> Result<Option<Vec<Rejected>>> {
        let Some(encoder) = encoder.downcast() else { return Ok(None) };
        row_by_row::insert_each(&mut self.conn, encoder, batch).await
    }

    async fn empty(&mut self, table: &str) -> Result<()> {
        catalog::empty(&mut self.conn, table).await
    }

    async fn stage(&mut self, table: &str) -> Result<Option<Staging>> {
        staging::stage(&mut self.conn, table).await
    }

    async fn swap(&mut self, staging: &Staging) -> Result<()> {
        swap::swap(&mut self.conn, staging).await
    }
}
