"""Find connections by id, by their two assets, or page by page."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import cast

from headwater.backend.query.agreed_connections import agreed_connections
from headwater.backend.query.assets import assets_by_id, datastore_named, resolve_asset_id
from headwater.backend.query.evidence_reader import EvidenceFilter, EvidenceReader
from headwater.backend.query.incoming_evidence import Pair
from headwater.backend.query.paging import Bigint, decode_cursor, split_page
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.model.documents import Connection, GraphPage, Paging, SourceType
from headwater.model.errors import NotFound


class ConnectionQuery(Paging, frozen=True, kw_only=True):
    """The filters of the list of connections."""

    datastore: str | None = None
    source: SourceType | None = None
    fields: bool = False
    as_of: datetime | None = None


async def resolve_connection_id(db: DbConnection, id_text: str) -> Pair:
    """Resolve a connection id such as "12-34" to the current ids of its two assets. Raises `NotFound`."""
    if ends := re.fullmatch("([0-9]+)-([0-9]+)", id_text):
        try:
            return await resolve_asset_id(db, ends[1]), await resolve_asset_id(db, ends[2])
        except NotFound:
            pass
    raise connection_not_found(id_text)


def connection_not_found(id_text: str) -> NotFound:
    """Return the error for a connection id that does not exist."""
    return NotFound(f"no connection has the id {id_text[:100]!r}")


async def connections_by_pair(
    db: DbConnection, pairs: Iterable[Pair], evidence_filter: EvidenceFilter, *, fields: bool
) -> dict[Pair, Connection]:
    """Return a connection for each pair that has evidence which passes the filter, in the order given."""
    built: dict[Pair, Connection | None]
    if evidence_filter.as_of is None:
        built = await agreed_connections(db, list(pairs), evidence_filter.source, fields=fields)
    else:
        built = dict.fromkeys(pairs)
    if not (others := [pair for pair, connection in built.items() if connection is None]):
        return cast("dict[Pair, Connection]", built)
    built |= await (await EvidenceReader.read(db, others, evidence_filter, fields=fields)).connections(others)
    return {pair: connection for pair, connection in built.items() if connection is not None}


async def list_connections(db: DbConnection, query: ConnectionQuery) -> GraphPage:
    """Return one page of connections, with the assets at their ends."""
    datastore = (await datastore_named(db, query.datastore)).id if query.datastore else None
    start = decode_cursor(query.cursor, tuple[Bigint, Bigint], (0, 0))
    rows = await queries.connections.list_page(
        db,
        after_upstream=start[0],
        after_downstream=start[1],
        as_of=query.as_of,
        source=query.source,
        datastore=datastore,
        limit=query.limit + 1,
    )
    pairs, next_cursor = split_page([(up, down) for up, down in rows], query.limit, tuple)
    connections = await connections_by_pair(db, pairs, EvidenceFilter(query.as_of, query.source), fields=query.fields)
    assets = await assets_by_id(db, (end for pair in connections for end in pair))
    return GraphPage(list(assets.values()), list(connections.values()), next=next_cursor)
