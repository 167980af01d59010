"""A vendor's HTTP API played on loopback. Subclass `StandIn`, and mark its methods with `route`."""

import json
import re
import threading
import traceback
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str  # still percent-encoded
    query: dict
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))

    def __str__(self):
        """What `fail` and `seen` search."""
        return f"{self.method} {self.path} {self.query} {self.body.decode(errors='replace')}"


@dataclass
class Reply(Exception):
    """Return it or raise it. A body that is not bytes is sent as JSON."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)


HANG_UP = Reply(0)  # closes the connection without an answer


@dataclass
class _Fault:
    pattern: str
    reply: Reply
    after: int
    times: float


def route(method, pattern):
    """The method is given the request and the pattern's groups, and returns a `Reply` or the body of a 200."""

    def mark(function):
        function.route = method, re.compile(pattern)
        return function

    return mark


_PORTS_USED = set()


def _on_a_new_port():
    """A port can be part of a namespace, where an earlier test's lineage would be waiting on the shared server."""
    while True:
        server = ThreadingTCPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)  # asks no name server
        server.server_bind()
        if (port := server.server_address[1]) not in _PORTS_USED:
            _PORTS_USED.add(port)
            return server
        server.server_close()


class StandIn:
    """Answers one request at a time. On leaving, it fails the test if a handler crashed or a request had no route."""

    def __init__(self):
        self.requests, self._faults, self._mistakes = [], [], []
        self._turn = threading.Lock()
        self._server = _on_a_new_port()
        self._server.standin, self._server.daemon_threads, self._server.request_queue_size = self, True, 128
        self._server.server_activate()
        self.host = f"127.0.0.1:{self._server.server_address[1]}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self._mistakes, "\n".join(self._mistakes)

    def fail(self, pattern, reply, *, after=0, times=1):
        """Gives `reply` to requests that match, once `after` of them have passed. With `times=None`, until `mend`."""
        self._faults.append(_Fault(pattern, reply, after, float("inf") if times is None else times))

    def mend(self):
        self._faults.clear()

    @property
    def faults_left(self):
        """Faults that no request has met yet, so that a test can tell that its own were not in vain."""
        return [fault.pattern for fault in self._faults if 0 < fault.times < float("inf")]

    def seen(self, pattern):
        return [request for request in self.requests if re.search(pattern, str(request))]

    def admit(self, request):
        """Override it to check credentials, and raise a `Reply` to refuse."""

    def _answer(self, request):
        with self._turn:
            self.requests.append(request)
            try:
                answer = self._fault(request) or self.admit(request) or self._dispatch(request)
            except Reply as reply:
                return reply
            except Exception:
                self._mistakes.append(f"{request}\n{traceback.format_exc()}")
                return Reply(418, b"the stand-in could not answer")
            return answer if isinstance(answer, Reply) else Reply(200, answer)

    def _fault(self, request):
        for fault in self._faults:
            if fault.times and re.search(fault.pattern, str(request)):
                if not fault.after:
                    fault.times -= 1
                    return fault.reply
                fault.after -= 1
        return None

    def _dispatch(self, request):
        for name in dir(type(self)):
            method, pattern = getattr(getattr(type(self), name), "route", (None, None))
            if method == request.method and (match := pattern.fullmatch(request.path)):
                return getattr(self, name)(request, *(group and unquote(group) for group in match.groups()))
        raise LookupError("no route")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        address, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, address.path, dict(parse_qsl(address.query)), self.headers, body)
        reply = self.server.standin._answer(request)
        if reply is HANG_UP:
            self.close_connection = True
            return
        is_json = not isinstance(reply.body, bytes)
        content = json.dumps(reply.body).encode() if is_json else reply.body
        headers = {"Content-Type": "application/json" if is_json else "text/plain", "Content-Length": len(content)}
        self.send_response(reply.status)
        for name, value in (headers | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
        # A Content-Length of the reply's own plays a download that breaks off.
        self.close_connection |= "Content-Length" in reply.headers

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def log_message(self, *_):
        pass
