"""Cache query results in memory, for as long as Postgres confirms that the graph has not changed under them.

A repeated run or statement, which only moves dates, invalidates nothing, so whoever keeps a date in a cached value must
check it on each read. Requests share the cached values, and must not change what another may be using.

The cache travels with the connection: `CachingDatabase.snapshot()` hands out a `CachedSnapshot`. Query functions call
`cached`, `maintained` and `cached_per_asset` with whichever connection they were given, and any other connection
bypasses the cache.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterable, Mapping, Set
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from uuid import UUID
from weakref import WeakValueDictionary

from cachetools import LRUCache

from headwater.backend.cache import WeightedCache
from headwater.backend.compute.sql_workers import SqlWorkerPool
from headwater.backend.query.long_reads import check_size
from headwater.backend.query.value_edges import ValueEdgeCache
from headwater.backend.store import queries
from headwater.backend.store.database import Database, DbConnection
from headwater.model.settings import Limits

T = TypeVar("T")
# Makes a value from an earlier one and the assets that have changed since, or from nothing if given None for both.
Update = Callable[[T | None, Set[int] | None], Awaitable[T]]

# A result's weight is the number of assets and connections in it.
_MIN_RESULT_WEIGHT = 500
_MAX_TOTAL_RESULT_WEIGHT = 600_000
_MAX_PER_ASSET_BYTES = 120 * 2**20
_MAX_VARIANTS = 2  # of one maintained value
_MAX_EARLIER_VERSIONS = 4


@dataclass(frozen=True)
class _GraphVersion:
    """Identifies the state of the graph that a snapshot sees."""

    epoch: UUID | None = None  # revision numbers can be compared only within one epoch
    revision: int = 0
    state: UUID | None = None  # unique to this revision, whereas its number can be used again after a failover
    topology: str = ""  # changes whenever the assets, connections or datastores do
    assets: int = 0  # how many are live

    def is_same_state(self, other: "_GraphVersion") -> bool:
        return (self.epoch, self.state) == (other.epoch, other.state)


@dataclass(frozen=True)
class _Maintained:
    """A value, with its own version and a few earlier ones. Each has the assets that differ between it and the value.

    The earlier ones let a snapshot that began just before the last update go back, and not start from nothing.
    """

    value: Any
    versions: list[tuple[_GraphVersion, Set[int]]]


class QueryCache:
    """The cached results of one server process: those computed from many assets, and those about a single asset."""

    def __init__(self) -> None:
        self._results: WeightedCache[Hashable, Any] = WeightedCache(_MAX_TOTAL_RESULT_WEIGHT)
        self._result_locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        self._maintained: dict[str, LRUCache[Hashable, _Maintained]] = {}  # by name, then by variant
        self._per_asset: dict[Hashable, dict[int, Any]] = {}  # by kind of value, then by asset id
        self._per_asset_bytes = 0
        self._per_asset_version = _GraphVersion()
        self.value_edges = ValueEdgeCache()

    async def get_or_compute(
        self, db: "CachedSnapshot", key: Hashable, compute: Callable[[], Awaitable[T]], weigh: Callable[[T], int]
    ) -> T:
        """Return the result for `key`. Concurrent requests for a missing result wait while the first computes it."""
        key = (await self.version_of(db)).topology, key
        async with self._result_locks.setdefault(key, asyncio.Lock()):
            result: T | None = self._results.get(key)
            if result is None:
                result = await compute()
                self._results.put(key, result, max(weigh(result), _MIN_RESULT_WEIGHT))
        return result

    async def get_or_update(self, db: "CachedSnapshot", name: str, variant: Hashable, update: Update[T]) -> T:
        """Return the value for the snapshot's version. Concurrent requests wait while the first updates it."""
        version, variants = await self.version_of(db), self._maintained.setdefault(name, LRUCache(_MAX_VARIANTS))
        async with self._result_locks.setdefault((name, variant), asyncio.Lock()):
            kept = variants.get(variant)
            if kept and version.is_same_state(kept.versions[0][0]):
                return cast("T", kept.value)
            changed = await _changes_between(db, kept, version) if kept else None
            if kept and changed is not None:
                value = await update(kept.value, changed)
                earlier = [(one, assets | changed) for one, assets in kept.versions[:_MAX_EARLIER_VERSIONS]]
            else:
                del kept  # so that the old value and the new one are not in memory together
                variants.pop(variant, None)
                value, earlier = await update(None, None), []
            variants[variant] = _Maintained(value, [(version, set()), *earlier])
            return value

    async def get_or_read_per_asset(
        self,
        db: "CachedSnapshot",
        kind: Hashable,
        assets: set[int],
        read: Callable[[list[int]], Awaitable[Mapping[int, T]]],
        estimate_bytes: Callable[[T], int],
    ) -> dict[int, T]:
        """Return a value for each asset. A snapshot of another version than the cache's neither reads nor fills it."""
        version = await self.version_of(db)
        entries = self._per_asset.get(kind, {}) if version.is_same_state(self._per_asset_version) else {}
        values = {asset: entries[asset] for asset in assets if asset in entries}
        if len(values) < len(assets):
            values |= (new := await read(list(assets - values.keys())))
            if version.is_same_state(self._per_asset_version):  # another request may have advanced it during the read
                self._put_per_asset(kind, new, sum(map(estimate_bytes, new.values())))
        return values

    def _put_per_asset(self, kind: Hashable, values: Mapping[int, Any], size_bytes: int) -> None:
        if size_bytes < _MAX_PER_ASSET_BYTES:
            if self._per_asset_bytes + size_bytes > _MAX_PER_ASSET_BYTES:
                self._evict_assets(None)
            self._per_asset.setdefault(kind, {}).update(values)
            self._per_asset_bytes += size_bytes

    def _evict_assets(self, assets: list[int] | None) -> None:
        """Drop the values of these assets, or of all assets if given None."""
        if assets is None:
            self._per_asset, self._per_asset_bytes = {}, 0
            return
        for entries in self._per_asset.values():
            for asset in entries.keys() & assets:
                del entries[asset]

    async def version_of(self, db: "CachedSnapshot") -> _GraphVersion:
        """Read the snapshot's version once. If it is newer than the cache's, evict the assets that have changed."""
        if "version" not in db.memo:
            previous = self._per_asset_version
            ((*current, changed_assets),) = await queries.graph_stats.changes_since(
                db, revision=previous.revision, state=previous.state
            )
            db.memo["version"] = version = _GraphVersion(*current)
            is_older = version.epoch == previous.epoch and version.revision < previous.revision
            if self._per_asset_version is previous and not is_older and not version.is_same_state(previous):
                self._evict_assets(changed_assets if version.epoch == previous.epoch else None)
                self._per_asset_version = version
                if version.topology != previous.topology:
                    self._results = WeightedCache(_MAX_TOTAL_RESULT_WEIGHT)
        return cast("_GraphVersion", db.memo["version"])


