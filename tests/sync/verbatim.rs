//! Lines that go from text to text as they are, beside the same job when it makes every row.

use std::fs;

use serde_json::{Value, json};

use super::{into_out, job, names, plugin, run};
use crate::support::Sandbox;

/// Lines that a reader or a writer may change, refuse or warn of.
const ODD_LINES: [&[u8]; 21] = [
    b"1,\\N,x",
    b"1,null,x",
    b"1,,x",
    b",1,x",
    b"1, padded,x",
    b"1,x,padded\t",
    b"#1,a,b",
    b"%1,a,b",
    b"\xef\xbb\xbf1,a,b",
    b"1,\"a\",b",
    b"1,\"a,\nb\",c",
    b"1,a\"b,c",
    b"1,a\\tb,c",
    b"1,it's,c",
    b"1,a,b\r",
    b"1,a\rb,c",
    b"1,a",
    b"1,a,b,c",
    b"1,\xff,b",
    b",,",
    b"",
];

/// The files' contents, the dirty rows, the counts and the warnings.
fn outcome(sandbox: &Sandbox, job: &Value) -> (Vec<Vec<u8>>, Vec<String>, Value) {
    _ = fs::remove_file(sandbox.path("dirty"));
    run(sandbox, job, &["--report", "report", "--dirty-file", "dirty"]).exits(0);
    let read = |name: &str| fs::read(sandbox.path(name)).unwrap_or_default();
    let mut files: Vec<_> =
        names(sandbox, "out").iter().map(|it| read(&format!("out/{it}"))).collect();
    files.sort();
    let reason = |line| serde_json::from_str::<Value>(line).unwrap()["message"].to_string();
    let dirty = String::from_utf8(read("dirty")).unwrap();
    let mut dirty: Vec<_> = dirty.lines().map(reason).collect();
    dirty.sort();
    let report: Value = serde_json::from_slice(&read("report")).unwrap();
    let counts = ["records_read", "records_written", "bytes_read"];
    let counts = counts.map(|name| report["totals"][name].as_u64().unwrap());
    let mut warnings =
        Vec::from_iter(report["warnings"].as_array().unwrap().iter().map(Value::to_string));
    warnings.sort();
    (files, dirty, json!([counts, warnings]))
}

#[test]
fn the_result_is_that_of_reading_and_printing_each_row() {
    let sandbox = Sandbox::new();
    // Each odd line comes where a run of plain lines has begun again.
    let plain =
        |first: usize| (first..first + 340).map(|n| format!("{n},{},é\n", "北 a".repeat(200)));
    let mut text = Vec::new();
    for (number, odd) in ODD_LINES.into_iter().enumerate() {
        text.extend([String::from_iter(plain(1000 * number)).as_bytes(), odd, b"\n"].concat());
    }
    sandbox.write("in", [text, String::from_iter(plain(0)).trim_end().into()].concat());

    let comments = json!({"useComments": true, "comment": "%", "trimWhitespace": true});
    let listed = [0, 1, 2].map(|index| json!({"index": index, "type": "string"}));
    for (channels, mut reader, writer) in [
        (1, json!({}), json!({})),
        (3, json!({"nullFormat": "\\N"}), json!({"nullFormat": "\\N", "fileFormat": "csv"})),
        (1, json!({"nullFormat": "", "csvReaderConfig": comments}), json!({"nullFormat": "null"})),
        (1, json!({"escapeChar": "\\", "column": listed}), json!({"escapeChar": "'"})),
    ] {
        (reader["path"], reader["minSplitBytes"]) = (json!("in"), json!(1));
        let mut job = job(plugin("txtfilereader", reader), into_out(writer));
        job["job"]["setting"] =
            json!({"speed": {"channel": channels}, "errorLimit": {"record": 99}});
        let verbatim = outcome(&sandbox, &job);
        // A transformer needs rows, even if it changes none.
        let nothing = plugin("dx_replace", json!({"columnIndex": 0, "paras": ["0", "0", ""]}));
        job["job"]["content"][0]["transformer"] = json!([nothing]);
        let by_rows = outcome(&sandbox, &job);
        assert_eq!((&verbatim.1, &verbatim.2), (&by_rows.1, &by_rows.2), "{job}");
        assert!(verbatim.0 == by_rows.0 && verbatim.0.len() == channels, "{job}");
    }
}
