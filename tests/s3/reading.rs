use serde_json::{Value, json};

use super::{Bucket, address, download, job, relay, sorted_lines};
use crate::databases::relay::{Fault, Moment};
use crate::ods::printer;
use crate::support::{Running, eventually};

#[test]
fn only_wildcards_are_special_in_a_name() {
    let bucket = Bucket::new();
    bucket.put(&[
        ("in/a+b (1).订单 1%.csv", "wanted\n"),
        ("in/a+b (1).deep/2.csv", "below\n"),
        ("in/aab 1x1.csv", "as a regular expression\n"),
        ("in/other/a+b (1).3.csv", "beside\n"),
    ]);
    // As consoles and Hadoop mark a folder.
    bucket.mc(&["mb"], "in/a+b (1).empty.csv/");
    let (text, _) =
        download(&bucket.sandbox, bucket.reader(json!({"object": ["in/a+b (1).*.csv"]})), 1);
    assert_eq!(sorted_lines(&text), ["below", "wanted"]);

    let missing =
        |allowed| bucket.reader(json!({"object": ["no/*", "none"], "successOnNoObject": allowed}));
    bucket.run(missing(false), printer(), 1).exits(1).reports("files-no-match");
    assert_eq!(download(&bucket.sandbox, missing(true), 1).0, "");
}

#[test]
fn an_object_is_never_cut_inside_quotes() {
    let bucket = Bucket::new();
    let rows: String =
        (0..3000).map(|id| format!("{id},\"{}end\"\n", "1,x\n".repeat(40))).collect();
    bucket.put(&[("a.csv", &rows)]);
    let reader =
        bucket.reader(json!({"object": "a.csv", "fileFormat": "text", "minSplitBytes": 1000}));
    let (text, _) = download(&bucket.sandbox, reader, 3);
    assert!(sorted_lines(&text) == sorted_lines(&rows));
    let report: Value = serde_json::from_str(&bucket.sandbox.read("report.json")).unwrap();
    assert_eq!([&report["totals"]["tasks"], &report["totals"]["records_written"]], [3, 3000]);
}

#[test]
fn a_broken_read_resumes_only_in_the_same_object() {
    let bucket = Bucket::new();
    let version = |name: &str| format!("{name},row\n").repeat(20_000) + "cut,now\n";
    bucket.put(&[("a.csv", &version("old"))]);
    let cut = || relay(address(), Moment::Before("cut,now"), Fault::Cut);
    let through = |url: &str| bucket.reader(json!({"object": "a.csv", "endpoint": url}));

    let once = cut();
    let (text, finished) = download(&bucket.sandbox, through(&once.url), 1);
    assert!(once.is_sprung() && text == version("old"));
    finished.never_reports("sync-retrying");

    let held = relay(cut().address, Moment::Before("range: bytes="), Fault::Pause);
    let writer = bucket.writer(json!({}));
    let running = Running::start(&mut job(&bucket.sandbox, through(&held.url), writer, json!({})));
    eventually("the read to resume", || held.is_sprung().then_some(()));
    bucket.put(&[("a.csv", &version("new"))]);
    held.resume();
    running.wait().exits(0).reports("sync-retrying");
    assert!(bucket.text("t/") == version("new"));
    assert_eq!(bucket.unfinished_uploads(), [""; 0]);
}
