"""Apply an INSERT in any of its forms, and the RETURNING or OUTPUT of any write, which may insert too."""

from sqlglot import exp

from headwater_parsers.sql.gaps import SqlAnalysisError
from headwater_parsers.sql.query.expressions import (
    add_row_dependency,
    expression_lineage,
    identifier_name,
)
from headwater_parsers.sql.query.queries import select_items
from headwater_parsers.sql.query.scopes import QueryScope, QuerySource
from headwater_parsers.sql.query.sources import add_from, add_joins, table_source
from headwater_parsers.sql.query.tables import file_or_stage, resolve_table, table_name
from headwater_parsers.sql.relations import (
    FILTER,
    NO_LINEAGE,
    Relation,
    RelationColumn,
    RelationItem,
    SessionTable,
    ValueLineage,
)
from headwater_parsers.sql.statements import column_mapping
from headwater_parsers.sql.statements.assignments import read_assignments
from headwater_parsers.sql.statements.column_mapping import ColumnMapping

_NO_ROWS = Relation(())


def _map_inserted_columns(
    target: exp.Expr, table: SessionTable, relation: Relation, scope: QueryScope
) -> ColumnMapping:
    session = scope.session
    node = target.this if isinstance(target, exp.Schema) else target
    column_list = target.expressions if isinstance(target, exp.Schema) else []
    if not column_list and (alias := node.args.get("alias")):
        column_list = alias.args.get("columns") or []
    partition = node.args.get("partition") or (target.parent and target.parent.args.get("partition"))
    keys = partition.expressions if isinstance(partition, exp.Partition) else []
    static_keys = [key.this.name for key in keys if isinstance(key, exp.EQ)]
    dynamic_keys = [identifier_name(key, scope) for key in keys if isinstance(key, exp.Column)]
    if not column_list:
        return column_mapping.map_by_position(
            table, relation, session, static_keys, dynamic_keys if session.rules.partition_columns_last else ()
        )
    names = [identifier_name(column, scope) for column in column_list]
    if len(names) < len(relation.items):
        names += [name for name in dynamic_keys if name not in names]
    return column_mapping.map_by_list(table, names, relation, session)


def resolve_target(target: exp.Expr, scope: QueryScope) -> tuple[exp.Expr, SessionTable]:
    """Return the node that names the target of a write, and its table."""
    node = target.this if isinstance(target, exp.Schema) else target
    if isinstance(node, exp.Directory):
        return node, file_or_stage(node.this.name, scope.session)
    if not isinstance(node, exp.Table) or (
        isinstance(node.this, exp.Func)
        and table_name(node, scope) is None
        and not isinstance(node.this, exp.DynamicIdentifier)
        and node.this.name.upper() != "IDENTIFIER"
    ):
        raise SqlAnalysisError("unsupported_sql", "the statement writes to something other than a table")
    return node, resolve_table(node, scope)


def apply_insert(node: exp.Expr, scope: QueryScope, inserted_rows: Relation | None = None) -> Relation:
    """Apply an INSERT of its own query, or of `inserted_rows`, and return the rows of its RETURNING."""
    session, args = scope.session, node.args
    target, table = resolve_target(node.this, scope)
    query = node.expression or args.get("source")
    relation = inserted_rows or (scope.read_query(query, scope) if query else _NO_ROWS)
    scope.rows.add_inputs(relation.rows)
    for part in args["where"].walk(prune=lambda part: isinstance(part, exp.Query)) if args.get("where") else ():
        if isinstance(part, exp.Query):  # it chooses the rows that REPLACE WHERE deletes
            scope.rows.add_deciding_rows(scope.read_query(part, scope).rows)
    if table.type == "file" or isinstance(target, exp.Directory):
        items, mapping_gaps = list(column_mapping.name_unnamed_columns(relation, session).items), NO_LINEAGE
    elif args.get("by_name"):
        items, mapping_gaps = column_mapping.map_by_name(table, relation, session)
    else:
        items, mapping_gaps = _map_inserted_columns(node.this, table, relation, scope)
    if conflict := args.get("conflict"):
        items += _upsert(conflict, target, table, Relation(items), query, scope)
    is_partial = (
        table.type == "file"
        or args.get("where")
        or args.get("using")
        or args.get("partition")
        or target.args.get("partition")
    )
    overwrites = bool(args.get("overwrite")) and not is_partial
    session.write_rows(table, items, scope.rows, mapping_gaps, overwrites)
    return apply_returning(node, target, table, scope.inner())


