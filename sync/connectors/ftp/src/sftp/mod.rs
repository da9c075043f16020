//! SFTP. All channels share one connection, on which many requests are on their way at once.

mod host_key;
mod session;

use std::io::{self, Read, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use dagferry_base::message;
use dagferry_files::{Entry, FileRead, FileSystem, FileWrite, Piece, RemoteFile, join};
use dagferry_sync_core::pipeline::lock;
use russh_sftp::client::SftpSession;
use russh_sftp::client::error::Error as SftpError;
use russh_sftp::client::fs::{File, Metadata};
use russh_sftp::protocol::{OpenFlags, StatusCode};
use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use tokio::runtime::Handle;

use self::session::Session;
use crate::settings::Settings;
use crate::{check_upload, create_folders, is_own_entry, name_of};

pub(crate) struct Sftp {
    settings: Settings,
    session: Mutex<Option<Arc<Session>>>,
}

impl Sftp {
    pub(crate) fn new(settings: Settings) -> Self {
        Self { settings, session: Mutex::default() }
    }

    fn session(&self) -> io::Result<Arc<Session>> {
        let mut current = lock(&self.session);
        match current.as_ref().filter(|session| session.is_usable()) {
            Some(session) => Ok(Arc::clone(session)),
            None => {
                Ok(Arc::clone(current.insert(Arc::new(block_on(Session::open(&self.settings))?))))
            }
        }
    }

    fn ask<T>(
        &self,
        request: impl AsyncFnOnce(&SftpSession) -> Result<T, SftpError>,
    ) -> io::Result<T> {
        let session = self.session()?;
        session.run(request(&session.sftp))
    }

    /// Links are not followed.
    fn entries(&self, folder: &str) -> io::Result<Vec<(String, Metadata)>> {
        let entries = self.ask(async |sftp| sftp.read_dir(folder).await)?;
        let entries = entries.map(|entry| (entry.file_name(), entry.metadata()));
        Ok(entries.filter(|(name, _)| is_own_entry(name)).collect())
    }
}

impl FileSystem for Sftp {
    fn url(&self, path: &str) -> String {
        self.settings.url(path)
    }

    fn status(&self, path: &str) -> io::Result<Option<Entry>> {
        let metadata = self.ask(async |sftp| if_found(sftp.metadata(path).await))?;
        Ok(metadata.map(|metadata| entry(name_of(path), &metadata)))
    }

    /// A broken link is listed as a file, which cannot be read.
    fn list(&self, folder: &str) -> io::Result<Vec<Entry>> {
        let follow = |(name, metadata): (String, Metadata)| {
            let is_link = metadata.file_type().is_symlink();
            let target = if is_link { self.status(&join(folder, &name))? } else { None };
            Ok(target.unwrap_or_else(|| entry(name, &metadata)))
        };
        self.entries(folder)?.into_iter().map(follow).collect()
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn FileRead>> {
        let session = self.session()?;
        let file = session.run(session.sftp.open(path))?;
        let size = session.run(file.metadata())?.size;
        let size = size.ok_or_else(|| io::Error::other(message!("ftp-no-size").local()))?;
        // One handle serves every piece, so all are of one file even if another takes its name.
        let file = OpenFile { session, file: Arc::new(Mutex::new(file)) };
        Ok(Box::new(RemoteFile::new(size, None, move |Range { start, .. }| {
            file.session.run(lock(&file.file).seek(SeekFrom::Start(start)))?;
            Ok(Piece { bytes: Box::new(file.clone()), range: start..size })
        })))
    }

    fn create(&self, path: &str) -> io::Result<Box<dyn FileWrite>> {
        let session = self.session()?;
        let flags = OpenFlags::CREATE | OpenFlags::TRUNCATE | OpenFlags::WRITE;
        let file = session.run(session.sftp.open_with_flags(path, flags))?;
        Ok(Box::new(Upload { session, file, path: path.to_owned(), sent: 0 }))
    }

    fn create_folder(&self, path: &str) -> io::Result<()> {
        create_folders(self, path, &|path| self.ask(async |sftp| sftp.create_dir(path).await))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.ask(async |sftp| sftp.rename(from, to).await)
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        let found = self.ask(async |sftp| if_found(sftp.symlink_metadata(path).await))?;
        let Some(metadata) = found else { return Ok(()) };
        if !metadata.file_type().is_dir() {
            return self.ask(async |sftp| if_found(sftp.remove_file(path).await)).map(drop);
        }
        self.entries(path)?.iter().try_for_each(|(name, _)| self.remove(&join(path, name)))?;
        self.ask(async |sftp| if_found(sftp.remove_dir(path).await)).map(drop)
    }
}

#[derive(Clone)]
struct OpenFile {
    session: Arc<Session>,
    file: Arc<Mutex<File>>,
}

impl Read for OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.session.run(lock(&self.file).read(buffer))
    }
}

struct Upload {
    session: Arc<Session>,
    file: File,
    path: String,
    sent: u64,
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.session.run(self.file.write_all(bytes))?;
        self.sent += bytes.len() as u64;
        Ok(bytes.len())
    }

    /// Waits for every write to be confirmed and, if the server can, to be on its disk.
    fn flush(&mut self) -> io::Result<()> {
        self.session.run(self.file.flush())
    }
}

impl FileWrite for Upload {
    fn close(mut self: Box<Self>) -> io::Result<()> {
        self.flush()?;
        let Self { session, file, path, sent } = *self;
        session.run(file.close())?;
        check_upload(sent, session.run(session.sftp.metadata(path))?.size.unwrap_or(sent))
    }
}

fn entry(name: String, metadata: &Metadata) -> Entry {
    Entry {
        name,
        is_folder: metadata.file_type().is_dir(),
        size: metadata.len(),
        // A load whose files have no time must not be taken for dead.
        modified: metadata.modified().unwrap_or_else(|_| SystemTime::now()),
    }
}

fn if_found<T>(result: Result<T, SftpError>) -> Result<Option<T>, SftpError> {
    match result {
        Err(SftpError::Status(status)) if status.status_code == StatusCode::NoSuchFile => Ok(None),
        other => other.map(Some),
    }
}

/// Stores are called from threads that may block.
fn block_on<T>(call: impl Future<Output = T>) -> T {
    Handle::current().block_on(call)
}
