"""The features that the main loads leave out: other tables and stores, transformers and upserts."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet

from databases import ROWS, Database, Json, mariadb, postgresql
from measure import DAGFERRY, Contender, expect, race
from services import service
from syncs import (
    COLUMNS,
    OUT,
    apitap_to_file,
    check_files,
    clear_files,
    digest_of_table,
    export,
    hdfs_writer,
    ours,
    parquet_writer,
    peer_script,
    source_digest,
    text_writer,
)


def saved(load: Contender, name: str, **more: object) -> Contender:
    """Gives the job that `ours` has just written a file of its own, with more keys in its content."""
    job = json.loads(Path("job.json").read_text())
    job["job"]["content"][0].update(more)
    Path(f"{name}.json").write_text(json.dumps(job))
    return replace(load, command=[DAGFERRY, "sync", f"{name}.json"])


def other_tables(rounds: int) -> None:
    source, added = mariadb(), {f"c{number}": "bigint" for number in range(200 - len(COLUMNS))}
    many = ", ".join(f"user_id * {number} % 1000003 AS {name}" for number, name in enumerate(added))
    words = "concat_ws(' ', page, md5(id), city, sha1(user_id))"
    long = ", ".join(f"repeat({words}, 40 + id % 80) AS page" if name == "page" else name for name in COLUMNS)
    for work, select, rows, columns, character_set in [
        ("200 columns", f"{many}, user_events.*", ROWS // 10, added | COLUMNS, "utf8mb4"),
        ("10 KB of text in each row", long, ROWS // 50, COLUMNS, "utf8mb4"),
        ("a GBK table", "*", ROWS, COLUMNS, "gbk"),
    ]:
        source.sql(f"CREATE OR REPLACE TABLE other (PRIMARY KEY (id)) SELECT {select} FROM user_events LIMIT {rows}")
        source.sql(f"ALTER TABLE other CONVERT TO CHARACTER SET {character_set}")
        source_digest.cache_clear()
        check = partial(check_files, "other")
        load = ours(source.reader("other"), hdfs_writer("parquet", "snappy", columns), check)
        peer = replace(apitap_to_file(source, "all.parquet", "other"), check=check)
        race(f"MariaDB to Parquet, {work}", rounds, load, [(peer, 1.0)])
    source.sql("DROP TABLE other")


def columnar_reader(place: Json, file_type: str) -> Json:
    return {"name": "hdfsreader", "parameter": place | {"fileType": file_type, "column": ["*"]}}


def orc_to_text(rounds: int) -> None:
    apitap_to_file(mariadb(), "all.snappy.orc").run()
    file = (OUT / "all.snappy.orc").rename("table.orc").absolute()
    load = ours(columnar_reader({"defaultFS": "file:///", "path": str(file)}, "orc"), text_writer(), check_files)
    peer = Contender("pyarrow", peer_script("pyarrow", file, OUT / "all"), check_files, clear_files)
    race("One ORC file to text", rounds, load, [(peer, 1.0)])


def hdfs(rounds: int) -> None:
    """No peer reads MariaDB and writes HDFS, so the peer is the same job on the local disk."""
    with service("warehouse-hadoop", "HADOOP_") as hadoop:
        os.environ["HADOOP_CONF_DIR"] = hadoop["CONF_DIR"]
        places = {
            "hdfs": {"defaultFS": "hdfs://testbed", "path": "/bench"},
            "local": {"defaultFS": "file:///", "path": str(Path("stored").absolute())},
        }
        for file_type in ("orc", "parquet"):
            writes, reads = [], []
            for name, place in places.items():
                read = saved(ours(columnar_reader(place, file_type), text_writer(), check_files), f"from-{name}")
                writer = hdfs_writer(file_type, "snappy")
                writer["parameter"] |= place
                write = saved(export(mariadb(), writer), f"to-{name}")
                writes.append(replace(write, name="the local disk", check=partial(read_back, read)))
                reads.append(replace(read, name="the local disk"))
            race(f"MariaDB to {file_type} on HDFS", rounds, writes[0], [(writes[1], 2.0)])
            race(f"{file_type} on HDFS to text", rounds, reads[0], [(reads[1], 2.0)])
        del os.environ["HADOOP_CONF_DIR"]


def read_back(read: Contender) -> None:
    read.run()


def transformers(rounds: int) -> None:
    """Each one works on the column `event`, and Python says what it should give."""
    plain = replace(export(mariadb(), parquet_writer()), name="no transformer")
    lines = mariadb().sql("SELECT event, count(*) FROM user_events GROUP BY event").splitlines()
    counts = {event: int(count) for event, count in map(str.split, lines)}

    def check(change: Callable[[str], str | None]) -> None:
        found = pc.value_counts(pyarrow.parquet.read_table(OUT, columns=["event"])["event"]).to_pylist()
        wanted = {change(event): count for event, count in counts.items() if change(event)}
        expect({it["values"]: it["counts"] for it in found}, wanted)

    def paras(*values: str) -> Json:
        return {"columnIndex": 2, "paras": values}

    groovy = "record.setColumn(2, new StringColumn(record.getColumn(2).asString().toUpperCase())); return record"
    cases: list[tuple[str, Json, Callable[[str], str | None]]] = [
        ("dx_substr", paras("1", "4"), lambda it: it[1:5]),
        ("dx_replace", paras("1", "2", "**"), lambda it: f"{it[0]}**{it[3:]}"),
        ("dx_pad", paras("l", "12", "0"), lambda it: it.rjust(12, "0")),
        ("dx_digest", paras("md5", "toLowerCase"), lambda it: hashlib.md5(it.encode()).hexdigest()),
        ("dx_filter", paras("like", "log.*"), lambda it: None if it.startswith("log") else it),
        ("dx_script", {"code": "record[2] = record[2].to_upper();"}, str.upper),
        ("dx_groovy", {"code": groovy}, str.upper),
    ]
    for name, parameter, change in cases:
        load = saved(plain, name, transformer=[{"name": name, "parameter": parameter}])
        race(f"MariaDB to Parquet, {name}", rounds, replace(load, check=partial(check, change)), [(plain, 2.0)])


def upsert(name: str, target: Database, reset: str, peer: list[str], rounds: int) -> None:
    load = ours(
        {"name": "txtfilereader", "parameter": {"path": "rows.tsv", "fieldDelimiter": "\t", "nullFormat": "\\N"}},
        target.writer("target", writeMode="update"),
        lambda: expect(digest_of_table(target, "target"), source_digest(f"user_events WHERE id <= {ROWS // 4}")),
        lambda: target.sql(
            f"DROP TABLE IF EXISTS target; {reset}; "
            f"INSERT INTO target SELECT * FROM user_events WHERE id <= {ROWS // 4} AND id % 2 = 0; "
            "UPDATE target SET qty = 0"
        ),
    )
    client = replace(load, name="its client, through a temporary table", command=peer)
    race(f"Upserts into {name}, half of them updates", rounds, load, [(client, 1.0)])


def upserts(rounds: int) -> None:
    file = Path("rows.tsv").absolute()
    mariadb().sql(f"SELECT * FROM user_events WHERE id <= {ROWS // 4} INTO OUTFILE '{file}'")
    stage, others = "CREATE TEMPORARY TABLE new AS SELECT * FROM target LIMIT 0", list(COLUMNS)[1:]
    merge = "INSERT INTO target SELECT * FROM new ON"

    updates = ", ".join(f"{name} = VALUES({name})" for name in others)
    script = f"{stage}; LOAD DATA LOCAL INFILE '{file}' INTO TABLE new; {merge} DUPLICATE KEY UPDATE {updates}"
    peer = [*mariadb().client, "--local-infile", f"--execute={script}"]
    upsert("MariaDB", mariadb(), "CREATE TABLE target LIKE user_events", peer, rounds)

    updates = ", ".join(f"{name} = excluded.{name}" for name in others)
    steps = [stage, f"\\copy new FROM '{file}'", f"{merge} CONFLICT (id) DO UPDATE SET {updates}"]
    peer = [*postgresql().client, *(f"--command={step}" for step in steps)]
    upsert("PostgreSQL", postgresql(), "CREATE TABLE target (LIKE user_events INCLUDING ALL)", peer, rounds)


CASES = [other_tables, orc_to_text, hdfs, transformers, upserts]
