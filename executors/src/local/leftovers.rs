//! Copies what the jobs of an earlier run have left in their folder.
//!
//! The engine is not confined, and a job may change that folder meanwhile. So every entry is opened
//! relative to its parent's descriptor, and no link is ever followed.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use dagferry_base::message;
use dagferry_engine::Digest;
use rustix::fs::{CWD, Dir, Mode, OFlags, openat, readlinkat};
use rustix::io::Errno;
use walkdir::WalkDir;

const MAX_DEPTH: usize = 200;

/// Copies the entries of `source` that neither `target` nor `except` has.
pub(super) fn copy_leftovers(source: &Path, target: &Path, except: &Path) -> io::Result<()> {
    copy(CWD, source.as_os_str(), target, except, 0)
}

/// Removes the files that two uploads have alike from both. A job may have edited or deleted them.
pub(super) fn remove_common_files(new: &Path, old: &Path) -> io::Result<()> {
    for entry in WalkDir::new(new) {
        let entry = entry?;
        let twin = old.join(entry.path().strip_prefix(new).map_err(io::Error::other)?);
        if entry.file_type().is_file() && twin.is_file() && are_alike(entry.path(), &twin)? {
            fs::remove_file(entry.path()).and_then(|()| fs::remove_file(&twin))?;
        }
    }
    Ok(())
}

fn are_alike(one: &Path, other: &Path) -> io::Result<bool> {
    let outline = |path: &Path| path.metadata().map(|it| (it.len(), it.permissions()));
    let digest = |path| Digest::of_file(path).map_err(io::Error::other);
    Ok(outline(one)? == outline(other)? && digest(one)? == digest(other)?)
}

fn copy(
    parent: BorrowedFd<'_>,
    name: &OsStr,
    target: &Path,
    except: &Path,
    depth: usize,
) -> io::Result<()> {
    if depth > MAX_DEPTH {
        return Err(io::Error::other(message!("job-folders-too-deep", limit = MAX_DEPTH).local()));
    }
    let is_new = target.symlink_metadata().is_err() && except.symlink_metadata().is_err();
    // Without NONBLOCK, a named pipe would never open.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut source = match openat(parent, name, flags, Mode::empty()) {
        Err(Errno::LOOP) if is_new && depth > 0 => {
            let points_to = readlinkat(parent, name, Vec::new())?;
            return symlink(OsStr::from_bytes(points_to.as_bytes()), target);
        }
        // A link that the upload replaces, a socket, or a file that a job has locked or just removed.
        Err(Errno::LOOP | Errno::NXIO | Errno::ACCESS | Errno::NOENT) if depth > 0 => return Ok(()),
        opened => File::from(opened?),
    };
    let metadata = source.metadata()?;
    let mode = metadata.permissions().mode() & 0o777;
    if metadata.is_file() && is_new {
        let mut copied = File::create_new(target)?;
        io::copy(&mut source, &mut copied)?;
        copied.set_modified(metadata.modified()?)?;
        copied.set_permissions(Permissions::from_mode(mode | 0o400))?;
    } else if metadata.is_dir() && !target.is_file() {
        if !target.exists() {
            fs::create_dir(target)?;
            fs::set_permissions(target, Permissions::from_mode(mode | 0o700))?;
        }
        for entry in Dir::read_from(&source)? {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            if name != "." && name != ".." {
                copy(source.as_fd(), name, &target.join(name), &except.join(name), depth + 1)?;
            }
        }
    }
    Ok(())
}
