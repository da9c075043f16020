//! Files that are written to a hidden folder, and then renamed into the target.
//!
//! A staging folder is hidden in the target or, if that is missing, in its nearest ancestor:
//!
//! ```text
//! new/      the new files, under whatever part of the target's path is missing
//! old/      the files that they replace, moved here while publishing
//! journal   the new files' names; it exists only while the target is being changed
//! ```

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Mutex};

use dagferry_base::{ToMessage, message};
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::{Context, Error, Result};

use super::journal::{self, OLD, recover};
use crate::staging_folder::{self, JOURNAL, repair};
use crate::{Entry, FileSystem, FileWrite, Lock, Operation, Replaced, Staging, join, split};

const NEW: &str = "new";

pub(super) struct StagingFolder {
    fs: Arc<dyn FileSystem>,
    target: String,
    /// The folder that holds the staging folder.
    parent_folder: String,
    name: String,
    /// The way from `parent_folder` down to the target.
    missing: Vec<String>,
    files: Mutex<BTreeSet<String>>,
    /// Tells other loads that this one is alive.
    _lock: Lock,
}

impl Staging for StagingFolder {
    fn create(&self, name: &str) -> Result<Box<dyn FileWrite>> {
        lock(&self.files).insert(name.to_owned());
        self.fs
            .create(&join(&self.files_in(&self.root()), name))
            .map_err(self.failed(Operation::Write))
    }

    fn discard(&self, name: &str) -> Result<()> {
        lock(&self.files).remove(name);
        self.fs
            .remove(&join(&self.files_in(&self.root()), name))
            .map_err(self.failed(Operation::Write))
    }

    fn publish(&self, replaced: Replaced<'_>, job: &Context) -> Result<()> {
        self.verify()?;
        if self.publish_as_new_folder()? {
            return Ok(());
        }
        let folder_lock = repair(&*self.fs, &self.target, &recover(&*self.fs, &self.target), job)?;
        // A journal must lie in the folder that it is about, where the next load will look.
        let root = join(&self.target, &self.name);
        if !self.missing.is_empty() {
            self.fs.rename(&self.root(), &root).map_err(self.failed(Operation::Publish))?;
        }
        let old = self.claim_target(&root, &folder_lock, job).and_then(|()| {
            replaced(self.fs.list(&self.target).map_err(self.failed(Operation::List))?)
        });
        let published = match old {
            Ok(old)
                if self
                    .swap(&root, &old, &folder_lock)
                    .map_err(|error| self.outcome_unknown(&error))? =>
            {
                Ok(())
            }
            Ok(old) => self.move_files(&root, &old).map_err(self.failed(Operation::Publish)),
            Err(error) => Err(error),
        };
        let Err(error) = published else { return Ok(()) };
        match journal::roll_back(&*self.fs, &self.target, &root, &self.names()) {
            Ok(()) => Err(error),
            Err(_) => Err(self.outcome_unknown(&error)),
        }
    }

    /// The next load needs a staging folder that has a journal, to repair the target.
    fn clean_up(&self) -> Result<()> {
        let remove = |root: String| match self.fs.status(&join(&root, JOURNAL))? {
            None => self.fs.remove(&root),
            Some(_) => Ok(()),
        };
        let roots = BTreeSet::from([self.root(), join(&self.target, &self.name)]);
        roots.into_iter().try_for_each(remove).map_err(self.failed(Operation::RemoveStaged))
    }

    fn names(&self) -> Vec<String> {
        lock(&self.files).iter().cloned().collect()
    }
}

impl StagingFolder {
    /// Repairs what dead loads left in the target, and makes a new staging folder.
    pub(super) fn begin(fs: Arc<dyn FileSystem>, target: &str, job: &Context) -> Result<Self> {
        let (parent_folder, missing) =
            nearest_folder(&*fs, target).map_err(Operation::Write.failed(&*fs, target))?;
        if missing.is_empty() {
            journal::repair_parent(&*fs, target, job);
        }
        let _folder_lock = repair(&*fs, &parent_folder, &recover(&*fs, &parent_folder), job)?;
        let name = staging_folder::new_name();
        let root = join(&parent_folder, &name);
        let files = missing.iter().fold(join(&root, NEW), |path, name| join(&path, name));
        let claim = fs.create_folder(&files).and_then(|()| fs.try_lock(&root));
        let claim = claim.map_err(Operation::Write.failed(&*fs, &parent_folder))?;
        let target = target.to_owned();
        Ok(Self { fs, target, parent_folder, name, missing, files: Mutex::default(), _lock: claim })
    }

