"""Reduce one replay of a body to its net effect, whose size does not depend on how many calls the body made.

The inputs are temp tables that stand for the arguments, and for the caller's temp tables as the body found them. All
other temp tables are traced through, and the writes to each table are merged.

    p feeds tmp.x, tmp.x feeds audit.v, p feeds q of a call, its result feeds audit.v   ->   p feeds audit.v
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain

from msgspec.structs import replace

from headwater_parsers.claims import Ref
from headwater_parsers.sql.formulas import Alternatives, Formula, Step
from headwater_parsers.sql.gaps import PendingGap
from headwater_parsers.sql.relations import (
    Relation,
    RelationColumn,
    RelationItem,
    SessionTable,
    TableSnapshot,
    TableWrite,
    UnknownColumns,
    ValueLineage,
    add_transformation,
    merge_values,
)
from headwater_parsers.sql.session.calls import Argument
from headwater_parsers.sql.session.collapse import WriteCollapser
from headwater_parsers.sql.session.declarations import has_lineage

LoggedWrite = tuple[SessionTable, TableWrite]

_KEPT = Ref("", "")
_IN_OTHER_PART = PendingGap(None)  # is never reported, and keeps a column from counting as a constant
_MAX_FORMULA_PARTS = 24
_MAX_MEMBER_DEPTH = 3  # A recursive routine can nest records without end.


class NetEffect:
    """Rewrites the writes and the results of one replay in terms of its inputs and of lasting tables."""

    def __init__(
        self,
        log: Sequence[LoggedWrite],
        inputs: Mapping[SessionTable, Hashable],
        scratch: Collection[SessionTable],
        snapshots: dict[SessionTable, TableSnapshot],
    ) -> None:
        """`inputs` gives each input a name that is the same in every replay. The body made and dropped `scratch`.

        All replays share `snapshots`, the one that stands for each lasting table, so that a field is only one source.
        """
        self._inputs, self._scratch, self._snapshots = inputs, scratch, snapshots
        self.used: set[SessionTable] = set()  # the tables that anything rewritten so far comes from
        self._own_writes = {write for _, write in log}
        self._kept: dict[SessionTable, Ref | None] = dict.fromkeys(inputs, _KEPT)
        self._collapser = WriteCollapser(self._kept)
        self.writes: dict[SessionTable, list[TableWrite]] = {}
        self.traced: dict[TableWrite, TableWrite] = {}
        for table, write in dict.fromkeys(log):
            self._keep(_snapshots_read(write))
            relation, mapping_gaps = self._collapser.collapse(write)
            self.traced[write] = replace(write, items=relation.items, rows=relation.rows, mapping_gaps=mapping_gaps)
            self.writes.setdefault(table, []).append(self.traced[write])

    def write(self, traced: TableWrite) -> TableWrite:
        """Return one of `writes`, or several that were merged, in the form that a summary keeps."""
        items = [
            replace(item, value=self._once(item.value)) if isinstance(item, RelationColumn) else self._unknown(item)
            for item in traced.items
        ]
        return replace(traced, items=items, rows=self._once(traced.rows))

    def _keep(self, snapshots: Iterable[TableSnapshot]) -> None:
        """Stop tracing at lasting tables, and at temp tables that were filled before this replay."""
        for snapshot in set(snapshots):
            table, count = snapshot.table, snapshot.write_count
            is_earlier = count and table.temp and table.writes[count - 1] not in self._own_writes
            if is_earlier or not (table.temp or table in self._scratch):
                self._kept[table] = _KEPT

    def _once(self, old: ValueLineage) -> ValueLineage:
        """Return a copy of a value that has each field once, however often its table was written between reads."""
        new = ValueLineage(gaps=old.gaps)
        new.constant = _if_small(old.constant)
        for (at, name), use in old.inputs.items():
            source = at if at.table.temp else self._snapshots.setdefault(at.table, at)
            self.used.add(at.table)
            is_same = _if_small(use.formula) is use.formula
            add_transformation(new.inputs, (source, name), use if is_same else replace(use, formula=None))
        return new

    def _unknown(self, item: UnknownColumns) -> UnknownColumns:
        """Columns without names cannot be traced through a table, so they keep only the gap that says why."""
        if item.snapshot:
            self._keep([item.snapshot])
            self.used.add(item.snapshot.table)
        if item.snapshot is None or item.snapshot.table in self._kept:
            return replace(item, common_value=self.value(item.common_value))
        return UnknownColumns(item.gap, common_value=ValueLineage(gaps=(item.gap,)), via=item.via)

    def value(self, old: ValueLineage, *, is_rows: bool = False, depth: int = 0) -> ValueLineage:
        """Return a value, or with `is_rows` the choice of some rows, that the body passes back."""
        self._keep(snapshot for snapshot, _ in old.inputs)
        new = self._once(self._collapser.collapse_value(old, "", is_rows))
        if old.members and depth < _MAX_MEMBER_DEPTH:
            new.members = self.relation(old.members, depth + 1)
        return new

    def relation(self, old: Relation, depth: int = 0) -> Relation:
        """Return a relation that the body passes back."""
        items = [
            replace(item, value=self.value(item.value, depth=depth))
            if isinstance(item, RelationColumn)
            else self._unknown(item)
            for item in old.items
        ]
        return Relation(items, self.value(old.rows, is_rows=True))

    def argument(self, old: Argument) -> Argument:
        """Return what the body leaves in an OUT parameter or in a variable around it."""
        return Argument(self.value(old.value), self.value(old.rows, is_rows=True))

    def split(self, write: TableWrite) -> tuple[TableWrite | None, TableWrite]:
        """Return the part of a write that comes from the inputs, if any, and the part that is the same in each call."""
        if not any(table in self._inputs for table in sources_of(write)):
            return None, write

        def part(value: ValueLineage, from_inputs: bool) -> ValueLineage:
            inputs = {key: use for key, use in value.inputs.items() if (key[0].table in self._inputs) == from_inputs}
            return ValueLineage(inputs, () if from_inputs else value.gaps)

        def items(from_inputs: bool) -> Iterator[RelationItem]:
            """Both parts name every column, because the table's own fields in a filter decide each that is set."""
            for item in write.items:
                if not isinstance(item, RelationColumn):
                    yield from [item] if from_inputs else []
                else:
                    value = part(item.value, from_inputs)
                    is_elsewhere = not has_lineage(value) and (from_inputs or item.value.inputs)
                    yield replace(item, value=value.add_gap(_IN_OTHER_PART) if is_elsewhere else value)

        varying = TableWrite(list(items(True)), part(write.rows, True), location=write.location)
        return varying, replace(write, items=list(items(False)), rows=part(write.rows, False))

    def facts(self, items: Sequence[RelationItem], *values: ValueLineage) -> frozenset[Hashable]:
        """Return what some lineage says, without its formulas, in a form that can be compared between replays."""
        return frozenset(
            chain(
                (
                    (item.name, self._value_facts(item.value))
                    if isinstance(item, RelationColumn)
                    else (item.gap.detail, self._value_facts(item.column("")))
                    for item in items
                ),
                enumerate(map(self._value_facts, values)),
            )
        )

    def _value_facts(self, value: ValueLineage) -> Hashable:
        sources = frozenset(
            (self._inputs.get(at.table, at.table.display_name), name, use.subtype, use.paths)
            for (at, name), use in value.inputs.items()
        )
        members = value.members and self.facts(value.members.items)
        return sources, frozenset((gap.cause, gap.detail) for gap in value.gaps), members


