//! HDFS over its REST interface.

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

use bytes::Bytes;
use dagferry_base::{ToMessage, message};
use dagferry_files::{Entry, FileRead, FileSystem, FileWrite};
use dagferry_hadoop::kerberos::Keytab;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{CONTENT_TYPE, LOCATION};
use reqwest::{Body, Client, Method, RequestBuilder, Response, redirect};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::block_in_place;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::ranged::RangedFile;
use super::settings::{Cluster, Protocol};
use super::web_login::WebLogin;
use super::{block_on, remote_error, swap_only_file};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'=');
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// For one call, or one piece of an upload.
const CALL_TIMEOUT: Duration = Duration::from_secs(300);
/// For the end of an upload that is given up.
const ABANDON_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct WebHdfs {
    cluster: Cluster,
    client: OnceLock<Client>,
    login: Arc<WebLogin>,
    /// The NameNode that answered last.
    active: AtomicUsize,
}

impl WebHdfs {
    pub(super) fn new(cluster: Cluster, keytab: Option<Keytab>) -> Self {
        let login = Arc::new(WebLogin::new(keytab));
        Self { cluster, login, client: OnceLock::new(), active: AtomicUsize::new(0) }
    }

    fn client(&self) -> io::Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let builder = Client::builder().no_proxy().redirect(redirect::Policy::none());
        let client = builder.connect_timeout(CONNECT_TIMEOUT).build().map_err(http_error)?;
        Ok(self.client.get_or_init(|| client))
    }

    fn call(&self, method: &Method, path: &str, query: &[(&str, &str)]) -> io::Result<Response> {
        self.ask(method, path, query).and_then(unredirected)
    }

    /// Asks each NameNode in turn, until one is neither down nor in standby.
    fn ask(&self, method: &Method, path: &str, query: &[(&str, &str)]) -> io::Result<Response> {
        let scheme = if self.cluster.protocol == Protocol::Https { "https" } else { "http" };
        let path = utf8_percent_encode(path, ESCAPED);
        let mut nodes_left = self.cluster.name_nodes.len();
        let mut at = self.active.load(Ordering::Relaxed);
        loop {
            let url = format!("{scheme}://{}/webhdfs/v1{path}", self.cluster.name_nodes[at]);
            let url: Url = url.parse().map_err(io::Error::other)?;
            let request = self.client()?.request(method.clone(), url.clone()).timeout(CALL_TIMEOUT);
            let request = self.login.for_name_node(request.query(query), &url)?;
            let answer = block_on(request.send()).map_err(http_error);
            if answer.as_ref().is_ok_and(|answer| self.login.turns_to_kerberos(answer)) {
                continue;
            }
            nodes_left -= 1;
            match answer.and_then(|answer| block_on(successful(answer))) {
                Err(error)
                    if error.kind() == io::ErrorKind::ConnectionRefused && nodes_left > 0 =>
                {
                    at = (at + 1) % self.cluster.name_nodes.len();
                    self.active.store(at, Ordering::Relaxed);
                }
                answer => return answer,
            }
        }
    }

    fn json(&self, method: &Method, path: &str, query: &[(&str, &str)]) -> io::Result<Value> {
        block_on(self.call(method, path, query)?.json()).map_err(http_error)
    }

    fn rename_with(&self, from: &str, to: &str, option: &str) -> io::Result<()> {
        let query = [("op", "RENAME"), ("destination", to), ("renameoptions", option)];
        let answer =
            block_on(self.call(&Method::PUT, from, &query)?.bytes()).map_err(http_error)?;
        match serde_json::from_slice::<Value>(&answer) {
            Ok(answer) if answer["boolean"] == false => {
                Err(io::Error::other(message!("hdfs-rename-refused").local()))
            }
            _ => Ok(()),
        }
    }

    /// Some DataNodes decode a path twice, and so take Hive's `10%3A00` for `10:00`. A path with
    /// a `%` is therefore given as the number of its inode.
    fn unambiguous(&self, path: &str) -> io::Result<String> {
        if !path.contains('%') {
            return Ok(path.to_owned());
        }
        let answer = self.json(&Method::GET, path, &[("op", "GETFILESTATUS")])?;
        let inode = answer["FileStatus"]["fileId"].as_u64().filter(|&inode| inode != 0);
        Ok(inode.map_or_else(|| path.to_owned(), |inode| format!("/.reserved/.inodes/{inode}")))
    }

    /// The DataNode to which a NameNode sends a transfer.
    fn data_url(&self, method: &Method, path: &str, operation: &str) -> io::Result<Url> {
        let answer = self.ask(method, path, &[("op", operation)])?;
        let location = answer.headers().get(LOCATION).and_then(|value| value.to_str().ok());
        match location {
            Some(location) => location.parse().map_err(io::Error::other),
            // A gateway such as HttpFS serves the bytes itself.
            None if method == Method::GET => Ok(answer.url().clone()),
            None => Err(io::Error::other(message!("hdfs-no-data-node").local())),
        }
    }
}

