//! The list of a publish's new files, by which one that died half way is undone.

use std::io;

use dagferry_base::ToMessage;
use dagferry_sync_core::Context;

use crate::staging_folder::{self, JOURNAL};
use crate::{Entry, FileSystem, Lock, Operation, join, split};

pub(super) const OLD: &str = "old";

/// The [`Recover`](staging_folder::Recover) of loads into `folder`.
pub(super) fn recover<'a>(
    fs: &'a dyn FileSystem,
    folder: &'a str,
) -> impl Fn(&str, &[Entry]) -> io::Result<bool> + 'a {
    move |root, entries| match read(fs, root)? {
        Some(names) if !all_arrived(&names, entries) => {
            roll_back(fs, folder, root, &names).map(|()| true)
        }
        Some(_) => fs.remove(&join(root, JOURNAL)).map(|()| false),
        None => Ok(false),
    }
}

/// A load that died before its target existed left its staging folder one level up.
pub(super) fn repair_parent(fs: &dyn FileSystem, target: &str, job: &Context) {
    let Some((parent, _)) = split(target) else { return };
    let removed = fs.try_lock(parent).and_then(|folder_lock| match folder_lock {
        Lock::Busy => Ok(false),
        _ => staging_folder::remove_dead(fs, parent, &recover(fs, parent), job),
    });
    if let Err(error) = removed {
        job.debug(Operation::Repair.failed(fs, parent)(error).to_message());
    }
}

/// The folder's entries, unless a load is half way through publishing there.
pub(super) fn list_published(fs: &dyn FileSystem, folder: &str) -> io::Result<Option<Vec<Entry>>> {
    staging_folder::list_published(fs, folder, &|root, entries| {
        Ok(read(fs, root)?.is_none_or(|names| all_arrived(&names, entries)))
    })
}

/// Is idempotent, and can be interrupted at any point.
pub(super) fn roll_back(
    fs: &dyn FileSystem,
    target: &str,
    root: &str,
    new: &[String],
) -> io::Result<()> {
    for name in new {
        fs.remove(&join(target, name))?;
    }
    let old_folder = join(root, OLD);
    if fs.status(&old_folder)?.is_some() {
        for Entry { name, .. } in fs.list(&old_folder)? {
            fs.rename(&join(&old_folder, &name), &join(target, &name))?;
        }
    }
    fs.sync_folder(target)?;
    fs.remove(&join(root, JOURNAL))
}

/// The old files leave before the new ones come, so then only the cleaning up was cut short.
fn all_arrived(names: &[String], entries: &[Entry]) -> bool {
    let arrived = entries.iter().filter(|entry| names.binary_search(&entry.name).is_ok());
    !names.is_empty() && arrived.count() == names.len()
}

/// The new files' names, sorted.
fn read(fs: &dyn FileSystem, root: &str) -> io::Result<Option<Vec<String>>> {
    staging_folder::read_journal(fs, root, |names: &Vec<String>| names.iter().collect())
}
