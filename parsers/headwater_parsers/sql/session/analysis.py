"""Build the `Analysis` of a replayed session: the flows, fields and gaps of its permanent tables."""

from collections.abc import Collection, Iterable
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from headwater_parsers import names
from headwater_parsers.claims import ROWS, Field, FieldFlow, FieldFlowKind, Fields, Flow, Gap, Ref
from headwater_parsers.member_paths import MemberPath, listed_paths, member_within, moves_members
from headwater_parsers.sql.gaps import IN_ROUTINE, REMEDIES, PendingGap
from headwater_parsers.sql.lexical.clients.unset_variables import MARK, for_display
from headwater_parsers.sql.relations import (
    DIRECT_SUBTYPES,
    DISTINCT,
    FILTER,
    GROUP_BY,
    IDENTITY,
    TRANSFORMATION,
    Relation,
    RelationColumn,
    SessionTable,
    TableWrite,
    Transformation,
    ValueLineage,
    add_transformation,
)
from headwater_parsers.sql.script import Analysis
from headwater_parsers.sql.session.collapse import WriteCollapser, permanent_refs
from headwater_parsers.sql.session.formula_text import MAX_EXPRESSION_CHARS, FormulaRenderer
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.session.views import tables_of_definition

# A MERGE that looks for changed rows compares every column that it sets, which gives a pair for each two of them. Above
# this number of pairs, a field that is itself set does not count as a filter.
_MAX_OWN_FILTER_PAIRS = 2500
_VIEW_TYPES = ("view", "materialized_view", "dynamic_table")

_FieldPair = tuple[str, str | None]
_FieldPairs = dict[_FieldPair, Transformation]


class _IncomingLineage(Struct):
    """The field pairs that feed one permanent table, by upstream table."""

    current: dict[Ref, _FieldPairs] = {}
    earlier: dict[Ref, _FieldPairs] = {}  # from before the table was last replaced
    constant_fields: set[str] = set()  # written from no source field
    replaced: bool = False
    kept_old_content: bool = False  # after it was replaced, the table's own old content was written back into it


def build_analysis(session: SqlSession) -> Analysis:
    """Return the analysis of a session whose script has been replayed."""
    return _AnalysisBuilder(session).analysis()


