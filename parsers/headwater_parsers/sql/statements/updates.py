"""Apply an UPDATE, a DELETE or a MERGE, which choose among a table's existing rows."""

from collections.abc import Sequence

from sqlglot import exp

from headwater_parsers.sql.gaps import SqlAnalysisError
from headwater_parsers.sql.query.expressions import (
    add_row_dependency,
    expression_lineage,
    identifier_name,
    star_items,
)
from headwater_parsers.sql.query.queries import select_items
from headwater_parsers.sql.query.scopes import QueryScope, QuerySource
from headwater_parsers.sql.query.sources import add_from, add_joins, table_source
from headwater_parsers.sql.query.tables import resolve_table, table_name
from headwater_parsers.sql.relations import (
    FILTER,
    JOIN,
    NO_LINEAGE,
    Relation,
    RelationColumn,
    RelationItem,
    SessionTable,
    ValueLineage,
    merge_values,
)
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.statements import column_mapping
from headwater_parsers.sql.statements.assignments import assignment_target, read_assignments
from headwater_parsers.sql.statements.column_mapping import ColumnMapping
from headwater_parsers.sql.statements.inserts import (
    apply_returning,
    resolve_target,
)


def _underlying_table(source: QuerySource, columns: Sequence[RelationColumn] = ()) -> SessionTable:
    """Return the table that a write to a source changes.

    T-SQL can write through a CTE or a subquery, which changes the table that the assigned columns come from.
    """
    relation = source.relation
    if relation.snapshot:
        return relation.snapshot.table
    values = [value for column in columns if (value := relation.get(column.name))] or [relation.rows.supplying_tables()]
    tables = {snapshot.table: None for value in values for snapshot, _ in value.inputs}
    if len(tables) != 1:
        needed_tables = tuple(ref for value in values for gap in value.gaps for ref in gap.needed_tables)
        raise SqlAnalysisError(
            "unsupported_sql", "the statement writes through a query of several tables", needed_tables
        )
    return next(iter(tables))


def _underlying_field(
    column: RelationColumn, source: QuerySource, table: SessionTable, session: SqlSession
) -> RelationColumn:
    """Return a column under its name in the table, which may differ if the statement wrote through a query."""
    underlying = None if source.relation.snapshot else source.relation.get(column.name)
    names = [name for _, name in underlying.inputs if name] if underlying else []
    return RelationColumn(
        column_mapping.field_name(table, names[0] if len(names) == 1 else column.name, session), column.value
    )


def _add_target(node: exp.Expr, scope: QueryScope) -> QuerySource:
    name = table_name(node, scope) if isinstance(node, exp.Table) else None
    if isinstance(node, exp.Subquery) or (
        scope.session.rules.tsql_batches and name and len(name) == 1 and name[0].lower() in scope.ctes
    ):
        add_from(node, scope)
        return scope.sources[-1]
    _, table = resolve_target(node, scope)
    scope.add(source := table_source(node, table, scope.session.relation_of(table), scope))
    add_joins(node, scope)
    return source


def apply_update_or_delete(node: exp.Expr, scope: QueryScope) -> Relation:
    """Apply an UPDATE or a DELETE, and return the rows of its RETURNING."""
    session, args = scope.session, node.args
    if isinstance(node, exp.Update) and not node.expressions:
        raise SqlAnalysisError("parse_failure", "the UPDATE has no SET")
    target_nodes = args.get("tables") or [node.this]
    items = [node.this] if args.get("tables") and node.this else []
    items += [args["from_"].this] if args.get("from_") else args.get("using") or []
    target_is_in_from = bool(args.get("tables") and node.this) or (
        session.rules.target_in_from and not target_nodes[0].alias
    )
    target_is_in_from = target_is_in_from or (
        isinstance(node, exp.Delete) and not session.rules.declare_sections and _is_named_in(target_nodes[0], items)
    )
    source = None if target_is_in_from else _add_target(target_nodes[0], scope)
    for item in items:
        add_from(item, scope)
    if source is None:
        source = _find_target_in_from(target_nodes[0], scope) or _add_target(target_nodes[0], scope)
    assigned = read_assignments(node.expressions, scope) if isinstance(node, exp.Update) else []
    for key in ("where", "order"):
        add_row_dependency(args.get(key), FILTER, scope)
    # MySQL can change several of the joined tables at once.
    changed: dict[QuerySource, list[RelationColumn]] = {source: []} if not assigned else {}
    changed |= {other: [] for target in target_nodes[1:] if (other := _find_target_in_from(target, scope))}
    for qualifier, column in assigned:
        owner = (
            scope.source((qualifier,)) if qualifier else _source_of_assigned_column(column.name, source, node, scope)
        )
        changed.setdefault(owner or source, []).append(column)
    takes_all_rows = len(scope.sources) == 1 and source.relation.snapshot is not None
    takes_all_rows = takes_all_rows and not args.get("limit") and _is_always_true(args.get("where"))
    deletes_all_rows = takes_all_rows and isinstance(node, exp.Delete)
    rows = NO_LINEAGE if deletes_all_rows else ValueLineage().add_deciding_rows(scope.rows)
    for owner, columns in changed.items():
        written = _underlying_table(owner, columns)
        fields = [_underlying_field(column, owner, written, session) for column in columns]
        session.write_rows(written, fields, rows, overwrites=deletes_all_rows)
        is_certain = takes_all_rows and not session.branch and written.type != "view"
        if is_certain and all(type(part.this) is exp.Column for part in node.expressions):
            targets = (assignment_target(part.this, scope) for part in node.expressions)
            written.writes[-1].overwritten_fields = frozenset(name.lower() for _, name, member in targets if not member)
    if deletes_all_rows and args.get("returning"):
        scope.rows.add_inputs(source.relation.rows)
    return apply_returning(node, target_nodes[0], written, scope, source)


