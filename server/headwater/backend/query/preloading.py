"""Fill a worker's cache before it takes requests, so that the first reads after a start are not the slow ones."""

from headwater.backend.query.assets import assets_by_id
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.graph_view import GraphView
from headwater.backend.query.long_reads import MAX_SHORT_READ_ASSETS
from headwater.backend.query.walk import Walk, advance
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection

_HUBS = 5


async def preload(db: DbConnection) -> None:
    """Read the lineage of the most connected assets, which is both the slowest to read and the most often asked for."""
    if not (hubs := await queries.assets.most_connected(db, limit=_HUBS)):
        return
    graph_view = GraphView(db, EvidenceFilter())
    walks = [Walk(graph_view, "upstream", hubs), Walk(graph_view, "downstream", hubs)]
    await assets_by_id(db, await advance(walks, limit=MAX_SHORT_READ_ASSETS))
    for fields in (False, True):
        await GraphView(db, EvidenceFilter(), fields=fields).describe(walks[0].pairs | walks[1].pairs)
