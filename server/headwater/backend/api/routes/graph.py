"""Routes that read assets, connections and gaps."""

from headwater.backend.api.exports import exportable
from headwater.backend.api.routing import AsOfQuery, RequestContext, Routes
from headwater.backend.query import (
    asset_graph,
    assets,
    changes,
    connections,
    differences,
    evidence,
    gaps,
    search,
    usages,
)
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.job_datasets import name_jobs
from headwater.model.actors import READERS
from headwater.model.answers import AssetMatch
from headwater.model.changes import ConnectionChange
from headwater.model.differences import AssetDifference
from headwater.model.documents import AssetInFull, Graph, GraphPage, OpenGap, Page, Paging
from headwater.model.search import SearchResults
from headwater.model.usages import Usage

routes = Routes()


class GraphWithJobsQuery(asset_graph.GraphQuery, frozen=True):
    jobs: bool = False  # name the jobs on each connection


@exportable(routes, "/assets", "assets")
async def list_assets(context: RequestContext, query: assets.AssetQuery) -> Page[AssetMatch]:
    """List assets. `namespace` with `name` finds an asset by any spelling, and `q` searches names and fields."""
    async with context.snapshot() as db:
        return await search.search_assets(db, query)


@routes.add("GET", "/search", READERS)
async def search_everything(context: RequestContext, query: search.SearchQuery) -> SearchResults:
    """Search assets, fields, jobs, datastores and tags. An exact name comes first, and a small typo is forgiven."""
    async with context.snapshot() as db:
        return await search.search_everything(db, query)


@routes.add("GET", "/assets/{id}", READERS)
async def get_asset(context: RequestContext, id: str, query: AsOfQuery) -> AssetInFull:
    """Get one asset with all its details. The id of an asset that was merged into another gives the merged asset."""
    async with context.snapshot() as db:
        return await assets.asset_in_full(db, await assets.resolve_asset_id(db, id))


@exportable(routes, "/assets/{id}/graph", "graph")
async def get_graph(context: RequestContext, id: str, query: GraphWithJobsQuery) -> Graph:
    """Get the graph upstream, downstream or on both sides of an asset or of one of its fields."""
    async with context.snapshot() as db:
        graph = await asset_graph.graph_around(db, await assets.resolve_asset_id(db, id), query)
        await name_jobs(db, graph.connections if query.jobs else [])
        return graph


@routes.add("GET", "/assets/{id}/usages", READERS)
async def list_usages(context: RequestContext, id: str, query: Paging) -> Page[Usage]:
    """List the jobs, statements, definitions and reports that read or write an asset, each with its SQL."""
    async with context.snapshot() as db:
        return await usages.list_usages(db, await assets.resolve_asset_id(db, id), query)


@routes.add("GET", "/usages", READERS)
async def search_usages(context: RequestContext, query: usages.UsageSearch) -> Page[Usage]:
    """List the jobs, statements, definitions and reports whose SQL has any of some words."""
    async with context.snapshot() as db:
        return await usages.search_usages(db, query)


@routes.add("GET", "/connections", READERS)
async def list_connections(context: RequestContext, query: connections.ConnectionQuery) -> GraphPage:
    """List all the connections in the graph, in pages."""
    async with context.snapshot() as db:
        return await connections.list_connections(db, query)


@routes.add("GET", "/connections/{id}", READERS)
async def get_connection(context: RequestContext, id: str, query: AsOfQuery) -> evidence.ConnectionInFull:
    """Get one connection, with its field connections and its evidence."""
    async with context.snapshot() as db:
        return await evidence.connection_in_full(
            db, await connections.resolve_connection_id(db, id), EvidenceFilter(query.as_of)
        )


@exportable(routes, "/gaps", "gaps")
async def list_gaps(context: RequestContext, query: gaps.GapQuery) -> Page[OpenGap]:
    """List the gaps in lineage, each with the action that would close it."""
    async with context.snapshot() as db:
        return await gaps.list_gaps(db, query)


@routes.add("GET", "/gaps/{id}/sql", READERS)
async def get_gap_sql(context: RequestContext, id: str) -> gaps.GapSql:
    """Get the SQL in which a gap was last seen, even if the gap has since been closed or excluded."""
    async with context.snapshot() as db:
        return await gaps.gap_sql(db, id)


@routes.add("GET", "/changes", READERS)
async def list_changes(context: RequestContext, query: changes.ChangeQuery) -> Page[ConnectionChange]:
    """List the connections and field connections that were added or retired between two times."""
    async with context.snapshot() as db:
        return await changes.list_changes(db, query)


@routes.add("GET", "/differences", READERS)
async def list_differences(context: RequestContext, query: differences.DifferenceQuery) -> Page[AssetDifference]:
    """Compare some assets, their fields and formulas, and the connections into them, as they were at two times."""
    async with context.snapshot() as db:
        return await differences.differences_of(db, query)
