"""Find the columns that an expression is made from, and how each is used."""

import re
from collections.abc import Iterator

from sqlglot import exp

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.query.scopes import Scope, member
from headwater_parsers.sql.query.stars import expand, is_star
from headwater_parsers.sql.session.naming import Name
from headwater_parsers.sql.values import (
    AGGREGATION,
    CONDITIONAL,
    DIRECT,
    IDENTITY,
    NOTHING,
    SORT,
    TRANSFORMATION,
    WINDOW,
    Column,
    Item,
    Relation,
    Value,
    by_position,
    doubtful,
    through,
)

_INERT = frozenset({exp.Literal, exp.Null, exp.Boolean, exp.Identifier, exp.DataType, exp.Var, exp.JSONPath})
_REFERENCES = (exp.Column, exp.Dot, exp.Parameter, exp.Placeholder, exp.PositionalColumn, exp.DynamicIdentifier)
# These give their first argument's structs, or an array of them, so what is known of the members still holds.
_KEEP_MEMBERS = (
    exp.Bracket,
    exp.ArrayAgg,
    exp.AnyValue,
    exp.ArgMax,
    exp.ArgMin,
    exp.IgnoreNulls,
    exp.Order,
    exp.Limit,
    exp.Paren,
    exp.Alias,
)
_TAKE_ROWS = (exp.ArrayAgg, exp.JSONFormat, exp.JSONArrayAgg, exp.Order, exp.Limit, exp.Paren)
_DATE_PARTS = word_set(
    """year quarter month week day hour minute second millisecond microsecond nanosecond dayofweek dayofyear
    isoweek isoyear weekday yy yyyy qq mm wk dd dw dy hh mi ss ms"""
)
_DATE_WORDS = ("date", "time", "last_day")

Step = tuple[exp.Expr, str]


def value_of(node: exp.Expr, scope: Scope) -> Value:
    """What an expression depends on. The tables and filters of its subqueries go to the scope's rows."""
    while type(node) in (exp.Alias, exp.Paren):
        node = node.this
    if type(node) in _INERT:
        return NOTHING
    if isinstance(node, _REFERENCES) and (found := _reference(node, scope)):
        return _members_of(*found, node)
    if isinstance(node, exp.Query):
        return _subquery(node, scope)
    value = Value()
    _gather(node, TRANSFORMATION, scope, value, node)
    value.members = _members(node, scope)
    return value


def affect(node: exp.Expr | None, subtype: str, scope: Scope) -> None:
    """Count an expression as one that filters, joins, groups or sorts the scope's rows."""
    if node is not None:
        _gather(node, subtype, scope, scope.rows, None)


def name_of(node: exp.Expr, scope: Scope) -> str:
    """An identifier as the platform resolves it."""
    if isinstance(node, exp.ColumnDef | exp.Column):
        node = node.this
    return scope.session.naming.spell(
        node.name, not isinstance(node, exp.Identifier | exp.Var) or bool(node.args.get("quoted"))
    )


def path_of(node: exp.Expr, scope: Scope) -> Name | None:
    """The parts of a plain dotted name."""
    members: list[exp.Expr] = []
    while type(node) is exp.Dot:
        members.insert(0, node.expression)
        node = node.this
    if not isinstance(node, exp.Column):
        return None
    parts = [part for key in ("catalog", "db", "table") if (part := node.args.get(key))]
    parts += [*(node.this.flatten() if type(node.this) is exp.Dot else [node.this]), *members]
    if not all(type(part) is exp.Identifier for part in parts):
        return None
    spell = scope.session.naming.spell
    return tuple(spell(part.this, bool(part.args.get("quoted"))) for part in parts)


def text_of(node: exp.Expr, scope: Scope) -> str | None:
    """The text that a literal or a variable stands for."""
    if isinstance(node, exp.Literal | exp.RawString):
        return str(node.this)
    if isinstance(node, exp.Parameter | exp.Placeholder | exp.Column):
        return scope.session.text_of(node.name)
    if isinstance(node, exp.DPipe):
        left, right = text_of(node.this, scope), text_of(node.expression, scope)
        return None if left is None or right is None else left + right
    return None


def star_items(node: exp.Expr, scope: Scope) -> list[Item]:
    return expand(node, scope, value_of, name_of)


