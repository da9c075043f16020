//! Kills the engine and its keepers, and lets the jobs' own ledger judge what ran.

use std::process::Command;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use super::project::{Project, assert_ended, is_alive, kill};
use crate::support::{Finished, Reports, Running, eventually};

/// Starts a run, and kills its engine once `step` is at work.
fn crash_during(project: &Project, step: &str) -> [i32; 2] {
    project.put(&format!("hold-{step}"), "");
    let engine = project.start(&[]);
    let pids = project.pids_of(step);
    engine.signal(Signal::KILL);
    engine.wait();
    pids
}

#[test]
fn a_job_goes_on_undisturbed_while_its_engine_is_killed_and_resumed() {
    let project = Project::of_steps(&["a", "b: a", "c: b"]);
    let [job, _] = crash_during(&project, "b");
    project.run_with(&[]).exits(2).reports("cli-run-interrupted $run=1");

    let resumed = project.resume();
    eventually("the resumed engine", || resumed.output().contains("✓ a").then_some(()));
    assert!(is_alive(job));
    project.remove("hold-b");
    assert_ended(resumed.wait(), "SUCCEEDED a=SUCCEEDED b=SUCCEEDED c=SUCCEEDED");
    assert_ended(project.resume().wait(), "SUCCEEDED a=SUCCEEDED b=SUCCEEDED c=SUCCEEDED");
    assert_eq!(project.ledger(), ["start a", "end a", "start b", "end b", "start c", "end c"]);
}

#[test]
fn a_killed_spawner_disturbs_no_job_and_is_replaced() {
    let project = Project::of_steps(&["a", "b: a"]);
    project.put("hold-a", "");
    let engine = project.start(&[]);
    let [_, keeper] = project.pids_of("a");
    let status = std::fs::read_to_string(format!("/proc/{keeper}/status")).unwrap();
    let spawner = status.lines().find_map(|line| line.strip_prefix("PPid:\t")).unwrap();
    kill(spawner.parse().unwrap());
    project.remove("hold-a");
    assert_ended(engine.wait(), "SUCCEEDED a=SUCCEEDED b=SUCCEEDED");
    assert_eq!(project.ledger(), ["start a", "end a", "start b", "end b"]);
}

#[test]
fn a_job_that_fails_while_the_engine_is_down_is_recorded_as_failed() {
    let project = Project::of_steps(&["a / command=sh step.sh a 7", "b: a"]);
    let [_, keeper] = crash_during(&project, "a");
    project.remove("hold-a");
    eventually("the keeper to end", || (!is_alive(keeper)).then_some(()));
    assert_ended(project.resume().wait(), "FAILED a=FAILED b=CANCELLED")
        .reports("job-exit-status $status=7");
    assert_eq!(project.started(), ["a"]);
}

#[test]
fn a_keeper_ends_its_job_once_its_engine_and_its_home_are_gone() {
    let project = Project::of_steps(&["a"]);
    let pids = crash_during(&project, "a");
    std::fs::remove_dir_all(project.path("home")).unwrap();
    eventually("the job and its keeper to end", || (!pids.into_iter().any(is_alive)).then_some(()));
    assert_eq!(project.ledger(), ["start a"]);
}

#[test]
fn a_resumed_run_can_be_cancelled() {
    let project = Project::of_steps(&["a"]);
    let [job, _] = crash_during(&project, "a");
    let resumed = project.resume();
    eventually("the resumed engine", || {
        resumed.output().reports("cli-run-started $run=1").then_some(())
    });
    resumed.signal(Signal::INT);
    assert_ended(resumed.wait(), "KILLED a=KILLED");
    assert!(!is_alive(job));
}

#[test]
fn a_job_whose_keeper_died_is_proved_dead_and_runs_again_only_if_it_may() {
    for (keys, starts) in [("", 1), ("retries=1", 2), ("idempotent=true", 2)] {
        let project = Project::of_steps(&[&format!(
            "a / {keys} / command=sh -c 'test -e stray || (setsid sleep 600 & echo $! > stray); exec sh step.sh a'"
        )]);
        let [job, keeper] = crash_during(&project, "a");
        kill(keeper);
        assert!(is_alive(job));

        let resumed = project.resume();
        eventually("the orphan to be ended", || (!is_alive(job)).then_some(()));
        project.remove("hold-a");
        match starts {
            1 => drop(assert_ended(resumed.wait(), "FAILED a=FAILED").reports("attempt-lost")),
            _ => drop(assert_ended(resumed.wait(), "SUCCEEDED a=SUCCEEDED")),
        }
        assert!(!is_alive(project.file("stray").trim().parse().unwrap()));
        assert_eq!(project.started().len(), starts, "{keys}");
    }
}

/// Runs the project with a fail point armed, resuming if that kills the engine.
fn run_through(project: &Project, point: &str) -> Finished {
    let armed = project.write(format!("points/{point}"), "");
    let first = project.run_with(&[]);
    assert!(!armed.exists(), "{point} was never reached");
    assert_eq!(first.code.is_none(), point.starts_with("engine"), "{point}");
    if first.code.is_some() { first } else { project.resume().wait() }
}

#[test]
fn dying_between_any_two_durable_steps_repeats_nothing() {
    for point in [
        "engine-submitted",
        "engine-before-commit",
        "engine-committed",
        "engine-before-keeper",
        "engine-spawned-keeper",
        "engine-sent-request",
        "engine-heard-outcome",
        "keeper-read-request",
        "keeper-locked",
        "keeper-recorded",
    ] {
        let project = Project::of_steps(&["a", "b: a"]);
        assert_ended(run_through(&project, point), "SUCCEEDED a=SUCCEEDED b=SUCCEEDED");
        assert_eq!(project.ledger(), ["start a", "end a", "start b", "end b"], "{point}");
    }
    for (point, starts) in
        [("keeper-claimed", 0..=0), ("keeper-started-job", 0..=1), ("keeper-job-ended", 1..=1)]
    {
        let project = Project::of_steps(&["a", "b: a"]);
        assert_ended(run_through(&project, point), "FAILED a=FAILED b=CANCELLED")
            .reports("attempt-lost");
        assert!(starts.contains(&project.started().len()), "{point}");
    }
}

