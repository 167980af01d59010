"""Find the times at which runs, statements and declarations made a claim."""

from collections.abc import Sequence
from datetime import datetime
from math import inf

from headwater.backend.compute.asset_claims import ClaimAggregate
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.queries.sightings import SightingSearch

_MAX_SIGHTINGS = 500  # of one claim; the newest are kept, and the first


async def load_sightings(
    db: DbConnection, claims: Sequence[ClaimAggregate], as_of: datetime | None
) -> dict[ClaimAggregate, set[float]]:
    """Return each claim's times up to `as_of`, in seconds since 1970."""
    times: dict[ClaimAggregate, set[float]] = {claim: set() for claim in claims}
    end = as_of.timestamp() if as_of else inf
    searches = [
        SightingSearch(number, claim.name, claim.key, None, claim.value, claim.observed, -inf, end)
        for number, claim in enumerate(claims)
    ]
    if searches:
        for number, *ends in await queries.sightings.first_and_last(db, searches=searches):
            times[claims[number]].update(ends)
        for number, time in await queries.sightings.latest(db, searches=searches, limit=_MAX_SIGHTINGS):
            times[claims[number]].add(time)
    return times
