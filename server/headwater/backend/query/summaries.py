"""Summarise connections for the SQL views, and read the summaries for a walk that follows values.

A summary is made from the `Connection` that the API gives, so the two cannot follow different rules.
"""

from collections.abc import Collection, Hashable, Sequence, Set
from datetime import UTC, datetime, timedelta
from typing import Any, Self

import msgspec
from msgspec import Struct

from headwater.backend.query.connections import connections_by_pair
from headwater.backend.query.evidence_reader import EvidenceFilter, EvidenceReader
from headwater.backend.query.incoming_evidence import Pair, incoming_evidence
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.encoding import encode
from headwater.backend.store.queries.summaries import ConnectionSummary, WatchRow
from headwater.model.documents import Connection
from headwater.model.value_flows import is_only_dependency, lacks_field_lineage, value_paths
from headwater_parsers.member_paths import MemberPath
from headwater_parsers.names import replace_nul

_MIN_RECHECK, _MAX_RECHECK = timedelta(minutes=1), timedelta(days=1)
_PAIR_BATCH_SIZE = 5000
ALL_COLUMNS = ""  # as a column for `SummaryReader.value_flows`, which finds it in every list of flows


class ValueFlow(Struct, frozen=True, array_like=True, gc=False):
    """A field connection that passes values on. A list of these is stored in `connection_summary.value_flows`."""

    upstream: str  # in lower case
    downstream: str
    subtype: str | None
    stale: bool
    paths: tuple[MemberPath, ...]


_decode_flows = msgspec.msgpack.Decoder(list[ValueFlow]).decode


def summarise(connection: Connection) -> ConnectionSummary:
    """Return the row that stands for a connection, which must have been read with its fields."""
    flows, fields = [], []
    for f in connection.fields or ():
        if paths := value_paths(f, connection.fields or ()):
            flows.append(ValueFlow(f.upstream.lower(), f.downstream or "", f.subtype, f.stale, f.paths and paths))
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

    def __init__(self, db: DbConnection, outdated: Set[int] | None, within: Set[int] | None) -> None:
        self._db, self._within, self._within_ids = db, within, None if within is None else list(within)
        self._outdated = outdated  # the downstream assets whose stored summaries do not hold; None means all
        self._fresh: dict[int, list[ConnectionSummary]] = {}  # by upstream asset
        self._with_gaps: set[int] | None = None
        # The assets whose stored summaries `value_flows` has read, and those summaries that pass on unknown fields.
        self._scanned: set[int] = set()
        self._passing_unknown: dict[Pair, bool] = {}  # each with whether it is stale

    @classmethod
    async def open(cls, db: DbConnection, within: Set[int] | None = None) -> Self:
        """Return a reader of all connections, or only of those into the assets `within`."""
        return cls(db, None if db.as_of else set(await queries.summaries.outdated_tables(db)), within)

    async def version(self) -> Hashable | None:
        """Return a value under which results may be cached, or None while some summaries are out of date."""
        return tuple(await queries.summaries.version(self._db) or ()) if self._outdated == set() else None

    async def value_flows(self, columns: Collection[tuple[int, str]]) -> list[tuple[Pair, list[ValueFlow]]]:
        """Return the flows of at least the connections that pass on these columns, ordered by their assets."""
        found, assets = [], {asset for asset, _ in columns}
        if self._outdated is not None:
            for up, down, flows, passes_unknown, stale in await queries.summaries.carrying(
                self._db,
                columns=[(asset, name.encode()) for asset, name in columns],
                with_gaps=list(await self._assets_with_gaps()),
                within=self._within_ids,
            ):
                if down not in self._outdated:
                    if flows:
                        found.append((up, down, flows))
                    if passes_unknown:
                        self._passing_unknown[up, down] = stale
            self._scanned |= assets
        fresh = await self._summarise_outdated(assets)
        found += [(one.upstream, one.downstream, one.value_flows) for one in fresh if one.value_flows]
        return [((up, down), _decode_flows(flows)) for up, down, flows in sorted(found)]

    async def passing_unknown_fields(self, assets: Set[int], *, or_any_value: bool, stale: bool) -> list[Pair]:
        """Return the connections out of these assets that may pass on fields which they do not list, in order."""
        with_gaps, found = await self._assets_with_gaps(), []
        if self._outdated is not None:
            scanned = set() if or_any_value else assets & self._scanned
            rows = await queries.summaries.passing_unknown_fields(
                self._db,
                assets=assets - scanned,
                with_gaps=list(with_gaps),
                or_any_value=or_any_value,
                stale=stale,
                within=self._within_ids,
            )
            found = [(up, down) for up, down in rows if down not in self._outdated]
            known = self._passing_unknown.items()
            found += (pair for pair, is_stale in known if pair[0] in scanned and (stale or not is_stale))
        found += [
            (one.upstream, one.downstream)
            for one in await self._summarise_outdated(assets)
            if one.upstream != one.downstream and one.reads and (stale or not one.stale)
            if one.lacks_fields or one.downstream in with_gaps or (or_any_value and one.value_flows)
        ]
        return sorted(found)

    async def _assets_with_gaps(self) -> set[int]:
        if self._with_gaps is None:
            self._with_gaps = set(await queries.summaries.all_assets_hiding_fields(self._db))
        return self._with_gaps

    async def _summarise_outdated(self, assets: Set[int]) -> list[ConnectionSummary]:
        if self._outdated == set():
            return []
        if new := assets - self._fresh.keys():
            db = self._db
            rows = await queries.connections.downstream_of(db, assets=new, as_of=db.as_of)
            outgoing: list[Pair] = [(up, down) for up, down in rows]
            outgoing += ((asset, asset) for asset in await queries.connections.with_own_evidence(db, assets=new))
            pairs = [
                (up, down)
                for up, down in outgoing
                if (self._outdated is None or down in self._outdated) and (self._within is None or down in self._within)
            ]
            self._fresh |= {asset: [] for asset in new}
            for start in range(0, len(pairs), _PAIR_BATCH_SIZE):
                batch = pairs[start : start + _PAIR_BATCH_SIZE]
                connections = await connections_by_pair(db, batch, EvidenceFilter(db.as_of), fields=True)
                for (upstream, _), connection in connections.items():
                    self._fresh[upstream].append(summarise(connection))
        return [summary for asset in assets for summary in self._fresh[asset]]
