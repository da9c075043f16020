//! FTP and FTPS on vsftpd, and SFTP on OpenSSH. The servers' disk is ours, so plain reads judge.

pub(crate) mod conformance;
mod logins;
mod transfers;

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::ods::{files_below, with};
use crate::support::Sandbox;

fn setting(name: &str) -> String {
    env::var(format!("DAGFERRY_TEST_{name}")).expect("use tests/run")
}

/// One of the servers' keys and certificates.
fn server_file(name: &str) -> String {
    format!("{}/{name}", setting("FTP_FILES"))
}

fn port(protocol: &str) -> String {
    setting(if protocol == "sftp" { "SFTP_PORT" } else { "FTP_PORT" })
}

fn login(protocol: &str) -> Value {
    let login = json!({
        "protocol": protocol, "host": "127.0.0.1", "port": port(protocol), "username": "etl",
        "password": setting("FTP_PASSWORD"),
    });
    if protocol == "ftps" { with(login, json!({"caFile": server_file("ca.pem")})) } else { login }
}

fn reader(protocol: &str, path: impl AsRef<Path>, more: Value) -> Value {
    let usual = with(login(protocol), json!({"path": [path.as_ref()]}));
    json!({"name": "ftpreader", "parameter": with(usual, more)})
}

fn writer(protocol: &str, path: impl AsRef<Path>, more: Value) -> Value {
    let usual = json!({"path": path.as_ref(), "fileName": "part", "writeMode": "truncate"});
    json!({"name": "ftpwriter", "parameter": with(with(login(protocol), usual), more)})
}

/// Lets the servers' user write to a folder.
fn share(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    fs::set_permissions(folder, Permissions::from_mode(0o777)).unwrap();
}

/// With the folder `t`.
fn shared_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    share(sandbox.root());
    share(&sandbox.path("t"));
    sandbox
}

/// What the files below a folder hold, hidden ones included.
fn text_in(folder: &Path) -> String {
    files_below(folder).iter().map(|name| fs::read_to_string(folder.join(name)).unwrap()).collect()
}
