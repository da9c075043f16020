//! The hidden folders in which loads keep their work: whose they are, when their load is dead, and
//! how loads take turns to publish. What a folder holds, and how it is repaired, is up to the
//! [`Publisher`](crate::Publisher).

use std::collections::BTreeSet;
use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::time::{Duration, Instant, SystemTime};
use std::{io, thread};

use dagferry_base::{ToMessage, message};
use dagferry_sync_core::{Context, Error, Result};
use md5::{Digest, Md5};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::de::DeserializeOwned;

use crate::{Entry, FileSystem, Lock, Operation, join, split};

const PREFIX: &str = ".dagferry-";
/// The file that a staging folder has only while its load changes the target.
pub const JOURNAL: &str = "journal";

/// How long to wait for another load to finish publishing.
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// How often a reader lists a folder that keeps changing under a load.
const MAX_LISTINGS: usize = 5;

/// With no lock to test, a load on another host counts as dead after this long without a change.
const MAX_IDLE_WHILE_WRITING: Duration = Duration::from_secs(24 * 3600);
const MAX_IDLE_WHILE_PUBLISHING: Duration = Duration::from_secs(600);

/// Ends the work of the dead load with this staging folder, and removes its journal. It is given the
/// target's entries, and gives true if it undid a publish.
pub type Recover<'a> = &'a dyn Fn(&str, &[Entry]) -> io::Result<bool>;

pub fn new_name() -> String {
    format!("{PREFIX}{}-{}-{}", this_host(), std::process::id(), uuid::Uuid::new_v4().simple())
}

/// Names the space in which process ids are unique: containers may share a host name.
fn this_host() -> String {
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    let host = Md5::new().chain_update(rustix::system::uname().nodename().to_bytes());
    hex::encode(&host.chain_update(namespace.as_os_str().as_encoded_bytes()).finalize()[..4])
}

/// Locks the folder, and repairs it. Other loads wait until the lock is dropped.
pub fn repair(
    fs: &dyn FileSystem,
    folder: &str,
    recover: Recover<'_>,
    job: &Context,
) -> Result<Lock> {
    let failed = Operation::Repair.failed(fs, folder);
    let start = Instant::now();
    loop {
        let folder_lock = fs.try_lock(folder).map_err(Operation::Write.failed(fs, folder))?;
        if matches!(folder_lock, Lock::Held(_)) && fs.finish_swap(folder).map_err(&failed)? {
            continue;
        }
        // A script may hold the folder's lock for its own ends, as `flock DIR` does.
        let overdue = start.elapsed() > LOCK_TIMEOUT;
        if overdue || !matches!(folder_lock, Lock::Busy) {
            if remove_dead(fs, folder, recover, job).map_err(&failed)? {
                return Ok(folder_lock);
            }
            if overdue {
                return Err(Error::transient(message!("files-folder-busy")).at(fs.url(folder)));
            }
        }
        job.check_cancelled()?;
        thread::sleep(POLL_INTERVAL);
    }
}

/// Puts the journal of the staging folder `root` in place, as its claim on the target. Of two loads
/// that write theirs at once, at least one sees the other's, and steps back.
pub fn claim(
    fs: &dyn FileSystem,
    root: &str,
    write_journal: &dyn Fn() -> io::Result<()>,
    recover: Recover<'_>,
    job: &Context,
) -> Result<()> {
    let (target, own) = split(root).unwrap_or_default();
    let failed = Operation::Publish.failed(fs, target);
    loop {
        write_journal().map_err(&failed)?;
        if !has_other_journal(fs, target, own).map_err(&failed)? {
            return Ok(());
        }
        fs.remove(&join(root, JOURNAL)).map_err(&failed)?;
        thread::sleep(Duration::from_millis(fastrand::u64(..200)));
        repair(fs, target, recover, job)?;
    }
}

/// The folder's entries for a reader. `view` is given a staging folder and the entries; it may take
/// some out, and gives false if they cannot be read now.
pub fn list_published(
    fs: &dyn FileSystem,
    folder: &str,
    view: &dyn Fn(&str, &mut Vec<Entry>) -> io::Result<bool>,
) -> io::Result<Option<Vec<Entry>>> {
    let mut before = None;
    for _ in 0..MAX_LISTINGS {
        let mut entries = fs.list(folder)?;
        let staging = entries.iter().filter(|entry| is_staging(entry));
        let roots: Vec<_> = staging.map(|entry| join(folder, &entry.name)).collect();
        for root in &roots {
            if !view(root, &mut entries)? {
                return Ok(None);
            }
        }
        // A publish may have ended between the listing and the look for its journal.
        let names = entries.iter().map(|entry| &entry.name).filter(|name| !name.starts_with('.'));
        let names = Some(names.cloned().collect::<BTreeSet<_>>());
        if roots.is_empty() || names == before {
            return Ok(Some(entries));
        }
        before = names;
    }
    Ok(None)
}

