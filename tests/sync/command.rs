use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use regex::Regex;
use serde_json::{Value, json};

use super::{constants, into_out, job, names, plugin, printed, printer, python, run};
use crate::support::{Running, Sandbox};

fn report(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("report.json")).unwrap()
}

#[test]
fn prints_dataxs_progress_line_and_summary() {
    let mut job =
        job(constants(3, json!([{"value": "你好"}, {"type": "long", "value": 7}])), printer());
    job["job"]["setting"]["speed"]["channel"] = json!(2);
    job["job"]["content"][0]["transformer"] =
        json!([plugin("dx_pad", json!({"columnIndex": 1, "paras": ["l", "2", "0"]}))]);
    let sandbox = Sandbox::new();
    let finished = run(&sandbox, &job, &["--jobid", "42", "-m", "standalone", "--report", "report.json"])
        .exits(0)
        .says("[job-42] INFO  JobContainer - DataX jobId [42] completed successfully.")
        .says("\n读出记录总数                    :                   6\n读写失败总数                    :                   0\n")
        .says("\nTransformer成功记录总数         :                   6\n")
        .reports("cli-sync-wrote");
    assert_eq!(printed(&finished), ["你好\t07"; 6]);
    let progress = r"(?m)^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} \[job-42\] INFO  StandAloneJobContainerCommunicator - Total 6 records, 48 bytes \| Speed [\d.]+K?B/s, \d+ records/s \| Error 0 records, 0 bytes \|  All Task WaitWriterTime \d+\.\d{3}s \|  All Task WaitReaderTime \d+\.\d{3}s \| Transfermor Success 6 records \| Transformer Error 0 records \| Transformer Filter 0 records \| Transformer usedTime \d+\.\d{3}s \| Percentage 100\.00%$";
    assert!(Regex::new(progress).unwrap().is_match(&finished.stdout), "{}", finished.stdout);

    let report = report(&sandbox);
    assert_eq!(
        (&report["status"], &report["totals"]["records_written"]),
        (&json!("SUCCEEDED"), &json!(6))
    );
    assert!(
        report["cpu_seconds"].as_f64().unwrap() > 0.0
            && report["peak_memory_bytes"].as_u64().unwrap() > 1 << 20
    );
}

#[test]
fn takes_variables_in_every_way_that_datax_py_does() {
    let sandbox = Sandbox::new();
    let job = job(constants(1, json!([{"value": "${a}"}, {"value": "$b"}])), printer());
    for flags in [
        &["-p", "-Da=1 -Db='x \"y'"][..],
        &["-p-Da=1 -Db='x \"y'"],
        &["--params=-Da=1", "--jvm=-Xms1g -Db=\"x \\\"y\""],
        &["-p", "a=1", "-p", "b=x \"y"],
    ] {
        assert_eq!(printed(&run(&sandbox, &job, flags).exits(0)), ["1\tx \"y"], "{flags:?}");
    }
    run(&sandbox, &job, &["-p", "-Da=2024-03-05 00:00:00"])
        .exits(2)
        .reports("cli-stray-word.remedy");
    run(&sandbox, &job, &[]).exits(1).reports("jobfile-undefined-variable $at=job.json:1 $name=a");
}

#[test]
fn a_secret_comes_from_the_environment_and_stays_out_of_the_log() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "job.json",
        job(plugin("txtfilereader", json!({"path": "${secret:DB}"})), printer()).to_string(),
    );
    let mut command = sandbox.command(&["sync", "job.json", "--report", "report.json"]);
    Running::start(command.env("DAGFERRY_SECRET_DB", "hunter22"))
        .wait()
        .exits(1)
        .says("/******")
        .never_says("hunter22");
    assert!(!sandbox.read("report.json").contains("hunter22"));
}

#[test]
fn exits_as_datax_py_does() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.json", "{\n\"job\": [");
    sandbox
        .run(&["sync", "bad.json", "--report", "report.json"])
        .exits(1)
        .says("Code:[Common-00], bad.json:2:")
        .never_says("任务启动时刻");
    assert_eq!(report(&sandbox)["error"]["kind"], "bad_job");
    run(&sandbox, &job(plugin("gdbreader", json!({})), printer()), &[])
        .exits(1)
        .says("Code:[Framework-12]");
    sandbox.run(&["sync", "absent.json"]).exits(1).reports("cli-job-unreadable $at=absent.json");
    sandbox.run(&["sync"]).exits(255);
    sandbox.run(&["sync", "a.json", "b.json"]).exits(255);
    sandbox.run(&["sync", "--unheard-of", "a.json"]).exits(2);
}

#[test]
fn a_template_runs_once_it_is_filled_in() {
    let sandbox = Sandbox::new();
    let mut job =
        sandbox.run(&["sync", "-r", "streamreader", "-w", "streamwriter"]).exits(0).json();
    job["job"]["content"][0]["reader"] = constants(1, json!([{"value": "hello"}]));
    assert_eq!(printed(&run(&sandbox, &job, &[]).exits(0).never_says("WARN")), ["hello"]);
}

#[test]
fn a_dry_run_checks_and_moves_nothing() {
    let sandbox = Sandbox::new();
    let mut job = job(plugin("txtfilereader", json!({"path": "in.csv"})), into_out(json!({})));
    job["job"]["setting"]["dryRun"] = json!("TRUE");
    run(&sandbox, &job, &[]).exits(1).reports("files-no-match");
    sandbox.write("in.csv", "1\n");
    run(&sandbox, &job, &[]).exits(0).says("PreCheck通过").never_says("任务启动时刻");
    assert!(!sandbox.path("out").exists());
}

