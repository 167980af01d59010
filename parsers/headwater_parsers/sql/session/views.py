"""Work out which table a write to a view changes, and under which names.

CREATE VIEW v AS SELECT x AS m FROM a;   INSERT INTO v (m) SELECT z FROM c   ->   c.z feeds a.x
"""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from headwater_parsers.claims import Ref
from headwater_parsers.sql.relations import (
    DIRECT_SUBTYPES,
    IDENTITY,
    RelationColumn,
    RelationItem,
    SessionTable,
    TableSnapshot,
    TableWrite,
    ValueLineage,
    add_transformation,
)
from headwater_parsers.sql.script import KnownView

_TableField = tuple[SessionTable, str]


class ViewTables(Struct, frozen=True):
    """The tables behind a view. `KnownView` is the stored form, and describes the fields."""

    columns: Mapping[str, _TableField | None]
    table: SessionTable | None = None
    has_star: bool = False
    is_plain: bool = False

    def field(self, name: str) -> _TableField | None:
        """Return the field that a column of the view shows, or None if the column is computed or unknown."""
        return self.columns.get(name.lower(), (self.table, name) if self.table and self.has_star else None)

    def split(self, items: Sequence[RelationItem]) -> dict[SessionTable, list[RelationItem]] | None:
        """Sort the written columns by table, under their names there. Return None if a column's table is unclear."""
        by_table: dict[SessionTable, list[RelationItem]] = {}
        for item in items:
            if not isinstance(item, RelationColumn):
                if self.table is None:
                    return None
                by_table.setdefault(self.table, []).append(item)
            elif field := self.field(item.name):
                by_table.setdefault(field[0], []).append(RelationColumn(field[1], item.value))
            else:
                return None
        return by_table or ({self.table: []} if self.table else None)

    def without_view(
        self, value: ValueLineage, view: SessionTable, snapshot_of: Callable[[SessionTable], TableSnapshot]
    ) -> ValueLineage:
        """Return a value with the tables in place of the view, whose own rows an UPDATE or a MERGE reads."""
        if all(snapshot.table is not view for snapshot, _ in value.inputs):
            return value
        result = ValueLineage(gaps=value.gaps)
        for (snapshot, name), use in value.inputs.items():
            if snapshot.table is view and name and (field := self.field(name)):
                snapshot, name = snapshot_of(field[0]), field[1]
            elif snapshot.table is view and not name and self.table and self.is_plain:
                snapshot = snapshot_of(self.table)
            add_transformation(result.inputs, (snapshot, name), use)
        return result

    def stored(self, ref: Ref, refs: Mapping[SessionTable, Ref | None]) -> KnownView:
        """Return the form that other scripts are given. `refs` names the permanent tables."""
        columns = tuple(
            (name, table, field[1]) if field and (table := refs.get(field[0])) else (name, None, "")
            for name, field in self.columns.items()
        )
        return KnownView(ref, columns, refs.get(self.table) if self.table else None, self.has_star, self.is_plain)


def tables_of_definition(definition: TableWrite) -> ViewTables:
    """Return the tables behind a view that the script defined."""
    columns: dict[str, _TableField | None] = {}
    for item in definition.items:
        if isinstance(item, RelationColumn):
            uses = item.value.inputs.items()
            copied = [(at.table, name) for (at, name), use in uses if name and use.subtype == IDENTITY]
            columns[item.name.lower()] = copied[0] if len(copied) == len(uses) == 1 else None
    read = definition.rows.inputs.items()
    supplying = {at.table for (at, name), use in read if name is None and use.subtype in DIRECT_SUBTYPES}
    return ViewTables(
        columns,
        supplying.pop() if len(supplying) == 1 else None,
        has_star=any(not isinstance(item, RelationColumn) for item in definition.items),
        is_plain=len({at.table for (at, _), _ in read}) == 1,
    )


def tables_of_known_view(view: KnownView, table_for: Callable[[Ref], SessionTable]) -> ViewTables:
    """Return the tables behind a view that was defined outside the script."""
    columns = {name: (table_for(table), field) if table else None for name, table, field in view.columns}
    return ViewTables(columns, table_for(view.table) if view.table else None, view.has_star, view.is_plain)
