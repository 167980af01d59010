"""Routes that show a datastore's lineage as a whole: its map, its paths to another datastore, and its groups."""

from headwater.backend.api.exports import exportable
from headwater.backend.api.routing import RequestContext, Routes
from headwater.backend.query import datastore_paths, groups, map_details, maps
from headwater.model.actors import READERS
from headwater.model.answers import DatastoreMap, Groups
from headwater.model.documents import Graph, Page
from headwater.model.map_details import AnomalousAsset, MapConnection, MapRoutes

routes = Routes()


@exportable(routes, "/datastores/{name}/map", "map")
async def get_map(context: RequestContext, name: str, query: maps.MapQuery) -> DatastoreMap:
    """Get the datastores and external namespaces that feed a datastore, and those that it feeds."""
    async with context.snapshot(whole_graph=True) as db:
        return await maps.map_of(db, name, query)


@routes.add("GET", "/datastores/{name}/map/routes", READERS)
async def get_map_routes(context: RequestContext, name: str, query: map_details.RoutesQuery) -> MapRoutes:
    """Get the flows of a datastore's map that lie on paths of assets through one card."""
    async with context.snapshot(whole_graph=True) as db:
        return await map_details.routes_of(db, name, query)


@routes.add("GET", "/datastores/{name}/map/anomalies", READERS)
async def list_map_anomalies(
    context: RequestContext, name: str, query: map_details.AnomaliesQuery
) -> Page[AnomalousAsset]:
    """List the assets whose failing checks a card of a datastore's map counts."""
    async with context.snapshot(whole_graph=True) as db:
        return await map_details.anomalies_of(db, name, query)


@routes.add("GET", "/datastores/{name}/map/connections", READERS)
async def list_map_connections(context: RequestContext, name: str, query: map_details.FlowQuery) -> Page[MapConnection]:
    """List the connections that the flows of a datastore's map count."""
    async with context.snapshot(whole_graph=True) as db:
        return await map_details.connections_of(db, name, query)


@exportable(routes, "/datastores/{name}/between/{other:path}", "between")
async def get_between(context: RequestContext, name: str, other: str, query: datastore_paths.BetweenQuery) -> Graph:
    """Get the paths between a datastore and another datastore or external namespace, including indirect paths."""
    async with context.snapshot(whole_graph=True) as db:
        return await datastore_paths.paths_between(db, name, other, query)


@exportable(routes, "/datastores/{name}/groups", "groups")
async def get_groups(context: RequestContext, name: str, query: groups.GroupQuery) -> Groups:
    """List the connected groups of a datastore's assets, with their upstream and downstream assets, largest first."""
    async with context.snapshot(whole_graph=True) as db:
        return await groups.groups_of(db, name, query)
