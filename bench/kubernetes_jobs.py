"""What a job costs on the tests' cluster, beside a bare Kubernetes Job of the same image. It needs root."""

import ctypes
import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import DAGFERRY, expect, row
from server import Server, eventually
from services import service

PROJECT = Path(__file__).resolve().parent.parent
IMAGE = "localhost/dagferry:test"
# Jobs one after the other, and then side by side.
CHAIN = 3
WIDTHS = (2, 8)
TARGET = 1.3


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def operate(self, verb: str, *arguments: str) -> str:
        script = PROJECT / "tests/services/kubernetes-cluster/cluster"
        return subprocess.check_output([script, verb, self.folder, *arguments], text=True)

    def kubectl(self, *arguments: str | Path, given: object = None) -> str:
        own = [f"--kubeconfig={self.folder}/kubeconfig", f"--cache-dir={self.folder}/cache"]
        return subprocess.check_output(
            [self.folder / "bin/kubectl", *own, *arguments], input=json.dumps(given), text=True
        )

    def settle(self) -> None:
        """Waits until nothing is left, so that no contender pays for another's removal."""
        eventually(lambda: not self.kubectl("get", "jobs,pods,secrets", "--output=name"))

    def calls(self) -> int:
        """Those of the server, by the API server's own audit log."""
        return (self.folder / "logs/audit.log").read_text().count("\n")


def join_network(file: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(file, 0):
        raise OSError(ctypes.get_errno(), "cannot join a network namespace")


@contextmanager
def started_cluster() -> Iterator[Cluster]:
    with open("/proc/self/ns/net") as own_network, service("kubernetes") as published:
        cluster = Cluster(Path(published["KUBERNETES"]))
        cluster.operate("image", DAGFERRY)
        try:
            with (cluster.folder / "network").open() as network:
                join_network(network.fileno())
            yield cluster
        finally:
            join_network(own_network.fileno())


def bare_chain(cluster: Cluster) -> float:
    """Creates each Job when the one before is complete. Starting kubectl to create one is not counted."""
    pod = {"restartPolicy": "Never", "containers": [{"name": "job", "image": IMAGE, "command": ["true"]}]}
    seconds = 0.0
    for number in range(CHAIN):
        job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": f"bare-{number}"}}
        cluster.kubectl("create", "--validate=false", "--filename=-", given=job | {"spec": {"template": {"spec": pod}}})
        start = time.perf_counter()
        cluster.kubectl("wait", "--for=condition=Complete", "--timeout=300s", f"job/bare-{number}")
        seconds += time.perf_counter() - start
    cluster.kubectl("delete", "jobs", "--all")
    cluster.settle()
    return seconds


def run_flow(cluster: Cluster, server: Server, flow: str) -> float:
    start = time.perf_counter()
    run = server.api(f"/projects/p/flows/{flow}/runs", {})["id"]
    status = eventually(lambda: (found := server.api(f"/runs/{run}?wait=60"))["ended_at"] and found["status"])
    seconds = time.perf_counter() - start
    expect(status, "SUCCEEDED")
    expect(b"Running in pod" in server.fetch(f"/api/v1/runs/{run}/jobs/j0/log"), True)
    cluster.settle()
    return seconds


def flow_of(jobs: int, chained: bool) -> str:
    def node(number: int) -> object:
        parents = [f"j{number - 1}"] if chained and number else []
        return {"name": f"j{number}", "type": "command", "dependsOn": parents, "config": {"command": "true"}}

    return json.dumps({"nodes": [node(number) for number in range(jobs)]})


def kubernetes(rounds: int) -> None:
    with started_cluster() as cluster:
        cluster.kubectl("apply", "--filename", PROJECT / "packaging/kubernetes/role.yaml")
        os.mkdir("home")
        token = cluster.kubectl("create", "token", "dagferry").strip()
        Path("home/kubeconfig").write_text(cluster.operate("kubeconfig", token))
        settings = f"image = '{IMAGE}'\nlisten = '10.77.0.1:8082'\nkubeconfig = 'kubeconfig'\ndefault = true\n"
        Path("home/dagferry.toml").write_text(f"[kubernetes]\n{settings}")
        with Server() as server:
            flows = {f"wide{width}.flow": flow_of(width, False) for width in WIDTHS}
            server.deploy(flows | {"chain.flow": flow_of(CHAIN, True), "p.project": "azkaban-flow-version: 2.0"})

            turns = [(run_flow(cluster, server, "chain"), bare_chain(cluster)) for _ in range(rounds)]
            ours, bare = (statistics.median(times) / CHAIN for times in zip(*turns, strict=True))
            verdict = f"ratio {ours / bare:.2f}, target {TARGET}: {'met' if ours / bare <= TARGET else 'MISSED'}"
            row(f"A job in a pod, in a chain of {CHAIN}", f"{ours:.2f} s", f"a bare Job: {bare:.2f} s", verdict)

            for width in WIDTHS:
                before = cluster.calls()
                run_flow(cluster, server, f"wide{width}")
                calls = cluster.calls() - before
                row(f"API calls for {width} jobs at once", calls, "", f"{calls / width:.1f} a job")


CASES = [kubernetes]
