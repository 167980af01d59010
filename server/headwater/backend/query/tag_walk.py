"""Follow tags downstream from the fields that were given them, along the field connections that pass values on.

Impact's walk records every way into an asset, and this one only a shortest path for each tag and field. The two share
their rules, which are in `value_flows.py` and `member_paths.py`.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

from msgspec import Struct

from headwater.backend.cooperative import cooperative_iter
from headwater.backend.query.summaries import SummaryReader
from headwater.backend.query.walk_edges import WalkEdge
from headwater.backend.store.queries.field_tags import FieldTagRow
from headwater.model.documents import FieldConnection
from headwater.model.tags import tag_matches
from headwater.model.value_flows import ValueFlow
from headwater_parsers.member_paths import follow_path, member_name, member_within, paths_or_whole

MAX_TAGGED_FIELDS = 500_000
MAX_POSSIBLE_HOLDERS = 1000
_MAX_MEMBERS = 5000  # in one asset; past it, whole fields are tagged, because a cycle can make ever more members
TagKey = tuple[int, str, str]  # an asset, and a field and a tag in lower case


class TagPath(Struct, eq=False):
    """A path by which a tag reached a field, as a linked list. An empty `name` stands for some unknown field."""

    asset: int
    name: str
    tag: str
    previous: "TagPath | None"
    distance: int
    key: TagKey

    @classmethod
    def at(cls, asset: int, name: str, tag: str, previous: "TagPath | None" = None) -> "TagPath":
        """Return the path that leads to a field, from the end of another path or from nowhere."""
        distance = previous.distance + 1 if previous else 0
        return cls(asset, name, tag, previous, distance, (asset, name.lower(), tag.lower()))


class TagWalk:
    """A breadth-first walk of several tags at once. It is safe in cycles."""

    def __init__(self, reader: SummaryReader, rows: Iterable[FieldTagRow], *, stale: bool) -> None:
        self._reader, self._stale = reader, stale
        self._origins: list[FieldTagRow] = []
        self._stops: dict[int, list[FieldTagRow]] = {}
        for row in sorted(rows, key=lambda row: row[:4]):
            (self._origins if row.stop_reason is None else self._stops.setdefault(row.asset, [])).append(row)
        self._counts: dict[int, int] = {}  # of the members that were reached in each asset
        self._uncertain: dict[int, Sequence[WalkEdge]] = {}  # the edges out of each tagged asset that lack lineage
        self.fields: dict[TagKey, TagPath] = {}  # a shortest path to each, nearest first
        self.possible: dict[int, dict[str, TagPath]] = {}  # by asset, nearest first, and then by tag
        self.stopped: dict[FieldTagRow, None] = {}  # the stops that a tag reached, as an ordered set
        self.truncated = False

    async def follow_values(self) -> None:
        """Find the fields that have or inherit the tags."""
        frontier = [path for row in self._origins if self._add(path := TagPath.at(row.asset, row.field, row.tag))]
        while frontier and not self.truncated:
            columns: dict[int, dict[str, list[TagPath]]] = {}
            for path in frontier:
                columns.setdefault(path.asset, {}).setdefault(path.key[1].partition(".")[0], []).append(path)
            frontier, outgoing = [], await self._reader.value_edges(columns)
            async for asset in cooperative_iter(sorted(columns)):
                edges = outgoing[asset]
                if edges.uncertain:
                    self._uncertain[asset] = edges.uncertain
                for column, paths in columns[asset].items():
                    for edge in edges.by_column[column]:
                        self._cross(paths, edge, frontier)

    async def follow_missing_lineage(self, renamed: Iterable[TagPath]) -> None:
        """Find the assets that may hold the tags in unknown fields. Call `follow_values` first.

        `renamed` are paths to dropped columns whose values may still be in their tables, under other names.
        """
        frontier: dict[int, dict[str, TagPath]] = {}
        for (asset, _, tag), path in self.fields.items() if self._uncertain else ():
            if asset in self._uncertain:
                frontier.setdefault(asset, {}).setdefault(tag, path)
        steps = [(path, path.asset) for path in renamed]
        pairs = [
            (up, e.downstream) for up in sorted(frontier) for e in self._uncertain[up] if self._stale or not e.stale
        ]
        while steps or pairs:
            onward = ((path, down) for up, down in pairs for path in frontier[up].values())
            reached: dict[int, dict[str, TagPath]] = {}
            for path, down in chain(steps, onward):
                if down not in self.possible and len(self.possible) >= MAX_POSSIBLE_HOLDERS:
                    self.truncated = True
                    return
                if (tag := path.tag.lower()) not in (known := self.possible.setdefault(down, {})):
                    known[tag] = TagPath.at(down, "", path.tag, path)
                    reached.setdefault(down, {})[tag] = known[tag]
            frontier, steps = reached, []
            pairs = await self._reader.passing_any_value(reached.keys(), stale=self._stale)

    def is_accounted_for(self, path: TagPath, new_columns: Collection[str]) -> bool:
        """Say whether one of the columns that replaced a path's own has its tag, or the tag is stopped at them all."""
        candidates = [TagPath.at(path.asset, name, path.tag) for name in new_columns]
        return any(one.key in self.fields for one in candidates) or all(
            self._is_stopped(one.asset, one.name, one.tag) for one in candidates
        )

    def _cross(self, paths: list[TagPath], edge: WalkEdge, frontier: list[TagPath]) -> None:
        """Add to the frontier the new fields to which these paths lead across an edge."""
        asset = edge.downstream
        for flow in edge.flows:
            for path in paths if self._stale or not flow.stale else ():
                _, name, tag = path.key
                if flow.paths or flow.upstream != name or not (far := flow.downstream):
                    frontier += filter(self._add, self._cross_members(path, flow, asset))
                elif self._add(
                    new := TagPath(asset, far, path.tag, path, path.distance + 1, (asset, far.lower(), tag))
                ):
                    frontier.append(new)

    def _cross_members(self, path: TagPath, flow: FieldConnection | ValueFlow, asset: int) -> Iterator[TagPath]:
        far = flow.downstream or ""
        for members in paths_or_whole(flow.paths, flow.subtype):
            if (name := follow_path(path.name, flow.upstream, far, members, downstream=True)) is None:
                continue
            # The whole of a struct may be tagged, and the member that is read from it be stopped.
            if not self._is_stopped(path.asset, member_name(flow.upstream, members.upstream), path.tag):
                name = name if self._counts.get(asset, 0) < _MAX_MEMBERS else far
                yield TagPath.at(asset, name, path.tag, path)

    def _add(self, path: TagPath) -> bool:
        """Record a path, and say whether the walk must go on from it."""
        if (key := path.key) in self.fields:
            return False
        if path.asset in self._stops and self._is_stopped(path.asset, path.name, path.tag):
            return False
        if len(self.fields) >= MAX_TAGGED_FIELDS:
            self.truncated = True
            return False
        self.fields[key] = path
        if "." in key[1]:
            self._counts[path.asset] = self._counts.get(path.asset, 0) + 1
        return True

    def _is_stopped(self, asset: int, name: str, tag: str) -> bool:
        for stop in self._stops.get(asset, ()):
            if member_within(name, stop.field) is not None and tag_matches(stop.tag, tag):
                self.stopped[stop] = None
                return True
        return False
