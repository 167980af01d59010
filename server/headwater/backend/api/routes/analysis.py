"""Routes that find an asset and analyse its lineage: impact, trace, comparison, root cause and ranking."""

from datetime import datetime

from msgspec import Struct

from headwater.backend.api.exports import exportable
from headwater.backend.api.routing import AsOfQuery, RequestContext, Routes
from headwater.backend.query import card_badges, comparison, impact, lookup, ranking, relationships, root_causes, trace
from headwater.backend.query.assets import resolve_asset_id
from headwater.backend.query.impact_filter import ImpactSubset, filter_impact
from headwater.backend.query.job_datasets import name_jobs
from headwater.backend.query.reads import add_readers
from headwater.backend.query.walk import AssetLimit
from headwater.model.actors import READERS
from headwater.model.answers import (
    Badges,
    BlastRadius,
    Comparison,
    Impact,
    LookupResult,
    Relationships,
    RootCauses,
    RunImpact,
    Trace,
)
from headwater.model.documents import Page

routes = Routes()


class RunImpactQuery(Struct, frozen=True):
    as_of: datetime | None = None
    limit: AssetLimit = impact.DEFAULT_LIMIT
    jobs: bool = False  # name the jobs on each hop
    q: str | None = None  # list only the assets that have these words in their names or their owners
    only: ImpactSubset | None = None


class TraceWithJobsQuery(trace.TraceQuery, frozen=True):
    jobs: bool = False  # name the jobs on each connection


class ImpactQuery(RunImpactQuery, frozen=True):
    field: str | None = None
    values: bool = False  # follow only copies and transformations, and so no filter, join, condition or count


@routes.add("GET", "/lookup", READERS)
async def look_up(context: RequestContext, query: lookup.LookupQuery) -> LookupResult:
    """Find the asset, and the field if there is one, that a name such as `orders.total` refers to.

    An unknown name gives a 404 that lists the closest names. An ambiguous name gives a 409 that lists the candidates.
    """
    async with context.snapshot() as db:
        return await lookup.look_up(db, query)


@routes.add("GET", "/badges", READERS)
async def get_badges(context: RequestContext, query: card_badges.BadgeQuery) -> Page[Badges]:
    """Get the gap count, field count and last run of up to 1,000 `assets`, to show on the nodes of a graph."""
    async with context.snapshot() as db:
        return await card_badges.badges_of(db, query)


@exportable(routes, "/assets/{id}/impact", "impact")
async def get_impact(context: RequestContext, id: str, query: ImpactQuery) -> Impact:
    """List everything downstream of an asset or of one of its fields, with tier 1 assets first."""
    question = impact.ImpactRequest(
        (query.field,) if query.field else (), query.as_of, query.limit, values=query.values
    )
    async with context.snapshot() as db:
        answer = await impact.impact_of(db, [await resolve_asset_id(db, id)], question)
        await name_jobs(db, answer.hops if query.jobs else [])
        await add_readers(db, answer)
        return filter_impact(answer, query.q, query.only)


@routes.add("POST", "/assets/{id}/impact", READERS)
async def ask_impact(context: RequestContext, id: str, body: impact.ImpactRequest) -> Impact:
    """List everything downstream of several fields of an asset, and which of the fields reach each result.

    This request stores nothing.
    """
    async with context.snapshot() as db:
        answer = await impact.impact_of(db, [await resolve_asset_id(db, id)], body)
        await add_readers(db, answer)
        return answer


@exportable(routes, "/runs/{id}/impact", "impact")
async def get_run_impact(context: RequestContext, id: str, query: RunImpactQuery) -> RunImpact:
    """List everything downstream of a run's outputs, which is what a failure of the run puts at risk."""
    async with context.snapshot() as db:
        answer = await impact.impact_of_run(db, id, query.as_of, query.limit)
        await name_jobs(db, answer.hops if query.jobs else [])
        await add_readers(db, answer)
        return filter_impact(answer, query.q, query.only)


@exportable(routes, "/assets/{id}/trace", "trace")
async def get_trace(context: RequestContext, id: str, query: TraceWithJobsQuery) -> Trace:
    """Trace an asset or a field upstream to its roots, with the run that last wrote each table."""
    async with context.snapshot() as db:
        answer = await trace.trace_of(db, await resolve_asset_id(db, id), query)
        await name_jobs(db, answer.connections if query.jobs else [])
        return answer


@exportable(routes, "/assets/{id}/compare", "comparison")
async def get_comparison(context: RequestContext, id: str, query: comparison.ComparisonQuery) -> Comparison:
    """Compare the lineage of `field` with that of another asset's field, and show where they diverge."""
    async with context.snapshot() as db:
        return await comparison.compare(db, await resolve_asset_id(db, id), query)


@exportable(routes, "/assets/{id}/root-cause", "root-cause")
async def get_root_causes(context: RequestContext, id: str, query: root_causes.RootCauseQuery) -> RootCauses:
    """List the upstream assets that have failed, have an active anomaly or missed their usual run, nearest first."""
    async with context.snapshot() as db:
        return await root_causes.root_causes(db, await resolve_asset_id(db, id), query)


@exportable(routes, "/assets/{id}/relationships", "relationships")
async def get_relationships(context: RequestContext, id: str, query: AsOfQuery) -> Relationships:
    """Get an asset's position in its platform's hierarchy, and the assets that it contains."""
    async with context.snapshot() as db:
        return await relationships.relationships_of(db, await resolve_asset_id(db, id))


@exportable(routes, "/ranking", "ranking")
async def get_ranking(context: RequestContext, query: ranking.RankingQuery) -> Page[BlastRadius]:
    """Rank assets by blast radius, which is the number of assets downstream at any depth."""
    async with context.snapshot(whole_graph=True) as db:
        return await ranking.blast_radii(db, query)
