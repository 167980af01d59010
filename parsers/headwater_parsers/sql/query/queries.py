"""Resolve a query to a relation, from its CTEs, its select list and the clauses that decide its rows.

For example:

    SELECT id, price * 2 AS doubled FROM a WHERE paid
    -> columns: id from a.id (IDENTITY), doubled from a.price (TRANSFORMATION); rows: from a, and a.paid (FILTER)
"""

from sqlglot import exp

from headwater_parsers.member_paths import MemberPath
from headwater_parsers.sql.gaps import SqlAnalysisError
from headwater_parsers.sql.query import doubtful_names, functions
from headwater_parsers.sql.query.expressions import add_row_dependency, expression_lineage, identifier_name, star_items
from headwater_parsers.sql.query.pivots import apply_pivot
from headwater_parsers.sql.query.scopes import AliasRule, QueryScope, QuerySource
from headwater_parsers.sql.query.set_operations import combine, combine_in_pairs
from headwater_parsers.sql.query.sources import add_from, add_joins
from headwater_parsers.sql.query.stars import is_star, star_of_pattern
from headwater_parsers.sql.query.user_variables import assign_user_variables
from headwater_parsers.sql.relations import (
    DISTINCT,
    FILTER,
    GROUP_BY,
    JOIN,
    NO_LINEAGE,
    SORT,
    Relation,
    RelationColumn,
    RelationItem,
    ValueLineage,
    columns_by_position,
    merge_values,
    rename_columns,
)

_LATER_CLAUSES = (
    "connect",
    "group",
    "having",
    "qualify",
    "limit",
    "offset",
    "order",
    "sort",
    "cluster",
    "distribute",
    "distinct",
)
_ALIASES = (exp.Alias, exp.Aliases)
_ALIAS_RULES: dict[str, AliasRule] = {"never": "never", "after_columns": "last", "before_columns": "first"}


def read_query(node: exp.Expr, outer: QueryScope) -> Relation:
    """Return the relation that a query produces. `outer` must already hold the query's own CTEs."""
    if isinstance(node, exp.Select):
        return _read_select(node, outer.inner())
    if isinstance(node, exp.SetOperation):
        return _apply_outer_order_by(node, _read_set_operation(node, outer), outer)
    if isinstance(node, exp.Subquery | exp.Paren):
        return _apply_outer_order_by(node, outer.read_query(node.this, outer), outer)
    scope = outer.inner()
    if isinstance(node, exp.Values):
        return _read_values(node, scope)
    if isinstance(node, exp.Pivot):
        add_from(node.this, scope)
        return apply_pivot(node, scope)
    if isinstance(node, exp.Table):
        add_from(node, scope)
        return Relation(star_items(exp.Star(), scope), scope.rows)
    raise SqlAnalysisError("unsupported_sql", f"{node.key.upper()} is not understood as a query")


def scope_with_ctes(node: exp.Expr, outer: QueryScope) -> QueryScope:
    """Resolve a statement's CTEs, and return a scope in which they are visible."""
    clause = node.args.get("with_")
    if clause is None:
        return outer
    scope = outer.inner()
    scope.ctes = dict(outer.ctes)
    recursive = clause.args.get("recursive") or scope.session.rules.implicit_recursion
    for cte in _in_dependency_order(clause.expressions) if clause.args.get("recursive") else clause.expressions:
        name, names = cte.alias.lower(), functions.alias_columns(cte.args.get("alias"), scope)
        if cte.args.get("scalar"):  # ClickHouse's WITH expression AS name, which the select list resolves
            continue
        if recursive and _reads_itself(cte.this, name):
            _read_recursive_cte(cte.this, name, names, scope)
        else:
            scope.ctes[name] = rename_columns(scope.read_query(cte.this, scope), names)
        # SEARCH and CYCLE add columns that are built from the keys of the rows visited.
        for search_or_cycle in filter(None, (clause.args.get("search"), clause.args.get("cycle"))):
            relation = scope.ctes[name]
            added = [search_or_cycle.args.get(key) for key in ("expression", "using")]
            keys = merge_values(
                [relation.get(key.name) or NO_LINEAGE for key in search_or_cycle.this.find_all(exp.Identifier)]
            )
            columns = [RelationColumn(identifier_name(column, scope), keys) for column in added if column]
            if _reads_itself(cte.this, name):
                scope.ctes[name] = Relation([*relation.items, *columns], relation.rows)
    return scope


def _in_dependency_order(ctes: list[exp.Expr]) -> list[exp.Expr]:
    """Sort CTEs so that each follows those that it reads. Under RECURSIVE, a CTE may read a later one."""
    by_name = {cte.alias.lower(): cte for cte in ctes}
    visited: set[str] = set()
    ordered = []

    def visit(name: str) -> None:
        if name in by_name and name not in visited:
            visited.add(name)
            for table in by_name[name].find_all(exp.Table):
                if not table.args.get("db"):
                    visit(table.name.lower())
            ordered.append(by_name[name])

    for name in by_name:
        visit(name)
    return ordered


