"""Add the items of a FROM clause to a scope, and join them."""

from collections.abc import Iterable

from sqlglot import exp

from headwater_parsers.names import split_name
from headwater_parsers.sql.gaps import PendingGap, SqlAnalysisError
from headwater_parsers.sql.query import functions
from headwater_parsers.sql.query.expressions import (
    add_row_dependency,
    constant_text,
    expression_lineage,
    identifier_name,
)
from headwater_parsers.sql.query.functions import alias_columns
from headwater_parsers.sql.query.pivots import apply_match_recognize, apply_pivot
from headwater_parsers.sql.query.scopes import QueryScope, QuerySource
from headwater_parsers.sql.query.tables import resolve_table, table_name
from headwater_parsers.sql.relations import (
    JOIN,
    Relation,
    RelationColumn,
    RelationItem,
    SessionTable,
    UnknownColumns,
    ValueLineage,
    merge_values,
    needed_tables_of,
    rename_columns,
)
from headwater_parsers.sql.session.naming import QualifiedName


def add_from(node: exp.Expr, scope: QueryScope) -> None:
    """Add an item of FROM to the scope, with the joins and lateral views that sqlglot attaches to it."""
    inner = node.this if isinstance(node, exp.Subquery) else None
    if inner is not None and _is_join_tree(inner) and not node.alias and not node.args.get("pivots"):
        add_from(inner, scope)
    else:
        scope.add(_resolve_source(node, scope))
    add_joins(node, scope)


def add_joins(node: exp.Expr, scope: QueryScope) -> None:
    """Add a node's joins and lateral views to the scope, and apply any PIVOT or MATCH_RECOGNIZE that follows them."""
    # sqlglot lists joins and lateral views separately. Either may refer to the other, so restore their order in the
    # text.
    args = node.args
    joins, laterals = args.get("joins"), args.get("laterals")
    for join in sorted([*joins, *laterals], key=_text_position) if joins and laterals else joins or laterals or ():
        if isinstance(join, exp.Join):
            _add_join(join, scope)
            _apply_reshapes(join.args.get("pivots") or (), scope)
        else:
            scope.add(_resolve_source(join, scope))
    if (args.get("pivots") or args.get("match")) and isinstance(node, exp.Select):
        _apply_reshapes(filter(None, [*(args.get("pivots") or ()), args.get("match")]), scope)


def table_source(node: exp.Expr, table: SessionTable, relation: Relation, scope: QueryScope) -> QuerySource:
    """Return the source for a table, under its alias or else the fullest name that is known for it."""
    if (alias := node.args.get("alias")) and alias.name:
        return _apply_alias(node, (), relation, scope)
    written_name = table_name(node, scope) or ()
    full_name = tuple(split_name(table.ref.name)) if table.ref else ()
    is_same = full_name and written_name and full_name[-1].lower() == written_name[-1].lower()
    return _apply_alias(node, full_name if is_same else written_name, relation, scope)


def _resolve_source(node: exp.Expr, scope: QueryScope) -> QuerySource:
    source = _source_before_pivots(node, scope)
    for reshape in node.args.get("pivots") or ():
        pivot_scope = _sibling_scope(scope)
        pivot_scope.add(source)
        source = _apply_alias(reshape, source.name, apply_pivot(reshape, pivot_scope), scope, columns=False)
    return source


def _text_position(node: exp.Expr) -> int:
    return min((part.meta.get("start", 0) for part in node.find_all(exp.Identifier) if "start" in part.meta), default=0)


def _is_join_tree(node: exp.Expr | None) -> bool:
    if isinstance(node, exp.Subquery):
        return bool(node.args.get("joins") or node.alias) or _is_join_tree(node.this)
    return isinstance(node, exp.Table | exp.Unnest | exp.Lateral | exp.TableFromRows)


def _sibling_scope(scope: QueryScope) -> QueryScope:
    """Return a scope with the same CTEs and outer scope as this one, but none of its sources."""
    sibling = QueryScope(scope.session, scope.read_query, scope.outer)
    sibling.ctes = scope.ctes
    return sibling


