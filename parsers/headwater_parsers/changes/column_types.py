"""Tell whether SQL that worked with one type of column still works with another.

Types are compared by family, such as integer or text, and by size. What cannot be shown to work is taken to fail.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from math import inf
from typing import Literal

from sqlglot import exp

from headwater_parsers.sql.dialects import DIALECTS
from headwater_parsers.sql.text.grammar import silence_sqlglot

# What an expression asks of a column's type:
#   any:        nothing, as in GROUP BY or IS NULL.
#   arithmetic: any kind of number will do in place of another.
#   exact:      it may need the type that it has, as a function's argument does.
TypeDemand = Literal["any", "arithmetic", "exact"]

_NUMBERS, _TIMES = {"integer", "decimal", "float"}, {"date", "timestamp"}
_INTEGER_DIGITS = {
    "TINYINT": 3,
    "SMALLINT": 5,
    "SMALLSERIAL": 5,
    "INT": 10,
    "SERIAL": 10,
    "BIGSERIAL": 19,
    "BIGINT": 19,
}
_FLOAT_DIGITS = {"FLOAT": 7, "DOUBLE": 15}
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NullSafeEQ, exp.NullSafeNEQ)
_TAKE_ANY_TYPE = (exp.Ordered, exp.Group, exp.Rollup, exp.Cube, exp.Count, exp.Returning, exp.Concat, exp.Values)
_TAKE_ANY_NUMBER = (
    *_COMPARISONS,
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Neg, exp.Abs, exp.Between, exp.In, exp.Coalesce, exp.Cast),
    *(exp.Sum, exp.Avg, exp.Min, exp.Max),
)


@dataclass(frozen=True, slots=True)
class ColumnType:
    """A type, such that two spellings of it are equal."""

    family: str
    size: float = inf  # The most characters, or the most digits before the decimal point.
    text: str = field(default="", compare=False)
    scale: float = inf  # The most digits after the decimal point.


@lru_cache(maxsize=1024)
def parse_type(text: str | None, dialect: str | None) -> ColumnType | None:
    """Read a type as SQL or an inventory spells it. One that is not understood is a family of its own."""
    if not text:
        return None
    try:
        with silence_sqlglot():
            return type_of_node(exp.DataType.build(text, dialect=dialect if dialect in DIALECTS else None), text)
    except Exception:  # For a malformed type, sqlglot raises IndexError and TypeError as well as its own errors.
        return ColumnType(text.lower(), text=text)


def type_of_node(node: exp.DataType, text: str = "") -> ColumnType:
    """Return the type that a parsed type, such as that of a CAST, stands for."""
    name, text = getattr(node.this, "name", ""), text or node.sql().lower()
    sizes = [int(size) for parameter in node.expressions if (size := parameter.text("this")).isdecimal()]
    if name in _INTEGER_DIGITS:
        return ColumnType("integer", _INTEGER_DIGITS[name], text, scale=0)
    if name in _FLOAT_DIGITS:
        return ColumnType("float", _FLOAT_DIGITS[name], text)
    if name in ("DECIMAL", "BIGDECIMAL"):
        return ColumnType(
            "decimal", sizes[0] - sum(sizes[1:]) if sizes else inf, text, sum(sizes[1:]) if sizes else inf
        )
    if node.this in exp.DataType.TEXT_TYPES:
        return ColumnType("text", sizes[0] if sizes else inf, text)
    if name.startswith(("TIMESTAMP", "DATETIME")):
        return ColumnType("timestamp", text=text)
    return ColumnType(node.sql().lower(), text=text)


def can_replace(old: ColumnType | None, new: ColumnType | None, demand: TypeDemand = "exact") -> bool:
    """Return whether an expression that worked with a value of type `old` is sure to work with one of type `new`."""
    if old == new or demand == "any":
        return True
    if not (old and new):
        return False
    return old.family == new.family or (demand == "arithmetic" and {old.family, new.family} <= _NUMBERS)


def are_comparable(first: ColumnType | None, second: ColumnType | None) -> bool:
    """Return whether values of two types are sure to be comparable, as a join or a UNION needs."""
    families = {first.family, second.family} if first and second else set()
    return bool(families) and (len(families) == 1 or families <= _NUMBERS or families <= _TIMES)


def is_assignable(value: ColumnType | None, column: ColumnType | None) -> bool:
    """Return whether a value of one type is sure to be accepted by a column of another, if it is not too large."""
    return are_comparable(value, column) or column == ColumnType("text")


def is_narrowed(old: ColumnType | None, new: ColumnType | None) -> bool:
    """Return whether a column may no longer hold every value that it used to."""
    if not (old and new) or new.family == "float":
        return False
    return new.size < old.size or (old.family in _NUMBERS and new.scale < old.scale)


def type_demand(reference: exp.Expr) -> TypeDemand:
    """Return what the SQL around a column's name asks of its type.

    A column that is only selected or assigned is asked nothing here, because its type is checked where it ends up.
    """
    node, parent = reference, reference.parent
    while isinstance(parent, exp.Paren | exp.Alias | exp.Distinct | exp.Tuple):
        node, parent = parent, parent.parent
    if isinstance(parent, exp.Select):
        return "arithmetic" if is_operand(parent) else "any"
    is_assigned = isinstance(parent, exp.EQ) and isinstance(parent.parent, exp.Update | exp.OnConflict)
    if (
        isinstance(parent, (*_TAKE_ANY_TYPE, exp.Insert))
        or (is_assigned and parent and parent.arg_key == "expressions")
        or (isinstance(parent, exp.Window) and node.arg_key == "partition_by")
        or (isinstance(parent, exp.Is) and isinstance(parent.expression, exp.Null))
        or (isinstance(parent, exp.Cast) and parent.to.this in exp.DataType.TEXT_TYPES)
    ):
        return "any"
    return "arithmetic" if isinstance(parent, _TAKE_ANY_NUMBER) else "exact"


def compared_with(reference: exp.Expr) -> exp.Expr | None:
    """Return the other side of a comparison such as `a.id = b.id`, if a name is one side of it."""
    node = reference
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    if not isinstance(parent := node.parent, _COMPARISONS):
        return None
    other: exp.Expr = parent.expression if node is parent.this else parent.this
    return other.unnest()


def is_operand(query: exp.Expr) -> bool:
    """Return whether a query's columns are used as a value, as in `x IN (SELECT ...)`, and not as a table."""
    parent = query.parent
    while isinstance(parent, exp.Subquery | exp.SetOperation | exp.Paren):
        parent = parent.parent
    return parent is not None and not isinstance(
        parent, exp.From | exp.Join | exp.CTE | exp.Lateral | exp.Exists | exp.Insert | exp.Merge | exp.Delete
    )
