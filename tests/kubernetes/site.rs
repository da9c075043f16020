//! A server outside the cluster, with the project `p`.

use std::net::TcpListener;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::cluster::{Cluster, slowly};
use crate::api::client::Api;
use crate::support::{Sandbox, eventually};
use crate::web::server::Server;

pub(super) struct Site {
    pub(super) server: Server,
    pub(super) api: Api,
    /// Where pods reach it.
    pub(super) address: String,
}

impl Site {
    /// `settings` go on in the section `[kubernetes]`. The template spreads pods over the nodes.
    pub(super) fn start(cluster: &Cluster, settings: &str) -> Self {
        let address = TcpListener::bind((&*cluster.host, 0)).unwrap().local_addr().unwrap();
        let (sandbox, image) = (Sandbox::new(), &cluster.image);
        let spread = json!({
            "maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule",
            "nodeTaintsPolicy": "Honor", "labelSelector": { "matchLabels": { "team": "data" } },
        });
        let container = json!({ "name": "job", "env": [{ "name": "TEAM", "value": "data" }] });
        let template = json!({
            "metadata": { "labels": { "team": "data" } },
            "spec": { "topologySpreadConstraints": [spread], "containers": [container] },
        });
        sandbox.write("home/pod.yaml", template.to_string());
        sandbox.write("home/kubeconfig", cluster.kubeconfig_of_server());
        sandbox.write(
            "home/dagferry.toml",
            format!(
                "[kubernetes]\nimage = '{image}'\nlisten = '{address}'\nkubeconfig = 'kubeconfig'\n\
                 pod_template = 'pod.yaml'\n{settings}\n"
            ),
        );
        let server = Server::start_in(sandbox);
        Self { api: Api::admin(&server), server, address: address.to_string() }
    }

    pub(super) fn kill_engine(&mut self) {
        self.server.process.signal(Signal::KILL);
        self.await_crash();
    }

    pub(super) fn await_crash(&mut self) {
        eventually("the server to end", || self.server.process.has_ended().then_some(()));
    }

    /// Starts a server that has ended again.
    pub(super) fn revive(self) -> Self {
        let Self { server, mut api, address } = self;
        let server = Server::serve(server.sandbox);
        api.follow(&server);
        Self { server, api, address }
    }

    /// Starts a flow of these nodes, with `executor: kubernetes`.
    pub(super) fn run(&self, nodes: Value, files: &[(&str, String)]) -> i64 {
        let config =
            json!({ "executor": "kubernetes", "shell": true, "failure.action": "finishPossible" });
        let flow = json!({ "config": config, "nodes": nodes });
        let own = [("f.flow", flow.to_string()), ("p.project", "azkaban-flow-version: 2.0".into())];
        self.api.deploy("p", &[&own, files].concat());
        self.api.submit("p", "f", json!({}))
    }

    /// The job, once it waits for the reason of this code.
    #[track_caller]
    pub(super) fn waits(&self, run: i64, job: &str, code: &str) -> Value {
        slowly(code, || {
            let job = self.api.job(run, job);
            assert!(job["ended_at"].is_null(), "{job}");
            Some(job).filter(|job| job["waiting_code"] == code)
        })
    }

    /// The code of each attempt's reason, or else its status.
    pub(super) fn attempts(&self, run: i64, job: &str) -> Vec<String> {
        let attempts = self.api.list(&format!("/runs/{run}/attempts?job={job}"));
        let word = |it: &Value| it["code"].as_str().or(it["status"].as_str()).unwrap().to_owned();
        attempts.iter().map(word).collect()
    }
}

/// A node of a flow that runs a line of shell.
pub(super) fn command(name: &str, line: &str, mut config: Value) -> Value {
    config["command"] = line.into();
    json!({ "name": name, "type": "command", "config": config })
}
