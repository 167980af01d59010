"""Narrow an impact to some of its assets, so that an export holds the rows that a filtered page shows."""

from typing import Literal

from msgspec.structs import replace

from headwater.model.answers import AffectedAsset, Impact

ImpactSubset = Literal["tier_1", "direct"]


def filter_impact(impact: Impact, text: str | None, only: ImpactSubset | None) -> Impact:
    """Keep the assets of a subset that have every word of `text` in their name or their owners."""
    words = (text or "").lower().split()
    if not (words or only):
        return impact

    def matches(item: AffectedAsset) -> bool:
        searched = " ".join([item.asset.name, *item.asset.owners]).lower()
        is_in_subset = {None: True, "tier_1": item.asset.tier == 1, "direct": item.direct}[only]
        return is_in_subset and all(word in searched for word in words)

    items = list(filter(matches, impact.items))
    on_paths = {asset for item in items for asset in item.path}
    return replace(
        impact,
        items=items,
        hops=[hop for hop in impact.hops if hop.upstream in on_paths and hop.downstream in on_paths],
        filtered_out=[item.asset for item in impact.items if item.asset.id in on_paths and not matches(item)],
    )
