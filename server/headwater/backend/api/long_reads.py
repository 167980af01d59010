"""Pass a long read to a child process, so that it holds up no event and no short read.

The request has already been authorised. It goes over a new pair of sockets, one of which is sent to the child, and the
answer is passed on to the client as it comes back. `serving/long_reads.py` is the other end.
"""

import asyncio
import contextlib
import socket
import subprocess
import sys
from collections.abc import AsyncIterator

import msgspec
from msgspec import Struct
from starlette.responses import Response, StreamingResponse

from headwater.model.actors import Actor
from headwater.model.errors import Overloaded
from headwater.model.settings import ServerSettings

_CHILD_MODULE = "headwater.backend.serving.long_reads"
_CHUNK_BYTES = 2**18


class PassedRequest(Struct):
    """What the child needs in order to call an endpoint."""

    method: str
    route: str  # the endpoint's path, with the names of its parameters
    path_params: dict[str, str]
    query_string: bytes
    body: bytes
    actor: Actor


class AnswerHead(Struct):
    """The start of the child's answer. Its length comes before it in four bytes, and the body follows it."""

    status: int
    headers: list[tuple[bytes, bytes]]


class LongReadProcess:
    """The child of one worker. It is started when it is first needed, and again after it dies."""

    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self._child: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def start(self) -> socket.socket:
        """Start the child unless it is running, and return the socket that leads to it. It ends when that is closed."""
        if self._child is None or self._child[0].poll() is not None:
            self.stop()
            ours, theirs = socket.socketpair()
            with theirs:
                command = [sys.executable, "-P", "-m", _CHILD_MODULE, str(theirs.fileno())]
                process = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[theirs.fileno()])
            ours.setblocking(False)
            self._child = process, ours
            assert process.stdin
            # The settings may contain a password, so they must not appear on the command line.
            with contextlib.suppress(BrokenPipeError), process.stdin:
                process.stdin.write(msgspec.json.encode(self._settings))
        return self._child[1]

    def stop(self) -> None:
        """End the child. It stores nothing, so it needs no time to finish."""
        if child := self._child:
            self._child = None
            child[1].close()
            child[0].kill()
            child[0].wait()

    async def answer(self, request: PassedRequest) -> Response:
        """Return the child's answer. Raises `Overloaded` if the child cannot take the request, or dies over it."""
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=ours, limit=_CHUNK_BYTES)
        try:
            with theirs:
                socket.send_fds(self.start(), [b"."], [theirs.fileno()])
            writer.write(msgspec.msgpack.encode(request))
            writer.write_eof()
            encoded = await reader.readexactly(int.from_bytes(await reader.readexactly(4)))
        except BaseException as error:
            writer.close()
            if isinstance(error, OSError | asyncio.IncompleteReadError):
                raise Overloaded(
                    "the process that answers long reads is too busy or has stopped, perhaps for lack of memory; "
                    "try again, or ask for less"
                ) from error
            raise

        async def body() -> AsyncIterator[bytes]:
            with contextlib.closing(writer):
                while chunk := await reader.read(_CHUNK_BYTES):
                    yield chunk

        head = msgspec.msgpack.decode(encoded, type=AnswerHead)
        response = StreamingResponse(body(), head.status)
        response.raw_headers = head.headers
        return response
