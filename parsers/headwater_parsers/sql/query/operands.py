"""List the operands of an expression, each with the way in which the expression uses it.

By default every argument of a function is a TRANSFORMATION, or an AGGREGATION if sqlglot knows the function as an
aggregate. `_special_operands` holds the exceptions.
"""

import re
from collections.abc import Iterator

from sqlglot import exp

from headwater_parsers.member_paths import COMPUTED, MemberPath, chain
from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.query.calls import called_name
from headwater_parsers.sql.query.members import operand_paths
from headwater_parsers.sql.query.scopes import QueryScope
from headwater_parsers.sql.relations import (
    AGGREGATION,
    CONDITIONAL,
    DIRECT_SUBTYPES,
    SORT,
    WINDOW,
    compose_subtypes,
)

# Each of these computes its value from the whole of its two operands.
BINARY_OPERATORS = frozenset(
    {
        exp.EQ,
        exp.NEQ,
        exp.GT,
        exp.GTE,
        exp.LT,
        exp.LTE,
        exp.And,
        exp.Or,
        exp.Add,
        exp.Sub,
        exp.Mul,
        exp.Div,
        exp.Is,
        exp.DPipe,
        exp.Mod,
    }
)
_WITH_SPECIAL_OPERANDS = (
    *(exp.Case, exp.If, exp.Nvl2, exp.DecodeCase, exp.Dot, exp.Window, exp.Filter, exp.WithinGroup, exp.Order),
    *(exp.Kwarg, exp.Anonymous, exp.NextValueFor),
)
_NAVIGATION_FUNCTIONS = (exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)
_RANKING_FUNCTIONS = (exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist, exp.Ntile)
_DATE_PARTS = word_set(
    """year quarter month week day hour minute second millisecond microsecond nanosecond dayofweek dayofyear
    isoweek isoyear weekday yy yyyy qq mm wk dd dw dy hh mi ss ms"""
)
_TSQL_METHODS = re.compile(r"ST[A-Z]|(?:ToString|Get(?:Level|Ancestor|Descendant|ReparentedValue)|IsDescendantOf)$")
_ORDERED_FUNCTIONS = word_set("csum msum mavg mdiff")  # Teradata's take a value, and then the keys that order it
_DATE_FUNCTION_WORDS = ("date", "time", "last_day")
_BUILDS_DATE = re.compile(r"make_?|from_?parts|construct", re.IGNORECASE)
_Operand = tuple[exp.Expr, str]


def may_call_function(node: exp.Expr, scope: QueryScope) -> bool:
    """Return whether a node may call a user's function. sqlglot parses a method of a column in the same way."""
    if type(node) is not exp.Anonymous:
        return False
    dot = node.parent if type(node.parent) is exp.Dot and node.arg_key == "expression" else None
    return not (dot and not scope.session.rules.has_method_calls and _method_receiver(dot, scope))


def operands_with_paths(
    node: exp.Expr, subtype: str, path: MemberPath, scope: QueryScope
) -> list[tuple[exp.Expr, str, MemberPath]]:
    """Return each operand with its subtype and its path to the whole expression. `path` is that of the node itself."""
    own_paths, computed = operand_paths(node), computed_for(path)
    is_special = isinstance(node, _WITH_SPECIAL_OPERANDS)
    operands = _special_operands(node, subtype, scope) if is_special else _arguments(node, subtype)
    if not own_paths:
        return [(operand, use, computed) for operand, use in operands]
    return [
        (operand, use, (chain(own, path) if (own := own_paths.get(id(operand))) else None) or computed)
        for operand, use in operands
    ]


def computed_for(path: MemberPath) -> MemberPath:
    """Return the path of an operand whose whole value is used for the member that `path` leads to."""
    return MemberPath(downstream=path.downstream) if path.downstream else COMPUTED