async def _changes_between(db: DbConnection, kept: _Maintained, version: _GraphVersion) -> Set[int] | None:
    """Return the assets that may differ between a value and the snapshot, or None if that is not known."""
    for earlier, differing in kept.versions:
        if earlier.is_same_state(version):
            return differing
        if earlier.epoch == version.epoch and earlier.revision < version.revision:
            ((*_, changed),) = await queries.graph_stats.changes_since(
                db, revision=earlier.revision, state=earlier.state
            )
            return None if changed is None else {*differing, *changed}
    return None


class CachedSnapshot(DbConnection):
    """A snapshot that may use a cache. Only a snapshot can, because all its queries see one version of the graph.

    It also carries what an answer about the past needs in order to parse SQL against the schemas of that time.
    """

    def __init__(self, snapshot: DbConnection, cache: QueryCache, sql_workers: SqlWorkerPool, limits: Limits) -> None:
        super().__init__(snapshot.raw)
        self.cache, self.sql_workers, self.limits = cache, sql_workers, limits
        self.memo: dict[Hashable, Any] = {}  # what this request has read so far, shared with the results of `at`


class CachingDatabase(Database):
    """A database whose snapshots carry a `QueryCache`. Its other connections and transactions do not."""

    def __init__(self, database: Database, cache: QueryCache, sql_workers: SqlWorkerPool, limits: Limits) -> None:
        super().__init__(database.pool, database.acquire_timeout)
        self._database, self._cache, self._sql_workers, self._limits = database, cache, sql_workers, limits

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[CachedSnapshot]:
        async with self._database.snapshot() as db:
            yield CachedSnapshot(db, self._cache, self._sql_workers, self._limits)


async def cached(
    db: DbConnection,
    key: Hashable,
    compute: Callable[[], Awaitable[T]],
    weigh: Callable[[T], int],
) -> T:
    """Return a result that depends on many assets and connections, and cache it until any of them changes.

    `weigh` counts the assets and connections in the result. A result for a past time is never cached, because it
    depends on dates.
    """
    if db.as_of or not isinstance(db, CachedSnapshot):
        return await compute()
    return await db.cache.get_or_compute(db, key, compute, weigh)


async def maintained(db: DbConnection, name: str, update: Update[T], *, variant: Hashable = None) -> T:
    """Return a value about the whole graph, which is kept and brought up to date as assets change.

    `update` must leave the old value as it is, because other requests may be using it. `variant` stands for whatever
    else the value depends on. A value for a past time is made from nothing, once in a request.
    """
    if not isinstance(db, CachedSnapshot):
        return await update(None, None)
    if (key := (name, variant, db.as_of)) not in db.memo:
        db.memo[key] = await (update(None, None) if db.as_of else db.cache.get_or_update(db, name, variant, update))
    return cast("T", db.memo[key])


async def check_graph_size(db: DbConnection) -> None:
    """Raise `LongRead` if the current request may not go on to read the whole graph."""
    if isinstance(db, CachedSnapshot):
        check_size((await db.cache.version_of(db)).assets)


async def cached_per_revision(
    db: DbConnection, key: Hashable, compute: Callable[[], Awaitable[T]], weigh: Callable[[T], int]
) -> T:
    """Return a result that holds for all times, and cache it until any claim changes, even a retired one."""
    if not isinstance(db, CachedSnapshot):
        return await compute()
    return await db.cache.get_or_compute(db, (key, (await db.cache.version_of(db)).state), compute, weigh)


async def cached_per_asset(
    db: DbConnection,
    kind: Hashable,
    assets: Iterable[int],
    read: Callable[[list[int]], Awaitable[Mapping[int, T]]],
    estimate_bytes: Callable[[T], int],
) -> dict[int, T]:
    """Return a value for each asset, in no particular order. `read` is called with the assets that are not cached.

    An asset's value stays cached until that asset's claims, connections or evidence change. It is shared between all
    times, so `read` must not depend on `db.as_of`.
    """
    unique_assets = set(assets)
    check_size(len(unique_assets))
    if isinstance(db, CachedSnapshot):
        return await db.cache.get_or_read_per_asset(db, kind, unique_assets, read, estimate_bytes)
    return dict(await read(list(unique_assets))) if unique_assets else {}
