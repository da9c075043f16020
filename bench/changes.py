"""Replaying a log of mixed changes into PostgreSQL, and how soon a follower makes them visible."""

import contextlib
import dataclasses
import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from awkward_rows import logging_mariadb
from databases import ROWS, Database, postgresql
from measure import DAGFERRY, Contender, expect, race, row
from syncs import COLUMNS, digest_of_table, ours

CHANGES = ROWS // 2
TRANSACTION_CHANGES = 1000
CHANGES_PER_SECOND = 5000
FOLLOWED_SECONDS = min(20, CHANGES // CHANGES_PER_SECOND)
# A prime, whose multiples visit the rows in no useful order.
STRIDE = 104_729
APITAP = "import apitap, sys; apitap.transfer(*sys.argv[1:3], table='changed', dest_table='theirs', mode='log_based')"


def transactions(size: int) -> Iterator[tuple[str, int]]:
    """Half inserts, 40% updates and 10% deletes, each with the greatest id that it inserts.

    Only even ids are updated and only odd ones deleted, so that every change finds its row.
    """
    updated, deleted = ((2 * (n * STRIDE % (ROWS // 2)) + odd for n in itertools.count(1)) for odd in (2, 1))
    others = ", ".join(list(COLUMNS)[1:])
    for last in itertools.count(ROWS + size // 2, size // 2):
        shift = last - size
        updates, deletes = (
            ",".join(map(str, itertools.islice(ids, size * tenths // 10)))
            for ids, tenths in ((updated, 4), (deleted, 1))
        )
        yield (
            (
                f"BEGIN; INSERT INTO changed SELECT id + {shift}, {others} FROM user_events"
                f" WHERE id > {size // 2} AND id <= {size};"
                f"UPDATE changed SET qty = qty + 1, amount = amount + 1 WHERE id IN ({updates});"
                f"DELETE FROM changed WHERE id IN ({deletes}); COMMIT;\n"
            ),
            last,
        )


@contextlib.contextmanager
def replica_of(source: Database) -> Iterator[Contender]:
    """Makes the table `changed` there, and gives the job that has copied it to `ours` in PostgreSQL."""
    target, is_mysql = postgresql(), source.scheme == "mysql"
    like = "LIKE user_events" if is_mysql else "(LIKE user_events INCLUDING ALL)"
    source.sql(f"CREATE TABLE changed {like}; INSERT INTO changed SELECT * FROM user_events")
    target.sql("CREATE TABLE ours (LIKE user_events INCLUDING ALL)")
    job = ours(
        source.reader("changed", incremental={"log": "binlog" if is_mysql else "wal"}),
        target.writer("ours"),
        lambda: expect(digest_of_table(target, "ours"), digest_of_table(source, "changed")),
    )
    try:
        job.run()
        yield job
    finally:
        # A slot that stayed would keep the log of every later case.
        target.sql(
            "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database();"
            "SELECT 'DROP PUBLICATION ' || quote_ident(pubname) FROM pg_publication \\gexec\n"
            "DROP TABLE IF EXISTS changed, ours, theirs, _apitap_state, dagferry_checkpoints"
        )


def replay(source: Database, rounds: int) -> None:
    target, scripts = postgresql(), (script for script, _ in transactions(TRANSACTION_CHANGES))

    def settle() -> None:
        target.sql("VACUUM ANALYZE; CHECKPOINT")

    def change() -> None:
        source.sql("".join(itertools.islice(scripts, CHANGES // TRANSACTION_CHANGES)))
        settle()

    def check() -> None:
        expect(digest_of_table(target, "theirs"), digest_of_table(source, "changed"))

    with replica_of(source) as job:
        peer = Contender("apitap", [sys.executable, "-c", APITAP, source.peer_url(), target.peer_url()], check, settle)
        peer.run()
        # The first loads are in the source's log too, if that is the target's server. No round should
        # read them, and a slot lets go of its log one run late.
        for contender in (job, peer) * 2:
            contender.run()
        # Both replay the same changes, which are made before our turn.
        work = f"{CHANGES:,} mixed changes from {source.scheme} into postgresql, in under 150 MB"
        race(work, rounds, dataclasses.replace(job, prepare=change), [(peer, 0.6)])


def replay_wal(rounds: int) -> None:
    replay(postgresql(), rounds)


def replay_binlog(rounds: int) -> None:
    with logging_mariadb() as source:
        source.sql("SET GLOBAL binlog_row_metadata = FULL, GLOBAL innodb_buffer_pool_size = 1073741824")
        replay(source.load_table(), rounds)


@contextlib.contextmanager
def session(database: Database) -> Iterator[tuple[IO[str], IO[str]]]:
    """The input and output of a client that stays connected."""
    with subprocess.Popen(database.client, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as it:
        assert it.stdin and it.stdout
        yield it.stdin, it.stdout


def delays(source: Database) -> list[float]:
    """For each transaction, the time from when it was due to when a query of the target saw it."""
    size = 100
    due: list[tuple[int, float]] = []
    seen: list[float] = []
    count, pending = FOLLOWED_SECONDS * CHANGES_PER_SECOND // size, transactions(size)
    with session(source) as (writer, _), session(postgresql()) as (questions, answers):
        start = time.perf_counter()
        while len(seen) < count:
            while len(due) < count and (at := start + len(due) * size / CHANGES_PER_SECOND) <= time.perf_counter():
                script, last = next(pending)
                writer.write(script)
                due.append((last, at))
            questions.write("SELECT max(id) FROM ours;\n")
            greatest, now = int(answers.readline()), time.perf_counter()
            seen += [now - at for last, at in due[len(seen) :] if last <= greatest]
            expect(now - start < FOLLOWED_SECONDS + 120, True)
            time.sleep(0.01)
    return seen


def follow(source: Database) -> None:
    with replica_of(source) as job, open("follow.log", "w") as log:
        follower = subprocess.Popen([DAGFERRY, "sync", "job.json", "--follow"], stdout=log, stderr=log)
        try:
            while "following" not in Path("follow.log").read_text():
                expect(follower.poll(), None)
                time.sleep(0.1)
            seen = delays(source)
        finally:
            follower.terminate()
            follower.wait()
        job.check()
    slow = statistics.quantiles(seen, n=100)[-1]
    row(
        f"Following {source.scheme} at {CHANGES_PER_SECOND:,} changes a second",
        f"half visible in {statistics.median(seen):.2f} s, 99% in {slow:.2f} s",
        f"target 1 s: {'met' if slow <= 1 else 'MISSED'}",
    )


def follow_delay(_rounds: int) -> None:
    follow(postgresql())
    with logging_mariadb() as source:
        follow(source.load_table())


CASES = [replay_wal, replay_binlog, follow_delay]
