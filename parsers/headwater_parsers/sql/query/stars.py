"""Expand `*` in all its forms, with EXCLUDE, EXCEPT, REPLACE, RENAME and ILIKE."""

import re
from collections.abc import Callable

from sqlglot import exp

from headwater_parsers.sql.gaps import PendingGap
from headwater_parsers.sql.query.scopes import QueryScope
from headwater_parsers.sql.relations import Relation, RelationColumn, RelationItem, UnknownColumns, ValueLineage

STAR_TYPES = frozenset({exp.Column, exp.Star, exp.Columns, exp.Dot})  # `is_star` is false for any other
_IS_PATTERN, _ALL_EXCEPT = re.compile(r"\.[*+]"), re.compile(r"\(([\w|]+)\)\?\+\.\+")
_Evaluate = Callable[[exp.Expr, QueryScope], ValueLineage]
_NameOf = Callable[[exp.Expr, QueryScope], str]


def is_star(node: exp.Expr) -> bool:
    """Return whether a node is `*`, `t.*`, `struct.*` or COLUMNS(...)."""
    kind = type(node)
    if kind is exp.Column:
        return type(node.this) is exp.Star
    return kind is exp.Star or kind is exp.Columns or (kind is exp.Dot and type(node.expression) is exp.Star)


def star_of_pattern(column: exp.Expr) -> exp.Expr | None:
    """Return the star that a regular expression in Hive's backticks stands for, such as `(id|day)?+.+`."""
    if not _IS_PATTERN.search(column.name):
        return None
    if not (match := _ALL_EXCEPT.fullmatch(column.name)):
        return exp.Columns(this=exp.Null())
    star = exp.Star(except_=[exp.column(name) for name in match[1].split("|")])
    return exp.Column(this=star, table=column.args["table"].copy()) if column.args.get("table") else star


def expand_star(node: exp.Expr, scope: QueryScope, evaluate: _Evaluate, name_of: _NameOf) -> list[RelationItem]:
    """Return the columns that a star expands to, after applying its modifiers.

    `evaluate` and `name_of` are passed in because `expressions`, which defines them, imports this module.
    """
    if isinstance(node, exp.Columns):
        return _matching_columns(node, scope, evaluate, name_of)
    if isinstance(node, exp.Star):
        star, items = node, scope.star_items
        for source in scope.sources:
            scope.session.catalog.depend_on_columns(source.relation)
    elif isinstance(node, exp.Dot):
        star, items = node.expression, _expand_struct(evaluate(node.this, scope), node)
    else:
        star, items = node.this, _expand_qualified(node, scope, name_of)
    if scope.session.observer:
        scope.session.observer.star_expanded(star, items)
    if pattern := star.args.get("ilike"):
        name_pattern = re.compile(re.escape(pattern.name).replace("%", ".*").replace("_", "."), re.IGNORECASE)
        items = [item for item in items if isinstance(item, UnknownColumns) or name_pattern.fullmatch(item.name)]
    for excluded in star.args.get("except_") or ():
        items = _exclude_column(items, excluded, scope, name_of)
    for alias in star.args.get("replace") or ():
        name, value = name_of(alias.args["alias"], scope), evaluate(alias.this, scope)
        items = _replace_column(items, name, name, value)
    if renames := star.args.get("rename"):
        # Rename through temporary names, so that two columns can swap names.
        for number, alias in enumerate(renames):
            items = _replace_column(items, name_of(alias.this, scope), f"\0{number}", None)
        for number, alias in enumerate(renames):
            items = _replace_column(items, f"\0{number}", name_of(alias.args["alias"], scope), None)
    return list(items)


def _expand_qualified(node: exp.Expr, scope: QueryScope, name_of: _NameOf) -> list[RelationItem]:
    path = tuple(name_of(part, scope) for key in ("catalog", "db", "table") if (part := node.args.get(key)))
    if source := scope.source(path):
        scope.session.catalog.depend_on_columns(source.relation)
        return list(source.relation.items) if source.element is None else _expand_struct(source.element, node)
    value, members = scope.column(path)
    for name in members:
        value = value.member(name)
    return _expand_struct(value, node)


def _expand_struct(value: ValueLineage, node: exp.Expr) -> list[RelationItem]:
    """Return the members of a struct as columns."""
    if value.members is not None:
        return list(value.members.items)
    gap = next((gap for gap in value.gaps if gap.cause), None)
    gap = gap or PendingGap("unknown_schema", f"the members of {node.sql(comments=False)[:60]} are unknown")
    return [UnknownColumns(gap, common_value=value, are_members=True)]


def _exclude_column(
    items: list[RelationItem], excluded: exp.Expr, scope: QueryScope, name_of: _NameOf
) -> list[RelationItem]:
    name = name_of(excluded, scope)
    qualifier = excluded.text("table")
    source = scope.source((qualifier,)) if qualifier else None
    if qualifier and not source:  # Excluding a member of a struct leaves the column in place.
        return items
    kept: list[RelationItem] = []
    for item in items:
        if source and item not in source.relation.items:
            kept.append(item)
        elif isinstance(item, UnknownColumns):
            kept.append(item.without([name]))
        elif item.name.lower() != name.lower():
            kept.append(item)
    return kept


def _replace_column(
    items: list[RelationItem], name: str, new_name: str, value: ValueLineage | None
) -> list[RelationItem]:
    relation = Relation(items)
    if column := relation.find(name):
        changed = RelationColumn(
            column.name if name == new_name else new_name, column.value if value is None else value, column.via
        )
        return [changed if item is column else item for item in items]
    if value is None and (value := relation.get(name)) is None:
        return items
    # The column is somewhere among the unknown columns, so put unknown columns on both sides of it.
    kept = [item.without([name]) if isinstance(item, UnknownColumns) else item for item in items]
    index = next((index for index, item in enumerate(kept) if isinstance(item, UnknownColumns)), None)
    return kept if index is None else [*kept[: index + 1], RelationColumn(new_name, value), *kept[index:]]


def _matching_columns(node: exp.Expr, scope: QueryScope, evaluate: _Evaluate, name_of: _NameOf) -> list[RelationItem]:
    """Expand DuckDB's and ClickHouse's COLUMNS(...)."""
    if is_star(node.this):
        return expand_star(node.this, scope, evaluate, name_of)
    # Only run simple patterns, because an arbitrary regular expression from the SQL could take unbounded time to match.
    if node.this.is_string and re.fullmatch(r"[\w^$|\[\]-]*(?:\.[*+][\w^$|\[\]-]*){0,2}", node.this.name):
        name_pattern = re.compile(node.this.name)
        items = expand_star(exp.Star(), scope, evaluate, name_of)
        return [item for item in items if isinstance(item, UnknownColumns) or name_pattern.search(item.name)]
    gap = PendingGap("unsupported_sql", "COLUMNS chooses its columns by an expression")
    return [UnknownColumns(gap, common_value=ValueLineage(gaps=(gap,)))]
