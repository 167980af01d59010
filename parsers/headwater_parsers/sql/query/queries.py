"""Read a query into a relation: its CTEs, its select list and the clauses that decide its rows."""

from sqlglot import exp

from headwater_parsers.sql.gaps import UnreadableError
from headwater_parsers.sql.query import functions
from headwater_parsers.sql.query.expressions import affect, name_of, star_items, value_of
from headwater_parsers.sql.query.pivots import pivot
from headwater_parsers.sql.query.scopes import AliasRule, Scope, Source
from headwater_parsers.sql.query.sources import add_from, add_joins
from headwater_parsers.sql.query.stars import is_star
from headwater_parsers.sql.query.unions import combine, shortened
from headwater_parsers.sql.values import (
    DISTINCT,
    FILTER,
    GROUP_BY,
    JOIN,
    NOTHING,
    SORT,
    Column,
    Item,
    Relation,
    Value,
    by_position,
    merged,
    renamed,
)

_ALIAS_RULES: dict[str, AliasRule] = {"never": "never", "after_columns": "last", "before_columns": "first"}


def read_query(node: exp.Expr, outer: Scope) -> Relation:
    """`outer` already holds the query's own CTEs."""
    if isinstance(node, exp.Select):
        return _select(node, outer.inner())
    if isinstance(node, exp.SetOperation):
        return _sorted(node, _set_operation(node, outer), outer)
    if isinstance(node, exp.Subquery | exp.Paren):
        return _sorted(node, outer.read(node.this, outer), outer)
    scope = outer.inner()
    if isinstance(node, exp.Values):
        return _values(node, scope)
    if isinstance(node, exp.Pivot):
        add_from(node.this, scope)
        return pivot(node, scope)
    if isinstance(node, exp.Table):
        add_from(node, scope)
        return Relation(star_items(exp.Star(), scope), scope.rows)
    raise UnreadableError("unsupported_sql", f"{node.key.upper()} is not understood as a query")


def with_ctes(node: exp.Expr, outer: Scope) -> Scope:
    """The scope in which a statement's CTEs can be seen."""
    clause = node.args.get("with_")
    if clause is None:
        return outer
    scope = outer.inner()
    scope.ctes = dict(outer.ctes)
    recursive = clause.args.get("recursive") or scope.session.rules.implicit_recursion
    for cte in _in_order_of_use(clause.expressions) if clause.args.get("recursive") else clause.expressions:
        name, names = cte.alias.lower(), functions.alias_columns(cte.args.get("alias"), scope)
        if cte.args.get("scalar"):  # ClickHouse's WITH expression AS name, which the select list resolves
            continue
        if recursive and _reads_itself(cte.this, name):
            _recurse(cte.this, name, names, scope)
        else:
            scope.ctes[name] = renamed(scope.read(cte.this, scope), names)
        # SEARCH and CYCLE add columns that hold keys of the rows on the way.
        for extra in filter(None, (clause.args.get("search"), clause.args.get("cycle"))):
            relation = scope.ctes[name]
            added = [extra.args.get(key) for key in ("expression", "using")]
            keys = merged([relation.get(key.name) or NOTHING for key in extra.this.find_all(exp.Identifier)])
            columns = [Column(name_of(column, scope), keys) for column in added if column]
            if _reads_itself(cte.this, name):
                scope.ctes[name] = Relation([*relation.items, *columns], relation.rows)
    return scope


def _in_order_of_use(ctes: list[exp.Expr]) -> list[exp.Expr]:
    """Under RECURSIVE, a CTE may read one that is written after it."""
    by_name = {cte.alias.lower(): cte for cte in ctes}
    entered: set[str] = set()
    ordered = []

    def visit(name: str) -> None:
        if name in by_name and name not in entered:
            entered.add(name)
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
    anchor = _anchor(query)
    tables = (node for node in query.walk(prune=lambda node: node is anchor) if isinstance(node, exp.Table))
    return any(table.name.lower() == name and not table.args.get("db") for table in tables)


def _anchor(query: exp.Expr) -> exp.Expr:
    while isinstance(query, exp.SetOperation | exp.Subquery):
        query = query.this
    return query


def _recurse(query: exp.Expr, name: str, names: list[str], scope: Scope) -> None:
    """Read a recursive CTE again until no column gains a source, which takes at most a round for each column."""
    scope.ctes[name] = renamed(scope.read(_anchor(query), with_ctes(query.unnest(), scope)), names)
    for _ in range(len(scope.ctes[name].items) + 1):
        before = _size(scope.ctes[name])
        scope.ctes[name] = renamed(scope.read(query, scope), names)
        if _size(scope.ctes[name]) == before:
            break


