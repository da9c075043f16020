//! Stream Loads fill a table of our own, and one `INSERT` makes its rows visible in the target.

use async_trait::async_trait;
use dagferry_base::message;
use dagferry_sql::{Dialect, OWN_TABLES, Session, StagedLoad, StagedLoads};
use dagferry_sync_core::columns::is_star;
use dagferry_sync_core::{Error, ErrorKind, Result};
use jiff::Timestamp;

use crate::product::Product;

/// Nothing tells whether the load of a staging table lives, so it is given this long.
const ABANDONED_AFTER_SECONDS: i64 = 24 * 3600;

struct Staging {
    name: String,
    target: String,
    /// Moves the rows.
    insert: String,
    /// The removals that have to run on their own, before that.
    removals: Vec<String>,
    /// How many rows the target had at the start, if `insert` replaces them.
    replaced: Option<u64>,
}

#[async_trait]
impl StagedLoads for Product {
    async fn stage(
        &self,
        session: &mut Session,
        table: &str,
        columns: &[String],
        removals: &[&str],
    ) -> Result<Box<dyn StagedLoad>> {
        let dialect = &self.dialect;
        let database = match &dialect.names(table)[..] {
            [database, _] => Some(dialect.identifier(database)),
            _ => None,
        };
        let prefix = format!("{OWN_TABLES}staging_");
        drop_abandoned(session, database.as_deref(), &prefix).await?;
        let name = format!("{prefix}{}_{:08x}", Timestamp::now().as_second(), fastrand::u32(..));
        let name = database.map_or_else(|| name.clone(), |database| format!("{database}.{name}"));

        let overwrites = matches!(removals, [only] if empties(dialect, only, table));
        let replaced = if overwrites { Some(count(session, table).await?) } else { None };
        let created = session.execute(&format!("CREATE TABLE {name} LIKE {table}")).await;
        created.map_err(|error| error.remedy(message!("doris-cannot-stage")))?;
        let (verb, selected) =
            (if overwrites { self.overwrite } else { "INSERT INTO" }, columns.join(", "));
        let list = if is_star(columns) { String::new() } else { format!(" ({selected})") };
        Ok(Box::new(Staging {
            insert: format!("{verb} {table}{list} SELECT {selected} FROM {name}"),
            removals: removals.iter().filter(|_| !overwrites).map(|&sql| sql.to_owned()).collect(),
            target: table.to_owned(),
            name,
            replaced,
        }))
    }
}

#[async_trait]
impl StagedLoad for Staging {
    fn table(&self) -> &str {
        &self.name
    }

    fn is_atomic(&self) -> bool {
        self.removals.is_empty()
    }

    async fn replaced_rows(&self, _session: &mut Session) -> Result<Option<u64>> {
        Ok(self.removals.is_empty().then_some(self.replaced.unwrap_or(0)))
    }

    async fn publish(&self, session: &mut Session) -> Result<()> {
        if let Some(before) = self.replaced {
            if count(session, &self.target).await? > before {
                return Err(Error::fatal(message!("doris-target-changed")));
            }
            // Only Doris has it, from 2.1.7 on. Without it, a row for a new partition fails the statement.
            let _ = session.execute("SET enable_auto_create_when_overwrite = true").await;
        }
        for (done, sql) in self.removals.iter().chain([&self.insert]).enumerate() {
            match session.execute(sql).await {
                Ok(_) => {}
                Err(error) if done == 0 && error.kind() == ErrorKind::Fatal => return Err(error),
                Err(error) => {
                    return Err(error
                        .with_kind(ErrorKind::OutcomeUnknown)
                        .remedy(message!("doris-commit-unknown")));
                }
            }
        }
        Ok(())
    }

    /// Without `FORCE`, the rows would stay on the disks for a day.
    fn clean_up_sql(&self) -> String {
        format!("DROP TABLE IF EXISTS {} FORCE", self.name)
    }
}

/// Whether a statement removes all rows of the table, and does nothing else.
fn empties(dialect: &Dialect, sql: &str, table: &str) -> bool {
    let words = |sql| {
        Vec::from_iter(dialect.code(sql).map(|it| it.name().unwrap_or_else(|| it.text.to_owned())))
    };
    let (statement, name) = (words(sql), words(table));
    let Some(at) = (1..statement.len()).find(|&at| statement[at..].starts_with(&name)) else {
        return false;
    };
    let [verb, rest] =
        [&statement[..at], &statement[at + name.len()..]].map(|it| it.join(" ").to_lowercase());
    matches!(
        (&*verb, &*rest),
        ("truncate" | "truncate table", "") | ("delete from", "" | "where 1 = 1" | "where true")
    )
}

async fn count(session: &mut Session, table: &str) -> Result<u64> {
    let answer = session.query(&format!("SELECT COUNT(*) FROM {table}")).await?;
    answer.value(0).unwrap_or_default().parse().map_err(Error::internal)
}

/// Drops what killed loads have left.
async fn drop_abandoned(session: &mut Session, database: Option<&str>, prefix: &str) -> Result<()> {
    let (from, qualifier) =
        database.map(|it| (format!(" FROM {it}"), format!("{it}."))).unwrap_or_default();
    let tables = session.query(&format!("SHOW TABLES{from} LIKE '{prefix}%'")).await?;
    let limit = Timestamp::now().as_second() - ABANDONED_AFTER_SECONDS;
    let started_at = |name: &str| name.strip_prefix(prefix)?.split_once('_')?.0.parse::<i64>().ok();
    for name in tables.values(0).filter(|name| started_at(name).is_some_and(|start| start < limit))
    {
        let name = session.database().dialect().identifier(name);
        // It may be another user's.
        let _ = session.execute(&format!("DROP TABLE IF EXISTS {qualifier}{name} FORCE")).await;
    }
    Ok(())
}
