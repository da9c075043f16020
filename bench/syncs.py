"""Loads of the 2,000,000-row table, with two channels."""

import functools
import json
import shutil
import sys
from collections.abc import Callable, Sequence
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet

from databases import Database, Json, mariadb, postgresql
from measure import DAGFERRY, Contender, expect, race, row, timed

COLUMNS = {
    "id": "bigint",
    "user_id": "bigint",
    "event": "string",
    "page": "string",
    "city": "string",
    "amount": "decimal(12,2)",
    "score": "double",
    "qty": "int",
    "event_date": "date",
    "updated_at": "timestamp",
}
CHECKED = ["id", "qty", "amount", "page", "city"]
MEMORY_TARGET_MB = 100
OUT = Path("out")

# Enough to notice a lost, doubled or garbled row.
Digest = tuple[int, int, int, Decimal, int, int]


def digest_of_table(database: Database, table: str) -> Digest:
    sums = "count(*), sum(id), sum(qty), sum(amount), count(amount), sum(char_length(page) + char_length(city))"
    rows, ids, quantity, amount, amounts, characters = database.sql(f"SELECT {sums} FROM {table}").split("\t")
    return int(rows), int(ids), int(quantity), Decimal(amount), int(amounts), int(characters)


@functools.cache
def source_digest(table: str = "user_events") -> Digest:
    return digest_of_table(mariadb(), table)


def digest_of_file(file: Path, names: Sequence[str] = tuple(COLUMNS)) -> Digest:
    with file.open("rb") as opened:
        start = opened.read(4)
    if start == b"PAR1":
        table = pyarrow.parquet.read_table(file, columns=CHECKED)
    elif start.startswith(b"ORC"):
        table = pyarrow.orc.read_table(file, columns=CHECKED)
    else:
        table = pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter="\t"),
            pyarrow.csv.ConvertOptions(
                include_columns=CHECKED,
                column_types={"amount": pa.decimal128(38, 10)},
                null_values=["", "NULL", "null", "\\N"],
            ),
        )
    ids, quantity, amount = (pc.sum(table[name]).as_py() for name in ("id", "qty", "amount"))
    characters = sum(pc.sum(pc.utf8_length(table[name])).as_py() for name in ("page", "city"))
    return len(table), ids, quantity, amount, len(table) - table["amount"].null_count, characters


def check_files(table: str = "user_events", names: Sequence[str] = tuple(COLUMNS)) -> None:
    digests = [digest_of_file(file, names) for file in OUT.iterdir() if file.stat().st_size]
    expect(tuple(map(sum, zip(*digests, strict=True))), source_digest(table))


def clear_files() -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()


def ours(
    reader: Json, writer: Json, check: Callable[[], None], prepare: Callable[[], object] = clear_files
) -> Contender:
    job = {"job": {"setting": {"speed": {"channel": 2}}, "content": [{"reader": reader, "writer": writer}]}}
    Path("job.json").write_text(json.dumps(job))
    return Contender("dagferry", [DAGFERRY, "sync", "job.json"], check, prepare)


def text_writer() -> Json:
    keys = {"path": str(OUT), "fileName": "part", "writeMode": "truncate", "fieldDelimiter": "\t"}
    return {"name": "txtfilewriter", "parameter": keys}


def hdfs_writer(file_type: str, compress: str | None, columns: dict[str, str] = COLUMNS) -> Json:
    place = {"defaultFS": "file:///", "path": str(OUT.absolute()), "fileName": "part", "writeMode": "truncate"}
    listed = [{"name": name, "type": kind} for name, kind in columns.items()]
    form = {"fileType": file_type, "compress": compress, "fieldDelimiter": "\t", "column": listed}
    return {"name": "hdfswriter", "parameter": place | form}


def parquet_writer() -> Json:
    return hdfs_writer("parquet", "snappy")


def peer_script(name: str, *arguments: str | Path) -> list[str | Path]:
    return [sys.executable, Path(__file__).with_name(f"{name}_peer.py"), *arguments]


