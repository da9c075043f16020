//! Backing up a home, and restoring it.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::durable::{blocking, publish};
use crate::home::PRIVATE;
use crate::store::{self, Depth, Store, examine};
use crate::{Error, Home, IoContext, Moment, Result, create_folder, sync_folder};

/// Copies a home, live or not, into a new folder: all but run folders and `${data.dir}`.
pub async fn back_up(home: &Home, target: &Path) -> Result<()> {
    let target = std::path::absolute(target).at(target)?;
    let parent =
        target.parent().filter(|_| !target.exists() && !target.starts_with(home.private()));
    let parent = parent.ok_or_else(|| {
        Error::Invalid(format!(
            "cannot back up to {}: name a new folder, outside the home",
            target.display()
        ))
    })?;
    store::examine_home(home, Depth::Pages).await?;

    fs::create_dir_all(parent).at(parent)?;
    let draft = tempfile::Builder::new().prefix(".backup").tempdir_in(parent).at(parent)?;
    let backup = Home::at(draft.path())?;
    create_folder(&backup.private(), PRIVATE)?;
    // The database goes first: all that it refers to was written before it.
    store::copy(&mut store::read_only(&home.database()).await?, &backup.database()).await?;
    let home = home.clone();
    blocking(move || {
        copy_files(&home, &backup, Existing::Replace)?;
        publish(draft.path(), &target)
    })
    .await
}

/// Brings back a backup's folder, or one copy of the database. Runs and schedules come back paused.
///
/// A database that is there already is set aside, and the folder that now holds it is returned.
pub async fn restore(source: &Path, home: &Home) -> Result<Option<PathBuf>> {
    let backup = source.is_dir().then(|| Home::at(source)).transpose()?;
    let copy = backup.as_ref().map_or_else(|| source.to_owned(), Home::database);
    if !copy.is_file() || examine(&copy, Depth::Indexes).await? == 0 {
        return Err(Error::Invalid(format!(
            "{} is neither a backup nor a copy of a database",
            source.display()
        )));
    }
    let lock = home.lock()?;

    let draft = tempfile::TempDir::new_in(home.scratch()).at(home.scratch())?;
    let (working, finished) = (draft.path().join("working.db"), draft.path().join("finished.db"));
    store::copy(&mut store::read_only(&copy).await?, &working).await?;
    let restored = Store::connect(&working).await?;
    restored.migrate().await?;
    pause_everything(&restored).await?;
    reserve_project_ids(&restored, home).await?;
    restored.copy_to(&finished).await?;
    restored.close().await;

    let set_aside = keep_settings(home)?;
    if let Some(backup) = &backup {
        // The home's own records of attempts are newer, and tell how those attempts ended.
        copy_files(backup, home, Existing::KeepLogs)?;
    }
    if let Some(folder) = &set_aside {
        for name in database_files(home) {
            fs::rename(home.private().join(name), folder.join(name)).at(folder)?;
        }
        sync_folder(folder)?;
    }
    publish(&finished, &home.database())?;
    lock.release()?;
    Ok(set_aside)
}

/// Stops a restored database from repeating what may have been done since its backup.
async fn pause_everything(store: &Store) -> Result<()> {
    let mut transaction = store.write().await?;
    let pause = sqlx::query(
        "UPDATE runs SET restored_at = ?, status = iif(status = 'KILLING', status, 'PAUSED') WHERE ended_at IS NULL",
    );
    pause.bind(Moment::now()).execute(&mut *transaction).await?;
    let pause = sqlx::raw_sql(
        "UPDATE schedules SET paused = true;
         UPDATE backfills SET state = 'paused', reason = 'the home was restored from a backup' WHERE state = 'running';
         DELETE FROM outbox",
    );
    pause.execute(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

/// A `${data.dir}` is named by its project's id, so no new project may get the id of one that is there.
async fn reserve_project_ids(store: &Store, home: &Home) -> Result<()> {
    let mut highest = 0;
    for entry in home.data().read_dir().at(home.data())? {
        let name = entry.at(home.data())?.file_name();
        let id = name.to_str().and_then(|name| name.split('@').next()?.parse::<i64>().ok());
        highest = highest.max(id.unwrap_or_default());
    }
    let reserve = sqlx::query(
        "INSERT INTO sqlite_sequence SELECT 'projects', 0 WHERE 'projects' NOT IN (SELECT name FROM sqlite_sequence);
         UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = 'projects'",
    );
    store.write_one(reserve.bind(highest)).await.map(drop)
}

fn database_files(home: &Home) -> impl Iterator<Item = &'static str> {
    let names = ["state.db", "state.db-wal", "state.db-shm"];
    names.into_iter().filter(|name| home.private().join(name).exists())
}

/// Makes the folder for a database that is to be replaced, with the key and settings that go with it.
fn keep_settings(home: &Home) -> Result<Option<PathBuf>> {
    if database_files(home).next().is_none() {
        return Ok(None);
    }
    let folder =
        home.private().join(format!("replaced-{}", Moment::now().strftime("%Y%m%dT%H%M%S%.3fZ")));
    create_folder(&folder, PRIVATE)?;
    for file in home.settings_and_key().iter().filter(|file| file.exists()) {
        copy_durably(file, &folder.join(file.file_name().unwrap_or_default())).at(file)?;
    }
    sync_folder(&folder).map(|()| Some(folder))
}

fn copy_durably(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::copy(from, to).and_then(|_| File::open(to)?.sync_all())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Existing {
    Replace,
    KeepLogs,
}

/// Copies settings, keys, project versions and logs.
fn copy_files(from: &Home, to: &Home, existing: Existing) -> Result<()> {
    let settings = from.settings_and_key();
    let wanted = |path: &Path| {
        let holds_them = path == from.root() || path == from.private();
        settings.iter().any(|file| file == path)
            || holds_them
            || path.starts_with(from.versions())
            || path.starts_with(from.logs())
    };
    let mut folders = Vec::new();
    for entry in WalkDir::new(from.root()).into_iter().filter_entry(|entry| wanted(entry.path())) {
        let copied = entry.map_err(std::io::Error::from).and_then(|entry| {
            let target =
                to.root().join(entry.path().strip_prefix(from.root()).unwrap_or(entry.path()));
            if entry.file_type().is_dir() {
                fs::create_dir_all(&target).map(|()| folders.push(target))
            } else if existing == Existing::KeepLogs
                && target.starts_with(to.logs())
                && target.exists()
            {
                Ok(())
            } else {
                copy_durably(entry.path(), &target)
            }
        });
        match copied {
            // Retention has removed it meanwhile.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            copied => copied.at(to.root())?,
        }
    }
    folders.iter().try_for_each(|folder| sync_folder(folder))
}
