"""Walk outwards from a datastore to find its partners, the flows between them, and the routes that data takes."""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import or_
from typing import Self, TypeVar

from headwater.backend.query.asset_sets import closure, far_ends
from headwater.backend.query.cache import cached
from headwater.backend.query.graph_view import Direction
from headwater.backend.query.incoming_evidence import Pair
from headwater.backend.query.whole_graph import Location, WholeGraph, whole_graph
from headwater.backend.store.database import DbConnection

Node = TypeVar("Node", bound=Hashable)
Flow = tuple[Location, Location]  # the location that is nearer to the map's datastore, and then the further one


@dataclass
class Partner:
    """A location that is connected to the map's datastore, directly or through others."""

    distance: int  # the fewest moves between locations that reach it
    linked: set[int] = field(default_factory=set)  # the assets at which the paths from the map's datastore enter it


@dataclass
class FlowConnections:
    """The connections of one flow."""

    count: int = 0
    entries: set[int] = field(default_factory=set)  # their ends in the further location


class MapSide:
    """What lies in one direction from a datastore. A path ends where it would come back to that datastore."""

    def __init__(self, graph: WholeGraph, centre: Location, direction: Direction, depth: int) -> None:
        """Explore to a depth, which counts moves between locations and not hops within one."""
        self.direction, self._graph, self._centre = direction, graph, centre
        self._onward = graph.links(direction)
        self._back = graph.links("upstream" if direction == "downstream" else "downstream")
        self.partners: dict[Location, Partner] = {}
        self.flows: dict[Flow, FlowConnections] = {}
        self._explored: dict[Location, set[int]] = {}  # the assets whose onward connections are on the map
        entered, distance = {centre: set(graph.assets_in(centre))}, 0
        while entered and (distance := distance + 1) <= depth:
            arrivals: dict[Location, set[int]] = {}
            for near in sorted(entered, key=str):
                for far, entries in self._explore(near, entered[near], distance).items():
                    arrivals.setdefault(far, set()).update(entries)
            entered = {
                far: new for far, entries in arrivals.items() if (new := entries - self._explored.get(far, set()))
            }

    def _explore(self, near: Location, starts: set[int], distance: int) -> dict[Location, set[int]]:
        """Walk on from these assets within their location, and record the connections that lead out of it."""
        graph, explored, exits = self._graph, self._explored.setdefault(near, set()), Counter[int]()
        own, frontier = graph.assets_in(near), starts
        while frontier:
            explored |= frontier
            exits.update(ends := list(far_ends(self._onward, frontier)))
            frontier = set() if near == self._centre else set(ends).intersection(own) - explored
        entered = graph.by_location(set(exits) - own - graph.assets_in(self._centre))
        for far in sorted(entered, key=str):
            flow = self.flows.setdefault((near, far), FlowConnections())
            flow.count += sum(map(exits.__getitem__, entered[far]))
            flow.entries |= entered[far]
            partner = self.partners.setdefault(far, Partner(distance))
            if (partner.distance == 1) == (distance == 1):  # a direct partner's card counts only what is direct
                partner.linked |= entered[far]
        return entered

    def pairs(self, flow: Flow) -> Iterator[Pair]:
        """Yield the connections of a flow."""
        explored, is_downstream = self._explored[flow[0]], self.direction == "downstream"
        for far in self.flows[flow].entries:
            for near in explored.intersection(self._back[far]):
                yield (near, far) if is_downstream else (far, near)

    def is_red(self, flow: Flow) -> bool:
        """Say whether any connection of a flow has anomalies at both ends."""
        failing = self._graph.anomalies.keys()
        near_ends = self._explored[flow[0]].intersection(far_ends(self._back, self.flows[flow].entries & failing))
        return not failing.isdisjoint(near_ends)

    def anomalous_ends(self) -> Iterator[int]:
        """Yield the assets that have anomalies and are at either end of a flow's connection."""
        failing, locations = self._graph.anomalies.keys(), self._graph.locations
        for flow in self.flows.values():
            yield from flow.entries & failing
        for near, explored in self._explored.items():
            for asset in explored & failing:
                if any(locations[far] not in (near, self._centre) for far in self._onward.get(asset, ())):
                    yield asset

    def flows_leading_to(self, locations: list[Location]) -> dict[Location, list[Flow]]:
        """Return, for each of these partners, the flows that lie on a path of assets between the datastore and it."""
        if not locations:
            return {}
        bits, seeds = {location: 1 << index for index, location in enumerate(locations)}, dict[int, int]()
        for (_, far), flow in self.flows.items():
            seeds |= dict.fromkeys(flow.entries, bits[far]) if far in bits else {}
        reached = _spread(seeds, self._back, self._explored_beyond_centre)
        masks = {
            key: reduce(or_, set(filter(None, map(reached.get, one.entries))), 0) for key, one in self.flows.items()
        }
        return {location: [flow for flow, mask in masks.items() if mask & bit] for location, bit in bits.items()}

    def flows_beyond(self, location: Location) -> list[Flow]:
        """Return the flows that lie on a path of assets which has already passed through a partner."""
        explored = self._explored_beyond_centre
        entries = set[int]().union(*(one.entries for (_, far), one in self.flows.items() if far == location))
        passed = self._graph.by_location(closure(self._onward, entries & explored, explored))
        ends = {near: set(far_ends(self._onward, assets)) for near, assets in passed.items()}
        return [flow for flow, one in self.flows.items() if not one.entries.isdisjoint(ends.get(flow[0], ()))]

    def via(self, location: Location, flows: list[Flow], names: Mapping[Location, str]) -> list[Location]:
        """Order the partners that these flows pass on the way to one, so none comes before one that leads to it."""
        between = {far for _, far in flows} - {location}
        onward: dict[Location, list[Location]] = {}
        for near, far in flows:
            onward.setdefault(near, []).append(far)
        # A partner has more partners before it than any of those has, unless they are in a cycle.
        before = _spread({one: 1 << index for index, one in enumerate(between)}, onward, self.partners.keys())
        return sorted(between, key=lambda one: (before[one].bit_count(), self.partners[one].distance, names[one]))

    @cached_property
    def _explored_beyond_centre(self) -> set[int]:
        return set[int]().union(*(assets for near, assets in self._explored.items() if near != self._centre))


