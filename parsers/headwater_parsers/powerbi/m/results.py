"""What an M expression evaluates to, when data is left out and only its origins are kept."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from headwater_parsers.bi.values import Value, doubtful, merged
from headwater_parsers.powerbi.m.tables import Table


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    """The `_` of an `each` over a table or, if `picked`, one row chosen from it."""

    table: Table
    picked: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Closure:
    call: Callable[[Sequence["Result"]], "Result"]
    text: str
    library: bool = False  # a function or constant of M's own, which `text` names


@dataclass(frozen=True, slots=True, eq=False)
class Template:
    """Text with some parts that are known only when the query runs."""

    parts: tuple[str | Value, ...]


@dataclass(frozen=True, slots=True)
class Place:
    """A system, or a level within it, on the way to a table."""

    namespace: str
    path: tuple[str, ...] = ()


# A `Value` stands for anything whose content is unknown, and `NOTHING` for such a thing that no source feeds.
Constant = str | float | bool | None
Result = Constant | Sequence["Result"] | Mapping[str, "Result"] | Value | Table | Row | Closure | Template | Place


class Unfollowable(Exception):
    """A step's arguments are not of a form whose effect is certain. The message ends a sentence."""

    def doubt(self, step: str) -> Value:
        return doubtful("unsupported_step", f"{step} cannot be followed: {self}.")


def value_of(result: Result) -> Value:
    """All that it depends on."""
    values, waiting, seen = [], [result], set()
    for one in waiting:
        if id(one) in seen:
            continue
        seen.add(id(one))
        if isinstance(one, Value):
            values.append(one)
        elif isinstance(one, Table | Row):
            values.append((one if isinstance(one, Table) else one.table).whole())
        elif isinstance(one, Place):
            detail = f"Its query stops at {'.'.join(one.path) or one.namespace}, short of a table."
            values.append(doubtful("unresolved_name", detail))
        elif isinstance(one, list | dict | Template):
            waiting += one.parts if isinstance(one, Template) else one.values() if isinstance(one, dict) else one
    return merged(values)


def table_of(result: Result) -> Table:
    if isinstance(result, Table):
        return result
    value = value_of(result)
    if value.links and not value.doubts:
        value = merged([value, doubtful("unsupported_step", "Its query builds a table from lists or records.")])
    return Table.opaque(value)


def applied(function: Result, *arguments: Result) -> Result:
    if isinstance(function, Closure):
        return function.call(arguments)
    return merged(map(value_of, (function, *arguments))).used("TRANSFORMATION")


def text_of(result: Result) -> str:
    if not isinstance(result, str):
        raise Unfollowable("a name in it is computed when the query runs")
    return result


def names_of(result: Result) -> list[str]:
    """One name, or a list of them."""
    return [text_of(item) for item in (result if isinstance(result, list) else [result])]


def entries_of(result: Result) -> list[list[Result]]:
    """One list such as {old, new}, or a list of them."""
    if not isinstance(result, list):
        raise Unfollowable("its list of columns is computed when the query runs")
    entries = result if all(isinstance(entry, list) for entry in result) else [result]
    if not all(len(entry) > 1 for entry in entries):
        raise Unfollowable("its list of columns is not of the documented form")
    return entries
