"""Name a warehouse's table from what a BI tool's connection says of it."""

import re
from collections.abc import Sequence

from headwater_parsers.bi.values import Value, doubtful
from headwater_parsers.claims import Ref
from headwater_parsers.names import join_name, normalise, normalise_namespace
from headwater_parsers.platforms import platform_of


def namespace_of(scheme: str, server: str, port: str = "") -> str | None:
    """None if it needs a server and has none."""
    if scheme == "bigquery":
        return scheme
    host = re.sub(r"(?i)\A(?:https?://|tcp:)", "", server.strip()).partition("/")[0]
    if scheme == "mssql":
        host = re.sub(r"\s*,\s*", ":", host)
    if port.isdecimal() and int(port) and ":" not in host and platform_of(scheme).port:
        host += f":{port}"
    return normalise_namespace(f"{scheme}://{host}") if host and not host.startswith(":") else None


def table_in(namespace: str, parts: Sequence[str | None]) -> Ref | None:
    """None unless the last parts make a full name."""
    depth = platform_of(namespace).depth
    own = [part for part in parts[-depth:] if part]
    return normalise(Ref(namespace, join_name(own))) if len(own) == depth else None


def file_at(path: str) -> Ref:
    return normalise(Ref("file", path.replace("\\", "/")))


def unsupported_source(what: str) -> Value:
    return doubtful("unsupported_source", f"It reads through {what}, whose tables Headwater cannot name.")
