"""Rank assets by blast radius, which is the number of assets downstream of them."""

import asyncio
from collections.abc import Iterable, Set
from datetime import datetime
from heapq import nlargest
from typing import Literal

from headwater.backend.query.assets import assets_by_id, datastore_named
from headwater.backend.query.cache import maintained
from headwater.backend.query.downstream_counts import Counts, MarkedGraph, corrected_counts, downstream_counts
from headwater.backend.query.paging import Offset, decode_cursor, slice_page
from headwater.backend.query.whole_graph import AssetTraits, whole_graph
from headwater.backend.store.database import DbConnection
from headwater.model.answers import BlastRadius
from headwater.model.documents import Page, Paging

RankingOrder = Literal["downstream", "tier_1"]


class RankingQuery(Paging, frozen=True, kw_only=True):
    """The filters and sort order of the ranking."""

    datastore: str | None = None
    external: bool | None = None
    unowned: bool | None = None
    sort: RankingOrder = "downstream"
    as_of: datetime | None = None


async def blast_radii(db: DbConnection, query: RankingQuery) -> Page[BlastRadius]:
    """Return one page of the assets that have anything downstream, largest blast radius first."""
    datastore = (await datastore_named(db, query.datastore)).id if query.datastore else None
    graph = await whole_graph(db)

    def is_wanted(traits: AssetTraits) -> bool:
        return (
            datastore in (None, traits.location)
            and query.external in (None, traits.external)
            and query.unowned in (None, traits.unowned)
        )

    return await rank_assets(
        db, filter(graph.downstreams.__contains__, graph.assets.where(is_wanted)), query, query.sort
    )


async def rank_assets(
    db: DbConnection, assets: Iterable[int], paging: Paging, sort: RankingOrder = "downstream"
) -> Page[BlastRadius]:
    """Return one page of these assets, largest blast radius first and then by id."""
    counts = await _counts(db) if (ordered := sorted(assets)) else {}
    order = -1 if sort == "tier_1" else 1
    wanted = decode_cursor(paging.cursor, Offset, 0) + paging.limit + 1
    page, next_cursor = slice_page(nlargest(wanted, ordered, lambda asset: counts.get(asset, (0, 0))[::order]), paging)
    found = await assets_by_id(db, page)
    return Page([BlastRadius(found[asset], *counts.get(asset, (0, 0))) for asset in page], next_cursor)


async def _counts(db: DbConnection) -> Counts:
    async def update(old: tuple[MarkedGraph, Counts] | None, changed: Set[int] | None) -> tuple[MarkedGraph, Counts]:
        whole = await whole_graph(db)
        graph = MarkedGraph(whole.upstreams, whole.downstreams, whole.assets.where(lambda traits: traits.tier == 1))
        if old is None or changed is None:
            return graph, await asyncio.to_thread(downstream_counts, graph)
        return graph, await asyncio.to_thread(corrected_counts, old[1], old[0], graph, changed)

    return (await maintained(db, "downstream counts", update))[1]