def _apply_alias(
    node: exp.Expr, name: QualifiedName, relation: Relation, scope: QueryScope, columns: bool = True
) -> QuerySource:
    if alias := node.args.get("alias"):
        if columns and (names := alias_columns(alias, scope)):
            scope.session.catalog.depend_on_columns(relation)
            relation = rename_columns(relation, names)
        if alias_name := alias.name:
            return QuerySource((alias_name.lower(),), relation, is_aliased=True)
    return QuerySource(tuple(map(str.lower, name)), relation)


def _source_before_pivots(node: exp.Expr, scope: QueryScope) -> QuerySource:
    if isinstance(node, exp.Table):
        return _resolve_table_node(node, scope)
    this, alias = node.this, node.args.get("alias")
    if isinstance(node, exp.Unnest):
        return functions.unnest_source(node, alias, scope)
    if isinstance(node, exp.Lateral | exp.TableFromRows):
        if isinstance(this, exp.Unnest):
            return functions.unnest_source(this, alias or this.args.get("alias"), scope)
        if isinstance(this, exp.Query | exp.Values):
            return _apply_alias(node if alias else this, (), scope.read_query(this, scope), scope)
        if isinstance(this, exp.Literal | exp.Parameter | exp.Placeholder):  # Snowflake's TABLE('name')
            name = scope.session.parse_name(constant_text(this, scope) or "")
            return _apply_alias(node, name or (), scope.session.read(scope.session.table(name)), scope)
        return functions.function_source(this, alias, scope, bool(node.args.get("ordinality")))
    if isinstance(node, exp.Subquery) and _is_join_tree(this):
        joined = _sibling_scope(scope)
        add_from(this, joined)
        for source in joined.sources:
            scope.session.catalog.depend_on_columns(source.relation)
        return _apply_alias(node, (), Relation(joined.star_items, joined.rows), scope)
    if isinstance(node, exp.Values):
        return _apply_alias(node, (), scope.read_query(node, scope), scope)
    if isinstance(node, exp.Subquery):
        return _apply_alias(node, (), scope.read_query(node, _sibling_scope(scope)), scope)
    if isinstance(node, exp.AtIndex):  # Redshift's `t.items AS item AT position`
        source = _source_before_pivots(this, scope)
        index = RelationColumn(identifier_name(node.expression, scope), source.element or ValueLineage())
        source.relation = Relation([*source.relation.items, index], source.relation.rows)
        return source
    if isinstance(node, exp.Alias | exp.Column):  # Redshift's `t.items AS item`, and ClickHouse's ARRAY JOIN
        label = exp.TableAlias(this=node.args.get("alias") or node.this)
        source = functions.unnest_source(node, label, scope, [expression_lineage(node, scope)])
        scope.shared_columns[source.name[0]] = source.element or ValueLineage()
        return source
    if isinstance(node, exp.Pivot) and isinstance(this, exp.AtIndex | exp.Alias):  # Redshift's UNPIVOT of an object
        return _source_before_pivots(this, scope)
    if isinstance(node, exp.Final):
        return _source_before_pivots(this, scope)
    if isinstance(node, exp.Func):
        return functions.function_source(node, alias, scope)
    raise SqlAnalysisError("unsupported_sql", f"{node.key.upper()} is not understood in FROM")


def _resolve_table_node(node: exp.Expr, scope: QueryScope) -> QuerySource:
    session, this, alias = scope.session, node.this, node.args.get("alias")
    if calls := node.args.get("rows_from"):
        parts = [_source_before_pivots(part, scope).relation for part in calls]
        combined = Relation(
            [item for part in parts for item in part.items], merge_values([part.rows for part in parts])
        )
        return _apply_alias(node, (), combined, scope)
    if isinstance(this, exp.Dot) and isinstance(this.expression, exp.Func):
        this = this.expression
    if isinstance(this, exp.Func) and functions.function_name(this) not in ("identifier", "dynamic_identifier"):
        return functions.function_source(this, alias, scope, bool(node.args.get("ordinality")))
    name = table_name(node, scope)
    if name and len(name) == 1 and (cte := scope.ctes.get(name[0].lower())):
        return _apply_alias(node, name, cte, scope)
    if name and len(name) > 1 and session.rules.paths_in_from and _is_path_into_source(name, scope):
        value, members = scope.column(name)
        for part in members:
            value = value.member(part)
        return functions.unnest_source(
            exp.Unnest(expressions=[exp.column(name[-1], name[-2])]),
            alias or exp.TableAlias(this=exp.to_identifier(name[-1])),
            scope,
            [value],
        )
    table = resolve_table(node, scope, name)
    return table_source(node, table, session.read(table), scope)


