"""The server: at rest, with a long history, with large projects, and with many schedules due at once."""

import os
import sqlite3
import statistics
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from measure import expect, row
from server import Server, eventually

FLOWS_PER_PROJECT = 20
FLOW = "/projects/p/flows/end"
PAGES = [
    *["/", "/projects", "/projects/p", "/projects/p/versions", "/projects/p/audit", "/schedules", "/schedules/1"],
    *[
        "/backfills",
        "/pools",
        "/users",
        "/runs",
        "/runs?status=FAILED",
        "/runs?project=p",
        "/runs?flow=end",
        "/runs?user=nobody",
        "/runs?user=admin&status=KILLED",
        "/runs?from=2000-01-01",
        "/runs?to=2000-01-01",
        "/runs?from=2000-01-01&to=2099-01-01",
    ],
    *[
        FLOW,
        f"{FLOW}/dates",
        f"{FLOW}/runs",
        f"{FLOW}/jobs",
        f"{FLOW}/jobs/end",
        f"{FLOW}/run",
        "/runs/100",
        "/runs/100/jobs/j0",
    ],
]


def nightly_flow(server: Server) -> None:
    jobs = {f"j{n}.job": "type=command\ncommand=test ${azkaban.flow.execid} != 7" for n in range(4)}
    server.deploy(jobs | {"end.job": "type=noop\ndependencies=j0,j1,j2,j3"})
    server.api(f"{FLOW}/schedules", {"timing": {"cron": "0 0 2 1 1 ? 2099"}})


def idle_server(_rounds: int) -> None:
    with Server() as server:
        nightly_flow(server)
        server.api(f"/runs/{server.api(f'{FLOW}/runs', {})['id']}?wait=60")
        server.fetch("/")
        time.sleep(12)
        before = server.cpu_seconds()
        time.sleep(10)
        used = 1000 * (server.cpu_seconds() - before)
        memory = f"{server.memory_mb():.0f} MB, target 30; {server.memory_mb('RssAnon'):.0f} MB not backed by a file"
        row("The idle server", memory, f"{used:.1f} ms of CPU in 10 s")


def multiply_history(server: Server, times: int) -> None:
    """Repeats the 100 runs, as older ones: a hundred a day, going back."""
    with closing(sqlite3.connect(server.home / "private/state.db")) as database, database:
        copies = f"WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < {times - 1})"
        for table in ("runs", "jobs", "attempts"):
            changed = {"run_id" if table != "runs" else "id": "{} - 100 * n", "biz_date": "date({}, -n || ' days')"}
            names = [column[1] for column in database.execute(f"PRAGMA table_info({table})")]
            values = (
                changed.get(name, "{} - n * 86400000" if name.endswith("_at") else "{}").format(name) for name in names
            )
            database.execute(f"{copies} INSERT INTO {table} SELECT {', '.join(values)} FROM copy, {table}")
    # Retention would remove them.
    (server.home / "dagferry.toml").write_text('retention = { runs = "9999d", logs = "9999d", run_folders = "9999d" }')


def compare_page(page: str, rounds: int, small: tuple[str, Server], large: tuple[str, Server]) -> None:
    """Prints a row: a page may take twice as long on the large server."""

    def milliseconds(server: Server) -> float:
        start = time.perf_counter()
        server.fetch(page)
        return 1000 * (time.perf_counter() - start)

    turns = [(milliseconds(small[1]), milliseconds(large[1])) for _ in range(4 * rounds + 1)]
    few, many = map(statistics.median, zip(*turns, strict=True))
    verdict = "met" if many <= 2 * few else "MISSED"
    row(page, f"{small[0]}: {few:.1f} ms", f"{large[0]}: {many:.1f} ms", f"ratio {many / few:.2f}, target 2: {verdict}")


