//! What works locally works in a pod, and what only a pod can suffer has its own reason.

use reqwest::Method;
use serde_json::{Value, json};

use super::cluster::{Cluster, slowly};
use super::site::{Site, command};
use crate::support::assert_reports;

const NAMED: &str = "the-named-secret";
const IN_FILE: &str = "the-secret-in-a-file";
const UNNAMED: &str = "the-unnamed-secret";

fn files(site: &Site) -> [(&'static str, String); 3] {
    let address = &site.address;
    let look = format!(
        r#"echo "user $(id -u), team $TEAM, $PASSWORD of ${{#PASSWORD}} letters, and {UNNAMED}"
test ! -e /var/run/secrets/kubernetes.io
timeout 60 dagferry __keeper pod {address} "${{DAGFERRY_POD%-*}}"
echo '{{"greeting": "你好"}}' >"$JOB_OUTPUT_PROP_FILE""#
    );
    let column =
        json!([{ "index": 0, "type": "long" }, { "value": "${secret:file}", "type": "string" }]);
    let content = json!([{
        "reader": { "name": "txtfilereader", "parameter": { "path": "in.csv", "column": column } },
        "writer": { "name": "streamwriter", "parameter": { "print": true } },
    }]);
    let load =
        json!({ "job": { "setting": { "errorLimit": { "record": 1 } }, "content": content } });
    [("look.sh", look), ("load.json", load.to_string()), ("in.csv", "1\nseven\n3\n".into())]
}

#[test]
fn a_job_in_a_pod_works_as_a_local_one_does() {
    let cluster = Cluster::enter();
    let busybox = &cluster.busybox;
    let limits =
        format!("max_memory = '1Gi'\nallowed_images = ['{busybox}', 'localhost/missing*']");
    let site = Site::start(&cluster, &limits);
    let api = &site.api;
    api.post("/projects", json!({ "name": "p" }));
    for (name, value) in [("named", NAMED), ("file", IN_FILE), ("unnamed", UNNAMED)] {
        api.put(&format!("/projects/p/secrets/{name}"), json!({ "value": value }));
    }
    let kubeconfig = site.server.sandbox.path("home/kubeconfig");
    let line = format!(r#"! grep token {kubeconfig:?} && echo ${{greeting}} from "[$TEAM]""#);
    let mut local = command("local", &line, json!({ "executor": "local" }));
    local["dependsOn"] = json!(["look"]);
    let load = json!({ "datax.job": "${working.dir}/load.json", "kubernetes.image": busybox });
    let nodes = json!([
        command("look", "sh -e look.sh", json!({ "env.PASSWORD": "${secret:named}" })),
        local,
        { "name": "load", "type": "datax", "config": load },
        command("long_log", "seq 50000", json!({})),
        command("retried", "test ${azkaban.job.attempt} = 1", json!({ "retries": 1 })),
        command("slow", "sleep 600", json!({ "timeout": "1s" })),
        command("killed", "echo started; sleep 600", json!({ "env.PASSWORD": "${secret:named}" })),
        command("greedy", "tail /dev/zero", json!({ "kubernetes.memory": "128Mi" })),
        command("too_greedy", "true", json!({ "kubernetes.memory": "2Gi" })),
        command("foreign", "true", json!({ "kubernetes.image": "localhost/foreign:1" })),
        command("not_pulled", "true", json!({ "kubernetes.image": "localhost/missing:1" })),
        command("misspelt", "true", json!({ "kubernetes.image": "localhost/missing:1:1" })),
        command("no_folder", "touch ${data.dir}/a", json!({})),
    ]);
    let run = site.run(nodes, &files(&site));

    slowly("a live log", || api.log(run, "killed").contains("- started").then_some(()));
    site.waits(run, "not_pulled", "kubernetes-image-not-pulled");
    let objects =
        json!([cluster.list("apis/batch/v1/jobs"), cluster.list("api/v1/pods")]).to_string();
    assert!(
        objects.contains(r#""dagferry/job":"killed""#) && !objects.contains(NAMED),
        "{objects}"
    );
    let declare = format!("/runs/{run}/jobs/killed/ended");
    api.call(Method::POST, &declare, Value::Null).is(409).reports("run-not-unreachable");
    for job in ["killed", "not_pulled"] {
        api.post(&format!("/runs/{run}/jobs/{job}/kill"), Value::Null);
    }
    api.ended(run);

    for (job, attempts) in [
        ("look", &["SUCCEEDED"][..]),
        ("local", &["SUCCEEDED"]),
        ("load", &["SUCCEEDED"]),
        ("retried", &["job-exit-status", "SUCCEEDED"]),
        ("slow", &["attempt-timed-out"]),
        ("killed", &["run-job-killed"]),
        ("greedy", &["kubernetes-out-of-memory"]),
        ("too_greedy", &["kubernetes-over-limit"]),
        ("foreign", &["kubernetes-image-not-allowed"]),
        ("not_pulled", &["run-job-killed"]),
        ("misspelt", &["kubernetes-image-not-pulled"]),
    ] {
        assert_eq!(site.attempts(run, job), attempts, "{job}: {}", api.log(run, job));
    }
    assert!(api.job(run, "no_folder")["reason"].as_str().unwrap().contains("data.dir"));

    // A keeper masks each secret that it has.
    let log = api.log(run, "look");
    assert!(log.contains("user 65532, team data, ") && !log.contains(NAMED), "{log}");
    assert!(log.contains(&format!(" of {} letters, and {UNNAMED}", NAMED.len())), "{log}");
    assert_reports(&log, "kubernetes-claimed-already");
    assert!(api.log(run, "local").contains("- 你好 from []"));

    assert_eq!(api.job(run, "load")["outputs"]["records.written"], "2");
    assert!(!api.log(run, "load").contains(IN_FILE));
    let dirty =
        api.call(Method::GET, &format!("/runs/{run}/jobs/load/dirty-rows"), Value::Null).text;
    assert_eq!((dirty.lines().count(), dirty.contains("seven")), (1, true), "{dirty}");

    let log = api.log(run, "long_log");
    let numbers = log.lines().filter_map(|line| line.rsplit_once(" - ")?.1.parse::<u32>().ok());
    assert!(numbers.eq(1..=50000));
    cluster.becomes_empty();

    a_quota_holds_a_job_until_its_time_is_up(&cluster, site);
}

fn a_quota_holds_a_job_until_its_time_is_up(cluster: &Cluster, mut site: Site) {
    cluster.kubectl(&["create", "quota", "none", "--hard=pods=0"]);
    slowly("the quota", || {
        cluster.list("api/v1/resourcequotas")[0]["status"].get("used").map(drop)
    });
    let run = site.run(json!([command("held", "true", json!({}))]), &[]);
    site.waits(run, "held", "kubernetes-quota");

    site.kill_engine();
    let settings = site.server.sandbox.read("home/dagferry.toml") + "start_timeout = '3s'\n";
    site.server.sandbox.write("home/dagferry.toml", settings);
    let site = site.revive();
    site.api.ended(run);
    assert_eq!(site.attempts(run, "held"), ["kubernetes-quota"]);
    cluster.becomes_empty();
}
