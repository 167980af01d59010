"""Post events and time reads over plain sockets, so that the client uses little CPU."""

import asyncio
import statistics
import time
from collections.abc import Iterator, Sequence
from urllib.parse import urlencode

import orjson
import uvloop

from bench.environment import RunningServer
from headwater.client import Client

CONNECTIONS = 32


class HttpConnection:
    def __init__(self, server: RunningServer) -> None:
        self._port = server.port

    async def __aenter__(self) -> "HttpConnection":
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port, limit=2**26)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._writer.close()

    async def exchange(self, request: bytes) -> bytes:
        self._writer.write(request)
        head = (await self._reader.readuntil(b"\r\n\r\n")).lower()
        length = head.partition(b"\r\ncontent-length:")[2].partition(b"\r")[0]
        body = await self._reader.readexactly(int(length or 0))
        if head[9:10] != b"2":
            raise SystemExit(f"{request[:100]!r} was answered {head[9:12].decode()}: {body[:300]!r}")
        return body

    async def time_ms(self, request: bytes) -> float:
        """Return the milliseconds until the last byte of the response."""
        started = time.perf_counter()
        await self.exchange(request)
        return 1000 * (time.perf_counter() - started)


def get(path: str, **query: object) -> bytes:
    """Return the bytes of a GET request."""
    return f"GET /api/v1{path}?{urlencode(query)} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode()


def post(path: str, body: bytes) -> bytes:
    head = b"POST /api/v1%b HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n" % path.encode()
    return b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body)


async def send_all(server: RunningServer, requests: Iterator[bytes], connections: int = CONNECTIONS) -> None:
    """Send the requests concurrently. Each connection sends its next request when it gets a response."""

    async def send() -> None:
        async with HttpConnection(server) as connection:
            for request in requests:
                await connection.exchange(request)

    await asyncio.gather(*(send() for _ in range(connections)))


async def settle(server: RunningServer, pause_seconds: float = 0.02) -> None:
    """Wait until the server has no pending work."""
    async with HttpConnection(server) as connection:
        while orjson.loads(await connection.exchange(get("/status")))["pending"]:
            await asyncio.sleep(pause_seconds)


def wait_until_idle(server: RunningServer) -> None:
    """Wait for the work that a server does only when no input waits, so that it falls into no other timed round."""
    with Client(server.url) as client:
        while client.get("/sql-views")["behind_since"] or client.get("/incidents", limit=1)["updating"]:
            time.sleep(0.2)


def ingestion_rate(server: RunningServer, events: Sequence[bytes], *, applied: bool = True) -> float:
    """Send one event in each request, and return events per second. With `applied`, include the time to apply them."""
    requests = [post("/lineage", event) for event in events]
    started = time.perf_counter()
    uvloop.run(send_all(server, iter(requests)))
    if applied:
        uvloop.run(settle(server))
    return len(events) / (time.perf_counter() - started)


def send_batches(server: RunningServer, events: Sequence[bytes]) -> None:
    """Send events in batches, for set-up that is not timed."""
    batches = (
        post("/lineage/batch", b"[%b]" % b",".join(events[start : start + 100])) for start in range(0, len(events), 100)
    )
    uvloop.run(send_all(server, batches, 2))


def time_requests(server: RunningServer, requests: Sequence[bytes]) -> list[float]:
    """Send the requests one at a time, and return the milliseconds that each took."""

    async def read() -> list[float]:
        async with HttpConnection(server) as connection:
            return [await connection.time_ms(request) for request in requests]

    return uvloop.run(read())


def median_ms_while(server: RunningServer, request: bytes, events: Sequence[bytes]) -> float:
    """Return the median time of a read that is repeated while events are ingested at full rate."""

    async def read() -> float:
        times_ms = []
        sending = asyncio.create_task(send_all(server, iter([post("/lineage", event) for event in events])))
        async with HttpConnection(server) as connection:
            while not sending.done():
                await asyncio.sleep(0.05)
                times_ms.append(await connection.time_ms(request))
        await sending
        await settle(server)
        return statistics.median(times_ms)

    return uvloop.run(read())