def pages(rounds: int) -> None:
    with Server("short") as short, Server("long") as long:
        for server in (short, long):
            nightly_flow(server)
            for day in range(100):
                date = datetime.now(UTC).date() - timedelta(days=100 - day)
                server.api(f"{FLOW}/runs", {"date": str(date), "options": {"concurrency": "concurrent"}})
            eventually(server.is_idle)
        long.stop()
        multiply_history(long, 1000)
        long.start()
        time.sleep(3)
        for page in PAGES:
            compare_page(page, rounds, ("100 runs", short), ("100,000 runs", long))


def thousand_schedules(_rounds: int) -> None:
    for count in (100, 1000):
        with Server(f"home{count}") as server:
            for project in range(count // FLOWS_PER_PROJECT):
                flows = range(project * FLOWS_PER_PROJECT, (project + 1) * FLOWS_PER_PROJECT)
                server.deploy({f"f{n}.job": "type=command\ncommand=/bin/true" for n in flows}, f"p{project}")
            due = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=3 + count // 100)
            for n in range(count):
                flow = f"/projects/p{n // FLOWS_PER_PROJECT}/flows/f{n}"
                server.api(f"{flow}/schedules", {"timing": {"once": due.isoformat()}})
            time.sleep((due - datetime.now(UTC)).total_seconds() + 2)
            eventually(server.is_idle)
            runs = list(server.all("/runs"))
            expect(
                sorted((run["flow"], run["status"]) for run in runs),
                sorted((f"f{n}", "SUCCEEDED") for n in range(count)),
            )
            for event in ("started_at", "ended_at"):
                delays = sorted((datetime.fromisoformat(run[event]) - due).total_seconds() for run in runs)
                percentiles = ", ".join(f"p{p} {delays[count * p // 100 - 1]:.2f} s" for p in (50, 90, 99, 100))
                row(
                    f"{count:,} schedules due at once, none lost",
                    f"run {event}: {percentiles}",
                    f"peak {server.memory_mb('VmHWM'):.0f} MB",
                )


def large_projects(_rounds: int) -> None:
    """Each run changes one project file, removes one and adds one. No other run may see that."""
    script = """set -e
                test "$(cat notes)" = uploaded -a -e doomed -a ! -e result
                find . -type f -name '*.lib' | wc -l > result
                echo "$1" >> notes; rm doomed"""
    common = {"j.job": "type=command\ncommand=sh j.sh ${azkaban.flow.execid}", "j.sh": script, "doomed": ""}
    libraries: dict[str, dict[str, bytes]] = {
        "1 small file": {"lib/a.lib": b"a"},
        "a 200 MB jar": {"lib/a.lib": os.urandom(200 << 20)},
        "5,000 files in 50 folders": {f"lib/{n % 50}/{n}.lib": os.urandom(500) for n in range(5000)},
        "5,000 files in the job's own folder": {f"{n}.lib": os.urandom(500) for n in range(5000)},
    }
    for number, (name, files) in enumerate(libraries.items()):
        with Server(f"home{number}") as server:
            server.deploy({**common, "notes": "uploaded\n", **files})
            cpu = [server.cpu_seconds()]
            for _ in range(20):
                run = server.api("/projects/p/flows/j/runs", {})["id"]
                expect(server.api(f"/runs/{run}?wait=60")["status"], "SUCCEEDED")
                cpu.append(server.cpu_seconds())
            for run in range(1, 21):
                [folder] = server.home.glob(f"runs/{run}-*/work/project")
                expect(
                    ((folder / "notes").read_text(), int((folder / "result").read_text())),
                    (f"uploaded\n{run}\n", len(files)),
                )
            row(
                f"20 runs, one after the other, of a project with {name}",
                f"{disk_mb(server.home / 'runs'):.0f} MB of disk",
                f"the server's CPU: {cpu[1] - cpu[0]:.2f} s for the first run, {cpu[-1] - cpu[1]:.2f} s for the other 19",
            )


def disk_mb(folder: Path) -> float:
    return int(subprocess.check_output(["du", "-sk", folder]).split()[0]) / 1024


CASES = [idle_server, pages, large_projects, thousand_schedules]
