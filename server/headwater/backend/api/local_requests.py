"""Refuse a request that may have come from another machine or site. Only a server with no API key needs this.

Such a server listens on loopback and treats every caller as an admin. A reverse proxy on the same machine, or a web
page that the user has open, would extend that to strangers.
"""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import psutil
from starlette.types import Scope

from headwater.model.errors import Forbidden
from headwater.model.loopback import is_loopback
from headwater.model.server_urls import http_url

# From version 1.29.7, nginx forwards a request that has no body exactly as a local client could have sent it. However,
# when a response has this header, nginx discards the response and requests the given path instead. Clients ignore it.
NGINX_REFUSAL_PATH = "/api/refused-proxy"
NGINX_REDIRECT_HEADER = (b"x-accel-redirect", NGINX_REFUSAL_PATH.encode())

_NGINX_PROGRAM = re.compile(r"nginx|openresty|angie|tengine")
_PROXY_HEADER = re.compile(
    rb"via|cdn-loop|(.+-)?forwarded(-.+)?|.+-(real|client|connecting)-ip|(x-original|x-envoy|tailscale)-.+"
)


async def check_is_local(scope: Scope, headers: dict[bytes, bytes], allowed_origins: tuple[str, ...]) -> None:
    """Raise `Forbidden` unless the request seems to come straight from a program or a page on this machine."""
    if scope["http_version"] == "1.0":
        reason: str | None = "the request uses HTTP/1.0, as the nginx proxy does"
    else:
        reason = _sign_of_proxy(tuple(headers), headers.get(b"connection", b"")) or _sign_of_other_site(
            headers.get(b"host", b""), headers.get(b"origin"), allowed_origins
        )
    if not reason and _may_be_a_write_from_nginx(scope["method"], headers):
        reason = await asyncio.to_thread(_sign_of_nginx_process, scope["client"][1], scope["server"][1])
    if reason:
        raise Forbidden(explain_refusal(scope, reason))


def _may_be_a_write_from_nginx(method: str, headers: dict[bytes, bytes]) -> bool:
    """Recognise a write with no body, which nginx and curl send alike. Discarding its answer would not undo it."""
    if method in ("GET", "HEAD") or b"content-length" in headers:
        return False
    return next(iter(headers), b"") == b"host" and headers.get(b"connection", b"").lower() != b"keep-alive"


def _sign_of_nginx_process(client_port: int, server_port: int) -> str | None:
    """Ask the operating system which program holds the other end of the connection.

    Another user's sockets are hidden, and nginx usually runs as another user. An unknown program is therefore refused.
    """
    for pid, local, remote in _tcp_connections():
        if pid and remote and (local.port, remote.port) == (client_port, server_port):
            with suppress(psutil.Error):
                is_nginx = _NGINX_PROGRAM.match(psutil.Process(pid).name())
                return "the request came through the nginx proxy" if is_nginx else None
    return (
        "this write has no body and comes from another user's program, which may be the nginx proxy. "
        "If it is not, add the header `Connection: keep-alive`"
    )


def _tcp_connections() -> Iterator[tuple[int | None, Any, Any]]:
    """Yield the process, the local address and the remote address of each socket.

    Asking each process in turn is the last resort, because Linux would read the machine's whole table for each.
    """
    try:
        yield from ((one.pid, one.laddr, one.raddr) for one in psutil.net_connections("tcp"))
    except psutil.AccessDenied:  # macOS gives the whole table only to root.
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                yield from ((process.pid, one.laddr, one.raddr) for one in process.net_connections("tcp"))


def explain_refusal(scope: Scope, reason: str) -> str:
    """Add the remedy to `reason`. Its command has the server's own address, as HEADWATER_URL may be the proxy's."""
    url = http_url(*scope["server"])
    return (
        f"{reason}. This server has no API key yet, so it answers only direct requests from its own machine. "
        f"On that machine, run `headwater key create root --role admin --url {url}`, and use the key that it prints."
    )


@lru_cache(maxsize=64)
def _sign_of_proxy(header_names: tuple[bytes, ...], connection: bytes) -> str | None:
    for name in header_names:
        if _PROXY_HEADER.fullmatch(name):
            return f"the request has the header {name[:200].decode('latin-1').title()}, which a proxy adds"
    # nginx writes Host, Connection and Content-Length itself, ahead of the caller's headers, and never asks to keep the
    # connection alive. HTTP libraries either ask for that, or put another header before the length.
    first_names = [name for name in header_names if name != b"connection"][:2]
    if first_names == [b"host", b"content-length"] and connection.lower() != b"keep-alive":
        return "the request's headers begin with Host and Content-Length, as those of the nginx proxy do"
    return None


@lru_cache(maxsize=64)
def _sign_of_other_site(host: bytes, origin: bytes | None, allowed_origins: tuple[str, ...]) -> str | None:
    authority = host.decode("latin-1").lower()
    try:
        is_local = is_loopback(urlsplit(f"//{authority}").hostname or "localhost")
    except ValueError:
        is_local = False
    if not is_local:
        return f"the Host {authority[:200]!r} is not a loopback address"
    origin_text = origin.decode("latin-1") if origin is not None else None
    if origin_text is not None and origin_text.lower() != f"http://{authority}" and origin_text not in allowed_origins:
        return f"the Origin {origin_text[:200]!r} is another site"
    return None
