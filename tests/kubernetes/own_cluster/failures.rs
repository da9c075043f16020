//! Fifty jobs, ten at a time, and another failure for each ten. The jobs keep their own ledger.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::kubernetes::cluster::{Cluster, slowly};
use crate::kubernetes::site::{Site, command};
use crate::support::{assert_reports, eventually};

/// A job writes a line at its start, then one every half second, until the test lets it go.
const SCRIPT: &str = r#"cd "$1"
note() { echo "$1 $JOB_NAME $ATTEMPT $DAGFERRY_POD $DAGFERRY_NODE" >>ledger; }
note start
until [ -e "go.$JOB_NAME.$ATTEMPT" ] || [ -e go ]; do note alive; sleep 0.5; done
echo the last line
note end
"#;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Attempt {
    job: String,
    number: u32,
    pod: String,
    node: String,
}

struct Ledger {
    folder: PathBuf,
    /// The attempts that have been let go or have been ended.
    over: BTreeSet<Attempt>,
}

impl Ledger {
    fn lines(&self) -> Vec<(String, Attempt)> {
        let text = fs::read_to_string(self.folder.join("ledger")).unwrap_or_default();
        let lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(|line| {
            let words: Vec<_> = line.split_whitespace().map(str::to_owned).collect();
            let [event, job, number, pod, node] = words.try_into().unwrap();
            (event, Attempt { job, number: number.parse().unwrap(), pod, node })
        });
        lines.collect()
    }

    fn with(&self, wanted: &str) -> impl Iterator<Item = Attempt> {
        self.lines().into_iter().filter(move |(event, _)| event == wanted).map(|(_, it)| it)
    }

    fn ten_running(&self) -> Option<Vec<Attempt>> {
        let running = self.with("start").filter(|it| !self.over.contains(it));
        Some(running.collect::<Vec<_>>()).filter(|all| all.len() == 10)
    }

    fn next_ten(&self) -> Vec<Attempt> {
        slowly("ten jobs to run", || self.ten_running())
    }

    fn finish(&mut self, attempts: &[Attempt]) {
        for it in attempts {
            fs::write(self.folder.join(format!("go.{}.{}", it.job, it.number)), "").unwrap();
        }
        let ended = || self.with("end").filter(|it| attempts.contains(it)).count();
        slowly("jobs to end", || (ended() == attempts.len()).then_some(()));
        self.over.extend(attempts.iter().cloned());
    }
}

struct Trial<'a> {
    cluster: &'a Cluster,
    run: i64,
    ledger: Ledger,
    /// Why attempts should have failed, by job and in order.
    failures: BTreeMap<String, Vec<&'static str>>,
}

#[test]
fn no_failure_starts_an_attempt_twice_or_beside_its_retry() {
    let cluster = Cluster::enter();
    let (data, hook) = (cluster.add_claim("data"), TcpListener::bind("127.0.0.1:0").unwrap());
    let settings = format!(
        "data_claim = 'data'\nunreachable_after = '5s'\n\
         [alerts.webhooks.test]\nurl = 'http://{}/'\nevents = ['unreachable']",
        hook.local_addr().unwrap()
    );
    let site = Site::start(&cluster, &settings);
    let config = json!({ "retries": 3, "env.ATTEMPT": "${azkaban.job.attempt}" });
    let names: Vec<_> = (0..50).map(|number| format!("j{number:02}")).collect();
    let nodes = names.iter().map(|name| command(name, "sh job.sh ${data.dir}", config.clone()));
    let run = site.run(nodes.collect(), &[("job.sh", SCRIPT.into())]);
    let ledger = Ledger { folder: data.join("1"), over: BTreeSet::new() };
    let mut trial = Trial { cluster: &cluster, run, ledger, failures: BTreeMap::new() };

    let site = trial.kill_the_engine(site);
    trial.restart_the_api_server(&site);
    let site = trial.delete_pods(site);
    trial.cut_a_node(&site, &hook);
    trial.power_a_node_off(&site);
    fs::write(trial.ledger.folder.join("go"), "").unwrap();
    assert_eq!(site.api.ended(run)["status"], "SUCCEEDED");

    let mut newest = BTreeMap::new();
    for (event, attempt) in trial.ledger.lines() {
        let before = newest.insert(attempt.job.clone(), attempt.clone());
        match event == "start" {
            true => assert_eq!(attempt.number, before.map_or(0, |it| it.number + 1), "{attempt:?}"),
            false => assert_eq!(Some(attempt), before),
        }
    }
    assert_eq!(
        Vec::from_iter(BTreeSet::from_iter(trial.ledger.with("end").map(|it| it.job))),
        names
    );
    for name in &names {
        let failures = trial.failures.remove(name).unwrap_or_default();
        assert_eq!(site.attempts(run, name), [&failures[..], &["SUCCEEDED"]].concat(), "{name}");
        assert_eq!(site.api.log(run, name).matches("the last line").count(), 1, "{name}");
    }
    cluster.becomes_empty();
}

