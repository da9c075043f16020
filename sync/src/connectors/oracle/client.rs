//! The only module that holds the driver's connection.

use std::sync::Arc;
use std::time::Duration;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use oracledb::{Config, Cursor, ErrorKind, Metadata, ToDbValue};

use super::binds::binds;
use super::columns::Kind;
use super::url::OracleUrl;
use crate::batch::retyped;
use crate::connectors::blocking::{Executed, Statements};
use crate::database::Refusal;
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
pub(super) const USUAL_FETCH_ROWS: usize = 1024;
/// Large objects come whole, with their rows.
const LOB_FETCH_ROWS: usize = 16;
const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 1 << 20;

/// Lost connections, a server that starts or stops, a busy listener, deadlocks and lock timeouts.
const TRANSIENT: [usize; 16] =
    [28, 54, 60, 1033, 1034, 1089, 1092, 2049, 3113, 3114, 3135, 8177, 12516, 12519, 12520, 30006];
/// A value that is repeated, missing, too large, malformed or against a constraint or a partition.
const BAD_VALUE: [usize; 14] =
    [1, 1400, 1401, 1426, 1438, 1461, 1722, 1841, 1867, 1873, 2290, 2291, 12899, 14400];

pub(super) struct Client {
    result: Option<OpenResult>,
    connection: oracledb::Connection,
    /// Outside a transaction, each statement commits itself.
    pub(super) in_transaction: bool,
}

struct OpenResult {
    cursor: Cursor,
    kinds: Vec<Kind>,
    schema: SchemaRef,
}

pub(super) fn config(url: &OracleUrl) -> Result<Config> {
    let config =
        Config::default().set_connect_string(&url.connect_string).map_err(Error::bad_job)?;
    Ok(config
        .set_credentials(&url.user, &url.password)
        .set_transport_connect_timeout(Some(CONNECT_TIMEOUT)))
}

impl Client {
    pub(super) fn connect(url: &OracleUrl) -> Result<Self> {
        let connection = oracledb::connect(config(url)?).map_err(failure)?;
        Ok(Self { result: None, connection, in_transaction: false })
    }

    /// `sid,serial#`, by which another session names this one.
    pub(super) fn session(&self) -> Result<String> {
        let id = self.connection.session_id().map_err(failure)?;
        Ok(format!("{id},{}", self.connection.serial_num().map_err(failure)?))
    }

    pub(super) fn describe(&self, sql: &str) -> Result<(Schema, Vec<Kind>)> {
        layout(&self.columns_of(sql)?)
    }

    fn columns_of(&self, sql: &str) -> Result<Vec<Metadata>> {
        let builder = self.connection.statement(sql).map_err(failure)?;
        let mut statement = builder.exclude_from_cache().fetch_lobs().build().map_err(failure)?;
        // Parsing DDL would run it.
        if !statement.is_query() {
            return Err(Error::bad_job("the statement is not a query"));
        }
        statement.ensure_fully_parsed().map_err(failure)?;
        Ok(statement.out_metadata().to_vec())
    }

