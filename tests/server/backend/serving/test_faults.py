"""After any fault under load, every acknowledged write is kept and the graph equals that of a server with no fault."""

import http.client
import os
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import asyncpg
import pytest

from headwater.local.postgres import running_url
from tests.support.events import dataset, event
from tests.support.processes import descendants, is_running, until
from tests.support.scenarios import assert_same, picture
from tests.support.server import Server


def build_events(me, count=120):
    def t(name):
        return dataset(f"postgres://{me}", f"d.s.{name}")

    return [
        event(
            [t(f"a{n % 7}")],
            [t(f"b{n % 12}")],
            job=f"{me}{n % 84}",
            run=str(n),
            minute=n,
            sql=f"insert into s.b{n % 12} (id) select id + {n} from s.a{n % 7}",
        )
        for n in range(count)
    ]


class Producer:
    """Sends each event until it is acknowledged and never again, so an event that the server loses stays missing."""

    def __init__(self, server, events):
        self.server, self.acknowledged, self.statuses = server, 0, set()
        # The second half of the events waits for this, so that the fault happens while events are still being sent.
        self.released = threading.Event()
        self._half, self._pool = len(events) // 2, ThreadPoolExecutor(6)
        self._sends = [self._pool.submit(self._send, index, payload) for index, payload in enumerate(events)]

    def _send(self, index, payload):
        if index >= self._half:
            self.released.wait(90)
        until(lambda: self._attempt(payload))
        self.acknowledged += 1

    def _attempt(self, payload):
        with suppress(OSError, http.client.HTTPException):
            self.statuses.add(status := self.server.send("POST", "/lineage", payload)[0])
            return status == 200

    def finish(self):
        self.released.set()
        for send in self._sends:
            send.result()


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    with Server("--data-dir", folder) as server:
        server.folder = folder
        yield server


@contextmanager
def under_load(server, hw, me):
    events = build_events(me)
    hw.write("POST", "/lineage/batch", events)
    producer = Producer(server, events)
    try:
        until(lambda: producer.acknowledged >= 50)
        producer.released.set()
        yield producer
    finally:
        producer.finish()
    assert producer.statuses <= {200, 503}
    until(lambda: server.send("GET", "/status")[0] == 200)
    assert_same(picture(hw, me), found := picture(server, me))
    assert len(found["runs"]) == len(events)


def postmaster(folder):
    return int((folder / "postgres" / "postmaster.pid").read_text().split()[0])


def test_the_server_is_killed(private, hw, me):
    with under_load(private, hw, me):
        sql_workers = descendants(private.process.pid, "sql_worker_main")
        private.stop(signal.SIGKILL)
        until(lambda: not any(map(is_running, sql_workers)))
        assert running_url(private.folder)
        private.start()


def test_the_server_is_told_to_stop_and_drains(private, hw, me):
    with under_load(private, hw, me), socket.create_connection(("127.0.0.1", private.port)) as slow:
        slow.sendall(b"POST /api/v1/lineage/batch HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
        assert b"100" in slow.recv(100)
        private.process.terminate()
        until(lambda: socket.socket().connect_ex(("127.0.0.1", private.port)))
        slow.sendall(b"[]")
        assert b" 200 " in slow.recv(100)
        assert (private.process.wait(60), running_url(private.folder)) == (0, None)
        private.start()


def test_sql_workers_are_killed(private, hw, me):
    with under_load(private, hw, me):
        for pid in until(lambda: descendants(private.process.pid, "sql_worker_main")):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("how", [signal.SIGKILL, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)])
def test_the_writer_is_stopped_and_events_are_accepted_until_another_has_started(private, hw, me, how):
    with under_load(private, hw, me) as producer:
        (writer,) = descendants(private.process.pid, "serving.writer")
        os.kill(writer, how)
        until(lambda: not is_running(writer))
    assert producer.statuses == {200}


def test_postgres_is_killed(private, hw, me):
    with under_load(private, hw, me) as producer:
        first = postmaster(private.folder)
        for pid in [first, *descendants(first)]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    assert 503 in producer.statuses and "started again" in private.output


@pytest.mark.slow
def test_postgres_hangs(private, hw, me):
    with under_load(private, hw, me) as producer:
        frozen = [first := postmaster(private.folder), *descendants(first)]
        try:
            for pid in frozen:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGSTOP)
            until(lambda: 503 in producer.statuses)
            assert private.send("GET", "/readyz", prefix="")[0] == 503
        finally:
            for pid in frozen:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)


@pytest.mark.slow
def test_a_rebuild_is_interrupted(private, hw, me):
    with under_load(private, hw, me):
        private.write("POST", "/rebuild")
        private.stop(signal.SIGKILL)
        private.start()


@pytest.mark.slow
def test_clients_hang_up_or_trickle(private, hw, me):
    head = b"POST /api/v1/lineage HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\nContent-Length: 9000\r\n\r\n"
    with under_load(private, hw, me):
        connections = [socket.create_connection(("127.0.0.1", private.port), timeout=60) for _ in range(40)]
        for number, connection in enumerate(connections):
            connection.sendall((head + b'{"job": ')[: 60 + number])
        for connection in connections[:-1]:
            connection.close()
    with connections[-1] as trickling:
        assert b" 408 " in trickling.recv(100)


@pytest.mark.slow
async def test_a_second_server_finishes_the_work_of_one_that_dies_in_the_middle_of_a_batch(fresh, hw, me):
    hw.write("POST", "/lineage/batch", events := build_events(me))
    connection = await asyncpg.connect(fresh.database_url)
    async with connection.transaction():
        await connection.execute("LOCK TABLE connection")
        fresh.write("POST", "/lineage/batch", events)
        while not await connection.fetchval(
            "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'connection'::regclass"
        ):
            time.sleep(0.02)
        fresh.stop(signal.SIGKILL)
    await connection.close()
    with Server("--workers", "2", database_url=fresh.database_url) as other:
        assert_same(picture(hw, me), picture(other, me))


@pytest.mark.slow
def test_the_disk_is_full(tmp_path, hw, me):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", tmp_path], capture_output=True).returncode:
        pytest.skip("a disk that can be filled takes the right to mount one")
    try:
        with Server("--data-dir", tmp_path / "data") as server, under_load(server, hw, me):
            with suppress(OSError), (tmp_path / "filler").open("wb", buffering=0) as filler:
                while True:
                    filler.write(bytes(2**20))
            until(lambda: server.send("POST", "/lineage", event([], [], bulk=os.urandom(2**20).hex()))[0] == 503)
            (tmp_path / "filler").unlink()
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)
