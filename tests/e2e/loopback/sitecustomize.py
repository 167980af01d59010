"""Loaded by each of the producers' interpreters: it refuses, and records, any address but loopback's."""

import os
import sys

_LOOPBACK = {"127.0.0.1", "::1", "localhost"}


def _only_loopback(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else None  # else a Unix socket
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    else:
        return
    if host is not None and os.fsdecode(host) not in _LOOPBACK:
        with open(os.environ["SHOP_STRAYS"], "a") as strays:  # noqa: PTH123
            print(event, repr(host), *sys.argv[:3], file=strays)
        raise PermissionError(f"{host!r} is not loopback")


sys.addaudithook(_only_loopback)
