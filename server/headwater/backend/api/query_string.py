"""Decode a request's query string as the struct that its handler takes."""

from collections.abc import Mapping
from datetime import datetime
from difflib import get_close_matches
from functools import cache
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from headwater.backend.api.validation_errors import as_invalid
from headwater.backend.ingest.validation import to_utc
from headwater.model.errors import Invalid
from headwater_parsers.names import replace_nul
from headwater_parsers.times import parse_time


class NoQuery(msgspec.Struct, frozen=True):
    """The query of a route that takes no parameters."""


def decode_query(query_string: bytes, query_type: Any, *, ignore_unknown: bool = False) -> Any:
    """Return the query as `query_type`, or raise `Invalid`.

    An unknown parameter is refused, and so is one with two different values. If either were dropped, the caller would
    take the answer for a filtered one. An empty value counts as left out, unless the type forbids unknown fields.
    """
    types = _parameter_types(query_type)
    values: dict[str, Any] = {}
    for name, text in parse_qsl(query_string.decode(errors="replace"), keep_blank_values=True):
        if name not in types:
            if not ignore_unknown:
                raise Invalid(_describe_unknown(name[:100], list(types)))
        elif text or query_type.__struct_config__.forbid_unknown_fields:
            value = _convert(replace_nul(text), name, types[name])
            if values.setdefault(name, value) != value:
                raise Invalid(f"in the query: `{name}` is given twice, and it takes one value")
    try:
        return msgspec.convert(values, query_type, strict=False)
    except msgspec.ValidationError as error:
        raise as_invalid(error, f"in the query: {str(error).replace('`$.', '`')}") from None


@cache
def _parameter_types(query_type: Any) -> Mapping[str, Any]:
    return {parameter.encode_name: parameter.type for parameter in msgspec.structs.fields(query_type)}


def _describe_unknown(name: str, known: list[str]) -> str:
    problem = f"in the query: `{name}` is not a parameter of this route"
    if not known:
        return f"{problem}, which takes none"
    nearest = " or ".join(f"`{match}`" for match in get_close_matches(name.lower(), known))
    advice = f"did you mean {nearest}? It takes" if nearest else "it takes"
    return f"{problem}; {advice} {', '.join(sorted(known))}"


def _convert(text: str, name: str, parameter_type: Any) -> str | datetime:
    if parameter_type in (bool, bool | None):
        return text.lower()
    if parameter_type not in (datetime, datetime | None):
        return text
    head, _, zone = text.rpartition(" ")
    try:
        # The plus sign of a UTC offset arrives as a space if the client did not percent-encode it.
        return to_utc(parse_time(f"{head}+{zone}" if "T" in head and zone[:1].isdigit() else text), name)
    except ValueError as error:
        raise Invalid(f"{name}: {error}", field=name) from None
