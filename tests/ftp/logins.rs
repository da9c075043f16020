use std::fs;
use std::net::TcpListener;
use std::process::Command;

use serde_json::{Value, json};

use super::{port, reader, server_file, setting, shared_sandbox, text_in};
use crate::ods::printer;
use crate::s3::flows::copy_through;
use crate::s3::run;
use crate::support::{Finished, Running, Sandbox};

fn read(sandbox: &Sandbox, protocol: &str, keys: Value) -> Finished {
    run(sandbox, reader(protocol, sandbox.write("a.csv", "a\n"), keys), printer(), 1)
}

fn output_of(line: &str) -> String {
    let words: Vec<_> = line.split(' ').collect();
    let mut command = Command::new(words[0]);
    Running::start(command.args(&words[1..]).current_dir(setting("FTP_FILES")))
        .wait()
        .exits(0)
        .stdout
}

#[test]
fn a_host_key_is_remembered_and_a_changed_one_is_refused() {
    let (sandbox, host) = (shared_sandbox(), format!("[127.0.0.1]:{}", port("sftp")));
    let key = |name: &str| fs::read_to_string(server_file(&format!("{name}.pub"))).unwrap();
    let file = sandbox.path(".tmp/dagferry/known_hosts");
    read(&sandbox, "sftp", json!({})).exits(0);
    let known = output_of(&format!("ssh-keygen -F {host} -f {}", file.display()));
    assert!(known.contains(key("host_ed25519").split(' ').nth(1).unwrap()), "{known}");

    // The last is of a kind that the server does not have.
    for (name, is_its_own) in [("host_ecdsa", true), ("user_key", false), ("locked_key", false)] {
        let line = format!("{host} {}", key(name));
        sandbox.write(&file, &line);
        let finished = read(&sandbox, "sftp", json!({})).exits(i32::from(!is_its_own));
        if !is_its_own {
            finished.reports("ftp-host-key-changed");
        }
        assert_eq!(sandbox.read(&file), line);
    }
    let pinned = |name| json!({"fingerprint": output_of(&format!("ssh-keygen -lf {name}.pub")).split(' ').nth(1)});
    read(&sandbox, "sftp", pinned("host_ed25519")).exits(0);
    read(&sandbox, "sftp", pinned("user_key")).exits(1).reports("ftp-other-host-key");
    read(&sandbox, "sftp", json!({"knownHosts": "a.csv/below"}))
        .exits(1)
        .reports("ftp-known-hosts-unusable");
}

#[test]
fn keys_and_dialogues_log_in() {
    let sandbox = shared_sandbox();
    let key = |name, password| json!({"privateKey": server_file(name), "password": password});
    for keys in
        [key("user_key", ""), key("locked_key", "pass phrase"), json!({"host": "127.0.0.2"})]
    {
        read(&sandbox, "sftp", keys).exits(0);
    }
    for (keys, code) in [
        (key("locked_key", "wr0ng-s3cret"), "ftp-bad-private-key"),
        (key("host_ecdsa", ""), "ftp-ssh-login-refused"),
        (json!({"host": "127.0.0.2", "password": "wr0ng-s3cret"}), "ftp-ssh-login-refused"),
    ] {
        read(&sandbox, "sftp", keys).exits(1).reports(code).never_says("wr0ng-s3cret");
    }
}

#[test]
fn a_certificate_must_be_trusted_or_pinned() {
    let sandbox = shared_sandbox();
    let pinned = |name| {
        let line = output_of(&format!("openssl x509 -noout -fingerprint -sha256 -in {name}.pem"));
        json!({"caFile": "", "fingerprint": line.trim().rsplit('=').next()})
    };
    read(&sandbox, "ftps", pinned("server")).exits(0);
    for keys in [pinned("ca"), json!({"caFile": ""})] {
        read(&sandbox, "ftps", keys).exits(1).reports("ftp-tls-failed");
    }
    read(&sandbox, "ftp", pinned("server")).exits(1).reports("ftp-unknown-option");
}

#[test]
fn implicit_tls_carries_files_both_ways_and_checks_the_certificate() {
    let sandbox = shared_sandbox();
    let keys = json!({"port": super::setting("FTP_IMPLICIT_PORT"), "tlsMode": "implicit"});
    let reader = |keys| {
        super::reader(
            "ftps",
            sandbox.write("in.txt", "北京\n"),
            crate::ods::with(keys, json!({"column": ["*"]})),
        )
    };
    let writer = super::writer("ftps", sandbox.path("t"), keys.clone());
    crate::s3::run(&sandbox, reader(keys.clone()), writer.clone(), 1).exits(0);
    assert_eq!(super::text_in(&sandbox.path("t")), "北京\n");
    let untrusting = reader(crate::ods::with(keys, json!({"caFile": ""})));
    crate::s3::run(&sandbox, untrusting, writer, 1).exits(1).says("certificate");
}

#[test]
fn a_silent_server_or_another_protocol_is_an_error() {
    let (sandbox, silent) = (shared_sandbox(), TcpListener::bind("127.0.0.1:0").unwrap());
    for protocol in ["ftp", "sftp"] {
        let keys = json!({"port": silent.local_addr().unwrap().port(), "timeout": 50});
        read(&sandbox, protocol, keys).exits(1).reports("sync-retrying");
        assert!(sandbox.read("report.json").contains("base-timed-out"));
    }
    read(&sandbox, "ftp", json!({"port": port("sftp")})).exits(1).reports("ftp-bad-answer");
}

#[test]
fn a_flow_uses_a_server_as_a_data_source() {
    for protocol in ["ftp", "sftp"] {
        let sandbox = shared_sandbox();
        let root = format!("{protocol}://127.0.0.1:{}", port(protocol));
        let login = json!({"url": root, "user": "etl", "password": setting("FTP_PASSWORD")});
        let from = json!({"datasource": "store", "path": sandbox.path("in")});
        let to = json!({"datasource": "store", "path": sandbox.path("out"), "fileName": "a", "writeMode": "append"});
        let (from, to) = (
            json!({"name": "ftpreader", "parameter": from}),
            json!({"name": "ftpwriter", "parameter": to}),
        );
        copy_through(&root, sandbox.root().to_str().unwrap(), login, from, to);
        assert_eq!(text_in(&sandbox.path("out")), "row\n");
    }
}