def _spread(seeds: Mapping[Node, int], onward: Mapping[Node, Iterable[Node]], within: Set[Node]) -> dict[Node, int]:
    """Give each node the union of the bit masks of the seeds that lead to it, on paths that stay `within` a set.

    The seeds {a: 0b01, b: 0b10} and the links a→c and b→c give {a: 0b01, b: 0b10, c: 0b11}.
    """
    masks, queue, queued = dict(seeds), deque(seeds), set(seeds)
    while queue:
        queued.remove(node := queue.popleft())
        bits = masks[node]
        for end in onward.get(node, ()):
            if end in within and bits & ~(mask := masks.get(end, 0)):
                masks[end] = mask | bits
                if end not in queued:
                    queued.add(end)
                    queue.append(end)
    return masks


@dataclass(frozen=True)
class MapSides:
    """Both sides of a datastore, and the graph that they are part of."""

    sides: Mapping[Direction, MapSide]
    graph: WholeGraph

    @classmethod
    async def of(cls, db: DbConnection, datastore: int, depth: int) -> Self:
        """Return what lies within `depth` moves of a datastore. The result is shared, and must not be changed."""
        graph = await whole_graph(db)

        async def explore() -> Self:
            sides = MapSide(graph, datastore, "upstream", depth), MapSide(graph, datastore, "downstream", depth)
            return cls({side.direction: side for side in sides}, graph)

        return await cached(db, ("map sides", datastore, depth), explore, lambda _: 2 * len(graph.locations))

    def is_red(self, pair: Pair) -> bool:
        """Say whether a connection has anomalies at both ends."""
        return pair[0] in self.graph.anomalies and pair[1] in self.graph.anomalies

    def anomalous_ends(self) -> dict[Location, set[int]]:
        """Return each location's assets that have anomalies and are at either end of a flow's connection."""
        return self.graph.by_location(asset for side in self.sides.values() for asset in side.anomalous_ends())
