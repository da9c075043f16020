"""MongoDB and OpenSearch beside their own clients, from and to a file of tab-separated rows."""

import json
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from databases import ROWS, Json
from measure import Contender, expect, race
from services import service
from syncs import OUT, clear_files, ours, text_writer

FILE = Path("rows.tsv")
FIELDS = ("id", "city", "page", "qty", "score")
READER = {"name": "txtfilereader", "parameter": {"path": str(FILE), "column": ["*"], "fieldDelimiter": "\t"}}


def write_rows(count: int) -> tuple[int, int]:
    """Gives the number of rows, and the sum of `qty`."""
    FILE.write_text("".join(f"{n}\t北京{n % 300}\t/shop/item/{n * 7919}\t{n % 97}\t{n / 8}\n" for n in range(count)))
    return count, sum(n % 97 for n in range(count))


def columns(*types: str) -> list[Json]:
    return [{"name": name, "type": kind} for name, kind in zip(FIELDS, types, strict=True)]


@contextmanager
def servers(name: str) -> Iterator[dict[str, str]]:
    with service("document-clients") as clients, service(name) as server:
        yield clients | server


def mongodb(rounds: int) -> None:
    wanted = write_rows(ROWS // 4)
    with servers("mongodb") as it:
        uri = f"mongodb://dagferry:{it['MONGODB_PASSWORD']}@127.0.0.1:{it['MONGODB_PORT']}/bench?authSource=admin"
        keys = {"uri": uri, "collectionName": "t", "column": columns("long", "string", "string", "int", "double")}
        tools, common = Path(it["MONGO_TOOLS"]), [uri, "--collection=t", "--quiet"]

        def check_collection() -> None:
            sums = "[{'$group': {'_id': 0, 'n': {'$sum': 1}, 'qty': {'$sum': '$qty'}}}]"
            code = f"import pymongo; print(*pymongo.MongoClient({uri!r}).bench.t.aggregate({sums}).next().values())"
            expect(tuple(map(int, subprocess.check_output([it["MONGODB_PYTHON"], "-c", code]).split()[1:])), wanted)

        def check_files() -> None:
            lines = [line for file in OUT.iterdir() for line in file.read_text().splitlines()]
            expect((len(lines), sum(int(line.replace(",", "\t").split("\t")[3]) for line in lines)), wanted)

        typed = "--fields=id.int64(),city.string(),page.string(),qty.int32(),score.double()"
        options = ["--drop", "--type=tsv", "--columnsHaveTypes", typed, "--numInsertionWorkers=2", f"--file={FILE}"]
        peer = Contender("mongoimport, 2 workers", [tools / "mongoimport", *common, *options], check_collection)
        writer = {"name": "mongodbwriter", "parameter": keys | {"preSql": {"type": "drop"}}}
        race(f"text to MongoDB, {wanted[0]:,} rows", rounds, ours(READER, writer, check_collection), [(peer, 1.0)])

        options = ["--type=csv", "--noHeaderLine", f"--fields={','.join(FIELDS)}", f"--out={OUT / 'all.csv'}"]
        peer = Contender("mongoexport", [tools / "mongoexport", *common, *options], check_files, clear_files)
        export = ours({"name": "mongodbreader", "parameter": keys}, text_writer(), check_files)
        race(f"MongoDB to text, {wanted[0]:,} rows", rounds, export, [(peer, 1.0)])


def opensearch(rounds: int) -> None:
    wanted = write_rows(ROWS // 10)
    with servers("opensearch") as it:
        endpoint = f"http://127.0.0.1:{it['OPENSEARCH_PORT']}"
        listed = columns("id", "keyword", "keyword", "integer", "double")

        def ask(method: str, path: str, body: Json | None = None) -> Any:
            data = json.dumps(body).encode() if body else None
            request = urllib.request.Request(endpoint + path, data, {"Content-Type": "application/json"}, method=method)
            return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))

        def create() -> None:
            ask("DELETE", "/t?ignore_unavailable=true")
            ask("PUT", "/t", {"mappings": {"properties": {c["name"]: {"type": c["type"]} for c in listed[1:]}}})

        def check() -> None:
            found = ask("POST", "/t/_search?size=0&track_total_hits=true", {"aggs": {"q": {"sum": {"field": "qty"}}}})
            expect((found["hits"]["total"]["value"], found["aggregations"]["q"]["value"]), wanted)

        writer = {"name": "elasticsearchwriter", "parameter": {"endpoint": endpoint, "index": "t", "column": listed}}
        load = ours(READER, writer, check, create)
        # The server's code is compiled while it runs, which the first contender must not pay for.
        load.run()
        script = (it["OPENSEARCH_PYTHON"], Path(__file__).with_name("opensearch_peer.py"), endpoint, FILE)
        peer = Contender("opensearch-py, bulk", script, check, create)
        race(f"text to OpenSearch, {wanted[0]:,} rows", rounds, load, [(peer, 1.0)])


CASES = [mongodb, opensearch]
