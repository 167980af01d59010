"""Turn a SQL analysis into claims, and fill its gaps from weaker evidence."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from headwater_parsers.claims import (
    FIELD_ONLY_GAP_CAUSES,
    ROWS,
    Claim,
    FieldFlow,
    Flow,
    Gap,
    Property,
    Ref,
    Same,
    definition_claim,
)
from headwater_parsers.inputs import StatedConnection, StatedGap
from headwater_parsers.names import fold_ref, normalise, split_name
from headwater_parsers.platforms import platform_of
from headwater_parsers.sql.script import Analysis, Defaults, KnownView


def analysis_claims(analysis: Analysis) -> Iterator[Claim]:
    """Yield every claim of an analysis. Tables that were only read give no claim."""
    dropped, index = set(analysis.dropped), GapIndex(analysis.gaps)
    yield from analysis.flows
    yield from analysis.created
    yield from analysis.gaps
    yield from routine_claims(analysis)
    yield from map(view_claim, analysis.views)
    yield from view_write_claims(analysis)
    yield from (Property(ref, "type", kind) for ref, kind in analysis.types)
    yield from (Property(ref, "written") for ref in analysis.written if ref not in dropped)
    yield from (Property(ref, "dropped") for ref in analysis.dropped)
    yield from (Property(new, "renamed_from", other=old) for old, new in analysis.renamed)
    yield from (Property(ref, "constant_fields", list(names)) for ref, names in analysis.constant_fields)
    yield from (Same(table, path, is_location=True) for table, path in analysis.locations)
    for ref in analysis.replaced:
        gaps = index.affecting(ref)
        if not may_hide_tables(gaps):
            yield definition_claim(ref, "table", fields=not gaps)


def routine_claims(analysis: Analysis) -> Iterator[Claim]:
    """Yield the claims through which other SQL finds the routines and triggers that an analysis defines."""
    yield from (Property(routine.ref, "routine", msgspec.to_builtins(routine)) for routine in analysis.routines)
    yield from (Property(ref, "triggered") for ref in analysis.triggered)


def view_claim(view: KnownView) -> Property:
    """Return the claim through which other SQL finds the tables that a write to a view changes."""
    return Property(view.ref, "view_tables", msgspec.to_builtins(view))


def view_write_claims(analysis: Analysis) -> Iterator[Claim]:
    """Yield the claims that make the server keep the dates of the views that an analysis writes to."""
    return (Property(ref, "written_as_view") for ref in analysis.written_views)


class GapIndex:
    """Gaps, indexed by the dataset that they affect."""

    def __init__(self, gaps: Iterable[Gap]) -> None:
        self._by_dataset: dict[Ref | None, list[Gap]] = {}
        for gap in gaps:
            self._by_dataset.setdefault(gap.ref and fold_ref(gap.ref), []).append(gap)

    def affecting(self, ref: Ref) -> list[Gap]:
        """The gaps that may hide some of a dataset's lineage: its own, and those that name no dataset."""
        return [*self._by_dataset.get(fold_ref(ref), ()), *self._by_dataset.get(None, ())]


def may_hide_tables(gaps: Iterable[Gap]) -> bool:
    """Whether any of the gaps may hide a whole upstream table, rather than only field connections."""
    return any(gap.cause not in FIELD_ONLY_GAP_CAUSES for gap in gaps)


def is_within_table(flow: Flow) -> bool:
    """Whether a flow only connects fields of one table, and so names no upstream table."""
    return fold_ref(flow.upstream) == fold_ref(flow.downstream)


def fill_gaps(certain: Sequence[Flow], weaker: Iterable[Flow], *, tables: bool) -> list[Flow]:
    """Return what the `weaker` flows add to the `certain` flows into one dataset.

    They add connections to fields that have no upstream field in another table yet. With `tables`, they also add new
    upstream tables.
    """
    upstreams = {fold_ref(flow.upstream) for flow in certain}
    explained = {
        field.downstream.lower()
        for flow in certain
        if not is_within_table(flow)
        for field in flow.fields
        if field.downstream and field.upstream != ROWS
    }
    added = []
    for flow in weaker:
        if fold_ref(flow.upstream) in upstreams or is_within_table(flow):
            fields = tuple(f for f in flow.fields if f.downstream and f.downstream.lower() not in explained)
            if fields:
                added.append(replace(flow, fields=fields))
        elif tables:
            added.append(flow)
    return added


def defaults_of_table(ref: Ref) -> Defaults:
    """Use a table's own database and schema as the defaults for completing partial names."""
    *scope, _ = split_name(normalise(ref).name)
    platform = platform_of(ref.namespace)
    scope = [platform.in_display_case(part) for part in scope]
    return Defaults(scope[-2] if len(scope) > 1 else None, scope[-1] if scope else None)


def stated_flow(stated: StatedConnection) -> Flow:
    """Convert a connection that a source states into a claim."""
    fields = tuple(
        FieldFlow(
            f.upstream, f.downstream, (f.kind or "direct") if f.downstream else "indirect", f.subtype, f.expression
        )
        for f in stated.fields
    )
    return Flow(stated.upstream, stated.downstream, fields, stated.inferred)


def stated_gap(stated: StatedGap) -> Gap:
    """Convert a gap that a source states into a claim."""
    return Gap(stated.cause, stated.detail, stated.remedy, stated.asset)
