use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::thread;

use serde_json::json;

use super::{Bucket, address, job, setting};
use crate::ods::{columns, constant_rows, hdfs_reader, hdfs_writer, printer, with};
use crate::support::Running;

#[test]
fn a_wrong_key_or_bucket_is_named_without_the_key() {
    let bucket = Bucket::new();
    for (keys, code) in [
        (json!({"accessKey": "wr0ng-s3cret"}), "s3-denied $detail=403 SignatureDoesNotMatch…"),
        (json!({"bucket": "absent"}), "s3-no-bucket"),
    ] {
        let reader =
            bucket.reader(with(json!({"object": "a", "successOnNoObject": true}), keys.clone()));
        for (reader, writer) in [(reader, printer()), (constant_rows("a", 1), bucket.writer(keys))]
        {
            let finished = bucket.run(reader, writer, 1).exits(1).reports(code);
            finished.never_says("wr0ng-s3cret").never_says(&setting("PASSWORD"));
        }
    }
}

/// A stand-in on loopback takes the place of the metadata address in every run.
#[test]
fn a_role_is_asked_for_only_if_the_job_says_so() {
    let (listener, (sender, asked)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let metadata = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        let role = json!({
            "AccessKeyId": "dagferry", "SecretAccessKey": setting("PASSWORD"), "Token": "",
            "Expiration": "2999-01-01T00:00:00Z",
        });
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let body = if head[0].contains("/etl ") { role.to_string() } else { "etl".to_owned() };
            sender.send(()).unwrap();
            write!(client, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{body}").unwrap();
        }
    });
    let bucket = Bucket::new();
    let run = |writer| {
        let mut command = job(&bucket.sandbox, constant_rows("a", 1), writer, json!({}));
        command.env_clear().env("AWS_EC2_METADATA_SERVICE_ENDPOINT", &metadata);
        Running::start(&mut command).wait()
    };
    let writer = |role: bool| {
        let keys = json!({"accessId": "", "accessKey": "", "useInstanceRole": role});
        with(bucket.writer(keys), json!({"name": "s3writer"}))
    };
    run(writer(false)).exits(1).reports("s3-no-keys");
    let no_keys = json!({
        "defaultFS": format!("s3a://{}", bucket.name), "path": "/t", "column": columns("a string"),
        "hadoopConfig": {"fs.s3a.endpoint": format!("http://{}", address())},
    });
    run(hdfs_writer(no_keys)).exits(1).reports("s3-no-keys");
    assert_eq!(asked.try_iter().count(), 0);
    run(writer(true)).exits(0);
    assert_ne!(asked.try_iter().count(), 0);
    assert_eq!(bucket.text("t/"), "a\n");
}

#[test]
fn the_hdfs_plugins_take_hadoop_s_properties() {
    let (bucket, key) = (Bucket::new(), setting("PASSWORD"));
    let place = |scheme: &str, config| {
        let url = format!("{scheme}://{}", bucket.name);
        json!({"defaultFS": url, "path": "/w/dt=1", "fileType": "orc", "hadoopConfig": config})
    };
    let s3a = json!({
        "fs.s3a.endpoint": address(), "fs.s3a.connection.ssl.enabled": false, "fs.s3a.access.key": "dagferry",
        "fs.s3a.secret.key": "of other buckets", format!("fs.s3a.bucket.{}.secret.key", bucket.name): key,
    });
    let oss = json!({
        "fs.oss.endpoint": format!("http://{}", address()), "fs.oss.accessKeyId": "dagferry",
        "fs.oss.accessKeySecret": key,
    });
    let writer = hdfs_writer(with(place("s3a", s3a), json!({"column": columns("a string")})));
    bucket.run(constant_rows("北京", 2), writer, 1).exits(0);
    assert!(bucket.text("w/dt=1/part__").starts_with("ORC"));
    assert_eq!(
        super::download(&bucket.sandbox, hdfs_reader(place("oss", oss)), 1).0,
        "北京\n北京\n"
    );
}

#[test]
fn a_flow_uses_a_bucket_as_a_data_source() {
    let bucket = Bucket::new();
    bucket.put(&[("in/.dagferry-of-a-running-load/uploads/part", "id")]);
    let root = format!("s3://{}", bucket.name);
    let url = format!("{root}?endpoint=http://{}", address());
    let login = json!({"url": url, "user": "dagferry", "password": setting("PASSWORD")});
    let reader =
        json!({"name": "s3reader", "parameter": {"datasource": "store", "object": "in/*"}});
    let keys = json!({"datasource": "store", "object": "out/a", "writeMode": "truncate"});
    super::flows::copy_through(
        &root,
        "",
        login,
        reader,
        json!({"name": "osswriter", "parameter": keys}),
    );
    assert_eq!(bucket.text("out/"), "row\n");
}
