use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{port, reader, server_file, setting, shared_sandbox, text_in, writer};
use crate::databases::relay::{Fault, Moment, Relay};
use crate::ods::{columns, constant_rows, files_below, printer, with};
use crate::s3::{download, every_type, job, run, sorted_lines};
use crate::support::{Running, eventually};

const PROTOCOLS: [&str; 3] = ["ftp", "ftps", "sftp"];

/// The key `port` of a relay. `change` gets what the server sends, and gives false to hang up.
fn relayed(protocol: &str, change: impl Fn(&mut Vec<u8>) -> bool + Send + Sync + 'static) -> Value {
    let (listener, change) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(change));
    let (own, server) = (listener.local_addr().unwrap(), format!("127.0.0.1:{}", port(protocol)));
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let (mut server, change) = (TcpStream::connect(&server).unwrap(), change.clone());
            let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            thread::spawn(move || {
                let mut buffer = [0; 1 << 14];
                while let Ok(count @ 1..) = server.read(&mut buffer) {
                    let mut bytes = buffer[..count].to_vec();
                    if !change(&mut bytes) || client.write_all(&bytes).is_err() {
                        break;
                    }
                }
                client.shutdown(Shutdown::Both)
            });
        }
    });
    json!({"port": own.port()})
}

/// vsftpd, with one of its replies changed.
fn replying(from: &'static str, to: &'static str) -> Value {
    relayed("ftp", move |bytes| {
        *bytes = String::from_utf8_lossy(bytes).replace(from, to).into();
        true
    })
}

/// In ASCII mode, this vsftpd would change the line ends within the compressed bytes.
#[test]
fn every_type_arrives_compressed_and_truncate_replaces_only_its_own_files() {
    let (row, column) = every_type();
    let rows: String =
        (0..2000).map(|id| row.replace("北京", &format!("{}", id * 7919 % 10_007))).collect();
    let active = json!({"connectPattern": "PORT"});
    for (protocol, more) in PROTOCOLS.map(|it| (it, json!({}))).into_iter().chain([("ftp", active)])
    {
        let sandbox = shared_sandbox();
        let gzip = |args: &[&str]| {
            Running::start(Command::new("gzip").args(args).current_dir(sandbox.root()))
                .wait()
                .exits(0)
                .stdout
        };
        sandbox.write("订单 [1].csv", &rows);
        gzip(&["订单 [1].csv"]);
        assert!(fs::read(sandbox.path("订单 [1].csv.gz")).unwrap().contains(&b'\n'));
        for name in ["part__old", "part_item__1", "partner"] {
            sandbox.write(format!("t/{name}"), "");
        }
        let format =
            with(json!({"compress": "gzip", "byteEncoding": "base64", "fileFormat": "csv"}), more);
        let from = reader(
            protocol,
            sandbox.path("订单*.gz"),
            with(json!({"column": column}), format.clone()),
        );
        let to = writer(protocol, sandbox.path("t"), with(json!({"suffix": ".csv.gz"}), format));
        run(&sandbox, from, to, 1).exits(0);
        let files = files_below(&sandbox.path("t"));
        assert_eq!(files[1..], ["part_item__1", "partner"], "{protocol}");
        assert!(
            files[0].ends_with(".csv.gz") && gzip(&["-dc", &format!("t/{}", files[0])]) == rows
        );
    }
}

