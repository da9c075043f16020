"""Twenty minutes of schedules, loads, uploads and pages, while the engine, keepers and the database are killed."""

import json
import os
import random
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

from databases import mariadb
from measure import expect, row
from server import Server, eventually

SECONDS = 20 * 60
ROWS = 2000


def project() -> dict[str, str]:
    rows = {"sliceRecordCount": ROWS // 2, "column": [{"type": "long", "value": "${azkaban.flow.execid}"}]}
    content = {"reader": {"name": "streamreader", "parameter": rows}, "writer": mariadb().writer("soak")}
    return {
        "note.job": "type=command\nshell=true\nretries=2\n"
        "command=echo ${azkaban.flow.execid} ${azkaban.job.attempt} >> ${data.dir}/ledger; sleep 0.5",
        "load.job": "type=datax\ndatax.job=load.json\nretries=2\nretry.backoff=3000",
        "load.json": json.dumps(
            {"job": {"setting": {"speed": {"channel": 2, "record": 4 * ROWS}}, "content": [content]}}
        ),
        "end.job": "type=noop\ndependencies=note,load",
    }


@dataclass
class Kills:
    engines: int = 0
    # The run of each keeper, and when it was killed.
    keepers: list[tuple[int, float]] = field(default_factory=list)
    # From when to when MariaDB was away.
    outages: list[tuple[float, float]] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.engines} engines, {len(self.keepers)} keepers, MariaDB {len(self.outages)} times"

    def explain(self, run: int, attempt: dict[str, Any]) -> bool:
        """The death of the engine explains no failure."""
        start, end = (datetime.fromisoformat(attempt[key]).timestamp() for key in ("started_at", "ended_at"))
        lost_keeper = any(victim == run and start <= at <= end + 0.01 for victim, at in self.keepers)
        lost_database = any(down <= end + 0.01 and start <= up for down, up in self.outages)
        return lost_keeper or (attempt["job"] == "load" and lost_database)


def children(pid: int) -> list[int]:
    threads = Path(f"/proc/{pid}/task").iterdir()
    return [int(child) for thread in threads for child in (thread / "children").read_text().split()]


def kill_a_keeper(server: Server, kills: Kills) -> None:
    """Keepers are the children of the engine's spawner. A keeper's standard error is its log, which names its run."""
    with suppress(OSError, IndexError):
        forked = [pid for spawner in children(server.process.pid) for pid in children(spawner)]
        keeper = random.choice([pid for pid in forked if Path(f"/proc/{pid}/comm").read_text() == "dagferry-keeper\n"])
        os.kill(keeper, signal.SIGSTOP)
        try:
            run = Path(f"/proc/{keeper}/fd/2").readlink().parent.name.partition("-")[0]
            kills.keepers.append((int(run) if run.isdigit() else 0, time.time()))
        finally:
            os.kill(keeper, signal.SIGKILL)


def crash_mariadb() -> None:
    pid_file = Path(os.environ["DAGFERRY_BENCH_SERVERS"], "mariadb/server.pid")
    pid = int(pid_file.read_text())
    command = Path(f"/proc/{pid}/cmdline").read_text().split("\0")[:-1]
    os.kill(pid, signal.SIGKILL)
    time.sleep(1)
    # The shell leaves it an orphan, as the first one was, for bench/run to stop.
    subprocess.run(["sh", "-c", 'setsid "$@" >/dev/null 2>&1 & echo $! >"$0"', pid_file, *command], check=True)
    eventually(lambda: subprocess.run(mariadb().client, input=b"", capture_output=True, check=False).returncode == 0)


def footprint(server: Server) -> str:
    wal = (server.home / "private/state.db-wal").stat().st_size / 2**20
    return f"{server.memory_mb():.0f} MB, {server.open_files()} open files, WAL {wal:.1f} MB"


def soak(_rounds: int) -> None:
    random.seed(1)
    mariadb().sql("CREATE OR REPLACE TABLE soak (run BIGINT, KEY (run))")
    kills = Kills()
    with Server() as server:
        server.deploy(project())
        settings = {"timing": {"cron": "0/2 * * * * ?"}, "catchup": "all", "options": {"concurrency": "concurrent"}}
        server.api("/projects/p/flows/end/schedules", settings)
        start, footprints = time.monotonic(), {}
        while (elapsed := time.monotonic() - start) < SECONDS:
            time.sleep(random.uniform(0.2, 1))
            server.fetch(random.choice(["/", "/runs", "/projects/p/flows/end/dates", "/schedules/1"]))
            dice = random.random()
            # The last engine lives for the second half, long enough to show a leak.
            if dice < 0.05 and elapsed < SECONDS / 2:
                server.stop(signal.SIGKILL)
                time.sleep(random.uniform(0, 5))
                server.start()
                kills.engines += 1
            elif 0.05 <= dice < 0.25:
                kill_a_keeper(server, kills)
            elif 0.25 <= dice < 0.26:
                down = time.time()
                crash_mariadb()
                kills.outages.append((down, time.time()))
            elif dice > 0.95:
                server.deploy(project())
            footprints[int(20 * elapsed / SECONDS)] = footprint(server)
        server.api("/schedules/1/pause", {})
        eventually(server.is_idle)
        row("Soak", f"killed: {kills}", audit(server), explain_failures(server, kills))
        for twentieth in (11, 15, 19):
            row(f"The engine at {5 * twentieth}% of the soak", footprints.get(twentieth, "not sampled"))


def audit(server: Server) -> str:
    ticks = sorted(datetime.fromisoformat(tick["scheduled_at"]) for tick in server.all("/schedules/1/ticks"))
    expect({(later - earlier).total_seconds() for earlier, later in pairwise(ticks)}, {2})
    runs = list(server.all("/runs"))
    started = sorted(datetime.fromisoformat(run["scheduled_at"]) for run in runs)
    expect(started, ticks[: len(started)])

    ledger = Counter((server.home / "data/1/ledger").read_text().splitlines())
    expect(set(ledger.values()), {1})
    counts = mariadb().sql("SELECT run, count(*) FROM soak GROUP BY run").splitlines()
    loaded = {int(run): int(rows) for run, rows in map(str.split, counts)}
    unknown = 0
    for run in runs:
        jobs = {job["id"]: job for job in server.api(f"/runs/{run['id']}")["jobs"]}
        if jobs["note"]["status"] == "SUCCEEDED":
            expect(ledger[f"{run['id']} {jobs['note']['attempts'] - 1}"], 1)
        rows = loaded.get(run["id"], 0)
        if jobs["load"].get("code") in ("attempt-lost-in-commit", "job-not-retried"):
            unknown += 1
            expect(rows in (0, ROWS), True)
        else:
            expect(rows, ROWS if jobs["load"]["status"] == "SUCCEEDED" else 0)
    statuses = dict(Counter(run["status"] for run in runs))
    return f"{len(ticks)} ticks, runs {statuses}, {unknown} loads of unknown outcome; nothing lost or doubled"


def explain_failures(server: Server, kills: Kills) -> str:
    failed = [
        (run["id"], attempt)
        for run in server.all("/runs")
        for attempt in server.all(f"/runs/{run['id']}/attempts")
        if attempt["status"] != "SUCCEEDED"
    ]
    expect([(run, attempt) for run, attempt in failed if not kills.explain(run, attempt)], [])
    failed_runs = {run["id"] for run in server.all("/runs") if run["status"] != "SUCCEEDED"}
    expect(failed_runs - {run for run, _ in failed}, set())
    return f"{len(failed)} failed attempts, each explained by a kill"


CASES = [soak]
