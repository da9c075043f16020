//! HDFS 2.7 and 3.1, with Kerberos and with every connection encrypted.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::{fs, io, thread};

use serde_json::{Value, json};

use super::testbed::{Hadoop, Shell, file, keytab, new_name, rows_of};
use crate::ods::{columns, with};

const ROUTES: [(Hadoop, &str, &str); 3] = [
    (Hadoop::Two, "hdfs", "rpc"),
    (Hadoop::Two, "webhdfs", "http"),
    (Hadoop::Three, "hdfs", "rpc"),
];

/// A new folder, by one of the routes.
fn place(scheme: &str, port: &str) -> Value {
    json!({
        "defaultFS": format!("{scheme}://localhost:{port}"),
        "path": format!("/{}", new_name()),
        "fileType": "text",
        "fieldDelimiter": ",",
        "hadoopConfig": {
            "hadoop.security.authentication": "kerberos",
            "dfs.namenode.kerberos.principal": "hadoop/_HOST@DAGFERRY.TEST",
            "hadoop.rpc.protection": "privacy",
            "dfs.data.transfer.protection": "privacy",
        },
    })
}

fn path(place: &Value) -> String {
    place["path"].as_str().unwrap().to_owned()
}

fn reader(place: &Value, login: Value) -> Value {
    let parameter = with(with(place.clone(), login), json!({"column": ["*"]}));
    json!({"name": "hdfsreader", "parameter": parameter})
}

fn writer(place: &Value, login: Value) -> Value {
    let keys =
        json!({"column": columns("note string"), "fileName": "part", "writeMode": "truncate"});
    json!({"name": "hdfswriter", "parameter": with(with(place.clone(), login), keys)})
}

#[test]
fn files_are_written_and_read_with_a_keytab_or_with_tickets() {
    for (hadoop, scheme, port) in ROUTES {
        let by_keytab = with(keytab("etl"), json!({"kerberosConfFilePath": file("krb5.conf")}));
        for (shell, login) in [(Shell::new(), by_keytab), (Shell::with_tickets(), json!({}))] {
            let ours = place(scheme, &hadoop.port(port));
            // More than one packet of the encrypted stream.
            shell.sync(rows_of("北京", 20_000), writer(&ours, login.clone())).exits(0);
            assert!(hadoop.ask("read", path(&ours)) == format!("etl: {}", "北京\n".repeat(20_000)));

            let theirs = place(scheme, &hadoop.port(port));
            hadoop.ask("write", format!("{}/part\nfrom,Java\n", path(&theirs)));
            shell.print(reader(&theirs, login)).exits(0).says("from\tJava");
        }
    }
}

#[test]
fn a_login_that_fails_says_why() {
    let shell = Shell::new();
    for (hadoop, scheme, port) in ROUTES {
        let mut place = place(scheme, &hadoop.port(port));
        let fails =
            |place: &Value, login| shell.sync(rows_of("x", 1), writer(place, login)).exits(1);
        fails(&place, json!({})).reports("hadoop-kerberos-failed");
        fails(&place, keytab("nobody")).reports("hadoop-keytab-unreadable");
        let other_key =
            with(keytab("etl"), json!({"kerberosKeytabFilePath": file("brief.keytab")}));
        fails(&place, other_key).reports("hadoop-kerberos-failed");
        let other_realm =
            json!({"kerberosConfFilePath": shell.sandbox.write("krb5.conf", "[realms]")});
        fails(&place, with(keytab("etl"), other_realm)).reports("hadoop-other-krb5-conf");
        place["hadoopConfig"] = json!({});
        let code = if scheme == "hdfs" { "hdfs-login-failed" } else { "hadoop-kerberos-failed" };
        fails(&place, json!({})).reports(&format!("{code}.remedy"));
    }
}

/// Gives its port, and each connection that it relays.
fn relay(port: String) -> (String, mpsc::Receiver<TcpStream>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (own_port, (opened, connections)) =
        (listener.local_addr().unwrap().port(), mpsc::channel());
    thread::spawn(move || {
        for client in listener.incoming().map(Result::unwrap) {
            let server = TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
            }
            let _ = opened.send(client);
        }
    });
    (own_port.to_string(), connections)
}

/// Its tickets last six seconds. Like a NameNode, the relay closes connections that are idle.
#[test]
fn a_load_outlives_its_tickets() {
    let tickets = || {
        fs::read_to_string(file("requests.log"))
            .unwrap()
            .matches("brief@DAGFERRY.TEST for krbtgt")
            .count()
    };
    for (hadoop, scheme, port) in &ROUTES[..2] {
        let (shell, (port, connections)) = (Shell::new(), relay(hadoop.port(port)));
        let place = place(scheme, &port);
        let content =
            json!([{"reader": rows_of("x", 9), "writer": writer(&place, keytab("brief"))}]);
        let job =
            json!({"job": {"setting": {"speed": {"channel": 1, "record": 1}}, "content": content}});
        shell.sandbox.write("job.json", job.to_string());
        let before = tickets();
        let running = shell.start(shell.sandbox.command(&["sync", "job.json"]));

        let mut open = vec![connections.recv().unwrap()];
        thread::sleep(std::time::Duration::from_secs(4));
        open.extend(connections.try_iter());
        open.iter().for_each(|connection| drop(connection.shutdown(Shutdown::Both)));
        running.wait().exits(0);
        assert_eq!(hadoop.ask("read", path(&place)), format!("brief: {}", "x\n".repeat(9)));
        assert!(tickets() > before + 1);
    }
}