def _gather(root: exp.Expr, subtype: str, scope: Scope, into: Value, formula: exp.Expr | None) -> None:
    # A stack, since a sum of a thousand columns is a tree a thousand deep.
    stack: list[Step] = [(root, subtype)]
    while stack:
        node, use = stack.pop()
        if type(node) in _INERT:
            continue
        if is_star(node):
            if not isinstance(node.parent, exp.Count) or (scope.session.rules.positional_columns and node.this):
                into.absorb(Relation(star_items(node, scope)).whole(), use, formula)
        elif isinstance(node, _REFERENCES) and (found := _reference(node, scope)):
            into.absorb(_members_of(*found, None), use, formula, node.name)
        elif isinstance(node, exp.Exists) and isinstance(node.this, exp.Query):
            scope.rows.absorb(scope.read(node.this, scope).rows)
        elif isinstance(node, exp.Query):
            into.absorb(_subquery(node, scope), use, formula)
        elif isinstance(node, exp.Comprehension):
            inner = scope.inner()
            inner.shared = {part.name.lower(): NOTHING for part in node.expression.find_all(exp.Identifier)}
            stack.append((node.args["iterator"], use))
            for part in filter(None, (node.this, node.args.get("condition"))):
                _gather(part, use, inner, into, formula)
        else:
            stack += reversed(list(_parts(node, use, scope)))


def _parts(node: exp.Expr, use: str, scope: Scope) -> Iterator[Step]:
    """The parts of an expression, each with the way it is used."""
    if isinstance(node, exp.Case | exp.If | exp.Nvl2):
        for child in node.iter_expressions():
            yield child, _indirect(use, CONDITIONAL) if child.arg_key == "this" else use
    elif isinstance(node, exp.DecodeCase):  # the subject, then pairs of a test and a result, then a default
        for at, child in enumerate(node.expressions):
            tests = at == 0 or (at % 2 == 1 and at < len(node.expressions) - 1)
            yield child, _indirect(use, CONDITIONAL) if tests else use
    elif isinstance(node, exp.Dot) and (receiver := _receiver(node, scope)):
        yield from ((receiver, use), (node.expression, use))
    elif isinstance(node, exp.Window):
        yield node.this, use
        yield from ((key, _indirect(use, WINDOW)) for key in _window_keys(node, scope))
    elif isinstance(node, exp.Filter):
        yield node.this, use
        yield node.expression, _indirect(use, CONDITIONAL)
    elif isinstance(node, exp.WithinGroup):
        yield node.this, use
        # A percentile has no other argument: what it is ordered by is what it measures.
        measured = isinstance(node.this, exp.PercentileCont | exp.PercentileDisc | exp.Mode) and not node.this.find(
            exp.Column
        )
        keys = node.expression.expressions
        yield from ((key, through(use, AGGREGATION) if measured else _indirect(use, SORT)) for key in keys)
    elif isinstance(node, exp.Order):
        yield from (
            (child, use if child.arg_key == "this" else _indirect(use, SORT)) for child in node.iter_expressions()
        )
    elif isinstance(node, exp.Kwarg):
        yield node.expression, use
    elif isinstance(node, exp.Anonymous) and any(word in node.name.lower() for word in _DATE_WORDS):
        # sqlglot takes a date part for a column in the functions that it does not know.
        yield from ((child, use) for child in node.expressions if not _is_date_part(child))
    elif not isinstance(node, exp.NextValueFor):
        use = through(use, AGGREGATION) if isinstance(node, exp.AggFunc) and not _navigates(node) else use
        yield from ((child, use) for child in node.iter_expressions() if not _is_unit(child))


def _receiver(call: exp.Expr, scope: Scope) -> exp.Expr | None:
    """The column that a method is called on, which sqlglot leaves as bare identifiers, like a function's schema."""
    node = call.this.unnest()
    parts = list(node.flatten()) if isinstance(node, exp.Dot) else [node]
    if not isinstance(call.expression, exp.Func) or not all(type(part) is exp.Identifier for part in parts):
        return None
    by_alias = len(parts) > 1 and scope.source((parts[0].name,))
    spatial = scope.session.rules.batches and re.match(r"ST[A-Z]|ToString", call.expression.name)
    if not (scope.session.rules.methods or node is not call.this or by_alias or spatial):
        return None
    return exp.Column(this=parts[-1].copy(), table=parts[-2].copy() if len(parts) > 1 else None)


def _indirect(use: str, subtype: str) -> str:
    return subtype if use in DIRECT else use


def _navigates(node: exp.Expr) -> bool:
    return isinstance(node, exp.Lag | exp.Lead | exp.FirstValue | exp.LastValue | exp.NthValue)


def _is_date_part(node: exp.Expr) -> bool:
    return (
        type(node) is exp.Column
        and not node.table
        and not node.this.args.get("quoted")
        and node.name.lower() in _DATE_PARTS
    )


def _is_unit(node: exp.Expr) -> bool:
    return (
        node.arg_key in ("unit", "part") or (type(node.parent) is exp.Extract and node.arg_key == "this")
    ) and _is_date_part(node)


def _window_keys(window: exp.Expr, scope: Scope) -> Iterator[exp.Expr]:
    followed: set[str] = set()
    spec: exp.Expr | None = window
    while spec is not None:
        yield from (child for child in spec.iter_expressions() if child.arg_key in ("partition_by", "order", "spec"))
        name = spec.text("alias").lower()
        spec = None if name in followed else scope.windows.get(name)
        followed.add(name)


