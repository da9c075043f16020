//! Which paths a confined job may not see, or only read.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use dagferry_base::ToMessage;
use dagferry_engine::Home;
use rustix::fs::{Access, access};
use rustix::process::geteuid;

use super::Plan;

pub(super) struct View {
    /// Without links, and none inside another.
    pub(super) hidden: Vec<PathBuf>,
    /// Exceptions within the hidden folders, spelt as the job knows them.
    pub(super) open: Vec<PathBuf>,
    /// The attempt's log, which lies in a hidden folder too.
    pub(super) own_log: PathBuf,
    /// Outside the hidden folders, and without links.
    pub(super) read_only: Vec<PathBuf>,
    pub(super) home: Home,
}

impl View {
    pub(super) fn of(plan: &Plan) -> io::Result<Self> {
        let home = home_of(plan)?;
        let mut real = RealPaths::default();
        let root = real.of(home.root())?;
        let mut hidden = Vec::new();
        for path in home.protected_paths().iter().chain(&plan.also_hidden) {
            match real.of(path) {
                // What the server cannot reach, its jobs cannot reach either.
                Err(error) if is_absent_or_denied(&error) => {}
                real => hidden.push(real?),
            }
        }
        let mut open: Vec<_> = plan.own_folders.iter().filter(|it| it.exists()).cloned().collect();

        // Hiding all of the home also hides a settings file that an editor replaces while the job
        // runs. But in the user's own home folder, jobs must be able to create files.
        let users_home = std::env::home_dir().and_then(|folder| folder.canonicalize().ok());
        if users_home.as_ref() != Some(&root) && root.parent().is_some() {
            let entries = root.read_dir()?.flatten().map(|entry| entry.path());
            open.extend(entries.filter(|entry| is_foreign(entry, &hidden, &mut real)));
            hidden.push(root);
        }
        hidden.sort();
        hidden.dedup_by(|inner, outer| inner.starts_with(outer));

        let program = plan.program.iter().filter(|program| can_replace(program));
        let read_only = program.chain(&plan.cgroups).cloned().collect();
        Ok(Self { hidden, open, own_log: plan.own_log.clone(), read_only, home })
    }

    /// Every folder that a protected path lies in, parents first.
    pub(super) fn folders_above(&self) -> BTreeSet<&Path> {
        self.hidden.iter().chain(&self.read_only).flat_map(|it| it.ancestors().skip(1)).collect()
    }

    /// Whether a command or the like names a path that the job cannot reach.
    pub(super) fn hides_path_in(&self, text: &str) -> bool {
        let is_open = |path: &str| {
            self.open
                .iter()
                .chain([&self.own_log])
                .any(|it| path.starts_with(&*it.to_string_lossy()))
        };
        self.hidden.iter().filter_map(|hidden| hidden.to_str()).any(|hidden| {
            let mut paths = text.match_indices(hidden).map(|(start, _)| &text[start..]);
            paths.any(|path| {
                !path[hidden.len()..].starts_with(char::is_alphanumeric) && !is_open(path)
            })
        })
    }
}

pub(super) fn home_of(plan: &Plan) -> io::Result<Home> {
    Home::at(&plan.home).map_err(|error| io::Error::other(error.to_message().local()))
}

/// Tells a file from one that takes its place, even if that gets the same inode number.
#[derive(PartialEq)]
pub(super) struct FileId {
    device: u64,
    inode: u64,
    born: SystemTime,
}

impl FileId {
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        let file = path.metadata()?;
        let born = file.created().or_else(|_| file.modified())?;
        Ok(Self { device: file.dev(), inode: file.ino(), born })
    }
}

/// Resolves links, but looks only once at the folders that many paths share.
#[derive(Default)]
struct RealPaths(HashMap<OsString, PathBuf>);

impl RealPaths {
    fn of(&mut self, path: &Path) -> io::Result<PathBuf> {
        if let Some(real) = self.0.get(path.as_os_str()) {
            return Ok(real.clone());
        }
        let real = match path.parent().zip(path.file_name()) {
            Some((parent, name))
                if path.is_absolute() && !path.symlink_metadata()?.is_symlink() =>
            {
                self.of(parent)?.join(name)
            }
            _ => path.canonicalize()?,
        };
        self.0.insert(path.into(), real.clone());
        Ok(real)
    }
}

/// Whether an entry of the home is something else that its owner keeps there, such as scripts.
fn is_foreign(entry: &Path, protected: &[PathBuf], real: &mut RealPaths) -> bool {
    let name = entry.file_name().unwrap_or_default().to_string_lossy();
    // Editors leave copies such as `.dagferry.toml.swp`.
    let is_copy = ["dagferry.toml", "global.properties"].iter().any(|file| name.contains(file));
    let is_apart =
        |real: PathBuf| !protected.iter().any(|it| real.starts_with(it) || it.starts_with(&real));
    !is_copy && real.of(entry).is_ok_and(is_apart)
}

fn can_replace(file: &Path) -> bool {
    let is_ours = |path: &Path| path.metadata().is_ok_and(|it| it.uid() == geteuid().as_raw());
    file.exists() && file.ancestors().any(|path| is_ours(path) || is_writable(path))
}

pub(super) fn is_writable(path: &Path) -> bool {
    access(path, Access::WRITE_OK).is_ok()
}

fn is_absent_or_denied(error: &io::Error) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    matches!(error.kind(), NotFound | NotADirectory | PermissionDenied)
}
