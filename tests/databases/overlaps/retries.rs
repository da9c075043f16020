//! A retry first ends what the killed attempt has left on the server.

use std::fmt::Display;
use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{keyless_table, pause_before, rows, tags};
use crate::databases::job::{Job, at_url};
use crate::databases::{Database, Kind, for_each};
use crate::support::{Finished, Sandbox, eventually};

/// Runs the sandbox as a flow of one job, and kills its keeper once `is_reached`.
pub(crate) fn run_and_kill_keeper(sandbox: &Sandbox, is_reached: impl Fn() -> bool) -> Finished {
    let mut run = sandbox.spawn(&["run", ".", "--verbose"]);
    eventually("the job to get there", || {
        assert!(!run.has_ended(), "the run has ended");
        is_reached().then_some(())
    });
    let is_keeper = |pid: &String| {
        fs::read_to_string(format!("/proc/{pid}/comm")).unwrap() == "dagferry-keeper\n"
    };
    let keeper = children(run.pid()).into_iter().flat_map(children).find(is_keeper).unwrap();
    kill_process(Pid::from_raw(keeper.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    run.wait()
}

fn children(parent: impl Display) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{parent}/task")).unwrap();
    let children: String = threads
        .filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("children")).ok())
        .collect();
    children.split_whitespace().map(str::to_owned).collect()
}

fn wait_for_other_sessions_to_end(database: &Database) {
    let count = match database.kind {
        Kind::PostgreSql => {
            "select count(*) from pg_stat_activity \
             where datname = current_database() and backend_type = 'client backend';"
        }
        _ => "select count(*) from information_schema.processlist where db = database();",
    };
    eventually("the other sessions to end", || (database.sql(count) == "1").then_some(()));
}

for_each!(a_commit_that_arrives_after_the_kill_doubles_no_row, servers);
fn a_commit_that_arrives_after_the_kill_doubles_no_row(kind: Kind) {
    // A load that appends is not retried, and its one commit counts.
    for (pre_sql, code) in [("delete from d", 0), ("", 1)] {
        let database = keyless_table(kind);
        let relay = pause_before("COMMIT", &database);
        let writer = at_url(database.writer("d", json!({"preSql": [pre_sql]})), &relay.url);
        let job = Job::of_text(&rows(1, 1000, "new"), writer);
        job.save();
        job.sandbox.write("load.job", "type=datax\ndatax.job=job.json\nretries=1\n");
        run_and_kill_keeper(&job.sandbox, || relay.is_sprung()).exits(code);
        relay.resume();
        wait_for_other_sessions_to_end(&database);
        assert_eq!(tags(&database), "new=1000");
    }
}

fn script_job(database: &Database, url: &str, script: &str) -> Sandbox {
    let (sandbox, user, password) = (Sandbox::new(), database.user(), database.password());
    let login = format!("sql.url={url}\nsql.user={user}\nsql.password={password}");
    sandbox.write("script.job", format!("type=sql\nretries=1\n{login}\nsql.query={script}"));
    sandbox
}

for_each!(a_statement_that_arrives_after_the_kill_does_not_run, servers);
fn a_statement_that_arrives_after_the_kill_does_not_run(kind: Kind) {
    let database = keyless_table(kind);
    let relay = pause_before("insert into d", &database);
    let rename = if kind == Kind::PostgreSql { "set application_name = 'etl';" } else { "" };
    let script = format!("{rename} delete from d; insert into d values (1, 1, 'new')");
    let sandbox = script_job(&database, &relay.url, &script);
    run_and_kill_keeper(&sandbox, || relay.is_sprung()).exits(0);
    relay.resume();
    wait_for_other_sessions_to_end(&database);
    assert_eq!(tags(&database), "new=1");
}

for_each!(a_slow_statement_does_not_run_beside_its_retry, mysql);
fn a_slow_statement_does_not_run_beside_its_retry(kind: Kind) {
    let database = keyless_table(kind);
    let script = "delete from d; insert into d values (1, sleep(3), 'new')";
    let sandbox = script_job(&database, &database.url(), script);
    let sleepers = "select count(*) from information_schema.processlist \
        where db = database() and state = 'User sleep';";
    run_and_kill_keeper(&sandbox, || database.sql(sleepers) == "1").exits(0);
    wait_for_other_sessions_to_end(&database);
    assert_eq!(tags(&database), "new=1");
}
