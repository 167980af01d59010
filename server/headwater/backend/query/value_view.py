"""Give a walk that follows values the connections that it needs from their summaries.

Most readers of a table do not use any one column, and describing a connection from its evidence costs far more than
reading its summary.
"""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.incoming_evidence import Pair, connection_id
from headwater.backend.query.summaries import ALL_COLUMNS, SummaryReader
from headwater.backend.query.walk import FollowedField, GraphView
from headwater.backend.store.database import DbConnection
from headwater.model.documents import Connection, FieldConnection

_UNDATED = datetime.min.replace(tzinfo=UTC)


class ValueView(GraphView):
    """Today's graph, for downstream walks by value.

    A connection that is current and certain has only the field connections that were asked for, and no sources, dates
    or formulas. Any other is described in full.
    """

    def __init__(self, db: DbConnection, summaries: SummaryReader) -> None:
        super().__init__(db, EvidenceFilter(), fields=True)
        self._summaries = summaries
        self._columns: set[tuple[int, str]] = set()  # those whose flows have been read
        self._flows: dict[Pair, list[FieldConnection]] = {}
        self._in_full: set[Pair] = set()

    async def prepare_step(self, pairs: list[Pair], followed: Mapping[int, Collection[FollowedField]]) -> list[Pair]:
        columns = {
            (asset, ALL_COLUMNS if name is None else name.partition(".")[0])
            for asset, names in followed.items()
            for name in names
        }
        if columns := columns - self._columns:
            self._columns |= columns
            doubtful = set(await self._add_flows(columns))
            assets = {asset for asset, _ in columns}
            doubtful.update(await self._summaries.passing_unknown_fields(assets, or_any_value=False, stale=True))
            for pair in (doubtful := doubtful - self._in_full):
                self.connections.pop(pair, None)
            self._in_full |= doubtful
        pairs = [pair for pair in pairs if pair in self._flows or pair in self._in_full]
        await self.describe(filter(self._in_full.__contains__, pairs))
        return pairs

    async def _add_flows(self, columns: set[tuple[int, str]]) -> list[Pair]:
        """Add the flows out of these columns to their connections. Returns the pairs that have a stale one."""
        with_stale = []
        for pair, flows in await self._summaries.value_flows(columns):
            if (up := pair[0]) == pair[1] or pair in self._in_full:
                continue
            for flow in flows:
                if (up, flow.upstream.partition(".")[0]) in columns or (up, ALL_COLUMNS) in columns:
                    ends = flow.upstream, flow.downstream
                    field = FieldConnection(*ends, "direct", flow.subtype, None, False, [], flow.paths)
                    self._fields_of(pair).append(field)
                    if flow.stale:
                        with_stale.append(pair)
        return with_stale

    def _fields_of(self, pair: Pair) -> list[FieldConnection]:
        if (fields := self._flows.get(pair)) is None:
            fields = self._flows[pair] = []
            ids = connection_id(pair), str(pair[0]), str(pair[1])
            self.connections[pair] = Connection(*ids, [], _UNDATED, _UNDATED, True, False, False, fields, [], True)
        return fields
