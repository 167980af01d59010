"""Summarise connections for the SQL views, and read the summaries for a walk that follows values.

A summary is made from the `Connection` that the API gives, so the two cannot follow different rules.
"""

from collections.abc import Collection, Hashable, Sequence, Set
from datetime import UTC, datetime, timedelta
from typing import Any, Self

import msgspec

from headwater.backend.query.cache import CachedSnapshot
from headwater.backend.query.connections import connections_by_pair
from headwater.backend.query.evidence_reader import EvidenceFilter, EvidenceReader
from headwater.backend.query.incoming_evidence import Pair, incoming_evidence
from headwater.backend.query.value_edges import Columns, StoredEdges, ValueEdges
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.encoding import encode
from headwater.backend.store.queries.summaries import ConnectionSummary, WatchRow
from headwater.model.documents import Connection
from headwater.model.value_flows import is_only_dependency, lacks_field_lineage, value_flow, value_paths
from headwater_parsers.names import replace_nul

_MIN_RECHECK, _MAX_RECHECK = timedelta(minutes=1), timedelta(days=1)
_PAIR_BATCH_SIZE = 5000


def summarise(connection: Connection) -> ConnectionSummary:
    """Return the row that stands for a connection, which must have been read with its fields."""
    flows, fields = [], []
    for f in connection.fields or ():
        if paths := value_paths(f, connection.fields or ()):
            flows.append(value_flow(f, paths))
        sources = None if f.sources == connection.sources else f.sources
        fields.append(
            (f.upstream, f.downstream, f.kind, f.subtype, f.expression, f.stale, bool(paths), sources, f.paths)
        )
    return ConnectionSummary(
        int(connection.upstream),
        int(connection.downstream),
        connection.stale,
        connection.inferred,
        bool(connection.fields_known),
        not is_only_dependency(connection),
        lacks_field_lineage(connection),
        encode(flows) if flows else b"",
        _as_json(connection.sources),
        _as_json(fields),
    )


def _as_json(value: object) -> str:
    """Postgres cannot read JSON that holds a NUL, and one such row would fail every query that meets it."""

    def cleaned(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: cleaned(member) for key, member in part.items()}
        return (
            list(map(cleaned, part)) if isinstance(part, list) else replace_nul(part) if isinstance(part, str) else part
        )

    encoded = msgspec.json.encode(value)
    return (msgspec.json.encode(cleaned(msgspec.json.decode(encoded))) if b"\\u0000" in encoded else encoded).decode()


async def summarise_tables(db: DbConnection, tables: Sequence[int]) -> tuple[list[ConnectionSummary], list[WatchRow]]:
    """Return the summaries of all connections into these tables, and what could change them without any new claim."""
    incoming = await incoming_evidence(db, tables, fields=True)
    pairs = [(upstream, table) for table in tables for upstream in incoming[table].by_upstream]
    reader = await EvidenceReader.read(db, pairs, EvidenceFilter(), fields=True)
    connections = await reader.connections(pairs)
    watches = [WatchRow(table) for table in tables if len(incoming[table].templates) > 1]
    now = datetime.now(UTC)
    for table, is_proved in reader.proofs.by_table().items():
        templates = [reader.templates[t] for t in incoming[table].templates if t in reader.templates]
        watches += (WatchRow(table, row["origin"]) for row in templates if row["namespace"] is not None)
        if not is_proved:
            quiet = now - max(row["last_seen"] for row in templates)
            watches.append(WatchRow(table, None, now + min(max(quiet / 4, _MIN_RECHECK), _MAX_RECHECK)))
    return list(map(summarise, connections.values())), watches


