"""Read the values of one row, whether a driver typed them or a file holds them as text."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import Any

import orjson

from headwater_parsers.times import AmbiguousTime, parse_time

# Keyed by `column_name`.
Row = Mapping[str, Any]

_NULLS = frozenset({"", "NULL", "null", "\\N", "<null>", "[NULL]", "(null)", "NaN", "NaT", "#N/A"})
_TRUE = frozenset({"true", "t", "yes", "y", "1", "on"})
_FALSE = frozenset({"false", "f", "no", "n", "0", "off"})
_ROUNDED = re.compile(r"-?\d(?:[.,]\d+)?[eE]\+\d\d?")
_GROUPED = re.compile(r"-?\d{1,3}([,. '\xa0\u202f])\d{3}(?:\1\d{3})*")
_WHOLE = re.compile(r"(-?\d+)[.,]00?")


class RowError(ValueError):
    """One row cannot be read. The message names the column and the value."""


@lru_cache(maxsize=4096)
def column_name(heading: str) -> str:
    """`query_text` for QUERY_TEXT, `Query Text`, queryText and their like."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID\b)", "_", heading).lower()))


def normalised(row: Mapping[str, Any]) -> dict[str, Any]:
    return {column_name(heading): value for heading, value in row.items()}


def text(row: Row, *columns: str) -> str | None:
    """The first of these columns that is not null, without the space around it."""
    for column in columns:
        if (value := row.get(column)) is not None:
            if not isinstance(value, str):
                if isinstance(value, dict | list):
                    raise RowError(f"{column} holds a {type(value).__name__} where text was expected")
                value = str(value)
            if (value := value.rstrip("\0").strip()) not in _NULLS:
                return str(value)
    return None


def name(row: Row, *columns: str) -> str:
    """A name that the row must have. A table or a column may well be called `null`."""
    for column in columns:
        if isinstance(value := row.get(column), str | int) and (found := str(value).strip()):
            return found
    raise RowError(f"{next((column for column in columns if column in row), columns[0])} is empty")


def identifier(row: Row, *columns: str) -> str | None:
    """An id as text. One that a spreadsheet has rounded is refused, since it would be mistaken for its neighbours."""
    value = text(row, *columns)
    if value is None or value.isalnum() or "-" in value[1:]:
        return value
    if _ROUNDED.fullmatch(value):
        column = next(column for column in columns if text(row, column))
        raise RowError(f"{column} is {value}, which was rounded on saving; export it again with that column as text")
    if whole := _WHOLE.fullmatch(value):
        return whole[1]
    grouped = _GROUPED.fullmatch(value)
    return value.replace(grouped[1], "") if grouped and (grouped[1] != "." or value.count(".") > 1) else value


def integer(row: Row, *columns: str) -> int | None:
    value = text(row, *columns)
    if (
        value
        and _ROUNDED.fullmatch(value)
        and (number := float(value.replace(",", "."))) < 1000
        and number.is_integer()
    ):
        return int(number)  # too small to have lost a digit
    value = identifier(row, *columns)
    try:
        return None if value is None else int(value)
    except ValueError:
        raise RowError(
            f"{next(c for c in columns if text(row, c))} is {str(value)[:40]!r}, not a whole number"
        ) from None


def flag(row: Row, *columns: str) -> bool | None:
    value = identifier(row, *columns)
    if value is None:
        return None
    if value.lower() not in _TRUE and value.lower() not in _FALSE:
        raise RowError(f"{next(c for c in columns if text(row, c))} is {value[:40]!r}, neither true nor false")
    return value.lower() in _TRUE


def moment(row: Row, *columns: str, zone: tzinfo = UTC) -> datetime | None:
    for column in columns:
        value = row.get(column)
        if isinstance(value, datetime):
            return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
        if value is not None and (spelled := text(row, column)):
            try:
                return parse_time(spelled, zone=zone)
            except AmbiguousTime as error:
                raise RowError(f"{column}: {error} (see --date-order and --timezone)") from None
            except ValueError as error:
                raise RowError(f"{column}: {error}") from None
    return None


def document(row: Row, column: str) -> Any:
    """A column of JSON, which may have arrived as its text."""
    value = row.get(column)
    if not isinstance(value, str):
        return value
    try:
        return None if value.strip() in _NULLS else orjson.loads(value)
    except orjson.JSONDecodeError as error:
        raise RowError(f"{column} is not JSON: {error.msg}") from None


def documents(row: Row, column: str) -> list[dict[str, Any]]:
    """The objects in a column of JSON that holds one or several."""
    return objects(document(row, column))


def objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def record(row: Row, column: str, *members: str) -> Row:
    """A struct column, whether it came nested, as JSON, or flattened into a column for each member."""
    if nested := documents(row, column):
        return normalised(nested[0])
    return {member: row.get(f"{column}_{member}") for member in members}