impl FileSystem for WebHdfs {
    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.cluster.url)
    }

    fn status(&self, path: &str) -> io::Result<Option<Entry>> {
        let answer = match self.json(&Method::GET, path, &[("op", "GETFILESTATUS")]) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            answer => answer?,
        };
        let name = path.rsplit('/').next().unwrap_or_default().to_owned();
        Ok(Some(Entry { name, ..Status::deserialize(&answer["FileStatus"])?.into() }))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<Entry>> {
        let answer = self.json(&Method::GET, folder, &[("op", "LISTSTATUS")])?;
        let statuses = Vec::<Status>::deserialize(&answer["FileStatuses"]["FileStatus"])?;
        Ok(statuses.into_iter().map(Entry::from).collect())
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn FileRead>> {
        let size = self.status(path)?.ok_or(io::ErrorKind::NotFound)?.size;
        let mut url = self.data_url(&Method::GET, &self.unambiguous(path)?, "OPEN")?;
        let pairs = url.query().unwrap_or_default().split('&');
        let query = pairs.filter(|pair| !pair.starts_with("offset=")).collect::<Vec<_>>().join("&");
        url.set_query(Some(&query));
        let (client, login) = (self.client()?.clone(), Arc::clone(&self.login));
        Ok(Box::new(RangedFile::new(size, move |offset, length| {
            let range = [("offset", offset), ("length", length as u64)];
            let request = client.get(url.clone()).query(&range).timeout(CALL_TIMEOUT);
            let request = login.for_data(request, &url)?;
            block_on(async {
                unredirected(send(request).await?)?.bytes().await.map_err(http_error)
            })
        })))
    }

    fn create(&self, path: &str) -> io::Result<Box<dyn FileWrite>> {
        let (pieces, mut queue) = mpsc::channel(4);
        let body = futures_util::stream::poll_fn(move |context| {
            queue.poll_recv(context).map(|piece| piece.map(io::Result::Ok))
        });
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if name.contains('%') {
            let cause = message!("hdfs-percent-in-name").local();
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        if folder.contains('%') {
            self.create_folder(folder)?;
        }
        let path = format!("{}/{name}", self.unambiguous(folder)?);
        let url = self.data_url(&Method::PUT, &path, "CREATE")?;
        let request = self.login.for_data(self.client()?.put(url.clone()), &url)?;
        let request =
            request.header(CONTENT_TYPE, "application/octet-stream").body(Body::wrap_stream(body));
        Ok(Box::new(Upload {
            answer: Some(AbortOnDropHandle::new(tokio::spawn(send(request)))),
            pieces: Some(pieces),
        }))
    }

    fn create_folder(&self, path: &str) -> io::Result<()> {
        self.call(&Method::PUT, path, &[("op", "MKDIRS")]).map(drop)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        // With an option, even this one, a rename fails rather than move into a folder.
        self.rename_with(from, to, "NONE")
    }

    fn swap_files(&self, folder: &str, old: &[Entry], staged: &str) -> io::Result<bool> {
        swap_only_file(self, folder, old, staged, |from, to| {
            self.rename_with(from, to, "OVERWRITE")
        })
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        self.call(&Method::DELETE, path, &[("op", "DELETE"), ("recursive", "true")]).map(drop)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    path_suffix: String,
    r#type: String,
    length: u64,
    modification_time: u64,
}

impl From<Status> for Entry {
    fn from(status: Status) -> Self {
        Self {
            name: status.path_suffix,
            is_folder: status.r#type == "DIRECTORY",
            size: status.length,
            modified: UNIX_EPOCH + Duration::from_millis(status.modification_time),
        }
    }
}

/// One request, whose body is sent as it is written.
struct Upload {
    answer: Option<AbortOnDropHandle<io::Result<Response>>>,
    /// Dropping it ends the body.
    pieces: Option<mpsc::Sender<Bytes>>,
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = Bytes::copy_from_slice(bytes);
        let pieces = self.pieces.as_ref().ok_or(io::ErrorKind::BrokenPipe)?;
        if block_on(async { timeout(CALL_TIMEOUT, pieces.send(piece)).await })?.is_err() {
            outcome(self.answer.take())?;
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWrite for Upload {
    fn close(mut self: Box<Self>) -> io::Result<()> {
        self.pieces = None;
        outcome(self.answer.take())
    }
}

/// A request that reached the DataNode after its folder was removed would make the folder again.
impl Drop for Upload {
    fn drop(&mut self) {
        self.pieces = None;
        let Some(answer) = &self.answer else { return };
        let start = Instant::now();
        block_in_place(|| {
            while !answer.is_finished() && start.elapsed() < ABANDON_TIMEOUT {
                thread::sleep(Duration::from_millis(5));
            }
        });
    }
}

fn outcome(answer: Option<AbortOnDropHandle<io::Result<Response>>>) -> io::Result<()> {
    let answer = answer.ok_or(io::ErrorKind::BrokenPipe)?;
    unredirected(block_on(async { timeout(CALL_TIMEOUT, answer).await })???).map(drop)
}

/// A gateway that sends us elsewhere, as to a login page, has not done what was asked.
fn unredirected(answer: Response) -> io::Result<Response> {
    match answer.status() {
        status if status.is_redirection() => {
            Err(io::Error::other(message!("hdfs-http-status", status).local()))
        }
        _ => Ok(answer),
    }
}

async fn send(request: RequestBuilder) -> io::Result<Response> {
    successful(request.send().await.map_err(http_error)?).await
}

async fn successful(answer: Response) -> io::Result<Response> {
    let status = answer.status();
    if status.is_success() || status.is_redirection() {
        return Ok(answer);
    }
    let body: Value = answer.json().await.unwrap_or_default();
    let field = |name| body["RemoteException"][name].as_str();
    Err(match field("exception") {
        Some(class) => remote_error(class, field("message").unwrap_or_default()),
        None if matches!(status.as_u16(), 401 | 403) => {
            let cause = message!("hdfs-login-failed", detail = status.to_string());
            io::Error::new(io::ErrorKind::PermissionDenied, cause.local())
        }
        None => io::Error::other(message!("hdfs-http-status", status).local()),
    })
}

fn http_error(error: reqwest::Error) -> io::Error {
    let is_unsent = error.is_connect();
    let cause = dagferry_http::io_error(error);
    if !is_unsent {
        return cause;
    }
    // Whatever the cause, the request was not sent, so another NameNode can be asked.
    io::Error::new(io::ErrorKind::ConnectionRefused, cause.to_message().local())
}