#[test]
fn one_dirty_row_fails_the_job_unless_a_limit_keeps_it_in_a_file() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", format!("1\n{}", "x\n".repeat(30)));
    let reader = plugin(
        "txtfilereader",
        json!({"path": "in.csv", "column": [{"index": 0, "type": "long"}]}),
    );
    let mut job = job(reader, into_out(json!({})));
    run(&sandbox, &job, &[])
        .exits(1)
        .says("Code:[Framework-14]")
        .reports("value-in-column $at=in.csv:2 $column=0")
        .reports("sync-target-untouched");
    assert_eq!(names(&sandbox, ""), [".tmp", "in.csv", "job.json"]);

    job["job"]["setting"]["errorLimit"]["record"] = json!(30);
    let finished = run(&sandbox, &job, &["--report", "report.json"])
        .exits(0)
        .reports("sync-dirty-rows-kept $count=30");
    assert_eq!(finished.stdout.matches("脏数据:").count(), 10);
    assert_eq!(sandbox.read(report(&sandbox)["dirty_file"].as_str().unwrap()).lines().count(), 30);
}

/// DataX refuses this job, which datax-web generates, for want of a limit per channel.
#[test]
fn a_byte_limit_for_the_whole_job_is_shared_by_its_channels() {
    let sandbox = Sandbox::new();
    let mut job = job(
        constants(10_000, json!([{"value": "x".repeat(50)}])),
        plugin("streamwriter", json!({"print": false})),
    );
    job["job"]["setting"]["speed"] = json!({"channel": 3, "byte": 1 << 20});
    run(&sandbox, &job, &["--report", "report.json"])
        .exits(0)
        .reports("sync-running-tasks $tasks=3 $channels=3");
    let totals = &report(&sandbox)["totals"];
    assert_eq!(
        (&totals["records_written"], &totals["bytes_read"]),
        (&json!(30_000), &json!(1_500_000))
    );
    // A busy machine can only make it slower.
    assert!(totals["seconds"].as_f64().unwrap() >= 1_500_000.0 / f64::from(1 << 20));
}

#[test]
fn memory_does_not_grow_with_the_rows_even_when_they_are_large() {
    let sandbox = Sandbox::new();
    let writer =
        plugin("streamwriter", json!({"print": false, "recordNumBeforeSleep": 1, "sleepTime": 1}));
    let mut job = job(constants(500, json!([{"value": "x".repeat(1 << 20)}])), writer);
    job["job"]["setting"]["speed"]["channel"] = json!(2);
    run(&sandbox, &job, &["--report", "report.json"]).exits(0);
    assert_eq!(report(&sandbox)["totals"]["bytes_read"], 1000 << 20);
    assert!(
        report(&sandbox)["peak_memory_bytes"].as_u64().unwrap() < 150 << 20,
        "{}",
        report(&sandbox)
    );
}

#[test]
fn random_values_cover_their_range_and_no_more() {
    let columns = json!([
        {"type": "long", "random": "3, 5"},
        {"type": "string", "random": "2,2"},
        {"type": "bool", "random": "1,0"},
        {"type": "date", "random": "2024-03-05 00:00:00, 2024-03-05 23:59:59"},
        {"type": "double", "random": "1,1"},
    ]);
    let finished = run(&Sandbox::new(), &job(constants(300, columns), printer()), &[]).exits(0);
    let shape =
        Regex::new(r"^\d\t[[:alnum:]]{2}\tfalse\t2024-03-05 \d\d:\d\d:\d\d\t1\.\d+$").unwrap();
    assert!(printed(&finished).iter().all(|row| shape.is_match(row)), "{}", finished.stdout);
    assert_eq!(
        printed(&finished).iter().map(|row| &row[..1]).collect::<BTreeSet<_>>(),
        ["3", "4", "5"].into()
    );
}

#[test]
fn a_job_can_come_from_a_url() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox = Sandbox::new();
    let url = format!("http://{}/job.json", server.local_addr().unwrap());
    let running = Running::start(sandbox.command(&["sync", &url]).env("NO_PROXY", "127.0.0.1"));
    let (mut connection, _) = server.accept().unwrap();
    BufReader::new(&connection).lines().find(|line| line.as_ref().unwrap().is_empty());
    let body = job(constants(1, json!([{"value": "fetched"}])), printer()).to_string();
    write!(connection, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    assert_eq!(printed(&running.wait().exits(0)), ["fetched"]);
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let sandbox = Sandbox::new();
    let mut job = job(
        constants(100, json!([{"value": "x"}])),
        plugin("streamwriter", json!({"print": false})),
    );
    job["job"]["setting"]["speed"]["record"] = json!(100);
    sandbox.write("job.json", job.to_string());
    let in_a_terminal =
        "import os, pty, sys; os.environ['TERM'] = 'xterm'; pty.spawn(sys.argv[1:])";
    python(&sandbox, &["-c", in_a_terminal, env!("CARGO_BIN_EXE_dagferry"), "sync", "job.json"])
        .says("░")
        .says("rows/s")
        .says("Total 100 records");
}
