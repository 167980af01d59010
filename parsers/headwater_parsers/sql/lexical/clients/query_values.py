r"""Follow the variables that a client fills from a query, as psql's `\gset` and the NEW_VALUE of SQL*Plus do.

The query's row is kept in a temp table, which each use of a variable as a value then reads:

    SELECT max(id) AS high FROM orders \gset
    INSERT INTO marks (id) VALUES (:high);
    -> CREATE TEMP TABLE client_row_0 AS SELECT max(id) AS high FROM orders;
       INSERT INTO marks (id) VALUES ((SELECT high FROM client_row_0));
"""

import re
from collections.abc import Mapping

_READS_TABLE = re.compile(r"\bfrom\s+(?!(?:sys\.)?dual\b)", re.IGNORECASE)
_RESULT_NAME = re.compile(
    r"""(?<![\w:&$#])([^\W\d]\w*)"?\s*(?:,|\bfrom\b)|\bselect\s+(\w+)\((?:[^()]|\([^()]*\))*\)\s*from\b""",
    re.IGNORECASE,
)
_TAKES_VALUES = re.compile(r"\s*(?:select|with|insert|update|delete|merge|begin|declare|create\b[^;]*\bselect)\b", re.I)
_BEFORE_VALUE = re.compile(r"(?:[-+*/(,=<>|]|\b(?:select|when|then|else|between|and|like))\s*\Z", re.IGNORECASE)


def result_names(query: str) -> set[str]:
    """Return the names, in lower case, that seem to be those of the columns of a query that reads a table."""
    found = _RESULT_NAME.findall(query) if _READS_TABLE.search(query) else ()
    return {(name or function).lower() for name, function in found}


class QueryValues:
    """The variables of one script that hold a value from a query."""

    def __init__(self) -> None:
        self.subqueries: dict[str, str] = {}  # by variable
        self._tables = 0

    def keep(self, columns: Mapping[str, str]) -> str:
        """Give each variable its column of a new temp table, and return the name of that table."""
        table, self._tables = f"client_row_{self._tables}", self._tables + 1
        self.subqueries |= {variable: f"(SELECT {column} FROM {table})" for variable, column in columns.items()}
        return table

    def value(self, variable: str, statement: str, preceding: str) -> str | None:
        """Return a variable's subquery, unless it is used where only a name or a literal can be."""
        subquery = self.subqueries.get(variable)
        return subquery if subquery and _BEFORE_VALUE.search(preceding) and _TAKES_VALUES.match(statement) else None
