"""Merge each pair's evidence into one connection."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from msgspec import Struct

from headwater.problems import NotFound
from headwater.questions.assets import asset_id, assets_by_id, datastore_named, details_by_id
from headwater.questions.documents import Asset, Connection, FieldConnection, GraphPage, Paging, Source, SourceType
from headwater.questions.paging import Bigint, cut, position
from headwater.questions.staleness import Definition, Definitions, is_stale
from headwater.store.database import Link, Row
from headwater.store.details import Detail, decode_field_flows
from headwater.store.registry import load_exclusions
from headwater_parsers.claims import FieldFlow
from headwater_parsers.platforms import platform_of

Pair = tuple[int, int]
FieldPair = tuple[str, str | None]


class Lens(Struct, frozen=True):
    """Which evidence counts: that of one moment (today if None), and of one source type (any if None)."""

    as_of: datetime | None = None
    source: SourceType | None = None


class ConnectionQuery(Paging, frozen=True, kw_only=True):
    datastore: str | None = None
    source: SourceType | None = None
    fields: bool = False
    as_of: datetime | None = None


@dataclass(slots=True)
class Piece:
    """One pattern's evidence for one connection."""

    row: Row
    newer: Sequence[Definition]
    stale: bool
    counts: bool
    fields: dict[FieldPair, FieldFlow]  # under the names that the two assets show


def connection_id(pair: Pair) -> str:
    return f"{pair[0]}-{pair[1]}"


async def pair_of(link: Link, given: str) -> Pair:
    """The two assets that a connection's id means today."""
    if ends := re.fullmatch("([0-9]+)-([0-9]+)", given):
        try:
            return await asset_id(link, ends[1]), await asset_id(link, ends[2])
        except NotFound:
            pass
    raise no_connection(given)


def no_connection(given: str) -> NotFound:
    return NotFound(f"no connection has the id {given[:100]!r}")


async def pieces_of(link: Link, pairs: Iterable[Pair], lens: Lens, *, fields: bool) -> dict[Pair, list[Piece]]:
    """All the evidence of these pairs, whether it counts under the lens or not."""
    rows: dict[Pair, list[Row]] = {pair: [] for pair in pairs}
    for row in await link.each("graph.evidence", rows, lens.as_of, fields):
        rows[row[0], row[1]].append(row)
    claims: dict[int, list[Row]] = {downstream: [] for _, downstream in rows}
    for row in await link.among("graph.definitions", claims):
        claims[row[0]].append(row)
    definitions = {asset: Definitions(found) for asset, found in claims.items()}
    with_fields = {end for pair, found in rows.items() if any(row["fields"] for row in found) for end in pair}
    assets, details = await assets_by_id(link, with_fields), await details_by_id(link, with_fields)
    spell = {asset: _speller(assets[asset], details[asset]) for asset in assets}
    exclusions = await load_exclusions(link) if with_fields else None

    pieces: dict[Pair, list[Piece]] = {}
    for (upstream, downstream), found in rows.items():
        patterns = {row["id"] for row in found}
        decoded: dict[bytes | None, dict[FieldPair, FieldFlow]] = {None: {}}
        pieces[upstream, downstream] = own = []
        for row in found:
            if row["fields"] not in decoded and exclusions:
                excluded = exclusions.fields(upstream, downstream)
                decoded[row["fields"]] = _field_pairs(row["fields"], spell[upstream], spell[downstream], excluded)
            newer = definitions[downstream].since(row)
            counts = row["counts"] and lens.source in (None, row["source"])
            own.append(Piece(row, newer, is_stale(row, newer, patterns), counts, decoded[row["fields"]]))
    return pieces


async def connections_of(link: Link, pairs: Iterable[Pair], lens: Lens, *, fields: bool) -> dict[Pair, Connection]:
    """Those of the pairs that have evidence under the lens, in the order given."""
    pieces = await pieces_of(link, pairs, lens, fields=fields)
    return {pair: found for pair, own in pieces.items() if (found := merged(pair, own, fields=fields))}


