"""Run a temporary Postgres and the servers to measure. They listen only locally, and are removed afterwards."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from headwater.local.postgres import PrivatePostgres


@dataclass(frozen=True)
class RunningServer:
    """A server process that is ready for requests."""

    port: int
    pid: int
    database_url: str

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


class BenchEnvironment:
    """A Postgres and a scratch folder, in which each server gets its own database."""

    def __init__(self, postgres: PrivatePostgres, folder: Path) -> None:
        self._postgres, self.folder = postgres, folder

    def headwater(self, database_url: str | None = None) -> contextlib.AbstractContextManager[RunningServer]:
        """Run a Headwater server, on a database that an earlier one has used or else on a new one."""
        return self._server("headwater.cli.main", "serve", database_url=database_url)

    def headwater_at(self, commit: str) -> contextlib.AbstractContextManager[RunningServer]:
        """Run the Headwater server of another commit, with the libraries that are installed now."""
        return self._server("headwater.cli.main", "serve", PYTHONPATH=self.python_path_at(commit))

    def headwater_in(self, folder: Path, commit: str | None = None) -> contextlib.AbstractContextManager[RunningServer]:
        """Run the server of this checkout or of another commit, with a private Postgres in a data folder."""
        variables = {"PYTHONPATH": self.python_path_at(commit)} if commit else {}
        return self._process(["headwater.cli.main", "serve", "--data-dir", str(folder)], "", variables)

    def python_path_at(self, commit: str) -> str:
        """Return the `PYTHONPATH` that runs the code of another commit."""
        return unpack_commit(commit, self.folder)

    def floor(self) -> contextlib.AbstractContextManager[RunningServer]:
        """Run the baseline server in `bench.floor`."""
        return self._server("bench.floor")

    def database(self) -> str:
        """Create an empty database, and return its URL."""
        self._postgres.ensure_database(name := "bench_" + uuid.uuid4().hex)
        return self._postgres.url(name)

    def _server(
        self, *command: str, database_url: str | None = None, **variables: str
    ) -> contextlib.AbstractContextManager[RunningServer]:
        database_url = database_url or self.database()
        return self._process([*command, "--database-url", database_url], database_url, variables)

    @contextlib.contextmanager
    def _process(self, command: list[str], database_url: str, variables: dict[str, str]) -> Iterator[RunningServer]:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        flags = ["--port", str(port)]
        log = self.folder / f"{port}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", *command, *flags], stdout=output, stderr=output, env=os.environ | variables
            )
        try:
            _wait_until_listening(port, process, log)
            yield RunningServer(port, process.pid, database_url)
        finally:
            process.terminate()
            process.wait(60)
        if "Traceback" in log.read_text():
            raise SystemExit(log.read_text())


@contextlib.contextmanager
def bench_environment(keep: Path | None = None) -> Iterator[BenchEnvironment]:
    """Start Postgres in a temporary folder, or in the folder `keep`, which is left as it is afterwards."""
    with (
        contextlib.nullcontext(keep) if keep else tempfile.TemporaryDirectory() as folder,
        PrivatePostgres(Path(folder) / "data") as postgres,
    ):
        yield BenchEnvironment(postgres, Path(folder))


def unpack_commit(commit: str, folder: Path) -> str:
    """Unpack the code of another commit into a folder, and return the `PYTHONPATH` that runs it."""
    if not (source := folder / commit).exists():
        source.mkdir()
        command = ["git", "archive", commit, "server", "parsers", "schema.sql"]
        archive = subprocess.run(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, check=True)
        subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
    return f"{source / 'server'}:{source / 'parsers'}"


def peak_megabytes(pid: int) -> float:
    """Return the largest peak resident size among a process and its descendants. It works only on Linux."""
    process = Path(f"/proc/{pid}")
    peak = next(
        int(line.split()[1]) for line in (process / "status").read_text().splitlines() if line.startswith("VmHWM")
    )
    children = [
        int(child) for task in (process / "task").iterdir() for child in (task / "children").read_text().split()
    ]
    return max([peak / 1024, *map(peak_megabytes, children)])


def _wait_until_listening(port: int, process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + 600  # An upgrade migrates the database first.
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(b"GET /readyz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
            if connection.recv(1):
                return
        time.sleep(0.1)
    raise SystemExit(f"a server did not start:\n{log.read_text()}")
