"""Compare the upstream lineage of two figures (fields), and find where it diverges."""

from dataclasses import dataclass
from datetime import datetime

from msgspec import Struct

from headwater.backend.query.assets import assets_by_id, details_by_id, resolve_asset_id
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.gaps import MAX_GAPS, gaps_of_assets
from headwater.backend.query.graph_view import GraphView
from headwater.backend.query.lookup import check_field
from headwater.backend.query.walk import AssetLimit, Walk, followed_connections, followed_field_names
from headwater.backend.store.database import DbConnection
from headwater.model.answers import AssetFieldRef, Comparison, ComparisonSide, Divergence, LineageStep
from headwater.model.documents import Connection, FieldConnection
from headwater_parsers.inputs import Name


class ComparisonQuery(Struct, frozen=True):
    """The two figures to compare."""

    field: Name
    other: str | None = None  # the id of the second figure's asset; by default, the first figure's
    other_field: Name | None = None  # by default, the same name as `field`
    as_of: datetime | None = None
    limit: AssetLimit = 5000


@dataclass
class _FigureLineage:
    """All the steps and filters upstream of one figure."""

    walk: Walk
    figure: AssetFieldRef
    steps: dict[LineageStep, None]  # nearest to the figure first
    filters: dict[LineageStep, None]

    @property
    def fields(self) -> dict[AssetFieldRef, None]:
        return dict.fromkeys([self.figure, *(step.upstream for step in self.steps)])

    def difference(self, other: "_FigureLineage") -> ComparisonSide:
        """Return the steps, filters and root fields that the other figure's lineage does not have."""
        derived, other_fields = {step.downstream for step in self.steps}, other.fields
        assets_derived_whole = {field.asset for field in derived if field.field is None}
        derived_assets = {field.asset for field in derived}
        roots = (
            field
            for field in self.fields
            if field not in derived and field.asset not in (assets_derived_whole if field.field else derived_assets)
        )
        return ComparisonSide(
            self.figure,
            [step for step in self.steps if step not in other.steps],
            [step for step in self.filters if step not in other.filters],
            [field for field in roots if field not in other_fields],
        )


async def compare(db: DbConnection, start: int, query: ComparisonQuery) -> Comparison:
    """Compare a field of the asset `start` with another field."""
    graph_view = GraphView(db, EvidenceFilter(query.as_of), fields=True)
    other = await resolve_asset_id(db, query.other) if query.other else start
    left_lineage = await _trace_figure(graph_view, start, query.field, query.limit)
    right_lineage = await _trace_figure(graph_view, other, query.other_field or query.field, query.limit)
    left, right, right_fields = (
        left_lineage.difference(right_lineage),
        right_lineage.difference(left_lineage),
        right_lineage.fields,
    )
    divergences = {field: Divergence(field, [], []) for field in left_lineage.fields if field in right_fields}
    for step in left.steps:
        if step.upstream in divergences:
            divergences[step.upstream].left.append(step)
    for step in right.steps:
        if step.upstream in divergences:
            divergences[step.upstream].right.append(step)
    walked_assets = [*left_lineage.walk.paths, *right_lineage.walk.paths]
    filter_assets = [int(step.upstream.asset) for step in (*left.filters, *right.filters)]
    gaps = await gaps_of_assets(db, walked_assets, MAX_GAPS + 1)
    return Comparison(
        left,
        right,
        [divergence for divergence in divergences.values() if divergence.left or divergence.right],
        [step for step in left_lineage.steps if step in right_lineage.steps],
        list((await assets_by_id(db, walked_assets + filter_assets)).values()),
        gaps[:MAX_GAPS],
        left_lineage.walk.truncated or right_lineage.walk.truncated or len(gaps) > MAX_GAPS,
    )


async def _trace_figure(graph_view: GraphView, start: int, field: str, limit: int) -> _FigureLineage:
    walk = await Walk(graph_view, "upstream", [start], [field]).run(limit)
    if not followed_field_names([walk], start):
        await check_field(graph_view.db, start, field)
    names = [known.name for known in (await details_by_id(graph_view.db, [start]))[start].fields]
    field = field if field in names else next((name for name in names if name.lower() == field.lower()), field)
    steps = [
        _to_step(connection, followed)
        for connection in followed_connections([walk])
        for followed in [*(connection.fields or ()), *(connection.row_fields or ())] or [None]
    ]
    # Two sums of one column can differ by their filters, even filters on tables that supply no value to either.
    incoming = await graph_view.describe([] if walk.truncated else await graph_view.pairs("upstream", walk.paths))
    filters = [
        _to_step(connection, used)
        for connection in incoming
        for used in connection.fields or ()
        if used.downstream is None
    ]
    value_steps = (step for step in steps if step.downstream.field or not step.upstream.field)
    return _FigureLineage(walk, AssetFieldRef(str(start), field), dict.fromkeys(value_steps), dict.fromkeys(filters))


def _to_step(connection: Connection, field: FieldConnection | None) -> LineageStep:
    if field is None:
        ends = AssetFieldRef(connection.upstream, None), AssetFieldRef(connection.downstream, None)
        return LineageStep(*ends, None, None, None, connection.stale)
    ends = AssetFieldRef(connection.upstream, field.upstream), AssetFieldRef(connection.downstream, field.downstream)
    return LineageStep(*ends, field.kind, field.subtype, field.expression, field.stale)
