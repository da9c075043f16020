//! The SQLite database: one writing connection, and a pool of readers.

mod health;
mod watermark;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sqlx::migrate::Migrator;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Sqlite, SqliteConnection, SqlitePool};

pub(crate) use self::health::{Depth, check_database, check_home};
pub(crate) use self::watermark::Watermark;
use crate::durable::{blocking, publish};
use crate::home::HomeLock;
use crate::{Error, Home, IoContext, Result, requests};

static MIGRATIONS: Migrator = sqlx::migrate!("./migrations");

const DRAFT_PREFIX: &str = ".copy";

pub(crate) type Transaction = sqlx::Transaction<'static, Sqlite>;

#[derive(Debug, Clone)]
pub(crate) struct Store {
    writer: SqlitePool,
    readers: SqlitePool,
}

impl Store {
    /// Opens the home's database, after checking it without writing a byte, and migrates it.
    pub(crate) async fn open(home: &Home, lock: Option<&HomeLock>) -> Result<Self> {
        if lock.is_none() && (1..newest_schema()).contains(&check_home(home, Depth::Schema).await?)
        {
            // An older release may be running here, and must keep the schema that it knows.
            let claimed = home.clone();
            let lock = blocking(move || claimed.lock()).await?;
            let store = Self::check_and_migrate(home, Some(&lock)).await?;
            return lock.release().map(|()| store);
        }
        Self::check_and_migrate(home, lock).await
    }

    async fn check_and_migrate(home: &Home, lock: Option<&HomeLock>) -> Result<Self> {
        let unclean = lock.is_some_and(|lock| !lock.stopped_cleanly);
        let schema = check_home(home, if unclean { Depth::Pages } else { Depth::Schema }).await?;
        let store = Self::connect(&home.database()).await?;
        if schema < newest_schema() {
            if schema > 0 {
                store
                    .copy_to(&home.copies().join(format!("before-migration-from-{schema}.db")))
                    .await?;
            }
            store.migrate().await?;
        }
        Ok(store)
    }

    pub(crate) async fn connect(path: &Path) -> Result<Self> {
        // NORMAL could lose the last commits in a power cut, and so start a job twice.
        let writing = connection_to(path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .pragma("journal_size_limit", "8388608");
        // With no lifetimes to enforce, an idle pool never wakes up.
        let pool = |size| {
            let options = SqlitePoolOptions::new().max_connections(size).test_before_acquire(false);
            options.idle_timeout(None).max_lifetime(None).acquire_timeout(Duration::from_secs(600))
        };
        let watermark = Arc::new(Watermark::open(path)?);
        let writer = pool(1).after_release(move |connection, _| {
            let file = Arc::clone(&watermark);
            Box::pin(async move {
                Watermark::write(&file, connection).await;
                Ok(true)
            })
        });
        let writer = writer.connect_with(writing).await?;
        Ok(Self { writer, readers: pool(4).connect_lazy_with(connection_to(path).read_only(true)) })
    }

    pub(crate) async fn migrate(&self) -> Result<()> {
        // One commit for all, since `dagferry run` often makes a new home.
        let mut transaction = self.writer.begin_with("BEGIN IMMEDIATE").await?;
        MIGRATIONS.run(&mut *transaction).await.map_err(sqlx::Error::from)?;
        Ok(transaction.commit().await?)
    }

    pub(crate) fn reader(&self) -> &SqlitePool {
        &self.readers
    }

    /// Begins the only write transaction. Nothing else is written until it ends, so keep it short.
    pub(crate) async fn write(&self) -> Result<Transaction> {
        // A plain BEGIN that reads first fails at once if another process writes meanwhile.
        let mut transaction = self.writer.begin_with("BEGIN IMMEDIATE").await?;
        sqlx::query("UPDATE commits SET count = count + 1").execute(&mut *transaction).await?;
        requests::record(&mut transaction).await?;
        Ok(transaction)
    }

    /// Commits one statement, and gives the number of rows that it changed.
    pub(crate) async fn write_one(
        &self,
        statement: sqlx::query::Query<'_, sqlx::Sqlite, sqlx::sqlite::SqliteArguments>,
    ) -> Result<u64> {
        let mut transaction = self.write().await?;
        let changed = statement.execute(&mut *transaction).await?.rows_affected();
        transaction.commit().await?;
        Ok(changed)
    }

    pub(crate) async fn copy_to(&self, target: &Path) -> Result<()> {
        copy(&mut *self.readers.acquire().await?, target).await
    }

    pub(crate) async fn close(&self) {
        // The last connection folds the log into the file, which a reader could not do.
        self.readers.close().await;
        self.writer.close().await;
    }
}

/// Writes a consistent copy of a database that may be in use.
pub(crate) async fn copy(database: &mut SqliteConnection, target: &Path) -> Result<()> {
    let folder = target.parent().unwrap_or(Path::new("."));
    let draft = tempfile::Builder::new()
        .prefix(DRAFT_PREFIX)
        .tempfile_in(folder)
        .at(folder)?
        .into_temp_path();
    sqlx::query("VACUUM INTO ?").bind(draft.to_string_lossy()).execute(database).await?;
    let target = target.to_owned();
    blocking(move || publish(&draft, &target)).await
}

/// Removes what a killed [`copy`] has left in a folder.
pub(crate) fn remove_drafts(folder: &Path) -> Result<()> {
    for entry in folder.read_dir().at(folder)? {
        let entry = entry.at(folder)?;
        if entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX) {
            std::fs::remove_file(entry.path()).at(entry.path())?;
        }
    }
    Ok(())
}

pub(crate) async fn read_only(path: &Path) -> Result<SqliteConnection> {
    connection_to(path).read_only(true).connect().await.map_err(Error::from)
}

fn connection_to(path: &Path) -> SqliteConnectOptions {
    SqliteConnectOptions::new()
        .filename(path)
        .busy_timeout(Duration::from_secs(60))
        .disable_statement_logging()
}

fn newest_schema() -> i64 {
    MIGRATIONS.iter().map(|migration| migration.version).max().unwrap_or_default()
}
