//! Unpacking a project's zip.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, OpenOptions};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use dagferry_base::{Message, message};
use zip::ZipArchive;

use crate::limits::{self, in_mib};
use crate::{Diagnostic, Place};

/// What Finder adds to a zip.
pub(crate) const MACOS_FOLDER: &str = "__MACOSX";
/// Left in the root of an unpacked zip whose files all lay in one folder, and holds its name.
pub(crate) const WRAPPER_MARKER: &str = ".dagferry-wrapper";

/// Unpacks into an empty folder, keeping execute bits. Nothing is written outside that folder, and
/// nothing at all unless the zip's index passes every check.
pub fn unpack(zip: impl Read + Seek, into: &Path) -> Result<(), Diagnostic> {
    unpack_only(zip, into, |_| true)
}

/// As [`unpack`], for the paths that are `wanted`. The folder may hold the others already.
pub fn unpack_only(
    mut zip: impl Read + Seek,
    into: &Path,
    wanted: impl Fn(&Path) -> bool,
) -> Result<(), Diagnostic> {
    let size = zip.seek(SeekFrom::End(0)).map_err(unreadable)?;
    if size > limits::ZIP_BYTES {
        return Err(refused(message!("zip-too-large", limit = in_mib(limits::ZIP_BYTES))));
    }
    let allowance = Cell::new(limits::ZIP_INDEX_BYTES);
    let opened = ZipArchive::new(Limited { reader: BufReader::new(zip), allowance: &allowance });
    let mut archive = opened.map_err(|error| match allowance.get() {
        0 => refused(message!("zip-index-too-large", limit = in_mib(limits::ZIP_INDEX_BYTES))),
        _ => unreadable(error),
    })?;
    allowance.set(u64::MAX);

    let entries = index(&archive, size)?;
    let failed = |name: &str, error: io::Error| {
        Place::file(name).fault(message!("zip-cannot-unpack", error)).caused_by(&error)
    };
    fs::create_dir_all(into).map_err(|error| failed("", error))?;
    for entry in entries.iter().filter(|entry| wanted(&entry.path)) {
        entry.write(&mut archive, into).map_err(|error| failed(&entry.name, error))?;
    }
    let wrapper = wrapping_folder(&entries).filter(|_| wanted(WRAPPER_MARKER.as_ref()));
    let marker = wrapper.map(|it| fs::write(into.join(WRAPPER_MARKER), it));
    marker.unwrap_or(Ok(())).map_err(|error| failed("", error))
}

fn unreadable(error: impl std::fmt::Display) -> Diagnostic {
    refused(message!("zip-unreadable", error))
}

fn refused(message: Message) -> Diagnostic {
    Diagnostic::at(None, message)
}

struct Entry {
    position: usize,
    /// For messages.
    name: String,
    path: PathBuf,
    is_folder: bool,
    is_executable: bool,
    size: u64,
}

fn index(archive: &ZipArchive<impl Read + Seek>, zip_size: u64) -> Result<Vec<Entry>, Diagnostic> {
    if archive.len() > limits::ZIP_ENTRIES {
        return Err(refused(message!("zip-too-many-entries", limit = limits::ZIP_ENTRIES)));
    }
    if archive.has_duplicate_names() {
        return Err(refused(message!("zip-duplicate-entry")));
    }
    let mut entries = Vec::new();
    for position in 0..archive.len() {
        let entry = archive.by_index_data(position).map_err(unreadable)?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let refuse = |why: Message| Place::file(&name).fault(why);
        let path =
            inner_path(entry.name_raw()).ok_or_else(|| refuse(message!("zip-entry-outside")))?;
        if path.iter().count() > limits::ZIP_DEPTH {
            return Err(refuse(message!("zip-entry-too-deep", limit = limits::ZIP_DEPTH)));
        }
        if entry.is_symlink() {
            return Err(refuse(message!("zip-symbolic-link")));
        }
        if entry.encrypted() {
            return Err(refuse(message!("zip-encrypted")));
        }
        if path.starts_with(MACOS_FOLDER) || path.as_os_str().is_empty() {
            continue;
        }
        let is_executable = entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0);
        let (is_folder, size) = (entry.is_dir(), entry.size());
        entries.push(Entry { position, name, path, is_folder, is_executable, size });
    }
    let unpacked = entries.iter().fold(0_u64, |sum, entry| sum.saturating_add(entry.size));
    let plausible = (zip_size * limits::UNPACKED_RATIO).max(limits::UNPACKED_ALLOWANCE);
    let limit = plausible.min(limits::UNPACKED_BYTES);
    if unpacked > limit {
        let (size, limit) = (in_mib(unpacked), in_mib(limit));
        return Err(refused(message!("zip-contents-too-large", size, limit)));
    }
    Ok(entries)
}

/// The path of an entry, unless it is absolute or climbs. Its bytes are kept as they are, so that
/// a name in another encoding is a fault only if the file is needed.
fn inner_path(name: &[u8]) -> Option<PathBuf> {
    // Some Windows tools write backslashes.
    let parts: Vec<_> = name.split(|&byte| byte == b'/' || byte == b'\\').collect();
    let is_absolute = matches!(parts[..], [[] | [_, b':'], _, ..]) && name != b"/";
    if is_absolute || parts.contains(&b"..".as_slice()) {
        return None;
    }
    Some(
        parts
            .into_iter()
            .filter(|part| !matches!(part, [] | [b'.']))
            .map(OsStr::from_bytes)
            .collect(),
    )
}

fn wrapping_folder(entries: &[Entry]) -> Option<&[u8]> {
    let mut tops = BTreeSet::new();
    for entry in entries {
        let top = entry.path.iter().next()?;
        match top.as_bytes() {
            [b'.', ..] => {}
            _ if entry.path == top && !entry.is_folder => return None,
            name => _ = tops.insert(name),
        }
    }
    tops.pop_first().filter(|_| tops.is_empty())
}

impl Entry {
    fn write(&self, archive: &mut ZipArchive<impl Read + Seek>, into: &Path) -> io::Result<()> {
        let path = into.join(&self.path);
        if self.is_folder {
            return fs::create_dir_all(path);
        }
        fs::create_dir_all(path.parent().unwrap_or(into))?;
        let mode = if self.is_executable { 0o755 } else { 0o644 };
        let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?;
        // The limits were checked on the sizes that the index declares.
        let mut contents = archive.by_index(self.position)?.take(self.size + 1);
        if io::copy(&mut contents, &mut file)? != self.size {
            return Err(io::Error::other(message!("zip-wrong-entry-size").local()));
        }
        Ok(())
    }
}

/// A reader with a limit, since the zip library reads a whole index before it tells its length.
struct Limited<'a, R> {
    reader: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.by_ref().take(self.allowance.get()).read(buffer)?;
        self.allowance.update(|left| left - count as u64);
        Ok(count)
    }
}

impl<R: Seek> Seek for Limited<'_, R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.reader.seek(position)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        self.reader.stream_position()
    }
}
