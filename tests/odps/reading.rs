//! Choosing partitions, reading through faults, and logins.

use serde_json::{Value, json};

use super::{project, reader, writer};
use crate::databases::job::Job;

const PARTITIONED: &str = "
    sql('create table s (id int, note string) partitioned by (ds string, hr string)')
    for id, name in enumerate(['ds=0301,hr=01', 'ds=0301,hr=2', 'ds=0302,hr=01', 'ds=0302,hr=10', 'ds=a b.c,hr=1']):
        insert('s', [[id, 'x']], name)";

#[test]
fn partitions_are_chosen_by_name_pattern_or_condition_and_read_once() {
    let project = project(PARTITIONED);
    let job = |partition: Value| {
        let keys = json!({"partition": partition, "column": ["ID", "hr", "'a,b'"]});
        Job::to_text(reader(&project, "s", keys)).channels(2)
    };
    for (partition, right) in [
        (json!(["hr='1'/DS='a b.c'"]), &["4|1|a,b"][..]),
        (json!(["ds=030[12],hr=0?", "ds=0301,hr=*"]), &["0|01|a,b", "1|2|a,b", "2|01|a,b"]),
        (
            json!([
                "/*query*/ hr < 2 and ds = (select max(ds) from DataXODPSReaderPPR where hr = 10)"
            ]),
            &["2|01|a,b"],
        ),
    ] {
        let mut lines = job(partition).lines();
        lines.sort();
        assert_eq!(lines, right);
    }
    let all = reader(&project, "s", json!({"partition": ["*"], "column": ["ds"]}));
    assert_eq!(Job::to_text(all).lines().len(), 5);
    job(json!(["ds=0301,hr=2", "ds=9,hr=9"])).run().exits(0).reports("odps-no-partition");
    for (partition, code) in [
        (json!([]), "odps-partition-keys"),
        (json!(["ds=0301"]), "odps-partition-keys"),
        (json!(["ds=030.,hr=*"]), "odps-no-partition"),
        (json!(["/*query*/ day = 1"]), "odps-bad-partition-filter"),
    ] {
        job(partition).run().exits(1).reports(code);
    }
    let none = json!({"partition": ["ds=9,hr=*"], "successOnNoPartition": true});
    Job::to_text(reader(&project, "s", none)).run().exits(0);
}

#[test]
fn a_secret_is_no_syntax_in_a_partition_or_a_statement() {
    let project = project(PARTITIONED);
    let run = |keys: Value, secret: &str| {
        let job = Job::to_text(reader(&project, "s", keys));
        job.save();
        let mut command = job.sandbox.command(&["sync", "job.json"]);
        crate::support::Running::start(command.env("DAGFERRY_SECRET_X", secret)).wait()
    };
    run(json!({"partition": "ds=${secret:X}"}), "*,hr=*")
        .exits(1)
        .reports("odps-bad-partition-value");
    let condition = json!({"partition": "/*query*/ ds = '${secret:X}'"});
    run(condition, "' or ''='").exits(1).reports("odps-no-partition");
    let pre_sql = json!({"partition": "*", "preSql": ["set a=1;", "select '${secret:X}'"]});
    run(pre_sql, "'; drop <t>").exits(0).never_says("drop <t>");
    project.run(
        "same(mock.statements[-2], 'set a=1'); assert mock.statements[-1].startswith('select ')",
    );
}

#[test]
fn a_download_goes_on_after_a_cut_or_a_changed_bit() {
    let project = project(
        "
        sql('create table s (id bigint)')
        insert('s', [[id] for id in range(20_000)])",
    );
    for is_compressed in [false, true] {
        project.run("mock.faults = {'data': ['cut', 'flip', 'busy'], 'downloads': ['mute']}; mock.steps.clear()");
        let keys = json!({"isCompress": is_compressed, "maxRetryTime": 3});
        let lines = Job::to_text(reader(&project, "s", keys)).lines();
        assert!(lines.into_iter().eq((0..20_000).map(|id| id.to_string())));
        project.run("same(mock.steps.count('data'), 4)");
    }
    project.run("mock.faults = {'data': ['flip'] * 99}");
    Job::to_text(reader(&project, "s", json!({"maxRetryTime": 0})))
        .run()
        .exits(1)
        .reports("odps-download-damaged | odps-download-cut");
}

#[test]
fn logins_views_and_a_reader_s_post_sql() {
    let project = project("sql('create table s (id int)'); insert('s', [[1]])");
    let key = json!({"accessKey": "wr0ng-s3cret"});
    for job in [
        Job::to_text(reader(&project, "s", key.clone())),
        Job::of_text("1", writer(&project, "s", key)),
    ] {
        job.run().exits(1).reports("odps-login-refused").never_says("wr0ng-s3cret");
    }
    let job = |table, keys| Job::to_text(reader(&project, table, keys));
    job("../instances", json!({})).run().exits(1).reports("odps-bad-name");
    job("s", json!({"column": ["idd"]})).run().exits(1).reports("odps-no-such-column");
    let (finished, report) = job("s", json!({"postSql": ["drop"]})).run_with_report();
    finished.exits(1).says("ODPS-0130161");
    assert_eq!([&report["target"], &report["repeat"]], ["committed", "doubles"]);
    job("s", json!({"preSql": ["drop"]})).run().exits(1).says("ODPS-0130161");
    let url = format!("odps:{}", project.keys["odpsServer"].as_str().unwrap());
    let keys = json!({"project": project.keys["project"], "table": "s", "column": ["id"]});
    assert_eq!(project.read_through_data_source(&url, keys), ["1"]);
    project.run("mock.token = 'the-t0ken'");
    let keys = json!({"securityToken": "the-t0ken", "postSql": ["create table log (id int)"]});
    Job::new(reader(&project, "s", keys.clone()), writer(&project, "missing", json!({})))
        .run()
        .exits(1);
    project.run("assert 'log' not in mock.tables");
    assert_eq!(job("s", keys).lines(), ["1"]);
    project.run("assert 'log' in mock.tables");
    project.run("mock.token = None; mock.tables['s'].is_view = True");
    job("s", json!({})).run().exits(1).reports("odps-view");
}
