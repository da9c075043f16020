//! A bucket as a store. A folder is the start of keys, up to a slash.

use std::collections::HashSet;
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use dagferry_base::message;
use dagferry_files::{Entry, FileRead, FileSystem, FileWrite, Piece, Publisher, RemoteFile};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{GetOptions, GetResult, ListResult, ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio_util::io::{StreamReader, SyncIoBridge};

use crate::block_on;
use crate::settings::Settings;
use crate::transport::{Clients, changed, if_found, io_error};

/// How many requests without a body run at once.
pub(crate) const CONCURRENT_REQUESTS: usize = 16;

#[derive(Clone)]
pub(crate) struct Bucket {
    pub(crate) settings: Arc<Settings>,
    clients: Arc<OnceLock<Clients>>,
}

impl Bucket {
    pub(crate) fn new(settings: Settings) -> Self {
        Self { settings: Arc::new(settings), clients: Arc::default() }
    }

    pub(crate) fn clients(&self) -> io::Result<&Clients> {
        if let Some(clients) = self.clients.get() {
            return Ok(clients);
        }
        let clients = Clients::new(&self.settings)?;
        Ok(self.clients.get_or_init(|| clients))
    }

    pub(crate) fn client(&self) -> io::Result<&AmazonS3> {
        Ok(&self.clients()?.plain)
    }

    pub(crate) fn put(&self, path: &str, contents: Vec<u8>) -> io::Result<()> {
        let (client, key) = (&self.clients()?.creating, key(path)?);
        block_on(client.put(&key, contents.into())).map(drop).map_err(io_error)
    }

    /// Leaves alone the keys that go on after one of these with a slash.
    pub(crate) fn delete(&self, keys: Vec<Path>) -> io::Result<()> {
        let deleted = self.client()?.delete_stream(stream::iter(keys).map(Ok).boxed());
        let each = deleted.map(|deleted| if_found(deleted.map_err(io_error)).map(drop));
        block_on(each.try_collect())
    }

    pub(crate) fn keys_below(&self, folder: &str) -> io::Result<Vec<Path>> {
        let objects = self.client()?.list(Some(&key(folder)?));
        block_on(objects.map_ok(|object| object.location).try_collect()).map_err(io_error)
    }

    /// The first key that begins with `prefix`.
    fn first(&self, prefix: &str) -> io::Result<Option<ObjectMeta>> {
        let mut page_token = None;
        // A page may be empty and still not be the last, as after many deleted versions.
        loop {
            let options =
                PaginatedListOptions { max_keys: Some(1), page_token, ..Default::default() };
            let page = block_on(self.client()?.list_paginated(Some(prefix), options));
            let mut page = page.map_err(io_error)?;
            if !page.result.objects.is_empty() || page.page_token.is_none() {
                return Ok(page.result.objects.pop());
            }
            page_token = page.page_token;
        }
    }
}

impl FileSystem for Bucket {
    fn url(&self, path: &str) -> String {
        self.settings.url() + path
    }

    /// An answer to `HEAD` has no body, so a listing has to say what is wrong.
    fn status(&self, path: &str) -> io::Result<Option<Entry>> {
        let key = key(path)?;
        if key.is_root() {
            return self.first("").map(|_| Some(folder(&key)));
        }
        let object = match block_on(self.client()?.head(&key)).map_err(io_error) {
            Err(error)
                if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Other) =>
            {
                self.first(key.as_ref())?.filter(|object| object.location == key)
            }
            head => if_found(head)?,
        };
        // Some tools mark a folder with an empty object of its name.
        let has_bytes = object.as_ref().is_some_and(|object| object.size > 0);
        if !has_bytes && self.first(&format!("{key}/"))?.is_some() {
            return Ok(Some(folder(&key)));
        }
        Ok(object.as_ref().map(file))
    }

    fn list(&self, path: &str) -> io::Result<Vec<Entry>> {
        let key = key(path)?;
        let listed = block_on(self.client()?.list_with_delimiter(Some(&key)));
        let ListResult { common_prefixes, objects, .. } = listed.map_err(io_error)?;
        let folders: HashSet<_> = common_prefixes.iter().chain([&key]).collect();
        let is_marker =
            |object: &ObjectMeta| object.size == 0 && folders.contains(&object.location);
        let files = objects.iter().filter(|object| !is_marker(object)).map(file);
        Ok(common_prefixes.iter().map(folder).chain(files).collect())
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn FileRead>> {
        let (client, key) = (self.client()?.clone(), key(path)?);
        let whole = block_on(client.get(&key)).map_err(io_error)?;
        let ObjectMeta { size, e_tag, .. } = whole.meta.clone();
        let fetch = move |range: Range<u64>| {
            let options = GetOptions { range: Some(range.into()), ..Default::default() };
            let part = block_on(client.get_opts(&key, options)).map_err(io_error)?;
            if part.meta.e_tag == e_tag { Ok(piece(part)) } else { Err(changed()) }
        };
        Ok(Box::new(RemoteFile::new(size, Some(piece(whole)), fetch)))
    }

    /// For small records. Loads go through the publisher.
    fn create(&self, path: &str) -> io::Result<Box<dyn FileWrite>> {
        Ok(Box::new(SmallObject {
            bucket: self.clone(),
            path: path.to_owned(),
            contents: Vec::new(),
        }))
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        self.delete([self.keys_below(path)?, vec![key(path)?]].concat())
    }

    fn publisher(&self) -> &dyn Publisher {
        self
    }

    fn has_folders(&self) -> bool {
        false
    }
}

pub(crate) fn key(path: &str) -> io::Result<Path> {
    let invalid = |_| io::Error::new(ErrorKind::InvalidInput, message!("s3-bad-key").local());
    Path::parse(path).map_err(invalid)
}

fn folder(key: &Path) -> Entry {
    let name = key.filename().unwrap_or_default().to_owned();
    Entry { name, is_folder: true, size: 0, modified: SystemTime::UNIX_EPOCH }
}

fn file(object: &ObjectMeta) -> Entry {
    let (size, modified) = (object.size, object.last_modified.into());
    Entry { is_folder: false, size, modified, ..folder(&object.location) }
}

/// After a cut, the stream resumes only if the object still has the same ETag.
fn piece(answer: GetResult) -> Piece {
    let range = answer.range.clone();
    let bytes = StreamReader::new(answer.into_stream().map_err(io_error));
    Piece { bytes: Box::new(SyncIoBridge::new(bytes)), range }
}

struct SmallObject {
    bucket: Bucket,
    path: String,
    contents: Vec<u8>,
}

impl Write for SmallObject {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.contents.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWrite for SmallObject {
    fn close(self: Box<Self>) -> io::Result<()> {
        self.bucket.put(&self.path, self.contents)
    }
}
