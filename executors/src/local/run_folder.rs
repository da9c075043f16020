//! What lies where in a run's folder. Jobs can reach only the scratch folder of their own Unix user.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use dagferry_engine::executor::RunKey;
use dagferry_engine::{Home, IoContext, Result};
use rustix::fs::{Mode, OFlags, open, openat};
use walkdir::WalkDir;

use crate::journal::AttemptFiles;

pub(super) const PRIVATE: u32 = 0o700;
/// The name of the project's root, in a scratch folder.
pub(super) const PROJECT: &str = "project";

/// A run's folder, as one Unix user has it.
#[derive(Clone)]
pub(super) struct RunFolder {
    pub(super) run: PathBuf,
    user: Option<String>,
}

impl RunFolder {
    pub(super) fn new(home: &Home, run: &RunKey, user: Option<String>) -> Self {
        Self { run: path_of(home, run), user }
    }

    pub(super) fn scratch(&self) -> PathBuf {
        self.run.join(self.for_user("work"))
    }

    pub(super) fn project(&self) -> PathBuf {
        self.scratch().join(PROJECT)
    }

    /// Lists the project files that a later run has taken, each ended by a zero byte.
    pub(super) fn taken_list(&self) -> PathBuf {
        self.run.join(self.for_user("taken"))
    }

    /// Holds entries of a project folder while a later run [takes it over](super::swap).
    pub(super) fn aside(&self) -> PathBuf {
        self.run.join(self.for_user("aside"))
    }

    /// Opens a folder within the scratch folder. No link is followed: the engine is not confined,
    /// and a job may have put one in the place of a folder.
    pub(super) fn open_folder(&self, path: &Path) -> io::Result<File> {
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let scratch = open(self.scratch(), flags, Mode::empty())?;
        let open_inner = |parent, name| openat(parent, name, flags, Mode::empty());
        Ok(path.iter().try_fold(scratch, open_inner)?.into())
    }

    /// Where the holder of the lock gathers files.
    pub(super) fn draft(&self) -> PathBuf {
        self.run.join("draft")
    }

    /// Replaces what a crash may have left there.
    pub(super) fn create_draft(&self) -> Result<PathBuf> {
        let draft = self.draft();
        remove(&draft)?;
        DirBuilder::new().mode(PRIVATE).create(&draft).at(&draft)?;
        Ok(draft)
    }

    pub(super) fn for_user(&self, name: &str) -> String {
        self.user.as_ref().map_or_else(|| name.to_owned(), |user| format!("{name}@{user}"))
    }
}

pub(super) fn path_of(home: &Home, run: &RunKey) -> PathBuf {
    home.runs().join(run.to_string())
}

/// Where a keeper that begins with this attempt shows its jobs their logs.
pub(super) fn log_folder(run: &Path, first: &AttemptFiles) -> PathBuf {
    run.join(format!("log-{}", first.name))
}

/// The engine holds this lock whenever it adds project files to a run's folder, or takes them out.
pub(super) fn lock(run: &Path) -> Result<File> {
    File::open(run).and_then(|folder| folder.lock().map(|()| folder)).at(run)
}

/// Removes the files that a dead keeper made for its attempt. They may hold passwords.
pub(super) fn remove_scratch_files(run: &Path, attempt: &str) {
    let prefix = format!("{attempt}.");
    for entry in WalkDir::new(run).min_depth(2).max_depth(2).into_iter().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

pub(super) fn remove(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        // A job may have made its own folders read-only.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            for entry in WalkDir::new(folder)
                .into_iter()
                .flatten()
                .filter(|entry| entry.file_type().is_dir())
            {
                fs::set_permissions(entry.path(), Permissions::from_mode(PRIVATE))
                    .at(entry.path())?;
            }
            fs::remove_dir_all(folder).at(folder)
        }
        removed => removed.at(folder),
    }
}
