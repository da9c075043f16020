"""Rows that the server refuses, keys that repeat, and servers that are far away."""

import contextlib
import dataclasses
import json
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from databases import Database, Json, mariadb, postgresql
from latency import distant
from measure import DAGFERRY, Contender, expect, median, race, row
from services import service

ROWS = 200_000
CHANGES = 8_000
TABLES = 50
ROUND_TRIP = 0.020

COLUMNS = "(id BIGINT PRIMARY KEY, note VARCHAR(40), qty INT CHECK (qty > 0))"
DIGEST = "SELECT count(*), sum(id), sum(qty) FROM"

# An id and a quantity.
Row = tuple[int, int]


class Sqlite:
    scheme = "sqlite"

    def sql(self, statement: str) -> str:
        with contextlib.closing(sqlite3.connect("bench.db", isolation_level=None)) as database:
            return "\n".join("\t".join(map(str, found)) for found in database.execute(statement))

    def writer(self, table: str, **more: object) -> Json:
        connection = {"jdbcUrl": "jdbc:sqlite:bench.db", "table": [table]}
        return {"name": "rdbmswriter", "parameter": {"column": ["*"], "connection": [connection], **more}}


def sync(
    name: str, reader: Json, writer: Json, check: Callable[[Json], None], prepare: Callable[[], object] = lambda: None
) -> Contender:
    """`check` gets the totals of the report."""
    file = name.replace(" ", "-") + ".json"
    job = {"setting": {"errorLimit": {"record": ROWS}}, "content": [{"reader": reader, "writer": writer}]}
    Path(file).write_text(json.dumps({"job": job}))
    command = [DAGFERRY, "sync", file, "--report", "report.json", "--dirty-file", "dirty"]
    return Contender(name, command, lambda: check(json.loads(Path("report.json").read_text())["totals"]), prepare)


def load(name: str, target: Database | Sqlite, rows: Iterable[Row], mode: str = "insert") -> Contender:
    """Loads a file into a new table, and expects what writing its rows one by one would leave."""
    file, stored, dirty = Path(name.replace(" ", "-") + ".csv"), dict[int, int](), 0
    with file.open("w") as lines:
        for key, quantity in rows:
            print(key, f"note-{key}", quantity, sep=",", file=lines)
            if quantity <= 0 or (mode == "insert" and key in stored):
                dirty += 1
            else:
                stored[key] = quantity

    def prepare() -> None:
        target.sql("DROP TABLE IF EXISTS loaded")
        target.sql(f"CREATE TABLE loaded {COLUMNS}")

    def check(totals: Json) -> None:
        expect(totals["records_dirty"], dirty)
        expect(target.sql(f"{DIGEST} loaded"), f"{len(stored)}\t{sum(stored)}\t{sum(stored.values())}")

    reader = {"name": "txtfilereader", "parameter": {"path": str(file), "column": ["*"], "fieldDelimiter": ","}}
    return sync(name, reader, target.writer("loaded", writeMode=mode), check, prepare)


def distinct(count: int) -> Iterator[Row]:
    return ((number, number) for number in range(1, count + 1))


def tenth_repeated(count: int) -> Iterator[Row]:
    return ((key - (key % 10 == 5), quantity) for key, quantity in distinct(count))


def tenth_negative(count: int) -> Iterator[Row]:
    return ((key, -1 if key % 10 == 5 else quantity) for key, quantity in distinct(count))


def within(work: str, rounds: int, job: Contender, seconds: float) -> None:
    taken = median([job.run() for _ in range(rounds)]).seconds
    row(work, f"{taken:.3f} s", f"target {seconds} s: {'met' if taken <= seconds else 'MISSED'}")


def refused_rows(rounds: int) -> None:
    targets: list[Database | Sqlite] = [mariadb(), postgresql(), Sqlite()]
    for target in targets:
        clean = load("no row refused", target, distinct(ROWS))
        for cause, rows in (("duplicate key", tenth_repeated), ("CHECK", tenth_negative)):
            work = f"{ROWS:,} rows into {target.scheme}, 10% refused ({cause})"
            refused = load("refused", target, rows(ROWS))
            race(work, rounds, refused, [(clean, 5)])
            if target is postgresql():
                sizes = []
                for job in (refused, clean):
                    job.run()
                    sizes.append(int(target.sql("SELECT pg_total_relation_size('loaded')")))
                row(f"{work}: size on disk", f"{sizes[0] / sizes[1]:.2f} times that of the clean load")


