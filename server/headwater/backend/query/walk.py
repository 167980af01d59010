"""Walk the graph breadth first, by table or by field. Impact, trace, graph and map queries all use this walk.

A walk by field also follows the fields that are computed from other fields of their own table. Those steps belong to a
connection from the asset to itself, which no other walk sees and which does not count as a hop.

A member of a struct is followed under its dotted name, and crosses only the paths that carry it.
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from headwater.backend.query.graph_view import Direction, FollowedField, GraphView
from headwater.backend.query.incoming_evidence import FieldPair, Pair
from headwater.backend.query.long_reads import check_size
from headwater.backend.query.walk_edges import WalkEdge
from headwater.model.answers import ROW_SUBTYPES
from headwater.model.documents import Connection, FieldConnection
from headwater.model.value_flows import ValueFlow
from headwater_parsers.claims import ROWS
from headwater_parsers.member_paths import (
    COMPUTED,
    MemberPath,
    follow_path,
    member_name,
    moves_members,
    paths_or_whole,
    without_indexes,
)

PairFilter = Callable[[list[Pair]], Awaitable[Iterable[Pair]]]

MAX_ASSETS = 100_000
AssetLimit = Annotated[int, Meta(ge=1, le=MAX_ASSETS)]
_MAX_FOLLOWED = 5000  # in one asset; past it, whole fields are followed, because a cycle can make ever more members


class WalkPath(Struct, eq=False, gc=False):
    """A path from a start asset to `asset`, as a linked list."""

    asset: int
    previous: "WalkPath | None" = None
    distance: int = 0

    def path(self) -> list[int]:
        """Return the ids of the assets on the path, beginning with the start."""
        assets: list[int] = []
        step: WalkPath | None = self
        while step:
            assets.append(step.asset)
            step = step.previous
        return assets[::-1]


@dataclass(frozen=True)
class WalkRules:
    """Limits on what a walk may cross."""

    stale: bool = True  # whether to cross stale connections
    uncertain: bool = True  # whether to cross inferred connections, and those that lack field lineage
    filters: bool = False  # upstream by field: whether to follow fields that only filter, join, group or sort
    values: bool = False  # whether the view is a `ValueView`, whose edges have no filter, join or count
    keep: PairFilter | None = None  # selects which of each step's connections to cross


_DEFAULT_RULES = WalkRules()
# How a field was reached: a bitmask of the start fields that lead to it, and the path taken.
FieldOrigin = tuple[int, WalkPath]
# One way across a connection: the field connection if there is one, its path, what is reached, and its origin.
_Crossing = tuple[FieldConnection | ValueFlow | None, MemberPath, FollowedField, FieldOrigin]


class Walk:
    """A walk in one direction from some assets, or from some of their fields. It is safe in cycles."""

    def __init__(
        self,
        graph_view: GraphView,
        direction: Direction,
        starts: Iterable[int],
        fields: Sequence[str] = (),
        rules: WalkRules = _DEFAULT_RULES,
    ) -> None:
        self.graph_view, self.direction, self.rules, self._by_field = (
            graph_view,
            direction,
            rules,
            bool(fields) or rules.values,
        )
        self.paths = {start: WalkPath(start) for start in starts}  # a shortest path to each asset, nearest first
        self.pairs: dict[Pair, None] = {}  # the connections crossed between different assets, as an ordered set
        self.truncated = False
        self._near, self._far = (0, 1) if direction == "downstream" else (1, 0)  # the places of the ends in a pair
        # Only for a walk by field. `reached` has the fields reached in each asset, each with a bitmask of the start
        # fields that lead to it, and `members` has the same for just the parts of them that were reached.
        start_fields: dict[FollowedField, int] = {} if fields else {None: 1}
        for index, name in enumerate(fields):
            for spelling in (name.lower(), without_indexes(name.lower())):
                start_fields[spelling] = start_fields.get(spelling, 0) | 1 << index
        self.reached = {start: dict(start_fields) for start in self.paths} if self._by_field else {}
        self.members = {start: dict(start_fields) for start in self.reached}
        # The pairs of fields that were followed across each connection, each with the paths that were taken.
        self.followed_fields: dict[Pair, dict[FieldPair, set[MemberPath]]] = {}
        # Those of the connections in `followed_fields` that were crossed by stale lineage, or by doubtful lineage.
        self.stale_pairs: set[Pair] = set()
        self.uncertain_pairs: set[Pair] = set()
        self._frontier = list(self.paths)
        self._field_frontier: dict[int, dict[FollowedField, FieldOrigin]] = {
            start: {name: (bits, self.paths[start]) for name, bits in start_fields.items()} for start in self.reached
        }

    async def run(self, limit: int = MAX_ASSETS) -> "Walk":
        """Walk until nothing is left, or until `limit` assets have been reached."""
        await advance([self], limit=limit)
        return self

    async def step(self, seen: dict[int, None], limit: int) -> bool:
        """Go one hop further, adding the assets reached to `seen`. Return whether there is more to walk."""
        pairs = await self.graph_view.pairs(self.direction, self._frontier)
        if self.rules.keep:
            pairs = list(await self.rules.keep(pairs))
        check_size(min(len(seen) + len(pairs), limit))
        if self.truncated and len(seen) >= limit:
            pairs = [pair for pair in pairs if pair[self._far] in seen]
        self._frontier = []
        if self._by_field:
            await self._cross_by_field(pairs, seen, limit)
        else:
            await self._cross_by_table(pairs, seen, limit)
        return bool(self._frontier)

    async def _cross_by_table(self, pairs: list[Pair], seen: dict[int, None], limit: int) -> None:
        if not (self.rules.stale and self.rules.uncertain):
            await self.graph_view.describe(pairs)
            pairs = [pair for pair in pairs if self._may_cross(self.graph_view.connections.get(pair))]
        paths, crossed, near, far = self.paths, self.pairs, self._near, self._far
        for pair in pairs:
            if (asset := pair[far]) not in paths:
                if len(seen) >= limit and asset not in seen:
                    self.truncated = True
                    continue
                previous, seen[asset] = paths[pair[near]], None
                paths[asset] = WalkPath(asset, previous, previous.distance + 1)
                self._frontier.append(asset)
            crossed[pair] = None

    async def _cross_by_field(self, pairs: list[Pair], seen: dict[int, None], limit: int) -> None:
        followed, self._field_frontier = self._field_frontier, {}
        for pair, edge in (await self.graph_view.edges(pairs, followed) if pairs else {}).items():
            is_over_limit = (asset := pair[self._far]) not in seen and len(seen) >= limit
            if (is_over_limit and self.truncated) or not self._may_cross(edge):
                continue
            if not (crossings := self._crossings(pair, edge, followed[pair[self._near]])):
                continue
            if is_over_limit:
                self.truncated = True
            else:
                seen[asset] = self.pairs[pair] = None
                self._record_fields(pair, asset, edge, crossings)
        self._frontier += self._field_frontier
        await self.follow_own_fields()

    async def follow_own_fields(self) -> None:
        """Add the fields that the newly reached fields lead to within their own tables, through any number of steps."""
        if not self._field_frontier:
            return
        for edge in await self.graph_view.own_edges(self._field_frontier):
            asset = edge.downstream
            new_fields = dict(self._field_frontier[asset]) if self._may_cross(edge) else {}
            while new_fields and (crossings := list(self._own_crossings(edge, new_fields))):
                new_names = self._record_fields((asset, asset), asset, edge, crossings)
                new_fields = {name: self._field_frontier[asset][name] for name in new_names}

    def _own_crossings(self, edge: WalkEdge, followed: Mapping[FollowedField, FieldOrigin]) -> Iterator[_Crossing]:
        is_downstream = self.direction == "downstream"
        for field, path, name, origin in self._listed_crossings(edge, followed):
            # A copy of a field to itself arises when two connected names turn out to be one asset.
            if field and (field.upstream.lower() != (field.downstream or "").lower() or moves_members([path])):
                only_filters = field.subtype in ROW_SUBTYPES and None not in followed
                if is_downstream or self.rules.filters or not only_filters:
                    yield field, path, name, origin

    def _may_cross(self, connection: Connection | WalkEdge | None) -> bool:
        if connection is None:
            return False
        return (self.rules.stale or not connection.stale) and (self.rules.uncertain or not connection.inferred)

    def _crossings(self, pair: Pair, edge: WalkEdge, followed: Mapping[FollowedField, FieldOrigin]) -> list[_Crossing]:
        """Return each way across a connection between two assets."""
        found = self._listed_crossings(edge, followed)
        if ROWS in followed and self.direction == "upstream":
            found.append((_rows_from_rows(self.graph_view.connections[pair]), COMPUTED, ROWS, followed[ROWS]))
            followed = {name: origin for name, origin in followed.items() if name != ROWS}
        if edge.uncertain and self.rules.uncertain:
            found += ((None, COMPUTED, None, origin) for origin in followed.values())
        elif edge.only_rows and None in followed:
            found.append((None, COMPUTED, None if self.direction == "downstream" else ROWS, followed[None]))
        return found

    def _listed_crossings(self, edge: WalkEdge, followed: Mapping[FollowedField, FieldOrigin]) -> list[_Crossing]:
        """Return the ways across a connection that its field connections give."""
        is_downstream, all_fields = self.direction == "downstream", followed.get(None)
        by_column: dict[str, list[str]] = {}
        for name in filter(None, followed):
            by_column.setdefault(name.partition(".")[0], []).append(name)
        found: list[_Crossing] = []
        for field in edge.flows:
            near, far = (field.upstream, field.downstream) if is_downstream else (field.downstream, field.upstream)
            is_followed_filter, near = near is None and self.rules.filters, (near or "").lower()
            # A DISTINCT field's values are also passed on directly, and changing them does not change other fields.
            names = by_column.get(near.partition(".")[0], ()) if near and field.subtype != "DISTINCT" else ()
            if not (names or is_followed_filter or all_fields) or (field.stale and not self.rules.stale):
                continue
            for path in paths_or_whole(field.paths, field.subtype):
                for name in names:
                    if (onward := follow_path(name, near, far or "", path, downstream=is_downstream)) is not None:
                        found.append((field, path, onward.lower() if far else None, followed[name]))
                if not (is_followed_filter or all_fields):
                    continue
                read = member_name(field.upstream, path.upstream).lower()
                if is_followed_filter:
                    found += ((field, path, read, origin) for origin in followed.values())
                if all_fields and self.rules.values:
                    found.append((field, path, member_name(far or "", path.downstream).lower(), all_fields))
                elif all_fields:
                    # Once a table's rows are affected, so are the rows of whatever is made from it.
                    found.append((field, path, None if is_downstream else read, all_fields))
        return found

    def _record_fields(self, pair: Pair, asset: int, edge: WalkEdge, crossings: list[_Crossing]) -> list[FollowedField]:
        """Record the crossings into an asset, and return the fields that a further start field now leads to."""
        followed_fields, reached = self.followed_fields.setdefault(pair, {}), self.reached.setdefault(asset, {})
        members, new_names = self.members.setdefault(asset, {}), []
        if edge.uncertain or edge.inferred:
            self.uncertain_pairs.add(pair)
        for field, member_path, name, (bits, previous) in crossings:
            if edge.stale or (field and field.stale):
                self.stale_pairs.add(pair)
            whole = name
            if field:
                followed_fields.setdefault((field.upstream, field.downstream), set()).add(member_path)
                far = field.downstream if self.direction == "downstream" else field.upstream
                whole = name and far and far.lower()
            reached[whole] = reached.get(whole, 0) | bits
            name = name if len(members) < _MAX_FOLLOWED else whole
            if new_bits := bits & ~(members.get(name, 0) | members.get(whole, 0)):
                members[name] = members.get(name, 0) | new_bits
                frontier = self._field_frontier.setdefault(asset, {})
                new_path = previous if pair[0] == pair[1] else WalkPath(asset, previous, previous.distance + 1)
                earlier_bits, path = frontier.get(name) or (0, new_path)
                frontier[name] = earlier_bits | new_bits, path
                self.paths.setdefault(asset, path)
                new_names.append(name)
        return new_names


def _rows_from_rows(connection: Connection) -> FieldConnection:
    """Return the step by which a trace of a table's rows crosses a connection without claiming any field."""
    return FieldConnection(ROWS, ROWS, "indirect", None, None, connection.stale, connection.sources)


