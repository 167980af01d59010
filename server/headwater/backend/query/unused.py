"""List the tables that nothing reads, directly or through anything downstream.

Use spreads upstream from the tables that were read. Doubt then spreads in the same way from everything whose reads are
not known, such as a dashboard or a table in a datastore without history. What neither reaches is unused.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal

from msgspec import Meta

from headwater.backend.query.asset_sets import AssetGroups, Links, far_ends
from headwater.backend.query.assets import assets_by_id, datastore_named
from headwater.backend.query.cache import maintained
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.graph_view import GraphView
from headwater.backend.query.incoming_evidence import Pair
from headwater.backend.query.paging import Bigint, decode_cursor, split_page
from headwater.backend.query.whole_graph import whole_graph
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.registry import load_datastores
from headwater.model.datastores import Datastores
from headwater.model.documents import Asset, Page, Paging
from headwater.model.reads import ReadCoverage, TableWriter, UnusedTable, UnusedTables
from headwater_parsers.claims import FIELD_ONLY_GAP_CAUSES

# The types of asset that can only be read by a query.
_TABLE_TYPES = ("table", "view", "materialized_view", "dynamic_table", "stream")
_MIN_CHUNK = 200
_CAUSES_THAT_HIDE_NO_TABLE = (*FIELD_ONLY_GAP_CAUSES, "missing_field")


class UnusedQuery(Paging, frozen=True, kw_only=True):
    """Where to look, and for how many days a table must not have been read."""

    datastore: str | None = None
    days: Annotated[int, Meta(ge=1, le=3650)] = 90


@dataclass(frozen=True)
class _UseFacts:
    """What decides whether use spreads, apart from the reads themselves and from dates."""

    # The assets that exist, by datastore. None has those that are in no datastore or are not tables.
    tables: AssetGroups[int | None] = field(default_factory=AssetGroups)
    contested: Mapping[int, set[int]] = field(default_factory=dict)  # by table, the upstreams that may be stale
    dead_ends: Mapping[int, list[int]] = field(default_factory=dict)  # the templates that read it and feed nothing

    @classmethod
    async def of(cls, db: DbConnection) -> "_UseFacts":
        async def update(old: _UseFacts | None, changed: Set[int] | None) -> _UseFacts:
            old, ids, changed = old or cls(), None if changed is None else list(changed), changed or set()
            tables = await queries.read_counts.assets_by_datastore(db, table_types=_TABLE_TYPES, ids=ids)
            contested = {asset: one for asset, one in old.contested.items() if asset not in changed}
            for upstream, downstream in await queries.read_counts.contested_connections(db, ids=ids):
                contested.setdefault(downstream, set()).add(upstream)
            dead_ends = {asset: one for asset, one in old.dead_ends.items() if asset not in changed}
            for template, asset in await queries.read_counts.dead_ends(db, ids=ids):
                dead_ends.setdefault(asset, []).append(template)
            return cls(old.tables.replaced(changed, ((row[0], row[1]) for row in tables)), contested, dead_ends)

        return await maintained(db, "use", update)


@dataclass
class _Verdict:
    """The assets behind each part of the answer. `starts` pairs unread tables with the starts of their periods."""

    coverage: tuple[ReadCoverage, ...]
    starts: Callable[[Iterable[int]], list[tuple[int, datetime]]] = lambda _: []
    unused: Set[int] = frozenset()
    undecided: Set[int] = frozenset()
    with_gaps: Set[int] = frozenset()


async def list_unused(db: DbConnection, query: UnusedQuery) -> UnusedTables:
    """Return one page of the unused tables, in order of id."""
    after, verdict = decode_cursor(query.cursor, Bigint, 0), await _judge(db, query)
    unused, found = sorted(verdict.unused), list[int]()
    start, size = bisect_right(unused, after), max(query.limit + 1, _MIN_CHUNK)
    while start < len(unused) and len(found) <= query.limit:
        found += sorted(await queries.read_counts.old_enough(db, assets=verdict.starts(unused[start : start + size])))
        start, size = start + size, 2 * size
    page, next_cursor = split_page(found, query.limit, int)
    last_reads = dict(map(tuple, await queries.read_counts.last_reads(db, assets=page)))
    items = {id: UnusedTable(asset, last_reads.get(id), []) for id, asset in (await assets_by_id(db, page)).items()}
    for asset, source, name, namespace, origin, user, seen in await queries.read_counts.writers(
        db, assets=verdict.starts(page)
    ):
        job = None if namespace is None else origin.hex()
        items[asset].jobs.append(TableWriter(source, name, namespace, job, user, seen))
    return UnusedTables(
        list(items.values()), query.days, verdict.coverage, len(verdict.undecided), len(verdict.with_gaps), next_cursor
    )


async def list_counted(db: DbConnection, count: Literal["undecided", "gaps"], query: UnusedQuery) -> Page[Asset]:
    """Return one page of the assets behind one of the counts of `list_unused`, in order of id."""
    after, verdict = decode_cursor(query.cursor, Bigint, 0), await _judge(db, query)
    later = sorted(id for id in (verdict.with_gaps if count == "gaps" else verdict.undecided) if id > after)
    page, next_cursor = split_page(later[: query.limit + 1], query.limit, int)
    return Page(list((await assets_by_id(db, page)).values()), next_cursor)


async def _judge(db: DbConnection, query: UnusedQuery) -> _Verdict:
    datastores = await load_datastores(db)
    wanted = [(await datastore_named(db, query.datastore)).name] if query.datastore else sorted(datastores.by_name)
    known = {name: period for name, *period in await queries.read_counts.coverage(db, datastores=datastores.by_name)}
    coverage = {name: _coverage(name, query.days, *known.get(name, (None, None, 0))) for name in datastores.by_name}
    since = {datastores.by_name[name].id: one.unread_since for name, one in coverage.items() if one.unread_since}
    wanted_coverage = tuple(coverage[name] for name in wanted)
    listed = since.keys() & {datastores.by_name[name].id for name in wanted}
    if not listed or await queries.progress.incomplete_reason(db):
        return _Verdict(wanted_coverage)

    graph, facts = await whole_graph(db), await _UseFacts.of(db)

    def since_of(asset: int) -> date:
        return since[int(graph.locations[asset])]

    def with_start(assets: Iterable[int]) -> list[tuple[int, datetime]]:
        return [(asset, datetime.combine(since_of(asset), time.min, UTC)) for asset in assets]

    spread = _UpstreamSpread(db, graph.upstreams, facts.contested)
    (read,) = await queries.read_counts.read_assets(db, datastores=since.items())
    # Work that is no plain read and feeds no known table, such as an export, uses a table too.
    exported = facts.tables.where(since.__contains__).intersection(facts.dead_ends) - await spread.run(read)
    templates = set(far_ends(facts.dead_ends, exported))
    last_runs = dict(map(tuple, await queries.read_counts.last_runs(db, templates=templates)))
    used = (one for one in exported if any(last_runs.get(t, date.min) >= since_of(one) for t in facts.dead_ends[one]))
    unread = facts.tables.where(listed.__contains__) - await spread.run(used)
    unobserved = facts.tables.where(lambda datastore: datastore not in since)
    perhaps_used = await spread.run([*unobserved, *await _perhaps_read(db, datastores, since)])
    hiding = await queries.read_counts.assets_hiding_inputs(db, harmless_causes=_CAUSES_THAT_HIDE_NO_TABLE)
    return _Verdict(
        wanted_coverage, with_start, unread - perhaps_used, unread & perhaps_used, perhaps_used.intersection(hiding)
    )


def _coverage(datastore: str, days: int, first: date | None, last: date | None, days_with_reads: int) -> ReadCoverage:
    """The period ends with the last known read, so that days which were not collected never count as quiet ones."""
    today, since, reason = datetime.now(UTC).date(), None, None
    if not (first and last):
        reason = "Its query history has no reads."
    elif (today - last).days > days:
        reason = f"Its query history has no reads after {last}."
    elif (since := min(last, today) - timedelta(days)) < first:
        since, reason = None, f"Its reads are known only from {first} to {last}, which is less than {days} days."
    return ReadCoverage(datastore, first, last, days_with_reads, since, reason)


async def _perhaps_read(db: DbConnection, datastores: Datastores, since: Mapping[int, date]) -> list[int]:
    """Find the tables that a read may have meant by a wildcard, or by a name that could not be completed."""
    rows = await queries.read_counts.unplaced_names(db, since=min(since.values()))
    names = [
        (id, name)
        for id, first_day in since.items()
        for namespaces in [datastores.related_namespaces(datastores.by_id[id].namespaces)]
        for namespace, name, day in rows
        if namespace in namespaces and day >= first_day
    ]
    return await queries.read_counts.tables_ending_in(db, names=names)


class _UpstreamSpread:
    """Marks the assets upstream of some others, across connections that are not stale.

    The shared walk reads one hop at a time, which is too slow for the whole graph. Here only the few connections that
    may be stale, and that would mark something new, are examined.
    """

    def __init__(self, db: DbConnection, upstreams: Links, contested: Mapping[int, set[int]]) -> None:
        self._graph_view, self._upstreams, self._contested = GraphView(db, EvidenceFilter()), upstreams, contested
        self._marked: set[int] = set()

    async def run(self, starts: Iterable[int]) -> set[int]:
        """Mark these assets and all that feed them. Returns everything that has been marked so far."""
        marked, upstreams, contested = self._marked, self._upstreams, self._contested
        frontier, doubtful = set(starts) - marked, list[Pair]()
        while frontier:
            marked |= frontier
            reached = set(far_ends(upstreams, frontier.difference(contested)))
            for asset in frontier & contested.keys():
                reached.update(set(upstreams.get(asset, ())) - contested[asset])
                doubtful += ((upstream, asset) for upstream in contested[asset])
            if not (frontier := reached - marked):
                connections = await self._graph_view.describe(pair for pair in doubtful if pair[0] not in marked)
                frontier, doubtful = {int(one.upstream) for one in connections if not one.stale}, []
        return marked
