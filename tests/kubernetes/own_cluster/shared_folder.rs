//! Local jobs of a server that runs as root, and pods that do not, in one `${data.dir}`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::kubernetes::cluster::Cluster;
use crate::kubernetes::site::{Site, command};

#[test]
fn local_jobs_and_pods_change_each_others_files() {
    let cluster = Cluster::enter();
    let site = Site::start(&cluster, "data_claim = 'data'");
    let data = site.server.sandbox.path("home/data");
    cluster.add_claim_on("data", &data);
    let step = |name, executor, after: &[&str], line| {
        let line = format!("cd ${{data.dir}} && {line}");
        let mut node = command(name, &line, json!({ "executor": executor }));
        node["dependsOn"] = json!(after);
        node
    };
    let nodes = json!([
        step("first", "local", &[], "mkdir a && id -u >a/users"),
        step("second", "Kubernetes", &["first"], "id -u >>a/users && mkdir a/b && cp a/users a/b"),
        step("third", "LOCAL", &["second"], "id -u >>a/b/users && mv a/b/users ."),
    ]);
    let run = site.run(nodes, &[]);
    let ended = site.api.ended(run);
    assert_eq!(ended["status"], "SUCCEEDED", "{ended}");
    assert_eq!(fs::read_to_string(data.join("1/users")).unwrap(), "0\n65532\n0\n");
    assert_eq!(data.join("1").metadata().unwrap().permissions().mode() & 0o007, 0);

    // An upload would be refused, but a parameter comes too late for that.
    let options = json!({ "job_parameters": { "first": { "executor": "k8s" } } });
    let run = site.api.submit("p", "f", json!({ "options": options }));
    site.api.ended(run);
    assert_eq!(site.attempts(run, "first"), ["run-unknown-executor"]);

    // The kubelet makes the folder on a volume that the server does not have.
    let site = Site::start(&cluster, "data_claim = 'closed'");
    fs::set_permissions(cluster.add_claim("closed"), Permissions::from_mode(0o755)).unwrap();
    let run = site.run(json!([command("denied", "true", json!({}))]), &[]);
    site.api.ended(run);
    assert_eq!(site.attempts(run, "denied"), ["kubernetes-data-denied"]);
    a_pod_on_a_dead_node_names_it(&cluster, &site);
    cluster.becomes_empty();
}

fn a_pod_on_a_dead_node_names_it(cluster: &Cluster, site: &Site) {
    cluster.kubectl(&["cordon", "node1"]);
    cluster.operate("node", &["2", "off"]);
    let run = site.run(json!([command("late", "true", json!({}))]), &[]);
    let job = site.waits(run, "late", "kubernetes-waiting-for-node");
    assert!(job.to_string().contains("node2"), "{job}");
    site.api.post(&format!("/runs/{run}/cancel"), json!(null));
    cluster.operate("node", &["2", "on"]);
    cluster.kubectl(&["uncordon", "node1"]);
}
