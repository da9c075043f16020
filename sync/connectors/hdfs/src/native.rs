//! HDFS over its own protocol, with no JVM.

use std::future::poll_fn;
use std::io::{self, Write};
use std::pin::pin;
use std::sync::OnceLock;
use std::time::{Duration, UNIX_EPOCH};
use std::{mem, thread};

use bytes::Bytes;
use dagferry_base::message;
use dagferry_files::{Entry, FileRead, FileSystem, FileWrite};
use dagferry_hadoop::kerberos::{self, Keytab};
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};
use tokio::runtime::Handle;

use super::ranged::RangedFile;
use super::settings::Cluster;
use super::{block_on, login_error, remote_error, swap_only_file};

/// Between the steps of closing a file. If the NameNode has not yet heard of the last block from a
/// DataNode, the library waits half a second before it asks again.
const CLOSING_PAUSE: Duration = Duration::from_millis(10);
/// Before the cluster's umask.
const FOLDER_MODE: u32 = 0o777;
/// Where the keys of encryption zones are kept: the property's name from Hadoop 2.8 on, and before.
const KEY_PROVIDERS: [&str; 2] =
    ["hadoop.security.key.provider.path", "dfs.encryption.key.provider.uri"];

pub(super) struct NativeHdfs {
    cluster: Cluster,
    keytab: Option<Keytab>,
    client: OnceLock<Client>,
}

impl NativeHdfs {
    pub(super) fn new(mut cluster: Cluster, keytab: Option<Keytab>) -> Self {
        let settings = &mut cluster.settings.0;
        if cluster.name_nodes.len() == 1 {
            // With no standby to wait for, minutes of failing over only hide a wrong address.
            settings.entry("dfs.client.failover.max.attempts".into()).or_insert("1".into());
        }
        // The library reaches only a KMS, and fails on any other provider even if no file needs it.
        let mut providers = KEY_PROVIDERS.iter().filter_map(|key| settings.get(*key));
        let kms = providers.find(|url| url.starts_with("kms://")).cloned();
        if let Some(url) = kms.or(settings.contains_key(KEY_PROVIDERS[0]).then(String::new)) {
            settings.insert(KEY_PROVIDERS[0].into(), url);
        }
        if keytab.is_some() {
            settings.insert("hadoop.security.authentication".into(), "kerberos".into());
        }
        Self { cluster, keytab, client: OnceLock::new() }
    }

    fn client(&self) -> io::Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let mut builder = ClientBuilder::new()
            .with_url(&self.cluster.url)
            .with_config(self.cluster.settings.0.clone())
            .with_io_runtime(Handle::current());
        if let Some(keytab @ Keytab { principal, path, .. }) = &self.keytab {
            // The library would not say what is wrong with it.
            keytab.check("HDFS").map_err(login_error)?;
            builder = builder
                .with_kerberos_principal(principal)
                .with_kerberos_keytab(path.to_string_lossy());
        }
        let client = builder.build().map_err(io_error)?;
        Ok(self.client.get_or_init(|| client))
    }
}

impl FileSystem for NativeHdfs {
    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.cluster.url)
    }

    fn status(&self, path: &str) -> io::Result<Option<Entry>> {
        match block_on(self.client()?.get_file_info(path)) {
            Ok(status) => Ok(Some(entry(&status))),
            Err(HdfsError::FileNotFound(_)) => Ok(None),
            Err(error) => Err(io_error(error)),
        }
    }

    fn list(&self, folder: &str) -> io::Result<Vec<Entry>> {
        let statuses = block_on(self.client()?.list_status(folder, false)).map_err(io_error)?;
        Ok(statuses.iter().map(entry).collect())
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn FileRead>> {
        let file = block_on(self.client()?.read(path)).map_err(io_error)?;
        Ok(Box::new(RangedFile::new(file.file_length() as u64, move |offset, length| {
            block_on(file.read_range(offset as usize, length)).map_err(io_error)
        })))
    }

    fn create(&self, path: &str) -> io::Result<Box<dyn FileWrite>> {
        let file =
            block_on(self.client()?.create(path, WriteOptions::default())).map_err(io_error)?;
        Ok(Box::new(Upload(file)))
    }

    fn create_folder(&self, path: &str) -> io::Result<()> {
        block_on(self.client()?.mkdirs(path, FOLDER_MODE, true)).map_err(io_error)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        block_on(self.client()?.rename(from, to, false)).map_err(io_error)
    }

    fn swap_files(&self, folder: &str, old: &[Entry], staged: &str) -> io::Result<bool> {
        swap_only_file(self, folder, old, staged, |from, to| {
            block_on(self.client()?.rename(from, to, true)).map_err(io_error)
        })
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        block_on(self.client()?.delete(path, true)).map(drop).map_err(io_error)
    }
}

struct Upload(FileWriter);

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        block_on(self.0.write_bytes(Bytes::copy_from_slice(bytes))).map_err(io_error)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWrite for Upload {
    fn close(mut self: Box<Self>) -> io::Result<()> {
        let (mut closing, mut pause) = (pin!(self.0.close()), Duration::ZERO);
        let paced = poll_fn(|context| {
            thread::sleep(mem::replace(&mut pause, CLOSING_PAUSE));
            closing.as_mut().poll(context)
        });
        block_on(paced).map_err(io_error)
    }
}

fn entry(status: &FileStatus) -> Entry {
    Entry {
        name: status.path.rsplit('/').next().unwrap_or_default().to_owned(),
        is_folder: status.isdir,
        size: status.length as u64,
        modified: UNIX_EPOCH + Duration::from_millis(status.modification_time),
    }
}

fn io_error(error: HdfsError) -> io::Error {
    match error {
        HdfsError::IOError(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            io::Error::new(io::ErrorKind::ConnectionReset, error)
        }
        HdfsError::IOError(error) => error,
        HdfsError::RPCError(class, message) | HdfsError::FatalRPCError(class, message) => {
            remote_error(&class, &message)
        }
        HdfsError::FileNotFound(message) => remote_error("FileNotFoundException", &message),
        HdfsError::AlreadyExists(message) => remote_error("FileAlreadyExistsException", &message),
        HdfsError::PermissionDenied(message) => remote_error("AccessControlException", &message),
        HdfsError::DataTransferError(_) => io::Error::new(io::ErrorKind::ConnectionReset, error),
        HdfsError::GSSAPIError(_, minor, text) => {
            login_error(kerberos::failure("HDFS", minor, &text))
        }
        HdfsError::SASLError(_) | HdfsError::NoSASLMechanism => {
            let cause = message!("hdfs-login-failed", detail = error.to_string());
            io::Error::new(io::ErrorKind::PermissionDenied, cause.local())
        }
        other => io::Error::other(other),
    }
}
