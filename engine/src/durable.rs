//! File operations that hold after a power cut.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use dagferry_base::message;
use walkdir::WalkDir;

use crate::{IoContext, Result};

/// Makes the names in a folder durable.
pub fn sync_folder(folder: &Path) -> Result<()> {
    File::open(folder).and_then(|folder| folder.sync_all()).at(folder)
}

/// Creates a folder with exactly this mode, unless it exists.
pub fn create_folder(folder: &Path, mode: u32) -> Result<()> {
    match DirBuilder::new().mode(mode).create(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(()),
        created => created.at(folder)?,
    }
    // The umask may have taken bits away.
    fs::set_permissions(folder, Permissions::from_mode(mode)).at(folder)?;
    folder.parent().map_or(Ok(()), sync_folder)
}

/// Copies the entries of a folder that may be in use. `wanted` is asked with each target path.
pub fn copy_folder(from: &Path, to: &Path, wanted: impl Fn(&Path) -> bool) -> Result<()> {
    let target_of = |path: &Path| to.join(path.strip_prefix(from).unwrap_or(path));
    let mut folders = Vec::new();
    for entry in WalkDir::new(from).into_iter().filter_entry(|it| wanted(&target_of(it.path()))) {
        let copied = entry.map_err(io::Error::from).and_then(|entry| {
            let target = target_of(entry.path());
            if entry.depth() == 0 || entry.file_type().is_dir() {
                fs::create_dir_all(&target).map(|()| folders.push(target))
            } else {
                fs::copy(entry.path(), &target).and_then(|_| File::open(target)?.sync_all())
            }
        });
        match copied {
            // Retention has removed it meanwhile.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            copied => copied.at(to)?,
        }
    }
    folders.iter().try_for_each(|folder| sync_folder(folder))
}

/// Gives a finished file its name.
pub(crate) fn publish(from: &Path, to: &Path) -> Result<()> {
    File::open(from).and_then(|file| file.sync_all()).at(from)?;
    fs::rename(from, to).at(to)?;
    to.parent().map_or(Ok(()), sync_folder)
}

/// Runs file work off the async threads.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    joined(tokio::task::spawn_blocking(work).await)
}

/// Runs `work` to its end even if the caller goes away, as an HTTP client may between a commit and what must follow it.
pub(crate) async fn detached<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    joined(tokio::spawn(crate::requests::inherit(work)).await)
}

pub(crate) fn joined<T>(task: Result<Result<T>, tokio::task::JoinError>) -> Result<T> {
    task.unwrap_or_else(|error| match error.try_into_panic() {
        Ok(panic) => std::panic::resume_unwind(panic),
        Err(_) => Err(crate::Error::Unavailable(message!("engine-stopping"))),
    })
}
