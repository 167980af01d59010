"""Work out when each name of an asset was a view, and which tables a write to it then changed.

Few views are ever written to, and only those need dates.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from datetime import datetime
from math import inf
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from headwater.backend.compute.asset_claims import AssetClaims, ClaimAggregate
from headwater.backend.compute.sightings import load_sightings
from headwater.backend.store.database import DbConnection
from headwater_parsers.claims import Ref
from headwater_parsers.platforms import platform_of
from headwater_parsers.schema_history import INSTANT
from headwater_parsers.sql.dialects import dialect_rules
from headwater_parsers.sql.script import KnownView
from headwater_parsers.view_history import ViewChange, view_name

# Two sources that always disagree would add changes for ever, so only the latest are kept.
_MAX_CHANGES = 20
_UNDEFINED = KnownView(Ref("", ""))  # The parser supplies the name that it asked for.
_VIEW_TYPE = '"view"'

_decode_view = msgspec.json.Decoder(KnownView).decode


class AssetViews(NamedTuple):
    """What the claims about an asset say about writes to it as a view."""

    changes: tuple[ViewChange, ...] = ()
    depends_on_dates: bool = False


async def load_views(db: DbConnection, assets: Iterable[AssetClaims], as_of: datetime | None) -> dict[int, AssetViews]:
    """Return the history of each of these assets that has been a view, from the sightings up to `as_of`."""
    views = [(asset, claims) for asset in assets if (claims := _claims_by_view(asset))]
    written = {asset.id for asset, _ in views if any(claim.key == "written_as_view" for claim in asset.claims)}
    dated = [claim for asset, by_name in views if asset.id in written for own in by_name.values() for claim in own]
    times = await load_sightings(db, dated, as_of)
    return {
        asset.id: AssetViews(
            tuple(change for name in sorted(by_name) for change in _history(name, by_name[name], times)),
            depends_on_dates=asset.id in written,
        )
        for asset, by_name in views
    }


def _claims_by_view(asset: AssetClaims) -> dict[str, list[ClaimAggregate]]:
    """A write that a trigger replaces stays on its view, from which the trigger's own lineage goes on."""
    named = {claim.name for claim in asset.claims if claim.key == "type" and claim.value == _VIEW_TYPE}
    if not named or asset.live_claims("triggered"):
        return {}
    refs = {name.id: name.ref for name in asset.names}
    views = {
        view_name(refs[name])
        for name in named
        if dialect_rules(platform_of(refs[name].namespace).dialect).has_updatable_views
    }
    claims = defaultdict(list)
    for claim in asset.claims if views else ():
        if claim.key in ("type", "view_tables") and (name := view_name(refs[claim.name])) in views:
            claims[name].append(claim)
    return claims


def _view_of(claim: ClaimAggregate) -> KnownView | None:
    if claim.key == "view_tables":
        return replace(_decode_view(claim.value or ""), ref=_UNDEFINED.ref)
    return _UNDEFINED if claim.value == _VIEW_TYPE else None


def _history(name: str, claims: list[ClaimAggregate], times: Mapping[ClaimAggregate, Set[float]]) -> list[ViewChange]:
    # Of two sightings at one time, a live claim wins, then a definition, and then an inventory over a statement.
    ranked = sorted(claims, key=lambda c: (c.live, c.key == "view_tables", not c.observed, c.value))
    by_time = {time: claim for claim in ranked for time in times.get(claim, ())}
    if not by_time:
        return [ViewChange(name, -inf, _view_of(ranked[-1]))]
    return [ViewChange(name, since, view) for since, view in _changes(by_time)][-_MAX_CHANGES:]


def _changes(by_time: Mapping[float, ClaimAggregate]) -> Iterator[tuple[float, KnownView | None]]:
    """A CREATE says when a name changed. An inventory says only that it had by then, and in doubt it is a table."""
    current, earlier = None, -inf
    for time in sorted(by_time):
        claim = by_time[time]
        view = _view_of(claim)
        if view != current and not (view == _UNDEFINED and current):
            if claim.observed or (current is None and earlier > -inf):
                yield time, view
            else:
                yield (earlier + time) / 2 if view else earlier + 2 * INSTANT, view
            current = view
        earlier = time
