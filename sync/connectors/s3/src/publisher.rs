//! Each file is uploaded to its final key. Publishing completes the uploads, and then deletes the
//! old objects. A load's staging folder holds only records:
//!
//! ```text
//! uploads/NAME   the id of the upload to NAME
//! journal        what the publish adds and removes; it exists only while the target is being changed
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use dagferry_base::{ToMessage, message};
use dagferry_files::staging_folder::{self, JOURNAL};
use dagferry_files::{
    Entry, FileSystem, FileWrite, Operation, Publisher, Replaced, Staging, join, split,
};
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::{Context, Error, Guarantee, Result};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use crate::block_on;
use crate::bucket::{Bucket, CONCURRENT_REQUESTS, key};
use crate::transport::if_found;
use crate::upload::{Buffers, Upload};

const UPLOADS: &str = "uploads";

/// An object that an upload overwrites is in no list: it changes in one step, and must never go.
#[derive(Default, Deserialize, Serialize)]
struct Journal {
    new: BTreeSet<String>,
    old: BTreeSet<String>,
    old_folders: BTreeSet<String>,
}

impl Journal {
    fn read(bucket: &Bucket, root: &str) -> io::Result<Option<Self>> {
        staging_folder::read_journal(bucket, root, |journal: &Self| {
            journal.new.iter().chain(&journal.old).chain(&journal.old_folders).collect()
        })
    }

    fn write(&self, bucket: &Bucket, root: &str) -> io::Result<()> {
        bucket.put(&join(root, JOURNAL), serde_json::to_vec(self)?)
    }

    /// From then on the publish counts as done, since old objects may be gone.
    fn all_arrived(&self, entries: &[Entry]) -> bool {
        entries.iter().filter(|entry| self.is_new(entry)).count() == self.new.len()
    }

    fn is_new(&self, entry: &Entry) -> bool {
        !entry.is_folder && self.new.contains(&entry.name)
    }

    fn is_old(&self, entry: &Entry) -> bool {
        if entry.is_folder { &self.old_folders } else { &self.old }.contains(&entry.name)
    }

    /// Deletes the old objects or, to undo the publish, the new ones. The journal goes last.
    fn finish(&self, bucket: &Bucket, root: &str, is_undone: bool) -> io::Result<()> {
        let (target, _) = split(root).unwrap_or_default();
        let names = if is_undone { &self.new } else { &self.old };
        let mut keys =
            names.iter().map(|name| key(&join(target, name))).collect::<io::Result<Vec<_>>>()?;
        for folder in self.old_folders.iter().filter(|_| !is_undone) {
            keys.extend(bucket.keys_below(&join(target, folder))?);
        }
        bucket.delete(keys)?;
        bucket.delete(vec![key(&join(root, JOURNAL))?])
    }
}

impl Publisher for Bucket {
    fn guarantee(&self, _: &dyn FileSystem, _: &str) -> Guarantee {
        Guarantee::Idempotent
    }

    fn begin(
        &self,
        _: Arc<dyn FileSystem>,
        folder: &str,
        job: &Context,
    ) -> Result<Box<dyn Staging>> {
        staging_folder::repair(self, folder, &|root, _| recover(self, root), job)?;
        let root = join(folder, &staging_folder::new_name());
        // A login that may not delete would leave both the old objects and the new.
        let may_delete = key(&join(&root, JOURNAL)).and_then(|journal| self.delete(vec![journal]));
        may_delete.map_err(Operation::Write.failed(self, folder))?;
        Ok(Box::new(Uploads {
            bucket: self.clone(),
            target: folder.to_owned(),
            root,
            uploads: Mutex::default(),
            buffers: Arc::default(),
            is_published: AtomicBool::new(false),
        }))
    }

    /// During a publish, one of the two sets of objects is always whole.
    fn list_published(&self, _: &dyn FileSystem, folder: &str) -> io::Result<Option<Vec<Entry>>> {
        staging_folder::list_published(self, folder, &|root, entries| {
            match Journal::read(self, root)? {
                Some(it) if it.all_arrived(entries) => entries.retain(|entry| !it.is_old(entry)),
                Some(it) => entries.retain(|entry| !it.is_new(entry)),
                None => {}
            }
            Ok(true)
        })
    }
}

/// Finishes or undoes a publish, and gives true if it undid one. The uploads are aborted first, so
/// that a load which only seems dead cannot complete another.
fn recover(bucket: &Bucket, root: &str) -> io::Result<bool> {
    abort_uploads(bucket, root)?;
    let Some(journal) = Journal::read(bucket, root)? else { return Ok(false) };
    let (target, _) = split(root).unwrap_or_default();
    let is_undone = !journal.all_arrived(&bucket.list(target)?);
    journal.finish(bucket, root, is_undone).map(|()| is_undone)
}

