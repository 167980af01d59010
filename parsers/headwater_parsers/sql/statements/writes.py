"""Statements that change a table's rows: INSERT in all its forms, UPDATE, DELETE and MERGE."""

from collections.abc import Sequence

from sqlglot import exp

from headwater_parsers.sql.gaps import UnreadableError
from headwater_parsers.sql.query.expressions import affect, name_of, path_of, star_items, value_of
from headwater_parsers.sql.query.queries import read_query, select_items, with_ctes
from headwater_parsers.sql.query.scopes import Scope, Source
from headwater_parsers.sql.query.sources import add_from, add_joins, table_source
from headwater_parsers.sql.query.tables import location, table_name, table_of
from headwater_parsers.sql.session.state import Session
from headwater_parsers.sql.session.tables import Table
from headwater_parsers.sql.statements import targets
from headwater_parsers.sql.statements.targets import Mapped
from headwater_parsers.sql.values import (
    FILTER,
    JOIN,
    NOTHING,
    TRANSFORMATION,
    Column,
    Item,
    Relation,
    Value,
    merged,
    renamed,
)

_NO_ROWS = Relation(())


def run(tree: exp.Expr, session: Session) -> Relation:
    """Run a query or a write. Its result is what it selects or returns."""
    return _read(tree, Scope(session, _read))


def _read(node: exp.Expr, outer: Scope) -> Relation:
    outer = with_ctes(node, outer)
    if isinstance(node, exp.Insert):
        return _insert(node, outer.inner())
    if isinstance(node, exp.Update | exp.Delete):
        return _change(node, outer.inner())
    if isinstance(node, exp.Merge):
        return _merge(node, outer.inner())
    if isinstance(node, exp.MultitableInserts):
        return _insert_many(node, outer)
    return read_query(node, outer)


def _mapped(target: exp.Expr, table: Table, relation: Relation, scope: Scope) -> Mapped:
    session = scope.session
    node = target.this if isinstance(target, exp.Schema) else target
    listed = target.expressions if isinstance(target, exp.Schema) else []
    if not listed and (alias := node.args.get("alias")):
        listed = alias.args.get("columns") or []
    partition = node.args.get("partition") or (target.parent and target.parent.args.get("partition"))
    keys = partition.expressions if isinstance(partition, exp.Partition) else []
    fixed = [key.this.name for key in keys if isinstance(key, exp.EQ)]
    dynamic = [name_of(key, scope) for key in keys if isinstance(key, exp.Column)]
    if not listed:
        return targets.by_order(table, relation, session, fixed, dynamic if session.rules.partitions_last else ())
    names = [name_of(column, scope) for column in listed]
    if len(names) < len(relation.items):
        names += [name for name in dynamic if name not in names]
    return targets.by_list(table, names, relation, session)


def _target(target: exp.Expr, scope: Scope) -> tuple[exp.Expr, Table]:
    node = target.this if isinstance(target, exp.Schema) else target
    if isinstance(node, exp.Directory):
        return node, location(node.this.name, scope.session)
    if not isinstance(node, exp.Table) or (
        isinstance(node.this, exp.Func)
        and table_name(node, scope) is None
        and not isinstance(node.this, exp.DynamicIdentifier)
    ):
        raise UnreadableError("unsupported_sql", "the statement writes to something other than a table")
    return node, table_of(node, scope)


def _insert(node: exp.Expr, scope: Scope, given: Relation | None = None) -> Relation:
    session, args = scope.session, node.args
    target, table = _target(node.this, scope)
    query = node.expression or args.get("source")
    relation = given or (scope.read(query, scope) if query else _NO_ROWS)
    scope.rows.absorb(relation.rows)
    if table.type == "file":
        items, blur = list(targets.named(relation, session).items), NOTHING
    elif args.get("by_name"):
        items, blur = targets.by_name(table, relation, session)
    else:
        items, blur = _mapped(node.this, table, relation, scope)
    if conflict := args.get("conflict"):
        items += _upsert(conflict, target, table, Relation(items), query, scope)
    partial = args.get("where") or args.get("using") or args.get("partition") or target.args.get("partition")
    session.write(table, items, scope.rows, blur, clears=bool(args.get("overwrite")) and not partial)
    return _returning(node, target, table, scope.inner())


