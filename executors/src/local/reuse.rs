//! A new run of a large project takes over the files that a finished run has not changed, and unpacks only the rest.
//!
//! The files are moved, so no two runs ever share one. What the finished run has written stays where
//! it is. A list of what was taken stays too, from which its folder is made whole for a re-run.
//!
//! Only this process knows which copies can be reused. After a restart, the first run unpacks anew.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use dagferry_engine::{Digest, IoContext, ProjectId, Result, sync_folder};
use rustix::fs::{AtFlags, CWD, renameat, statat};

use super::inventory::{Inventory, Owner, Parts};
use super::run_folder::{PROJECT, RunFolder, remove};
use super::swap;

/// A small project is unpacked for each run. That costs little, and its finished runs stay whole.
pub(super) fn is_worthwhile(project: &Inventory) -> bool {
    project.leaves() > 200 || project.bytes() > 1 << 20
}

/// One run's copy of an upload.
pub(super) struct ProjectCopy {
    pub(super) folder: RunFolder,
    pub(super) project: ProjectId,
    pub(super) owner: Owner,
    pub(super) archive: Digest,
    pub(super) inventory: Inventory,
}

/// The copies that later runs may take from.
#[derive(Default)]
pub(super) struct Copies(Mutex<State>);

#[derive(Default)]
struct State {
    in_use: Vec<ProjectCopy>,
    free: Vec<ProjectCopy>,
}

impl Copies {
    pub(super) fn add(&self, copy: ProjectCopy) {
        self.state().in_use.push(copy);
    }

    /// The run with this folder has ended.
    pub(super) fn release(&self, run: &Path) {
        let State { in_use, free } = &mut *self.state();
        free.extend(in_use.extract_if(.., |copy| copy.folder.run == run));
    }

    /// From now on, no run begins to take from this one. One that has begun holds the folder's lock.
    pub(super) fn withdraw(&self, run: &Path) {
        let State { in_use, free } = &mut *self.state();
        for copies in [in_use, free] {
            copies.retain(|copy| copy.folder.run != run);
        }
    }

    /// Gives a free copy, and the lock of its folder. Those of the project's other uploads are forgotten.
    pub(super) fn take(
        &self,
        project: ProjectId,
        owner: Owner,
        archive: &Digest,
    ) -> Option<(ProjectCopy, File)> {
        let free = &mut self.state().free;
        free.retain(|copy| copy.project != project || copy.archive == *archive);
        let found = free.iter().position(|copy| (copy.project, copy.owner) == (project, owner))?;
        let copy = free.remove(found);
        let lock = File::open(&copy.folder.run).ok()?;
        lock.try_lock().ok().map(|()| (copy, lock))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ProjectCopy {
    /// Moves its unchanged parts into a new folder, and gives them.
    pub(super) fn move_into(self, target: &Path) -> Result<Parts> {
        let Self { folder, inventory, owner, .. } = self;
        let unchanged = inventory.unchanged_parts(&folder.project());
        let paths = unchanged
            .iter()
            .flat_map(|(parent, all)| all.iter().map(|(name, _)| parent.join(name)));
        write_list(&folder, paths)?;
        let mut moved = Parts::new();
        // What cannot be moved, as from a folder that a job made read-only, is left to be unpacked.
        for (parent, entries) in unchanged {
            let path = target.join(&parent).components().collect::<PathBuf>();
            if swap::take_folder(&folder, owner, &parent, &entries, &path)? {
                moved.extend(entries.into_iter().map(|(name, part)| (path.join(name), part)));
                continue;
            }
            let Ok(from) = folder.open_folder(&Path::new(PROJECT).join(&parent)) else { continue };
            let to = fs::create_dir_all(&path).and_then(|()| File::open(&path)).at(&path)?;
            for (name, part) in entries {
                if renameat(&from, &name, &to, &name).is_ok() {
                    let path = path.join(name);
                    moved.insert(path.clone(), part.moved_to(&path).at(path)?);
                }
            }
        }
        Ok(moved)
    }
}

/// Unpacks what a later run has taken from this folder, whose lock the caller holds.
pub(super) fn restore(folder: &RunFolder, upload: &File, owner: Owner) -> Result<()> {
    let (list, draft) = (folder.taken_list(), folder.draft());
    let bytes = match fs::read(&list) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        bytes => bytes.at(&list)?,
    };
    // A crash may have cut the last path short. Nothing was taken then.
    let taken = bytes.split_inclusive(|&byte| byte == 0).filter_map(|it| it.strip_suffix(&[0]));
    let taken: BTreeSet<&Path> = taken.map(|path| OsStr::from_bytes(path).as_ref()).collect();

    let files = folder.create_draft()?.join(PROJECT);
    let is_taken = |path: &Path| path.ancestors().any(|part| taken.contains(part));
    dagferry_flows::unpack_only(upload, &files, is_taken)?;
    Inventory::seal(&files, owner, Parts::new()).at(&files)?;
    let mut by_parent = BTreeMap::<_, Vec<_>>::new();
    for (parent, name) in taken.iter().filter_map(|path| path.parent().zip(path.file_name())) {
        by_parent.entry(parent).or_default().push(name);
    }
    for (parent, names) in by_parent {
        // Somebody may have removed it by hand.
        let Ok(to) = folder.open_folder(&Path::new(PROJECT).join(parent)) else { continue };
        let is_missing = |name: &&OsStr| statat(&to, *name, AtFlags::SYMLINK_NOFOLLOW).is_err();
        for name in names.into_iter().filter(is_missing) {
            renameat(CWD, files.join(parent).join(name), &to, name).at(folder.project())?;
        }
        to.sync_all().at(folder.project())?;
    }
    fs::remove_file(&list).at(&list)?;
    remove(&draft)
}

fn write_list(folder: &RunFolder, paths: impl Iterator<Item = PathBuf>) -> Result<()> {
    let list = folder.taken_list();
    let bytes: Vec<u8> =
        paths.flat_map(|path| path.into_os_string().into_vec().into_iter().chain([0])).collect();
    let mut file =
        File::options().write(true).create_new(true).mode(0o600).open(&list).at(&list)?;
    file.write_all(&bytes).and_then(|()| file.sync_data()).at(&list)?;
    sync_folder(&folder.run)
}
