"""Rank assets by their blast radius."""

import asyncio
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from headwater.questions.answers import Radius
from headwater.questions.assets import assets_by_id, datastore_named
from headwater.questions.documents import Page, Paging
from headwater.questions.paging import page_of
from headwater.questions.reach import downstream_counts
from headwater.store.database import Link

Order = Literal["downstream", "tier_1"]


class RankingQuery(Paging, frozen=True, kw_only=True):
    datastore: str | None = None
    external: bool | None = None
    unowned: bool | None = None
    sort: Order = "downstream"
    as_of: datetime | None = None


async def blast_radii(link: Link, query: RankingQuery) -> Page[Radius]:
    datastore = (await datastore_named(link, query.datastore)).id if query.datastore else None
    feeders = await link.value("answers.feeders", query.as_of, datastore, query.external, query.unowned)
    return await ranked(link, feeders, query, query.as_of, query.sort)


async def ranked(
    link: Link, assets: Iterable[int], paging: Paging, as_of: datetime | None, sort: Order = "downstream"
) -> Page[Radius]:
    ((upstreams, downstreams, tier_1),) = await link.rows("answers.whole_graph", as_of)
    counts = await asyncio.to_thread(downstream_counts, tuple(upstreams), tuple(downstreams), frozenset(tier_1))

    def rank(asset: int) -> tuple[int, int, int]:
        downstream, important = counts[asset]
        return (-important, -downstream, asset) if sort == "tier_1" else (-downstream, -important, asset)

    page, after = page_of(sorted(assets, key=rank), paging)
    return Page([Radius(one, *counts[asset]) for asset, one in (await assets_by_id(link, page)).items()], after)
