"""The summary of a routine: what its body reads, writes and returns, in terms of its arguments.

Each argument that has a source is a temp table with one row. A call writes its arguments to those tables and repeats
the body's writes, and the analysis then follows data through them as it does through any temp table.

    log(p) is INSERT INTO audit (v) VALUES (p * 2)   ->   summary: p feeds audit.v
    CALL log(x), where x came from a.x               ->   a.x feeds p, so a.x feeds audit.v
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from headwater_parsers.claims import Ref
from headwater_parsers.sql.relations import (
    Relation,
    RelationColumn,
    RelationItem,
    SessionTable,
    TableSnapshot,
    TableWrite,
    ValueLineage,
)
from headwater_parsers.sql.session.calls import Argument
from headwater_parsers.sql.session.collapse import WriteCollapser
from headwater_parsers.sql.session.state import SqlSession, fields_of_items


@dataclass(frozen=True, slots=True)
class RecordedWrite:
    """One write of a body."""

    table: SessionTable
    write: TableWrite
    earlier_writes: int  # how many writes the table had before this one
    overwrites: bool  # as it is when the call is certain to run
    is_fixed: bool  # it connects only permanent tables, so it is the same in every call


@dataclass(frozen=True, slots=True)
class RoutineSummary:
    """What one replay of a body did. It holds for every call whose arguments have the same `argument_shape`."""

    arguments: Mapping[int, SessionTable]  # by the position of the parameter
    writes: Sequence[RecordedWrite]
    result: Relation | None
    outputs: Mapping[int, Argument]  # by the position of the parameter
    tables: Sequence[SessionTable]  # those that it read or wrote, apart from its own


def argument_shape(argument: Argument) -> Hashable:
    """Return what a summary depends on in an argument, apart from its text."""
    members = argument.value.members
    if not (argument.value.inputs or argument.rows.inputs):
        return frozenset(argument.value.gaps), frozenset(argument.rows.gaps)
    return (
        tuple(item.name if isinstance(item, RelationColumn) else item.gap for item in members.items) if members else ()
    )


def argument_table(name: str, argument: Argument, session: SqlSession) -> tuple[SessionTable, Argument]:
    """Put an argument in a new temp table, and return the table and the argument as the body reads it from there."""
    table = SessionTable(name, temp=True, created=True, holds_argument=True)
    table.fields = fields_of_items(_columns(name, argument))
    pass_argument(argument, table, session)
    relation = session.relation_of(table)
    if argument.table is not None:
        return table, argument._replace(table=Relation(relation.items, relation.rows))
    value = ValueLineage().add_inputs(relation.columns[-1].value)
    value.members = Relation(relation.items[:-1]) if argument.value.members else None
    return table, argument._replace(value=value, rows=relation.rows)


def _columns(name: str, argument: Argument) -> list[RelationItem]:
    """A record has a column for each member, and then one for the whole."""
    if argument.table is not None:
        return list(argument.table.items)
    members = argument.value.members or Relation(())
    return [*members.items, RelationColumn(name + " " * bool(members.find(name)), argument.value)]


def pass_argument(argument: Argument, table: SessionTable, session: SqlSession) -> None:
    """Put an argument in the table that stands for it."""
    rows = argument.rows if argument.table is None else argument.table.rows
    append_write(table, TableWrite(_columns(table.display_name, argument), rows, overwrites=True), session)


def append_write(table: SessionTable, write: TableWrite, session: SqlSession) -> None:
    """Add a write to the session as it is, although no statement makes it."""
    write.location = write.location or session.location
    table.writes.append(write)
    table.snapshot = None
    session.write_log.append((table, write))


def empty_copy(table: SessionTable) -> SessionTable:
    """Return a temp table with the same name and fields, which the catalog does not know."""
    fields = list(table.fields or ())
    return SessionTable(table.display_name, table.ref, key=table.key, temp=True, created=True, fields=fields)


def record_writes(start: int, session: SqlSession) -> list[RecordedWrite]:
    """Return the session's writes from a position in its log. A write that a nested call repeated is listed once."""
    counts: dict[SessionTable, int] = {}
    recorded, seen = [], set()
    for table, write in reversed(session.write_log[start:]):
        counts[table] = counts.get(table, len(table.writes)) - 1
        if write not in seen:
            seen.add(write)
            recorded.append(RecordedWrite(table, write, counts[table], write.overwrites, _is_fixed(table, write)))
    return recorded[::-1]


def _is_fixed(table: SessionTable, write: TableWrite) -> bool:
    values = [write.rows, *(item.value for item in write.items if isinstance(item, RelationColumn))]
    return not _varies(table) and not any(_varies(snapshot.table) for value in values for snapshot, _ in value.inputs)


