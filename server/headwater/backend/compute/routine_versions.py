"""Put the definitions that are claimed for a routine in order of time.

Most routines only ever have one definition, and need no dates.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import pairwise
from math import inf
from typing import NamedTuple

import msgspec

from headwater.backend.compute.asset_claims import AssetClaims, ClaimAggregate
from headwater.backend.compute.sightings import load_sightings
from headwater.backend.store.database import DbConnection
from headwater_parsers.routine_history import RoutineChange, RoutineHistory
from headwater_parsers.sql.script import RoutineDefinition

# Two sources that spell one definition differently would add changes for ever, so only the latest are kept.
_MAX_CHANGES = 20

_decode_definition = msgspec.json.Decoder(RoutineDefinition).decode


class _ClaimedDefinition(NamedTuple):
    claim: ClaimAggregate
    definition: RoutineDefinition
    times: set[float]


async def load_routines(
    db: DbConnection, assets: Iterable[AssetClaims], as_of: datetime | None
) -> dict[int, RoutineHistory]:
    """Return the history of each of these assets that is a routine's name, from the sightings up to `as_of`."""
    routines = {
        asset.id: (asset, claimed)
        for asset in assets
        if (claimed := [_claimed(claim) for claim in asset.claims if claim.key == "routine"])
    }
    dated = [one for _, claimed in routines.values() if len({c.definition for c in claimed}) > 1 for one in claimed]
    times = await load_sightings(db, [one.claim for one in dated], as_of)
    for one in dated:
        one.times.update(times[one.claim])
    return {asset.id: _history(asset, claimed) for asset, claimed in routines.values()}


def _claimed(claim: ClaimAggregate) -> _ClaimedDefinition:
    return _ClaimedDefinition(claim, _decode_definition(claim.value or ""), set())


def _history(asset: AssetClaims, claimed: list[_ClaimedDefinition]) -> RoutineHistory:
    signatures = sorted({one.definition.signature for one in claimed})
    changes = sorted(
        (change for signature in signatures for change in _changes(signature, claimed)), key=lambda change: change[:2]
    )
    definitions = tuple(dict.fromkeys(definition for _, _, definition in changes if definition))
    return RoutineHistory(
        definitions,
        tuple(RoutineChange(since, name, definitions.index(one) if one else None) for since, name, one in changes),
        has_trigger=bool(asset.live_claims("triggered")),
    )


def _changes(
    signature: str, claimed: list[_ClaimedDefinition]
) -> Iterator[tuple[float, str, RoutineDefinition | None]]:
    """Yield each time at which one overload got another definition. Its first holds for all earlier times too."""
    own = [one for one in claimed if one.definition.signature == signature]
    # Of two sightings at one time, a live claim wins over a retired one, and then an inventory over a statement.
    ranked = sorted(own, key=lambda one: (one.claim.live, not one.claim.observed, one.claim.value))
    by_time = {time: one for one in ranked for time in one.times} or {-inf: ranked[-1]}
    sightings = sorted(by_time.items(), key=lambda sighting: sighting[0])
    versions = [(-inf, sightings[0][1].definition)]
    for (earlier, old), (time, new) in pairwise(sightings):
        if new.definition != old.definition:
            # A CREATE says when the definition changed. An inventory says only that it had by then.
            versions.append((time if new.claim.observed else (earlier + time) / 2, new.definition))
    for position, (since, definition) in enumerate(versions[-_MAX_CHANGES:]):
        yield since if position else -inf, signature, definition
    if not any(one.claim.live for one in own):
        # It was gone once another overload took its place. Otherwise a call that ran is evidence that it existed.
        later = (min(one.times) for one in claimed if one.claim.live and one.times)
        yield min((time for time in later if time > sightings[-1][0]), default=inf), signature, None
