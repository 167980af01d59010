"""Hold all assets and connections in memory, without their evidence, for the answers that are about the whole graph.

The graph is read once. After that only the assets that have changed are read again, into a copy that shares the rest.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from functools import cached_property

from msgspec import Struct

from headwater.backend.cooperative import cooperative_iter
from headwater.backend.query.asset_sets import AssetGroups
from headwater.backend.query.cache import maintained
from headwater.backend.query.graph_view import Direction
from headwater.backend.query.past_assets import past_columns
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection

Location = int | str  # a datastore's id or, for an asset that is in none, its namespace
SortedLinks = dict[int, tuple[int, ...]]


class AssetTraits(Struct, frozen=True, gc=False):
    """What answers about the whole graph need to know of an asset. Thousands of assets have the same traits."""

    location: Location
    live: bool
    external: bool
    tier: int | None
    unowned: bool
    anomalies: int

    @property
    def is_container(self) -> bool:
        return self.live and isinstance(self.location, int)


class WholeGraph:
    """The assets and live connections of one snapshot. It never changes, so requests can share it."""

    def __init__(
        self,
        assets: AssetGroups[AssetTraits],
        locations: dict[int, Location],
        upstreams: SortedLinks,
        downstreams: SortedLinks,
    ) -> None:
        self.assets, self.locations, self.upstreams, self.downstreams = assets, locations, upstreams, downstreams
        self._located: dict[Location, frozenset[int]] = {}

    def links(self, direction: Direction) -> SortedLinks:
        """Return the assets that are one hop from each in a direction, in order of id."""
        return self.upstreams if direction == "upstream" else self.downstreams

    def traits_in(self, location: Location) -> Mapping[AssetTraits, frozenset[int]]:
        """Return the assets of a location by their traits."""
        return self._groups_by_location.get(location, {})

    def assets_in(self, location: Location) -> frozenset[int]:
        """Return the assets of a location, whether or not they are live."""
        if location not in self._located:
            self._located[location] = frozenset[int]().union(*self.traits_in(location).values())
        return self._located[location]

    def count_live(self, location: Location) -> int:
        """Count the containers of a datastore, or the assets of a namespace that are in no datastore."""
        return sum(len(group) for traits, group in self.traits_in(location).items() if traits.live)

    def by_location(self, assets: Iterable[int]) -> dict[Location, set[int]]:
        """Divide some assets by their locations."""
        found, locations = defaultdict[Location, set[int]](set), self.locations
        for asset in assets:
            found[locations[asset]].add(asset)
        return dict(found)

    @cached_property
    def anomalies(self) -> dict[int, int]:
        """The number of failing checks, for each asset that has any."""
        return {a: traits.anomalies for traits, group in self.assets.groups.items() if traits.anomalies for a in group}

    @cached_property
    def _groups_by_location(self) -> dict[Location, dict[AssetTraits, frozenset[int]]]:
        found: dict[Location, dict[AssetTraits, frozenset[int]]] = {}
        for traits, group in self.assets.groups.items():
            found.setdefault(traits.location, {})[traits] = group
        return found


async def whole_graph(db: DbConnection) -> WholeGraph:
    """Return the graph at the connection's time."""
    datastores = await queries.whole_graph.datastore_ids(db)

    async def update(old: WholeGraph | None, changed: Set[int] | None) -> WholeGraph:
        return await _updated(db, old or WholeGraph(AssetGroups(), {}, {}, {}), changed, datastores)

    return await maintained(db, "whole graph", update, variant=tuple(datastores))


async def _updated(db: DbConnection, old: WholeGraph, changed: Set[int] | None, datastores: list[int]) -> WholeGraph:
    """Read these assets and the connections into them again, or all if given None."""
    ids = None if changed is None else list(changed)
    rows = await queries.whole_graph.assets_by_traits(db, past=await past_columns(db), ids=ids, datastores=datastores)
    groups = [
        (AssetTraits(namespace if datastore is None else datastore, *traits), members)
        for members, datastore, namespace, *traits in rows
    ]
    locations, upstreams, downstreams = old.locations.copy(), old.upstreams.copy(), old.downstreams.copy()
    for asset in changed or ():
        locations.pop(asset, None)
    for traits, members in groups:
        locations.update(dict.fromkeys(members, traits.location))

    # Each id is kept as one object, which saves a third of the memory and lets sets compare ids by identity.
    same = {asset: asset for _, members in groups for asset in members}
    incoming: SortedLinks = dict.fromkeys(old.upstreams.keys() & (changed or ()), ())
    async for asset, sources in cooperative_iter(await queries.whole_graph.upstreams(db, ids=ids)):
        incoming[same.get(asset, asset)] = tuple(sorted(map(same.get, sources, sources)))
    gained, lost = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
    async for asset, now in cooperative_iter(incoming.items()):
        if now != (before := upstreams.get(asset, ())):
            for source in set(now).difference(before) if before else now:
                gained[source].append(asset)
            for source in set(before).difference(now):
                lost[source].append(asset)
            _set_links(upstreams, asset, now)
    async for source in cooperative_iter(gained.keys() | lost.keys()):
        kept: Iterable[int] = downstreams.get(source, ())
        kept = set(kept).difference(lost[source]) if source in lost else kept
        _set_links(downstreams, source, tuple(sorted((*kept, *gained.get(source, ())))))
    return WholeGraph(old.assets.replaced(changed or set(), groups), locations, upstreams, downstreams)


def _set_links(links: SortedLinks, asset: int, others: tuple[int, ...]) -> None:
    if others:
        links[asset] = others
    else:
        del links[asset]
