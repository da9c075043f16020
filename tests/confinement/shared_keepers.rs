//! Short commands of one run share keepers. Each is confined as if it had its own.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use super::host::{Host, Kernel, tool};
use crate::support::eventually;

/// Deploys a chain of jobs, each of which runs one of the scripts, and starts it.
fn start_chain(host: &Host, scripts: &[String]) -> i64 {
    let mut files = Vec::new();
    for (number, script) in scripts.iter().enumerate() {
        let parent = number.checked_sub(1).map(|it| format!("j{it}")).unwrap_or_default();
        let command = format!("sh j{number}.sh ${{azkaban.job.log.file}}");
        let job = format!("type=command\ncommand={command}\ndependencies={parent}");
        files.push((format!("j{number}.job"), job));
        files.push((format!("j{number}.sh"), format!("set -ex\n{script}")));
    }
    host.deploy("p", &files);
    host.submit("p", &format!("j{}", scripts.len() - 1), json!({}))
}

#[track_caller]
fn assert_succeeds(host: &Host, run: i64) {
    let run = host.ended(run);
    assert_eq!(run["status"], "SUCCEEDED", "{run:#}");
}

#[test]
fn each_job_reads_only_its_own_log_and_signals_no_earlier_job() {
    for kernel in [Kernel::Full, Kernel::NoLandlock] {
        let host = Host::start(kernel);
        let own_log = r#"
            echo $PPID >> ~/keepers
            grep -q "$JOB_NAME INFO" $1
            test "$(ls ${1%/*})" = "${1##*/}"
            if echo >> $1 || rm $1 || touch $1.new; then exit 1; fi"#;
        let mut scripts = vec![own_log.to_owned(); 30];
        if kernel == Kernel::Full {
            let wait = host.server.wait_for("never");
            scripts.push(format!("({wait}) > /dev/null 2>&1 & echo $! > left"));
            scripts.extend(vec!["test -d /proc/$(cat left); ! kill -0 $(cat left)".to_owned(); 4]);
        }
        assert_succeeds(&host, start_chain(&host, &scripts));
        let keepers = host.sandbox().read("keepers");
        assert!(BTreeSet::from_iter(keepers.lines()).len() < 30, "no keeper was shared");
    }
}

#[test]
fn what_is_made_or_replaced_between_two_jobs_is_protected_from_the_second() {
    let host = Host::start(Kernel::Full);
    let (sandbox, backup) = (host.sandbox(), host.sandbox().path("backup"));
    tool(sandbox, "cp", &["-p", "bin/dagferry", "upgrade"]);
    let changes: [(&str, &dyn Fn(), &str); 2] = [
        (
            "backup",
            &|| drop(host.dagferry(&["backup", backup.to_str().unwrap()])),
            "! cat ~/backup/private/state.db",
        ),
        (
            "upgrade",
            &|| fs::rename(sandbox.path("upgrade"), sandbox.path("bin/dagferry")).unwrap(),
            "! rm ~/bin/dagferry",
        ),
    ];
    for (name, change, denied) in changes {
        let wait = host.server.wait_for(&format!("after-{name}"));
        let mut scripts = vec![format!("touch ~/before-{name}; {wait}")];
        scripts.extend(vec![denied.to_owned(); 4]);
        let run = start_chain(&host, &scripts);
        eventually(name, || sandbox.path(format!("before-{name}")).exists().then_some(()));
        change();
        sandbox.write(format!("after-{name}"), "");
        assert_succeeds(&host, run);
    }
    assert!(backup.join("private/state.db").exists());
}
