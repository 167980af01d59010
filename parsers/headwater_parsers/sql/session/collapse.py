"""Decide which tables are permanent, and trace each write through temp and scratch tables to permanent sources.

For example:

    a.x -> tmp.y (AGGREGATION), then tmp.y -> r.z (IDENTITY)   becomes   a.x -> r.z (AGGREGATION)
"""

from headwater_parsers import names
from headwater_parsers.claims import Ref
from headwater_parsers.sql.formulas import chain_formulas
from headwater_parsers.sql.gaps import PendingGap
from headwater_parsers.sql.relations import (
    AGGREGATION,
    Relation,
    RelationColumn,
    RelationItem,
    SessionTable,
    SourceField,
    TableSnapshot,
    TableWrite,
    Transformation,
    ValueLineage,
    add_transformation,
    compose_subtypes,
    merge_values,
)


def permanent_refs(tables: list[SessionTable]) -> dict[SessionTable, Ref | None]:
    """Map each permanent table to the ref that its lineage is recorded under. Temp and scratch tables are left out."""
    if not [table for table in tables if table.moved_from or (table.created and table.removed)]:
        return {table: table.ref for table in tables if not table.temp}
    scratch_names = {names.fold_ref(ref) for table in tables if not table.moved_from for ref in table.former_refs}
    permanent: dict[SessionTable, Ref | None] = {}
    for table in tables:
        if table.temp or (table.created and table.removed):
            continue
        # After a swap, the old content has the name that the new content was built under, so it counts as scratch.
        if not (table.moved_from and table.swapped and table.ref and names.fold_ref(table.ref) in scratch_names):
            permanent[table] = table.ref
    surviving = {names.fold_ref(ref): ref for table, ref in permanent.items() if ref and table.created}
    for table in tables:
        if table.created and table.removed and not table.temp and not table.moved_from:
            # If a table of the same name exists at the end, this is an earlier version of that table rather than
            # scratch.
            folded_names = [names.fold_ref(ref) for ref in (*table.former_refs, table.ref) if ref]
            if final_ref := next((surviving[name] for name in folded_names if name in surviving), None):
                permanent[table] = final_ref
    return permanent


class WriteCollapser:
    """Rewrites writes in terms of permanent tables.

    Pass the writes in the order in which they happened, so that the sources of each one are already collapsed.
    """

    def __init__(self, permanent: dict[SessionTable, Ref | None]) -> None:
        self._permanent = permanent
        self._collapsed: dict[TableWrite, tuple[Relation, ValueLineage]] = {}
        self._traced_fields: dict[SourceField, ValueLineage] = {}

    def collapse(self, write: TableWrite) -> tuple[Relation, ValueLineage]:
        """Return a write's columns and rows, and its mapping gaps, in terms of permanent tables."""
        columns: dict[str, RelationColumn] = {}
        unknowns = []
        for item in write.items:
            if not isinstance(item, RelationColumn):
                unknowns.append(item)
                continue
            value = self.collapse_value(item.value, write.location)
            if earlier := columns.get(item.name):  # MERGE and upserts fill one field from several places
                value = merge_values([earlier.value, value])
            columns[item.name] = item if value is item.value else RelationColumn(item.name, value)
        items: list[RelationItem] = [*columns.values(), *unknowns]
        collapsed = (
            Relation(items, self.collapse_value(write.rows, write.location, is_rows=True)),
            self.collapse_value(write.mapping_gaps, write.location),
        )
        self._collapsed[write] = collapsed
        return collapsed

    def record_failure(self, write: TableWrite, gap: PendingGap) -> tuple[Relation, ValueLineage]:
        """Record that a write could not be collapsed, so that tables that depend on it get the gap."""
        collapsed = self._collapsed[write] = Relation((), ValueLineage(gaps=(gap,))), ValueLineage()
        return collapsed

    def collapse_value(self, value: ValueLineage, location: str, is_rows: bool = False) -> ValueLineage:
        """Return a value in terms of permanent tables, once the writes that it depends on have been collapsed."""
        permanent = self._permanent
        for snapshot, _ in value.inputs:
            if not permanent.get(snapshot.table):
                break
        else:
            if not value.gaps:
                return value
        collapsed = ValueLineage(gaps=(gap if gap.location else gap._replace(location=location) for gap in value.gaps))
        for source_field, transformation in value.inputs.items():
            table = source_field[0].table
            if permanent.get(table):
                add_transformation(collapsed.inputs, source_field, transformation)
            elif table in permanent:
                if table.gap:
                    collapsed.add_gap(table.gap._replace(location=location))
            elif not table.system:
                inner = self._trace_field(source_field)
                collapsed.gaps.update(inner.gaps)
                snapshot, name = source_field
                sums_constant = transformation.subtype == AGGREGATION and not (inner.inputs or inner.gaps)
                if not is_rows and (name is None or sums_constant):
                    inner = self._trace_field((snapshot, None)).supplying_tables()
                reads_members = name and (transformation.paths or any(use.paths for use in inner.inputs.values()))
                for source, earlier in (
                    inner.through(transformation.all_paths) if reads_members else inner.inputs
                ).items():
                    formula = None if is_rows else chain_formulas(transformation.formula, name or "", earlier.formula)
                    # A field that joins or filters the table's rows keeps that role, however the rows are used.
                    keeps_role = name is None and source[1] is not None
                    subtype = (
                        earlier.subtype if keeps_role else compose_subtypes(transformation.subtype, earlier.subtype)
                    )
                    paths = earlier.paths if name or keeps_role else transformation.paths
                    add_transformation(collapsed.inputs, source, Transformation(subtype, formula, paths))
        return collapsed

    def _trace_field(self, source_field: SourceField) -> ValueLineage:
        """Return the permanent sources of a temp or scratch table's field, or of its rows."""
        if (value := self._traced_fields.get(source_field)) is None:
            snapshot, name = source_field
            value = self._traced_fields[source_field] = ValueLineage()
            for write in _surviving_writes(snapshot, name):
                relation, mapping_gaps = self._collapsed[write]
                if name is None:
                    value.add_inputs(relation.rows)
                    continue
                value.add_inputs(mapping_gaps)
                if column := relation.find(name):
                    value.add_inputs(column.value)
                elif column := Relation(write.former_columns).find(name):
                    value.add_inputs(self.collapse_value(column.value, write.location))
                elif (unknown_column := relation.get(name)) is not None:
                    value.add_inputs(self.collapse_value(unknown_column, write.location))
        return value


def _surviving_writes(snapshot: TableSnapshot, field: str | None) -> list[TableWrite]:
    """Return the writes that a snapshot can see, starting from the last one that overwrote the table or the field."""
    writes, name = snapshot.table.writes, (field or "").lower()
    # Search from the end, because the table for a routine's argument is overwritten by each of very many calls.
    latest_first = reversed(range(snapshot.write_count))
    start = next((n for n in latest_first if writes[n].overwrites or name in writes[n].overwritten_fields), 0)
    return writes[start : snapshot.write_count]
