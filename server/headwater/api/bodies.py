"""Read a request's body within the limits, and decode it."""

import re
import zlib
from typing import Any

import msgspec
from starlette.types import Receive

from headwater.problems import Invalid, Problem, TooLarge, Unsupported
from headwater.settings import Limits
from headwater_parsers.documents import BadDocument, check_depth, decode

_GZIP = 16 + zlib.MAX_WBITS
_ESCAPE = re.compile(rb"\\\\|\\u0000")


async def read_body(receive: Receive, headers: dict[bytes, bytes], limit: int) -> bytes:
    encoding = headers.get(b"content-encoding", b"identity").strip().lower()
    if encoding not in (b"identity", b"", b"gzip", b"x-gzip"):
        raise Unsupported(f"Content-Encoding {encoding.decode('latin-1')[:50]!r} is not supported; send gzip or none")
    declared = headers.get(b"content-length", b"0")
    size = int(declared) if declared.isdigit() and len(declared) < 20 else 0
    chunks: list[bytes] = []
    received, more = 0, True
    while more and max(size, received) <= limit:
        message = await receive()
        if message["type"] != "http.request":
            raise Problem("the client hung up before the body was complete")
        chunks.append(message.get("body", b""))
        received += len(chunks[-1])
        more = message.get("more_body", False)
    if max(size, received) > limit:
        raise TooLarge(f"the body is over the limit of {limit:,} bytes; send it in smaller requests")
    body = chunks[0] if len(chunks) == 1 else b"".join(chunks)
    return _gunzip(body, limit) if encoding.endswith(b"gzip") else body


def decode_as(body: bytes, kind: Any, limits: Limits) -> Any:
    if b"\\u0000" in body:  # Postgres holds no NUL in text
        body = _ESCAPE.sub(lambda match: rb"\ufffd" if match[0] == rb"\u0000" else match[0], body)
    try:
        try:
            return msgspec.json.decode(body, type=kind)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            document = decode(body)  # which is more lenient, and says better what is wrong
            check_depth(document, limits.json_depth)
            return msgspec.convert(document, kind)
    except msgspec.ValidationError as error:
        raise Invalid(str(error)) from None
    except BadDocument as error:
        raise Problem(str(error)) from None


def _gunzip(body: bytes, limit: int) -> bytes:
    members: list[bytes] = []
    room = limit
    while body:
        stream = zlib.decompressobj(_GZIP)
        try:
            members.append(stream.decompress(body, room + 1))
        except zlib.error as error:
            raise Problem(f"Content-Encoding is gzip, but the body is not: {error}") from None
        if (room := room - len(members[-1])) < 0:
            raise TooLarge(f"the body is over the limit of {limit:,} bytes once decompressed")
        if not stream.eof:
            raise Problem("the gzip body is cut short")
        if len(members) > 1000:
            raise Problem("the gzip body has over 1,000 members")
        body = stream.unused_data
    return b"".join(members)
