"""Post events and time reads over plain sockets, so that the client costs little."""

import asyncio
import statistics
import time
from collections.abc import Iterator, Sequence
from urllib.parse import urlencode

import orjson
import uvloop

from bench.stage import Running

CONNECTIONS = 32


class Connection:
    def __init__(self, server: Running) -> None:
        self._port = server.port

    async def __aenter__(self) -> "Connection":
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

    async def ms(self, request: bytes) -> float:
        """Until the last byte of the answer."""
        started = time.perf_counter()
        await self.exchange(request)
        return 1000 * (time.perf_counter() - started)


def get(path: str, **query: object) -> bytes:
    return f"GET /api/v1{path}?{urlencode(query)} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode()


def post(path: str, body: bytes) -> bytes:
    head = b"POST /api/v1%b HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n" % path.encode()
    return b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body)


async def send_all(server: Running, requests: Iterator[bytes], connections: int = CONNECTIONS) -> None:
    """Each connection sends its next request when its last is answered."""

    async def send() -> None:
        async with Connection(server) as connection:
            for request in requests:
                await connection.exchange(request)

    await asyncio.gather(*(send() for _ in range(connections)))


async def settle(server: Running) -> None:
    async with Connection(server) as connection:
        while orjson.loads(await connection.exchange(get("/status")))["pending"]:
            await asyncio.sleep(0.02)


def rate(server: Running, events: Sequence[bytes], *, applied: bool = True) -> float:
    """Events a second, one to a request, until they are fully applied."""
    requests = [post("/lineage", event) for event in events]
    started = time.perf_counter()
    uvloop.run(send_all(server, iter(requests)))
    if applied:
        uvloop.run(settle(server))
    return len(events) / (time.perf_counter() - started)


def pour(server: Running, events: Sequence[bytes]) -> None:
    """In batches, for a load that is not itself timed."""
    batches = (post("/lineage/batch", b"[%b]" % b",".join(events[at : at + 100])) for at in range(0, len(events), 100))
    uvloop.run(send_all(server, batches, 2))


def times(server: Running, requests: Sequence[bytes]) -> list[float]:
    async def read() -> list[float]:
        async with Connection(server) as connection:
            return [await connection.ms(request) for request in requests]

    return uvloop.run(read())


def median_ms_while(server: Running, request: bytes, events: Sequence[bytes]) -> float:
    """Of one read, asked again and again during full-rate ingestion."""

    async def read() -> float:
        found = []
        sending = asyncio.create_task(send_all(server, iter([post("/lineage", event) for event in events])))
        async with Connection(server) as connection:
            while not sending.done():
                await asyncio.sleep(0.05)
                found.append(await connection.ms(request))
        await sending
        await settle(server)
        return statistics.median(found)

    return uvloop.run(read())
