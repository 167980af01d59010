"""Narrow an impact to some of its assets. A page and its export both use this, so they hold the same rows."""

from typing import Literal, TypeVar

from msgspec.structs import replace

from headwater.model.answers import AffectedAsset, Impact, ImpactTotals

ImpactSubset = Literal["tier_1", "direct"]
AnyImpact = TypeVar("AnyImpact", bound=Impact)


def _is_in(subset: ImpactSubset | None, item: AffectedAsset) -> bool:
    return subset is None or (item.direct if subset == "direct" else item.asset.tier == 1)


def filter_impact(impact: AnyImpact, text: str | None, only: ImpactSubset | None) -> AnyImpact:
    """Add the totals, and keep the assets of a subset that have every word of `text` in their name or their owners."""
    totals = ImpactTotals(
        assets=len(impact.items),
        tier_1=sum(_is_in("tier_1", item) for item in impact.items),
        direct=sum(_is_in("direct", item) for item in impact.items),
        owners=list(dict.fromkeys(owner for item in impact.items for owner in item.asset.owners)),
    )
    impact, words = replace(impact, totals=totals), (text or "").lower().split()
    if not (words or only):
        return impact

    def matches(item: AffectedAsset) -> bool:
        searched = " ".join([item.asset.name, *item.asset.owners]).lower()
        return _is_in(only, item) and all(word in searched for word in words)

    items = list(filter(matches, impact.items))
    on_paths = {asset for item in items for asset in item.path}
    return replace(
        impact,
        items=items,
        hops=[hop for hop in impact.hops if hop.upstream in on_paths and hop.downstream in on_paths],
        filtered_out=[item.asset for item in impact.items if item.asset.id in on_paths and not matches(item)],
    )
