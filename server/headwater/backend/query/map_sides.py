"""Walk outwards from a datastore to find its partners, the flows between them, and the routes that data takes."""

from collections import deque
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self, TypeVar

from headwater.backend.query.cache import cached
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.incoming_evidence import Pair
from headwater.backend.query.locations import MAX_CROSSINGS, AssetLocations, Location
from headwater.backend.query.walk import Direction, GraphView, Walk, WalkRules
from headwater.backend.store.database import DbConnection

Node = TypeVar("Node", bound=Hashable)
Flow = tuple[Location, Location]  # the location that is nearer to the map's datastore, and then the further one
_MAX_ASSETS = 50_000  # how many assets one side of the map may walk through, beyond its direct partners


@dataclass
class Partner:
    """A location that is connected to the map's datastore, directly or through others."""

    distance: int  # the fewest moves between locations that reach it
    linked: set[int] = field(default_factory=set)  # the assets at which the paths from the map's datastore enter it


@dataclass
class MapSide:
    """What lies in one direction from a datastore. A path ends where it would come back to that datastore."""

    direction: Direction
    partners: dict[Location, Partner] = field(default_factory=dict)
    flows: dict[Flow, set[Pair]] = field(default_factory=dict)
    inner_pairs: list[Pair] = field(default_factory=list)  # the connections that were followed within a partner
    capped_at_distance: int | None = None  # where counting stopped early, if it did

    @property
    def near(self) -> int:
        """The index in a connection's pair of the end that is nearer to the map's datastore."""
        return 0 if self.direction == "downstream" else 1

    @property
    def far(self) -> int:
        return 1 - self.near

    def flows_leading_to(self, locations: list[Location]) -> dict[Location, list[Flow]]:
        """Return, for each of these partners, the flows that lie on a path of assets between the datastore and it."""
        bits = {location: 1 << index for index, location in enumerate(locations)}
        reached = self._spread_from_entries(bits, towards=self.near)
        masks = self._masks_of_flows(reached, self.far)
        return {location: [flow for flow, mask in masks.items() if mask & bit] for location, bit in bits.items()}

    def flows_beyond(self, location: Location) -> list[Flow]:
        """Return the flows that lie on a path of assets which has already passed through a partner."""
        reached = self._spread_from_entries({location: 1}, towards=self.far)
        return [flow for flow, mask in self._masks_of_flows(reached, self.near).items() if mask]

    def via(self, location: Location, flows: list[Flow], names: Mapping[Location, str]) -> list[Location]:
        """List the partners that these flows pass on the way to one. None comes before another that leads to it."""
        between = {far for _, far in flows} - {location}
        # A partner has more partners before it than any of those has, unless they are in a cycle.
        before = _spread({partner: 1 << index for index, partner in enumerate(between)}, flows)
        return sorted(between, key=lambda one: (before[one].bit_count(), self.partners[one].distance, names[one]))

    def _spread_from_entries(self, bits: Mapping[Location, int], towards: int) -> dict[int, int]:
        entries = {pair[self.far]: bits[far] for (_, far), pairs in self.flows.items() if far in bits for pair in pairs}
        every_pair = (*self.flows.values(), self.inner_pairs) if entries else ()
        return _spread(entries, ((pair[1 - towards], pair[towards]) for pairs in every_pair for pair in pairs))

    def _masks_of_flows(self, masks: Mapping[int, int], end: int) -> dict[Flow, int]:
        united: dict[Flow, int] = {}
        for flow, pairs in self.flows.items() if masks else ():
            for pair in pairs:
                united[flow] = united.get(flow, 0) | masks.get(pair[end], 0)
        return united


def _spread(seeds: Mapping[Node, int], links: Iterable[tuple[Node, Node]]) -> dict[Node, int]:
    """Give each node the union of the bit masks of the seeds that lead to it.

    The seeds {a: 0b01, b: 0b10} and the links a→c and b→c give {a: 0b01, b: 0b10, c: 0b11}.
    """
    onward: dict[Node, list[Node]] = {}
    for start, end in links:
        onward.setdefault(start, []).append(end)
    masks, queue, queued = dict(seeds), deque(seeds), set(seeds)
    while queue:
        queued.remove(node := queue.popleft())
        for end in onward.get(node, ()):
            if masks[node] & ~(mask := masks.get(end, 0)):
                masks[end] = mask | masks[node]
                if end not in queued:
                    queued.add(end)
                    queue.append(end)
    return masks


