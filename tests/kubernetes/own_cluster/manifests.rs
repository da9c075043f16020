//! The server in the cluster, from packaging/kubernetes and the image of packaging/image.

use std::fs;

use serde_json::json;

use crate::kubernetes::cluster::{Cluster, in_project, slowly};
use crate::web::server::zip_of;

#[test]
fn the_manifests_give_a_server_whose_jobs_outlive_its_pod() {
    let cluster = Cluster::enter();
    let home = cluster.add_claim("home-dagferry-0");
    let manifests = fs::read_to_string(in_project("packaging/kubernetes/server.yaml")).unwrap();
    // With no DNS and no kube-proxy, a Service leads nowhere. So the pod gets its node's address.
    let on_node = "      hostNetwork: true\n      nodeName: node1\n      serviceAccountName:";
    let manifests = manifests
        .replace("registry.example.com/dagferry:TAG", &cluster.image)
        .replace("\"dagferry:8082\"", "\"10.77.0.11:8082\"")
        .replace("      serviceAccountName:", on_node);
    cluster.kubectl(&[
        "label",
        "namespace",
        &cluster.namespace,
        "pod-security.kubernetes.io/enforce-",
    ]);
    cluster.apply(manifests);
    let await_server =
        || cluster.kubectl(&["rollout", "status", "statefulset/dagferry", "--timeout=300s"]);
    await_server();
    slowly("the Service to find the server", || {
        let slices = json!(cluster.list("apis/discovery.k8s.io/v1/endpointslices")).to_string();
        ["10.77.0.11", ":8081", ":8082"].iter().all(|it| slices.contains(it)).then_some(())
    });

    let job = "type=command\nshell=true\ncommand=until [ -e /tmp/go ]; do sleep 0.2; done; echo in $DAGFERRY_POD";
    let token = "/var/run/secrets/kubernetes.io/serviceaccount/token";
    let local = format!("type=command\nexecutor=local\nshell=true\ncommand=! head -c 0 {token}");
    fs::write(home.join("p.zip"), zip_of(&[("a.job", job), ("b.job", &local)])).unwrap();
    let in_server = |line: &str| {
        let login = "export DAGFERRY_TOKEN=$(dagferry user token admin)";
        cluster.kubectl(&["exec", "dagferry-0", "--", "sh", "-ec", &format!("{login}; {line}")])
    };
    in_server("dagferry upload /var/lib/dagferry/p.zip && dagferry submit p a");
    let pod = slowly("the job to start", || {
        let log = in_server("dagferry logs 1 a || true");
        log.split_whitespace().find(|word| word.starts_with("dagferry-1-")).map(str::to_owned)
    });

    cluster.kubectl(&["delete", "pod", "dagferry-0"]);
    cluster.kubectl(&["exec", &pod, "--", "touch", "/tmp/go"]);
    cluster.kubectl(&["wait", "--for=create", "pod/dagferry-0", "--timeout=300s"]);
    cluster.kubectl(&["wait", "--for=condition=Ready", "pod/dagferry-0", "--timeout=300s"]);
    assert!(in_server("dagferry logs 1 a --follow").contains(&format!("- in {pod}\n")));
    in_server(&format!("test -s {token} && dagferry submit p b --wait"));
    slowly("the Job to go", || cluster.list("apis/batch/v1/jobs").is_empty().then_some(()));
}
