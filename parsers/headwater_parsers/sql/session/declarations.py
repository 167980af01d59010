"""What procedural code declares about its variables, and how their scopes nest."""

from collections import ChainMap
from collections.abc import MutableMapping
from typing import TypeVar

from msgspec import Struct

from headwater_parsers.sql.relations import Relation, RelationColumn, RelationItem, ValueLineage
from headwater_parsers.sql.session.naming import QualifiedName
from headwater_parsers.sql.text.parameters import Parameter
from headwater_parsers.sql.text.tokens import TokenSpan

_Variable = TypeVar("_Variable")


class Declaration(Struct, frozen=True):
    """The part of a variable that assignments do not change."""

    type: str = ""  # as `parameters.type_name` gives it
    members: tuple[str, ...] = ()  # of a record, or of the records in a collection
    row_of: QualifiedName | None = None  # the table whose columns are the members, as in `orders%ROWTYPE`
    query: TokenSpan | None = None  # a cursor's query, which runs when the cursor is opened
    parameters: tuple[Parameter, ...] = ()  # those of a cursor


NO_DECLARATION = Declaration()


class NestedScope(ChainMap[str, _Variable]):
    """The variables of a routine, followed by those of the package or block around it."""

    def __setitem__(self, name: str, variable: _Variable) -> None:
        next((scope for scope in self.maps if name in scope), self.maps[0])[name] = variable


def innermost(variables: MutableMapping[str, _Variable]) -> MutableMapping[str, _Variable]:
    """Return the scope that a declaration adds to."""
    return variables.maps[0] if isinstance(variables, NestedScope) else variables


def has_lineage(*values: ValueLineage) -> bool:
    """Return whether any of the values has a source or a gap."""
    return any(value.inputs or value.gaps for value in values)


def either(first: ValueLineage, second: ValueLineage) -> ValueLineage:
    """Return the lineage of a value that may be either of two. Records are merged member by member."""
    if first is second or not (has_lineage(first) or first.members):
        return second
    if not (has_lineage(second) or second.members):
        return first
    merged = ValueLineage().add_inputs(first).add_inputs(second)
    if first.members and second.members:
        merged.members = _either_record(first.members, second.members)
    return merged


def _either_record(first: Relation, second: Relation) -> Relation:
    items: list[RelationItem] = []
    for item in first.items:
        other = second.get(item.name) if isinstance(item, RelationColumn) else None
        if isinstance(item, RelationColumn) and other is not None:
            item = RelationColumn(item.name, either(item.value, other))
        items.append(item)
    snapshots = {unknown.snapshot for unknown in first.unknown_columns}
    for item in second.items:
        if not isinstance(item, RelationColumn):
            items += [] if item.snapshot in snapshots else [item]
        elif not first.find(item.name):
            other = first.get(item.name)
            items.append(item if other is None else RelationColumn(item.name, either(other, item.value)))
    return Relation(items)