def _upsert(
    conflict: exp.Expr, target: exp.Expr, table: Table, new: Relation, query: exp.Expr | None, scope: Scope
) -> list[Item]:
    """ON CONFLICT and ON DUPLICATE KEY, where EXCLUDED or VALUES() is the row that was to be inserted."""
    for key in conflict.args.get("conflict_keys") or ():
        for name in key.find_all(exp.Identifier):
            scope.rows.absorb(new.get(name.name) or NOTHING, FILTER)
    proposed = scope.inner()
    for name in ("excluded", query.alias.lower() if isinstance(query, exp.Values) else ""):
        # A field that the INSERT leaves out takes its default, which has no source.
        proposed.sources.append(Source((name,), Relation(new.columns), element=NOTHING, aliased=True))
    inner = proposed.inner()
    inner.sources.append(table_source(target, table, scope.session.peek(table), scope))
    if conflict.args.get("duplicate"):
        for call in list(conflict.find_all(exp.Anonymous)):
            if call.name.upper() == "VALUES" and call.expressions:
                call.replace(exp.column(call.expressions[0].name, "excluded"))
        if isinstance(query, exp.Select) and query.args.get("from_") and not query.args.get("with_"):
            add_from(query.args["from_"].this, proposed)
            add_joins(query, proposed)
    items = [
        Column(targets.field_name(table, item.name, scope.session), item.value)
        for _, item in _assignments(conflict.expressions, inner)
    ]
    affect(conflict.args.get("where"), FILTER, inner)
    scope.rows.absorb(inner.rows)
    return list(items)


def _insert_many(node: exp.Expr, outer: Scope) -> Relation:
    """Snowflake's and Oracle's INSERT ALL, and Hive's FROM t INSERT ... INSERT ...."""
    source = node.args["source"]
    if not isinstance(node.expressions[0], exp.ConditionalInsert):
        for insert in node.expressions:
            insert.expression.set("from_", exp.From(this=source.copy()))
            _insert(insert, outer.inner())
        return _NO_ROWS
    relation = outer.read(source, outer)
    first = node.text("kind").upper() == "FIRST"
    passed, current = Value(), NOTHING
    for branch in node.expressions:
        scope = outer.inner()
        scope.add(Source((), relation))
        if branch.expression:
            current = value_of(branch.expression, scope)
            passed.absorb(current)
        # A row reaches a branch of FIRST, or an ELSE, only by failing the conditions before it.
        if branch.args.get("else_"):
            current = passed
        scope.rows.absorb(passed if first else current, FILTER)
        insert = branch.this
        insert.set("overwrite", bool(node.args.get("overwrite")))
        _insert(insert, scope, scope.read(insert.expression, scope) if insert.expression else relation)
    return _NO_ROWS


def _assignments(nodes: Sequence[exp.Expr], scope: Scope) -> list[tuple[str, Column]]:
    """The fields that a SET clause fills, each with the qualifier that it was given."""
    made = []
    scope.computing = True
    for node in nodes:
        if not isinstance(node, exp.EQ):
            raise UnreadableError("unsupported_sql", "an item of SET is not an assignment")
        left, right = node.this, node.expression
        fields = left.expressions if isinstance(left, exp.Tuple) else [left.unnest()]
        if len(fields) == 1:
            values = [value_of(right, scope)]
        elif isinstance(right, exp.Query):
            relation = scope.read(right, scope)
            scope.rows.absorb(relation.rows)
            values = [column.value for column in renamed(relation, [""] * len(fields), exact=True).columns]
        else:
            values = [value_of(cell, scope) for cell in right.expressions]
        for field, value in zip(fields, values, strict=True):
            if isinstance(field, exp.Parameter):
                scope.session.assign(field.name, value, scope.rows)
                continue
            qualifier, name, whole = _assigned(field, scope)
            value = value if whole else Value().absorb(value, TRANSFORMATION)
            made.append((qualifier, Column(name, value)))
    scope.computing = False
    return made


def _assigned(field: exp.Expr, scope: Scope) -> tuple[str, str, bool]:
    """The qualifier and column on the left of an assignment, and whether all of the column is set."""
    whole = True
    while (path := path_of(field, scope)) is None:
        if not isinstance(field.this, exp.Expr):
            raise UnreadableError("unsupported_sql", "an item of SET assigns to something other than a column")
        field, whole = field.this, False
    split = next((n for n in range(len(path) - 1, 0, -1) if scope.source(path[:n])), 0)
    return path[split - 1].lower() if split else "", path[split], whole and split == len(path) - 1


