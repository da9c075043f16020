//! Input with two readings, or with a common slip, gets a message that names the cause.

use serde_json::{Value, json};

use super::{constants, into_out, job, names, plugin, printed, printer, run};
use crate::databases::{Database, Kind};
use crate::support::{Finished, Running, Sandbox};

fn read(sandbox: &Sandbox, contents: &str, mut parameter: Value) -> Finished {
    sandbox.write("in.csv", contents);
    parameter["path"] = json!("in.csv");
    run(sandbox, &job(plugin("txtfilereader", parameter), printer()), &[])
}

#[test]
fn null_and_the_text_that_spells_it_are_not_merged_unless_the_job_or_the_site_says_so() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a", "1,null\n");
    sandbox.write("in/b", "2,\\N\n");
    let reader = |path| plugin("txtfilereader", json!({"path": path, "nullFormat": "\\N"}));
    let written = || {
        let files = names(&sandbox, "out").into_iter().filter(|name| !name.starts_with('.'));
        let mut lines: Vec<_> = files.map(|name| sandbox.read(format!("out/{name}"))).collect();
        lines.sort();
        lines.concat()
    };
    run(&sandbox, &job(reader("in/b"), into_out(json!({}))), &[]).exits(0);
    run(&sandbox, &job(reader("in"), into_out(json!({}))), &[])
        .exits(1)
        .reports("value-null-ambiguous $null=\"null\"")
        .says(r#""nullFormat": "\\N""#);
    assert_eq!(written(), "2,null\n");

    let mut sync = sandbox.command(&["sync", "job.json"]);
    Running::start(sync.env("DAGFERRY_NULL_FORMAT", "\\N")).wait().exits(0);
    assert_eq!(written(), "1,null\n2,\\N\n");

    sandbox.write("a.job", "type=datax\ndatax.job=job.json");
    sandbox.write(".home/global.properties", "datax.nullFormat=<none>");
    sandbox.run(&["run", ".", "--home", ".home"]).exits(0);
    assert_eq!(written(), "1,null\n2,<none>\n");

    run(&sandbox, &job(reader("in"), into_out(json!({"nullFormat": "null"}))), &[]).exits(0);
    assert_eq!(written(), "1,null\n2,null\n");
}

