"""A real `dagferry serve`, and its API."""

import ctypes
import io
import json
import os
import re
import signal
import subprocess
import time
import urllib.request
import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from measure import DAGFERRY, expect

T = TypeVar("T")
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def eventually(probe: Callable[[], T | None], seconds: float = 600) -> T:
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(probe)
        time.sleep(0.1)
    return found


class Server:
    def __init__(self, home: str = "home") -> None:
        self.home = Path(home).absolute()
        user: list[str | Path] = [DAGFERRY, "user", "--home", self.home]
        add = [*user, "add", "admin", "--admin", "--password-stdin"]
        subprocess.run(add, input=os.urandom(12).hex(), text=True, check=True, capture_output=True)
        self.token = subprocess.run(
            [*user, "token", "admin"], text=True, check=True, capture_output=True
        ).stdout.strip()
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        log = self.home.with_suffix(".log")
        with log.open("w") as output:
            command: list[str | Path] = [DAGFERRY, "serve", "--home", self.home, "--listen", "127.0.0.1:0"]
            self.process = subprocess.Popen(command, stdout=output, stderr=output)
        self.address = eventually(lambda: re.search(r"Listening on (\S+?)/?\n", log.read_text()))[1]

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        self.process.send_signal(how)
        self.process.wait()

    def fetch(self, path: str, body: bytes | None = None, kind: str = "application/json") -> bytes:
        login = {"Authorization": f"Bearer {self.token}", "Cookie": f"azkaban.browser.session.id={self.token}"}
        with HTTP.open(urllib.request.Request(self.address + path, body, login | {"Content-Type": kind})) as reply:
            if reply.url != self.address + path:
                raise ValueError(f"{path} led to {reply.url}")
            return bytes(reply.read())

    def api(self, path: str, body: object = None) -> Any:
        return json.loads(self.fetch(f"/api/v1{path}", None if body is None else json.dumps(body).encode()) or "null")

    def all(self, path: str) -> Iterator[Any]:
        offset = 0
        while offset is not None:
            page = self.api(f"{path}{'&' if '?' in path else '?'}limit=1000&offset={offset}")
            yield from page["items"]
            offset = page["next_offset"]

    def is_idle(self) -> bool:
        return not self.api("/runs?unfinished=true&limit=1")["items"]

    def deploy(self, files: Mapping[str, str | bytes], project: str = "p") -> None:
        if all(known["name"] != project for known in self.all("/projects")):
            self.api("/projects", {"name": project})
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        head = b'--boundary\r\nContent-Disposition: form-data; name="file"; filename="p.zip"\r\n\r\n'
        body = head + packed.getvalue() + b"\r\n--boundary--\r\n"
        self.fetch(f"/api/v1/projects/{project}/versions", body, "multipart/form-data; boundary=boundary")

    def memory_mb(self, figure: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{figure}:")[1].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        """With that of the threads that have ended."""
        clock = ctypes.c_int()
        expect(ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(clock)), 0)
        return time.clock_gettime(clock.value)

    def open_files(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))
