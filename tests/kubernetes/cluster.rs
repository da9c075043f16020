//! The cluster, and a namespace in it for one test.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs, thread};

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use serde_json::{Value, json};

use crate::support::{Finished, Running, Sandbox, eventually};

pub(super) fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// One test has the cluster at a time, since some of them break it.
pub(super) struct Cluster {
    pub(super) namespace: String,
    pub(super) image: String,
    pub(super) busybox: String,
    /// Where pods reach this thread and what it starts.
    pub(super) host: String,
    kubeconfig: PathBuf,
    /// `None` for a cluster that the tests have not started.
    folder: Option<PathBuf>,
    files: Sandbox,
    _turn: MutexGuard<'static, ()>,
}

impl Cluster {
    /// Moves this thread into the cluster's network, and makes a namespace with the server's role.
    pub(super) fn enter() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = env::var_os("DAGFERRY_TEST_KUBERNETES").map(PathBuf::from);
        let setting = |name: &str, ours: &str| match folder {
            Some(_) => ours.to_owned(),
            None => env::var(format!("DAGFERRY_TEST_{name}")).expect("run this through tests/run"),
        };
        let own_kubeconfig = folder.clone().unwrap_or_default().join("kubeconfig");
        let cluster = Self {
            namespace: format!("dagferry-test-{:08x}", fastrand::u32(..)),
            image: setting("IMAGE", "localhost/dagferry:test"),
            busybox: setting("BUSYBOX", "localhost/busybox:1"),
            host: setting("HOST", "10.77.0.1"),
            kubeconfig: setting("KUBECONFIG", own_kubeconfig.to_str().unwrap()).into(),
            folder,
            files: Sandbox::new(),
            _turn: turn,
        };
        if let Some(folder) = &cluster.folder {
            let network = File::open(folder.join("network")).unwrap();
            move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
            cluster.operate("image", &[env!("CARGO_BIN_EXE_dagferry")]);
        }
        let labels = json!({ "pod-security.kubernetes.io/enforce": "restricted" });
        let metadata = json!({ "name": cluster.namespace, "labels": labels });
        cluster.apply(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata }));
        cluster.apply(fs::read_to_string(in_project("packaging/kubernetes/role.yaml")).unwrap());
        cluster
    }

    /// Runs a verb of tests/services/kubernetes-cluster/cluster.
    #[track_caller]
    pub(super) fn operate(&self, verb: &str, args: &[&str]) -> Finished {
        self.start_operating(verb, args).wait().exits(0)
    }

    fn start_operating(&self, verb: &str, args: &[&str]) -> Running {
        let folder = self.folder.as_ref().expect("this test needs the tests' own cluster");
        let mut command = Command::new(in_project("tests/services/kubernetes-cluster/cluster"));
        Running::start(command.arg(verb).arg(folder).args(args))
    }

    pub(super) fn try_kubectl(&self, args: &[&str]) -> Finished {
        let own = self.folder.as_ref().map(|folder| folder.join("bin/kubectl"));
        let mut command = Command::new(own.unwrap_or("kubectl".into()));
        command.env("KUBECONFIG", &self.kubeconfig).env("KUBECACHEDIR", self.files.path("cache"));
        command.env("NO_PROXY", &self.host).args(["--namespace", &self.namespace]);
        Running::start(command.args(args)).wait()
    }

    #[track_caller]
    pub(super) fn kubectl(&self, args: &[&str]) -> String {
        self.try_kubectl(args).exits(0).stdout
    }

    #[track_caller]
    pub(super) fn apply(&self, manifest: impl ToString) {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(manifest.to_string().as_bytes()).unwrap();
        self.kubectl(&["apply", "--validate=false", "--filename", file.path().to_str().unwrap()]);
    }

    /// The namespace's objects at an address such as `api/v1/pods`.
    #[track_caller]
    pub(super) fn list(&self, kind: &str) -> Vec<Value> {
        let (group, kind) = kind.rsplit_once('/').unwrap();
        let path = format!("/{group}/namespaces/{}/{kind}", self.namespace);
        let mut list: Value = self.kubectl(&["get", "--raw", &path]).parse().unwrap();
        serde_json::from_value(list["items"].take()).unwrap()
    }

    /// Waits until the server has removed all that it made.
    #[track_caller]
    pub(super) fn becomes_empty(&self) {
        for kind in ["apis/batch/v1/jobs", "api/v1/pods", "api/v1/secrets"] {
            slowly(kind, || self.list(kind).is_empty().then_some(()));
        }
    }

    /// A kubeconfig with only the rights of packaging/kubernetes/role.yaml.
    pub(super) fn kubeconfig_of_server(&self) -> String {
        let view = self.kubectl(&["config", "view", "--flatten", "--minify", "--output=json"]);
        let mut config: Value = view.parse().unwrap();
        let token = self.kubectl(&["create", "token", "dagferry"]);
        config["users"][0]["user"] = json!({ "token": token.trim() });
        config["contexts"][0]["context"]["namespace"] = json!(self.namespace);
        config.to_string()
    }

    /// Makes a claim on a folder that both nodes and the test see.
    pub(super) fn add_claim(&self, name: &str) -> PathBuf {
        let folder = self.files.path(name);
        fs::create_dir(&folder).unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        self.add_claim_on(name, &folder);
        folder
    }

    pub(super) fn add_claim_on(&self, name: &str, folder: &Path) {
        let volume = format!("{}-{name}", self.namespace);
        let (size, modes) = (json!({ "storage": "10Gi" }), ["ReadWriteOnce"]);
        let claim = json!({ "namespace": self.namespace, "name": name });
        let volume = json!({
            "apiVersion": "v1", "kind": "PersistentVolume", "metadata": { "name": volume },
            "spec": { "capacity": size, "accessModes": modes, "hostPath": { "path": folder }, "claimRef": claim },
        });
        let claim = json!({
            "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": claim,
            "spec": { "accessModes": modes, "resources": { "requests": size } },
        });
        self.apply(json!({ "apiVersion": "v1", "kind": "List", "items": [volume, claim] }));
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.try_kubectl(&["get", "pods,jobs", "--output=wide"]).output());
            // The next test needs a whole cluster.
            if self.folder.is_some() {
                self.start_operating("node", &["2", "heal"]).wait();
                self.start_operating("node", &["2", "on"]).wait();
                self.try_kubectl(&["uncordon", "node1", "node2"]);
            }
        }
        self.try_kubectl(&["delete", "namespace", &self.namespace, "--wait=false"]);
    }
}

/// As [`eventually`], for a probe that costs a process.
#[track_caller]
pub(super) fn slowly<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    eventually(what, || {
        let found = probe();
        found.is_none().then(|| thread::sleep(std::time::Duration::from_millis(500)));
        found
    })
}
