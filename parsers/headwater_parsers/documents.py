"""Decode JSON as producers really write it, and say where it is wrong."""

import json
from collections.abc import Container, Iterable
from typing import Any

import msgspec
import orjson
from msgspec import Raw

_DEEPEST = 254  # levels that orjson writes
_one_level = msgspec.json.Decoder(dict[str, Raw] | list[Raw] | str).decode


class BadDocument(ValueError):
    """Input that cannot be used. The message names the cause and the place."""


def decode(raw: bytes) -> Any:
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError as error:
        if not raw.strip():
            raise BadDocument("the body is empty; expected JSON") from None
        try:
            # Python's own encoder writes NaN and halves of surrogate pairs, and some editors a byte order mark.
            value = json.loads(raw.decode("utf-8-sig"), parse_constant=lambda _: None)
            return orjson.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        except (ValueError, RecursionError):
            raise BadDocument(f"the body is not valid JSON in UTF-8: {error}") from None


def decode_but(raw: bytes, keys: Container[str]) -> Any:
    """As `decode`, but these members of an object may be left `Raw`: they are then checked, and cost a fifth."""
    try:
        if isinstance(members := _one_level(raw if raw.isascii() else raw.decode()), dict):
            return {key: value if key in keys else orjson.loads(memoryview(value)) for key, value in members.items()}
    except (msgspec.DecodeError, ValueError, RecursionError):
        pass
    return decode(raw)


def opened(value: Any, sought: Iterable[bytes]) -> Any:
    """A `Raw` value that holds a sought word, as its members, which are `Raw` in turn. Any other value as it is."""
    return _one_level(value) if isinstance(value, Raw) and any(map(bytes(value).__contains__, sought)) else value


def encode(value: Any, max_depth: int) -> bytes:
    """Compact JSON with no needless escape."""
    try:
        text = orjson.dumps(value)
        if text.count(b"[") + text.count(b"{") > max_depth:
            for _ in range(
                _DEEPEST - max_depth
            ):  # wrapped in lists, a value meets orjson's limit just as it meets ours
                value = [value]
            orjson.dumps(value)
    except orjson.JSONEncodeError:
        raise too_deep(min(max_depth, _DEEPEST)) from None
    return text


def too_deep(limit: int) -> BadDocument:
    return BadDocument(f"the JSON is nested deeper than the limit of {limit} levels")


def check_depth(value: Any, limit: int) -> None:
    level = [value]
    for _ in range(limit):
        members = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [member for group in members for member in group if isinstance(member, dict | list)]
        if not level:
            return
    raise too_deep(limit)
