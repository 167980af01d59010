"""Split a datastore's lineage into groups, which are the connected components of its graph."""

from collections.abc import Set
from datetime import datetime
from typing import Annotated, NamedTuple

from msgspec import Meta

from headwater.backend.query.asset_sets import closure, far_ends
from headwater.backend.query.assets import assets_by_id, datastore_named, resolve_asset_id
from headwater.backend.query.cache import cached
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.graph_view import GraphView
from headwater.backend.query.paging import Offset, decode_cursor, encode_cursor
from headwater.backend.query.whole_graph import WholeGraph, whole_graph
from headwater.backend.store.database import DbConnection
from headwater.model.answers import Group, Groups
from headwater.model.documents import Graph, Paging

_MAX_ASSETS_PER_PAGE = 5000  # a page ends early once its groups hold this many


class GroupQuery(Paging, frozen=True, kw_only=True):
    """A page of groups, and how much of each group to return."""

    asset: str | None = None  # return only the group that contains this asset, starting from it
    assets_per_group: Annotated[int, Meta(ge=1, le=20_000)] = 500
    fields: bool = False
    as_of: datetime | None = None


class _Component(NamedTuple):
    """A group without its members. Sorting puts the largest first."""

    negative_size: int
    rank: tuple[int, int]  # that of the anchor
    anchor: int  # the container with the most connections, or the asset that was asked about
    own: int
    lowest_id: int


class _DatastoreLineage:
    """A datastore's containers, with everything upstream and downstream of them.

    A connection belongs to it if it leads into something `above` or out of something `below`. Both have the containers.
    """

    def __init__(self, graph: WholeGraph, datastore: int) -> None:
        self._upstreams, self._downstreams = graph.upstreams, graph.downstreams
        groups = graph.traits_in(datastore).items()
        self.containers = set[int]().union(*(group for traits, group in groups if traits.live))
        self.above, self.below = closure(graph.upstreams, self.containers), closure(graph.downstreams, self.containers)

    def has(self, upstream: int, downstream: int) -> bool:
        return downstream in self.above or upstream in self.below

    def components(self) -> list[_Component]:
        """Return every group, largest first. A container with no connection is in none."""
        found, seen = [], set[int]()
        for container in self.containers:
            if container not in seen and (container in self._upstreams or container in self._downstreams):
                seen |= (members := self._members(container))
                found.append(self._describe(members, min(members & self.containers, key=self._rank)))
        return sorted(found)

    def component_around(self, asset: int) -> list[_Component]:
        """Return the group that has an asset, if any does."""
        return [self._describe(self._members(asset), asset)] if asset in self.above or asset in self.below else []

    def nearest(self, anchor: int, limit: int) -> list[int]:
        """Return some members of a group in breadth-first order from its anchor, so that they are connected."""
        members, seen = [anchor], {anchor}
        for asset in members:
            if len(members) >= limit:
                break
            members += (new := sorted(self._neighbours({asset}) - seen))
            seen.update(new)
        return members[:limit]

    def _members(self, start: int) -> set[int]:
        members, frontier = {start}, {start}
        while frontier := self._neighbours(frontier) - members:
            members |= frontier
        return members

    def _neighbours(self, assets: set[int]) -> set[int]:
        above, below = self.above, self.below
        return {
            *far_ends(self._upstreams, assets & above),
            *far_ends(self._downstreams, assets & below),
            *below.intersection(far_ends(self._upstreams, assets - above)),
            *above.intersection(far_ends(self._downstreams, assets - below)),
        }

    def _rank(self, asset: int) -> tuple[int, int]:
        return -len(self._upstreams.get(asset, ())) - len(self._downstreams.get(asset, ())), asset

    def _describe(self, members: Set[int], anchor: int) -> _Component:
        return _Component(-len(members), self._rank(anchor), anchor, len(members & self.containers), min(members))


async def groups_of(db: DbConnection, name: str, query: GroupQuery) -> Groups:
    """Return one page of a datastore's groups, largest first."""
    datastore = (await datastore_named(db, name)).id
    focus = await resolve_asset_id(db, query.asset) if query.asset else None
    start, graph = decode_cursor(query.cursor, Offset, 0), await whole_graph(db)

    async def divide() -> tuple[_DatastoreLineage, list[_Component]]:
        return (lineage := _DatastoreLineage(graph, datastore)), lineage.components()

    lineage, groups = await cached(db, ("groups", datastore), divide, lambda _: 2 * len(graph.locations))
    groups = groups if focus is None else lineage.component_around(focus)
    items: list[Group] = []
    graph_of: dict[int, Graph] = {}
    for group in groups[start : start + query.limit]:
        if len(graph_of) >= _MAX_ASSETS_PER_PAGE:
            break
        size = -group.negative_size
        part = Graph([], [], size > query.assets_per_group)
        graph_of |= dict.fromkeys(lineage.nearest(group.anchor, query.assets_per_group), part)
        items.append(Group(size=size, own=group.own, graph=part, anchor=str(group.anchor), id=str(group.lowest_id)))
    for member, asset in (await assets_by_id(db, graph_of)).items():
        graph_of[member].assets.append(asset)
    pairs = (
        (up, down)
        for down in graph_of
        for up in graph.upstreams.get(down, ())
        if up in graph_of and lineage.has(up, down)
    )
    for connection in await GraphView(db, EvidenceFilter(query.as_of), fields=query.fields).describe(pairs):
        graph_of[int(connection.upstream)].connections.append(connection)
    next_cursor = encode_cursor(start + len(items)) if start + len(items) < len(groups) else None
    return Groups(items, next_cursor, len(groups), truncated=False)
