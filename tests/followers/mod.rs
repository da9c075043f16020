//! Jobs that follow a log under a server.

use serde_json::{Value, json};

use crate::databases::{Database, Kind};
use crate::incremental::fixture::{Transaction, insert, rows, with_table};
use crate::schedules::receiver::Receiver;
use crate::schedules::site::{Site, text};
use crate::support::{Finished, Reports, Running, Sandbox, eventually};
use crate::web::server::Server;
use crate::web::visitor::Visitor;

/// The flow `follow` of the project `p`, in which the job `prepare` comes first.
struct Following {
    source: Database,
    target: Database,
    site: Site,
    hooks: Receiver,
    run: i64,
}

impl Following {
    fn start(kind: Kind, keys: &str) -> Self {
        let hooks = Receiver::start("http");
        let settings =
            format!("jobs.parallel = 1\nalerts.webhooks.ops.url = '{}'", hooks.url("/ops"));
        let (source, target) = (with_table(kind), with_table(Kind::PostgreSql));
        let mut following =
            Self { source, target, site: Site::with_settings(&settings), hooks, run: 0 };
        following.upload(keys);
        following.run = following.site.submit("p", "follow", json!({}));
        following.copies(1);
        following
    }

    fn upload(&self, keys: &str) {
        let log = if self.source.kind == Kind::PostgreSql { "wal" } else { "binlog" };
        let reader = self.source.reader("t", json!({"incremental": {"log": log}}));
        let writer = self.target.writer("t", json!({}));
        let sync = json!({"job": {"content": [{"reader": reader, "writer": writer}]}});
        let follow = "type=datax\ndependencies=prepare\ndatax.job=t.json\ndatax.follow=true";
        let files = [
            ("t.json", sync.to_string()),
            ("follow.job", format!("{follow}\n{keys}")),
            ("prepare.job", "type=command\ncommand=true".to_owned()),
            ("other.job", "type=command\ncommand=true".to_owned()),
        ];
        self.site.deploy("p", &files);
    }

    fn copies(&self, id: u32) {
        self.source.sql(&insert("t", [id], "NULL"));
        self.catches_up();
    }

    fn catches_up(&self) {
        eventually("the rows", || (rows(&self.target) == rows(&self.source)).then_some(()));
    }

    /// Waits for the alerts to be exactly these, and gives the last.
    #[track_caller]
    fn alerts(&self, events: &[&str]) -> Value {
        let mut all: Vec<Value> = eventually(&events.join(" "), || {
            let all = self.hooks.received();
            (all.len() >= events.len())
                .then(|| all.iter().map(|it| text(&it["body"]).parse().unwrap()).collect())
        });
        assert_eq!(all.iter().map(|alert| text(&alert["event"])).collect::<Vec<_>>(), events);
        all.pop().unwrap()
    }

    fn metric_becomes(&self, name: &str, is_wanted: impl Fn(f64) -> bool) {
        eventually(name, || {
            let metrics = self.site.metrics();
            let line = metrics.lines().find(|it| it.starts_with(&format!("dagferry_{name}{{")))?;
            is_wanted(line.rsplit_once(' ')?.1.parse().ok()?).then_some(())
        });
    }

    fn checkpoint(&self, verb: &str, more: &[&str]) -> Finished {
        let (run, Server { sandbox, .. }) = (self.run.to_string(), &self.site.server);
        let mut command = sandbox.command(&[&["checkpoint", verb, "--run", &run], more].concat());
        command.env("DAGFERRY_SERVER", self.site.server.url("")).env("no_proxy", "*");
        Running::start(command.env("DAGFERRY_TOKEN", &self.site.token)).wait()
    }

    fn cancel(self) {
        self.site.post(&format!("/runs/{}/cancel", self.run), json!({}));
        assert_eq!(self.site.ended(self.run)["status"], "KILLED");
    }
}