def lasting_writes(net: NetEffect, scratch: set[SessionTable]) -> tuple[list[LoggedWrite], list[LoggedWrite]]:
    """Return the writes to lasting tables that depend on the inputs, and the fixed ones.

    Writes that set the same fields of a table are merged.
    """
    varying, fixed = [], []
    for table, writes in net.writes.items():
        by_fields: dict[Hashable, list[TableWrite]] = {}
        for write in () if table.temp or table in scratch else writes:
            by_fields.setdefault(column_names(write.items), []).append(write)
        for alike in by_fields.values():
            from_inputs, others = net.split(net.write(merged(alike)))
            varying += [(table, from_inputs)] if from_inputs else []
            fixed.append((table, others))
    return varying, fixed


def final_content(writes: Sequence[TableWrite], *, is_callers: bool) -> TableWrite:
    """Return one write for all that a body did to a temp table. A caller's table starts with what it held."""
    last_overwrite = max((number for number, write in enumerate(writes) if write.overwrites), default=None)
    if last_overwrite is None and is_callers:
        return merged(writes[1:] or [TableWrite()])
    return replace(merged(writes[last_overwrite:] or [TableWrite()]), overwrites=True)


def column_names(items: Sequence[RelationItem]) -> Hashable:
    """Return the name of each column, or None for unknown columns."""
    return tuple(item.name if isinstance(item, RelationColumn) else None for item in items)


def merged(writes: Sequence[TableWrite]) -> TableWrite:
    """Return one write that adds all that several writes to a table add."""
    columns: dict[str, list[ValueLineage]] = {}
    unknowns: dict[Hashable, UnknownColumns] = {}
    for item in chain.from_iterable(write.items for write in writes):
        if isinstance(item, RelationColumn):
            columns.setdefault(item.name, []).append(item.value)
        else:
            key = item.gap.detail, item.snapshot and item.snapshot.table, item.excluded_names
            both = [item.common_value, unknowns.get(key, item).common_value]
            unknowns[key] = replace(item, common_value=merge_values(both))
    return TableWrite(
        [*(RelationColumn(name, merge_values(values)) for name, values in columns.items()), *unknowns.values()],
        merge_values([write.rows for write in writes]),
        merge_values([write.mapping_gaps for write in writes]),
        location=writes[0].location,
    )


def _if_small(formula: Formula | None) -> Formula | None:
    """Return a formula unless it has too many parts. Each round of a recursion would add to it."""
    parts = [formula]
    for part in parts:
        if len(parts) > _MAX_FORMULA_PARTS:
            return None
        if isinstance(part, Step):
            parts.append(part.inner)
        elif part is not None:
            parts += (part.first, part.second) if isinstance(part, Alternatives) else (part.outer, part.inner)
    return formula


def sources_of(write: TableWrite) -> Iterator[SessionTable]:
    """Yield the tables that a write reads, with repeats."""
    return (snapshot.table for snapshot in _snapshots_read(write))


def _snapshots_read(write: TableWrite) -> Iterator[TableSnapshot]:
    values = [write.rows, *(one.value if isinstance(one, RelationColumn) else one.common_value for one in write.items)]
    yield from (snapshot for value in values for snapshot, _ in value.inputs)
    yield from (item.snapshot for item in write.items if isinstance(item, UnknownColumns) and item.snapshot)