#[test]
fn files_are_read_by_parts_and_by_columns_and_many_are_written() {
    let rows: String = (0..9000).map(|id| format!("{id},{:0100x}\n", fastrand::u128(..))).collect();
    for protocol in PROTOCOLS {
        let sandbox = shared_sandbox();
        let divided =
            reader(protocol, sandbox.write("a.csv", &rows), json!({"minSplitBytes": 1000}));
        let parquet = json!({"fileFormat": "parquet", "column": columns("id int, a string")});
        run(&sandbox, divided, writer(protocol, sandbox.path("t/new/deep"), parquet), 4).exits(0);
        assert_eq!(files_below(&sandbox.path("t")).len(), 4, "{protocol}");
        let (text, _) = download(
            &sandbox,
            reader(protocol, sandbox.path("t"), json!({"fileFormat": "parquet"})),
            1,
        );
        assert!(sorted_lines(&text) == sorted_lines(&rows), "{protocol}");

        // One channel makes a file for each, some of them empty.
        (0..6).for_each(|id| drop(sandbox.write(format!("many/{id}"), "a\n".repeat(id % 2))));
        let many = reader(protocol, sandbox.path("many"), json!({}));
        run(&sandbox, many, writer(protocol, sandbox.path("copy"), json!({})), 1).exits(0);
        assert_eq!(text_in(&sandbox.path("copy")), "a\na\na\n");
    }
}

#[test]
fn links_are_followed_and_a_closed_folder_is_not_taken_for_empty() {
    for protocol in PROTOCOLS {
        let sandbox = shared_sandbox();
        symlink(sandbox.write("a.csv", "file\n"), sandbox.path("t/a")).unwrap();
        symlink(sandbox.write("b/b.csv", "folder\n").parent().unwrap(), sandbox.path("t/b"))
            .unwrap();
        let all = || reader(protocol, sandbox.path("t"), json!({}));
        assert_eq!(sorted_lines(&download(&sandbox, all(), 1).0), ["file", "folder"]);
        fs::set_permissions(sandbox.path("b"), Permissions::from_mode(0o311)).unwrap();
        run(&sandbox, all(), printer(), 1).exits(1).reports("ftp-folder-unreadable | ftp-refused");
        super::share(&sandbox.path("b"));
    }
}

#[test]
fn a_transfer_that_is_not_proved_complete_fails() {
    let sandbox = shared_sandbox();
    let (file, target) = (sandbox.write("t/part__old", "a\nb\n"), sandbox.path("t"));
    for (relay, code) in [
        (replying("213 4\r", "213 6\r"), "files-cut-short $received=4 $size=6"),
        (replying("213 4\r", "213 2\r"), "files-changed-in-transfer"),
        (replying("226 ", "426 "), "ftp-temporary"),
    ] {
        run(&sandbox, reader("ftp", &file, relay), printer(), 1).exits(1).reports(code);
    }
    for (relay, code) in [
        (replying("213 8\r", "213 5\r"), "ftp-upload-incomplete $sent=8 $stored=5"),
        (replying("226 Transfer", "552 Quota"), "ftp-refused $detail=552 Quota…"),
    ] {
        run(&sandbox, constant_rows("new", 2), writer("ftp", &target, relay), 1)
            .exits(1)
            .reports(code);
        assert_eq!(text_in(&target), "a\nb\n");
    }
    for protocol in PROTOCOLS {
        let (disk, large) =
            (server_file(&format!("small/{protocol}")), constant_rows(&"x".repeat(9999), 50));
        let small = || writer(protocol, &disk, json!({}));
        run(&sandbox, constant_rows("old", 1), small(), 1).exits(0);
        run(&sandbox, large, small(), 1).exits(1).reports("ftp-refused");
        assert_eq!(download(&sandbox, reader(protocol, &disk, json!({})), 1).0, "old\n");
    }
}

#[test]
fn a_cut_connection_is_made_again() {
    let sandbox = shared_sandbox();
    let rows = format!("{}\n", "x".repeat(999)).repeat(600);
    let file = sandbox.write("a.csv", &rows);
    let (passed, replies) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let in_the_middle = relayed("sftp", move |bytes| {
        let before = passed.fetch_add(bytes.len(), SeqCst);
        !(before..before + bytes.len()).contains(&400_000)
    });
    let at_the_end = relayed("ftp", move |bytes| {
        !bytes.windows(4).any(|it| it == b"226 ") || replies.fetch_add(1, SeqCst) > 0
    });
    for (protocol, relay) in [("sftp", in_the_middle), ("ftp", at_the_end)] {
        let (text, finished) = download(&sandbox, reader(protocol, &file, relay), 1);
        finished.reports("sync-retrying");
        assert!(text == rows, "{protocol}");
    }
}

