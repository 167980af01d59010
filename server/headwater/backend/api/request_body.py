"""Read a request's body within the limits on size, speed and nesting, and decode it."""

import asyncio
import re
import time
import zlib
from array import array
from itertools import accumulate
from typing import Any

import msgspec
from starlette.types import Message, Receive

from headwater.backend.api.validation_errors import as_invalid
from headwater.model.errors import Invalid, Overloaded, RequestError, TooLarge, TooSlow, Unsupported
from headwater.model.settings import Limits
from headwater_parsers.json_documents import BadDocument, decode

_GRACE_SECONDS = 10  # how far an upload may fall behind the minimum rate
# The server sets this key in a request's ASGI state once it has received the whole body.
BODY_COMPLETE_KEY = "has_arrived"
_MIN_BYTES_PER_SECOND = 64 * 2**10
_SMALL_BODY_BYTES = 128 * 2**10  # a body up to this size does not count against the memory budget
_MIN_BUDGET_BYTES = 16 * 2**20
_BYTES_PER_JSON_VALUE = 8
_GZIP_WBITS = 16 + zlib.MAX_WBITS
_NON_PUNCTUATION = bytes(set(range(256)) - set(b'"[]{},'))
# As signed bytes, an opening bracket becomes +1 and a closing bracket -1.
_DEPTH_CHANGES = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_BACKSLASH_OR_NUL_ESCAPE = re.compile(rb"\\\\|\\u0000")


class MemoryBudget:
    """The memory that all large request bodies share. Each counts from its first byte until its handler returns."""

    def __init__(self, limit: int) -> None:
        self.free_bytes = max(2 * limit, _MIN_BUDGET_BYTES)