def merged(pair: Pair, pieces: Sequence[Piece], *, fields: bool) -> Connection | None:
    counted = [piece for piece in pieces if piece.counts]
    if not counted:
        return None
    rows = [piece.row for piece in counted]
    connection = Connection(
        connection_id(pair),
        str(pair[0]),
        str(pair[1]),
        [Source(*source) for source in sorted({(row["source"], row["name"]) for row in rows})],
        min(row["first_seen"] for row in rows),
        max(row["last_seen"] for row in rows),
        confirmed=any(row["effective_at"] for row in rows),
        inferred=all(row["inferred"] for row in rows),
        stale=all(piece.stale for piece in counted),
    )
    if fields:
        connection.fields = merged_fields(counted, pieces)
    return connection


def merged_fields(counted: Iterable[Piece], pieces: Sequence[Piece]) -> list[FieldConnection]:
    """One for each pair of fields, described by its best evidence: not stale, direct, with an expression, newest."""
    by_pattern: dict[int, set[FieldPair]] = {}
    if any(piece.newer for piece in pieces):
        for piece in pieces:
            by_pattern.setdefault(piece.row["id"], set()).update(piece.fields)
    best: dict[FieldPair, tuple[tuple[bool, int, bool, datetime, str, str], FieldFlow]] = {}
    for piece in counted:
        # A newer definition that names no field of this connection says nothing about its fields.
        newer = [listed for d in piece.newer if d.fields and (listed := by_pattern.get(d.pattern))]
        seen = piece.row["last_seen"]
        for key, flow in piece.fields.items():
            fresh = not piece.stale and all(key in listed for listed in newer)
            strength = 2 if flow.kind == "direct" else flow.subtype != "DISTINCT"
            rank = fresh, strength, bool(flow.subtype), seen, flow.expression or "", flow.subtype or ""
            if key not in best or rank > best[key][0]:
                best[key] = rank, flow
    ordered = sorted(best.items(), key=lambda item: (item[0][1] is None, item[0][1] or "", item[0][0]))
    return [
        FieldConnection(*key, flow.kind, flow.subtype, flow.expression, not rank[0]) for key, (rank, flow) in ordered
    ]


async def list_connections(link: Link, query: ConnectionQuery) -> GraphPage:
    datastore = (await datastore_named(link, query.datastore)).id if query.datastore else None
    start = position(query.cursor, tuple[Bigint, Bigint], (0, 0))
    rows = await link.rows("graph.list_connections", *start, query.as_of, query.source, datastore, query.limit + 1)
    pairs, after = cut([(up, down) for up, down in rows], query.limit, tuple)
    connections = await connections_of(link, pairs, Lens(query.as_of, query.source), fields=query.fields)
    assets = await assets_by_id(link, (end for pair in connections for end in pair))
    return GraphPage(list(assets.values()), list(connections.values()), next=after)


def _speller(asset: Asset, detail: Detail) -> Callable[[str], str]:
    """Gives a field its asset's spelling. Where two differ only by case, the exact spelling decides."""
    platform = platform_of(asset.namespace)
    exact = {field.name for field in detail.fields}
    by_fold = {platform.fold_field(field.name): field.name for field in reversed(detail.fields)}
    return lambda name: name if name in exact else by_fold.get(platform.fold_field(name)) or platform.shown(name)


def _field_pairs(
    stored: bytes, upstream: Callable[[str], str], downstream: Callable[[str], str], excluded: set[tuple[str, str]]
) -> dict[FieldPair, FieldFlow]:
    pairs: dict[FieldPair, FieldFlow] = {}
    for flow in decode_field_flows(stored):
        if excluded and (flow.upstream.lower(), (flow.downstream or "").lower()) in excluded:
            continue
        key = upstream(flow.upstream), downstream(flow.downstream) if flow.downstream else None
        if key not in pairs or (flow.kind == "direct" and pairs[key].kind != "direct"):
            pairs[key] = flow
    return pairs
