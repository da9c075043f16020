//! Checks a database through a connection that cannot write to it.

use std::path::Path;

use dagferry_base::{Message, message};
use sqlx::{Connection, SqliteConnection};

use super::{Watermark, newest_schema, read_only};
use crate::{Error, Home, IoContext, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Only that it opens, and which schema it has.
    Schema,
    /// Every page: after an unclean stop.
    Pages,
    /// Every page, and every index against its table.
    Indexes,
}

/// Gives the schema version of a home's database, which is 0 for a new home.
pub(crate) async fn check_home(home: &Home, depth: Depth) -> Result<i64> {
    let path = home.database();
    // Read first, since an engine may be running.
    let watermark = Watermark::read(&path);
    let (schema, commits) = if path.exists() { inspect(&path, depth).await? } else { (0, 0) };
    if schema == 0 {
        // SQLite takes an empty file for a new database, and starting afresh would hide the loss.
        for folder in [home.logs(), home.versions(), home.copies()] {
            if folder.read_dir().at(&folder)?.next().is_some() {
                let fault = message!("home-database-missing", folder = folder.display());
                return Err(Error::Damaged { path, fault });
            }
        }
    }
    match watermark.commits - commits {
        ..=0 => Ok(schema),
        lost => {
            let fault = message!("home-changes-lost", count = lost);
            Err(Error::Damaged { path, fault })
        }
    }
}

async fn commits(database: &mut SqliteConnection) -> Result<i64> {
    if !has_table(database, "commits").await? {
        return Ok(0);
    }
    Ok(sqlx::query_scalar("SELECT count FROM commits").fetch_one(database).await?)
}

async fn has_table(database: &mut SqliteConnection, name: &str) -> Result<bool> {
    let table = sqlx::query("SELECT 1 FROM sqlite_schema WHERE name = ?").bind(name);
    Ok(table.fetch_optional(database).await?.is_some())
}

/// Gives a database's schema version, if it is intact and not from a newer release.
pub(crate) async fn check_database(path: &Path, depth: Depth) -> Result<i64> {
    inspect(path, depth).await.map(|(schema, _)| schema)
}

/// As [`check_database`], and also gives the number of commits.
async fn inspect(path: &Path, depth: Depth) -> Result<(i64, i64)> {
    let damaged =
        |fault: String| Error::Damaged { path: path.to_owned(), fault: Message::verbatim(fault) };
    let checked = async {
        let mut database = read_only(path).await?;
        let (faults, schema) = (faults(&mut database, depth).await?, schema(&mut database).await?);
        let is_usable = faults.is_empty() && schema <= newest_schema();
        let commits = if is_usable { commits(&mut database).await? } else { 0 };
        database.close().await?;
        Ok((faults, schema, commits))
    };
    match checked.await {
        Err(Error::Database(sqlx::Error::Database(error))) if is_corruption(&*error) => {
            Err(damaged(error.message().to_owned()))
        }
        Err(error) => Err(error),
        Ok((faults, ..)) if !faults.is_empty() => {
            Err(damaged(faults.join("; ").replace('\n', " ")))
        }
        Ok((_, found, _)) if found > newest_schema() => {
            Err(Error::NewerRelease { path: path.to_owned(), found, known: newest_schema() })
        }
        Ok((_, schema, commits)) => Ok((schema, commits)),
    }
}

async fn faults(database: &mut SqliteConnection, depth: Depth) -> Result<Vec<String>> {
    let check = match depth {
        Depth::Schema => return Ok(Vec::new()),
        Depth::Pages => "PRAGMA quick_check(3)",
        Depth::Indexes => "PRAGMA integrity_check(3)",
    };
    let lines: Vec<String> = sqlx::query_scalar(check).fetch_all(database).await?;
    Ok(lines.into_iter().filter(|line| line != "ok").collect())
}

async fn schema(database: &mut SqliteConnection) -> Result<i64> {
    if !has_table(database, "_sqlx_migrations").await? {
        return Ok(0);
    }
    Ok(sqlx::query_scalar("SELECT coalesce(max(version), 0) FROM _sqlx_migrations")
        .fetch_one(database)
        .await?)
}

fn is_corruption(error: &dyn sqlx::error::DatabaseError) -> bool {
    const SQLITE_CORRUPT: i32 = 11;
    const SQLITE_NOTADB: i32 = 26;
    let code = error.code().and_then(|code| code.parse::<i32>().ok());
    code.is_some_and(|extended| matches!(extended & 0xff, SQLITE_CORRUPT | SQLITE_NOTADB))
}
