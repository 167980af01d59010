"""Build a datastore's map: the datastores and unregistered namespaces upstream and downstream of it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta

from headwater.backend.query.assets import datastore_named
from headwater.backend.query.cache import cached
from headwater.backend.query.map_sides import Flow, MapSide, MapSides
from headwater.backend.query.paging import slice_page
from headwater.backend.query.whole_graph import Location
from headwater.backend.store.database import DbConnection
from headwater.backend.store.registry import load_datastores
from headwater.model.answers import DatastoreMap, MapCard, MapFlow
from headwater.model.datastores import RegisteredDatastore
from headwater.model.documents import Paging
from headwater_parsers.platforms import platform_of

ContainerKind = Literal["tables", "files", "topics", "assets"]
Depth = Annotated[int, Meta(ge=1)]
_CONTAINER_KINDS: dict[str, ContainerKind] = {"table": "tables", "path": "files", "topic": "topics"}


class MapQuery(Paging, frozen=True, kw_only=True):
    """How many datastores away the map extends, and which page to return."""

    depth: Depth = 1
    as_of: datetime | None = None


class MapContents:
    """What is on one datastore's map, with the ids by which the API refers to its cards."""

    def __init__(
        self, datastore: RegisteredDatastore, found: MapSides, datastores: Mapping[int, RegisteredDatastore]
    ) -> None:
        self.datastore, self.found, self.datastores = datastore, found, datastores
        locations: list[Location] = [datastore.id, *(one for side in found.sides.values() for one in side.partners)]
        self.names = {one: one if isinstance(one, str) else datastores[one].name for one in locations}
        self.ids = {
            one: f"{'namespace' if isinstance(one, str) else 'datastore'}:{self.names[one]}" for one in locations
        }

    @classmethod
    async def read(cls, db: DbConnection, name: str, depth: int) -> "MapContents":
        """Return the contents of the map of the datastore called `name`. Raises `NotFound`."""
        datastore = await datastore_named(db, name)
        return cls(datastore, await MapSides.of(db, datastore.id, depth), (await load_datastores(db)).by_id)

    def describe(self, side: MapSide, flow: Flow) -> MapFlow:
        """Return a flow as the API gives it."""
        count, (upstream, downstream) = side.flows[flow].count, flow if side.direction == "downstream" else flow[::-1]
        return MapFlow(side.direction, self.ids[upstream], self.ids[downstream], count, side.is_red(flow))


async def map_of(db: DbConnection, name: str, query: MapQuery) -> DatastoreMap:
    """Return the map of the datastore called `name`."""
    key = "map", name, query.depth, query.limit, query.cursor
    return await cached(db, key, lambda: _build_map(db, name, query), lambda result: len(result.flows))


async def _build_map(db: DbConnection, name: str, query: MapQuery) -> DatastoreMap:
    contents = await MapContents.read(db, name, query.depth)
    datastore, found, sides = contents.datastore, contents.found, list(contents.found.sides.values())
    linked: dict[Location, set[int]] = {}
    for side in sides:
        for location, partner in side.partners.items():
            linked.setdefault(location, set()).update(partner.linked)
    graph, anomalous = found.graph, found.anomalous_ends()

    def card(side: MapSide, location: Location, route: list[Flow], red: bool) -> MapCard:
        partner, linked_assets = side.partners[location], linked[location]
        groups = graph.traits_in(location).items()
        namespace = location if isinstance(location, str) else contents.datastores[location].namespaces[0]
        return MapCard(
            id=contents.ids[location],
            datastore=None if isinstance(location, str) else contents.names[location],
            namespace=namespace,
            linked=len(linked_assets),
            linked_on_side=len(partner.linked),
            # An asset with a connection counts even if nothing else says that it exists.
            total=max(graph.count_live(location), len(linked_assets)),
            via=[contents.names[one] for one in side.via(location, route, contents.names)],
            anomalies=sum(graph.anomalies[asset] for asset in anomalous.get(location, ())),
            red=red,
            capped=False,
            distance=partner.distance,
            external=any(traits.external and not linked_assets.isdisjoint(group) for traits, group in groups),
            holds=_container_kind(namespace),
        )

    cards, flows, cursors = [], list[MapFlow](), []
    for side in sides:
        order = sorted(
            side.partners, key=lambda one: (side.partners[one].distance, -len(linked[one]), contents.ids[one])
        )
        page, next_cursor = slice_page(order, query)
        cursors.append(next_cursor)
        on_page = set(page)
        described = {flow: contents.describe(side, flow) for flow in side.flows if flow[1] in on_page}
        red_locations = {far for (_, far), flow in described.items() if flow.red}
        routes = side.flows_leading_to([one for one in page if side.partners[one].distance > 1])
        cards.append([card(side, one, routes.get(one, []), one in red_locations) for one in page])
        flows += described.values()
    total = with_lineage = anomalies = 0
    for traits, group in graph.traits_in(datastore.id).items():
        connected = len(group) - len(group.difference(graph.upstreams).difference(graph.downstreams))
        with_lineage += connected
        total += len(group) if traits.live else connected
        anomalies += traits.anomalies * len(group) if traits.live else 0
    return DatastoreMap(
        id=contents.ids[datastore.id],
        datastore=datastore.name,
        linked=with_lineage,
        total=total,
        anomalies=anomalies,
        holds=_container_kind(datastore.namespaces[0]),
        upstream=cards[0],
        downstream=cards[1],
        upstream_count=len(sides[0].partners),
        downstream_count=len(sides[1].partners),
        flows=flows,
        next=cursors[0] or cursors[1],
    )


def _container_kind(namespace: str) -> ContainerKind:
    return _CONTAINER_KINDS.get(platform_of(namespace).style, "assets")