def _written_through(source: Source, columns: Sequence[Column] = ()) -> Table:
    """The table behind an item of FROM. T-SQL writes through a CTE or a subquery to the table of the fields set."""
    relation = source.relation
    if relation.snapshot:
        return relation.snapshot.table
    values = [value for column in columns if (value := relation.get(column.name))] or [relation.rows]
    tables = {snapshot.table: None for value in values for snapshot, _ in value.links}
    if len(tables) != 1:
        asks = tuple(ref for value in values for doubt in value.doubts for ref in doubt.asks)
        raise UnreadableError("unsupported_sql", "the statement writes through a query of several tables", asks)
    return next(iter(tables))


def _own_field(column: Column, source: Source, table: Table, session: Session) -> Column:
    """A field under its table's name for it, where the statement wrote through a query's."""
    behind = None if source.relation.snapshot else source.relation.get(column.name)
    names = [name for _, name in behind.links if name] if behind else []
    return Column(targets.field_name(table, names[0] if len(names) == 1 else column.name, session), column.value)


def _add_target(node: exp.Expr, scope: Scope) -> Source:
    name = table_name(node, scope) if isinstance(node, exp.Table) else None
    if isinstance(node, exp.Subquery) or (
        scope.session.rules.batches and name and len(name) == 1 and name[0].lower() in scope.ctes
    ):
        add_from(node, scope)
        return scope.sources[-1]
    _, table = _target(node, scope)
    scope.add(source := table_source(node, table, scope.session.peek(table), scope))
    add_joins(node, scope)
    return source


def _change(node: exp.Expr, scope: Scope) -> Relation:
    session, args = scope.session, node.args
    named = args.get("tables") or [node.this]
    items = [node.this] if args.get("tables") and node.this else []
    items += [args["from_"].this] if args.get("from_") else args.get("using") or []
    again = bool(args.get("tables") and node.this) or (session.rules.target_in_from and not named[0].alias)
    again = again or (
        isinstance(node, exp.Delete) and not session.rules.declare_sections and _is_named_in(named[0], items)
    )
    source = None if again else _add_target(named[0], scope)
    for item in items:
        add_from(item, scope)
    if source is None:
        source = _named_again(named[0], scope) or _add_target(named[0], scope)
    assigned = _assignments(node.expressions, scope) if isinstance(node, exp.Update) else []
    for key in ("where", "order"):
        affect(args.get(key), FILTER, scope)
    # MySQL changes several of the joined tables at once.
    changed: dict[Source, list[Column]] = {source: []} if not assigned else {}
    changed |= {other: [] for target in named[1:] if (other := _named_again(target, scope))}
    for qualifier, column in assigned:
        owner = scope.source((qualifier,)) if qualifier else _owner(column.name, source, node, scope)
        changed.setdefault(owner or source, []).append(column)
    everything = isinstance(node, exp.Delete) and len(scope.sources) == 1 and source.relation.snapshot is not None
    everything = everything and not args.get("limit") and _is_always_true(args.get("where"))
    for owner, columns in changed.items():
        written = _written_through(owner, columns)
        fields = [_own_field(column, owner, written, session) for column in columns]
        session.write(written, fields, NOTHING if everything else scope.rows, clears=everything)
    if everything and args.get("returning"):
        scope.rows.absorb(source.relation.rows)
    return _returning(node, named[0], written, scope, source)


def _is_named_in(target: exp.Expr, items: Sequence[exp.Expr]) -> bool:
    tables = (table for item in items for table in item.find_all(exp.Table))
    return not target.alias and any(table.alias_or_name.lower() == target.name.lower() for table in tables)


def _named_again(target: exp.Expr, scope: Scope) -> Source | None:
    name = table_name(target, scope) if isinstance(target, exp.Table) else None
    if name is None:
        return None
    if len(name) == 1 and (found := next((s for s in scope.sources if s.aliased and s.answers_to(name)), None)):
        return found
    if len(name) == 1 and name[0].lower() in scope.ctes:
        return next((source for source in scope.sources if source.answers_to(name)), None)
    table = table_of(target, scope)
    same = [source for source in scope.sources if source.relation.snapshot and source.relation.snapshot.table is table]
    return next(
        (source for source in same if not source.aliased), same[0] if same and scope.session.rules.batches else None
    )