impl Trial<'_> {
    fn expect_failure(&mut self, attempt: &Attempt, code: &'static str) {
        self.failures.entry(attempt.job.clone()).or_default().push(code);
        self.ledger.over.insert(attempt.clone());
    }

    /// Jobs end while it is down. Then it dies after a commit, after it has created a Job, and
    /// between a claim and its reply.
    fn kill_the_engine(&mut self, mut site: Site) -> Site {
        let running = self.ledger.next_ten();
        site.kill_engine();
        self.ledger.finish(&running);
        for point in ["engine-heard-outcome", "engine-created-job", "engine-accepted-claim"] {
            let point = site.server.sandbox.write(format!("points/{point}"), "");
            let serve = ["serve", "--home", "home", "--listen", "127.0.0.1:0"];
            assert_eq!((site.server.sandbox.run(&serve).code, point.exists()), (None, false));
        }
        site.revive()
    }

    fn restart_the_api_server(&mut self, site: &Site) {
        let running = self.ledger.next_ten();
        self.cluster.operate("api", &["off"]);
        self.ledger.finish(&running);
        slowly("new jobs to wait", || {
            let run = site.api.get(&format!("/runs/{}", self.run));
            let jobs = run["jobs"].as_array().unwrap().iter();
            (jobs.filter(|it| it["waiting_code"] == "kubernetes-api-failed").count() == 10)
                .then_some(())
        });
        let logged = |line| Some(site.server.process.output()).filter(|log| log.contains(line));
        // The watches would not notice an outage that is over before they reconnect.
        slowly("the outage to be logged", || logged("cannot use the Kubernetes API"));
        self.cluster.operate("api", &["on"]);
        let log = slowly("the outage to end", || logged("API answers again"));

        assert_eq!(log.matches("cannot use the Kubernetes API").count(), 1, "{log}");
        assert!(!log.contains("ERROR"), "{log}");
    }

    fn delete_pods(&mut self, mut site: Site) -> Site {
        let running = self.ledger.next_ten();
        let ([deleted, forced, evicted, unseen], others) = running.split_first_chunk().unwrap();
        site.kill_engine();
        // Its keeper cannot report before it is killed.
        self.cluster.kubectl(&["delete", "pod", &unseen.pod, "--wait=false", "--grace-period=1"]);
        slowly("the pod to end", || (self.phase_of(&unseen.pod) == "Failed").then_some(()));
        let site = site.revive();

        self.cluster.kubectl(&["delete", "pod", &deleted.pod, "--wait=false"]);
        self.cluster.kubectl(&[
            "delete",
            "pod",
            &forced.pod,
            "--wait=false",
            "--force",
            "--grace-period=0",
        ]);
        let eviction = json!({ "apiVersion": "policy/v1", "kind": "Eviction", "metadata": { "name": evicted.pod } });
        let eviction = site.server.sandbox.write("eviction.json", eviction.to_string());
        let path =
            format!("/api/v1/namespaces/{}/pods/{}/eviction", self.cluster.namespace, evicted.pod);
        self.cluster.kubectl(&["create", "--raw", &path, "--filename", eviction.to_str().unwrap()]);

        [deleted, forced, unseen]
            .iter()
            .for_each(|it| self.expect_failure(it, "kubernetes-pod-deleted"));
        self.expect_failure(evicted, "kubernetes-evicted");
        self.ledger.finish(others);
        site
    }

    /// Kubernetes starts a second pod for a job whose first one lives on.
    fn cut_a_node(&mut self, site: &Site, hook: &TcpListener) {
        let (cut_off, others) = self.ten_by_node();
        let (doubled, rest) = cut_off.split_first().unwrap();
        self.cluster.operate("node", &["2", "cut"]);
        self.cluster.kubectl(&["cordon", "node2"]);
        self.cluster.kubectl(&["delete", "pod", &doubled.pod, "--wait=false"]);
        cut_off.iter().for_each(|it| _ = site.waits(self.run, &it.job, "kubernetes-unreachable"));
        assert_reports(&site.server.process.output(), "kubernetes-unreachable");
        let alert = receive(hook);
        assert_eq!(alert["event"], "unreachable");
        assert_reports(alert["reason"].as_str().unwrap(), "kubernetes-unreachable");

        let (job, _) = doubled.pod.rsplit_once('-').unwrap();
        let second = slowly("a second pod", || {
            self.cluster.list("api/v1/pods").into_iter().find(|pod| {
                pod["metadata"]["labels"]["job-name"] == job
                    && pod["status"]["phase"] == "Succeeded"
            })
        });
        let log = self.cluster.kubectl(&["logs", second["metadata"]["name"].as_str().unwrap()]);
        assert_reports(&log, "kubernetes-claimed-already");
        assert_eq!(site.api.job(self.run, &doubled.job)["attempts"], doubled.number + 1);

        // These end while they are cut off, and their outcomes arrive later.
        self.ledger.finish(rest);
        self.cluster.kubectl(&["uncordon", "node2"]);
        self.cluster.operate("node", &["2", "heal"]);
        self.expect_failure(doubled, "kubernetes-pod-deleted");
        self.ledger.finish(&others);
    }

    fn power_a_node_off(&mut self, site: &Site) {
        let (dead, _) = self.ten_by_node();
        self.cluster.operate("node", &["2", "off"]);
        for attempt in &dead {
            let job = site.waits(self.run, &attempt.job, "kubernetes-unreachable");
            assert_eq!(job["attempts"], attempt.number + 1);
            self.expect_failure(attempt, "kubernetes-pod-died");
        }
        self.cluster.operate("node", &["2", "on"]);
    }

    /// Those on node 2, and the others.
    fn ten_by_node(&self) -> (Vec<Attempt>, Vec<Attempt>) {
        let groups: (Vec<_>, _) =
            self.ledger.next_ten().into_iter().partition(|it| it.node == "node2");
        assert!(!groups.0.is_empty(), "{groups:?}");
        groups
    }

    fn phase_of(&self, pod: &str) -> String {
        self.cluster.kubectl(&["get", "pod", pod, "--output=jsonpath={.status.phase}"])
    }
}

/// The body of the first webhook.
fn receive(hook: &TcpListener) -> Value {
    hook.set_nonblocking(true).unwrap();
    let (stream, _) = eventually("an alert", || hook.accept().ok());
    let mut reader = BufReader::new(&stream);
    reader.by_ref().lines().map(Result::unwrap).find(String::is_empty);
    let body = serde_json::Deserializer::from_reader(reader).into_iter().next();
    (&stream).write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
    body.unwrap().unwrap()
}
