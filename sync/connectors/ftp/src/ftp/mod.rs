//! FTP, plain or with TLS.

mod connection;
pub(crate) mod listing;
mod tls;
mod transfer;

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use dagferry_base::message;
use dagferry_files::{Entry, FileRead, FileSystem, FileWrite, Piece, RemoteFile, join, split};
use jiff::tz::Offset;

use self::connection::{Pool, accepted};
use self::listing::Listed;
use self::transfer::{Download, Upload};
use crate::settings::Settings;
use crate::{create_folders, is_own_entry, name_of};

pub(crate) struct Ftp {
    pool: Arc<Pool>,
    /// Whether a listing has had the entry `.`.
    lists_dots: AtomicBool,
}

impl Ftp {
    pub(crate) fn new(settings: Settings) -> Self {
        Self { pool: Arc::new(Pool::new(settings)), lists_dots: AtomicBool::new(false) }
    }

    /// Links are not followed.
    fn entries(&self, folder: &str) -> io::Result<Vec<Listed>> {
        let lines = self.pool.with(|connection| connection.list(folder))?;
        let entries = lines.iter().filter_map(|line| listing::parse(line).transpose());
        let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
        let has_dot = entries.iter().any(|listed| listed.entry.name == ".");
        // vsftpd reports success for a folder that it cannot read.
        if self.lists_dots.fetch_or(has_dot, Relaxed) && entries.is_empty() {
            let cause = message!("ftp-folder-unreadable").local();
            return Err(io::Error::new(ErrorKind::PermissionDenied, cause));
        }
        entries.retain(|listed| is_own_entry(&listed.entry.name));
        Ok(entries)
    }

    fn listed(&self, path: &str) -> io::Result<Option<Entry>> {
        let (folder, name) = split(path).unwrap_or_default();
        Ok(self.entries(folder)?.into_iter().map(|it| it.entry).find(|entry| entry.name == name))
    }
}

impl FileSystem for Ftp {
    fn url(&self, path: &str) -> String {
        self.pool.settings.url(path)
    }

    /// FTP has no such command: a folder is what can be entered, and a file is what has a size.
    fn status(&self, path: &str) -> io::Result<Option<Entry>> {
        let entry =
            |is_folder, size, modified| Entry { name: name_of(path), is_folder, size, modified };
        if self.pool.with(|it| it.is_folder(path))? {
            return Ok(Some(entry(true, 0, SystemTime::UNIX_EPOCH)));
        }
        let facts = self.pool.with(|it| match accepted(it.stream.size(path))? {
            Some(size) => Ok(Some((size as u64, it.stream.mdtm(path)?))),
            None => Ok(None),
        });
        match facts {
            Ok(Some((size, modified))) => {
                let modified = Offset::UTC.to_timestamp(modified).map_err(io::Error::other)?;
                Ok(Some(entry(false, size, modified.try_into().map_err(io::Error::other)?)))
            }
            Ok(None) => Ok(None),
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                let (folder, _) = split(path).unwrap_or_default();
                let has_folder = self.pool.with(|it| it.is_folder(folder))?;
                if has_folder { self.listed(path) } else { Ok(None) }
            }
            Err(error) => Err(error),
        }
    }

    /// A broken link is listed as a file, which cannot be read.
    fn list(&self, folder: &str) -> io::Result<Vec<Entry>> {
        let follow = |Listed { entry, is_link }| match is_link {
            true => Ok(self.status(&join(folder, &entry.name))?.unwrap_or(entry)),
            false => Ok(entry),
        };
        self.entries(folder)?.into_iter().map(follow).collect()
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn FileRead>> {
        let missing = || io::Error::new(ErrorKind::NotFound, message!("ftp-no-file").local());
        let size = self.status(path)?.ok_or_else(missing)?.size;
        let (pool, path) = (Arc::clone(&self.pool), path.to_owned());
        Ok(Box::new(RemoteFile::new(size, None, move |Range { start, .. }| {
            Ok(Piece { bytes: Box::new(Download::start(&pool, &path, start)?), range: start..size })
        })))
    }

    fn create(&self, path: &str) -> io::Result<Box<dyn FileWrite>> {
        Ok(Box::new(Upload::start(&self.pool, path)?))
    }

    fn create_folder(&self, path: &str) -> io::Result<()> {
        create_folders(self, path, &|path| self.pool.with(|it| it.stream.mkdir(path)))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.pool.with(|it| it.stream.rename(from, to))
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        let Err(error) = self.pool.with(|it| it.stream.rm(path)) else { return Ok(()) };
        match self.status(path)? {
            None => Ok(()),
            Some(entry) if entry.is_folder => {
                for Listed { entry, .. } in self.entries(path)? {
                    self.remove(&join(path, &entry.name))?;
                }
                self.pool.with(|it| it.stream.rmdir(path))
            }
            Some(_) => Err(error),
        }
    }
}