def _owner(name: str, target: Source, node: exp.Expr, scope: Scope) -> Source:
    if not node.this.args.get("joins") or target.relation.get(name) is not None:
        return target
    return next((source for source in scope.sources if source.relation.find(name)), target)


def _is_always_true(where: exp.Expr | None) -> bool:
    condition = where.this.unnest() if where else exp.true()
    if isinstance(condition, exp.EQ) and isinstance(condition.this, exp.Literal):
        return bool(condition.this == condition.expression)
    return condition == exp.true()


def _merge(node: exp.Expr, scope: Scope) -> Relation:
    session = scope.session
    target = _add_target(node.this, scope)
    table = _written_through(target)
    width = len(scope.star)
    add_from(node.args["using"], scope)
    # Where nothing matched there is no target row, and where the source has none, only a target row.
    unmatched, orphaned = Scope(session, scope.read, scope.outer), Scope(session, scope.read, scope.outer)
    unmatched.sources, unmatched.star, unmatched.rows = scope.sources[1:], scope.star[width:], scope.rows
    orphaned.sources, orphaned.rows = [target], scope.rows
    affect(node.args.get("on"), JOIN, scope)
    for key in node.args.get("using_cond") or ():
        scope.rows.absorb(value_of(exp.column(key.name), unmatched), JOIN)
    items: list[Item] = []
    blurs = []
    for when in node.args["whens"].expressions:
        side = scope if when.args.get("matched") else orphaned if when.args.get("source") else unmatched
        then = when.args["then"]
        affect(when.args.get("condition"), FILTER, side)
        if isinstance(then, exp.Update | exp.Insert):
            affect(then.args.get("where"), FILTER, side)
            made, blur = _merge_action(then, table, side, unmatched)
            items += [_own_field(item, target, table, session) if isinstance(item, Column) else item for item in made]
            blurs.append(blur)
    session.write(table, items, scope.rows, merged(blurs))
    return _returning(node, node.this, table, scope, target)


def _merge_action(then: exp.Expr, table: Table, scope: Scope, source: Scope) -> Mapped:
    session = scope.session
    inserting = isinstance(then, exp.Insert)
    parts = [then.this] if inserting else then.args.get("expressions") or [None]
    first = parts[0] if isinstance(parts, list) else parts
    if isinstance(first, exp.Star):
        return targets.by_name(table, Relation(star_items(first, source)), session, only_its_own=True)
    if isinstance(first, exp.EQ):
        return [column for _, column in _assignments(parts, scope)], NOTHING
    listed, cells = first.expressions if first else [], then.expression
    if len(listed) == 1 and isinstance(listed[0], exp.Anonymous):  # BigQuery's VALUES with no list, read as a call
        listed, cells = [], listed[0]
    if isinstance(cells, exp.Tuple | exp.Anonymous):
        row = Relation([item for cell in cells.expressions for item in select_items(cell, scope)])
    else:  # INSERT ROW, or DuckDB's bare UPDATE and INSERT
        row = Relation(star_items(exp.Star(), source))
    if not listed:
        return targets.by_order(table, row, session)
    return targets.by_list(table, [name_of(column, scope) for column in listed], row, session)


def _returning(node: exp.Expr, target: exp.Expr, table: Table, scope: Scope, source: Source | None = None) -> Relation:
    """RETURNING and OUTPUT, which read the table as the statement left it, or the rows that it deleted."""
    clause = node.args.get("returning")
    if not clause:
        return _NO_ROWS
    before = source.relation if source else None
    after = before if before and isinstance(node, exp.Delete) else scope.session.peek(table)
    changed = (
        Source(source.name, after, aliased=source.aliased) if source else table_source(target, table, after, scope)
    )
    outer = Scope(scope.session, scope.read, scope.outer)
    for name, relation in (("inserted", after), ("new", after), ("deleted", before or after), ("old", before or after)):
        outer.sources.append(Source((name,), relation, aliased=True))
    inner = outer.inner()
    for part in (changed, *(other for other in scope.sources if other is not source)):
        inner.add(part)
    inner.rows.absorb(scope.rows if source else NOTHING)
    result = Relation([item for part in clause.expressions for item in select_items(part, inner)], inner.rows)
    if isinstance(into := clause.args.get("into"), exp.Schema | exp.Table):
        _insert(exp.Insert(this=into), scope.inner(), result)
    return result