def _reads_itself(query: exp.Expr, name: str) -> bool:
    query = query.unnest()
    if not isinstance(query, exp.Union):
        return False
    anchor = _anchor_query(query)
    tables = (node for node in query.walk(prune=lambda node: node is anchor) if isinstance(node, exp.Table))
    return any(table.name.lower() == name and not table.args.get("db") for table in tables)


def _anchor_query(query: exp.Expr) -> exp.Expr:
    while isinstance(query, exp.SetOperation | exp.Subquery):
        query = query.this
    return query


def _read_recursive_cte(query: exp.Expr, name: str, names: list[str], scope: QueryScope) -> None:
    """Resolve a recursive CTE repeatedly until no column gains a source. That takes at most one round per column."""
    scope.ctes[name] = rename_columns(
        scope.read_query(_anchor_query(query), scope_with_ctes(query.unnest(), scope)), names
    )
    for _ in range(len(scope.ctes[name].items) + 1):
        before = scope.ctes[name]
        scope.ctes[name] = rename_columns(scope.read_query(query, scope), names)
        if _lineage_size(scope.ctes[name]) == _lineage_size(before):
            break
    # A query that goes one level deeper into a value in each round may reach any member of it.
    after = scope.ctes[name]
    deepened = {new for old, new in zip(before.columns, after.columns, strict=False) if _paths(old) != _paths(new)}
    items = [
        RelationColumn(item.name, item.value.without_paths())
        if type(item) is RelationColumn and item in deepened
        else item
        for item in after.items
    ]
    scope.ctes[name] = Relation(items, after.rows.without_paths() if deepened else after.rows)


def _lineage_size(relation: Relation) -> int:
    return sum(len(column.value.inputs) + len(column.value.gaps) for column in relation.columns)


def _paths(column: RelationColumn) -> set[MemberPath]:
    return {path for transformation in column.value.inputs.values() for path in transformation.paths}


def _read_set_operation(node: exp.Expr, scope: QueryScope) -> Relation:
    # Walk down the left side in a loop, because a generated query can have too many branches for recursion.
    chain = [node]
    while isinstance(chain[-1].this, exp.SetOperation) and not chain[-1].this.args.get("with_"):
        chain.append(chain[-1].this)
    relation = scope.read_query(chain[-1].this, scope)
    steps = [(step, scope.read_query(step.expression, scope)) for step in reversed(chain)]
    if scope.session.observer:
        scope.session.observer.branches_combined(relation, steps)
    steps = combine_in_pairs(steps, exp.Intersect)
    # INTERSECT binds tighter than UNION and EXCEPT, though sqlglot nests all three from left to right.
    for index in range(len(steps) - 1, 0, -1):
        if isinstance(steps[index][0], exp.Intersect):
            step, right = steps.pop(index)
            steps[index - 1] = steps[index - 1][0], combine(step, steps[index - 1][1], right)
    for step, right in combine_in_pairs(steps, exp.SetOperation):
        relation = combine(step, relation, right)
    return relation


def _apply_outer_order_by(node: exp.Expr, relation: Relation, outer: QueryScope) -> Relation:
    """Apply an ORDER BY that follows a set operation or parentheses, and so can see only the output columns."""
    if not node.args.get("order"):
        return relation
    scope = outer.inner()
    scope.add(QuerySource((), relation))
    for key in node.args["order"].expressions:
        if not key.this.text("table"):
            _apply_key(key, SORT, scope, list(relation.items))
    return Relation(relation.items, scope.rows)


def _read_values(node: exp.Expr, scope: QueryScope) -> Relation:
    rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
    if len(rows) == 1 and any(is_star(cell) for cell in rows[0]):  # PL/pgSQL's VALUES (record.*)
        return Relation([item for cell in rows[0] for item in select_items(cell, scope)], scope.rows)
    prefix, first = scope.session.rules.values_column_naming
    skips_literals = isinstance(node.parent, exp.Insert)  # no formula can name them, and there may be very many
    columns = [
        RelationColumn(
            scope.session.resolver.normalise(f"{prefix}{first + index}"),
            merge_values(
                [
                    expression_lineage(cell, scope)
                    for cell in cells
                    if not (skips_literals and type(cell) is exp.Literal)
                ]
            ),
        )
        for index, cells in enumerate(zip(*rows, strict=False))
    ]
    return Relation(columns, scope.rows)


