"""Into and out of ClickHouse, beside its own client. The server is Debian's, version 18.16."""

import json
import shlex
import subprocess
from pathlib import Path

from databases import ROWS, Json
from measure import DAGFERRY, Contender, expect, race
from services import service

COLUMNS = "id Int64, customer Int32, amount Decimal(18, 2), note String, day Date, at DateTime"
VALUES = """number, cityHash64(number) % 100000, toDecimal64(number % 99991, 2) / 4,
    concat('order ', hex(cityHash64(number))), toDate('2024-01-01') + number % 365, 1700000000 + number"""
DIGEST = "SELECT count(), sum(cityHash64(id, customer, toString(amount), note, day, at)) FROM "


def job(name: str, reader: Json, writer: Json) -> list[str]:
    content = {"setting": {"speed": {"channel": 2}}, "content": [{"reader": reader, "writer": writer}]}
    Path(name).write_text(json.dumps({"job": content}))
    return [DAGFERRY, "sync", name]


def clickhouse(rounds: int) -> None:
    with service("clickhouse-18", "CLICKHOUSE_18_") as settings:
        login = ["--host=127.0.0.1", f"--port={settings['NATIVE_PORT']}", f"--password={settings['PASSWORD']}"]
        client = shlex.join(["clickhouse-client", *login, "--query"])
        url = f"jdbc:clickhouse://127.0.0.1:{settings['PORT']}/default"

        def shell(query: str, redirection: str = "</dev/null") -> list[str]:
            return ["sh", "-c", f"exec {client} {shlex.quote(query)} {redirection}"]

        def sql(query: str, redirection: str = "</dev/null") -> bytes:
            return subprocess.run(shell(query, redirection), stdout=subprocess.PIPE, check=True).stdout

        def plugin(side: str, connection: Json) -> Json:
            parameter = {"password": settings["PASSWORD"], "column": ["*"], "connection": [connection]}
            return {"name": f"clickhouse{side}", "parameter": parameter}

        def empty() -> None:
            sql("TRUNCATE TABLE target")

        def check_table() -> None:
            expect(sql(DIGEST + "target"), sql(DIGEST + "source"))

        def check_file(pattern: str) -> None:
            empty()
            for path in Path().glob(pattern):
                sql("INSERT INTO target FORMAT CSV", f"<{path}")
            check_table()

        for table in ("source", "target"):
            sql(f"CREATE TABLE {table} ({COLUMNS}) ENGINE = MergeTree() ORDER BY id")
        sql(f"INSERT INTO source SELECT {VALUES} FROM numbers({ROWS})")
        export = "SELECT * FROM source FORMAT CSV"
        sql(export, ">rows.csv")

        from_file = {"name": "txtfilereader", "parameter": {"path": "rows.csv", "column": ["*"]}}
        load = job("load.json", from_file, plugin("writer", {"jdbcUrl": url, "table": ["target"]}))
        peer = Contender("clickhouse-client", shell("INSERT INTO target FORMAT CSV", "<rows.csv"), check_table, empty)
        race("CSV into ClickHouse", rounds, Contender("dagferry", load, check_table, empty), [(peer, 1.0)])

        folder = {"path": "out", "fileName": "part", "writeMode": "truncate", "fileFormat": "csv"}
        to_file = {"name": "txtfilewriter", "parameter": folder}
        unload = job("unload.json", plugin("reader", {"jdbcUrl": [url], "table": ["source"]}), to_file)
        peer = Contender("clickhouse-client", shell(export, ">peer.csv"), lambda: check_file("peer.csv"))
        race("ClickHouse to CSV", rounds, Contender("dagferry", unload, lambda: check_file("out/part*")), [(peer, 1.0)])


CASES = (clickhouse,)
