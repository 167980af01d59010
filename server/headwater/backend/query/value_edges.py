"""Read the stored summaries as edges by column, and keep them in memory until they change.

A summary can change with no new revision of the graph, as when a repeated run makes a connection stale. This cache
therefore follows `summary_revision`, and not `revision`.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from operator import attrgetter, itemgetter
from uuid import UUID

import msgspec
from msgspec import Struct

from headwater.backend.cooperative import cooperative_iter
from headwater.backend.query.walk_edges import WalkEdge
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.model.value_flows import ValueFlow

ALL_COLUMNS = ""  # as the name of a column; Postgres finds it in every list of flows
_MAX_WEIGHT = 400_000  # about 50 MB
_MAX_UPDATED_READERS = 1000  # If more tables have changed, the edges of their sources are forgotten and not updated.

Columns = Mapping[int, Collection[str]]  # by asset, in lower case
# A connection's downstream asset, its encoded flows, and then `stale`, `inferred` and `uncertain` as in `WalkEdge`.
EncodedEdge = tuple[int, bytes | None, bool, bool, bool]
_decode_flows = msgspec.msgpack.Decoder(tuple[ValueFlow, ...]).decode
_downstream = attrgetter("downstream")


class ValueEdges(Struct, frozen=True, gc=False):
    """The edges out of one asset, in order of their downstream assets. Most readers do not use any one column."""

    by_column: Mapping[str, Sequence[WalkEdge]]  # each edge has only that column's flows
    uncertain: Sequence[WalkEdge]  # those that may pass on any column, each with no flows

    @classmethod
    def of(cls, columns: Iterable[str], encoded: Iterable[EncodedEdge]) -> "ValueEdges":
        """Return the edges of some columns."""
        by_column: dict[str, list[WalkEdge]] = {column: [] for column in columns}
        uncertain = []
        for downstream, stored, stale, inferred, is_uncertain in sorted(encoded, key=itemgetter(0)):
            flows = _decode_flows(stored) if stored else ()
            wanted: dict[str, list[ValueFlow]] = {}
            for flow in flows:
                if (column := flow.upstream.partition(".")[0]) in by_column:
                    wanted.setdefault(column, []).append(flow)
            if flows and ALL_COLUMNS in by_column:
                wanted[ALL_COLUMNS] = list(flows)
            for column, own in wanted.items():
                by_column[column].append(WalkEdge(downstream, tuple(own), stale, inferred, is_uncertain))
            if is_uncertain:
                uncertain.append(WalkEdge(downstream, (), stale, inferred, True))
        return cls({column: tuple(edges) for column, edges in by_column.items()}, tuple(uncertain))

    def lead_into(self, assets: Set[int], columns: Iterable[str]) -> bool:
        """Say whether the values of these columns may go to any of these assets."""
        for edges in (self.uncertain, *map(self.by_column.__getitem__, columns)):
            if edges and not assets.isdisjoint(map(_downstream, edges)):
                return True
        return False

    def updated(self, readers: Set[int], new: "ValueEdges") -> "ValueEdges":
        """Return the edges of the columns in `new`, whose edges replace all those into `readers`."""

        def merged(old: Sequence[WalkEdge], added: Sequence[WalkEdge]) -> list[WalkEdge]:
            return sorted([edge for edge in old if edge.downstream not in readers] + list(added), key=_downstream)

        by_column = {column: merged(self.by_column[column], edges) for column, edges in new.by_column.items()}
        return ValueEdges(by_column, merged(self.uncertain, new.uncertain))

    def weight(self) -> int:
        """Count the objects that this holds."""
        edges = [edge for edges in self.by_column.values() for edge in edges]
        return 2 + len(self.by_column) + len(self.uncertain) + len(edges) + sum(len(edge.flows) for edge in edges)


class StoredEdges:
    """What has been read of the summaries in one state. The requests that see that state share it."""

    def __init__(self, state: UUID | None, with_gaps: Set[int], within: Set[int] | None = None) -> None:
        self.state, self.with_gaps = state, with_gaps  # An edge into an asset that has a gap is uncertain.
        self.within = None if within is None else list(within)  # the only assets into which edges are wanted
        self.weight = 0
        self._by_asset: dict[int, ValueEdges] = {}

    async def advanced(
        self, db: DbConnection, state: UUID, with_gaps: Set[int], upstreams: Iterable[int], downstreams: Set[int]
    ) -> "StoredEdges":
        """Return a copy for the state of a snapshot, in which only the summaries between these assets differ."""
        new = StoredEdges(state, with_gaps)
        new._by_asset = self._by_asset.copy()
        old = {asset: new._by_asset.pop(asset) for asset in new._by_asset.keys() & upstreams}
        new.weight = self.weight - sum(edges.weight() for edges in old.values())
        if len(downstreams) <= _MAX_UPDATED_READERS:
            columns = {asset: edges.by_column for asset, edges in old.items()}
            for asset, changed in (await StoredEdges(state, with_gaps, downstreams).read(db, columns)).items():
                new._put(asset, old[asset].updated(downstreams, changed))
        return new

    async def read(self, db: DbConnection, columns: Columns) -> dict[int, ValueEdges]:
        """Return the edges of at least these columns."""
        known = self._by_asset
        missing = [
            (asset, name)
            for asset, names in columns.items()
            for name in names
            if asset not in known or name not in known[asset].by_column
        ]
        found: dict[int, tuple[list[str], list[EncodedEdge]]] = {}
        for asset, name in missing:
            found.setdefault(asset, ([], []))[0].append(name)
        for row in await queries.summaries.carrying(
            db,
            columns=[(asset, name.encode()) for asset, name in missing],
            with_gaps=list(self.with_gaps),
            within=self.within,
        ):
            found[row[0]][1].append(row[1:])
        async for asset, (names, encoded) in cooperative_iter(found.items()):
            edges = ValueEdges.of(names, encoded)
            if earlier := known.get(asset):
                edges = ValueEdges({**earlier.by_column, **edges.by_column}, edges.uncertain)
                self.weight -= earlier.weight()
            self._put(asset, edges)
        return {asset: known[asset] for asset in columns}

    def _put(self, asset: int, edges: ValueEdges) -> None:
        self._by_asset[asset] = edges
        self.weight += edges.weight()


class ValueEdgeCache:
    """Holds the `StoredEdges` of the state that a process saw last."""

    def __init__(self) -> None:
        self._latest = StoredEdges(None, set())

    async def for_snapshot(self, db: DbConnection, with_gaps: Set[int]) -> StoredEdges:
        """Return the edges that hold in a snapshot, in which these assets have gaps."""
        kept = self._latest
        ((state, is_known, upstreams, downstreams),) = await queries.summaries.changes_since(
            db, state=kept.state, readers=list(with_gaps ^ kept.with_gaps) if kept.state else []
        )
        if not is_known or kept.weight > _MAX_WEIGHT:
            kept = StoredEdges(state, with_gaps)
        elif (state, with_gaps) != (kept.state, kept.with_gaps):
            kept = await kept.advanced(db, state, with_gaps, upstreams, set(downstreams))
        self._latest = kept
        return kept
