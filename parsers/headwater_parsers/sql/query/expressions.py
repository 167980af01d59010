"""Find the columns that an expression depends on, and the transformation subtype of each.

    CASE WHEN paid THEN sum(amount) END   ->   paid: CONDITIONAL, amount: AGGREGATION

An aggregate or a window function that uses no column, such as COUNT(*), depends on the rows of its query's tables.
"""

import re

from sqlglot import exp

from headwater_parsers.member_paths import COMPUTED, COPIED, MemberPath
from headwater_parsers.sql.formulas import Step
from headwater_parsers.sql.lexical.clients.unset_variables import MARK
from headwater_parsers.sql.query.calls import add_call, package_reference
from headwater_parsers.sql.query.operands import (
    BINARY_OPERATORS,
    computed_for,
    is_aggregate,
    may_call_function,
    operands_with_paths,
)
from headwater_parsers.sql.query.scopes import QueryScope
from headwater_parsers.sql.query.stars import STAR_TYPES, expand_star, is_star
from headwater_parsers.sql.relations import (
    AGGREGATION,
    NO_LINEAGE,
    SORT,
    TRANSFORMATION,
    WINDOW,
    Relation,
    RelationColumn,
    RelationItem,
    ValueLineage,
    columns_by_position,
    compose_subtypes,
    constant_value,
    value_with_gap,
)
from headwater_parsers.sql.session.naming import QualifiedName

