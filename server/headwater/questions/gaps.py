"""What is known to be unknown."""

from collections.abc import Iterable

from headwater.questions.assets import asset_id, datastore_named
from headwater.questions.documents import Gap, Page, Paging, Source
from headwater.questions.paging import cut, position
from headwater.store.database import Link, Row
from headwater_parsers.claims import Ref


class GapQuery(Paging, frozen=True, kw_only=True):
    asset: str | None = None
    datastore: str | None = None
    cause: str | None = None


async def list_gaps(link: Link, query: GapQuery) -> Page[Gap]:
    assets = [await asset_id(link, query.asset)] if query.asset else None
    datastore = (await datastore_named(link, query.datastore)).id if query.datastore else None
    start = position(query.cursor, bytes, b"")
    rows = await link.rows("graph.gaps", start, None, assets, datastore, query.datastore, query.cause, query.limit + 1)
    rows, after = cut(rows, query.limit, lambda row: row["id"])
    return Page(list(map(_gap, rows)), after)


async def gaps_of(link: Link, assets: Iterable[int]) -> list[Gap]:
    return list(map(_gap, await link.rows("graph.gaps", b"", None, list(assets), None, None, None, None)))


async def gap_by_id(link: Link, gap: bytes) -> Gap | None:
    row = await link.row("graph.gaps", b"", gap, None, None, None, None, 1)
    return _gap(row) if row else None


def _gap(row: Row) -> Gap:
    return Gap(
        row["id"].hex(),
        row["cause"],
        row["asset"] and str(row["asset"]),
        row["detail"],
        row["remedy"],
        row["source"] and Source(row["source"], row["source_name"]),
        None if row["source_namespace"] is None else Ref(row["source_namespace"], row["source_name"]),
        row["last_seen"],
    )
