//! From a job's paths and globs to a list of files.

use std::collections::BTreeMap;
use std::io::ErrorKind::PermissionDenied;

use dagferry_base::message;
use dagferry_sync_core::{Error, Result};
use globset::{GlobBuilder, GlobMatcher};

use super::{Entry, FileSystem, Operation, join, split};

/// Only a loop of links goes deeper.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub path: String,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// `*` also matches `/`. Names that begin with a dot are hidden.
    DataX,
    /// `*` stays within one name. Names that begin with a dot or an underscore are hidden.
    Hadoop,
}

/// Every file that is named, matched, or somewhere in a folder that is; sorted, and each once.
///
/// A path that is missing, or a glob that matches nothing, is an error. An empty folder is not.
pub fn find(
    fs: &dyn FileSystem,
    patterns: &[String],
    convention: Convention,
) -> Result<Vec<Found>> {
    search(fs, patterns, convention, false)
}

/// With `may_be_missing`, a pattern need not match.
pub(crate) fn search(
    fs: &dyn FileSystem,
    patterns: &[String],
    convention: Convention,
    may_be_missing: bool,
) -> Result<Vec<Found>> {
    let mut search = Search { fs, convention, files: BTreeMap::new() };
    for pattern in patterns {
        if !search.pattern(pattern)? && !may_be_missing {
            return Err(Error::fatal(message!("files-no-match", url = fs.url(pattern))));
        }
    }
    Ok(search.files.into_iter().map(|(path, size)| Found { path, size }).collect())
}

/// Whether any file or folder is named or matched.
pub fn matches(fs: &dyn FileSystem, pattern: &str, convention: Convention) -> Result<bool> {
    let mut search = Search { fs, convention, files: BTreeMap::new() };
    // Where a folder is only a prefix, a load's hidden records make it appear before the commit.
    Ok(search.pattern(pattern)? && (fs.has_folders() || !search.files.is_empty()))
}

struct Search<'a> {
    fs: &'a dyn FileSystem,
    convention: Convention,
    files: BTreeMap<String, u64>,
}