#[test]
fn no_retry_doubles_the_rows_of_a_load_whose_keeper_died() {
    for (mode, point, ending, rows) in [
        ("append", "keeper-before-committing", "SUCCEEDED a=SUCCEEDED", 10),
        ("append", "keeper-committing", "FAILED a=FAILED", 0),
        ("append", "keeper-loaded", "FAILED a=FAILED", 10),
        ("truncate", "keeper-loaded", "SUCCEEDED a=SUCCEEDED", 10),
    ] {
        let job = json!({ "job": { "setting": { "speed": { "channel": 1 } }, "content": [{
            "reader": { "name": "streamreader", "parameter": { "sliceRecordCount": 10, "column": [{ "value": "x" }] } },
            "writer": { "name": "txtfilewriter", "parameter": { "path": "out", "fileName": "part", "writeMode": mode } },
        }]}});
        let keys = "type=datax / datax.job=a.json / retries=3 / idempotent=true";
        let project = Project::of(&[("a.job", keys), ("a.json", &job.to_string())]);
        assert_ended(run_through(&project, point), ending);
        let count = Command::new("sh")
            .args(["-c", "cat out/* | wc -l"])
            .current_dir(project.path("p"))
            .output()
            .unwrap();
        assert_eq!(
            String::from_utf8_lossy(&count.stdout).trim(),
            rows.to_string(),
            "{mode} at {point}"
        );
    }
}

#[test]
fn two_hundred_kills_start_each_job_once_and_in_order() {
    const JOBS: usize = 120;
    const KILLS: usize = 200;

    let mut rng = fastrand::Rng::with_seed(7);
    let parents: Vec<Vec<usize>> = (0..JOBS)
        .map(|job| (job.saturating_sub(6)..job).filter(|_| rng.u8(..3) == 0).collect())
        .collect();
    let names =
        |jobs: &[usize]| jobs.iter().map(|job| format!("j{job}")).collect::<Vec<_>>().join(", ");
    let mut steps: Vec<_> = parents
        .iter()
        .enumerate()
        .map(|(job, parents)| format!("j{job}: {}", names(parents)))
        .collect();
    steps.push(format!("end: {}", names(&Vec::from_iter(0..JOBS))));
    let project = Project::of_steps(&steps.iter().map(String::as_str).collect::<Vec<_>>());
    // Jobs are let go as the kills go on, so that every kill falls inside the run however fast the machine is.
    (0..JOBS).for_each(|job| project.put(&format!("hold-j{job}"), ""));
    project.put("hold-end", "");

    let mut engine = project.start(&[]);
    project.pids_of("j0");
    for round in 0..KILLS {
        // Most kills fall while the engine works, and some while it starts.
        if rng.u8(..5) > 0 {
            eventually("the engine to start", || {
                engine.output().reports("cli-run-started $run=1").then_some(())
            });
        }
        (round * JOBS / KILLS..(round + 1) * JOBS / KILLS)
            .for_each(|job| project.remove(&format!("hold-j{job}")));
        std::thread::sleep(Duration::from_micros(rng.u64(..60_000)));
        engine.signal(Signal::KILL);
        assert_eq!(engine.wait().code, None);
        engine = project.resume();
    }
    project.remove("hold-end");
    assert_eq!(engine.wait().exits(0).json()["status"], "SUCCEEDED");

    let ledger = project.ledger();
    assert_eq!(ledger.len(), 2 * (JOBS + 1));
    let at = |event: &str, job: usize| {
        ledger.iter().position(|line| *line == format!("{event} j{job}")).unwrap()
    };
    for (job, parents) in parents.iter().enumerate() {
        assert!(at("start", job) < at("end", job));
        assert!(
            parents.iter().all(|&parent| at("end", parent) < at("start", job)),
            "j{job} started early"
        );
    }
}

#[test]
fn a_full_disk_stops_new_work_until_there_is_room() {
    // With no reserve, it is the store and the keepers themselves that meet the full disk.
    for reserve in [16, 0] {
        let project = Project::of_steps(&[
            "a / shell=true / command=sh step.sh a; cat /dev/zero > ../disk/filler; true",
            "b: a",
        ]);
        project.write("disk/.keep", "");
        let script = format!(
            "mount -t tmpfs -o size=32m none disk && mkdir disk/home && echo 'jobs.min_free_disk_mb = {reserve}' > disk/home/dagferry.toml
             \"$0\" run p --home disk/home --json -v &
             while [ -d p ] && [ ! -e p/make-room ]; do sleep 0.05; done; rm disk/filler; wait $!"
        );
        let mut command = Command::new("unshare");
        command
            .args(["-Urm", "sh", "-c", &script, env!("CARGO_BIN_EXE_dagferry")])
            .current_dir(project.root());
        let mut run = Running::start(&mut command);
        eventually("word of the full disk", || {
            assert!(!run.has_ended(), "{}", run.output());
            run.output().reports("engine-blocked").then_some(())
        });
        assert_eq!(project.started(), ["a"]);
        project.put("make-room", "");
        assert_ended(run.wait(), "SUCCEEDED a=SUCCEEDED b=SUCCEEDED").reports("home-disk-full");
        assert_eq!(project.started(), ["a", "b"]);
    }
}