    pub(super) fn insert(&mut self, sql: &str, batch: &RecordBatch) -> Result<Result<(), Refusal>> {
        let columns = batch
            .columns()
            .iter()
            .zip(batch.schema_ref().fields())
            .map(|(array, field)| binds(array, field));
        let columns = match columns.collect::<Result<Vec<_>, _>>() {
            Ok(columns) => columns,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let cells = (0..batch.num_rows()).flat_map(|row| columns.iter().map(move |it| &*it[row]));
        let cells: Vec<&dyn ToDbValue> = cells.collect();
        let rows: Vec<_> = cells.chunks(columns.len().max(1)).collect();
        match self.connection.execute_batch(sql, rows.as_slice()) {
            Ok(_) => self.commit_unless_in_transaction().map(Ok),
            Err(error) if has_code(&error, &BAD_VALUE) => Ok(Err(Refusal(message(&error)))),
            Err(error) => Err(failure(error)),
        }
    }

    pub(super) fn end_transaction(&mut self, commit: bool) -> Result<()> {
        self.in_transaction = false;
        if commit { self.connection.commit() } else { self.connection.rollback() }.map_err(failure)
    }

    fn commit_unless_in_transaction(&self) -> Result<()> {
        if self.in_transaction { Ok(()) } else { self.connection.commit().map_err(failure) }
    }

    pub(super) fn close(&mut self) -> Result<()> {
        self.result = None;
        self.end_transaction(false)?;
        self.connection.close().map_err(failure)
    }
}

impl Statements for Client {
    fn execute(&mut self, sql: &str, fetch_size: Option<usize>) -> Result<Executed> {
        self.result = None;
        let prepare = |rows: usize| {
            let builder = self.connection.statement(sql)?.exclude_from_cache();
            builder.fetch_array_size(rows.min(BATCH_ROWS) as u32).build()
        };
        let mut statement = prepare(USUAL_FETCH_ROWS).map_err(failure)?;
        if !statement.is_query() {
            let changed = statement.execute(&[]).map_err(failure)?.rows_affected();
            self.commit_unless_in_transaction()?;
            return Ok(Executed::Changed(changed));
        }
        if let Some(rows) = fetch_size {
            let is_large = |column: &Metadata| {
                ["LOB", "LONG"].iter().any(|large| column.db_type().name().contains(large))
            };
            let most =
                if self.columns_of(sql)?.iter().any(is_large) { LOB_FETCH_ROWS } else { rows };
            statement = prepare(rows.min(most)).map_err(failure)?;
        }
        let cursor = statement.query(&[]).map_err(failure)?;
        let (schema, kinds) = layout(cursor.columns())?;
        let schema = Arc::new(schema);
        self.result = Some(OpenResult { cursor, kinds, schema: Arc::clone(&schema) });
        Ok(Executed::Rows(schema))
    }

    fn fetch(&mut self) -> Result<Option<RecordBatch>> {
        let Some(OpenResult { cursor, kinds, schema }) = &mut self.result else { return Ok(None) };
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while rows.len() < BATCH_ROWS && bytes < BATCH_BYTES {
            let Some(row) = cursor.next().transpose().map_err(failure)? else { break };
            bytes += kinds.iter().enumerate().map(|(at, kind)| kind.size(&row, at)).sum::<usize>();
            rows.push(row);
        }
        if rows.is_empty() {
            return Ok(None);
        }
        let arrays = kinds.iter().enumerate().map(|(at, kind)| kind.array(&rows, at));
        retyped(schema, rows.len(), arrays.collect::<Result<_>>()?).map(Some)
    }
}

fn layout(columns: &[Metadata]) -> Result<(Schema, Vec<Kind>)> {
    let kinds = columns.iter().map(Kind::of).collect::<Result<Vec<_>>>()?;
    let fields: Vec<_> =
        kinds.iter().zip(columns).map(|(kind, column)| kind.field(column)).collect();
    Ok((Schema::new(fields), kinds))
}

pub(super) fn failure(error: oracledb::Error) -> Error {
    let is_lost = matches!(
        error.kind(),
        ErrorKind::DeadConnection
            | ErrorKind::NotConnected
            | ErrorKind::StreamOperation
            | ErrorKind::CallTimeoutExceeded
            | ErrorKind::UnableToRecover
    );
    match is_lost || has_code(&error, &TRANSIENT) {
        true => Error::transient(message(&error)),
        false => Error::fatal(message(&error)),
    }
}

fn has_code(error: &oracledb::Error, codes: &[usize]) -> bool {
    matches!(error.kind(), ErrorKind::DbError(error) if codes.contains(&error.code()))
}

fn message(error: &oracledb::Error) -> String {
    let text = error.to_string();
    text.lines().filter(|line| !line.starts_with("Help:")).collect::<Vec<_>>().join("; ")
}