def _size(relation: Relation) -> int:
    return sum(len(column.value.links) + len(column.value.doubts) for column in relation.columns)


def _set_operation(node: exp.Expr, scope: Scope) -> Relation:
    # Down the left side in a loop, since a generated query can have thousands of branches.
    chain = [node]
    while isinstance(chain[-1].this, exp.SetOperation) and not chain[-1].this.args.get("with_"):
        chain.append(chain[-1].this)
    relation = scope.read(chain[-1].this, scope)
    steps = [(step, scope.read(step.expression, scope)) for step in reversed(chain)]
    steps = shortened(steps, exp.Intersect)
    # INTERSECT binds tighter than UNION and EXCEPT, though sqlglot nests all three from left to right.
    for at in range(len(steps) - 1, 0, -1):
        if isinstance(steps[at][0], exp.Intersect):
            step, right = steps.pop(at)
            steps[at - 1] = steps[at - 1][0], combine(step, steps[at - 1][1], right)
    for step, right in shortened(steps, exp.SetOperation):
        relation = combine(step, relation, right)
    return relation


def _sorted(node: exp.Expr, relation: Relation, outer: Scope) -> Relation:
    """Apply an ORDER BY that stands outside a select, and so sees only its result."""
    if not node.args.get("order"):
        return relation
    scope = outer.inner()
    scope.add(Source((), relation))
    for key in node.args["order"].expressions:
        if not key.this.text("table"):
            _key(key, SORT, scope, list(relation.items))
    return Relation(relation.items, scope.rows)


def _values(node: exp.Expr, scope: Scope) -> Relation:
    rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
    if len(rows) == 1 and any(is_star(cell) for cell in rows[0]):  # PL/pgSQL's VALUES (record.*)
        return Relation([item for cell in rows[0] for item in select_items(cell, scope)], scope.rows)
    prefix, first = scope.session.rules.values_column
    columns = [
        Column(scope.session.naming.spell(f"{prefix}{first + at}"), merged([value_of(cell, scope) for cell in cells]))
        for at, cells in enumerate(zip(*rows, strict=False))
    ]
    return Relation(columns, scope.rows)


def _select(node: exp.Expr, scope: Scope) -> Relation:
    args, rules = node.args, scope.session.rules
    if source := args.get("from_"):
        add_from(source.this, scope)
    add_joins(node, scope)
    if sum(bool(source.relation.unlisted) for source in scope.sources) > 1:
        _note_qualified(node, scope)
    scope.windows = {window.name.lower(): window for window in args.get("windows") or ()}
    if args.get("connect"):
        scope.shared["level"] = NOTHING
    for cte in args["with_"].expressions if args.get("with_") else ():
        if cte.args.get("scalar"):
            scope.shared[cte.alias.lower()] = value_of(cte.this, scope)

    scope.alias_rule = _ALIAS_RULES[rules.aliases]
    scope.computing = bool(scope.outer and any(outer.computing for outer in scope.outer.outwards())) or not any(
        outer.sources for outer in scope.outwards() if outer is not scope
    )
    items: list[Item] = []
    for projection in node.expressions:
        made = select_items(projection, scope)
        items += made
        if isinstance(projection, exp.Alias) and isinstance(made[0], Column):
            scope.aliases.setdefault(made[0].name.lower(), made[0])
    scope.computing = False
    for excluded in args.get("exclude") or ():  # Redshift's EXCLUDE after the whole list
        name = excluded.name.lower()
        items = [
            i.without([name]) if not isinstance(i, Column) else i
            for i in items
            if not isinstance(i, Column) or i.name.lower() != name
        ]
    if args.get("kind") == "VALUE" and len(items) == 1 and isinstance(items[0], Column) and items[0].value.members:
        items = list(items[0].value.members.items)

    for key in ("prewhere", "where"):
        affect(args.get(key), FILTER, scope)
    affect(args.get("connect"), JOIN, scope)
    scope.alias_rule = "first" if scope.alias_rule == "first" else "likely"
    for column in items:
        if isinstance(column, Column) and column.name:
            scope.aliases.setdefault(column.name.lower(), column)
    _group(node, scope, items)
    for key in ("having", "qualify", "limit"):
        affect(args.get(key), FILTER, scope)
    scope.alias_rule = "first"
    for key in ("order", "sort", "cluster", "distribute"):
        for ordered in args[key].expressions if args.get(key) else ():
            _key(ordered, SORT, scope, items)
    if distinct := args.get("distinct"):
        if on := distinct.args.get("on"):
            for part in on.expressions or [on]:
                _key(part, GROUP_BY, scope, items)
        else:
            for column in Relation(items).columns:
                scope.rows.absorb(column.value, DISTINCT)
    return Relation(items, scope.rows)


