"""One load through each interface that users call, and uploads of large projects."""

import os
import shutil
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from databases import mariadb
from measure import DAGFERRY, Contender, expect, race
from server import Server
from syncs import check_files, ours, parquet_writer


def client(server: Server, *arguments: str) -> list[str | Path]:
    Path("token").write_text(server.token)
    return [DAGFERRY, *arguments, "--server", server.address, "--token-file", "token"]


def interfaces(rounds: int) -> None:
    mariadb().sql("CREATE OR REPLACE TABLE ten AS SELECT * FROM user_events WHERE id <= 10")
    project = Path("project")
    project.mkdir()
    (project / "load.job").write_text("type=datax\ndatax.job=job.json\n")
    with Server() as server:
        for size, table, target in [("Ten rows", "ten", 3.0), ("2,000,000 rows", "user_events", 1.1)]:
            sync = ours(mariadb().reader(table), parquet_writer(), partial(check_files, table))
            shutil.copy("job.json", project)
            server.deploy({file.name: file.read_text() for file in project.iterdir()})
            commands: dict[str, list[str | Path]] = {
                "`run`": [DAGFERRY, "run", project, "--home", "own-home"],
                "`submit --wait`": client(server, "submit", "p", "load", "--wait"),
            }
            for name, command in commands.items():
                peer = replace(sync, name="`sync`")
                race(f"{size} to Parquet, by {name}", rounds, replace(sync, command=command), [(peer, target)])


def uploads(rounds: int) -> None:
    """The peer only unpacks the zip, and waits for the disk."""
    projects = {
        "a 200 MB jar": {"lib/a.jar": os.urandom(200 << 20)},
        "5,000 files": {f"sql/{n % 50}/{n}.sql": os.urandom(500).hex().encode() for n in range(5000)},
    }
    with Server() as server:
        for name, files in projects.items():

            def pack(files: dict[str, bytes] = files) -> None:
                """Each upload is a new version."""
                shutil.rmtree("unpacked", ignore_errors=True)
                with zipfile.ZipFile("p.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                    for path, content in files.items():
                        archive.writestr(path, content)
                    archive.writestr("j.job", f"type=command\ncommand=echo {os.urandom(8).hex()}\n")

            def check_version() -> None:
                stored = server.fetch("/manager?project=p&download=true")
                expect(stored == Path("p.zip").read_bytes(), True)

            def check_folder(count: int = len(files) + 1) -> None:
                expect(sum(path.is_file() for path in Path("unpacked").rglob("*")), count)

            upload = Contender("dagferry", client(server, "upload", "p.zip"), check_version, pack)
            unzip = Contender("unzip", ["sh", "-c", "unzip -q p.zip -d unpacked && sync"], check_folder, pack)
            race(f"Uploading a project with {name}", rounds, upload, [(unzip, 2.0)])


CASES = [interfaces, uploads]