async def advance(walks: Sequence[Walk], depth: int | None = None, limit: int = MAX_ASSETS) -> list[int]:
    """Step the walks in turn, under one shared limit on their size. Return their assets, nearest first."""
    seen = dict.fromkeys(asset for walk in walks for asset in walk.paths)
    for walk in walks:
        await walk.follow_own_fields()
    hops = 0
    while walks and hops != depth:
        walks = [walk for walk in walks if await walk.step(seen, limit)]
        hops += 1
    return list(seen)


def followed_connections(walks: Sequence[Walk]) -> list[Connection]:
    """Return each connection that was crossed by field, with only the field connections and paths followed."""
    followed: dict[Pair, dict[FieldPair, set[MemberPath]]] = {}
    for walk in walks:
        for pair, field_pairs in walk.followed_fields.items():
            paths_by_fields = followed.setdefault(pair, {})
            for key, paths in field_pairs.items():
                paths_by_fields.setdefault(key, set()).update(paths)
    connections = []
    for pair, keys in followed.items():
        connection = walks[0].graph_view.connections[pair]
        fields, row_fields = (
            list(_followed_parts(listed, keys))
            for listed in (connection.fields or (), [*(connection.row_fields or ()), _rows_from_rows(connection)])
        )
        connections.append(replace(connection, fields=fields, row_fields=row_fields))
    return connections


def _followed_parts(
    fields: Iterable[FieldConnection], followed: Mapping[FieldPair, set[MemberPath]]
) -> Iterator[FieldConnection]:
    """A pair of fields is listed once for each of its formulas, so select by the pair and then by its paths."""
    for field in fields:
        if (taken := followed.get((field.upstream, field.downstream))) and not field.paths:
            yield field
        elif taken and (paths := tuple(path for path in field.paths if path in taken)):
            yield replace(field, paths=paths)


def followed_field_names(walks: Iterable[Walk], asset: int) -> set[str]:
    """Return the lower-case names of an asset's fields that appear in the followed field connections."""
    return {
        name.lower()
        for walk in walks
        for pair, followed in walk.followed_fields.items()
        if asset in pair
        for names in followed
        for end, name in zip(pair, names, strict=True)
        if end == asset and name and name != ROWS
    }
