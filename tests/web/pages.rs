//! What the pages show and do, over plain HTTP.

use serde_json::json;

use super::server::Server;
use super::visitor::Visitor;
use crate::databases::Kind;
use crate::incremental::fixture::{Job, insert, with_table};

fn admin_with(files: &[(&str, &str)]) -> (Server, Visitor) {
    let server = Server::start();
    let admin = Visitor::logged_in(&server, "admin");
    admin.deploy("p", files);
    (server, admin)
}

#[test]
fn a_refused_upload_shows_every_fault_and_keeps_the_version() {
    let (_server, admin) = admin_with(&[("a.job", "type=noop")]);
    let faulty =
        [("a.job", "type=noop\ndependencies=gone"), ("b.job", "type=noop\n\nretries=many")];
    admin.upload("p", &faulty).is(422).shows("a.job:2").shows("b.job:3");
    admin.get("/projects/p").shows("Download v1");
}

#[test]
fn versions_show_what_changed_and_can_be_put_back() {
    let (_server, admin) = admin_with(&[("old.job", "type=noop"), ("same.txt", "")]);
    admin.upload("p", &[("new.job", "type=noop"), ("same.txt", "")]).is(303);
    let changes = admin.get("/projects/p/versions").hides("same.txt");
    assert!(changes.between("new.job", "</h3>").contains("Added"));
    assert!(changes.between("old.job", "</h3>").contains("Removed"));

    admin.submit("/projects/p/versions/1/restore", &[]);
    admin.get("/projects/p").shows("/flows/old").hides("/flows/new");
    let zip = admin.get("/projects/p/versions/2/zip").shows("new.job");
    assert!(zip.header("content-disposition").starts_with("attachment;"));
}

#[test]
fn editing_a_job_never_shows_its_password_and_does_not_lose_it() {
    let job = "type=command\ncommand=sh check.sh\nenv.DB_PASSWORD=hunter22\nenv.WORD=old";
    let check = "[ \"$DB_PASSWORD\" = hunter22 ] && echo \"said $WORD\"";
    let (_server, admin) =
        admin_with(&[("a.job", job), ("check.sh", check), ("all.properties", "\nregion=east")]);
    let page = "/projects/p/flows/a/jobs/a";
    admin.get(page).hides("hunter22").shows("a.job:3").shows("all.properties:2");
    let edit = |password| {
        let pairs = [
            ("command", "sh check.sh"),
            ("env.DB_PASSWORD", password),
            ("env.WORD", "new"),
            ("", ""),
        ];
        admin.post(page, &pairs.map(|(key, value)| [("key", key), ("value", value)]).concat())
    };

    edit("******x").is(400).reports("web-masked-password");
    admin.post(page, &[("key", "dependencies"), ("value", "b")]).is(400);
    edit("******").is(303);
    admin.awaits(&admin.submit("/projects/p/flows/a/run", &[]), "Succeeded");
    admin.get("/runs/1/jobs/a").shows("said new");

    admin.submit(page, &[("restore", "1")]);
    admin.awaits(&admin.submit("/projects/p/flows/a/run", &[]), "Succeeded");
    admin.get("/runs/2/jobs/a").shows("said old");
}

#[test]
fn a_password_among_the_parameters_is_hidden_and_kept_when_the_run_is_repeated() {
    let job = "type=command\nenv.GIVEN=${db.password}\ncommand=sh check.sh";
    let (_server, admin) = admin_with(&[("a.job", job), ("check.sh", "[ \"$GIVEN\" = hunter22 ]")]);
    let dialog = "/projects/p/flows/a/run";
    let first = admin.submit(dialog, &[("key", "db.password"), ("value", "hunter22")]);
    admin.awaits(&first, "Succeeded").shows("db.password").hides("hunter22");
    admin.get(&format!("{dialog}?like=1")).shows("******").hides("hunter22");

    let again = admin.submit(dialog, &[("like", "1"), ("key", "db.password"), ("value", "******")]);
    admin.awaits(&again, "Succeeded");
}

#[test]
fn a_failed_or_missing_date_stands_out_until_it_is_mended() {
    let (_server, admin) = admin_with(&[("a.job", "type=noop")]);
    let run = |date, program, status| {
        admin.upload("p", &[("a.job", format!("type=command\ncommand={program}"))]).is(303);
        admin.awaits(&admin.submit("/projects/p/flows/a/run", &[("date", date)]), status);
    };
    let grid = || admin.get("/projects/p/flows/a/dates?until=2024-03-04");
    let failing = || admin.get("/").between("id=\"failing\"", "</section>").to_owned();
    run("2024-03-01", "true", "Succeeded");
    run("2024-03-02", "false", "Failed");
    run("2024-03-04", "true", "Succeeded");

    let gaps = grid().shows("2 of these dates").shows("backfill?from=2024-03-02&#38;to=2024-03-03");
    assert_eq!(gaps.body.matches("<a class=\"cell missing\"").count(), 1);
    assert!(failing().contains("2024-03-02"));
    admin.get("/runs?status=FAILED").shows("/runs/2").hides("/runs/1").hides("/runs/3");
    admin
        .get("/runs?from=2024-03-02&user=admin&project=p")
        .shows("/runs/2")
        .shows("/runs/3")
        .hides("/runs/1");

    run("2024-03-02", "true", "Succeeded");
    grid().shows("One of these dates");
    assert!(failing().contains("Nothing is failing"));
}