#[test]
fn a_follower_outlasts_the_server_and_failures_and_moves_to_a_new_upload() {
    let mut it = Following::start(Kind::MariaDb, "timeout=1s");
    let other = it.site.submit("p", "other", json!({}));
    assert_eq!(it.site.ended(other)["status"], "SUCCEEDED", "a follower takes no slot");
    it.site = it.site.down(|_| drop(it.source.sql(&insert("t", [2], "NULL"))));
    it.copies(3);
    assert_eq!(it.site.job(it.run, "follow")["attempts"], 1);

    it.target.sql("ALTER TABLE t ADD CONSTRAINT small CHECK (id < 4)");
    it.source.sql(&insert("t", [4], "NULL"));
    let alert = it.alerts(&["failure"]);
    assert_eq!((&alert["job"], &alert["follower"]), (&json!("follow"), &json!(true)));
    eventually("more attempts", || {
        (it.site.job(it.run, "follow")["attempts"].as_u64() > Some(2)).then_some(())
    });
    it.target.sql("ALTER TABLE t DROP CONSTRAINT small");
    it.catches_up();

    it.upload("");
    assert_eq!(it.site.ended(it.run)["status"], "KILLED");
    let newest = it.site.list("/runs?flow=follow").remove(0);
    assert_eq!((&newest["version"], &newest["source_id"]), (&json!(2), &json!(it.run)));
    it.run = newest["id"].as_i64().unwrap();
    it.copies(5);
    assert_eq!(it.site.job(it.run, "prepare")["status"], "SKIPPED");
    it.alerts(&["failure", "recovery"]);

    it.site.post(&format!("/runs/{}/jobs/follow/kill", it.run), json!({}));
    assert_eq!(it.site.ended(it.run)["status"], "FAILED");
}

#[test]
fn lag_is_shown_and_raises_an_alert_until_it_is_gone() {
    let it = Following::start(Kind::PostgreSql, "datax.follow.maxLag=8s");
    it.metric_becomes("follower_lag_seconds", |lag| lag == 0.0);
    it.metric_becomes("follower_retained_bytes", |bytes| bytes > 0.0);
    let blocker = Transaction::begin(&it.target, "LOCK TABLE t IN SHARE MODE;");
    it.source.sql(&insert("t", [2], "NULL"));
    assert!(text(&it.alerts(&["lag"])["reason"]).reports("follower-lags $table=t"));
    it.metric_becomes("follower_lag_seconds", |lag| lag > 8.0);
    blocker.commit();
    it.catches_up();
    it.alerts(&["lag", "recovery"]);
    it.metric_becomes("follower_lag_seconds", |lag| lag == 0.0);
    it.metric_becomes("follower_up", |up| up == 1.0);
    it.cancel();
}

#[test]
fn positions_are_shown_set_and_reset_while_it_follows() {
    let it = Following::start(Kind::PostgreSql, "");
    let shown = it.checkpoint("show", &["follow", "--json"]).exits(0).json();
    assert_eq!(shown["positions"][0]["table"], "t");
    it.checkpoint("show", &["prepare"]).reports("follower-not-a-sync");
    it.checkpoint("set", &["follow", "nonsense"]).reports("wal-bad-position");
    it.copies(2);
    it.checkpoint("set", &["follow", "--table", "t"]).exits(0);

    // Only a new copy mends this.
    it.target.sql("UPDATE t SET v = 9");
    let (admin, page) =
        (Visitor::logged_in(&it.site.server, "admin"), format!("/runs/{}/jobs/follow", it.run));
    eventually("the lag on the page", || {
        admin.get(&page).body.contains("id=\"positions\"").then_some(())
    });
    admin.get(&format!("{page}/positions")).is(200).shows("of log kept");
    admin.submit(&format!("{page}/positions"), &[("action", "reset")]);
    it.catches_up();
    assert_eq!(it.site.list("/projects/p/audit")[0]["action"], "POSITIONS");
    assert_eq!(it.site.list("/runs").len(), 1);
    assert!(it.hooks.received().is_empty());
    it.cancel();
}

#[test]
fn mistakes_in_the_keys_are_reported() {
    let sandbox = Sandbox::new();
    let job =
        |keys: &str| format!("type=datax\ndatax.job=${{datax.file}}\ndatax.file=t.json\n{keys}");
    sandbox.write("p/a.job", job("datax.folow=true\ndatax.forever=true"));
    sandbox.write("p/b.job", job("datax.follow=true\ndatax.verify=check"));
    let checked = sandbox.run(&["check", "p"]).reports("property-did-you-mean $key=datax.follow");
    let checked = checked.reports("property-not-of-type $key=datax.forever");
    checked.reports("job-follows-one-file").never_reports("property-not-of-type $key=datax.file");
}