def _reference(node: exp.Expr, scope: Scope) -> tuple[Value, Name] | None:
    """What a name refers to, and the members taken from that. None if the node is not just a name."""
    if isinstance(node, exp.Column | exp.Dot):
        if path := path_of(node, scope):
            if len(path) == 1 and path[0].lower() == "default" and not node.this.args.get("quoted"):
                return NOTHING, ()
            return scope.column(path, len(path) == 1 and _may_be_row(node, scope))
        if isinstance(node, exp.Dot):
            if type(node.expression) is exp.Identifier:
                return value_of(node.this, scope), (name_of(node.expression, scope),)
            return None
        if isinstance(node.this, exp.Parameter) and node.this.name.isdigit():
            source = scope.source((node.table,))
            return _numbered(list(source.relation.items) if source else [], int(node.this.name), scope), ()
        return _reference(node.this, scope)
    if isinstance(node, exp.PositionalColumn):
        return _numbered(scope.star, int(node.name), scope), ()
    if isinstance(node, exp.DynamicIdentifier):
        if path := scope.session.name_in(text_of(node.this, scope) or ""):
            return scope.column(path)
        return doubtful("dynamic_sql", "a column's name is only known at run time"), ()
    if node.name.isdigit() and isinstance(node, exp.Parameter) and scope.session.rules.positional_columns:
        return _numbered(scope.star, int(node.name), scope), ()
    return scope.variable(node.name) or NOTHING, ()


def _may_be_row(node: exp.Expr, scope: Scope) -> bool:
    """Whether a name that matches a table is more plausibly its whole row than a column that shares the name."""
    if not scope.session.rules.row_values:
        return False
    parent = node.parent
    if isinstance(parent, _TAKE_ROWS) or (isinstance(parent, exp.Anonymous) and "json" in parent.name.lower()):
        return True
    source = scope.source((node.name,))
    return bool(source and source.aliased)


def _members_of(value: Value, members: Name, formula: exp.Expr | None) -> Value:
    for name in members:
        found = value.members.get(name) if value.members else None
        value = found if found is not None else Value().absorb(member(value, name), IDENTITY, formula)
    return value


def _numbered(items: list[Item], number: int, scope: Scope) -> Value:
    for source in scope.sources:
        scope.session.catalog.consult(source.relation)
    if 0 < number <= 10_000 and (column := by_position(items, number, exact=False)[-1]):
        return column.value
    runs = Relation(items).unlisted
    if all(run.origin and run.origin.table.type == "stage" for run in runs):
        return NOTHING
    return Value(doubts=(run.doubt for run in runs))


def _subquery(node: exp.Expr, scope: Scope) -> Value:
    relation = scope.read(node, scope)
    scope.rows.absorb(relation.rows)
    inner = node.unnest()
    if len(relation.items) == 1 and not relation.unlisted and inner.args.get("kind") != "STRUCT":
        return relation.columns[0].value
    return relation.whole()


def _members(node: exp.Expr, scope: Scope) -> Relation | None:
    """The members of the struct that an expression builds, if it builds one."""
    rules = scope.session.rules
    if not (rules.structs or rules.row_values):
        return None
    while isinstance(node, _KEEP_MEMBERS) and node.this:
        node = node.this
    if isinstance(node, exp.Struct):
        items: list[Item] = []
        for part in node.expressions:
            if is_star(part):
                items += star_items(part, scope)
            elif isinstance(part, exp.PropertyEQ):
                items.append(Column(scope.session.naming.spell(part.this.name), value_of(part.expression, scope)))
            else:
                items.append(Column(scope.session.naming.spell(part.alias_or_name), value_of(part, scope)))
        return Relation(items)
    if isinstance(node, exp.Array) and node.expressions:
        return _common(
            [value_of(element, scope).members for element in node.expressions if _may_hold_structs(element)], node
        )
    return value_of(node, scope).members if isinstance(node, exp.Column) else None


def _may_hold_structs(node: exp.Expr) -> bool:
    return isinstance(node, exp.Struct | exp.Column | exp.Query)


def _common(shapes: list[Relation | None], array: exp.Expr) -> Relation | None:
    """The members of an array's elements, which the first element names."""
    known = [shape for shape in shapes if shape is not None]
    if len(known) != len(array.expressions):
        return None
    if len(known) == 1:
        return known[0]
    if any(shape.unlisted or len(shape.items) != len(known[0].items) for shape in known):
        return None
    columns = []
    for same in zip(*(shape.columns for shape in known), strict=True):
        value = Value()
        for column in same:
            value.absorb(column.value)
        columns.append(Column(same[0].name, value))
    return Relation(columns)