#[test]
fn a_run_that_misses_its_deadline_is_late_and_can_be_paused_and_killed() {
    let server = Server::start();
    let admin = Visitor::logged_in(&server, "admin");
    admin.deploy(
        "p",
        &[("a.job", "type=command\ncommand=sh a.sh"), ("a.sh", &server.wait_for("never"))],
    );
    let run = admin.submit("/projects/p/flows/a/run", &[("sla-job", ""), ("sla-within", "1s")]);
    crate::support::eventually("the run to be late", || {
        admin.get("/").body.contains("missed its SLA").then_some(())
    });
    admin
        .awaits(&admin.submit("/projects/p/flows/a/run", &[]), "Waiting")
        .reports("run-waiting-earlier-run $run=1");

    for (run, control, status) in [
        ("/runs/2", "kill", "Killed"),
        (&run, "pause", "Paused"),
        (&run, "resume", "Running"),
        (&run, "kill", "Killed"),
    ] {
        admin.awaits(&admin.submit(&format!("{run}/control"), &[("control", control)]), status);
    }
    admin.get("/projects/p/audit").reports("audit-run-paused $run=1 $flow=a");
}

#[test]
fn the_critical_path_goes_through_the_parent_that_ended_last() {
    let server = Server::start();
    let admin = Visitor::logged_in(&server, "admin");
    let files = [
        ("quick.job", "type=noop"),
        ("slow.job", "type=command\ncommand=sh slow.sh"),
        ("slow.sh", &server.wait_for("gate")),
        ("last.job", "type=noop\ndependencies=quick,slow"),
    ];
    admin.deploy("p", &files);
    let run = admin.submit("/projects/p/flows/last/run", &[]);
    admin.awaits("/runs/1/jobs/quick", "Succeeded");
    server.sandbox.write("gate", "");

    let page = admin.awaits(&run, "Succeeded");
    let rows = page.body.split("<tr class=\"critical\">").skip(1);
    let critical: Vec<_> =
        rows.map(|row| row.split_once("/jobs/").unwrap().1.split('"').next().unwrap()).collect();
    assert_eq!(critical, ["slow", "last"]);
}

#[test]
fn a_long_list_comes_a_page_at_a_time() {
    let jobs: Vec<_> = (0..120).map(|n| (format!("f{n:03}.job"), "type=noop")).collect();
    let (_server, admin) =
        admin_with(&jobs.iter().map(|(name, text)| (name.as_str(), *text)).collect::<Vec<_>>());
    let (mut next, mut counts) = (Some("/projects/p".to_owned()), Vec::new());
    while let Some(page) = next.map(|route| admin.get(&route)) {
        counts.push(page.body.matches("/run\"").count());
        next = page
            .body
            .contains("rel=\"next\"")
            .then(|| page.between("rel=\"next\" href=\"", "\"").to_owned());
    }
    assert_eq!(counts, [50, 50, 20]);
    admin.get("/projects/p?q=F07").shows("f079").hides("f080");
}

#[test]
fn a_schedule_and_a_backfill_show_their_parameters_and_the_jobs_that_they_switch_off() {
    let (_server, admin) =
        admin_with(&[("load.job", "type=noop"), ("end.job", "type=noop\ndependencies=load")]);
    let form = [
        ("cron", "0 0 2 1 1 ? 2099"),
        ("from", "2024-03-05"),
        ("to", "2024-03-05"),
        ("dates-at-once", "1"),
        ("force", "1"),
        ("off", "load"),
        ("key", "region"),
        ("value", "north"),
        ("key", "db.password"),
        ("value", "hunter22"),
    ];
    for kind in ["schedule", "backfill"] {
        let made = admin.submit(&format!("/projects/p/flows/end/{kind}"), &form);
        let page = admin.get(&made).shows("<code>north</code>").shows("******").hides("hunter22");
        assert!(page.between("Disabled jobs", "</dd>").ends_with(">load"));
    }
}

#[test]
fn a_job_that_has_read_its_whole_log_shows_no_lag() {
    let (source, target) = (with_table(Kind::MariaDb), with_table(Kind::MariaDb));
    source.sql(&insert("t", 0..3, "NOW()"));
    let job = Job::between(&source, &target, json!({ "log": "binlog" })).0.read("job.json");
    let (_server, admin) =
        admin_with(&[("a.job", "type=datax\ndatax.job=a.json"), ("a.json", &job)]);
    admin.awaits(&admin.submit("/projects/p/flows/a/run", &[]), "Succeeded");
    let page = admin.get("/runs/1/jobs/a");
    assert!(page.between("id=\"positions\"", "</section>").contains(">0 s<"), "{}", page.body);
}
