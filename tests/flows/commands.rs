//! `type=command`: arguments, environment, outputs, retries, timeouts and logs.

use std::fs;

use super::project::{Project, assert_ended, is_alive};
use crate::support::{Reports, eventually};

/// Writes each argument on a line of `args`.
const ARGS: (&str, &str) = ("args.sh", r#"printf '%s\n' "$@" >> args"#);

#[test]
fn commands_split_as_in_azkaban_and_run_up_to_the_first_gap() {
    let job = r#"type=command / command=sh args.sh a"b c"d '' $HOME | / command.1=sh args.sh second / command.3=sh args.sh never"#;
    let project = Project::of(&[ARGS, ("a.job", job)]);
    assert_ended(project.run_with(&[]), "SUCCEEDED a=SUCCEEDED");
    assert_eq!(project.file("args"), "ab cd\n$HOME\n|\nsecond\n");
}

#[test]
fn the_first_command_that_fails_ends_the_job() {
    let project = Project::of(&[(
        "a.job",
        "type=command / command=sh step.sh one 3 / command.1=sh step.sh two",
    )]);
    assert_ended(project.run_with(&[]), "FAILED a=FAILED").reports("job-exit-status $status=3");
    assert_eq!(project.started(), ["one"]);
}

#[test]
fn a_job_gets_its_environment_folder_and_properties() {
    let project = Project::of(&[
        (
            "sub/a.job",
            "type=command / command=sh ../look.sh / working.dir=inner / env.CITY=${city} / unused=${nowhere}",
        ),
        ("sub/inner/keep", ""),
        ("sub/look.sh", r#"echo "$JOB_NAME $CITY" > seen; cat >> seen; cp "$JOB_PROP_FILE" props"#),
    ]);
    project.write("home/global.properties", "city=北京\n");
    assert_ended(project.run_with(&["--date", "2024-02-29"]), "SUCCEEDED a=SUCCEEDED");
    assert_eq!(project.file("sub/inner/seen"), "a 北京\n");
    let properties = project.file("sub/inner/props");
    for line in [
        "city=\\u5317\\u4EAC",
        "biz.date.compact=20240229",
        "azkaban.flow.start.month=03",
        "azkaban.job.attempt=0",
    ] {
        assert!(properties.lines().any(|found| found == line), "no {line} in {properties}");
    }
}

#[test]
fn a_program_is_found_on_the_jobs_own_path_and_inherits_nothing_of_its_keeper() {
    // It has no `#!` line. An open folder of the keeper would lead out of a confinement.
    let program = r#"
        echo "$1" $(ls /proc/self/fd) > seen
        for file in /proc/$PPID/fd/*; do test ! -d $file || exit 1; done
        exec 2>> seen; yes | true"#;
    let project = Project::of(&[
        ("a.job", "type=command / command=chmod +x bin/tool"),
        (
            "b.job",
            "type=command / dependencies=a / command=tool '' / env.PATH=/none:plain:bin:/usr/bin:/bin",
        ),
        ("c.job", "type=command / dependencies=b / command=tool / env.PATH=plain:/none"),
        ("plain/tool", ""),
        ("bin/tool", program),
    ]);
    assert_ended(project.run_with(&[]), "FAILED a=SUCCEEDED b=SUCCEEDED c=FAILED")
        .reports("job-hint-not-executable");
    assert_eq!(project.file("seen"), " 0 1 2 3\n");
}

#[test]
fn a_projects_own_definitions_beat_the_names_that_dagferry_adds() {
    let project = Project::of(&[
        ("own.properties", "data.dir=/mine / biz.date=20200101 / working.dir=inner"),
        ("inner/keep", ""),
        ("a.job", "type=command / shell=true / command=echo ${data.dir} ${biz.date} > seen"),
    ]);
    project.run_with(&[]).exits(0);
    assert_eq!(project.file("inner/seen"), "/mine 20200101\n");
}

#[test]
fn outputs_reach_direct_children_and_stay_text() {
    let outputs = r#"{"amount": 1.10, "none": null, "nasty": "a'b\"c ${biz.date} $(touch pwned) `touch pwned`;"}"#;
    let project = Project::of(&[
        ARGS,
        ("outputs.json", outputs),
        ("a.job", "type=command / shell=true / command=cp outputs.json $JOB_OUTPUT_PROP_FILE"),
        (
            "b.job",
            "type=command / dependencies=a / command=sh args.sh ${amount} [${none}] '${nasty}'",
        ),
        (
            "c.job",
            r#"type=command / dependencies=a,b / shell=true / command=sh args.sh ${nasty} "${nasty}" '${nasty}' | cat"#,
        ),
        ("d.job", "type=command / dependencies=c / command=echo ${amount}"),
    ]);
    assert_ended(project.run_with(&[]), "FAILED a=SUCCEEDED b=SUCCEEDED c=SUCCEEDED d=FAILED")
        .says("d.job:3")
        .says("amount");
    let nasty = "a'b\"c ${biz.date} $(touch pwned) `touch pwned`;\n";
    assert_eq!(project.file("args"), format!("1.10\n[]\n{}", nasty.repeat(4)));
    assert!(!project.path("p/pwned").exists());
}

#[test]
fn an_output_cannot_add_a_command_or_a_shell() {
    let project = Project::of(&[
        ARGS,
        ("outputs.json", r#"{"command.1": "sh args.sh added", "shell": true}"#),
        ("a.job", "type=command / shell=true / command=cp outputs.json $JOB_OUTPUT_PROP_FILE"),
        ("b.job", "type=command / dependencies=a / command=sh args.sh $HOME"),
    ]);
    project.run_with(&[]).exits(0);
    assert_eq!(project.file("args"), "$HOME\n");
}

#[test]
fn an_output_enters_the_environment_only_where_the_child_asks_for_it() {
    let project = Project::of(&[
        ("outputs.json", r#"{"env.ADDED": "by the parent", "sql.url": "elsewhere", "sql.day": 5}"#),
        ("all.properties", "sql.url=ours"),
        ("show.sh", r#"echo "[$ADDED] $DAY $1" > shown"#),
        ("a.job", "type=command / shell=true / command=cp outputs.json $JOB_OUTPUT_PROP_FILE"),
        (
            "b.job",
            "type=command / dependencies=a / env.DAY=${sql.day} / command=sh show.sh ${sql.url}",
        ),
    ]);
    project.run_with(&[]).exits(0);
    assert_eq!(project.file("shown"), "[] 5 ours\n");
}

#[test]
fn what_a_command_leaves_running_may_go_on_printing() {
    let script = "(sh step.sh behind; echo progress; touch done) &";
    let job = ("a.job", "type=command / command=sh start.sh");
    let project = Project::of(&[job, ("start.sh", script), ("hold-behind", "")]);
    project.run_with(&[]).exits(0).reports("job-leftover-output-dropped");
    project.remove("hold-behind");
    eventually("the work behind", || project.path("p/done").exists().then_some(()));
}

#[test]
fn a_run_goes_on_when_nobody_reads_its_output() {
    let project = Project::of_steps(&["a", "b: a"]);
    let (reader, closed) = std::io::pipe().unwrap();
    drop(reader);
    let mut run = project.command(&["run", "p"]);
    assert!(run.stdout(closed.try_clone().unwrap()).stderr(closed).status().unwrap().success());
    assert_eq!(project.started(), ["a", "b"]);
}

#[test]
fn outputs_that_are_not_a_json_object_fail_the_job() {
    let project = Project::of(&[(
        "a.job",
        "type=command / shell=true / command=echo rows=5 > $JOB_OUTPUT_PROP_FILE",
    )]);
    assert_ended(project.run_with(&[]), "FAILED a=FAILED").reports("job-output-not-json");
}

#[test]
fn a_condition_reads_outputs_and_an_untaken_branch_is_no_failure() {
    let flow = r#"nodes:
  - {name: count, type: command, config: {shell: true, command: 'echo "{\"rows\": 10}" > $JOB_OUTPUT_PROP_FILE'}}
  - {name: many, type: noop, dependsOn: [count], condition: '${count:rows} >= 9'}
  - {name: few, type: noop, dependsOn: [count], condition: '${count:rows} < 9'}"#;
    assert_ended(
        Project::of(&[("f.flow", flow)]).run_with(&[]),
        "SUCCEEDED count=SUCCEEDED many=SUCCEEDED few=CANCELLED",
    );
}

#[test]
fn retries_wait_for_their_backoff_and_then_give_up() {
    let job = "type=command / retries=2 / retry.backoff=150  / shell=true / command=date +%s%3N >> times; exit 1";
    let project = Project::of(&[("a.job", job)]);
    assert_ended(project.run_with(&[]), "FAILED a=FAILED");
    let times: Vec<i64> = project.file("times").lines().map(|time| time.parse().unwrap()).collect();
    assert_eq!(times.len(), 3);
    assert!(times.windows(2).all(|pair| pair[1] - pair[0] >= 149), "{times:?}");
}

#[test]
fn a_retry_that_succeeds_and_a_forgiven_failure_let_the_flow_go_on() {
    let project = Project::of_steps(&[
        "a / retries=5 / command=test ${azkaban.job.attempt} = 2",
        "b: a / retries=5 / job.succeed.on.failure=true / command=sh step.sh b 1",
        "c: b",
    ]);
    assert_ended(project.run_with(&[]), "SUCCEEDED a=SUCCEEDED b=FAILED_SUCCEEDED c=SUCCEEDED");
    assert_eq!(project.started(), ["b", "c"]);
}

#[test]
fn ready_jobs_run_side_by_side_up_to_the_limit() {
    let project = Project::of_steps(&["a", "b", "c", "end: a, b, c"]);
    ["a", "b"].iter().for_each(|step| project.put(&format!("hold-{step}"), ""));
    let run = project.start(&["--parallel", "2"]);
    project.pids_of("a");
    project.pids_of("b");
    project.remove("hold-a");
    project.pids_of("c");
    project.remove("hold-b");
    run.wait().exits(0);
    let at = |line: &str| project.ledger().iter().position(|found| found == line).unwrap();
    assert!(at("end a") < at("start c") && at("end b") < at("start end"));
}

#[test]
fn a_timeout_ends_descendants_that_ignore_term_or_leave_the_session() {
    let script = "trap '' TERM / (setsid sleep 600 & echo $! > escaped) / sleep 600 & echo $! > stubborn / wait";
    let project = Project::of(&[
        ("a.job", "type=command / command=sh hang.sh / timeout=3s"),
        ("hang.sh", script),
    ]);
    project.configure("[jobs]\nkill_grace = \"1s\"");
    assert_ended(project.run_with(&[]), "FAILED a=FAILED").reports("attempt-timed-out $timeout=3s");
    for name in ["escaped", "stubborn"] {
        assert!(!is_alive(project.file(name).trim().parse().unwrap()), "{name}");
    }
}

#[test]
fn a_flooded_log_keeps_its_head_and_tail() {
    let project = Project::of(&[(
        "a.job",
        "type=command / shell=true / command=echo FIRST; seq 300000; head -c 3000000 /dev/zero; echo; echo LAST",
    )]);
    project.configure("[jobs]\nlog_limit_mb = 1");
    project.run(&["run", "p", "--home", "home"]).exits(0);
    let logs =
        fs::read_dir(project.path("home/private/logs")).unwrap().next().unwrap().unwrap().path();
    let log = fs::read_to_string(logs.join("0.0.log")).unwrap();
    assert!(log.len() < (1 << 20) + 200, "{}", log.len());
    let at = |text| log.find(text).unwrap_or_else(|| panic!("no {text}"));
    assert!(log[at(" - FIRST\n")..at(" - LAST\n")].reports("job-log-gap"));
}

#[test]
fn passwords_are_masked_in_the_log_even_when_written_in_pieces() {
    let project = Project::of(&[
        (
            "a.job",
            "type=command / db.password=tiger-lily / url=jdbc:mysql://h/db?password=snap-dragon / command=sh tell.sh ${db.password} ${url} ${api.token}",
        ),
        ("tell.sh", "echo $@; printf tiger-; sleep 0.1; printf 'lily\r\n'; exit 1"),
    ]);
    let run = project.run_with(&["-p", "api.token=blue-bell"]).exits(1).says("a INFO - ******\n");
    run.never_says("tiger").never_says("snap-dragon").never_says("blue-bell");
    project
        .run_with(&["-p", "api.token=blue-bell", "--dry-run"])
        .exits(0)
        .never_says("tiger")
        .never_says("blue-bell");
}

#[test]
fn a_program_that_cannot_start_gets_a_remedy() {
    for (command, remedy) in [
        ("no-such-program", "job-hint-check-path"),
        ("./step.sh", "job-hint-not-executable"),
        ("step.sh", "job-hint-dot-slash $program=step.sh"),
    ] {
        let project = Project::of(&[("a.job", &format!("type=command / command={command}"))]);
        assert_ended(project.run_with(&[]), "FAILED a=FAILED").reports(remedy);
    }
}