#[test]
fn a_publish_that_is_killed_is_undone_by_the_next_load() {
    let sandbox = shared_sandbox();
    let target = sandbox.write("t/part__old", "old\n").parent().unwrap().to_owned();
    let moment = Moment::Before(format!("RNTO {}/part__", target.display()).leak());
    let stall = Relay::to_address(format!("127.0.0.1:{}", port("ftp")), "", moment, Fault::Stall);
    let stalled = writer("ftp", &target, json!({"port": stall.address.rsplit(':').next()}));
    let running = Running::start(&mut job(&sandbox, constant_rows("new", 1), stalled, json!({})));
    eventually("the rename", || stall.is_sprung().then_some(()));
    running.signal(Signal::KILL);
    running.wait();
    run(&sandbox, reader("sftp", &target, json!({})), printer(), 1)
        .exits(1)
        .reports("files-half-published");
    let append = writer("sftp", &target, json!({"writeMode": "append"}));
    run(&sandbox, constant_rows("next", 1), append, 1)
        .exits(0)
        .reports("files-publish-rolled-back");
    assert_eq!(sorted_lines(&text_in(&target)), ["next", "old"]);
}

#[test]
fn a_server_that_makes_no_folders_is_written_in_place_on_request() {
    let sandbox = shared_sandbox();
    let target = sandbox.write("t/part__old", "old\n").parent().unwrap().to_owned();
    let load = |row, keys| {
        let keys = with(json!({"username": "drop"}), keys);
        run(&sandbox, constant_rows(row, 1), writer("ftp", &target, keys), 2)
    };
    load("new", json!({})).exits(1).reports("ftp-refused");
    load("dirty,row", json!({"commit": "batch"})).exits(1);
    assert_eq!(text_in(&target), "old\n");
    load("new", json!({"commit": "batch"})).exits(0).reports("sync-guarantee-idempotent");
    let append = json!({"commit": "batch", "writeMode": "append"});
    load("more", append).exits(0).reports("sync-guarantee-at-least-once");
    assert_eq!(sorted_lines(&text_in(&target)), ["more", "more", "new", "new"]);
}

#[test]
fn servers_differ_in_their_commands_and_in_the_encoding_of_names() {
    let (sandbox, folder) = (shared_sandbox(), format!("/{:x}", fastrand::u64(..)));
    let mlsd = json!({"port": setting("FTP_MLSD_PORT")});
    for text in ["old", "new"] {
        run(&sandbox, constant_rows(text, 1), writer("ftp", &folder, mlsd.clone()), 2).exits(0);
    }
    assert_eq!(text_in(&PathBuf::from(server_file("mlsd") + &folder)), "new\nnew\n");
    assert_eq!(download(&sandbox, reader("ftp", &folder, mlsd), 1).0, "new\nnew\n");

    let gbk = json!({"fileNameEncoding": "GBK", "fileName": "订单"});
    run(&sandbox, constant_rows("a", 1), writer("ftp", sandbox.path("t"), gbk), 1).exits(0);
    let written = fs::read_dir(sandbox.path("t")).unwrap().next().unwrap().unwrap().file_name();
    assert!(written.as_encoded_bytes().starts_with(b"\xb6\xa9\xb5\xa5__"));
    run(&sandbox, reader("ftp", sandbox.path("t"), json!({})), printer(), 1)
        .exits(1)
        .reports("ftp-name-encoding");
    let without_size = with(replying("213 2\r", "502 No\r"), json!({"fileNameEncoding": "GBK"}));
    assert_eq!(
        download(&sandbox, reader("ftp", sandbox.path("t/订单*"), without_size), 1).0,
        "a\n"
    );
}
