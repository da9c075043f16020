use serde_json::{Value, json};

use crate::harness::{Bench, Outcome, job, plugin, tolerant};

fn transform(contents: &str, types: &[&str], transformer: Value) -> Outcome {
    transform_with(json!({}), contents, types, transformer)
}

fn transform_with(formats: Value, contents: &str, types: &[&str], transformer: Value) -> Outcome {
    let bench = Bench::new();
    bench.write("in.csv", contents);
    let columns: Vec<_> =
        (0..).zip(types).map(|(index, kind)| json!({"index": index, "type": kind})).collect();
    let reader =
        plugin("txtfilereader", json!({"path": "in.csv", "column": columns, "nullFormat": "\\N"}));
    let mut job = tolerant(job(reader, plugin("rows", json!({}))));
    job["job"]["content"][0]["transformer"] = json!([transformer]);
    job["common"]["column"] = formats;
    bench.run(&job)
}

/// The one column, with `|` between its rows.
fn column(contents: &str, kind: &str, name: &str, paras: &[&str]) -> String {
    let transformer = plugin(name, json!({"columnIndex": 0, "paras": paras}));
    let rows = transform_with(json!({"timeZone": "GMT+8"}), contents, &[kind], transformer).rows();
    let cells: Vec<_> =
        rows.as_array().unwrap().iter().map(|row| row[0].as_str().unwrap_or("NULL")).collect();
    cells.join("|")
}

#[test]
fn edits_count_as_datax_does_but_keep_nulls_and_whole_characters() {
    let cases: [(&str, &[&str], &str); 6] = [
        ("dx_substr", &["0", "3"], "Dat|ab||NULL|北京😀"),
        ("dx_substr", &["2", "4"], "taX-||NULL|😀市"),
        ("dx_pad", &["l", "5", "xy"], "DataX|xyxab|xyxyx|NULL|北京😀市"),
        ("dx_pad", &["r", "5", "xy"], "DataX|abxyx|xyxyx|NULL|北京😀市"),
        ("dx_replace", &["0", "2", "**"], "**taX-sync|**|**|NULL|**😀市"),
        ("dx_replace", &["2", "4", "**"], "Da**sync|ab**|NULL|北京**"),
    ];
    for (name, paras, expected) in cases {
        let edited = column("DataX-sync\nab\n\"\"\n\\N\n北京😀市\n", "string", name, paras);
        assert_eq!(edited, expected, "{name} {paras:?}");
    }
    assert_eq!(column("42\n", "long", "dx_pad", &["l", "5", "0"]), "00042");
}

#[test]
fn digests_match_the_published_test_vectors() {
    let digest = |paras| column("abc\n\\N\n", "string", "dx_digest", paras);
    assert_eq!(digest(&["MD5", "toLowerCase"]), "900150983cd24fb0d6963f7d28e17f72|NULL");
    assert_eq!(digest(&["sha1", "toUpperCase"]), "A9993E364706816ABA3E25717850C26C9CD0D89D|NULL");
}

#[test]
fn the_filter_drops_the_rows_that_match() {
    let (numbers, texts) = ("5\n10\n20\n\\N\n9\n", "ab\nDataX\n\"\"\n\\N\n");
    let dates = "1970-01-01 08:00:01\n2024-03-05 00:00:00\n";
    for (contents, kind, paras, kept) in [
        (numbers, "long", [">", "9"], "5|NULL|9"),
        (numbers, "double", ["<=", "9.5"], "10|20|NULL"),
        (numbers, "string", [">", "5"], "5|10|20|NULL"),
        (numbers, "long", ["!=", "10"], "10"),
        (numbers, "long", ["!=", "null"], "NULL"),
        (
            "9007199254740993\n9007199254740992\n",
            "double",
            ["==", "9007199254740992"],
            "9007199254740993",
        ),
        (texts, "string", ["=", "null"], "ab|DataX|"),
        (texts, "string", ["like", "a.*"], "DataX||NULL"),
        (texts, "string", ["not like", "a|Data."], "DataX"),
        ("12\n１２\n北\n\\d\n", "string", ["like", r"[\d.]+|\w|\\d"], "１２|北"),
        (dates, "date", ["=", "1709568000000"], "1970-01-01 08:00:01"),
        (dates, "date", [">=", "2024-03-05"], "1970-01-01 08:00:01"),
    ] {
        assert_eq!(column(contents, kind, "dx_filter", &paras), kept, "{kind} {paras:?}");
    }
}