#[test]
fn a_column_that_a_script_partly_rewrites_has_one_type_for_the_job() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a", "2024/03/05 20\n");
    sandbox.write("in/b", "2024/03/06 20\n\\N\n");
    let column = json!([{"index": 0, "type": "date"}]);
    let reader =
        plugin("txtfilereader", json!({"path": "in", "nullFormat": "\\N", "column": column}));
    let mut job = job(reader, printer());
    job["common"]["column"]["datetimeFormat"] = json!("yyyy/MM/dd HH");
    let mut script = json!({"code": r#"record[0] = record[0] ?? "unknown";"#});
    job["job"]["content"][0]["transformer"] = json!([plugin("dx_script", script.clone())]);
    run(&sandbox, &job, &[]).exits(1).says(r#""columnTypes": {"0": "string"}"#);

    script["columnTypes"] = json!({"0": "string"});
    job["job"]["content"][0]["transformer"] = json!([plugin("dx_script", script)]);
    let finished = run(&sandbox, &job, &[]).exits(0);
    assert_eq!(printed(&finished), ["2024-03-05 20:00:00", "2024-03-06 20:00:00", "unknown"]);
}

#[test]
fn the_line_in_which_excel_names_the_delimiter_is_no_header() {
    let sandbox = Sandbox::new();
    for skip in [json!({"skipHeader": true}), json!({"skipLines": 2})] {
        let finished = read(&sandbox, "\u{feff}sep=,\r\nid,name\r\n1,a\r\n", skip).exits(0);
        assert_eq!(printed(&finished), ["1\ta"]);
    }
    read(&sandbox, "sep=;\nid;name\n", json!({})).exits(1).says(r#""fieldDelimiter": ";""#);
}

#[test]
fn the_names_in_a_header_keep_values_in_their_columns() {
    let (sandbox, database) =
        (Sandbox::new(), Database::with(Kind::Sqlite, "create table t (id, city, card)"));
    let reader = plugin("txtfilereader", json!({"path": "in", "skipHeader": true}));
    sandbox.write("in/a.csv", "id,\"card\",city\n1,1101,北京\n");
    run(&sandbox, &job(reader.clone(), database.writer("t", json!({}))), &[]).exits(0);
    assert_eq!(database.sql("select city, card from t"), "北京\t1101");

    sandbox.write("in/b.csv", "id,city,card\n2,上海,3101\n");
    run(&sandbox, &job(reader, into_out(json!({}))), &[])
        .exits(1)
        .reports("csv-headers-differ $index=1");
}

#[test]
fn a_wrong_delimiter_is_named() {
    let sandbox = Sandbox::new();
    for parameter in [json!({}), json!({"skipHeader": true}), json!({"fieldDelimiter": ","})] {
        let finished = read(&sandbox, "id;price\n1;2\n2;3,5\n", parameter);
        finished.exits(1).says("fieldDelimiter").never_says("skipLines");
    }
    read(&sandbox, "id;price\n2;3,5\n", json!({"skipHeader": true}))
        .exits(1)
        .says("fieldDelimiter");
    read(&sandbox, "a\tb\n", json!({})).exits(1).says(r#""fieldDelimiter": "\t""#);
    read(&sandbox, "a;b\n", json!({"fieldDelimiter": ","})).exits(0);
}

#[test]
fn check_does_not_judge_the_keys_of_a_plugin_that_is_absent() {
    let sandbox = Sandbox::new();
    let reader = plugin("cassandrareader", json!({"address": ["db"], "dbName": "shop"}));
    sandbox.write("job.json", job(reader, printer()).to_string());
    sandbox
        .run(&["check", "job.json"])
        .exits(2)
        .reports("cli-check-errors $errors=1")
        .reports("cli-check-warnings $warnings=0");
}

#[test]
fn what_a_paste_from_a_web_page_brings_along_is_named() {
    let sandbox = Sandbox::new();
    sandbox
        .write("job.json", format!("```json\n{}\n```\n", job(constants(1, json!([])), printer())));
    sandbox.run(&["sync", "job.json"]).exits(1).reports("jobfile-code-fence $at=job.json:1");
    for (flow, cause) in [
        ("nodes:\n  - name: a\n    type:\u{a0}noop\n", "yaml-no-break-space"),
        (
            "config:\n  \u{a0}\u{a0}retries: 2\nnodes:\n  - {name: a, type: noop}\n",
            "yaml-no-break-space",
        ),
        ("nodes:\n\u{3000}- name: a\n", "yaml-full-width-space"),
        ("nodes:\n\t- name: a\n", "yaml-tab"),
        ("```yaml\nnodes: []\n```\n", "yaml-code-fence"),
    ] {
        sandbox.write("p/a.flow", flow);
        sandbox.run(&["check", "p"]).exits(2).reports(cause);
    }
    let text = "nodes:\n  - name: a\n    type: noop\n    config:\n      note: |\n        a\n        \u{a0}b\n      other: a\u{a0}b\n";
    sandbox.write("p/a.flow", text);
    sandbox.run(&["check", "p"]).exits(0);
    sandbox.write("q/a.job", "type=command\ncommand=rm a\u{a0}b");
    sandbox.run(&["check", "q"]).exits(0).reports("property-no-break-space");
}

#[test]
fn a_jvm_property_may_be_an_argument_of_its_own() {
    let job = job(constants(1, json!([{"value": "${day}"}])), printer());
    let finished = run(&Sandbox::new(), &job, &["-Duser.timezone=GMT+8", "-Dday=5"]).exits(0);
    assert_eq!(printed(&finished), ["5"]);
}
