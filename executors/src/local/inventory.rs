//! What a folder held when it was made, to tell later which parts nobody has changed.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::{Advice, fadvise};

/// The user and group that a run's files belong to, unless they are the engine's.
pub(super) type Owner = Option<(u32, u32)>;

/// Files and whole folders, by their whole paths. None lies inside another.
pub(super) type Parts = HashMap<PathBuf, Inventory>;

pub(super) type Entries = Vec<(OsString, Inventory)>;

/// A file, or a folder with all that is in it.
pub(super) struct Inventory {
    stamp: Stamp,
    entries: Entries,
}

/// Every write, rename, link or change of mode sets the ctime, and no job can set it back.
#[derive(PartialEq, Eq)]
struct Stamp {
    inode: u64,
    size: u64,
    ctime: (i64, i64),
}

impl From<Metadata> for Stamp {
    fn from(file: Metadata) -> Self {
        Self { inode: file.ino(), size: file.size(), ctime: (file.ctime(), file.ctime_nsec()) }
    }
}

impl Inventory {
    /// Gives new files to their owner, flushes them to disk, and lists them. The parts in `reused`
    /// have been through all that before.
    pub(super) fn seal(path: &Path, owner: Owner, mut reused: Parts) -> io::Result<Self> {
        let mut new = Vec::new();
        let inventory = Self::list(path, owner, &mut reused, &mut new)?;
        // After a power cut, a script that had not reached the disk would be empty, and succeed.
        new.iter().try_for_each(|path| File::open(path)?.sync_all()).map(|()| inventory)
    }

    fn list(
        path: &Path,
        owner: Owner,
        reused: &mut Parts,
        new: &mut Vec<PathBuf>,
    ) -> io::Result<Self> {
        if let Some(part) = reused.remove(path) {
            return Ok(part);
        }
        let (kind, mut entries) = (path.symlink_metadata()?.file_type(), Vec::new());
        if kind.is_dir() {
            for entry in fs::read_dir(path)? {
                let entry = entry?;
                entries.push((entry.file_name(), Self::list(&entry.path(), owner, reused, new)?));
            }
        } else if kind.is_file() {
            // This starts the writing, so that the flushes do not wait for the disk one by one.
            fadvise(File::open(path)?, 0, None, Advice::DontNeed)?;
        }
        if let Some((user, group)) = owner {
            lchown(path, Some(user), Some(group))?;
        }
        new.extend((!kind.is_symlink()).then(|| path.to_owned()));
        Ok(Self { stamp: path.symlink_metadata()?.into(), entries })
    }

    pub(super) fn into_entry(self, name: &str) -> Option<Self> {
        self.entries.into_iter().find_map(|(found, entry)| (found == name).then_some(entry))
    }

    /// To rename it has changed its stamp.
    pub(super) fn moved_to(self, path: &Path) -> io::Result<Self> {
        Ok(Self { stamp: path.symlink_metadata()?.into(), ..self })
    }

    pub(super) fn bytes(&self) -> u64 {
        self.entries
            .iter()
            .map(|(_, entry)| entry.bytes())
            .reduce(u64::saturating_add)
            .unwrap_or(self.stamp.size)
    }

    /// Counts the files and the empty folders.
    pub(super) fn leaves(&self) -> usize {
        self.entries.iter().map(|(_, entry)| entry.leaves()).sum::<usize>().max(1)
    }

    /// The largest parts inside the folder `root` that are as they were, by the folder that holds them.
    pub(super) fn unchanged_parts(self, root: &Path) -> Vec<(PathBuf, Entries)> {
        let (mut parts, mut changed) = (Vec::new(), vec![(PathBuf::new(), self)]);
        while let Some((folder, Self { entries, .. })) = changed.pop() {
            let path = root.join(&folder);
            let (same, other): (Entries, Entries) =
                entries.into_iter().partition(|(name, entry)| entry.is_unchanged(&path.join(name)));
            changed.extend(other.into_iter().map(|(name, entry)| (folder.join(name), entry)));
            parts.extend((!same.is_empty()).then_some((folder, same)));
        }
        parts
    }

    fn is_unchanged(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok_and(|now| self.stamp == now.into())
            && self.entries.iter().all(|(name, entry)| entry.is_unchanged(&path.join(name)))
    }
}

/// Waits until the file system's clock has moved on, since a change within the same tick as a stamp
/// would not show. Gives `false` if its ticks are too long to wait for.
pub(super) fn await_next_tick(folder: &File) -> io::Result<bool> {
    const MAX_TICK_MS: u32 = 20;

    let touch = || folder.set_modified(SystemTime::now()).and_then(|()| folder.metadata());
    let first = Stamp::from(touch()?).ctime;
    for _ in 0..MAX_TICK_MS {
        if Stamp::from(touch()?).ctime > first {
            return Ok(true);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(false)
}
