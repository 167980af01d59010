"""Find the paths between two datastores, in either direction and through any others."""

from collections.abc import Callable, Collection, Container, Iterator, Sequence, Set
from datetime import datetime

from msgspec import Struct

from headwater.backend.query.asset_sets import Links, far_ends
from headwater.backend.query.assets import assets_by_id, datastore_named
from headwater.backend.query.cache import cached
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.graph_view import GraphView
from headwater.backend.query.incoming_evidence import Pair
from headwater.backend.query.walk import AssetLimit
from headwater.backend.query.whole_graph import Location, WholeGraph, whole_graph
from headwater.backend.store.database import DbConnection
from headwater.backend.store.registry import load_datastores
from headwater.model.documents import Graph
from headwater.model.errors import Invalid, NotFound
from headwater_parsers.names import normalise_namespace


class BetweenQuery(Struct, frozen=True):
    """The options of a request for the paths between two datastores."""

    namespace: bool = False  # whether `other` is a namespace, even if a datastore has the same name
    fields: bool = False
    limit: AssetLimit = 1000
    as_of: datetime | None = None


async def paths_between(db: DbConnection, name: str, other: str, query: BetweenQuery) -> Graph:
    """Return the paths between the datastore `name` and `other`, which is a datastore or an unregistered namespace."""
    first, graph = (await datastore_named(db, name)).id, await whole_graph(db)
    second = await _location_named(db, graph, other, is_namespace=query.namespace)
    if first == second:
        raise Invalid(f"both datastores are {name[:200]!r}; its own lineage is under /groups")

    async def select() -> tuple[list[int], list[Pair], bool]:
        return _select_paths([_Paths(graph, first, second), _Paths(graph, second, first)], query.limit)

    assets, pairs, truncated = await cached(db, ("between", first, second, query.limit), select, lambda s: len(s[1]))
    connections = await GraphView(db, EvidenceFilter(query.as_of), fields=query.fields).describe(pairs)
    return Graph(list((await assets_by_id(db, assets)).values()), connections, truncated)


async def _location_named(db: DbConnection, graph: WholeGraph, name: str, *, is_namespace: bool) -> Location:
    if not is_namespace and (datastore := (await load_datastores(db)).by_name.get(name)):
        return datastore.id
    # A namespace whose assets have all been registered has no paths, and a view that is open on it must learn that.
    if graph.count_live(namespace := normalise_namespace(name)) or is_namespace:
        return namespace
    raise NotFound(
        f"no datastore or outside namespace is named {name[:200]!r}", api_advice="GET /api/v1/datastores lists them"
    )


class _Paths:
    """The paths that leave one location, never come back to it, and end where they first arrive at another."""

    def __init__(self, graph: WholeGraph, origin: Location, destination: Location) -> None:
        self._graph, self._starts, self._ends = graph, graph.assets_in(origin), graph.assets_in(destination)
        self._outward = _layers(graph.downstreams, self._starts, lambda assets: assets - self._ends)
        reached = set[int]().union(*self._outward)
        self._passing = reached - self._ends  # the assets that a path may go on from
        self._back = _layers(graph.upstreams, reached & self._ends, lambda assets: assets - self._starts, self._passing)
        self._entered = set[int]().union(*self._back) - self._starts  # the assets that a path leads into

    def shortest_paths(self, skipped: Container[int]) -> Iterator[list[int]]:
        """Yield a shortest path through each asset that is on any, beginning with those at the destination."""
        distances: dict[int, int] = {}
        for distance, layer in enumerate(self._outward if self._back else ()):
            distances |= dict.fromkeys(layer, distance)
        for distance_back, layer in enumerate(self._back):
            for asset in sorted(sorted(layer), key=distances.__getitem__):
                if asset not in skipped:
                    before = _follow(asset, self._graph.upstreams, self._outward[: distances[asset]], self._passing)
                    after = _follow(asset, self._graph.downstreams, self._back[:distance_back], self._entered)
                    yield [*before[::-1], asset, *after]

    def pairs_among(self, assets: Collection[int]) -> Iterator[Pair]:
        """Yield the connections between these assets that are on a path."""
        for down in filter(self._entered.__contains__, assets):
            yield from ((up, down) for up in self._graph.upstreams[down] if up in assets and up in self._passing)


def _layers(
    links: Links, starts: Set[int], passing: Callable[[Set[int]], Set[int]], within: Set[int] | None = None
) -> list[Set[int]]:
    """Return the assets at each distance from the starts. The walk goes on only from those that `passing` keeps."""
    layers, seen, layer = [], set(starts), starts
    while layer:
        layers.append(layer)
        layer = set(far_ends(links, passing(layer))) - seen
        layer = layer if within is None else layer & within
        seen |= layer
    return layers


def _follow(asset: int, links: Links, layers: Sequence[Set[int]], allowed: Set[int]) -> list[int]:
    """Step from an asset into each of these layers, from the last to the first."""
    steps = []
    for layer in reversed(layers):
        steps.append(asset := next(other for other in links[asset] if other in layer and other in allowed))
    return steps


def _select_paths(both_ways: Sequence[_Paths], limit: int) -> tuple[list[int], list[Pair], bool]:
    """Return the assets and connections to draw, and whether any were left out."""
    assets: dict[int, None] = {}
    truncated = False
    for paths in both_ways:
        # Add a whole path at a time, so that a truncated result still leads from one datastore to the other.
        for path in paths.shortest_paths(assets):
            if len(assets) + len({step for step in path if step not in assets}) > limit:
                truncated = True
                break
            assets |= dict.fromkeys(path)
    return (
        list(assets),
        list(dict.fromkeys(pair for paths in both_ways for pair in paths.pairs_among(assets))),
        truncated,
    )
