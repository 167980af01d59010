"""Work out what assets were at the past time that a snapshot answers for.

Only today's assets are stored. Those whose claims may have been different are computed again by the writer's own code,
from the claims of that time.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict

from headwater.backend.compute.assets import ComputedAsset, compute_assets
from headwater.backend.query.cache import CachedSnapshot, cached_per_revision, check_graph_size
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.queries.search import search_text
from headwater.backend.store.registry import load_datastores

_CHUNK_SIZE = 2000


class Connectivity(NamedTuple):
    """The columns of `asset` that follow from the connections."""

    upstream_count: int
    downstream_count: int
    feeds_tier_1: bool


class PastAssets:
    """The assets at one past time, read on demand. Each part is read once in a request."""

    def __init__(self, db: DbConnection, as_of: datetime) -> None:
        self._db, self._as_of = db, as_of
        self._recomputed: dict[int, ComputedAsset] = {}
        self._checked: set[int] = set()  # the assets that are either recomputed or known to be the same as today
        self._connectivity: dict[int, Connectivity] = {}
        self._all_changes: dict[int, dict[str, Any]] | None = None
        self._whole_graph: tuple[list[int], list[int], set[int]] | None = None

    async def recomputed(self, ids: Collection[int]) -> dict[int, ComputedAsset]:
        """Return those of these assets that may have been different. What is stored holds for the others."""
        if self._all_changes is None and (new := set(ids) - self._checked):
            await self._recompute(await queries.past.changed_among(self._db, ids=new))
            self._checked |= new
        return {asset: self._recomputed[asset] for asset in ids if asset in self._recomputed}

    async def connectivity(self, ids: Collection[int]) -> dict[int, Connectivity]:
        """Return how many connections each of these assets had, and whether it fed tier 1."""
        if new := set(ids) - self._connectivity.keys():
            feeding = await self._feeding_tier_1(new)
            for asset, upstream_count, downstream_count in await queries.past.count_connections(self._db, ids=new):
                self._connectivity[asset] = Connectivity(upstream_count, downstream_count, asset in feeding)
        return {asset: self._connectivity[asset] for asset in ids}

    async def whole_graph(self) -> tuple[list[int], list[int], set[int]]:
        """Return the upstream and downstream ends of all connections, and the assets of tier 1."""
        if self._whole_graph is None:
            ((upstreams, downstreams, today),) = await queries.connections.whole_graph(self._db, as_of=self._as_of)
            tier_1 = await self._in_tier_1(await queries.past.ever_in_tier_1(self._db), today)
            self._whole_graph = upstreams, downstreams, tier_1
        return self._whole_graph

    async def changes(self, ids: Collection[int] | None) -> dict[int, dict[str, Any]]:
        """Return the columns that may differ from what is stored, for these assets or for all."""
        if ids is None:
            if self._all_changes is None:
                self._all_changes = await self._read_all_changes()
            return self._all_changes
        if self._all_changes is not None:
            return {asset: self._all_changes[asset] for asset in ids if asset in self._all_changes}
        return _as_columns(await self.recomputed(ids), await self.connectivity(ids))

    async def _recompute(self, ids: Iterable[int]) -> None:
        if new := sorted(set(ids) - self._recomputed.keys()):
            datastores = await load_datastores(self._db)
            for start in range(0, len(new), _CHUNK_SIZE):
                chunk = new[start : start + _CHUNK_SIZE]
                self._recomputed |= await compute_assets(self._db, chunk, datastores, as_of=self._as_of)

    async def _read_all_changes(self) -> dict[int, dict[str, Any]]:
        await check_graph_size(self._db)
        await self._recompute(await queries.past.all_changed(self._db))
        upstreams, downstreams, tier_1 = await self.whole_graph()
        upstream_counts, downstream_counts = Counter(downstreams), Counter(upstreams)
        feeding = _upstream_of(tier_1, zip(upstreams, downstreams, strict=True))
        different = {}
        (stored,) = await queries.past.stored_connectivity(self._db)
        for asset, *today in zip(*stored, strict=True):
            then = self._connectivity[asset] = Connectivity(
                upstream_counts[asset], downstream_counts[asset], asset in feeding
            )
            if then != tuple(today):
                different[asset] = then
        return _as_columns(self._recomputed, different)

    async def _in_tier_1(self, candidates: Collection[int], in_tier_1_today: Collection[int]) -> set[int]:
        recomputed = await self.recomputed(candidates)
        unchanged = set(in_tier_1_today).intersection(candidates) - recomputed.keys()
        return unchanged | {asset for asset, computed in recomputed.items() if computed.columns.tier == 1}

    async def _feeding_tier_1(self, ids: set[int]) -> set[int]:
        """Walk downstream from these assets, but only along connections that lead to tier 1 at some time.

        Everything can be downstream of a hub, and most of it leads nowhere.
        """
        db = self._db

        async def read_routes() -> tuple[set[int], list[int]]:
            targets = await queries.past.ever_in_tier_1(db)
            return set(targets), await queries.past.ever_upstream_of(db, ids=targets) or []

        targets, on_route = await cached_per_revision(db, "routes to tier 1", read_routes, lambda found: len(found[1]))
        rows = await queries.past.connections_downstream(db, ids=ids.intersection(on_route), within=on_route)
        reached = targets.intersection(down for _, down, _ in rows)
        tier_1 = await self._in_tier_1(reached, {down for _, down, tier in rows if tier == 1})
        return _upstream_of(tier_1, ((up, down) for up, down, _ in rows))


def past_assets(db: DbConnection) -> PastAssets | None:
    """Return the assets at the connection's time, or None if it answers for the present."""
    if db.as_of is None:
        return None
    memo = db.memo if isinstance(db, CachedSnapshot) else {}
    past: PastAssets = memo.setdefault((PastAssets, db.as_of), PastAssets(db, db.as_of))
    return past


async def past_columns(db: DbConnection, ids: Collection[int] | None = None) -> str | None:
    """Return the argument of the SQL function `assets_at`, for a query that reads these assets or any asset."""
    past = past_assets(db)
    return msgspec.json.encode(await past.changes(ids)).decode() if past else None


def _as_columns(
    recomputed: dict[int, ComputedAsset], connectivity: dict[int, Connectivity]
) -> dict[int, dict[str, Any]]:
    changes = {asset: counts._asdict() for asset, counts in connectivity.items()}
    for asset, computed in recomputed.items():
        _, names, fields, tags = search_text(asset, computed.columns, computed.detail)
        changes.setdefault(asset, {}).update(
            asdict(computed.columns), owners=msgspec.Raw(computed.columns.owners), names=names, fields=fields, tags=tags
        )
    return changes


def _upstream_of(targets: Iterable[int], connections: Iterable[tuple[int, int]]) -> set[int]:
    """Return the assets from which one or more of these connections lead to a target."""
    upstreams: dict[int, list[int]] = {}
    for up, down in connections:
        upstreams.setdefault(down, []).append(up)
    found: set[int] = set()
    pending = list(targets)
    while pending:
        direct = upstreams.pop(pending.pop(), [])
        found.update(direct)
        pending += direct
    return found