def _note_qualified(select: exp.Expr, scope: Scope) -> None:
    """`a.x` anywhere in a select shows that a bare `x` is a's too, or the SQL would have been refused as ambiguous."""
    for node in select.walk(prune=lambda node: node is not select and isinstance(node, exp.Query)):
        if type(node) is exp.Column and not node.args.get("db") and type(node.this) is exp.Identifier:
            qualifier = (node.table,) if node.table else ()
            for source in scope.sources:
                if source.answers_to(qualifier):
                    scope.qualified(source, node.name)


def select_items(node: exp.Expr, scope: Scope) -> list[Item]:
    """The columns that one item of a select list gives."""
    if is_star(node):
        return star_items(node, scope)
    inner = node.this if isinstance(node, exp.Alias | exp.Aliases) else node
    value = value_of(inner, scope)
    if functions.is_generator(inner) or (isinstance(node, exp.Aliases) and isinstance(inner, exp.Anonymous)):
        scope.rows.absorb(value, JOIN)
        if isinstance(node, exp.Aliases) or (inner is node and scope.session.rules.overwrites_partitions):
            made = functions.call(inner, None if inner is node else exp.TableAlias(columns=node.expressions), scope)
            return [item for item in made.relation.items if isinstance(item, Column) or not item.weak]
    if isinstance(node, exp.Alias):
        return [Column(name_of(node.args["alias"], scope), value)]
    name = _implied_name(node, scope)
    if name and isinstance(node, exp.Column):
        # A known column keeps its table's spelling, however the query wrote it.
        spelled = (column for source in scope.sources if (column := source.relation.find(name)))
        name = next((column.name for column in spelled if column.value is value), name)
    return [Column(name, value, node=None if name else node)]


def _implied_name(node: exp.Expr, scope: Scope) -> str:
    rules = scope.session.rules
    wrappers = (exp.Paren, exp.Cast, exp.Window, exp.Filter, exp.WithinGroup, exp.Bracket)
    while isinstance(node, exp.Paren) or (rules.unnamed == "function" and isinstance(node, wrappers)):
        node = node.this
    if isinstance(node, exp.Cast) and rules.overwrites_partitions and isinstance(node.this, exp.Column):
        node = node.this
    if isinstance(node, exp.Column) and isinstance(node.this, exp.Dot):
        node = node.this
    last = node.expression if isinstance(node, exp.Dot) else node.this
    if isinstance(node, exp.Column | exp.Dot) and isinstance(last, exp.Identifier):
        return name_of(last, scope)
    if isinstance(node, exp.DynamicIdentifier) and (path := scope.session.name_in(node.name)):
        return path[-1]
    if rules.unnamed != "function":
        return ""
    if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Select) and node.this.expressions:
        first = node.this.expressions[0]
        return name_of(first.args["alias"], scope) if isinstance(first, exp.Alias) else _implied_name(first, scope)
    if isinstance(node, exp.Case):
        return "case"
    if isinstance(node, exp.Func) and not isinstance(node, exp.Binary):
        return scope.session.grammar.called(node) or functions.function_name(node)
    return "?column?"


def _group(node: exp.Expr, scope: Scope, items: list[Item]) -> None:
    group = node.args.get("group")
    if group is None:
        return
    for key in group.iter_expressions():
        _key(key, GROUP_BY, scope, items)
    if group.args.get("all") and not group.expressions:
        for projection in node.expressions:
            if not projection.find(exp.AggFunc, exp.Window):
                for column in Relation(select_items(projection, scope)).columns:
                    scope.rows.absorb(column.value, GROUP_BY)


def _key(node: exp.Expr, subtype: str, scope: Scope, items: list[Item]) -> None:
    """A key to group or sort by, which may be the number of an output column."""
    node = node.this if isinstance(node, exp.Ordered) else node
    if isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple):
        for part in node.expressions:
            _key(part, subtype, scope, items)
    elif isinstance(node, exp.Literal) and node.is_int:
        number = int(node.name)
        if 0 < number <= 10_000:
            column = by_position(items, number, exact=False)[-1]
            scope.rows.absorb(
                column.value if column else Value(doubts=(run.doubt for run in Relation(items).unlisted)), subtype
            )
    elif isinstance(node, exp.Column | exp.Var) and node.name.upper() == "ALL" and not node.text("table"):
        for column in Relation(items).columns:
            scope.rows.absorb(column.value, subtype)
    else:
        affect(node, subtype, scope)