class _SideExplorer:
    """Fills in one side. Distance counts moves between locations, and not hops within one."""

    def __init__(self, graph_view: GraphView, locations: AssetLocations, centre: Location, side: MapSide) -> None:
        self._graph_view, self._locations, self._centre, self._side = graph_view, locations, centre, side
        self._reached: set[int] = set()

    async def explore(self, depth: int) -> None:
        crossings = await self._locations.crossings(self._centre, self._side.direction)
        self._side.capped_at_distance = 1 if len(crossings) >= MAX_CROSSINGS else None
        distance = 1
        while (new_assets := self._record_crossings(crossings, distance)) and distance < depth:
            distance += 1
            crossings = await self._next_crossings(new_assets, distance)

    def _record_crossings(self, crossings: Iterable[Pair], distance: int) -> list[int]:
        """Record connections that cross between locations, and return the assets that they reach for the first time."""
        side, new_assets = self._side, []
        near_end, far_end = side.near, side.far
        for pair in crossings:
            near, far = self._locations[pair[near_end]], self._locations[asset := pair[far_end]]
            if asset not in self._reached:
                self._reached.add(asset)
                new_assets.append(asset)
            side.flows.setdefault((near, far), set()).add(pair)
            partner = side.partners.get(far) or side.partners.setdefault(far, Partner(distance))
            if (partner.distance == 1) == (distance == 1):  # a direct partner's card counts only what is direct
                partner.linked.add(asset)
        return new_assets

    async def _next_crossings(self, new_assets: list[int], distance: int) -> list[Pair]:
        """Walk on from these assets within their locations, and return the connections that lead out."""
        side, exits = self._side, list[Pair]()
        near_end, far_end = side.near, side.far

        async def within_location(pairs: list[Pair]) -> list[Pair]:
            await self._locations.load(pair[far_end] for pair in pairs)
            inner = []
            for pair in pairs:
                near, far = self._locations[pair[near_end]], self._locations[pair[far_end]]
                if far == near:
                    inner.append(pair)
                elif far != self._centre:
                    exits.append(pair)
            side.inner_pairs += inner
            return [pair for pair in inner if pair[far_end] not in self._reached]

        walk = Walk(self._graph_view, side.direction, new_assets, rules=WalkRules(keep=within_location))
        await walk.run(max(_MAX_ASSETS - len(self._reached), 0) + len(new_assets))
        self._reached.update(walk.paths)
        if walk.truncated or len(exits) > MAX_CROSSINGS:
            side.capped_at_distance = side.capped_at_distance or distance
        return exits[:MAX_CROSSINGS]


@dataclass(frozen=True)
class MapSides:
    """Both sides of a datastore, and what is known of the assets on them."""

    sides: Mapping[Direction, MapSide]
    anomalies: Mapping[int, int]  # the number of failing checks, for each asset that has any
    external: frozenset[int]

    @classmethod
    async def of(cls, db: DbConnection, datastore: int, depth: int) -> Self:
        """Return what lies within `depth` moves of a datastore. The result is shared, and must not be changed."""

        async def explore() -> Self:
            graph_view, locations = GraphView(db, EvidenceFilter(db.as_of)), AssetLocations(db)
            sides = MapSide("upstream"), MapSide("downstream")
            for side in sides:
                await _SideExplorer(graph_view, locations, datastore, side).explore(depth)
            return cls({side.direction: side for side in sides}, locations.anomalies, frozenset(locations.external))

        return await cached(db, ("map sides", datastore, depth), explore, cls._weight)

    def _weight(self) -> int:
        return sum(len(side.inner_pairs) + sum(map(len, side.flows.values())) for side in self.sides.values())

    def is_red(self, pairs: Iterable[Pair]) -> bool:
        """Say whether any of these connections has anomalies at both ends."""
        return bool(self.anomalies) and any(up in self.anomalies and down in self.anomalies for up, down in pairs)

    def anomalous_ends(self) -> dict[Location, set[int]]:
        """Return each location's assets that have anomalies and are at either end of a flow's connection."""
        found: dict[Location, set[int]] = {}
        for side in self.sides.values() if self.anomalies else ():
            for flow, pairs in side.flows.items():
                for location, end in zip(flow, (side.near, side.far), strict=True):
                    found.setdefault(location, set()).update(p[end] for p in pairs if p[end] in self.anomalies)
        return found