def apitap_to_file(source: Database, name: str, table: str = "user_events") -> Contender:
    command = peer_script("apitap", source.peer_url(), table, OUT / name)
    return Contender("apitap with pyarrow", command, check_files, clear_files)


def duckdb(sql: str) -> Contender:
    return Contender("DuckDB", peer_script("duckdb", sql), check_files, clear_files)


def side_by_side(first: str, commands: list[str]) -> list[str]:
    start = "".join(f"{command} & jobs+=($!); " for command in commands)
    return ["bash", "-eo", "pipefail", "-c", f'{first}; {start}for job in "${{jobs[@]}}"; do wait "$job"; done']


def export(source: Database, writer: Json) -> Contender:
    return ours(source.reader("user_events", splitPk="id"), writer, check_files)


def mariadb_to_text(rounds: int) -> None:
    load = export(mariadb(), hdfs_writer("text", None))
    race("MariaDB to Hive text", rounds, load, [(apitap_to_file(mariadb(), "all"), 0.8)])


def mariadb_to_gzip(rounds: int) -> None:
    load = export(mariadb(), hdfs_writer("text", "gzip"))
    race("MariaDB to gzip text", rounds, load, [(apitap_to_file(mariadb(), "all.gz"), 0.2)])


def mariadb_to_orc(rounds: int) -> None:
    writer, peers = hdfs_writer("orc", "zlib"), [(apitap_to_file(mariadb(), "all.zlib.orc"), 0.55)]
    race("MariaDB to ORC", rounds, export(mariadb(), writer), peers)
    race("MariaDB to ORC, without `splitPk`", rounds, ours(mariadb().reader("user_events"), writer, check_files), peers)


def mariadb_to_snappy_orc(rounds: int) -> None:
    load = export(mariadb(), hdfs_writer("orc", "snappy"))
    race("MariaDB to ORC with Snappy", rounds, load, [(apitap_to_file(mariadb(), "all.snappy.orc"), 0.55)])


def mariadb_to_parquet(rounds: int) -> None:
    load = export(mariadb(), parquet_writer())
    race("MariaDB to Parquet", rounds, load, [(apitap_to_file(mariadb(), "all.parquet"), 0.75)])


def postgresql_to_parquet(rounds: int) -> None:
    load = export(postgresql(), parquet_writer())
    race("PostgreSQL to Parquet", rounds, load, [(apitap_to_file(postgresql(), "all.parquet"), 0.7)])


def to_postgresql(reader: Json, table: str = "user_events") -> Contender:
    target = postgresql()
    # Each load finds the same thing: a table with a key, and an old row to replace.
    reset = """DROP TABLE IF EXISTS target; CREATE TABLE target (LIKE user_events INCLUDING ALL);
               INSERT INTO target SELECT * FROM user_events WHERE id = 1; CHECKPOINT"""

    def check() -> None:
        expect(digest_of_table(target, "target"), source_digest(table))
        expect(target.sql("SELECT count(*) FROM pg_index WHERE indrelid = 'target'::regclass AND indisprimary"), "1")

    return ours(reader, target.writer("target", preSql=["TRUNCATE TABLE target"]), check, lambda: target.sql(reset))


def replace_table(work: str, rounds: int, source: Database, target_ratio: float) -> None:
    load = to_postgresql(source.reader("user_events", splitPk="id"))
    command = peer_script("apitap", source.peer_url(), "user_events", postgresql().peer_url())
    race(work, rounds, load, [(Contender("apitap", command, load.check, load.prepare), target_ratio)])


def mariadb_to_postgresql(rounds: int) -> None:
    replace_table("MariaDB to PostgreSQL", rounds, mariadb(), 0.65)


def postgresql_to_postgresql(rounds: int) -> None:
    replace_table("PostgreSQL to PostgreSQL", rounds, postgresql(), 0.6)


def text_source() -> str:
    """Writes the table as one file. Gives the query by which DuckDB reads that."""
    file = Path("table.tsv").absolute()
    mariadb().sql(f"SELECT * FROM user_events INTO OUTFILE '{file}'")
    return f"FROM read_csv('{file}', columns = {COLUMNS}, delim = '\t', nullstr = '\\N', auto_detect = false)"


