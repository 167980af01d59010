"""Read the connections around assets on demand, as one filter on their evidence selects them."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import chain, filterfalse
from operator import itemgetter
from typing import Literal

from headwater.backend.query.cache import cached_per_asset
from headwater.backend.query.connections import connections_by_pair
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.incoming_evidence import Pair
from headwater.backend.query.walk_edges import WalkEdge, walk_edge
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.model.documents import Connection
from headwater.model.value_flows import is_only_dependency

Direction = Literal["upstream", "downstream"]
# A field or a member of one, in lower case. `ROWS` is the rows but no field, and None is all fields.
FollowedField = str | None

_PAIR_BATCH_SIZE = 5000  # bounds the evidence that is held in memory


class GraphView:
    """The graph as one `EvidenceFilter` selects it, read on demand. Walks that share a view read each part once."""

    def __init__(self, db: DbConnection, evidence_filter: EvidenceFilter, *, fields: bool = False) -> None:
        self.db, self.evidence_filter, self._fields = db, evidence_filter, fields
        self.connections: dict[Pair, Connection] = {}
        self.has_gap: dict[int, bool] = {}
        self._pairs: dict[Direction, dict[int, list[Pair]]] = {"upstream": {}, "downstream": {}}

    async def pairs(self, direction: Direction, assets: Iterable[int]) -> list[Pair]:
        """Return the connections that lead on from these assets, ordered by asset id and then by the far end."""
        known, assets, read = self._pairs[direction], sorted(assets), partial(self._read_pairs, direction)
        if new := [asset for asset in assets if asset not in known]:
            if self.evidence_filter == EvidenceFilter():
                known |= await cached_per_asset(self.db, direction, new, read, lambda pairs: 150 + 130 * len(pairs))
            else:
                known |= await read(new)
        return list(chain.from_iterable(map(known.__getitem__, assets)))

    async def _read_pairs(self, direction: Direction, assets: list[int]) -> dict[int, list[Pair]]:
        pairs_by_asset: dict[int, list[Pair]] = {asset: [] for asset in assets}
        query = queries.connections.upstream_of if direction == "upstream" else queries.connections.downstream_of
        for up, down in await query(
            self.db, assets=assets, as_of=self.evidence_filter.as_of, source=self.evidence_filter.source
        ):
            pairs_by_asset[down if direction == "upstream" else up].append((up, down))
        return {asset: sorted(pairs) for asset, pairs in pairs_by_asset.items()}

    async def own_connections(self, assets: Iterable[int]) -> dict[int, Connection]:
        """Return the connection from each of these assets to itself, for those that have one."""
        has_own = await cached_per_asset(self.db, "has_own_evidence", assets, self._read_has_own, lambda _: 80)
        connections = await self.describe((asset, asset) for asset in sorted(has_own) if has_own[asset])
        return {int(connection.upstream): connection for connection in connections}

    async def _read_has_own(self, assets: list[int]) -> dict[int, bool]:
        found = await queries.connections.with_own_evidence(self.db, assets=assets)
        return dict.fromkeys(assets, False) | dict.fromkeys(found, True)

    async def describe(self, pairs: Iterable[Pair]) -> list[Connection]:
        """Return the `Connection` of each pair that has one, and keep it in `connections`."""
        pairs = list(pairs)
        new = list(filterfalse(self.connections.__contains__, pairs))
        if len(new) > _PAIR_BATCH_SIZE:  # The connections into one asset are read together.
            new.sort(key=itemgetter(1))
        for offset in range(0, len(new), _PAIR_BATCH_SIZE):
            batch = new[offset : offset + _PAIR_BATCH_SIZE]
            self.connections |= await connections_by_pair(self.db, batch, self.evidence_filter, fields=self._fields)
        return list(filter(None, map(self.connections.get, pairs)))

    async def edges(self, pairs: list[Pair], followed: Mapping[int, Collection[FollowedField]]) -> dict[Pair, WalkEdge]:
        """Return at least those of the pairs across which the followed fields of their near ends lead, in order."""
        await self.describe(pairs)
        await self.find_gaps(down for _, down in pairs)
        return {
            pair: walk_edge(connection, has_gap=self.has_gap[pair[1]])
            for pair in pairs
            if (connection := self.connections.get(pair)) and not is_only_dependency(connection)
        }

    async def own_edges(self, assets: Iterable[int]) -> list[WalkEdge]:
        """Return the edge from each of these assets to itself, for those that have one."""
        return [walk_edge(connection, has_gap=False) for connection in (await self.own_connections(assets)).values()]

    async def find_gaps(self, assets: Iterable[int]) -> None:
        """Record in `has_gap` whether each of these assets has a gap that may hide some of its lineage."""
        new = {asset: False for asset in assets if asset not in self.has_gap}
        self.has_gap |= new | dict.fromkeys(await queries.gaps.assets_with_gaps(self.db, assets=new), True)
