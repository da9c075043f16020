"""Loads and exports an HBase table through one channel, beside HBase's own Java client."""

import json
import os
import shlex
import urllib.request
from pathlib import Path
from typing import Any

from measure import DAGFERRY, Contender, expect, race
from services import service

ROWS = min(int(os.environ.get("DAGFERRY_BENCH_ROWS", "500000")), 500_000)
TYPES = {"rowkey": "string", "f:count": "long", "f:price": "double", "f:note": "string"}
SOURCE, EXPORTED = Path("in.csv"), Path("out")


def job(name: str, reader: dict[str, Any], writer: dict[str, Any]) -> list[str]:
    Path(name).write_text(json.dumps({"job": {"content": [{"reader": reader, "writer": writer}]}}))
    return [DAGFERRY, "sync", name]


def hbase(rounds: int) -> None:
    # Multiplying by a prime scatters the keys over the regions.
    lines = [f"{row * 7919 % 10_000_000:07},{row},{row % 1000}.25,note of the row {row}\n" for row in range(ROWS)]
    SOURCE.write_text("".join(lines))
    with service("hbase", "HBASE_") as published:
        race_on(published, sorted(lines), rounds)


def race_on(published: dict[str, str], wanted: list[str], rounds: int) -> None:
    def ask(verb: str, arguments: object = None) -> None:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(f"http://{published['JUDGE']}/hbase", json.dumps([verb, "bench", arguments]).encode()).close()

    def peer(work: str, file: Path) -> list[str | Path]:
        return [*shlex.split(published["JAVA"]), "Peer", work, published["ZOOKEEPER"].split(":")[1], "bench", file]

    def clear_files() -> None:
        EXPORTED.mkdir(exist_ok=True)
        for file in EXPORTED.iterdir():
            file.unlink()

    def check_files() -> None:
        found = sorted(line for file in EXPORTED.iterdir() for line in file.read_text().splitlines(keepends=True))
        expect(found == wanted, True)

    java_export = Contender("HBase's Java client", peer("export", EXPORTED / "rows"), check_files, clear_files)

    def check_table() -> None:
        java_export.run()

    table = {"hbaseConfig": {"hbase.zookeeper.quorum": published["ZOOKEEPER"]}, "table": "bench", "mode": "normal"}
    named = [{"name": name, "type": kind} for name, kind in TYPES.items()]
    indexed: list[dict[str, object]] = [{"index": index, "type": kind} for index, kind in enumerate(TYPES.values())]
    cells = [column | name for column, name in zip(indexed, named, strict=True)][1:]
    load = job(
        "load.json",
        {"name": "txtfilereader", "parameter": {"path": str(SOURCE), "column": indexed}},
        {"name": "hbase11xwriter", "parameter": table | {"rowkeyColumn": indexed[:1], "column": cells}},
    )
    export = job(
        "export.json",
        {"name": "hbase11xreader", "parameter": table | {"column": named}},
        {"name": "txtfilewriter", "parameter": {"path": str(EXPORTED), "fileName": "rows", "writeMode": "truncate"}},
    )

    ask("create", ["string:25", "string:5", "string:75"])
    ours = Contender("dagferry", load, check_table, lambda: ask("truncate"))
    java = Contender("HBase's Java client", peer("load", SOURCE), check_table, lambda: ask("truncate"))
    race(f"{ROWS:,} rows from CSV into HBase", rounds, ours, [(java, 1.0)])
    ours = Contender("dagferry", export, check_files, clear_files)
    race(f"{ROWS:,} rows from HBase into CSV", rounds, ours, [(java_export, 1.0)])


CASES = [hbase]
