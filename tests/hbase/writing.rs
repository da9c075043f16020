//! `hbase11xwriter`: its types, keys, versions and NULLs, and `truncate`.

use serde_json::{Value, json};

use super::testbed::{Job, Table, written_columns};
use crate::ods::{columns, constant_rows, with};

fn joined(cells: Vec<[String; 3]>) -> Vec<String> {
    cells.iter().map(|cell| cell.join(" ")).collect()
}

#[test]
fn every_type_is_written_exactly_or_its_row_is_dirty() {
    let table = Table::new(&[]);
    let kinds = ["boolean", "bytes", "double", "float", "int", "long", "short", "string"];
    let list =
        kinds.iter().fold("rowkey string".to_owned(), |list, it| format!("{list}, f:{it} {it}"));
    let lines = [
        "ok|true|00ff|-1.25E-300|0.1|-2147483648|9223372036854775807|32767|北京",
        // DataX wraps these two around.
        r"int|\N|\N|\N|\N|2147483648|\N|\N|\N",
        r"short|\N|\N|\N|\N|\N|\N|32768|\N",
        r"text|\N|\N|\N|\N|\N|\N|\N|😀",
        // DataX drops this one, and counts it as written.
        r"null|\N|\N|\N|\N|\N|\N|\N|\N",
        &format!(r"large|\N|\N|\N|\N|\N|\N|\N|{}", "x".repeat(1000)),
    ];
    let mut writer =
        table.writer(with(written_columns(&list), json!({"encoding": "GBK", "walFlag": false})));
    writer["parameter"]["hbaseConfig"]["hbase.client.keyvalue.maxsize"] = json!(1000);
    let types = "string boolean bytes double double long long long string";
    let job = Job::load(&lines.join("\n"), types, writer);
    job.run().exits(0).reports("hbase-wal-stays-on");

    let mut types = Value::from_iter(kinds.map(|kind| (format!("f:{kind}"), kind)));
    types["f:string"] = json!("bytes");
    let cells = [
        "ok f:boolean true",
        r"ok f:bytes \x00\xFF",
        "ok f:double -1.25E-300",
        "ok f:float 0.1",
        "ok f:int -2147483648",
        "ok f:long 9223372036854775807",
        "ok f:short 32767",
        r"ok f:string \xB1\xB1\xBE\xA9",
    ];
    assert_eq!(joined(table.cells(types)), cells);
    let dirty = [
        "int value-out-of-range",
        "large hbase-cell-too-large",
        "null hbase-all-null",
        "short value-out-of-range",
        "text hbase-not-in-encoding",
    ];
    assert_eq!(job.dirty(), dirty);
    assert_eq!(table.ask("unlogged", json!(null)), 0);
}

#[test]
fn a_key_joins_its_parts_and_the_last_row_of_a_key_wins() {
    let table = Table::new(&[]);
    let key = json!([
        {"index": 0, "type": "string"},
        {"index": -1, "type": "string", "value": "_"},
        {"index": 1, "type": "short"},
    ]);
    let column = json!([{"index": 2, "name": "f:a", "type": "string"}]);
    let keys = json!({"rowkeyColumn": key, "column": column, "nullMode": "empty"});
    // In DataX, the second and third rows would get the keys `b_` and `_\x00\x03`.
    let lines = "a|1|first\nb|\\N|x\n\\N|3|x\nc|4|\\N\na|1|last";
    let job = Job::load(lines, "string long string", table.writer(keys));
    job.run().exits(0);
    assert_eq!(
        joined(table.cells(json!({"rowkey": "bytes"}))),
        [r"a_\x00\x01 f:a last", r"c_\x00\x04 f:a "]
    );
    assert_eq!(job.dirty(), ["NULL hbase-null-in-key", "b hbase-null-in-key"]);
}

#[test]
fn a_version_is_a_number_or_a_time() {
    let table = Table::new(&[]);
    let writer = |version| {
        table.writer(with(
            written_columns("rowkey string, f:a string"),
            json!({"versionColumn": version}),
        ))
    };
    let lines =
        "a|x|7\nb|x|2024-03-05 20:07:08\nc|x|2024-03-05 20:07:08 123\nd|x|\\N\ne|x|-1\nf|x|soon";
    let job = Job::load(lines, "string string string", writer(json!({"index": 2})));
    job.run().exits(0);
    assert_eq!(job.dirty(), ["d hbase-bad-version", "e hbase-bad-version", "f value-not-a-time"]);
    Job::load("g|x|2024-03-05 20:07:08.5", "string string date", writer(json!({"index": 2})))
        .run()
        .exits(0);
    Job::load("h|x", "string string", writer(json!({"index": -1, "value": 123456789})))
        .run()
        .exits(0);
    let cells = table.ask("cells", json!({}));
    let versions =
        Vec::from_iter(cells.as_array().unwrap().iter().map(|it| it[3].as_i64().unwrap()));
    assert_eq!(versions, [7, 1709640428000, 1709640428123, 1709640428500, 123456789]);
}

#[test]
fn truncate_must_be_accepted_and_is_checked_first() {
    let table = Table::new(&["string:m"]);
    table.ask("put", json!([["string:old", "f:a", "string:x"]]));
    let load = |list, more| {
        Job::load("new|y", "string string", table.writer(with(written_columns(list), more)))
    };
    let (list, truncate) =
        ("rowkey string, f:a string", json!({"truncate": true, "commit": "batch"}));

    load(list, json!({"truncate": true})).run().exits(1).reports("hbase-truncate-needs-batch");
    let misspelt = "rowkey string, h:a string";
    load(misspelt, truncate.clone()).run().exits(1).reports("hbase-family-missing $family=h");
    load(misspelt, json!({}))
        .setting("dryRun", json!(true))
        .run()
        .exits(1)
        .reports("hbase-family-missing");
    load(misspelt, json!({})).run().exits(1).reports("hbase-no-family");
    load("rowkey string, f:a string, f:b string", truncate.clone())
        .run()
        .exits(1)
        .reports("hbase-index-too-large");
    let dry = Job::new(constant_rows("one column", 1), table.writer(written_columns(list)));
    dry.setting("dryRun", json!(true)).run().exits(1).reports("hbase-index-too-large");
    assert_eq!(joined(table.cells(json!({}))), ["old f:a x"]);

    // This is what a load leaves that is killed between its two requests to the master.
    table.ask("disable", json!(null));
    load(list, truncate.clone()).run().exits(0);
    assert_eq!(joined(table.cells(json!({}))), ["new f:a y"]);
    assert_eq!(table.ask("regions", json!(null)), 2);

    let reader = table.reader(json!({"column": columns("f:a string, rowkey string")}));
    Job::new(reader, table.writer(with(written_columns(list), truncate.clone()))).run().exits(0);
    assert_eq!(joined(table.cells(json!({}))), ["y f:a new"]);

    Job::load("", "string string", table.writer(with(written_columns(list), truncate)))
        .run()
        .exits(0);
    assert!(table.cells(json!({})).is_empty());
}