_NODES_WITHOUT_LINEAGE = frozenset(
    {exp.Literal, exp.Null, exp.Boolean, exp.Identifier, exp.DataType, exp.Var, exp.JSONPath}
)
_COLUMN_PATTERN = re.compile(r"\.[+*]")
_SUGGESTS_COLUMN = re.compile(
    rf"[{MARK}_](?:col(?:umn)?|field|expr(?:ession)?|measure|formula)s?(?:_?(?:name|list))?\d*{MARK}", re.IGNORECASE
)
_WRAPPERS = frozenset({exp.Alias, exp.Paren})
_CLAUSES = frozenset({exp.Where, exp.Having, exp.Qualify})
_NAMES = (exp.Column, exp.Dot)
_REFERENCES = (exp.Column, exp.Dot, exp.Parameter, exp.Placeholder, exp.PositionalColumn, exp.DynamicIdentifier)
# These return their first argument's structs, or an array of them, so the result has the same members.
_PRESERVE_MEMBERS = (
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
_ACCEPT_WHOLE_ROWS = (exp.ArrayAgg, exp.JSONFormat, exp.JSONArrayAgg, exp.Order, exp.Limit, exp.Paren)


def expression_lineage(node: exp.Expr, scope: QueryScope) -> ValueLineage:
    """Return the lineage of an expression. The tables and filters of its subqueries are added to the scope's rows."""
    while type(node) in _WRAPPERS:
        node = node.this
    if type(node) in _NODES_WITHOUT_LINEAGE:
        return constant_value(node) if type(node) in (exp.Literal, exp.Boolean) else NO_LINEAGE
    if isinstance(node, _REFERENCES) and (resolved := _resolve_reference(node, scope)):
        return _select_members(*resolved, node) if resolved[1] else resolved[0]
    if isinstance(node, exp.Query):
        return _subquery_lineage(node, scope)
    value = ValueLineage()
    _collect_inputs(node, TRANSFORMATION, scope, value, node, COPIED)
    value.members = value.members or _chosen_by_order(_struct_members(node, scope), node, scope)
    if not value.inputs and not any(gap.cause for gap in value.gaps):
        value.constant = Step(node)
    return value


def add_row_dependency(node: exp.Expr | None, subtype: str, scope: QueryScope) -> None:
    """Record that an expression filters, joins, groups or sorts the scope's rows, as `subtype` says."""
    if node is not None:
        node = node.this if type(node) in _CLAUSES else node
        _collect_inputs(node, subtype, scope, scope.rows, None)


def identifier_name(node: exp.Expr, scope: QueryScope) -> str:
    """Return an identifier in the case that the platform resolves it to."""
    if type(node) is exp.Identifier:
        return scope.session.resolver.normalise(node.name, bool(node.args.get("quoted")))
    if isinstance(node, exp.ColumnDef | exp.Column):
        node = node.this
    return scope.session.resolver.normalise(
        node.name, not isinstance(node, exp.Identifier | exp.Var) or bool(node.args.get("quoted"))
    )


def column_path(node: exp.Expr, scope: QueryScope) -> QualifiedName | None:
    """Return the parts of a column reference such as `a.b.c`, or None if the node is anything else."""
    normalise = scope.session.resolver.normalise
    if type(node) is exp.Column and not (args := node.args).get("db") and type(this := args["this"]) is exp.Identifier:
        name, table = normalise(this.args["this"], bool(this.args.get("quoted"))), args.get("table")
        if not table:
            return (name,)
        if type(table) is exp.Identifier:
            return normalise(table.args["this"], bool(table.args.get("quoted"))), name
    members: list[exp.Expr] = []
    while type(node) is exp.Dot:
        members.insert(0, node.expression)
        node = node.this
    if not isinstance(node, exp.Column):
        return None
    args = node.args
    parts = [args[key] for key in ("catalog", "db", "table") if args.get(key)]
    parts += [*(this.flatten() if type(this := args["this"]) is exp.Dot else [this]), *members]
    if set(map(type, parts)) != {exp.Identifier}:
        return None
    return tuple([normalise(part.args["this"], bool(part.args.get("quoted"))) for part in parts])


def constant_text(node: exp.Expr, scope: QueryScope) -> str | None:
    """Return the text of a literal, a variable or a concatenation of them, or None for any other expression."""
    if isinstance(node, exp.Literal | exp.RawString):
        return str(node.this)
    if isinstance(node, exp.Parameter | exp.Placeholder | exp.Column):
        return scope.session.variable_text(node.name)
    if isinstance(node, exp.DPipe):
        left, right = constant_text(node.this, scope), constant_text(node.expression, scope)
        return None if left is None or right is None else left + right
    return None


def star_items(node: exp.Expr, scope: QueryScope) -> list[RelationItem]:
    """Return the columns that a `*` expands to."""
    return expand_star(node, scope, expression_lineage, identifier_name)


def _collect_inputs(
    root: exp.Expr,
    subtype: str,
    scope: QueryScope,
    into: ValueLineage,
    formula: exp.Expr | None,
    path: MemberPath = COMPUTED,
) -> None:
    # Use a stack instead of recursion, because a sum of a thousand columns is a tree a thousand levels deep.
    stack = [(root, subtype, path)]
    while stack:
        node, node_subtype, path = stack.pop()
        if (kind := type(node)) in _NODES_WITHOUT_LINEAGE:
            continue
        if kind in BINARY_OPERATORS:
            path = computed_for(path)
            stack += ((node.expression, node_subtype, path), (node.this, node_subtype, path))
        elif kind in STAR_TYPES and is_star(node):
            if not isinstance(node.parent, exp.Count) or (scope.session.rules.positional_columns and node.this):
                into.add_inputs(Relation(star_items(node, scope)).as_struct(), node_subtype, formula, path=path)
        elif isinstance(node, _REFERENCES) and (resolved := _resolve_reference(node, scope)):
            value = _select_members(*resolved, None) if resolved[1] else resolved[0]
            into.add_inputs(value, node_subtype, formula, node.name, path)
            if value.constant and formula:
                scope.session.constants.add(formula, node.name, value.constant)
        elif isinstance(node, exp.Exists) and isinstance(node.this, exp.Query):
            rows = scope.read_query(node.this, scope).rows
            scope.rows.add_deciding_rows(rows)
            into.add_inputs(rows.supplying_tables(), node_subtype, formula, path=computed_for(path))
        elif isinstance(node, exp.Query):
            value = _subquery_lineage(node, scope)
            into.add_inputs(value, node_subtype, formula, path=path)
            if value.constant and formula:
                scope.session.constants.add(formula, _selected_column(node), value.constant)
        elif isinstance(node, exp.Comprehension):
            inner = scope.inner()
            inner.shared_columns = {part.name.lower(): NO_LINEAGE for part in node.expression.find_all(exp.Identifier)}
            stack.append((node.args["iterator"], node_subtype, computed_for(path)))
            for part in filter(None, (node.this, node.args.get("condition"))):
                _collect_inputs(part, node_subtype, inner, into, formula, computed_for(path))
        elif formula is not None and (isinstance(node, exp.Window) or is_aggregate(node)):
            into.add_inputs(_lineage_over_rows(node, node_subtype, scope, formula, path))
        elif not (
            may_call_function(node, scope)
            and add_call(node, node_subtype, scope, into, formula, path, expression_lineage)
        ):
            stack += reversed(operands_with_paths(node, node_subtype, path, scope))


def _lineage_over_rows(
    call: exp.Expr, subtype: str, scope: QueryScope, formula: exp.Expr, path: MemberPath
) -> ValueLineage:
    """Return the lineage of an aggregate or a window function: its columns or, if it uses none, the scope's rows."""
    value = ValueLineage()
    for operand, operand_subtype, operand_path in operands_with_paths(call, subtype, path, scope):
        _collect_inputs(operand, operand_subtype, scope, value, formula, operand_path)
    if value.inputs or any(gap.cause for gap in value.gaps):
        return value
    use = WINDOW if isinstance(call, exp.Window) else AGGREGATION
    return value.add_inputs(scope.source_rows(), compose_subtypes(subtype, use), formula, path=computed_for(path))


def _resolve_reference(node: exp.Expr, scope: QueryScope) -> tuple[ValueLineage, QualifiedName] | None:
    """Return the lineage of what a name refers to, and the struct members that the name then selects.

    Return None if the node is more than a name.
    """
    if isinstance(node, _NAMES):
        if path := column_path(node, scope):
            if len(path) == 1 and path[0].lower() == "default" and not node.this.args.get("quoted"):
                return NO_LINEAGE, ()
            if scope.session.rules.overwrites_partitions and _COLUMN_PATTERN.search(path[-1]):
                return value_with_gap("unsupported_sql", "the columns are chosen by a regular expression"), ()
            if MARK in path[0] and (_stands_for_sql(node) or _SUGGESTS_COLUMN.search(path[0])):
                return value_with_gap("dynamic_sql", f"{path[0]} has no value, and may stand for any SQL"), ()
            if scope.session.rules.plsql and (packaged := package_reference(path, scope)):
                return packaged
            if path == ("ROWNUM",) and "rownum" in scope.session.rules.pseudo_columns:
                return ValueLineage().add_inputs(scope.source_rows(), WINDOW, node), ()
            resolved = scope.column(path, len(path) == 1 and _may_be_row(node, scope))
            if scope.session.observer:
                scope.session.observer.value_referenced(node, resolved[0])
            return resolved
        if isinstance(node, exp.Dot):
            if type(node.expression) is exp.Identifier:
                return expression_lineage(node.this, scope), (identifier_name(node.expression, scope),)
            return None
        if isinstance(node.this, exp.Parameter) and node.this.name.isdigit():
            source = scope.source((node.table,))
            return _positional_column(list(source.relation.items) if source else [], int(node.this.name), scope), ()
        # Before IGNORE NULLS, sqlglot makes a column of a call whose name has a schema.
        return _resolve_reference(node.this, scope) if not _is_call(node) else None
    if isinstance(node, exp.PositionalColumn):
        return _positional_column(scope.star_items, int(node.name), scope), ()
    if isinstance(node, exp.DynamicIdentifier):
        if path := scope.session.parse_name(constant_text(node.this, scope) or ""):
            return scope.column(path)
        return value_with_gap("dynamic_sql", "a column's name is only known at run time"), ()
    if node.name.isdigit() and isinstance(node, exp.Parameter) and scope.session.rules.positional_columns:
        return _positional_column(scope.star_items, int(node.name), scope), ()
    is_psql_condition = scope.session.rules.client == "psql" and type(node.parent) is exp.Where
    if is_psql_condition and isinstance(node, exp.Placeholder) and node.name.isidentifier():
        return value_with_gap("dynamic_sql", f":{node.name} has no value, and may stand for any SQL"), ()
    return scope.variable(node.name) or NO_LINEAGE, ()


def _is_call(column: exp.Expr) -> bool:
    return isinstance(column.this, exp.Func) and not isinstance(column.this, _REFERENCES)


def _stands_for_sql(variable: exp.Expr) -> bool:
    """Return whether a client's variable is a whole condition or a whole select list, and so is no mere value."""
    parent = variable.parent
    is_select_list = isinstance(parent, exp.Select) and len(parent.expressions) == 1 and parent.args.get("from_")
    return bool(is_select_list) or isinstance(parent, exp.Where | exp.Having | exp.And | exp.Or | exp.Join)


def _may_be_row(node: exp.Expr, scope: QueryScope) -> bool:
    """Return whether a name that matches a table more likely means its whole row than a column of the same name."""
    if not scope.session.rules.alias_is_row_value or not (source := scope.source((node.name,))):
        return False
    parent = node.parent
    is_json = isinstance(parent, exp.Anonymous) and "json" in parent.name.lower()
    return source.is_aliased or is_json or isinstance(parent, _ACCEPT_WHOLE_ROWS)


def _select_members(value: ValueLineage, members: QualifiedName, formula: exp.Expr | None) -> ValueLineage:
    for name in members:
        value = value.member(name, formula)
    return value


def _positional_column(items: list[RelationItem], number: int, scope: QueryScope) -> ValueLineage:
    for source in scope.sources:
        scope.session.catalog.depend_on_columns(source.relation)
    if 0 < number <= 10_000 and (column := columns_by_position(items, number, exact=False)[-1]):
        return column.value
    unknowns = Relation(items).unknown_columns
    if all(unknown.snapshot and unknown.snapshot.table.type == "stage" for unknown in unknowns):
        return NO_LINEAGE
    return ValueLineage(gaps=(unknown.gap for unknown in unknowns))


def _subquery_lineage(node: exp.Expr, scope: QueryScope) -> ValueLineage:
    relation = scope.read_query(node, scope)
    scope.rows.add_deciding_rows(relation.rows)
    inner = node.unnest()
    if len(relation.items) == 1 and not relation.unknown_columns and inner.args.get("kind") != "STRUCT":
        return relation.columns[0].value
    return relation.as_struct()


def _selected_column(query: exp.Query) -> str:
    """Return the name of the column or `*` that a scalar subquery passes on, or "" if it computes its own value."""
    items = [item.unalias() for item in query.selects]
    return items[0].name if items and isinstance(items[0], exp.Column | exp.Star) else ""


def _struct_members(node: exp.Expr, scope: QueryScope) -> Relation | None:
    """Return the members of the struct that an expression builds, or None if they are unknown or it builds none."""
    rules = scope.session.rules
    if not (rules.has_structs or rules.alias_is_row_value):
        return None
    while isinstance(node, _PRESERVE_MEMBERS) and node.this:
        if type(node) is exp.Bracket and any(key.is_string for key in node.expressions):
            return None
        node = node.this
    if isinstance(node, exp.Struct):
        items: list[RelationItem] = []
        normalise = scope.session.resolver.normalise
        for part in node.expressions:
            if is_star(part):
                items += star_items(part, scope)
            elif isinstance(part, exp.PropertyEQ):
                items.append(RelationColumn(normalise(part.this.name), expression_lineage(part.expression, scope)))
            else:
                items.append(RelationColumn(normalise(part.alias_or_name), expression_lineage(part, scope)))
        return Relation(items)
    if isinstance(node, exp.Array) and node.expressions:
        return _array_element_members(
            [expression_lineage(element, scope).members for element in node.expressions if _may_hold_structs(element)],
            node,
        )
    return expression_lineage(node, scope).members if isinstance(node, exp.Column) and not _is_call(node) else None


def _chosen_by_order(members: Relation | None, node: exp.Expr, scope: QueryScope) -> Relation | None:
    """In `ARRAY_AGG(row ORDER BY y LIMIT 1)`, the order decides every member."""
    keys = ValueLineage()
    while members and isinstance(node, _PRESERVE_MEMBERS) and node.this:
        for key in node.expressions if isinstance(node, exp.Order) else ():
            _collect_inputs(key, SORT, scope, keys, None)
        node = node.this
    if not (members and keys.inputs):
        return members
    items = list(members.items)
    for index, item in enumerate(items):
        if isinstance(item, RelationColumn):
            value = ValueLineage().add_inputs(item.value).add_inputs(keys)
            value.members = item.value.members
            items[index] = RelationColumn(item.name, value, item.via)
    return Relation(items, members.rows)


def _may_hold_structs(node: exp.Expr) -> bool:
    return isinstance(node, exp.Struct | exp.Column | exp.Query)


def _array_element_members(element_members: list[Relation | None], array: exp.Expr) -> Relation | None:
    """Merge the members of an array's elements by position. The first element supplies the names."""
    known = [members for members in element_members if members is not None]
    if len(known) != len(array.expressions):
        return None
    if len(known) == 1:
        return known[0]
    if any(members.unknown_columns or len(members.items) != len(known[0].items) for members in known):
        return None
    columns = []
    for columns_at_position in zip(*(members.columns for members in known), strict=True):
        value = ValueLineage()
        for column in columns_at_position:
            value.add_inputs(column.value)
        columns.append(RelationColumn(columns_at_position[0].name, value))
    return Relation(columns)
