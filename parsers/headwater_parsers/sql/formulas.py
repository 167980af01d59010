"""How a column is computed from one source field, as a graph whose parts are shared between columns.

Each step of a query adds one object, however many branches lie behind it. The graph is only walked when a formula is
rendered. Wherever a formula is expected, None stands for a plain copy of the source field.
"""

from collections.abc import Sequence

from msgspec import Struct
from sqlglot import exp


class Step(Struct, eq=False):
    """An expression that computes a column. `name` and `inner` are the name and formula of a column that it uses."""

    node: exp.Expr
    name: str = ""
    inner: "Formula | None" = None


class Alternatives(Struct, eq=False):
    """Two ways in which the source field reaches a column, such as the branches of a UNION."""

    first: "Formula | None"
    second: "Formula | None"


class ThroughTable(Struct, eq=False):
    """One statement's formula over the field `name` of a temp or scratch table, which `inner` computed."""

    outer: "Formula"
    name: str
    inner: "Formula"


Formula = Step | Alternatives | ThroughTable


class UsedConstants:
    """The columns without a source field that each expression uses, such as a rate that a CTE defines."""

    def __init__(self) -> None:
        # Trees are compared by content, so the key is an identity. Holding the tree keeps that from being reused.
        self._by_node: dict[int, tuple[exp.Expr, list[tuple[str, Formula]]]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_node)

    def add(self, node: exp.Expr, name: str, constant: Formula) -> None:
        """Record that an expression uses a constant. The name is empty if the expression itself spells it out."""
        self._by_node.setdefault(id(node), (node, []))[1].append((name, constant))

    def of(self, node: exp.Expr) -> Sequence[tuple[str, Formula]]:
        """Return the name and formula of each constant that an expression uses."""
        entry = self._by_node.get(id(node))
        return entry[1] if entry else ()


def chain_formulas(outer: Formula | None, name: str, inner: Formula | None) -> Formula | None:
    """Return the formula that applies `outer` to a table's field `name`, which `inner` computed."""
    return ThroughTable(outer, name, inner) if outer and inner else outer or inner
