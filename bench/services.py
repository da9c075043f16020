"""Starts the test servers that only some cases need."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SERVICES = Path(__file__).resolve().parent.parent / "tests/services"


@contextmanager
def service(name: str, prefix: str = "", *, is_durable: bool = True) -> Iterator[dict[str, str]]:
    """Gives what the service publishes, with `prefix` taken off the names."""
    script, folder = SERVICES / name, Path(name).absolute()
    # The password of the shared MariaDB would keep a new one's client out.
    environment = {key: value for key, value in os.environ.items() if key != "MYSQL_PWD"}
    environment["DAGFERRY_TEST_DURABLE"] = str(int(is_durable))
    # A server that runs as another user has to reach its folder.
    Path.cwd().chmod(0o711)
    subprocess.run([script, "install"], check=True)
    try:
        lines = subprocess.check_output([script, "start", folder], env=environment, text=True).splitlines()
        yield dict(shlex.split(line)[1].removeprefix(f"DAGFERRY_TEST_{prefix}").split("=", 1) for line in lines)
    finally:
        subprocess.run([script, "stop", folder], check=True)