def _read_select(node: exp.Expr, scope: QueryScope) -> Relation:
    args, rules = node.args, scope.session.rules
    if args.get("into") and not scope.session.in_block:
        raise SqlAnalysisError("unsupported_sql", "SELECT INTO is inside another statement or in parentheses")
    if source := args.get("from_"):
        scope.session.from_clauses += 1
        add_from(source.this, scope)
    add_joins(node, scope)
    unknown_count = len([source for source in scope.sources if source.relation.unknown_columns])
    has_unknown_columns = unknown_count > 0
    if unknown_count > 1:
        _confirm_qualified_columns(node, scope)
    if windows := args.get("windows"):
        scope.windows = {window.name.lower(): window for window in windows}
    if args.get("connect"):
        scope.shared_columns["level"] = NO_LINEAGE
    for cte in args["with_"].expressions if args.get("with_") else ():
        if cte.args.get("scalar"):
            scope.shared_columns[cte.alias.lower()] = expression_lineage(cte.this, scope)

    scope.alias_rule = _ALIAS_RULES[rules.lateral_aliases]
    is_subquery = scope.is_subquery()
    scope.in_projection = (
        not is_subquery or _is_lateral(node) or any(outer.in_projection for outer in scope.scopes_outwards())
    )
    if is_subquery and has_unknown_columns:
        scope.combined_names = doubtful_names.combined_in_subquery(node, scope)
    if rules.variable_prefix == "@":
        assign_user_variables(node, scope)
    items: list[RelationItem] = []
    for projection in node.expressions:
        produced = select_items(projection, scope)
        items += produced
        if isinstance(projection, exp.Alias) and isinstance(produced[0], RelationColumn):
            scope.aliases.setdefault(produced[0].name.lower(), produced[0])
    scope.in_projection = False
    for excluded in args.get("exclude") or ():  # Redshift's EXCLUDE after the whole list
        name = excluded.name.lower()
        items = [
            item.without([name]) if not isinstance(item, RelationColumn) else item
            for item in items
            if not isinstance(item, RelationColumn) or item.name.lower() != name
        ]
    if (
        args.get("kind") == "VALUE"
        and len(items) == 1
        and isinstance(items[0], RelationColumn)
        and items[0].value.members
    ):
        items = list(items[0].value.members.items)

    for key in ("prewhere", "where"):
        if condition := args.get(key):
            add_row_dependency(condition, FILTER, scope)
    if is_subquery and len(scope.sources) == 1 and args.get("where") and has_unknown_columns:
        doubtful_names.doubt_correlation(args["where"], scope)
    if any(map(args.get, _LATER_CLAUSES)):
        _apply_later_clauses(node, scope, items, has_unknown_columns)
    return Relation(items, scope.rows)


def _apply_later_clauses(
    node: exp.Expr, scope: QueryScope, items: list[RelationItem], has_unknown_columns: bool
) -> None:
    """Apply the clauses that follow WHERE, most of which can see the aliases of the select list."""
    args = node.args
    add_row_dependency(args.get("connect"), JOIN, scope)
    scope.alias_rule = "first" if scope.alias_rule == "first" else "likely"
    for column in items:
        if isinstance(column, RelationColumn) and column.name:
            scope.aliases.setdefault(column.name.lower(), column)
    aliases = scope.aliases
    if has_unknown_columns and (args.get("group") or args.get("having")):
        hidden = doubtful_names.columns_named_like_aliases(node)
        scope.aliases = {name: column for name, column in aliases.items() if name not in hidden}
        doubtful_names.doubt_grouped_aliases(node, scope)
    _apply_group_by(node, scope, items)
    add_row_dependency(args.get("having"), FILTER, scope)
    scope.aliases = aliases
    for key in ("qualify", "limit", "offset"):
        add_row_dependency(args.get(key), FILTER, scope)
    scope.alias_rule = "first"
    for key in ("order", "sort", "cluster", "distribute"):
        for ordered in args[key].expressions if args.get(key) else ():
            _apply_key(ordered, SORT, scope, items)
    if distinct := args.get("distinct"):
        if on := distinct.args.get("on"):
            for part in on.expressions or [on]:
                _apply_key(part, GROUP_BY, scope, items)
        else:
            for column in Relation(items).columns:
                scope.rows.add_inputs(column.value, DISTINCT)


def _is_lateral(select: exp.Expr) -> bool:
    return type(select.parent) is exp.Subquery and type(select.parent.parent) is exp.Lateral


def _confirm_qualified_columns(select: exp.Expr, scope: QueryScope) -> None:
    """Record which table has each column that the select qualifies.

    If `a.x` appears anywhere, then a bare `x` belongs to `a` too. Otherwise the database would have rejected it as
    ambiguous.
    """
    for node in select.walk(prune=lambda node: node is not select and isinstance(node, exp.Query)):
        if type(node) is exp.Column and not node.args.get("db") and type(node.this) is exp.Identifier:
            qualifier = (node.table,) if node.table else ()
            for source in scope.sources:
                if source.matches(qualifier):
                    scope.qualified_column(source, node.name)


