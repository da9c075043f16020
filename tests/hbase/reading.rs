//! `hbase11xreader`: its types, modes and ranges.

use serde_json::{Value, json};

use super::testbed::{Job, Table, setting};
use crate::ods::{columns, with};

#[test]
fn every_type_is_read_exactly_or_its_row_is_dirty() {
    let table = Table::named(format!("ns{:08x}:types", fastrand::u32(..)), &[]);
    let values = [
        ("f:boolean", "boolean:true"),
        ("f:short", "short:-32768"),
        ("f:int", "int:-2147483648"),
        ("f:long", "long:9223372036854775807"),
        ("f:float", "float:0.1"),
        ("g:double", "double:-1.25E-300"),
        ("g:string", "string:北京 😀"),
        ("g:binarystring", r"bytes:a\x00\x5C\xFF~"),
        ("g:bytes", r"bytes:\x00\xFF"),
        ("g:date", "string:05/03/2024 20:07:08.123"),
    ];
    let mut cells = Vec::from_iter(values.map(|(name, value)| json!(["string:full", name, value])));
    cells.extend(values.map(|(name, _)| json!(["string:empty", name, "string:"])));
    cells.extend([
        json!(["string:sparse", "f:int", "int:7"]),
        // DataX takes the first four of these bytes, and reads 0.
        json!(["string:long", "f:int", "long:7"]),
        json!(["string:gbk", "g:string", r"bytes:\xB1\xB1\xBE\xA9"]),
        json!(["string:day", "g:date", "string:31/02/2024 00:00:00.000"]),
    ]);
    table.ask("put", cells.into());
    let mut column = vec![json!({"name": "rowkey", "type": "string"})];
    column.extend(values.map(|(name, _)| json!({"name": name, "type": name[2..]})));
    column[10]["format"] = json!("dd/MM/yyyy HH:mm:ss.SSS");
    column.push(json!({"value": "12.50", "type": "double"}));

    let job = Job::export(table.reader(json!({"column": column})));
    job.run().exits(0);
    let lines = [
        r"empty|\N|\N|\N|\N|\N|\N||||\N|12.50",
        r"full|true|-32768|-2147483648|9223372036854775807|0.1|-1.25e-300|北京 😀|a\x00\x5C\xFF~|00ff|2024-03-05 20:07:08.123|12.50",
        r"sparse|\N|\N|7|\N|\N|\N|\N|\N|\N|\N|12.50",
    ];
    assert_eq!(job.lines(), lines);
    assert_eq!(
        job.dirty(),
        ["day value-not-a-time", "gbk hbase-not-text", "long hbase-wrong-length"]
    );

    let range = json!({"startRowkey": "gbk", "endRowkey": "gbl"});
    let keys = json!({"column": columns("g:string string"), "encoding": "GBK", "range": range});
    let job = Job::export(table.reader(keys));
    job.run().exits(0);
    assert_eq!(job.lines(), ["北京"]);
}

/// These rows are larger than a page too, so the server sends them in parts.
#[test]
fn a_row_with_more_cells_than_the_scan_batch_size_stays_whole() {
    let table = Table::new(&[]);
    let names = Vec::from_iter((0..150).map(|number| format!("f:c{number}")));
    let value =
        |row: usize, name: &str| format!("{row}{name}").repeat(if row == 1 { 6000 } else { 1500 });
    for row in 0..4 {
        let cell =
            |name| json!([format!("string:{row}"), name, format!("string:{}", value(row, name))]);
        table.ask("put", names.iter().map(String::as_str).map(cell).collect());
    }
    let column = Value::from_iter(names.iter().map(|name| json!({"name": name, "type": "string"})));
    let job = Job::export(table.reader(json!({"column": column, "scanBatchSize": 100})));
    job.run().exits(0);
    let line = |row| Vec::from_iter(names.iter().map(|name| value(row, name))).join("|");
    assert!(job.lines() == [0, 1, 2, 3].map(line));
}

