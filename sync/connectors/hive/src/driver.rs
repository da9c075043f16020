use std::fmt;
use std::sync::Arc;

use arrow_schema::Schema;
use async_trait::async_trait;
use dagferry_base::lineage::DEFAULT_HIVE;
use dagferry_sql::blocking::Blocking;
use dagferry_sql::{
    Answer, Connection, Dialect, Interrupter, Login, Naming, Paging, Purpose, ReadOptions, Server,
    Sink, Syntax,
};
use dagferry_sync_core::Result;

use super::client::{Canceller, Client};
use super::discovery::endpoints;
use super::url::HiveUrl;

pub(super) const HIVE: Dialect = Dialect {
    name: "Hive",
    identifier_quotes: &[(b'`', b'`')],
    backslash_escapes: true,
    syntax: Syntax { server_variables: true, ..Syntax::STANDARD },
    paging: Paging::None,
    ..Dialect::STANDARD
};

pub(crate) fn locate(url: &str, login: &Login) -> Result<Box<dyn Server>> {
    Ok(Box::new(HiveServer(Arc::new(HiveUrl::parse(url, login)?))))
}

struct HiveServer(Arc<HiveUrl>);

impl fmt::Display for HiveServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "hive2://{}/{}", self.0.hosts.join(","), self.0.database)
    }
}

#[async_trait]
impl Server for HiveServer {
    fn naming(&self) -> Naming {
        Naming::new(DEFAULT_HIVE, &self.0.database)
    }

    fn dialect(&self) -> &'static Dialect {
        &HIVE
    }

    async fn connect(&self, _purpose: Purpose) -> Result<Box<dyn Connection>> {
        let url = Arc::clone(&self.0);
        let endpoints = endpoints(&url).await?;
        let client = Blocking::start(move || Client::connect(&url, endpoints)).await?;
        let canceller = client.call(|client| Ok(client.canceller())).await?;
        let mut connection = HiveConnection { client, canceller };
        if self.0.creates_database {
            connection.enter_or_create(&self.0.database).await?;
        }
        Ok(Box::new(connection))
    }
}

struct HiveConnection {
    client: Blocking<Client>,
    canceller: Canceller,
}

impl HiveConnection {
    /// Trying it first lets a user go on who may use the database, but may not create one.
    async fn enter_or_create(&mut self, database: &str) -> Result<()> {
        let database = dagferry_columnar::identifier(database);
        let enter = format!("USE {database}");
        if self.query(&enter, 0).await.is_err() {
            self.query(&format!("CREATE DATABASE IF NOT EXISTS {database}"), 0).await?;
            self.query(&enter, 0).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Connection for HiveConnection {
    fn interrupter(&self) -> Interrupter {
        let canceller = self.canceller.clone();
        Box::new(move || {
            let canceller = canceller.clone();
            // If this fails, so does the session soon, and the server ends its statement.
            Box::pin(async move { drop(Blocking::start(move || canceller.cancel()).await) })
        })
    }

    async fn query(&mut self, sql: &str, keep: usize) -> Result<Answer> {
        self.client.query(sql, keep).await
    }

    async fn describe(&mut self, sql: &str) -> Result<Schema> {
        let schema = self.client.execute(&without_rows(sql), None).await?.schema()?;
        Ok(Arc::unwrap_or_clone(schema))
    }

    async fn read(&mut self, sql: &str, _options: &ReadOptions, sink: &mut dyn Sink) -> Result<()> {
        self.client.read(sql, None, sink).await
    }

    async fn session_id(&mut self) -> Result<Option<String>> {
        self.client.call(|client| Ok(Some(client.session_id()))).await
    }

    async fn end_session(&mut self, id: &str) -> Result<bool> {
        let id = id.to_owned();
        self.client.call(move |client| client.end_session(&id)).await.map(|()| true)
    }

    async fn close(self: Box<Self>) {
        // The server also closes the session of a connection that ends.
        let _ = self.client.call(Client::close).await;
    }
}

/// The query with a limit of no rows in place of its own. Wrapping it would not do: a subquery
/// may have neither `WITH` nor two columns of one name.
fn without_rows(sql: &str) -> String {
    let sql = sql.trim_end_matches(|end: char| end == ';' || end.is_whitespace());
    let verb = sql.split_whitespace().next().unwrap_or_default();
    // These take no limit, and cost little.
    if ["show", "desc", "describe"].iter().any(|it| verb.eq_ignore_ascii_case(it)) {
        return sql.to_owned();
    }
    let counts =
        sql.trim_end_matches(|end: char| end.is_ascii_digit() || end == ',' || end.is_whitespace());
    let unlimited = match counts.rsplit_once(|space: char| space.is_whitespace() || space == ')') {
        Some((_, word)) if word.eq_ignore_ascii_case("limit") => {
            &counts[..counts.len() - word.len()]
        }
        _ => sql,
    };
    format!("{unlimited}\nLIMIT 0")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn describing_a_query_replaces_only_its_own_limit() {
        for (query, rest) in [
            ("select 1 -- one", "select 1 -- one"),
            ("select a from t Limit 5, 10;\n", "select a from t "),
            (
                "select * from (select a from t limit 5) s",
                "select * from (select a from t limit 5) s",
            ),
            ("select a from t order by rate_limit", "select a from t order by rate_limit"),
        ] {
            assert_eq!(without_rows(query), format!("{rest}\nLIMIT 0"));
        }
        assert_eq!(without_rows("SHOW PARTITIONS t;"), "SHOW PARTITIONS t");
    }
}