def select_items(node: exp.Expr, scope: QueryScope) -> list[RelationItem]:
    """Return the columns that one item of a select list produces. A `*` or a generator can produce several."""
    if type(node) is exp.Column and type(node.this) is exp.Identifier:
        if scope.session.rules.overwrites_partitions and (star := star_of_pattern(node)):
            return star_items(star, scope)
        return [_selected_column(expression_lineage(node, scope), identifier_name(node.this, scope), scope)]
    if is_star(node):
        return star_items(node, scope)
    inner = node.this if isinstance(node, _ALIASES) else node
    value = expression_lineage(inner, scope)
    if functions.is_generator(inner) or (isinstance(node, exp.Aliases) and isinstance(inner, exp.Anonymous)):
        scope.rows.add_inputs(value.elements())
        if isinstance(node, exp.Aliases) or (inner is node and scope.session.rules.overwrites_partitions):
            produced = functions.function_source(
                inner, None if inner is node else exp.TableAlias(columns=node.expressions), scope
            )
            return [
                item for item in produced.relation.items if isinstance(item, RelationColumn) or not item.may_be_empty
            ]
    if isinstance(node, exp.Alias):
        return [RelationColumn(identifier_name(node.args["alias"], scope), value)]
    name = _implied_name(node, scope)
    if name and isinstance(node, exp.Column):
        return [_selected_column(value, name, scope)]
    return [RelationColumn(name, value, node=None if name else node)]


def _selected_column(value: ValueLineage, name: str, scope: QueryScope) -> RelationColumn:
    """A known column keeps its table's spelling, however the query wrote it."""
    for source in scope.sources:
        if (column := source.relation.find(name)) and column.value is value:
            return RelationColumn(column.name, value)
    return RelationColumn(name, value)


def _implied_name(node: exp.Expr, scope: QueryScope) -> str:
    """Return the name that the platform gives an item without an alias, or "" if it has to be generated later."""
    rules = scope.session.rules
    wrappers = (exp.Paren, exp.Cast, exp.Window, exp.Filter, exp.WithinGroup, exp.Bracket)
    while isinstance(node, exp.Paren) or (rules.unnamed_columns == "function" and isinstance(node, wrappers)):
        node = node.this
    if isinstance(node, exp.Cast) and rules.overwrites_partitions and isinstance(node.this, exp.Column):
        node = node.this
    if isinstance(node, exp.Column) and isinstance(node.this, exp.Dot):
        node = node.this
    last = node.expression if isinstance(node, exp.Dot) else node.this
    if isinstance(node, exp.Column | exp.Dot) and isinstance(last, exp.Identifier):
        return identifier_name(last, scope)
    if isinstance(node, exp.DynamicIdentifier) and (path := scope.session.parse_name(node.name)):
        return path[-1]
    if rules.unnamed_columns != "function":
        return ""
    if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Select) and node.this.expressions:
        first = node.this.expressions[0]
        return (
            identifier_name(first.args["alias"], scope) if isinstance(first, exp.Alias) else _implied_name(first, scope)
        )
    if isinstance(node, exp.Case):
        return "case"
    if isinstance(node, exp.Func) and not isinstance(node, exp.Binary):
        return scope.session.grammar.written_function_name(node) or functions.function_name(node)
    return "?column?"


def _apply_group_by(node: exp.Expr, scope: QueryScope, items: list[RelationItem]) -> None:
    group = node.args.get("group")
    if group is None:
        return
    for key in group.iter_expressions():
        _apply_key(key, GROUP_BY, scope, items)
    if group.args.get("all") and not group.expressions:
        for projection in node.expressions:
            if not projection.find(exp.AggFunc, exp.Window):
                for column in Relation(select_items(projection, scope)).columns:
                    scope.rows.add_inputs(column.value, GROUP_BY)


def _apply_key(node: exp.Expr, subtype: str, scope: QueryScope, items: list[RelationItem]) -> None:
    """Record a key of GROUP BY or ORDER BY, which may be the position of an output column."""
    node = node.this if isinstance(node, exp.Ordered) else node
    if isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple):
        for part in node.expressions:
            _apply_key(part, subtype, scope, items)
    elif isinstance(node, exp.Literal) and node.is_int:
        number = int(node.name)
        if 0 < number <= 10_000:
            column = columns_by_position(items, number, exact=False)[-1]
            scope.rows.add_inputs(
                column.value
                if column
                else ValueLineage(gaps=(unknown.gap for unknown in Relation(items).unknown_columns)),
                subtype,
            )
    elif isinstance(node, exp.Column | exp.Var) and node.name.upper() == "ALL" and not node.text("table"):
        for column in Relation(items).columns:
            scope.rows.add_inputs(column.value, subtype)
    else:
        add_row_dependency(node, subtype, scope)
