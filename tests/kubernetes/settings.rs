//! What needs no cluster: `check`, and mistakes in the settings.

use std::fs;

use serde_json::json;

use super::cluster::in_project;
use crate::api::client::Api;
use crate::support::Sandbox;
use crate::web::server::Server;

const SECTION: &str = "[kubernetes]\nimage = 'dagferry'\nlisten = '127.0.0.1:0'\n";

#[test]
fn check_warns_of_jobs_that_need_a_shared_folder_or_ask_too_much() {
    let (sandbox, shop) = (Sandbox::new(), in_project("examples/shop"));
    let warnings = |project: &str, settings: &str| {
        sandbox.write("home/dagferry.toml", format!("{SECTION}{settings}"));
        let found = sandbox.run(&["check", project, "--home", "home", "--json"]).exits(0).json();
        let found = found["warnings"].as_array().unwrap().iter();
        found.map(|it| it["code"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let shop = shop.to_str().unwrap();
    assert_eq!(warnings(shop, ""), [""; 0]);
    assert_eq!(warnings(shop, "default = true"), ["kubernetes-no-data-claim"; 4]);
    assert_eq!(warnings(shop, "default = true\ndata_claim = 'data'"), [""; 0]);

    sandbox.write("p/a.job", "type=command\ncommand=true\nexecutor=Kubernetes\nkubernetes.cpu=3");
    sandbox.write("p/b.job", "type=command\ncommand=true\nexecutor=spark\ndependencies=a");
    assert_eq!(warnings("p", "max_cpu = '2'"), ["kubernetes-over-limit", "property-no-effect"]);
    // A folder runs in place.
    sandbox.run(&["run", "p", "--home", "home"]).exits(0);

    for value in ["k8s", "kubernets", "Kube"] {
        sandbox.write("q/a.job", format!("type=command\ncommand=true\nexecutor={value}"));
        sandbox.run(&["check", "q", "--home", "home"]).exits(2).says("kubernetes-misspelt");
    }
}

#[test]
fn a_server_with_bad_settings_says_so_and_does_not_start() {
    let sandbox = Sandbox::new();
    sandbox.write("home/pod.yaml", "containers: []");
    sandbox.write("home/typo.yaml", "spec: {nodeSelecter: {pool: batch}}");
    let root = "spec: {containers: [{name: job, resources: {limits: {cpu: 1}}, securityContext: {runAsUser: 0}}]}";
    sandbox.write("home/root.yaml", root);
    sandbox.write("home/broken", "users: [{name: a, user: {token: [hunter2}}]");
    for (settings, code) in [
        ("", "kubernetes-bad-address"),
        ("address = 'a:1'\nmax_memory = '8g'", "kubernetes-bad-amount"),
        ("address = 'a:1'\npod_template = 'pod.yaml'", "kubernetes-bad-template"),
        ("address = 'a:1'\nkubeconfig = 'broken'", "kubernetes-bad-kubeconfig"),
    ] {
        fs::write(sandbox.path("home/dagferry.toml"), format!("{SECTION}{settings}")).unwrap();
        let served = sandbox.run(&["serve", "--home", "home", "--listen", "127.0.0.1:0"]);
        served.exits(2).says(code).never_says("hunter2");
    }
    let template = |file| format!("{SECTION}address = 'a:1'\npod_template = '{file}'");
    for (settings, place) in [
        (template("typo.yaml"), "`spec.nodeSelecter`"),
        (template("root.yaml"), "`spec.containers[0].securityContext.runAsUser`"),
        (SECTION.replace("'dagferry'", "''"), "`kubernetes.image`"),
    ] {
        sandbox.write("home/dagferry.toml", settings);
        sandbox.run(&["serve", "--home", "home", "--listen", "127.0.0.1:0"]).exits(2).says(place);
        sandbox.run(&["doctor", "--home", "home"]).exits(1).says(place);
    }
}

#[test]
fn without_a_cluster_a_job_that_wants_one_fails() {
    let server = Server::start();
    let api = Api::admin(&server);
    api.deploy("p", &[("a.job", "type=command\ncommand=true\nexecutor=kubernetes")]);
    let run = api.ended(api.submit("p", "a", json!({})));
    assert_eq!(run["jobs"][0]["code"], "run-no-cluster");
    // Here a near miss is the project's own variable.
    api.deploy("p", &[("a.job", "type=command\ncommand=true\nexecutor=k8s")]);
    assert_eq!(api.ended(api.submit("p", "a", json!({})))["status"], "SUCCEEDED");
}