def _is_named_in(target: exp.Expr, items: Sequence[exp.Expr]) -> bool:
    tables = (table for item in items for table in item.find_all(exp.Table))
    return not target.alias and any(table.alias_or_name.lower() == target.name.lower() for table in tables)


def _find_target_in_from(target: exp.Expr, scope: QueryScope) -> QuerySource | None:
    name = table_name(target, scope) if isinstance(target, exp.Table) else None
    if name is None:
        return None
    if len(name) == 1:
        for source in scope.sources:
            if source.is_aliased and source.matches(name):
                return source
    if len(name) == 1 and name[0].lower() in scope.ctes:
        return next((source for source in scope.sources if source.matches(name)), None)
    table = resolve_table(target, scope)
    same_table = [
        source for source in scope.sources if source.relation.snapshot and source.relation.snapshot.table is table
    ]
    return next(
        (source for source in same_table if not source.is_aliased),
        same_table[0] if same_table and scope.session.rules.tsql_batches else None,
    )


def _source_of_assigned_column(name: str, target: QuerySource, node: exp.Expr, scope: QueryScope) -> QuerySource:
    if not node.this.args.get("joins") or target.relation.get(name) is not None:
        return target
    return next((source for source in scope.sources if source.relation.find(name)), target)


def _is_always_true(where: exp.Expr | None) -> bool:
    condition = where.this.unnest() if where else exp.true()
    if isinstance(condition, exp.EQ) and isinstance(condition.this, exp.Literal):
        return bool(condition.this == condition.expression)
    return condition == exp.true()


def apply_merge(node: exp.Expr, scope: QueryScope) -> Relation:
    """Apply a MERGE, and return the rows of its RETURNING."""
    session = scope.session
    target = _add_target(node.this, scope)
    table = _underlying_table(target)
    width = len(scope.star_items)
    add_from(node.args["using"], scope)
    # WHEN NOT MATCHED sees only the source row, and WHEN NOT MATCHED BY SOURCE sees only the target row.
    source_only = QueryScope(session, scope.read_query, scope.outer)
    source_only.sources, source_only.rows = scope.sources[1:], scope.rows
    source_only.star_items = scope.star_items[width:]
    target_only = QueryScope(session, scope.read_query, scope.outer)
    target_only.sources, target_only.rows = [target], scope.rows
    add_row_dependency(node.args.get("on"), JOIN, scope)
    for key in node.args.get("using_cond") or ():
        scope.rows.add_inputs(expression_lineage(exp.column(key.name), source_only), JOIN)
    items: list[RelationItem] = []
    all_mapping_gaps = []
    for when in node.args["whens"].expressions:
        side = scope if when.args.get("matched") else target_only if when.args.get("source") else source_only
        then = when.args["then"]
        add_row_dependency(when.args.get("condition"), FILTER, side)
        if isinstance(then, exp.Update | exp.Insert):
            add_row_dependency(then.args.get("where"), FILTER, side)
            columns, mapping_gaps = _merge_action(then, table, side, source_only)
            items += [
                _underlying_field(item, target, table, session) if isinstance(item, RelationColumn) else item
                for item in columns
            ]
            all_mapping_gaps.append(mapping_gaps)
    session.write_rows(table, items, scope.rows, merge_values(all_mapping_gaps))
    return apply_returning(node, node.this, table, scope, target)


def _merge_action(then: exp.Expr, table: SessionTable, scope: QueryScope, source: QueryScope) -> ColumnMapping:
    session = scope.session
    inserting = isinstance(then, exp.Insert)
    parts = [then.this] if inserting else then.args.get("expressions") or [None]
    first = parts[0] if isinstance(parts, list) else parts
    if isinstance(first, exp.Star):
        return column_mapping.map_by_name(
            table, Relation(star_items(first, source)), session, ignore_extra_columns=True
        )
    if isinstance(first, exp.EQ):
        return [column for _, column in read_assignments(parts, scope)], NO_LINEAGE
    column_list, cells = first.expressions if first else [], then.expression
    if len(column_list) == 1 and isinstance(column_list[0], exp.Anonymous):
        # sqlglot parses BigQuery's VALUES without a column list as a function call.
        column_list, cells = [], column_list[0]
    if isinstance(cells, exp.Tuple | exp.Anonymous):
        row = Relation([item for cell in cells.expressions for item in select_items(cell, scope)])
    else:  # INSERT ROW, or DuckDB's bare UPDATE and INSERT
        row = Relation(star_items(exp.Star(), source))
    if not column_list:
        return column_mapping.map_by_position(table, row, session)
    return column_mapping.map_by_list(table, [identifier_name(column, scope) for column in column_list], row, session)
