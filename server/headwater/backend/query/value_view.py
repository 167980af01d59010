"""Give a walk that follows values its edges from the summaries of connections.

Most readers of a table do not use any one column, and describing a connection from its evidence costs far more than
reading its summary.
"""

from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.graph_view import FollowedField, GraphView
from headwater.backend.query.incoming_evidence import Pair
from headwater.backend.query.summaries import SummaryReader
from headwater.backend.query.value_edges import ALL_COLUMNS
from headwater.backend.query.walk_edges import WalkEdge
from headwater.backend.store.database import DbConnection
from headwater.model.value_flows import value_flows


class ValueView(GraphView):
    """The graph for downstream walks by value. Its edges have only the flows that pass values on."""

    def __init__(self, db: DbConnection, summaries: SummaryReader) -> None:
        super().__init__(db, EvidenceFilter(db.as_of), fields=True)
        self._summaries = summaries

    async def edges(self, pairs: list[Pair], followed: Mapping[int, Collection[FollowedField]]) -> dict[Pair, WalkEdge]:
        columns = {asset: _columns(names) for asset, names in followed.items()}
        found: dict[Pair, WalkEdge] = {}
        for asset, outgoing in (await self._summaries.value_edges(columns)).items():
            for column in columns[asset]:
                for edge in outgoing.by_column[column]:
                    if (other := found.setdefault(pair := (asset, edge.downstream), edge)) is not edge:
                        found[pair] = replace(edge, flows=(*other.flows, *edge.flows))
            for edge in outgoing.uncertain:
                found.setdefault((asset, edge.downstream), edge)
        return {pair: found[pair] for pair in filter(found.__contains__, pairs)}

    async def own_edges(self, assets: Iterable[int]) -> list[WalkEdge]:
        connections = await self.own_connections(assets)
        return [WalkEdge(asset, value_flows(one), one.stale, one.inferred, False) for asset, one in connections.items()]


def _columns(names: Collection[FollowedField]) -> list[str]:
    return [ALL_COLUMNS] if None in names else sorted({name.partition(".")[0] for name in names if name is not None})
