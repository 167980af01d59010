"""Routes that say who reads an asset, and what nobody reads."""

from headwater.backend.api.exports import exportable
from headwater.backend.api.routing import RequestContext, Routes
from headwater.backend.query.assets import resolve_asset_id
from headwater.backend.query.reads import ReadsQuery, reads_of
from headwater.backend.query.unused import UnusedQuery, list_counted, list_unused
from headwater.model.documents import Asset, Page
from headwater.model.reads import AssetReads, UnusedTables

routes = Routes()


@exportable(routes, "/assets/{id}/usage", "usage")
async def get_usage(context: RequestContext, id: str, query: ReadsQuery) -> AssetReads:
    """Count the plain reads of an asset in query history, by user, field and day. Reads through views count too."""
    async with context.snapshot() as db:
        return await reads_of(db, await resolve_asset_id(db, id), query)


@exportable(routes, "/unused", "unused")
async def get_unused(context: RequestContext, query: UnusedQuery) -> UnusedTables:
    """List the tables that nothing has read for `days`, directly or through anything downstream, with their writers.

    No table is listed from a datastore whose reads are not known for that long. `coverage` says which those are.
    """
    async with context.snapshot(whole_graph=True) as db:
        return await list_unused(db, query)


@exportable(routes, "/unused/undecided", "undecided")
async def list_undecided(context: RequestContext, query: UnusedQuery) -> Page[Asset]:
    """List the tables that have no known read, but that `/unused` leaves out because their readers may be unseen."""
    async with context.snapshot(whole_graph=True) as db:
        return await list_counted(db, "undecided", query)


@exportable(routes, "/unused/gaps", "assets-with-gaps")
async def list_used_with_gaps(context: RequestContext, query: UnusedQuery) -> Page[Asset]:
    """List the assets that may be in use and have a gap, which may hide that an unused table feeds them."""
    async with context.snapshot(whole_graph=True) as db:
        return await list_counted(db, "gaps", query)