def _varies(table: SessionTable) -> bool:
    """Return whether it matters which of a table's writes came before a read, as it does for temp and scratch."""
    return table.temp or table.created


def apply_summary(
    summary: RoutineSummary, arguments: Sequence[Argument], session: SqlSession, *, with_fixed_writes: bool
) -> tuple[Relation | None, dict[int, Argument]]:
    """Repeat a summary's writes for these arguments, one for each parameter, and return its result and its outputs."""
    for position, table in summary.arguments.items():
        pass_argument(arguments[position], table, session)
    current = CurrentSnapshots(session)
    for one in summary.writes:
        overwrites = one.overwrites and (one.table.temp or not session.branch)
        if not one.is_fixed:
            write = replace(current.write(one.write), overwrites=overwrites)
            current.keep(one.table, one.earlier_writes)
            append_write(one.table, write, session)
        elif with_fixed_writes:
            is_same = overwrites == one.write.overwrites
            append_write(one.table, one.write if is_same else replace(one.write, overwrites=overwrites), session)
    outputs = {
        position: Argument(current.value(output.value), current.value(output.rows))
        for position, output in summary.outputs.items()
    }
    return summary.result and current.relation(summary.result), outputs


class ArgumentSources:
    """Replaces the arguments in what a call passes back with their own sources.

    A variable that goes through many calls would otherwise collect one more source from each of them.
    """

    def __init__(self, arguments: Iterable[SessionTable]) -> None:
        self._arguments = set(arguments)
        self._kept: dict[SessionTable, Ref | None] = {}
        self._collapser = WriteCollapser(self._kept)
        for table in self._arguments:
            write = table.writes[-1]
            self._keep_sources(write.rows, *(item.value for item in write.items if isinstance(item, RelationColumn)))
            for item in write.items:
                if not isinstance(item, RelationColumn):
                    self._keep_sources(item.column(""))
            self._collapser.collapse(write)

    def _keep_sources(self, *values: ValueLineage) -> None:
        tables = {snapshot.table for value in values for snapshot, _ in value.inputs}
        self._kept.update(dict.fromkeys(tables - self._arguments, Ref("", "")))

    def value(self, old: ValueLineage, is_rows: bool = False) -> ValueLineage:
        """Return a value, or with `is_rows` the choice of some rows, without the arguments."""
        if not any(snapshot.table in self._arguments for snapshot, _ in old.inputs):
            return old
        self._keep_sources(old)
        new = self._collapser.collapse_value(old, "", is_rows)
        new.members = old.members and self.relation(old.members)
        return new

    def relation(self, old: Relation) -> Relation:
        """Return a relation without the arguments. Unknown columns stay, because their table can still be followed."""
        items = [
            replace(one, value=self.value(one.value)) if isinstance(one, RelationColumn) else one for one in old.items
        ]
        return Relation(items, self.value(old.rows, is_rows=True))


class CurrentSnapshots:
    """Points recorded lineage at the content that tables have in this call."""

    def __init__(self, session: SqlSession, stand_ins: Mapping[SessionTable, SessionTable] | None = None) -> None:
        """Lineage that comes from a key of `stand_ins` is pointed at that key's value instead."""
        self._catalog, self._stand_ins = session.catalog, stand_ins or {}
        self._earlier: dict[tuple[SessionTable, int], TableSnapshot] = {}

    def keep(self, table: SessionTable, recorded_count: int) -> None:
        """Remember a table's content before it is written, because a variable may still hold a value from it."""
        self._earlier[table, recorded_count] = self._catalog.snapshot(table)

    def _snapshot(self, old: TableSnapshot) -> TableSnapshot:
        if not _varies(old.table):
            return old
        table = self._stand_ins.get(old.table, old.table)
        return self._earlier.get((old.table, old.write_count)) or self._catalog.snapshot(table)

    def write(self, old: TableWrite) -> TableWrite:
        """Return a copy of a write."""
        return replace(old, items=self._items(old.items), rows=self.value(old.rows))

    def value(self, old: ValueLineage) -> ValueLineage:
        """Return a value as it is in this call."""
        if not old.inputs:
            return old
        new = ValueLineage({(self._snapshot(at), name): use for (at, name), use in old.inputs.items()}, old.gaps)
        new.members, new.constant = old.members and self.relation(old.members), old.constant
        return new

    def _items(self, items: Sequence[RelationItem]) -> list[RelationItem]:
        return [
            replace(item, value=self.value(item.value))
            if isinstance(item, RelationColumn)
            else replace(
                item,
                snapshot=item.snapshot and self._snapshot(item.snapshot),
                common_value=self.value(item.common_value),
            )
            for item in items
        ]

    def relation(self, old: Relation) -> Relation:
        """Return a relation as it is in this call."""
        return Relation(self._items(old.items), self.value(old.rows))