    fn verify(&self) -> Result<()> {
        let folder = self.files_in(&self.root());
        let staged = self.fs.sync_folder(&folder).and_then(|()| self.fs.list(&folder));
        let staged = staged.map_err(self.failed(Operation::ListStaged))?;
        if staged.into_iter().map(|entry| entry.name).collect::<BTreeSet<_>>() == *lock(&self.files)
        {
            return Ok(());
        }
        Err(Error::fatal(message!("files-staging-changed")).at(self.fs.url(&folder)))
    }

    /// One rename does it while some part of the target's path is still missing.
    fn publish_as_new_folder(&self) -> Result<bool> {
        let exists = |path: &str| self.fs.status(path).map(|entry| entry.is_some());
        let (mut from, mut parent) = (join(&self.root(), NEW), self.parent_folder.clone());
        for name in &self.missing {
            from = join(&from, name);
            let to = join(&parent, name);
            if !exists(&to).map_err(self.failed(Operation::Publish))? {
                let renamed = self.fs.rename(&from, &to);
                match renamed.and_then(|()| self.fs.sync_folder(&parent)) {
                    Ok(()) => return Ok(true),
                    Err(error) if !exists(&from).unwrap_or(false) => {
                        return Err(self.outcome_unknown(&error));
                    }
                    // Another load has just made this folder.
                    Err(_) if exists(&to).unwrap_or(false) => {}
                    Err(error) => return Err(self.failed(Operation::Publish)(error)),
                }
            }
            parent = to;
        }
        Ok(false)
    }

    /// Puts the journal in place. With no lock it is also the claim on the target.
    fn claim_target(&self, root: &str, folder_lock: &Lock, job: &Context) -> Result<()> {
        let (fs, write) = (&*self.fs, || self.write_journal(root));
        match folder_lock {
            Lock::Held(_) => write().map_err(self.failed(Operation::Publish)),
            _ => staging_folder::claim(fs, root, &write, &recover(fs, &self.target), job),
        }
    }

    fn write_journal(&self, root: &str) -> io::Result<()> {
        let (fs, draft) = (&*self.fs, join(root, "draft"));
        fs.create_folder(&join(root, OLD))?;
        let mut file = fs.create(&draft)?;
        file.write_all(&serde_json::to_vec(&self.names())?)?;
        file.close()?;
        fs.rename(&draft, &join(root, JOURNAL))?;
        fs.sync_folder(root)
    }

    /// Publishes in one step, if the store can and renames would show a state in between.
    fn swap(&self, root: &str, old: &[Entry], folder_lock: &Lock) -> io::Result<bool> {
        let new = self.names();
        let changed = old.iter().map(|entry| &entry.name).chain(&new);
        let is_swapped = changed.filter(|name| !name.starts_with('.')).count() > 1
            && !matches!(folder_lock, Lock::Busy)
            && self.fs.swap_files(&self.target, old, &self.files_in(root))?;
        if is_swapped {
            self.fs.remove(&join(root, JOURNAL))?;
        }
        Ok(is_swapped)
    }

    fn move_files(&self, root: &str, old: &[Entry]) -> io::Result<()> {
        let (fs, old_folder) = (&*self.fs, join(root, OLD));
        for Entry { name, .. } in old {
            fs.rename(&join(&self.target, name), &join(&old_folder, name))?;
        }
        for name in &self.names() {
            fs.rename(&join(&self.files_in(root), name), &join(&self.target, name))?;
        }
        fs.sync_folder(&self.target)?;
        fs.remove(&join(root, JOURNAL))?;
        fs.sync_folder(root)
    }

    fn root(&self) -> String {
        join(&self.parent_folder, &self.name)
    }

    fn files_in(&self, root: &str) -> String {
        self.missing.iter().fold(join(root, NEW), |path, name| join(&path, name))
    }

    fn failed(&self, operation: Operation) -> impl Fn(io::Error) -> Error {
        operation.failed(&*self.fs, &self.target)
    }

    fn outcome_unknown(&self, cause: &impl ToMessage) -> Error {
        Error::outcome_unknown(message!("files-publish-interrupted", cause = cause.to_message()))
            .at(self.fs.url(&self.target))
    }
}

/// The deepest folder on the path that exists, and the names below it.
fn nearest_folder(fs: &dyn FileSystem, target: &str) -> io::Result<(String, Vec<String>)> {
    let (mut folder, mut missing) = (target, Vec::new());
    loop {
        match (fs.status(folder)?, split(folder)) {
            (Some(entry), _) if entry.is_folder => return Ok((folder.to_owned(), missing)),
            (Some(_), _) => return Err(io::ErrorKind::NotADirectory.into()),
            (None, Some((_, "..")) | None) => return Err(io::ErrorKind::NotFound.into()),
            (None, Some((parent, name))) => {
                if name != "." {
                    missing.insert(0, name.to_owned());
                }
                folder = parent;
            }
        }
    }
}
