"""Read the SET clause of an UPDATE, a MERGE or an upsert."""

from collections.abc import Sequence

from sqlglot import exp

from headwater_parsers.member_paths import MemberPath, placed_member
from headwater_parsers.sql.gaps import SqlAnalysisError
from headwater_parsers.sql.query.expressions import (
    column_path,
    expression_lineage,
)
from headwater_parsers.sql.query.scopes import QueryScope
from headwater_parsers.sql.relations import (
    TRANSFORMATION,
    RelationColumn,
    ValueLineage,
    rename_columns,
)


def read_assignments(nodes: Sequence[exp.Expr], scope: QueryScope) -> list[tuple[str, RelationColumn]]:
    """Return each column that a SET clause assigns, with the qualifier that it was written with."""
    columns = []
    scope.in_projection = True
    for node in nodes:
        if not isinstance(node, exp.EQ):
            raise SqlAnalysisError("unsupported_sql", "an item of SET is not an assignment")
        left, right = node.this, node.expression
        if isinstance(left, exp.Parameter) and isinstance(right, exp.EQ):  # T-SQL's `@total = total = value`
            scope.session.assign(left.name, expression_lineage(right.expression, scope), scope.rows)
            left, right = right.this, right.expression
        fields = left.expressions if isinstance(left, exp.Tuple) else [left.unnest()]
        if len(fields) == 1:
            values = [expression_lineage(right, scope)]
        elif isinstance(right, exp.Query):
            relation = scope.read_query(right, scope)
            scope.rows.add_deciding_rows(relation.rows)
            values = [column.value for column in rename_columns(relation, [""] * len(fields), exact=True).columns]
        else:
            values = [expression_lineage(cell, scope) for cell in right.expressions]
        for field, value in zip(fields, values, strict=True):
            if isinstance(field, exp.Parameter):
                scope.session.assign(field.name, value, scope.rows)
                continue
            qualifier, name, member = assignment_target(field, scope)
            if member:
                value = ValueLineage().add_inputs(value, TRANSFORMATION, path=member)
            columns.append((qualifier, RelationColumn(name, value)))
    scope.in_projection = False
    return columns


def assignment_target(field: exp.Expr, scope: QueryScope) -> tuple[str, str, MemberPath | None]:
    """Return the qualifier and column on the left of an assignment, and the member that is set, if it is not all."""
    is_element = False
    while (path := column_path(field, scope)) is None:
        if not isinstance(field.this, exp.Expr):
            raise SqlAnalysisError("unsupported_sql", "an item of SET assigns to something other than a column")
        field, is_element = field.this, True
    split = next((n for n in range(len(path) - 1, 0, -1) if scope.source(path[:n])), 0)
    keys = ".".join(path[split + 1 :])
    member = (
        MemberPath(downstream=placed_member(keys).downstream) if is_element else placed_member(keys) if keys else None
    )
    return path[split - 1].lower() if split else "", path[split], member