/// The journal of the staging folder `root`. The `names` in it must be those of the target's entries.
pub fn read_journal<T: DeserializeOwned>(
    fs: &dyn FileSystem,
    root: &str,
    names: impl FnOnce(&T) -> Vec<&String>,
) -> io::Result<Option<T>> {
    let path = join(root, JOURNAL);
    let opened = fs.status(&path).and_then(|entry| entry.map(|_| fs.open(&path)).transpose());
    let file = match opened {
        Ok(Some(file)) => file,
        Ok(None) => return Ok(None),
        Err(error) if error.kind() == NotFound => return Ok(None),
        Err(error) => return Err(error),
    };
    let journal = serde_json::from_reader(io::BufReader::new(file))?;
    let is_foreign = |name: &String| {
        matches!(&name[..], "" | "." | "..") || name.starts_with(PREFIX) || name.contains('/')
    };
    if names(&journal).into_iter().any(is_foreign) {
        return Err(io::Error::other(
            message!("files-journal-damaged", url = fs.url(&path)).local(),
        ));
    }
    Ok(Some(journal))
}

fn has_other_journal(fs: &dyn FileSystem, folder: &str, own: &str) -> io::Result<bool> {
    for other in fs.list(folder)?.iter().filter(|entry| is_staging(entry) && entry.name != own) {
        if has_journal(fs, &join(folder, &other.name))? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn has_journal(fs: &dyn FileSystem, root: &str) -> io::Result<bool> {
    match fs.status(&join(root, JOURNAL)) {
        Err(error) if error.kind() == PermissionDenied => Ok(false),
        status => Ok(status?.is_some()),
    }
}

/// Gives false if a running load is publishing.
pub(crate) fn remove_dead(
    fs: &dyn FileSystem,
    folder: &str,
    recover: Recover<'_>,
    job: &Context,
) -> io::Result<bool> {
    let entries = fs.list(folder)?;
    let mut is_idle = true;
    for staging in entries.iter().filter(|entry| is_staging(entry)) {
        let root = join(folder, &staging.name);
        // What cannot be examined is another user's, or has just been removed by its owner.
        let dead = is_dead(fs, &root, staging).unwrap_or(false);
        if !dead {
            is_idle &= !has_journal(fs, &root)?;
            continue;
        }
        if recover(&root, &entries)? {
            job.warn(message!("files-publish-rolled-back").at(fs.url(folder)));
        }
        match fs.remove(&root) {
            Ok(()) => job.info(message!("files-staging-removed", url = fs.url(&root))),
            Err(error) => job.warn(Operation::Remove.failed(fs, &root)(error).to_message()),
        }
    }
    Ok(is_idle)
}

fn is_staging(entry: &Entry) -> bool {
    entry.is_folder && owner(&entry.name).is_some()
}

/// The host and the process that `new_name` wrote.
fn owner(name: &str) -> Option<(&str, Pid)> {
    let (host, rest) = name.strip_prefix(PREFIX)?.split_once('-')?;
    let (pid, id) = rest.split_once('-')?;
    uuid::Uuid::try_parse(id).ok()?;
    Some((host, Pid::from_raw(pid.parse().ok()?)?))
}

fn is_dead(fs: &dyn FileSystem, root: &str, staging: &Entry) -> io::Result<bool> {
    Ok(match (fs.try_lock(root)?, owner(&staging.name)) {
        (Lock::Held(_), _) => true,
        (Lock::Busy, _) => false,
        (_, Some((host, pid)))
            if host == this_host() && test_kill_process(pid) == Err(Errno::SRCH) =>
        {
            true
        }
        _ => match fs.status(&join(root, JOURNAL))? {
            Some(journal) => age(journal.modified) > MAX_IDLE_WHILE_PUBLISHING,
            None => age(last_change(fs, root, staging)?) > MAX_IDLE_WHILE_WRITING,
        },
    })
}

fn last_change(fs: &dyn FileSystem, path: &str, entry: &Entry) -> io::Result<SystemTime> {
    let inside = if entry.is_folder { fs.list(path)? } else { Vec::new() };
    inside.iter().try_fold(entry.modified, |latest, entry| {
        Ok(latest.max(last_change(fs, &join(path, &entry.name), entry)?))
    })
}

fn age(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_default()
}
