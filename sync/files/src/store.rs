//! What a place that holds files must be able to do.

use std::io::{self, Read, Seek, Write};
use std::time::SystemTime;

use dagferry_base::message;
use dagferry_sync_core::Result;
use dagferry_sync_core::pipeline::crashed;

use crate::Publisher;
use crate::rename::RenamePublisher;

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub is_folder: bool,
    pub size: u64,
    pub modified: SystemTime,
}

pub trait FileRead: Read + Seek + Send {}

impl<T: Read + Seek + Send> FileRead for T {}

pub trait FileWrite: Write + Send {
    /// The file is complete and durable when this returns.
    fn close(self: Box<Self>) -> io::Result<()>;
}

pub enum Lock {
    /// Until this is dropped, or its process ends.
    Held(Box<dyn Send + Sync>),
    Busy,
    Unsupported,
}

/// A store: it lists, opens, creates and deletes files.
///
/// To take loads it also needs either [`rename`](Self::rename) and
/// [`create_folder`](Self::create_folder), or a [`publisher`](Self::publisher) of its own. The
/// methods after `rename` are optional, and make publishing by rename safer.
pub trait FileSystem: Send + Sync {
    /// The path as messages should name it.
    fn url(&self, path: &str) -> String;

    /// `None` if nothing is there.
    fn status(&self, path: &str) -> io::Result<Option<Entry>>;

    fn list(&self, folder: &str) -> io::Result<Vec<Entry>>;

    fn open(&self, path: &str) -> io::Result<Box<dyn FileRead>>;

    /// Makes a file that does not exist yet.
    fn create(&self, path: &str) -> io::Result<Box<dyn FileWrite>>;

    /// Removes a file, or a folder with all in it. It may be gone already.
    fn remove(&self, path: &str) -> io::Result<()>;

    /// How a load's files become visible. The default renames them out of a hidden folder.
    fn publisher(&self) -> &dyn Publisher {
        &RenamePublisher
    }

    /// False if a folder is only a prefix of names, so that an empty one does not exist.
    fn has_folders(&self) -> bool {
        true
    }

    /// Also makes the folders above it. It may exist already. The default is for a store in which
    /// a folder is only a prefix of names.
    fn create_folder(&self, _path: &str) -> io::Result<()> {
        Ok(())
    }

    /// Moves a file or folder in one step. Never moves it into a folder that exists at `to`.
    fn rename(&self, _from: &str, _to: &str) -> io::Result<()> {
        Err(io::Error::new(io::ErrorKind::Unsupported, message!("files-no-rename").local()))
    }

    /// Puts all the files of `staged` into `folder` in place of `old`, in what other programs see as
    /// one step. Gives false, with nothing changed, if the store cannot. After an error the folder
    /// holds either the old files or the new ones.
    fn swap_files(&self, _folder: &str, _old: &[Entry], _staged: &str) -> io::Result<bool> {
        Ok(false)
    }

    /// Whether any number of files can be published to the folder in one step.
    fn publishes_atomically(&self, _folder: &str) -> bool {
        false
    }

    /// Cleans up after a `swap_files` that was killed. Gives true if that took the folder's lock
    /// away, so that it must be taken again.
    fn finish_swap(&self, _folder: &str) -> io::Result<bool> {
        Ok(false)
    }

    /// Makes the changes to a folder's entries durable.
    fn sync_folder(&self, _path: &str) -> io::Result<()> {
        Ok(())
    }

    /// Without locks, whether a load is alive is judged by its host and process id, or its age.
    fn try_lock(&self, _folder: &str) -> io::Result<Lock> {
        Ok(Lock::Unsupported)
    }
}

pub fn join(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.trim_end_matches('/'))
}

/// The folder and the name. `None` for the root.
pub fn split(path: &str) -> Option<(&str, &str)> {
    let (folder, name) = path.trim_end_matches('/').rsplit_once('/')?;
    Some((if folder.is_empty() { "/" } else { folder }, name))
}

/// The folder's entries, or `None` if it does not exist.
pub fn list_if_found(fs: &dyn FileSystem, folder: &str) -> io::Result<Option<Vec<Entry>>> {
    fs.status(folder)?.map(|_| fs.list(folder)).transpose()
}

/// Runs calls to a store on another thread, so that a cancelled job can end while they wait.
pub async fn run_blocking<T: Send + 'static>(
    calls: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(calls).await.unwrap_or_else(crashed)
}
