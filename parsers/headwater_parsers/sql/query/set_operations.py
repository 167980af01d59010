"""Combine the branches of UNION, INTERSECT and EXCEPT, by position or by name."""

from msgspec.structs import replace
from sqlglot import exp

from headwater_parsers.sql.gaps import PendingGap
from headwater_parsers.sql.relations import (
    DISTINCT,
    FILTER,
    TRANSFORMATION,
    Relation,
    RelationColumn,
    RelationItem,
    UnknownColumns,
    ValueLineage,
    columns_by_position,
    merge_values,
    needed_tables_of,
)

Branch = tuple[exp.Expr, Relation]  # a branch, with the operation that joins it to the branches before it
_MAX_UNPAIRED_BRANCHES = 32


def combine_in_pairs(branches: list[Branch], kind: type[exp.Expr]) -> list[Branch]:
    """Shorten a long list of branches by repeatedly combining neighbours that have the same operation.

    Combining them one at a time would take quadratic time, because each step copies the lineage of all earlier
    branches.
    """
    while len(branches) > _MAX_UNPAIRED_BRANCHES:
        paired: list[Branch] = []
        last_is_unpaired = False
        for node, relation in branches:
            if last_is_unpaired and isinstance(node, kind) and _is_same_operation(paired[-1][0], node):
                paired[-1], last_is_unpaired = (node, combine(node, paired[-1][1], relation)), False
            else:
                paired.append((node, relation))
                last_is_unpaired = True
        if len(paired) == len(branches):
            break
        branches = paired
    return branches


def _is_same_operation(first: exp.Expr, other: exp.Expr) -> bool:
    same = type(first) is type(other) and all(
        first.args.get(key) == other.args.get(key) for key in ("distinct", "by_name")
    )
    return same and not any(node.args.get(key) for node in (first, other) for key in ("on", "side", "kind"))


def combine(node: exp.Expr, left: Relation, right: Relation) -> Relation:
    """Return the result of the set operation `node` on two branches."""
    rows = ValueLineage().add_inputs(left.rows).add_inputs(right.rows)
    if isinstance(node, exp.Except):  # the right branch only removes rows
        items = list(left.items)
    elif node.args.get("by_name"):
        items = _combine_by_name(node, left, right)
    else:
        items = _combine_by_position(left, right)
    if not isinstance(node, exp.Union) or node.args.get("distinct"):
        for column in (*left.columns, *right.columns):
            rows.add_inputs(column.value, DISTINCT if isinstance(node, exp.Union) else FILTER)
    return Relation(items, rows)


def _merge_columns(first: RelationColumn, second: RelationColumn) -> RelationColumn:
    value = merge_values([first.value, second.value])
    first_members, second_members = first.value.members, second.value.members
    if first_members and second_members and value is not first.value and value is not second.value:
        if [c.name.lower() for c in first_members.columns] != [c.name.lower() for c in second_members.columns]:
            value = merge_values([first.value, ValueLineage().add_inputs(second.value, TRANSFORMATION)])
        value.members = Relation(_combine_by_position(first_members, second_members))
    return replace(first, value=value)


def _combine_by_position(left: Relation, right: Relation) -> list[RelationItem]:
    unknowns = left.unknown_columns + right.unknown_columns
    if not unknowns:
        if len(left.items) == len(right.items):
            return [_merge_columns(*pair) for pair in zip(left.columns, right.columns, strict=True)]
        gap = PendingGap("unknown_schema", "by the known columns, the branches of a UNION differ in width")
    elif _have_same_unknown_columns(left, right):
        pairs = zip(left.items, right.items, strict=True)
        return [
            _merge_columns(a, b) if isinstance(a, RelationColumn) and isinstance(b, RelationColumn) else a
            for a, b in pairs
        ]
    else:
        gap = unknowns[-1].gap._replace(needed_tables=needed_tables_of(unknowns))
    # Columns before the first unknown columns line up from the start, and those after the last line up from the end.
    count = len(left.items)
    left_columns = columns_by_position(left.items, count)
    right_columns = columns_by_position(right.items, count) if unknowns else [None] * count
    if left.unknown_columns:
        first = next(index for index, item in enumerate(left.items) if isinstance(item, UnknownColumns))
        last = max(index for index, item in enumerate(left.items) if isinstance(item, UnknownColumns))
        tail = columns_by_position(right.items[::-1], count - last - 1, exact=False)[::-1]
        right_columns = [*columns_by_position(right.items, first, exact=False), *[None] * (last + 1 - first), *tail]
    with_gaps = {
        unknown: replace(unknown.with_gap(gap), gap=unknown.gap._replace(needed_tables=gap.needed_tables))
        for unknown in left.unknown_columns
    }
    return [
        with_gaps[item]
        if isinstance(item, UnknownColumns)
        else _merge_columns(item, other)
        if left_column and other
        else replace(item, value=ValueLineage().add_inputs(item.value).add_gap(gap))
        for item, left_column, other in zip(left.items, left_columns, right_columns, strict=True)
    ]


def _have_same_unknown_columns(left: Relation, right: Relation) -> bool:
    """Return whether both branches have the same table's `*` in the same position, so that unknown columns line up."""

    def layout(relation: Relation) -> list[object]:
        return [
            (item.snapshot, item.excluded_names, item.common_value) if isinstance(item, UnknownColumns) else None
            for item in relation.items
        ]

    return layout(left) == layout(right)


def _combine_by_name(node: exp.Expr, left: Relation, right: Relation) -> list[RelationItem]:
    unknowns = left.unknown_columns + right.unknown_columns
    gap = unknowns[0].gap._replace(needed_tables=needed_tables_of(unknowns)) if unknowns else None
    items: list[RelationItem] = []
    for column in left.columns:
        other = right.find(column.name)
        items.append(_merge_columns(column, other) if other else _with_gap_if_other_may_have(column, right, gap))
    items += [_with_gap_if_other_may_have(column, left, gap) for column in right.columns if not left.find(column.name)]
    if listed_names := node.args.get("on"):
        combined = Relation(items)
        items = [kept for name in listed_names if (kept := combined.find(name.name))]
    elif node.text("side").upper() == "LEFT":
        items = items[: len(left.columns)]
    elif node.text("kind").upper() == "INNER":
        items = [
            item
            for item in items
            if isinstance(item, RelationColumn) and left.find(item.name) and right.find(item.name)
        ]
    if gap:
        via = tuple(ref for unknown in unknowns for ref in unknown.via)
        rest = (
            unknowns[0] if len(unknowns) == 1 else UnknownColumns(gap, common_value=ValueLineage(gaps=(gap,)), via=via)
        )
        items = [*items, rest] if not left.unknown_columns else [rest, *items, rest]
    return items


def _with_gap_if_other_may_have(column: RelationColumn, other: Relation, gap: PendingGap | None) -> RelationColumn:
    """Add the gap to a column if the other branch may have it among its unknown columns."""
    if gap is None or not other.unknowns_that_may_have(column.name):
        return column
    return replace(column, value=ValueLineage().add_inputs(column.value).add_gap(gap))
