"""Find the paths between two datastores, in either direction and through any others."""

from datetime import datetime
from functools import partial

from msgspec import Struct

from headwater.backend.query.assets import assets_by_id, datastore_named
from headwater.backend.query.cache import cached
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.incoming_evidence import Pair
from headwater.backend.query.locations import MAX_CROSSINGS, AssetLocations, Location
from headwater.backend.query.walk import AssetLimit, GraphView, Walk, WalkRules
from headwater.backend.store.database import DbConnection
from headwater.model.documents import Graph
from headwater.model.errors import Invalid
from headwater_parsers.names import normalise_namespace


class BetweenQuery(Struct, frozen=True):
    """The options of a request for the paths between two datastores."""

    namespace: bool = False  # whether `other` is a namespace, even if a datastore has the same name
    fields: bool = False
    limit: AssetLimit = 1000
    as_of: datetime | None = None


async def paths_between(db: DbConnection, name: str, other: str, query: BetweenQuery) -> Graph:
    """Return the paths between the datastore `name` and `other`, which is a datastore or an unregistered namespace."""
    graph_view, locations = GraphView(db, EvidenceFilter(query.as_of), fields=query.fields), AssetLocations(db)
    first = (await datastore_named(db, name)).id
    second = normalise_namespace(other) if query.namespace else await locations.find_by_name(other)
    if first == second:
        raise Invalid(f"both datastores are {name[:200]!r}; its own lineage is under /groups")
    select = partial(_select_paths, graph_view, locations, first, second, query.limit)
    key = "between", first, second, query.limit
    assets, pairs, truncated = await cached(db, key, select, lambda selection: len(selection[1]))
    return Graph(list((await assets_by_id(db, assets)).values()), await graph_view.describe(pairs), truncated)


async def _select_paths(
    graph_view: GraphView, locations: AssetLocations, first: Location, second: Location, limit: int
) -> tuple[list[int], list[Pair], bool]:
    """Return the assets and connections to draw, and whether any were left out."""
    assets: dict[int, None] = {}
    pairs: dict[Pair, None] = {}
    truncated = False
    for origin, destination in ((first, second), (second, first)):
        outward, back, walks_truncated = await _walk_between(graph_view, locations, origin, destination)
        pairs |= back.pairs
        truncated |= walks_truncated
        # Add a whole path at a time, so that a truncated result still leads from one datastore to the other.
        for asset in back.paths:
            if asset not in assets:
                path = dict.fromkeys((*outward.paths[asset].path(), *back.paths[asset].path()[::-1]))
                if len(assets) + sum(step not in assets for step in path) > limit:
                    truncated = True
                    break
                assets |= path
    return list(assets), [pair for pair in pairs if pair[0] in assets and pair[1] in assets], truncated


async def _walk_between(
    graph_view: GraphView, locations: AssetLocations, origin: Location, destination: Location
) -> tuple[Walk, Walk, bool]:
    """Return the walk from origin to destination, the walk back along it, and whether either is truncated."""

    async def not_back_to_origin(pairs: list[Pair]) -> list[Pair]:
        await locations.load(down for _, down in pairs)
        return [pair for pair in pairs if locations[pair[1]] != origin]

    async def on_outward_walk(pairs: list[Pair]) -> list[Pair]:
        return [pair for pair in pairs if pair in outward.pairs]

    has_incoming = await locations.has_incoming(destination)
    exits = await locations.crossings(origin, "downstream") if has_incoming else []
    rules = WalkRules(keep=not_back_to_origin, ends_at=lambda asset: locations[asset] == destination)
    outward = await Walk(graph_view, "downstream", (up for up, _ in exits), rules=rules).run()
    destination_assets = [asset for asset in outward.paths if locations[asset] == destination]
    back = await Walk(graph_view, "upstream", destination_assets, rules=WalkRules(keep=on_outward_walk)).run()
    return outward, back, outward.truncated or back.truncated or len(exits) >= MAX_CROSSINGS
