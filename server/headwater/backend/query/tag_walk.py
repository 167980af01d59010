"""Follow tags downstream from the fields that were given them, along the field connections that pass values on.

Impact's walk describes every connection that it meets, and a hub has tens of thousands. This one reads only the
summaries that mention a tagged column. The two share their rules, which are in `value_flows.py` and `member_paths.py`.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from headwater.backend.cooperative import cooperative_iter
from headwater.backend.query.summaries import SummaryReader, ValueFlow
from headwater.backend.store.queries.field_tags import FieldTagRow
from headwater.model.tags import tag_matches
from headwater_parsers.member_paths import follow_path, member_name, member_within, paths_or_whole

MAX_TAGGED_FIELDS = 500_000
MAX_POSSIBLE_HOLDERS = 1000
_MAX_MEMBERS = 5000  # in one asset; past it, whole fields are tagged, because a cycle can make ever more members


@dataclass(slots=True, eq=False)
class TagPath:
    """A path by which a tag reached a field, as a linked list. An empty `name` stands for some unknown field."""

    asset: int
    name: str
    tag: str
    previous: "TagPath | None" = None
    distance: int = 0
    key: tuple[int, str, str] = field(init=False)

    def __post_init__(self) -> None:
        self.key = self.asset, self.name.lower(), self.tag.lower()


class TagWalk:
    """A breadth-first walk of several tags at once. It is safe in cycles."""

    def __init__(self, reader: SummaryReader, rows: Iterable[FieldTagRow], *, stale: bool) -> None:
        self._reader, self._stale = reader, stale
        self._origins: list[FieldTagRow] = []
        self._stops: dict[int, list[FieldTagRow]] = {}
        for row in sorted(rows, key=lambda row: row[:4]):
            (self._origins if row.stop_reason is None else self._stops.setdefault(row.asset, [])).append(row)
        self._counts = Counter[int]()
        self.fields: dict[tuple[int, str, str], TagPath] = {}  # a shortest path to each, nearest first
        self.possible: dict[int, dict[str, TagPath]] = {}  # by asset, nearest first, and then by tag
        self.stopped: dict[FieldTagRow, None] = {}  # the stops that a tag reached, as an ordered set
        self.truncated = False

    async def follow_values(self) -> None:
        """Find the fields that have or inherit the tags."""
        frontier = [path for row in self._origins if self._add(path := TagPath(row.asset, row.field, row.tag))]
        while frontier and not self.truncated:
            by_column: dict[tuple[int, str], list[TagPath]] = {}
            for path in frontier:
                by_column.setdefault((path.asset, path.key[1].partition(".")[0]), []).append(path)
            frontier = []
            async for (up, down), flows in cooperative_iter(await self._reader.value_flows(by_column)):
                for flow in flows:
                    for path in by_column.get((up, flow.upstream.partition(".")[0]), ()):
                        frontier += filter(self._add, self._cross(path, flow, down))

    async def follow_missing_lineage(self, renamed: Iterable[TagPath]) -> None:
        """Find the assets that may hold the tags in unknown fields. Call `follow_values` first.

        `renamed` are paths to dropped columns whose values may still be in their tables, under other names.
        """
        frontier: dict[int, dict[str, TagPath]] = {}
        for (asset, _, tag), path in self.fields.items():
            frontier.setdefault(asset, {}).setdefault(tag, path)
        steps = [(path, path.asset) for path in renamed]
        is_unknown = False  # whether it is unknown which of the frontier's fields hold the tags
        while frontier:
            pairs = await self._reader.passing_unknown_fields(set(frontier), or_any_value=is_unknown, stale=self._stale)
            onward = ((path, down) for up, down in pairs for path in frontier[up].values())
            reached: dict[int, dict[str, TagPath]] = {}
            for path, down in chain(steps, onward):
                if down not in self.possible and len(self.possible) >= MAX_POSSIBLE_HOLDERS:
                    self.truncated = True
                    return
                if (tag := path.tag.lower()) not in (known := self.possible.setdefault(down, {})):
                    known[tag] = TagPath(down, "", path.tag, path, path.distance + 1)
                    reached.setdefault(down, {})[tag] = known[tag]
            frontier, steps, is_unknown = reached, [], True

    def is_accounted_for(self, path: TagPath, new_columns: Collection[str]) -> bool:
        """Say whether one of the columns that replaced a path's own has its tag, or the tag is stopped at them all."""
        candidates = [TagPath(path.asset, name, path.tag) for name in new_columns]
        return any(one.key in self.fields for one in candidates) or all(
            self._is_stopped(one.asset, one.name, one.tag) for one in candidates
        )

    def _cross(self, path: TagPath, flow: ValueFlow, asset: int) -> Iterator[TagPath]:
        if flow.stale and not self._stale:
            return
        if not flow.paths and flow.upstream == path.key[1] and flow.downstream:  # a whole field, as nearly all are
            yield TagPath(asset, flow.downstream, path.tag, path, path.distance + 1)
            return
        for members in paths_or_whole(flow.paths, flow.subtype):
            if (name := follow_path(path.name, flow.upstream, flow.downstream, members, downstream=True)) is None:
                continue
            # The whole of a struct may be tagged, and the member that is read from it be stopped.
            if not self._is_stopped(path.asset, member_name(flow.upstream, members.upstream), path.tag):
                name = name if self._counts[asset] < _MAX_MEMBERS else flow.downstream
                yield TagPath(asset, name, path.tag, path, path.distance + 1)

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
        self._counts[path.asset] += 1
        return True

    def _is_stopped(self, asset: int, name: str, tag: str) -> bool:
        for stop in self._stops.get(asset, ()):
            if member_within(name, stop.field) is not None and tag_matches(stop.tag, tag):
                self.stopped[stop] = None
                return True
        return False
