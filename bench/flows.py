"""What the engine adds to each job."""

import json
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from measure import DAGFERRY, Contender, expect, race, row

Graph = dict[str, list[str]]


def set_home_aside() -> None:
    """Some file systems are slow to make files just after many were deleted."""
    if Path("home").exists():
        os.rename("home", tempfile.mkdtemp(dir="."))


def flow(graph: Graph, command: str, parallel: int, *, confined: bool = False) -> Contender:
    """A folder runs in place. A zip is uploaded and unpacked, and its jobs are confined."""
    project, result = Path("project"), Path("result.json")
    shutil.rmtree(project, ignore_errors=True)
    project.mkdir()
    for job, parents in graph.items():
        (project / f"{job}.job").write_text(f"type=command\ncommand={command}\ndependencies={','.join(parents)}\n")
    source = shutil.make_archive("project", "zip", project) if confined else project

    def check() -> None:
        expect(Counter(json.loads(result.read_text())["jobs"].values()), {"SUCCEEDED": len(graph)})
        logs = [log.read_text() for log in Path("home/private/logs").glob("*/*.log")]
        expect(Counter("confined" in log for log in logs), {confined: len(graph)})

    run: list[str | Path] = [DAGFERRY, "run", source, "--home", "home", "--parallel", str(parallel), "--json"]
    return Contender("dagferry", run, check, set_home_aside, result)


def against_make(work: str, rounds: int, graph: Graph) -> None:
    rules = [f"{job}: {' '.join(parents)}\n\t/bin/true\n" for job, parents in reversed(graph.items())]
    Path("Makefile").write_text("".join(rules))
    echo = Path("make.out")
    make = Contender(
        "make -j8", ["make", "-j8"], lambda: expect(len(echo.read_text().split()), len(graph)), stdout=echo
    )
    race(f"{work}, in place", rounds, flow(graph, "/bin/true", 8), [(make, 5)])
    race(f"{work}, from a zip, confined", rounds, flow(graph, "/bin/true", 8, confined=True), [(make, 5)])


def fan(jobs: int) -> Graph:
    leaves: Graph = {f"j{n}": [] for n in range(jobs - 1)}
    return leaves | {"end": list(leaves)}


def chain(rounds: int) -> None:
    against_make("A chain of 300 jobs", rounds, {f"j{n}": [f"j{n - 1}"] if n else [] for n in range(300)})


def fan_out(rounds: int) -> None:
    against_make("A fan-out of 500 jobs", rounds, fan(500))


def ten_thousand_jobs(_rounds: int) -> None:
    for jobs in (1_000, 10_000):
        usage = flow(fan(jobs), "/bin/true", 8).run()
        row(
            f"One flow of {jobs:,} jobs",
            f"{usage.seconds:.1f} s, {usage.peak_mb:.0f} MB",
            f"{1000 * usage.seconds / jobs:.2f} ms a job",
        )


def five_hundred_at_once(_rounds: int) -> None:
    """No job ends until all have started: each waits at a pipe that the last to arrive fills."""
    for jobs in (50, 500):
        run = flow(fan(jobs + 1), "sh meet.sh", jobs)
        meet = f"""[ "$JOB_NAME" = end ] && exit
                   exec 3<>gate; echo >>arrived
                   [ "$(wc -l <arrived)" -lt {jobs} ] || yes | head -n {jobs} >&3
                   read -r _ <&3"""
        Path("project/meet.sh").write_text(meet)
        os.mkfifo("project/gate")
        usage = run.run()
        row(f"{jobs} jobs running at once", f"{usage.seconds:.2f} s, {usage.peak_mb:.0f} MB in the engine")


CASES = [chain, fan_out, ten_thousand_jobs, five_hundred_at_once]