#[test]
fn a_column_that_is_not_there_fails_the_job() {
    let beyond = plugin("dx_substr", json!({"columnIndex": 1, "paras": ["0", "1"]}));
    transform("a\n", &["string"], beyond).failed_as("transform-no-such-column");
}

#[test]
fn a_script_changes_adds_drops_and_rejects() {
    let code = [
        "if record[0] == 2 { return false; }",
        r#"if record[0] == 3 { throw "three is bad"; }"#,
        "record[0] *= 10;",
        "if record[1] != () { record[1] = record[1].to_upper(); }",
        r#"record.push(md5("abc").sub_string(0, 4));"#,
    ];
    let contents = "1,ab,1.50\n2,cd,2\n3,ef,3\n4,\\N,4e0\n";
    let outcome = transform(
        contents,
        &["long", "string", "double"],
        plugin("dx_script", json!({"code": code})),
    );
    assert_eq!(outcome.rows(), json!([["10", "AB", "1.50", "9001"], ["40", null, "4e0", "9001"]]));
    assert_eq!(outcome.dirty[0]["record"], json!(["3", "ef", "3"]));
    assert!(outcome.dirty[0]["message"].as_str().unwrap().contains("three is bad"));
    let (totals, counts) =
        (&outcome.report.totals, outcome.report.totals.transformer.as_ref().unwrap());
    assert_eq!((counts.succeeded, counts.failed, counts.filtered), (3, 1, 1));
    assert_eq!((totals.records_read, totals.records_written, totals.records_dirty), (3, 2, 1));
}

#[test]
fn a_script_that_names_only_some_columns_leaves_the_others_as_they_are() {
    let run = |code: &str| {
        transform(
            "1,a,x\n2,b,\\N\n",
            &["long", "string", "string"],
            plugin("dx_script", json!({"code": code})),
        )
    };
    assert_eq!(run("record[1] += 1;").rows(), json!([["1", "a1", "x"], ["2", "b1", null]]));
    assert_eq!(run(r#"record[1] == "b""#).rows(), json!([["2", "b", null]]));
    assert_eq!(run("let nothing = 0;").rows(), json!([["1", "a", "x"], ["2", "b", null]]));
    assert_eq!(run("[(), record[1], ()]").rows(), json!([[null, "a", null], [null, "b", null]]));
    assert_eq!(run("record[1] = record[-3];").rows()[1], json!(["2", "2", null]));
    assert!(run("record[7]").dirty[0]["message"].as_str().unwrap().contains("only 3 elements"));
}

#[test]
fn a_script_that_fills_in_some_times_leaves_the_others_their_spelling() {
    let run = |code: &str| {
        let formats = json!({"datetimeFormat": "yyyy/MM/dd HH"});
        let script = plugin("dx_script", json!({"code": code}));
        transform_with(formats, "2024/03/05 20\n\\N\n", &["date"], script).rows()
    };
    let filled = run(r#"record[0] = record[0] ?? "1970-01-01";"#);
    assert_eq!(filled, json!([["2024/03/05 20"], ["1970/01/01 00"]]));
    assert_eq!(run(r#"record[0] = record[0] ?? "";"#)[1], json!([""]));
    let respelt = run("if record[0] != () { record[0].truncate(10); }");
    assert_eq!(respelt, json!([["2024-03-05"], [null]]));
}

#[test]
fn a_filter_takes_no_compact_date_for_milliseconds() {
    let filter = plugin("dx_filter", json!({"columnIndex": 0, "paras": ["<", "20240305"]}));
    transform("2024-01-01\n", &["date"], filter).failed_as("transform-filter-needs-time");
}

#[test]
fn a_script_cannot_run_away() {
    let run =
        |code: &str| transform("a\n", &["string"], plugin("dx_script", json!({"code": code})));
    for code in ["loop {}", r#"let s = "x"; loop { s += s; }"#, "fn f(n) { f(n + 1) } f(0)"] {
        run(code).failed_as("transform-script-limit");
    }
    assert!(run("sleep(3600)").dirty[0]["message"].as_str().unwrap().contains("cannot sleep"));
}
