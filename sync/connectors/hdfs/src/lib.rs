//! HDFS as a store: `hdfs://`, `webhdfs://` and `swebhdfs://`.

mod native;
mod ranged;
mod settings;
mod web;
mod web_login;

use std::io;
use std::path::Path;
use std::sync::Arc;

use dagferry_base::message;
use dagferry_files::{Entry, FileSystem, Scheme, StoreOptions, join};
use dagferry_hadoop::kerberos::Keytab;
use dagferry_sync_core::{Error, ErrorKind, Plugins, Result};
use tokio::runtime::Handle;
use url::Url;

use self::native::NativeHdfs;
use self::settings::{Protocol, Settings};
use self::web::WebHdfs;

dagferry_base::catalog!("hdfs");

pub fn register(plugins: &mut Plugins) {
    for protocol in [Protocol::Rpc, Protocol::Http, Protocol::Https] {
        plugins
            .add(Scheme::new(protocol.scheme(), move |url, options| open(protocol, url, options)));
    }
}

fn open(protocol: Protocol, url: &str, options: &StoreOptions) -> Result<Arc<dyn FileSystem>> {
    let settings: Settings = options.properties.clone().into_iter().collect();
    let malformed = || Error::bad_job(message!("hdfs-bad-url", url));
    let url = match url.trim_end_matches('/') {
        "hdfs:" => Url::parse(&settings.default_cluster()?),
        _ => Url::parse(url),
    };
    let url = url.map_err(|_| malformed())?;
    let host = url.host_str().filter(|host| !host.is_empty()).ok_or_else(malformed)?;
    let cluster = settings.cluster(protocol, host, url.port())?;
    let keytab = options.kerberos.clone();
    let keytab = keytab.map(|it| Keytab {
        principal: it.principal,
        path: it.keytab,
        configuration: it.configuration,
    });
    Ok(match protocol {
        Protocol::Rpc => Arc::new(NativeHdfs::new(cluster, keytab)),
        Protocol::Http | Protocol::Https => Arc::new(WebHdfs::new(cluster, keytab)),
    })
}

/// A login that failed, as a file system reports it.
fn login_error(error: Error) -> io::Error {
    let kind = match error.kind() {
        ErrorKind::Transient => io::ErrorKind::ConnectionReset,
        _ => io::ErrorKind::PermissionDenied,
    };
    io::Error::new(kind, error.message().local())
}

/// HDFS cannot exchange two folders, but it can put one file in the place of another in one step.
fn swap_only_file(
    fs: &dyn FileSystem,
    folder: &str,
    old: &[Entry],
    staged: &str,
    rename_over: impl Fn(&str, &str) -> io::Result<()>,
) -> io::Result<bool> {
    let new = fs.list(staged)?;
    let ([old], [new]) = (old, new.as_slice()) else { return Ok(false) };
    // For a moment the new rows have the old name, whose ending tells readers the codec.
    if old.is_folder || Path::new(&old.name).extension() != Path::new(&new.name).extension() {
        return Ok(false);
    }
    let old_path = join(folder, &old.name);
    rename_over(&join(staged, &new.name), &old_path)?;
    fs.rename(&old_path, &join(folder, &new.name)).map(|()| true)
}

/// File systems are called from threads that may block.
fn block_on<T>(call: impl Future<Output = T>) -> T {
    Handle::current().block_on(call)
}

/// A Java exception, without its stack trace. Temporary ones count as lost connections.
fn remote_error(class: &str, message: &str) -> io::Error {
    let name = class.rsplit('.').next().unwrap_or(class);
    let detail = format!("{} ({name})", message.lines().next().unwrap_or_default());
    let (kind, cause) = match name {
        "FileNotFoundException" => return io::Error::new(io::ErrorKind::NotFound, detail),
        "FileAlreadyExistsException" => {
            return io::Error::new(io::ErrorKind::AlreadyExists, detail);
        }
        "AccessControlException" if detail.contains("SIMPLE authentication") => {
            (io::ErrorKind::PermissionDenied, message!("hdfs-login-failed", detail))
        }
        "AccessControlException" => {
            (io::ErrorKind::PermissionDenied, message!("hdfs-permission-denied", detail))
        }
        "StandbyException" => (io::ErrorKind::ConnectionRefused, message!("hdfs-standby", detail)),
        "RetriableException" | "SafeModeException" => {
            (io::ErrorKind::ConnectionReset, message!("hdfs-not-ready", detail))
        }
        _ => return io::Error::other(detail),
    };
    io::Error::new(kind, cause.local())
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use dagferry_base::{Language, ToMessage};
    use dagferry_files::Stores;

    use super::*;

    fn error_at(url: &str) -> Error {
        let mut plugins = Plugins::default();
        register(&mut plugins);
        Stores::new(&plugins).exists(url, Path::new("/")).unwrap_err()
    }

    #[test]
    fn a_name_node_that_hangs_up_is_a_temporary_failure() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        std::thread::spawn(move || listener.incoming().for_each(drop));
        for scheme in ["hdfs", "webhdfs"] {
            let error = error_at(&format!("{scheme}://{address}/a"));
            assert_eq!(error.kind(), ErrorKind::Transient, "{error}");
        }
    }

    #[test]
    fn a_refused_connection_says_why_in_chinese() {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        for scheme in ["hdfs", "webhdfs"] {
            let error = error_at(&format!("{scheme}://{address}/a"));
            assert!(error.message().contains("base-connection-refused"), "{error:?}");
            assert!(error.message().text(Language::Chinese).starts_with("无法读取"));
        }
    }

    #[test]
    fn a_redirect_from_a_gateway_is_not_taken_for_a_change_made() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("webhdfs://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                BufReader::new(&client).lines().find(|line| line.as_ref().unwrap().is_empty());
                let answer = "HTTP/1.1 302 Found\r\nLocation: /login\r\nConnection: close\r\n\r\n";
                client.write_all(answer.as_bytes()).unwrap();
            }
        });
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let _inside = runtime.enter();
        let fs = open(Protocol::Http, &url, &StoreOptions::default()).unwrap();
        for change in [fs.rename("/a", "/b"), fs.create_folder("/a"), fs.remove("/a")] {
            assert_eq!(change.unwrap_err().to_message().code(), "hdfs-http-status");
        }
    }
}
