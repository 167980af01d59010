"""Use the form of a query to tell what a bare name means where its tables' columns are unknown, or add a gap."""

from sqlglot import exp

from headwater_parsers.sql.gaps import PendingGap
from headwater_parsers.sql.query.scopes import QueryScope
from headwater_parsers.sql.relations import needed_tables_of

_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)


def _own_nodes(node: exp.Expr) -> list[exp.Expr]:
    return list(node.walk(prune=lambda part: isinstance(part, exp.Query)))


def _column_names(node: exp.Expr) -> set[str]:
    return {part.name.lower() for part in _own_nodes(node) if type(part) is exp.Column}


def _aliased_items(select: exp.Expr) -> dict[str, exp.Expr]:
    return {item.alias.lower(): item.this for item in select.expressions if type(item) is exp.Alias}


def combined_in_subquery(select: exp.Expr, scope: QueryScope) -> frozenset[str]:
    """Return the columns that a subquery combines in one value, any of which may be the outer query's.

    In `(SELECT amount * rate FROM rates r WHERE r.code = o.code)`, nothing says that `amount` is a column of `rates`.
    """
    qualifiers = {column.table for column in select.find_all(exp.Column) if column.table}
    if all(any(source.matches((table,)) for source in scope.sources) for table in qualifiers) and any(
        item.find(exp.AggFunc) for item in select.expressions
    ):
        return frozenset()  # an aggregate over a whole table
    return frozenset(name for names in map(_column_names, select.expressions) if len(names) > 1 for name in names)


def columns_named_like_aliases(select: exp.Expr) -> set[str]:
    """Return the aliases of aggregates that GROUP BY or an aggregate in HAVING names. Only a column is valid there."""
    group, having = select.args.get("group"), select.args.get("having")
    names = _column_names(group) if group else set()
    if having:
        columns = [part for part in _own_nodes(having) if type(part) is exp.Column]
        bare = {column.name.lower() for column in columns if column.find_ancestor(exp.AggFunc, exp.Having) is having}
        names |= _column_names(having) - bare
    items = _aliased_items(select)
    return {name for name in names & items.keys() if any(isinstance(n, exp.AggFunc) for n in _own_nodes(items[name]))}


def doubt_grouped_aliases(select: exp.Expr, scope: QueryScope) -> None:
    """Add a gap for a key of GROUP BY that is valid both as an alias and as a column.

    `SELECT upper(city) AS place ... GROUP BY place` is valid only with the alias. With `GROUP BY city, place`, a
    column named `place` would do as well, and would win everywhere but in BigQuery and ClickHouse.
    """
    group = select.args.get("group")
    if not group or scope.alias_rule == "first" or scope.session.rules.dashed_names:
        return
    keys, items = {key.name.lower() for key in group.expressions if type(key) is exp.Column}, _aliased_items(select)
    for name in sorted(keys & items.keys() & scope.aliases.keys()):
        used = _column_names(items[name])
        if used and used <= keys - items.keys() and not any(source.relation.find(name) for source in scope.sources):
            unknowns = [one for source in scope.sources for one in source.relation.unknowns_that_may_have(name)]
            if unknowns:
                detail = f"{name} may be a column or the alias of that name"
                scope.rows.add_gap(PendingGap("ambiguous_column", detail, needed_tables_of(unknowns)))


def doubt_correlation(where: exp.Expr, scope: QueryScope) -> None:
    """Add a gap if a subquery seems to compare two of its table's columns, since one may be the outer query's.

    In `EXISTS (SELECT 1 FROM lines WHERE line_order = order_id)`, only the columns of `lines` could tell.
    """
    own, outer = (
        scope.sources[0],
        [source for other in scope.scopes_outwards() if other is not scope for source in other.sources],
    )
    for node in where.walk(prune=lambda node: isinstance(node, exp.Query)) if outer else ():
        operands = list(node.iter_expressions()) if type(node) in _COMPARISONS else []
        sides = [one for one in operands if type(one) is exp.Column and (not one.table or own.matches((one.table,)))]
        if len(sides) == len(operands):
            for name in (side.name for side in sides if not side.table and not own.relation.find(side.name)):
                if name.lower() not in scope.session.variables and any(source.relation.get(name) for source in outer):
                    detail = f"column {name} may come from the subquery's table or from the outer query"
                    scope.rows.add_gap(
                        PendingGap("ambiguous_column", detail, needed_tables_of(own.relation.unknown_columns))
                    )