class RequestBody:
    """The body of one request. A large body keeps its share of the memory budget until `release` is called."""

    __slots__ = ("_budget", "_has_arrived", "_headers", "_limit", "_receive", "_reserved_bytes")

    def __init__(
        self, receive: Receive, headers: dict[bytes, bytes], limit: int, budget: MemoryBudget, has_arrived: bool
    ) -> None:
        self._receive, self._headers, self._limit, self._budget, self._reserved_bytes = (
            receive,
            headers,
            limit,
            budget,
            0,
        )
        self._has_arrived = has_arrived

    async def read(self) -> bytes:
        """Return the whole body, decompressed. Raise a `RequestError` if it is malformed or breaks a limit."""
        encoding = self._headers.get(b"content-encoding", b"identity").strip().lower()
        if encoding not in (b"identity", b"", b"gzip", b"x-gzip"):
            encoding_text = encoding.decode("latin-1")[:50]
            raise Unsupported(f"Content-Encoding {encoding_text!r} is not supported; send gzip or none")
        body = await self._read_raw()
        if encoding.endswith(b"gzip"):
            self._reserve(len(body := _gunzip(body, self._limit)))
        _check_value_count(body, self._limit // _BYTES_PER_JSON_VALUE)
        return body

    def release(self) -> None:
        """Return this body's share to the memory budget."""
        self._budget.free_bytes += self._reserved_bytes
        self._reserved_bytes = 0

    async def _read_raw(self) -> bytes:
        content_length = self._headers.get(b"content-length", b"0")
        size = int(content_length) if content_length.isdigit() and len(content_length) < 20 else 0
        chunks: list[bytes] = []
        received, more_body, started = 0, True, time.monotonic()
        while more_body and max(size, received) <= self._limit:
            message = await (self._receive() if self._has_arrived else self._receive_with_timeout(started, received))
            if message["type"] != "http.request":
                raise RequestError("the client hung up before the body was complete")
            chunks.append(message.get("body", b""))
            self._reserve(received := received + len(chunks[-1]))
            more_body = message.get("more_body", False)
        if max(size, received) > self._limit:
            raise TooLarge(f"the body is over the limit of {self._limit:,} bytes; send it in smaller requests")
        return chunks[0] if len(chunks) == 1 else b"".join(chunks)

    async def _receive_with_timeout(self, started: float, received: int) -> Message:
        try:
            async with asyncio.timeout(started + _GRACE_SECONDS + received / _MIN_BYTES_PER_SECOND - time.monotonic()):
                return await self._receive()
        except TimeoutError:
            raise TooSlow(f"the body stalled after {received:,} bytes") from None

    def _reserve(self, size: int) -> None:
        """Raise this body's share of the budget to `size` bytes, or raise `Overloaded` if too few are free."""
        if size > _SMALL_BODY_BYTES:
            if size - self._reserved_bytes > self._budget.free_bytes:
                raise Overloaded("the server is busy with other large requests")
            self._budget.free_bytes -= size - self._reserved_bytes
            self._reserved_bytes = size


def _check_value_count(body: bytes, max_values: int) -> None:
    """Refuse a body with too many JSON values. A body of only `[],` would decode to twenty times its size."""
    max_values = max(max_values, _SMALL_BODY_BYTES)
    if (
        len(body) > max_values
        and _count_characters(body, b",[{") > max_values
        and _count_characters(_punctuation(body), b",[{") > max_values
    ):
        raise TooLarge(f"the body holds over the limit of {max_values:,} JSON values; send it in smaller requests")


def check_nesting(body: bytes, limit: int) -> None:
    """Raise `Invalid` if JSON is nested more than `limit` levels deep.

    The check reads the raw bytes, because a typed decoder skips unknown keys however deeply their values are nested.
    """
    if _count_characters(body, b"[{") > limit:
        depth_changes = array("b", _punctuation(body).translate(_DEPTH_CHANGES, b","))
        if any(map(limit.__lt__, accumulate(depth_changes))):
            raise Invalid(f"the JSON is nested deeper than the limit of {limit} levels")


def _count_characters(text: bytes, characters: bytes) -> int:
    return sum(map(text.count, characters))


def _punctuation(body: bytes) -> bytes:
    """Return the brackets and commas of a JSON document that are outside its strings."""
    # Once escapes are removed, quotes alternate between opening and closing a string.
    punctuation = body.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NON_PUNCTUATION).replace(b'""', b"")
    outside_string, kept = True, []
    for start in range(0, len(punctuation), _SMALL_BODY_BYTES):
        pieces = punctuation[start : start + _SMALL_BODY_BYTES].split(b'"')
        kept.append(b"".join(pieces[not outside_string :: 2]))
        outside_string ^= len(pieces) % 2 == 0
    return b"".join(kept)


def decode_body(body: bytes, body_type: Any, limits: Limits) -> Any:
    """Decode a JSON body as `body_type`. Raise `Invalid` if it does not fit, or `RequestError` if it is not JSON."""
    check_nesting(body, limits.json_depth)
    if b"\\u0000" in body:  # Postgres cannot store NUL in text
        body = _BACKSLASH_OR_NUL_ESCAPE.sub(lambda match: rb"\ufffd" if match[0] == rb"\u0000" else match[0], body)
    try:
        try:
            return msgspec.json.decode(body, type=body_type)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            # Our own decoder is more lenient than msgspec's, and gives clearer errors.
            return msgspec.convert(decode(body), body_type)
    except msgspec.ValidationError as error:
        raise as_invalid(error, str(error)) from None
    except BadDocument as error:
        raise RequestError(str(error)) from None


def _gunzip(body: bytes, limit: int) -> bytes:
    members: list[bytes] = []
    remaining_bytes = limit
    while body:
        stream = zlib.decompressobj(_GZIP_WBITS)
        try:
            members.append(stream.decompress(body, remaining_bytes + 1))
        except zlib.error as error:
            raise RequestError(f"Content-Encoding is gzip, but the body is not: {error}") from None
        if (remaining_bytes := remaining_bytes - len(members[-1])) < 0:
            raise TooLarge(f"the body is over the limit of {limit:,} bytes once decompressed")
        if not stream.eof:
            raise RequestError("the gzip body is cut short")
        if len(members) > 1000:
            raise RequestError("the gzip body has over 1,000 members")
        body = stream.unused_data
    return b"".join(members)
