"""Turn a typed function that returns SQL into one that runs it, so that mypy checks every call.

    @fetch_rows
    def get(*, hashes: Keys[bytes]) -> str:
        return "SELECT hash, body FROM content WHERE hash = ANY ($hashes::bytea[])"

    rows = await get(db, hashes=wanted)

`$hashes` stands for the argument of that name, which is sent as a parameter and never becomes part of the text. For an
argument that holds several rows, `$rows.name` is the array of their `name` attributes and `$rows.0` is the array of
their first items. For an argument that is one named tuple, `$filter.name` is that attribute. The decorated function is
called only once, to get its text, so its body cannot use its arguments.

If a query uses `$as_of` and has no such argument, it gets the time that the connection answers for.
"""

import inspect
import re
from collections.abc import Callable, Iterable
from operator import attrgetter, itemgetter
from typing import Annotated, Any, Generic, ParamSpec, TypeVar, cast, get_origin

from headwater.backend.store.database import DbConnection, Row

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

# The writer runs dozens of queries for each batch, and most have nothing to do. So a query is skipped, and gives no
# rows, when an argument of one of these two types is empty.
Keys = Annotated[Iterable[T], "skip the query if empty"]
Rows = Annotated[Iterable[T], "skip the query if empty"]

_PLACEHOLDER = re.compile(r"\$([a-z_]\w*(?:\.\w+)*)")


class NamedQuery(Generic[P, R]):
    """A query that is called with a connection and keyword arguments."""

    def __init__(self, definition: Callable[P, str], result: Callable[[list[Row]], R]) -> None:
        self.__doc__ = definition.__doc__
        self.parameters = inspect.signature(definition).parameters
        text = cast("Callable[..., str]", definition)(**dict.fromkeys(self.parameters))
        self.placeholders: list[str] = list(dict.fromkeys(_PLACEHOLDER.findall(text)))
        self.sql = _PLACEHOLDER.sub(lambda match: f"${self.placeholders.index(match[1]) + 1}", text)
        self._result = result
        self._defaults = {name: p.default for name, p in self.parameters.items() if p.default is not p.empty}
        self._skip_if_empty = [name for name, p in self.parameters.items() if get_origin(p.annotation) is Annotated]
        self._follows_connection = "as_of" in self.placeholders and "as_of" not in self.parameters
        self._sources = [self._source_of(placeholder) for placeholder in self.placeholders]

    async def __call__(self, db: DbConnection, /, *args: P.args, **kwargs: P.kwargs) -> R:
        arguments: dict[str, Any] = self._defaults | kwargs
        if args or arguments.keys() != self.parameters.keys():
            raise TypeError(f"the query takes the keyword arguments {', '.join(self.parameters)}")
        if self._follows_connection:
            arguments["as_of"] = db.as_of
        for name in self._skip_if_empty:
            arguments[name] = list(arguments[name])
            if not arguments[name]:
                return self._result([])
        values = [pick(arguments[name]) if pick else arguments[name] for name, pick in self._sources]
        if self._result is _nothing:  # unlike `fetch`, `execute` also takes a script of several statements
            await db.raw.execute(self.sql, *values)
            return self._result([])
        return self._result(await db.raw.fetch(self.sql, *values))

    def _source_of(self, placeholder: str) -> tuple[str, Callable[[Any], Any] | None]:
        """Return the argument that a placeholder names, and the function that picks its part of that, if any."""
        name, _, part = placeholder.partition(".")
        if not part:
            return name, None
        pick = itemgetter(int(part)) if part.isdigit() else attrgetter(part)
        is_one_tuple = hasattr(self.parameters[name].annotation, "_fields")
        return name, pick if is_one_tuple else lambda rows: list(map(pick, rows))


def fetch_rows(definition: Callable[P, str]) -> NamedQuery[P, list[Row]]:
    """Define a query that returns all its rows."""
    return NamedQuery(definition, lambda rows: rows)


def fetch_row(definition: Callable[P, str]) -> NamedQuery[P, Row | None]:
    """Define a query that returns its first row, or None."""
    return NamedQuery(definition, lambda rows: rows[0] if rows else None)


def fetch_column(definition: Callable[P, str]) -> NamedQuery[P, list[Any]]:
    """Define a query that returns the values of its first column."""
    return NamedQuery(definition, lambda rows: [row[0] for row in rows])


def fetch_value(definition: Callable[P, str]) -> NamedQuery[P, Any]:
    """Define a query that returns the first value of its first row, or None."""
    return NamedQuery(definition, lambda rows: rows[0][0] if rows else None)


def execute(definition: Callable[P, str]) -> NamedQuery[P, None]:
    """Define a query that returns nothing. If it has no arguments, it may hold several statements."""
    return NamedQuery(definition, _nothing)


def _nothing(_: list[Row]) -> None:
    return None