#[test]
fn each_version_of_a_cell_is_a_record() {
    let table = Table::new(&["string:b"]);
    let cells = json!([
        ["string:a", "f:n", "long:1", 10],
        ["string:a", "f:n", "long:2", 20],
        ["string:a", "f:n", "long:3", 30],
        ["string:a", "g:s", "string:x", 15],
        ["string:a", "g:other", "string:left out", 15],
        ["string:b", "f:n", "int:4", 40],
        ["string:b", "f:n", "long:5", 50],
    ]);
    table.ask("put", cells);
    let export = |list, most: i32| {
        let mode = "multiVersionFixedColumn";
        let job = Job::export(
            table.reader(json!({"mode": mode, "maxVersion": most, "column": columns(list)})),
        );
        job.run().exits(0);
        assert_eq!(job.dirty(), ["b hbase-wrong-length"]);
        job.lines()
    };
    assert_eq!(export("rowkey string, f:n long", 2), ["a|f:n|20|2", "a|f:n|30|3", "b|f:n|50|5"]);
    assert_eq!(
        export("g:s string, rowkey string, f:n long", -1),
        ["a|f:n|10|1", "a|f:n|20|2", "a|f:n|30|3", "a|g:s|15|x", "b|f:n|50|5"]
    );
}

#[test]
fn a_range_is_read_by_a_task_for_each_of_its_regions() {
    let table = Table::new(&["short:2", "short:4", "short:6"]);
    table
        .ask("put", (0..8).map(|key| json!([format!("short:{key}"), "f:a", "string:x"])).collect());
    for (start, end, keys, tasks) in [
        ("", "", "01234567", 4),
        (r"\x00\x01", r"\x00\x05", "1234", 3),
        (r"\x00\x02", r"\x00\x04", "23", 1),
        (r"\x00\x07", "", "7", 1),
        (r"\x00\x03", r"\x00\x03", "", 1),
    ] {
        let range = json!({"startRowkey": start, "endRowkey": end, "isBinaryRowkey": true});
        let job =
            Job::export(table.reader(json!({"column": columns("rowkey short"), "range": range})));
        job.run().exits(0);
        assert_eq!(job.lines().concat(), keys);
        assert_eq!(job.report()["totals"]["tasks"], tasks);
    }
}

/// DataX counts a failed scan as a dirty row, and tries again for ever.
#[test]
fn a_scan_that_cannot_work_fails_the_job() {
    let table = Table::new(&[]);
    let fails = |more: Value, code| {
        let job = Job::export(table.reader(with(json!({"column": columns("f:a string")}), more)));
        job.run().exits(1).reports(code);
        assert_eq!(job.report()["totals"]["records_dirty"], 0);
    };
    fails(json!({"column": columns("h:a string")}), "hbase-no-family");
    // Its name begins with the same letters as one that exists.
    fails(json!({"table": table.name[..10]}), "hbase-table-missing");
    for (parent, code) in [("/other", "hbase-not-in-zookeeper"), ("/hbase094", "hbase-094-server")]
    {
        let config = json!({"hbase.zookeeper.quorum": setting("ZOOKEEPER"), "zookeeper.znode.parent": parent});
        fails(json!({"hbaseConfig": config.to_string()}), code);
    }
    table.ask("disable", json!(null));
    fails(json!({}), "hbase-table-disabled");
}

#[test]
fn a_data_source_names_the_cluster() {
    let table = Table::new(&[]);
    table.ask("put", json!([["string:k", "f:a", "string:x"]]));
    let job = Job::export(table.reader(
        json!({"hbaseConfig": null, "datasource": "wide", "column": columns("f:a string")}),
    ));
    let url = format!("hbase://{}/hbase?hbase.rpc.timeout=300000", setting("ZOOKEEPER"));
    job.sandbox.run(&["datasource", "set", "wide", "--url", &url]).exits(0);
    job.sandbox.run(&["datasource", "test", "wide"]).exits(0);
    job.run().exits(0);
    assert_eq!(job.lines(), ["x"]);
}

#[test]
fn the_plugins_that_need_java_name_the_way_out() {
    for (old, code) in [
        ("hbase094x", "hbase-094-plugin.remedy $newer=hbase11x"),
        ("hbase11xsql", "hbase-embedded-phoenix.remedy $newer=hbase20xsql"),
    ] {
        let [reader, writer] =
            ["reader", "writer"].map(|role| json!({"name": format!("{old}{role}")}));
        let finished = Job::new(reader, writer).run().exits(1);
        finished.reports(&format!("{code}reader")).reports(&format!("{code}writer"));
    }
}
