//! Takes over a folder with many unchanged entries and a few others, without moving each of the many.
//!
//! The few are set aside in a new folder, and the two folders change places.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, fchown, symlink};
use std::path::{Path, PathBuf};

use dagferry_engine::{IoContext, Result};
use rustix::fs::{CWD, Dir, RenameFlags, flistxattr, ioctl_getflags, renameat, renameat_with};

use super::inventory::{Entries, Owner};
use super::run_folder::{PROJECT, RunFolder, remove};

/// Fewer entries are moved one by one as quickly.
const MIN_ENTRIES: usize = 200;

/// Moves the project's folder `path` to `target`, with only its `unchanged` entries. If it gives
/// `false`, all is as it was.
pub(super) fn take_folder(
    run: &RunFolder,
    owner: Owner,
    path: &Path,
    unchanged: &Entries,
    target: &Path,
) -> Result<bool> {
    if unchanged.len() < MIN_ENTRIES {
        return Ok(false);
    }
    // It fails if a job has made a folder read-only, for example.
    let is_taken = swap(run, owner, &Path::new(PROJECT).join(path), unchanged, target);
    put_back(run).map(|()| is_taken.unwrap_or(false))
}

fn swap(
    run: &RunFolder,
    owner: Owner,
    path: &Path,
    unchanged: &Entries,
    target: &Path,
) -> io::Result<bool> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return Ok(false) };
    let (parent, folder) = (run.open_folder(parent)?, run.open_folder(path)?);
    let known = unchanged.iter().map(|(name, _)| name.as_bytes());
    let known: HashSet<&[u8]> = known.chain([&b"."[..], b".."]).collect();
    let mut others = Vec::new();
    for entry in Dir::read_from(&folder)? {
        let entry = entry?;
        if !known.contains(entry.file_name().to_bytes()) {
            others.push(OsStr::from_bytes(entry.file_name().to_bytes()).to_owned());
        }
    }

    let aside = Aside::of(run);
    fs::create_dir_all(&aside.entries)?;
    let new = File::open(&aside.entries)?;
    owner.map_or(Ok(()), |(user, group)| fchown(&new, Some(user), Some(group)))?;
    if others.len() > unchanged.len() || attributes(&new)? != attributes(&folder)? {
        return Ok(false);
    }
    symlink(path, &aside.origin)?;
    File::open(run.aside())?.sync_all()?;
    let modified = folder.metadata()?.modified()?;
    others.iter().try_for_each(|name| renameat(&folder, name, &new, name))?;
    new.set_modified(modified).and_then(|()| new.sync_all())?;
    renameat_with(&parent, name, CWD, &aside.entries, RenameFlags::EXCHANGE)?;
    parent.sync_all()?;
    target.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(&aside.entries, target).map(|()| true)
}

/// Ends a swap that has failed or was cut short. Before and after the folders change places, what
/// lies aside belongs in the finished run's folder. The caller holds that run's lock.
pub(super) fn put_back(run: &RunFolder) -> Result<()> {
    let Aside { entries, origin } = Aside::of(run);
    if let (Ok(path), true) = (fs::read_link(origin), entries.exists()) {
        let move_all = || {
            let folder = run.open_folder(&path)?;
            for entry in entries.read_dir()? {
                let entry = entry?;
                renameat(CWD, entry.path(), &folder, entry.file_name())?;
            }
            folder.sync_all()
        };
        move_all().at(&entries)?;
    }
    remove(&run.aside())
}

struct Aside {
    entries: PathBuf,
    /// A link whose text is the path that they came from, within the scratch folder.
    origin: PathBuf,
}

impl Aside {
    fn of(run: &RunFolder) -> Self {
        Self { entries: run.aside().join("entries"), origin: run.aside().join("origin") }
    }
}

/// What a job may have changed about a folder itself, and the next run must not inherit.
fn attributes(folder: &File) -> io::Result<impl PartialEq> {
    /// ext4 sets it by itself on a large folder.
    const INDEXED: u32 = 0x1000;

    let mut names = vec![0; 4096];
    let length = flistxattr(folder, &mut names[..])?;
    names.truncate(length);
    let flags = ioctl_getflags(folder).ok().map(|flags| flags.bits() & !INDEXED);
    folder.metadata().map(|it| (it.mode(), it.uid(), it.gid(), flags, names))
}
