use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Bucket, address, download, every_type, job, relay, sorted_lines};
use crate::databases::relay::{Fault, Moment};
use crate::ods::{constant_rows, with};
use crate::support::{Running, eventually};

#[test]
fn every_type_arrives_and_truncate_replaces_only_its_own_objects() {
    let (bucket, (row, column)) = (Bucket::new(), every_type());
    let others = ["t/part", "t/part_item__1", "t/partner/a"];
    bucket.put(&[("in.csv", row), ("t/part__0123abcd_1.csv", "old\n")]);
    bucket.put(&others.map(|key| (key, "other\n")));
    let bytes = json!({"byteEncoding": "base64", "fileFormat": "csv"});
    let reader =
        bucket.reader(with(json!({"object": ["in.csv"], "column": column}), bytes.clone()));
    let writer = bucket.writer(with(json!({"suffix": "csv", "encrypt": true}), bytes));
    bucket.run(reader.clone(), writer, 1).exits(0);

    let (own, kept): (Vec<_>, _) =
        bucket.keys().into_iter().partition(|key| key.starts_with("t/part__"));
    assert_eq!(kept[1..], others);
    assert!(own.len() == 1 && own[0].ends_with(".csv"), "{own:?}");
    assert_eq!(bucket.text("t/part__"), row);
    assert!(bucket.mc(&["stat"], &own[0]).contains("SSE-S3"));
    let conflicting = bucket.writer(json!({"writeMode": "nonConflict"}));
    bucket.run(reader, conflicting, 1).exits(1).reports("files-conflict");
}

#[test]
fn a_single_object_has_one_header_and_every_part() {
    let (bucket, line) = (Bucket::new(), "x".repeat(99_999));
    bucket.put(&[("t/all.csv", "old\n"), ("t/all.csv.bak", "other\n")]);
    let keys = json!({"object": "t/all.csv", "writeSingleObject": true, "header": ["h"]});
    let writer = |more| bucket.writer(with(keys.clone(), more));
    let dirty = || constant_rows("a,b", 2);

    bucket.run(dirty(), writer(json!({})), 1).exits(1);
    bucket
        .run(dirty(), writer(json!({"writeMode": "nonConflict"})), 1)
        .exits(1)
        .reports("s3-object-exists");
    bucket
        .run(dirty(), writer(json!({"writeMode": "append"})), 1)
        .exits(1)
        .reports("s3-single-object");
    assert_eq!(bucket.text("t/"), "old\nother\n");

    bucket
        .run(constant_rows(&line, 55), writer(json!({})), 2)
        .exits(0)
        .reports("sync-guarantee-atomic");
    assert!(bucket.text("t/") == format!("h\n{}other\n", format!("{line}\n").repeat(110)));
    assert!(bucket.mc(&["stat"], "t/all.csv").contains("-3"), "the ETag counts the parts");

    let lenient = json!({"errorLimit": {"record": 2}});
    Running::start(&mut job(&bucket.sandbox, dirty(), writer(json!({})), lenient)).wait().exits(0);
    let report: Value = serde_json::from_str(&bucket.sandbox.read("report.json")).unwrap();
    assert_eq!([&report["totals"]["records_written"], &report["totals"]["records_dirty"]], [0, 2]);
    assert_eq!(bucket.unfinished_uploads(), [""; 0]);
}

#[test]
fn a_load_that_is_killed_at_any_step_is_undone_or_finished_by_the_next() {
    // An upload that is killed before its record is written stays, without any bytes.
    let has_reached = |bucket: &Bucket, is_visible| {
        let keys = bucket.keys();
        let is_new = |key: &String| key.starts_with("t/part__") && key != "t/part__old";
        keys.iter().filter(|key| key.contains("/uploads/")).count() == 2
            && keys.iter().any(is_new) == is_visible
    };
    for (request, is_visible, wanted) in [
        ("partNumber=1", false, ["next", "old"].as_slice()),
        ("<CompleteMultipartUpload", true, &["next", "old"]),
        ("/t/part__old HTTP", true, &["new", "new", "next"]),
    ] {
        let bucket = Bucket::new();
        bucket.put(&[("t/part__old", "old\n")]);
        let stall = relay(address(), Moment::Before(request), Fault::Stall);
        let (writer, two) =
            (bucket.writer(json!({"endpoint": stall.url})), json!({"speed": {"channel": 2}}));
        let running =
            Running::start(&mut job(&bucket.sandbox, constant_rows("new", 1), writer, two));
        eventually(request, || {
            (stall.is_sprung() && has_reached(&bucket, is_visible)).then_some(())
        });
        running.signal(Signal::KILL);
        running.wait();
        assert_eq!(bucket.text("t/part__old"), "old\n");
        assert_eq!(bucket.unfinished_uploads().is_empty(), wanted.contains(&"new"), "{request}");

        let (text, _) = download(&bucket.sandbox, bucket.reader(json!({"object": "t/"})), 1);
        assert_eq!(sorted_lines(&(text + "next")), wanted, "{request}");
        bucket
            .run(constant_rows("next", 1), bucket.writer(json!({"writeMode": "append"})), 1)
            .exits(0);
        assert_eq!(sorted_lines(&bucket.text("")), wanted, "{request}");
        assert_eq!(bucket.unfinished_uploads(), [""; 0], "{request}");
    }
}

#[test]
fn a_lost_answer_neither_loses_nor_doubles_rows() {
    let bucket = Bucket::new();
    for request in ["partNumber=1", "<CompleteMultipartUpload", "\"old\":[\"part__"] {
        let cut = relay(address(), Moment::After(request), Fault::Cut);
        let writer = bucket
            .writer(json!({"endpoint": cut.url, "fileFormat": "text", "fieldDelimiter": "|"}));
        bucket.run(constant_rows(request, 1), writer, 1).exits(0);
        assert!(cut.is_sprung(), "{request}");
        assert_eq!(bucket.text(""), format!("{request}\n"));
    }
}