class SummaryReader:
    """Reads summaries for one request. Any that is out of date is made anew, so the answers never lag."""

    def __init__(self, db: DbConnection, stored: StoredEdges, outdated: Set[int] | None) -> None:
        self._db, self._stored = db, stored
        self._outdated = outdated  # the downstream assets whose stored summaries do not hold; None means all
        self._fresh: dict[int, list[ConnectionSummary]] = {}  # by upstream asset

    @classmethod
    async def open(cls, db: DbConnection, within: Set[int] | None = None) -> Self:
        """Return a reader of all connections, or only of those into the assets `within`."""
        with_gaps = set(await queries.summaries.all_assets_hiding_fields(db))
        if within is None and not db.as_of and isinstance(db, CachedSnapshot):
            stored = await db.cache.value_edges.for_snapshot(db, with_gaps)
        else:
            stored = StoredEdges(None, with_gaps, within)
        return cls(db, stored, None if db.as_of else set(await queries.summaries.outdated_tables(db)))

    async def version(self) -> Hashable | None:
        """Return a value under which results may be cached, or None while some summaries are out of date."""
        return tuple(await queries.summaries.version(self._db) or ()) if self._outdated == set() else None

    async def value_edges(self, columns: Columns) -> dict[int, ValueEdges]:
        """Return the edges that pass on the values of these columns, or may do so."""
        if (outdated := self._outdated) is None:
            await self._summarise_outdated(columns.keys())
            return {asset: self._fresh_edges(asset, names) for asset, names in columns.items()}
        found = await self._stored.read(self._db, columns)
        if outdated:
            await self._summarise_outdated(columns.keys())
            for asset, names in columns.items():
                if self._fresh[asset] or found[asset].lead_into(outdated, names):
                    found[asset] = found[asset].updated(outdated, self._fresh_edges(asset, names))
        return found

    async def passing_any_value(self, assets: Set[int], *, stale: bool) -> list[Pair]:
        """Return the connections out of these assets that pass on some field's values or may do so, in order."""
        found: list[Pair] = []
        if self._outdated is not None:
            rows = await queries.summaries.passing_any_value(
                self._db, assets=assets, with_gaps=list(self._stored.with_gaps), stale=stale, within=self._stored.within
            )
            found = [(up, down) for up, down in rows if down not in self._outdated]
        await self._summarise_outdated(assets)
        found += [
            (asset, one.downstream)
            for asset in assets
            for one in self._fresh[asset]
            if (self._is_uncertain(one) or (one.value_flows and asset != one.downstream)) and (stale or not one.stale)
        ]
        return sorted(found)

    def _is_uncertain(self, summary: ConnectionSummary) -> bool:
        is_unknown = summary.lacks_fields or summary.downstream in self._stored.with_gaps
        return is_unknown and summary.reads and summary.upstream != summary.downstream

    def _fresh_edges(self, asset: int, columns: Collection[str]) -> ValueEdges:
        fresh = self._fresh[asset]
        return ValueEdges.of(
            columns, ((s.downstream, s.value_flows, s.stale, s.inferred, self._is_uncertain(s)) for s in fresh)
        )

    async def _summarise_outdated(self, assets: Set[int]) -> None:
        """Put in `_fresh` a new summary of each connection out of these assets whose stored one does not hold."""
        new = assets - self._fresh.keys()
        pairs = await self._outdated_pairs(new) if new and self._outdated != set() else []
        self._fresh |= {asset: [] for asset in new}
        for start in range(0, len(pairs), _PAIR_BATCH_SIZE):
            batch = pairs[start : start + _PAIR_BATCH_SIZE]
            connections = await connections_by_pair(self._db, batch, EvidenceFilter(self._db.as_of), fields=True)
            for (upstream, _), connection in connections.items():
                self._fresh[upstream].append(summarise(connection))

    async def _outdated_pairs(self, assets: Set[int]) -> list[Pair]:
        db, outdated, within = self._db, self._outdated, self._stored.within
        if outdated is not None and len(outdated) < len(assets):
            rows = await queries.connections.upstream_of(db, assets=outdated, as_of=None)
        else:
            rows = await queries.connections.downstream_of(db, assets=assets, as_of=db.as_of)
        own = await queries.connections.with_own_evidence(db, assets=assets if outdated is None else assets & outdated)
        pairs = [(up, down) for up, down in rows if up in assets] + [(asset, asset) for asset in own]
        readers = {down for _, down in pairs if outdated is None or down in outdated}
        readers = readers if within is None else readers.intersection(within)
        return [pair for pair in pairs if pair[1] in readers]