def distant_duplicates(rounds: int) -> None:
    for database in (mariadb(), postgresql()):
        with distant(database, ROUND_TRIP) as target:
            work = f"200 rows with 20 duplicates into {target.scheme}, at {ROUND_TRIP * 1000:.0f} ms"
            within(work, rounds, load("duplicates", target, tenth_repeated(200)), 2)


def repeated_keys(rounds: int) -> None:
    for target in (mariadb(), postgresql()):
        twice = load("twice", target, ((key // 2, quantity) for key, quantity in distinct(ROWS)), "update")
        once = load("distinct keys", target, distinct(ROWS), "update")
        race(f"An upsert of {ROWS:,} rows into {target.scheme}, each key twice", rounds, twice, [(once, 1.5)])


@contextlib.contextmanager
def logging_mariadb() -> Iterator[Database]:
    """A second server, since the one that the other cases share keeps no binlog."""
    with service("mariadb", "MARIADB_", is_durable=False) as published:
        port, password = published["PORT"], published["PASSWORD"]
        client = ("env", f"MYSQL_PWD={password}", *mariadb().client, f"--port={port}")
        subprocess.run([*client, "--database=mysql", "--execute=CREATE DATABASE bench"], check=True)
        yield dataclasses.replace(mariadb(), port=port, password=password, client=client)


def hot_row(rounds: int) -> None:
    target = postgresql()

    def follower(name: str, source: Database, table: str, keys: list[int]) -> Contender:
        for database in (source, target):
            database.sql(f"CREATE TABLE {table} {COLUMNS}")
        source.sql(f"INSERT INTO {table} SELECT seq, 'note', 1 FROM seq_1_to_{CHANGES}")
        reader, writer = source.reader(table, incremental={"log": "binlog"}), target.writer(table)
        updates = "".join(f"UPDATE {table} SET qty = qty + 1 WHERE id = {key};" for key in keys)

        def check(totals: Json) -> None:
            expect(totals["records_read"], CHANGES)
            expect(target.sql(f"{DIGEST} {table}"), source.sql(f"{DIGEST} {table}"))

        first = sync(name, reader, writer, check)
        first.run()

        def prepare() -> None:
            # Past the other contender's changes.
            subprocess.run(first.command, capture_output=True, check=True)
            source.sql(updates)

        return dataclasses.replace(first, prepare=prepare)

    with logging_mariadb() as source:
        hot = follower("hot", source, "hot_row", [1] * CHANGES)
        spread = follower("different rows", source, "different_rows", [key for key, _ in distinct(CHANGES)])
        race(f"Binlog into postgresql, {CHANGES:,} updates of one row", rounds, hot, [(spread, 1)])


def empty_poll(rounds: int) -> None:
    for near_source, near_target in ((mariadb(), postgresql()), (postgresql(), mariadb())):
        stem = f"polled_{near_source.scheme}"
        for number in range(TABLES):
            near_source.sql(
                f"CREATE TABLE {stem}_{number} (id BIGINT PRIMARY KEY, at TIMESTAMP);"
                f"CREATE INDEX {stem}_{number}_at ON {stem}_{number} (at);"
                f"INSERT INTO {stem}_{number} VALUES (1, '2024-03-05 08:00:00')"
            )
        with distant(near_source, ROUND_TRIP) as source, distant(near_target, ROUND_TRIP) as target:
            connection = [{"jdbcUrl": [source.url()], "tablePattern": f"{stem}%"}]
            reader = source.reader("", connection=connection, incremental={"cursor": "at", "margin": "1s"})
            poll = sync("poll", reader, target.writer("@table"), lambda it: expect(it["records_read"], 0))
            # The first load, and a run past the margin.
            for _ in range(2):
                subprocess.run(poll.command, capture_output=True, check=True)
                time.sleep(2.1)
            expect(target.sql(f"SELECT count(*) FROM {stem}_{TABLES - 1}"), "1")
            within(
                f"An empty poll of {TABLES} tables in {source.scheme}, at {ROUND_TRIP * 1000:.0f} ms", rounds, poll, 1
            )


CASES = [refused_rows, distant_duplicates, repeated_keys, hot_row, empty_poll]
