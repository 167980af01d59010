"""List what stands behind a datastore's map: a card's routes and anomalies, and a flow's connections."""

from datetime import datetime
from heapq import nsmallest

from msgspec import Struct

from headwater.backend.query.assets import assets_by_id, details_by_id
from headwater.backend.query.graph_view import Direction
from headwater.backend.query.incoming_evidence import connection_id
from headwater.backend.query.maps import Depth, MapContents, MapQuery
from headwater.backend.query.paging import Offset, decode_cursor, slice_page
from headwater.backend.store.database import DbConnection
from headwater.model.documents import Page
from headwater.model.map_details import AnomalousAsset, MapConnection, MapRoutes


class RoutesQuery(Struct, frozen=True):
    """The card whose routes are wanted."""

    card: str | None = None  # a card's `id`; by default the map's own datastore, from which every flow leads on
    depth: Depth = 1
    as_of: datetime | None = None


class AnomaliesQuery(MapQuery, frozen=True, kw_only=True):
    """The card whose anomalies are wanted."""

    card: str | None = None  # a card's `id`; by default the map's own datastore


class FlowQuery(MapQuery, frozen=True, kw_only=True):
    """The flows whose connections are wanted. Each filter is compared with the key of that name in a flow."""

    side: Direction | None = None
    upstream: str | None = None
    downstream: str | None = None


async def routes_of(db: DbConnection, name: str, query: RoutesQuery) -> MapRoutes:
    """Return the flows that lie on paths of assets through a card. A card that is not on the map has none."""
    contents, routes = await MapContents.read(db, name, query.depth), MapRoutes([], [])
    for side in contents.found.sides.values():
        if query.card in (None, contents.ids[contents.datastore.id]):
            routes.beyond += (contents.describe(side, flow) for flow in side.flows)
        for location in (one for one in side.partners if contents.ids[one] == query.card):
            routes.between += (contents.describe(side, flow) for flow in side.flows_leading_to([location])[location])
            routes.beyond += (contents.describe(side, flow) for flow in side.flows_beyond(location))
    return routes


async def anomalies_of(db: DbConnection, name: str, query: AnomaliesQuery) -> Page[AnomalousAsset]:
    """Return one page of the assets whose failing checks a card counts."""
    contents = await MapContents.read(db, name, query.depth)
    if query.card in (None, contents.ids[centre := contents.datastore.id]):
        ids = sorted(contents.found.graph.assets.where(lambda t: t.location == centre and t.live and t.anomalies))
    else:
        ends = contents.found.anomalous_ends()
        ids = sorted(asset for location in ends if contents.ids[location] == query.card for asset in ends[location])
    page, next_cursor = slice_page(ids, query)
    details = await details_by_id(db, page)
    items = [
        AnomalousAsset(asset, [check for check in details[asset_id].checks if not check.passed])
        for asset_id, asset in (await assets_by_id(db, page)).items()
    ]
    return Page(items, next_cursor)


async def connections_of(db: DbConnection, name: str, query: FlowQuery) -> Page[MapConnection]:
    """Return one page of the connections that some flows count, with the red ones first."""
    contents = await MapContents.read(db, name, query.depth)
    found, pairs = contents.found, set[tuple[int, int]]()
    for side in found.sides.values():
        for flow in side.flows if query.side in (None, side.direction) else ():
            ends = contents.describe(side, flow)
            if query.upstream in (None, ends.upstream) and query.downstream in (None, ends.downstream):
                pairs.update(side.pairs(flow))
    wanted = decode_cursor(query.cursor, Offset, 0) + query.limit + 1
    page, next_cursor = slice_page(nsmallest(wanted, pairs, lambda pair: (not found.is_red(pair), pair)), query)
    assets = await assets_by_id(db, (end for pair in page for end in pair))
    items = [MapConnection(connection_id(p), assets[p[0]], assets[p[1]], found.is_red(p)) for p in page]
    return Page(items, next_cursor)