def _special_operands(node: exp.Expr, outer_subtype: str, scope: QueryScope) -> Iterator[_Operand]:
    """Yield each operand of an expression with the subtype of its use. `outer_subtype` is that of the expression."""
    if isinstance(node, exp.Case | exp.If | exp.Nvl2):
        for child in node.iter_expressions():
            yield child, _indirect_subtype(outer_subtype, CONDITIONAL) if child.arg_key == "this" else outer_subtype
    elif isinstance(node, exp.DecodeCase):  # the subject, then pairs of a test and a result, then a default
        for index, child in enumerate(node.expressions):
            is_condition = index == 0 or (index % 2 == 1 and index < len(node.expressions) - 1)
            yield child, _indirect_subtype(outer_subtype, CONDITIONAL) if is_condition else outer_subtype
    elif isinstance(node, exp.Dot) and (receiver := _method_receiver(node, scope)):
        yield from ((receiver, outer_subtype), (node.expression, outer_subtype))
    elif isinstance(node, exp.Window):
        yield node.this, outer_subtype
        yield from ((key, _indirect_subtype(outer_subtype, WINDOW)) for key in _window_keys(node, scope))
    elif isinstance(node, exp.Filter):
        yield node.this, outer_subtype
        yield node.expression, _indirect_subtype(outer_subtype, CONDITIONAL)
    elif isinstance(node, exp.WithinGroup):
        yield node.this, outer_subtype
        # A percentile has no column argument: it measures the expression that it is ordered by.
        is_percentile = isinstance(node.this, exp.PercentileCont | exp.PercentileDisc | exp.Mode)
        if is_percentile and not node.this.find(exp.Column):
            key_subtype = compose_subtypes(outer_subtype, AGGREGATION)
        else:
            key_subtype = _indirect_subtype(outer_subtype, SORT)
        yield from ((key, key_subtype) for key in node.expression.expressions)
    elif isinstance(node, exp.Order):
        yield from (
            (child, outer_subtype if child.arg_key == "this" else _indirect_subtype(outer_subtype, SORT))
            for child in node.iter_expressions()
        )
    elif isinstance(node, exp.Kwarg):
        yield node.expression, outer_subtype
    elif isinstance(node, exp.Anonymous) and node.name.lower() in _ORDERED_FUNCTIONS and node.expressions:
        yield node.expressions[0], compose_subtypes(outer_subtype, AGGREGATION)
        yield from ((key, _indirect_subtype(outer_subtype, WINDOW)) for key in node.expressions[1:])
    elif isinstance(node, exp.Anonymous) and any(word in node.name.lower() for word in _DATE_FUNCTION_WORDS):
        # In a function that sqlglot does not know, it parses a date part such as `month` as a column.
        unit = _date_unit(node)
        yield from ((child, outer_subtype) for child in node.expressions if child is not unit)
    elif not isinstance(node, exp.NextValueFor):
        yield from _arguments(node, outer_subtype)


def _arguments(node: exp.Expr, subtype: str) -> list[_Operand]:
    if isinstance(node, exp.AggFunc) and not isinstance(node, _NAVIGATION_FUNCTIONS):
        subtype = compose_subtypes(subtype, AGGREGATION)
    return [(child, subtype) for child in node.iter_expressions() if not _is_date_unit_argument(child)]


def _method_receiver(call: exp.Expr, scope: QueryScope) -> exp.Expr | None:
    """Return the column that a method is called on, as `x` in `x.upper()`.

    sqlglot parses that column as bare identifiers, exactly as it parses the schema of a function.
    """
    node = call.this.unnest()
    parts = list(node.flatten()) if isinstance(node, exp.Dot) else [node]
    if not isinstance(call.expression, exp.Func) or not all(type(part) is exp.Identifier for part in parts):
        return None
    by_alias = len(parts) > 1 and scope.source((parts[0].name,))
    spatial = scope.session.rules.tsql_batches and _TSQL_METHODS.match(call.expression.name)
    if not (scope.session.rules.has_method_calls or node is not call.this or by_alias or spatial):
        return None
    name = called_name(call.expression, scope) if scope.session.rules.has_method_calls and not by_alias else None
    if name and len(name) > 1 and scope.session.calls.finder.callee(name, "function"):
        return None  # It is the schema of a function that is known.
    return exp.Column(this=parts[-1].copy(), table=parts[-2].copy() if len(parts) > 1 else None)


def _indirect_subtype(outer_subtype: str, subtype: str) -> str:
    return subtype if outer_subtype in DIRECT_SUBTYPES else outer_subtype


def is_aggregate(node: exp.Expr) -> bool:
    """Return whether a function combines the values of several rows."""
    return isinstance(node, exp.AggFunc) and not isinstance(node, (_NAVIGATION_FUNCTIONS, _RANKING_FUNCTIONS))


def _is_date_part(node: exp.Expr) -> bool:
    return (
        type(node) is exp.Column
        and not node.table
        and not node.this.args.get("quoted")
        and node.name.lower() in _DATE_PARTS
    )


def _date_unit(call: exp.Expr) -> exp.Expr | None:
    """Return the argument that is a date function's unit. In `make_date(year, month, 1)`, none is."""
    parts = list(filter(_is_date_part, call.expressions))
    has_unit = len(parts) == 1 and len(call.expressions) > 1 and not _BUILDS_DATE.search(call.name)
    return parts[0] if has_unit else None


def _is_date_unit_argument(node: exp.Expr) -> bool:
    return (
        node.arg_key in ("unit", "part") or (type(node.parent) is exp.Extract and node.arg_key == "this")
    ) and _is_date_part(node)


def _window_keys(window: exp.Expr, scope: QueryScope) -> Iterator[exp.Expr]:
    visited: set[str] = set()
    spec: exp.Expr | None = window
    while spec is not None:
        yield from (child for child in spec.iter_expressions() if child.arg_key in ("partition_by", "order", "spec"))
        name = spec.text("alias").lower()
        spec = None if name in visited else scope.windows.get(name)
        visited.add(name)
