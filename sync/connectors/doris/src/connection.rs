//! One session. Each statement and each Stream Load commits itself.

use std::sync::Arc;

use arrow_schema::Schema;
use async_trait::async_trait;
use dagferry_base::message;
use dagferry_mysql::compatible::TextConnection;
use dagferry_sql::{
    Answer, Checks, Connection, Interrupter, ReadOptions, Refusal, Rows, Sink, Step, Table,
    WriteMode,
};
use dagferry_sync_core::{Error, ErrorKind, Result};

use crate::encoder::JsonEncoder;
use crate::product::Product;
use crate::server::no_load_url;
use crate::stream_load::{Load, Loader};
use crate::table::Columns;

/// By default a query is ended after minutes. Three days is the most that the servers take.
/// A job's `session` runs later, and may set less.
const SETTINGS: [&str; 3] =
    ["SET query_timeout = 259200", "SET insert_timeout = 259200", "SET net_write_timeout = 259200"];

pub(crate) struct ClusterConnection {
    product: &'static Product,
    sql: TextConnection,
    database: String,
    loader: Option<Arc<Loader>>,
}

impl ClusterConnection {
    pub(crate) async fn new(
        product: &'static Product,
        mut sql: TextConnection,
        database: String,
        loader: Option<Arc<Loader>>,
    ) -> Result<Self> {
        for setting in SETTINGS {
            // Not every version has each of them.
            if let Err(error) = sql.query(setting, 0).await
                && error.kind() != ErrorKind::Fatal
            {
                return Err(error);
            }
        }
        Ok(Self { product, sql, database, loader })
    }

    fn loader(&self) -> Result<Arc<Loader>> {
        self.loader.clone().ok_or_else(no_load_url)
    }
}

#[async_trait]
impl Connection for ClusterConnection {
    fn interrupter(&self) -> Interrupter {
        self.sql.interrupter()
    }

    async fn query(&mut self, sql: &str, keep: usize) -> Result<Answer> {
        self.sql.query(sql, keep).await
    }

    async fn describe(&mut self, sql: &str) -> Result<Schema> {
        // The line break ends a comment.
        let query = sql.trim_end().trim_end_matches(';');
        self.sql.columns(&format!("SELECT * FROM ({query}\n) dagferry_query LIMIT 0")).await
    }

    async fn read(&mut self, sql: &str, _options: &ReadOptions, sink: &mut dyn Sink) -> Result<()> {
        self.sql.read(sql, sink).await
    }

    async fn close(self: Box<Self>) {
        self.sql.close().await;
    }

    async fn inspect(&mut self, table: &str, listed: &[String], mode: &WriteMode) -> Result<Table> {
        let (loader, dialect) = (self.loader()?, &self.product.dialect);
        if matches!(mode, WriteMode::Ignore)
            || matches!(mode, WriteMode::Update { columns, .. } if !columns.is_empty())
        {
            return Err(Error::bad_job(message!("doris-write-mode")));
        }
        let path = match &dialect.names(table)[..] {
            [name] if !self.database.is_empty() => [self.database.clone(), name.clone()],
            [database, name] => [database.clone(), name.clone()],
            _ => return Err(Error::bad_job(message!("doris-no-database"))),
        };
        let all = Columns::read(&mut self.sql, dialect, table).await?;
        let columns = all.select(listed, dialect, loader.properties.has_columns())?;
        loader.check_reachable().await?;
        Ok(Table {
            has_unique_key: all.is_key_within(&columns),
            encoder: Box::new(JsonEncoder::new(self.product, path, &columns, &loader.properties)?),
            columns: columns.into_iter().map(|column| column.column).collect(),
            transactional: false,
            checks: Checks::none(dialect),
        })
    }

    async fn insert(&mut self, rows: Rows) -> Result<Result<(), Refusal>> {
        let load = rows.downcast::<Load>()?;
        self.loader()?.load(&load).await
    }

    /// A refused load leaves nothing, so there is never anything to undo.
    async fn step(&mut self, _step: Step) -> Result<()> {
        Ok(())
    }
}