class _AnalysisBuilder:
    def __init__(self, session: SqlSession) -> None:
        self.session = session
        self.permanent = permanent_refs(session.catalog.tables)
        spelling: dict[Ref, Ref] = {}
        for table, ref in self.permanent.items():
            if ref and not session.catalog.known(ref):
                self.permanent[table] = spelling.setdefault(names.fold_ref(ref), ref)
        self.incoming: dict[Ref, _IncomingLineage] = {}
        self.gaps: dict[tuple[Ref | None, str, str, str], Gap] = {}
        self.asked = dict(session.catalog.asked)
        self._formulas = FormulaRenderer(session)

    def analysis(self) -> Analysis:
        self._collect_writes()
        permanent, session, calls = self.permanent, self.session, self.session.calls
        surviving = {
            ref: table
            for table, ref in permanent.items()
            if ref and not table.removed and (table.created or table.used)
        }
        created, altered, types, renamed, locations, views = [], [], [], [], [], []
        defines_callers = calls.defines_callers
        for ref in sorted(surviving):
            table = surviving[ref]
            if table.created and self._moved_from_ref(table) != ref:
                defines_callers |= table.type in _VIEW_TYPES
                created += [] if table.type == "stage" else [self._fields(ref, table)]
                if self._is_updatable_view(table):
                    views.append(tables_of_definition(table.writes[0]).stored(ref, permanent))
                renamed += [(old_ref, ref)] if (old_ref := self._renamed_from(table)) else []
            elif table.fields is not None and not (table.created or table.fields_uncertain):
                altered += self._altered_fields(ref, table)
            if table.type:
                types.append((ref, table.type))
            if table.stored_at:
                locations.append((ref, table.stored_at))
        flows: list[Flow] = []
        replaced, constant_fields, written = [], [], sorted(self.incoming)
        for ref in written:
            incoming = self.incoming[ref]
            flows += self._flows(ref)
            if incoming.replaced and not incoming.kept_old_content:
                replaced.append(ref)
            if incoming.constant_fields and incoming.current and not incoming.replaced:
                constant_fields.append((ref, tuple(sorted(incoming.constant_fields))))
        scratch, dropped = self._scratch_and_dropped(surviving)
        return Analysis(
            flows=tuple(flows),
            created=(*created, *altered),
            types=tuple(types),
            read=_sorted_refs([permanent.get(table) for table in session.reads if not table.system]),
            written=tuple(written),
            replaced=tuple(replaced),
            dropped=dropped,
            renamed=tuple(sorted(renamed)),
            scratch=scratch,
            gaps=tuple(self.gaps.values()),
            routines=tuple(map(calls.defined.__getitem__, sorted(calls.defined))),
            triggered=tuple(sorted(calls.triggered)),
            asked_routines=tuple(sorted(calls.asked)),
            defines_callers=defines_callers,
            asked=tuple(sorted(self.asked)),
            constant_fields=tuple(constant_fields),
            urls=tuple(sorted(session.catalog.urls.items())),
            locations=tuple(locations),
            views=tuple(views),
            asked_views=tuple(sorted(session.catalog.asked_views)),
        )

    def _is_updatable_view(self, table: SessionTable) -> bool:
        is_view = table.type == "view" or self.session.catalog.script.is_stored_definition
        return is_view and self.session.rules.has_updatable_views and bool(table.writes) and not table.moved_from

    def _scratch_and_dropped(self, surviving: Collection[Ref]) -> tuple[tuple[Ref, ...], tuple[Ref, ...]]:
        permanent = self.permanent
        transient_refs: list[Ref | None] = []
        removed: list[Ref] = []
        for table in self.session.catalog.tables:
            transient_refs += table.former_refs
            if table not in permanent:
                transient_refs.append(table.ref)
            elif table.removed and not table.removed_conditionally and (ref := permanent[table]):
                removed.append(ref)
        # CREATE removes the table that had its name, which is no drop.
        removed = [ref for ref in removed if ref not in surviving]
        if not (transient_refs or removed):
            return (), ()
        permanent_names = {
            names.fold_ref(ref) for table, ref in permanent.items() if ref and (table.created or table.used)
        }
        scratch = _sorted_refs(ref for ref in transient_refs if ref and names.fold_ref(ref) not in permanent_names)
        # A DROP IF EXISTS before the CREATE of a scratch table does not show that a permanent table was dropped.
        not_dropped = {names.fold_ref(ref) for ref in (*scratch, *surviving)}
        return scratch, _sorted_refs(ref for ref in removed if names.fold_ref(ref) not in not_dropped)

    def _moved_from_ref(self, table: SessionTable) -> Ref | None:
        return self.permanent.get(table.moved_from) if table.moved_from else None

    def _renamed_from(self, table: SessionTable) -> Ref | None:
        is_rename = table.moved_from and not table.swapped and not table.moved_from.removed_conditionally
        return self._moved_from_ref(table) if is_rename else None

    def _collect_writes(self) -> None:
        collapser = WriteCollapser(self.permanent)
        collapsed = []
        for table, write in self.session.write_log:
            try:
                relation, mapping_gaps = collapser.collapse(write)
            except RecursionError:
                gap = PendingGap("unsupported_sql", "too long a chain of temp tables", location=write.location)
                relation, mapping_gaps = collapser.record_failure(write, gap)
            if table in self.permanent:
                collapsed.append((table, write, relation, mapping_gaps))
        # Record created tables last, because a table that is renamed into place replaces whatever was written to that
        # name in the meantime.
        if len(collapsed) > 1:
            order = {table: index for index, table in enumerate(self.permanent)}
            collapsed.sort(
                key=lambda entry: (entry[0].created, not entry[0].removed, order[entry[0]] if entry[0].removed else 0)
            )
        for table, write, relation, mapping_gaps in collapsed:
            self._record_write(table, write, relation, mapping_gaps)
        for gap in self.session.unattached_gaps:
            self._record_gap(gap, None, "")
        reported = {detail for _, _, detail, _ in self.gaps} if self.session.calls.unknown_effects else ()
        for gap in self.session.calls.unknown_effects:
            if gap.detail not in reported:
                self._record_gap(gap, None, "")

    def _record_write(
        self, table: SessionTable, write: TableWrite, relation: Relation, mapping_gaps: ValueLineage
    ) -> None:
        ref = self.permanent[table]
        gaps = [*relation.rows.gaps, *mapping_gaps.gaps]
        for unknown in relation.unknown_columns:
            gaps.append(unknown.gap)
        has_unset_variable = False
        for column in relation.columns:
            gaps += column.value.gaps
            has_unset_variable |= MARK in column.name
        if has_unset_variable:
            gaps.append(PendingGap("dynamic_sql", "a column is named by a variable with no value"))
            named = [item for item in relation.items if not (isinstance(item, RelationColumn) and MARK in item.name)]
            relation = Relation(named, relation.rows)
        if ref is None and table.gap and (relation.rows.inputs or any(gap.cause for gap in gaps)):
            gaps.append(table.gap)
        for gap in gaps:
            self._record_gap(gap, ref, write.location)
        if ref is None:
            return
        incoming = self.incoming.setdefault(ref, _IncomingLineage())
        if write.overwrites:
            for upstream, pairs in incoming.current.items():
                incoming.earlier.setdefault(upstream, {}).update(pairs)
            incoming.current, incoming.replaced, incoming.kept_old_content = {}, True, False
        own_pairs: list[tuple[tuple[str, str], Transformation]] = []
        own_filters: dict[str, Transformation] = {}
        values: list[tuple[str | None, ValueLineage]] = [(column.name, column.value) for column in relation.columns]
        for name, value in (*values, (None, relation.rows)):
            if name is not None and not (value.inputs or value.gaps):
                incoming.constant_fields.add(name)
            for (snapshot, source_name), transformation in value.inputs.items():
                source_ref = self.permanent[snapshot.table]
                if source_ref == ref:
                    reads_old_content = snapshot.table is not table or not any(
                        earlier.overwrites for earlier in table.writes[: snapshot.write_count]
                    )
                    incoming.kept_old_content |= reads_old_content and (
                        name is not None or bool(relation.unknown_columns)
                    )
                    if name is not None:
                        own_pairs.append(((source_name or ROWS, name), transformation))
                    elif source_name is not None and transformation.subtype != DISTINCT:
                        own_filters[source_name] = Transformation(
                            _row_subtype(transformation), paths=_row_paths(transformation)
                        )
                elif source_ref:
                    pairs = incoming.current.setdefault(source_ref, {})
                    if source_name is None and name is not None:
                        add_transformation(pairs, (ROWS, name), transformation)
                    elif source_name is not None and snapshot.table.type != "stage":  # staged files have no fields
                        add_transformation(pairs, (source_name, name), transformation)
        if not (own_pairs or own_filters):
            return
        # The table's own fields choose which rows get new values, so they decide only the fields that are set.
        set_fields = [column.name for column in relation.columns]
        if len(own_filters) * len(set_fields) > _MAX_OWN_FILTER_PAIRS:
            own_filters = {name: use for name, use in own_filters.items() if not relation.find(name)}
        own_pairs += [((source, target), use) for source, use in own_filters.items() for target in set_fields]
        for (source, target), transformation in own_pairs:
            if source.lower() != target.lower() or moves_members(transformation.paths):
                add_transformation(incoming.current.setdefault(ref, {}), (source, target), transformation)

    def _record_gap(self, gap: PendingGap, ref: Ref | None, location: str) -> None:
        self.asked.update(dict.fromkeys(gap.needed_tables))
        location = gap.location or location
        if self.session.calls.is_settled(gap, location):
            return
        if gap.cause and (key := (ref, gap.cause, gap.detail, location.partition(IN_ROUTINE)[2])) not in self.gaps:
            detail = names.replace_nul(for_display(f"{location}: {gap.detail}")[:MAX_EXPRESSION_CHARS])
            self.gaps[key] = Gap(gap.cause, detail, REMEDIES[gap.cause], ref)

    def _flows(self, ref: Ref) -> Iterable[Flow]:
        incoming = self.incoming[ref]
        for upstream in sorted({**incoming.earlier, **incoming.current}):
            pairs = incoming.current.get(upstream, incoming.earlier.get(upstream, {}))
            if incoming.kept_old_content and upstream in incoming.current:
                for pair, transformation in incoming.earlier.get(upstream, {}).items():
                    add_transformation(pairs, pair, transformation)
            passed_on: dict[str, set[str]] = {}  # the members of each source field whose values reach a field
            has_distinct = DISTINCT in map(attrgetter("subtype"), pairs.values())
            for (source, target), transformation in pairs.items() if has_distinct else ():
                if target and transformation.subtype in (IDENTITY, TRANSFORMATION):
                    passed_on.setdefault(source, set()).update(path.upstream for path in transformation.all_paths)
            ordered = sorted([(target is None, target, source) for source, target in pairs])
            fields = tuple(
                [
                    self._field_flow(source, target, pairs[source, target], passed_on.get(source, ()))
                    for _, target, source in ordered
                ]
            )
            yield Flow(
                upstream, ref, fields, superseded=upstream not in incoming.current and not incoming.kept_old_content
            )

    def _field_flow(
        self, upstream: str, downstream: str | None, transformation: Transformation, passed_on: Collection[str]
    ) -> FieldFlow:
        if transformation.subtype == DISTINCT and (downstream or not _reads_only(transformation, passed_on)):
            transformation = replace(transformation, subtype=GROUP_BY)
        if downstream is None:
            subtype = _row_subtype(transformation)
            if not transformation.paths:
                return FieldFlow(upstream, None, "indirect", subtype)
            return FieldFlow(
                upstream, None, "indirect", subtype, None, listed_paths(_row_paths(transformation), subtype)
            )
        kind: FieldFlowKind = "direct" if transformation.subtype in DIRECT_SUBTYPES else "indirect"
        expression = self._formulas.render(transformation.formula, upstream) if transformation.formula else None
        paths = (
            listed_paths(transformation.paths, transformation.subtype)
            if transformation.paths and upstream != ROWS
            else ()
        )
        return FieldFlow(
            upstream, downstream, kind, transformation.subtype, expression and for_display(expression), paths
        )

    def _fields(self, ref: Ref, table: SessionTable) -> Fields:
        known: dict[str, Field] = {}
        via: set[Ref] = set()
        complete = True
        for entry in table.fields or ():
            via.update(entry.via)
            if entry.gap:
                self.asked.update(dict.fromkeys(entry.gap.needed_tables))
            if entry.gap or MARK in entry.name:
                complete = False
            else:
                known[entry.name] = Field(entry.name, entry.type)
        return Fields(ref, tuple(known.values()), "create", complete=complete, via=tuple(sorted(via)))

    def _altered_fields(self, ref: Ref, table: SessionTable) -> list[Fields]:
        """Return the new fields of a table from before the script whose columns it altered, if all are known."""
        self.asked[ref] = None
        fields = self._fields(ref, table)
        return [replace(fields, via=(ref,))] if fields.complete else []


def _row_subtype(transformation: Transformation) -> str:
    """Return the subtype of a field that decides rows."""
    return FILTER if transformation.subtype in DIRECT_SUBTYPES else transformation.subtype


def _reads_only(transformation: Transformation, members: Collection[str]) -> bool:
    return all(
        any(member_within(path.upstream, member) is not None for member in members) for path in transformation.all_paths
    )


def _row_paths(transformation: Transformation) -> frozenset[MemberPath]:
    """Return the members of a field that decide rows."""
    return frozenset(MemberPath(path.upstream) for path in transformation.paths)


def _sorted_refs(refs: Iterable[Ref | None]) -> tuple[Ref, ...]:
    return tuple(sorted(set(filter(None, refs))))
