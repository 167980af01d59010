"""Decode JSON as producers really write it, and say where it is wrong."""

import json
from typing import Any

import orjson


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


def check_depth(value: Any, limit: int) -> None:
    level = [value]
    for _ in range(limit):
        members = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [member for group in members for member in group if isinstance(member, dict | list)]
        if not level:
            return
    raise BadDocument(f"the JSON is nested deeper than the limit of {limit} levels")
