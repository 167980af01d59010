"""The entry point of the process that answers a worker's long reads. `api/long_reads.py` starts it."""

import asyncio
import contextlib
import signal
import socket
import sys

import msgspec
import uvloop
from starlette.types import Message

from headwater.backend.api.long_reads import AnswerHead, PassedRequest
from headwater.backend.api.marquez import routes as marquez
from headwater.backend.api.request_body import BODY_COMPLETE_KEY
from headwater.backend.api.routes import ENDPOINTS
from headwater.backend.api.routing import PASSED_ACTOR_KEY
from headwater.backend.api.services import LONG_READ_POOL_SIZE, Services, open_long_read_services
from headwater.backend.parent_exit import signal_on_parent_exit
from headwater.backend.serving.process_setup import collect_garbage_seldom, configure_logging
from headwater.model.settings import ServerSettings

_ENDPOINTS = {(endpoint.method, endpoint.path): endpoint for endpoint in (*ENDPOINTS, *marquez.ENDPOINTS)}
_WAIT_SECONDS = 30  # for a turn; the worker then answers that the server is busy


async def _answer(services: Services, turns: asyncio.Semaphore, connection: socket.socket) -> None:
    reader, writer = await asyncio.open_connection(sock=connection)
    with contextlib.closing(writer), contextlib.suppress(ConnectionError, TimeoutError):
        request = msgspec.msgpack.decode(await reader.read(), type=PassedRequest)

        async def receive() -> Message:
            return {"type": "http.request", "body": request.body}

        async def send(message: Message) -> None:
            if writer.is_closing():  # The client has hung up.
                return
            if message["type"] == "http.response.start":
                head = msgspec.msgpack.encode(AnswerHead(message["status"], message["headers"]))
                writer.write(len(head).to_bytes(4) + head)
            else:
                writer.write(message["body"])

        scope = {
            "type": "http",
            "headers": [],
            "path_params": request.path_params,
            "query_string": request.query_string,
            "state": {"services": services, PASSED_ACTOR_KEY: request.actor, BODY_COMPLETE_KEY: True},
        }
        await asyncio.wait_for(turns.acquire(), _WAIT_SECONDS)
        try:
            await _ENDPOINTS[request.method, request.route](scope, receive, send)
        finally:
            turns.release()


async def _answer_until_closed(settings: ServerSettings, parent: socket.socket) -> None:
    async with open_long_read_services(settings) as services:
        closed, turns, tasks = asyncio.Event(), asyncio.Semaphore(LONG_READ_POOL_SIZE), set[asyncio.Task[None]]()

        def take_request() -> None:
            message, descriptors, *_ = socket.recv_fds(parent, 1, 1)
            if not message:
                closed.set()
            for descriptor in descriptors:
                tasks.add(task := asyncio.create_task(_answer(services, turns, socket.socket(fileno=descriptor))))
                task.add_done_callback(tasks.discard)

        asyncio.get_running_loop().add_reader(parent, take_request)
        await closed.wait()
        asyncio.get_running_loop().remove_reader(parent)


if __name__ == "__main__":
    # On Ctrl-C, or when a whole group is terminated, the worker finishes its requests and then stops us.
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, signal.SIG_IGN)
    signal_on_parent_exit(signal.SIGKILL)
    server_settings = msgspec.json.decode(sys.stdin.buffer.read(), type=ServerSettings)
    configure_logging(server_settings.log_level)
    collect_garbage_seldom()
    uvloop.run(_answer_until_closed(server_settings, socket.socket(fileno=int(sys.argv[1]))))
