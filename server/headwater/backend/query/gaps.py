"""Read gaps, which record where lineage is known to be missing."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import accumulate

from msgspec import Struct

from headwater.backend.query.assets import datastore_named, resolve_asset_id
from headwater.backend.query.paging import decode_cursor, split_page
from headwater.backend.query.past_assets import past_assets
from headwater.backend.query.template_scripts import builds_no_source, mentions, scripts_of
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection, Row
from headwater.model.documents import OpenGap, Page, Paging, Source
from headwater.model.errors import NotFound
from headwater_parsers.claims import FIELD_ONLY_GAP_CAUSES, Ref

MAX_GAPS = 1000  # in a response that includes gaps alongside something else
CAUSES_HIDING_NO_READER = FIELD_ONLY_GAP_CAUSES | {"missing_field"}
# With these causes the whole SQL is at hand, so a table that it does not name is not read.
_CAUSES_WITH_WHOLE_SQL = frozenset(
    {"parse_failure", "unsupported_sql", "unsupported_language", "unresolved_name", "ambiguous_table", "dynamic_sql"}
    | {"sql_too_large", "sql_too_slow"}
)
_MAX_SQL_LENGTH = 200_000
_MAX_CANDIDATES = 1000  # the most gaps whose SQL is searched for a table's name


class GapQuery(Paging, frozen=True, kw_only=True):
    """The filters of the list of gaps."""

    asset: str | None = None
    datastore: str | None = None
    cause: str | None = None
    as_of: datetime | None = None


class GapSql(Struct):
    """The SQL in which a gap was last seen. A gap that is about an event or a name has none."""

    detail: str
    sql: list[str]  # the statements or scripts, in the order in which `detail` numbers them
    truncated: bool  # there is more SQL than this


async def gap_sql(db: DbConnection, id_text: str) -> GapSql:
    """Return a gap's SQL, or raise `NotFound`."""
    key = bytes.fromhex(id_text) if re.fullmatch("[0-9a-f]{32}", id_text) else b""
    if (detail := await queries.gaps.detail(db, id=key)) is None:
        raise NotFound(f"no gap has the id {id_text[:100]!r}")
    newest = (await queries.usages.with_gaps(db, ids=[key]))[:1]
    texts = [step.sql for scripts in await scripts_of(db, newest) for script in scripts for step in script.steps]
    starts = accumulate(map(len, texts), initial=0)
    kept = [text[: _MAX_SQL_LENGTH - at] for text, at in zip(texts, starts, strict=False) if at < _MAX_SQL_LENGTH]
    return GapSql(detail, kept if any(kept) else [], kept != texts)


async def list_gaps(db: DbConnection, query: GapQuery) -> Page[OpenGap]:
    """Return one page of the gaps that match the query."""
    assets = [await resolve_asset_id(db, query.asset)] if query.asset else None
    datastore = (await datastore_named(db, query.datastore)).id if query.datastore else None
    start = decode_cursor(query.cursor, bytes, b"")
    rows = await queries.gaps.list_page(
        db,
        after_id=start,
        assets=assets,
        datastore=datastore,
        datastore_name=query.datastore,
        cause=query.cause,
        limit=query.limit + 1,
    )
    rows, next_cursor = split_page(rows, query.limit, lambda row: row["id"])
    return Page(await _gaps_from_rows(db, rows), next_cursor)


async def gaps_of_assets(db: DbConnection, assets: Iterable[int], limit: int | None = None) -> list[OpenGap]:
    """Return the gaps that are attached to these assets."""
    return await _gaps_from_rows(db, await queries.gaps.list_page(db, after_id=b"", assets=list(assets), limit=limit))


async def gaps_hiding_readers(
    db: DbConnection, assets: Iterable[int], except_on_assets: Iterable[int], limit: int
) -> list[OpenGap]:
    """Return the gaps that may hide readers of these assets, which no walk would find."""
    ids = await queries.gaps.hiding_readers(
        db,
        assets=(assets := list(assets)),
        except_on_assets=list(except_on_assets),
        except_causes=list(CAUSES_HIDING_NO_READER),
        limit=max(limit, _MAX_CANDIDATES),
    )
    gaps = await gaps_by_id(db, ids)
    if not (decidable := {bytes.fromhex(gap.id): gap.cause for gap in gaps if gap.cause in _CAUSES_WITH_WHOLE_SQL}):
        return gaps[:limit]
    rows, names = await queries.usages.with_gaps(db, ids=decidable), await table_names(db, assets)
    may_read = dict.fromkeys((row["gap"].hex() for row in rows), False)
    for row, scripts in zip(rows, await scripts_of(db, rows), strict=True):
        is_spelt_out = decidable[row["gap"]] != "dynamic_sql" or builds_no_source(scripts)
        may_read[row["gap"].hex()] |= not (scripts and is_spelt_out) or mentions(scripts, names)
    return [gap for gap in gaps if may_read.get(gap.id, True)][:limit]


async def table_names(db: DbConnection, assets: Iterable[int]) -> list[str]:
    """Return every name by which SQL may call these assets."""
    return list(await queries.usages.names(db, assets=assets))


async def gaps_by_id(db: DbConnection, ids: Sequence[bytes]) -> list[OpenGap]:
    """Return the gaps in the order of `ids`, leaving out any that do not exist."""
    gaps = {row["id"]: row for row in await queries.gaps.get(db, ids=ids)}
    return await _gaps_from_rows(db, [gaps[gap] for gap in ids if gap in gaps])


async def gap_by_id(db: DbConnection, gap: bytes) -> OpenGap | None:
    """Return one gap, or None."""
    rows = await queries.gaps.list_page(db, after_id=b"", id=gap, limit=1)
    return (await _gaps_from_rows(db, rows))[0] if rows else None


async def _gaps_from_rows(db: DbConnection, rows: Sequence[Row]) -> list[OpenGap]:
    gaps = list(map(_gap_from_row, rows))
    if past := past_assets(db):
        recomputed = await past.recomputed({int(gap.asset) for gap in gaps if gap.asset})
        for gap in gaps:
            if gap.asset and (then := recomputed.get(int(gap.asset))):
                gap.asset, gap.asset_name = gap.asset if then.columns.has_evidence else None, then.columns.name
    return gaps


def _gap_from_row(row: Row) -> OpenGap:
    return OpenGap(
        id=row["id"].hex(),
        cause=row["cause"],
        asset=row["asset"] and str(row["asset"]),
        detail=row["detail"],
        remedy=row["remedy"],
        source=row["source"] and Source(row["source"], row["source_name"]),
        job=None if row["source_namespace"] is None else Ref(row["source_namespace"], row["source_name"]),
        last_seen=row["last_seen"],
        asset_name=row["asset_name"],
    )