def text_to_parquet(rounds: int) -> None:
    peer = duckdb(f"COPY ({text_source()}) TO '{OUT}/all.parquet' (COMPRESSION snappy)")
    keys = {"path": "table.tsv", "column": ["*"], "fieldDelimiter": "\t", "nullFormat": "\\N"}
    load = ours({"name": "txtfilereader", "parameter": keys}, parquet_writer(), check_files)
    race("One delimited file to Parquet", rounds, load, [(peer, 0.7)])


def parquet_to_text(rounds: int) -> None:
    file = Path("table.parquet").absolute()
    timed(peer_script("duckdb", f"COPY ({text_source()}) TO '{file}' (COMPRESSION snappy)"))
    peer = duckdb(f"COPY (FROM '{file}') TO '{OUT}/all' (FORMAT csv, DELIMITER '\t', HEADER false)")
    keys = {"defaultFS": "file:///", "path": str(file), "fileType": "parquet", "column": ["*"]}
    load = ours({"name": "hdfsreader", "parameter": keys}, text_writer(), check_files)
    race("One Parquet file to text", rounds, load, [(peer, 0.5)])


def csv_to(table: str) -> tuple[Contender, list[Path]]:
    """Writes the table as two CSV files, and gives their load."""
    database, files = mariadb(), [Path("csv/0").absolute(), Path("csv/1").absolute()]
    shutil.rmtree("csv", ignore_errors=True)
    Path("csv").mkdir()
    middle = source_digest(table)[0] // 2
    for file, half in zip(files, [f"id <= {middle}", f"id > {middle}"], strict=True):
        database.sql(f"SELECT * FROM {table} WHERE {half} INTO OUTFILE '{file}' FIELDS TERMINATED BY ','")
    reset = """DROP TABLE IF EXISTS target; CREATE TABLE target LIKE user_events;
               INSERT INTO target SELECT * FROM user_events WHERE id = 1"""
    load = ours(
        {"name": "txtfilereader", "parameter": {"path": "csv", "column": ["*"], "nullFormat": "\\N"}},
        database.writer("target", preSql=["TRUNCATE TABLE target"]),
        lambda: expect(digest_of_table(database, "target"), source_digest(table)),
        lambda: database.sql(reset),
    )
    return load, files


def csv_to_mariadb(rounds: int) -> None:
    (load, files), database = csv_to("user_events"), mariadb()
    statement = "--execute=LOAD DATA LOCAL INFILE '{}' INTO TABLE target FIELDS TERMINATED BY ','"
    loads = [database.shell("--local-infile", statement.format(file)) for file in files]
    peer = Contender(
        "two LOAD DATA", side_by_side(database.shell("--execute=TRUNCATE target"), loads), load.check, load.prepare
    )
    race("CSV to MariaDB", rounds, load, [(peer, 1.05)])


def ten_rows(rounds: int) -> None:
    mariadb().sql("CREATE OR REPLACE TABLE ten AS SELECT * FROM user_events WHERE id <= 10")
    check = functools.partial(check_files, "ten")
    client = Contender("mariadb", [*mariadb().client, "--execute=SELECT * FROM ten"], check, clear_files, OUT / "all")
    race("Ten rows", 4 * rounds + 1, ours(mariadb().reader("ten"), text_writer(), check), [(client, 2.5)])


def once(work: str, load: Contender) -> None:
    usage = load.run()
    verdict = "met" if usage.peak_mb < MEMORY_TARGET_MB else "MISSED"
    row(work, usage, f"target {MEMORY_TARGET_MB} MB: {verdict}")


CASES = [
    mariadb_to_text,
    mariadb_to_gzip,
    mariadb_to_orc,
    mariadb_to_snappy_orc,
    mariadb_to_parquet,
    postgresql_to_parquet,
    mariadb_to_postgresql,
    postgresql_to_postgresql,
    text_to_parquet,
    parquet_to_text,
    csv_to_mariadb,
    ten_rows,
]