def _is_path_into_source(name: QualifiedName, scope: QueryScope) -> bool:
    """Return whether a dotted name in FROM is a path into an earlier source, as in `FROM t, t.items`.

    The first part could also be a schema that has the same name as that source.
    """
    source = scope.source(name[:1])
    if source is None:
        return False
    scope.session.catalog.depend_on_columns(source.relation)
    same_schema = not source.is_aliased and source.name[-2:-1] == (name[0].lower(),)
    return (
        bool(source.relation.find(name[1]))
        or source.element is not None
        or (bool(source.relation.unknown_columns) and not same_schema)
    )


def _apply_reshapes(reshapes: Iterable[exp.Expr], scope: QueryScope) -> None:
    for node in reshapes:
        relation = (
            apply_match_recognize(node, scope) if isinstance(node, exp.MatchRecognize) else apply_pivot(node, scope)
        )
        name = scope.sources[0].name if scope.sources else ()
        scope.sources, scope.star_items, scope.shared_columns, scope.rows = [], [], {}, ValueLineage()
        scope.add(_apply_alias(node, name, relation, scope, columns=isinstance(node, exp.MatchRecognize)))


def _add_join(join: exp.Expr, scope: QueryScope) -> None:
    source_count, width = len(scope.sources), len(scope.star_items)
    for node in (join.this, *join.expressions):
        add_from(node, scope)
    left_items = scope.star_items[:width]
    names = [identifier_name(column, scope) for column in join.args.get("using") or ()]
    natural = join.text("method").upper() == "NATURAL"
    if names or natural:
        left, right = Relation(left_items), Relation(scope.star_items[width:])
        for source in scope.sources:
            scope.session.catalog.depend_on_columns(source.relation)
        if natural:
            names = list(dict.fromkeys(column.name for column in left.columns if right.find(column.name)))
            if unknowns := left.unknown_columns + right.unknown_columns:
                scope.rows.add_gap(
                    PendingGap(
                        "unknown_schema", "the columns of a NATURAL JOIN are unknown", needed_tables_of(unknowns)
                    )
                )
        if scope.session.observer:
            scope.session.observer.columns_joined(names, left, right)
        _merge_using_columns(names, join.text("side").upper(), left, right, scope)
    add_row_dependency(join.args.get("on"), JOIN, scope)
    add_row_dependency(join.args.get("match_condition"), JOIN, scope)
    if join.text("kind").upper() in ("SEMI", "ANTI"):
        del scope.sources[source_count:]
        scope.star_items = left_items


def _merge_using_columns(names: list[str], side: str, left: Relation, right: Relation, scope: QueryScope) -> None:
    """Merge each pair of columns that USING names into one column."""
    shared: dict[str, RelationColumn] = {}
    for name in names:
        values = [_using_column_value(relation, name) for relation in (left, right)]
        for value in values:
            scope.rows.add_inputs(value, JOIN)
        value = merge_values(values) if side == "FULL" else values[side == "RIGHT"]
        known_column = left.find(name) or right.find(name)
        shared[name.lower()] = RelationColumn(
            known_column.name if known_column else name, value, known_column.via if known_column else ()
        )
        scope.shared_columns[name.lower()] = value

    def other_columns(relation: Relation) -> list[RelationItem]:
        unknowns = {unknown: unknown.without(names) for unknown in relation.unknown_columns}
        return [
            unknowns[item] if isinstance(item, UnknownColumns) else item
            for item in relation.items
            if isinstance(item, UnknownColumns) or item.name.lower() not in shared
        ]

    if scope.session.rules.using_columns_first or left.unknown_columns:
        scope.star_items = [*shared.values(), *other_columns(left), *other_columns(right)]
    else:
        scope.star_items = [
            *(shared.get(column.name.lower(), column) for column in left.columns),
            *other_columns(right),
        ]


def _using_column_value(relation: Relation, name: str) -> ValueLineage:
    value = relation.get(name)
    if value is None:
        return ValueLineage(
            gaps=(PendingGap("unknown_schema", f"column {name} of USING is not among the known columns"),)
        )
    return value