def _upsert(
    conflict: exp.Expr, target: exp.Expr, table: SessionTable, new: Relation, query: exp.Expr | None, scope: QueryScope
) -> list[RelationItem]:
    """Return the fields set by ON CONFLICT or ON DUPLICATE KEY, in which EXCLUDED or VALUES() is the proposed row."""
    for key in conflict.args.get("conflict_keys") or ():
        for name in key.find_all(exp.Identifier):
            scope.rows.add_inputs(new.get(name.name) or NO_LINEAGE, FILTER)
    # The literals of the proposed row are data. They do not tell versions of the SQL apart, so no formula shows them.
    columns = [
        RelationColumn(column.name, ValueLineage(column.value.inputs, column.value.gaps))
        if column.value.constant
        else column
        for column in new.columns
    ]
    proposed = scope.inner()
    for name in ("excluded", query.alias.lower() if isinstance(query, exp.Values) else ""):
        # A field that the INSERT leaves out takes its default, which has no source.
        proposed.sources.append(QuerySource((name,), Relation(columns), element=NO_LINEAGE, is_aliased=True))
    inner = proposed.inner()
    inner.sources.append(table_source(target, table, scope.session.relation_of(table), scope))
    if conflict.args.get("duplicate"):
        for call in list(conflict.find_all(exp.Anonymous)):
            if call.name.upper() == "VALUES" and call.expressions:
                call.replace(exp.column(call.expressions[0].name, "excluded"))
        if isinstance(query, exp.Select) and query.args.get("from_") and not query.args.get("with_"):
            add_from(query.args["from_"].this, proposed)
            add_joins(query, proposed)
    items = [
        RelationColumn(column_mapping.field_name(table, item.name, scope.session), item.value)
        for _, item in read_assignments(conflict.expressions, inner)
    ]
    add_row_dependency(conflict.args.get("where"), FILTER, inner)
    scope.rows.add_inputs(inner.rows)
    return list(items)


def apply_multi_table_insert(node: exp.Expr, outer: QueryScope) -> Relation:
    """Apply Snowflake's and Oracle's INSERT ALL or INSERT FIRST, or Hive's `FROM t INSERT ... INSERT ...`."""
    source = node.args["source"]
    if not isinstance(node.expressions[0], exp.ConditionalInsert):
        for insert in node.expressions:
            insert.expression.set("from_", exp.From(this=source.copy()))
            apply_insert(insert, outer.inner())
        return _NO_ROWS
    relation = outer.read_query(source, outer)
    is_insert_first = node.text("kind").upper() == "FIRST"
    conditions_so_far, current = ValueLineage(), NO_LINEAGE
    for branch in node.expressions:
        scope = outer.inner()
        scope.add(QuerySource((), relation))
        if branch.expression:
            current = expression_lineage(branch.expression, scope)
            conditions_so_far.add_inputs(current)
        # A row reaches a branch of FIRST, or an ELSE, only by failing the conditions before it.
        if branch.args.get("else_"):
            current = conditions_so_far
        scope.rows.add_inputs(conditions_so_far if is_insert_first else current, FILTER)
        insert = branch.this
        insert.set("overwrite", bool(node.args.get("overwrite")))
        apply_insert(insert, scope, scope.read_query(insert.expression, scope) if insert.expression else relation)
    return _NO_ROWS


def apply_returning(
    node: exp.Expr, target: exp.Expr, table: SessionTable, scope: QueryScope, source: QuerySource | None = None
) -> Relation:
    """Apply RETURNING or OUTPUT, which reads the table as the statement left it, or the rows that it deleted."""
    clause = node.args.get("returning")
    if not clause:
        return _NO_ROWS
    before = source.relation if source else None
    after = before if before and isinstance(node, exp.Delete) else scope.session.relation_of(table)
    changed = (
        QuerySource(source.name, after, is_aliased=source.is_aliased)
        if source
        else table_source(target, table, after, scope)
    )
    outer = QueryScope(scope.session, scope.read_query, scope.outer)
    for name, relation in (("inserted", after), ("new", after), ("deleted", before or after), ("old", before or after)):
        outer.sources.append(QuerySource((name,), relation, is_aliased=True))
    inner = outer.inner()
    for part in (changed, *(other for other in scope.sources if other is not source)):
        inner.add(part)
    inner.rows.add_inputs(scope.rows if source else NO_LINEAGE)
    result = Relation([item for part in clause.expressions for item in select_items(part, inner)], inner.rows)
    if isinstance(into := clause.args.get("into"), exp.Schema | exp.Table):
        apply_insert(exp.Insert(this=into), scope.inner(), result)
    return result