fn abort_uploads(bucket: &Bucket, root: &str) -> io::Result<()> {
    let ((target, _), records) = (split(root).unwrap_or_default(), join(root, UPLOADS));
    for Entry { name, .. } in bucket.list(&records)? {
        let Some(mut record) = if_found(bucket.open(&join(&records, &name)))? else { continue };
        let mut id = String::new();
        record.read_to_string(&mut id)?;
        block_on(Upload::resume(key(&join(target, &name))?, id).abort(bucket))?;
    }
    Ok(())
}

struct Uploads {
    bucket: Bucket,
    target: String,
    root: String,
    uploads: Mutex<BTreeMap<String, Arc<Upload>>>,
    buffers: Arc<Buffers>,
    is_published: AtomicBool,
}

impl Staging for Uploads {
    fn create(&self, name: &str) -> Result<Box<dyn FileWrite>> {
        let (path, record) = (join(&self.target, name), join(&join(&self.root, UPLOADS), name));
        let writer = Upload::start(&self.bucket, &path, record, Arc::clone(&self.buffers));
        let writer = writer.map_err(self.failed(Operation::Write))?;
        lock(&self.uploads).insert(name.to_owned(), Arc::clone(&writer.upload));
        Ok(Box::new(writer))
    }

    /// Its record stays, so the clean-up aborts it.
    fn discard(&self, name: &str) -> Result<()> {
        lock(&self.uploads).remove(name);
        Ok(())
    }

    fn names(&self) -> Vec<String> {
        lock(&self.uploads).keys().cloned().collect()
    }

    fn publish(&self, replaced: Replaced<'_>, job: &Context) -> Result<()> {
        let (bucket, root) = (&self.bucket, &self.root);
        let journal =
            self.claim_target(replaced, job).inspect_err(|_| _ = recover(bucket, root))?;
        let uploads: Vec<_> = lock(&self.uploads).values().cloned().collect();
        let completed = stream::iter(&uploads).map(|upload| upload.complete(bucket));
        // No request may still be on its way when a failure is undone.
        let answers: Vec<_> = block_on(completed.buffer_unordered(CONCURRENT_REQUESTS).collect());
        let Some(error) = answers.into_iter().find_map(Result::err) else {
            self.is_published.store(true, Relaxed);
            return journal.finish(bucket, root, false).map_err(|it| self.outcome_unknown(&it));
        };
        // An upload may have been completed though its answer was lost.
        match recover(bucket, root) {
            _ if journal.new.len() < uploads.len() => Err(self.outcome_unknown(&error)),
            Ok(true) => Err(self.failed(Operation::Publish)(error)),
            Ok(false) if self.has_arrived(&journal) => Ok(()),
            _ => Err(self.outcome_unknown(&error)),
        }
    }

    /// The next load needs a staging folder that has a journal, to repair the target.
    fn clean_up(&self) -> Result<()> {
        let (bucket, root) = (&self.bucket, &self.root);
        let clean = || {
            let keys = bucket.keys_below(root)?;
            if keys.contains(&key(&join(root, JOURNAL))?) {
                return Ok(());
            }
            if !self.is_published.load(Relaxed) || keys.len() > lock(&self.uploads).len() {
                abort_uploads(bucket, root)?;
            }
            bucket.delete(keys)
        };
        clean().map_err(self.failed(Operation::RemoveStaged))
    }
}

impl Uploads {
    /// An empty journal keeps other loads away while the old objects are chosen.
    fn claim_target(&self, replaced: Replaced<'_>, job: &Context) -> Result<Journal> {
        let (bucket, root) = (&self.bucket, &self.root);
        let write_empty = || Journal::default().write(bucket, root);
        staging_folder::claim(bucket, root, &write_empty, &|root, _| recover(bucket, root), job)?;

        let entries = bucket.list(&self.target).map_err(self.failed(Operation::List))?;
        let staged = BTreeSet::from_iter(self.names());
        let mut journal = Journal { new: staged.clone(), ..Journal::default() };
        for file in entries.iter().filter(|entry| !entry.is_folder) {
            journal.new.remove(&file.name);
        }
        for Entry { name, is_folder, .. } in replaced(entries)? {
            if is_folder {
                journal.old_folders.insert(name);
            } else if !staged.contains(&name) {
                journal.old.insert(name);
            }
        }
        journal.write(bucket, root).map_err(self.failed(Operation::Publish))?;
        Ok(journal)
    }

    /// A journal is also gone if another load took this one for dead, and undid its publish.
    fn has_arrived(&self, journal: &Journal) -> bool {
        self.bucket.list(&self.target).is_ok_and(|entries| journal.all_arrived(&entries))
    }

    fn failed(&self, operation: Operation) -> impl Fn(io::Error) -> Error {
        operation.failed(&self.bucket, &self.target)
    }

    fn outcome_unknown(&self, cause: &io::Error) -> Error {
        Error::outcome_unknown(message!("s3-publish-interrupted", cause = cause.to_message()))
            .at(self.bucket.url(&self.target))
    }
}