impl Search<'_> {
    /// A name may hold what looks like a wildcard, so the pattern is first tried as a plain path.
    fn pattern(&mut self, pattern: &str) -> Result<bool> {
        let failed = Operation::Read.failed(self.fs, pattern);
        match (self.fs.status(pattern), pattern.find(['*', '?', '[', '{'])) {
            (Ok(Some(entry)), _) => self.take(pattern.to_owned(), &entry, 0).map(|()| true),
            (Ok(None), None) => Ok(false),
            (Err(error), None) => Err(failed(error)),
            (status, Some(wildcard)) => match (self.expand(pattern, wildcard)?, status) {
                (false, Err(error)) if error.kind() == PermissionDenied => Err(failed(error)),
                (matched, _) => Ok(matched),
            },
        }
    }

    /// `wildcard` is the position of the pattern's first one.
    fn expand(&mut self, pattern: &str, wildcard: usize) -> Result<bool> {
        let Some((folder, _)) = split(&pattern[..=wildcard]) else { return Ok(false) };
        if self.fs.status(folder).map_err(Operation::Read.failed(self.fs, folder))?.is_none() {
            return Ok(false);
        }
        let rest = pattern[folder.len()..].trim_matches('/');
        let names: Vec<_> = match self.convention {
            Convention::Hadoop => rest.split('/').filter(|name| !name.is_empty()).collect(),
            Convention::DataX => vec![rest],
        };
        let compile = |name: &str| {
            // DataX's `?` also matches nothing.
            let optional = self.convention == Convention::DataX && !name.contains(['{', '[']);
            let name = if optional { name.replace('?', "{?,}") } else { name.to_owned() };
            GlobBuilder::new(&name)
                .empty_alternates(true)
                .build()
                .map(|glob| glob.compile_matcher())
        };
        let globs = names.into_iter().map(compile).collect::<Result<Vec<_>, _>>();
        let invalid =
            |error: globset::Error| Error::bad_job(message!("files-bad-glob", error)).at(pattern);
        self.glob(folder, "", &globs.map_err(invalid)?, 0)
    }

    /// `prefix` is the path to `folder` from where the first glob began to apply.
    fn glob(
        &mut self,
        folder: &str,
        prefix: &str,
        globs: &[GlobMatcher],
        depth: usize,
    ) -> Result<bool> {
        let Some((glob, deeper)) = globs.split_first() else { return Ok(false) };
        let mut matched = false;
        for entry in self.visible(folder, depth)? {
            let (path, name) = (join(folder, &entry.name), format!("{prefix}{}", entry.name));
            let is_match = glob.is_match(&name);
            if is_match && deeper.is_empty() {
                self.take(path, &entry, depth + 1)?;
                matched = true;
            } else if is_match && entry.is_folder {
                matched |= self.glob(&path, "", deeper, depth + 1)?;
            } else if entry.is_folder
                && self.convention == Convention::DataX
                && may_match_below(glob, &name)
            {
                matched |= self.glob(&path, &format!("{name}/"), globs, depth + 1)?;
            }
        }
        Ok(matched)
    }

    fn take(&mut self, path: String, entry: &Entry, depth: usize) -> Result<()> {
        if !entry.is_folder {
            self.files.insert(path, entry.size);
            return Ok(());
        }
        let entries = self.visible(&path, depth)?;
        entries.iter().try_for_each(|entry| self.take(join(&path, &entry.name), entry, depth + 1))
    }

    fn visible(&self, folder: &str, depth: usize) -> Result<Vec<Entry>> {
        let url = || self.fs.url(folder);
        if depth > MAX_DEPTH {
            return Err(
                Error::fatal(message!("files-nested-too-deep", depth = MAX_DEPTH)).at(url())
            );
        }
        let listed = self.fs.publisher().list_published(self.fs, folder);
        let Some(mut entries) = listed.map_err(Operation::List.failed(self.fs, folder))? else {
            return Err(Error::transient(message!("files-half-published")).at(url()));
        };
        let hidden: &[char] =
            if self.convention == Convention::Hadoop { &['.', '_'] } else { &['.'] };
        entries.retain(|entry| !entry.name.starts_with(hidden));
        Ok(entries)
    }
}

/// Spares a remote store the listing of every folder beside the wanted ones.
fn may_match_below(glob: &GlobMatcher, folder: &str) -> bool {
    let literal = glob.glob().glob().split(['*', '?', '[', '{', '\\']).next().unwrap_or_default();
    literal.bytes().zip(folder.bytes().chain([b'/'])).all(|(wanted, found)| wanted == found)
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    use rustix::process::Uid;

    use super::*;
    use crate::Local;

    #[test]
    fn a_path_that_may_not_be_listed_says_so() {
        let top = tempfile::tempdir().unwrap();
        let path = |name: &str| top.path().join(name);
        let set_mode = |name, mode| fs::set_permissions(path(name), Permissions::from_mode(mode));
        fs::create_dir_all(path("[closed]/day")).unwrap();
        fs::write(path("[closed]/day/a.csv"), "").unwrap();
        fs::create_dir(path("open")).unwrap();
        symlink(path("[closed]/day"), path("open/link")).unwrap();
        set_mode("", 0o755).and(set_mode("open", 0o755)).and(set_mode("[closed]", 0)).unwrap();

        let search = || {
            // Root may read anything. This changes only the thread's user, and only for root.
            let _ = rustix::thread::set_thread_uid(Uid::from_raw(65_534));
            ["*/day/a.csv", "[closed]/day/a.csv", "open/*/a.csv"].map(|pattern| {
                find(&Local, &[path(pattern).display().to_string()], Convention::Hadoop)
            })
        };
        let outcomes = std::thread::scope(|scope| scope.spawn(search).join().unwrap());
        set_mode("[closed]", 0o755).unwrap();
        for outcome in outcomes {
            assert_eq!(outcome.unwrap_err().message().code(), "base-permission-denied");
        }
    }
}
