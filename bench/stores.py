"""S3 and SFTP beside their own clients. Those only copy bytes, while dagferry checks every row."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from databases import Json, mariadb
from measure import Contender, race
from services import service
from syncs import OUT, check_files, clear_files, ours, text_writer

TABS = {"fieldDelimiter": "\t"}
DUMP = Path("dump")


@dataclass(frozen=True)
class Store:
    """The shell commands move the files of `dump` to the store's folder, and those there to `out`."""

    name: str
    client: str
    reader: Json
    writer: Json
    upload: str
    download: str
    clear: Callable[[], object]


def shell(line: str) -> list[str]:
    return ["bash", "-eo", "pipefail", "-c", line]


def run(line: str) -> None:
    subprocess.run(shell(line), stdout=subprocess.DEVNULL, check=True)


def measure_store(store: Store, rounds: int) -> None:
    def check_store() -> None:
        clear_files()
        run(store.download)
        check_files()

    def to_store(work: str, reader: Json, peer: str, line: str) -> None:
        load = ours(reader, store.writer, check_store, store.clear)
        race(f"{work} to {store.name}", rounds, load, [(Contender(peer, shell(line), check_store, store.clear), 1.0)])

    DUMP.mkdir()
    query = "--execute=SELECT * FROM user_events WHERE id % 2 = "
    halves = [f"{mariadb().shell('--quick', f'{query}{half}')} >{DUMP}/{half}" for half in (0, 1)]
    export = f"{halves[0]} & {halves[1]}; wait $!; {store.upload}"
    to_store("MariaDB", mariadb().reader("user_events", splitPk="id"), f"mariadb and {store.client}", export)
    files = {"name": "txtfilereader", "parameter": {"path": str(DUMP)} | TABS}
    to_store("Text files", files, store.client, store.upload)
    peer = Contender(store.client, shell(store.download), check_files, clear_files)
    race(f"{store.name} to text files", rounds, ours(store.reader, text_writer(), check_files), [(peer, 1.0)])


def s3(rounds: int) -> None:
    with service("minio") as server:
        mc, endpoint = shlex.quote(server["MINIO_CLIENT"]), f"http://127.0.0.1:{server['MINIO_PORT']}"
        keys = {"endpoint": endpoint, "accessId": "dagferry", "accessKey": server["MINIO_PASSWORD"], "bucket": "lake"}
        store = Store(
            "S3",
            "mc",
            {"name": "s3reader", "parameter": keys | TABS | {"object": "t/*"}},
            {"name": "s3writer", "parameter": keys | TABS | {"object": "t/part", "writeMode": "truncate"}},
            f"{mc} cp --quiet --recursive {DUMP}/ minio/lake/t/",
            # Like dagferry, it waits for the disk.
            f"{mc} cp --quiet --recursive minio/lake/t/ {OUT}/ && sync {OUT}/* {OUT}",
            lambda: run(f"{mc} rb --force minio/lake && {mc} mb minio/lake"),
        )
        measure_store(store, rounds)


def sftp(rounds: int) -> None:
    # The server's user has to reach the folder.
    os.chmod(".", 0o755)
    with service("ftp") as server:
        folder, key, port = Path("served").absolute(), f"{server['FTP_FILES']}/user_key", server["SFTP_PORT"]

        def clear() -> None:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            folder.chmod(0o777)

        options = "-F none -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile=known_hosts"
        # Like dagferry, it waits for the disk.
        client = f"sftp -f {options} -i {shlex.quote(key)} -P {port} -b - etl@127.0.0.1 <<<"
        place = {"protocol": "sftp", "host": "127.0.0.1", "port": port, "path": str(folder)}
        keys = place | TABS | {"username": "etl", "privateKey": key, "knownHosts": "known_hosts"}
        store = Store(
            "SFTP",
            "sftp",
            {"name": "ftpreader", "parameter": keys},
            {"name": "ftpwriter", "parameter": keys | {"fileName": "part", "writeMode": "truncate"}},
            client + shlex.quote(f"put {DUMP}/* {folder}"),
            client + shlex.quote(f"get {folder}/* {OUT}"),
            clear,
        )
        measure_store(store, rounds)


CASES = [s3, sftp]
