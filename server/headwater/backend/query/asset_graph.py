"""Answer for the graph around one asset, or around one of its fields."""

from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from typing import Annotated, Literal

from msgspec import Meta, Struct

from headwater.backend.query.assets import assets_by_id
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.graph_view import Direction, GraphView
from headwater.backend.query.lookup import check_field
from headwater.backend.query.walk import AssetLimit, Walk, advance, followed_connections, followed_field_names
from headwater.backend.store.database import DbConnection
from headwater.model.documents import Graph, SourceType


class GraphQuery(Struct, frozen=True):
    """How far and in which direction to walk from an asset."""

    direction: Literal["both", "upstream", "downstream"] = "both"
    depth: Annotated[int, Meta(ge=0)] = 1
    limit: AssetLimit = 1000
    field: str | None = None
    fields: bool = False
    source: SourceType | None = None
    as_of: datetime | None = None


async def graph_around(db: DbConnection, start: int, query: GraphQuery) -> Graph:
    """Return the assets and connections within `query.depth` hops of an asset, or of one of its fields."""
    graph_view = GraphView(db, EvidenceFilter(query.as_of, query.source), fields=query.fields or bool(query.field))
    directions: Sequence[Direction] = ("upstream", "downstream") if query.direction == "both" else (query.direction,)
    walks = [Walk(graph_view, direction, [start], [query.field] if query.field else ()) for direction in directions]
    ids = await advance(walks, query.depth, query.limit)
    if query.field:
        connections = followed_connections(walks)
        if not followed_field_names(walks, start):
            await check_field(db, start, query.field)
    else:
        connections = await graph_view.describe(dict.fromkeys(chain.from_iterable(walk.pairs for walk in walks)))
    return Graph(list((await assets_by_id(db, ids)).values()), connections, any(walk.truncated for walk in walks))
